//! `journald`: JSON Lines, in which a field that is not plain text is an array of its bytes.

use crate::objects::Jsonl;
use mrql_input::options::OptionGroups;
use mrql_input::{
    InputFormat, Parser, Rows, Scan, Setup, TextFormat, escape_invalid_bytes, most_lines,
};
use mrql_schema::typing::{Keys, Known};
use mrql_schema::{Error, Format};
use mrql_values::{Arena, Kind, Value, json};

pub const JOURNALD: Format = Format("journald");

pub struct Journald;

impl InputFormat for Journald {
    fn name(&self) -> Format {
        JOURNALD
    }

    fn options(&self) -> OptionGroups {
        Jsonl.options()
    }

    fn keys(&self) -> Keys {
        Keys::Json
    }

    fn recognises(&self, head: &str) -> bool {
        most_lines(head, |line| {
            line.starts_with('{') && line.contains("\"__REALTIME_TIMESTAMP\"")
        })
    }

    fn refines(&self) -> Option<Format> {
        Some(Jsonl.name())
    }

    fn columns(&self, _: &mut Setup) -> Result<Vec<Known>, Error> {
        Ok(Vec::new())
    }

    fn has_usual_keys(&self) -> bool {
        true
    }
}

impl TextFormat for Journald {
    fn parser(&self, scan: &Scan) -> Box<dyn Parser> {
        Box::new(JournalParser(Jsonl.parser(scan)))
    }
}

struct JournalParser(Box<dyn Parser>);

impl Parser for JournalParser {
    fn parse(&mut self, rows: &mut Rows<'_>) {
        self.0.parse(rows);
        let arena = rows.arena;
        for slot in 0..rows.columns() {
            if !rows.is_absent(slot) {
                for value in rows.column_mut(slot) {
                    spell_bytes(value, arena);
                }
            }
        }
        for stray in &mut rows.strays {
            spell_bytes(&mut stray.value, arena);
        }
    }
}

#[inline(always)]
fn spell_bytes<'a>(value: &mut Value<'a>, arena: &'a Arena) {
    if value.kind() == Kind::Json && value.as_str().starts_with('[') {
        *value = Value::json(arena.alloc_str(&with_strings(value.as_str())));
    }
}

/// `raw`, with a string for each array of bytes. A field that an entry has several times is an array of its values.
#[cold]
fn with_strings(raw: &str) -> String {
    if !raw.starts_with('[') {
        return raw.to_owned();
    }
    let bytes: Option<Vec<u8>> = json::elements(raw).map(|it| it.parse().ok()).collect();
    match bytes {
        Some(bytes) => serde_json::Value::from(escape_invalid_bytes(&bytes, "\\")).to_string(),
        None => format!(
            "[{}]",
            Vec::from_iter(json::elements(raw).map(with_strings)).join(",")
        ),
    }
}
