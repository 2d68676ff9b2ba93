"""Application logs beside a regex in each peer, a web log inside CRI beside the bare one, and templates beside Drain3."""

import csv
import random
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import chdb
import duckdb
import polars as pl
from drain3 import TemplateMiner
from drain3.masking import MaskingInstruction
from drain3.template_miner_config import TemplateMinerConfig
from measure import Bench, header, medians, row, warm
from weblog import MARCH, invent

JAVA, WRAPPED, MESSAGES = Path("java.log"), Path("march.cri.log"), Path("messages.txt")
LEVEL = r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d,\d{3} (\w+)"
MASKS = [r"(\d{1,3}\.){3}\d{1,3}(:\d+)?", r"\b0x[0-9a-f]+\b", r"(?<![A-Za-z0-9])[-+]?\d+(?![A-Za-z0-9])"]


def messages(rng: random.Random) -> Iterator[str]:
    """Of 200 invented templates, of which a few are common."""
    users = [invent(rng) for _ in range(2000)]
    values: list[Callable[[], str]] = [
        lambda: str(rng.randrange(100_000)),
        lambda: f"10.{rng.randrange(256)}.{rng.randrange(256)}.7:{rng.randrange(1024, 65_536)}",
        lambda: f"0x{rng.getrandbits(32):x}",
        lambda: rng.choice(users),
    ]
    templates = []
    for _ in range(200):
        parts: list[Callable[[], str]] = [partial(str, invent(rng)) for _ in range(rng.randrange(4, 10))]
        for value in rng.sample(values, rng.randrange(1, 4)):
            parts.insert(rng.randrange(2, len(parts) + 1), value)
        templates.append(parts)
    while True:
        yield " ".join(part() for part in templates[int(len(templates) * rng.random() ** 3)])


def java_records(rng: random.Random) -> Iterator[str]:
    classes = [f"com.example.{invent(rng)}.{invent(rng).title()}" for _ in range(300)]
    for number, message in enumerate(messages(rng)):
        level = rng.choices(["INFO", "DEBUG", "WARN", "ERROR"], [70, 20, 7, 3])[0]
        stamp = time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(MARCH + number // 20))
        record = (
            f"{stamp},{number % 1000:03} {level:5} [pool-1-thread-{number % 16}] {rng.choice(classes)} - {message}\n"
        )
        if level == "ERROR":
            frames = (
                f"\tat {name}.run({name.rsplit('.')[-1]}.java:{rng.randrange(900)})\n"
                for name in rng.sample(classes, 20)
            )
            record += f"java.io.IOException: {invent(rng)}\n{''.join(frames)}"
        yield record


def write(path: Path, records: Iterator[str], size: float) -> None:
    if not path.exists():
        with open("partial", "w") as out:
            while size > 0 and (block := "".join(islice(records, 10_000))):
                size -= out.write(block)
        Path("partial").rename(path)


def counts(path: Path) -> dict[str, int]:
    with path.open() as file:
        return {key.lower(): int(count) for key, count in islice(csv.reader(file), 1, None)}


def count_levels(bench: Bench) -> None:
    def run_duckdb(out: Path) -> None:
        lines = f"read_csv('{JAVA}', columns = {{'line': 'text'}}, delim = '\x01', quote = '', header = false, auto_detect = false)"
        sql = f"select regexp_extract(line, '{LEVEL}', 1) as level, count(*) from {lines} group by 1 having level != ''"
        with duckdb.connect() as db:
            db.execute(f"set enable_progress_bar = false; copy ({sql}) to '{out}' (header)")

    def run_clickhouse(out: Path) -> None:
        pattern = LEVEL.replace("\\", "\\\\")
        sql = f"select extract(line, '{pattern}') as level, count() from file('{JAVA}', LineAsString) group by 1 having level != ''"
        out.write_bytes(chdb.query(sql, "CSVWithNames").bytes())

    def run_polars(out: Path) -> None:
        lines = pl.scan_csv(JAVA, separator="\x01", quote_char=None, has_header=False, schema={"line": pl.String})
        lines.select(level=pl.col("line").str.extract(LEVEL)).drop_nulls().group_by("level").len().sink_csv(out)

    peers = {"DuckDB": run_duckdb, "ClickHouse": run_clickhouse, "Polars": run_polars}
    ways: dict[str, Callable[[], object]] = {
        name: partial(run, bench.scratch / f"{name}.csv") for name, run in peers.items()
    }
    ways["mrql"] = partial(bench.query, "count by level", JAVA)
    warm(JAVA)
    times = medians(ways, bench.rounds, bench.scratch)
    if any(counts(bench.scratch / f"{peer}.csv") != counts(bench.scratch / "mrql.csv") for peer in peers):
        sys.exit("the engines disagree on the levels")
    header("Job", [*ways, "Against the fastest"])
    row("`count by level`", *times.values(), f"{min(times[peer] for peer in peers) / times['mrql']:.1f}×")


def unwrap(bench: Bench) -> None:
    header("Job", ["Bare", "In CRI", "Ratio"])
    for query in ["count by ip", "where status == 200 group by path aggregate n = sum(bytes)"]:
        files: dict[str, str | Path] = {"bare": "march.log", "wrapped": WRAPPED}
        ways: dict[str, Callable[[], object]] = {
            name: partial(bench.query, query, file, name=name) for name, file in files.items()
        }
        for file in files.values():
            warm(file)
        times = medians(ways, bench.rounds, bench.scratch)
        if (bench.scratch / "bare.csv").read_bytes() != (bench.scratch / "wrapped.csv").read_bytes():
            sys.exit("the envelope changes the result")
        row(f"`{query}`", *times.values(), f"{times['wrapped'] / times['bare']:.2f}×")


def find_templates(bench: Bench) -> None:
    found: Counter[int] = Counter()

    def run_drain() -> None:
        config = TemplateMinerConfig()
        config.masking_instructions = [MaskingInstruction(mask, "*") for mask in MASKS]
        miner = TemplateMiner(config=config)
        with MESSAGES.open() as lines:
            found.update(miner.add_log_message(line)["cluster_id"] for line in lines)

    ways: dict[str, Callable[[], object]] = {"Drain3": run_drain}
    ways["mrql"] = partial(bench.query, "template t = line count by t", MESSAGES)
    times = medians(ways, bench.rounds, bench.scratch)
    header("Job", [*ways, "Against Drain3"])
    row("`template`", *times.values(), f"{times['Drain3'] / times['mrql']:.0f}×")
    print(f"\nOf 200 templates, Drain3 makes {len(found)} and mrql {len(counts(bench.scratch / 'mrql.csv'))}")


def main(bench: Bench) -> None:
    # The other files follow the scale of this one.
    size = Path("march.log").stat().st_size
    write(JAVA, java_records(random.Random(1)), size * 1.14)
    write(MESSAGES, (f"{message}\n" for message in messages(random.Random(1))), size / 10)
    with open("march.log") as lines:
        write(WRAPPED, (f"2024-03-02T10:00:00.{n:09}Z stdout F {line}" for n, line in enumerate(lines)), 2 * size)
    for benchmark in [count_levels, unwrap, find_templates]:
        benchmark(bench)
        print()
