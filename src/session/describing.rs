//! A first look at some input: a query for all rows, whose sink profiles them.

use super::Session;
use crate::describe::{self, ColumnProfile};
use crate::sink;
use mrql_engine::Error;
use mrql_engine::{Outcome, Progress, Query};
use mrql_formats::Frame;
use std::sync::mpsc;

const ALL_ROWS: &str = "select *";

impl Session {
    /// Makes the session's query one for all rows of its input, which has no history.
    pub(crate) fn select_all(&mut self) {
        self.request.script.text = ALL_ROWS.to_owned();
        self.request.tuning.history = None;
    }

    /// Runs `query`, and gives a profile for each column of its result.
    pub(crate) fn profile(
        &self,
        query: &mut Query,
        progress: &Progress,
    ) -> Result<(Vec<ColumnProfile>, Outcome), Error> {
        let (sender, received) = mpsc::channel();
        let tuning = &self.request.tuning;
        let open = |result: &_| Ok(describe::profiling(result, tuning, sender.clone()));
        let outcome = query.run(self.engine(), &open, progress)?;
        let profiles = received.try_recv().expect("the sink has been finished");
        Ok((profiles, self.with_cache_trouble(outcome)))
    }

    /// A table with a row for each column of the input.
    pub fn describe(&mut self) -> Result<(Frame, Outcome), Error> {
        self.select_all();
        let mut query = self.compile()?;
        let (profiles, outcome) = self.profile(&mut query, &Progress::default())?;
        let (sender, received) = mpsc::channel();
        let send = move |frame| sender.send(frame).expect("the receiver outlives the sink");
        let table = sink::to_frame(&describe::columns(), send);
        sink::write_rows(table, profiles.iter().map(describe::row))?;
        let frame = received.try_recv().expect("the sink has been finished");
        Ok((frame, outcome))
    }
}
