"""Every way in and out: each format through a file, a pipe and Python, beside DuckDB on a file.

Each is timed at 1 MB and at 1 GB, or as far as `largest` or the rows of a sheet allow. That is the size of a text format
before compression. Other inputs, and all outputs, have as many rows as a CSV file of that size. An input is summed up,
and an output is a copy of a Parquet file.
"""

import math
import re
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import IO

import duckdb
import format_files as files
import polars as pl
import pyarrow as pa
import python
from format_files import Rows, Text, Writer
from measure import Bench, header, row
from polars import col

SMALL, LARGE = 1e6, 1e9
# The large size for slow kinds of compression and for tables that people read, which would take most of the run.
SLOW = 1e8
SHEET_ROWS = 1_048_575
WAYS = ["File", "Pipe", "Python", "DuckDB"]

# Aggregates that mrql and DuckDB spell alike, with the same in Polars.
Totals = dict[str, pl.Expr]
COUNT = {"count()": pl.len()}
MINUTES = {"sum(minute(time))": col("time").dt.minute().cast(pl.Int64).sum()}
OF_REQUESTS = COUNT | MINUTES | {"sum(bytes)": col("bytes").sum(), "sum(length(url))": col("url").str.len_chars().sum()}
MESSAGE_LENGTH = pl.format("served {} to {} with status {}", "url", "ip", "status").str.len_chars().sum()
OF_MESSAGES = COUNT | MINUTES | {"sum(length(message))": MESSAGE_LENGTH}
OF_LINES = COUNT | {"sum(length(line))": MESSAGE_LENGTH}


@dataclass(frozen=True)
class Input:
    extension: str
    # mrql itself writes a workbook.
    write: Writer | None
    # How DuckDB reads the file `{}`, if it can without a further extension.
    duckdb: str = ""
    # The start of the query, for a format that mrql cannot detect.
    source: str = ""
    totals: Totals | None = None
    from_pipe: bool = True
    largest: float = LARGE


@dataclass(frozen=True)
class Output:
    extension: str
    # The options of DuckDB's `copy`, if it can write the format without a further extension.
    duckdb: str = ""
    # For `-f`, which has no compressed formats.
    format: str = ""
    largest: float = LARGE


def by_regex(pattern: str, time_format: str) -> str:
    """DuckDB has no readers for logs. The pattern's groups are the time, the URL and the size, in any order."""
    names = list(re.compile(pattern).groupindex)
    fields = f"select unnest(regexp_extract(line, '{pattern}', {names})) from {DUCKDB_LINES}"
    return f"(select strptime(time, '{time_format}') as time, url, bytes::bigint as bytes from ({fields}))"


DUCKDB_LINES = "read_csv('{}', columns = struct_pack(line := 'text'), delim = '\x01', quote = '', header = false, auto_detect = false)"
COMBINED = r'^\S+ \S+ \S+ \[(?P<time>[^\]]+)\] "\S+ (?P<url>\S+) [^"]*" \d+ (?P<bytes>\d+)'
CUSTOM = r"^\S+ got (?P<bytes>\d+) bytes of (?P<url>\S+) at (?P<time>\S+)$"

INPUTS = {
    "csv": Input("csv", files.CSV, "'{}'"),
    "tsv": Input("tsv", files.TSV, "'{}'"),
    "utf16": Input("csv", files.UTF16, "read_csv('{}', encoding = 'utf-16')"),
    "jsonl": Input("jsonl", files.JSONL, "'{}'"),
    "json": Input("json", files.JSON, "'{}'"),
    "parquet": Input("parquet", files.write_parquet, "'{}'", from_pipe=False),
    "delta": Input("delta", files.write_delta, from_pipe=False),
    "arrow": Input("arrow", files.write_arrow),
    "arrows": Input("arrows", files.write_arrow_stream),
    "xlsx": Input("xlsx", None, from_pipe=False),
    "weblog": Input("log", files.WEBLOG, by_regex(COMBINED, files.APACHE_TIME)),
    "logfmt": Input("log", files.LOGFMT),
    "syslog": Input("log", files.SYSLOG, totals=OF_MESSAGES),
    "applog": Input("log", files.APPLOG, totals=OF_MESSAGES),
    "w3c": Input("log", files.W3C),
    "alb": Input("log", files.ALB),
    "s3": Input("log", files.S3),
    "haproxy": Input("log", files.HAPROXY),
    "cri": Input("log", files.CRI),
    "docker": Input("log", files.DOCKER),
    "regex": Input("log", files.CUSTOM, by_regex(CUSTOM, files.ISO), f"from regex(pattern: r'{CUSTOM}')"),
    "lines": Input("txt", files.LINES, DUCKDB_LINES, "from lines()", OF_LINES),
    "gzip": Input("csv.gz", files.GZIP, "'{}'"),
    "zstd": Input("csv.zst", files.ZSTD, "'{}'"),
    "lz4": Input("csv.lz4", files.LZ4),
    "bzip2": Input("csv.bz2", files.BZIP2, largest=SLOW),
    "xz": Input("csv.xz", files.XZ, largest=SLOW),
    "tar": Input("tar", files.write_tar, from_pipe=False),
    "zip": Input("zip", files.write_zip, from_pipe=False, largest=SLOW),
}
OUTPUTS = {
    "csv": Output("csv", "format csv", "csv"),
    "tsv": Output("tsv", "format csv, delimiter '\t'", "tsv"),
    "jsonl": Output("jsonl", "format json", "jsonl"),
    "json": Output("json", "format json, array true", "json"),
    "markdown": Output("md", format="markdown", largest=SLOW),
    "table": Output("txt", format="table", largest=SLOW),
    "parquet": Output("parquet", "format parquet", "parquet"),
    "arrow": Output("arrow", format="arrow"),
    "xlsx": Output("xlsx", format="xlsx"),
    "gzip": Output("csv.gz", "format csv, compression gzip", largest=SLOW),
    "zstd": Output("csv.zst", "format csv, compression zstd"),
    "bzip2": Output("csv.bz2", largest=SLOW),
}


