//! Makes single values from Arrow arrays. This handles every column, and the loops of `convert` must agree with it.

use super::context::ValueContext;
use super::decimal;
use super::integers::Integers;
use super::leaf_type::{LeafType, interval};
use super::misfit::Misfit;
use super::shape::Shape;
use arrow_array::cast::AsArray;
use arrow_array::types::{
    Decimal256Type, Float16Type, Float32Type, Float64Type, Int16Type, Int32Type, Int64Type,
    IntervalDayTimeType, IntervalMonthDayNanoType, IntervalYearMonthType,
};
use arrow_array::{Array as ArrowArray, GenericStringArray, OffsetSizeTrait};
use arrow_buffer::i256;
use arrow_schema::{DataType, IntervalUnit};
use mrql_schema::Field;
use mrql_values::text::moment::{Moment, Zone};
use mrql_values::{Kind, Type, Value, View, json, text};
use std::ops::Range;

/// The value of `field` in one row of its column.
pub(crate) fn field_value<'a>(
    array: &'a dyn ArrowArray,
    row: usize,
    shape: &Shape,
    field: &Field,
    context: ValueContext<'a, '_>,
) -> Result<Value<'a>, Misfit> {
    if !field.path.is_empty() {
        return value_inside(array, row, shape, &field.path, &field.ty, context);
    }
    let value = value(array, row, shape, context)?;
    widen(value, &field.ty, context).map_err(|item| misfit(item, shape))
}

pub(super) fn misfit(value: Value<'_>, shape: &Shape) -> Misfit {
    Misfit {
        meaning: shape.innermost().unwrap_or(LeafType::Json),
        value: Some(text::to_string(value)),
    }
}

/// The value of type `ty` under the keys `path`. The other fields of a struct are not looked at.
fn value_inside<'a>(
    array: &'a dyn ArrowArray,
    row: usize,
    shape: &Shape,
    path: &[String],
    ty: &Type,
    context: ValueContext<'a, '_>,
) -> Result<Value<'a>, Misfit> {
    if let (Shape::Struct(fields), [key, rest @ ..]) = (shape, path)
        && let Some(structs) = array.as_struct_opt().filter(|it| it.is_valid(row))
        && let Some(place) = fields.iter().position(|(name, _)| name == key)
        && let Some(column) = structs.columns().get(place)
    {
        return value_inside(column, row, &fields[place].1, rest, ty, context);
    }
    let value = value(array, row, shape, context)?;
    if value.is_null() {
        return Ok(value);
    }
    if path.is_empty() && shape.innermost().is_some() && ty.innermost().kind() != Kind::Json {
        match widen(value, ty, context) {
            Ok(widened) => return Ok(widened),
            Err(item) if *ty.innermost() != Type::Text => return Err(misfit(item, shape)),
            Err(_) => {}
        }
    }
    // The rest is read as it would be from the whole struct, which is kept as JSON.
    let mut written = Vec::new();
    json::write(value, &mut written);
    let whole = &*context.arena.alloc_str(&String::from_utf8_lossy(&written));
    let inside = path
        .iter()
        .try_fold(whole, |object, key| json::field(object, key));
    Ok(inside.map_or(Value::NULL, |raw| json::convert(raw, ty, context.arena)))
}

fn value<'a>(
    array: &'a dyn ArrowArray,
    row: usize,
    shape: &Shape,
    context: ValueContext<'a, '_>,
) -> Result<Value<'a>, Misfit> {
    if array.is_null(row) {
        return Ok(Value::NULL);
    }
    if let Some((values, at)) = decoded(array, row) {
        return value(values, at, shape, context);
    }
    let wanting = |wanted| ValueContext { wanted, ..context };
    let in_json = wanting(&Type::Json);
    let mut members = Vec::new();
    match shape {
        Shape::Leaf(meaning) => {
            return leaf(array, row, *meaning, context).ok_or_else(|| Misfit {
                meaning: *meaning,
                value: leaf(array, row, *meaning, wanting(&Type::Text)).map(text::to_string),
            });
        }
        Shape::List(element) => {
            let (items, range) = items(array, row);
            let item = |at| value(items, range.start + at, element, context);
            return Ok(Value::list(
                context.arena.alloc_slice_try_fill_with(range.len(), item)?,
            ));
        }
        Shape::Struct(fields) => {
            for ((name, shape), column) in fields.iter().zip(array.as_struct().columns()) {
                add_member(name, value(column, row, shape, in_json)?, &mut members);
            }
        }
        Shape::Map(pair) => {
            let map = array.as_map();
            for entry in map.value_offsets()[row] as usize..map.value_offsets()[row + 1] as usize {
                let key = text::to_string(value(map.keys(), entry, &pair[0], in_json)?);
                add_member(
                    &key,
                    value(map.values(), entry, &pair[1], in_json)?,
                    &mut members,
                );
            }
        }
    }
    let members = String::from_utf8_lossy(members.get(1..).unwrap_or_default());
    Ok(Value::json(
        bumpalo::format!(in context.arena, "{{{}}}", members).into_bump_str(),
    ))
}

