//! The hidden functions that compute with wide decimals. Narrow ones are whole numbers to compiled code.

use crate::kernel::CallResult;
use crate::{Fault, Function, Kernel, Shortfall};
use mrql_values::{Arena, Decimal, Kind, Value};

/// What the name of an operator's function begins with, as in `decimal +`.
pub const DECIMAL_OPERATOR: &str = "decimal ";

pub fn functions() -> Vec<Function> {
    vec![
        operator("decimal +(x, y)", Decimal::checked_add),
        operator("decimal -(x, y)", |x, y| x.checked_add(-y)),
        operator("decimal *(x, y)", Decimal::checked_mul),
        division("decimal //(x, y)", |(quotient, _)| quotient),
        division("decimal %(x, y)", |(_, remainder)| remainder),
        Function::lowered("low_word(x)")
            .strict(|[x], _| Ok(Value::int(x.as_decimal().units as i64)))
            .about("The low 64 bits of a decimal's units, with a sign."),
        Function::lowered("high_word(x)")
            .strict(|[x], _| {
                let units = x.as_decimal().units;
                Ok(Value::int(((units - i128::from(units as i64)) >> 64) as i64))
            })
            .about("How many times 2^64 the units of a decimal have beyond its `low_word`."),
        Function::lowered("decimal_total(words, ...)")
            .kernel_from(|_, environment| {
                let kind = environment.returns.kind();
                Ok(Kernel::new(move |words, arena| {
                    let number = total(words).and_then(|units| Decimal::checked(units, kind.scale()));
                    value_of(number, kind, arena).map_err(Fault::of_sum)
                }))
            })
            .about("A sum of units: from the low and the high word of the sum of their low words, and perhaps of their high words."),
    ]
}

/// `number` as a value of `kind`. `None` stands for one that has too many digits.
#[inline(always)]
pub(super) fn value_of(number: Option<Decimal>, kind: Kind, arena: &Arena) -> CallResult<'_> {
    let value = number.and_then(|number| number.value(kind, arena));
    value.ok_or_else(|| match kind.borrows() {
        true => Fault::short_of(Shortfall::Digits),
        false => Fault::short_of(Shortfall::Word),
    })
}

fn operator(
    signature: &'static str,
    compute: impl Fn(Decimal, Decimal) -> Option<Decimal> + Copy + Send + Sync + 'static,
) -> Function {
    Function::lowered(signature).kernel_from(move |_, environment| {
        let kind = environment.returns.kind();
        Ok(Kernel::strict(move |[x, y], arena| {
            let (x, y) = (x.as_decimal(), y.as_decimal());
            value_of(compute(x, y), kind, arena).map_err(|fault| fault.of_operands(x, y))
        }))
    })
}

/// An operator that gives one of the quotient and the remainder, and null for a divisor of zero.
fn division(signature: &'static str, pick: fn((Decimal, Decimal)) -> Decimal) -> Function {
    Function::lowered(signature).kernel_from(move |_, environment| {
        let kind = environment.returns.kind();
        Ok(Kernel::strict(move |[x, y], arena| {
            let (x, y) = (x.as_decimal(), y.as_decimal());
            if y.units == 0 {
                return Ok(Value::NULL);
            }
            value_of(x.checked_div_rem(y).map(pick), kind, arena)
                .map_err(|fault| fault.of_operands(x, y))
        }))
    })
}

fn total(words: &[Value<'_>]) -> Option<i128> {
    let word = |at: usize| i128::from(words.get(at).map_or(0, |word| word.as_int()));
    let high = (word(3) << 64) + word(2) + word(1);
    high.checked_mul(1 << 64)?.checked_add(word(0))
}