def occurrences(word: bytes, stream: IO[bytes]) -> int:
    count, rest = 0, b""
    while block := stream.read(1 << 20):
        text = rest + block
        count, rest = count + text.count(word), text[1 - len(word) :]
    return count


def rows_in(path: Path) -> int:
    """Counted without mrql."""
    if path.suffix == ".parquet":
        return pl.read_parquet(path, columns=["bytes"])["bytes"].count()
    if path.suffix == ".arrow":
        with pa.memory_map(str(path)) as file:
            is_stream = file.read_at(6, 0) != b"ARROW1"
            return (pa.ipc.open_stream if is_stream else pa.ipc.open_file)(file).read_all().num_rows
    if path.suffix == ".xlsx":
        with zipfile.ZipFile(path) as book, book.open("xl/worksheets/sheet1.xml") as sheet:
            return occurrences(b"</row>", sheet) - 1
    # Each row has one user agent.
    with pa.input_stream(path) as text:
        return occurrences(b"Mozilla", text)


def piped(first: list[str | Path], second: list[str | Path], out: IO[bytes] | int) -> bytes:
    with subprocess.Popen(first, stdout=subprocess.PIPE) as writer:
        done = subprocess.run(second, stdin=writer.stdout, stdout=out, check=True)
    if writer.returncode:
        sys.exit(f"{first} failed")
    return done.stdout


@dataclass(frozen=True)
class Engines:
    bench: Bench
    module: ModuleType | None
    db: duckdb.DuckDBPyConnection

    def command(self, query: str, *arguments: str | Path) -> list[str | Path]:
        return [self.bench.mrql, "run", "-q", "--no-history", "-e", query, *arguments]

    def readers(self, kind: Input, aggregates: str, path: Path) -> dict[str, Callable[[], object]]:
        """Each gives the totals as a tuple."""
        query, module = f"{kind.source} aggregate {aggregates}", self.module

        def numbers(csv: bytes) -> tuple[int, ...]:
            return tuple(map(int, csv.splitlines()[1].split(b",")))

        ways: dict[str, Callable[[], object]] = {
            "File": lambda: numbers(subprocess.check_output(self.command(query, path)))
        }
        if kind.from_pipe:
            ways["Pipe"] = lambda: numbers(piped(["cat", path], self.command(query), subprocess.PIPE))
        if module:
            ways["Python"] = lambda: module.query(query, path, no_history=True).to_polars().row(0)
        if kind.duckdb:
            ways["DuckDB"] = lambda: self.db.execute(f"select {aggregates} from {kind.duckdb.format(path)}").fetchone()
        return ways

    def writers(self, kind: Output, source: Path, path: Path) -> dict[str, Callable[[], object]]:
        """Each leaves its result in `path`."""
        module, copy = self.module, self.command("select *", source, *(["-f", kind.format] if kind.format else []))

        def through_pipe() -> None:
            with path.open("wb") as out:
                piped(copy, ["cat"], out)

        ways: dict[str, Callable[[], object]] = {"File": lambda: subprocess.check_call([*copy, "-o", path])}
        if kind.format:
            ways["Pipe"] = through_pipe
        # Python chooses a format by its extension, and a table has none.
        if module and kind.format != "table":
            ways["Python"] = lambda: module.query("select *", source, output=path, no_history=True)
        if kind.duckdb:
            ways["DuckDB"] = lambda: self.db.execute(f"copy (from '{source}') to '{path}' ({kind.duckdb})")
        return ways


