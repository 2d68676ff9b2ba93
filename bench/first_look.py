"""`describe` beside DuckDB's `summarize`, and the traffic page beside GoAccess's, on the same log."""

import csv
import re
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import duckdb
from measure import Bench, header, medians, row, run, warm

LOG = "march.log"
TRAFFIC = Path(__file__).parent.parent / "queries/traffic.mr"
FIELDS = ["ip", "identity", "user", "day", "zone", "request", "status", "bytes", "referrer", "agent"]
# The columns that mrql makes, by DuckDB's CSV reader, which is faster here than a regex.
SUMMARIZE = f"""summarize select ip, user, strptime(day || zone, '[%d/%b/%Y:%H:%M:%S%z]') as time,
    split_part(request, ' ', 1) as method, split_part(request, ' ', 2) as url, split_part(request, ' ', 3) as protocol,
    status::int as status, bytes::bigint as bytes, referrer, agent
    from read_csv('{LOG}', delim = ' ', quote = '"', escape = '\\', nullstr = '-', auto_detect = false,
                  columns = {dict.fromkeys(FIELDS, "text")})"""


def summarize(out: Path) -> None:
    with duckdb.connect() as db:
        db.execute(f"set enable_progress_bar = false; copy (from ({SUMMARIZE})) to '{out}' (header)")


def extremes(path: Path, columns: list[str]) -> list[list[str]]:
    with path.open() as file:
        rows = [[row[column] for column in columns] for row in csv.DictReader(file)]
    return [row for row in rows if row[0] in ["ip", "url", "status", "bytes", "agent"]]


def describe(bench: Bench) -> list[float]:
    theirs, ours = bench.scratch / "DuckDB.csv", bench.scratch / "mrql.csv"
    ways: dict[str, Callable[[], object]] = {"DuckDB": partial(summarize, theirs)}
    ways["mrql"] = partial(run, [bench.mrql, "describe", LOG, "-o", ours])
    times = medians(ways, bench.rounds, bench.scratch)
    if extremes(theirs, ["column_name", "min", "max"]) != extremes(ours, ["column", "least", "greatest"]):
        sys.exit("the summaries disagree")
    return list(times.values())


def traffic(bench: Bench) -> list[float]:
    theirs, ours = bench.scratch / "goaccess.html", bench.scratch / "traffic.html"
    ways: dict[str, Callable[[], object]] = {
        "GoAccess": partial(run, ["goaccess", LOG, "--log-format=COMBINED", "--no-progress", "-o", theirs]),
        "mrql": partial(run, [bench.mrql, "run", TRAFFIC, LOG, "--no-history", "-o", ours]),
    }
    # GoAccess takes minutes, and is far behind.
    times = medians(ways, 1, bench.scratch)
    their_total = re.search(r'"total_requests": ?(\d+)', theirs.read_text())
    if not their_total or f">{int(their_total[1]):,}</dd>" not in ours.read_text():
        sys.exit("the pages disagree on the number of requests")
    return list(times.values())


def main(bench: Bench) -> None:
    warm(LOG)
    header("Job", ["Peer", "Its seconds", "mrql's", "Against the peer"])
    for job, peer, benchmark in [("`describe`", "DuckDB", describe), ("`traffic.mr`", "GoAccess", traffic)]:
        theirs, ours = benchmark(bench)
        row(job, peer, theirs, ours, f"{theirs / ours:.1f}×")
