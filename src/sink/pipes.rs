//! Lets a run go on for its other outputs when the reader of a pipe has had enough, as `head` has after ten lines.

use mrql_engine::Error;
use mrql_engine::{Encode, Sink};
use mrql_formats::Cancellation;
use mrql_output::Target;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The pipes that a run writes to beside other outputs.
#[derive(Default)]
pub struct Pipes {
    has_lost_reader: Arc<AtomicBool>,
}

impl Pipes {
    /// `sink`, which writes to `place` as one of so many `outputs`. A run that has no other ends with its reader.
    pub fn outlasting_reader(
        &self,
        sink: Box<dyn Sink>,
        place: &Target,
        outputs: usize,
    ) -> Box<dyn Sink> {
        if outputs == 1 || !place.is_stream() {
            return sink;
        }
        Box::new(Piped {
            sink,
            is_closed: false,
            has_lost_reader: self.has_lost_reader.clone(),
        })
    }

    /// Whether the reader of one of them has gone.
    pub fn has_lost_reader(&self) -> bool {
        self.has_lost_reader.load(Relaxed)
    }
}

/// The outcome of a write, in which a reader that has gone is no failure.
pub fn unless_closed(written: Result<(), mrql_formats::Error>) -> Result<(), mrql_formats::Error> {
    written.or_else(|error| {
        if error.is_broken_pipe() {
            Ok(())
        } else {
            Err(error)
        }
    })
}

/// Drops its rows once nobody reads them.
struct Piped {
    sink: Box<dyn Sink>,
    is_closed: bool,
    has_lost_reader: Arc<AtomicBool>,
}

impl Piped {
    fn while_open(
        &mut self,
        step: impl FnOnce(&mut dyn Sink) -> Result<(), Error>,
    ) -> Result<(), Error> {
        if self.is_closed {
            return Ok(());
        }
        match step(&mut *self.sink) {
            Err(error) if error.is_broken_pipe() => {
                self.is_closed = true;
                self.has_lost_reader.store(true, Relaxed);
                Ok(())
            }
            outcome => outcome,
        }
    }
}

impl Sink for Piped {
    fn encoder(&self) -> Encode {
        self.sink.encoder()
    }

    fn is_stream(&self) -> bool {
        self.sink.is_stream()
    }

    fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.while_open(|sink| sink.write(bytes))
    }

    fn flush(&mut self) -> Result<(), Error> {
        self.while_open(|sink| sink.flush())
    }

    fn prepare(&mut self, cancellation: &Cancellation) -> Result<(), Error> {
        self.while_open(|sink| sink.prepare(cancellation))
    }

    /// A stream has had all its bytes by now.
    fn finish(self: Box<Self>) -> Result<(), Error> {
        if self.is_closed {
            Ok(())
        } else {
            self.sink.finish()
        }
    }
}
