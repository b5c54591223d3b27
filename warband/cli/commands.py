"""The commands and their options. Each imports the engine only when it runs, so that `--help` is instant."""

import io
import json
import sys
import time
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Exit, Option

from warband import WarbandError, __version__
from warband.cli.terminal import BAD_INPUT, INTERRUPTED, complain, warn
from warband.errors import UsageError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)

ScenarioArgument = Annotated[str, Argument(help="A built-in scenario, such as battle, or a TOML file.")]
UpOption = Annotated[str | None, Option(metavar="y|z", help="The level file's up axis, if not its format's usual one.")]
ScaleOption = Annotated[float, Option(metavar="M", help="The metres in one unit of the level file.")]


class FileKind(StrEnum):
    CONTENT = "content"
    SCENARIO = "scenario"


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
    threads: Annotated[int, Option(metavar="N", help="Any number gives the same result.")] = 1,
    level: Annotated[Path | None, Option(metavar="FILE", help="A level to use in place of the scenario's.")] = None,
    up: UpOption = None,
    scale: ScaleOption = 1.0,
    out: Annotated[Path | None, Option(metavar="DIR", help="Write run.json and a picture, field.png, here.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print the figures as one JSON object.")] = False,
) -> None:
    """Run a scenario, and report where the time went. Ctrl-C stops it with the figures so far."""
    started = time.perf_counter()
    from warband.cli import output, running
    from warband.simulation.scenario import Scenario

    if not level and (up or scale != 1):
        raise UsageError("--up and --scale describe a --level file. Give one, or set them in the scenario's [level].")
    source = level and {"file": level, "scale": scale} | ({"up": up} if up else {})
    loaded = Scenario.load(scenario, agents=agents, ticks=ticks, seed=seed, level=source)
    if out:
        output.check_writable(out)
    sim = loaded.start(threads)
    for hint in sim.level.hints if loaded.settings.level.file else ():
        warn(hint)
    figures = running.run(sim, loaded, threads, started)
    try:
        if out:
            output.write(out, sim, figures)
    finally:  # a full disk must not cost the figures
        if as_json:
            print(output.as_json(figures))
        else:
            output.print_tables(figures)
    if figures.interrupted:
        raise Exit(INTERRUPTED)


@app.command()
def check(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Content, scenario or level files.")],
    up: UpOption = None,
    scale: ScaleOption = 1.0,
) -> None:
    """Validate files, and report every problem at once. Content files are laid over one another, in order."""
    from warband.cli.checking import check_files

    if not check_files(files, up, scale):
        raise Exit(BAD_INPUT)


@app.command()
def show(name: Annotated[str, Argument(help="A scenario, such as battle, or a feature, such as melee.")]) -> None:
    """Print a built-in scenario or content file, to read or to copy and change."""
    from warband.content import Names
    from warband.simulation.scenario import BUILT_IN
    from warband.simulation.selection import select

    files = BUILT_IN | {Path(file).stem: Path(file) for feature in select(None) for file in feature.files}
    Names("built-in file", files).row(name)
    print(files[name].read_text(encoding="utf-8"), end="")


@app.command()
def schema(of: Annotated[FileKind, Argument(help="The kind of file.")] = FileKind.CONTENT) -> None:
    """Print the JSON Schema of content or scenario files, for editors."""
    from warband.simulation.schemas import content_json_schema, scenario_json_schema

    print(json.dumps(content_json_schema() if of == FileKind.CONTENT else scenario_json_schema(), indent=2))


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # users' names, on a terminal that lacks their letters
    try:
        app(prog_name="warband")
    except WarbandError as error:
        complain(str(error))
        sys.exit(BAD_INPUT)
    except MemoryError:
        complain("The memory ran out. Use fewer agents, or a smaller level.")
        sys.exit(BAD_INPUT)
