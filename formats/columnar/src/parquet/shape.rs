//! A column of a file: what it holds, and how the Arrow reader is asked for it.
//!
//! The reader gets a schema whose leaves have no annotations. So it puts lists, maps and structs together, and gives
//! each leaf as it is stored; [`LeafType`] then makes values of it in one step. Its own conversions would widen every
//! decimal to 128 bits, drop the months of an interval, and refuse a whole file for one type that it does not know.

use crate::arrays::{LeafType, Shape};
use arrow_schema::{DataType, Field, FieldRef, Fields};
use mrql_values::json;
use parquet::arrow::{
    FieldLevels, ProjectionMask, parquet_to_arrow_field_levels, parquet_to_arrow_schema,
};
use parquet::basic::{
    ConvertedType, LogicalType, Repetition, TimeUnit as StoredUnit, Type as Physical,
};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ParquetMetaData;
use parquet::schema::types::{SchemaDescriptor, Type as Stored, TypePtr};
use std::sync::Arc;

/// The Arrow reader would give an INT96 either its nanoseconds or its full range, so it is read as so many bytes.
pub(super) const INT96_BYTES: i32 = 12;

/// A top-level column.
pub(super) struct RootColumn {
    /// A name that is repeated becomes `v_2`, as in a CSV header.
    pub name: String,
    pub first_leaf: usize,
    /// Or why it cannot be read, which matters only to a query that reads it.
    pub stored: Result<StoredColumn, String>,
}

/// The first leaf of each top-level column.
pub(super) fn first_leaves(metadata: &ParquetMetaData) -> Vec<usize> {
    let schema = metadata.file_metadata().schema_descr();
    let mut first_leaves = vec![0; schema.root_schema().get_fields().len()];
    for leaf in (0..schema.num_columns()).rev() {
        first_leaves[schema.get_column_root_idx(leaf)] = leaf;
    }
    first_leaves
}

/// A top-level column that can be read.
pub(super) struct StoredColumn {
    pub shape: Shape,
    /// The stored leaf of each leaf of the shape. A table leaves out those of the fields that it has dropped.
    pub leaves: Vec<usize>,
    /// A schema of just this column, with bare leaves.
    schema: SchemaDescriptor,
    pub arrow: Field,
}

impl StoredColumn {
    /// `hidden` has the [real type](super::hidden_types) of each leaf, or is empty.
    pub fn new(stored: &Stored, hidden: &[Option<LeafType>]) -> Result<Self> {
        let mut meanings = Vec::new();
        let root = Stored::group_type_builder("schema")
            .with_fields(vec![bare(stored, 0, &mut meanings)?])
            .build()?;
        let schema = SchemaDescriptor::new(Arc::new(root));
        let arrow = parquet_to_arrow_schema(&schema, None)?.field(0).clone();
        if hidden.len() == meanings.len() {
            for (meaning, hidden) in meanings.iter_mut().zip(hidden) {
                if let (LeafType::Int, Some(real @ LeafType::Duration(_)))
                | (LeafType::Text, Some(real @ LeafType::Int128 { .. })) = (*meaning, *hidden)
                {
                    *meaning = real;
                }
            }
        }
        let leaves = (0..meanings.len()).collect();
        Ok(Self {
            shape: shape_of(arrow.data_type(), &mut meanings.into_iter()),
            leaves,
            schema,
            arrow,
        })
    }

    /// The stored leaf that `path` leads to and its meaning, if it leads through nothing but structs to one, or to a list of one.
    pub fn leaf(&self, path: &[String]) -> Option<(usize, LeafType)> {
        let (first, narrowed) = narrowed(&self.shape, path);
        let inner = path.iter().try_fold(&narrowed, |shape, key| match shape {
            Shape::Struct(fields) => Some(&fields.iter().find(|(name, _)| name == key)?.1),
            _ => None,
        })?;
        let meaning = match inner {
            Shape::List(element) => element.meaning(),
            other => other.meaning(),
        };
        Some((*self.leaves.get(first)?, meaning?))
    }

