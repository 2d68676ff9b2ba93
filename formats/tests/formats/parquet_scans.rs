//! Bounds, filters and dictionaries, on Parquet files of many row groups and pages.

use crate::reading::{Input, input};
use ::parquet::arrow::ArrowWriter;
use ::parquet::file::properties::{WriterProperties, WriterVersion};
use arrow_array::*;
use mrql_formats::*;
use mrql_values::{Arena, Constant, Decimal, DecimalType, Level, Type, Value, text};
use mrql_values::{Batch, DictionaryId};
use proptest::prelude::*;
use std::sync::Arc;

/// An odd number of rows in a row group also picks the second version of data pages.
fn file(columns: Vec<(&str, ArrayRef)>, group_rows: usize, dictionary_bytes: usize) -> Input {
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let properties = WriterProperties::builder()
        .set_max_row_group_row_count(Some(group_rows))
        .set_writer_version(if group_rows.is_multiple_of(2) {
            WriterVersion::PARQUET_1_0
        } else {
            WriterVersion::PARQUET_2_0
        })
        .set_dictionary_page_size_limit(dictionary_bytes)
        .set_data_page_row_count_limit(100)
        .set_write_batch_size(100);
    let mut writer =
        ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.build())).unwrap();
    writer.write(&batch).unwrap();
    input("a.parquet", writer.into_inner().unwrap())
}

/// The row's number, and columns of each type that has a loop of its own, made from `numbers`.
fn every_type(numbers: &[Option<i64>], group_rows: usize, dictionary_bytes: usize) -> Input {
    fn of<T, A: FromIterator<Option<T>>>(numbers: &[Option<i64>], convert: impl Fn(i64) -> T) -> A {
        numbers.iter().map(|number| number.map(&convert)).collect()
    }
    let decimal = |precision, scale| {
        let array: Decimal128Array = of(numbers, |n| i128::from(n) % 10_i128.pow(precision));
        Arc::new(
            array
                .with_precision_and_scale(precision as u8, scale)
                .unwrap(),
        )
    };
    let float = |n| {
        [f64::NAN, -0.0, f64::INFINITY]
            .get(n as usize)
            .copied()
            .unwrap_or(n as f64 / 3.0)
    };
    let columns: Vec<(_, ArrayRef)> = vec![
        (
            "row",
            Arc::new(Int32Array::from_iter_values(0..numbers.len() as i32)),
        ),
        ("int", Arc::new(of::<_, Int64Array>(numbers, |n| n))),
        (
            "unsigned",
            Arc::new(of::<_, UInt32Array>(numbers, |n| n as u32)),
        ),
        (
            "bool",
            Arc::new(of::<_, BooleanArray>(numbers, |n| n % 2 == 0)),
        ),
        ("double", Arc::new(of::<_, Float64Array>(numbers, float))),
        (
            "float",
            Arc::new(of::<_, Float32Array>(numbers, |n| float(n) as f32)),
        ),
        (
            "date",
            Arc::new(of::<_, Date32Array>(numbers, |n| n as i16 as i32)),
        ),
        (
            "millis",
            Arc::new(of::<_, TimestampMillisecondArray>(numbers, |n| n >> 20)),
        ),
        (
            "nanos",
            Arc::new(of::<_, TimestampNanosecondArray>(numbers, |n| n).with_timezone("UTC")),
        ),
        ("decimal32", decimal(9, 2)),
        ("decimal64", decimal(18, 7)),
        ("decimal128", decimal(25, 15)),
        (
            "wide",
            Arc::new(of::<_, Decimal128Array>(numbers, |n| i128::from(n) << 40)),
        ),
        (
            "unsigned64",
            Arc::new(of::<_, UInt64Array>(numbers, |n| n as u64)),
        ),
        (
            "took",
            Arc::new(of::<_, DurationMillisecondArray>(numbers, |n| n >> 20)),
        ),
        (
            "text",
            Arc::new(of::<_, StringArray>(numbers, |n| format!("é{n}"))),
        ),
        (
            "binary",
            Arc::new(of::<_, BinaryArray>(numbers, |n| [n as u8])),
        ),
        (
            "list",
            Arc::new(ListArray::from_iter_primitive::<types::Int64Type, _, _>(
                of::<_, Vec<_>>(numbers, |n| {
                    [Some(n), None, Some(n % 7)][..n as usize % 4].to_vec()
                }),
            )),
        ),
    ];
    // The last ones again, as the fields of a struct that is null in some rows.
    let inner = columns[columns.len() - 4..].to_vec();
    let mut names = Vec::from_iter(columns.iter().map(|(name, _)| name.to_string()));
    names.extend(inner.iter().map(|(name, _)| format!("s.{name}")));
    let (fields, inner, _) = StructArray::try_from(inner).unwrap().into_parts();
    let nulls = (0..numbers.len()).map(|row| row % 300 % 70 != 69).collect();
    let structs = Arc::new(StructArray::new(fields, inner, Some(nulls)));
    let columns = [columns, vec![("s", structs as ArrayRef)]].concat();
    file(columns, group_rows, dictionary_bytes).select(&names.join(" "))
}

