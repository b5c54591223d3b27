"""What users naturally write in a system: it does what Python does, or it is refused with a reason."""

import enum
import linecache
import math
import textwrap
from typing import ClassVar, NamedTuple

import numba
import numpy as np
import pytest

from warband import ecs
from warband.ecs import EMPTY, Array, Cursor, Mut, Schedule, Vec3, World, component, event, f32, i32, jit, local, struct
from warband.errors import CompileError, KernelError


class Mode(enum.StrEnum):
    WALK = "walk"
    FALL = "fall"
    SWIM = "swim"


class Rank(enum.IntEnum):
    LOW = 1
    HIGH = 5


class Flags(enum.IntFlag):
    A = 1
    B = 2
    C = 4


class Pair(NamedTuple):
    a: float
    b: int = 3


class Settings:
    SPEED = 2.5

    class Inner:
        COUNT = 4


@struct
class Hit:
    distance: f32 = 1.0
    count: int = 2
    LIMIT: ClassVar[int] = 7

    @property
    @jit
    def doubled(self) -> f32:
        return 2 * self.distance

    @jit
    def grow(self: Mut["Hit"], by: f32 = 1) -> None:
        self.distance += by


@struct
class Countdown(Cursor[int]):
    left: int

    @jit
    def advance(self: Mut["Countdown"]) -> bool:
        self.left -= 1
        return self.left >= 0

    @jit
    def current(self) -> int:
        return self.left


@struct
class Huge:
    items: Array[f32, 5000] = EMPTY


@component
class Given:
    x: f32 = 1.5
    n: i32 = 3
    zero: int = 0
    v: Vec3 = Vec3(1, -2, 3)
    mode: Mode = Mode.FALL
    rank: Rank = Rank.HIGH
    flags: Flags = Flags.A | Flags.C
    yes: bool = True
    hit: Hit = Hit()
    items: Array[f32, 3] = (1, 2, 3)


@component
class Fuel:
    litres: f32 = 1


@component
class Result:
    value: float = -99


@event
class Ping:
    number: int = 0


@jit
def scaled(a: f32, by: f32 = 2, *, extra: int = 1) -> tuple[f32, int]:
    return a * by, extra


@jit
def failing(really: int) -> int:
    if really:
        raise KeyError("asked to")
    return 1


@jit
def maybe(absent: int) -> f32 | None:
    return None if absent else 0.0


@jit
def dangling(a: f32):
    return local(Hit(a))


@jit
def endless(n: int) -> int:
    return endless(n - 1)


@jit
def takes_pair(pair: Pair) -> float:
    return pair.a


@numba.njit
def njit_doubled(a):
    if a < 0:
        raise ValueError("negative", a)
    return a * 2


def plain(a):
    return a


TABLE = np.array([1.0, 2.0, 3.0])
STEPS = (1.0, 2.0, 4.0)
PAIR = Pair(1.5, 2)
UP = Vec3(0, 0, 1)
LISTED = [1, 2]
HEADER = "def probe(g: Given, out: Mut[Result], fuel: Fuel | None, fuels: Lookup[Fuel], pings: Reader[Ping]):\n"


def run(body: str) -> float:
    """The value of `r` after a system with this body. A semicolon and a space start a new line."""
    source = HEADER + textwrap.indent(body.replace("; ", "\n") + "\nout.value = r\n", "    ")
    linecache.cache["<probe>"] = (len(source), None, source.splitlines(keepends=True), "<probe>")
    names = {**vars(ecs), **globals(), "math": math}
    exec(compile(source, "<probe>", "exec"), names)
    world = World()
    entity = world.spawn(Given(), Result())
    Schedule(ecs.system(names["probe"])).run(world)
    return world.get(entity, Result).value


