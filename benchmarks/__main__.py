"""`python -m benchmarks` runs the suite once, and writes its tables and charts."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from benchmarks import journal, machine
from benchmarks.compare_commit import ComparisonError, compare
from benchmarks.journal import Outcome
from benchmarks.settings import ROOT

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command()
def main(
    out: Annotated[
        Path | None, typer.Option(file_okay=False, help="A folder for the report, in place of docs.")
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Small sizes: a test of the suite, not of speed.")] = False,
    only: Annotated[str, typer.Option("--only", "-k", help="Choose tests, as pytest's -k does.")] = "",
    level: Annotated[Path | None, typer.Option(exists=True, dir_okay=False, help="The walkers' nav_test.obj.")] = None,
    maps: Annotated[
        Path | None, typer.Option(exists=True, file_okay=False, help="The folder of the two Moving AI maps.")
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Keep what passed last time, and run the rest.")] = False,
    against: Annotated[
        str | None,
        typer.Option(metavar="COMMIT", help="Compare the scenarios' speed with this commit's."),
    ] = None,
) -> None:
    """Measure Warband beside its peers. A whole run rewrites docs/performance.md; others go to out/benchmarks."""
    if against is not None:
        _print_comparison(against, only, quick)
        return
    if not all(map(find_spec, ["pytest_benchmark", "matplotlib"])):
        raise typer.BadParameter('The suite needs pytest-benchmark and matplotlib. Run: pip install ".[benchmark]"')
    from benchmarks.report import write

    folder = out or (ROOT / "out" / "benchmarks" if quick or only else None)
    results = (folder or ROOT / ".benchmarks").resolve() / "results.jsonl"
    kept = _passed_records(results, quick) if resume else [machine.describe(quick)]
    try:
        journal.begin(results, kept)
    except OSError as error:
        raise typer.BadParameter(f"{results} cannot be written: {error.strerror}.", param_hint="--out") from None

    settings = {"BENCHMARK_JOURNAL": str(results), "BENCHMARK_QUICK": str(int(quick))}
    inputs = {"BENCHMARK_LEVEL": level, "BENCHMARK_MAPS": maps}
    _run_suite(results, only, settings | {name: str(path.resolve()) for name, path in inputs.items() if path})
    records = journal.read(results)
    if len(records) == 1:
        raise typer.BadParameter(
            "No benchmark was run, so no report was written.", param_hint="--only" if only else None
        )
    print(f"Wrote {write(records, folder or ROOT / 'docs')}")
    if failed := [each.test for each in records if each.outcome in (Outcome.FAILED, Outcome.UNFINISHED)]:
        sys.exit("\n  ".join(["These failed, and the report has no figures for them:", *failed]))


def _print_comparison(commit: str, only: str, quick: bool) -> None:
    try:
        for line in compare(commit, only, quick):
            print(line, flush=True)
    except ComparisonError as error:
        raise typer.BadParameter(str(error), param_hint="--against") from None


def _passed_records(results: Path, quick: bool) -> list[journal.Record]:
    records = journal.read(results) if results.exists() else []
    if records[:1] != [machine.describe(quick)]:
        raise typer.BadParameter(f"{results} has no run of this size and these versions.", param_hint="--resume")
    return [each for each in records if each.outcome is Outcome.PASSED]


def _run_suite(results: Path, only: str, settings: dict[str, str]) -> None:
    """Run pytest in a child process, and start it again whenever an entry crashes it."""
    options = ["-k", only, "--tb=short", "--continue-on-collection-errors", "--benchmark-quiet"]
    crashes = 0
    while True:
        subprocess.run([sys.executable, "-m", "pytest", "benchmarks", *options], cwd=ROOT, env=os.environ | settings)
        before = crashes
        crashes = sum(each.outcome is Outcome.UNFINISHED for each in journal.read(results))
        if crashes == before:
            return


app(prog_name="python -m benchmarks")
