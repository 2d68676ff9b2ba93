//! Runs whose caller takes the result that has no `into`. The other results go to their files.

use super::Session;
use crate::sink::{self, Spool};
use mrql_compiler::Target;
use mrql_engine::Error;
use mrql_engine::{Outcome, Progress, Sink};
use mrql_formats::{Frame, FrameBuilder};
use mrql_values::Type;
use std::sync::mpsc;

/// The name and the type of each column.
type Columns = Vec<(String, Type)>;

/// What a sink calls with the result that it has kept.
type Kept<T> = Box<dyn FnOnce(T) + Send>;

impl Session {
    /// Runs the query to its end, and gives its result's columns too. The rows may spill.
    pub fn run_to_rows(&mut self) -> Result<(Columns, Spool, Outcome), Error> {
        let tuning = self.request.tuning.clone();
        let (kept, outcome) = self.run_keeping(|result, kept| {
            let columns = result.columns.clone();
            Spool::sink(&tuning, move |rows| kept((columns, rows)))
        })?;
        let (columns, rows) = kept.unwrap_or_default();
        Ok((columns, rows, outcome))
    }

    /// Runs the query to its end. If all its results are written, the frame has no columns.
    pub fn run_to_frame(&mut self) -> Result<(Frame, Outcome), Error> {
        let (frame, outcome) =
            self.run_keeping(|result, kept| sink::to_frame(&result.columns, kept))?;
        let frame = match frame {
            Some(frame) => frame,
            None => FrameBuilder::new(&[]).finish()?,
        };
        Ok((frame, outcome))
    }

    /// `keep` makes the sink of the result that is returned, if there is one.
    fn run_keeping<T: Send + 'static>(
        &mut self,
        keep: impl Fn(&Target, Kept<T>) -> Box<dyn Sink>,
    ) -> Result<(Option<T>, Outcome), Error> {
        let mut query = self.compile()?;
        self.check_outputs(&query)?;
        let (sender, received) = mpsc::channel();
        let open = self.opener(&query, |result| {
            if !self.is_returned(result) {
                return self.sink(result, &self.output_options(result));
            }
            let sender = sender.clone();
            let send = move |kept| sender.send(kept).expect("the receiver outlives the run");
            Ok(keep(result, Box::new(send)))
        });
        let run = query.run_uncommitted(self.engine(), &open, &Progress::default())?;
        let mut outcome = self.commit(run)?;
        outcome.warnings.append(&mut outcome.remarks);
        outcome.warnings.extend(self.guard_notes());
        Ok((received.try_recv().ok(), outcome))
    }
}
