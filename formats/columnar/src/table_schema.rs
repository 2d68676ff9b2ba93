//! The columns of a Delta table, as its log has them. Its files may be older, and have other names and narrower types.

use crate::arrays::LeafType;
use mrql_values::Type;
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::sync::Arc;

#[derive(Debug, Serialize, Deserialize)]
pub struct TableSchema {
    pub columns: Vec<TableField>,
    /// The columns whose values are in the log, and not in the files.
    pub partition_keys: Vec<String>,
}

/// A column, or a field of a struct.
#[derive(Debug, Serialize, Deserialize)]
pub struct TableField {
    pub name: String,
    /// What the files and their statistics call it.
    pub physical_name: String,
    /// What it is found by in the files, if the table maps its columns by id.
    pub id: Option<i64>,
    pub ty: TableType,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum TableType {
    /// One that the files state in a way that needs no more said.
    Plain(Type),
    /// A time that is in UTC, whatever its file says.
    Instant,
    Decimal {
        scale: u8,
        precision: u8,
    },
    Struct(Vec<TableField>),
    List(Box<TableType>),
    /// Its keys and its values.
    Map(Box<[TableType; 2]>),
    /// One that cannot be read, by its name in the log.
    Unsupported(String),
}

impl TableType {
    /// The type that holds all its values.
    pub fn ty(&self) -> Type {
        self.ty_by(LeafType::ty)
    }

    /// The type that holds those whose stored numbers fit one word.
    pub fn ty_in_word(&self) -> Type {
        self.ty_by(LeafType::ty_in_word)
    }

    fn ty_by(&self, of_decimal: fn(LeafType) -> Type) -> Type {
        match self {
            Self::Plain(ty) => ty.clone(),
            Self::Instant => Type::Time,
            Self::Decimal { scale, precision } => of_decimal(LeafType::Decimal {
                scale: (*scale).into(),
                precision: (*precision).into(),
            }),
            Self::Struct(fields) => Type::Object(
                fields
                    .iter()
                    .map(|it| (it.name.clone(), it.ty.ty_by(of_decimal)))
                    .collect(),
            ),
            Self::List(element) => Type::list(element.ty_by(of_decimal)),
            Self::Map(_) | Self::Unsupported(_) => Type::Json,
        }
    }

    /// Whether it is a decimal, or lists of them.
    pub fn is_decimal(&self) -> bool {
        match self {
            Self::List(element) => element.is_decimal(),
            other => matches!(other, Self::Decimal { .. }),
        }
    }
}

/// What the log says of one of the files.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct TableFile {
    /// The rows that no longer count, as ascending ranges.
    pub deleted: Arc<[Range<u64>]>,
    /// How many rows are left, if the log says so.
    pub rows: Option<u64>,
    /// The least and the greatest value of its columns, as the log's JSON. Only a scan with bounds parses it.
    pub statistics: Option<String>,
}
