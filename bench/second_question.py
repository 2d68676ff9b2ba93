"""What kept columns save a new query, beside a table that DuckDB has imported, and what keeping them costs."""

import shutil
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

import duckdb
from measure import Bench, header, row
from workloads import duckdb_log

T = TypeVar("T")
COPIES = 5
RARE_ID_BYTES = 10 * 10**9

# Each query has its SQL. {n} changes with each round, so that no query is asked twice.
LOG_QUERIES = [
    (
        "where bytes != {n} group by status count",
        "select status, count(*) from t where bytes != {n} group by 1 order by 1",
    ),
    (
        "where bytes != {n} group by d = day(time) aggregate max(bytes)",
        "select day(time), max(bytes) from t where bytes != {n} group by 1 order by 1",
    ),
    (
        "where bytes > {n} count by path limit 10 select count",
        "select count(*) c from t where bytes > {n} group by path order by c desc limit 10",
    ),
    (
        "where bytes != {n} group by status aggregate count_distinct(ip)",
        "select status, count(distinct ip) from t where bytes != {n} group by 1 order by 1",
    ),
    ('where ip == "1.0.0.16{n}" count', "select count(*) from t where ip = '1.0.0.16{n}'"),
    ('where contains(agent, "Firefox/2{n}") count', "select count(*) from t where agent like '%Firefox/2{n}%'"),
]
CLICK_QUERIES = [
    ("where item != {n} group by kind count", "select kind, count(*) from t where item != {n} group by 1 order by 1"),
    ("where item != {n} aggregate count_distinct(visitor)", "select count(distinct visitor) from t where item != {n}"),
    (
        'where kind == "checkout" and visitor != {n} count by item limit 10 select count',
        "select count(*) c from t where kind = 'checkout' and visitor != {n} group by item order by c desc limit 10",
    ),
    (
        "where visitor == 1688{n} aggregate count(), max(item)",
        "select count(*), max(item) from t where visitor = 1688{n}",
    ),
]
EVENT_QUERIES = [
    ("where ms > {n} group by level count", "select level, count(*) from t where ms > {n} group by 1 order by 1"),
    (
        'where level == "error" and ms > {n} group by service count',
        "select service, count(*) from t where level = 'error' and ms > {n} group by 1 order by 1",
    ),
    (
        "where ms > {n} group by user.plan aggregate count_distinct(user.id)",
        "select user.plan, count(distinct user.id) from t where ms > {n} group by 1 order by 1",
    ),
    (
        'where contains(message, "cache") and ms > {n} count',
        "select count(*) from t where message like '%cache%' and ms > {n}",
    ),
    (
        'where trace == "{n}e2feb89414c343c1027c4d1c386bbc4" count',
        "select count(*) from t where trace = '{n}e2feb89414c343c1027c4d1c386bbc4'",
    ),
]
INPUTS = {
    "march.log": LOG_QUERIES,
    "march.log.gz": LOG_QUERIES,
    "clicks.csv": CLICK_QUERIES,
    "events.jsonl": EVENT_QUERIES,
}


def timed(work: Callable[[], T]) -> tuple[float, T]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


@dataclass(frozen=True)
class Inputs:
    """A folder of files, and a cache for them."""

    bench: Bench
    folder: Path

    def mrql(self, *arguments: str) -> list[str]:
        command = [str(self.bench.mrql), *arguments, str(self.folder), "--stats-dir", str(self.history)]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()

    def plain(self, query: str) -> tuple[float, list[str]]:
        return timed(partial(self.mrql, "run", "-e", query))

    def kept(self, query: str) -> tuple[float, list[str]]:
        return timed(partial(self.mrql, "run", "-e", query, "--incremental"))

    @property
    def history(self) -> Path:
        return self.bench.scratch / "history"

    def forget(self) -> None:
        shutil.rmtree(self.history, ignore_errors=True)

    def kept_share(self) -> float:
        kept, files = (sum(it.stat().st_size for it in top.rglob("*")) for top in [self.history, self.folder])
        return kept / files


