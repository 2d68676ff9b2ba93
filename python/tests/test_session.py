"""What Python shares with the command: query files, pages, incremental runs and `describe`."""

import json
from pathlib import Path

import mrql
import pyarrow as pa
import pytest


def rows(result):
    return pa.table(result).to_pylist()


def test_a_query_file_finds_its_paths_beside_itself():
    Path("reports").mkdir()
    Path("reports/towns.csv").write_text("town\nLund\nBath\n")
    file = Path("reports/count.mr")
    file.write_text('\ufeffparam not_in = ""  from csv("towns.csv") where town != $not_in count')
    assert rows(mrql.query(file, params={"not_in": "Bath"})) == [{"count": 1}]
    assert "(csv): town" in mrql.explain(file)


def test_an_error_names_the_query_file():
    Path("wrong.mr").write_text("count by ctiy")
    with pytest.raises(mrql.QueryError, match="wrong.mr") as raised:
        mrql.query(Path("wrong.mr"), "sales.csv")
    assert raised.value.span == (9, 13)
    with pytest.raises(mrql.QueryError, match="cannot read the query gone.mr"):
        mrql.query(Path("gone.mr"))
    with pytest.raises(mrql.QueryError, match=r"pathlib\.Path"):
        mrql.query("wrong.mr", "sales.csv")


def test_an_output_never_replaces_the_query_or_an_input():
    Path("query").write_text("count")
    for output in ["query", "sales.csv"]:
        before = Path(output).read_text()
        with pytest.raises(mrql.QueryError, match="also an input"):
            mrql.query(Path("query"), "sales.csv", output=output)
        assert Path(output).read_text() == before


def test_output_takes_the_result():
    assert mrql.query("count", "sales.csv", output=Path("count.jsonl")).columns == []
    assert Path("count.jsonl").read_text() == '{"count":3}\n'


def test_a_page_is_that_of_the_command(command):
    def body(name):
        return Path(name).read_text().split("</header>")[1]

    text = 'source s = csv("sales.csv")\n## Cities\nfrom s count by city\n## All\nfrom s count'
    mrql.query(text, output="ours.html", with_query=True)
    command("run", "-e", text, "-o", "theirs.html", "--with-query")
    assert body("ours.html") == body("theirs.html") and "Cities" in body("ours.html")
    mrql.query('count by city into "into.html"', pa.table({"city": ["Lund"]}))
    assert "Lund" in body("into.html") and "count by" not in body("into.html")


def test_an_incremental_run_reads_only_what_is_new(command):
    Path("days").mkdir()
    for day in range(3):
        Path(f"days/{day}.csv").write_text("city\n" + "Oslo\n" * 1000)
    first = mrql.query("count by city", "days", incremental=True)
    Path("days/3.csv").write_text("city\nRome\n")
    second = mrql.query("count by city", "days", incremental=True, incremental_size="1G", threads=1)
    assert rows(second) == [{"city": "Oslo", "count": 3000}, {"city": "Rome", "count": 1}]
    assert first.profile["bytes_reused"] == 0
    assert (second.profile["bytes_read"], second.profile["bytes_reused"]) == (10, first.profile["bytes_read"])
    plan = command("explain", "-e", "count by city", "days", "--incremental").stdout.decode()
    assert mrql.explain("count by city", "days", incremental=True) == plan.rstrip()
    assert "from the cache: city" in plan


def test_an_incremental_run_does_not_mistake_one_frame_for_another():
    for values in [[1, 2], [3, 4]]:
        result = mrql.query("aggregate s = sum(n)", pa.table({"n": values}), incremental=True)
        assert rows(result) == [{"s": sum(values)}]


def test_describe_gives_the_table_of_the_command(command):
    expected = json.loads(command("describe", "sales.csv", "-f", "json").stdout)
    assert rows(mrql.describe("sales.csv")) == expected
    [column] = rows(mrql.describe(pa.table({"n": [4, None, 9]}), threads=1))
    assert (column["nulls"], column["least"], column["greatest"]) == (1, "4", "9")
    with pytest.raises(TypeError, match="output"):
        mrql.describe("sales.csv", output="out.csv")


def test_the_variables_of_the_command_are_defaults(monkeypatch):
    monkeypatch.setenv("MRQL_STATS_DIR", "kept")
    mrql.query("count by city", "sales.csv", no_history=True)
    assert not Path("kept").exists()
    mrql.query("count by city", "sales.csv")
    assert list(Path("kept").iterdir())
    monkeypatch.setenv("MRQL_GEOIP", "gone.mmdb")
    with pytest.raises(mrql.Error, match="gone.mmdb"):
        mrql.query("count", "sales.csv")
    with pytest.raises(mrql.Error, match="other.mmdb"):
        mrql.query("count", "sales.csv", geoip=[Path("other.mmdb")])


@pytest.mark.parametrize(
    ("text", "arguments", "words"),
    [
        ("count", {"threads": 0}, "threads=0: expected a number from 1 to 512"),
        ("count", {"memory": 5}, "memory=5: a job needs at least 1M"),
        ("count", {"temp_dir": "gone"}, "temp_dir='gone': expected a folder"),
        ("count", {"bad_rows": "keep"}, "bad_rows='keep': expected 'skip' or 'fail'"),
        ("count", {"input_format": "cvs"}, "input_format='cvs': expected one of"),
        ("count", {"strict": "no"}, "strict='no': expected True or False"),
        ("count", {"params": {"x": 1}}, "`params` names `x`"),
        ("count", {"inputs": {"x": "sales.csv"}}, "`inputs` names `x`"),
        ("count", {}, '`bad_rows="skip"`'),
        ("count", {"bad_rows": "skip", "strict": True}, "`strict` allows no warning"),
        ("count", {"max_record_size": 3}, "raise `max_record_size`"),
        ("from s join other on a count", {}, '`inputs={"other": PATH}`'),
        ("from s count  from s limit 1", {}, '`output="page.html"`'),
        ('count into "n.csv"', {"output": "m.csv"}, "go to `output`"),
    ],
)
def test_an_error_names_arguments_and_no_flags(text, arguments, words):
    Path("bad.csv").write_text("a,b\n1,2\n3,4\n5,6\n1,2,3\n")
    with pytest.raises(mrql.Error) as raised:
        mrql.query(text, "bad.csv", **arguments)
    assert words in str(raised.value) and "--" not in f"{raised.value} {raised.value.hint}"


def test_a_warning_names_arguments_and_no_flags():
    with pytest.warns(mrql.RunWarning, match="`verbatim` writes"):
        mrql.query("select t", pa.table({"t": ["=1"]}), output="out.csv")


def test_a_flag_in_the_query_or_the_data_stays_as_it_is():
    with pytest.raises(mrql.QueryError, match='"raise --memory"'):
        mrql.query('where city == "raise --memory" select amont', "sales.csv")
    with pytest.raises(mrql.Error, match="a --memory b.csv"):
        mrql.query("count", "a --memory b.csv")
