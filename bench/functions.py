"""Every function that `mrql functions` lists, in nanoseconds for each row, beside its twins in DuckDB and ClickHouse.

Each engine has one thread. A figure is the time of a scan that makes the call, less that of the same scan without it.
It includes the cheap aggregate that consumes the result, and for a window function the sort. Aggregates and windows
work on a thousand groups. Results are compared row by row, on a sample of the table. `functions.toml` has the calls.
"""

import io
import re
import statistics
import subprocess
import sys
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter
from typing import Any, Protocol

import duckdb
import polars as pl
from chdb import session
from function_table import GEOIP, SAMPLE, TABLE, generate_function_table
from measure import Bench, header, row, warm
from polars.testing import assert_series_equal

CALLS = Path(__file__).with_suffix(".toml")
# The difference of two scans is too noisy to tell shorter times apart.
LEAST_NANOSECONDS = 1.0
# A call that takes longer is timed only once.
LONG_SECONDS = 0.5
# Shorter scans are repeated, up to three times for each round.
SHORT_SECONDS = 0.06


@dataclass(frozen=True)
class Call:
    """An entry of `functions.toml`, with the kind of its function."""

    name: str
    kind: str
    mrql: str
    duckdb: str = ""
    clickhouse: str = ""
    options: list[str] = field(default_factory=list)
    tolerance: float = 1e-9

    def text(self, engine: str) -> str:
        return {"mrql": self.mrql, "DuckDB": self.duckdb, "ClickHouse": self.clickhouse}[engine]


class Engine(Protocol):
    def values(self, call: Call, text: str) -> pl.Series:
        """The call's result for each row of the sample, or for each group."""

    def scan(self, call: Call, file: str, items: list[str], window: str) -> None:
        """Aggregates the file. If there is a `window`, its result is the column `result`."""


@dataclass(frozen=True)
class Mrql:
    bench: Bench

    def run(self, call: Call, query: str, file: str) -> bytes:
        options = ["-q", "-j", "1", "--no-history", "-f", "arrow", *call.options]
        done = subprocess.run([self.bench.mrql, "run", "-e", query, file, *options], capture_output=True)
        if done.returncode:
            sys.exit(f"mrql fails on `{call.mrql}`. Is that the right call for {CALLS.name}?\n{done.stderr.decode()}")
        return done.stdout

    def values(self, call: Call, text: str) -> pl.Series:
        query = {
            "Aggregate": f"group by k aggregate result = {text}",
            "Window": f"group by k order by t window result = {text} sort by t select result",
        }.get(call.kind, f"sort by t select result = {text}")
        return pl.read_ipc_stream(self.run(call, query, SAMPLE))["result"]

    def scan(self, call: Call, file: str, items: list[str], window: str) -> None:
        start = f"group by k order by t window result = {window}" if window else ""
        groups = "group by k" if call.kind == "Aggregate" else ""
        named = ", ".join(f"item{number} = {item}" for number, item in enumerate(items))
        self.run(call, f"{start} {groups} aggregate {named}", file)


class Peer:
    """An engine that speaks SQL, in which `w` is the window of each group in order of time."""

    WINDOW = "window w as (partition by k order by t rows unbounded preceding)"

    def table(self, file: str) -> str:
        raise NotImplementedError

    def run(self, sql: str) -> pl.DataFrame:
        raise NotImplementedError

    def values(self, call: Call, text: str) -> pl.Series:
        rest = {"Aggregate": "group by k order by k", "Window": f"{self.WINDOW} order by t"}.get(
            call.kind, "order by t"
        )
        return self.run(f"select {text} as result from {self.table(SAMPLE)} {rest}")["result"]

    def scan(self, call: Call, file: str, items: list[str], window: str) -> None:
        table = self.table(file)
        rows = f"(select *, {window} as result from {table} {self.WINDOW})" if window else table
        self.run(f"select {', '.join(items)} from {rows} {'group by k' if call.kind == 'Aggregate' else ''}")


