"""Delta tables are read as the `deltalake` package reads them. What it cannot write is written here, by the protocol."""

import json
import random
import shutil
import struct
import zlib
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import mrql
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, QueryBuilder, write_deltalake

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)
CITIES = ["Oslo", "New York", "a/b:c=%41 é#?", None]


def rows(query="select *", table="t", **options):
    return pa.table(mrql.query(query, table, **options)).to_pylist()


def by_id(found):
    return sorted(found, key=lambda row: row["id"])


def as_deltalake_reads(version=None):
    table = DeltaTable("t", version=version)
    return by_id(pa.table(QueryBuilder().register("t", table).execute("select * from t").read_all()).to_pylist())


def orders(ids):
    return pa.table(
        {
            "id": pa.array(ids, pa.int64()),
            "city": pa.array([CITIES[id % 4] for id in ids], pa.string()),
            "day": pa.array([date(2026, 3, 1 + id % 3) for id in ids], pa.date32()),
            "amount": pa.array([id * 1.5 for id in ids], pa.float64()),
        }
    )


@pytest.mark.parametrize("keys", [[], ["city"], ["day", "city"]])
def test_every_version_of_a_table_that_is_changed_in_every_way(keys):
    chance = random.Random(len(keys))
    write_deltalake("t", orders(range(20)), partition_by=keys)

    def merge(table):
        source = orders(chance.sample(range(60), 8))
        merging = table.merge(source, "old.id = new.id", source_alias="new", target_alias="old")
        merging.when_matched_update_all().when_not_matched_insert_all().execute()

    changes = [
        lambda table: write_deltalake(table, orders([100 + table.version()]), mode="append"),
        lambda table: table.update({"amount": "amount + 1"}, predicate=f"id % 5 = {chance.randrange(5)}"),
        lambda table: table.delete(f"id % 7 = {chance.randrange(7)}"),
        merge,
        lambda table: table.create_checkpoint(),
        lambda table: table.optimize.compact(),
        lambda table: table.compact_logs(max(table.version() - 3, 0), table.version()),
    ]
    for change in changes + chance.sample(changes, len(changes)):
        change(DeltaTable("t"))
        assert by_id(rows()) == as_deltalake_reads()
    for version in range(DeltaTable("t").version()):
        assert by_id(rows(f'from delta("t", version: {version})')) == as_deltalake_reads(version)
    DeltaTable("t").vacuum(retention_hours=0, enforce_retention_duration=False, dry_run=False)
    assert by_id(rows()) == as_deltalake_reads()


@pytest.mark.parametrize(
    ("ty", "stored", "read"),
    [
        (pa.int8(), -3, -3),
        (pa.bool_(), True, True),
        (pa.float32(), 0.5, 0.5),
        (pa.decimal128(9, 2), Decimal("19.99"), Decimal("19.99")),
        (pa.decimal128(38, 2), Decimal("19.99"), Decimal("19.99")),
        (pa.decimal128(38, 18), Decimal("98765.000000000000000001"), Decimal("98765.000000000000000001")),
        (pa.float64(), float("inf"), float("inf")),
        (pa.decimal128(12, 0), Decimal(7), Decimal(7)),
        (pa.string(), "007", "007"),
        (pa.date32(), date(1969, 12, 31), date(1969, 12, 31)),
        (pa.timestamp("us", "UTC"), NOON + timedelta(microseconds=5), NOON + timedelta(microseconds=5)),
        (pa.timestamp("us"), datetime(2026, 3, 2, 13), NOON),
    ],
    ids=str,
)
def test_a_value_is_the_same_in_a_file_and_as_a_partition(ty, stored, read):
    values = pa.array([stored, None], ty)
    write_deltalake("t", pa.table({"key": values, "id": [1, 2], "value": values}), partition_by=["key"])
    expected = [{"key": read, "id": 1, "value": read}, {"key": None, "id": 2, "value": None}]
    assert by_id(rows(timezone="Europe/Oslo")) == expected
    assert rows("where key == value select id", timezone="Europe/Oslo") == [{"id": 1}]


def test_long_whole_numbers_keep_their_digits():
    def append(number):
        write_deltalake("t", pa.table({"id": pa.array([number], pa.decimal128(38, 0))}), mode="append")
        return pa.table(mrql.query("sort by id", "t"))["id"]

    assert append(7).type == pa.decimal128(38, 0)
    assert append(10**30 + 1).to_pylist() == [Decimal(7), Decimal(10**30 + 1)]
    assert rows("where id < 8", types="id float") == [{"id": 7.0}]


