"""Runs the core jobs and all suites with mrql alone, for the profile that guides `python/dist`."""

from measure import Bench, run
from suites import EXTENSIONS, SUITES, load_jobs, mrql_command
from workloads import WORKLOADS

# The counters of an instrumented build are shared, and two threads would lose counts.
ONE_THREAD = ["--threads", "1"]


def main(bench: Bench) -> None:
    out = bench.scratch / "mrql.csv"
    for workload in WORKLOADS.values():
        run([bench.mrql, "run", "-q", "-e", workload.mrql, workload.file, "-o", out, "--no-history", *ONE_THREAD])
    for suite in SUITES:
        for extension in EXTENSIONS:
            for job in load_jobs(suite, extension).values():
                run([*mrql_command(bench, job, out), *ONE_THREAD])
