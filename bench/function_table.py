"""Writes the inputs of `functions`: a table whose values seldom repeat, a sample of it, and a GeoIP database.

A column has the name of the parameters that it suits, so that most calls can be read off a signature.
"""

import random
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
from generate import write_missing
from mmdb_writer import MMDBWriter
from netaddr import IPNetwork, IPSet
from polars import col
from weblog import DAY, MARCH, invent, networks

TABLE, SAMPLE, GEOIP = "arguments.parquet", "arguments-sample.parquet", "places.mmdb"
GROUPS = 1000
SYSTEMS = ["Windows NT 10.0; Win64; x64", "X11; Linux x86_64", "Macintosh; Intel Mac OS X 10_15_7", "Linux; Android 14"]
PRODUCTS = ["Safari/537.36"] * 7 + ["Safari/537.36 Edg/130.0", "Safari/537.36 OPR/114.0", "(compatible; bingbot/2.0)"]


def addresses(rng: np.random.Generator, count: int) -> pl.Expr:
    """Each is in one of the database's networks."""
    starts, sizes = np.array([(int(network[0]), network.num_addresses) for network, _ in networks()]).T
    home = rng.choice(len(starts), count, p=sizes / sizes.sum())
    numbers = starts[home] + rng.integers(0, sizes[home])
    return pl.format("{}.{}.{}.{}", *(pl.Series(numbers >> shift & 255) for shift in (24, 16, 8, 0)))


def write_arguments(path: Path, count: int, seed: int) -> None:
    rng, syllables = np.random.default_rng(seed), random.Random(seed)
    vocabulary = [invent(syllables) for _ in range(50_000)]
    # About a tenth of the sentences are not ASCII.
    accented = [word.replace("e", "é") if i % 20 == 0 else word for i, word in enumerate(vocabulary)]

    def number(low: int, high: int) -> pl.Series:
        return pl.Series(rng.integers(low, high, count))

    def one_of(choices: list[str]) -> pl.Series:
        return pl.Series(choices).gather(number(0, len(choices)))

    def word() -> pl.Series:
        return one_of(vocabulary)

    # No two are equal, so an order by time has no ties.
    step = 5 * 365 * DAY * 10**6 // count
    micros = MARCH * 10**6 + rng.permutation(count) * step + rng.integers(0, step, count)
    sentence = [one_of(["", "", "", "  "]), one_of(accented).str.to_titlecase(), one_of(accented), number(0, 10**5)]
    browser = [one_of(SYSTEMS), number(100, 140), number(1000, 7000), number(0, 200), one_of(PRODUCTS)]
    pl.select(
        k=number(0, GROUPS),
        i=number(-(10**9), 10**9),
        # A third of the values are the same, so no group has a tie for the most frequent.
        popular=number(-(10**5), 2 * 10**5).clip(0),
        visitor=number(0, 5),
        x=pl.Series(rng.lognormal(3, 1.5, count)),
        y=pl.Series(rng.normal(0, 100, count)),
        condition=pl.Series(rng.random(count) < 0.5),
        # With no time zone, since DuckDB's functions are many times as slow on a time that has one.
        t=pl.Series(micros).cast(pl.Datetime("us")),
        d=number(0, 40_000).cast(pl.Date),
        duration=number(0, 10**10).cast(pl.Duration("us")),
        s=pl.format("{}{} {} took {}ms, {} {}", *sentence, word(), one_of(accented)),
        word=word(),
        list=pl.concat_list(word(), word(), word()),
        ip=addresses(rng, count),
        path=pl.format("/{}/{}{}", word(), word(), one_of(["", "/", ".html", ".png", ".css", ".js"])),
        agent=pl.format("Mozilla/5.0 ({}) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/{}.0.{}.{} {}", *browser),
    ).with_columns(
        url=pl.format("https://www.{}.example{}?page={}&q={}%20{}", word(), "path", number(1, 99), word(), word()),
        json=pl.struct(id="i", name="word", http=pl.struct(path="path", ms=col("x").round(2))).struct.json_encode(),
        epoch=col("t").dt.epoch("s"),
        int_text=col("i").cast(pl.String),
        float_text=col("y").round(6).cast(pl.String),
        date_text=col("d").cast(pl.String),
        time_text=col("t").dt.strftime("%Y-%m-%dT%H:%M:%S%.6fZ"),
        local_text=col("t").dt.strftime("%d.%m.%Y %H:%M:%S"),
        base64_text=col("s").cast(pl.Binary).bin.encode("base64"),
        duration_text=pl.format("{}ms", number(0, 10**7)),
        # Uncompressed, so that the scan is short. With statistics, an engine could answer `max` without a scan.
    ).write_parquet(path, compression="uncompressed", statistics=False, row_group_size=131_072)


def write_sample(path: Path, table: Path) -> None:
    """A hundredth of the groups, each of them whole."""
    pl.scan_parquet(table).filter(col("k") < GROUPS // 100).sink_parquet(path)


def write_places(path: Path, seed: int) -> None:
    """With the fields and types of GeoLite2 City and ASN."""
    rng, writer = random.Random(seed), MMDBWriter(int_type="u32")
    for network, _ in networks():
        place = {
            "city": {"names": {"en": invent(rng).title()}},
            "location": {"latitude": rng.uniform(-90, 90), "longitude": rng.uniform(-180, 180)},
            "autonomous_system_number": rng.randrange(1, 65_000),
            "autonomous_system_organization": f"{invent(rng).title()} Networks",
        }
        writer.insert_network(IPSet([IPNetwork(str(network))]), place)
    writer.to_db_file(str(path))


def generate_function_table(folder: Path, scale: float, seed: int) -> None:
    writers: dict[str, Callable[[Path], None]] = {
        TABLE: lambda p: write_arguments(p, int(2e6 * scale), seed),
        SAMPLE: lambda p: write_sample(p, folder / TABLE),
        GEOIP: lambda p: write_places(p, seed),
    }
    write_missing(folder, writers)
