//! Parquet, written and read back.

use crate::output::start;
use crate::reading::{Input, input, rows_of};
use ::parquet::basic::{LogicalType, Repetition};
use ::parquet::data_type::{ByteArrayType, DataType, Int64Type};
use ::parquet::schema::{parser::parse_message_type, types::Type as Stored};
use mrql_formats::*;
use mrql_output::OutputOptions;
use mrql_values::*;

fn stored(columns: &[(&str, Type)], rows: &[&[Value<'_>]]) -> Vec<u8> {
    let file = input("a.parquet", "");
    start(
        &file.path("a.parquet"),
        columns,
        rows,
        &OutputOptions::default(),
    )
    .finish()
    .unwrap();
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
        ("nanos", Type::NanoTime, Value::from_word(Kind::NanoTime, 1)),
        ("inf", Type::Float, Value::float(f64::NEG_INFINITY)),
        ("j", Type::Json, Value::json(r#"{"a":1}"#)),
        ("n", Type::Null, Value::NULL),
        ("e", Type::list(Type::Int), empty),
        ("l", Type::list(Type::list(Type::Text)), Value::list(&outer)),
    ];
    let rows = [columns.clone().map(|(.., value)| value), [Value::NULL; 12]];
    let columns = columns.map(|(name, ty, _)| (name, ty));
    let read = input("data", stored(&columns, &[&rows[0], &rows[1]])).read();
    assert_eq!(
        read.columns(),
        columns.map(|(name, ty)| format!("{name} {ty}")).join(", ")
    );
    assert_eq!(
        read.rows,
        rows.map(|row| text::to_string(Value::list(&row)))
    );
}

#[test]
fn every_column_has_the_order_that_older_readers_know() {
    use ::parquet::basic::ColumnOrder;
    let types = [
        Type::Float,
        Type::Int,
        Type::Duration,
        Type::List(Type::Float.into()),
    ];
    // A list of 15 or more has a longer head in the footer.
    for count in [1, 4, 20] {
        let names: Vec<_> = (0..count).map(|n| format!("c{n}")).collect();
        let columns: Vec<_> = names
            .iter()
            .map(String::as_str)
            .zip(types.iter().cloned().cycle())
            .collect();
        let file = bytes::Bytes::from(stored(&columns, &[&vec![Value::NULL; count]]));
        let footer = ::parquet::file::metadata::ParquetMetaDataReader::new()
            .parse_and_finish(&file)
            .unwrap();
        let orders = footer.file_metadata().column_orders().unwrap();
        assert_eq!(
            orders
                .iter()
                .filter(|order| matches!(order, ColumnOrder::TYPE_DEFINED_ORDER(_)))
                .count(),
            count
        );
    }
}

fn one_and_two() -> Input {
    let first = stored(
        &[("n", Type::Int), ("k", Type::Text)],
        &[&[Value::int(1), Value::text("a")]],
    );
    input("1.parquet", first).and(
        "2.parquet",
        stored(&[("k", Type::Text)], &[&[Value::text("b")]]),
    )
}

#[test]
fn files_are_matched_by_name_and_their_types_widen() {
    let files = one_and_two().and(
        "3.parquet",
        stored(&[("n", Type::Float)], &[&[Value::float(0.5)]]),
    );
    assert_eq!(
        files.rows(),
        [r#"[1.0,"a"]"#, r#"[null,"b"]"#, "[0.5,null]"]
    );
    files
        .and("4.parquet", stored(&[("n", Type::Text)], &[]))
        .fails_with(&["4.parquet", "`n` is text"]);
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
        let scan = files.scan(&source).with_bounds(vec![Bound {
            field: 0,
            comparison,
            value: Constant::Text("a".into()),
        }]);
        assert_eq!(
            rows_of(&source.start(&scan).unwrap(), 2).unwrap().concat(),
            expected
        );
    }
}

#[test]
fn a_file_that_is_cut_short_is_an_error() {
    let bytes = stored(&[("n", Type::Int)], &[&[Value::int(1)]]);
    input("a.parquet", &bytes[..bytes.len() - 1])
        .fails_with(&["a.parquet", "cannot be read as parquet"]);
}

/// A file as another writer makes it, from the values, definition levels and repetition levels of each leaf.
fn foreign<T: DataType>(schema: Stored, leaves: &[Leaf<'_, T::T>]) -> Input {
    let mut file = ::parquet::file::writer::SerializedFileWriter::new(
        Vec::new(),
        schema.into(),
        Default::default(),
    )
    .unwrap();
    let mut group = file.next_row_group().unwrap();
    for (values, definitions, repetitions) in leaves {
        let mut column = group.next_column().unwrap().unwrap();
        column
            .typed::<T>()
            .write_batch(values, Some(definitions), Some(repetitions))
            .unwrap();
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
    assert_eq!(file.rows()[1], "[null,null,0.05,18446744073709551615]");
    let expected = [
        r#"[{"id":7,"tags":[1,2]},7,-19.99,"1"]"#,
        r#"[null,null,0.05,"18446744073709551615"]"#,
    ];
    assert_eq!(file.with("types", "big text").rows(), expected);
}

#[test]
fn a_repeated_group_around_a_repeated_field_is_itself_the_element() {
    let schema = parse_message_type(
        "message m { required group l (LIST) { repeated group item { repeated int64 n; } } }",
    )
    .unwrap();
    assert_eq!(
        foreign::<Int64Type>(schema, &[(&[1, 2], &[2, 2], &[0, 2])]).rows(),
        [r#"[[{"n":[1,2]}]]"#]
    );
}

#[test]
fn columns_of_one_name_are_all_kept() {
    let row = [1, 2, 3].map(Value::int);
    let read = input(
        "a.parquet",
        stored(&["a", "a", "a_2"].map(|name| (name, Type::Int)), &[&row]),
    )
    .read();
    assert_eq!(
        (read.columns().as_str(), read.rows[0].as_str()),
        ("a int, a_3 int, a_2 int", "[1,2,3]")
    );
}

#[test]
fn a_decimal_of_more_than_38_digits_is_named_or_declared() {
    const DIGITS: &str = "-14615016373309029182036848327162830196559325429.76";
    let file = || {
        let minus_two_to_the_160th = [vec![0xff; 12], vec![0; 20]].concat().into();
        let schema = parse_message_type("message m { required binary n (DECIMAL(76, 2)); }");
        foreign::<ByteArrayType>(schema.unwrap(), &[(&[minus_two_to_the_160th], &[0], &[0])])
    };
    file().fails_with(&["`n`", DIGITS, "`types:`"]);
    assert_eq!(
        file().with("types", "n text").rows(),
        [format!(r#"["{DIGITS}"]"#)]
    );
    assert_eq!(
        file().with("types", "n float").rows(),
        ["[-1.461501637330903e46]"]
    );
}

#[test]
fn a_stored_decimal_is_written_as_one_however_it_is_held_and_any_other_as_a_float() {
    let arena = Arena::new();
    let written = |ty: DecimalType, units: i128| {
        let value = Decimal::new(units, ty.places).value(ty.kind(), &arena);
        stored(
            &[("n", Type::Decimal(ty))],
            &[&[value.unwrap()], &[Value::NULL]],
        )
    };
    for digits in 2..=38 {
        let ty = DecimalType::stored(digits, 1);
        let least = 1 - 10_i128.pow(digits.into());
        let read = input("a.parquet", written(ty, least)).read();
        assert_eq!(read.schema.columns[0].ty, Type::Decimal(ty));
        assert_eq!(
            read.rows,
            [&format!("[{}]", Decimal::new(least, 1)), "[null]"]
        );
        assert_eq!(written(ty, -15), written(ty.narrow(), -15));
    }
    for ty in [DecimalType::new(5, 2), DecimalType::new(30, 2)] {
        let read = input("a.parquet", written(ty, 1999)).read();
        assert_eq!(read.columns(), "n float");
        assert_eq!(read.rows, ["[19.99]", "[null]"]);
    }
}

#[test]
fn files_that_differ_in_scale_or_unit_get_the_common_type() {
    let file = |places, time: Value<'_>, ty| {
        let price = Type::Decimal(DecimalType::stored(9, places));
        let row = [Value::from_word(Kind::decimal(places), 125), time];
        stored(&[("price", price), ("at", ty)], &[&row])
    };
    let nanos = Value::from_word(Kind::NanoTime, 1);
    let both = || {
        input("a.parquet", file(1, Value::time(1), Type::Time))
            .and("b.parquet", file(3, nanos, Type::NanoTime))
    };
    let expected = [
        r#"[12.5,"1970-01-01T00:00:00.000001Z"]"#,
        r#"[0.125,"1970-01-01T00:00:00.000000001Z"]"#,
    ];
    for (files, ty) in [
        (both(), Type::Decimal(DecimalType::stored(11, 3))),
        (
            both().with("types", "price decimal"),
            Type::Decimal(DecimalType::stored(11, 3)),
        ),
        (both().with("types", "price float"), Type::Float),
    ] {
        let read = files.read();
        assert_eq!(read.rows, expected);
        assert_eq!(read.schema.columns[0].ty, ty);
    }
    let far = Value::time(253_402_214_400_000_000);
    both()
        .and("c.parquet", file(1, far, Type::Time))
        .fails_with(&["`at`", "9999-12-31", "2262"]);
}

#[test]
fn a_variant_is_refused_only_where_it_is_read() {
    let plain =
        parse_message_type("message m { required binary metadata; required binary value; }")
            .unwrap();
    let variant = Stored::group_type_builder("v").with_repetition(Repetition::REQUIRED);
    let variant = variant
        .with_logical_type(Some(LogicalType::variant(None)))
        .with_fields(plain.get_fields().to_vec());
    let fields = vec![
        variant.build().unwrap().into(),
        plain.get_fields()[1].clone(),
    ];
    let schema = Stored::group_type_builder("m")
        .with_fields(fields)
        .build()
        .unwrap();
    let leaf: Leaf<'_, _> = (&["x".into()], &[0], &[0]);
    let file = foreign::<ByteArrayType>(schema, &[leaf; 3]);
    file.fails_with(&["`v`", "VARIANT"]);
    assert_eq!(file.select("value").rows(), [r#"["x"]"#]);
}

fn fixture(name: &str) -> Input {
    input(
        name,
        std::fs::read(format!(
            "{}/tests/fixtures/{name}",
            env!("CARGO_MANIFEST_DIR")
        ))
        .unwrap(),
    )
}

#[test]
fn the_types_of_pyarrow_are_read() {
    let expected = concat!(
        r#"[-128,65535,4294967295,9223372036854775807,1.5,0.25,null,0.0,-19.99,12345678901234567890.5,"2026-03-02","#,
        r#""2026-03-02T12:00:00.25Z","2026-03-02T12:00:00.25Z","12:00:00.25","a\\xff","ok",null,[["a",null],[],null],"#,
        r#"{"1":"a","2":null},{"id":7,"at":{"x":null,"y":"é"}}]"#
    );
    for level in [Some(Level::Best), None] {
        let rows = Input {
            level,
            ..fixture("pyarrow.parquet")
        }
        .rows();
        assert_eq!(rows, [expected, &format!("[{}]", ["null"; 20].join(","))]);
    }
    assert_eq!(
        fixture("pyarrow.parquet").select("user.at user.id").rows(),
        [r#"[{"x":null,"y":"é"},7]"#, "[null,null]"]
    );
}

#[test]
fn int96_is_a_time_in_any_year() {
    assert_eq!(
        fixture("int96.parquet").rows(),
        [
            r#"["9999-12-31T00:00:00Z",["2026-03-02T12:00:00.25Z"]]"#,
            "[null,null]"
        ]
    );
}

#[test]
fn int96_counts_nanoseconds_once_a_value_has_some() {
    use ::parquet::data_type::{Int96, Int96Type};
    let schema = parse_message_type("message m { required int96 t; }").unwrap();
    let times = [1000, 1001].map(|nanos| Int96::from(vec![nanos, 0, 2_440_588]));
    assert_eq!(
        foreign::<Int96Type>(schema, &[(&times, &[0, 0], &[0, 0])]).rows(),
        [
            r#"["1970-01-01T00:00:00.000001Z"]"#,
            r#"["1970-01-01T00:00:00.000001001Z"]"#
        ]
    );
}

#[test]
fn the_types_of_duckdb_are_read_and_months_are_refused() {
    let expected = r#"[1.25,-0.001,"00000000-0000-0000-0000-0000000000ff",5400,{"a": [1]},"b",[{"k":"2026-03-02"}]]"#;
    assert_eq!(
        fixture("duckdb.parquet")
            .select("small large id wait doc kind items")
            .rows(),
        [expected.replace(": ", ":")]
    );
    fixture("duckdb.parquet").select("month").fails_with(&[
        "duckdb.parquet",
        "`month`",
        "no duration can hold",
    ]);
}

#[test]
fn the_lists_of_old_writers_are_read() {
    let flat: Leaf<'_, i64> = (&[1, 2], &[1, 1], &[0, 1]);
    for (column, leaf, expected) in [
        (
            "required group l (LIST) { repeated int64 element; }",
            flat,
            "[[1,2]]",
        ),
        (
            "required group l (LIST) { repeated group array { required int64 n; } }",
            flat,
            r#"[[{"n":1},{"n":2}]]"#,
        ),
        (
            "required group l (LIST) { repeated group l_tuple { required int64 n; } }",
            flat,
            r#"[[{"n":1},{"n":2}]]"#,
        ),
        (
            "required group l (LIST) { repeated group bag { required int64 n; } }",
            flat,
            "[[1,2]]",
        ),
        (
            "repeated group l { required int64 n; }",
            flat,
            r#"[[{"n":1},{"n":2}]]"#,
        ),
        (
            "required group l (LIST) { repeated group array (LIST) { repeated int64 array; } }",
            (&[1, 2], &[2, 2], &[0, 1]),
            "[[[1],[2]]]",
        ),
    ] {
        let schema = parse_message_type(&format!("message m {{ {column} }}")).unwrap();
        assert_eq!(
            foreign::<Int64Type>(schema, &[leaf]).rows(),
            [expected],
            "{column}"
        );
    }
}

#[test]
fn a_damaged_file_gives_rows_or_an_error_that_names_it() {
    let bytes = std::fs::read(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/fixtures/pyarrow.parquet"
    ))
    .unwrap();
    let file = input("a.parquet", "");
    for at in (0..bytes.len()).step_by(23) {
        let mut damaged = bytes.clone();
        damaged[at] ^= 1 << (at % 8);
        std::fs::write(file.path("a.parquet"), damaged).unwrap();
        assert!(
            file.try_read()
                .err()
                .is_none_or(|error| error.to_string().contains("a.parquet"))
        );
    }
}

#[test]
fn a_page_with_a_wrong_checksum_is_an_error() {
    let mut bytes = std::fs::read(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/fixtures/checksum.parquet"
    ))
    .unwrap();
    assert_eq!(input("a.parquet", &bytes).rows(), [r#"["marker"]"#]);
    let at = memchr::memmem::find(&bytes, b"marker").unwrap();
    bytes[at] = b'b';
    input("a.parquet", bytes).fails_with(&["a.parquet", "checksum"]);
}

#[test]
fn columns_match_across_files_in_any_letter_case() {
    let read = one_and_two()
        .and(
            "3.parquet",
            stored(&[("K", Type::Text)], &[&[Value::text("c")]]),
        )
        .read();
    assert_eq!(read.rows.concat(), r#"[1,"a"][null,"b"][null,"c"]"#);
    assert!(read.summary.warnings.is_empty());
}

#[test]
fn the_same_rows_give_the_same_file_however_they_are_batched() {
    let (arena, long) = (Arena::new(), "x".repeat(300));
    let values: Vec<_> = (0..140_000)
        .flat_map(|n| [Value::int(n), Value::text(&long[..n as usize % 300])])
        .collect();
    let [first, second] = [1000, 70_001].map(|batch_rows| {
        let file = input("a.parquet", "");
        let columns = [("n", Type::Int), ("s", Type::Text)];
        let mut output = start(
            &file.path("a.parquet"),
            &columns,
            &[],
            &OutputOptions::default(),
        );
        for values in values.chunks(2 * batch_rows) {
            let mut piece = Vec::new();
            output.encoder().encode(
                &Batch::from_rows(&arena, values.len() / 2, 2, values),
                &mut piece,
            );
            output.write(&piece).unwrap();
        }
        output.finish().unwrap();
        std::fs::read(file.path("a.parquet")).unwrap()
    });
    assert!(first == second);
    let file = input("a.parquet", first).select("n");
    assert!(
        file.rows()
            .into_iter()
            .eq((0..140_000).map(|n| format!("[{n}]")))
    );
}

#[test]
fn an_infinite_time_and_a_period_are_not_taken_for_numbers() {
    use arrow_array::{ArrayRef, Date32Array, Int64Array, RecordBatch, TimestampNanosecondArray};
    use std::sync::Arc;
    let columns: [(&str, ArrayRef); 4] = [
        ("day", Arc::new(Date32Array::from(vec![1]))),
        ("end", Arc::new(Date32Array::from(vec![i32::MAX]))),
        (
            "start",
            Arc::new(TimestampNanosecondArray::from(vec![-i64::MAX])),
        ),
        ("month", Arc::new(Int64Array::from(vec![672]))),
    ];
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let mut schema = (*batch.schema()).clone();
    let mut fields = schema.fields.to_vec();
    Arc::make_mut(&mut fields[3]).metadata_mut().insert(
        "ARROW:extension:name".to_owned(),
        "pandas.period".to_owned(),
    );
    schema.fields = fields.into();
    let mut writer =
        ::parquet::arrow::ArrowWriter::try_new(Vec::new(), schema.into(), None).unwrap();
    writer.write(&batch).unwrap();
    let bytes = writer.into_inner().unwrap();
    let column = |name| input("a.parquet", &bytes).select(name);
    assert_eq!(column("day").rows(), [r#"["1970-01-02"]"#]);
    column("end").fails_with(&["`end`", "infinity"]);
    column("start").fails_with(&["`start`", "infinity"]);
    column("month").fails_with(&["`month`", "pandas.period"]);
}
