"""Every type that Arrow libraries produce, in frames, files and pipes."""

import gzip
import io
import json
import uuid
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import duckdb
import mrql
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)
TEXTS = ["", "é", "twelve bytes", "more than twelve bytes, with ü"]
AMOUNTS = [None, Decimal("0.10"), Decimal("1e25"), Decimal("0.10")]
LONG = "1.00000000000000000001"
ID = uuid.UUID(int=2**100 + 5)


def case(ty, stored, read=None):
    return pytest.param(pa.array([None, *stored, None], ty), [None, *(read or stored), None], id=str(ty))


def encoded(encode, name):
    values = [None, "a", "a", "é", None]
    return pytest.param(encode(pa.array(values)), values, id=name)


CASES = [
    case(pa.null(), [None]),
    case(pa.bool_(), [True, False]),
    *(case(getattr(pa, f"int{bits}")(), [-(2 ** (bits - 1)), 2 ** (bits - 1) - 1]) for bits in [8, 16, 32, 64]),
    *(case(getattr(pa, f"uint{bits}")(), [0, min(2**bits, 2**63) - 1]) for bits in [8, 16, 32, 64]),
    *(case(ty, [-1.5, float("nan")], [-1.5, None]) for ty in [pa.float16(), pa.float32(), pa.float64()]),
    *(case(ty, [float("inf"), float("-inf")]) for ty in [pa.float16(), pa.float32(), pa.float64()]),
    case(pa.uint64(), [7, 2**64 - 1], [Decimal(7), Decimal(2**64 - 1)]),
    *(case(ty(9, 2), [Decimal("-1234.56")]) for ty in [pa.decimal32, pa.decimal64, pa.decimal128, pa.decimal256]),
    case(pa.decimal128(38, 0), [Decimal(-7)]),
    case(pa.decimal128(38, 0), [Decimal(1 - 10**38)]),
    case(pa.decimal128(38, 10), [Decimal("1e25")]),
    case(pa.decimal128(5, -2), [Decimal("1200")]),
    case(pa.decimal256(70, 1), [Decimal("-2.5")]),
    case(pa.decimal256(76, 38), [Decimal("-1234.5")]),
    case(pa.list_(pa.decimal128(30, 2)), [[Decimal("0.10"), None, Decimal("1e25")]]),
    case(pa.map_(pa.string(), pa.decimal128(30, 20)), [[("a", Decimal(LONG))]], [f'{{"a":{LONG}}}']),
    *(case(ty, [date(1969, 12, 31), date(2026, 3, 2)]) for ty in [pa.date32(), pa.date64()]),
    *(case(pa.timestamp(unit, "Asia/Tokyo"), [NOON]) for unit in ["s", "ms", "us", "ns"]),
    *(case(pa.timestamp(unit), [datetime(2026, 3, 2, 13)], [NOON]) for unit in ["s", "ns"]),
    *(case(pa.duration(unit), [timedelta(seconds=-90)]) for unit in ["s", "ms", "us", "ns"]),
    *(case(ty, [time(1, 2, 3)], ["01:02:03"]) for ty in [pa.time32("s"), pa.time32("ms"), pa.time64("ns")]),
    case(pa.month_day_nano_interval(), [(0, -2, 3000)], [timedelta(days=-2, microseconds=3)]),
    *(case(ty, TEXTS) for ty in [pa.string(), pa.large_string(), pa.string_view()]),
    *(case(ty, [b"ab", b"\xff!"], ["ab", "\\xff!"]) for ty in [pa.binary(), pa.large_binary(), pa.binary(2)]),
    case(pa.binary_view(), [text.encode() for text in TEXTS], TEXTS),
    case(pa.uuid(), [ID.bytes], [str(ID)]),
    case(pa.bool8(), [0, 2], [False, True]),
    case(pa.json_(), ['{"a":1}']),
    *(case(ty(pa.int32()), [[1, None], [], [3]]) for ty in [pa.list_, pa.large_list, pa.list_view, pa.large_list_view]),
    case(pa.list_(pa.string(), 2), [["a", None], ["b", "c"]]),
    case(pa.list_(pa.list_(pa.date32())), [[[date(2026, 3, 2)], None]]),
    case(pa.list_(pa.dictionary(pa.int8(), pa.string())), [["a", "b", "a"]]),
    case(pa.struct({"a": pa.uint8(), "b": pa.list_(pa.string())}), [{"a": 1, "b": ["x"]}], ['{"a":1,"b":["x"]}']),
    case(pa.map_(pa.int16(), pa.string()), [[(1, "x")], []], ['{"1":"x"}', "{}"]),
    *(case(pa.dictionary(keys, pa.string()), [*TEXTS, "é"]) for keys in [pa.int8(), pa.uint32(), pa.int64()]),
    case(pa.dictionary(pa.int32(), pa.float64()), [0.5, 0.5]),
    pytest.param(pa.array(AMOUNTS).dictionary_encode(), AMOUNTS, id="a dictionary of decimals"),
    encoded(lambda values: values.dictionary_encode("encode"), "a null in a dictionary"),
    encoded(lambda values: pa.RunEndEncodedArray.from_arrays([1, 3, 4, 5], values.take([0, 1, 3, 4])), "runs"),
]


