"""Writes the sample data in this folder. Every visitor, user and order is invented."""

import json
import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

HERE = Path(__file__).parent
START = datetime(2026, 3, 2, tzinfo=UTC)

# The first two bytes of a block that the registries list under each country, and its share of visits.
NETWORKS = {"12.34": 42, "53.10": 14, "25.60": 11, "133.20": 9, "90.40": 8, "177.20": 7, "117.200": 6, "47.54": 3}
PAGES = {"/": 30, "/docs": 18, "/docs/install": 12, "/blog/skew": 12, "/pricing": 8, "/search?q=joins": 5, "/old": 2}
ASSETS = ["/style.css", "/app.js", "/logo.png"]
AGENTS = {
    "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0": 4,
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/138.0 Safari/537.36": 6,
    "ExampleBot/1.0 (+https://example.org/bot)": 1,
}
PRODUCTS = {"tea": ("drinks", 3.5), "coffee": ("drinks", 6.0), "milk": ("dairy", 1.25), "butter": ("dairy", 2.75)}
PRODUCTS |= {"bread": ("bakery", 2.5), "scone": ("bakery", 1.5), "jam": ("pantry", 3.25)}
GOES_WITH = {"tea": "scone", "coffee": "milk", "bread": "butter", "scone": "jam"}
USERS = ["ana", "bo", "cy", "dee", "eli", "fay"]
SQL_TRACE = "java.sql.SQLTimeoutException: no answer\n\tat shop.Orders.save(Orders.java:41)"
MAIL_TRACE = "shop.MailException: not sent\n\tat shop.Mail.send(Mail.java:17)\nCaused by: java.net.ConnectException"


def pick(rng: random.Random, weights: dict[str, int]) -> str:
    return rng.choices(list(weights), list(weights.values()))[0]


def in_order(lines: list[tuple[datetime, str]]) -> list[str]:
    return [line for _, line in sorted(lines, key=lambda entry: entry[0])]


def access_log(rng: random.Random) -> list[str]:
    visitors = [
        (f"{pick(rng, NETWORKS)}.{rng.randrange(256)}.{rng.randrange(1, 255)}", pick(rng, AGENTS)) for _ in range(90)
    ]
    lines = []
    for _ in range(170):
        ip, agent = rng.choice(visitors)
        time, referrer = START + timedelta(seconds=rng.randrange(8 * 3600)), rng.choice(["-", "https://example.org/"])
        for _ in range(1 + int(rng.expovariate(0.4))):
            page = pick(rng, PAGES)
            for url in [page, *rng.sample(ASSETS, rng.randrange(2))]:
                status = 404 if url == "/old" else 500 if rng.random() < 0.03 else 200
                size = rng.randrange(300, 9000) if status == 200 else 160
                stamp = f"{time:%d/%b/%Y:%H:%M:%S} +0000"
                lines.append((time, f'{ip} - - [{stamp}] "GET {url} HTTP/1.1" {status} {size} "{referrer}" "{agent}"'))
            time, referrer = time + timedelta(seconds=rng.randrange(5, 400)), f"https://example.com{page}"
    return in_order(lines)


def events(rng: random.Random) -> list[str]:
    lines = []
    for user in range(1, 61):
        joined = START + timedelta(days=rng.randrange(14), seconds=rng.randrange(80_000))
        for week in [0, *(week for week in (1, 2) if rng.random() < 0.6 / week)]:
            time = joined + timedelta(weeks=week)
            for step, typical in [("view", 40), ("cart", 90), ("buy", 300)][: rng.choices([1, 2, 3], [5, 3, 2])[0]]:
                time += timedelta(seconds=rng.randrange(10, 300))
                event: dict[str, object] = {"time": f"{time:%Y-%m-%dT%H:%M:%SZ}", "user": {"id": user}, "event": step}
                event |= {"endpoint": f"/api/{step}", "ms": round(typical * rng.lognormvariate(0, 0.6), 1)}
                lines.append((time, json.dumps(event)))
    return in_order(lines)


