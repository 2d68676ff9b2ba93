//! `delta`: Parquet files whose columns are those that a table's log gives them.

use super::guard::cause;
use super::shape::{RootColumn, StoredColumn, first_leaves};
use super::statistics;
use crate::arrays::{LeafType, Shape};
use crate::table_schema::{TableField, TableFile, TableSchema, TableType};
use arrow_schema::DataType;
use mrql_input::options::{OptionGroups, SourceOption, TYPES, whole};
use mrql_input::{ColumnarFormat, Decoders, InputFormat, Nature, Scan, Setup};
use mrql_schema::typing::{Known, Typing};
use mrql_schema::{Error, Format};
use mrql_storage::InputFile;
use mrql_values::Type;
use parquet::arrow::PARQUET_FIELD_ID_META_KEY;
use parquet::file::metadata::ParquetMetaData;

pub const DELTA: Format = Format("delta");

pub(crate) const VERSION: SourceOption<u64> = SourceOption::new("version", |value| {
    Ok(whole(value, i64::MAX).map_err(|_| "a whole number, from 0")? as u64)
});

pub struct Delta;

impl InputFormat for Delta {
    fn name(&self) -> Format {
        DELTA
    }

    fn options(&self) -> OptionGroups {
        &[&[&TYPES, &VERSION]]
    }

    fn nature(&self) -> Nature {
        Nature::Table
    }

    /// No file is opened for them.
    fn columns(&self, setup: &mut Setup) -> Result<Vec<Known>, Error> {
        let schema = setup
            .options
            .notes
            .get::<TableSchema>()
            .expect("the log has been read");
        let in_word = statistics::columns_in_word(schema, &setup.files);
        let known = |column: &TableField| {
            if schema.partition_keys.contains(&column.name) {
                return Known::fixed(&column.name, column.ty.ty());
            }
            let ty = match in_word.iter().any(|it| it.name == column.name) {
                true => column.ty.ty_in_word(),
                false => column.ty.ty(),
            };
            // As if declared, so that `types:` may declare otherwise.
            match column.ty.is_decimal() {
                true => Known::new(&column.name, Typing::Declared(ty)),
                false => Known::fixed(&column.name, ty),
            }
        };
        Ok(schema.columns.iter().map(known).collect())
    }

    fn stored_rows(&self, file: &InputFile) -> Option<u64> {
        file.notes.get::<TableFile>()?.rows
    }
}

impl ColumnarFormat for Delta {
    fn start(&self) -> Decoders {
        super::Parquet.start()
    }
}

/// Those columns of a file that `scan` reads, under the table's names. A column that came after the file is left out.
pub(super) fn columns(
    metadata: &ParquetMetaData,
    schema: &TableSchema,
    scan: &Scan,
) -> Vec<RootColumn> {
    let stored = metadata
        .file_metadata()
        .schema_descr()
        .root_schema()
        .get_fields();
    let labels = stored.iter().map(|it| Label {
        name: it.name(),
        id: it
            .get_basic_info()
            .has_id()
            .then(|| it.get_basic_info().id().into()),
    });
    let labels = Vec::from_iter(labels);
    let first_leaves = first_leaves(metadata);
    let mut columns = Vec::new();
    for column in schema
        .columns
        .iter()
        .filter(|column| !schema.partition_keys.contains(&column.name))
    {
        if !scan.fields.iter().any(|field| field.column == column.name) {
            continue;
        }
        let fitted = find(column, &labels).and_then(|at| {
            let Some(at) = at else { return Ok(None) };
            let mut own = StoredColumn::new(&stored[at], &[]).map_err(|error| cause(&error))?;
            let mut leaves = Vec::new();
            let shape = fit(
                &own.shape,
                own.arrow.data_type(),
                &column.ty,
                0,
                &mut leaves,
            )?;
            Ok(shape.map(|shape| {
                own.shape = shape;
                own.leaves = leaves;
                (first_leaves[at], own)
            }))
        });
        let name = column.name.clone();
        match fitted {
            Ok(None) => {}
            Ok(Some((first_leaf, own))) => columns.push(RootColumn {
                name,
                first_leaf,
                stored: Ok(own),
            }),
            Err(cause) => columns.push(RootColumn {
                name,
                first_leaf: 0,
                stored: Err(cause),
            }),
        }
    }
    columns
}

/// What a file calls a column or a field.
struct Label<'f> {
    name: &'f str,
    id: Option<i64>,
}

