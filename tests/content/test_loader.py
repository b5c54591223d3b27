"""The loader, against a small schema of its own, declared as a user's feature would."""

import math
from typing import Annotated, Literal

import pytest

from warband.content import Model, Part, Ref, Section, Settings, Term, setting
from warband.content.loading.loader import load_content
from warband.errors import ContentError, DefinitionError, UsageError
from warband.simulation.scenarios import BUILT_IN_SCENARIOS


class Glow(Model):
    radius: float = setting(1.0, "m", "How far it lights.")
    colour: Literal["red", "green"] = setting("red", "", "Its colour.")


class Spell(Model):
    power: float = setting(..., "", "How hard it hits.")
    duration: float = setting(1.0, "s", "How long it lasts.")
    glow: Glow = setting(Glow(), "", "How it looks.")
    schools: tuple[Annotated[str, Term("schools")], ...] = setting((), "", "Where it is taught.")
    then: tuple[Annotated[str, Ref("spells", acyclic=True)], ...] = setting((), "", "What it casts next.")


class Magic(Model):
    first: Annotated[str, Ref("spells")] = setting("spark", "", "What everyone knows.")
    loud: bool = setting(False, "", "Whether casting is heard.")


class Price(Model):
    gold: int = setting(1, "coins", "What it costs.")


SPELLS = Section("spells", Spell)
MAGIC = Settings("magic", Magic)
PRICE = Part(SPELLS, "price", Price)

