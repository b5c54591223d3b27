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
        *[("movement", step) for step in neighbours.GRID_BUILD_BEFORE_INPUT],
        ("script", script.find_due_cues),
        ("script", script.apply_cues),
        ("script", script.advance_goals),
        ("perception", perception.update_awareness),
        ("brains", brains.record_brain_events),
        ("brains", brains.wake_summoned),
        ("brains", brains.think),
        ("navigation", following.add_routes),
        ("navigation", following.follow_routes),
        ("navigation", planning.plan_routes),
        ("avoidance", avoidance.make_direct_steering(without=[Route])),  # navigation steers those with a route
        ("avoidance", giving_way.give_way),
    ],
    # Check tags, costs and cooldowns; start, advance and end abilities; ask for motion.
    "abilities": [
        # First the lease takes a seated rider's controls to its mount, after every system that writes them.
        ("mounts", reins.capture_rider_input),
        ("mounts", reins.transfer_controls),
        ("mounts", companions.follow_owners),
        ("mounts", temper.apply_temper),
        ("mounts", ground.drive_ground_mounts),
        ("mounts", flying.drive_flying_mounts),
        ("mounts", aquatic.drive_aquatic_mounts),
        ("abilities", equipping.respawn),
        ("abilities", equipping.apply_starting_equipment),
        ("mobility", dashing.take_pickups),
        ("abilities", equipping.change_equipment),
        ("armour", arming.reset_durability),
        ("abilities", activation.send_presses),
        ("abilities", activation.choose_ability_for_press),
        ("powers", areas.activate_combos),
        ("firearms", firearms.repeat_automatic_fire),
        ("abilities", activation.send_signals),
        ("abilities", activation.choose_abilities_for_signal),
        ("abilities", activation.start_abilities),
        ("abilities", motion.stop_cancelled_motion),
        ("abilities", motion.jump),
        ("mobility", dashing.brake_falls),
        ("mobility", dashing.dash),
        ("mobility", dashing.double_jump),
        ("melee", strikes.despawn_cancelled_swing),
        ("melee", strikes.aim_strike),
        ("melee", strikes.start_lunge),
        ("melee", strikes.spawn_swing),
        ("melee", strikes.find_countered_swings),
        ("melee", strikes.cancel_countered_swing),
        ("firearms", firearms.start_aiming),
        ("firearms", firearms.stop_aiming),
        ("firearms", firearms.fire),
        ("powers", areas.apply_burst),
        ("powers", areas.apply_area_heal),
        ("powers", areas.request_pull_and_throw),
        ("powers", teleport.teleport),
        ("powers", squads.despawn_squad_members),
        ("powers", squads.summon_squad),
        ("powers", squads.initialise_squad_member),
        ("inventory", inventory.gather_on_interact),
        ("inventory", inventory.add_inventories),
        ("inventory", inventory.transfer_items),
        ("inventory", inventory.clear_ground_item_grid),
        ("inventory", inventory.add_loot_to_grid),
        ("inventory", inventory.add_props_to_grid),
        ("inventory", inventory.build_ground_item_grid),
        ("inventory", inventory.gather_loot),
        ("inventory", inventory.throw_props),
        ("crafting", crafting.add_stations_to_grid),
        ("crafting", crafting.craft),
    ],
    # The only writer of position for whatever moves itself, mounts included.
    "movement": [
        ("movement", requests.place_bodies),
        ("movement", root_motion.stop_motions),
        ("movement", root_motion.start_motions),
        ("movement", requests.launch_bodies),
        ("movement", root_motion.update_motions),
        ("movement", solver.move_bodies),
        ("movement", root_motion.end_motions),
        *[("movement", step) for step in neighbours.GRID_BUILD_AFTER_MOVEMENT],
    ],
    # Melee windows find their victims and queue hits.
    "hit_trace": [
        ("melee", swings.trace_swings),
        ("melee", swings.record_swing_victims),
        ("melee", swings.despawn_victim_records),
        ("firearms", bullets.move_bullets),
        ("inventory", props.move_thrown_props),
    ],
    # Requests, lifecycle and control lease; the only writer of a seated rider's position.
    "mount_lease": [
        ("mounts", reins.send_mount_request_for_press),
        ("mounts", facts.detect_combat),
        ("mounts", facts.detect_travel),
        ("mounts", facts.restore_mounted_effect),
        ("mounts", facts.apply_hard_landing_damage),
        ("mounts", facts.update_mount_state),
        ("mounts", facts.update_riders),
        ("mounts", lifecycle.open_sessions),
        ("mounts", lifecycle.run_lifecycle),
    ],
    # Damage, durations, periods, recharge, death and respawn; attributes and tags settle.
    "effects": [
        ("effects", life.apply_fall_damage),
        ("mobility", recharge.toggle_dash_recharge),
        ("mobility", recharge.restore_double_jump),
        ("melee", flow.apply_whiff_effects),
        ("armour", armour.absorb_hits),
        ("skills", skills.regenerate_health),
        ("effects", applying.apply_effects),
        ("effects", applying.remove_effects),
        ("effects", applying.end_abilities),
        ("effects", life.kill_out_of_bounds),
        ("effects", timers.find_due_timers),
        ("effects", timers.run_timers),
        ("melee", flow.apply_kill_effects),
        ("melee", flow.send_flow_changes),
        ("skills", skills.award_kill_experience),
        ("skills", skills.apply_experience),
        ("skills", skills.choose_skill),
        ("skills", skills.add_permanent_tags_component),
        ("skills", skills.grant_permanent_tags),
        ("skills", skills.learn_skills),
        ("effects", life.stop_motion_on_death),
        ("effects", life.queue_respawn),
        ("effects", life.send_due_respawns),
        ("effects", timers.free_orphaned_effects),
        ("mounts", temper.add_fear_and_injury),
        ("mounts", companions.update_companion_records),
        ("core", buttons.clear_presses),
        ("core", buttons.clear_presses_without_loadout),
    ],
}

STAGES = tuple(TICK)


def systems_of(feature: str) -> dict[str, list[System]]:
    """The systems of one built-in feature, by stage."""
    return {stage: [system for owner, system in systems if owner == feature] for stage, systems in TICK.items()}
