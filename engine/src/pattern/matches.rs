//! Gathers matches, and makes a batch of them.

use super::attempt::Attempt;
use super::{Emit, Layout};
use crate::Error;
use mrql_compiler::logical::Quantifier;
use mrql_values::{Arena, Array, Batch, Kind, Value};

pub struct Matches<'a> {
    layout: &'a Layout<'a>,
    rows: Batch<'a>,
    /// The first row of each.
    starts: Vec<u32>,
    /// For each step: its rows in one match after the other, and where those of each match end.
    taken: Vec<(Vec<u32>, Vec<usize>)>,
}

impl<'a> Matches<'a> {
    pub fn new(layout: &'a Layout<'a>, rows: Batch<'a>) -> Self {
        Self {
            layout,
            rows,
            starts: Vec::new(),
            taken: vec![Default::default(); layout.pattern.steps.len()],
        }
    }

    /// Adds the match that `attempt` has just found.
    pub fn push(&mut self, attempt: &Attempt<'_, '_>, emit: &mut Emit<'_>) -> Result<(), Error> {
        self.starts.push(attempt.rows_of(0)[0]);
        for (at, step) in self.layout.pattern.steps.iter().enumerate() {
            if !step.captures.is_empty() {
                let (rows, ends) = &mut self.taken[at];
                rows.extend_from_slice(attempt.rows_of(at));
                ends.push(rows.len());
            }
        }
        match self.starts.len() {
            Batch::ROWS => self.flush(emit),
            _ => Ok(()),
        }
    }

    pub fn flush(&mut self, emit: &mut Emit<'_>) -> Result<(), Error> {
        if self.starts.is_empty() {
            return Ok(());
        }
        let (arena, layout) = (&Arena::new(), self.layout);
        let mut captured = Vec::new();
        for (step, (rows, ends)) in layout.pattern.steps.iter().zip(&self.taken) {
            for capture in &step.captures {
                let values = self.rows.columns()[layout.place(&capture.source)];
                captured.push(match step.quantifier {
                    Quantifier::One => values.take(rows, arena).flatten(arena),
                    _ => Array::from_fn(Kind::List, ends.len(), arena, |at| {
                        let start = at.checked_sub(1).map_or(0, |before| ends[before]);
                        let items = rows[start..ends[at]]
                            .iter()
                            .map(|row| values.get(*row as usize));
                        Value::list(arena.alloc_slice_fill_iter(items))
                    }),
                });
            }
        }
        let carried = self.rows.column_range(0..layout.carried);
        let carried = carried.take(&self.starts, arena).flatten(arena);
        emit(carried.with_columns(&captured, arena), arena)?;
        *self = Self::new(layout, self.rows);
        Ok(())
    }
}
