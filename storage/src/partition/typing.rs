//! The type of a partition key, by Spark's rules. They are not those of a file's columns: `month=03` is the number 3.

use jiff::tz::TimeZone;
use mrql_values::text::moment;
use mrql_values::{Constant, Type};

/// The narrowest of Spark's types that all values so far fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inferred {
    Null,
    Int,
    /// An int beyond 32 bits, which is not joined with a float because that could round it.
    Long,
    Float,
    Date,
    Time,
    Text,
}

impl Inferred {
    pub fn of(value: &str, zone: &TimeZone) -> Self {
        match value {
            _ if value.parse::<i32>().is_ok() => Self::Int,
            _ if value.parse::<i64>().is_ok() => Self::Long,
            // Spark makes a longer whole number a decimal. Text keeps its digits, too.
            _ if value.contains(['.', 'e', 'E']) && float(value).is_some() => Self::Float,
            _ if date(value).is_some() => Self::Date,
            _ if value
                .split_once(' ')
                .is_some_and(|(day, clock)| date(day).is_some() && is_clock(clock)) =>
            {
                moment::parse_time(value, zone).map_or(Self::Text, |_| Self::Time)
            }
            _ => Self::Text,
        }
    }

    pub fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::Null, only) | (only, Self::Null) => only,
            (Self::Int, wider @ (Self::Long | Self::Float))
            | (wider @ (Self::Long | Self::Float), Self::Int) => wider,
            (Self::Date, Self::Time) | (Self::Time, Self::Date) => Self::Time,
            _ if self == other => self,
            _ => Self::Text,
        }
    }

    pub fn ty(self) -> Type {
        match self {
            Self::Null => Type::Null,
            Self::Int | Self::Long => Type::Int,
            Self::Float => Type::Float,
            Self::Date => Type::Date,
            Self::Time => Type::Time,
            Self::Text => Type::Text,
        }
    }

    /// One of the values that it has been inferred from.
    pub fn read(self, value: &str, zone: &TimeZone) -> Option<Constant> {
        match self {
            Self::Null => None,
            Self::Int | Self::Long => value.parse().ok().map(Constant::Int),
            Self::Float => float(value).map(Constant::Float),
            Self::Date => date(value).map(Constant::Date),
            Self::Time => moment::parse_time(value, zone).map(Constant::Time),
            Self::Text => Some(Constant::Text(value.to_owned())),
        }
    }
}

fn float(value: &str) -> Option<f64> {
    value.parse().ok().filter(|number: &f64| number.is_finite())
}

fn date(value: &str) -> Option<i64> {
    moment::iso_date(value.as_bytes())
}

/// Whether `text` starts with `HH:MM:SS`.
fn is_clock(text: &str) -> bool {
    text.as_bytes()
        .first_chunk()
        .and_then(|clock| moment::clock_seconds(*clock))
        .is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_joined_as_in_spark() {
        for (values, expected) in [
            (&["03", "-7", "+1", "9000000000"][..], Type::Int),
            (&["1", "1.5", "2e-3"], Type::Float),
            (&["9000000000", "1.5"], Type::Text),
            (&["123456789012345678901234"], Type::Text),
            (&["2026-03-02"], Type::Date),
            (
                &[
                    "2026-03-02",
                    "2026-03-02 10:00:00",
                    "2026-03-02 10:00:00.5Z",
                ],
                Type::Time,
            ),
            (&["2026-03-02", "1"], Type::Text),
            (&["2026-02-30"], Type::Text),
            (&["2026-03-02 10"], Type::Text),
            (&["true"], Type::Text),
            (&["1e999"], Type::Text),
        ] {
            let inferred = values
                .iter()
                .map(|value| Inferred::of(value, &TimeZone::UTC))
                .reduce(Inferred::join);
            assert_eq!(inferred.unwrap().ty(), expected, "{values:?}");
        }
    }
}
