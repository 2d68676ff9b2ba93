//! Spells expressions as users would, for plans and error messages.

use super::{Column, Comparison, Expr, ExprKind, Op};
use mrql_stdlib::{
    DECIMAL_OPERATOR, JSON_CONVERSIONS, JSON_PATH, JSON_PATHS, MEANING, TRIED, WIDEN,
    WIDEN_TO_COMPARE,
};
use mrql_values::text::meaning::Meaning;
use mrql_values::{Arena, Constant};
use std::fmt;

/// The spelling of a value in output.
pub fn spell(value: mrql_values::Value<'_>) -> String {
    if value.is_null() {
        return "null".into();
    }
    let mut text = Vec::new();
    mrql_values::text::write_value(value, &mut text);
    String::from_utf8_lossy(&text).into_owned()
}

impl fmt::Display for Column {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_plain = self
            .name
            .chars()
            .all(|it| it.is_alphanumeric() || "_.#".contains(it))
            || self.name.contains('(')
            || self.id > super::LAST_PLANNED_ID;
        if is_plain {
            f.write_str(&self.name)
        } else {
            write!(f, "`{}`", self.name)
        }
    }
}

fn literal(value: &Constant) -> String {
    const UNITS: [(i64, &str); 6] = [
        (86_400_000_000, "d"),
        (3_600_000_000, "h"),
        (60_000_000, "m"),
        (1_000_000, "s"),
        (1_000, "ms"),
        (1, "us"),
    ];
    let spelled = spell(value.value(&Arena::new()));
    match value {
        Constant::Text(_) | Constant::Date(_) | Constant::Time(_) | Constant::NanoTime(_) => {
            format!("{spelled:?}")
        }
        Constant::NanoDuration(nanos) if nanos % 1000 == 0 => {
            literal(&Constant::Duration(nanos / 1000))
        }
        Constant::NanoDuration(nanos) => format!("{nanos}ns"),
        Constant::Duration(micros) => {
            let (size, unit) = UNITS
                .into_iter()
                .find(|(size, _)| micros % size == 0)
                .unwrap_or(UNITS[5]);
            format!("{}{unit}", micros / size)
        }
        _ => spelled,
    }
}

/// The name of the conversion by the meaning `how`.
fn conversion(how: &Expr) -> String {
    let meaning = match how.as_constant() {
        Some(Constant::Text(encoded)) => Meaning::decoded(encoded),
        _ => None,
    };
    meaning.map_or_else(|| MEANING.to_owned(), |it| it.name())
}

/// How tightly each kind of expression binds.
mod binding {
    pub const IF: u8 = 0;
    pub const OR: u8 = 1;
    pub const AND: u8 = 2;
    pub const NOT: u8 = 3;
    pub const TEST: u8 = 4;
    pub const SUM: u8 = 5;
    pub const PRODUCT: u8 = 6;
    pub const COALESCE: u8 = 7;
    pub const SIGN: u8 = 8;
    pub const ATOM: u8 = 9;
}

fn arithmetic(symbol: &str) -> (&str, u8) {
    match symbol {
        "+" | "-" => (symbol, binding::SUM),
        _ => (symbol, binding::PRODUCT),
    }
}

fn infix(op: &Op) -> Option<(&str, u8)> {
    Some(match op {
        Op::Or => ("or", binding::OR),
        Op::And => ("and", binding::AND),
        Op::Call(name) if name == "[?]" => ("in", binding::TEST),
        Op::Compare(Comparison::Equal) => ("==", binding::TEST),
        Op::Compare(Comparison::NotEqual) => ("!=", binding::TEST),
        Op::Compare(Comparison::Less) => ("<", binding::TEST),
        Op::Compare(Comparison::LessOrEqual) => ("<=", binding::TEST),
        Op::Compare(Comparison::Greater) => (">", binding::TEST),
        Op::Compare(Comparison::GreaterOrEqual) => (">=", binding::TEST),
        Op::WrappingAdd => ("+", binding::SUM),
        Op::Arithmetic(op) => arithmetic(op.symbol()),
        Op::Call(name) => arithmetic(name.strip_prefix(DECIMAL_OPERATOR)?),
        Op::Coalesce => ("??", binding::COALESCE),
        _ => return None,
    })
}

