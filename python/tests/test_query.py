"""What `query` takes, returns and raises."""

import gc
import pickle
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from pathlib import Path

import duckdb
import mrql
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

TOTALS = "group by city aggregate total = sum(amount)"
EXPECTED = [{"city": "Oslo", "total": 35}, {"city": "Rome", "total": 20}]


def rows(*arguments, **more):
    return pa.table(mrql.query(*arguments, **more)).to_pylist()


def test_each_library_takes_the_same_result():
    result = mrql.query(TOTALS, Path("sales.csv"))
    assert (result.columns, result.num_rows, result.profile["rows_read"]) == (["city", "total"], 2, 3)
    assert pa.table(result).to_pylist() == EXPECTED
    assert pl.DataFrame(result).to_dicts() == result.to_polars().to_dicts() == EXPECTED
    assert result.to_pandas().to_dict("records") == EXPECTED
    assert duckdb.sql("select sum(total) from result").fetchall() == [(55,)]
    assert rows("where total > 0", result) == EXPECTED


def test_a_result_is_shared_and_outlives_its_object():
    result = mrql.query("select city, amount", "sales.csv")
    first, second = pa.table(result), pa.table(result)
    del result
    gc.collect()
    for name in first.column_names:
        assert first[name].chunk(0).buffers()[-1].address == second[name].chunk(0).buffers()[-1].address
    assert first["city"].to_pylist() == ["Oslo", "Rome", "Oslo"]


def test_batches_have_all_rows_in_order():
    numbers = pa.table({"n": range(200_000)})
    batches = list(mrql.query("derive t = text(n)", numbers, threads=4))
    assert len(batches) > 1 and sum(batch.num_rows for batch in batches) == 200_000
    whole = pa.Table.from_batches([pa.record_batch(batch) for batch in batches])
    assert whole["n"].equals(numbers["n"]) and whole["t"].equals(numbers["n"].cast(pa.string()))
    assert batches[0].to_polars()["n"][0] == 0


def test_few_rows_from_many_chunks_make_few_batches():
    slivers = pa.Table.from_batches(pa.table({"n": range(1000)}).to_batches(10))
    result = mrql.query("where n % 2 == 0", slivers)
    assert len(list(result)) < 5 and pa.table(result)["n"].to_pylist() == list(range(0, 1000, 2))


def test_an_empty_result_has_its_types():
    result = mrql.query("where amount > 99", "sales.csv")
    assert pa.table(result).schema == pa.schema({"city": pa.string(), "amount": pa.int64()})
    assert list(result) == [] and result.to_polars().shape == (0, 2)
    assert rows("count", result) == [{"count": 0}]


def test_results_with_into_go_to_their_files():
    result = mrql.query('from csv("sales.csv") count into "count.csv"')
    assert Path("count.csv").read_text() == "count\n3\n"
    assert (result.columns, result.num_rows) == ([], 0) and "0 rows" in repr(result)


@pytest.mark.parametrize("name", ["count.html.gz", "count.orc"])
def test_a_name_of_no_format_that_the_library_writes_is_refused(name):
    with pytest.raises(mrql.QueryError, match=name):
        mrql.query(f'from csv("sales.csv") count into "{name}"')
    assert not Path(name).exists()


def test_formulas_are_guarded_unless_the_query_is_verbatim():
    text, frame = 'select t into "out.csv"', pa.table({"t": ["=1"]})
    with pytest.warns(mrql.RunWarning, match="out.csv"):
        mrql.query(text, frame)
    assert Path("out.csv").read_text() == "t\n'=1\n"
    assert pa.table(mrql.query("select t", "out.csv")).to_pylist() == [{"t": "=1"}]
    mrql.query(text, frame, verbatim=True)
    assert Path("out.csv").read_text() == "t\n=1\n"


