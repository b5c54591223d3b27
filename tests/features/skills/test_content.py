"""Skill tables: TOML, and DataTable exports as editors and spreadsheets save them."""

import csv
import io
import json
import re
from pathlib import Path

import pytest
from PIL import Image
from typer.testing import CliRunner

import warband as wb
from warband.cli.commands import app
from warband.content.skills import SKILLS
from warband.content.skills.unreal_importer import read_skill_table
from warband.errors import ContentError
from warband.simulation.feature_selection import load_feature_content, select_features
from warband.viewer.skill_tree_layout import CARD_SIZE, lay_out

HANDLE = '(DataTable="/Script/Engine.DataTable\'/Game/DT_Own.DT_Own\'",RowName="{}")'
HEADER = [
    "---", "PreviousSkills", "Each Previous Skill", "Name", "Description", "Required Points", "Required Level",
    "Additional Data", "Skill Category", "Stat Type", "Change Value Rule", "Value", "Add New Character Tag",
    "IconSprite", "Skill Preview",
]  # fmt: skip
SWIFT = [
    "Swift", "", "True", 'NSLOCTEXT("Own", "1F", "Très \\"vif\\"")', "Faster; on foot, too.", "1", "2",
    "None", "Player", "Move Speed", "Multiply", "1.250000", '(TagName="Own.Swift")', "None", "None",
]  # fmt: skip
STEADY = [
    "Steady", f"({HANDLE.format('Swift')},{HANDLE.format('IDFireWeapons1')})", "False", "Steady", "", "2", "4",
    "(Resistance=(Ballistic=5.000000),Heal=(Amount=12))", "Fire Weapon", "None", "Plus", "0.000000",
    '(TagName="Own.Steady")', "Texture2D'/Game/T_Steady.T_Steady'", "None",
]  # fmt: skip
AS_TOML = """
[skills.Swift]
name = 'Très "vif"'
description = "Faster; on foot, too."
level = 2
stat = "MOVE speed"
rule = "Multiply"
value = 1.25
tag = "Own.Swift"

[skills.Steady]
previous = ["Swift", "IDFireWeapons1"]
needs_each = false
name = "Steady"
points = 2
level = 4
category = "Fire Weapon"
value = 0
tag = "Own.Steady"
icon = "Texture2D'/Game/T_Steady.T_Steady'"
resistance = { ballistic = 5 }
heal = { amount = 12 }
"""
AS_JSON = r"""[
  {"Name": "Swift", "PreviousSkills": [], "Each Previous Skill": true,
   "Name": "NSLOCTEXT(\"\", \"\", \"Très \\\"vif\\\"\")",
   "Description": "Faster; on foot, too.", "Required Points": 1, "Required Level": 2, "Additional Data": "None",
   "Skill Category": "ECategory::Player", "Stat Type": "MoveSpeed", "Change Value Rule": "Multiply", "Value": 1.25,
   "Add New Character Tag": {"TagName": "Own.Swift"}},
  {"Name": "Steady", "PreviousSkills": [{"DataTable": "x", "RowName": "swift"}, "(RowName=\"IDFireWeapons1\")"],
   "Each Previous Skill": false, "Name_4_0123456789ABCDEF0123456789ABCDEF": "Steady", "RequiredPoints": 2,
   "Required Level": 4, "Additional Data": {"Resistance": {"Ballistic": 5}, "Heal": {"Amount": 12}, "Squad": null},
   "Skill Category": "FireWeapon", "Stat Type": "None", "Change Value Rule": "Plus", "Value": 0,
   "Add New Character Tag": "(TagName=\"Own.Steady\")", "IconSprite": "Texture2D'/Game/T_Steady.T_Steady'"}
]"""


