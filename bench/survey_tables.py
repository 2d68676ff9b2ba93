"""Writes the further inputs of `suites/survey.toml`. Most are other forms of files that the other suites read."""

from collections.abc import Callable
from itertools import islice
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
from generate import write_missing
from polars import col

SHARD_ROWS = 400


def read_lines(path: Path) -> pl.DataFrame:
    return pl.read_csv(path, has_header=False, separator="\x01", quote_char=None, new_columns=["line"])


def write_requests(path: Path, log: Path, seed: int) -> None:
    """The web log as a table, as a warehouse would export it. It gains a crawler, and referrers on other sites."""
    fields = r'^(\S+) - - \[(.*?)\] "(\S+) (\S+) \S+" (\d+) (\S+) "(.*?)" "(.*)"$'
    names = ["ip", "ts", "method", "url", "status", "bytes", "referrer", "agent"]
    table = read_lines(log).select(col("line").str.extract_groups(fields).struct.rename_fields(names)).unnest("line")
    rng = np.random.default_rng(seed)
    crawler = pl.lit("Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)")
    site = pl.Series((2000 * rng.random(table.height) ** 4).astype(np.int64))
    referrer = pl.format(
        "https://www.site-{}.example{}", site, col("referrer").str.strip_prefix("https://www.example.com")
    )
    table.with_columns(
        col("ts").str.to_datetime("%d/%b/%Y:%H:%M:%S %z"),
        col("status", "bytes").cast(pl.Int64, strict=False),
        agent=pl.when(pl.Series(rng.random(table.height) < 0.05)).then(crawler).otherwise("agent"),
        referrer=pl.when(col("referrer") != "-").then(referrer).otherwise("referrer"),
    ).write_csv(path, datetime_format="%Y-%m-%dT%H:%M:%S%.6fZ")


def write_ledger(path: Path, count: int, seed: int) -> None:
    """As a European spreadsheet saves it: semicolons, decimal commas, the day first, CRLF and empty cells."""
    rng = np.random.default_rng(seed)
    payees = pl.Series(["Müller; Söhne", "Café Noir", "ACME", 'The "Best" Ltd'])
    pl.DataFrame(
        {
            "booked": pl.Series(rng.integers(19_000, 20_000, count)).cast(pl.Date),
            "account": rng.integers(1000, 9000, count),
            "payee": payees.gather(rng.integers(0, len(payees), count)),
            "amount": pl.Series(rng.normal(0, 500, count).round(2)).set(pl.Series(rng.random(count) < 0.2), None),
        }
    ).write_csv(path, separator=";", decimal_comma=True, date_format="%d.%m.%Y", line_terminator="\r\n")


def write_payloads(path: Path, traces: Path) -> None:
    """A table with JSON in a cell."""
    read_lines(traces).rename({"line": "payload"}).with_row_index("n").write_csv(path)


def write_array(path: Path, events: Path, count: int) -> None:
    with events.open() as lines:
        path.write_text("[\n" + ",\n".join(line.rstrip() for line in islice(lines, count)) + "\n]\n")


def write_shards(folder: Path, table: Path, count: int) -> None:
    """Many small files."""
    folder.mkdir()
    for number, rows in enumerate(pl.read_csv(table, n_rows=count).iter_slices(SHARD_ROWS)):
        rows.write_csv(folder / f"{number:04}.csv")


def write_spans(path: Path, traces: Path) -> None:
    """Objects become structs, and arrays become lists."""
    with duckdb.connect() as db:
        db.execute(f"set enable_progress_bar = false; copy (from '{traces}') to '{path}' (format parquet)")


def generate_survey_tables(folder: Path, scale: float, seed: int) -> None:
    """Writes each file that is not there yet, beside those of `generate_tables`."""
    writers: dict[str, Callable[[Path], None]] = {
        "requests.csv": lambda p: write_requests(p, folder / "march.log", seed),
        "requests.parquet": lambda p: pl.scan_csv(folder / "requests.csv", try_parse_dates=True).sink_parquet(p),
        "ledger.csv": lambda p: write_ledger(p, int(5e6 * scale), seed),
        "payloads.csv": lambda p: write_payloads(p, folder / "traces.jsonl"),
        "events.json": lambda p: write_array(p, folder / "events.jsonl", int(1e6 * scale)),
        "shards": lambda p: write_shards(p, folder / "clicks.csv", int(2e6 * scale)),
        "traces.parquet": lambda p: write_spans(p, folder / "traces.jsonl"),
    }
    write_missing(folder, writers)
