//! Runs routines on batches, as machine code or with the interpreter.

mod code;
mod compiled;
mod interpreted;
mod states;

pub use code::{Code, CodeMaker};
pub use states::States;

use crate::Error;
use code::OutputPlace;
use mrql_compiler::interpreter::Interpreter;
use mrql_compiler::{Evaluation, Library};
use mrql_values::{Arena, Array, Batch};

/// What a routine has done to a batch.
struct Evaluated<'a> {
    /// The outputs that it has computed, for the rows that it has kept.
    made: Batch<'a>,
    /// Those rows, if it filters.
    selection: Option<&'a [u32]>,
}

/// One thread's means to run one [`Code`].
///
/// Its methods panic if a column that the routine reads is of another kind than the routine's input.
pub struct Runner<'c> {
    code: &'c Code,
    library: &'c Library,
    interpreter: Interpreter<'c>,
    caller: compiled::Caller,
    no_states: Option<States>,
}

impl<'c> Runner<'c> {
    /// A runner that prepares nothing until it is used.
    pub fn new(code: &'c Code, library: &'c Library) -> Self {
        Self {
            code,
            library,
            interpreter: Interpreter::new(library),
            caller: Default::default(),
            no_states: None,
        }
    }

    /// The outputs of a routine that has no states.
    pub fn run<'a>(&mut self, batch: Batch<'a>, arena: &'a Arena) -> Result<Batch<'a>, Error>
    where
        'c: 'a,
    {
        let evaluated = self.without_states(batch, arena)?;
        Ok(self.outputs(batch, &evaluated, arena))
    }

    /// The rows that a routine which only filters keeps.
    pub(crate) fn select<'a>(
        &mut self,
        batch: Batch<'_>,
        arena: &'a Arena,
    ) -> Result<&'a [u32], Error> {
        let selection = self.without_states(batch, arena)?.selection;
        Ok(arena.alloc_slice_copy(selection.expect("the routine filters")))
    }

    /// Runs a routine on the `states` of each row's group.
    pub(crate) fn run_on<'a>(
        &mut self,
        batch: Batch<'_>,
        groups: &[u32],
        states: &mut States,
        arena: &'a Arena,
    ) -> Result<Batch<'a>, Error> {
        let evaluated = self.evaluate(batch, groups, states, arena)?;
        // What points into the states' arena must not outlive its next compaction.
        let outputs = self.outputs(batch, &evaluated, arena);
        Ok(Batch::new(
            arena,
            outputs.rows(),
            outputs
                .columns()
                .iter()
                .map(|column| column.copy_into(arena)),
        ))
    }

    fn without_states<'a>(
        &mut self,
        batch: Batch<'a>,
        arena: &'a Arena,
    ) -> Result<Evaluated<'a>, Error>
    where
        'c: 'a,
    {
        let mut states = self.no_states.take().unwrap_or_else(|| States::new(&[]));
        let evaluated = self.evaluate(batch, &[], &mut states, arena);
        self.no_states = Some(states);
        evaluated
    }

    fn evaluate<'a>(
        &mut self,
        batch: Batch<'a>,
        groups: &[u32],
        states: &mut States,
        arena: &'a Arena,
    ) -> Result<Evaluated<'a>, Error>
    where
        'c: 'a,
    {
        let (code, routine) = (self.code, &self.code.routine);
        self.library.check_cancellation()?;
        assert_eq!(batch.columns().len(), routine.inputs.len());
        if code.is_idle() {
            return Ok(Evaluated {
                made: batch.column_range(0..0),
                selection: None,
            });
        }
        assert!(routine.states.is_empty() || states.has(&groups[..batch.rows()], &routine.states));
        match code.evaluation {
            // SAFETY: a runner keeps one code, and the states have just been checked.
            Evaluation::Compiled => unsafe {
                self.caller
                    .run((code, self.library), batch, (groups, states), arena)
            },
            Evaluation::Interpreted => interpreted::run(
                (code, &mut self.interpreter),
                batch,
                (groups, states),
                arena,
            ),
        }
    }

    fn outputs<'a>(
        &self,
        inputs: Batch<'a>,
        evaluated: &Evaluated<'a>,
        arena: &'a Arena,
    ) -> Batch<'a> {
        let inputs = evaluated
            .selection
            .map_or(inputs, |selection| inputs.select(selection, arena));
        let column = |origin: &OutputPlace| -> Array<'a> {
            match origin {
                OutputPlace::Input(at) => inputs.columns()[*at],
                OutputPlace::Made(at) => evaluated.made.columns()[*at],
            }
        };
        Batch::new(arena, inputs.rows(), self.code.outputs.iter().map(column))
    }
}
