"""Compiled code gives what CPython gives, apart from the widths of numbers, or it is refused with a remedy."""

import math
import re
from itertools import cycle
from pathlib import Path

import numpy as np
import pytest
from numba.core.runtime import _nrt_python, rtsys

from tests.kernel.snippets import Keys, compiled, interpreted
from warband.ecs import Mut, Span, f32, native, u32
from warband.errors import CompileError, KernelError

FORTY = ", ".join(f"n + {number}" for number in range(40))
FORTY_KEYWORDS = ", ".join(f"f{number}=n + {number}" for number in reversed(range(1, 40)))

NUMBERS = [
    "return int(big) % 10 + int(big >> 62) * -2",
    "total = 0; for _ in range(3): total += big >> 3; return total % 1000",
    "return (big % 5 - 7) * 0.5 + (-(big & 7) < 0) + abs((big & 1) - 9) + (big & 15) // -2 + (big & 15) % -4",
    "return (big > -n) + 2 * (big == -(2**63) + 5) + 4 * min(big, -n) + (max(n, big) - big) + (big * 3 % 2**64 > 0)",
    "a = big if zero else -n; return a + ((big & 3) - 9 >> 1) + (~(big & 3)) + ((big & 1) - 3) ** n",
    "t = n > 0; return t + t + (t & t) - (-t) + ~(t + 0) + (t << 2) + t / 2 + abs(t) + max(t, False)",
    "q, r = divmod(-7, n); a, b = divmod(x, -0.4); return q * 1000 + r * 100 + a + b + pow(n, 2) + pow(base=2, exp=n)",
    "return round(x) + round(x + 1) * 10 + round(x + 1.175, 2) + round(-x / 12, ndigits=2) + math.trunc(-x)",
    "return math.floor(n * 2**59 + 1) % 10 + math.gcd(n * 4, -18) + math.fmod(-7, n) + math.log(8 * x, 2)",
    "return clamp(x + 1234.56789012, 0.0, 1e9) + clamp(value=123456789 * n, low=0, high=10**12) % 10",
    "return n.bit_count() + big.bit_length() + np.sign(-n) + np.maximum(n, 7) + np.floor(-x) + np.square(n)",
    "return (n in range(1, 9, 2)) + 2 * (n in range(4)) + 4 * len(range(9, n, -2)) + (n in {1, 3}) + (x in (1, 1.5))",
]
LISTS = [
    "t = 1; for v in (): t += v; for v in []: t += v; return t + sum([]) + len(list(()))",
    "t = 0; for a, b in ((1, 2), (3, 0.5)): t += a * b"
    "; for a, b in zip(s.numbers, s.hits[1:], strict=True): t += a; return t",
    "a = [0] * n; for i in range(n): a[i] = 0.25 * (i + 1); return sum(a)",
    "a = [[0] * n for _ in range(2)]; a[1][2] = x; return a[1][-1] + a[0][2]",
    "a = []; for i in range(n):;   if a and a[-1] > 1: break;   a.append(i * x); return len(a) + a.pop()",
    "a = [1] if zero else [x]; b = a; b += [n, 2]; b.insert(1, 7); b.remove(2); del b[0]; return sum(a) + len(a)",
    "a = [5, 1, n, 4, 2]; a.sort(reverse=True); a.reverse(); return digits(a[0], a[1:4][-1], a[::-2][1]) + a.index(4)",
    "a = sorted([(x, 2), (0.5, n), (x, 1)]); return digits(a[0][1], a[1][1], a[2][1]) + (a[0] < a[1]) + max(a)[1]",
    "a = [1, 2]; a.extend(a); for v in a:;   if len(a) < 6: a.append(v)"
    "; return len(a) + (a == [1, 2] * 3) + a.count(1)",
    "a = [0.0]; push(a, n); return sum(a + countdown(n), start=1) + min([x][1:], default=7) + sorted(s.numbers)[0]",
    "i = 9; a = [i * j for i in range(n) if i for j in (1, x)]; return sum(a) + i + (3 in a)",
    "return min(s.hits, key=distance_of).who + 10 * sorted(s.hits, key=lambda hit: -hit.who)[1].who",
    "t = 0; for v in (1, x, True): t += v"
    "; return t + HALVES[n - 2] + sum(HALVES) + (n, x)[zero] + len(HALVES[1:] + (n,))",
    "t = 0; for i, (a, b) in enumerate(zip(reversed(s.numbers), range(9, 0, -n)), start=1): t += i * a * b; return t",
    "v = Vec3(1, 2, x); return v[-1] + v[-n]",
    "a, b, c = s.numbers; d, e = [x, n]; return digits(a, b, c) + d * e + sum([Vec3(x, 0, 0)] * 2).x",
]
ARRAYS = [
    "m = GRID.copy().T; m[m > n] = 9; m[m < 2] += x; return (m * GRID.T).sum() + m[m > 2][1] + m[m > 99].sum()",
    "return np.round(x) + np.round(x / 7, decimals=2) + np.around(GRID / 4, 1)[1, 2] + np.sinc(x)",
    "a = np.arange(5); a[1:] = a[:-1]; return a[4] + a[np.array([0, n])].sum() + np.array([[x], [2]])[1, 0]",
    "t = 0; for row in RECORDS: t += int(row['level']); return t + RECORDS[n - 2]['cost'] + RECORDS['cost'][zero]",
    "return np.fmax(x, np.nan) + np.divide(n, 2) + np.logical_and(n, x) + np.where(zero, n, x) + np.isclose(x, 1.5)",
    "m, e = math.frexp(x)"
    "; return m + e + math.ldexp(x, n) + math.nextafter(x, 9) + math.cbrt(x) + np.interp(x, GRID[0], GRID[1])",
    "a = np.zeros((2, n), dtype=np.int32); a[1, -1] = x; a[0] = 4; a[:, 0] += 1; return a.sum() + a.shape[1] + a.size",
    "a = np.arange(n) * x + 1; b = a; b /= 2; return a.max() + np.argmax(a) + a[a > 1].sum() + np.sqrt(a)[0]",
    "t = 0.0; for row in GRID: t += row[1] * len(row); return t + GRID[1][-n] + (BYTES + 100)[0] + GRID.T[2, 0]",
    "return scaled(x) + scaled(by=n, a=2) + (np.ones(2, np.float32) * 0.1).astype(float)[0]",
]
CALLS = [
    "try: return digits(n, c=7); except Exception: return -1",
    "try: return Hit(who=n).who; except Exception: return -1",
    f"return Wide({FORTY}).f39 + Wide(n, {FORTY_KEYWORDS}).f7 + ({FORTY})[n * 11]",
    "def inner(a, b=2, *, c=x): return a * b + c + k; k = 1; t = inner(1); k = 10; return t + inner(b=n, a=2, c=0)",
    "t = 0; def add(v: int) -> None:;   nonlocal t;   t += v; for i in range(n): add(i); return t",
    "m = Money(250) + 2 * Money(n); return (-m).cents + (m < Money(1)) + 2 * (m > Money(1)) + 4 * (m != Money(299))",
    "m = Money(zero) or Money.of(n); return m.whole + (1 if Money(zero) else 2) + max(m, Money(7)).cents",
    "m = s.money; m.whole = n; return m.cents + Ticket(1).place.y + Ticket(1, note=n).note + copy(value=m).cents",
    "p = Pair(b=n, a=x); a, b = p; return p.a + b + (p == (1.5, 3))",
]
ENUMS = [
    "team = Team.RED if zero else None"
    "; return (team == Team.RED) + 2 * (team != Team.RED) + 4 * (team in (None, Team.BLUE))",
    "a = None if zero else n; b = None if n else x; return (a == 3) + 2 * (a == b) + 4 * (b == None) + 8 * (n == None)",
    "return (Team(n - 1) is Team.BLUE) + Team(n - 2).value * 10 + Rank(n + 2) * 100 + (1000 if Team(n - 1) else 0)",
    "held = 0; for key in Keys: held |= key; return Keys(n) & ~held | ~Keys(n) | (Keys.RED in Keys(n)) << 6",
]
EXCEPTIONS = [
    "t = 0; for i in range(n):;   try:;     t += 10;     t += failing(i);   except Exception:;     t += 100"
    ";   else:;     t += 1000; return t",
    "t = 1; try:;   try: failing(n);   finally: t *= 2; except Exception as error:;   t += 5; return t",
    "for i in range(n):;   try:;     if i: return i;     continue;   finally:;     s.best.who += 1; return -1",
    "try:;   a = [n];   a[0] = a[n]; except:;   return a[0]; return 0",
    "t = 1; def risky():;   nonlocal t;   t = 20;   failing(n);   t = 300;   failing(zero)"
    "; try: risky(); except Exception: return t; return -1",
    "t = 0; try: a = [failing(t := t + k) for k in range(n) for _ in range(2)]; except Exception: return t; return -1",
    "try:;   try: raise ValueError('a');   except Exception: raise"
    "; except Exception: return [k // zero for k in range(zero)] == []",
]
REFERENCES = [
    "return take(s, 1).who * 10 + s.hits[1].who",
    "hit, found = take_if(s, n); return hit.who * 10 + found + s.hits[n].who",
    "a = [Hit(0, i) for i in range(n)]; for i in range(n):;   item = local(a[i]);   item.who += 5;   a[i] = copy(item)"
    "; return a[0].who * 10 + a[2].who",
    "a, b = s.hits[0], s.hits[zero]; s.hits[0] = Hit(); a.who = 7; return b.who",
    "a = s.hits; a[0], a[n] = a[n], a[0]; return digits(a[0].who, a[n].who, a[1].who)",
    "old = s.hits[0]; s.hits[0] = s.hits[1]; s.hits[1] = old; return digits(s.hits[0].who, s.hits[1].who, old.who)",
    "a = s.hits; for i in range(1, 4):;   key, j = a[i], i;   while j and a[j - 1].distance > key.distance:"
    ";     a[j] = a[j - 1];     j -= 1;   a[j] = key; return digits(a[0].who, a[1].who, a[2].who)",
    "first = s.hits[0]; swap(s.hits, 0, n); return digits(first.who, s.hits[0].who, s.hits[n].who)",
    "old = s.best; kept = s.hits[1]; s.best = Hit(0, 1); s.hits[0] = Hit(); kept.who = 7"
    "; return digits(old.who, s.best.who, s.hits[1].who)",
    "t = 0; for v in s.numbers:;   s.numbers = (7, 8, 9);   t = 10 * t + v; return t",
    "seen = s.best; assign(s.best, Hit(0, 4)); return seen.who",
    "best = None; for i in range(4):;   for hit in probe(i).hits:"
    ";     if best is None or hit.distance < best.distance: best = hit; return best.who",
    "a = b = local(Hit()); for i in range(n):;   b = a;   a = local(Hit(0, i));   b.who += 10"
    "; return digits(a.who, b.who)",
    "best = Hit(99, -1); for i in range(4): best = nearer(best, Hit(abs(i - 1), i)); return best.who",
    "near = nearer(s.hits[0], s.hits[1]); either = s.best if n else Hit(); s.hits[1].who = s.best.who = 6"
    "; return digits(near.who, either.who)",
    "s.queue.append(Hit()); first = s.queue[0]; flood(s); first.who = 7; return s.queue[0].who",
    "s.queue.append(Hit()); flood_and_mark(s, s.queue[0]); return s.queue[0].who",
    "s.queue.append(Hit()); first = s.queue[0]; try: flood(s, n); except Exception: first.who = 7"
    "; return s.queue[0].who",
    "s.queue.append(Hit(0, 1)); last = s.queue[0]; s.queue.clear(); s.queue.append(Hit(0, 2)); return last.who",
    "s.queue.append(Hit()); for hit in s.queue:;   if hit.who < 50: s.queue.append(Hit(0, hit.who + 1))"
    ";   hit.distance = x; return len(s.queue) + s.queue[0].distance + s.queue[30].distance",
    "return (s.hits[0] is s.hits[zero]) + 2 * (s.hits[0] is not s.best)",
]


