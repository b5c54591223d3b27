"""`sort`, `fill`, `argmin`, `argmax` and indices of several axes, against NumPy."""

import numpy as np
import pytest

from warband.ecs import EMPTY, Array, Buffer, Mut, Span, Vec2, dtype_of, f32, i32, local, native, struct, u8
from warband.errors import CompileError, KernelError


@struct
class Score:
    points: u8 = 0
    order: i32 = 0


@struct
class Board:
    cells: Array[Array[i32, 4], 3] = EMPTY
    flow: Array[Array[Array[Vec2, 2], 2], 2] = EMPTY
    scores: Buffer[Score] = EMPTY
    numbers: Buffer[f32] = EMPTY
    found: Array[int, 4] = EMPTY


def rank(board: Mut[Board], reverse: bool) -> None:
    board.found[0], board.found[1] = board.numbers.argmin(), board.numbers.argmax()
    board.found[2] = board.scores.argmax(key=lambda score: score.points)
    board.scores.sort(key=lambda score: score.points, reverse=reverse)
    board.numbers[1:].sort()


def paint(board: Mut[Board], y: int, x: int) -> None:
    board.cells.fill(7)
    board.cells[0].fill(1)
    board.cells[2, 1:3].fill(2)
    board.cells[y, x] += 10 * board.cells[0, 0]
    place = (2, 0)
    board.cells[place] = -1
    board.flow.fill(Vec2(1, 2))
    board.flow[1, 0, 1] = board.flow[0, 0, 0] * 3
    board.scores.resize(2)
    board.scores.fill(Score(3, 4))


@pytest.mark.parametrize("function", [native(rank), rank], ids=["compiled", "plain"])
def test_sorting_is_stable_and_the_first_extreme_is_found(function):
    random = np.random.default_rng(0)
    for count in (1, 2, 31, 32, 33, 64, 65, 300):
        for reverse in (False, True):
            board, points = local(Board()), random.integers(0, 9, count)
            for order, each in enumerate(points.tolist()):
                board.scores.append(Score(each, order))
                board.numbers.append(each)
            function(board, reverse)
            assert board.found[:3] == [points.argmin(), points.argmax(), points.argmax()]
            order = np.argsort(-points if reverse else points, kind="stable")
            assert np.asarray(board.scores)["order"].tolist() == order.tolist()
            assert list(board.numbers) == [points[0], *sorted(points[1:])]
    with pytest.raises((KernelError, ValueError), match="empty"):
        function(local(Board()), False)


@pytest.mark.parametrize("function", [native(paint), paint], ids=["compiled", "plain"])
def test_nested_arrays_are_filled_and_indexed_as_numpys_are(function):
    board = local(Board())
    function(board, 1, 3)
    flow = np.tile([1, 2], (2, 2, 2, 1))
    flow[1, 0, 1] *= 3
    assert np.asarray(board.cells).tolist() == [[1, 1, 1, 1], [7, 7, 7, 17], [-1, 2, 2, 7]]
    assert (np.asarray(board.flow) == flow).all()
    assert (np.asarray(board.scores) == np.array([(3, 4)] * 2, dtype_of(Score))).all()
    for outside in [(0, 4), (3, 0), (1, -1)]:
        with pytest.raises((KernelError, IndexError), match="out of range"):
            function(board, *outside)


def sorts_what_is_read_only(numbers: Span[f32]) -> None:
    numbers.sort()


def sorts_vectors(vectors: Mut[Span[Vec2]]) -> None:
    vectors.sort()


def fills_integers_with_a_float(board: Mut[Board]) -> None:
    board.cells.fill(0.5)


def has_too_many_indices(board: Board) -> int:
    return board.cells[0, 0, 0]


def slices_a_column(board: Board) -> int:
    return board.cells[0:2, 1][0]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (sorts_what_is_read_only, "read-only"),
        (sorts_vectors, r"Give sort\(\) a key"),
        (fills_integers_with_a_float, r"fill\(\) takes int, not float"),
        (has_too_many_indices, "Give fewer indices"),
        (slices_a_column, "must be an integer"),
    ],
)
def test_misuse_is_explained(function, message):
    with pytest.raises(CompileError, match=message):
        native(function).prepare()
