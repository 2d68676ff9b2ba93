//! Stored values that their column's type cannot hold, and what is done about them.

use super::{LeafType, Shape};
use jiff::tz::TimeZone;
use mrql_input::Scan;
use mrql_schema::typing::{Known, Typing, Widening};
use mrql_schema::{Error, Field, Place};
use mrql_storage::InputFile;
use mrql_values::{DecimalType, Kind, Type};

/// A value that its column's type cannot hold.
pub(crate) struct Misfit {
    pub meaning: LeafType,
    /// As text, if it has any spelling.
    pub value: Option<String>,
}

impl Misfit {
    /// What is wrong, in a column of the type `ty`.
    pub fn message(&self, ty: &Type, zone: &TimeZone) -> String {
        let ty = match ty.innermost() {
            nested if nested.kind() == Kind::Json => &self.meaning.ty(),
            leaf => leaf,
        };
        let advice = match (self.meaning, ty, &self.value) {
            (_, Type::NanoTime, Some(_)) => {
                "; with nanoseconds, which other values have, times reach from 1677 to 2262"
            }
            (_, Type::NanoDuration, Some(_)) => {
                "; with nanoseconds, which other values have, durations reach 292 years"
            }
            (LeafType::LocalTime(_), ..) if zone.to_fixed_offset().is_err() => {
                ", such as a local time that happens twice or never because the clocks change; \
                 store it with its zone, or give a `--timezone` with no such change, such as UTC"
            }
            _ if self.meaning.decimal_type().is_some() => "; `types:` can make it text or float",
            (LeafType::Interval(_), ..) => "; a month has no fixed length",
            (LeafType::Date | LeafType::Instant(_) | LeafType::LocalTime(_), _, None) => {
                ", such as infinity; leave it out of the query, or store null in its place"
            }
            _ => "",
        };
        let holder = match ty {
            Type::Decimal(DecimalType { digits, places, .. }) => {
                format!("decimal of {digits} digits and {places} places")
            }
            other => other.to_string(),
        };
        match &self.value {
            Some(value) => format!("it has the value {value}, which no {holder} can hold{advice}"),
            None => format!("it has a value that no {holder} can hold{advice}"),
        }
    }

    /// The request to read `field` again in nanoseconds, if that is all that the value lacks.
    pub fn widening(&self, field: &Field, scan: &Scan, file: &InputFile) -> Option<Error> {
        let has_nanos = self.meaning == LeafType::Int96 || self.meaning.ty() == Type::NanoTime;
        let value = self.value.clone()?;
        (has_nanos && *field.ty.innermost() == Type::Time)
            .then(|| widening(field, Type::NanoTime, value, scan, file))
    }
}

/// Whether the type of `field` can be widened while its source is read.
pub(super) fn may_widen(field: &Field, scan: &Scan) -> bool {
    field.path.is_empty() && matches!(scan.typing(&field.column), Some(Typing::Declared(_)))
}

/// The `decimal(p,s)` that `types:` gives `field`, which each of its values must fit.
pub(crate) fn declared_digits(field: &Field, scan: &Scan) -> Option<DecimalType> {
    match scan.typing(&field.column)? {
        Typing::DeclaredDigits(ty) => Some(*ty),
        _ => None,
    }
}

/// Asks for a wider type if `field` is a decimal with less room than `shape` has, unless `types:` names its digits.
pub(crate) fn check_digits(
    shape: &Shape,
    field: &Field,
    scan: &Scan,
    file: &InputFile,
) -> Result<(), Error> {
    let own = shape.innermost().and_then(LeafType::decimal_type);
    let (Type::Decimal(declared), Some(own)) = (field.ty.innermost(), own) else {
        return Ok(());
    };
    let places = declared.places.max(own.places);
    let needed = DecimalType::stored(declared.digits.max(own.whole_digits() + places), places);
    if (needed.digits, needed.places) == (declared.digits, declared.places)
        || !may_widen(field, scan)
    {
        return Ok(());
    }
    let values = format!(
        "decimals of {} digits and {} places",
        own.digits, own.places
    );
    Err(widening(field, Type::Decimal(needed), values, scan, file))
}

/// The request to read `field` again with `innermost` as the type of its values, or of the items of its lists.
fn widening(field: &Field, innermost: Type, value: String, scan: &Scan, file: &InputFile) -> Error {
    let wider = field.ty.with_innermost(innermost);
    let place = Place {
        file: file.name.clone(),
        line: 1,
    };
    let seen = vec![Known::new(&field.column, Typing::Declared(wider))];
    Error::Widen(Widening::new(
        &field.column,
        place,
        value,
        &scan.known,
        seen,
    ))
}
