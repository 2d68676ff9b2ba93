//! Parquet, written and read back.

use crate::output::start;
use crate::reading::{Input, input, rows_of};
use mrql_formats::*;

fn stored(columns: &[(&str, Type)], rows: &[&[Value<'_>]]) -> Vec<u8> {
    let file = input("a.parquet", "");
    start(&file.path("a.parquet"), columns, rows, &OutputOptions::default()).finish().unwrap();
    std::fs::read(file.path("a.parquet")).unwrap()
}

#[test]
fn every_type_reads_back() {
    let (inner, empty) = ([Value::text("x"), Value::NULL], Value::list(&[]));
    let outer = [Value::list(&inner), empty, Value::NULL];
    let columns = [
        ("b", Type::Bool, Value::bool(true)),
        ("i", Type::Int, Value::int(i64::MIN)),
        ("f", Type::Float, Value::float(0.1)),
        ("d", Type::Date, Value::date(-1)),
        ("t", Type::Time, Value::time(1)),
        ("s", Type::Text, Value::text("é")),
        ("j", Type::Json, Value::json(r#"{"a":1}"#)),
        ("n", Type::Null, Value::NULL),
        ("e", Type::list(Type::Int), empty),
        ("l", Type::list(Type::list(Type::Text)), Value::list(&outer)),
    ];
    let rows = [columns.clone().map(|(.., value)| value), [Value::NULL; 10]];
    let columns = columns.map(|(name, ty, _)| (name, ty));
    let read = input("data", stored(&columns, &[&rows[0], &rows[1]])).read();
    assert_eq!(read.columns(), columns.map(|(name, ty)| format!("{name} {ty}")).join(", "));
    assert_eq!(read.rows, rows.map(|row| text::to_string(Value::list(&row))));
}

fn one_and_two() -> Input {
    let first = stored(&[("n", Type::Int), ("k", Type::Text)], &[&[Value::int(1), Value::text("a")]]);
    input("1.parquet", first).and("2.parquet", stored(&[("k", Type::Text)], &[&[Value::text("b")]]))
}

#[test]
fn files_are_matched_by_name_and_their_types_widen() {
    let files = one_and_two().and("3.parquet", stored(&[("n", Type::Float)], &[&[Value::float(0.5)]]));
    assert_eq!(files.rows(), [r#"[1.0,"a"]"#, r#"[null,"b"]"#, "[0.5,null]"]);
    files.and("4.parquet", stored(&[("n", Type::Text)], &[])).fails_with(&["4.parquet", "`n` is text"]);
}

#[test]
fn statistics_skip_only_row_groups_with_no_wanted_row() {
    let files = one_and_two().select("k");
    let source = files.open();
    for (comparison, expected) in [
        (Comparison::Less, ""),
        (Comparison::LessOrEqual, r#"["a"]"#),
        (Comparison::Equal, r#"["a"]"#),
        (Comparison::GreaterOrEqual, r#"["a"]["b"]"#),
        (Comparison::Greater, r#"["b"]"#),
    ] {
        let scan =
            files.scan(&source).with_bounds(vec![Bound { field: 0, comparison, value: Constant::Text("a".into()) }]);
        assert_eq!(rows_of(&source.start(&scan).unwrap(), 2).unwrap().concat(), expected);
    }
}

#[test]
fn a_file_that_is_cut_short_is_an_error() {
    let bytes = stored(&[("n", Type::Int)], &[&[Value::int(1)]]);
    input("a.parquet", &bytes[..bytes.len() - 1]).fails_with(&["a.parquet", "cannot be read as parquet"]);
}

#[test]
fn structures_and_decimals_of_other_writers_become_objects_and_numbers() {
    use ::parquet::data_type::Int64Type;
    let schema = "message m { optional group user { required int64 id; repeated int64 tags; }
        required int64 price (DECIMAL(10, 2)); required int64 big (UINT_64); }";
    let schema = ::parquet::schema::parser::parse_message_type(schema).unwrap().into();
    let mut file = ::parquet::file::writer::SerializedFileWriter::new(Vec::new(), schema, Default::default()).unwrap();
    let mut group = file.next_row_group().unwrap();
    let leaves: [(&[i64], &[i16], &[i16]); 4] = [
        (&[7], &[1, 0], &[0, 0]),
        (&[1, 2], &[2, 2, 0], &[0, 1, 0]),
        (&[-1999, 5], &[0, 0], &[0, 0]),
        (&[1, -1], &[0, 0], &[0, 0]),
    ];
    for (values, definitions, repetitions) in leaves {
        let mut column = group.next_column().unwrap().unwrap();
        column.typed::<Int64Type>().write_batch(values, Some(definitions), Some(repetitions)).unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    let file = input("a.parquet", file.into_inner().unwrap()).select("user user.id price big");
    file.fails_with(&["`big`", "`types:`"]);
    let expected = [r#"[{"id":7,"tags":[1,2]},7,-19.99,"1"]"#, r#"[null,null,0.05,"18446744073709551615"]"#];
    assert_eq!(file.with("types", "big text").rows(), expected);
}
