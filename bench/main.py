"""Runs one of mrql's benchmarks, and prints its table as Markdown."""

import argparse
import os
import tempfile
from functools import partial
from pathlib import Path

import balance
import clusters
import delta
import engine
import first_look
import formats
import functions
import incidents
import lakes
import large
import log_readers
import logs
import peers
import python
import recurring
import second_question
import sequences
import shapes
import suites
import training
import unix
from generate import generate
from measure import Bench
from suite_tables import generate_tables
from survey_tables import generate_survey_tables
from workloads import WORKLOADS

BENCHMARKS = {"peers": peers.main, "unix": unix.main, "engine": engine.main, "balance": balance.main}
BENCHMARKS |= {"memory": large.memory, "scaling": large.scaling, "logs": logs.main}
BENCHMARKS |= {"incremental": recurring.incremental, "follow": recurring.follow, "shapes": shapes.main}
BENCHMARKS |= {"python": python.main, "lakes": lakes.main, "delta": delta.main, "incidents": incidents.main}
BENCHMARKS |= {"first-look": first_look.main, "spark-speed": clusters.speed, "spark-balance": clusters.balance}
# These need the tables of the suites.
ON_TABLES = {
    f"{suite}-{extension}": partial(suites.main, suite, extension)
    for suite in suites.SUITES
    for extension in suites.EXTENSIONS
} | {"operators": large.operators, "second-question": second_question.main, "training": training.main}
ON_TABLES |= {"sequences": sequences.main}
# These make their own inputs, and need no others.
SELF_CONTAINED = {"functions": functions.main, "formats": formats.main, "log-readers": log_readers.main}
BENCHMARKS |= ON_TABLES | SELF_CONTAINED


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("benchmark", nargs="?", default="peers", choices=BENCHMARKS)
    parser.add_argument(
        "workloads",
        nargs="*",
        help=f"default: all functions, all formats, all of a suite, or all of {', '.join(WORKLOADS)}",
    )
    parser.add_argument("--mrql", type=Path, default=Path(__file__).parent.parent / "target/release/mrql")
    parser.add_argument("--data", type=Path, help="default: a temporary folder named after scale and seed")
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()

    mrql, data = args.mrql.resolve(), args.data or Path(tempfile.gettempdir(), f"mrql-data-{args.scale}-{args.seed}")
    data.mkdir(parents=True, exist_ok=True)
    if args.benchmark not in SELF_CONTAINED:
        generate(data, args.scale, args.seed)
    if args.benchmark in ON_TABLES:
        generate_tables(data, args.scale, args.seed)
    if args.benchmark.startswith(("survey", "training")):
        generate_survey_tables(data, args.scale, args.seed)
    os.chdir(data)
    with tempfile.TemporaryDirectory() as scratch:
        BENCHMARKS[args.benchmark](Bench(mrql, Path(scratch), args.rounds, args.workloads, args.scale, args.seed))


if __name__ == "__main__":
    main()