@pytest.mark.parametrize("body", NUMBERS + LISTS + ARRAYS + CALLS + ENUMS + EXCEPTIONS + REFERENCES)
def test_compiled_code_gives_what_cpython_gives(body):
    assert compiled(body) == pytest.approx(interpreted(body), rel=1e-15)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("total: f32 = 0; for _ in range(1000): total += h; return total", np.full(1000, 0.1, "f4").cumsum()[-1]),
        ("total: float = h; return total * 0.1", float(np.float32(0.1)) * 0.1),
        ("total: f32 = 1; try: total -= failing(zero); except Exception: pass; return total + 0.1", np.float32(0.1)),
        ("try:;   total: f32 = 0.1; finally: pass; return total", np.float32(0.1)),
        ("if zero: total = 0; else: total: f32 = 0.1; return total", np.float32(0.1)),
        ("small: u8 = 200; small += 100; return small", 44),
        ("a, b = low_bytes(297 + n, 297 + n); return a + b", 88),
        ("return (h == 0.1) + (h in (0.1, 0.2)) + (h in (0.1, x)) + (0.1 in [h])", 4),
        ("return clamp(h, 0.0, 1.0) * 0.1", np.float32(0.1) * np.float32(0.1)),
        ("return (big * 2 == 10) + (-big == 2**63 - 5) + ((n << 63) < 0)", 3),
        ("return x / zero + np.sqrt(x)", math.inf),
    ],
)
def test_numbers_have_their_stated_widths(body, expected):
    assert compiled(body) == expected


