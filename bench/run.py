"""Times Rowferry beside each baseline, checks the rows by checksum, and prints the ratios. Use `make bench`."""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import columnar
import hudi
import streams
import verify
import works as basic
from lab import BUILD, ENVIRONMENT, FOLDER, ROWFERRY, Lab
from orders import Checksum
from works import Setup, Work

WORKS = [*basic.WORKS, *columnar.WORKS, *streams.WORKS, *verify.WORKS, *hudi.WORKS]
GROWTH_FACTOR, GROWTH_TARGET = 10, 1.2


class Cost(NamedTuple):
    wall: float
    cpu: float
    memory: float

    def __str__(self) -> str:
        return f"{self.wall:.3f} s, {self.cpu:.3f} CPU s, {self.memory / 1e6:.0f} MB"


Costs = dict[str, Cost]  # By contender: baseline, rowferry, and perhaps datax and other, which is another build.


class RunFailed(Exception):
    pass


def measure(command: list[str]) -> Cost:
    figures = FOLDER / "figures"
    wrapped = [str(BUILD / "bench" / "measure"), str(figures), *command]
    result = subprocess.run(wrapped, cwd=FOLDER, env=ENVIRONMENT, capture_output=True, text=True, errors="replace")
    if result.returncode != 0:
        raise RunFailed(f"exit status {result.returncode}\n{(result.stdout + result.stderr)[-2000:]}")
    return Cost(*map(float, figures.read_text().split()))


def real_datax() -> Path | None:
    """DATAX_HOME may as well name our own launcher, which has no jars."""
    home = os.environ.get("DATAX_HOME")
    return Path(home).absolute() / "bin" / "datax.py" if home and any(Path(home).glob("lib/datax-core*.jar")) else None


def write_job(name: str, setup: Setup, for_datax: bool = False) -> str:
    entry = json.loads(json.dumps({"reader": setup.reader, "writer": setup.writer}))
    job: dict[str, Any] = {
        "job": {"name": name, "setting": {"speed": {"channel": 2}, **setup.setting}, "content": [entry]}
    }
    if for_datax:  # Its best settings: as shipped, no job takes under 10 s.
        job["core"] = {"container": {"job": {"sleepInterval": 50}, "taskGroup": {"sleepInterval": 10}}}
        if entry["writer"]["name"] == "postgresqlwriter":
            entry["writer"]["parameter"]["connection"][0]["jdbcUrl"] += "?reWriteBatchedInserts=true"
    path = FOLDER / f"{name}{'.datax' if for_datax else ''}.json"
    path.write_text(json.dumps(job, indent=2))
    return str(path)


def run_once(contender: str, command: list[str], setup: Setup, check: Callable[[], Checksum] | None) -> Cost:
    setup.empty_target()
    cost = measure(command)
    if contender == "baseline" and setup.baseline_start:
        start = measure(setup.baseline_start)
        cost = Cost(max(cost.wall - start.wall, 1e-3), max(cost.cpu - start.cpu, 1e-3), cost.memory)
    found = check() if check else setup.expected
    # DataX drops fractions of a second, so only its rows are counted.
    if found[0] != setup.expected[0] or (found != setup.expected and contender != "datax"):
        raise RunFailed(f"WRONG ROWS: count and checksum are {found}, not {setup.expected}")
    return cost


def compare(work: Work, setup: Setup, runs: int, other: str | None) -> Costs:
    """The contenders take turns, in an order that reverses each round. Every run of Rowferry is checked."""
    baseline = setup.baseline or [ROWFERRY, "run", write_job(f"{work.name}.plain", replace(setup, setting={}))]
    commands, job = {"baseline": baseline}, write_job(work.name, setup)
    for contender, binary in (("rowferry", ROWFERRY), ("other", other)):
        if binary:
            commands[contender] = setup.command(binary, job) if setup.command else [binary, "run", job]
    if setup.warm_up:
        measure(commands["rowferry"])
    if setup.baseline_figures:
        del commands["baseline"]
    elif not (setup.setting or setup.command) and (datax := real_datax()):
        commands["datax"] = [sys.executable, str(datax), write_job(work.name, setup, for_datax=True)]
    costs: dict[str, list[Cost]] = {contender: [] for contender in commands}
    for round_number in range(runs):
        for contender in list(costs)[:: -1 if round_number % 2 else 1]:
            check = (setup.check_baseline if contender == "baseline" else None) or setup.check
            checked = contender == "rowferry" or round_number == 0
            try:
                costs[contender].append(run_once(contender, commands[contender], setup, check if checked else None))
                print(f"  {contender:<8}  {costs[contender][-1]}", flush=True)
            except RunFailed as failure:
                if contender != "datax":
                    raise RunFailed(f"{contender}: {failure}") from None
                print(f"  datax is left out: {failure}")
                del costs[contender]
    if setup.baseline_figures:
        costs["baseline"] = [Cost(*setup.baseline_figures())]
    return {name: Cost(*map(statistics.median, zip(*runs, strict=True))) for name, runs in costs.items()}


def against(value: float, target: float | None, unit: str = "x", digits: int = 2) -> str:
    shown = f"{value:.{digits}f}{unit}"
    return shown if target is None else f"{shown} ({target:g}{unit}){'' if value <= target else ' MISSED'}"


def memory_against(work: Work, cost: Cost) -> str:
    return against(cost.memory / 1e6, work.memory_target / 1e6, " MB", 0)


