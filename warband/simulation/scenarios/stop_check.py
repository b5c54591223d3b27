"""A scenario's `[stop]` rules in compiled form, for a system to ask. They are those of `find_stop_reason`."""

from warband.components.body import Body
from warband.components.brains import Barrier
from warband.components.obstacles import Breakable, ObstacleDestroyed
from warband.components.script import Arrivals, LastLevelChange, ScriptProgress, ScriptState
from warband.content.tables import to_span
from warband.ecs import Lookup, Query, Reader, Span, Time, bundle, f64, internals, jit, resource, struct
from warband.kernel.primitives import load_word
from warband.simulation.scenarios.schema import ScenarioFile
from warband.simulation.scenarios.script import last_goal_tick, last_switch_tick
from warband.simulation.simulation import Simulation

_NO_RULE = -1
_NO_TEAM = 2**32  # above any


@struct
class EventLimit:
    count_address: int
    limit: int


@resource(scratch=True)
class StopTable:
    event_limits: Span[EventLimit]
    teams_left: int
    finished: bool
    arrivals: int  # of all the groups that have a rate
    respawns: bool
    last_switch_tick: f64
    last_goal_tick: f64


def compile_stop_rules(settings: ScenarioFile, sim: Simulation) -> StopTable:
    """The table holds addresses, so it is for this simulation alone."""
    stop = settings.stop
    limits = [
        EventLimit(internals.event_count_address(sim.world, sim._reports[name].event), count)
        for name, count in stop.events.items()
    ]
    return StopTable(
        to_span(EventLimit, limits),
        _NO_RULE if stop.teams_left is None else stop.teams_left,
        stop.finished,
        sum(size for group, size in zip(settings.groups, settings.group_sizes(), strict=True) if group.rate),
        settings.respawn_after is not None,
        last_switch_tick(settings),
        last_goal_tick(settings),
    )


@bundle
class StopCheck:
    table: StopTable
    agents: Query[ScriptState, Body]
    barriers: Lookup[Barrier]
    breakables: Query[Breakable]
    destroyed: Reader[ObstacleDestroyed]
    arrivals: Arrivals
    level_change: LastLevelChange
    time: Time

    @jit
    def holds(self) -> bool:
        """Whether any rule ends the run here, apart from its `ticks`."""
        table = self.table
        for rule in table.event_limits:
            if load_word(rule.count_address) >= rule.limit:
                return True
        came = 0
        for progress in self.arrivals.groups:
            came += progress.came
        if came < table.arrivals:
            return False
        has_few_teams = table.teams_left != _NO_RULE and not self._has_more_teams_than(table.teams_left)
        return has_few_teams or (table.finished and self._have_finished())

    @jit
    def _has_more_teams_than(self, count: int) -> bool:
        team = -1
        for _ in range(count + 1):
            next_team = _NO_TEAM
            for _who, _state, body in self.agents:
                if body.alive and team < max(body.team, 0) < next_team:
                    next_team = max(body.team, 0)
            if next_team == _NO_TEAM:
                return False
            team = next_team
        return True

    @jit
    def _have_finished(self) -> bool:
        may_open = self.time.tick <= self.table.last_switch_tick
        may_break = len(self.breakables) > 0 or len(self.destroyed) > 0
        for who, state, body in self.agents:
            if state.progress == ScriptProgress.UNREACHABLE:
                has_new_way = state.started_tick < self.level_change.tick
                is_unfinished = has_new_way or may_open or (may_break and who in self.barriers)
            else:
                is_unfinished = state.progress in (
                    ScriptProgress.STARTING,
                    ScriptProgress.GOING,
                    ScriptProgress.WAITING,
                )
            if is_unfinished and (body.alive or self.table.respawns):
                return False
        return self.time.tick > self.table.last_goal_tick
