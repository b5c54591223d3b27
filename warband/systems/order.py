"""The tick: its six stages, and every built-in system in the order it runs, beside the feature it belongs to."""

from warband.components.navigation import Route
from warband.ecs import System
from warband.systems import armour, core, crafting, inventory, perception, skills
from warband.systems.abilities import activation, equipment, motion
from warband.systems.avoidance import chasing, formations, giving_way, steering
from warband.systems.brains import barrier_updates, state_machine
from warband.systems.effects import application, death, timers
from warband.systems.firearms import bullets, firing
from warband.systems.melee import flow, hit_detection, strikes
from warband.systems.mobility import dash, double_jump, pickups
from warband.systems.mounts import companions, control_transfer, level_changes, lifecycle, locomotion, sensors, temper
from warband.systems.movement import main_loop, neighbour_grid_build, root_motion, teleport_and_launch
from warband.systems.navigation import (
    barriers,
    link_queue,
    navmesh_edits,
    path_queue,
    route_following,
    route_revision,
    search_results,
    search_worker,
    stalls,
)
from warband.systems.navigation.off_mesh import following, planning
from warband.systems.obstacles import crushing, health, placement, waking
from warband.systems.powers import areas, casting, squads, teleport
from warband.systems.script import (
    arrivals,
    cues,
    exit_choice,
    exit_distances,
    exit_queues,
    goals,
    group_goals,
    measures,
)
from warband.systems.script import level_changes as script_changes