def table(*rows, header=HEADER, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([header, *(rows or (SWIFT, STEADY))])
    return text.getvalue()


def changed(row, column, value):
    return [value if heading == column else cell for heading, cell in zip(HEADER, row, strict=True)]


def loaded(tmp_path, text, name="own.csv", encoding="utf-8"):
    (tmp_path / name).write_bytes(text.encode(encoding))
    return load_feature_content(select_features(None), [tmp_path / name])[SKILLS]


GUID = "_4_0123456789ABCDEF0123456789ABCDEF"
GERMAN = table(changed(SWIFT, "Value", "1,25"), changed(STEADY, "Each Previous Skill", "FALSCH"), delimiter=";")
FORMS = {
    "plain": (table(),),
    "as Unreal saves it": (table(quoting=csv.QUOTE_ALL), "own.csv", "utf-16"),
    "with a BOM": (table(), "OWN.CSV", "utf-8-sig"),
    "German Excel": (f"sep=;\r\n{GERMAN}", "own.csv", "cp1252"),
    "tabs": (table(delimiter="\t", lineterminator="\r"), "own.tsv", "utf-16"),
    "keyed by Name": (table(header=["Name", *(heading.upper() for heading in HEADER[1:])]),),
    "titled and padded": (
        "Our skills,,\n\n" + table([*SWIFT, "todo", ""], [""] * 17, [*STEADY, "", ""], header=[*HEADER, "Notes", ""]),
    ),
    "columns reversed": (table(SWIFT[::-1], STEADY[::-1], header=HEADER[::-1]),),
    "keys under any heading": (table(header=changed(HEADER, "---", "Skill ID")),),
    "a bool named in C++": (table(header=changed(HEADER, "Each Previous Skill", "bEachPreviousSkill")),),
    "a container of one tag": (
        table(
            changed(
                SWIFT, "Add New Character Tag", '(GameplayTags=((TagName="Own.Swift")),ParentTags=((TagName="Own")))'
            ),
            changed(STEADY, "Additional Data", f"(Resistance{GUID}=(Ballistic=5),Heal{GUID}=(Amount{GUID}=12))"),
        ),
    ),
    "escaped letters": (table(changed(SWIFT, "Name", r'INVTEXT("Tr\u00e8s \x22vif\"")'), STEADY),),
    "a container in JSON": (
        AS_JSON.replace('{"TagName": "Own.Swift"}', '{"GameplayTags": [{"TagName": "Own.Swift"}], "ParentTags": []}'),
        "own.json",
    ),
    "JSON": (AS_JSON, "own.json", "utf-16"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_what_the_toml_gives(tmp_path, form):
    expected = loaded(tmp_path, AS_TOML, "own.toml")
    skills = loaded(tmp_path, *FORMS[form])
    assert dict(skills) == dict(expected)
    assert (skills["Swift"].name, skills["Swift"].stat, skills["Swift"].value) == ('Très "vif"', "move_speed", 1.25)


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("Required Points", "two", '"Required Points" = "two": must be a whole number'),
        ("Required Level", "-1", '"Required Level" = "-1": must be greater than or equal to 0'),
        ("Value", "1,250", 'Value = "1,250": could be 1250 or 1.2500'),
        ("Value", "nan", 'Value = "nan": must be a finite number'),
        ("Value", "", '"Stat Type" = "Move Speed": there is no value'),
        ("Stat Type", "Max Helth", '"Stat Type" = "Max Helth": there is no such entry in [attributes]. Did you mean'),
        ("Stat Type", "Health", '"Stat Type" = "Health": health has no passing modifiers'),
        ("Change Value Rule", "Minus", '"Change Value Rule" = "Minus": is not one of the choices'),
        ("Each Previous Skill", "maybe", '"Each Previous Skill" = "maybe": must be true or false'),
        ("PreviousSkills", '((RowName="Nobody"))', 'PreviousSkills[0] = "Nobody": there is no such entry in [skills]'),
        ("PreviousSkills", '((RowName="Swift"))', 'PreviousSkills = ["Swift"]: makes a cycle: Swift -> Swift'),
        ("PreviousSkills", '((RowName="Nylon")', r'PreviousSkills = "((RowName=\"Nylon\")": has a quote or'),
        ("Add New Character Tag", '(TagName="")', r'"Add New Character Tag" = "(TagName=\"\")": is empty'),
        ("Add New Character Tag", "No tag", '"Add New Character Tag" = "No tag": \'No tag\' is no tag'),
        ("Add New Character Tag", "Own.Steady", '"Add New Character Tag" = "Own.Steady": is a duplicate'),
        ("Additional Data", "(Heal=(Amont=1))", '"Additional Data".heal.amont = "1": there is no such key'),
        ("Add New Character Tag", "(GameplayTags=(A,B))", '"Add New Character Tag" = "(GameplayTags=(A,B))": has 2'),
        ("Add New Character Tag", "(GameplayTags=)", '"Add New Character Tag" = "(GameplayTags=)": is empty'),
        ("Additional Data", "(Heal=(A=1,A=2))", '"Additional Data" = "(Heal=(A=1,A=2))": gives A twice'),
        ("Additional Data", "(" * 500, '"Additional Data" = "((('),
    ],
)  # fmt: skip
def test_a_bad_cell_is_refused_with_its_row_column_and_value(tmp_path, column, value, message):
    with pytest.raises(ContentError, match=re.escape(f"own.csv, row 3 (Swift): {message}")):
        loaded(tmp_path, table(STEADY, changed(SWIFT, column, value)))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("own.csv", "", "has no header"),
        ("own.csv", ",".join(HEADER), "has no rows"),
        ("own.csv", table(SWIFT[:-2]), "row 2: has 13 cells, and the header has 15"),
        ("own.csv", table(SWIFT, changed(STEADY, "---", "swift")), r"row 3 \(swift\).*an earlier row has this key"),
        ("own.csv", table(header=changed(HEADER, "Required Level", "Lvl")), "there is no column 'Lvl'"),
        ("own.csv", table(changed(SWIFT, "PreviousSkills", "Steady"), STEADY), "makes a cycle: S.* -> S.* -> S"),
        ("own.csv", table(header=changed(HEADER, "Description", "Descripton")), "Did you mean 'Description'"),
        (
            "own.csv",
            table(header=changed(HEADER, "Required Level", "")),
            "row 2: has a value in a column with no heading",
        ),
        (
            "own.csv",
            '---,AddNewCharacterTag,Description\nA,Own.A,"open\nB,Own.B,b\n',
            "row 2: has a quote that is never",
        ),
        ("own.json", AS_JSON.replace('"Amount": 12', '"Amount": 1, "Amount": 2'), "Amount twice"),
        ("own.json", '{"Swift": 1}', "is no DataTable"),
        ("own.json", '[{"Value": 1}]', "row 1: has no key"),
        ("own.json", AS_JSON[:200], "is not valid JSON"),
    ],
)
def test_a_bad_table_is_refused(tmp_path, name, text, message):
    with pytest.raises(ContentError, match=message):
        loaded(tmp_path, text, name)


