"""Decimals, nanoseconds and infinities cross unchanged between mrql and other libraries."""

import io
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from math import inf
from pathlib import Path

import duckdb
import mrql
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

NANOS = 1_772_452_800_123_456_789
LONG = Decimal("98765432109876.543210000000000001")
TABLE = pa.table(
    {
        "small": pa.array([Decimal("-0.5"), None, Decimal("99.9")], pa.decimal128(3, 1)),
        "price": pa.array([Decimal("0.10"), Decimal("-9999999999999.99"), None], pa.decimal128(15, 2)),
        "roomy": pa.array([Decimal("0.10"), None, Decimal("-7")], pa.decimal128(38, 2)),
        "long": pa.array([LONG, None, Decimal("-1e-18")], pa.decimal128(38, 18)),
        "id": pa.array([10**30, None, 1], pa.decimal128(38, 0)),
        "prices": pa.array([[Decimal("1.25"), None], [], None], pa.list_(pa.decimal128(20, 2))),
        "at": pa.array([NANOS, -1, None], pa.timestamp("ns", "UTC")),
        "far": pa.array([datetime.min, datetime.max, None], pa.timestamp("us", "UTC")),
        "limit": [inf, -inf, None],
    }
)
TOOK = pa.table({"took": pa.array([1, -NANOS, None], pa.duration("ns"))})


def result(text, *inputs, **options):
    return pa.table(mrql.query(text, *inputs, **options))


def values(text, *inputs, **options):
    return result(text, *inputs, **options).column(0).to_pylist()


@pytest.mark.parametrize("table", [TABLE, TOOK])
def test_frames_cross_unchanged(table):
    assert result("select *", table) == table
    assert mrql.query("select *", pl.DataFrame(table)).to_polars().equals(pl.DataFrame(table))
    pd.testing.assert_frame_equal(mrql.query("select *", table.to_pandas()).to_pandas(), table.to_pandas())
    mrql.query('select * into "t.arrow"', table)
    assert pa.ipc.open_file("t.arrow").read_all() == result("select *", "t.arrow") == table


def test_relations_of_duckdb_cross_unchanged():
    relation = duckdb.sql(
        f"select 0.10::decimal(15, 2) a, {LONG} b, 'inf'::double c, {2**64 - 1}::ubigint d, {10**30}::hugeint e,"
        f" make_timestamp_ns({NANOS}) f"
    )
    found = mrql.query("select *", relation)
    assert duckdb.from_arrow(found).select("a, b, c, d, e").fetchall() == [
        (Decimal("0.1"), LONG, inf, 2**64 - 1, 10**30)
    ]
    assert pa.table(found)["f"][0].value == NANOS


WRITERS = {
    "pyarrow": pq.write_table,
    "no dictionary": lambda table, path: pq.write_table(table, path, use_dictionary=False),
    "no statistics": lambda table, path: pq.write_table(table, path, write_statistics=False),
    "integers": lambda table, path: pq.write_table(table, path, store_decimal_as_integer=True),
    "polars": lambda table, path: pl.DataFrame(table).write_parquet(path),
    "mrql": lambda table, path: mrql.query("select *", table, output=path),
}


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_parquet_crosses_unchanged(write):
    write(TABLE, "in.parquet")
    assert result("select *", "in.parquet") == TABLE
    mrql.query('select * into "out.parquet"', "in.parquet")
    assert pq.read_table("out.parquet") == TABLE
    assert pl.read_parquet("out.parquet").equals(pl.DataFrame(TABLE))
    assert duckdb.sql("select sum(price), max(long) from 'out.parquet'").fetchall() == [
        (Decimal("-9999999999999.89"), LONG)
    ]


