//! Window functions, over a stream of sorted rows. None holds a whole group in memory unless its aggregate has to.

mod frame;
mod lag_by_time;
mod library;
mod numbering;
mod restepped;
mod rolling;
mod row_by_row;
mod running;
mod shift;
mod sliding;
mod spill_queue;
mod trailing;
mod whole;

use crate::Error;
use crate::aggregate::AggregatorCode;
use crate::context::TaskContext;
use crate::routine::CodeMaker;
use mrql_compiler::expr::Column;
use mrql_compiler::logical::{AggregateFunction, Window, WindowFunction};
use mrql_values::{Arena, Array, Batch};

/// One window function, at some place in a stream. `starts` says which rows begin a group.
pub trait WindowEvaluator {
    /// Whether it must [`observe`](Self::observe) all rows before it computes any.
    fn looks_ahead(&self) -> bool {
        false
    }

    /// Takes in rows without giving their values.
    fn observe<'a>(
        &mut self,
        starts: &[bool],
        rows: Batch<'a>,
        arena: &'a Arena,
    ) -> Result<(), Error> {
        self.compute(starts, rows, arena).map(drop)
    }

    /// What other pieces of a split key need to know of the one that it has observed.
    fn summary(&mut self) -> Result<Vec<u8>, Error>;

    /// Gets ready to compute, between pieces with these summaries. Whole groups have none.
    fn prepare(&mut self, before: &[&[u8]], after: &[&[u8]]) -> Result<(), Error>;

    /// Its value in each of the next rows.
    fn compute<'a>(
        &mut self,
        starts: &[bool],
        rows: Batch<'a>,
        arena: &'a Arena,
    ) -> Result<Array<'a>, Error>;
}

/// The code of one window.
pub struct WindowCode {
    window: Window,
    /// The columns of its rows: its aggregate's inputs, then its own.
    pub inputs: Vec<Column>,
    aggregate: Option<AggregatorCode>,
}

impl WindowCode {
    pub fn new(window: &Window, maker: &mut CodeMaker) -> Self {
        let aggregate = window
            .function
            .aggregate()
            .map(|aggregate| AggregatorCode::new(std::slice::from_ref(aggregate), maker));
        let own = window.function.arguments().split_off(
            window
                .function
                .aggregate()
                .map_or(0, |it| it.arguments.len()),
        );
        let inputs = aggregate
            .iter()
            .flat_map(|code| code.inputs.clone())
            .chain(own)
            .collect();
        Self {
            window: window.clone(),
            inputs,
            aggregate,
        }
    }

    /// The function at the start of a stream.
    pub fn start<'c>(&'c self, context: TaskContext<'c>) -> Box<dyn WindowEvaluator + 'c> {
        let (code, text) = (
            || {
                self.aggregate
                    .as_ref()
                    .expect("the window has an aggregate")
            },
            &self.window.text,
        );
        let room = || shift::Room {
            bytes: context.store.budget() / 4,
            text: text.clone(),
        };
        match &self.window.function {
            WindowFunction::RowNumber | WindowFunction::SampledRow(_) => {
                Box::new(numbering::RowNumber::default())
            }
            WindowFunction::Rank(_) => Box::new(numbering::Rank::default()),
            WindowFunction::DenseRank(_) => Box::new(numbering::DenseRank::default()),
            WindowFunction::SessionNumber { gap, .. } => {
                Box::new(numbering::SessionNumber::new(*gap))
            }
            WindowFunction::Lag { rows, .. } => Box::new(shift::Lag::new(*rows, room())),
            WindowFunction::LagByTime { .. } => Box::new(lag_by_time::LagByTime::new(room())),
            WindowFunction::Lead { rows, .. } => {
                Box::new(shift::Lead::new(*rows, room(), context.store))
            }
            WindowFunction::Whole(_) => Box::new(whole::Whole::new(code(), context)),
            WindowFunction::Running(it)
                if matches!(it.function, AggregateFunction::Compiled(_)) =>
            {
                Box::new(running::Running::new(code(), context))
            }
            WindowFunction::Running(_) => {
                Box::new(trailing::Trailing::new(code(), None, room(), context))
            }
            WindowFunction::TrailingRows { rows, .. } => {
                Box::new(trailing::Trailing::of_rows(code(), *rows, room(), context))
            }
            WindowFunction::Trailing { width, .. } => Box::new(trailing::Trailing::new(
                code(),
                Some(*width),
                room(),
                context,
            )),
        }
    }
}