@pytest.mark.parametrize(
    "body",
    [
        "return divmod(n, zero)[0]",
        "return GRID[GRID.T > 0].sum()",
        "a = np.ones(n); return a[a[1:] > 0].sum()",
        "return n / zero",
        "return big % zero",
        "return 1 << -n",
        "return math.sqrt(-x)",
        "return math.log(zero)",
        "return math.acos(x)",
        "return [1, 2][n]",
        "a = [1]; a[-n] = 2; return 0",
        "return [1][1:].pop()",
        "return GRID[zero, n]",
        "return min(s.counts)",
        "return Rank(n)",
        "a, b = s.numbers; return a",
        "for a, b in zip(s.numbers, s.hits, strict=True): pass; return 0",
        "for i in range(0, 5, zero): pass; return 0",
        "try: return 1 // zero; except Exception: raise ValueError('no divisor')",
        "try: return failing(n); finally: s.best.who = 1",
        "try: return failing(n); except Exception as error: raise error",
    ],
)
def test_compiled_code_raises_what_cpython_raises(body):
    with pytest.raises(Exception) as expected:  # noqa: PT011
        interpreted(body)
    with pytest.raises(KernelError) as caught:
        compiled(body)
    assert type(caught.value.__cause__) is expected.type
    assert "jit_builtins" not in str(caught.value)