def saved(table, new=pa.ipc.new_file, rows=None, **options):
    out = io.BytesIO()
    with new(out, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, rows)
    return out.getvalue()


def column(text, *files, **options):
    table = pa.table(mrql.query(text, *files, timezone="Europe/Berlin", **options))
    table.validate(full=True)
    return table["v"].to_pylist()


@pytest.mark.parametrize(("array", "expected"), CASES)
def test_a_type_is_read(array, expected):
    table = pa.table({"n": range(len(array)), "v": array})
    Path("t.arrow").write_bytes(saved(table))
    assert column("select v", table) == column("select v", "t.arrow") == expected
    assert column("select v", table.slice(2)) == expected[2:]
    assert column("where n % 2 == 1 select v", table) == expected[1::2]
    mrql.query('select v into "out.arrow"', table, timezone="Europe/Berlin")
    assert pa.ipc.open_file("out.arrow").read_all()["v"].to_pylist() == column("select v", "out.arrow") == expected


POLARS = pl.DataFrame(
    {
        "null": [None, None],
        "nulls": [[None], []],
        "category": pl.Series(["b", None], dtype=pl.Categorical),
        "enum": pl.Series(["y", "x"], dtype=pl.Enum(["x", "y"])),
        "array": pl.Series([[1, 2], None], dtype=pl.Array(pl.UInt8, 2)),
        "struct": [{"a": "long enough to leave its view", "b": None}, None],
        "zoned": pl.Series([NOON, None]).dt.convert_time_zone("America/Lima"),
    }
)
POLARS_READ = {
    "null": [None, None],
    "nulls": [[None], []],
    "category": ["b", None],
    "enum": ["y", "x"],
    "array": [[1, 2], None],
    "struct": ['{"a":"long enough to leave its view","b":null}', None],
    "zoned": [NOON, None],
}


def test_frames_of_polars_pandas_and_duckdb_are_read():
    def read(frame):
        return pa.table(mrql.query("limit 9", frame)).to_pydict()

    assert read(POLARS) == POLARS_READ
    assert read(POLARS[1:]) == {name: values[1:] for name, values in POLARS_READ.items()}
    frame = pd.DataFrame(
        {"c": pd.Categorical(["a", None]), "i": pd.array([None, 1]), "d": pd.to_timedelta([1, None], "s")}
    )
    assert read(frame) == {"c": ["a", None], "i": [None, 1], "d": [timedelta(seconds=1), None]}
    relation = duckdb.sql(
        f"select 5::hugeint h, 1.25 d, '{ID}'::uuid u, interval 36 hour i, 'b'::enum('a', 'b') e, map {{'k': [1]}} m,"
        " timestamptz '2026-03-02 12:00:00+00' t, null n"
    )
    values = [5, Decimal("1.25"), str(ID), timedelta(hours=36), "b", '{"k":[1]}', NOON, None]
    assert read(relation) == {name: [value] for name, value in zip("hduiemtn", values, strict=True)}


@pytest.mark.parametrize(
    ("frame", "words"),
    [
        (lambda: duckdb.sql("select 1 n, union_value(a := 1) v"), "type union"),
        (lambda: duckdb.sql("select 1 n, interval 1 month v"), "month"),
        (lambda: pd.DataFrame({"n": [1], "v": pd.period_range("2026-03", periods=1, freq="M")}), "pandas.period"),
        (lambda: pa.table({"n": [1], "v": pa.array([10**38], pa.decimal256(50))}), f"{10**38}.*`types:`"),
        (lambda: pa.table({"n": [1], "v": pa.array([2**62], pa.timestamp("s", "UTC"))}), "no time can hold"),
    ],
)
def test_a_column_that_cannot_be_read_is_named_if_it_is_used(frame, words):
    with pytest.raises(mrql.Error, match=f"column `v`.*{words}"):
        mrql.query("select v", frame())
    assert column("select v = n", frame()) == [1]