class DuckDB(Peer):
    def __init__(self, db: duckdb.DuckDBPyConnection) -> None:
        self.db = db
        db.execute("set threads = 1; set enable_progress_bar = false; set timezone = 'UTC'")

    def table(self, file: str) -> str:
        return f"'{file}'"

    def run(self, sql: str) -> pl.DataFrame:
        return self.db.sql(sql).pl()


class ClickHouse(Peer):
    def __init__(self, db: Any) -> None:
        self.db = db
        db.query("set max_threads = 1, max_parsing_threads = 1, max_download_threads = 1, session_timezone = 'UTC'")
        # The table has no nulls, and ClickHouse is faster for knowing it.
        db.query("set schema_inference_make_columns_nullable = 0")
        # By default it compiles a query that it has seen three times, which would fall into a timed scan.
        db.query("set min_count_to_compile_expression = 0, min_count_to_compile_aggregate_expression = 0")

    def table(self, file: str) -> str:
        return f"file('{file}')"

    def run(self, sql: str) -> pl.DataFrame:
        return pl.read_ipc_stream(io.BytesIO(self.db.query(sql, "ArrowStream").bytes()))


def listed_functions(mrql: Path) -> dict[str, tuple[str, list[str]]]:
    """The kind of each function, and the parameters that it needs."""
    functions, kind = {}, ""
    for line in filter(None, subprocess.check_output([mrql, "functions"], text=True).splitlines()):
        if signature := re.match(r"  (\w+)\((.*?)\)", line):
            functions[signature[1]] = kind, re.findall(r"\w+|\.\.\.", signature[2].partition("[")[0])
        elif line.isalpha():
            kind = line
        else:
            sys.exit(f"`mrql functions` has a line that is neither a kind nor a signature: {line}")
    return functions


def function_of(entry: str) -> str:
    return entry.split()[0]


def all_calls(mrql: Path, columns: list[str]) -> list[Call]:
    functions, entries = listed_functions(mrql), tomllib.loads(CALLS.read_text())
    if unknown := [name for name in entries if function_of(name) not in functions]:
        sys.exit(f"{CALLS.name} has entries for functions that mrql lacks: {', '.join(unknown)}")
    calls, missing = [], []
    for function, (kind, parameters) in functions.items():
        derived = {"mrql": f"{function}({', '.join(parameters)})"} if set(parameters) <= set(columns) else {}
        for name in [name for name in entries if function_of(name) == function] or [function]:
            entry = derived | entries.get(name, {})
            if re.search(rf"\b{function}\(", entry.get("mrql", "")):
                calls.append(Call(name, kind, **entry))
            else:
                missing.append(name)
    if missing:
        sys.exit(f'The benchmark has no call of {", ".join(missing)}. Give each a `mrql = "..."` in {CALLS}.')
    return calls


def comparable(values: pl.Series) -> pl.Series:
    """Engines differ in the types that they give to the same numbers and times."""
    if isinstance(values.dtype, pl.Date | pl.Datetime):
        return values.dt.epoch("us")
    return values.cast(pl.Float64) if values.dtype.is_numeric() or values.dtype == pl.Boolean else values


def check(call: Call, ours: pl.Series, peer: str, theirs: pl.Series) -> None:
    try:
        assert_series_equal(comparable(ours), comparable(theirs), check_dtypes=False, rel_tol=call.tolerance)
    except AssertionError as error:
        sys.exit(f"mrql (left) and {peer} (right) disagree on {call.name}: {error}")


def consumer(call: Call, engine: str, result: pl.DataType) -> str:
    """A cheap aggregate that needs every result, with `{}` for the call."""
    value = "length({})" if result == pl.List else "{}"
    if call.kind == "Aggregate":
        return value
    if result == pl.Boolean:
        return "countIf({})" if engine == "ClickHouse" else "count_if({})"
    return f"max({value})"