def test_the_columns_are_those_of_the_log():
    write_deltalake("t", pa.table({"id": [1], "user": [{"name": "a"}]}))
    later = pa.table({"id": [2], "user": [{"name": "b", "age": 3}], "tags": [["x"]]})
    write_deltalake("t", later, mode="append", schema_mode="merge")
    assert by_id(rows("select id, age = user.age, tags")) == [
        {"id": 1, "age": None, "tags": None},
        {"id": 2, "age": 3, "tags": ["x"]},
    ]
    DeltaTable("t").delete()
    assert pa.table(mrql.query("select *", "t")).column_names == ["id", "user", "tags"]
    assert rows("count") == [{"count": 0}]


@pytest.mark.parametrize("has_checkpoint", [False, True])
def test_files_that_the_log_rules_out_are_not_decoded(has_checkpoint):
    long = "x" * 80
    for n in range(3):
        at = NOON + timedelta(days=n, microseconds=999)
        part = {"id": [n], "key": [n], "name": [f"{n}{long}"], "at": [at], "day": [at.date()], "share": [n + 0.1]}
        part["price"] = pa.array([n + Decimal("0.25")], pa.decimal128(9, 2))
        write_deltalake("t", pa.table(part), mode="append", partition_by=["key"])
    if has_checkpoint:
        DeltaTable("t").create_checkpoint()
    for spoilt in [*Path("t/key=0").iterdir(), *Path("t/key=2").iterdir()]:
        spoilt.write_bytes(b"x" * spoilt.stat().st_size)
    for condition in [
        "key == 1",
        "id == 1",
        "price == 1.25",
        "id > 0 and id < 2",
        f'name == "1{long}"',
        'at == "2026-03-03T12:00:00.000999Z"',
        'day == "2026-03-03"',
        "share == 1.1",
    ]:
        assert rows(f"where {condition} select id") == [{"id": 1}], condition
    with pytest.raises(mrql.Error, match="key=0"):
        rows("where id < 2")


def test_an_incremental_run_reads_only_new_files(command):
    def run():
        done = command("run", "--incremental", "--profile", "p.json", "-e", "aggregate n = sum(id)", "t")
        return int(done.stdout.split()[1]), json.loads(Path("p.json").read_text())["bytes_read"]

    write_deltalake("t", orders(range(1000)))
    total, whole = run()
    assert run() == (total, 0)
    write_deltalake("t", orders([5]), mode="append")
    more, new = run()
    assert more == total + 5 and 0 < new < whole / 5
    DeltaTable("t").delete("id > 5")
    assert run()[0] == 20


def commit(version, *actions):
    Path("t/_delta_log").mkdir(parents=True, exist_ok=True)
    Path(f"t/_delta_log/{version:020}.json").write_text("".join(json.dumps(action) + "\n" for action in actions))


def protocol(*features):
    lists = {"readerFeatures": features, "writerFeatures": features}
    return {"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, **lists}}


def field(name, ty, id=None):
    mapping = {"delta.columnMapping.id": id, "delta.columnMapping.physicalName": f"col-{id}"} if id else {}
    return {"name": name, "type": ty, "nullable": True, "metadata": mapping}


def record(*fields):
    return {"type": "struct", "fields": fields}


def metadata(*fields, keys=(), **configuration):
    schema = {"schemaString": json.dumps(record(*fields)), "partitionColumns": keys}
    settings = {"configuration": {f"delta.{name}": value for name, value in configuration.items()}}
    return {"metaData": {"id": "1", "format": {"provider": "parquet", "options": {}}, **schema, **settings}}


def add(path, table=None, **more):
    if table is not None:
        Path("t").mkdir(exist_ok=True)
        pq.write_table(table, f"t/{path}", row_group_size=5000)
    file = {"path": path, "size": Path("t", path).stat().st_size, "modificationTime": 1, "dataChange": True}
    return {"add": {"partitionValues": {}} | file | more}


def deletion_vector(name, deleted):
    """Writes a Roaring bitmap of one array container, as a file of deletion vectors frames it."""
    container = struct.pack(f"<IIHHI{len(deleted)}H", 12346, 1, 0, len(deleted) - 1, 16, *deleted)
    bitmap = struct.pack("<IQI", 1681511377, 1, 0) + container
    Path(name).write_bytes(struct.pack(">BI", 1, len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap)))
    where = {"storageType": "p", "pathOrInlineDv": Path(name).resolve().as_uri(), "offset": 1}
    return where | {"sizeInBytes": len(bitmap), "cardinality": len(deleted)}


