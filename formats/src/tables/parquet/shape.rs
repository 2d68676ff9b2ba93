//! A column of a file: what it holds, and how the Arrow reader is asked for it.
//!
//! The reader gets a schema whose leaves have no annotations. So it puts lists, maps and structs together, and gives
//! each leaf as it is stored; [`LeafType`] then makes values of it in one step. Its own conversions would widen every
//! decimal to 128 bits, drop the months of an interval, and refuse a whole file for one type that it does not know.

use super::leaf_type::LeafType;
use arrow_schema::{DataType, Field, FieldRef, Fields, TimeUnit};
use mrql_values::{Type, json};
use parquet::arrow::{FieldLevels, ProjectionMask, parquet_to_arrow_field_levels, parquet_to_arrow_schema};
use parquet::basic::{ConvertedType, LogicalType, Repetition};
use parquet::errors::{ParquetError, Result};
use parquet::schema::types::{SchemaDescriptor, Type as Stored, TypePtr};
use std::sync::Arc;

/// The structure of a column's values.
#[derive(Clone)]
pub(super) enum Shape {
    Leaf(LeafType),
    Struct(Vec<(String, Shape)>),
    List(Box<Shape>),
    /// Its keys and its values.
    Map(Box<[Shape; 2]>),
}

/// A top-level column that can be read.
pub(super) struct StoredColumn {
    pub shape: Shape,
    /// A schema of just this column, with bare leaves.
    schema: SchemaDescriptor,
    arrow: Field,
}

impl StoredColumn {
    pub fn new(stored: &Stored) -> Result<Self> {
        let mut meanings = Vec::new();
        let root = Stored::group_type_builder("schema").with_fields(vec![bare(stored, 0, &mut meanings)?]).build()?;
        let schema = SchemaDescriptor::new(Arc::new(root));
        let arrow = parquet_to_arrow_schema(&schema, None)?.field(0).clone();
        Ok(Self { shape: Shape::of(arrow.data_type(), &mut meanings.into_iter()), schema, arrow })
    }

    /// What the Arrow reader needs to read the part of the column that `path` leads to, and the shape that it gives.
    pub fn levels(&self, path: &[String]) -> Result<(FieldLevels, Shape)> {
        let hint = Fields::from(vec![self.arrow.clone().with_data_type(as_read(self.arrow.data_type()))]);
        let (first, shape) = self.shape.narrowed(path);
        let mask = ProjectionMask::leaves(&self.schema, first..first + shape.leaves());
        Ok((parquet_to_arrow_field_levels(&self.schema, mask, Some(&hint))?, shape))
    }
}

/// `stored` with no annotations on its leaves, whose meanings are added to `meanings`.
fn bare(stored: &Stored, depth: usize, meanings: &mut Vec<LeafType>) -> Result<TypePtr> {
    let (name, info) = (stored.name(), stored.get_basic_info());
    let refuse = |what: &str| Err(ParquetError::General(what.to_owned()));
    let repetition = if info.has_repetition() { info.repetition() } else { Repetition::REQUIRED };
    if let Stored::PrimitiveType { physical_type, type_length, .. } = stored {
        meanings.push(LeafType::of(stored));
        let leaf = Stored::primitive_type_builder(name, *physical_type).with_length(*type_length);
        return leaf.with_repetition(repetition).build().map(Arc::new);
    }
    if let Some(LogicalType::Variant(_)) = info.logical_type_ref() {
        return refuse("it has the type VARIANT; leave it out of the query, or store it as JSON");
    }
    if 2 * (depth + 1) > json::MAX_DEPTH || stored.get_fields().is_empty() {
        return refuse("it has an empty group, or is nested too deep");
    }
    let group = |name, repetition, annotation, fields| {
        let group = Stored::group_type_builder(name).with_repetition(repetition).with_converted_type(annotation);
        group.with_fields(fields).build().map(Arc::new)
    };
    let mut fields =
        stored.get_fields().iter().map(|field| bare(field, depth + 1, meanings)).collect::<Result<Vec<_>>>()?;
    let is_repeated = |field: &TypePtr| field.get_basic_info().repetition() == Repetition::REPEATED;
    // The format makes a repeated group around one repeated field the element itself, and the Arrow reader does not.
    // A required group in between says so in today's terms, and changes no level.
    if let (ConvertedType::LIST, [inner]) = (info.converted_type(), &fields[..])
        && inner.is_group()
        && inner.get_basic_info().converted_type() == ConvertedType::NONE
        && matches!(inner.get_fields(), [only] if is_repeated(only))
    {
        let element = group("element", Repetition::REQUIRED, ConvertedType::NONE, inner.get_fields().to_vec())?;
        fields = vec![group("list", inner.get_basic_info().repetition(), ConvertedType::NONE, vec![element])?];
    }
    group(name, repetition, info.converted_type(), fields)
}

