"""An invented web site's access log, and a country database for its visitors."""

import ipaddress
import random
import time
from collections import defaultdict
from pathlib import Path

import polars as pl
from mmdb_writer import MMDBWriter
from netaddr import IPNetwork, IPSet

MARCH = 1_709_251_200
DAY = 86_400
# One country has 42% of the visitors, and the others' shares fall off with their rank.
COUNTRIES = ["US", *(first + second for first in "ABCDEFGHI" for second in "ABCDEFGHIJ")]
TAIL = [1 / rank for rank in range(1, len(COUNTRIES))]
SHARES = [0.42, *(0.58 * share / sum(TAIL) for share in TAIL)]


def invent(rng: random.Random) -> str:
    return "".join(rng.choice("bdfghklmnprstvz") + rng.choice("aeiou") for _ in range(rng.randint(2, 5)))


def networks() -> list[tuple[ipaddress.IPv4Network, str]]:
    rng = random.Random(0)
    starts = sorted(rng.sample(range(11 << 8, 223 << 8), 30_000))
    return [(ipaddress.IPv4Network((start << 16, rng.randint(16, 24))), rng.choice(COUNTRIES)) for start in starts]


def write_database(path: Path) -> None:
    writer = MMDBWriter()
    for network, country in networks():
        writer.insert_network(IPSet([IPNetwork(str(network))]), {"country_code": country})
    writer.to_db_file(str(path))


def write_ranges(path: Path) -> None:
    """The same networks, for peers that cannot read a country database."""
    rows = [(int(network[0]), int(network[-1]), country) for network, country in networks()]
    schema = {"low": pl.UInt32, "high": pl.UInt32, "country": pl.String}
    pl.DataFrame(rows, schema=schema, orient="row").write_parquet(path)


def requests(rng: random.Random) -> list[str]:
    """Request, status, size and referrer, each as often as it is asked for."""
    endings = ["", "/", ".html", ".html?from=feed", ".png", ".png", ".css", ".js"]
    paths = ["/" + "/".join(invent(rng) for _ in range(rng.randint(1, 4))) + rng.choice(endings) for _ in range(1500)]
    lines = []
    for path in rng.choices(paths, [1 / rank for rank in range(1, 1501)], k=10_000):
        status = rng.choices([200, 304, 301, 404, 500], [90, 5, 2, 2, 1])[0]
        size = "-" if status == 304 else int(rng.lognormvariate(9, 1.5))
        referrer = rng.choice(["-", f"https://www.example.com{rng.choice(paths)}"])
        lines.append(f'"GET {path} HTTP/1.1" {status} {size} "{referrer}"')
    return lines


def agent(rng: random.Random) -> str:
    system = rng.choice(["Windows NT 10.0; Win64; x64", "X11; Linux x86_64", "Macintosh; Intel Mac OS X 10_15_7"])
    version = rng.randint(100, 140)
    engine = f"AppleWebKit/537.36 (KHTML, like Gecko) Chrome/{version}.0.0.0 Safari/537.36"
    return f'"Mozilla/5.0 ({system}) {rng.choice([engine, f"Gecko/20100101 Firefox/{version}.0"])}"'


def write_weblog(path: Path, count: int, start: int, days: int, seed: int) -> None:
    rng, known, by_country = random.Random(seed), requests(random.Random(0)), defaultdict(list)
    for network, country in networks():
        by_country[country].append(network)
    homes = [rng.choice(by_country[country]) for country in rng.choices(COUNTRIES, SHARES, k=count // 15 + 1)]
    visitors = [(str(home[rng.randrange(home.num_addresses)]), agent(rng)) for home in homes]
    rows: list[tuple[int, str, str, str]] = []
    while len(rows) < count:
        ip, browser = visitors[int(len(visitors) * rng.random() ** 2)]
        now = start + rng.randrange(days * DAY)
        for _ in range(1 + int(rng.expovariate(1 / 6))):
            request = rng.choice(known)
            if rng.random() < 0.2:  # a long tail of distinct paths
                request = request.replace(" /", f" /item/{int(1e5 * rng.random() ** 3)}/", 1)
            rows.append((now, ip, request, browser))
            now += int(rng.expovariate(1 / 40))
    with path.open("w") as out:
        # A server logs a request when it ends, so lines are only nearly in time order.
        for now, ip, request, browser in sorted(rows[:count], key=lambda row: row[0] + rng.random() * 3):
            stamp = time.strftime("%d/%b/%Y:%H:%M:%S +0000", time.gmtime(now))
            out.write(f"{ip} - - [{stamp}] {request} {browser}\n")
