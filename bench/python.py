"""A query from Python beside the command, and frames that cross into and out of mrql beside Polars writing Parquet."""

import importlib
import sys
from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from measure import Bench, header, medians, row, warm
from workloads import WORKLOADS

ROWS = 10_000_000
# It reads every value, and gives one row.
TAKE_IN = "aggregate n = sum(n), x = max(x), word = max(word)"
# Every row comes in and goes out, so its time is more than that of going out alone.
PASS_THROUGH = "select n, x, word"


def beside_the_command(mrql: ModuleType, bench: Bench) -> None:
    header("Workload", ["Command, s", "Python, s", "Ratio"])
    for name in bench.workloads:
        job, kept = WORKLOADS[name], bench.scratch / "result.arrow"
        query = partial(mrql.query, job.mrql, job.file, geoip="country.mmdb", stats_dir=bench.scratch / "history")
        command = partial(bench.query, job.mrql, job.file, "-o", kept)
        warm(job.file)
        command()
        if not same(query().to_polars(), pl.read_ipc(kept.read_bytes())):
            sys.exit(f"Python disagrees with the command on {name}")
        times = medians({"command": command, "python": query}, bench.rounds, bench.scratch)
        row(name, f"{times['command']:.3f}", f"{times['python']:.3f}", times["python"] / times["command"])


def same(left: pl.DataFrame, right: pl.DataFrame) -> bool:
    """Sums of floats depend on the order in which threads finish."""
    floats = [name for name, ty in left.schema.items() if ty.is_float()]
    is_close = (np.allclose(left[name], right[name], equal_nan=True) for name in floats)
    return left.drop(floats).equals(right.drop(floats)) and all(is_close)


def crossing(mrql: ModuleType, bench: Bench) -> None:
    random = np.random.default_rng(1)
    frame = pl.DataFrame({"n": random.integers(0, 10**9, ROWS), "x": random.random(ROWS)})
    frame = frame.with_columns(word="user-" + (pl.col("n") % 1_000_000).cast(pl.String))
    table = frame.to_arrow()

    def query(text: str, given: object) -> Any:
        return mrql.query(text, given, no_history=True)

    totals = frame.select(pl.col("n").sum(), pl.col("x").max(), pl.col("word").max()).rows()
    if any(query(TAKE_IN, given).to_polars().rows() != totals for given in [frame, table]):
        sys.exit("mrql has not read all rows")
    returned = [query(PASS_THROUGH, frame), pa.table(query(PASS_THROUGH, table))]
    if not all(pl.DataFrame(rows).equals(frame) for rows in returned):
        sys.exit("the rows have changed on their way")
    del returned
    ways: dict[str, Callable[[], object]] = {
        "Polars writes Parquet": lambda: frame.write_parquet(bench.scratch / "frame.parquet"),
        "In from Polars": lambda: query(TAKE_IN, frame),
        "In from pyarrow": lambda: query(TAKE_IN, table),
        "In from pyarrow, and out to it": lambda: pa.table(query(PASS_THROUGH, table)),
        "In from Polars, and out to it": lambda: pl.DataFrame(query(PASS_THROUGH, frame)),
    }
    times = medians(ways, bench.rounds, bench.scratch)
    header(f"{ROWS:,} rows of an int, a float and a text", ["Seconds", "Ratio"])
    for name, seconds in times.items():
        row(name, f"{seconds:.3f}", seconds / times["Polars writes Parquet"])


def load(bench: Bench) -> ModuleType:
    # `python/build` puts the package beside the binary.
    sys.path.insert(0, str(bench.mrql.parent / "python"))
    return importlib.import_module("mrql")


def main(bench: Bench) -> None:
    mrql = load(bench)
    beside_the_command(mrql, bench)
    print()
    crossing(mrql, bench)