def auth_log(rng: random.Random) -> list[str]:
    tries = [(rng.randrange(86_400), f"192.0.2.{rng.randrange(1, 30)}", rng.random() < 0.8) for _ in range(60)]
    for ip, start, count in [("203.0.113.7", 9_000, 14), ("198.51.100.23", 61_000, 7)]:
        tries += [(start + 6 * at + rng.randrange(4), ip, False) for at in range(count)]
    lines = []
    for second, ip, accepted in tries:
        time, outcome = START + timedelta(seconds=second), "Accepted" if accepted else "Failed"
        message = f"{outcome} password for deploy from {ip} port {rng.randrange(30_000, 60_000)} ssh2"
        lines.append((time, f"{time:%b %e %H:%M:%S} web1 sshd[{rng.randrange(900, 9000)}]: {message}"))
    return in_order(lines)


def shop_log(rng: random.Random) -> list[str]:
    """A Java service, in logback's usual layout."""
    lines = []
    for _ in range(90):
        time, order = START + timedelta(milliseconds=rng.randrange(2 * 86_400_000)), rng.randrange(1000, 9999)
        entries = {
            f"INFO  [http-{order % 4}] shop.Orders - order {order} placed by {rng.choice(USERS)}": 12,
            f"WARN  [http-{order % 4}] shop.Stock - only {order % 5} left of item {order % 70}": 3,
            f"ERROR [http-{order % 4}] shop.Orders - could not save order {order}\n{SQL_TRACE}": 3,
            f"ERROR [mail-1] shop.Mail - no receipt sent to {rng.choice(USERS)}\n{MAIL_TRACE}": 2,
        }
        if time >= START + timedelta(hours=38):
            entries[f"ERROR [http-1] shop.Cards - gateway refused card after {order % 900} ms"] = 6
        lines.append((time, f"{time:%F %T},{time.microsecond // 1000:03} {pick(rng, entries)}"))
    return in_order(lines)


def proxy_log(rng: random.Random) -> list[str]:
    """The error log of nginx."""
    lines = []
    for request in range(24):
        time = START + timedelta(hours=rng.choice([9, 40]), seconds=rng.randrange(200))
        level, message = rng.choice([("error", "upstream timed out"), ("warn", "response is buffered to a file")])
        lines.append((time, f"{time:%Y/%m/%d %T} [{level}] 7#7: *{request} {message}, client: 192.0.2.{request}"))
    return in_order(lines)


def orders(rng: random.Random) -> list[str]:
    lines = ["order,item,quantity"]
    for order in range(1, 81):
        items = set(rng.sample(list(PRODUCTS), rng.randrange(1, 3)))
        items |= {GOES_WITH[item] for item in sorted(items) if item in GOES_WITH and rng.random() < 0.7}
        lines += [f"{order},{item},{rng.randrange(1, 4)}" for item in sorted(items)]
    return lines


def checkout(rng: random.Random) -> list[str]:
    """An hour in which a new version, which two of four hosts get at 14:20, loses half of its requests."""
    lines = []
    for number in range(360):
        moment = START + timedelta(hours=14, seconds=10 * number)
        host = f"web-{rng.randint(1, 4)}"
        is_new = moment.minute >= 20 and host >= "web-3"
        fails = is_new and rng.random() < 0.5
        event = {
            "time": f"{moment:%FT%TZ}",
            "level": "error" if fails else "info",
            "host": host,
            "version": "2.4.1" if is_new else "2.4.0",
            "http": {"path": f"/orders/{rng.randrange(100, 999)}", "status": 503 if fails else 200},
            "message": f"no connection pool=main waited={rng.randrange(900, 999)}" if fails else "ok",
        }
        lines.append(json.dumps(event, separators=(",", ":")))
    return lines


def main() -> None:
    products = ["item,category,price", *(f"{item},{kind},{price}" for item, (kind, price) in PRODUCTS.items())]
    files = {"access.log": access_log, "events.jsonl": events, "auth.log": auth_log, "orders.csv": orders}
    files |= {"services/shop.log": shop_log, "services/proxy.log": proxy_log, "checkout.jsonl": checkout}
    (HERE / "services").mkdir(exist_ok=True)
    for name, lines in [("products.csv", products), *((name, make(random.Random(1))) for name, make in files.items())]:
        (HERE / name).write_text("".join(f"{line}\n" for line in lines))


if __name__ == "__main__":
    main()