@pytest.mark.parametrize(
    "body",
    [
        "r = 0; while r < g.n:;   r += 1",
        "r = 0; for k in range(9, 0, -2):;   if k == 5: continue;   r += k",
        "for k in range(g.zero): r = 1; else: r = 2",
        "a, b = g.n, 1; for k in range(5): a, b = b, a + b; r = a * 100 + b",
        "if (y := g.x) > 1: r = y + (y := 5)",
        "a, b = scaled(g.x, extra=4); r = a + b + scaled(by=3, a=1)[0]",
        "total: f32 = 0; total += g.x; r = total",
        "r = Pair(g.x, 2).b + Pair(b=1, a=g.x).a + PAIR.a",
        "r = np.sqrt(g.x) + np.sin(g.x) + np.abs(g.x) + np.float32(2) + np.pi",
        "r = np.clip(g.x, 0, 1) + np.minimum(g.x, 1)",
        "r = math.atan2(g.x, 1) + math.hypot(g.x, 2) + math.exp(g.x) + math.radians(g.x) + round(g.x) + abs(-g.n)",
        "r = min(g.x, float('inf'), math.inf) + g.n ** -1 + g.x**g.n + 2**g.n + g.x**0.5",
        "a = np.zeros(3); a[1] = g.x; r = a.sum() + TABLE[g.n - 1] + STEPS[g.n - 1] + STEPS[-1]",
        "a = [k * g.x for k in range(3)]; a.append(1); r = a[3] + sum(a)",
        "f = lambda a: a * g.x; r = f(2)",
        "r = njit_doubled(g.x)",
        "r = g.v[0] + g.v[g.n - 1] + abs(g.v).y + (g.v**2).z + (+g.v).x + (-g.v).x + sum(g.v) + len(g.v) + max(g.v)",
        "x, y, z = g.v.cross(UP) / 2; r = x + 10 * y + (g.v == Vec3(1, -2, 3))",
        "r = sum(g.items) + min(g.items) + (2.0 in g.items) + (7 in g.items) + any(g.items) + all(g.items[1:])",
        "r = 0; for a, b in zip(g.items, g.v): r += a * b; for k, a in enumerate(g.items, 1): r += k * a",
        "r = 0; for k in Countdown(g.n): r = 10 * r + k",
        "match g.mode:;   case Mode.WALK: r = 1;   case Mode.FALL | Mode.SWIM: r = 2;   case _: r = 3",
        "match g.n:;   case 1: r = 1;   case k if k > 2: r = k;   case _: r = 0",
        "try: r = failing(g.n); except Exception: r = 5",
        "try: r = g.items[g.n * 10**8]; except Exception: r = 5",
        "try: r = fuels[g.zero].litres; except Exception: r = 5",
        "r = (g.mode == 'fall') + 2 * (g.mode is Mode.WALK) + 4 * (g.mode != Mode.SWIM) + 8 * len(Mode)",
        "r = (g.mode in (Mode.WALK, Mode.FALL)) + 2 * (g.mode not in {Mode.FALL}) + 4 * (g.mode in [Mode.SWIM])",
        "r = (g.rank is Rank.HIGH) + 2 * (g.rank > Rank.LOW) + 4 * g.rank.value + code_of(g.mode)",
        "r = (Flags.C in g.flags) + 2 * (Flags.B in g.flags) + 4 * (g.flags & ~Flags.A)",
        "r = (1 if fuel else 2) + (fuel.litres if fuel is not None else 10) + (fuel or Fuel(100)).litres",
        "r = (1 if pings else 2) + (10 if not pings else 20) + (100 if g.items else 200)",
        "r = (1 if maybe(g.n) else 2) + (10 if maybe(g.zero) else 20) + (100 if maybe(g.zero) is None else 200)",
        "r = Settings.SPEED + Settings.Inner.COUNT + Hit.LIMIT + g.hit.doubled",
        "h = local(g.hit); before = copy(h); h.grow(); h.grow(by=3); r = h.distance * 10 + before.distance",
        "r = 0; for k in range(3):;   h = local(Hit(k));   h.grow();   r += h.distance",
        "if g.n: q = g.x; r = q",
    ],
)
def test_compiled_code_gives_what_python_gives(body, monkeypatch):
    compiled = run(body)
    monkeypatch.setenv("WARBAND_DEBUG", "1")
    assert compiled == pytest.approx(run(body), rel=1e-6)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("r = g.items[g.n]", IndexError),
        ("r = g.items[-g.n]", IndexError),
        ("r = len(g.items[1 : g.n + 1])", IndexError),
        ("r = g.v[g.n]", IndexError),
        ("r = TABLE[g.n * 10**8]", IndexError),
        ("r = STEPS[g.n]", IndexError),
        ("r = g.n // g.zero", ZeroDivisionError),
        ("r = g.n % g.zero", ZeroDivisionError),
        ("r = 2**-g.n", ValueError),
        ("r = fuel.litres", TypeError),
        ("r = maybe(g.n) + 1", TypeError),
        ("r = fuels[g.zero].litres", LookupError),
        ("for last in pings: pass; r = last.number", UnboundLocalError),
        ("if g.zero: q = g.x; r = q", UnboundLocalError),
        ("r = 1; assert g.n < 0, 'why'", AssertionError),
        ("r = failing(g.n)", KeyError),
        ("r = njit_doubled(-g.n)", ValueError),
    ],
)
def test_a_fault_is_an_exception_that_shows_its_line(body, cause):
    with pytest.raises(KernelError, match="System probe failed for entity 1") as caught:
        run(body)
    assert type(caught.value.__cause__) is cause
    assert body.split("; ")[-1] in str(caught.value)