@pytest.mark.parametrize(
    ("body", "remedy"),
    [
        ("return doubled(n)", "decorator over digits is plain Python"),
        ("return 1 if Plain() else 2", r"Plain.__bool__ is plain Python"),
        ("return 1 if Odd.ONE else 2", r"Odd.__bool__ is plain Python"),
        ("return Plain() + Plain()", r"Plain.__add__ is plain Python"),
        ("return (Hit() + Hit()).who", "give Hit a @jit method __add__"),
        ("return Ticket().serial", "default_factory of Ticket.serial"),
        ("return sorted(s.queue)[0].who", "give Hit a @jit method __lt__"),
        ("return np.argmax(s.numbers)", "`for` loop"),
        ("return len(Buffer())", r"Write it as Buffer\[T\]"),
        ("return n in Team.RED", "Use a tuple"),
        ("return len(set())", "no dicts or sets"),
        ("return {1: 2}[n]", "no dicts or sets"),
        ("s.numbers[:] = 0", "`for` loop"),
        ("return s.numbers[1, 2]", "Give fewer indices"),
        ("return s.queue.get(0)", "Choose from append, argmax, argmin, clear, fill, pop, resize, sort"),
        ("return min(s.hits, key=lambda hit: hit.who - n).who", "Call it in a `for` loop"),
        ("a = [0]; push(a, x); return a[1]", "Start it there with an item of that type"),
        ("return len([1, Vec3()])", "Give its items one type"),
        ("return n * 10**30", "does not fit 64 bits"),
        ("held = 0; for key in Keys: held |= key; return ~held", r"Start it as Keys\(0\)"),
        ("pairs = zip(s.numbers, s.hits); for _ in pairs: pass; for _ in pairs: pass; return 0", "Make it anew"),
        ("kept = []; for i in range(n): kept.append(local(Hit(0, i))); return kept[0].who", r"Keep a copy\(\)"),
        ("kept = list(s.hits); s.hits[0] = Hit(); return kept[0].who", r"Put a copy\(\)"),
        ("for v in Evens(s.counts[:]): s.counts.append(v); return 0", "after the Buffer has grown"),
        ("GRID[0, 0] = 1", r"its \.copy\(\)"),
        ("return np.ones((2, 3, 2))[GRID > 0].sum()", "cover every axis"),
        ("return np.ones((2, 3, 2))[GRID > 0, 1].sum()", "the only index"),
        ("return Team(n) == 'blue'", "Name the member, as in Team.BLUE"),
        ("for a, b in itertools.product(s.numbers, s.numbers): return a", "nested `for` loops"),
        ("return dataclasses.replace(s.best, who=1).who", r"fields of a local\(value\)"),
        ("return fractions.Fraction(n)", "cannot call Fraction. Write what it does"),
        ("return statistics.mean(s.numbers)", "cannot call mean. Write it out"),
        ("return pytest.approx(x)", "cannot call approx. Write it out"),
        ("f = digits if n else failing; return f(n)", "its own branch"),
        ("return (digits, failing)[zero](n)", "its own branch"),
        ("return [digits, failing][zero](n)", "its own branch"),
        ("return either(n)(n)", "its own branch"),
        ("name = 'a' if n else 'b'; return name == 'a'", "members of an enum"),
        ("a = [Hit()]; a[0].who = 1; return 0", r"items\[i\] = copy\(item\)"),
        ("a = [local(Hit()) for _ in range(n)]; return a[0].who", r"items\[i\] = copy\(item\)"),
        ("local(Unmarked()).bump(); return 0", r'`self: Mut\["Unmarked"\]`'),
        ("local(Unmarked())[0] = 1; return 0", r'`self: Mut\["Unmarked"\]`'),
        ("return n is 3", "Compare them with =="),
    ],
)
@pytest.mark.filterwarnings("ignore::SyntaxWarning")
def test_a_refusal_has_a_line_and_a_remedy_in_the_users_words(body, remedy):
    with pytest.raises(CompileError, match=remedy) as caught:
        compiled(body)
    reason, *lines = str(caught.value).splitlines()
    assert {line.strip() for line in lines} & {line.strip() for line in body.split("; ")}
    assert not re.search(r"numba|int64|float64|getitem|CompileTimeType|\b_[a-z]|\$|warband/", reason + "".join(lines))


