//! How a shuffle is partitioned never changes its result.

use crate::sorting::awkward_text;
use fastrand::Rng;
use mrql_runtime::balance::Sample;
use mrql_runtime::partition::{ReducerId, SecondStep, SegmentId, hash};
use mrql_runtime::shuffle::{reduce_task, stitch};
use mrql_runtime::{
    Balancer, Block, Effort, Emitter, Error, ExpectedSize, Extras, GroupOrder, Groups, History, Job,
};
use mrql_runtime::{
    Layout, PartitionTable, Partitioner, Piece, Reducer, Segment, SegmentWriter, Shape,
};
use mrql_runtime::{SplitPolicy, Store, Visit};
use mrql_values::key::{self, Direction};
use mrql_values::{Arena, Batch, Type};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Mutex;

/// A key, an order key and a value.
#[derive(Clone)]
struct Input(String, u64, u8);

impl AsRef<[u8]> for Input {
    fn as_ref(&self) -> &[u8] {
        self.0.as_bytes()
    }
}

/// The bytes of a key, and something about it.
type Row = (Vec<u8>, u64);

fn shape() -> Shape {
    Shape {
        keys: vec![Type::Text],
        order: vec![(Type::Int, Direction::Ascending)],
        values: vec![Type::Int],
    }
}

/// One reduce step for each way to split a key.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    /// Each record's order key.
    List,
    /// The number of different values.
    Distinct,
    /// Each record's order key, combined with its place in its group.
    Number,
}

impl Step {
    fn split(self) -> SplitPolicy {
        match self {
            Self::List => SplitPolicy::ByOrder(SecondStep::None),
            Self::Distinct => SplitPolicy::ByHash(SecondStep::Summaries),
            Self::Number => SplitPolicy::ByOrder(SecondStep::Records),
        }
    }

    /// What it makes of the order keys and values of a group, or of a piece that comes after `before` records.
    fn apply(self, records: &[(u64, u8)], before: u64) -> Vec<u64> {
        match self {
            Self::List => records.iter().map(|(order, _)| *order).collect(),
            Self::Distinct => vec![
                records
                    .iter()
                    .map(|(_, value)| value)
                    .collect::<BTreeSet<_>>()
                    .len() as u64,
            ],
            Self::Number => (before..)
                .zip(records)
                .map(|(place, (order, _))| place << 32 | order)
                .collect(),
        }
    }

    /// The result, with no runtime.
    fn expected(self, inputs: &[Input]) -> Vec<Row> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for Input(text, order, value) in inputs {
            let mut bytes = Vec::new();
            key::write(
                mrql_values::Value::text(text),
                Direction::Ascending,
                &mut bytes,
            );
            groups.entry(bytes).or_default().push((*order, *value));
        }
        groups.values_mut().for_each(|records| records.sort());
        groups
            .iter()
            .flat_map(|(key, records)| {
                self.apply(records, 0)
                    .into_iter()
                    .map(|it| (key.to_vec(), it))
            })
            .collect()
    }
}

fn map(Input(key, order, value): &Input, emitter: &mut Emitter<'_>) -> Result<(), Error> {
    let [order, number] = [*order as i64, (*value).into()].map(mrql_values::Value::int);
    let (row, arena) = ([mrql_values::Value::text(key), order, number], Arena::new());
    let extras = Extras {
        spreads: Some(&[hash(&[*value])]),
        payloads: None,
    };
    emitter.emit(Batch::from_rows(&arena, 1, 3, &row), extras, &arena)
}

type Contents = Vec<(Vec<u8>, Vec<(u64, u8)>)>;