def first_run(inputs: Inputs, query: str) -> float:
    """A run that keeps its columns, over a plain one."""
    ratios = []
    for _ in range(inputs.bench.rounds):
        inputs.forget()
        ratios.append(inputs.kept(query)[0] / inputs.plain(query)[0])
    return statistics.median(ratios)


def second_run(inputs: Inputs, db: duckdb.DuckDBPyConnection, query: str, sql: str) -> list[float]:
    """The seconds of a plain run, of one on kept columns, and of DuckDB."""
    rounds = []
    for n in range(1, inputs.bench.rounds + 1):
        plain, expected = inputs.plain(query.format(n=n))
        kept, lines = inputs.kept(query.format(n=n))
        peer, rows = timed(partial(lambda text: db.execute(text).fetchall(), sql.format(n=n)))
        if lines != expected or lines[1:] != [",".join(map(str, cells)) for cells in rows]:
            raise SystemExit(f"the results of `{query}` differ")
        rounds.append((plain, kept, peer))
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def measure(bench: Bench, name: str) -> list[float]:
    inputs = Inputs(bench, bench.scratch / name / "in")
    inputs.folder.mkdir(parents=True)
    for copy in range(COPIES):
        shutil.copy(name, inputs.folder / f"{copy}-{name}")
    firsts = [first_run(inputs, query.format(n=0)) for query, _ in INPUTS[name]]
    inputs.forget()
    files = f"{inputs.folder}/*{name}"
    source = duckdb_log(files) if ".log" in name else f"'{files}'"
    with duckdb.connect(inputs.folder.parent / "imported.duckdb") as db:
        db.execute("set enable_progress_bar = false")
        importing, _ = timed(lambda: db.execute(f"create table t as from {source}; checkpoint"))
        describing, _ = timed(lambda: inputs.mrql("describe", "--incremental"))
        share = inputs.kept_share()
        ratios = []
        for (query, sql), first in zip(INPUTS[name], firsts, strict=True):
            plain, kept, peer = second_run(inputs, db, query, sql)
            row(name, f"`{query}`", *(round(1000 * it) for it in [plain, kept, peer]), first)
            ratios.append((plain / kept, peer / kept, first))
    shutil.rmtree(inputs.folder.parent)
    return [*map(statistics.geometric_mean, zip(*ratios, strict=True)), describing, importing, share]


def rare_id(bench: Bench) -> None:
    """The ids of each copy start in their own way, so that all are distinct."""
    inputs, text = Inputs(bench, bench.scratch / "rare"), Path("events.jsonl").read_bytes()
    inputs.folder.mkdir()
    inputs.forget()
    copies = -(-round(RARE_ID_BYTES * bench.scale) // len(text))
    for copy in range(copies):
        (inputs.folder / f"{copy}.jsonl").write_bytes(text.replace(b'","user"', b'%02x","user"' % copy))
    inputs.mrql("describe", "--incremental")
    seconds = []
    for turn in range(bench.rounds):
        start = text.index(b'"trace":"', len(text) * turn // bench.rounds) + len(b'"trace":"')
        query = f'where trace == "{text[start : start + 32].decode()}{turn % copies:02x}"'
        (plain, expected), (kept, lines) = inputs.plain(query), inputs.kept(query)
        if lines != expected or len(lines) != 2:
            raise SystemExit(f"the results of `{query}` differ")
        seconds.append((kept, plain))
    kept, plain = (statistics.median(column) for column in zip(*seconds, strict=True))
    print(f"\nOne id in {copies * len(text) / 1e9:.1f} GB: {kept:.3f} s, and {plain:.3f} s in a plain run.")


def main(bench: Bench) -> None:
    header("Input", ["Query", "Plain, ms", "Kept, ms", "DuckDB, ms", "First run ÷ plain"])
    means = {name: measure(bench, name) for name in INPUTS if name in bench.chosen or not bench.chosen}
    print()
    header("Input", ["Plain ÷ kept", "DuckDB ÷ kept", "First run ÷ plain", "describe, s", "Import, s", "Kept ÷ files"])
    for name, figures in means.items():
        row(name, *figures)
    if "rare-id" in bench.chosen or not bench.chosen:
        rare_id(bench)