@pytest.mark.parametrize("read", [pl.read_csv, pd.read_csv, duckdb.read_csv, lambda path: pa.table(pl.read_csv(path))])
def test_a_frame_of_each_library_is_an_input(read):
    assert rows(TOTALS, read("sales.csv")) == EXPECTED
    assert rows(f"from sales {TOTALS}", inputs={"sales": read("sales.csv")}) == EXPECTED


def test_a_frame_replaces_a_file_of_any_format():
    text = 'source s = csv("gone.csv", delimiter: ";")  from s count'
    assert rows(text, inputs={"s": [pa.table({"a": [1]}), pa.table({"a": [2.5]})]}) == [{"count": 2}]


def once(table):
    return pa.RecordBatchReader.from_batches(table.schema, iter(table.to_batches(1)))


def test_a_stream_can_be_read_twice():
    text = "let both = from t union t  from both join t on k count"
    assert rows(text, inputs={"t": once(pa.table({"k": [1, 2, 3]}))}) == [{"count": 6}]


def test_a_stream_survives_a_restart():
    Path("late.csv").write_text("k,v\n" + "1,1\n" * 100_000 + "2,0.5\n")
    names = once(pa.table({"k": [1, 2], "name": ["a", "b"]}))
    text = "from late join names on k group by name aggregate s = sum(v)"
    assert rows(text, inputs={"late": "late.csv", "names": names}) == [{"name": "a", "s": 1e5}, {"name": "b", "s": 0.5}]


def test_a_stream_that_fails_is_an_error():
    def batches():
        yield pa.record_batch({"n": [1]})
        raise OSError("the disk is gone")

    with pytest.raises(mrql.Error, match="<frame>.*the disk is gone"):
        mrql.query("count", pa.RecordBatchReader.from_batches(pa.schema({"n": pa.int64()}), batches()))


@pytest.mark.parametrize(
    ("files", "error", "words"),
    [
        ([5], TypeError, "int"),
        ([[]], ValueError, "empty"),
        ([], mrql.QueryError, "no path"),
        (["gone.csv"], mrql.Error, "gone.csv"),
        ([pa.chunked_array([[1]])], mrql.Error, "table"),
        (["sales.csv", pa.table({"a": [1]})], mrql.QueryError, "union"),
    ],
)
def test_what_is_no_input_is_refused(files, error, words):
    with pytest.raises(error, match=words):
        mrql.query("count", *files)


@pytest.mark.parametrize(
    ("default", "value", "expected"),
    [
        ('""', '" or true or "\n# $x', None),
        ("0", -(2**63), None),
        ("0.5", 1e-300, None),
        ("0.5", 3, 3.0),
        ("0.5", Decimal("1.25"), 1.25),
        ("false", True, None),
        ('date("2020-01-01")', date(2026, 3, 2), None),
        ("now()", datetime(2026, 3, 2, 1, 2, 3, 4, timezone(timedelta(hours=-7))), None),
        ("now()", datetime(2026, 3, 2, 12), datetime(2026, 3, 2, 11, tzinfo=UTC)),
        ("1s", timedelta(days=-3, microseconds=1), None),
        ('["a"]', ['"],', None, "é"], None),
        ("[1]", {7}, [7]),
        ('[date("2020-01-01")]', (date(2026, 3, 2),), [date(2026, 3, 2)]),
        ("1", None, None),
    ],
)
def test_a_parameter_is_a_value(default, value, expected):
    text = f"param x = {default}  select x = $x limit 1"
    found = rows(text, "sales.csv", params={"x": value}, timezone="Europe/Berlin")
    assert found == [{"x": value if expected is None else expected}]


@pytest.mark.parametrize(
    ("params", "error"),
    [
        ({"x": "1 or true"}, mrql.QueryError),
        ({"x": 2**63}, mrql.QueryError),
        ({"y": 1}, mrql.QueryError),
        ({"y": None}, mrql.QueryError),
        ({"x": object()}, TypeError),
        ({"x": float("nan")}, ValueError),
    ],
)
def test_a_wrong_parameter_is_refused(params, error):
    with pytest.raises(error):
        mrql.query("param x = 0  where amount > $x", "sales.csv", params=params)