fn contents(
    pass: impl FnOnce(&mut Visit<'_, Error>) -> Result<(), Error>,
) -> Result<Contents, Error> {
    let mut groups = Contents::new();
    pass(&mut |rows, arena| {
        let [orders, values] = [1, 2].map(|column| rows.column(column, arena).words());
        for (row, starts) in rows.starts.iter().enumerate() {
            if *starts {
                rows.write_key(row, &mut groups.push_mut(Default::default()).0);
            }
            groups
                .last_mut()
                .unwrap()
                .1
                .push((orders[row], values[row] as u8));
        }
        Ok(())
    })?;
    Ok(groups)
}

fn write(key: &[u8], numbers: Vec<u64>, out: &mut SegmentWriter) -> Result<(), Error> {
    let write =
        |number: u64, out: &mut Vec<u8>| serde_json::to_writer(out, &(key, number)).unwrap();
    numbers
        .into_iter()
        .try_for_each(|number| out.append(|out| write(number, out)))
}

fn number(bytes: &[u8]) -> u64 {
    u64::from_le_bytes(bytes.try_into().unwrap())
}

impl Reducer for Step {
    type Error = Error;

    fn group_order(&self) -> GroupOrder {
        if *self == Self::List {
            GroupOrder::Sorted
        } else {
            GroupOrder::Any
        }
    }

    fn reduce(&mut self, groups: &mut Groups, out: &mut SegmentWriter) -> Result<(), Error> {
        contents(|visit| groups.each_batch(100, visit))?
            .iter()
            .try_for_each(|(key, records)| write(key, self.apply(records, 0), out))
    }

    fn survey(&mut self, piece: &mut Groups) -> Result<Vec<u8>, Error> {
        let [(_, records)] = &contents(|visit| piece.each_batch(100, visit))?[..] else {
            panic!("a piece has exactly one key")
        };
        let count = if *self == Self::Distinct {
            self.apply(records, 0)[0]
        } else {
            records.len() as u64
        };
        Ok(count.to_le_bytes().into())
    }

    fn stitch(
        &mut self,
        key: &[u8],
        pieces: &[Piece],
        index: usize,
        out: &mut SegmentWriter,
    ) -> Result<(), Error> {
        let sum = |pieces: &[Piece]| pieces.iter().map(|piece| number(&piece.summary)).sum();
        let numbers = match self {
            Self::Distinct => Vec::from_iter((index == 0).then(|| sum(pieces))),
            _ => self.apply(
                &contents(|visit| pieces[index].each_batch(&shape(), 100, visit))?[0].1,
                sum(&pieces[..index]),
            ),
        };
        write(key, numbers, out)
    }
}

/// The rows of `segments`, in the order that `layout` promises or can be brought to.
fn rows<'a>(segments: impl IntoIterator<Item = &'a Segment>, layout: Layout) -> Vec<Row> {
    let mut rows = Vec::new();
    for chunk in segments.into_iter().flat_map(|segment| &segment.chunks) {
        let bytes = chunk.load().unwrap();
        let all = serde_json::Deserializer::from_slice(&bytes).into_iter::<Row>();
        rows.extend(all.map(Result::unwrap));
    }
    if layout == Layout::Hashes {
        rows.sort_by(|(left, _), (right, _)| left.cmp(right));
    }
    rows
}

fn random_inputs(rng: &mut Rng) -> Vec<Input> {
    let keys: Vec<_> = (0..rng.usize(1..60)).map(|_| awkward_text(rng)).collect();
    let (count, skew) = ([0, 1, 40, 600, 600, 1500][rng.usize(..6)], rng.i32(1..6));
    let mut orders: Vec<u32> = (0..count).collect();
    rng.shuffle(&mut orders);
    let input = |order: u32| {
        let key = &keys[(rng.f64().powi(skew) * keys.len() as f64) as usize];
        Input(key.clone(), order.into(), rng.u8(..50))
    };
    orders.into_iter().map(input).collect()
}

fn random_balancer(rng: &mut Rng, step: Step) -> Balancer {
    let partitioner = if rng.u8(..6) == 0 {
        Partitioner::Hash
    } else {
        Partitioner::Stats
    };
    let may_be_ranges = partitioner == Partitioner::Stats && step != Step::Distinct;
    Balancer {
        shape: shape(),
        reducers: [1, 2, 3, 7, 10, 33][rng.usize(..6)],
        partitioner,
        layout: if may_be_ranges && rng.bool() {
            Layout::Ranges
        } else {
            Layout::Hashes
        },
        split: if rng.u8(..5) == 0 {
            SplitPolicy::Never
        } else {
            step.split()
        },
        effort: if rng.bool() {
            Effort::Quick
        } else {
            Effort::Thorough
        },
    }
}

