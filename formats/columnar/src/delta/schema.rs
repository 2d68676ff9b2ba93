//! The kernel's schema of a table, as ours.

use crate::table_schema::{TableField, TableSchema, TableType};
use delta_kernel::Snapshot;
use delta_kernel::schema::{DataType, PrimitiveType, StructType};
use delta_kernel::table_features::ColumnMappingMode;
use mrql_values::Type;

pub(super) fn of(snapshot: &Snapshot) -> TableSchema {
    let configuration = snapshot.table_configuration();
    let columns = fields(&snapshot.schema(), configuration.column_mapping_mode());
    TableSchema {
        columns,
        partition_keys: configuration.logical_partition_columns().to_vec(),
    }
}

fn fields(fields: &StructType, mode: ColumnMappingMode) -> Vec<TableField> {
    let fields = fields.fields().map(|field| TableField {
        name: field.name.clone(),
        physical_name: field.physical_name(mode).to_owned(),
        id: field
            .column_mapping_id()
            .filter(|_| mode == ColumnMappingMode::Id),
        ty: table_type(&field.data_type, mode),
    });
    fields.collect()
}

fn table_type(ty: &DataType, mode: ColumnMappingMode) -> TableType {
    use PrimitiveType::*;
    match ty {
        DataType::Primitive(Long | Integer | Short | Byte) => TableType::Plain(Type::Int),
        DataType::Primitive(Float | Double) => TableType::Plain(Type::Float),
        DataType::Primitive(String | Binary) => TableType::Plain(Type::Text),
        DataType::Primitive(Boolean) => TableType::Plain(Type::Bool),
        DataType::Primitive(Date) => TableType::Plain(Type::Date),
        DataType::Primitive(TimestampNtz) => TableType::Plain(Type::Time),
        DataType::Primitive(Timestamp) => TableType::Instant,
        DataType::Primitive(Void) => TableType::Plain(Type::Null),
        DataType::Primitive(Decimal(decimal)) => TableType::Decimal {
            scale: decimal.scale(),
            precision: decimal.precision(),
        },
        DataType::Primitive(other) => TableType::Unsupported(other.to_string()),
        DataType::Struct(inner) => TableType::Struct(fields(inner, mode)),
        DataType::Array(array) => TableType::List(Box::new(table_type(&array.element_type, mode))),
        DataType::Map(map) => TableType::Map(Box::new(
            [&map.key_type, &map.value_type].map(|part| table_type(part, mode)),
        )),
        DataType::Variant(_) => TableType::Unsupported("variant".to_owned()),
    }
}