BASE = """
[spells.spark]
power = 1
schools = ["air", "fire"]
glow = { radius = 2, colour = "green" }
price = { gold = 5 }
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(*texts, schema=(SPELLS, MAGIC, PRICE), off=()):
        names = ["base.toml", "mine.toml", "more.toml"][: len(texts) + 1]
        for name, text in zip(names, [BASE, *texts], strict=True):
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_content(names, schema, off)

    return load


@pytest.fixture
def problems(load):
    def problems(*texts, **options):
        with pytest.raises(ContentError) as caught:
            load(*texts, **options)
        lines = [line.strip() for line in str(caught.value).splitlines()]
        return lines[1:] or lines

    return problems


def test_tables_merge_and_lists_are_replaced(load):
    spark = load('[spells.spark]\nglow.radius = 9\nschools = ["earth"]')[SPELLS]["spark"]
    assert (spark.power, spark.glow.radius, spark.glow.colour, spark.schools) == (1, 9, "green", ("earth",))


def test_rows_follow_first_appearance(load):
    content = load('spells.bolt = {power = 2, schools = ["storm", "air"]}\nspells.spark.power = 3')
    assert list(content[SPELLS]) == ["spark", "bolt"]
    assert content[SPELLS].row("bolt") == 1
    assert content.terms("schools") == ("air", "fire", "storm")
    with pytest.raises(UsageError, match="Did you mean 'bolt'"):
        content[SPELLS]["blot"]


def test_an_entry_extends_the_final_form_of_another(load):
    children = 'spells.storm = {extends = "bolt", duration = 4}\nspells.bolt = {extends = "spark", power = 2}'
    storm = load(children, "spells.spark.glow.radius = 7")[SPELLS]["storm"]
    assert (storm.power, storm.duration, storm.glow.radius, storm.part(PRICE).gold) == (2, 4, 7, 5)


def test_a_long_chain_of_extends_needs_no_recursion():
    children = {f"s{n}": {"extends": f"s{n + 1}"} for n in range(3000)}
    content = load_content([{"spells": {**children, "s3000": {"power": 8}}}], [SPELLS])
    assert content[SPELLS]["s0"].power == 8


def test_unset_drops_earlier_values(load):
    spells = load('spells.gift = {extends = "spark", unset = ["price", "glow"], glow.radius = 3}')[SPELLS]
    assert spells["gift"].part(PRICE) is None
    assert spells["gift"].glow == Glow(radius=3, colour="red")
    assert spells["spark"].part(PRICE).gold == 5
    assert load('spells.spark.unset = ["price"]')[SPELLS]["spark"].part(PRICE) is None
    assert list(load("spells.bolt.power = 1", 'spells.unset = ["bolt"]')[SPELLS]) == ["spark"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("spells.spark.powr = 2", "spells.spark.powr = 2: there is no such key. Did you mean 'power'?"),
        ("spells.spark.glow.Radius = 2", "spells.spark.glow.Radius = 2: there is no such key. Did you mean 'radius'?"),
        ("spells.spark.price.gol = 2", "spells.spark.price.gol = 2: there is no such key. Did you mean 'gold'?"),
        ("spell.spark.power = 2", "spell: there is no such section. Did you mean 'spells'?"),
        ("spells.Spark.power = 2", "spells.Spark: differs from 'spark' only in case"),
        ("spells.power = 2", "spells.power = 2: must be under the heading of an entry"),
        ("[[magic]]", "magic = [{}]: must be a table"),
        ("spells.bolt = {}", "spells.bolt.power: is missing."),
        ("spells.spark.power = nan", "spells.spark.power = nan: must be a finite number."),
        ("spells.spark.power = -inf", "spells.spark.power = -inf: must be a finite number."),
        ("spells.spark.power = 1e39", "spells.spark.power = 1e+39: must be within"),
        ("spells.spark.power = true", "spells.spark.power = true: must be a number."),
        ('spells.spark.power = "1,5"', 'spells.spark.power = "1,5": must be a number'),
        ("spells.spark.price.gold = 3_000_000_000", "spells.spark.price.gold = 3000000000: must be within"),
        ("spells.spark.duration = -1", "spells.spark.duration = -1: must be greater than or equal to 0."),
        ('spells.spark.glow.colour = "gren"', 'spells.spark.glow.colour = "gren": is not one of the choices. Did you'),
        ('spells.spark.then = ["sprak"]', 'spells.spark.then[0] = "sprak": there is no such entry in [spells]. Did'),
        ('spells.spark.then = ["spark"]', "spells.spark: leads back to itself: spark -> spark."),
        ('spells.bolt.extends = "sprak"', 'spells.bolt.extends = "sprak": there is no such entry to extend. Did'),
        ('spells.spark.extends = "spark"', 'spells.spark.extends = "spark": makes a cycle: spark -> spark.'),
        ('spells.spark.unset = ["prize"]', "spells.spark.unset.prize: nothing beneath this sets that key."),
        ('spells.spark.unset = "price"', 'spells.spark.unset = "price": must be a list of keys'),
        ("magic.loud = 3", "magic.loud = 3: must be true or false."),
        ("[magic]\nloud = yes", "is not valid TOML: Invalid value (at line 2, column 8): 'loud = yes'"),
        ("a = " + "[" * 5000 + "]" * 5000, "is nested too deeply"),
        ("a." * 100 + "b = 1", "a.a.a is nested more than 32 deep."),
    ],
    ids=lambda value: value[:30],
)
def test_an_error_is_named_with_its_file_key_and_value(problems, text, expected):
    (line,) = problems(text)
    assert line.startswith(f"mine.toml: {expected}")


def test_every_error_is_reported_at_once_and_an_inherited_one_once(problems):
    lines = problems(
        "spells.spark.duration = -1\nspells.bolt.extends = 'spark'\nmagic.first = 'none'",
        "spells.a = {power = 1, then = ['b']}\nspells.b = {power = 1, then = ['a'], hue = 1}",
    )
    assert sorted(line.split(":")[:2] for line in lines) == [
        ["mine.toml", ' magic.first = "none"'],
        ["mine.toml", " spells.spark.duration = -1"],
        ["more.toml", " spells.a"],
        ["more.toml", " spells.b.hue = 1"],
    ]


@pytest.mark.parametrize(("first", "second"), [("spark", "bolt"), ("bolt", "spark")])
def test_a_cycle_is_blamed_on_the_file_that_closes_it(problems, first, second):
    (line,) = problems(
        f"spells.bolt.power = 1\nspells.{first}.then = ['{second}']", f"spells.{second}.then = ['{first}']"
    )
    assert line.startswith(f"more.toml: spells.{second}: leads back to itself: {second} -> {first} -> {second}.")


def test_a_default_that_dangles_is_found(problems):
    (line,) = problems('spells.unset = ["spark"]')
    assert line.startswith('magic.first = "spark": there is no such entry')


def test_a_check_across_entries_names_the_file_that_set_the_value(problems):
    def affordable(content):
        for name, spell in content[SPELLS].items():
            if spell.part(PRICE).gold > 10 * spell.power:
                yield ("spells", name, "price", "gold"), "costs too much."

    schema = [SPELLS, Part(SPELLS, "price", Price, check=affordable)]
    assert problems("spells.spark.price.gold = 11", "spells.spark.duration = 2", schema=schema) == [
        "mine.toml: spells.spark.price.gold = 11: costs too much."
    ]


def test_the_tables_of_a_feature_that_is_off_are_ignored(load):
    content = load("magic.loud = true", schema=[SPELLS], off=[MAGIC, PRICE])
    assert MAGIC not in content
    assert content[SPELLS]["spark"].part(PRICE) is None


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_files_as_windows_saves_them(load, encoding):
    text = "# Règles modifiées pour l'été\r\n[spells.spark]\r\npower = 2.5\r\n"
    assert load(text.encode(encoding))[SPELLS]["spark"].power == 2.5


def test_utf8_is_not_taken_for_another_encoding(load):
    battle = BUILT_IN_SCENARIOS["battle"].read_text()
    comments = "".join(f"# {line}\n" for line in battle.splitlines())
    for name in ("口岛搅腐" * 30, "\U0001f468\u200d\U0001f3a8 \u2705"):
        assert name in load(f'spells."{name}".power = 1\n{comments}')[SPELLS]


def test_files_that_cannot_be_read_are_reported_together(tmp_path):
    (tmp_path / "huge.toml").write_bytes(b"#" * (2**24 + 1))
    with pytest.raises(ContentError, match=r"(?s)3 problems.*absent.toml: cannot be read.*huge.toml: is over"):
        load_content([tmp_path / "absent.toml", tmp_path, tmp_path / "huge.toml"], [SPELLS])


def test_a_flood_of_problems_is_cut_short():
    with pytest.raises(ContentError, match="More than 200 problems"):
        load_content([{"spells": {f"s{n}": {"power": math.nan} for n in range(5000)}}], [SPELLS])


def test_a_schema_that_cannot_work_is_refused():
    with pytest.raises(DefinitionError, match=r"Bare\.size has no description"):

        class Bare(Model):
            size: float = 1.0

    with pytest.raises(DefinitionError, match=r"Two features declare the content table \[spells\]"):
        load_content([], [SPELLS, Settings("spells", Magic)])
    with pytest.raises(DefinitionError, match="already have 'power'"):
        load_content([], [SPELLS, Part(SPELLS, "power", Price)])
    with pytest.raises(DefinitionError, match="no feature that is on declares"):
        load_content([], [PRICE])
