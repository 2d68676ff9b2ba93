//! Routines that any number of threads may run. Each is compiled when it is first needed, or ahead of that.

use crate::Error;
use mrql_compiler::Evaluation;
use mrql_compiler::codegen::{self, Listing, MachineCode};
use mrql_compiler::expr::Routine;
use mrql_values::Kind;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Instant;

/// A routine is compiled again when an input first has a null. The last variant takes nulls in every input.
pub(super) const VARIANTS: usize = 4;

/// Where an output of a routine comes from.
#[derive(Clone, Copy)]
pub(super) enum OutputPlace {
    /// It is the input at this place.
    Input(usize),
    /// It is at this place among [`Routine::made_outputs`].
    Made(usize),
}

/// A routine, and its machine code.
pub struct Code {
    pub(super) routine: Routine,
    pub(super) evaluation: Evaluation,
    /// The place and kind of each of [`Routine::read_inputs`].
    pub(super) read: Vec<(usize, Kind)>,
    /// The kind of each of [`Routine::made_outputs`].
    pub(super) made: Vec<Kind>,
    pub(super) outputs: Vec<OutputPlace>,
    pub(super) filters: bool,
    /// Each with the seconds that it took.
    variants: [OnceLock<(Result<MachineCode, String>, f64)>; VARIANTS],
}

/// Makes [`Code`], and keeps track of it.
pub struct CodeMaker {
    evaluation: Evaluation,
    made: Vec<Arc<Code>>,
}

impl CodeMaker {
    /// A maker of code that is evaluated in this way, or by the interpreter where machine code cannot run.
    pub fn new(evaluation: Evaluation) -> Self {
        Self {
            evaluation: if *codegen::IS_ALLOWED {
                evaluation
            } else {
                Evaluation::Interpreted
            },
            made: Vec::new(),
        }
    }

    /// How its code is evaluated.
    pub fn evaluation(&self) -> Evaluation {
        self.evaluation
    }

    /// The code of `routine`.
    pub fn code(&mut self, routine: Routine) -> Arc<Code> {
        let (made, mut count) = (routine.made_outputs(), 0);
        let origin = |output| match made.get(count) {
            Some(next) if *next == output => {
                count += 1;
                OutputPlace::Made(count - 1)
            }
            _ => OutputPlace::Input(
                routine
                    .inputs
                    .iter()
                    .position(|input| input == output)
                    .expect("it is not made"),
            ),
        };
        let code = Code {
            evaluation: self.evaluation,
            read: routine
                .read_inputs()
                .into_iter()
                .map(|at| (at, routine.inputs[at].ty.kind()))
                .collect(),
            outputs: routine.outputs.iter().map(origin).collect(),
            made: made.iter().map(|output| output.ty.kind()).collect(),
            filters: routine.filters(),
            variants: Default::default(),
            routine,
        };
        self.made.push_mut(Arc::new(code)).clone()
    }

    /// Has a thread of the current pool that is idle compile all code, for inputs with no null.
    ///
    /// It starts with the last routine, since the threads that read will have compiled the first by then.
    pub fn compile_ahead(&self) {
        if self.evaluation != Evaluation::Compiled || mrql_runtime::busy_threads() == 1 {
            return;
        }
        let needed = self.made.iter().filter(|code| !code.is_idle());
        let codes = Vec::from_iter(needed.map(Arc::downgrade));
        rayon::spawn(move || {
            for code in codes.iter().rev().filter_map(Weak::upgrade) {
                // An error is kept for whoever runs the code.
                _ = code.variant(|_| false);
            }
        });
    }

    /// The time spent so far on making machine code.
    pub fn compile_seconds(&self) -> f64 {
        self.made
            .iter()
            .flat_map(|code| &code.variants)
            .filter_map(OnceLock::get)
            .map(|(_, seconds)| seconds)
            .sum()
    }

    /// Cranelift's text of all its code, for inputs that have no null.
    pub fn listing(&self) -> Result<String, Error> {
        let listing = |code: &Arc<Code>| {
            let compiled =
                MachineCode::compile(&code.routine, &vec![false; code.read.len()], Listing::Keep)?;
            Ok(format!("{}\n", compiled.listing))
        };
        self.made
            .iter()
            .filter(|code| !code.routine.actions.is_empty())
            .map(listing)
            .collect()
    }
}

impl Code {
    /// Whether it only hands on inputs, and needs no machine code.
    pub(super) fn is_idle(&self) -> bool {
        self.routine.actions.is_empty() && self.made.is_empty()
    }

    /// The first variant that takes nulls in each input that `has_nulls`, and its number.
    pub(super) fn variant(
        &self,
        has_nulls: impl Fn(usize) -> bool,
    ) -> Result<(usize, &MachineCode), Error> {
        let (inputs, mut earlier) = (0..self.read.len(), &[][..]);
        for (number, variant) in self.variants.iter().enumerate() {
            let (compiled, _) = variant.get_or_init(|| {
                let is_nullable =
                    |at| number + 1 == VARIANTS || has_nulls(at) || earlier.get(at) == Some(&true);
                let (nullable, started) = (
                    Vec::from_iter(inputs.clone().map(is_nullable)),
                    Instant::now(),
                );
                let compiled = MachineCode::compile(&self.routine, &nullable, Listing::Drop);
                (
                    compiled.map_err(|error| error.to_string()),
                    started.elapsed().as_secs_f64(),
                )
            });
            let compiled = compiled
                .as_ref()
                .map_err(|message| Error::Engine(message.clone()))?;
            earlier = &compiled.interface().nullable_inputs;
            if inputs.clone().all(|at| earlier[at] || !has_nulls(at)) {
                return Ok((number, compiled));
            }
        }
        unreachable!("the last variant takes any input")
    }
}
