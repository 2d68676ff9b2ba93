"""Writes the tables of the suites in `suites/`, as CSV and as Parquet."""

import json
import random
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
from generate import write_missing
from polars import col
from weblog import MARCH


def write_clicks(path: Path, count: int, seed: int) -> None:
    """Product events in time order: few users make most of them."""
    rng = np.random.default_rng(seed)
    kinds = pl.Series(["view", "search", "cart", "checkout", "purchase"])
    pl.DataFrame(
        {
            "ts": pl.Series(MARCH * 10**6 + np.cumsum(rng.integers(1, 10**6, count))).cast(pl.Datetime("us", "UTC")),
            "visitor": (count / 25 * rng.random(count) ** 3).astype(np.int64),
            "kind": kinds.gather(rng.choice(5, count, p=[0.6, 0.2, 0.1, 0.06, 0.04])),
            "item": (50_000 * rng.random(count) ** 2).astype(np.int64),
            "amount": rng.lognormal(3, 1, count).round(2),
        }
    ).write_csv(path, datetime_format="%Y-%m-%dT%H:%M:%S%.6fZ")


def write_lookup(path: Path, count: int, seed: int) -> None:
    rng = np.random.default_rng(seed + count)
    pl.DataFrame(
        {"id": rng.permutation(count), "segment": rng.integers(0, 50, count), "w": rng.random(count).round(4)}
    ).with_columns(segment=pl.format("segment-{}", col("segment"))).write_csv(path, float_scientific=False)


def write_wide(path: Path, count: int, seed: int) -> None:
    rng = np.random.default_rng(seed)
    pl.DataFrame({f"c{i}": rng.integers(0, 10 ** (1 + i % 6), count) for i in range(1, 101)}).write_csv(path)


def write_reviews(path: Path, count: int, seed: int, text: Path) -> None:
    """Every text is quoted; some have quotes and line breaks inside."""
    rng = random.Random(seed)
    with text.open() as source:
        lines = [line.strip() for _, line in zip(range(400_000), source, strict=False)]
    bodies = [rng.choice(" \n  ").join(rng.sample(lines, 4)) for _ in range(count)]
    stars = [rng.randint(1, 5) for _ in range(count)]
    pl.DataFrame({"id": range(count), "body": bodies, "stars": stars}).write_csv(path, quote_style="non_numeric")


def write_traces(path: Path, count: int, seed: int) -> None:
    """JSON Lines of several shapes, with spaces, nested objects and arrays."""
    rng = random.Random(seed)
    with path.open("w") as out:
        for i in range(count):
            span = {"id": i, "name": f"op-{int(200 * rng.random() ** 2)}", "us": rng.randrange(10**5)}
            span["attrs"] = {
                f"k{rng.randrange(30)}": rng.choice([1, "x", None, True, 2.5]) for _ in range(rng.randrange(6))
            }
            span["http"] = {"status": rng.choice([200, 200, 200, 404, 500]), "route": f"/v1/r{rng.randrange(300)}"}
            span["tags"] = [f"t{rng.randrange(50)}" for _ in range(rng.randrange(5))]
            keys = list(span)
            if rng.random() < 0.3:
                rng.shuffle(keys)
            out.write(json.dumps({key: span[key] for key in keys}) + "\n")


def write_tpch(folder: Path, scale: float) -> None:
    for kind in ("csv", "parquet"):
        subprocess.run(
            [Path(sys.executable).with_name("tpchgen-cli"), kind, "-s", str(scale), "-o", folder], check=True
        )


def generate_tables(folder: Path, scale: float, seed: int) -> None:
    """Writes each file that is not there yet, beside those of `generate`."""
    writers: dict[str, Callable[[Path], None]] = {
        "clicks.csv": lambda p: write_clicks(p, int(5e6 * scale), seed),
        "items.csv": lambda p: write_lookup(p, 50_000, seed),
        "accounts.csv": lambda p: write_lookup(p, int(5e6 * scale), seed),
        "wide.csv": lambda p: write_wide(p, int(7e5 * scale), seed),
        "reviews.csv": lambda p: write_reviews(p, int(2e6 * scale), seed, folder / "text.txt"),
        "traces.jsonl": lambda p: write_traces(p, int(2e6 * scale), seed),
        "tpch": lambda p: write_tpch(p, scale),
    }
    for name in ("table", "clicks", "items", "accounts", "wide", "reviews"):
        writers[f"{name}.parquet"] = pl.scan_csv(folder / f"{name}.csv", try_parse_dates=True).sink_parquet
    write_missing(folder, writers)