def sizes(block: pl.DataFrame, layout: Text, kind: Input | Output, scale: float) -> Iterable[Rows]:
    for size in [SMALL, kind.largest * scale]:
        count = max(1, int(size / layout.bytes_per_row(block)))
        if kind.extension == "xlsx":
            count = min(count, SHEET_ROWS)
        copies = math.ceil(count / block.height)
        yield Rows(block.head(count // copies), copies)


def checked_medians(
    ways: dict[str, Callable[[], object]], rounds: int, check: Callable[[str, object], None]
) -> dict[str, float]:
    """The ways take turns. Checking a result takes none of its time."""
    seconds: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(rounds):
        for name, way in ways.items():
            start = time.perf_counter()
            result = way()
            seconds[name].append(time.perf_counter() - start)
            check(name, result)
    return {name: statistics.median(times) for name, times in seconds.items()}


def report(name: str, rows: Rows, size: int, times: dict[str, float]) -> None:
    cells = (f"{1000 * times[way]:,.0f}" if way in times else "–" for way in WAYS)
    ratio = f"{times['DuckDB'] / times['File']:.2f}×" if "DuckDB" in times else "–"
    row(name, f"{rows.count:,}", f"{size / 1e6:,.1f}", *cells, ratio)


def write_sheet(engines: Engines, path: Path, rows: Rows) -> None:
    source = path.with_suffix(".parquet")
    files.write_parquet(source, rows)
    subprocess.check_call(engines.command("select *", source, "-o", path))


def time_input(engines: Engines, name: str, rows: Rows) -> None:
    kind = INPUTS[name]
    totals = kind.totals or OF_REQUESTS
    expected = tuple(rows.copies * total for total in rows.block.select(**totals).row(0))

    def check(way: str, result: object) -> None:
        if result != expected:
            sys.exit(f"{way} reads {name} as {result}, not as {expected}: {', '.join(totals)}")

    with tempfile.TemporaryDirectory(dir=engines.bench.scratch) as folder:
        path = Path(folder, f"requests.{kind.extension}")
        (kind.write or partial(write_sheet, engines))(path, rows)
        times = checked_medians(engines.readers(kind, ", ".join(totals), path), engines.bench.rounds, check)
        report(name, rows, sum(file.stat().st_size for file in [path, *path.glob("*")]), times)


def time_output(engines: Engines, name: str, rows: Rows) -> None:
    kind, written = OUTPUTS[name], {}
    # Formats of the same size share their source.
    source = engines.bench.scratch / f"{rows.count}.parquet"
    path = engines.bench.scratch / f"copy.{kind.extension}"
    if not source.exists():
        files.write_parquet(source, rows)

    def check(way: str, _: object) -> None:
        if (found := rows_in(path)) != rows.count:
            sys.exit(f"{way} writes {found} rows of {name}, not {rows.count}")
        written[way] = path.stat().st_size
        path.unlink()

    times = checked_medians(engines.writers(kind, source, path), engines.bench.rounds, check)
    report(name, rows, written["File"], times)


def python_module(bench: Bench) -> ModuleType | None:
    try:
        return python.load(bench)
    except ImportError as error:
        print(f"Python is left out: {error}", file=sys.stderr)
        return None


def main(bench: Bench) -> None:
    if unknown := set(bench.chosen) - {*INPUTS, *OUTPUTS}:
        sys.exit(f"{', '.join(sorted(unknown))}: the formats are {', '.join(INPUTS | OUTPUTS)}")
    block, columns = files.requests(bench.seed), ["Rows", "MB", *(f"{way}, ms" for way in WAYS), "File against DuckDB"]
    with duckdb.connect() as db:
        db.execute("set enable_progress_bar = false; set enable_external_file_cache = false; set timezone = 'UTC'")
        engines = Engines(bench, python_module(bench), db)
        header("Input", columns)
        for name in (name for name in bench.chosen or INPUTS if name in INPUTS):
            layout = INPUTS[name].write
            for rows in sizes(block, layout if isinstance(layout, Text) else files.CSV, INPUTS[name], bench.scale):
                time_input(engines, name, rows)
        print()
        header("Output", columns)
        for name in (name for name in bench.chosen or OUTPUTS if name in OUTPUTS):
            for rows in sizes(block, files.CSV, OUTPUTS[name], bench.scale):
                time_output(engines, name, rows)
