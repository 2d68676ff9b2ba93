"""Writes the same invented requests in each format that mrql reads. A large file repeats one block of rows."""

import bz2
import gzip
import lzma
import random
import tarfile
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import convert_to_deltalake
from polars import col
from weblog import MARCH, agent, invent

BLOCK_ROWS = 131_072
ISO = "%Y-%m-%dT%H:%M:%SZ"


@dataclass(frozen=True)
class Rows:
    block: pl.DataFrame
    copies: int

    @property
    def count(self) -> int:
        return self.block.height * self.copies


Writer = Callable[[Path, Rows], None]


def requests(seed: int) -> pl.DataFrame:
    rng, words = np.random.default_rng(seed), random.Random(seed)

    def number(low: int, high: int) -> pl.Series:
        return pl.Series(rng.integers(low, high, BLOCK_ROWS))

    def one_of(choices: list[str] | list[int]) -> pl.Series:
        return pl.Series(choices).gather(number(0, len(choices)))

    names = [invent(words) for _ in range(2000)]
    return pl.select(
        time=((MARCH + number(0, 2).cum_sum()) * 10**6).cast(pl.Datetime("us", "UTC")),
        ip=pl.format("{}.{}.{}.{}", number(11, 223), number(0, 256), number(0, 256), number(1, 255)),
        method=one_of(["GET"] * 9 + ["POST"]),
        url=pl.format("/{}/{}/{}", one_of(names[:20]), one_of(names), number(0, 10**5)),
        status=one_of([200] * 17 + [301, 404, 500]),
        bytes=pl.Series(rng.lognormal(9, 1.5, BLOCK_ROWS)).cast(pl.Int64) + 1,
        agent=one_of([agent(words).strip('"') for _ in range(200)]),
    )


@dataclass(frozen=True)
class Text:
    """A format with a line for each row. In `line`, a column's name in braces stands for its value."""

    line: str
    time_format: str = ISO
    head: str = ""
    separator: str = "\n"
    tail: str = "\n"
    encoding: str = "utf-8"
    compress: Callable[[bytes], bytes] = bytes

    def lines(self, block: pl.DataFrame) -> str:
        parts = self.line.replace("{{", "\0").replace("}}", "\1").replace("}", "{").split("{")
        cells = (
            col(part) if i % 2 else pl.lit(part.replace("\0", "{").replace("\1", "}")) for i, part in enumerate(parts)
        )
        spelled = block.with_columns(col("time").dt.strftime(self.time_format))
        return spelled.select(pl.concat_str(cells).str.join(self.separator)).item()

    def bytes_per_row(self, block: pl.DataFrame) -> float:
        """Before compression."""
        some = block.head(1000)
        return len(self.lines(some).encode(self.encoding)) / some.height

    def __call__(self, path: Path, rows: Rows) -> None:
        """Each block is compressed by itself, as a member of the file."""

        def packed(text: str) -> bytes:
            return self.compress(text.encode(self.encoding))

        lines = self.lines(rows.block)
        further = packed(self.separator + lines) if rows.copies > 1 else b""
        with path.open("wb") as out:
            out.writelines([packed(self.head + lines), *[further] * (rows.copies - 1), packed(self.tail)])


NAMES = "time,ip,method,url,status,bytes,agent\n"
OBJECT = '{{"time":"{time}","ip":"{ip}","method":"{method}","url":"{url}","status":{status},"bytes":{bytes},"agent":"{agent}"}}'
COMBINED = '{ip} - - [{time}] "{method} {url} HTTP/1.1" {status} {bytes} "-" "{agent}"'
APACHE_TIME = "%d/%b/%Y:%H:%M:%S +0000"

