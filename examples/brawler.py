"""A ground slam, a poison and a finisher that spends flow, added to Warband from outside it.

Run it with `python examples/brawler.py`. The numbers are in brawler.toml.
"""

from pathlib import Path

import numpy as np

import warband as wb
from warband.components.abilities import AbilityStarted
from warband.components.attributes import AttributeLookup
from warband.components.body import Body, Transform
from warband.components.effects import ApplyEffect, Effect, Inputs
from warband.components.life import Kill
from warband.components.movement import Launch
from warband.components.neighbours import Neighbours
from warband.content import ABILITIES, ATTRIBUTES, EFFECTS, EffectName, Model, Settings, setting
from warband.ecs import Lookup, Span, Writer, bundle, f32, resource, system, u16
from warband.systems.effects import Runtime, apply_effect


class Slam(Model):
    """What a ground slam does to the enemies around it."""

    radius: float = setting(..., "m", "How far it reaches.", gt=0)
    throw_speed: float = setting(..., "m/s", "How fast they are thrown, outwards and upwards.", ge=0)
    effects: tuple[EffectName, ...] = setting(..., "", "Applied to each of them.")


class Finisher(Model):
    """What a kill does when the killer has flow to spend."""

    flow: float = setting(..., "", "What it costs.", gt=0)
    radius: float = setting(..., "m", "How far from the victim it reaches.", gt=0)
    damage: float = setting(..., "health", "Dealt to each enemy there.", ge=0)


SLAM = Settings("slam", Slam)
FINISHER = Settings("finisher", Finisher)


@resource
class SlamTable:
    ability: u16
    radius: f32
    throw_speed: f32
    effects: Span[u16]


@resource
class FinisherTable:
    flow: u16
    spend_flow: u16
    cost: f32
    radius: f32
    damage: f32


def tables(context: wb.Context) -> list[object]:
    content = context.content
    slam = content[SLAM]
    finisher = content[FINISHER]
    effect = content[EFFECTS].row
    effects = np.array([effect(name) for name in slam.effects], np.uint16)
    flow = content[ATTRIBUTES].row("flow")
    return [
        SlamTable(content[ABILITIES].row("ground_slam"), slam.radius, slam.throw_speed, effects),
        FinisherTable(flow, effect("spend_flow"), finisher.flow, finisher.radius, finisher.damage),
    ]


@bundle
class AreaParams:
    neighbours: Neighbours
    transforms: Lookup[Transform]
    bodies: Lookup[Body]
    effects: Writer[ApplyEffect]


@system
def slam(started: AbilityStarted, table: SlamTable, params: AreaParams, launches: Writer[Launch]) -> None:
    if started.ability != table.ability:
        return
    centre = params.transforms[started.who].position
    team = params.bodies[started.who].team
    for other in params.neighbours.grid.near(centre, table.radius):
        if other.alive and other.team != team:
            outwards = (other.position - centre).flat().normalized()
            launches.send(Launch(other.entity, outwards.with_z(1) * table.throw_speed, True, True))
            for effect in table.effects:
                params.effects.send(ApplyEffect(other.entity, effect, started.who))


@system
def finish(kill: Kill, table: FinisherTable, params: AreaParams, attributes: AttributeLookup, runtime: Runtime) -> None:
    killer = kill.killer
    if killer not in attributes or attributes.current(killer, table.flow) < table.cost:
        return
    # At once, and not by event, so that a second kill on this tick cannot spend the same flow.
    apply_effect(runtime, ApplyEffect(killer, table.spend_flow, killer, Inputs(table.cost)))
    for other in params.neighbours.grid.near(params.transforms[kill.victim].position, table.radius):
        if other.team != params.bodies[killer].team:
            params.effects.send(ApplyEffect(other.entity, Effect.DAMAGE, killer, Inputs(table.damage)))


BRAWLER = wb.Feature(
    "brawler",
    requires=["mobility", "melee"],
    systems={"abilities": [slam], "effects": [finish]},
    sections=[SLAM, FINISHER],
    files=[Path(__file__).with_suffix(".toml")],
    tables=tables,
)


def main() -> None:
    level = wb.Level.from_boxes([((-20, -20, -1), (20, 20, 0))])
    sim = wb.Simulation(level, features=["mobility", "melee", BRAWLER])
    hero = sim.spawn("brawler", at=(0, 0, 0))
    foes = sim.spawn_many("dummy", at=[(2, 0, 0), (0, 3, 0), (-8, 0, 0)], team=1)
    for action in ("strike", "slam"):
        hero.press(action)
        sim.step(90)
        print(f"After the {action}, the foes have {foes.attribute('health')} health.")
    wb.explain(foes[0])


if __name__ == "__main__":
    main()
