//! Arrow's files and streams. `python/tests` has every type, as other libraries write it.

use crate::reading::{Input, gzip, input, rows_of};
use crate::splits::read as read_in_splits;
use arrow_array::types::Int8Type;
use arrow_array::*;
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_ipc::CompressionType;
use arrow_ipc::writer::{FileWriter, IpcWriteOptions, StreamWriter};
use mrql_formats::*;
use mrql_values::Type;
use proptest::prelude::*;
use std::sync::Arc;

fn slices(batch: &RecordBatch, rows: usize) -> impl Iterator<Item = RecordBatch> {
    (0..batch.num_rows())
        .step_by(rows)
        .map(move |start| batch.slice(start, rows.min(batch.num_rows() - start)))
}

fn file(batch: &RecordBatch, rows: usize, compression: Option<CompressionType>) -> Vec<u8> {
    let options = IpcWriteOptions::try_new(8, false, arrow_ipc::MetadataVersion::V5).unwrap();
    let options = options.try_with_compression(compression).unwrap();
    let mut writer =
        FileWriter::try_new_with_options(Vec::new(), &batch.schema(), options).unwrap();
    slices(batch, rows).for_each(|slice| writer.write(&slice).unwrap());
    writer.into_inner().unwrap()
}

fn stream(batch: &RecordBatch, rows: usize) -> Vec<u8> {
    let mut writer = StreamWriter::try_new(Vec::new(), &batch.schema()).unwrap();
    slices(batch, rows).for_each(|slice| writer.write(&slice).unwrap());
    writer.into_inner().unwrap()
}

fn counting(rows: i64) -> RecordBatch {
    RecordBatch::try_from_iter([(
        "n",
        Arc::new(Int64Array::from_iter_values(0..rows)) as ArrayRef,
    )])
    .unwrap()
}

#[test]
fn the_fields_of_a_struct_have_their_own_types_and_are_read_alone() {
    let of = |fields: Vec<(&str, ArrayRef)>| Arc::new(StructArray::try_from(fields).unwrap());
    let inner = of(vec![(
        "took",
        Arc::new(DurationMillisecondArray::from(vec![1500])),
    )]);
    let outer = of(vec![
        ("rate", Arc::new(Float32Array::from(vec![0.1]))),
        ("day", Arc::new(Date32Array::from(vec![1]))),
        ("huge", Arc::new(UInt64Array::from(vec![u64::MAX]))),
        ("inner", inner),
    ]);
    let batch = RecordBatch::try_from_iter([("s", outer as ArrayRef)]).unwrap();
    let file = input("a.arrow", stream(&batch, 1));
    let read = file.select("s.rate s.day s.inner").read();
    assert_eq!(read.rows, [r#"[0.1,"1970-01-02",{"took":1.5}]"#]);
    let Type::Object(fields) = &read.schema.columns[0].ty else {
        panic!("a struct is an object");
    };
    assert_eq!(
        fields[3].1,
        Type::Object(vec![("took".to_owned(), Type::Duration)])
    );
}

/// A column of each type that has a loop of its own, made from `numbers`.
fn every_type(numbers: &[Option<i64>]) -> RecordBatch {
    fn of<T, A: FromIterator<Option<T>>>(numbers: &[Option<i64>], convert: impl Fn(i64) -> T) -> A {
        numbers.iter().map(|number| number.map(&convert)).collect()
    }
    let text = |n: i64| {
        if n % 3 == 0 {
            format!("é{n}")
        } else {
            n.to_string()
        }
    };
    let columns: Vec<(_, ArrayRef)> = vec![
        ("i8", Arc::new(of::<_, Int8Array>(numbers, |n| n as i8))),
        ("u8", Arc::new(of::<_, UInt8Array>(numbers, |n| n as u8))),
        ("i16", Arc::new(of::<_, Int16Array>(numbers, |n| n as i16))),
        ("u16", Arc::new(of::<_, UInt16Array>(numbers, |n| n as u16))),
        ("u32", Arc::new(of::<_, UInt32Array>(numbers, |n| n as u32))),
        (
            "seconds",
            Arc::new(of::<_, TimestampSecondArray>(numbers, |n| n >> 28)),
        ),
        (
            "nanos",
            Arc::new(of::<_, DurationNanosecondArray>(numbers, |n| n)),
        ),
        (
            "decimal",
            Arc::new(of::<_, Decimal128Array>(numbers, |n| i128::from(n) * 3)),
        ),
        ("text", Arc::new(of::<_, StringArray>(numbers, text))),
        ("large", Arc::new(of::<_, LargeStringArray>(numbers, text))),
        ("view", Arc::new(of::<_, StringViewArray>(numbers, text))),
        (
            "keys",
            Arc::new(of::<_, DictionaryArray<Int8Type>>(numbers, |n| {
                ["a", "é", ""][n.rem_euclid(3) as usize]
            })),
        ),
    ];
    RecordBatch::try_from_iter(columns).unwrap()
}

/// Each column of `flat` as the field of a struct, and as the items of lists. Some structs and lists are null but not empty.
fn nested(flat: &RecordBatch) -> RecordBatch {
    let rows = flat.num_rows();
    let nulls = || Some(NullBuffer::from_iter((0..rows).map(|row| row % 5 != 1)));
    let structs = StructArray::new(
        flat.schema().fields().clone(),
        flat.columns().to_vec(),
        nulls(),
    );
    let mut columns = vec![("s".to_owned(), Arc::new(structs) as ArrayRef)];
    for (field, items) in flat.schema().fields().iter().zip(flat.columns()) {
        let starts = (0..=rows as i32).map(|row| (row / 3 * 3 + row % 3 / 2).min(rows as i32));
        let offsets = OffsetBuffer::new(starts.collect());
        let lists = ListArray::new(field.clone(), offsets, items.clone(), nulls());
        columns.push((field.name().clone(), Arc::new(lists)));
    }
    RecordBatch::try_from_iter(columns).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 10, ..crate::agreement::config() })]

    #[test]
    fn the_loops_give_the_rows_of_the_plain_reading(
        pool in prop::collection::vec(prop::option::weighted(0.9, (any::<i64>(), 0..64).prop_map(|(n, shift)| n >> shift)), 1..9),
        (rows, batch_rows) in (1_usize..1500, 100_usize..1200),
    ) {
        let numbers: Vec<_> = (0..rows).map(|row| pool[row * row / 7 % pool.len()]).collect();
        let flat = every_type(&numbers);
        let names = Vec::from_iter(flat.schema().fields().iter().map(|field| field.name().clone()));
        let fields = Vec::from_iter(names.iter().map(|name| format!("s.{name}")));
        for (batch, columns) in [(nested(&flat), [fields, names.clone()].concat()), (flat, names)] {
            let quick = Input { threads: 3, columns, ..input("a.arrow", file(&batch, batch_rows, None)) };
            let found = quick.rows();
            prop_assert_eq!(found.len(), rows);
            let plain = Input { level: None, ..quick };
            prop_assert!(found == plain.rows());
        }
    }
}