@pytest.mark.parametrize("source", [TABLE, "t.parquet"], ids=["frame", "parquet"])
@pytest.mark.parametrize(
    "condition",
    [
        "price == 0.1",
        "price > 0.095",
        "roomy > 0",
        f"long == {LONG}",
        "id > 1",
        'at == "2026-03-02T12:00:00.123456789Z"',
        'at > "2026-03-02T12:00:00.123456Z"',
        'far < "1000-01-01"',
        "`limit` > 1e300",
    ],
)
def test_a_condition_is_exact(source, condition):
    pq.write_table(TABLE, "t.parquet", row_group_size=1)
    assert values(f"where {condition} select small", source) == [Decimal("-0.5")]


@pytest.mark.parametrize("name", ["t.parquet", "t.arrow"])
def test_types_changes_how_decimals_are_read(name):
    mrql.query("select *", TABLE, output=name)
    for column in ["price", "roomy", "long", "id"]:
        stored = TABLE[column].to_pylist()
        assert values(f"select {column}", name, types=f"{column} decimal") == stored
        assert values(f"select {column}", name, types=f"{column} float") == [it and float(it) for it in stored]
    assert values("select long", name, types="long text")[0] == str(LONG)
    with pytest.raises(mrql.Error, match=r"column `price`.* 0\.1, which no int"):
        mrql.query("select price", name, types="price int")


@pytest.mark.parametrize(
    ("ty", "shown"),
    [(pa.uint64(), pa.int64()), (pa.decimal128(12, 0),) * 2, (pa.decimal128(38, 0),) * 2],
    ids=str,
)
def test_whole_numbers_stand_wherever_ints_do(ty, shown):
    table = pa.table({"n": pa.array([2, None], ty)})
    pq.write_table(table, "t.parquet")
    pl.DataFrame(table).write_ipc("t.arrow")
    query = 'limit 1 select a = text(n % 10), b = left("abc", n), c = [5, 6, 7][n], d = date("2026-01-01") + n * 1d'
    for source in [table, "t.parquet", "t.arrow"]:
        assert result(query, source).to_pylist() == [{"a": "2", "b": "ab", "c": 7, "d": date(2026, 1, 3)}]
        assert result("select n", source)["n"].type == shown
        assert pa.types.is_decimal(result("select n", source, types="n decimal")["n"].type)


def test_a_stream_in_a_pipe_keeps_its_digits(command):
    table = pa.table({"h": pa.array([2**64 - 1], pa.uint64()), "d": [LONG]})
    stream = io.BytesIO()
    pl.DataFrame(table).write_ipc_stream(stream)
    for flags in [[], ["--types", "d decimal"]]:
        assert command("run", "-e", "select *", *flags, input=stream.getvalue()).stdout.decode().split() == [
            "h,d",
            f"{2**64 - 1},{LONG}",
        ]


def test_long_integers_of_polars_are_decimals():
    numbers = [1, -2, None, 10**38 - 1]
    frame = pl.DataFrame({"n": pl.Series(numbers, dtype=pl.Int128), "u": pl.Series([5] * 4, dtype=pl.UInt128)})
    frame.write_parquet("t.parquet")
    for source in [frame, "t.parquet"]:
        assert result("select *", source).to_pydict() == {"n": numbers, "u": [5] * 4}
        assert values("where n < 0 select n", source) == [-2]
    with pytest.raises(mrql.Error, match=f"column `n`.*{10**38}"):
        mrql.query("select n", pl.DataFrame({"n": pl.Series([10**38], dtype=pl.Int128)}))


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_a_duration_in_parquet_has_the_unit_of_the_arrow_schema(unit):
    took = pa.array([timedelta(seconds=90)], pa.duration(unit))
    nested = pa.StructArray.from_arrays([[1], took], ["n", "took"])
    pq.write_table(pa.table({"took": took, "s": nested, "all": pa.ListArray.from_arrays([0, 1], took)}), "t.parquet")
    found = result("where took > 1m select took, inner = s.took, n = s.n, item = all[0]", "t.parquet")
    assert found.to_pylist() == [dict.fromkeys(["took", "inner", "item"], timedelta(seconds=90)) | {"n": 1}]


