//! What the types of Arrow mean.

use crate::arrays::{JSON_MARK, LeafType, Shape, refusal};
use crate::c_stream::{POLARS_INT128, POLARS_UINT128};
use arrow_schema::{DataType, Field, IntervalUnit, Schema, TimeUnit};
use mrql_values::{json, text};

pub(super) struct RootColumn {
    /// A name that is repeated becomes `v_2`, as in a CSV header.
    pub name: String,
    /// Or why it cannot be read, which matters only to a query that reads it.
    pub shape: Result<Shape, String>,
}

pub(super) fn columns(schema: &Schema) -> Vec<RootColumn> {
    let names: Vec<_> = schema
        .fields()
        .iter()
        .map(|field| field.name().as_str())
        .collect();
    let names = text::distinct_names(&names, |place| format!("c{}", place + 1));
    names
        .into_iter()
        .zip(schema.fields())
        .map(|(name, field)| RootColumn {
            name,
            shape: of_field(field, 0),
        })
        .collect()
}

fn of_field(field: &Field, depth: usize) -> Result<Shape, String> {
    let stored = of_type(field.data_type(), depth)?;
    let is_marked = field
        .metadata()
        .get(JSON_MARK.0)
        .is_some_and(|mark| mark == JSON_MARK.1);
    Ok(match (field.extension_type_name(), stored.meaning()) {
        (None, Some(LeafType::Text)) if is_marked => Shape::Leaf(LeafType::Json),
        (Some("arrow.json"), Some(LeafType::Text)) => Shape::Leaf(LeafType::Json),
        (Some("arrow.uuid"), Some(LeafType::Text)) => Shape::Leaf(LeafType::Uuid),
        (Some(name @ (POLARS_INT128 | POLARS_UINT128)), Some(LeafType::Text)) => {
            let is_signed = name == POLARS_INT128;
            Shape::Leaf(LeafType::Int128 { is_signed })
        }
        (Some("arrow.bool8"), Some(LeafType::Int)) => Shape::Leaf(LeafType::Bool),
        (None | Some("arrow.fixed_shape_tensor" | "pandas.interval"), _) => stored,
        // What others store, such as the number of a pandas period, would be mistaken for their value.
        (Some(name), _) => return Err(refusal(name)),
    })
}

pub(super) fn of_type(ty: &DataType, depth: usize) -> Result<Shape, String> {
    use DataType::*;
    if 2 * depth > json::MAX_DEPTH {
        return Err("it is nested too deep".to_owned());
    }
    let inner = |field: &Field| of_field(field, depth + 1);
    Ok(Shape::Leaf(match ty {
        Null => LeafType::Null,
        Boolean => LeafType::Bool,
        Int8 | Int16 | Int32 | Int64 | UInt8 | UInt16 => LeafType::Int,
        UInt32 => LeafType::Unsigned(32),
        UInt64 => LeafType::Unsigned(64),
        Float16 | Float32 | Float64 => LeafType::Float,
        Decimal32(digits, scale)
        | Decimal64(digits, scale)
        | Decimal128(digits, scale)
        | Decimal256(digits, scale) => LeafType::Decimal {
            scale: (*scale).into(),
            precision: (*digits).into(),
        },
        Date32 => LeafType::Date,
        Date64 => LeafType::DateInMillis,
        // With a zone, the stored number is still counted in UTC.
        Timestamp(unit, Some(zone)) if !zone.is_empty() => LeafType::Instant(nanos(unit)),
        Timestamp(unit, _) => LeafType::LocalTime(nanos(unit)),
        Time32(unit) | Time64(unit) => LeafType::TimeOfDay(nanos(unit)),
        Duration(unit) => LeafType::Duration(nanos(unit)),
        Interval(IntervalUnit::MonthDayNano) => LeafType::Interval(1),
        Interval(_) => LeafType::Interval(1_000_000),
        Utf8 | LargeUtf8 | Utf8View | Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => {
            LeafType::Text
        }
        Dictionary(_, values) => return of_type(values, depth + 1),
        RunEndEncoded(_, values) => return inner(values),
        List(item)
        | LargeList(item)
        | ListView(item)
        | LargeListView(item)
        | FixedSizeList(item, _) => {
            return Ok(Shape::List(Box::new(inner(item)?)));
        }
        Struct(fields) => {
            let members = fields
                .iter()
                .map(|field| Ok((field.name().clone(), inner(field)?)));
            return members.collect::<Result<_, _>>().map(Shape::Struct);
        }
        Map(entries, _) => match entries.data_type() {
            Struct(pair) if pair.len() == 2 => {
                return Ok(Shape::Map(Box::new([inner(&pair[0])?, inner(&pair[1])?])));
            }
            _ => return Err("it is a map with no keys and values".to_owned()),
        },
        Union(..) => return Err(refusal("union")),
    }))
}

fn nanos(unit: &TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => 1_000_000_000,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1_000,
        TimeUnit::Nanosecond => 1,
    }
}
