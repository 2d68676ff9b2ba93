//! A result that is written as `key=value` folders.

use mrql_compiler::{Target, Tuning};
use mrql_engine::Error;
use mrql_engine::{Encode, Sink};
use mrql_formats::Cancellation;
use mrql_output::{OutputOptions, PartitionedOutput};
use std::sync::Arc;

/// The job has the memory budget, so the rows that wait get only this fraction of it on top, and then spill.
const PART_OF_BUDGET: usize = 8;

/// The sink of `result`, if it has a `partition by`.
pub fn partitioned(
    result: &Target,
    options: &OutputOptions,
    tuning: &Tuning,
) -> Option<Result<Box<dyn Sink>, Error>> {
    let (path, by, room) = (
        result.path.as_ref()?,
        result.partition_by?,
        tuning.memory / PART_OF_BUDGET,
    );
    Some(
        match PartitionedOutput::create(
            path,
            &result.columns,
            by,
            options,
            (room, &tuning.temp_dir),
        ) {
            Ok(output) => Ok(Box::new(Partitioned(output))),
            Err(error) => Err(error.into()),
        },
    )
}

struct Partitioned(PartitionedOutput);

impl Sink for Partitioned {
    fn encoder(&self) -> Encode {
        let encoder = self.0.encoder();
        Arc::new(move |batch, out| encoder.encode(batch, out))
    }

    fn is_stream(&self) -> bool {
        false
    }

    fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        Ok(self.0.write(bytes)?)
    }

    fn begin(&mut self, cancellation: &Cancellation) -> Result<(), Error> {
        Ok(self.0.begin(cancellation)?)
    }

    fn finish(self: Box<Self>) -> Result<(), Error> {
        Ok(self.0.commit()?)
    }
}