/// Puts nonsense in place of some numbers and lists, and leaves the file well-formed.
fn scramble(value: &mut Value, rng: &mut Rng) {
    match value {
        Value::Object(fields) => fields
            .iter_mut()
            .filter(|(name, _)| *name != "version")
            .for_each(|(_, it)| scramble(it, rng)),
        Value::Array(items) => {
            items.truncate(if rng.u8(..5) == 0 {
                items.len() / 2
            } else {
                100
            });
            rng.shuffle(items);
            items.iter_mut().for_each(|item| scramble(item, rng));
        }
        Value::Number(_) if rng.u8(..3) == 0 => {
            *value = [0, 1, 1 << 40, u64::MAX][rng.usize(..4)].into()
        }
        _ => {}
    }
}

fn damage(folder: &Path, rng: &mut Rng) {
    let path = folder.read_dir().unwrap().next().unwrap().unwrap().path();
    let mut bytes = std::fs::read(&path).unwrap();
    if rng.u8(..4) == 0 {
        bytes.truncate(rng.usize(..bytes.len()));
    } else {
        let mut json = serde_json::from_slice(&bytes).unwrap();
        scramble(&mut json, rng);
        bytes = json.to_string().into_bytes();
    }
    std::fs::write(path, bytes).unwrap();
}

#[test]
fn any_reducers_and_any_history_give_the_result_of_one_reducer() {
    let mut runs_with_split_keys = 0;
    for seed in 0..160 {
        let (rng, folder) = (&mut Rng::with_seed(seed), tempfile::tempdir().unwrap());
        let (inputs, step) = (
            random_inputs(rng),
            [Step::List, Step::Distinct, Step::Number][rng.usize(..3)],
        );
        let job = |rng: &mut Rng| Job {
            balancer: random_balancer(rng, step),
            store: if rng.u8(..4) == 0 {
                Store::new(8192, 2, std::env::temp_dir())
            } else {
                Store::unlimited()
            },
            history: Some((History::new(folder.path()), "job".to_owned())),
            samples: rng.u8(..3) > 0,
        };
        let history = ["absent", "right", "stale", "damaged"][seed as usize % 4];
        for _ in 0..if history == "absent" {
            0
        } else {
            rng.usize(1..4)
        } {
            let earlier = if history == "stale" {
                random_inputs(rng)
            } else {
                inputs.clone()
            };
            job(rng).run(&earlier, map, || step).unwrap();
        }
        if history == "damaged" {
            damage(folder.path(), rng);
        }
        let job = job(rng);
        let outcome = job.run(&inputs, map, || step).unwrap();
        let case = format!(
            "seed {seed}: {step:?}, {history} history, {:?}",
            job.balancer
        );
        assert!(
            rows(&outcome.segments, job.balancer.layout) == step.expected(&inputs),
            "{case}"
        );
        assert_eq!(
            outcome.profile.reducers.len(),
            job.balancer.reducers,
            "{case}"
        );
        assert_eq!(
            outcome
                .profile
                .reducers
                .iter()
                .map(|it| it.rows)
                .sum::<u64>(),
            inputs.len() as u64,
            "{case}"
        );
        runs_with_split_keys += usize::from(!outcome.profile.split_keys.is_empty());
    }
    assert!(
        runs_with_split_keys >= 30,
        "only {runs_with_split_keys} cases split a key"
    );
}

#[test]
fn one_reducer_gives_what_plain_code_does() {
    let inputs: Vec<Input> = (0..6)
        .flat_map(|seed| random_inputs(&mut Rng::with_seed(seed)))
        .collect();
    for step in [Step::List, Step::Distinct, Step::Number] {
        let outcome = Job::new(shape(), 1).run(&inputs, map, || step).unwrap();
        assert!(
            !inputs.is_empty() && rows(&outcome.segments, Layout::Hashes) == step.expected(&inputs),
            "{step:?}"
        );
    }
}