def test_the_complement_of_any_flags_is_pythons():
    @native
    def complement(number: int) -> int:
        return ~Keys(number)

    assert [complement(each) for each in range(70)] == [~Keys(each) for each in range(70)]


def test_rounding_to_digits_is_pythons():
    @native
    def rounded(number: float, whole: int, digits: int, out: Mut[Span[float]]) -> None:
        out[0], out[1] = round(number, digits), round(whole, digits)

    rng, out = np.random.default_rng(1), np.zeros(2)
    for whole, digits in zip((5 * rng.integers(-9999, 9999, 3000)).tolist(), cycle(range(-4, 5))):
        number = whole / 10.0 ** (digits + 1)  # at or beside a tie
        rounded(number, whole, digits, out)
        assert out.tolist() == [round(number, digits), round(whole, digits)]


def test_an_annotation_is_read_from_a_program_on_the_command_line(run_python):
    program = "from warband.ecs import *\n@native\ndef f() -> float:\n    x: f32 = 0.1\n    return x\nprint(f())"
    assert float(run_python(program)) == float(np.float32(0.1))


def test_spans_of_different_types_may_share_memory():
    @native
    def bits_of_one(floats: Mut[Span[f32]], words: Mut[Span[u32]]) -> int:
        words[0] = 0
        floats[0] = 1
        return words[0]

    floats = np.zeros(1, np.float32)
    assert bits_of_one(floats, floats.view(np.uint32)) == 0x3F800000


def test_lists_and_arrays_are_freed_on_every_way_out():
    body = "for i in range(9):;   a = [countdown(i), [1]];   b = np.ones(i)[1:];   try: a[i].pop()"
    body += ";   except Exception: pass; return len(b) + a[n][0]"
    _nrt_python.memsys_enable_stats()
    try:
        with pytest.raises(KernelError, match="IndexError"):
            compiled(body)
        counts = rtsys.get_allocation_stats()
    finally:
        _nrt_python.memsys_disable_stats()
    assert counts.mi_alloc == counts.mi_free > 0


def test_the_examples_of_the_manual_run(run_python):
    page = (Path(__file__).parents[2] / "docs" / "kernels.md").read_text("utf-8")
    code = "\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    assert code.count("assert ") >= 2
    run_python(code)
