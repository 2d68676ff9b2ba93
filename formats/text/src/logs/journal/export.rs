//! `journal_export`: entries of `NAME=value` lines, with a blank line after each.

use super::binary::{self, DATA_BREAK, EntryFraming, FRAMING_BREAK};
use crate::logs::key_slots::KeySlots;
use mrql_input::options::{self, OptionGroups, Options};
use mrql_input::{Framing, InputFormat, Parser, Rows, Scan, Setup, TextFormat};
use mrql_schema::typing::{Keys, Known};
use mrql_schema::{Error, Format};
use mrql_values::text::{places, split_once};
use mrql_values::{Arena, Type, Value};

pub const JOURNAL_EXPORT: Format = Format("journal_export");

pub struct JournalExport;

impl InputFormat for JournalExport {
    fn name(&self) -> Format {
        JOURNAL_EXPORT
    }

    fn options(&self) -> OptionGroups {
        &[options::TEXT, options::SPELLED]
    }

    fn keys(&self) -> Keys {
        Keys::Text
    }

    fn recognises(&self, head: &str) -> bool {
        let first = head.trim_ascii_start().lines().next().unwrap_or("");
        let is_address = |(name, value): (&str, &str)| {
            matches!(name, "__CURSOR" | "__REALTIME_TIMESTAMP")
                && !value.trim_ascii_end().contains(' ')
        };
        first.split_once('=').is_some_and(is_address)
    }

    fn columns(&self, _: &mut Setup) -> Result<Vec<Known>, Error> {
        Ok(vec![Known::fixed("line", Type::Text).hide()])
    }

    fn has_usual_keys(&self) -> bool {
        true
    }
}

impl TextFormat for JournalExport {
    fn parser(&self, scan: &Scan) -> Box<dyn Parser> {
        Box::new(ExportParser {
            slots: KeySlots::new(scan, &["line"]),
            line_slot: scan.slot("line"),
        })
    }

    fn framing(&self, _: &Options) -> Framing {
        Framing::Quoted(Box::new(EntryFraming))
    }

    fn binary_decoder(&self) -> Option<fn(&mut Vec<u8>)> {
        Some(binary::fold)
    }
}

/// `text` without the marks of its binary fields.
fn unfold<'a>(text: &'a str, arena: &'a Arena) -> &'a str {
    let mut lines = text.split('\n');
    let mut plain = bumpalo::collections::String::from_str_in(lines.next().unwrap_or(""), arena);
    for line in lines {
        match line.strip_prefix(FRAMING_BREAK) {
            Some(rest) => plain.push_str(rest),
            None => plain.extend(["\n", line.strip_prefix(DATA_BREAK).unwrap_or(line)]),
        }
    }
    plain.into_bump_str()
}

struct ExportParser {
    slots: KeySlots,
    line_slot: Option<usize>,
}

impl ExportParser {
    fn take_entry<'a>(&self, rows: &mut Rows<'a>) {
        let text = &rows.text[rows.at..];
        let mut outcome = Ok(());
        let mut start = 0;
        let mut is_folded = false;
        let mut next = text.len();
        for end in places(text, b'\n') {
            let field = &text[start..end];
            if matches!(field.as_bytes(), [] | [b'\r']) {
                next = end + 1;
                break;
            }
            if text
                .as_bytes()
                .get(end + 1)
                .is_some_and(|byte| matches!(char::from(*byte), DATA_BREAK | FRAMING_BREAK))
            {
                is_folded = true;
                continue;
            }
            match split_once(field, b'=') {
                Some((name, value)) if !name.is_empty() => {
                    if self.slots.may_want_key(name) {
                        let value = if is_folded {
                            unfold(value, rows.arena)
                        } else {
                            value.strip_suffix('\r').unwrap_or(value)
                        };
                        self.set(name, value, rows);
                    }
                }
                _ => outcome = Err("expected NAME=value, or a whole binary field".into()),
            }
            start = end + 1;
            is_folded = false;
        }
        if start == 0 {
            rows.at += next;
            return;
        }
        let arena = rows.arena;
        rows.offer(self.line_slot, || {
            Value::text(unfold(text[..start].trim_ascii_end(), arena))
        });
        rows.close(rows.at + next, outcome);
    }

    /// The values of a field that an entry has several times each get a line.
    fn set<'a>(&self, name: &str, text: &'a str, rows: &mut Rows<'a>) {
        let Some(slot) = self.slots.slot(name) else {
            return self.slots.offer(name, rows, |_| text);
        };
        let text = match rows.get(slot) {
            earlier if earlier.is_null() => text,
            earlier => rows
                .arena
                .alloc_str(&format!("{}\n{text}", earlier.as_str())),
        };
        rows.set(slot, Value::text(text));
    }
}

impl Parser for ExportParser {
    fn parse(&mut self, rows: &mut Rows<'_>) {
        while rows.wants_more() {
            self.take_entry(rows);
        }
    }
}
