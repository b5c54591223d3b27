"""What the content of tags, attributes, effects, abilities, modules and weapons refuses."""

import pytest

from warband.components.attributes import MAX_ATTRIBUTES
from warband.components.tags import MAX_TAGS
from warband.errors import ContentError
from warband.simulation.feature_selection import load_feature_content, select_features


def load(tmp_path, text):
    path = tmp_path / "mine.toml"
    path.write_text(text)
    return load_feature_content(select_features(["mobility", "melee"]), [path])


@pytest.mark.parametrize(
    ("text", "key", "message"),
    [
        ("effects.x.duration = -1", "effects.x.duration", "more than 0"),
        ("effects.x.duration = nan", "effects.x.duration", "finite"),
        ('effects.x.duration = "long"', "effects.x.duration", "number"),
        ("effects.x.duration = true", "effects.x.duration", "number"),
        ("effects.x = { duration = 1, infinite = true }", "effects.x.infinite", "Keep one"),
        ("effects.x = { infinite = true, period = 0 }", "effects.x.period", "0.001"),
        ('effects.x.grants = ["A"]', "effects.x.grants", "instant effect"),
        ("effects.x = { duration = 1, damage = 5 }", "effects.x.damage", "period"),
        ("effects.x.damage = -5", "effects.x.damage", "negative"),
        ("effects.x = { duration = 1, stack_limit = 3 }", "effects.x.stack_limit", "stacking"),
        ("effects.x.plus.helth = 5", "effects.x.plus.helth", "Did you mean 'health'"),
        ("effects.x.plus.health = -5", "effects.x.plus.health", "only `damage`"),
        ("effects.x.multiply.health = 0.5", "effects.x.multiply.health", "only `damage`"),
        ("effects.x = { duration = 1, plus.health = 5 }", "effects.x.plus.health", "max_health"),
        ('effects.x.damage.caler = "amount"', "effects.x.damage.caler", "Did you mean 'caller'"),
        ('effects.x.damage = { caller = "a", attribute = "flow" }', "effects.x.damage", "not both"),
        ('effects.x.requires.none = ["State.Stuned"]', "effects.x.requires.none", "Did you mean 'State.Stunned'"),
        ('effects.x = { duration = 1, grants = ["A..B"] }', "effects.x.grants", "no tag"),
        ('effects.x = { duration = 1, grants = ["A.B"], ongoing.none = ["A"] }', "effects.x.ongoing", "itself"),
        ('effects.damage.damage.caller = "points"', "effects.damage", "amount"),
        ('effects.unset = ["mounted"]', "effects", "needs its entry 'mounted'"),
        ('tags."a b" = {}', "a b", "no tag"),
        ("attributes.x = { min = 2, max = 1 }", "attributes.x", "above the max"),
        ('attributes.x.max_attribute = "x"', "attributes.x", "leads back to itself"),
        ("attributes.flow.watch = false", "attributes.flow.watch", "listens"),
        ("abilities.x.cooldown = -1", "abilities.x.cooldown", "0"),
        ("abilities.x.cost.health = 5", "abilities.x.cost.health", "only damage"),
        ('abilities.x.holds = ["A"]', "abilities.x.holds", "never active"),
        ('abilities.x.effects = ["damage"]', "abilities.x.effects", "from a caller"),
        ('abilities.x.cancels = ["Ability.Strke"]', "abilities.x.cancels", "Did you mean 'Ability.Strike'"),
        ('abilities.x.event = "Event.Kil"', "abilities.x.event", "Did you mean 'Event.Kill'"),
        ("abilities.dash.holds = []", "abilities.dash.holds", "State.Dashing"),
        ('equipment.x.abilities = ["dsh"]', "equipment.x.abilities", "Did you mean 'dash'"),
        ('equipment.x.fills = ["flow"]', "equipment.x.fills", "no maximum"),
        ('equipment.x.plus.flow.caller = "a"', "equipment.x.plus.flow", "must be a number"),
        ('kinds.soldier.character.equipment.module = "wrist"', "equipment.module", "slot"),
        ("equipment.mma3.mobility.dash_duration = 0", "dash_duration", "0"),
        ("equipment.wrist.melee.window_closes = 0.1", "equipment.wrist.melee", "open before it closes"),
        ('equipment.wrist.melee.effect = "stun"', "equipment.wrist.melee.effect", "only `amount`"),
        ("equipment.wrist.melee.slashes = [{ keyframes = [] }]", "slashes", "from 0 to 1"),
        ("melee.flow_tiers = [30, 15]", "melee.flow_tiers", "above the one before"),
        ("".join(f"attributes.a{n} = {{}}\n" for n in range(MAX_ATTRIBUTES)), "attributes.a", "limit is 40"),
        ("".join(f"tags.T{n} = {{}}\n" for n in range(MAX_TAGS)), "tags", "limit is 703"),
    ],
    ids=lambda value: value[:40],
)
def test_a_mistake_is_reported_with_its_file_key_and_remedy(tmp_path, text, key, message):
    with pytest.raises(ContentError) as raised:
        load(tmp_path, text)
    assert all(part in str(raised.value) for part in ("mine.toml", key, message)), raised.value


def test_a_negative_duration_is_reported_with_the_other_mistakes(tmp_path):
    with pytest.raises(ContentError, match=r"(?s)2 problems.*x\.duration = -1.*Did you mean 'cooldown'"):
        load(tmp_path, "effects.x.duration = -1\nabilities.y.coldown = 3")


def test_effects_that_suspend_each_other_are_refused(tmp_path):
    text = """
        effects.a = { infinite = true, grants = ["A"], ongoing.none = ["B"] }
        effects.b = { infinite = true, grants = ["B"], ongoing.none = ["A"] }
    """
    with pytest.raises(ContentError, match=r"a -> B -> b -> A|b -> A -> a -> B"):
        load(tmp_path, text)
