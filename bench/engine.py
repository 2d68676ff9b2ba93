"""What mrql gains from its JIT, its second thread and its history, and what balancing costs."""

import resource
from collections.abc import Callable
from functools import partial

from measure import Bench, header, medians, row, warm
from workloads import WORKLOADS

WAYS = {
    "plain": ["-j", "2"],
    "interpreted": ["-j", "2", "--interpret"],
    "one thread": ["-j", "1"],
    "no history": ["-j", "2", "--no-history"],
    "hash": ["-j", "2", "--no-history", "--partitioner", "hash"],
}


def serial_share(bench: Bench, query: str, file: str) -> float:
    """The share of the wall time in which only one of two threads works, from the CPU time of the run."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = bench.query(query, file, "-j", "2").seconds
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return max(0.0, 2 - (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime) / seconds)


def main(bench: Bench) -> None:
    header("Workload", ["Seconds", *(f"{way}, ×" for way in list(WAYS)[1:]), "Serial"])
    for name in bench.workloads:
        job = WORKLOADS[name]
        ways: dict[str, Callable[[], object]]
        ways = {way: partial(bench.query, job.mrql, job.file, *options, name=way) for way, options in WAYS.items()}
        warm(job.file)
        plain, *others = medians(ways, bench.rounds, bench.scratch).values()
        serial = min(serial_share(bench, job.mrql, job.file) for _ in range(bench.rounds))
        row(name, plain, *(seconds / plain for seconds in others), f"{serial:.0%}")
