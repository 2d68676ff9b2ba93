//! Counts rows in a sample of a source, for the plan of a query that has no history yet.

use crate::{Catalog, Error};
use mrql_compiler::Library;
use mrql_compiler::estimate::StepId;
use mrql_compiler::expr::{Column, Expr};
use mrql_compiler::interpreter::Interpreter;
use mrql_compiler::logical::Scan;
use mrql_runtime::statistics::{RowCounts, StepCounts};
use mrql_values::Arena;

/// A thousand rows or so: enough to tell a filter that keeps a hundredth from one that keeps a tenth.
const SAMPLE_BYTES: u64 = 128 << 10;

/// A [`Sampler`](mrql_compiler::estimate::Sampler). What goes wrong in a sample is for the run to report.
pub fn sample(
    scan: &Scan,
    conditions: &[&Expr],
    catalog: &Catalog,
    library: &Library,
) -> StepCounts {
    let mut scan = scan.clone();
    scan.fields.retain(|(column, _)| {
        conditions
            .iter()
            .flat_map(|it| it.columns())
            .any(|read| read == column)
    });
    let counts = count(&scan, conditions, catalog, library).unwrap_or_default();
    let steps = [StepId::of_scan(&scan)]
        .into_iter()
        .chain(conditions.iter().map(|it| StepId::of_filter(it)));
    steps.map(|step| step.0).zip(counts).collect()
}

/// The bytes and rows that were read, and then the rows of each condition.
fn count(
    scan: &Scan,
    conditions: &[&Expr],
    catalog: &Catalog,
    library: &Library,
) -> Result<Vec<RowCounts>, Error> {
    let mut reader = catalog
        .source(scan.source)
        .sample(&catalog.scan(&[scan]), SAMPLE_BYTES)?
        .reader();
    let (mut counts, mut arena) = (
        vec![RowCounts::default(); 1 + conditions.len()],
        Arena::new(),
    );
    let mut interpreter = Interpreter::new(library);
    let place = |wanted: &Column| {
        scan.fields
            .iter()
            .position(|(column, _)| column == wanted)
            .expect("it is read")
    };
    while let Some(chunk) = reader.next_chunk()? {
        counts[0].input += chunk.bytes;
        while let Some(batch) = reader.next_batch(&arena)? {
            counts[0].output += batch.rows() as u64;
            for row in 0..batch.rows() {
                for (condition, counts) in conditions.iter().zip(&mut counts[1..]) {
                    counts.input += 1;
                    if !interpreter
                        .evaluate(condition, &|it| batch.columns()[place(it)].get(row), &arena)?
                        .is_true()
                    {
                        break;
                    }
                    counts.output += 1;
                }
            }
            arena.reset();
        }
    }
    Ok(counts)
}