@pytest.mark.parametrize("odd", [None, True, 1e300, [[]], [1], {"TagName": 1}, {"Heal": []}, '("', "(=)", "(a=1,2)"])
def test_no_value_in_any_column_is_a_crash(tmp_path, odd):
    for column in HEADER[1:]:
        (tmp_path / "own.json").write_text(json.dumps([dict(zip(HEADER, changed(SWIFT, column, odd), strict=True))]))
        try:
            skills = read_skill_table(tmp_path / "own.json")
            assert "Swift" in load_feature_content(select_features(["skills"]), [skills])[SKILLS]
        except ContentError as error:
            assert "own.json, row 1" in str(error)  # noqa: PT017 - either outcome is right


@pytest.mark.parametrize(
    ("cell", "value"),
    [("1,250.5", 1250.5), ("1.250,5", 1250.5), ("1\xa0250,5", 1250.5), ("1.250.000", 1250000), ("1.250", 1.25)],
)
def test_thousands_that_can_be_read_only_one_way(tmp_path, cell, value):
    assert loaded(tmp_path, table(changed(SWIFT, "Value", cell)))["Swift"].value == value


def test_keys_under_any_heading_in_a_table_with_no_names(tmp_path):
    assert loaded(tmp_path, "Skills, all\nId,AddNewCharacterTag\nA,Own.A\n")["A"].tag == "Own.A"


def test_a_row_replaces_the_built_in_one_with_its_key(tmp_path):
    row = changed(changed(STEADY, "---", "Vitality2"), "PreviousSkills", "")
    skill = loaded(tmp_path, table(row))["Vitality2"]
    assert (skill.stat, skill.previous, skill.tag) == (None, (), "Own.Steady")


