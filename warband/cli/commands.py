"""The commands and their options. Each imports the engine only when it runs, so that `--help` is instant."""

import atexit
import io
import json
import signal
import sys
import time
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Exit, Option

from warband import WarbandError, __version__
from warband.cli.terminal import BAD_INPUT, CHECK_FAILED, INTERRUPTED, print_error, print_status, print_warning
from warband.errors import InvariantError, ReplayError, UsageError, requires_extra

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)

DEFAULT_SWEEP_FOLDER = Path("sweep")

ScenarioArgument = Annotated[str, Argument(help="A built-in scenario, such as battle, or a TOML file.")]
ThreadsOption = Annotated[int, Option(metavar="N", help="Any number gives the same result.")]
UpOption = Annotated[str | None, Option(metavar="y|z", help="The level file's up axis, if not its format's usual one.")]
ScaleOption = Annotated[float | None, Option(metavar="M", help="The metres in one unit of the level file.")]
HeightOption = Annotated[float | None, Option(metavar="M", help="Of a map's walls, or of white in a height picture.")]
WallsOption = Annotated[list[str] | None, Option(metavar="LAYER", help="A Tiled layer that blocks. Repeat for more.")]
FeaturesOption = Annotated[
    list[str] | None,
    Option("--feature", metavar="MODULE:NAME", help="Import a Feature of your own, and turn it on. Repeat for more."),
]


class FileKind(StrEnum):
    CONTENT = "content"
    SCENARIO = "scenario"


def _without_none(**options: object) -> dict[str, object]:
    return {name: value for name, value in options.items() if value is not None}


def _print_version(asked: bool) -> None:
    if asked:
        print(f"warband {__version__}")
        raise Exit


