//! A result that is written to a file or to standard output.

use mrql_engine::Error;
use mrql_engine::{Encode, Sink};
use mrql_formats::Cancellation;
use mrql_output::{Output, OutputOptions, Target};
use mrql_values::Type;
use std::path::PathBuf;
use std::sync::Arc;

/// Standard output for `-` and for no path at all.
pub fn place(path: Option<&PathBuf>) -> Target {
    path.filter(|path| path.as_os_str() != "-")
        .cloned()
        .map_or(Target::Stdout, Target::Path)
}

/// A sink that writes rows of `columns` to `place`.
pub fn formatted(
    place: Target,
    columns: &[(String, Type)],
    options: &OutputOptions,
) -> Result<Box<dyn Sink>, Error> {
    let is_stream = place.is_stream();
    Ok(Box::new(Formatted {
        output: Output::create(place, columns, options)?,
        is_stream,
    }))
}

/// The sink of an [`Output`].
pub struct Formatted {
    pub output: Output,
    /// Whether that is known before anything is written.
    pub is_stream: bool,
}

impl Sink for Formatted {
    fn encoder(&self) -> Encode {
        let encoder = self.output.encoder();
        Arc::new(move |batch, out| encoder.encode(batch, out))
    }

    fn is_stream(&self) -> bool {
        self.is_stream || !self.output.can_restart()
    }

    fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        Ok(self.output.write(bytes)?)
    }

    fn flush(&mut self) -> Result<(), Error> {
        Ok(self.output.flush()?)
    }

    fn gathers_rows(&self) -> bool {
        self.output.gathers_rows()
    }

    fn end_rows(&mut self) -> Result<(), Error> {
        Ok(self.output.end_rows()?)
    }

    /// A stream gets its last bytes here, since its reader may keep it waiting, and signals wait for `finish`.
    fn prepare(&mut self, _: &Cancellation) -> Result<(), Error> {
        Ok(self.output.prepare()?)
    }

    fn finish(self: Box<Self>) -> Result<(), Error> {
        Ok(self.output.finish()?)
    }
}
