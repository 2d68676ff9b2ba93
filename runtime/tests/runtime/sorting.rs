//! Grouping and sorting, the store and ranges of keys, each against a plain twin.

use fastrand::Rng;
use mrql_runtime::{
    Emitter, Error, Extras, Groups, InOrder, Segment, SegmentWriter, Shape, Store, hash_rows,
};
use mrql_values::key::{self, Direction, mix};
use mrql_values::{Arena, Array, Batch, Constant, DictionaryId, Type, Value};
use std::sync::Arc;

type Row = Vec<Constant>;

/// Few letters, the extreme ones among them, and lengths around the sort's digits: so ties and prefixes abound.
pub fn awkward_text(rng: &mut Rng) -> String {
    let common = "k".repeat([0, 0, 6, 7, 8, 14, 40][rng.usize(..7)]);
    let rest = (0..rng.usize(..4)).map(|_| ['\0', 'k', char::MAX][rng.usize(..3)]);
    common.chars().chain(rest).collect()
}

/// A value of so many bits, if it is a number.
fn value(ty: &Type, bits: u32, rng: &mut Rng) -> Constant {
    let number = rng.i64(..) >> (64 - bits);
    match ty {
        Type::Int => Constant::Int(number),
        Type::Float => Constant::Float(number as f64 / 3.0),
        Type::Text => Constant::Text(awkward_text(rng)),
        Type::List(item) => {
            Constant::List((0..rng.usize(..3)).map(|_| value(item, 2, rng)).collect())
        }
        _ => Constant::Null,
    }
}

fn types(shape: &Shape) -> Vec<Type> {
    let order = shape.order.iter().map(|(ty, _)| ty);
    shape
        .keys
        .iter()
        .chain(order)
        .chain(&shape.values)
        .cloned()
        .collect()
}

/// Rows whose last value is their own number.
fn random_rows(rng: &mut Rng, count: usize) -> (Shape, Vec<Row>) {
    let all = [
        Type::Int,
        Type::Int,
        Type::Float,
        Type::Text,
        Type::list(Type::Text),
        Type::Null,
    ];
    let mut some =
        || Vec::from_iter((0..rng.usize(..4)).map(|_| all[rng.usize(..all.len())].clone()));
    let (keys, order, values) = (some(), some(), [some(), vec![Type::Int]].concat());
    let mut direction = || [Direction::Ascending, Direction::Descending][rng.usize(..2)];
    let order = order.into_iter().map(|ty| (ty, direction())).collect();
    let shape = Shape {
        keys,
        order,
        values,
    };
    let mut rows = vec![Row::new(); count];
    for ty in types(&shape) {
        let (bits, nulls) = (
            [1, 3, 9, 33, 57, 64][rng.usize(..6)],
            [0, 0, 1, 9][rng.usize(..4)],
        );
        for row in &mut rows {
            row.push(if rng.u8(..10) < nulls {
                Constant::Null
            } else {
                value(&ty, bits, rng)
            });
        }
    }
    (0..)
        .zip(&mut rows)
        .for_each(|(at, row)| *row.last_mut().unwrap() = Constant::Int(at));
    (shape, rows)
}

/// The bytes of the key and of the order key, which sort as they should.
fn sort_key(shape: &Shape, row: &Row) -> [Vec<u8>; 2] {
    let (arena, mut bytes) = (Arena::new(), [Vec::new(), Vec::new()]);
    let keys = shape.keys.iter().map(|_| (0, Direction::Ascending));
    for ((part, direction), value) in keys
        .chain(shape.order.iter().map(|(_, it)| (1, *it)))
        .zip(row)
    {
        key::write(value.value(&arena), direction, &mut bytes[part]);
    }
    bytes
}

fn read(groups: &mut Groups, shape: &Shape) -> Vec<Row> {
    let (all, mut found) = (Vec::from_iter(0..types(shape).len()), Vec::<Row>::new());
    let read = groups.each_batch::<Error>(300, &mut |rows, arena| {
        assert!(rows.count() > 0);
        let columns = rows.columns(&all, arena);
        for (at, starts) in rows.starts.iter().enumerate() {
            let (row, keys) = (
                Row::from_iter(columns.row(at).map(Constant::from)),
                ..shape.keys.len(),
            );
            assert_eq!(
                *starts,
                found.last().is_none_or(|last| last[keys] != row[keys])
            );
            found.push(row);
        }
        Ok(())
    });
    read.map(|()| found).unwrap()
}

fn assert_sorts((shape, rows): (Shape, Vec<Row>), store: &Arc<Store>, limit: usize) {
    let (mut emitter, width) = (Emitter::unrouted(&shape, store), types(&shape).len());
    for (part, some) in (0..).zip(rows.chunks(70)) {
        let arena = Arena::new();
        let values = Vec::from_iter(some.iter().flatten().map(|it| it.value(&arena)));
        let mut batch = Batch::from_rows(&arena, some.len(), width, &values);
        if part % 2 == 1 {
            let keys = arena.alloc_slice_fill_iter(0..some.len() as u32);
            let encode = |column: &Array<'_>| {
                column
                    .copy_into(&arena)
                    .as_dictionary(DictionaryId::unique(), keys)
            };
            batch = Batch::new(&arena, some.len(), batch.columns().iter().map(encode));
        }
        emitter.begin(part % 5);
        emitter.emit(batch, Extras::default(), &arena).unwrap();
    }
    let mut groups = Groups::sort(emitter.finish().unwrap(), &shape, store, limit).unwrap();
    let mut found = read(&mut groups, &shape);
    assert!(
        found == read(&mut groups, &shape),
        "a second reading differs"
    );
    assert!(
        found.is_sorted_by_key(|row| sort_key(&shape, row)),
        "{shape:?} is out of order within {limit}"
    );
    found.sort_by_key(|row| row[width - 1].value(&Arena::new()).as_int());
    assert!(
        found == rows,
        "{shape:?} has lost or changed rows within {limit}"
    );
}

