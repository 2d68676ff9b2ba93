//! Types that Parquet lacks. Their writers store a stand-in, and name the real type in an Arrow schema in the footer.

use arrow_ipc::Field;
use base64::prelude::{BASE64_STANDARD, Engine};
use parquet::file::metadata::FileMetaData;

/// For each top-level column, its real type if its stored values would be mistaken for others.
pub(super) fn of(metadata: &FileMetaData) -> Option<Vec<Option<&'static str>>> {
    let entries = metadata.key_value_metadata()?;
    let entry = entries.iter().find(|entry| entry.key == "ARROW:schema")?;
    let bytes = BASE64_STANDARD.decode(entry.value.as_ref()?).ok()?;
    // A mark and a length may stand before the message.
    let start = if bytes.starts_with(&[0xff; 4]) { 8 } else { 0 };
    let message = arrow_ipc::root_as_message(bytes.get(start..)?).ok()?;
    let fields = message.header_as_schema()?.fields()?;
    Some(fields.iter().map(hidden_type).collect())
}

fn hidden_type(field: Field<'_>) -> Option<&'static str> {
    let mut metadata = field.custom_metadata().into_iter().flatten();
    if metadata.any(|entry| {
        entry.key() == Some("ARROW:extension:name") && entry.value() == Some("pandas.period")
    }) {
        Some("pandas.period")
    } else if field.type_as_int().is_some_and(|int| int.bitWidth() > 64) {
        Some("Int128")
    } else {
        field.children()?.iter().find_map(hidden_type)
    }
}
