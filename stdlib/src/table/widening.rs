//! The hidden functions that give a value a wider type, where no single instruction does.

use super::convert::in_unit;
use crate::clock::Clock;
use crate::kernel::CallResult;
use crate::{Environment, Function, Kernel};
use mrql_values::{Arena, Kind, Value};

/// Gives its argument the type of the call.
pub const WIDEN: &str = "widen";
/// The same for a value that is only compared with one other. It never fails.
pub const WIDEN_TO_COMPARE: &str = "widen_to_compare";

pub fn functions() -> Vec<Function> {
    vec![
        Function::lowered("widen(x)")
            .kernel_from(|_, environment| {
                let (kind, mut clock) = target(environment);
                Ok(Kernel::strict(move |[x], arena| {
                    widen(x, kind, &mut clock, arena)
                }))
            })
            .fails_if(|arguments| !arguments[0].ty.innermost().is_number())
            .about("`x`, or each item of it at any depth, in the type of the call."),
        Function::lowered("widen_to_compare(x)")
            .kernel_from(|_, environment| {
                let (kind, mut clock) = target(environment);
                Ok(Kernel::strict(move |[x], arena| {
                    Ok(
                        widen(x, kind, &mut clock, arena)
                            .unwrap_or_else(|_| beyond(x, kind, arena)),
                    )
                }))
            })
            .about("As `widen`, but what does not fit is less or greater than all that does."),
    ]
}

fn target(environment: &Environment) -> (Kind, Clock) {
    (
        environment.returns.innermost().kind(),
        Clock::new(environment.timezone()),
    )
}

fn widen<'a>(value: Value<'a>, kind: Kind, clock: &mut Clock, arena: &'a Arena) -> CallResult<'a> {
    match value.kind() {
        Kind::Null => Ok(value),
        Kind::List => {
            let items = value.as_list();
            let item = |at: usize| widen(items[at], kind, clock, arena);
            Ok(Value::list(
                arena.alloc_slice_try_fill_with(items.len(), item)?,
            ))
        }
        Kind::Date => in_unit(Value::time(clock.midnight(value.as_int())), kind),
        Kind::Time | Kind::Duration => in_unit(value, kind),
        _ if kind == Kind::Float => Ok(Value::float(value.to_float())),
        _ => super::decimal::value_of(Some(value.as_decimal()), kind, arena),
    }
}

/// A value of `kind` that lies beyond all others, on the side of `value`.
fn beyond<'a>(value: Value<'_>, kind: Kind, arena: &'a Arena) -> Value<'a> {
    let is_negative = value.as_decimal().units < 0;
    if kind.borrows() {
        return Value::wide_decimal(if is_negative { i128::MIN } else { i128::MAX }, kind, arena);
    }
    Value::from_word(kind, if is_negative { i64::MIN } else { i64::MAX } as u64)
}
