"""Scheduling: how a schedule's systems are ordered, compiled, bound to a world and run.

In that order: `ordering`, `compilation`, `binding`, and the `executor`, which calls the compiled `tick_loop`. That
uses the `job_system`, `command_playback`, `finite_guards` and `event_prefetch`.
"""