    /// What the Arrow reader needs to read the part of the column that `path` leads to, and the shape that it gives.
    pub fn levels(&self, path: &[String]) -> Result<(FieldLevels, Shape)> {
        let hint = Fields::from(vec![
            self.arrow
                .clone()
                .with_data_type(as_read(self.arrow.data_type())),
        ]);
        let (first, shape) = narrowed(&self.shape, path);
        let mask = ProjectionMask::leaves(
            &self.schema,
            self.leaves[first..first + shape.leaves().len()]
                .iter()
                .copied(),
        );
        Ok((
            parquet_to_arrow_field_levels(&self.schema, mask, Some(&hint))?,
            shape,
        ))
    }
}

/// `stored` with no annotations on its leaves, whose meanings are added to `meanings`.
fn bare(stored: &Stored, depth: usize, meanings: &mut Vec<LeafType>) -> Result<TypePtr> {
    let name = stored.name();
    let info = stored.get_basic_info();
    let refuse = |what: &str| Err(ParquetError::General(what.to_owned()));
    let repetition = if info.has_repetition() {
        info.repetition()
    } else {
        Repetition::REQUIRED
    };
    let id = info.has_id().then(|| info.id());
    if let Stored::PrimitiveType {
        physical_type,
        type_length,
        ..
    } = stored
    {
        meanings.push(leaf_type(stored));
        let (physical, length) = match physical_type {
            Physical::INT96 => (Physical::FIXED_LEN_BYTE_ARRAY, INT96_BYTES),
            other => (*other, *type_length),
        };
        let leaf = Stored::primitive_type_builder(name, physical).with_length(length);
        return leaf
            .with_repetition(repetition)
            .with_id(id)
            .build()
            .map(Arc::new);
    }
    if let Some(LogicalType::Variant(_)) = info.logical_type_ref() {
        return refuse("it has the type VARIANT; leave it out of the query, or store it as JSON");
    }
    if 2 * (depth + 1) > json::MAX_DEPTH || stored.get_fields().is_empty() {
        return refuse("it has an empty group, or is nested too deep");
    }
    let group = |name, id, repetition, annotation, fields| {
        let group = Stored::group_type_builder(name)
            .with_repetition(repetition)
            .with_converted_type(annotation);
        group.with_id(id).with_fields(fields).build().map(Arc::new)
    };
    let mut fields = stored
        .get_fields()
        .iter()
        .map(|field| bare(field, depth + 1, meanings))
        .collect::<Result<Vec<_>>>()?;
    let is_repeated = |field: &TypePtr| field.get_basic_info().repetition() == Repetition::REPEATED;
    // The format makes a repeated group around one repeated field the element itself, and the Arrow reader does not.
    // A required group in between says so in today's terms, and changes no level.
    if let (ConvertedType::LIST, [inner]) = (info.converted_type(), &fields[..])
        && inner.is_group()
        && inner.get_basic_info().converted_type() == ConvertedType::NONE
        && matches!(inner.get_fields(), [only] if is_repeated(only))
    {
        let element = group(
            "element",
            None,
            Repetition::REQUIRED,
            ConvertedType::NONE,
            inner.get_fields().to_vec(),
        )?;
        fields = vec![group(
            "list",
            None,
            inner.get_basic_info().repetition(),
            ConvertedType::NONE,
            vec![element],
        )?];
    }
    group(name, id, repetition, info.converted_type(), fields)
}

/// `ty` with its bytes as views.
fn as_read(ty: &DataType) -> DataType {
    let field = |field: &FieldRef| {
        Arc::new(
            field
                .as_ref()
                .clone()
                .with_data_type(as_read(field.data_type())),
        )
    };
    match ty {
        DataType::Binary => DataType::BinaryView,
        DataType::List(element) => DataType::List(field(element)),
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(field).collect()),
        DataType::Map(entries, is_sorted) => DataType::Map(field(entries), *is_sorted),
        other => other.clone(),
    }
}

