"""Runs a command or a query once, and says what it took. Paths are relative to the data folder."""

import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from workloads import WORKLOADS

FAR_BEHIND = 1.5


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


def run(command: Sequence[str | Path]) -> Cost:
    # Through GNU time, since a direct child's peak memory starts at this process's own.
    with tempfile.NamedTemporaryFile() as peak:
        start = time.perf_counter()
        if subprocess.call(["time", "-f", "%M", "-o", peak.name, *command], stdout=subprocess.DEVNULL):
            raise SystemExit(f"{command} failed")
        return Cost(time.perf_counter() - start, int(peak.read()) * 1024 / 1e6)


def timed(name: str, way: Callable[[], object], outputs: Path) -> float:
    # Replacing a file makes ext4 write the new one to disk at once.
    (outputs / f"{name}.csv").unlink(missing_ok=True)
    start = time.perf_counter()
    way()
    return time.perf_counter() - start


def medians(ways: dict[str, Callable[[], object]], rounds: int, outputs: Path) -> dict[str, float]:
    """The median seconds of each way. They take turns, so that a noisy minute hits them all."""
    seconds = [{name: timed(name, way, outputs) for name, way in ways.items()} for _ in range(rounds)]
    return {name: statistics.median(times[name] for times in seconds) for name in ways}


def race(
    ways: dict[str, Callable[[], object]], first: dict[str, float], rounds: int, outputs: Path
) -> dict[str, float]:
    """The same for mrql and its peers, after a `first` round. A peer that was far behind another keeps that time."""
    fastest = min(seconds for name, seconds in first.items() if name != "mrql")
    close = [name for name, seconds in first.items() if name == "mrql" or seconds < FAR_BEHIND * fastest]
    later = [{name: timed(name, ways[name], outputs) for name in close} for _ in range(rounds - 1)]
    return first | {name: statistics.median(times[name] for times in [first, *later]) for name in close}


def warm(path: str | Path) -> None:
    with open(path, "rb") as file:
        while file.read(1 << 20):
            pass


def row(*cells: object) -> None:
    print(
        "| " + " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )


def header(first: str, others: Iterable[str]) -> None:
    names = list(others)
    row(first, *names)
    print("|---" + "|--:" * len(names) + "|")


@dataclass(frozen=True)
class Bench:
    mrql: Path
    scratch: Path
    rounds: int
    # The jobs that were asked for by name. With none, all run.
    chosen: list[str]
    scale: float
    seed: int

    @property
    def workloads(self) -> list[str]:
        return self.chosen or list(WORKLOADS)

    def query(self, text: str, file: str | Path, *options: str | Path, name: str = "mrql") -> Cost:
        """Writes the result to NAME.csv in the scratch folder."""
        records = ["--stats-dir", self.scratch / "history", "--profile", self.scratch / f"{name}.json"]
        output = ["-o", self.scratch / f"{name}.csv", "--geoip", "country.mmdb"]
        return run([self.mrql, "run", "-e", text, file, *map(str, [*records, *output, *options])])

    def profile(self, name: str = "mrql") -> Any:
        return json.loads((self.scratch / f"{name}.json").read_text())