def test_the_fields_of_structs_get_the_common_type_of_their_files():
    for name, price, unit in [("a", Decimal("1.5"), "us"), ("b", LONG, "ns")]:
        fields = [pa.array([price]), pa.array([1], pa.timestamp(unit, "UTC")), pa.array([inf])]
        pq.write_table(pa.table({"s": pa.StructArray.from_arrays(fields, ["price", "at", "x"])}), f"{name}.parquet")
    found = result("select price = s.price, at = s.at, x = s.x", "a.parquet", "b.parquet")
    assert found["price"].to_pylist() == [Decimal("1.5"), LONG]
    assert found["at"].cast(pa.int64()).to_pylist() == [1000, 1]
    assert found["x"].to_pylist() == [inf, inf]


def test_local_times_and_times_of_day_keep_their_nanoseconds():
    table = pa.table({"at": pa.array([NANOS], pa.timestamp("ns")), "clock": pa.array([1], pa.time64("ns"))})
    pq.write_table(table, "t.parquet")
    for source in [table, "t.parquet"]:
        found = result("select *", source, timezone="Europe/Oslo")
        assert found["at"][0].value == NANOS - 3600 * 10**9
        assert found["clock"].to_pylist() == ["00:00:00.000000001"]


@pytest.mark.parametrize("use_dictionary", [False, True])
def test_int96_has_any_year_or_nanoseconds(use_dictionary):
    table = TABLE.select(["at", "far"])
    pq.write_table(table, "t.parquet", use_deprecated_int96_timestamps=True, use_dictionary=use_dictionary)
    assert result("select *", "t.parquet") == table


def test_the_prices_of_a_csv_are_floats_unless_they_are_declared():
    Path("t.csv").write_text("price\n0.1\n0.2\n")
    total = "aggregate total = sum(price)"
    frame = mrql.query(total, "t.csv").to_pandas()
    assert (frame["total"].dtype, frame["total"][0]) == (np.float64, 0.3)
    assert mrql.query(total, "t.csv", types="price decimal").to_pandas()["total"][0] == Decimal("0.3")


@pytest.mark.parametrize(
    ("column", "default", "value"),
    [
        ("long", "0.5", LONG),
        ("price", "0.5", Decimal("0.10")),
        ("price", "0.5", 0.1),
        ("`limit`", "0.5", inf),
        ("`limit`", "1e0", Decimal("Infinity")),
        ("at", "now()", pd.Timestamp(NANOS, tz="Asia/Tokyo")),
        ("at", "now()", np.datetime64(NANOS, "ns")),
        ("took", "1s", pd.Timedelta(1)),
        ("took", "1s", np.timedelta64(1, "ns")),
    ],
    ids=str,
)
def test_a_parameter_keeps_every_digit(column, default, value):
    table = TABLE.append_column("took", TOOK["took"])
    one = f"param x = {default}  where {column} == $x select small"
    any_of = f"param x = [{default}]  where {column} in $x select small"
    assert values(one, table, params={"x": value}) == values(any_of, table, params={"x": [value]}) == [Decimal("-0.5")]


@pytest.mark.parametrize("folder", ["out.parquet", "out.arrow"])
def test_a_folder_of_floats_and_microseconds_takes_decimals_and_nanoseconds_if_it_stays_readable(folder):
    def append(key, price, at):
        mrql.query(
            f'select * into "{folder}" partition by key append', pa.table({"key": [key], "price": price, "at": at})
        )

    nanos = pa.array([NANOS], pa.timestamp("ns", "UTC"))
    append(1, [0.5], [datetime(1970, 1, 1, tzinfo=UTC)])
    append(2, [Decimal("19.99")], nanos)
    found = result("select price, at", folder)
    assert found["price"].to_pylist() == [0.5, 19.99]
    assert found["at"].cast(pa.int64()).to_pylist() == [0, NANOS]

    folder = f"far-{folder}"
    append(1, [0.5], [datetime(9999, 12, 31, tzinfo=UTC)])
    with pytest.raises(mrql.Error, match=r"column `at` has nanoseconds.*2262"):
        append(2, [0.5], nanos)
    assert values("count", folder) == [1]
