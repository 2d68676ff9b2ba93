//! What a scan makes of the keys of rows that name their own.

use crate::Scan;
use mrql_schema::Extent;

/// The default is for the keys inside an object, of which only those that are asked for matter.
#[derive(Default)]
pub struct KeyRules {
    /// Whether every key that the schema lacks is a stray.
    pub wants_all: bool,
    /// The columns that the query names, in lower case.
    named: Vec<String>,
    has_several_formats: bool,
}

impl KeyRules {
    pub fn of(scan: &Scan) -> Self {
        let named = scan.fields.iter().filter(|field| field.named);
        Self {
            wants_all: scan.extent == Extent::WholeRow,
            named: named.map(|field| field.column.to_lowercase()).collect(),
            has_several_formats: !scan.formats.is_empty(),
        }
    }

    /// The column of `key`. Among several formats `line` is the record, so the key is named as a repeated column is.
    pub fn column<'k>(&self, key: &'k str) -> &'k str {
        if self.has_several_formats && key == "line" {
            "line_2"
        } else {
            key
        }
    }

    /// Whether the query may mean `column`, which the schema lacks, by a name in another letter case.
    pub fn may_be_meant(&self, column: &str) -> bool {
        let lower = || column.chars().flat_map(char::to_lowercase);
        self.named.iter().any(|name| lower().eq(name.chars()))
    }
}
