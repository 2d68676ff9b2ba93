"""What `--incremental` saves on a month of daily logs, and what `--follow` costs."""

import os
import shutil
import signal
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import groupby
from pathlib import Path

from measure import Bench, header, row, run, warm

HOURLY = "group by hour = bin(time, 1h) aggregate count(), errors = count_if(status >= 500), sum(bytes)"
JOBS = {
    "top paths": "count by path limit 10",
    "hourly report": HOURLY,
    "sessions by country": "group by country aggregate sessions(time, 30m, ip, agent)",
    "window over all rows": "group by ip order by time window gap = time - lag(time) aggregate avg(gap)",
}
ONE_DAY = 'where date(time) == "2024-03-15" count by status'


def cut_into_days(folder: Path) -> tuple[Path, bytes]:
    """Writes march.log as 31 files, of which the last lacks its second half. Gives that file, and that half."""
    lines = Path("march.log").read_bytes().splitlines(keepends=True)
    folder.mkdir()
    day = 0
    # Lines are only nearly in time order, so a day ends at the first line of the next.
    for marked, group in groupby(lines, lambda line: line[line.index(b"[") + 1 :][:6]):
        day = max(day, int(marked[:2])) if marked.endswith(b"Mar") else day
        with (folder / f"access-{day:02}.log").open("ab") as out:
            out.writelines(group)
    last = folder / f"access-{day:02}.log"
    text = last.read_bytes()
    middle = text.index(b"\n", len(text) // 2) + 1
    last.write_bytes(text[:middle])
    return last, text[middle:]


class Month:
    def __init__(self, bench: Bench) -> None:
        self.bench, self.folder = bench, bench.scratch / "month"
        self.last, self.half_day = cut_into_days(self.folder)
        self.size = self.last.stat().st_size

    def seconds(self, query: str, *options: str, folder: Path | None = None) -> float:
        name = "incremental" if options else "plain"
        (self.bench.scratch / f"{name}.csv").unlink(missing_ok=True)
        return self.bench.query(query, folder or self.folder, *options, name=name).seconds

    def reset(self) -> None:
        os.truncate(self.last, self.size)
        shutil.rmtree(self.bench.scratch / "history/incremental", ignore_errors=True)

    def append(self) -> None:
        with self.last.open("ab") as out:
            out.write(self.half_day)
        os.sync()

    def pair(self, query: str) -> tuple[float, float]:
        """The seconds of an incremental run and of a plain one, whose results must be the same."""
        seconds = self.seconds(query, "--incremental"), self.seconds(query)
        if len({(self.bench.scratch / f"{name}.csv").read_bytes() for name in ["incremental", "plain"]}) > 1:
            raise SystemExit(f"the results of `{query}` differ")
        return seconds

    def round(self, first: str, second: str) -> list[float]:
        self.reset()
        first_run, first_plain = self.pair(first)
        self.append()
        refresh, plain = self.pair(second)
        return [plain, refresh, plain / refresh, first_run / first_plain]

    def refresh_with(self, folder: Path) -> float:
        self.reset()
        self.seconds(HOURLY, "--incremental", folder=folder)
        self.append()
        return self.seconds(HOURLY, "--incremental", folder=folder)


def median_of(rounds: int, measure: Callable[[], list[float]]) -> list[float]:
    return [statistics.median(column) for column in zip(*(measure() for _ in range(rounds)), strict=True)]


def incremental(bench: Bench) -> None:
    month = Month(bench)
    for file in month.folder.iterdir():
        warm(file)
    header("Job", ["Plain, s", "Refresh, s", "Plain ÷ refresh", "First run ÷ plain"])
    pairs = {name: (query, query) for name, query in JOBS.items()} | {"new query on one day": (HOURLY, ONE_DAY)}
    for name, (first, second) in pairs.items():
        plain, refresh, *ratios = median_of(bench.rounds, partial(month.round, first, second))
        row(name, f"{plain:.3f}", f"{refresh:.3f}", *ratios)

    longer = bench.scratch / "ten"
    for copy in range(9):
        shutil.copytree(month.folder, longer / f"copy{copy}")
    (longer / "month").mkdir()
    for file in month.folder.iterdir():
        (longer / "month" / file.name).hardlink_to(file)
    [ratio] = median_of(bench.rounds, lambda: [month.refresh_with(longer) / month.refresh_with(month.folder)])
    print(f"\nWith ten times the old data, a refresh of the hourly report takes {ratio:.2f} times as long.")


@contextmanager
def following(bench: Bench, query: str, file: Path, every: str) -> Iterator[subprocess.Popen[bytes]]:
    command = [
        str(bench.mrql),
        "run",
        "--follow",
        "--no-history",
        "--every",
        every,
        "-f",
        "json",
        "-e",
        query,
        str(file),
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGTERM)


def cpu_seconds(process: subprocess.Popen[bytes]) -> float:
    user, system = Path(f"/proc/{process.pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def follow(bench: Bench) -> None:
    month, every, delays = Month(bench), 0.2, []
    with following(bench, HOURLY, month.folder, f"{every * 1000:.0f}ms") as process:
        assert process.stdout
        process.stdout.readline()
        for number, line in enumerate(month.half_day.splitlines(keepends=True)[:30]):
            time.sleep(number % 10 * every / 8)
            with month.last.open("ab") as out:
                out.write(line)
            appended = time.perf_counter()
            process.stdout.readline()
            delays.append(time.perf_counter() - appended)
        before = cpu_seconds(process)
        time.sleep(20)
        idle = (cpu_seconds(process) - before) / 20
    print(f"With --every {every} s, a line shows after {statistics.median(delays):.3f} s, at most {max(delays):.3f} s.")
    print(f"While nothing changes it uses {idle:.2%} of a core.\n")

    header("Lines through a pipe", ["Peak, MB", "Seconds"])
    for millions in [10, 100]:
        rows = f"yes \"$(seq -f 'key%.0f,1' 1000)\" | head -n {millions}000000"
        query = "from csv(header: false) group by c1 aggregate sum(c2)"
        cost = run(["sh", "-c", f"{rows} | {bench.mrql} run --follow --no-history -e '{query}'"])
        row(f"{millions} million", round(cost.megabytes), cost.seconds)
