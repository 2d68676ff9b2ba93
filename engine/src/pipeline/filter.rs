//! `where`: some conditions in a row, which give a selection.

use super::per_dictionary_value::{self, PerValue};
use crate::Error;
use crate::routine::{Code, CodeMaker, Runner};
use crate::selection;
use mrql_compiler::Library;
use mrql_compiler::expr::{Action, Column, Expr, Routine};
use mrql_values::{Arena, Batch};
use std::sync::Arc;

pub struct FilterCode {
    code: Arc<Code>,
    /// See [`per_dictionary_value::inputs`].
    dictionary_inputs: Vec<usize>,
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
            dictionary_inputs: per_dictionary_value::inputs(conditions, inputs, library),
        }
    }
}

pub struct Filter<'c> {
    runner: Runner<'c>,
    passes: PerValue<'c, Vec<bool>>,
}

impl<'c> Filter<'c> {
    pub fn new(code: &'c FilterCode, library: &'c Library) -> Self {
        Self {
            runner: Runner::new(&code.code, library),
            passes: PerValue::new(&code.dictionary_inputs),
        }
    }

    /// The rows that pass.
    pub fn select<'a>(&mut self, batch: Batch<'a>, arena: &'a Arena) -> Result<&'a [u32], Error> {
        let known = self.passes.look_up(batch, arena, |combinations| {
            let mut passes = vec![false; combinations.count];
            combinations.each_batch(|start, batch, arena| {
                for row in self.runner.select(batch, arena).ok()? {
                    passes[start + *row as usize] = true;
                }
                Some(passes.len())
            })?;
            Some(passes)
        });
        let Some((passes, keys)) = known else {
            return self.runner.select(batch, arena);
        };
        let passes = passes.as_slice();
        Ok(selection(keys.len(), arena, |row| {
            passes[keys[row] as usize]
        }))
    }
}
