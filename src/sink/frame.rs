//! A result that is kept in memory, as Arrow's arrays.

use mrql_engine::Error;
use mrql_engine::{Encode, Sink};
use mrql_formats::{Frame, FrameBuilder};
use mrql_values::Type;
use std::sync::Arc;

/// A sink that hands its rows to `receive` once they are complete.
pub fn to_frame(
    columns: &[(String, Type)],
    receive: impl FnOnce(Frame) + Send + 'static,
) -> Box<dyn Sink> {
    Box::new(FrameSink {
        builder: FrameBuilder::new(columns),
        receive,
    })
}

struct FrameSink<F> {
    builder: FrameBuilder,
    receive: F,
}

impl<F: FnOnce(Frame) + Send> Sink for FrameSink<F> {
    fn encoder(&self) -> Encode {
        let encoder = self.builder.encoder();
        Arc::new(move |batch, out| encoder.encode(batch, out))
    }

    fn is_stream(&self) -> bool {
        false
    }

    fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        Ok(self.builder.write(bytes)?)
    }

    fn finish(self: Box<Self>) -> Result<(), Error> {
        Ok(self.builder.finish().map(self.receive)?)
    }
}
