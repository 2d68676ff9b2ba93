//! Routines that are ready to run: compiled on first use, or interpreted.

use super::state::States;
use mrql_compiler::codegen::{Failure, Frame, Listing, MachineCode};
use mrql_compiler::expr::{Action, Column, Interpreter, Routine};
use mrql_compiler::{Error, Evaluation, Library};
use mrql_stdlib::Kernel;
use mrql_values::{Arena, Batch, Value};
use std::alloc::Layout;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

/// A routine that any number of threads may run.
pub struct Code {
    routine: Routine,
    evaluation: Evaluation,
    /// For each output, the input that it is.
    passed: Vec<Option<usize>>,
    /// With the seconds that it took.
    compiled: OnceLock<(Result<MachineCode, String>, f64)>,
}

/// Makes [`Code`], and keeps track of it.
pub struct Coder {
    evaluation: Evaluation,
    made: Vec<Arc<Code>>,
}

impl Coder {
    /// A maker of code that is evaluated in this way.
    pub fn new(evaluation: Evaluation) -> Self {
        Self { evaluation, made: Vec::new() }
    }

    /// How its code is evaluated.
    pub fn evaluation(&self) -> Evaluation {
        self.evaluation
    }

    /// The code of `routine`.
    pub fn code(&mut self, routine: Routine) -> Arc<Code> {
        let passed = routine.outputs.iter().map(|output| routine.passes(output)).collect();
        let code = Arc::new(Code { routine, evaluation: self.evaluation, passed, compiled: OnceLock::new() });
        self.made.push(code.clone());
        code
    }

    /// The time spent so far on making machine code.
    pub fn compile_seconds(&self) -> f64 {
        self.made.iter().filter_map(|code| code.compiled.get()).map(|(_, seconds)| seconds).sum()
    }

    /// Cranelift's text of all its code.
    pub fn listing(&self) -> Result<String, Error> {
        let routines = self.made.iter().map(|code| &code.routine).filter(|routine| !routine.actions.is_empty());
        routines.map(|routine| Ok(format!("{}\n", MachineCode::compile(routine, Listing::Keep)?.listing))).collect()
    }
}

impl Code {
    fn machine(&self) -> Result<&MachineCode, Error> {
        let (compiled, _) = self.compiled.get_or_init(|| {
            let started = Instant::now();
            (
                MachineCode::compile(&self.routine, Listing::Drop).map_err(|error| error.to_string()),
                started.elapsed().as_secs_f64(),
            )
        });
        compiled.as_ref().map_err(|message| Error::Engine(message.clone()))
    }
}

/// One thread's means to run one [`Code`].
pub struct Runner<'c> {
    code: &'c Code,
    library: &'c Library,
    interpreter: Interpreter<'c>,
    kernels: Vec<Kernel>,
    entries: Vec<[usize; 2]>,
}

impl<'c> Runner<'c> {
    /// A runner that prepares nothing until it is used.
    pub fn new(code: &'c Code, library: &'c Library) -> Self {
        Self { code, library, interpreter: Interpreter::new(library), kernels: Vec::new(), entries: Vec::new() }
    }

    /// Runs a routine that has no states. `batch` must have the routine's inputs.
    pub fn run<'a>(&mut self, batch: Batch<'a>, arena: &'a Arena) -> Result<Batch<'a>, Error>
    where
        'c: 'a,
    {
        self.evaluate(batch, &[], &mut States::new(&[]), arena)
    }

