"""Spells Python's values as `--set` takes them. They are read as values, and never become a part of the query's text."""

import json
import math
import numbers
import os
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from typing import Any


def spell(value: object) -> str:
    plain = _plain(value)
    return plain if isinstance(plain, str) else json.dumps(plain, allow_nan=False)


def _plain(value: object) -> object:
    """`value` as something that JSON has."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_plain(item) for item in value]
    # NumPy's duration passes for an integer, whatever its unit.
    kind = getattr(getattr(value, "dtype", None), "kind", None)
    if kind in ("m", "M"):
        return _plain_numpy_time(value)
    if isinstance(value, bool) or kind == "b":
        return bool(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real):
        number = float(value)
        return json.dumps(number) if math.isinf(number) else number
    if isinstance(value, Decimal):
        return f"{value:f}"
    if isinstance(value, datetime) and value.utcoffset() is not None:
        return value.astimezone(timezone.utc).isoformat()
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, timedelta):
        # That of pandas may have nanoseconds.
        return _seconds(1000 * (value // timedelta(microseconds=1)) + getattr(value, "nanoseconds", 0))
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, (set, frozenset)):
        return _plain(sorted(value, key=str))
    raise TypeError(f"a parameter cannot be of type {type(value).__name__}")


def _plain_numpy_time(value: Any) -> object:
    """A `datetime64` or a `timedelta64`, which may be finer than Python's own types."""
    kind = value.dtype.kind
    micros = value.astype(f"{kind}8[us]")
    if micros.item() is None:
        raise ValueError("a parameter cannot be NaT")
    if micros == value:
        return _plain(micros.item())
    nanos = value.astype(f"{kind}8[ns]")
    return _seconds(nanos.item()) if kind == "m" else str(nanos)


def _seconds(nanos: int) -> str:
    return format(Decimal(f"{nanos}e-9"), "f")
