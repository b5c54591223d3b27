"""The tick: its six stages, and every built-in system in the order it runs, beside the feature it belongs to."""

from warband.components.navigation import Route
from warband.ecs import System
from warband.systems.abilities import activation, crafting, equipping, firearms, inventory, motion
from warband.systems.abilities import armour as arming
from warband.systems.abilities import mobility as dashing
from warband.systems.abilities.melee import strikes
from warband.systems.abilities.powers import areas, squads, teleport
from warband.systems.effects import applying, armour, life, skills, timers
from warband.systems.effects import melee as flow
from warband.systems.effects import mobility as recharge
from warband.systems.hit_trace import firearms as bullets
from warband.systems.hit_trace import inventory as props
from warband.systems.hit_trace.melee import swings
from warband.systems.input import avoidance, brains, buttons, giving_way, perception, script
from warband.systems.input.navigation import following, planning
from warband.systems.mount_lease import aquatic, companions, facts, flying, ground, lifecycle, reins, temper
from warband.systems.movement import neighbours, requests, root_motion, solver

TICK: dict[str, list[tuple[str, System]]] = {
    # Players, scripts and brains all write the same `Intent`. Nothing later can tell them apart.
    "input": [
        *[("movement", step) for step in neighbours.FILING_BEFORE],
        ("script", script.call_cues),
        ("script", script.act_on_cues),
        ("script", script.follow_goals),
        ("perception", perception.look_round),
        ("brains", brains.notice_events),
        ("brains", brains.wake_summoned),
        ("brains", brains.think),
        ("navigation", following.give_routes),
        ("navigation", following.follow_routes),
        ("navigation", planning.plan_routes),
        ("avoidance", avoidance.direct_steering(without=[Route])),  # navigation steers those with a route
        ("avoidance", giving_way.give_way),
    ],
    # Check tags, costs and cooldowns; start, advance and end abilities; ask for motion.
    "abilities": [
        # First the lease takes a seated rider's controls to its mount, after every system that writes them.
        ("mounts", reins.take_reins),
        ("mounts", reins.hand_over),
        ("mounts", companions.follow_owners),
        ("mounts", temper.mediate),
        ("mounts", ground.drive_on_the_ground),
        ("mounts", flying.drive_in_the_air),
        ("mounts", aquatic.drive_in_the_water),
        ("abilities", equipping.respawn),
        ("abilities", equipping.outfit),
        ("mobility", dashing.take_pickups),
        ("abilities", equipping.change_equipment),
        ("armour", arming.renew_armour),
        ("abilities", activation.notice_presses),
        ("abilities", activation.choose_for_press),
        ("powers", areas.notice_combos),
        ("firearms", firearms.keep_firing),
        ("abilities", activation.raise_signals),
        ("abilities", activation.choose_for_signal),
        ("abilities", activation.start_abilities),
        ("abilities", motion.stop_cancelled_motion),
        ("abilities", motion.jump),
        ("mobility", dashing.brake_falls),
        ("mobility", dashing.dash),
        ("mobility", dashing.double_jump),
        ("melee", strikes.drop_cancelled_swing),
        ("melee", strikes.aim_strike),
        ("melee", strikes.lunge),
        ("melee", strikes.begin_swing),
        ("melee", strikes.counter),
        ("melee", strikes.foil),
        ("firearms", firearms.raise_sights),
        ("firearms", firearms.lower_sights),
        ("firearms", firearms.fire),
        ("powers", areas.burst),
        ("powers", areas.heal),
        ("powers", areas.reach_out),
        ("powers", teleport.teleport),
        ("powers", squads.dismiss),
        ("powers", squads.summon),
        ("powers", squads.enlist),
        ("inventory", inventory.reach_for_loot),
        ("inventory", inventory.open_inventories),
        ("inventory", inventory.hand_over),
        ("inventory", inventory.call_for_litter),
        ("inventory", inventory.list_loot),
        ("inventory", inventory.list_props),
        ("inventory", inventory.file_litter),
        ("inventory", inventory.gather_loot),
        ("inventory", inventory.throw_props),
        ("crafting", crafting.list_stations),
        ("crafting", crafting.craft),
    ],
    # The only writer of position for whatever moves itself, mounts included.
    "movement": [
        ("movement", requests.place_bodies),
        ("movement", root_motion.stop_motions),
        ("movement", root_motion.start_motions),
        ("movement", requests.launch_bodies),
        ("movement", root_motion.aim_motions),
        ("movement", solver.move_bodies),
        ("movement", root_motion.end_motions),
        *[("movement", step) for step in neighbours.FILING_AFTER],
    ],
    # Melee windows find their victims and queue hits.
    "hit_trace": [
        ("melee", swings.trace_swings),
        ("melee", swings.remember_wounds),
        ("melee", swings.forget_wounds),
        ("firearms", bullets.fly_bullets),
        ("inventory", props.fly_props),
    ],
    # Requests, lifecycle and control lease; the only writer of a seated rider's position.
    "mount_lease": [
        ("mounts", reins.request_for_press),
        ("mounts", facts.notice_combat),
        ("mounts", facts.notice_travel),
        ("mounts", facts.keep_the_tag),
        ("mounts", facts.hurt_by_hard_landing),
        ("mounts", facts.sense),
        ("mounts", facts.carry_and_watch),
        ("mounts", lifecycle.open_sessions),
        ("mounts", lifecycle.run_lifecycle),
    ],
    # Damage, durations, periods, recharge, death and respawn; attributes and tags settle.
    "effects": [
        ("effects", life.hurt_by_falling),
        ("mobility", recharge.recharge_while_short),
        ("mobility", recharge.restore_double_jump),
        ("melee", flow.punish_whiff),
        ("armour", armour.absorb_blows),
        ("skills", skills.regenerate),
        ("effects", applying.apply_effects),
        ("effects", applying.remove_effects),
        ("effects", applying.end_abilities),
        ("effects", life.die_of_falling_out),
        ("effects", timers.notice_due),
        ("effects", timers.run_timers),
        ("melee", flow.reward_kill),
        ("melee", flow.announce_flow),
        ("skills", skills.reward_killer),
        ("skills", skills.gain_levels),
        ("skills", skills.choose_skill),
        ("skills", skills.make_room_for_tags),
        ("skills", skills.keep_tags),
        ("skills", skills.learn_skills),
        ("effects", life.stop_the_dead),
        ("effects", life.bury),
        ("effects", life.raise_the_dead),
        ("effects", timers.free_orphans),
        ("mounts", temper.take_fright),
        ("mounts", companions.keep_records),
        ("core", buttons.forget_presses),
        ("core", buttons.forget_unheard_presses),
    ],
}

STAGES = tuple(TICK)


def systems_of(feature: str) -> dict[str, list[System]]:
    """The systems of one built-in feature, by stage."""
    return {stage: [system for owner, system in systems if owner == feature] for stage, systems in TICK.items()}
