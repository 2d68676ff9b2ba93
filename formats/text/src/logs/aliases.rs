//! JSON logs that get further columns from keys of their makers' own, such as `status` from `DownstreamStatus`.

use mrql_input::{Parser, Rows, Scan, TextFormat};
use mrql_schema::Extent;
use mrql_values::Value;

/// A column, the key that it comes from, and its value for the text under that key.
pub(super) struct Alias {
    pub column: &'static str,
    pub key: &'static str,
    pub read: for<'a> fn(&'a str) -> Option<Value<'a>>,
}

/// A parser of `json` that gives the `aliases` too.
///
/// A key that is not asked for borrows the slot of its first alias, so the objects are read only once.
pub(super) fn parser(
    json: &dyn TextFormat,
    aliases: &'static [Alias],
    scan: &Scan,
) -> Box<dyn Parser> {
    let mut inner = scan.clone();
    let mut copies = Vec::new();
    for alias in aliases {
        let Some(slot) = scan.slot(alias.column) else {
            continue;
        };
        // Where whole rows are read, a key that the schema lacks must show as one. The run then starts again.
        if scan.extent == Extent::WholeRow && scan.typing(alias.key).is_none() {
            inner.fields[slot].column = String::new();
            copies.push((alias, None, slot));
            continue;
        }
        let from = inner.slot(alias.key).unwrap_or(slot);
        inner.fields[slot].column = if from == slot { alias.key } else { "" }.to_owned();
        copies.push((alias, Some(from), slot));
    }
    // A borrowed slot is overwritten last.
    copies.sort_by_key(|(_, from, slot)| *from == Some(*slot));
    Box::new(AliasParser {
        objects: json.parser(&inner),
        copies,
    })
}

struct AliasParser {
    objects: Box<dyn Parser>,
    /// With the slot of its key, and its own.
    copies: Vec<(&'static Alias, Option<usize>, usize)>,
}

impl Parser for AliasParser {
    fn parse(&mut self, rows: &mut Rows<'_>) {
        self.objects.parse(rows);
        let arena = rows.arena;
        for &(alias, from, slot) in &self.copies {
            let value = |row| (alias.read)(super::common::text_of(rows.value(from?, row), arena)?);
            let values =
                arena.alloc_slice_fill_with(rows.count, |row| value(row).unwrap_or_default());
            rows.column_mut(slot).copy_from_slice(values);
        }
    }
}