/// Passes the rows whose number, in the first field, passes the test.
struct ByNumber<F>(F);

impl<F: Fn(i64) -> bool> RowFilter for ByNumber<F> {
    fn fields(&self) -> &[usize] {
        &[0]
    }

    fn select<'a>(&mut self, batch: Batch<'a>, arena: &'a Arena) -> &'a [u32] {
        let passing = (0..batch.rows() as u32)
            .filter(|row| self.0(batch.columns()[0].get(*row as usize).as_int()));
        arena.alloc_slice_copy(&passing.collect::<Vec<_>>())
    }
}

/// The rows, the ids of the dictionaries in their order, and how many rows count as read.
fn read(
    file: &Input,
    bounds: Vec<Bound>,
    mut filter: Option<&mut dyn RowFilter>,
) -> (Vec<String>, Vec<DictionaryId>, u64) {
    let source = file.open();
    let pass = source
        .start(&file.scan(&source).with_bounds(bounds))
        .unwrap();
    let (mut reader, arena, mut rows, mut ids) =
        (pass.reader(), Arena::new(), Vec::new(), Vec::new());
    while reader.next_chunk().unwrap().is_some() {
        while let Some(batch) = reader.next_filtered(&arena, filter.as_deref_mut()).unwrap() {
            rows.extend(
                (0..batch.rows())
                    .map(|row| text::to_string(Value::list(&batch.row(row).collect::<Vec<_>>()))),
            );
            ids.extend(
                batch
                    .columns()
                    .iter()
                    .filter_map(|column| Some(column.dictionary()?.0)),
            );
        }
    }
    ids.dedup();
    (rows, ids, pass.finish(None).unwrap().rows_read)
}

fn bound(comparison: Comparison, value: Constant) -> Bound {
    Bound {
        field: 0,
        comparison,
        value,
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 10, ..crate::agreement::config() })]

    #[test]
    fn loops_bounds_and_filters_give_the_rows_of_the_plain_reading(
        pool in prop::collection::vec(prop::option::weighted(0.9, (any::<i64>(), 0..64).prop_map(|(n, shift)| n >> shift)), 1..9),
        rows in 1_usize..9500,
        group_rows in prop::sample::select(vec![777, 778, 20_000, 20_001]),
        dictionary_bytes in prop::sample::select(vec![16, 1 << 20]),
        (least, period, kept) in (0_i64..3000, prop::sample::select(vec![1, 7, 9000]), 1_i64..5),
    ) {
        let numbers: Vec<_> = (0..rows).map(|row| pool[row * row / 7 % pool.len()]).collect();
        let mut file = every_type(&numbers, group_rows, dictionary_bytes);
        let passes = |row: i64| row >= least && (row + 300) % period < kept;
        let bounds = vec![bound(Comparison::GreaterOrEqual, Constant::Int(least))];
        let (quick, filtered) = (read(&file, Vec::new(), None).0, read(&file, bounds, Some(&mut ByNumber(passes))).0);
        file.level = None::<Level>;
        let plain = read(&file, Vec::new(), None).0;
        prop_assert!(quick == plain);
        prop_assert!(filtered.iter().eq((0..).zip(&plain).filter(|(row, _)| passes(*row)).map(|(_, row)| row)));
    }
}