    /// Runs a routine on the `states` of each row's group.
    pub(super) fn run_on<'a>(
        &mut self,
        batch: Batch<'_>,
        groups: &[u32],
        states: &mut States,
        arena: &'a Arena,
    ) -> Result<Batch<'a>, Error> {
        let made = self.evaluate(batch, groups, states, arena)?;
        // What points into the states' arena must not outlive its next compaction.
        let copy =
            |column: &&[Value<'_>]| &*arena.alloc_slice_fill_iter(column.iter().map(|value| value.copy_into(arena)));
        Ok(Batch::new(arena, made.rows(), made.columns().iter().map(copy)))
    }

    fn evaluate<'a>(
        &mut self,
        batch: Batch<'a>,
        groups: &[u32],
        states: &mut States,
        arena: &'a Arena,
    ) -> Result<Batch<'a>, Error>
    where
        'c: 'a,
    {
        let Code { routine, passed, evaluation, .. } = self.code;
        assert_eq!(batch.columns().len(), routine.inputs.len());
        if routine.actions.is_empty() && passed.iter().all(Option::is_some) {
            return Ok(Batch::new(
                arena,
                batch.rows(),
                passed.iter().map(|input| batch.columns()[input.unwrap_or_default()]),
            ));
        }
        assert!(routine.states.is_empty() || states.has(&groups[..batch.rows()], &routine.states));
        match evaluation {
            Evaluation::Compiled => self.compiled(batch, groups, states, arena),
            Evaluation::Interpreted => self.interpreted(batch, groups, states, arena),
        }
    }

    fn compiled<'a>(
        &mut self,
        batch: Batch<'a>,
        groups: &[u32],
        states: &mut States,
        arena: &'a Arena,
    ) -> Result<Batch<'a>, Error>
    where
        'c: 'a,
    {
        let (code, machine) = (self.code, self.code.machine()?);
        if self.kernels.len() < machine.calls.len() {
            self.kernels = machine.calls.iter().map(|call| self.library.kernel(call)).collect::<Result<_, _>>()?;
            self.entries = self
                .kernels
                .iter()
                .map(|kernel| [kernel.entry() as usize, kernel.state().expose_provenance()])
                .collect();
        }
        let column = Layout::array::<Value<'_>>(batch.rows()).expect("the batch has columns of this size");
        let inputs = arena.alloc_slice_fill_iter(batch.columns().iter().map(|column| column.as_ptr()));
        let outputs = arena.alloc_slice_fill_iter(code.passed.iter().map(|passed| match passed {
            Some(input) => inputs[*input].cast_mut(),
            None => arena.alloc_layout(column).as_ptr().cast::<Value<'a>>(),
        }));
        let (values, state_arena) = states.raw();
        let (groups, kernels) = (groups.as_ptr(), self.entries.as_ptr());
        let frame = Frame {
            inputs: inputs.as_ptr(),
            outputs: outputs.as_ptr(),
            groups,
            states: values,
            kernels,
            arena,
            state_arena,
        };
        // SAFETY: the batch has the routine's inputs, each output has room for every row, `evaluate`
        // has checked the groups, and the kernels are those of this code's calls. The code outlives `'a`.
        let rows = unsafe { machine.run(&frame, batch.rows()) }.map_err(|failure| match failure {
            Failure::Call(call) => Error::fault(&machine.calls[*call], &self.kernels[*call].take_fault()),
            Failure::Message(message) => Error::Evaluation(message.clone()),
        })?;
        // SAFETY: the code has written `rows` values of each output, or it is an input.
        let columns = outputs.iter().map(|start| unsafe { std::slice::from_raw_parts(start.cast_const(), rows) });
        Ok(Batch::new(arena, rows, columns))
    }

    fn interpreted<'a>(
        &mut self,
        batch: Batch<'a>,
        groups: &[u32],
        states: &mut States,
        arena: &'a Arena,
    ) -> Result<Batch<'a>, Error> {
        let routine = &self.code.routine;
        let (mut values, mut kept, mut row) = (Vec::new(), 0, Vec::new());
        for at in 0..batch.rows() {
            let group = groups.get(at).copied().unwrap_or_default();
            row.clear();
            row.extend(
                routine.states.iter().map(|state| &state.column).zip(states.of(group).map(|it| it.copy_into(arena))),
            );
            row.extend(routine.inputs.iter().zip(batch.row(at)));
            if self.interpret(&routine.actions, &mut row, arena)? {
                values.extend(routine.outputs.iter().map(|output| find(&row, output)));
                kept += 1;
            }
            states.set(group, row[..routine.states.len()].iter().map(|(_, value)| *value));
        }
        Ok(Batch::from_rows(arena, kept, routine.outputs.len(), &values))
    }

    /// Whether the row is kept.
    fn interpret<'a>(
        &mut self,
        actions: &'c [Action],
        row: &mut Vec<(&'c Column, Value<'a>)>,
        arena: &'a Arena,
    ) -> Result<bool, Error> {
        for action in actions {
            let (Action::Let(_, expr) | Action::Set(_, expr) | Action::Keep(expr) | Action::When(expr, _)) = action;
            let value = self.interpreter.evaluate(expr, &|column| find(row, column), arena)?;
            match action {
                Action::Let(column, _) => row.push((column, value)),
                Action::Set(state, _) => {
                    row.iter_mut().filter(|(column, _)| *column == state).for_each(|(_, old)| *old = value)
                }
                Action::Keep(_) if !value.is_true() => return Ok(false),
                Action::When(_, actions) if value.is_true() && !self.interpret(actions, row, arena)? => {
                    return Ok(false);
                }
                Action::Keep(_) | Action::When(..) => {}
            }
        }
        Ok(true)
    }
}

fn find<'a>(row: &[(&Column, Value<'a>)], wanted: &Column) -> Value<'a> {
    row.iter().rfind(|(column, _)| *column == wanted).expect("the plan provides every column").1
}
