//! Times the scatter, and the grouping and sorting, of typed columns for several sizes of segment and block.
//!
//! `cargo run --release -p mrql-runtime --example segments`
//!
//! It has five million rows of a key, a time and a value, on one thread. Each figure is the least of five rounds.

use mrql_runtime::statistics::Load;
use mrql_runtime::{Emitter, Error, ExpectedSize, Extras, GroupOrder, Groups, Job, Partitioner};
use mrql_runtime::{PartitionTable, Reducer, SegmentWriter, Shape, Store, shuffle};
use mrql_values::key::Direction;
use mrql_values::{Arena, Array, Batch, Kind, Slots, Type};
use std::hint::black_box;
use std::time::Instant;

const ROWS: usize = 5_000_000;
const KEYS: u64 = 200_000;
const ROUNDS: usize = 5;
const SEGMENTS: [usize; 6] = [32, 64, 128, 256, 512, 1024];
const ROWS_PER_BLOCK: [usize; 3] = [64, 256, 1024];

/// Gathers every value, in order.
struct Gathering;

impl Reducer for Gathering {
    type Error = Error;

    fn group_order(&self) -> GroupOrder {
        GroupOrder::Any
    }

    fn reduce(&mut self, groups: &mut Groups, _: &mut SegmentWriter) -> Result<(), Error> {
        groups.each_batch(1024, &mut |rows, arena| {
            black_box(rows.column(2, arena));
            Ok(())
        })
    }
}

/// A table with one segment for each of so many reducers.
fn table(segments: usize) -> Result<PartitionTable, Error> {
    let shape = Shape {
        keys: vec![Type::Int],
        order: vec![(Type::Int, Direction::Ascending)],
        values: vec![Type::Int],
    };
    let mut job = Job::new(shape, segments);
    job.balancer.partitioner = Partitioner::Hash;
    let size = ExpectedSize::new(Some(Load::default()), &[], 0, false);
    Ok(job.balancer.plan(&[], None, size, &job.store)?.table)
}

/// The nanoseconds for each row of the map side and of the reduce side.
fn measure(columns: [&[u64]; 3], table: &PartitionTable, block: usize) -> Result<[f64; 2], Error> {
    let (store, started) = (Store::unlimited(), Instant::now());
    let (mut emitter, mut arena) = (
        Emitter::new(table, &store).with_rows_per_block(block),
        Arena::new(),
    );
    for start in (0..ROWS).step_by(Batch::ROWS) {
        let rows = start..ROWS.min(start + Batch::ROWS);
        let arrays =
            columns.map(|all| Array::new(Kind::Int, Slots::Words(&all[rows.clone()]), None));
        emitter.emit(
            Batch::new(&arena, rows.len(), arrays),
            Extras::default(),
            &arena,
        )?;
        arena.reset();
    }
    let (blocks, mapped) = (emitter.finish()?, started.elapsed());
    shuffle::reduce(table, blocks, &store, || Ok(Gathering), |_, _| Ok(()))?;
    Ok([mapped, started.elapsed() - mapped].map(|time| time.as_nanos() as f64 / ROWS as f64))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .build_global()?;
    let mut random = fastrand::Rng::with_seed(1);
    let mut column = |bound: u64| Vec::from_iter((0..ROWS).map(|_| random.u64(..bound)));
    let (keys, values, shuffled) = (column(KEYS), column(10_000), column(1 << 40));
    let ascending = Vec::from_iter((0..ROWS as u64).map(|row| row << 18));
    println!(
        "| Segments | Rows in each | Rows in a block | Scatter, ns | Group, ns | Group and sort, ns |"
    );
    println!("|--:|--:|--:|--:|--:|--:|");
    for segments in SEGMENTS {
        let table = table(segments)?;
        for block in ROWS_PER_BLOCK {
            let mut least = [f64::MAX; 3];
            for _ in 0..ROUNDS {
                let [scatter, group] = measure([&keys, &ascending, &values], &table, block)?;
                let [_, sort] = measure([&keys, &shuffled, &values], &table, block)?;
                least = std::array::from_fn(|at| least[at].min([scatter, group, sort][at]));
            }
            let ([scatter, group, sort], rows) = (least, ROWS / segments);
            println!("| {segments} | {rows} | {block} | {scatter:.1} | {group:.1} | {sort:.1} |");
        }
    }
    Ok(())
}