#[test]
fn long_lists_are_whole_whichever_rows_are_passed_over() {
    let lengths = [0, 5000, 1, 0, 2047, 2048, 3, 2049];
    let lists = lengths.map(|length| Some((0..length).map(|n| Some(n % 9))));
    let lists = ListArray::from_iter_primitive::<types::Int64Type, _, _>(lists);
    let columns = vec![
        ("row", Arc::new(Int32Array::from_iter_values(0..8)) as _),
        ("list", Arc::new(lists) as _),
    ];
    let file = file(columns, 8, 1 << 20).select("row list");
    let all = read(&file, Vec::new(), None).0;
    for (row, length) in all.iter().zip(lengths) {
        let digits = row.chars().filter(char::is_ascii_digit).skip(1);
        assert!(digits.eq((0..length).map(|n| char::from(b'0' + (n % 9) as u8))));
    }
    for first in 0..8 {
        let bounds = vec![bound(Comparison::GreaterOrEqual, Constant::Int(first))];
        let mut filter = ByNumber(|row| row >= first);
        assert_eq!(
            read(&file, bounds, Some(&mut filter)).0,
            all[first as usize..]
        );
    }
}

#[test]
fn pages_outside_the_bounds_are_not_read() {
    let prices = Decimal128Array::from_iter_values(0..1000)
        .with_precision_and_scale(20, 1)
        .unwrap();
    let file = file(vec![("price", Arc::new(prices))], 500, 1 << 20);
    let bounds = vec![
        bound(Comparison::Greater, Constant::Decimal(Decimal::new(199, 1))),
        bound(Comparison::Less, Constant::Decimal(Decimal::new(301, 1))),
    ];
    let (rows, _, rows_read) = read(&file, bounds, None);
    assert_eq!(
        (rows[0].as_str(), rows[199].as_str(), rows_read),
        ("[20.0]", "[39.9]", 200)
    );
}

#[test]
fn wide_decimals_times_and_infinities_are_pruned_too() {
    let wide = Decimal128Array::from_iter_values((0..1000).map(|n| n << 70));
    let floats = (0..1000).map(|n| if n < 900 { 0.5 } else { f64::INFINITY });
    let cases: [(ArrayRef, _); 5] = [
        (
            Arc::new(wide),
            Constant::WideDecimal(Decimal::new(900 << 70, 10)),
        ),
        (
            Arc::new(TimestampNanosecondArray::from_iter_values(0..1000)),
            Constant::NanoTime(900),
        ),
        (
            Arc::new(TimestampMillisecondArray::from_iter_values(0..1000)),
            Constant::Time(900_000),
        ),
        (
            Arc::new(DurationNanosecondArray::from_iter_values(0..1000)),
            Constant::NanoDuration(900),
        ),
        (
            Arc::new(Float64Array::from_iter_values(floats)),
            Constant::Float(f64::INFINITY),
        ),
    ];
    for (values, least) in cases {
        let file = file(vec![("v", values)], 500, 1 << 20);
        let bounds = vec![bound(Comparison::GreaterOrEqual, least.clone())];
        let (rows, _, rows_read) = read(&file, bounds, None);
        assert_eq!(rows_read, 100, "{least:?}");
        assert_eq!(rows, file.rows()[900..]);
    }
}