impl Expr {
    /// The text of this expression, in parentheses if it binds less tightly than `least`.
    fn spelled(&self, least: u8) -> String {
        let (op, operands) = match &self.kind {
            ExprKind::Constant(value) => return literal(value),
            ExprKind::Column(column) => return column.to_string(),
            ExprKind::Apply(op, operands) => (op, operands.as_slice()),
        };
        let list = |items: &[Expr]| {
            items
                .iter()
                .map(|item| item.spelled(0))
                .collect::<Vec<_>>()
                .join(", ")
        };
        let (text, binds) = match (op, operands) {
            (
                Op::Compare(_),
                [
                    Expr {
                        kind: ExprKind::Apply(Op::Call(name), numbers),
                        ..
                    },
                    _,
                ],
            ) if name == "exact_order" => {
                return Expr::apply(op.clone(), numbers.clone(), self.ty.clone()).spelled(least);
            }
            // The call only stands in where the reader has found no meaning.
            (Op::Coalesce, [read, call])
                if call.arguments_of(MEANING).is_some() && read.to_string() == call.to_string() =>
            {
                return read.spelled(least);
            }
            // These are what an index makes of `in_cidr`.
            (Op::Call(name), [network]) if name == "network_start" => {
                return format!("the first address of {network}");
            }
            (Op::Call(name), [network]) if name == "network_end" => {
                return format!("the last address of {network}");
            }
            (Op::Call(name), [text, how]) if name == MEANING => {
                (format!("{}({text})", conversion(how)), binding::ATOM)
            }
            (Op::Call(name), [text, how]) if name.strip_prefix(TRIED) == Some(MEANING) => {
                (format!("try({}({text}))", conversion(how)), binding::ATOM)
            }
            (Op::Call(name), [json, ..])
                if JSON_CONVERSIONS.contains(&name.trim_start_matches(TRIED)) =>
            {
                return json.spelled(least);
            }
            (Op::Call(name), [text, _]) if name.trim_start_matches(TRIED) == JSON_PATHS => {
                let parse = Op::Call(name.replace(JSON_PATHS, "parse_json"));
                return Expr::apply(parse, [text.clone()], self.ty.clone()).spelled(least);
            }
            (Op::Call(name), [values, _, field]) if name == JSON_PATH => {
                let Some(Constant::Text(field)) = field.as_constant() else {
                    unreachable!("the name of a field is a constant")
                };
                let dot = if field.is_empty() { "" } else { "." };
                (
                    format!("{}{dot}{field}", values.spelled(binding::ATOM)),
                    binding::ATOM,
                )
            }
            (op, [left, right]) if let Some((symbol, binds)) = infix(op) => {
                let left = left.spelled(binds + u8::from(binds == binding::TEST));
                (
                    format!("{left} {symbol} {}", right.spelled(binds + 1)),
                    binds,
                )
            }
            (Op::ToFloat | Op::Rescale | Op::Retype | Op::Null, [only]) => {
                return only.spelled(least);
            }
            (Op::Call(name), [only]) if name == WIDEN || name == WIDEN_TO_COMPARE => {
                return only.spelled(least);
            }
            (
                Op::Not,
                [
                    Expr {
                        kind: ExprKind::Apply(Op::IsNull, inner),
                        ..
                    },
                ],
            ) => (
                format!("{} is not null", inner[0].spelled(binding::SUM)),
                binding::TEST,
            ),
            (Op::Not, [only]) => (format!("not {}", only.spelled(binding::SUM)), binding::NOT),
            (Op::Negate, [only]) => (format!("-{}", only.spelled(binding::ATOM)), binding::SIGN),
            (Op::IsNull, [only]) => (
                format!("{} is null", only.spelled(binding::SUM)),
                binding::TEST,
            ),
            (Op::If, [condition, then, otherwise]) => (
                format!("if {condition} then {then} else {otherwise}"),
                binding::IF,
            ),
            (Op::In, [value, items @ ..]) => (
                format!("{} in [{}]", value.spelled(binding::SUM), list(items)),
                binding::TEST,
            ),
            (Op::Call(name), [base, index]) if name == "[]" => (
                format!("{}[{index}]", base.spelled(binding::ATOM)),
                binding::ATOM,
            ),
            (
                Op::Call(name),
                [
                    base,
                    Expr {
                        kind: ExprKind::Constant(Constant::Text(field)),
                        ..
                    },
                ],
            ) if name == "." => (
                format!("{}.{field}", base.spelled(binding::ATOM)),
                binding::ATOM,
            ),
            (Op::Call(name), _) if name == "refuse" => ("an error".to_owned(), binding::ATOM),
            (Op::Call(name), items) if name == "[,]" => {
                (format!("[{}]", list(items)), binding::ATOM)
            }
            (Op::Call(name), arguments) if let Some(name) = name.strip_prefix(TRIED) => {
                (format!("try({name}({}))", list(arguments)), binding::ATOM)
            }
            (Op::Call(name), arguments) => (format!("{name}({})", list(arguments)), binding::ATOM),
            (op, operands) => (
                format!("{}({})", format!("{op:?}").to_lowercase(), list(operands)),
                binding::ATOM,
            ),
        };
        if binds < least {
            format!("({text})")
        } else {
            text
        }
    }
}

impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.spelled(binding::IF))
    }
}