#[test]
fn rows_sort_by_key_and_order_key_within_any_limit() {
    let mut rng = Rng::with_seed(1);
    for count in [0, 1, 2, 7, 50, 513, 1500].repeat(8) {
        for limit in [0, 60_000, usize::MAX] {
            assert_sorts(random_rows(&mut rng, count), &Store::unlimited(), limit);
        }
    }
}

fn one_column(keys: bool, values: impl Iterator<Item = Constant>) -> (Shape, Vec<Row>) {
    let rows = Vec::from_iter(
        (0..)
            .zip(values)
            .map(|(at, it)| vec![it, Constant::Int(at)]),
    );
    let ty = if let Constant::Text(_) = rows[0][0] {
        Type::Text
    } else {
        Type::Int
    };
    let shape = Shape {
        keys: Vec::from_iter(keys.then(|| ty.clone())),
        order: Vec::from_iter((!keys).then_some((ty, Direction::Ascending))),
        values: vec![Type::Int],
    };
    (shape, rows)
}

#[test]
fn rows_in_any_order_sort_through_one_file_with_no_name() {
    let orders: [fn(i64) -> i64; 5] = [
        |at| at,
        |at| -at,
        |_| 7,
        |at| at * 7919 % 10_007,
        |at| 1 << (at % 63),
    ];
    for (order, keys) in orders.into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::new(40_000, 1, folder.path().to_owned());
        assert_sorts(
            one_column(keys, (0..10_000).map(order).map(Constant::Int)),
            &store,
            10_000,
        );
        assert!(store.spilled_bytes() > 0);
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    }
}

#[test]
fn keys_that_are_larger_than_the_limit_survive() {
    let texts =
        || (0..40).map(|at| Constant::Text(format!("{}{}", "k".repeat(70_000), at * 7 % 11)));
    assert_sorts(one_column(true, texts()), &Store::unlimited(), usize::MAX);
    assert_sorts(
        one_column(true, texts()),
        &Store::new(4096, 1, std::env::temp_dir()),
        1000,
    );
}

#[test]
fn different_keys_with_one_hash_stay_apart() {
    let arena = Arena::new();
    let hashes = |rows: &[Row], width: usize| {
        let values = Vec::from_iter(
            rows.iter()
                .flat_map(|row| &row[..width])
                .map(|it| it.value(&arena)),
        );
        hash_rows(
            &vec![Type::Int; width],
            Batch::from_rows(&arena, rows.len(), width, &values),
            &arena,
        )
    };
    // The second key undoes the first.
    let mut rows = Vec::from_iter((0..600).map(|at| vec![Constant::Int(at % 50)]));
    for ((at, first), row) in (0..).zip(hashes(&rows, 1)).zip(&mut rows) {
        row.extend([Value::int(first as i64 ^ 5).into(), Constant::Int(at)]);
    }
    assert!(hashes(&rows, 2).iter().all(|hash| *hash == mix(0, 5)));
    let shape = Shape {
        keys: vec![Type::Int; 2],
        order: Vec::new(),
        values: vec![Type::Int],
    };
    assert_sorts((shape, rows), &Store::unlimited(), usize::MAX);
}

#[test]
fn the_store_spills_only_while_it_is_full() {
    let store = Store::new(3000, 1, std::env::temp_dir());
    let first = store.put(vec![1; 800]).unwrap();
    assert_eq!(store.spilled_bytes(), 0);
    let second = store.put(vec![2; 800]).unwrap();
    let spilled = store.spilled_bytes();
    assert!(spilled > 0);
    assert_eq!(
        (first.into_bytes().unwrap(), second.into_bytes().unwrap()),
        (vec![1; 800], vec![2; 800])
    );
    drop(store.put(vec![3; 800]).unwrap());
    drop(store.put(vec![4; 800]).unwrap());
    assert_eq!(store.spilled_bytes(), spilled);
}

#[test]
fn a_spill_that_fails_names_the_folder() {
    let folder = tempfile::tempdir().unwrap();
    let error = Store::new(0, 1, folder.path().join("missing"))
        .put(vec![0; 10])
        .unwrap_err();
    assert!(
        error.to_string().contains("missing") && error.to_string().contains("--temp-dir"),
        "{error}"
    );
}

#[test]
fn segments_from_many_threads_are_handed_on_in_order() {
    let (store, mut seen) = (Store::unlimited(), Vec::new());
    let in_order = InOrder::new(|segment: Segment| {
        seen.extend_from_slice(&segment.chunks[0].load()?);
        Ok::<(), Error>(())
    });
    let mut numbers: Vec<u8> = (0..=255).collect();
    Rng::with_seed(5).shuffle(&mut numbers);
    let add = |number: &u8| {
        let mut writer = SegmentWriter::new(&store);
        writer.append(|out| out.push(*number)).unwrap();
        in_order
            .add(u64::from(*number), writer.finish().unwrap())
            .unwrap();
    };
    std::thread::scope(|scope| {
        numbers
            .chunks(64)
            .for_each(|some| drop(scope.spawn(|| some.iter().for_each(add))))
    });
    drop(in_order);
    assert_eq!(seen, (0..=255).collect::<Vec<u8>>());
}