#[test]
fn a_long_type_is_held_in_one_word_if_the_statistics_allow() {
    let ty = |values: ArrayRef| {
        file(vec![("v", values)], 1, 1 << 20).read().schema.columns[0]
            .ty
            .clone()
    };
    let decimals = |last: i128, scale| {
        let values = Decimal128Array::from(vec![None, Some(-5), Some(last)]);
        ty(Arc::new(
            values.with_precision_and_scale(38, scale).unwrap(),
        ))
    };
    let unsigned = |last| ty(Arc::new(UInt64Array::from(vec![1, last])));
    let stored = DecimalType::stored;
    assert_eq!(
        decimals((1 << 63) - 1, 2),
        Type::Decimal(stored(38, 2).narrow())
    );
    assert_eq!(decimals(1 << 63, 2), Type::Decimal(stored(38, 2)));
    assert_eq!(
        decimals((1 << 63) - 1, 0),
        Type::Decimal(stored(38, 0).narrow())
    );
    assert_eq!(decimals(1 << 63, 0), Type::Decimal(stored(38, 0)));
    assert_eq!(unsigned((1 << 63) - 1), Type::Int);
    assert_eq!(unsigned(1 << 63), Type::Decimal(stored(20, 0)));
}

#[test]
fn a_float_of_32_bits_has_its_short_form_in_values_and_in_statistics() {
    // As doubles, the first lies above its short form and the second below.
    let rates = Float32Array::from_iter_values([[0.1; 100], [0.7; 100]].concat());
    for (group_rows, dictionary_bytes) in [(100, 1 << 20), (200, 1)] {
        let file = file(
            vec![("rate", Arc::new(rates.clone()))],
            group_rows,
            dictionary_bytes,
        );
        for rate in [0.1, 0.7] {
            let bounds = vec![bound(Comparison::Equal, Constant::Float(rate))];
            let mut rows = read(&file, bounds, None).0;
            rows.retain(|row| *row == format!("[{rate}]"));
            assert_eq!(rows.len(), 100);
        }
    }
}

#[test]
fn rows_that_a_filter_drops_count_as_read() {
    let file = file(
        vec![("n", Arc::new(Int64Array::from_iter_values(0..1000)))],
        300,
        1 << 20,
    );
    let (rows, _, rows_read) = read(&file, Vec::new(), Some(&mut ByNumber(|n| n == 5)));
    assert_eq!((rows.concat().as_str(), rows_read), ("[5]", 1000));
}

#[test]
fn a_dictionary_keeps_its_id_while_its_values_stay_the_same() {
    let words = (0..15_000).map(|row| {
        if row < 10_000 {
            ["a", "b"][row % 2]
        } else {
            "c"
        }
    });
    let file = file(
        vec![("word", Arc::new(StringArray::from_iter_values(words)))],
        5000,
        1 << 20,
    );
    assert_eq!(read(&file, Vec::new(), None).1.len(), 2);
}

#[test]
fn damage_gives_an_error_that_names_the_file_or_else_the_rows_of_the_plain_reading() {
    let numbers = || (0..120).map(|row| (row % 50 != 7).then_some(row / 20 * (row % 3)));
    let words = StringArray::from_iter(numbers().map(|number| Some(number?.to_string())));
    let lists = numbers().map(|number| Some(vec![number; number? as usize % 3]));
    let lists = ListArray::from_iter_primitive::<types::Int64Type, _, _>(lists);
    let mut file = file(
        vec![
            ("n", Arc::new(Int64Array::from_iter(numbers()))),
            ("s", Arc::new(words)),
            ("l", Arc::new(lists)),
        ],
        500,
        1 << 20,
    );
    let bytes = std::fs::read(file.path("a.parquet")).unwrap();
    for at in 0..bytes.len().min(1200) {
        let mut damaged = bytes.clone();
        damaged[at] ^= 1 << (at % 8);
        std::fs::write(file.path("a.parquet"), damaged).unwrap();
        let readings = [Some(Level::Best), None].map(|level| {
            file.level = level;
            file.try_read()
                .inspect_err(|error| assert!(error.to_string().contains("a.parquet"), "{error}"))
        });
        if let [Ok(quick), Ok(plain)] = readings {
            assert_eq!(quick.rows, plain.rows, "at {at}");
        }
    }
}
