//! Reads row groups, batch by batch.

use super::file::{Opened, guarded};
use super::leaf::Leaf;
use super::meaning::Context;
use super::tree::has_variant;
use crate::{Error, Field, Scan};
use mrql_values::text::moment::{Moment, Zone};
use mrql_values::{Arena, Batch, Type, Value, View, json, text};
use parquet::errors::{ParquetError, Result as Outcome};
use std::sync::Arc;

pub(crate) struct Group {
    opened: Arc<Opened>,
    file: usize,
    number: usize,
    pub rows_left: usize,
    /// For each field, from the first batch on: its column's place in the file, and its leaves.
    columns: Vec<Option<(usize, Vec<Leaf>)>>,
}

impl Group {
    pub(super) fn new(opened: Arc<Opened>, file: usize, number: usize, rows: usize) -> Self {
        Self { opened, file, number, rows_left: rows, columns: Vec::new() }
    }

    pub fn next_batch<'a>(&mut self, scan: &Scan, arena: &'a Arena) -> Result<Batch<'a>, Error> {
        guarded(&scan.files[self.file], || self.batch(scan, arena))
    }

    fn open(&self, field: &Field) -> Outcome<Option<(usize, Vec<Leaf>)>> {
        let Some(place) = self.opened.columns.iter().position(|(name, _)| *name == field.column) else {
            return Ok(None);
        };
        let schema = self.opened.metadata.file_metadata().schema_descr();
        if has_variant(&schema.root_schema().get_fields()[place]) {
            let advice = "leave it out of the query, or store it as JSON";
            return Err(ParquetError::General(format!("column `{}` has the type VARIANT; {advice}", field.column)));
        }
        let leaf = |leaf| Ok(Leaf::new(self.opened.leaf_reader(self.number, leaf)?, schema.column(leaf)));
        Ok(Some((place, self.opened.columns[place].1.leaves.clone().map(leaf).collect::<Outcome<_>>()?)))
    }

    fn batch<'a>(&mut self, scan: &Scan, arena: &'a Arena) -> Outcome<Batch<'a>> {
        let rows = self.rows_left.min(Batch::ROWS);
        self.rows_left -= rows;
        if self.columns.is_empty() {
            self.columns = scan.fields.iter().map(|field| self.open(field)).collect::<Outcome<_>>()?;
        }
        let mut columns = Vec::new();
        for (field, column) in scan.fields.iter().zip(&mut self.columns) {
            let Some((place, leaves)) = column else {
                let is_origin = field.column == "_file" && scan.typing("_file").is_none();
                let value =
                    if is_origin { Value::text(arena.alloc_str(&scan.files[self.file].name)) } else { Value::NULL };
                columns.push(&*arena.alloc_slice_fill_copy(rows, value));
                continue;
            };
            let node = &self.opened.columns[*place].1;
            let wanted = if node.may_overflow() { &field.ty } else { &Type::Int };
            let context = Context { arena, zone: &scan.options.spelling.zone, wanted };
            let mut entries = leaves.iter_mut().map(|leaf| leaf.read(rows, context)).collect::<Outcome<Vec<_>>>()?;
            let mut values = match node.meaning() {
                Some(_) => entries[0].values,
                None => arena.alloc_slice_fill_with(rows, |_| node.take(&mut entries, arena)),
            };
            if !field.path.is_empty() {
                values = arena.alloc_slice_fill_iter(values.iter().map(|object| {
                    let inside = field.path.iter().try_fold(object.as_str(), |object, key| json::field(object, key));
                    inside.map_or(Value::NULL, |raw| json::convert(raw, &field.ty, arena))
                }));
            } else if node.ty() != field.ty {
                let widened: Option<Vec<_>> = values.iter().map(|value| widen(*value, &field.ty, context)).collect();
                let unfit =
                    || ParquetError::General(format!("column `{}` cannot be read as {}", field.column, field.ty));
                values = arena.alloc_slice_copy(&widened.ok_or_else(unfit)?);
            }
            columns.push(values);
        }
        Ok(Batch::new(arena, rows, columns))
    }
}

/// `value` as the wider type that another file, or the user, has given its column.
fn widen<'a>(value: Value<'a>, ty: &Type, context: Context<'a, '_>) -> Option<Value<'a>> {
    match (value.view(), ty) {
        (View::Int(number), Type::Float) => Some(Value::float(number as f64)),
        (View::Int(_), Type::Text) => Some(Value::text(context.arena.alloc_str(&text::to_string(value)))),
        (View::Date(days), Type::Time) => {
            Moment { days, clock: None, zone: Zone::Local }.instant(context.zone).map(Value::time)
        }
        (View::List(items), Type::List(element)) => {
            let items: Option<Vec<_>> = items.iter().map(|item| widen(*item, element, context)).collect();
            Some(Value::list(context.arena.alloc_slice_copy(&items?)))
        }
        _ => (value.is_null() || value.kind() == ty.kind()).then_some(value),
    }
}
