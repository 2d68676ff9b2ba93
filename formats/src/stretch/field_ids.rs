//! Names a field by all that its values depend on besides the records, so that any later scan knows it again.
//!
//! A value anywhere in a column can widen it. So a stretch in which a field has been read also proves that the values
//! there fit its type.

use super::ScanFile;
use crate::{Caveat, Extent, Field, Scan};
use mrql_schema::Content;
use mrql_schema::typing::{Reading, Typing};
use mrql_values::Type;
use serde::Serialize;
use std::collections::BTreeSet;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// The columns whose values come from the name of their file.
const OF_NAME: [&str; 3] = ["_file", "_container", "_host"];

/// A hash that stands for a column and the way in which it is read.
pub type ColumnId = u64;

/// The ids of the fields of a scan.
#[derive(Serialize)]
pub struct FieldIds {
    fields: Vec<ColumnId>,
    /// If a key that the schema lacks would widen it: the id of the fact that no row has one.
    pub no_other_keys: Option<ColumnId>,
    /// What must have been read of rows that the scan passes over: one of each list.
    proofs: Vec<Vec<ColumnId>>,
}

impl FieldIds {
    /// Those of `scan`.
    pub fn new(scan: &Scan) -> Self {
        let scan = &scan.clone().indexed();
        let keys = BTreeSet::from_iter(scan.known.iter().map(|known| &known.name));
        let keys = xxh3_64(format!("{keys:?}").as_bytes());
        let no_other_keys =
            (scan.extent == Extent::WholeRow && scan.has_open_keys()).then_some(keys);
        let proofs = scan.fields.iter().filter_map(|it| proofs(scan, it, keys));
        Self {
            fields: scan.fields.iter().map(|field| id(scan, field)).collect(),
            no_other_keys,
            proofs: proofs.chain(no_other_keys.map(|id| vec![id])).collect(),
        }
    }

    /// The id of each field in `file`.
    pub fn in_file(&self, file: &ScanFile<'_>) -> Vec<ColumnId> {
        let of_field = |(field, id): (&Field, &ColumnId)| match OF_NAME.contains(&&*field.column) {
            true => xxh3_64_with_seed(file.name().as_bytes(), *id),
            false => *id,
        };
        let fields = file.scan.fields.iter().zip(&self.fields);
        fields.map(of_field).collect()
    }

    /// Whether the values of a stretch are known to fit the types of the scan, given what has been read of it.
    pub fn are_proved(&self, has_been_read: impl Fn(&ColumnId) -> bool) -> bool {
        (self.proofs.iter()).all(|any| any.iter().any(&has_been_read))
    }
}

fn id(scan: &Scan, field: &Field) -> ColumnId {
    // How the query uses a field does not change its values.
    let Field {
        column,
        path,
        ty,
        dotted_names,
        named: _,
        optional: _,
        content: _,
    } = field;
    let reading = scan.typing(column).map(reading_text);
    let has_no_value = scan
        .known(column)
        .map(|it| it.caveat == Some(Caveat::NoValue));
    let text_path = field.path_of_meaning();
    let meaning = text_path
        .as_ref()
        .map(|path| scan.known(column)?.meaning_read(path));
    let path = text_path.as_ref().unwrap_or(path);
    let all = (
        column,
        path,
        ty,
        dotted_names,
        reading,
        has_no_value,
        meaning,
    );
    xxh3_64(format!("{all:?}").as_bytes())
}

/// How it reads values, without the evidence that led there.
fn reading_text(typing: &Typing) -> String {
    match typing {
        Typing::Text(guess) => format!("{:?}", guess.reading()),
        Typing::Json(..) => format!("{:?}", typing.ty()),
        Typing::Fixed(_)
        | Typing::Computed(..)
        | Typing::Declared(_)
        | Typing::DeclaredDigits(_) => format!("{typing:?}"),
    }
}

fn takes_any_value(typing: &Typing) -> bool {
    match typing {
        // A time may have nanoseconds.
        Typing::Fixed(ty) => !ty.is_time(),
        Typing::Computed(..) | Typing::Declared(Type::Text) => true,
        Typing::Text(guess) => guess.reading() == Reading::Text,
        Typing::Declared(_) | Typing::DeclaredDigits(_) | Typing::Json(..) => false,
    }
}

/// The ids of which any proves that the values of `field` fit, unless all values do.
fn proofs(scan: &Scan, field: &Field, no_other_keys: ColumnId) -> Option<Vec<ColumnId>> {
    let (own, name) = (id(scan, field), field.column.as_str());
    match scan.typing(name) {
        _ if field.content != Content::Value || !field.dotted_names.is_empty() => Some(vec![own]),
        Some(typing) if takes_any_value(typing) => None,
        Some(typing) => Some(vec![own, id(scan, &Field::new(name, typing.ty()))]),
        None if name == "_line" || OF_NAME.contains(&name) => None,
        None if scan.is_partition_key(name) && !scan.has_open_keys() => None,
        None if field.ty == Type::Null => Some(vec![own, no_other_keys]),
        None if field.ty == Type::Text && field.path.is_empty() && !scan.has_open_keys() => None,
        None => Some(vec![own]),
    }
}