def test_a_type_outside_arrow_is_refused_with_its_column():
    with pytest.raises(mrql.Error, match="column `v`.*_pli128"):
        mrql.query("count", pl.DataFrame({"v": pl.Series([[1]], dtype=pl.List(pl.Int128))}))


def test_types_widens_a_large_unsigned_number():
    frame = pa.table({"v": pa.array([2**64 - 1], pa.uint64())})
    assert column("select v", frame, types="v text") == [str(2**64 - 1)]


def test_text_that_is_not_utf8_is_escaped():
    assert column("select v", pa.table({"v": pa.array([b"ok", b"\xc3"]).view(pa.string())})) == ["ok", "\\xc3"]


def test_json_stays_json_from_one_query_to_the_next():
    first = mrql.query("select s", pa.table({"s": [{"a": {"b": 7}}]}))
    assert column("select v = int(s.a.b)", first) == [7]
    assert json.loads(first.to_polars()["s"][0]) == {"a": {"b": 7}}


ROWS = 3000
TABLE = pa.table({"n": range(ROWS), "k": pa.array([f"k{n % 3}" for n in range(ROWS)]).dictionary_encode()})
SUMS = "where n >= 3 group by k aggregate s = sum(n)"
SUMMED = ("k,s\n" + "".join(f"k{k},{sum(range(3 + k, ROWS, 3))}\n" for k in range(3))).encode()


def by_polars(write, **options):
    out = io.BytesIO()
    write(pl.DataFrame(TABLE), out, **options)
    return out.getvalue()


FORMS = {
    "file": lambda: saved(TABLE, rows=700),
    "lz4": lambda: saved(TABLE, rows=700, compression="lz4"),
    "zstd": lambda: saved(TABLE, compression="zstd"),
    "stream": lambda: saved(TABLE, pa.ipc.new_stream, 700),
    "compressed stream": lambda: saved(TABLE, pa.ipc.new_stream, 700, compression="zstd"),
    "two streams": lambda: saved(TABLE[:9], pa.ipc.new_stream) + saved(TABLE[9:], pa.ipc.new_stream),
    "gzip of a stream": lambda: gzip.compress(saved(TABLE, pa.ipc.new_stream, 700)),
    "gzip of a file": lambda: gzip.compress(saved(TABLE, rows=700)),
    "polars file": lambda: by_polars(pl.DataFrame.write_ipc, compression="lz4"),
    "polars stream": lambda: by_polars(pl.DataFrame.write_ipc_stream),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_each_form_is_recognised_in_a_file_and_in_a_pipe(form, command):
    Path("nameless").write_bytes(form())
    assert command("run", "-e", SUMS, "nameless").stdout == SUMMED
    assert command("run", "-e", SUMS, input=form()).stdout == SUMMED


def test_dictionaries_change_within_a_stream():
    batches = [pa.record_batch({"v": pa.array(list(words)).dictionary_encode()}) for words in ["ab", "abc", "x"]]
    Path("t.arrows").write_bytes(saved(pa.Table.from_batches(batches), pa.ipc.new_stream, emit_dictionary_deltas=True))
    assert column('where v != "b"', "t.arrows", threads=1) == list("aacx")


def test_a_long_record_batch_in_a_pipe_is_read_once(command):
    stream = saved(pa.table({"n": pa.repeat(1, 4_500_000)}), pa.ipc.new_stream)
    assert command("run", "-e", "count by n", input=stream).stdout == b"n,count\n1,4500000\n"


def test_a_pipe_gets_a_stream_and_a_file_its_footer(command):
    stream = command("run", "-e", "select n, k", "-f", "arrow", input=saved(TABLE)).stdout
    expected = TABLE.to_pydict()
    assert pa.ipc.open_stream(stream).read_all().to_pydict() == expected
    assert pl.read_ipc_stream(stream).to_dict(as_series=False) == expected
    command("run", "-e", "select n, k", "-o", "t.feather", input=stream)
    assert pl.read_ipc("t.feather").to_dict(as_series=False) == pd.read_feather("t.feather").to_dict("list") == expected


def test_a_frame_goes_through_partitioned_folders_of_arrow():
    mrql.query('limit 9 into "out.arrow" partition by k', TABLE)
    assert column('where k == "k1" select v = n', "out.arrow") == [1, 4, 7]
    assert pl.read_ipc(next(Path("out.arrow/k=k2").glob("*.arrow")))["n"].to_list() == [2, 5, 8]
