//! `where`: some conditions in a row, which give a selection.

use super::per_dictionary_value;
use crate::Error;
use crate::routine::{Code, CodeMaker, Runner};
use crate::selection;
use mrql_compiler::Library;
use mrql_compiler::expr::{Action, Column, Expr, Routine};
use mrql_values::{Arena, Batch, DictionaryId};
use std::sync::Arc;

pub struct FilterCode {
    code: Arc<Code>,
    /// The place of the column for each of whose dictionary values it may be run once.
    dictionary_input: Option<usize>,
    width: usize,
}

impl FilterCode {
    pub fn new(
        conditions: &[&Expr],
        inputs: &[Column],
        library: &Library,
        maker: &mut CodeMaker,
    ) -> Self {
        let actions = conditions
            .iter()
            .map(|condition| Action::Keep((*condition).clone()))
            .collect();
        let code = maker.code(Routine {
            inputs: inputs.to_vec(),
            actions,
            ..Routine::default()
        });
        Self {
            code,
            dictionary_input: per_dictionary_value::input(conditions, inputs, library),
            width: inputs.len(),
        }
    }
}

pub struct Filter<'c> {
    code: &'c FilterCode,
    runner: Runner<'c>,
    /// The last dictionary, and for each of its values 1 if it passes.
    passes: (Option<DictionaryId>, Vec<u8>),
}

impl<'c> Filter<'c> {
    pub fn new(code: &'c FilterCode, library: &'c Library) -> Self {
        Self {
            code,
            runner: Runner::new(&code.code, library),
            passes: (None, Vec::new()),
        }
    }

    /// The rows that pass.
    pub fn select<'a>(&mut self, batch: Batch<'a>, arena: &'a Arena) -> Result<&'a [u32], Error> {
        let Some((id, values, keys)) = self
            .code
            .dictionary_input
            .and_then(|at| batch.columns()[at].dictionary())
        else {
            return self.runner.select(batch, arena);
        };
        if self.passes.0 != Some(id) {
            let mut passes = vec![0; values.len()];
            per_dictionary_value::each_batch(values, self.code.width, |start, batch, arena| {
                self.runner
                    .select(batch, arena)?
                    .iter()
                    .for_each(|row| passes[start + *row as usize] = 1);
                Ok(())
            })?;
            self.passes = (Some(id), passes);
        }
        let passes = self.passes.1.as_slice();
        Ok(selection(keys.len(), arena, |row| {
            passes[keys[row] as usize] != 0
        }))
    }
}