def test_deleted_rows_are_left_out_of_every_row_group(command):
    ids = range(12_000)
    table = pa.table({"id": ids, "kind": [f"k{id % 3}" for id in ids], "tags": [[id] for id in ids]})
    columns = [field("id", "long"), field("kind", "string")]
    columns.append(field("tags", {"type": "array", "elementType": "long", "containsNull": True}))
    commit(0, protocol("deletionVectors"), metadata(*columns), add("a.parquet", table))
    count = ["run", "--incremental", "-e", "count", "t"]
    assert command(*count).stdout == b"count\n12000\n"
    deleted = sorted({0, 11_999, *range(4990, 5010), *random.Random(1).sample(ids, 3000)})
    removal = {"remove": {"path": "a.parquet", "dataChange": True}}
    commit(1, removal, add("a.parquet", deletionVector=deletion_vector("deleted.bin", deleted)))
    left = [row for row in table.to_pylist() if row["id"] not in set(deleted)]
    assert rows() == left
    assert rows('where id >= 5000 and kind == "k1"') == [
        row for row in left if row["id"] >= 5000 and row["id"] % 3 == 1
    ]
    assert command(*count).stdout == f"count\n{len(left)}\n".encode()
    damaged = bytearray(Path("deleted.bin").read_bytes())
    damaged[40] ^= 1
    Path("deleted.bin").write_bytes(damaged)
    with pytest.raises(mrql.Error, match="damaged"):
        rows("count")


@pytest.mark.parametrize("mode", ["name", "id"])
def test_mapped_columns_follow_renames_and_drops_at_any_depth(mode):
    def stored(id, ty):
        name = f"col-{id}" if mode == "name" else f"other-{id}"
        return pa.field(name, ty, metadata={"PARQUET:field_id": str(id)})

    user = pa.struct([stored(3, pa.string()), stored(4, pa.int32())])
    items = pa.list_(pa.struct([stored(6, pa.int64())]))
    schema = pa.schema([stored(1, pa.int32()), stored(2, user), stored(5, items), stored(7, pa.string())])
    table = pa.table([[1], [("secret", 30)], [[(9,)]], ["dropped"]], schema=schema)
    columns = [
        field("id", "double", 1),
        field("who", record(field("years", "long", 4), field("name", "string", 10)), 2),
        field("items", {"type": "array", "elementType": record(field("n", "long", 6)), "containsNull": True}, 5),
        field("note", "string", 8),
        field("day", "date", 9),
    ]
    mapping = metadata(*columns, keys=["day"], **{"columnMapping.mode": mode, "columnMapping.maxColumnId": "10"})
    commit(0, protocol("columnMapping"), mapping, add("a.parquet", table, partitionValues={"col-9": "2026-03-02"}))
    whole = {"id": 1.0, "who": '{"years":30}', "items": ['{"n":9}'], "note": None, "day": date(2026, 3, 2)}
    assert rows() == [whole]
    assert rows("select years = who.years, name = who.name") == [{"years": 30, "name": None}]


def test_a_feature_that_is_lacking_is_named():
    file = add("a.parquet", pa.table({"id": [1], "v": [b"x"]}))
    commit(0, protocol("timeMachine"), metadata(field("id", "long")), file)
    with pytest.raises(mrql.Error, match="timeMachine"):
        rows()
    commit(0, protocol("variantType"), metadata(field("id", "long"), field("v", "variant")), file)
    assert rows("select id") == [{"id": 1}]
    with pytest.raises(mrql.Error, match="column `v`: it has the type variant"):
        rows()


def log(version, extension="json"):
    return Path(f"t/_delta_log/{version:020}.{extension}")


@pytest.mark.parametrize(
    "damage",
    [
        lambda: log(3).unlink(),
        lambda: log(4).write_bytes(b""),
        lambda: log(4).write_bytes(log(4).read_bytes()[:-40]),
        lambda: log(3).write_bytes(b"\0" * 500),
        lambda: log(3).write_text('{"add": {"size": 5}}\n'),
        lambda: log(3).write_text('{"remove": {"dataChange": true}}\n'),
        lambda: log(1, "checkpoint.parquet").write_bytes(b"PAR1"),
        lambda: [
            file.unlink() for file in [log(0), log(1, "checkpoint.parquet"), Path("t/_delta_log/_last_checkpoint")]
        ],
        lambda: [shutil.rmtree("t/_delta_log"), Path("t/_delta_log").mkdir()],
        lambda: next(Path("t").glob("*.parquet")).unlink(),
    ],
)
def test_a_damaged_table_gives_an_error_and_no_rows(damage):
    for n in range(5):
        write_deltalake("t", orders([n]), mode="append")
        if n == 1:
            DeltaTable("t").create_checkpoint()
    with pytest.raises(mrql.Error, match="version 9"):
        rows('from delta("t", version: 9)')
    damage()
    with pytest.raises(mrql.Error, match=r"damaged|No such file"):
        rows("count")
