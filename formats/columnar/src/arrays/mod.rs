//! Between Arrow's arrays and our columns, for both Parquet and Arrow.
//!
//! ```text
//! Arrow array ─┬─▶ convert, for the common types ─┬─▶ column ──▶ builder ──▶ Arrow array
//!              └─▶ values, for all ───────────────┘
//! ```

mod builder;
mod convert;
mod integers;
mod leaf_type;
mod shape;
mod union;
mod values;

pub(crate) use builder::{ColumnBuilder, Durations, JSON_MARK, arrow_field, weight};
pub(crate) use convert::{AsciiCheck, Convert, RowIndices, words};
pub(crate) use integers::Integers;
pub(crate) use leaf_type::{LeafType, ValueContext, as_text};
pub(crate) use shape::Shape;
pub(crate) use union::ColumnUnion;

use mrql_input::Scan;
use mrql_schema::Field;
use mrql_values::{Arena, Array, Type};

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
    /// The values of `field` in some rows, or what is wrong with one.
    pub fn column(
        self,
        rows: RowIndices<'_>,
        field: &Field,
        scan: &Scan,
        arena: &'a Arena,
    ) -> Result<Array<'a>, String> {
        let Self {
            array,
            shape,
            is_ascii,
        } = self;
        let (kind, zone) = (field.ty.kind(), &scan.options.spelling.zone);
        if let (Some(level), Some(meaning), []) = (scan.level, shape.meaning(), &field.path[..])
            && let Some(column) = level.run(Convert {
                array,
                rows,
                meaning,
                kind,
                is_ascii,
                zone,
                arena,
            })
        {
            return Ok(column);
        }
        let context = ValueContext {
            arena,
            zone,
            wanted: if shape.may_overflow() {
                &field.ty
            } else {
                &Type::Int
            },
        };
        let value = |at| values::field_value(array, rows.get(at), shape, field, context);
        let convert = || Array::try_from_fn(kind, rows.count(), arena, value);
        scan.allowing_declared_rounding(field, convert).map_err(|meaning| {
            let advice = match meaning {
                LeafType::LocalTime(_) if zone.to_fixed_offset().is_err() => {
                    ", such as a local time that happens twice or never because the clocks change; \
                     store it with its zone, or give a `--timezone` with no such change, such as UTC"
                }
                _ if shape.may_overflow() => "; `types:` can make it text or float",
                LeafType::Interval => "; a month has no fixed length",
                LeafType::Date | LeafType::Instant(_) | LeafType::LocalTime(_) => {
                    ", such as infinity; leave it out of the query, or store null in its place"
                }
                _ => "",
            };
            let ty = if shape.meaning().is_some() {
                field.ty.clone()
            } else {
                meaning.ty()
            };
            format!("it has a value that no {ty} can hold{advice}")
        })
    }
}
