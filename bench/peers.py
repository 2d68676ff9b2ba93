"""mrql beside DuckDB, ClickHouse and Polars, with all results checked to agree.

Peers are timed inside a warm Python process, so their start-up is free; mrql is timed as a whole process.
"""

import statistics
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import chdb
import duckdb
import polars as pl
from measure import Bench, header, race, row, timed, warm
from polars.testing import assert_frame_equal
from workloads import SOURCES, WORKLOADS, Workload


def run_duckdb(job: Workload, out: Path) -> None:
    with duckdb.connect() as db:
        db.execute("set enable_progress_bar = false; set asof_loop_join_threshold = 0")
        db.execute(f"copy ({job.sql.format(**SOURCES['duckdb'])}) to '{out}' (header)")


def run_clickhouse(job: Workload, out: Path) -> None:
    sql = (job.clickhouse or job.sql).format(**SOURCES["clickhouse"])
    out.write_bytes(chdb.query(sql, "CSVWithNames").bytes())


def run_polars(job: Workload, out: Path) -> None:
    job.polars().sink_csv(out)


PEERS = {"DuckDB": run_duckdb, "ClickHouse": run_clickhouse, "Polars": run_polars}


def read_result(path: Path, job: Workload) -> pl.DataFrame:
    table = pl.read_csv(path, try_parse_dates=True, infer_schema_length=100_000)
    # mrql puts a quote before text that a spreadsheet would run, such as the initial `=`.
    table = table.with_columns(pl.col(pl.String).str.replace("^'=", "="))
    table.columns = [str(i) for i in range(table.width)]
    table = table.with_columns(pl.col(pl.Datetime("us", "*"), pl.Datetime("us")).dt.epoch())
    if job.ties_free:  # order the rows inside each run of equal keys, leaving the runs where they are
        table = table.sort(pl.struct("0", "1").rle_id(), *table.columns[2:])
    return table


def main(bench: Bench) -> None:
    header("Workload", [*PEERS, "mrql", "Against the fastest"])
    ratios = []
    for name in bench.workloads:
        job = WORKLOADS[name]
        ways: dict[str, Callable[[], object]] = {"mrql": partial(bench.query, job.mrql, job.file)}
        ways = {peer: partial(run, job, bench.scratch / f"{peer}.csv") for peer, run in PEERS.items()} | ways
        warm(job.file)
        first = {name: timed(name, way, bench.scratch) for name, way in ways.items()}
        times = race(ways, first, bench.rounds, bench.scratch)
        results = {way: read_result(bench.scratch / f"{way}.csv", job) for way in ways}
        for way, result in results.items():
            try:
                assert_frame_equal(result, results["DuckDB"], check_dtypes=False, rel_tol=1e-8)
            except AssertionError as error:
                sys.exit(f"{way} disagrees with DuckDB: {error}")
        ratios.append(min(times[peer] for peer in PEERS) / times["mrql"])
        row(name, *times.values(), f"{ratios[-1]:.2f}×")
    print(f"\nGeometric mean {statistics.geometric_mean(ratios):.2f}×, worst {min(ratios):.2f}×")