def test_options_are_the_flags_of_the_command():
    assert rows("limit 1", "sales.csv", types="amount text", memory="16M", threads=1)[0]["amount"] == "5"
    mrql.query("count by city", "sales.csv", no_history=True, strict=False, timezone=None, memory=2**26)
    with pytest.raises(mrql.QueryError, match="threads"):
        mrql.query("count", "sales.csv", threads=0)
    with pytest.raises(TypeError, match="timezone"):
        mrql.query("count", "sales.csv", time_zone="UTC")


def test_a_mistake_has_its_span_in_characters_and_a_hint():
    text = 'where city != "Tromsø 🌍" select amont'
    with pytest.raises(mrql.QueryError) as raised:
        mrql.query(text, "sales.csv")
    for error in [raised.value, pickle.loads(pickle.dumps(raised.value))]:
        assert text[slice(*error.span)] == "amont" and "`amount`" in error.hint and text in str(error)


def test_skipped_rows_are_a_warning_at_the_call():
    Path("bad.csv").write_text("a,b\n1,2\n1,2,3\n")
    with pytest.warns(mrql.RunWarning, match="skipped 1 bad row") as warned:
        assert rows("count", "bad.csv", bad_rows="skip") == [{"count": 1}]
    assert warned[0].filename == __file__
    with pytest.raises(mrql.Error, match="strict") as raised:
        mrql.query("count", "bad.csv", bad_rows="skip", strict=True)
    assert not isinstance(raised.value, mrql.QueryError) and raised.value.span is None


def test_a_failed_assert_raises_with_the_result():
    with pytest.raises(mrql.AssertionFailed, match="amount < 10") as raised:
        mrql.query("assert amount < 10", "sales.csv")
    assert raised.value.result.num_rows == 3
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)


def test_numpys_values_keep_their_units():
    given = {"wait": np.timedelta64(5 * 10**9, "ns"), "flag": np.True_}
    text = "param wait = 1s  param flag = false  select same = $wait == 5s, flag = $flag limit 1"
    assert rows(text, "sales.csv", params=given) == [{"same": True, "flag": True}]


def test_explain_gives_the_plan_of_the_command(command):
    assert mrql.explain(TOTALS, "sales.csv") + "\n" == command("explain", "-e", TOTALS, "sales.csv").stdout.decode()


def test_a_table_shows_text_as_text():
    frame = pa.table({"<b>": ["<script>&\x1b", "x" * 500] + [None] * 1000})
    result = mrql.query("limit 2000", frame)
    page = result._repr_html_()
    assert "<th>&lt;b&gt;</th>" in page and "&lt;script&gt;&amp;" in page and "<script" not in page
    assert page.count("<tr>") == 21 and "20 of 1,002 rows, 1 column" in page and "x" * 100 not in page
    assert "\x1b" not in page + repr(result)
    assert repr(mrql.query(TOTALS, "sales.csv")) == "city  total\nOslo  35\nRome  20\n2 rows, 2 columns"


def test_it_needs_no_other_package():
    script = "import mrql; print(mrql.query('count', 'sales.csv'))"
    assert subprocess.check_output([sys.executable, "-S", "-c", script], text=True).startswith("count\n3\n")


def test_since_and_until_filter_the_first_source(tmp_path):
    log = tmp_path / "app.log"
    log.write_text("".join(f"2026-03-02 10:0{minute}:00 INFO step {minute}\n" for minute in range(4)))
    found = rows("select message", log, since="2026-03-02 10:01", until="2026-03-02 10:03")
    assert found == [{"message": "step 1"}, {"message": "step 2"}]
    with pytest.raises(mrql.QueryError, match="`since` takes a time"):
        rows("count", log, since="soon")
