//! Writes rows that no job has made to a sink.

use mrql_engine::Error;
use mrql_engine::Sink;
use mrql_formats::Cancellation;
use mrql_values::{Arena, Batch, Constant};

/// Writes `rows` to `sink`, and finishes it.
pub fn write_rows(
    mut sink: Box<dyn Sink>,
    rows: impl IntoIterator<Item = Vec<Constant>>,
) -> Result<(), Error> {
    prepare_rows(&mut *sink, rows.into_iter().map(Ok))?;
    sink.finish()
}

/// Writes `rows` to `sink`, so that only finishing it is left.
pub fn prepare_rows(
    sink: &mut dyn Sink,
    rows: impl IntoIterator<Item = Result<Vec<Constant>, Error>>,
) -> Result<(), Error> {
    let (encode, mut arena, mut bytes) = (sink.encoder(), Arena::new(), Vec::new());
    let mut rows = rows.into_iter().peekable();
    while rows.peek().is_some() {
        let some: Vec<_> = rows.by_ref().take(Batch::ROWS).collect::<Result<_, _>>()?;
        let values: Vec<_> = some
            .iter()
            .flatten()
            .map(|constant| constant.value(&arena))
            .collect();
        encode(
            &Batch::from_rows(&arena, some.len(), some[0].len(), &values),
            &mut bytes,
        );
        sink.write(&bytes)?;
        bytes.clear();
        arena.reset();
    }
    sink.prepare(&Cancellation::default())
}