#[test]
fn a_damaged_byte_gives_rows_or_an_error_that_names_the_file() {
    let batch = every_type(&[Some(7), None, Some(i64::MAX)])
        .project(&[0, 8, 10, 11])
        .unwrap();
    for whole in [
        file(&batch, 3, None),
        file(&batch, 3, Some(CompressionType::ZSTD)),
        stream(&batch, 3),
    ] {
        let (damaged, mut errors) = (input("a.arrow", &whole), 0);
        for at in (0..whole.len()).step_by(7) {
            let mut bytes = whole.clone();
            bytes[at] ^= [0xFF, 0x01, 0x40][at % 3];
            std::fs::write(damaged.path("a.arrow"), bytes).unwrap();
            if let Err(error) = damaged.try_read() {
                assert!(error.to_string().contains("a.arrow"), "{at}: {error}");
                errors += 1;
            }
        }
        assert!(errors > whole.len() / 70);
    }
}

#[test]
fn a_file_that_is_cut_short_is_refused() {
    let whole = file(&counting(9), 3, None);
    (0..whole.len())
        .step_by(5)
        .for_each(|length| input("a.arrow", &whole[..length]).fails_with(&["a.arrow", "as arrow"]));
    let whole = stream(&counting(9), 3);
    for cut in [1, 4, 9, 70] {
        input("a.arrow", &whole[..whole.len() - cut])
            .select("_file")
            .fails_with(&["a.arrow", "cut short"]);
        input("a.gz", gzip(&whole[..whole.len() - cut])).fails_with(&["a.gz", "cut short"]);
    }
}

#[test]
fn what_is_not_one_table_of_arrow_is_named() {
    input("a.arrow", "n\n1\n2\n").fails_with(&["another format"]);
    input("a.feather", "FEA1\0\0\0\0").fails_with(&["version 1"]);
    input(
        "a.arrow",
        [stream(&counting(1), 1), stream(&every_type(&[None]), 1)].concat(),
    )
    .fails_with(&["different columns"]);
}

#[test]
fn files_of_both_forms_are_matched_by_name() {
    let other = [
        ("x", Arc::new(BooleanArray::from(vec![true])) as ArrayRef),
        ("N", Arc::new(Float32Array::from(vec![0.5]))),
    ];
    let other = stream(&RecordBatch::try_from_iter(other).unwrap(), 1);
    let read = input(
        "a.arrow",
        file(&counting(2), 1, Some(CompressionType::LZ4_FRAME)),
    )
    .and("b.arrows", other)
    .read();
    assert_eq!(read.columns(), "n float, x bool");
    assert_eq!(read.rows, ["[0.0,null]", "[1.0,null]", "[0.5,true]"]);
}

#[test]
fn splits_have_each_record_batch_once() {
    let batch = counting(100);
    for bytes in [
        file(&batch, 7, None),
        stream(&batch, 7),
        gzip(stream(&batch, 7)),
    ] {
        let (splits, values, _) =
            read_in_splits(&input("a.arrow", bytes), 150, Cuts::WithinFiles).unwrap();
        assert_eq!((splits > 1, values), (true, Vec::from_iter(0..100)));
    }
}

#[test]
fn a_sample_comes_from_all_over_a_file() {
    let whole = input("a.arrow", file(&counting(64_000), 1000, None));
    let source = whole.open();
    let rows = rows_of(&source.sample(&whole.scan(&source), 16_000).unwrap(), 1).unwrap();
    let last: i64 = rows
        .last()
        .unwrap()
        .trim_matches(['[', ']'])
        .parse()
        .unwrap();
    assert!(
        (100..=200).contains(&rows.len()) && last > 55_000,
        "{rows:?}"
    );
}
