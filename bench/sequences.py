"""A funnel and a match on the clicks beside the peers that can do them, and the balance of a match on a hot key."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import chdb
import duckdb
import polars as pl
from measure import Bench, header, medians, row, warm
from polars import col
from shapes import compare_balance

FUNNEL = (
    'group by visitor order by ts aggregate depth = funnel(ts, 1d, kind == "view", kind == "cart", kind == "purchase")'
    " group by depth count"
)
MATCH = (
    'group by visitor order by ts match a = kind == "cart" then b = kind == "purchase" within 1h'
    " select visitor, since = a.ts, until = b.ts"
)
CLICKHOUSE_TABLES = {
    "csv": "file('clicks.csv', CSVWithNames, 'ts DateTime64(6, \\'UTC\\'), visitor Int64, kind String')",
    "parquet": "file('clicks.parquet')",
}
CLICKHOUSE_FUNNEL = """
    select depth, count() from (
        select windowFunnel(86400000000)(
            toUInt64(toUnixTimestamp64Micro(ts)), kind = 'view', kind = 'cart', kind = 'purchase') as depth
        from {clicks} group by visitor)
    group by depth order by depth"""
# A purchase ends every attempt before it, so each has the earliest cart whose next purchase it is.
SQL_MATCH = """
    with events as (select visitor, ts, kind from {clicks} where kind in ('cart', 'purchase'))
    select visitor, min(ts) as since, until from ({with_next_purchase})
    where until <= ts + interval 1 hour group by visitor, until order by visitor, since"""
NEXT_PURCHASE = {
    "by a join": """
        select a.visitor as visitor, a.ts as ts, b.ts as until
        from (select * from events where kind = 'cart') a asof join (select * from events where kind = 'purchase') b
        on a.visitor = b.visitor and a.ts < b.ts""",
    "by a window": """
        select * from (
            select visitor, ts, kind, min(case when kind = 'purchase' then ts end)
                over (partition by visitor order by ts desc rows unbounded preceding) as until
            from events)
        where kind = 'cart'""",
}

Way = Callable[[Path], object]


def by_clickhouse(sql: str, extension: str, out: Path) -> None:
    sql = sql.replace("{clicks}", CLICKHOUSE_TABLES[extension])
    settings = "settings date_time_input_format = 'best_effort', date_time_output_format = 'iso'"
    out.write_bytes(chdb.query(f"{sql} {settings}", "CSVWithNames").bytes())


def by_duckdb(sql: str, extension: str, out: Path) -> None:
    with duckdb.connect() as db:
        db.execute("set enable_progress_bar = false; set asof_loop_join_threshold = 0; set timezone = 'UTC'")
        db.sql(sql.replace("{clicks}", f"'clicks.{extension}'")).write_csv(str(out))


def polars_match(extension: str, out: Path) -> None:
    """The file is in order of time, which spares it a sort."""
    if extension == "csv":
        clicks = pl.scan_csv("clicks.csv", schema_overrides={"ts": pl.Datetime("us", "UTC")})
    else:
        clicks = pl.scan_parquet("clicks.parquet")
    events = clicks.select("visitor", "ts", "kind").filter(col("kind").is_in(["cart", "purchase"])).collect().lazy()
    carts = events.filter(kind="cart").select("visitor", since="ts")
    purchases = events.filter(kind="purchase").select("visitor", until="ts")
    pairs = carts.join_asof(
        purchases,
        left_on="since",
        right_on="until",
        by="visitor",
        strategy="forward",
        tolerance="1h",
        check_sortedness=False,
    )
    matches = pairs.drop_nulls().group_by("visitor", "until").agg(col("since").min())
    matches.select("visitor", "since", "until").sort("visitor", "since").collect().write_csv(out)


def match_ways(extension: str) -> dict[str, Way]:
    ways: dict[str, Way] = {"Polars": partial(polars_match, extension)}
    for how, next_purchase in NEXT_PURCHASE.items():
        sql = SQL_MATCH.replace("{with_next_purchase}", next_purchase)
        ways[f"DuckDB {how}"] = partial(by_duckdb, sql, extension)
        ways[f"ClickHouse {how}"] = partial(by_clickhouse, sql, extension)
    return ways


def compare(bench: Bench, name: str, query: str, extension: str, peers: dict[str, Way]) -> None:
    ways: dict[str, Callable[[], object]]
    ways = {peer: partial(run, bench.scratch / f"{peer}.csv") for peer, run in peers.items()}
    ways["mrql"] = partial(bench.query, query, f"clicks.{extension}")
    warm(f"clicks.{extension}")
    times = medians(ways, bench.rounds, bench.scratch)
    results = {way: pl.read_csv(bench.scratch / f"{way}.csv", try_parse_dates=True).rows() for way in ways}
    for peer in peers:
        if results[peer] != results["mrql"]:
            sys.exit(f"{peer} disagrees with mrql on {name}")
    fastest = min(peers, key=lambda peer: times[peer])
    row(f"{name}, {extension}", fastest, times[fastest], times["mrql"], f"{times[fastest] / times['mrql']:.2f}×")


def balance(bench: Bench) -> None:
    """One visitor has 40% of the clicks."""
    visitor = pl.when(pl.int_range(pl.len()).hash(1) % 5 < 2).then(7).otherwise("visitor")
    clicks = pl.read_parquet("clicks.parquet").with_columns(visitor=visitor)
    clicks.write_csv(bench.scratch / "hot.csv", datetime_format="%Y-%m-%dT%H:%M:%S%.6fZ")
    clicks.write_parquet(bench.scratch / "hot.parquet")
    for name in ["hot.csv", "hot.parquet"]:
        compare_balance(bench, f"Match on {name}", MATCH, [str(bench.scratch / name)])


def main(bench: Bench) -> None:
    chosen = bench.chosen or ["funnel", "match", "balance"]
    header("Job", ["Fastest peer", "Its seconds", "mrql", "Against the fastest"])
    for extension in CLICKHOUSE_TABLES:
        if "funnel" in chosen:
            peer = partial(by_clickhouse, CLICKHOUSE_FUNNEL, extension)
            compare(bench, "funnel", FUNNEL, extension, {"ClickHouse": peer})
        if "match" in chosen:
            compare(bench, "match", MATCH, extension, match_ways(extension))
    if "balance" in chosen:
        balance(bench)
