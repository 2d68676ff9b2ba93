//! Text that spells both times with nanoseconds and years that those do not reach, such as the year 1 for "never".
//!
//! No type holds all its values. But they can be ordered, and many functions need only their whole microseconds.

use super::Checker;
use super::context::Operand;
use super::widening::widen;
use crate::expr::Expr;
use mrql_stdlib::{MEANING, UNIX_NANOS};
use mrql_values::text::meaning::Meaning;
use mrql_values::text::moment::DateOrder;
use mrql_values::text::spelling::Reading;
use mrql_values::{Constant, Type};

impl Checker<'_> {
    /// Whether `text` has shown such a year.
    pub(super) fn has_far_times(&self, text: &Expr) -> bool {
        self.meaning(text).is_some_and(|meaning| {
            let exception = meaning.exception.as_ref();
            meaning.is_of_dates() && exception.is_some_and(|it| meaning.is_beyond_nanos(it))
        })
    }

    /// If `time` is converted from such text, the same conversion with another `reading`.
    fn reread(&mut self, time: &Expr, reading: fn(Option<DateOrder>) -> Reading) -> Option<Expr> {
        if let Some([inner]) = time.arguments_of("time") {
            return self.reread(inner, reading);
        }
        let [text, how] = time.arguments_of(MEANING)? else {
            return None;
        };
        let Constant::Text(how) = how.as_constant()? else {
            return None;
        };
        let mut meaning = Meaning::decoded(how).filter(|it| it.exception.is_some())?;
        let Reading::NanoTime(order) = meaning.reading else {
            return None;
        };
        meaning.reading = reading(order);
        Some(self.read_with(&meaning, text))
    }

    /// Such a `time` without its nanoseconds.
    pub(super) fn floor_of_far_time(&mut self, time: &Expr) -> Option<Expr> {
        self.reread(time, Reading::FlooredTime)
    }

    /// What such a `time` is ordered by.
    pub(super) fn order_of_far_time(&mut self, time: &Expr) -> Option<Expr> {
        self.reread(time, Reading::UnixNanos)
    }

    /// Replaces all `operands` by what they are ordered by, if one is such a time.
    pub(super) fn compare_far_times(&mut self, operands: &mut [Operand]) {
        if !operands.iter().all(|(value, _)| value.ty.is_moment()) {
            return;
        }
        let orders = Vec::from_iter(operands.iter().map(|(it, _)| self.order_of_far_time(it)));
        let Some(ty) = orders.iter().flatten().next().map(|it| it.ty.clone()) else {
            return;
        };
        for ((value, _), order) in operands.iter_mut().zip(orders) {
            *value = order.unwrap_or_else(|| {
                let time = match value.ty {
                    Type::Date => widen(value.clone(), &Type::Time),
                    _ => value.clone(),
                };
                self.call_of(UNIX_NANOS, vec![time], ty.clone())
            });
        }
    }
}
