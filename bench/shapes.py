"""As-of and range joins, a pivot and a rollup beside the peers that can do them, and the balance of an as-of join."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import chdb
import duckdb
import polars as pl
from measure import Bench, header, medians, row, warm
from polars import col
from polars.testing import assert_frame_equal

ROWS, QUOTES, KEYS, RANGES, WIDTH = 5_000_000, 1_000_000, 10_000, 100_000, 1000
KINDS = [f"kind{number:02}" for number in range(12)]
SOURCES = 'source trades = csv("trades.csv") source quotes = csv("quotes.csv") source ranges = csv("ranges.csv")'
ASOF = "from trades left asof join quotes on k and t >= quotes.t"
CLICKHOUSE_TABLES = {
    "trades": "file('trades.csv', CSVWithNames, 'k Int64, t Int64, x Int64, day Int64, kind String, v Int64')",
    "quotes": "file('quotes.csv', CSVWithNames, 'k Int64, t Int64, price Int64')",
    "ranges": "file('ranges.csv', CSVWithNames, 'low Int64, high Int64, zone Int64')",
}


@dataclass(frozen=True)
class Job:
    mrql: str
    duckdb: str
    clickhouse: str
    polars: Callable[[], pl.DataFrame]


def polars_asof() -> pl.DataFrame:
    trades, quotes = pl.scan_csv("trades.csv").sort("t"), pl.scan_csv("quotes.csv").sort("t")
    joined = trades.join_asof(quotes, on="t", by="k", check_sortedness=False)
    return joined.group_by("day").agg((col("price") * col("v")).sum()).sort("day").collect()


def polars_ranges() -> pl.DataFrame:
    """The ranges do not overlap, so the nearest start will do, which is far faster than `join_where`."""
    trades, ranges = pl.scan_csv("trades.csv").sort("x"), pl.scan_csv("ranges.csv").sort("low")
    joined = trades.join_asof(ranges, left_on="x", right_on="low").filter(col("x") < col("high"))
    return joined.group_by("zone").agg(col("v").sum()).sort("zone").collect()


def polars_pivot() -> pl.DataFrame:
    sums = pl.scan_csv("trades.csv").group_by("day", "kind").agg(col("v").sum()).collect()
    return sums.pivot("kind", index="day", values="v", sort_columns=True).sort("day")


def polars_rollup() -> pl.DataFrame:
    groups = pl.scan_csv("trades.csv").group_by("day", "kind").agg(n=pl.len(), v=col("v").sum()).collect()
    levels = [groups, groups.group_by("day").agg(col("n", "v").sum()), groups.select(col("n", "v").sum())]
    return pl.concat(levels, how="diagonal").sort("day", "kind", nulls_last=True)


JOBS = {
    "asof": Job(
        f"{ASOF} group by day aggregate sum(price * v)",
        "select day, sum(price * v) from 'trades.csv' a asof left join 'quotes.csv' b on a.k = b.k and a.t >= b.t"
        " group by day order by day",
        "select day, sum(price * v) from {trades} a asof left join {quotes} b on a.k = b.k and a.t >= b.t"
        " group by day order by day",
        polars_asof,
    ),
    "ranges": Job(
        "from trades join ranges on x >= ranges.low and x < ranges.high group by zone aggregate sum(v)",
        "select zone, sum(v) from 'trades.csv' asof join 'ranges.csv' on x >= low where x < high"
        " group by zone order by zone",
        "select zone, sum(v) from (select 1 as one, x, v from {trades}) a asof join (select 1 as one, * from {ranges}) b"
        " on a.one = b.one and a.x >= b.low where x < high group by zone order by zone",
        polars_ranges,
    ),
    "pivot": Job(
        "from trades group by day, kind aggregate v = sum(v) pivot v by kind",
        "with sums as materialized (select day, kind, sum(v) as v from 'trades.csv' group by all)"
        " pivot sums on kind using first(v) order by day",
        "select day, "
        + ", ".join(f"sumIf(v, kind = '{kind}')" for kind in KINDS)
        + " from {trades} group by day order by day",
        polars_pivot,
    ),
    "rollup": Job(
        "from trades group by rollup(day, kind) aggregate count(), sum(v)",
        "select day, kind, count(*), sum(v) from 'trades.csv' group by rollup(day, kind) order by day, kind",
        "select day, kind, count(), sum(v) from {trades} group by rollup(day, kind) order by day, kind"
        " settings group_by_use_nulls = 1, format_csv_null_representation = ''",
        polars_rollup,
    ),
}


def write_tables() -> None:
    """No two quotes have one time, since the peers leave ties open. In the hot tables one key has 40% of the rows."""

    def draw(rows: int, seed: int, below: int) -> pl.Expr:
        return (pl.int_range(rows).hash(seed) % below).cast(pl.Int64)

    def key(rows: int, hot_fifths: int) -> pl.Expr:
        return pl.when(draw(rows, 1, 5) < hot_fifths).then(7).otherwise(draw(rows, 2, KEYS))

    for prefix, hot_fifths in [("", 0), ("hot_", 2)]:
        pl.select(
            k=key(ROWS, hot_fifths),
            t=draw(ROWS, 3, 100 * QUOTES),
            x=draw(ROWS, 4, RANGES * WIDTH),
            day=draw(ROWS, 5, 365),
            kind=pl.lit(pl.Series(KINDS)).gather(draw(ROWS, 6, len(KINDS))),
            v=draw(ROWS, 7, 100),
        ).write_csv(f"{prefix}trades.csv")
        times = pl.int_range(QUOTES).shuffle(1) * 100
        pl.select(k=key(QUOTES, hot_fifths), t=times, price=draw(QUOTES, 8, 1000)).write_csv(f"{prefix}quotes.csv")
    low = pl.int_range(RANGES).shuffle(2) * WIDTH
    ranges = pl.select(low=low).with_columns(high=col("low") + 1 + draw(RANGES, 9, WIDTH), zone=draw(RANGES, 10, 500))
    ranges.write_csv("ranges.csv")


def run_duckdb(job: Job, out: Path) -> None:
    with duckdb.connect() as db:
        db.execute("set enable_progress_bar = false; set asof_loop_join_threshold = 0")
        db.sql(job.duckdb).write_csv(str(out))


def run_clickhouse(job: Job, out: Path) -> None:
    out.write_bytes(chdb.query(job.clickhouse.format(**CLICKHOUSE_TABLES), "CSVWithNames").bytes())


def run_polars(job: Job, out: Path) -> None:
    job.polars().write_csv(out)


PEERS = {"DuckDB": run_duckdb, "ClickHouse": run_clickhouse, "Polars": run_polars}


def compare(bench: Bench, name: str) -> None:
    job = JOBS[name]
    ways: dict[str, Callable[[], object]]
    ways = {peer: partial(run, job, bench.scratch / f"{peer}.csv") for peer, run in PEERS.items()}
    ways["mrql"] = partial(bench.query, f"{SOURCES} {job.mrql}", "trades.csv")
    warm("trades.csv")
    times = medians(ways, bench.rounds, bench.scratch)
    results = {way: pl.read_csv(bench.scratch / f"{way}.csv", has_header=False, skip_rows=1) for way in ways}
    for way, result in results.items():
        try:
            assert_frame_equal(result, results["DuckDB"], check_dtypes=False)
        except AssertionError as error:
            sys.exit(f"{way} disagrees with DuckDB: {error}")
    row(name, *times.values(), f"{min(times[peer] for peer in PEERS) / times['mrql']:.2f}×")


def compare_balance(bench: Bench, title: str, query: str, inputs: list[str]) -> None:
    """Runs `query` by default, on ten reducers, and with little memory too."""
    ways = {"default": [], "sorted": ["--reducers", "10"], "small": ["--reducers", "10", "--memory", "64M"]}
    costs = {way: bench.query(query, *inputs, "--no-history", *options, name=way) for way, options in ways.items()}
    if len({hash((bench.scratch / f"{way}.csv").read_bytes()) for way in ways}) > 1:
        sys.exit(f"{title}: the results differ")
    print()
    header(title, ["Seconds", "Megabytes", "Busiest reducer over the mean"])
    for way, options in ways.items():
        shuffles = bench.profile(way)["shuffles"]
        loads: list[int] = [reducer["rows"] for shuffle in shuffles[:1] for reducer in shuffle["reducers"]]
        imbalance = max(loads) * len(loads) / sum(loads) if loads else ""
        row(
            f"`{' '.join(options)}`" if options else "Default",
            costs[way].seconds,
            round(costs[way].megabytes),
            imbalance,
        )


def main(bench: Bench) -> None:
    if not Path("ranges.csv").exists():
        write_tables()
    header("Job", [*PEERS, "mrql", "Against the fastest"])
    for name in JOBS:
        if name in bench.chosen or not bench.chosen:
            compare(bench, name)
    if "balance" in bench.chosen or not bench.chosen:
        inputs = ["hot_trades.csv", "--input", "quotes=hot_quotes.csv"]
        compare_balance(bench, "As-of join with a hot key, all rows written", f"{SOURCES} {ASOF}", inputs)