/// The place of `field` among those of a file.
fn find(field: &TableField, labels: &[Label<'_>]) -> Result<Option<usize>, String> {
    if let Some(id) = field.id {
        if labels.iter().all(|label| label.id.is_none()) {
            return Err("its table maps columns by id, and the file has no ids".to_owned());
        }
        return Ok(labels.iter().position(|label| label.id == Some(id)));
    }
    let exact = labels
        .iter()
        .position(|label| label.name == field.physical_name);
    Ok(exact.or_else(|| {
        labels
            .iter()
            .position(|label| label.name.to_lowercase() == field.physical_name.to_lowercase())
    }))
}

/// Whether a table's column of the type `ty` may have a file with values of `meaning`. Each value is still checked.
fn is_read_as(meaning: LeafType, ty: &Type) -> bool {
    let own = meaning.ty();
    match ty {
        Type::Int => meaning.ty_in_word() == Type::Int || own == Type::Null,
        Type::Decimal(_) => own.as_decimal().is_some() || own == Type::Null,
        Type::Time if own.is_time() => true,
        _ => own.common(ty).as_ref() == Some(ty),
    }
}

/// `shape` as the table means it, whose stored leaves start at `first_leaf`. Those that are still wanted are added to
/// `kept`. A struct with none is left out.
fn fit(
    shape: &Shape,
    arrow: &DataType,
    ty: &TableType,
    first_leaf: usize,
    kept: &mut Vec<usize>,
) -> Result<Option<Shape>, String> {
    let whole = |part: Option<Shape>| {
        part.ok_or("the file has none of the fields that its table has in it now")
    };
    Ok(Some(match (shape, arrow, ty) {
        (.., TableType::Unsupported(name)) => {
            return Err(format!(
                "it has the type {name}, which mrql cannot read; leave it out of the query"
            ));
        }
        (Shape::Struct(fields), DataType::Struct(stored), TableType::Struct(wanted)) => {
            let id = |field: &arrow_schema::Field| {
                field
                    .metadata()
                    .get(PARQUET_FIELD_ID_META_KEY)?
                    .parse()
                    .ok()
            };
            let labels = Vec::from_iter(stored.iter().map(|field| Label {
                name: field.name(),
                id: id(field),
            }));
            let places = wanted
                .iter()
                .map(|field| find(field, &labels))
                .collect::<Result<Vec<_>, _>>()?;
            let mut fitted = Vec::new();
            let mut next_leaf = first_leaf;
            for (at, (_, inner)) in fields.iter().enumerate() {
                if let Some(field) = places
                    .iter()
                    .position(|place| *place == Some(at))
                    .map(|place| &wanted[place])
                {
                    let inner = fit(inner, stored[at].data_type(), &field.ty, next_leaf, kept)?;
                    fitted.extend(inner.map(|inner| (field.name.clone(), inner)));
                }
                next_leaf += inner.leaves().len();
            }
            if fitted.is_empty() {
                return Ok(None);
            }
            Shape::Struct(fitted)
        }
        (Shape::List(element), DataType::List(stored), TableType::List(wanted)) => {
            Shape::List(Box::new(whole(fit(
                element,
                stored.data_type(),
                wanted,
                first_leaf,
                kept,
            )?)?))
        }
        (Shape::Map(pair), DataType::Map(entries, _), TableType::Map(wanted))
            if let DataType::Struct(stored) = entries.data_type() =>
        {
            let keys = whole(fit(
                &pair[0],
                stored[0].data_type(),
                &wanted[0],
                first_leaf,
                kept,
            )?)?;
            let values = whole(fit(
                &pair[1],
                stored[1].data_type(),
                &wanted[1],
                first_leaf + pair[0].leaves().len(),
                kept,
            )?)?;
            Shape::Map(Box::new([keys, values]))
        }
        (Shape::Leaf(meaning), ..) if is_read_as(*meaning, &ty.ty()) => {
            kept.push(first_leaf);
            match (meaning, ty) {
                // Some writers do not mark their times as being in UTC.
                (LeafType::LocalTime(unit), TableType::Instant) => {
                    Shape::Leaf(LeafType::Instant(*unit))
                }
                _ => shape.clone(),
            }
        }
        _ => {
            return Err(format!(
                "it is {} here, but {} in its table's log",
                shape.ty(),
                ty.ty()
            ));
        }
    }))
}
