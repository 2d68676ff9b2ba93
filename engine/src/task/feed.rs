//! Gives the batches of a source to one thread's tasks.

use super::map_task::MapTask;
use crate::Error;
use mrql_formats::RowFilter;
use mrql_values::{Arena, Batch};

/// One task for each job that shares a scan.
pub struct Feed<'t, 'c> {
    pub(super) tasks: &'t mut [MapTask<'c>],
    /// What tasks make of the rows, which can be freed before the rows are tried one by one.
    pub(super) scratch: &'t mut Arena,
}

impl Feed<'_, '_> {
    /// The filter of a lone task. Whoever reads the rows must apply it.
    pub(crate) fn filter(&mut self) -> Option<&mut (dyn RowFilter + '_)> {
        match self.tasks {
            [lone] => Some(lone.filter.as_mut()?),
            _ => None,
        }
    }

    /// Gives the error that this filter has met, if any.
    pub(crate) fn check_filter(&mut self) -> Result<(), Error> {
        self.tasks[0].check_filter()
    }

    /// Maps `rows`. If an expression has no value for one, it gives that row's number with the error.
    pub(crate) fn push(&mut self, rows: Batch<'_>) -> Result<(), (Error, Option<usize>)> {
        let is_lone = self.tasks.len() == 1;
        for task in &mut *self.tasks {
            let pushed = match is_lone {
                true => task.push_filtered(rows.column_range(task.columns.clone()), self.scratch),
                false => task.push_shared(rows, self.scratch),
            };
            self.scratch.reset();
            if let Err(Error::Evaluation(_)) = pushed
                && let Some((row, message)) = task.first_failure(rows, self.scratch)
            {
                return Err((Error::Evaluation(message), Some(row)));
            }
            pushed.map_err(|error| (error, None))?;
        }
        Ok(())
    }

    /// Whether no task needs more rows of this part.
    pub(crate) fn has_enough(&self) -> bool {
        self.tasks.iter().all(MapTask::has_enough)
    }
}
