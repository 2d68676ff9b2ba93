//! Makes single values from Arrow arrays. This handles every column, and the loops of `convert` must agree with it.

use super::leaf_type::{LeafType, ValueContext};
use super::shape::Shape;
use crate::Field;
use arrow_array::Array as ArrowArray;
use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type, Int32Type, Int64Type, TimestampMicrosecondType};
use arrow_schema::DataType;
use mrql_values::text::moment::{Moment, Zone};
use mrql_values::{Type, Value, View, json, text};

/// The value of `field` in one row of its column, or the leaf whose value does not fit its type.
pub(super) fn field_value<'a>(
    array: &'a dyn ArrowArray,
    row: usize,
    shape: &Shape,
    field: &Field,
    context: ValueContext<'a, '_>,
) -> Result<Value<'a>, LeafType> {
    let value = value(array, row, shape, context)?;
    if field.path.is_empty() {
        return widen(value, &field.ty, context).ok_or(shape.meaning().unwrap_or(LeafType::Json));
    }
    let inside = field.path.iter().try_fold(value.as_str(), |object, key| json::field(object, key));
    Ok(inside.map_or(Value::NULL, |raw| json::convert(raw, &field.ty, context.arena)))
}

fn value<'a>(
    array: &'a dyn ArrowArray,
    row: usize,
    shape: &Shape,
    context: ValueContext<'a, '_>,
) -> Result<Value<'a>, LeafType> {
    if array.is_null(row) {
        return Ok(Value::NULL);
    }
    let mut members = Vec::new();
    match shape {
        Shape::Leaf(meaning) => return leaf(array, row, *meaning, context).ok_or(*meaning),
        Shape::List(element) => {
            let list = array.as_list::<i32>();
            let (start, length) = (list.value_offsets()[row] as usize, list.value_length(row) as usize);
            let item = |at| value(list.values(), start + at, element, context);
            return Ok(Value::list(context.arena.alloc_slice_try_fill_with(length, item)?));
        }
        Shape::Struct(fields) => {
            for ((name, shape), column) in fields.iter().zip(array.as_struct().columns()) {
                add_member(name, value(column, row, shape, context)?, &mut members);
            }
        }
        Shape::Map(pair) => {
            let map = array.as_map();
            for entry in map.value_offsets()[row] as usize..map.value_offsets()[row + 1] as usize {
                let key = text::to_string(value(map.keys(), entry, &pair[0], context)?);
                add_member(&key, value(map.values(), entry, &pair[1], context)?, &mut members);
            }
        }
    }
    let members = String::from_utf8_lossy(members.get(1..).unwrap_or_default());
    Ok(Value::json(bumpalo::format!(in context.arena, "{{{}}}", members).into_bump_str()))
}

fn add_member(key: &str, value: Value<'_>, out: &mut Vec<u8>) {
    out.push(b',');
    json::write_string(key, out);
    out.push(b':');
    json::write(value, out);
}

fn leaf<'a>(
    array: &'a dyn ArrowArray,
    row: usize,
    meaning: LeafType,
    context: ValueContext<'a, '_>,
) -> Option<Value<'a>> {
    match array.data_type() {
        _ if meaning == LeafType::Null => Some(Value::NULL),
        DataType::Boolean => Some(Value::bool(array.as_boolean().value(row))),
        DataType::Int32 => meaning.number(array.as_primitive::<Int32Type>().value(row).into(), context),
        DataType::Int64 => meaning.number(array.as_primitive::<Int64Type>().value(row), context),
        DataType::Timestamp(..) => Some(Value::time(array.as_primitive::<TimestampMicrosecondType>().value(row))),
        DataType::Float32 => Some(Value::float(array.as_primitive::<Float32Type>().value(row).into())),
        DataType::Float64 => Some(Value::float(array.as_primitive::<Float64Type>().value(row))),
        DataType::BinaryView => meaning.bytes(array.as_binary_view().value(row), context),
        DataType::FixedSizeBinary(_) => meaning.bytes(array.as_fixed_size_binary().value(row), context),
        _ => None,
    }
}

/// `value` as the wider type that another file, or the user, has given its column.
fn widen<'a>(value: Value<'a>, ty: &Type, context: ValueContext<'a, '_>) -> Option<Value<'a>> {
    match (value.view(), ty) {
        (View::Int(number), Type::Float) => Some(Value::float(text::number::widen(number.into()))),
        (View::Int(_), Type::Text) => Some(Value::text(context.arena.alloc_str(&text::to_string(value)))),
        (View::Date(days), Type::Time) => {
            Moment { days, clock: None, zone: Zone::Local }.instant(context.zone).map(Value::time)
        }
        (View::List(items), Type::List(element)) => {
            let widened = |at: usize| widen(items[at], element, context).ok_or(());
            Some(Value::list(context.arena.alloc_slice_try_fill_with(items.len(), widened).ok()?))
        }
        _ => (value.is_null() || value.kind() == ty.kind()).then_some(value),
    }
}
