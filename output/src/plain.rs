//! Rows as plain text that keeps long values whole: `raw` and `record`.

use mrql_values::text::visible;
use mrql_values::{Type, Value, text};
use unicode_width::UnicodeWidthStr;

/// Who reads the text.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reader {
    Program,
    /// Data must not command it.
    Terminal,
}

/// Appends `text`, with an escape for each control character but tabs and line ends. `indent` follows each of those.
fn write_visible(text: &str, indent: &str, out: &mut Vec<u8>) {
    for (number, line) in text.lines().enumerate() {
        if number > 0 {
            out.push(b'\n');
            out.extend_from_slice(indent.as_bytes());
        }
        let cells = Vec::from_iter(line.split('\t').map(visible));
        out.extend_from_slice(cells.join("\t").as_bytes());
    }
}

/// A null is empty.
pub(super) fn write_raw<'a>(
    values: impl Iterator<Item = Value<'a>>,
    reader: Reader,
    out: &mut Vec<u8>,
) {
    for (place, value) in values.enumerate() {
        if place > 0 {
            out.push(b' ');
        }
        match reader {
            Reader::Program => text::write_value(value, out),
            Reader::Terminal => write_visible(&text::to_string(value), "", out),
        }
    }
    out.push(b'\n');
}

/// The names of some columns, each padded to where the values start.
pub(super) struct RecordLayout {
    labels: Vec<String>,
    indent: String,
}

impl RecordLayout {
    pub fn new(columns: &[(String, Type)]) -> Self {
        const GAP: usize = 2;
        let names = Vec::from_iter(columns.iter().map(|(name, _)| visible(name)));
        let width = names.iter().map(|name| name.width()).max().unwrap_or(0) + GAP;
        let label = |name: &String| name.clone() + &" ".repeat(width - name.width());
        Self {
            labels: names.iter().map(label).collect(),
            indent: " ".repeat(width),
        }
    }

    /// An empty line ends the record.
    pub fn write<'a>(&self, values: impl Iterator<Item = Value<'a>>, out: &mut Vec<u8>) {
        for (label, value) in self.labels.iter().zip(values) {
            let value = text::to_string(value);
            let label = if value.is_empty() {
                label.trim_end()
            } else {
                label
            };
            out.extend_from_slice(label.as_bytes());
            write_visible(&value, &self.indent, out);
            out.push(b'\n');
        }
        out.push(b'\n');
    }
}