def nanoseconds(call: Call, name: str, engine: Engine, result: pl.DataType, rows: int, rounds: int) -> float:
    """Both scans read the same columns. They take turns, and the least time of each counts."""
    text = call.text(name)
    window = text if call.kind == "Window" else ""
    words = re.findall(r"\b\w+\b(?!\()", re.sub(r"""'.*?'|".*?"|\.\w+""", "", text)) + (["k", "t"] if window else [])
    # An engine would work out the same aggregate only once.
    reader = "min" if function_of(call.name) == "max" else "max"
    arguments = [column for column in pl.read_parquet_schema(TABLE) if column in words]
    bare = [f"{reader}({'list[1]' if column == 'list' else column})" for column in arguments] or ["max(k)"]
    whole = [*bare, consumer(call, name, result).format("result" if window else text)]

    def seconds(items: list[str], window: str) -> float:
        start = perf_counter()
        engine.scan(call, TABLE, items, window)
        return perf_counter() - start

    # What a peer loads or compiles for a first use is not timed.
    engine.scan(call, SAMPLE, bare, "")
    engine.scan(call, SAMPLE, whole, window)
    without, with_call = [], []
    for turn in range(1, 3 * rounds + 1):
        without.append(seconds(bare, ""))
        with_call.append(seconds(whole, window))
        if with_call[-1] > LONG_SECONDS or (turn >= rounds and sum(with_call) > rounds * SHORT_SECONDS):
            break
    return max((min(with_call) - min(without)) * 1e9 / rows, LEAST_NANOSECONDS)


def measure(call: Call, engines: dict[str, Engine], rows: int, rounds: int) -> dict[str, float]:
    able = {name: engine for name, engine in engines.items() if call.text(name)}
    values = {name: engine.values(call, call.text(name)) for name, engine in able.items()}
    ours = values.pop("mrql")
    if ours.null_count() == ours.len():
        sys.exit(f"`{call.mrql}` gives only nulls. Give it other arguments in {CALLS.name}.")
    for peer, theirs in values.items():
        check(call, ours, peer, theirs)
    return {name: nanoseconds(call, name, engine, ours.dtype, rows, rounds) for name, engine in able.items()}


def report(times: dict[str, dict[str, float]], engines: list[str]) -> None:
    """The worst ratio comes first. Functions with no twin come last, the slowest first."""
    twins = {name: [time for engine, time in each.items() if engine != "mrql"] for name, each in times.items()}
    ratios = {name: min(theirs) / times[name]["mrql"] for name, theirs in twins.items() if theirs}
    header("Function", [*(f"{engine}, ns" for engine in engines), "Against the fastest"])
    for name in sorted(times, key=lambda name: (ratios.get(name, float("inf")), -times[name]["mrql"])):
        cells = (f"{times[name][engine]:.1f}" if engine in times[name] else "–" for engine in engines)
        row(name, *cells, f"{ratios[name]:.2f}×" if name in ratios else "–")
    if ratios:
        mean = statistics.geometric_mean(ratios.values())
        print(f"\nGeometric mean {mean:.2f}×, worst {min(ratios.values()):.2f}×, over {len(ratios)} calls with a twin")
    print(f"Times below {LEAST_NANOSECONDS:.0f} ns count as {LEAST_NANOSECONDS:.0f} ns.")


def main(bench: Bench) -> None:
    generate_function_table(Path(), bench.scale, bench.seed)
    calls = all_calls(bench.mrql, list(pl.read_parquet_schema(TABLE)))
    if unknown := set(bench.chosen) - {function_of(call.name) for call in calls}:
        sys.exit(f"mrql has no function called {', '.join(sorted(unknown))}")
    calls = [call for call in calls if not bench.chosen or function_of(call.name) in bench.chosen]
    rows = pl.scan_parquet(TABLE).select(pl.len()).collect().item()
    for file in [TABLE, GEOIP]:
        warm(file)
    with duckdb.connect() as duck, session.Session() as click:
        engines: dict[str, Engine] = {"DuckDB": DuckDB(duck), "ClickHouse": ClickHouse(click), "mrql": Mrql(bench)}
        report({call.name: measure(call, engines, rows, bench.rounds) for call in calls}, list(engines))
