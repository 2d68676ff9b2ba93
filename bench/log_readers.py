"""The bytes per second of the readers of servers' own logs, beside those of `weblog`.

Each file holds the same invented requests. Each query counts the rows, and sums up a time, a number and a text.
"""

import random
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import format_files as files
import polars as pl
from format_files import Rows, Text
from formats import OF_REQUESTS, checked_medians
from measure import Bench, header, row

FILE_BYTES = 2.5e8
ISO_MILLIS = "%Y-%m-%dT%H:%M:%S%.3fZ"
EPOCH_MICROS = "%s%6f"


@dataclass(frozen=True)
class Log:
    text: Text
    # Its columns for the size and the URL of a request.
    size: str = "bytes"
    url: str = "url"
    extension: str = "log"

    def query(self) -> str:
        return f"aggregate count(), sum(minute(time)), sum({self.size}), sum(length({self.url}))"


ENVOY = (
    '[{time}] "{method} {url} HTTP/1.1" {status} - 120 {bytes} 31 30 "{ip}" "{agent}" '
    '"0a1b2c3d-0000-4000-8000-000000000000" "shop.example" "10.0.0.5:8080"'
)
TRAEFIK = files.COMBINED + ' {bytes} "shop@docker" "http://10.0.0.5:8080" 31ms'
TRAEFIK_JSON = (
    '{{"ClientAddr":"{ip}:50123","ClientHost":"{ip}","ClientPort":"50123","ClientUsername":"-","DownstreamContentSize":{bytes},'
    '"DownstreamStatus":{status},"Duration":1587970,"OriginContentSize":{bytes},"OriginDuration":1518095,"OriginStatus":{status},'
    '"Overhead":69875,"RequestAddr":"shop.example","RequestContentSize":0,"RequestCount":{bytes},"RequestHost":"shop.example",'
    '"RequestMethod":"{method}","RequestPath":"{url}","RequestPort":"-","RequestProtocol":"HTTP/1.1","RequestScheme":"http",'
    '"RetryAttempts":0,"RouterName":"shop@docker","ServiceAddr":"10.0.0.5:8080","ServiceName":"shop@docker",'
    '"StartLocal":"{time}","StartUTC":"{time}","entryPointName":"web","level":"info","msg":"","time":"{time}"}}'
)
ZEEK_FIELDS = [
    ("ts", "time", "{time}"),
    ("uid", "string", "C0a1b2c3d4e5f6g7h8"),
    ("id.orig_h", "addr", "{ip}"),
    ("id.orig_p", "port", "50123"),
    ("id.resp_h", "addr", "10.0.0.5"),
    ("id.resp_p", "port", "80"),
    ("trans_depth", "count", "1"),
    ("method", "string", "{method}"),
    ("host", "string", "shop.example"),
    ("uri", "string", "{url}"),
    ("referrer", "string", "-"),
    ("version", "string", "1.1"),
    ("user_agent", "string", "{agent}"),
    ("request_body_len", "count", "0"),
    ("response_body_len", "count", "{bytes}"),
    ("status_code", "count", "{status}"),
    ("status_msg", "string", "OK"),
    ("info_code", "count", "-"),
    ("tags", "set[enum]", "(empty)"),
    ("resp_fuids", "vector[string]", "F0a1b2c3d4e5f6g7h8"),
    ("resp_mime_types", "vector[string]", "text/html"),
]
ZEEK_NAMES, ZEEK_TYPES, ZEEK_ROW = ("\t".join(part) for part in zip(*ZEEK_FIELDS, strict=True))
FLOW_NAMES = "version account-id interface-id srcaddr dstaddr srcport dstport protocol packets bytes start end action log-status\n"
# A flow has no URL, so the name of its interface stands in.
FLOW = "2 000011112222 {url} {ip} 10.0.0.5 50123 443 6 {status} {bytes} {time} {time} ACCEPT OK"
AUDITD = (
    "type=SYSCALL msg=audit({time}:{bytes}): arch=c000003e syscall=257 success=yes exit={bytes} a0=ffffff9c a1=7ffc1a2b3c40 a2=0 "
    "a3=0 items=1 ppid=811 pid={status} auid=1000 uid=33 gid=33 euid=33 suid=33 fsuid=33 egid=33 sgid=33 fsgid=33 tty=(none) "
    'ses=3 comm="shop" exe="{url}" subj=unconfined key="pages"'
)
CEF = (
    "<134>1 - gate-1 - - - - CEF:0|Acme|Gate|2.1|{status}|Request|5|rt={time} src={ip} spt=50123 dst=10.0.0.5 dpt=443 proto=TCP "
    "act=allowed by rule requestMethod={method} request={url} out={bytes} requestClientApplication={agent}"
)
JOURNAL = {
    "__CURSOR": "s=3b07028036e545378bc7170ddf1f846e;i={bytes};b=0123456789abcdef0123456789abcdef;m=1;t=64c07a65f2801;x=4dfcf619",
    "__REALTIME_TIMESTAMP": "{time}",
    "__MONOTONIC_TIMESTAMP": "81234567890",
    "_BOOT_ID": "0123456789abcdef0123456789abcdef",
    "_MACHINE_ID": "fedcba9876543210fedcba9876543210",
    "_HOSTNAME": "web-1",
    "_TRANSPORT": "stdout",
    "PRIORITY": "6",
    "SYSLOG_FACILITY": "3",
    "SYSLOG_IDENTIFIER": "shop",
    "_PID": "{bytes}",
    "_UID": "33",
    "_GID": "33",
    "_COMM": "shop",
    "_EXE": "/usr/bin/shop",
    "_CMDLINE": "/usr/bin/shop --port 8080",
    "_SYSTEMD_CGROUP": "/system.slice/shop.service",
    "_SYSTEMD_UNIT": "shop.service",
    "MESSAGE": "{url}",
}
SLOW_LOG = (
    "# Time: {time}\n# User@Host: shop[shop] @ {url} [{ip}]  Id: {status}\n"
    "# Query_time: 2.250000  Lock_time: 0.000100 Rows_sent: 1  Rows_examined: {bytes}\nSET timestamp=1772445601;\n"
    "SELECT id, total FROM orders\nWHERE agent = '{agent}' ORDER BY id;"
)
CSVLOG = (
    '{time},"shop","shop",{bytes},"{ip}:50123",6b3c08d5.52a4,{status},"SELECT",2024-03-01 09:00:00 UTC,3/17,0,LOG,00000,'
    '"duration: 2250.051 ms  statement: select id from orders where agent = \'{agent}\'",,,,,,,,,"{url}","client backend",,0'
)
EVENT = (
    '{{"eventVersion":"1.09","userIdentity":{{"type":"IAMUser","principalId":"AID0A1B2C3D4E5F6G7H8","accountId":"000011112222",'
    '"arn":"arn:aws:iam::000011112222:user/shop","userName":"shop"}},"eventTime":"{time}","eventSource":"s3.amazonaws.com",'
    '"eventName":"GetObject","awsRegion":"eu-west-1","sourceIPAddress":"{ip}","userAgent":"{agent}","requestParameters":'
    '{{"bucketName":"shop","key":"{url}"}},"responseElements":null,"additionalEventData":{{"bytesTransferredOut":{bytes},"CipherSuite":"TLS_AES_128"}},'
    '"requestID":"0A1B2C3D4E5F6G7H","eventID":"0a1b2c3d-0000-4000-8000-000000000000","readOnly":true,"eventType":"AwsApiCall"}}'
)