fn plan(balancer: &Balancer, inputs: &[Input]) -> PartitionTable {
    let store = Store::unlimited();
    let mut emitter = Emitter::unrouted(&shape(), &store);
    inputs
        .iter()
        .step_by(3)
        .for_each(|input| map(input, &mut emitter).unwrap());
    let sample = Sample::new(emitter.finish().unwrap(), balancer, 3.0, &store).unwrap();
    let size = ExpectedSize::new(Some(sample.projected(1.0)), &[], 0, false);
    balancer
        .plan(&[], Some(sample), size, &store)
        .unwrap()
        .table
}

#[test]
fn tasks_that_share_only_bytes_give_the_same_result_in_any_order() {
    for seed in 0..30 {
        let rng = &mut Rng::with_seed(seed);
        let (inputs, step) = (
            random_inputs(rng),
            [Step::List, Step::Distinct, Step::Number][seed as usize % 3],
        );
        let balancer = random_balancer(rng, step);
        let sent = serde_json::to_vec(&plan(&balancer, &inputs)).unwrap();
        let received = || serde_json::from_slice::<PartitionTable>(&sent).unwrap();
        let own_store = || Store::new(20_000, 1, std::env::temp_dir());

        let mut wire: Vec<(u32, u32, Vec<u8>)> = Vec::new();
        for split in inputs.chunks(400) {
            let table = received();
            let mut emitter = Emitter::new(&table, &own_store());
            split
                .iter()
                .for_each(|input| map(input, &mut emitter).unwrap());
            let blocks = emitter.finish().unwrap().into_iter();
            wire.extend(blocks.map(|block| {
                (
                    block.segment.0,
                    block.rows,
                    block.bytes.into_bytes().unwrap(),
                )
            }));
        }
        rng.shuffle(&mut wire);

        let (table, segments, mut pieces) = (received(), Mutex::new(BTreeMap::new()), Vec::new());
        let deliver = |id: SegmentId, segment: Segment| {
            assert!(
                segments.lock().unwrap().insert(id, segment).is_none(),
                "seed {seed}: {id:?} came twice"
            );
            Ok(())
        };
        let mut reducers: Vec<_> = (0..table.reducers() as u32).map(ReducerId).collect();
        rng.shuffle(&mut reducers);
        for id in reducers {
            let store = own_store();
            let own = wire
                .iter()
                .filter(|(segment, ..)| table.segments()[*segment as usize].reducer == id);
            let block = |(segment, rows, bytes): &(u32, u32, Vec<u8>)| Block {
                rows: *rows,
                segment: SegmentId(*segment),
                bytes: store.put(bytes.clone()).unwrap(),
            };
            let done = reduce_task(
                &table,
                id,
                own.map(block).collect(),
                &store,
                &mut { step },
                deliver,
            )
            .unwrap();
            pieces.extend(done.pieces);
        }
        stitch(&table, pieces, &own_store(), || Ok(step), deliver).unwrap();

        let segments = segments.into_inner().unwrap();
        assert_eq!(segments.len(), table.segments().len(), "seed {seed}");
        assert!(
            rows(segments.values(), balancer.layout) == step.expected(&inputs),
            "seed {seed}: {balancer:?}"
        );
    }
}

#[test]
fn a_copied_record_reaches_every_piece_of_its_key_once() {
    let inputs: Vec<Input> = (0..3000_u32)
        .map(|at| Input("hot".to_owned(), at.into(), at as u8))
        .collect();
    let table = plan(
        &Balancer {
            split: Step::Distinct.split(),
            ..Job::new(shape(), 4).balancer
        },
        &inputs,
    );
    let segments = |mut emitter: Emitter<'_>, inputs: &[Input]| {
        inputs
            .iter()
            .for_each(|input| map(input, &mut emitter).unwrap());
        Vec::from_iter(emitter.finish().unwrap().iter().map(|block| block.segment))
    };
    let emitter = || Emitter::new(&table, &Store::unlimited());
    let copies = segments(emitter().copying_to_every_piece(), &inputs[..1]);
    assert_eq!((copies.len(), copies), (4, segments(emitter(), &inputs)));
}