/// Where the value of a row is, if the array is a dictionary or made of runs.
fn decoded(array: &dyn ArrowArray, row: usize) -> Option<(&dyn ArrowArray, usize)> {
    match array.data_type() {
        DataType::Dictionary(..) => {
            let dictionary = array.as_any_dictionary();
            Some((
                dictionary.values(),
                Integers::of(dictionary.keys())?.get(row) as usize,
            ))
        }
        DataType::RunEndEncoded(..) => {
            macro_rules! in_runs {
                ($end:ty) => {
                    array
                        .as_run_opt::<$end>()
                        .map(|runs| (&**runs.values(), runs.get_physical_index(row)))
                };
            }
            in_runs!(Int16Type)
                .or_else(|| in_runs!(Int32Type))
                .or_else(|| in_runs!(Int64Type))
        }
        _ => None,
    }
}

/// Where the items of the list in a row are.
fn items(array: &dyn ArrowArray, row: usize) -> (&dyn ArrowArray, Range<usize>) {
    macro_rules! of {
        ($list:expr, $start:expr, $length:expr) => {
            (
                &**$list.values(),
                $start as usize..$start as usize + $length as usize,
            )
        };
    }
    if let Some(list) = array.as_list_opt::<i32>() {
        of!(list, list.value_offsets()[row], list.value_length(row))
    } else if let Some(list) = array.as_list_opt::<i64>() {
        of!(list, list.value_offsets()[row], list.value_length(row))
    } else if let Some(list) = array.as_list_view_opt::<i32>() {
        of!(list, list.value_offset(row), list.value_size(row))
    } else if let Some(list) = array.as_list_view_opt::<i64>() {
        of!(list, list.value_offset(row), list.value_size(row))
    } else {
        let list = array.as_fixed_size_list();
        of!(
            list,
            row * list.value_length() as usize,
            list.value_length()
        )
    }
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
        DataType::Float16 => Some(Value::float(
            array.as_primitive::<Float16Type>().value(row).to_f64(),
        )),
        DataType::Float32 => Some(Value::float(crate::float32::widen(
            array.as_primitive::<Float32Type>().value(row),
        ))),
        DataType::Float64 => Some(Value::float(array.as_primitive::<Float64Type>().value(row))),
        DataType::Utf8 => meaning.bytes(text_bytes(array.as_string::<i32>(), row), context),
        DataType::LargeUtf8 => meaning.bytes(text_bytes(array.as_string::<i64>(), row), context),
        DataType::Utf8View => meaning.bytes(array.as_string_view().value(row).as_bytes(), context),
        DataType::Binary => meaning.bytes(array.as_binary::<i32>().value(row), context),
        DataType::LargeBinary => meaning.bytes(array.as_binary::<i64>().value(row), context),
        DataType::BinaryView => meaning.bytes(array.as_binary_view().value(row), context),
        DataType::FixedSizeBinary(_) => {
            meaning.bytes(array.as_fixed_size_binary().value(row), context)
        }
        DataType::Decimal256(..) => {
            let digits = array.as_primitive::<Decimal256Type>().value(row);
            meaning.bytes(context.arena.alloc(digits.to_be_bytes()), context)
        }
        DataType::Interval(IntervalUnit::YearMonth) => interval(
            array
                .as_primitive::<IntervalYearMonthType>()
                .value(row)
                .into(),
            0,
            0,
        ),
        DataType::Interval(IntervalUnit::DayTime) => {
            let length = array.as_primitive::<IntervalDayTimeType>().value(row);
            interval(0, length.days.into(), i64::from(length.milliseconds) * 1000)
        }
        DataType::Interval(IntervalUnit::MonthDayNano) => {
            let length = array.as_primitive::<IntervalMonthDayNanoType>().value(row);
            let nanos = length.nanoseconds;
            let whole = interval(
                length.months.into(),
                length.days.into(),
                nanos.div_euclid(1000),
            )?;
            Value::with_nanos(Kind::Duration, whole.as_int(), nanos.rem_euclid(1000))
        }
        _ => match (meaning, Integers::of(array)?.get(row)) {
            (LeafType::Decimal { scale, .. }, units) => {
                decimal::value(i256::from_i128(units), scale, context)
            }
            (_, number) => meaning.number(number as i64, context),
        },
    }
}

fn text_bytes<O: OffsetSizeTrait>(array: &GenericStringArray<O>, row: usize) -> &[u8] {
    &array.value_data()
        [array.value_offsets()[row].as_usize()..array.value_offsets()[row + 1].as_usize()]
}

/// `value` as the type that another file, or the user, has given its column. Or else the part that does not fit.
pub(crate) fn widen<'a>(
    value: Value<'a>,
    ty: &Type,
    context: ValueContext<'a, '_>,
) -> Result<Value<'a>, Value<'a>> {
    let widened = match (value.view(), ty) {
        (View::List(items), Type::List(element)) => {
            let widened = |at: usize| widen(items[at], element, context);
            let items = context
                .arena
                .alloc_slice_try_fill_with(items.len(), widened)?;
            Some(Value::list(items))
        }
        (View::Int(number), Type::Float | Type::Decimal(_)) => {
            decimal::converted(number.into(), context)
        }
        (View::Null, _) => Some(value),
        (_, Type::Text) if !value.borrows() => Some(Value::text(
            context.arena.alloc_str(&text::to_string(value)),
        )),
        (View::Date(days), Type::Time | Type::NanoTime) => {
            let midnight = Moment {
                days,
                clock: None,
                nanos: 0,
                zone: Zone::Local,
            };
            midnight
                .time(context.zone)
                .and_then(|time| time.in_unit_of(ty.kind()))
        }
        (View::NanoTime(_), Type::Time) if context.drops_nanos => Some(Value::time(value.micros())),
        _ => value.in_unit_of(ty.kind()),
    };
    widened.ok_or(value)
}
