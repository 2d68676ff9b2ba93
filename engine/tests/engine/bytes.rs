//! Tasks share nothing but bytes: an engine that passes everything through them, in random order, gives the same rows.

use crate::harness::run_on;
use crate::random::{case, request};
use fastrand::Rng;
use mrql_compiler::Plan;
use mrql_compiler::plan::{Branch, BranchInput};
use mrql_engine::Error;

use mrql_engine::{
    Attempt, Engine, JobCode, JoinTable, JoinTables, MapInput, MapOutput, TaskContext,
};
use mrql_runtime::{Block, Effort, ExpectedSize, PartitionTable, Segment, Store, Stored, shuffle};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

fn through_bytes<T: Serialize + DeserializeOwned>(value: &T) -> T {
    let config = bincode::config::standard();
    bincode::serde::decode_from_slice(
        &bincode::serde::encode_to_vec(value, config).unwrap(),
        config,
    )
    .unwrap()
    .0
}

struct Detached;

fn input<'s>(branch: &Branch, outputs: &'s [Vec<Stored>], attempt: &Attempt<'_>) -> MapInput<'s> {
    match &branch.feed {
        BranchInput::Job(job) => MapInput::rows(&outputs[*job]),
        BranchInput::Source(reading) => {
            let scan = attempt.scan(&[reading]).with_chunk_bytes(2000);
            MapInput::Source(
                0,
                attempt
                    .catalog
                    .source(reading.scan.source)
                    .start(&scan)
                    .unwrap(),
            )
        }
    }
}

fn run_job(
    code: &JobCode<'_>,
    outputs: &[Vec<Stored>],
    attempt: &Attempt<'_>,
    store: &Arc<Store>,
) -> Result<Vec<Stored>, Error> {
    let load = |lookup: &mrql_compiler::plan::HashJoin| {
        let chunks = outputs[lookup.job]
            .iter()
            .map(|chunk| Ok(chunk.load()?.to_vec()));
        (
            lookup.job,
            JoinTable::build(lookup, chunks, u64::MAX).unwrap(),
        )
    };
    let lookups: JoinTables = code.job.hash_joins().map(load).collect();
    let (context, encode) = (
        TaskContext {
            library: attempt.library,
            store,
            join_tables: &lookups,
            sharers: 1,
        },
        attempt.encoder(code.job),
    );
    let segments: Mutex<BTreeMap<(usize, u64), Segment>> = Mutex::default();
    let keep = |branch, part, segment| {
        segments.lock().unwrap().insert((branch, part), segment);
        Ok(())
    };
    let map = |table: Option<&PartitionTable>| -> Result<Vec<Block>, Error> {
        let mut blocks = Vec::new();
        for (number, branch) in code.job.branches.iter().enumerate() {
            let deliver = |part, segment| keep(number, part, segment);
            let output = match (&code.job.shuffle, table) {
                (None, _) => MapOutput::Rows(&encode, &deliver),
                (_, None) => MapOutput::Unrouted,
                (_, Some(table)) => MapOutput::Shuffle(table),
            };
            let mapped = input(branch, outputs, attempt).map(
                3,
                || vec![code.map_task(number, output, context)],
                attempt.progress,
            );
            blocks.extend(mapped.map_err(|(_, error)| error)?.into_iter().flatten());
        }
        Ok(blocks)
    };
    if code.job.shuffle.is_some() {
        let balancer = code.balancer(5, Effort::Thorough);
        let sample = balancer.sample(1, store, |_| map(None))?;
        let size = ExpectedSize::new(Some(sample.projected(1.0)), &[], 0, false);
        let table = through_bytes(&balancer.plan(&[], Some(sample), size, store)?.table);
        let mut sent: Vec<_> = map(Some(&table))?
            .into_iter()
            .map(|block| {
                through_bytes(&(block.segment, block.rows, block.bytes.into_bytes().unwrap()))
            })
            .collect();
        Rng::with_seed(sent.len() as u64).shuffle(&mut sent);
        let blocks = sent
            .into_iter()
            .map(|(segment, rows, bytes)| Block {
                segment,
                rows,
                bytes: store.put(bytes).unwrap(),
            })
            .collect();
        shuffle::reduce(
            &table,
            blocks,
            store,
            || Ok(code.reducer(&encode, context)),
            |id, segment| keep(0, id.0.into(), segment),
        )?;
    } else {
        map(None)?;
    }
    Ok(std::mem::take(&mut *segments.lock().unwrap())
        .into_values()
        .flat_map(|segment| segment.chunks)
        .collect())
}

impl Engine for Detached {
    fn run(&self, attempt: &Attempt<'_>) -> Result<(), Error> {
        let (plan, store, mut outputs): (Plan, _, _) =
            (through_bytes(attempt.plan), Store::unlimited(), Vec::new());
        for job in &plan.jobs {
            outputs.push(run_job(
                &JobCode::new(job, attempt.library, &attempt.config.tuning),
                &outputs,
                attempt,
                &store,
            )?);
            if let Some(result) = job.result {
                outputs[outputs.len() - 1]
                    .iter()
                    .try_for_each(|chunk| attempt.write(result, &chunk.load()?))?;
            }
        }
        Ok(())
    }
}

#[test]
fn plan_table_and_blocks_survive_bytes_and_any_order() {
    // Stopping early, sampling and the notes of a full join are matters for an engine, and this one has none.
    let cases = (1000..1060).map(case).filter(|(_, text, _)| {
        ["limit", "\ntake", "sample", "full join"]
            .iter()
            .all(|it| !text.contains(it))
    });
    for (folder, text, table) in cases {
        let mut request = request(&folder, &text);
        request.tuning.combines = text.len() % 2 == 0;
        assert!(
            run_on(&Detached, request).unwrap().rows() == table.rows,
            "{text}"
        );
    }
}
