"""What mrql gains from its JIT, its second thread and its history, and what balancing costs."""

import os
import resource
import statistics
from collections.abc import Callable
from functools import partial
from pathlib import Path

from measure import Bench, header, medians, row, warm
from workloads import WORKLOADS

WAYS = {
    "plain": ["-j", "2"],
    "interpreted": ["-j", "2", "--interpret"],
    "one thread": ["-j", "1"],
    "no history": ["-j", "2", "--no-history"],
    "hash": ["-j", "2", "--no-history", "--partitioner", "hash"],
}


def spent_seconds() -> float:
    """The CPU time of all children so far, and the time that a virtual machine's host has withheld."""
    usage, stolen = resource.getrusage(resource.RUSAGE_CHILDREN), int(Path("/proc/stat").read_text().split()[8])
    return usage.ru_utime + usage.ru_stime + stolen / os.sysconf("SC_CLK_TCK")


def serial_share(bench: Bench, query: str, file: str) -> float:
    """The share of the wall time in which only one of two threads works."""
    # Replacing a file makes ext4 write the new one to disk at once.
    (bench.scratch / "mrql.csv").unlink(missing_ok=True)
    before = spent_seconds()
    seconds = bench.query(query, file, "-j", "2").seconds
    return max(0.0, 2 - (spent_seconds() - before) / seconds)


def main(bench: Bench) -> None:
    header("Workload", ["Seconds", *(f"{way}, ×" for way in list(WAYS)[1:]), "Serial"])
    for name in bench.workloads:
        job = WORKLOADS[name]
        ways: dict[str, Callable[[], object]]
        ways = {way: partial(bench.query, job.mrql, job.file, *options, name=way) for way, options in WAYS.items()}
        warm(job.file)
        plain, *others = medians(ways, bench.rounds, bench.scratch).values()
        serial = statistics.median(serial_share(bench, job.mrql, job.file) for _ in range(bench.rounds))
        row(name, plain, *(seconds / plain for seconds in others), f"{serial:.0%}")
