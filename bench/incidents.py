"""`contrast` on the web log beside the same SQL in each peer, and the search for one request beside lnav."""

import json
import os
import random
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path

import chdb
import duckdb
import polars as pl
from logs import java_records
from measure import Bench, header, medians, row, warm
from polars import col
from weblog import MARCH
from workloads import LOG_COLUMNS

LOG = "march.log"
CONTRAST = "contrast status >= 500 limit 20"
COLUMNS = ["ip", "user", "method", "url", "protocol", "status", "bytes", "referrer", "agent"]
RANKING = """
    select `column`, value, inside, outside, inside / all_inside - outside / all_outside as gain
    from (select *, sum(if(`column` = 'method', inside, 0)) over () as all_inside,
        sum(if(`column` = 'method', outside, 0)) over () as all_outside from counts)
    where gain > 0 order by gain desc, `column`, value limit 20"""
REQUEST = "r-5f3a9c1e"


def by_duckdb(out: Path) -> None:
    types = ", ".join(f"'{name}': 'VARCHAR'" for name in LOG_COLUMNS)
    names = ", ".join(f'"{name}"' for name in COLUMNS)
    sql = f"""with log as (
            select ip, usr as "user", part[1] as method, part[2] as url, part[3] as protocol, status, bytes, referrer,
                agent, status >= '500' as side
            from (select *, string_split(request, ' ') as part
                from read_csv('{LOG}', delim=' ', quote='"', header=false, auto_detect=false, columns={{{types}}}))),
        counts as (
            select "column", nullif(value, '-') as value, count_if(side) as inside, count_if(not side) as outside
            from log unpivot (value for "column" in ({names})) group by "column", value)
        {RANKING.replace("`", '"')}"""
    with duckdb.connect() as db:
        db.execute("set enable_progress_bar = false")
        db.sql(sql).write_csv(str(out))


def by_clickhouse(out: Path) -> None:
    sql = f"""with counts as (
            with splitByChar('"', line) as part, splitByChar(' ', part[1]) as head, splitByChar(' ', part[2]) as request,
                splitByChar(' ', part[3]) as reply, reply[2] >= '500' as side
            select {COLUMNS}[place] as `column`, nullIf(written, '-') as value,
                countIf(side) as inside, countIf(not side) as outside
            from file('{LOG}', LineAsString)
            array join range(1, {len(COLUMNS) + 1}) as place,
                [head[1], head[3], request[1], request[2], request[3], reply[2], reply[3], part[4], part[6]] as written
            group by place, written)
        {RANKING} settings format_csv_null_representation = ''"""
    out.write_bytes(chdb.query(sql, "CSVWithNames").bytes())


def by_polars(out: Path) -> None:
    """One aggregate for each column is quicker than one for all."""
    parts = col("request").str.split_exact(" ", 2).struct.rename_fields(["method", "url", "protocol"])
    log = pl.scan_csv(LOG, separator=" ", has_header=False, schema=dict.fromkeys(LOG_COLUMNS, pl.String))
    rows = log.with_columns(parts.struct.unnest(), user="usr").select(*COLUMNS, side=col("status") >= "500").collect()
    inside = int(rows["side"].sum())
    counts = pl.concat(
        rows.lazy()
        .group_by(value=name)
        .agg(inside=col("side").sum(), outside=(~col("side")).sum())
        .select(pl.lit(name).alias("column"), col("value").replace("-", None), "inside", "outside")
        for name in COLUMNS
    )
    gains = counts.with_columns(gain=col("inside") / inside - col("outside") / (rows.height - inside))
    ranked = gains.filter(col("gain") > 0).sort("gain", "column", "value", descending=[True, False, False])
    ranked.head(20).collect().write_csv(out)


def contrast(bench: Bench) -> None:
    peers = {"DuckDB": by_duckdb, "ClickHouse": by_clickhouse, "Polars": by_polars}
    ways: dict[str, Callable[[], object]]
    ways = {peer: partial(run, bench.scratch / f"{peer}.csv") for peer, run in peers.items()}
    ways["mrql"] = partial(bench.query, CONTRAST, LOG, "--verbatim")
    warm(LOG)
    times = medians(ways, bench.rounds, bench.scratch)
    results = {way: pl.read_csv(bench.scratch / f"{way}.csv").with_columns(col("gain").round(9)) for way in ways}
    for peer in peers:
        if results[peer].rows() != results["mrql"].rows():
            sys.exit(f"{peer} disagrees with mrql on contrast")
    fastest = min(peers, key=lambda peer: times[peer])
    row("`contrast`", fastest, times[fastest], times["mrql"], f"{times[fastest] / times['mrql']:.2f}×")


def write_services(folder: Path, records: int, seed: int) -> None:
    """A web log, a Java log, journald's JSON and syslog, each of which names the request once."""
    rng = random.Random(seed)
    with open(LOG) as web:
        logs = {"access.log": list(islice(web, records)), "shop.log": list(islice(java_records(rng), records))}
    logs |= {"worker.jsonl": [], "messages": []}
    for number in range(records):
        moment, request = time.gmtime(MARCH + number // 20), f"r-{rng.getrandbits(32):08x}0"
        event = {"__REALTIME_TIMESTAMP": f"{MARCH + number // 20}000000", "PRIORITY": "6", "_PID": "7"}
        event |= {"SYSLOG_IDENTIFIER": "worker", "MESSAGE": f"done {request}"}
        logs["worker.jsonl"].append(json.dumps(event) + "\n")
        stamp = time.strftime("%b %e %H:%M:%S", moment)
        logs["messages"].append(f"{stamp} db{number % 4} proxy[{number % 999}]: closed {request}\n")
    folder.mkdir()
    for name, lines in logs.items():
        at = rng.randrange(records)
        before = {"access.log": " HTTP/", "worker.jsonl": '"}'}.get(name, "\n")
        lines[at] = lines[at].replace(before, f"?{REQUEST}{before}", 1)
        (folder / name).write_text("".join(lines))


def search(bench: Bench) -> None:
    if not shutil.which("lnav"):
        sys.exit("this needs lnav")
    folder = bench.scratch / "services"
    write_services(folder, int(500_000 * bench.scale), bench.seed)
    files = sorted(map(str, folder.iterdir()))

    def by_lnav() -> None:
        with (bench.scratch / "lnav.csv").open("w") as out:
            command = ["lnav", "-n", "-c", f":filter-in {REQUEST}", *files]
            subprocess.run(command, stdout=out, check=True, env=os.environ | {"HOME": str(bench.scratch)})

    query = f'where contains(line, "{REQUEST}") sort by time select _file, line'
    times = medians({"lnav": by_lnav, "mrql": partial(bench.query, query, folder, "-q")}, bench.rounds, bench.scratch)
    for way in times:
        if (bench.scratch / f"{way}.csv").read_text().count(REQUEST) != len(files):
            sys.exit(f"{way} has not found the request once in each log")
    megabytes = sum(map(os.path.getsize, files)) / 1e6
    name = f"One request in {megabytes:.0f} MB of four logs"
    row(name, "lnav", times["lnav"], times["mrql"], f"{times['lnav'] / times['mrql']:.1f}×")


def main(bench: Bench) -> None:
    header("Job", ["Fastest peer", "Its seconds", "mrql", "Against the fastest"])
    for name, job in {"contrast": contrast, "search": search}.items():
        if name in (bench.chosen or [name]):
            job(bench)