/// `ty` with its bytes as views, and INT96 in microseconds, since nanoseconds end in the year 2262.
fn as_read(ty: &DataType) -> DataType {
    let field = |field: &FieldRef| Arc::new(field.as_ref().clone().with_data_type(as_read(field.data_type())));
    match ty {
        DataType::Binary => DataType::BinaryView,
        DataType::Timestamp(..) => DataType::Timestamp(TimeUnit::Microsecond, None),
        DataType::List(element) => DataType::List(field(element)),
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(field).collect()),
        DataType::Map(entries, is_sorted) => DataType::Map(field(entries), *is_sorted),
        other => other.clone(),
    }
}

impl Shape {
    fn of(ty: &DataType, meanings: &mut impl Iterator<Item = LeafType>) -> Self {
        match ty {
            DataType::List(element) => Self::List(Box::new(Self::of(element.data_type(), meanings))),
            DataType::Struct(fields) => Self::Struct(
                fields.iter().map(|field| (field.name().clone(), Self::of(field.data_type(), meanings))).collect(),
            ),
            DataType::Map(entries, _) if let DataType::Struct(pair) = entries.data_type() => {
                Self::Map(Box::new([0, 1].map(|at| Self::of(pair[at].data_type(), meanings))))
            }
            _ => Self::Leaf(meanings.next().expect("each leaf has a meaning")),
        }
    }

    fn leaves(&self) -> usize {
        match self {
            Self::Leaf(_) => 1,
            Self::Struct(fields) => fields.iter().map(|(_, shape)| shape.leaves()).sum(),
            Self::List(element) => element.leaves(),
            Self::Map(pair) => pair.iter().map(Self::leaves).sum(),
        }
    }

    /// This shape without the fields of structs that `path` does not lead through, and the first leaf that is left.
    fn narrowed(&self, path: &[String]) -> (usize, Self) {
        if let (Self::Struct(fields), [key, rest @ ..]) = (self, path)
            && let Some(at) = fields.iter().rposition(|(name, _)| name == key)
        {
            let (first, inner) = fields[at].1.narrowed(rest);
            let before: usize = fields[..at].iter().map(|(_, shape)| shape.leaves()).sum();
            return (before + first, Self::Struct(vec![(key.clone(), inner)]));
        }
        (0, self.clone())
    }

    pub fn ty(&self) -> Type {
        match self {
            Self::Leaf(meaning) => meaning.ty(),
            Self::Struct(fields) => {
                Type::Object(fields.iter().map(|(name, shape)| (name.clone(), shape.type_in_json())).collect())
            }
            Self::List(element) => Type::list(element.ty()),
            Self::Map(_) => Type::Json,
        }
    }

    /// A struct is kept as JSON, in which a duration is a number of seconds.
    fn type_in_json(&self) -> Type {
        match self {
            Self::Leaf(LeafType::Interval) => Type::Float,
            Self::List(element) => Type::list(element.type_in_json()),
            _ => self.ty(),
        }
    }

    /// What its values mean, if it has no parts.
    pub fn meaning(&self) -> Option<LeafType> {
        if let Self::Leaf(meaning) = self { Some(*meaning) } else { None }
    }

    pub fn may_overflow(&self) -> bool {
        self.meaning().is_some_and(LeafType::may_overflow)
    }
}