@pytest.mark.parametrize(
    ("body", "remedy"),
    [
        ("r = 1; g.x = 2", r"Mut\[Given\]"),
        ("r = 1; g.items[0] = 2", r"read-only.*`g: Mut\[Given\]`"),
        ("r = 1; g.hit.grow()", r"read-only.*`g: Mut\[Given\]`"),
        ("r = 1; assign(g.hit, Hit())", r"read-only.*`g: Mut\[Given\]`"),
        ("r = 1; fuels[1].litres = 2", r"Lookup\[Mut\[Fuel\]\]"),
        ("r = 1; g.v.x = 2", "Assign a whole new Vec3"),
        ("for r in fuels: pass", "Take a Query of that component"),
        ("r = fuels.has(1)", "Use `entity in lookup`"),
        ("r = 1; fuels[1] = Fuel()", r"assign\(item, value\)"),
        ("r = g.nn", "Did you mean 'n'"),
        ("r = speed", "Import it"),
        ("r = plain(1)", "Mark it with @jit"),
        ("r = LISTED[0]", "constant number or tuple"),
        ("r = 1; print(r)", "WARBAND_DEBUG"),
        ("r = np.random.random()", r"random\(seed"),
        ("r = g.mode == 'fal'", "Did you mean 'fall'"),
        ("r = g.mode == 1", "takes Mode, not int"),
        ("r = g.mode < Mode.SWIM", "code_of"),
        ("r = g.hit == Hit()", "Compare its parts"),
        ("r = 1 if g.v else 2", "always true"),
        ("r = g.x if g.yes else g.v", "Give it one type"),
        ("r = Hit(1, g.x).count", r"Convert it with int\(...\)"),
        ("r = Hit(far=1).count", "has no field 'far'"),
        ("r = scaled()", "It takes a, by, extra"),
        ("r = Vec3(*STEPS).x", "one by one"),
        ("r = Pair(g.x).b", "every value"),
        ("r = takes_pair(PAIR)", "@struct"),
        ("r = g.items[-1]", r"len\(\)"),
        ("r = g.items[g.x]", r"Use int\(\)"),
        ("r = len(range(g.x))", r"with int\(\)"),
        ("r = isinstance(g.x, float)", "Types are fixed"),
        ("r = math.isclose(g.x, 1)", "cannot call isclose"),
        ("r = any(a > 1 for a in g.items)", "Write a `for` loop"),
        ("r = 1; if g.n: raise ValueError(f'bad {g.n}')", "must be constant"),
        ("r = 1; import os", "top of the module"),
        ("global G; G = r = 1", r"Mut\[resource\]"),
        ("r = endless(3)", "Write it as a loop"),
        ("r = dangling(g.x).distance", r"Return copy\(\)"),
        ("r = Huge().items[0]", "Use it in place"),
        ("try: r = failing(g.n); except KeyError: r = 5", "except Exception"),
        ("match g.hit:;   case Hit(distance=1): r = 1", "can only be a value"),
        ("r = 1; return 5", "annotation says None"),
    ],
)
def test_a_refusal_names_the_system_a_line_of_it_and_the_remedy(body, remedy):
    with pytest.raises(CompileError, match=remedy) as caught:
        run(body)
    message = str(caught.value)
    assert "probe" in message
    assert any(f"\n    {line.strip()}" in message for line in body.split("; "))
