"""mrql beside DuckDB, ClickHouse and Polars on the queries in `suites/`, over CSV or Parquet.

A job has `mrql` and `sql`, which is DuckDB's dialect. It may have `clickhouse` or `polars` where that dialect differs,
left empty if the peer cannot do the job. A peer that fails or disagrees with DuckDB is left out of that job.
"""

import re
import statistics
import sys
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import duckdb
import polars as pl
from chdb import session
from measure import Bench, header, race, row, run, timed, warm
from polars.testing import assert_frame_equal

SUITES = ["everyday", "shuffle", "survey", "warehouse"]
EXTENSIONS = ["csv", "parquet"]
DUCKDB_OPTIONS = {
    # DuckDB's parallel reader refuses this file, which has long cells with line ends in them.
    "reviews.csv": "parallel = false",
    "ledger.csv": "decimal_separator = ',', dateformat = '%d.%m.%Y'",
}


@dataclass(frozen=True)
class Job:
    queries: dict[str, str]
    tables: dict[str, str]

    def query(self, dialect: str) -> str:
        return self.queries.get(dialect, self.queries["sql"])

    def inputs(self, dialect: str) -> dict[str, str]:
        return {name: file for name, file in self.tables.items() if re.search(rf"\b{name}\b", self.query(dialect))}


def run_duckdb(job: Job, out: Path) -> None:
    with duckdb.connect() as db:
        db.execute("set enable_progress_bar = false; set timezone = 'UTC'")
        for name, file in job.inputs("sql").items():
            table = f"read_csv('{file}', {DUCKDB_OPTIONS[file]})" if file in DUCKDB_OPTIONS else f"'{file}'"
            db.execute(f"create view {name} as from {table}")
        db.execute(f"copy ({job.query('sql')}) to '{out}' (header)")


def run_clickhouse(job: Job, out: Path) -> None:
    with session.Session() as db:
        db.query("set join_use_nulls = 1, max_execution_time = 30")
        for name, file in job.inputs("clickhouse").items():
            db.query(f"create or replace view {name} as select * from file('{file}')")
        out.write_bytes(db.query(job.query("clickhouse"), "CSVWithNames").bytes())


def scan_csv(file: str) -> pl.LazyFrame:
    """Dates are given their format, since Polars's guessing takes several times as long as the rest of the scan."""
    times = pl.col("^ts$").str.strip_suffix("Z").str.to_datetime("%Y-%m-%dT%H:%M:%S.%6f", cache=False)
    return pl.scan_csv(file).with_columns(times, pl.col("^.*date$").str.to_date("%Y-%m-%d", cache=False))


SCANS: dict[str, Callable[[str], pl.LazyFrame]] = {
    ".csv": scan_csv,
    ".parquet": pl.scan_parquet,
    ".jsonl": pl.scan_ndjson,
}


def run_polars(job: Job, out: Path) -> None:
    frames = {name: SCANS[Path(file).suffix](file) for name, file in job.inputs("polars").items()}
    pl.SQLContext(frames).execute(job.query("polars")).sink_csv(out)


def mrql_command(bench: Bench, job: Job, out: Path) -> list[str | Path]:
    inputs = [f"--input={name}={file}" for name, file in job.inputs("mrql").items()]
    history = bench.scratch / "history"
    return [bench.mrql, "run", "-q", "-e", job.query("mrql"), *inputs, "-o", out, "--stats-dir", history]


def run_mrql(bench: Bench, job: Job, out: Path) -> None:
    run(mrql_command(bench, job, out))


PEERS = {"DuckDB": run_duckdb, "ClickHouse": run_clickhouse, "Polars": run_polars}


def read_result(path: Path, job: Job) -> pl.DataFrame:
    table = pl.read_csv(path, try_parse_dates=True, infer_schema_length=100_000, null_values=["", r"\N"])
    table.columns = [str(i) for i in range(table.width)]
    table = table.with_columns(pl.col(pl.Datetime("us", "*"), pl.Datetime("us")).dt.epoch())
    return table if job.queries.get("ordered") else table.sort(pl.exclude(pl.Float64), pl.col(pl.Float64).round(3))


def agreeing_times(bench: Bench, job: Job) -> dict[str, float]:
    """The seconds of each engine that gives DuckDB's result."""
    engines = PEERS | {"mrql": partial(run_mrql, bench)}
    ways: dict[str, Callable[[], object]] = {
        name: partial(engine, job, bench.scratch / f"{name}.csv")
        for name, engine in engines.items()
        if job.query(name.lower())
    }
    first = {}
    for pattern in job.inputs("mrql").values():
        for file in Path().glob(pattern):
            warm(file)
    for name, way in ways.items():
        try:
            seconds = timed(name, way, bench.scratch)
            result = read_result(bench.scratch / f"{name}.csv", job)
            if name == "DuckDB":
                expected = result
            assert_frame_equal(result, expected, check_dtypes=False, rel_tol=1e-7, abs_tol=1e-6)
        except Exception as error:  # Each engine has errors of its own.
            if name in ["DuckDB", "mrql"]:
                raise
            print(f"{name} is left out: {error}", file=sys.stderr)
        else:
            first[name] = seconds
    return race(ways, first, bench.rounds, bench.scratch)


def load_jobs(suite: str, extension: str) -> dict[str, Job]:
    jobs = tomllib.loads((Path(__file__).parent / "suites" / f"{suite}.toml").read_text())
    tables = {name: file.format(ext=extension) for name, file in jobs.pop("tables").items()}
    return {name: Job(queries, tables) for name, queries in jobs.items()}


def main(suite: str, extension: str, bench: Bench) -> None:
    jobs = load_jobs(suite, extension)
    header("Job", [*PEERS, "mrql", "Against the fastest"])
    ratios = []
    for name in bench.chosen or jobs:
        times = agreeing_times(bench, jobs[name])
        ours = times.pop("mrql")
        ratios.append(min(times.values()) / ours)
        row(name, *(times.get(peer, "") for peer in PEERS), ours, f"{ratios[-1]:.2f}×")
    print(f"\nGeometric mean {statistics.geometric_mean(ratios):.2f}×, worst {min(ratios):.2f}×")