TICK: dict[str, list[tuple[str, System]]] = {
    # Players, scripts and brains all write the same `Intent`. Nothing later can tell them apart.
    "input": [
        ("script", cues.find_due_cues),
        ("script", script_changes.switch_obstacles),
        ("obstacles", placement.restore_obstacles),
        ("navigation", navmesh_edits.restore_navmeshes),
        ("obstacles", placement.find_unchanged_obstacles),
        ("obstacles", placement.find_edited_obstacles),
        ("obstacles", placement.place_obstacles),
        ("obstacles", waking.wake_bodies),
        ("mounts", level_changes.free_crushed_mounts),
        ("obstacles", crushing.free_crushed_bodies),
        ("inventory", inventory.settle_loot),
        ("inventory", inventory.settle_props),
        ("navigation", navmesh_edits.edit_navmeshes),
        ("navigation", route_revision.revise_routes),
        *[("movement", step) for step in neighbour_grid_build.GRID_BUILD_BEFORE_INPUT],
        ("script", cues.apply_cues),
        ("script", script_changes.note_level_change),
        ("script", script_changes.review_nearest_goals),
        ("script", goals.advance_goals),
        ("script", group_goals.clear_roster),
        ("script", group_goals.fill_roster),
        ("script", group_goals.start_group_goals),
        ("script", measures.note_finish),
        ("script", exit_choice.request_exit_choices),
        ("script", exit_queues.clear_exit_queues),
        ("script", exit_queues.count_exit_queues),
        ("script", exit_queues.sum_exit_queues),
        ("script", exit_distances.build_exit_fields),
        ("script", exit_distances.find_exit_distances),
        ("script", exit_choice.choose_exits),
        ("avoidance", formations.check_formation_centres),
        ("perception", perception.update_awareness),
        ("brains", state_machine.record_brain_events),
        ("brains", state_machine.wake_summoned),
        ("brains", barrier_updates.record_barriers),
        ("brains", barrier_updates.update_barriers),
        ("brains", state_machine.think),
        ("avoidance", chasing.wake_chasers),
        ("avoidance", chasing.follow_targets),
        ("navigation", route_following.add_routes),
        ("navigation", following.follow_off_mesh_routes),
        ("navigation", route_following.follow_routes),
        ("navigation", navmesh_edits.wake_dormant_regions),
        ("navigation", path_queue.schedule_searches),
        ("navigation", search_worker.run_search_jobs),
        ("navigation", path_queue.finish_searches),
        ("navigation", search_results.apply_path_results),
        ("navigation", planning.plan_off_mesh_routes),
        ("navigation", link_queue.grant_links),
        ("navigation", stalls.handle_stalls),
        ("navigation", barriers.find_barriers),
        ("avoidance", steering.make_direct_steering(without=[Route])),  # navigation steers those with a route
        ("avoidance", giving_way.give_way),
        ("avoidance", formations.face_formation_front),
    ],
    # Check tags, costs and cooldowns; start, advance and end abilities; ask for motion.
    "abilities": [
        # Control transfer comes first: all input is written by now, and no ability has read a rider's yet.
        ("mounts", control_transfer.capture_rider_input),
        ("mounts", control_transfer.transfer_controls),
        ("mounts", companions.follow_owners),
        ("mounts", temper.apply_temper),
        ("mounts", locomotion.drive_ground_mounts),
        ("mounts", locomotion.drive_flying_mounts),
        ("mounts", locomotion.drive_aquatic_mounts),
        ("abilities", equipment.respawn),
        ("abilities", equipment.apply_starting_equipment),
        ("mobility", pickups.take_pickups),
        ("abilities", equipment.change_equipment),
        ("armour", armour.reset_durability),
        ("abilities", activation.send_presses),
        ("abilities", activation.choose_ability_for_press),
        ("powers", casting.activate_combos),
        ("firearms", firing.repeat_automatic_fire),
        ("abilities", activation.send_signals),
        ("abilities", activation.choose_abilities_for_signal),
        ("abilities", activation.start_abilities),
        ("abilities", motion.stop_cancelled_motion),
        ("abilities", motion.jump),
        ("mobility", double_jump.brake_falls),
        ("mobility", dash.dash),
        ("mobility", double_jump.double_jump),
        ("melee", strikes.despawn_cancelled_swing),
        ("melee", strikes.aim_strike),
        ("melee", strikes.start_lunge),
        ("melee", strikes.spawn_swing),
        ("melee", strikes.find_countered_swings),
        ("melee", strikes.cancel_countered_swing),
        ("firearms", firing.start_aiming),
        ("firearms", firing.stop_aiming),
        ("firearms", firing.fire),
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
        ("movement", teleport_and_launch.place_bodies),
        ("movement", root_motion.stop_motions),
        ("movement", root_motion.start_motions),
        ("movement", teleport_and_launch.launch_bodies),
        ("movement", root_motion.update_motions),
        ("movement", main_loop.move_bodies),
        ("movement", root_motion.end_motions),
        *[("movement", step) for step in neighbour_grid_build.GRID_BUILD_AFTER_MOVEMENT],
    ],
    # Melee swings, bullets and thrown props find their victims and queue hits.
    "hit_trace": [
        ("melee", hit_detection.trace_swings),
        ("melee", hit_detection.record_swing_victims),
        ("melee", hit_detection.despawn_victim_records),
        ("firearms", bullets.move_bullets),
        ("inventory", inventory.move_thrown_props),
    ],
    # Mount requests, sensors and the session lifecycle; the only writer of a seated rider's position.
    "mount_lease": [
        ("mounts", sensors.send_mount_request_for_press),
        ("mounts", sensors.detect_combat),
        ("mounts", sensors.detect_travel),
        ("mounts", sensors.restore_mounted_effect),
        ("mounts", sensors.apply_hard_landing_damage),
        ("mounts", sensors.update_mount_state),
        ("mounts", sensors.update_riders),
        ("mounts", lifecycle.open_sessions),
        ("mounts", lifecycle.run_lifecycle),
    ],
    # Damage, durations, periods, recharge, death and respawn; attributes and tags settle.
    "effects": [
        ("effects", death.apply_fall_damage),
        ("mobility", dash.toggle_dash_recharge),
        ("mobility", double_jump.restore_double_jump),
        ("melee", flow.apply_whiff_effects),
        ("armour", armour.absorb_hits),
        ("skills", skills.regenerate_health),
        ("effects", application.apply_effects),
        ("effects", application.remove_effects),
        ("effects", application.end_abilities),
        ("obstacles", health.damage_obstacles),
        ("obstacles", health.destroy_obstacles),
        ("effects", death.kill_out_of_bounds),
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
        ("effects", death.stop_motion_on_death),
        ("effects", death.queue_respawn),
        ("effects", death.send_due_respawns),
        ("effects", timers.free_orphaned_effects),
        ("mounts", temper.add_fear_and_injury),
        ("mounts", companions.update_companion_records),
        ("core", core.clear_presses),
        ("core", core.clear_presses_without_loadout),
        ("script", measures.measure),
        ("script", arrivals.spawn_arrivals),
    ],
}

STAGES = tuple(TICK)


def systems_of(feature: str) -> dict[str, list[System]]:
    """The systems of one built-in feature, by stage."""
    return {stage: [system for owner, system in systems if owner == feature] for stage, systems in TICK.items()}
