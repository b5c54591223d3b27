"""Scenes of the active skills, and of the senses."""

from tests.gameplay.scene import Needs, Stance, scene

FLIES = Needs.STRAIGHT_FLIGHT
TAGS = {
    "telek_fast_push": "SkillTree.Damage.TelekFastPush",
    "telek_fast_push_ai": "UnusualSkills.TelekFastPushAI",
    "special_punch": "SkillTree.Damage.SpecialPunch",
    "heal_around": "SkillTree.Specials.HealAround",
    "heal_around_adv": "SkillTree.Specials.HealAroundAdv",
    "rookie_squad": "SkillTree.Specials.RookieSquad",
    "professional_squad": "SkillTree.Specials.ProfessionalSquad",
    "night_vision": "SkillTree.Specials.NightVision",
    "thermal_vision": "SkillTree.Specials.ThermalVision",
    "telek_find": "SkillTree.Specials.TelekFind",
    "telek_throw_prop": "SkillTree.Specials.TelekFindThrProp",
    "teleport": "SkillTree.Specials.Teleport",
}
ON_FOOT = Stance.LOW | Stance.SWIMMING


def cast(hero, power, seconds=0.1):
    hero.grant_tag(f"CharacterStates.{TAGS[power]}")
    hero.press(power)
    yield seconds


@scene(boxes=[((-3, -1.1, 0), (3, -1, 4))], needs=FLIES, stances=Stance.ANY, damage=[8, 8, 0, 0], hits=2)
def push_all_round(stage, hero):
    others = [stage.spawn("soldier", at) for at in ((2, 2, 0), (0, -2, 0), (4.5, 0, 0))]
    others.insert(1, stage.spawn("soldier", (-3, 0, 0), team=0))
    yield 0.1
    yield from cast(hero, "telek_fast_push", 1.2)
    return {"damage": [100 - each.health for each in others], "hits": len(hero.events("hit"))}


@scene(needs=FLIES, damage=8)
def push_one_in_the_air(stage, hero):
    foe = stage.spawn("soldier", (2, 1, 0))
    foe.press("jump")
    yield 0.3
    yield from cast(hero, "telek_fast_push_ai", 1.4)
    return {"damage": 100 - foe.health}


@scene(needs=FLIES, stances=ON_FOOT, damage=[55, 0])
def punch(stage, hero):
    hero.steer(yaw=stage.yaw(1.57))
    foes = [stage.spawn("soldier", (0.3, 1.6, 0)), stage.spawn("soldier", (0, -1, 0))]
    yield 0.1
    yield from cast(hero, "special_punch", 0.8)
    return {"damage": [100 - foe.health for foe in foes]}


@scene(stances=Stance.ANY, health=[95, 65, 20])
def heal(stage, hero):
    allies = [stage.spawn("soldier", (x, 0, 0), team=0) for x in (5, 7, 9)]
    for ally in allies:
        ally.apply_effect("damage", amount=80)
    yield 0.1
    yield from cast(hero, "heal_around")
    yield from cast(hero, "heal_around_adv")
    return {"health": [ally.health for ally in allies]}


def add_squad(power):
    def script(stage, hero):
        yield from cast(hero, power, 0.8)
        summoned = [stage.sim.character(event["who"]) for event in hero.events("summoned")]
        squad = [stage.actor(each) for each in summoned if each != hero.mount]
        return {"heights": [member.place[2] for member in squad]}

    script.__name__ = f"summon_a_{power}"
    scene(stances=Stance.CROUCHED | Stance.MOUNTED, heights=[0, 0, 0])(script)


add_squad("rookie_squad")
add_squad("professional_squad")


@scene(stances=Stance.CROUCHED, place=(0, 0, 0))
def teleport_between_marks(stage, hero):
    yield from cast(hero, "teleport", 0.3)
    hero.steer(forward=1)
    yield 0.8
    yield from cast(hero, "teleport", 0.3)
    hero.steer()
    yield from cast(hero, "teleport", 0.5)
    return {"place": hero.place}


@scene(boxes=[((4, -9, 0), (4.2, -1, 4))], stances=Stance.ANY, senses=["sight", "none", "none", "sight"])
def look_about(stage, hero):
    hero.steer(yaw=stage.yaw(0.5))
    others = [stage.spawn("soldier", at) for at in ((9, 9, 0), (9, -3, 0), (-5, -5, 0), (25, 0, 0))]
    yield from cast(hero, "night_vision", 0.3)
    yield from cast(hero, "thermal_vision", 0.3)
    return {"senses": [hero.sense_of(other.id) for other in others]}


@scene(boxes=[((4, -9, 0), (4.2, 9, 1.2))], senses=["sight", "none"])
def hide_behind_a_low_wall(stage, hero):
    others = [stage.spawn("soldier", (5, y, 0)) for y in (-1, 1)]
    others[1].hold("crouch")
    yield 0.2
    return {"senses": [hero.sense_of(other.id) for other in others]}
