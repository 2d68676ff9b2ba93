"""The busiest reducer over the mean, with no combiner, and with history from other data than the measured run."""

import shutil
from pathlib import Path

from measure import Bench, header, row
from workloads import WORKLOADS

ROWS = [("word_count", 10), ("first_character", 10), ("first_character", 100)]
ROWS += [("sessions", 10), ("sessions", 100), ("group_order", 10)]
WAYS = {
    "Hash": ["--partitioner", "hash"],
    "Packing alone": ["--no-split"],
    "History and sample": [],
    "First run": ["--no-history"],
    "History alone": ["--no-sample"],
}


def dictionary_parts(scratch: Path) -> list[Path]:
    """The first quarter of one copy of the dictionary, and the rest of it."""
    text = Path("text.txt").read_bytes()
    lines = text[: text.find(text[:4096], 1) % (len(text) + 1)].splitlines(keepends=True)
    parts = {scratch / "quarter.txt": lines[: len(lines) // 4], scratch / "rest.txt": lines[len(lines) // 4 :]}
    for path, part in parts.items():
        path.write_bytes(b"".join(part))
    return list(parts)


def main(bench: Bench) -> None:
    header("Job, reducers", WAYS)
    inputs = {"text.txt": dictionary_parts(bench.scratch), "march.log": [Path("january.log"), Path("march.log")]}
    for name, reducers in ROWS:
        job, options, figures = WORKLOADS[name], ["--no-combine", "--reducers", str(reducers)], []
        past, today = inputs[job.file]
        for way in WAYS.values():
            shutil.rmtree(bench.scratch / "history", ignore_errors=True)
            bench.query(job.mrql, past, *options)
            bench.query(job.mrql, today, *options, *way)
            loads = [reducer["rows"] for reducer in bench.profile()["shuffles"][0]["reducers"]]
            figures.append(max(loads) * reducers / sum(loads))
        row(f"{name}, {reducers}", *figures)