CSV = Text('{time},{ip},{method},{url},{status},{bytes},"{agent}"', head=NAMES)
TSV = Text("{time}\t{ip}\t{method}\t{url}\t{status}\t{bytes}\t{agent}", head=NAMES.replace(",", "\t"))
UTF16 = Text(CSV.line, head="\ufeff" + NAMES, encoding="utf-16-le")
JSONL = Text(OBJECT)
JSON = Text(OBJECT, head="[\n", separator=",\n", tail="\n]\n")
WEBLOG = Text(COMBINED, APACHE_TIME)
LOGFMT = Text('time={time} ip={ip} method={method} url={url} status={status} bytes={bytes} agent="{agent}"')
MESSAGE = "served {url} to {ip} with status {status}"
SYSLOG = Text("{time} web-1 shop[{bytes}]: " + MESSAGE, "%b %e %H:%M:%S")
APPLOG = Text("{time} INFO  [worker-{status}] com.example.Shop - " + MESSAGE, "%Y-%m-%d %H:%M:%S,%3f")
LINES = Text(MESSAGE)
CUSTOM = Text("{ip} got {bytes} bytes of {url} at {time}")
W3C = Text(
    "{time} {ip} {method} {url} - {status} {bytes} Mozilla/5.0+(X11;+Linux+x86_64) 31",
    "%Y-%m-%d %H:%M:%S",
    "#Version: 1.0\n#Fields: date time c-ip cs-method cs-uri-stem cs-uri-query sc-status sc-bytes cs(User-Agent) time-taken\n",
)
ALB = Text(
    'h2 {time} app/shop/0a {ip}:50123 10.0.0.5:80 0.001 0.030 0.000 {status} {status} 120 {bytes} "{method} {url} HTTP/1.1" "{agent}" '
    'TLS_AES_128_GCM_SHA256 TLSv1.3 - "Root=1-00" "example.org" "-" 0 {time} "forward" "-" "-" "10.0.0.5:80" "{status}" "-" "-" TID_0a',
    "%Y-%m-%dT%H:%M:%S%.6fZ",
)
S3 = Text(
    '0a1b shop [{time}] {ip} - 3E57 REST.GET.OBJECT key "{method} {url} HTTP/1.1" {status} - {bytes} {bytes} 31 12 "-" "{agent}" '
    "- abc= SigV4 ECDHE AuthHeader example.org TLSv1.2 - -",
    APACHE_TIME,
)
HAPROXY = Text(
    '{ip}:50123 [{time}] front back/web-1 0/0/1/30/31 {status} {bytes} - - ---- 1/1/1/1/0 0/0 "{method} {url} HTTP/1.1"',
    "%d/%b/%Y:%H:%M:%S%.3f",
)
CRI = Text("2024-03-02T10:00:00.123456789Z stdout F " + COMBINED, APACHE_TIME)
DOCKER = Text(
    '{{"log":"' + COMBINED.replace('"', r"\"") + r'\n","stream":"stdout","time":"2024-03-02T10:00:00.123456789Z"}}',
    APACHE_TIME,
)
GZIP = Text(CSV.line, head=NAMES, compress=partial(gzip.compress, compresslevel=6))
ZSTD = Text(CSV.line, head=NAMES, compress=partial(pa.compress, codec="zstd", asbytes=True))
LZ4 = Text(CSV.line, head=NAMES, compress=partial(pa.compress, codec="lz4", asbytes=True))
BZIP2 = Text(CSV.line, head=NAMES, compress=bz2.compress)
XZ = Text(CSV.line, head=NAMES, compress=partial(lzma.compress, preset=1))


def write_batches(open_writer: Callable[[Path, pa.Schema], pq.ParquetWriter], path: Path, rows: Rows) -> None:
    table = rows.block.rechunk().to_arrow(compat_level=pl.CompatLevel.oldest())
    with open_writer(path, table.schema) as out:
        for _ in range(rows.copies):
            out.write_table(table)


write_parquet = partial(write_batches, pq.ParquetWriter)
write_arrow = partial(write_batches, pa.ipc.new_file)
write_arrow_stream = partial(write_batches, pa.ipc.new_stream)


def write_delta(folder: Path, rows: Rows) -> None:
    folder.mkdir()
    write_parquet(folder / "part-0.parquet", rows)
    convert_to_deltalake(folder)


def write_tar(path: Path, rows: Rows) -> None:
    member = path.with_name("member.csv")
    CSV(member, Rows(rows.block, 1))
    with tarfile.open(path, "w") as archive:
        for number in range(rows.copies):
            archive.add(member, f"{number}.csv")
    member.unlink()


def write_zip(path: Path, rows: Rows) -> None:
    member = CSV.head + CSV.lines(rows.block) + CSV.tail
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for number in range(rows.copies):
            archive.writestr(f"{number}.csv", member)
