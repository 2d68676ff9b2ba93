//! Types that Parquet lacks. Their writers store a stand-in, and name the real type in an Arrow schema in the footer.

use crate::arrays::{LeafType, refusal};
use arrow_ipc::{Field, TimeUnit};
use base64::prelude::{BASE64_STANDARD, Engine};
use parquet::file::metadata::FileMetaData;

/// For each leaf of a column, its real type if Parquet lacks that. Or why the column cannot be read.
pub(super) type HiddenTypes = Result<Vec<Option<LeafType>>, String>;

/// Those of each top-level column.
pub(super) fn of(metadata: &FileMetaData) -> Option<Vec<HiddenTypes>> {
    let entries = metadata.key_value_metadata()?;
    let entry = entries.iter().find(|entry| entry.key == "ARROW:schema")?;
    let bytes = BASE64_STANDARD.decode(entry.value.as_ref()?).ok()?;
    // A mark and a length may stand before the message.
    let start = if bytes.starts_with(&[0xff; 4]) { 8 } else { 0 };
    let message = arrow_ipc::root_as_message(bytes.get(start..)?).ok()?;
    let fields = message.header_as_schema()?.fields()?;
    // A program that drops columns may copy the old schema, which then describes others.
    let stored = metadata.schema_descr().root_schema().get_fields();
    let of_column = |at: usize| {
        let is_namesake = |field: &Field<'_>| field.name() == Some(stored[at].name());
        let in_place = (at < fields.len()).then(|| fields.get(at));
        let field = in_place.filter(is_namesake);
        let field = field.or_else(|| fields.iter().find(is_namesake));
        field.map_or(Ok(Vec::new()), of_field)
    };
    Some((0..stored.len()).map(of_column).collect())
}

fn of_field(field: Field<'_>) -> HiddenTypes {
    let mut metadata = field.custom_metadata().into_iter().flatten();
    if metadata.any(|entry| {
        entry.key() == Some("ARROW:extension:name") && entry.value() == Some("pandas.period")
    }) {
        return Err(refusal("pandas.period"));
    }
    match field.children().filter(|children| !children.is_empty()) {
        Some(children) => {
            let leaves: Result<Vec<_>, _> = children.iter().map(of_field).collect();
            Ok(leaves?.concat())
        }
        None => Ok(vec![of_leaf(field)]),
    }
}

fn of_leaf(field: Field<'_>) -> Option<LeafType> {
    if let Some(int) = field.type_as_int() {
        let is_signed = int.is_signed();
        return (int.bitWidth() == 128).then_some(LeafType::Int128 { is_signed });
    }
    Some(LeafType::Duration(match field.type_as_duration()?.unit() {
        TimeUnit::SECOND => 1_000_000_000,
        TimeUnit::MILLISECOND => 1_000_000,
        TimeUnit::MICROSECOND => 1_000,
        TimeUnit::NANOSECOND => 1,
        _ => return None,
    }))
}