@app.callback()
def warband(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Run action-game characters by the hundred thousand. Try: warband run battle"""


@app.command()
def run(
    scenario: ScenarioArgument,
    agents: Annotated[int | None, Option(metavar="N", help="How many characters to spawn.")] = None,
    ticks: Annotated[int | None, Option(metavar="N", help="How many ticks to run.")] = None,
    seed: Annotated[int | None, Option(metavar="N", help="The same seed gives the same run.")] = None,
    threads: ThreadsOption = 1,
    features: FeaturesOption = None,
    level: Annotated[Path | None, Option(metavar="FILE", help="A level to use in place of the scenario's.")] = None,
    up: UpOption = None,
    scale: ScaleOption = None,
    height: HeightOption = None,
    walls: WallsOption = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Write report.html, agents.csv and more here.")] = None,
    trajectories: Annotated[
        int | None, Option(metavar="N", min=1, help="Write to --out, for PedPy, where everyone is on every Nth tick.")
    ] = None,
    record: Annotated[Path | None, Option(metavar="FILE", help="Write a recording, for `warband replay`.")] = None,
    check_rewind: Annotated[
        bool, Option("--check-rewind", help="Run each tick twice, and stop at the first difference.")
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print the figures as one JSON object.")] = False,
) -> None:
    """Run a scenario, and report where the time went. Ctrl-C stops it with the figures so far."""
    started = time.perf_counter()
    from warband.cli import output, running
    from warband.cli.features import load_features
    from warband.simulation.scenarios import Scenario
    from warband.simulation.scenarios.script import yet_to_arrive

    source = _without_none(file=level, up=up, scale=scale, height=height, walls=walls)
    if source and not level:
        raise UsageError(f"--{min(source)} describes a --level file. Give one, or set it in the scenario's [level].")
    own = load_features(features)
    loaded = Scenario.load(scenario, agents=agents, ticks=ticks, seed=seed, level=source or None, extra_features=own)
    if not loaded.settings.agents:
        raise UsageError(f"{scenario} has no agents to measure. Give it some, or use `serve` or `play --join`.")
    if trajectories and not out:
        raise UsageError("--trajectories are written to the folder of --out. Give one.")
    if out:
        from warband.cli.report.logs import check_trajectories
        from warband.cli.report.writer import ReportWriter

        output.check_writable(out)
        if trajectories:
            check_trajectories(loaded.settings, trajectories)
    if record:
        output.check_writable(record.parent)
    sim = loaded.start(threads)
    for hint in sim.level.hints if loaded.settings.level.file else ():
        print_warning(hint)
    report_writer = ReportWriter(out, sim, loaded.settings, trajectories) if out else None
    stats = running.run(sim, loaded, threads, started, record, check_rewind, report_writer)
    try:
        if report_writer:
            report_writer.finish(stats)
    finally:  # print the statistics even if the disk is full
        if as_json:
            print(output.as_json(stats))
        else:
            output.print_tables(stats)
    if missing := yet_to_arrive(sim):
        remedy = " Give more --ticks, or more room to start in." * (stats.stopped_by == "ticks")
        print_warning(f"The run ended with {missing:,} of its agents yet to arrive.{remedy}")
    if stats.interrupted:
        raise Exit(INTERRUPTED)


@app.command()
def play(
    source: Annotated[
        str | None, Argument(metavar="[SCENARIO or URL]", help="What to watch or join. By default, a training ground.")
    ] = None,
    join: Annotated[bool, Option("--join", help="Play a character in the scenario.")] = False,
    agents: Annotated[int | None, Option(metavar="N", help="How many characters to spawn.")] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Decides the generated level and the placing.")] = None,
    level: Annotated[Path | None, Option(metavar="FILE", help="A level to use in place of the scenario's.")] = None,
    threads: ThreadsOption = 1,
    features: FeaturesOption = None,
    keys: Annotated[Path | None, Option(metavar="FILE", help='Bindings, in TOML: dash = ["x", "pad b"].')] = None,
    frames: Annotated[int | None, Option(metavar="N", min=1, help="Close after this many frames.")] = None,
    screenshot: Annotated[Path | None, Option(metavar="FILE", help="Save the last frame, as a PNG.")] = None,
) -> None:
    """Open the window, to watch or to play. F1 lists the keys."""
    from warband.cli import playing
    from warband.cli.features import load_features

    overrides = playing.ScenarioOverrides(agents=agents, seed=seed, level=level)
    playing.play(source, overrides, load_features(features), threads, join, keys, frames, screenshot)


@app.command()
def sweep(
    scenario: ScenarioArgument,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="KEY=A,B", help="Values to try for a key. Repeat for a grid.")
    ] = None,
    seeds: Annotated[int, Option(metavar="N", min=1, help="Run each with this many seeds, from the file's on.")] = 1,
    out: Annotated[
        Path, Option(metavar="DIR", help="For the table and the plot. Give it again to resume.")
    ] = DEFAULT_SWEEP_FOLDER,
    plot: Annotated[list[str] | None, Option(metavar="COLUMN", help="A column to plot. Repeat for more.")] = None,
    workers: Annotated[int | None, Option(metavar="N", min=1, help="Local processes. One a usable core.")] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="A Dask cluster to use in their place.")] = None,
    wait: Annotated[int, Option(metavar="SECONDS", min=1, help="Give up after this long with no worker.")] = 60,
    features: FeaturesOption = None,
) -> None:
    """Run a scenario over a grid of settings and seeds, into one table and one plot. Exits 1 if any run failed."""
    if workers and scheduler:
        raise UsageError("--workers starts local processes, and --scheduler uses others. Give only one.")
    with requires_extra("sweep", "A sweep"):
        from warband.cli.sweep.command import run_sweep
    raise Exit(run_sweep(scenario, settings or [], seeds, out, plot or [], workers, scheduler, wait, features or []))


@app.command()
def replay(
    file: Annotated[Path, Argument(help="A recording, from `warband run --record` or `Simulation.record`.")],
    threads: ThreadsOption = 1,
    features: FeaturesOption = None,
    no_verify: Annotated[
        bool, Option("--no-verify", help="Run its inputs whatever the checksums, as for an earlier release's.")
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print the result as one JSON object.")] = False,
) -> None:
    """Run a recording again, and verify its checksums. Exits 1 if one differs."""
    from warband.cli.features import load_features
    from warband.cli.running import replay_file

    sim = replay_file(file, load_features(features), threads, verify=not no_verify)
    result = {"verified": not no_verify, "tick": sim.tick, "checksum": sim.checksum()}
    outcome = "Replayed without verifying" if no_verify else "Every checksum agrees"
    print(json.dumps(result) if as_json else f"{outcome}, up to tick {sim.tick:,}: {sim.checksum()}")


@app.command()
def serve(
    scenario: ScenarioArgument,
    host: Annotated[str, Option(help="The address to listen on. 0.0.0.0 lets other machines in.")] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", help="The UDP port. 0 picks a free one.")] = 47800,
    max_clients: Annotated[int, Option(metavar="N", help="How many may play at once.")] = 32,
    agents: Annotated[int | None, Option(metavar="N", help="How many characters to spawn, players aside.")] = None,
    ticks: Annotated[int | None, Option(metavar="N", help="Stop after this many. By default it never does.")] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Decides the generated level and the placing.")] = None,
    threads: ThreadsOption = 1,
    features: FeaturesOption = None,
) -> None:
    """Run a dedicated server. The first line printed is the join URL, which is a secret. Ctrl-C stops it."""
    from warband.cli import serving
    from warband.cli.features import load_features
    from warband.net import Server, Spawner
    from warband.net.transport import require_transport
    from warband.simulation.scenarios import Scenario

    require_transport()  # a missing extra is reported before the slow start-up
    loaded = Scenario.load(scenario, agents=agents, ticks=ticks, seed=seed, extra_features=load_features(features))
    sim = loaded.start(threads)
    players = loaded.settings.players
    spawn = Spawner(sim, players.kind, players.teams, players.at)
    with Server(sim, spawn=spawn, max_clients=max_clients, log=print_status) as server:
        print(server.listen(host, port), flush=True)
        serving.run(server, ticks)


@app.command()
def check(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Content, scenario or level files.")],
    up: UpOption = None,
    scale: ScaleOption = None,
    height: HeightOption = None,
    walls: WallsOption = None,
    features: FeaturesOption = None,
) -> None:
    """Validate files, and list their problems. Content files are laid over one another, in order."""
    from warband.cli.checking import LevelOptions, check_files
    from warband.cli.features import load_features

    level_options = LevelOptions(up=up, scale=scale, height=height, walls=walls)
    if not check_files(files, level_options, load_features(features)):
        raise Exit(BAD_INPUT)


@app.command("compile")
def compile_ahead(
    scenario: Annotated[
        str | None, Argument(metavar="[SCENARIO]", help="A scenario or its file. By default, all that is built in.")
    ] = None,
    script: Annotated[
        Path | None, Option(metavar="FILE", help="Run your game's Python file, and compile all that it defines.")
    ] = None,
    features: FeaturesOption = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Write kernels here, for a game to ship.")] = None,
    cpu: Annotated[
        str | None, Option(metavar="LEVEL", help="What those need: x86-64, x86-64-v2, -v3 or -v4; or armv8-a.")
    ] = None,
) -> None:
    """Compile now, so that later starts need not."""
    from warband.cli import compiling

    compiling.compile_ahead(scenario, script, features or [], out, cpu)


@app.command()
def scenarios() -> None:
    """List the built-in scenarios. `warband show NAME > mine.toml` copies one out."""
    from warband.content.loading.files import read_toml
    from warband.simulation.scenarios import BUILT_IN_SCENARIOS

    for name, path in BUILT_IN_SCENARIOS.items():
        print(f"{name:<12}{read_toml(path)['description']}")


@app.command()
def show(name: Annotated[str, Argument(help="A scenario, such as battle, or a feature, such as melee.")]) -> None:
    """Print a built-in scenario or content file, to read or to copy and change."""
    from warband.content import Names
    from warband.simulation.feature_selection import select_features
    from warband.simulation.scenarios import BUILT_IN_SCENARIOS

    content = [
        Path(file) for feature in select_features(None) for file in (*feature.files, *feature.joint_files.values())
    ]
    files = BUILT_IN_SCENARIOS | {file.stem: file for file in content}
    Names("built-in file", files).row(name)  # raises, with a suggestion, if there is none
    print(files[name].read_text(encoding="utf-8"), end="")


@app.command()
def tree(
    files: Annotated[list[Path] | None, Argument(metavar="[FILE]...", help="Skill tables, or other content.")] = None,
    out: Annotated[Path, Option(metavar="FILE", help="Where to write the picture, as a PNG.")] = Path("skills.png"),
) -> None:
    """Draw the skill tree, with these files laid over the built-in one."""
    from warband.cli.skill_tree import draw_skill_tree
    from warband.content.skills import SKILLS
    from warband.simulation.feature_selection import load_feature_content, select_features

    if out.suffix.lower() != ".png":
        raise UsageError(f"--out is {out}. Give a name that ends in .png.")
    skills = load_feature_content(select_features(None), files or [])[SKILLS]
    draw_skill_tree(skills, out)
    print(f"{out}: {len(skills)} skills")


@app.command()
def schema(of: Annotated[FileKind, Argument(help="The kind of file.")] = FileKind.CONTENT) -> None:
    """Print the JSON Schema of content or scenario files, for editors."""
    from warband.simulation.json_schemas import content_json_schema, scenario_json_schema

    print(json.dumps(content_json_schema() if of == FileKind.CONTENT else scenario_json_schema(), indent=2))


def main() -> None:
    # Python drops its handler as it shuts down, and a Ctrl-C then would replace the command's exit code.
    atexit.register(signal.signal, signal.SIGINT, signal.SIG_IGN)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # users' names, on a terminal that lacks their letters
    try:
        app(prog_name="warband")
    except (InvariantError, ReplayError) as error:
        print_error(str(error))
        sys.exit(CHECK_FAILED)
    except WarbandError as error:
        print_error(str(error))
        sys.exit(BAD_INPUT)
    except MemoryError:
        print_error("The memory ran out. Use fewer agents, or a smaller level.")
        sys.exit(BAD_INPUT)