def test_an_exported_table_works_in_a_simulation_and_in_its_save(flat_level, data_file, tmp_path):
    sim = wb.Simulation(flat_level, content=[data_file("skills.csv")])
    hero = sim.spawn("soldier", at=(0, 0, 0))
    hero.grant_xp(500)
    assert [hero.learn(key).reason for key in ("Giant", "Hardy", "Giant")] == ["prerequisites", "none", "none"]
    sim.save(tmp_path / "own.warband")
    hero = wb.Simulation.load(tmp_path / "own.warband").character(hero.id)
    assert hero.learn("CharacterStates.SkillTree.Health.Tough")
    assert hero.attribute("max_health") == (100 * 2 + 20) * 1.25


@pytest.mark.parametrize("name", ["own.csv", "own.json"])
def test_the_commands_check_a_table_and_draw_it(tmp_path, name):
    skills = loaded(tmp_path, AS_JSON if name.endswith("json") else table(), name)
    checked = CliRunner().invoke(app, ["check", str(tmp_path / name)])
    assert (checked.exit_code, "adds skills.Swift, skills.Steady" in checked.output) == (0, True)
    assert CliRunner().invoke(app, ["tree", str(tmp_path / name), "--out", str(tmp_path / "tree.png")]).exit_code == 0
    places = lay_out(skills)[0]
    picture = Image.open(tmp_path / "tree.png")
    assert len(set(places.values())) == len(skills)
    for key, (x, y) in places.items():
        assert picture.getpixel((x + CARD_SIZE[0] - 5, y + CARD_SIZE[1] // 2)) != (255, 255, 255)
        assert all(places[each][0] + CARD_SIZE[0] < x for each in skills[key].previous)


def catalogue():
    content = load_feature_content(select_features(None), [])
    lines = ["| Key | Name | Category | Level | Points | Needs | Action | Does |", "|---" * 8 + "|"]
    for key, skill in content[SKILLS].items():
        needs = (" and " if skill.needs_each else " or ").join(f"`{each}`" for each in skill.previous)
        abilities = content.sections()["abilities"].values()
        actions = ", ".join(f"`{each.input}`" for each in abilities if skill.tag in each.requires.all)
        does = skill.description + (f" `{skill.stat}`: {skill.rule} {skill.value:g}." if skill.stat else "")
        cells = (f"`{key}`", skill.name, skill.category, skill.level, skill.points, needs, actions, does)
        lines.append(f"| {' | '.join(map(str, cells))} |")
    return "\n".join(lines)


DOCS = next(folder for folder in Path(__file__).parents if (folder / "docs").is_dir()) / "docs" / "skills.md"


def docs_with_a_fresh_catalogue():
    return re.sub(r"(?s)(?<=<!-- catalogue -->\n).*(?=<!-- end -->)", catalogue() + "\n", DOCS.read_text("utf-8"))


def test_the_docs_catalogue_is_the_contents():
    assert catalogue() in DOCS.read_text("utf-8"), f"Run `python {__file__}` to write it afresh."


def test_the_docs_examples_work(tmp_path):
    exec(re.findall(r"(?s)```python\n(.*?)```", DOCS.read_text("utf-8"))[0])
    for example in re.findall(r"(?s)```toml\n(.*?)```", DOCS.read_text("utf-8")):
        loaded(tmp_path, example, "own.toml")


@pytest.mark.parametrize(
    "text",
    [
        ",Name,Add New Character Tag\nSwift,Very swift,Own.Swift\n",
        ",Name,Add New Character Tag\n0,Swift,Own.Swift\n",
        ",Name,Add New Character Tag\n,Swift,Own.Swift\n",
        ",Name,Name,Add New Character Tag\na note,Swift,Very swift,Own.Swift\n",
    ],
    ids=["keys", "row numbers", "empty", "notes"],
)
def test_a_first_column_with_no_heading_is_the_key_only_if_it_holds_the_keys(tmp_path, text):
    (tmp_path / "own.csv").write_text(text)
    assert list(read_skill_table(tmp_path / "own.csv").to_plain()["skills"]) == ["Swift"]


if __name__ == "__main__":
    DOCS.write_text(docs_with_a_fresh_catalogue(), "utf-8")
