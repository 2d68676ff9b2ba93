//! Parquet, written and read back.

use crate::output::start;
use crate::reading::{Input, input, rows_of};
use ::parquet::basic::{LogicalType, Repetition};
use ::parquet::data_type::{ByteArrayType, DataType, Int64Type};
use ::parquet::schema::{parser::parse_message_type, types::Type as Stored};
use mrql_formats::*;
use mrql_values::*;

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

/// A file as another writer makes it, from the values, definition levels and repetition levels of each leaf.
fn foreign<T: DataType>(schema: Stored, leaves: &[Leaf<'_, T::T>]) -> Input {
    let mut file =
        ::parquet::file::writer::SerializedFileWriter::new(Vec::new(), schema.into(), Default::default()).unwrap();
    let mut group = file.next_row_group().unwrap();
    for (values, definitions, repetitions) in leaves {
        let mut column = group.next_column().unwrap().unwrap();
        column.typed::<T>().write_batch(values, Some(definitions), Some(repetitions)).unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    input("a.parquet", file.into_inner().unwrap())
}

type Leaf<'a, T> = (&'a [T], &'a [i16], &'a [i16]);

#[test]
fn structures_and_decimals_of_other_writers_become_objects_and_numbers() {
    let schema = parse_message_type(
        "message m { optional group user { required int64 id; repeated int64 tags; }
        required int64 price (DECIMAL(10, 2)); required int64 big (UINT_64); }",
    )
    .unwrap();
    let leaves: [Leaf<'_, i64>; 4] = [
        (&[7], &[1, 0], &[0, 0]),
        (&[1, 2], &[2, 2, 0], &[0, 1, 0]),
        (&[-1999, 5], &[0, 0], &[0, 0]),
        (&[1, -1], &[0, 0], &[0, 0]),
    ];
    let file = foreign::<Int64Type>(schema, &leaves).select("user user.id price big");
    file.fails_with(&["`big`", "`types:`"]);
    let expected = [r#"[{"id":7,"tags":[1,2]},7,-19.99,"1"]"#, r#"[null,null,0.05,"18446744073709551615"]"#];
    assert_eq!(file.with("types", "big text").rows(), expected);
}

#[test]
fn a_repeated_group_around_a_repeated_field_is_itself_the_element() {
    let schema =
        parse_message_type("message m { required group l (LIST) { repeated group item { repeated int64 n; } } }")
            .unwrap();
    assert_eq!(foreign::<Int64Type>(schema, &[(&[1, 2], &[2, 2], &[0, 2])]).rows(), [r#"[[{"n":[1,2]}]]"#]);
}

#[test]
fn columns_of_one_name_are_all_kept() {
    let row = [1, 2, 3].map(Value::int);
    let read = input("a.parquet", stored(&["a", "a", "a_2"].map(|name| (name, Type::Int)), &[&row])).read();
    assert_eq!((read.columns().as_str(), read.rows[0].as_str()), ("a int, a_3 int, a_2 int", "[1,2,3]"));
}

#[test]
fn a_decimal_may_have_more_than_128_bits() {
    let minus_two_to_the_160th = [vec![0xff; 12], vec![0; 20]].concat().into();
    let schema = parse_message_type("message m { required binary n (DECIMAL(76, 2)); }").unwrap();
    let rows = foreign::<ByteArrayType>(schema, &[(&[minus_two_to_the_160th], &[0], &[0])]).rows();
    assert_eq!(rows, [text::to_string(Value::list(&[Value::float(-(2f64.powi(160)) / 100.0)]))]);
}

#[test]
fn a_variant_is_refused_only_where_it_is_read() {
    let plain = parse_message_type("message m { required binary metadata; required binary value; }").unwrap();
    let variant = Stored::group_type_builder("v").with_repetition(Repetition::REQUIRED);
    let variant = variant.with_logical_type(Some(LogicalType::variant(None))).with_fields(plain.get_fields().to_vec());
    let fields = vec![variant.build().unwrap().into(), plain.get_fields()[1].clone()];
    let schema = Stored::group_type_builder("m").with_fields(fields).build().unwrap();
    let leaf: Leaf<'_, _> = (&["x".into()], &[0], &[0]);
    let file = foreign::<ByteArrayType>(schema, &[leaf; 3]);
    file.fails_with(&["`v`", "VARIANT"]);
    assert_eq!(file.select("value").rows(), [r#"["x"]"#]);
}
