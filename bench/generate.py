"""Writes the benchmarks' input files. All are invented, except the text, which is the GCIDE dictionary."""

import gzip
import json
import random
import shutil
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
from weblog import MARCH, invent, write_database, write_ranges, write_weblog

DICTIONARY = Path("/usr/share/dictd/gcide.dict.dz")  # Debian's dict-gcide
JANUARY = 1_704_067_200


def write_text(path: Path, copies: int) -> None:
    text = gzip.decompress(DICTIONARY.read_bytes()).decode("ascii", "ignore")
    text = "".join(" ".join(line.split()) + "\n" for line in text.splitlines() if line.strip())
    path.write_text(text * copies)


def write_table(path: Path, count: int, seed: int) -> None:
    """The shape of the db-benchmark group-by table."""
    rng = np.random.default_rng(seed)
    many = max(count // 100, 1)
    limits = {"id1": 100, "id2": 100, "id3": many, "id4": 100, "id5": 100, "id6": many, "v1": 5, "v2": 15}
    pl.DataFrame({name: rng.integers(1, top + 1, count) for name, top in limits.items()}).with_columns(
        *(
            pl.format("id{}", pl.col(c).cast(pl.String).str.zfill(w)).alias(c)
            for c, w in [("id1", 3), ("id2", 3), ("id3", 10)]
        ),
        v3=rng.uniform(0, 100, count).round(6),
    ).write_csv(path, float_scientific=False)


def write_readings(path: Path, count: int, seed: int) -> None:
    """The shape of the One Billion Row Challenge's input."""
    rng = np.random.default_rng(seed)
    words = random.Random(seed)
    cities = pl.Series([" ".join(invent(words).title() for _ in range(words.choice([1, 1, 1, 2]))) for _ in range(413)])
    which = rng.integers(0, len(cities), count)
    degrees = (rng.uniform(-5, 30, len(cities))[which] + rng.normal(0, 10, count)).round(1)
    pl.DataFrame({"station": cities.gather(which), "degrees": degrees}).write_csv(path, separator=";")


def write_events(path: Path, count: int, seed: int) -> None:
    rng = random.Random(seed)
    notes = ["request served", "cache miss, reading from the store", 'upstream said "try later"', "café ☕"]
    with path.open("w") as out:
        for i in range(count):
            event = {
                "ts": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(MARCH + i // 20)),
                "level": rng.choices(["info", "debug", "warn", "error"], [70, 20, 7, 3])[0],
                "service": f"service-{int(40 * rng.random() ** 3)}",
                "trace": f"{rng.getrandbits(128):032x}",
                "user": {"id": int(200_000 * rng.random() ** 2), "plan": rng.choice(["free", "team"])},
                "message": rng.choice(notes),
                "ms": round(rng.lognormvariate(3, 1), 2),
            }
            if rng.random() < 0.1:
                event = {"retry": rng.randint(1, 3), **event}
            out.write(json.dumps(event, ensure_ascii=False, separators=(",", ":")) + "\n")


def write_gzip(path: Path, source: Path) -> None:
    with source.open("rb") as plain, gzip.open(path, "wb", compresslevel=6) as out:
        shutil.copyfileobj(plain, out)


def write_missing(folder: Path, writers: dict[str, Callable[[Path], None]]) -> None:
    """A file gets its name only when it is whole."""
    for name, write in writers.items():
        if not (folder / name).exists():
            write(folder / "partial")
            (folder / "partial").rename(folder / name)


def generate(folder: Path, scale: float, seed: int) -> None:
    """Writes each file that is not there yet."""
    folder.mkdir(parents=True, exist_ok=True)
    writers: dict[str, Callable[[Path], None]] = {
        "country.mmdb": write_database,
        "ranges.parquet": write_ranges,
        "january.log": lambda p: write_weblog(p, int(6e5 * scale), JANUARY, 9, seed + 1),
        "march.log": lambda p: write_weblog(p, int(2e6 * scale), MARCH, 31, seed),
        "march.log.gz": lambda p: write_gzip(p, folder / "march.log"),
        "text.txt": lambda p: write_text(p, max(1, round(9 * scale))),
        "table.csv": lambda p: write_table(p, int(1e7 * scale), seed),
        "readings.csv": lambda p: write_readings(p, int(3e7 * scale), seed),
        "events.jsonl": lambda p: write_events(p, int(2e6 * scale), seed),
    }
    write_missing(folder, writers)