fn shape_of(ty: &DataType, meanings: &mut impl Iterator<Item = LeafType>) -> Shape {
    match ty {
        DataType::List(element) => Shape::List(Box::new(shape_of(element.data_type(), meanings))),
        DataType::Struct(fields) => Shape::Struct(
            fields
                .iter()
                .map(|field| (field.name().clone(), shape_of(field.data_type(), meanings)))
                .collect(),
        ),
        DataType::Map(entries, _) if let DataType::Struct(pair) = entries.data_type() => {
            Shape::Map(Box::new(
                [0, 1].map(|at| shape_of(pair[at].data_type(), meanings)),
            ))
        }
        _ => Shape::Leaf(meanings.next().expect("each leaf has a meaning")),
    }
}

/// `shape` without the fields of structs that `path` does not lead through, and the first leaf that is left.
fn narrowed(shape: &Shape, path: &[String]) -> (usize, Shape) {
    if let (Shape::Struct(fields), [key, rest @ ..]) = (shape, path)
        && let Some(at) = fields.iter().rposition(|(name, _)| name == key)
    {
        let (first, inner) = narrowed(&fields[at].1, rest);
        let before: usize = fields[..at]
            .iter()
            .map(|(_, shape)| shape.leaves().len())
            .sum();
        return (before + first, Shape::Struct(vec![(key.clone(), inner)]));
    }
    (0, shape.clone())
}

fn leaf_type(leaf: &Stored) -> LeafType {
    let info = leaf.get_basic_info();
    let physical = leaf.get_physical_type();
    let nanos = |unit: &StoredUnit| match unit {
        StoredUnit::MILLIS => 1_000_000,
        StoredUnit::MICROS => 1_000,
        StoredUnit::NANOS => 1,
    };
    match (info.logical_type_ref(), info.converted_type(), physical) {
        (Some(LogicalType::Unknown), ..) => LeafType::Null,
        (.., Physical::INT96) => LeafType::Int96,
        (Some(LogicalType::Timestamp(time)), ..) if time.is_adjusted_to_u_t_c => {
            LeafType::Instant(nanos(&time.unit))
        }
        (Some(LogicalType::Timestamp(time)), ..) => LeafType::LocalTime(nanos(&time.unit)),
        (Some(LogicalType::Time(time)), ..) => LeafType::TimeOfDay(nanos(&time.unit)),
        (Some(LogicalType::Uuid), ..) => LeafType::Uuid,
        (Some(LogicalType::Float16), ..) | (.., Physical::FLOAT | Physical::DOUBLE) => {
            LeafType::Float
        }
        (_, ConvertedType::TIMESTAMP_MILLIS, _) => LeafType::Instant(1_000_000),
        (_, ConvertedType::TIMESTAMP_MICROS, _) => LeafType::Instant(1_000),
        (_, ConvertedType::TIME_MILLIS, _) => LeafType::TimeOfDay(1_000_000),
        (_, ConvertedType::TIME_MICROS, _) => LeafType::TimeOfDay(1_000),
        (_, ConvertedType::DECIMAL, _) => LeafType::Decimal {
            scale: leaf.get_scale(),
            precision: leaf.get_precision(),
        },
        (_, ConvertedType::DATE, _) => LeafType::Date,
        (_, ConvertedType::INTERVAL, _) => LeafType::Interval(1_000_000),
        (_, ConvertedType::JSON, _) => LeafType::Json,
        (_, ConvertedType::UINT_32, _) => LeafType::Unsigned(32),
        (_, ConvertedType::UINT_64, _) => LeafType::Unsigned(64),
        (.., Physical::BOOLEAN) => LeafType::Bool,
        (.., Physical::INT32 | Physical::INT64) => LeafType::Int,
        (.., Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY) => LeafType::Text,
    }
}
