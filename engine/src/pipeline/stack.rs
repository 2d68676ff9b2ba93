//! Puts several columns below each other. Each goes on as it is, so no value is copied, and dictionaries stay.

use crate::{Error, Receiver};
use mrql_values::{Arena, Array, Batch, Value};

/// Its rows have the columns `kept`, the value of one of `columns`, and that one's place among them.
pub struct Stack {
    pub columns: Vec<usize>,
    pub kept: Vec<usize>,
}

impl Stack {
    /// Hands `next` a batch for each column, in the arena `own`.
    pub fn run<'a>(
        &self,
        batch: Batch<'a>,
        arena: &'a Arena,
        own: &mut Arena,
        next: &mut Receiver<'_>,
    ) -> Result<(), Error> {
        let kept = batch.project(&self.kept, arena);
        for (place, column) in (0..).zip(&self.columns) {
            let place = Array::repeat(Value::int(place), batch.rows(), own);
            next(
                kept.with_columns(&[batch.columns()[*column], place], own),
                own,
            )?;
            own.reset();
        }
        Ok(())
    }
}