class ShuffledObjects(Text):
    """`journalctl` gives the keys of each entry in a new order. `line` has the members, with a tab between them."""

    def lines(self, block: pl.DataFrame) -> str:
        rng = random.Random(1)
        entries = (line.split("\t") for line in super().lines(block).split("\n"))
        return "\n".join("{" + ",".join(rng.sample(members, len(members))) + "}" for members in entries)


LOGS = {
    "weblog": Log(files.WEBLOG),
    "envoy": Log(Text(ENVOY, ISO_MILLIS)),
    "traefik": Log(Text(TRAEFIK, files.APACHE_TIME)),
    "traefik_json": Log(Text(TRAEFIK_JSON)),
    "zeek": Log(
        Text(ZEEK_ROW, "%s%.6f", f"#separator \\x09\n#fields\t{ZEEK_NAMES}\n#types\t{ZEEK_TYPES}\n"),
        "response_body_len",
        "uri",
    ),
    "vpc_flow": Log(Text(FLOW, "%s", FLOW_NAMES), url="`interface-id`"),
    "spaces": Log(Text(files.CSV.line.replace(",", " "), head=files.NAMES.replace(",", " "))),
    "auditd": Log(Text(AUDITD, "%s%.3f"), "exit", "exe"),
    "cef": Log(Text(CEF, "%s%3f"), "out", "request"),
    "journald": Log(
        ShuffledObjects("\t".join(f'"{key}":"{it}"' for key, it in JOURNAL.items()), EPOCH_MICROS), "_PID", "message"
    ),
    "journal_export": Log(
        Text("".join(f"{key}={it}\n" for key, it in JOURNAL.items()), EPOCH_MICROS), "_PID", "message"
    ),
    "mysql_slow": Log(Text(SLOW_LOG, "%Y-%m-%dT%H:%M:%S%.6fZ"), "Rows_examined", "host"),
    "csvlog": Log(Text(CSVLOG, "%Y-%m-%d %H:%M:%S%.3f UTC"), "process_id", "application_name", "csv"),
    "cloudtrail": Log(
        Text(EVENT, head='{"Records":[', separator=",", tail="]}"),
        "additionalEventData.bytesTransferredOut",
        "requestParameters.key",
        "json",
    ),
}


def write(name: str, block: pl.DataFrame, folder: Path, size: float) -> tuple[Path, tuple[int, ...]]:
    """The file, and what its query must give."""
    log = LOGS[name]
    count = max(1, int(size / log.text.bytes_per_row(block)))
    copies = -(-count // block.height)
    rows = Rows(block.head(count // copies), copies)
    path = folder / f"{name}.{log.extension}"
    log.text(path, rows)
    return path, tuple(copies * total for total in rows.block.select(**OF_REQUESTS).row(0))


def main(bench: Bench) -> None:
    def run(name: str, path: Path) -> tuple[int, ...]:
        out = subprocess.check_output([bench.mrql, "run", "-q", "--no-history", "-e", LOGS[name].query(), path])
        return tuple(map(int, out.splitlines()[1].split(b",")))

    def check(name: str, result: object) -> None:
        if result != written[name][1]:
            sys.exit(f"{name} is read as {result}, not as {written[name][1]}")

    block = files.requests(bench.seed)
    with tempfile.TemporaryDirectory(dir=bench.scratch) as folder:
        names = dict.fromkeys(["weblog", *(bench.chosen or LOGS)])
        written = {name: write(name, block, Path(folder), FILE_BYTES * bench.scale) for name in names}
        ways: dict[str, Callable[[], object]] = {name: partial(run, name, written[name][0]) for name in names}
        seconds = checked_medians(ways, bench.rounds, check)
        speeds = {name: written[name][0].stat().st_size / seconds[name] for name in names}
    header("Format", ["MB/s", "Against `weblog`"])
    for name, speed in speeds.items():
        row(name, f"{speed / 1e6:,.0f}", f"{speed / speeds['weblog']:.2f}×")
