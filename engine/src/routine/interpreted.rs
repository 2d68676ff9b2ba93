//! Runs a routine row by row with the interpreter: the plain twin of compiled code.

use super::Evaluated;
use super::code::Code;
use super::states::States;
use crate::Error;
use mrql_compiler::expr::{Action, Column, SumStates};
use mrql_compiler::interpreter::Interpreter;
use mrql_values::exact::ExactSum;
use mrql_values::{Arena, Array, Batch, Kind, Value};

/// The states, inputs and computed columns of one row.
type Row<'c, 'a> = Vec<(&'c Column, Value<'a>)>;

pub(super) fn run<'c, 'a>(
    (code, interpreter): (&'c Code, &mut Interpreter<'c>),
    batch: Batch<'a>,
    (groups, states): (&[u32], &mut States),
    arena: &'a Arena,
) -> Result<Evaluated<'a>, Error> {
    let (routine, made) = (&code.routine, code.routine.made_outputs());
    let (mut values, mut selection, mut row) = (Vec::new(), Vec::new(), Row::new());
    for at in 0..batch.rows() {
        let group = groups.get(at).copied().unwrap_or_default();
        row.clear();
        row.extend(
            routine
                .states
                .iter()
                .map(|state| &state.column)
                .zip(states.of(group).map(|it| it.copy_into(arena))),
        );
        row.extend(routine.inputs.iter().zip(batch.row(at)));
        if act(&routine.actions, interpreter, &mut row, arena)? {
            values.extend(made.iter().map(|output| find(&row, output)));
            selection.push(at as u32);
        }
        states.set(
            group,
            row[..routine.states.len()].iter().map(|(_, value)| *value),
        );
    }
    let column = |at: usize| {
        Array::from_fn(code.made[at], selection.len(), arena, |row| {
            values[row * made.len() + at]
        })
    };
    let made = Batch::new(arena, selection.len(), (0..made.len()).map(column));
    Ok(Evaluated {
        made,
        selection: code.filters.then(|| &*arena.alloc_slice_copy(&selection)),
    })
}

/// Whether the row is kept.
fn act<'c, 'a>(
    actions: &'c [Action],
    interpreter: &mut Interpreter<'c>,
    row: &mut Row<'c, 'a>,
    arena: &'a Arena,
) -> Result<bool, Error> {
    for action in actions {
        let value =
            interpreter.evaluate(action.expression(), &|column| find(row, column), arena)?;
        match action {
            Action::Let(column, _) => row.push((column, value)),
            Action::Set(state, _) => set(row, state, value),
            Action::Add(SumStates { high, low, rest }, _) => {
                let mut sum = ExactSum {
                    high: find(row, high).as_float(),
                    low: find(row, low).as_float(),
                    rest: find(row, rest),
                };
                sum.add(value, arena);
                set(row, high, Value::from_word(Kind::Float, sum.high.to_bits()));
                set(row, low, Value::from_word(Kind::Float, sum.low.to_bits()));
                set(row, rest, sum.rest);
            }
            Action::Keep(_) if !value.is_true() => return Ok(false),
            Action::When(_, actions)
                if value.is_true() && !act(actions, interpreter, row, arena)? =>
            {
                return Ok(false);
            }
            Action::Keep(_) | Action::When(..) => {}
        }
    }
    Ok(true)
}

fn find<'a>(row: &Row<'_, 'a>, wanted: &Column) -> Value<'a> {
    row.iter()
        .rfind(|(column, _)| *column == wanted)
        .expect("the plan provides every column")
        .1
}

fn set<'a>(row: &mut Row<'_, 'a>, state: &Column, value: Value<'a>) {
    row.iter_mut()
        .filter(|(column, _)| *column == state)
        .for_each(|(_, old)| *old = value);
}
