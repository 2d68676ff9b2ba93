"""Inputs that are many times the memory budget, and how time grows with the input."""

import filecmp
import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import polars as pl
from measure import Bench, Cost, header, medians, row, run, warm
from workloads import SOURCES, WORKLOADS

LOG_COPIES = 11
DISTINCT_KEYS = 50_000_000
# In a process of its own, so that its peak memory is its own.
DUCKDB = """import sys, duckdb
db = duckdb.connect(config={"memory_limit": "256MiB", "temp_directory": sys.argv[3]})
db.execute("set enable_progress_bar = false; set asof_loop_join_threshold = 0")
try: db.execute(f"copy ({sys.argv[1]}) to '{sys.argv[2]}' (header)")
except duckdb.OutOfMemoryException: open(sys.argv[2], "w").close()
"""


def repeat(file: str, copies: int, target: Path) -> Path:
    with target.open("wb") as out:
        for copy in range(copies):
            with open(file, "rb") as rows:
                if copy and file.endswith(".csv"):
                    rows.readline()
                shutil.copyfileobj(rows, out)
    return target


def memory(bench: Bench) -> None:
    log, keys = repeat("march.log", LOG_COPIES, bench.scratch / "large.log"), bench.scratch / "keys.csv"
    number = pl.int_range(DISTINCT_KEYS)
    pl.LazyFrame().select(k=pl.format("user{}", number * 48_271 % (2**31 - 1)), v=number % 100).sink_csv(keys)
    sources = {name: sql.replace("march.log", str(log)) for name, sql in SOURCES["duckdb"].items()}
    jobs = {
        name: (WORKLOADS[name].mrql, WORKLOADS[name].sql.format(**sources), log) for name in ["group_order", "sessions"]
    }
    jobs["50 million keys"] = (
        "group by k aggregate sum(v)",
        f"select k, sum(v) from '{keys}' group by 1 order by 1",
        keys,
    )
    header("Job", ["Unlimited", "`--memory 256M`", "Peak", "Spilled", "DuckDB, 256 MiB", "Its peak"])
    for name, (query, sql, file) in jobs.items():
        outputs = [bench.scratch / f"{way}.csv" for way in ["free", "mrql", "duckdb"]]
        warm(file)
        free, limited = bench.query(query, file, name="free"), bench.query(query, file, "--memory", "256M")
        if not filecmp.cmp(outputs[0], outputs[1], shallow=False):
            sys.exit(f"the limit has changed the result of {name}")
        duck = run([sys.executable, "-c", DUCKDB, sql, outputs[2], bench.scratch / "spill"])
        theirs = f"{duck.seconds:.1f} s" if outputs[2].stat().st_size else "out of memory"
        sizes = [f"{size:.0f} MB" for size in [limited.megabytes, bench.profile()["spilled_bytes"] / 1e6]]
        row(name, f"{free.seconds:.1f} s", f"{limited.seconds:.1f} s", *sizes, theirs, f"{duck.megabytes:.0f} MB")
        for output in outputs:
            output.unlink()


def scaling(bench: Bench) -> None:
    header("Workload", ["Once", "Ten copies", "Ratio"])
    for name in bench.workloads:
        job = WORKLOADS[name]
        large = repeat(job.file, 10, bench.scratch / f"ten.{job.file}")
        warm(job.file)
        ways: dict[str, Callable[[], object]]
        ways = {
            way: partial(bench.query, job.mrql, file, name=way)
            for way, file in [("once", job.file), ("ten", str(large))]
        }
        once, ten = medians(ways, bench.rounds, bench.scratch).values()
        row(name, once, ten, f"{ten / once:.1f}")
        large.unlink()


def operators(bench: Bench) -> None:
    """A join, a window and a sort: on a tenth of their rows and on all, and then in little memory."""
    queries = {
        "join": "from clicks join accounts on visitor == accounts.id select ts, segment, amount * w",
        "window": "from clicks group by visitor order by ts window spent = running_sum(amount) select ts, spent",
        "sort": "from clicks sort by amount, ts select amount, ts, visitor",
    }
    inputs: dict[str, list[str]] = {"tenth": [], "all": []}
    for table in ["clicks", "accounts"]:
        rows, tenth = pl.read_csv(f"{table}.csv", infer_schema=False), bench.scratch / f"tenth-{table}.csv"
        part = rows.filter(pl.col("id").cast(int) < len(rows) // 10) if "id" in rows else rows.head(len(rows) // 10)
        part.write_csv(tenth)
        inputs["tenth"].append(f"--input={table}={tenth}")
        inputs["all"].append(f"--input={table}={table}.csv")

    def once(query: str, size: str, name: str, *options: str) -> Cost:
        named = [option for option in inputs[size] if option.split("=")[1] in query]
        output = ["-o", str(bench.scratch / f"{name}.csv"), "--no-history"]
        return run([bench.mrql, "run", "-e", query, *named, *output, *options])

    header("Operator", ["A tenth", "All", "Ratio", "`--memory 256M`", "Peak"])
    for name, query in queries.items():
        ways: dict[str, Callable[[], object]] = {size: partial(once, query, size, size) for size in inputs}
        tenth_seconds, seconds = medians(ways, bench.rounds, bench.scratch).values()
        limited = once(query, "all", "limited", "--memory", "256M")
        if not filecmp.cmp(bench.scratch / "all.csv", bench.scratch / "limited.csv", shallow=False):
            sys.exit(f"the limit has changed the result of the {name}")
        row(
            name,
            tenth_seconds,
            seconds,
            f"{seconds / tenth_seconds:.1f}",
            limited.seconds,
            f"{limited.megabytes:.0f} MB",
        )