def print_table(rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    print()
    for row in [rows[0], ["-" * width for width in widths], *rows[1:]]:
        print("|", " | ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)), "|")


def print_ratios(results: list[tuple[Work, Costs]]) -> None:
    with_datax = any("datax" in costs for _, costs in results)
    rows = [["Work", "Baseline", "Rowferry", "Wall (target)", "CPU (target)", "Memory (target)", "DataX"]]
    for work, costs in results:
        base, ours, datax = costs["baseline"], costs["rowferry"], costs.get("datax")
        rows.append(
            [
                work.title,
                f"{work.baseline}: {base}",
                str(ours),
                against(ours.wall, work.seconds_target, " s", 3)
                if work.seconds_target
                else against(ours.wall / base.wall, work.wall_target),
                against(ours.cpu / base.cpu, work.cpu_target),
                f"{ours.memory / base.memory:.2f}x, {memory_against(work, ours)}",
                f"{datax.wall / base.wall:.1f}x: {datax}" if datax else "",
            ]
        )
    print_table([row if with_datax else row[:-1] for row in rows])


def print_sizes() -> None:
    rows = [["Size of the files", "PyArrow", "Rowferry", "Ratio (target)"]]
    for title, (theirs, ours) in columnar.sizes.items():
        rows.append(
            [title, f"{theirs / 1e6:.1f} MB", f"{ours / 1e6:.1f} MB", against(ours / theirs, columnar.SIZE_TARGET)]
        )
    if columnar.sizes:
        print_table(rows)


def print_against(results: list[tuple[Work, Costs]]) -> None:
    rows = [["Work", "The other build", "Wall", "CPU", "Memory"]]
    for work, costs in results:
        ratios = (f"{ours / other:.2f}x" for ours, other in zip(costs["rowferry"], costs["other"], strict=True))
        rows.append([work.title, str(costs["other"]), *ratios])
    print_table(rows)


def print_growth(small: list[tuple[Work, Costs]], large: list[tuple[Work, Costs]]) -> None:
    rows = [["Ten times the rows", "Baseline grew", "Rowferry grew", "Ratio (target)", "Memory (target)"]]
    before = {work.name: costs for work, costs in small}
    for work, costs in large:
        base, ours = (costs[name].wall / before[work.name][name].wall for name in ("baseline", "rowferry"))
        ratio = against(ours / base, GROWTH_TARGET)
        rows.append([work.title, f"{base:.1f}x", f"{ours:.1f}x", ratio, memory_against(work, costs["rowferry"])])
    print_table(rows)


def compare_all(
    lab: Lab, works: list[Work], rows: int, runs: int, other: str | None = None
) -> list[tuple[Work, Costs]]:
    """Leaves out work that fails."""
    results = []
    for work in works:
        setup = work.set_up(lab, work.fixed_rows or rows)
        print(f"{work.title}, {work.fixed_rows or rows:,} rows", flush=True)
        try:
            results.append((work, compare(work, setup, runs * 3 if work.fixed_rows else runs, other)))
        except RunFailed as failure:
            print(f"  FAILED: {failure}")
    return results


def prepare(lab: Lab, works: list[Work], rows: int) -> None:
    for work in works:
        setup = work.set_up(lab, work.fixed_rows or rows)
        setup.empty_target()
        print(f"{work.title}\n  {ROWFERRY} run {write_job(work.name, setup)}\n  {shlex.join(setup.baseline)}")
    logins = " ".join(f"{key}={value}" for key, value in ENVIRONMENT.items() if key not in os.environ)
    print(f"The baselines need: export {logins}")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=[work.name for work in WORKS], help="the work to run")
    parser.add_argument("--no-spark", action="store_true", help="leave out the work whose baseline is Spark")
    parser.add_argument("--rows", type=int, default=2_000_000, help="size of the table (default: %(default)s)")
    parser.add_argument("--runs", type=int, default=3, help="of each contender; the small job gets three times as many")
    parser.add_argument("--against", type=os.path.abspath, metavar="BINARY", help="time another build in turn too")
    parser.add_argument("--growth", action="store_true", help="run again with ten times the rows, and compare")
    parser.add_argument("--keep", action="store_true", help="leave the loaded servers up for later runs, until --stop")
    parser.add_argument("--prepare", action="store_true", help="keep; only empty the targets and print the commands")
    parser.add_argument("--stop", action="store_true", help="stop the kept servers and delete their data")
    arguments = parser.parse_args()
    if arguments.rows < 2 or arguments.runs < 1:
        parser.error("--rows must be at least 2, and --runs at least 1")
    return arguments


def benchmark(lab: Lab, works: list[Work], arguments: argparse.Namespace) -> bool:
    results = compare_all(lab, works, arguments.rows, arguments.runs, arguments.against)
    growing = [work for work, _ in results if arguments.growth and not work.fixed_rows]
    grown = compare_all(lab, growing, arguments.rows * GROWTH_FACTOR, arguments.runs)
    print(
        f"\n{arguments.rows:,} rows, medians of {arguments.runs}, {os.cpu_count()} cores. Ratios are to the baseline."
    )
    print_ratios(results)
    print_sizes()
    if arguments.against:
        print_against(results)
    if grown:
        print_ratios(grown)
        print_growth(results, grown)
    return len(results) == len(works) and len(grown) == len(growing)


def main() -> int:
    """Fails if a run does, or gives wrong rows. A missed target is only shown, since a busy machine can cause one."""
    arguments = parse_arguments()
    works = [work for work in WORKS if not arguments.only or work.name in arguments.only]
    works = [work for work in works if not (arguments.no_spark and work in hudi.WORKS)]
    lab = Lab(arguments.keep or arguments.prepare)
    try:
        if arguments.prepare:
            prepare(lab, works, arguments.rows)
        return 0 if arguments.stop or arguments.prepare or benchmark(lab, works, arguments) else 1
    finally:
        if arguments.stop or not lab.keep:
            lab.stop()
        else:
            print("The servers are still up. Stop them with: make bench BENCH=--stop")


if __name__ == "__main__":
    sys.exit(main())
