//! Between Arrow's arrays and our columns, for both Parquet and Arrow.
//!
//! ```text
//! Arrow array ─┬─▶ nested ──▶ convert, for the common types ─┬─▶ column ──▶ builder ──▶ Arrow array
//!              └─▶ values, for all ──────────────────────────┘
//! ```

mod builder;
mod context;
mod convert;
mod decimal;
mod integers;
mod leaf_type;
mod limit;
mod misfit;
mod nested;
mod shape;
mod union;
mod values;

pub(crate) use builder::{ColumnBuilder, Durations, JSON_MARK, arrow_field, weight};
pub(crate) use context::ValueContext;
pub(crate) use convert::{AsciiCheck, Convert, RowIndices, words};
pub(crate) use decimal::big_endian;
pub(crate) use integers::Integers;
pub(crate) use leaf_type::{LeafType, as_text};
pub(crate) use limit::Limit;
pub(crate) use misfit::{Misfit, check_digits, declared_digits};
pub(crate) use nested::lists_of;
pub(crate) use shape::Shape;
pub(crate) use union::{ColumnUnion, FileColumn};
pub(crate) use values::widen;

use mrql_input::Scan;
use mrql_schema::Field;
use mrql_values::{Arena, Array, View};
use nested::Nested;

/// Why a column of a type that mrql lacks cannot be read.
pub(crate) fn refusal(ty: &str) -> String {
    format!("it has the type {ty}; leave it out of the query, or convert it first")
}

/// An Arrow array, and what its values mean.
#[derive(Clone, Copy)]
pub(crate) struct TypedArray<'a, 's> {
    pub array: &'a dyn arrow_array::Array,
    pub shape: &'s Shape,
    /// See [`Convert::is_ascii`].
    pub is_ascii: bool,
}

impl<'a> TypedArray<'a, '_> {
    /// The values of `field` in some rows, or the first that does not fit.
    pub fn column(
        self,
        rows: RowIndices<'_>,
        field: &Field,
        scan: &Scan,
        arena: &'a Arena,
    ) -> Result<Array<'a>, Misfit> {
        let Self { array, shape, .. } = self;
        let (kind, zone) = (field.ty.kind(), &scan.options.spelling.zone);
        let declared_digits = declared_digits(field, scan);
        if declared_digits.is_none()
            && let Some(level) = scan.level
            && let Some(column) =
                (Nested { level, zone, arena }).column(self, rows, &field.path, &field.ty)
        {
            return Ok(column);
        }
        let context = ValueContext {
            arena,
            zone,
            wanted: field.ty.innermost(),
            drops_nanos: !misfit::may_widen(field, scan),
        };
        let value = |at| {
            let value = values::field_value(array, rows.get(at), shape, field, context)?;
            match (declared_digits, value.view()) {
                (Some(ty), View::Decimal(number)) => number
                    .value_within(ty, arena)
                    .ok_or_else(|| values::misfit(value, shape)),
                _ => Ok(value),
            }
        };
        let convert = || Array::try_from_fn(kind, rows.count(), arena, value);
        scan.allowing_declared_rounding(field, convert)
    }
}
