//! Turns the lines of a table of spaces into rows.

use super::words::{BLANKS, Words, words};
use crate::logs::epoch;
use crate::logs::key_slots::{KeySlots, Role};
use mrql_input::{Parser, Reason, Rows, Scan, line_at};
use mrql_storage::InputFile;
use mrql_values::simd::{Vector, VectorLoop};
use mrql_values::text::distinct_names;
use mrql_values::{Level, Value};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// A last column of one of these names takes the rest of its line, as in what `ps` prints.
const NAMES_OF_REST: [&str; 7] = [
    "command",
    "cmd",
    "args",
    "message",
    "msg",
    "description",
    "comment",
];

const OTHER_HEADER: &str =
    "this header has other fields than the first; read the files without joining them";

/// A custom format may have any fields in any order, but hardly one without an interface, an address or a status.
pub(super) fn is_flow_header(line: &str) -> bool {
    const TELLING: [&str; 6] = [
        "interface-id",
        "srcaddr",
        "dstaddr",
        "pkt-srcaddr",
        "pkt-dstaddr",
        "log-status",
    ];
    let mut names = line.trim_ascii().split(' ');
    let is_field = |name: &str| name.bytes().all(|it| it.is_ascii_lowercase() || it == b'-');
    names.clone().count() > 1
        && names.clone().all(is_field)
        && names.any(|name| TELLING.contains(&name))
}

/// Whether `field` is a part of the line that is drawn under a header.
pub(super) fn is_ruler(field: &str) -> bool {
    field.len() > 1 && field.bytes().all(|byte| byte == b'-')
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Header {
    pub written: Vec<String>,
}

impl Header {
    pub fn of(line: &str) -> Self {
        Self {
            written: words(line).map(str::to_owned).collect(),
        }
    }

    pub fn names(&self) -> Vec<String> {
        let written = Vec::from_iter(self.written.iter().map(String::as_str));
        distinct_names(&written, |place| format!("c{}", place + 1))
    }

    /// The fields of any `line`.
    pub fn fields<'a>(&self, line: &'a str) -> Result<Vec<&'a str>, Reason> {
        let width = self.written.len();
        let fields = Vec::from_iter(words(line));
        if fields.len() == width {
            return Ok(fields);
        }
        let last = self.written.last().map_or("", String::as_str);
        if NAMES_OF_REST
            .iter()
            .any(|name| name.eq_ignore_ascii_case(last))
            && let Some(word) = fields.get(width - 1)
        {
            let start = word.as_ptr().addr() - line.as_ptr().addr();
            let rest = &line[line[..start].trim_end_matches('"').len()..];
            return Ok(words(line)
                .take(width - 1)
                .chain([rest.trim_end_matches(BLANKS)])
                .collect());
        }
        // In aligned columns, a field may have single spaces, as `3 (2d ago)` has in what `kubectl` prints.
        let aligned = line.split("  ").map(str::trim_ascii);
        let aligned = Vec::from_iter(aligned.filter(|field| !field.is_empty()));
        if aligned.len() == width && width > 1 {
            return Ok(aligned);
        }
        Err(format!("expected {width} fields, found {}", fields.len()).into())
    }
}

pub(super) struct TableParser {
    slots: KeySlots,
    level: Option<Level>,
    /// The name of the field that has a record's time, in seconds since 1970.
    time_field: Option<&'static str>,
    time_slot: Option<usize>,
    /// The rest is about the current file.
    header: Arc<Header>,
    time_place: Option<usize>,
    /// The place, the column and the role of each field that matters.
    wanted: Vec<(usize, String, Role)>,
}

impl TableParser {
    pub fn new(scan: &Scan, slots: KeySlots, time_field: Option<&'static str>) -> Self {
        Self {
            slots,
            level: scan.level,
            time_field,
            time_slot: scan.slot("time"),
            header: Arc::default(),
            time_place: None,
            wanted: Vec::new(),
        }
    }

    /// Takes the line before `next`, which has as many fields as the header.
    #[inline(always)]
    fn take<'a>(&self, field: impl Fn(usize) -> &'a str, next: usize, rows: &mut Rows<'a>) {
        // Files that have been joined each bring their header, and perhaps a byte-order mark.
        let is_name =
            |(place, name): (usize, &String)| field(place).trim_start_matches('\u{feff}') == name;
        let written = &self.header.written;
        let ends_alike =
            |name: &String| field(written.len() - 1).as_bytes().last() == name.as_bytes().last();
        if written.last().is_some_and(ends_alike) && written.iter().enumerate().all(is_name) {
            rows.at = next;
            return;
        }
        if field(0).starts_with("--") && (0..written.len()).all(|place| is_ruler(field(place))) {
            rows.at = next;
            return;
        }
        if field(0).starts_with(|first: char| first.is_ascii_lowercase())
            && self.is_fatal(line_at(rows.text, rows.at).0)
        {
            return rows.close(next, Err(OTHER_HEADER.into()));
        }
        if let Some(text) = self.time_place.map(&field).filter(|text| *text != "-") {
            let Some(time) = epoch::time(text) else {
                return rows.close(next, Err("expected a time in seconds since 1970".into()));
            };
            rows.offer(self.time_slot, || time);
        }
        for (place, column, role) in &self.wanted {
            let value = match field(*place) {
                "-" => Value::NULL,
                text => Value::text(text),
            };
            role.give(column, value, rows);
        }
        rows.close(next, Ok(()));
    }

    #[inline(never)]
    fn take_plainly(&self, rows: &mut Rows<'_>) {
        let (line, next) = line_at(rows.text, rows.at);
        match self.header.fields(line) {
            _ if words(line).next().is_none() => rows.at = next,
            Ok(fields) => self.take(|place| fields[place], next, rows),
            Err(_) if self.is_fatal(line) => rows.close(next, Err(OTHER_HEADER.into())),
            Err(reason) => rows.close(next, Err(reason)),
        }
    }
}

impl Parser for TableParser {
    fn is_fatal(&self, record: &str) -> bool {
        self.time_field.is_some() && is_flow_header(record)
    }

    fn enter(&mut self, file: &InputFile) {
        self.header = file.notes.share().unwrap_or_default();
        let names = self.header.names();
        self.time_place = names
            .iter()
            .position(|name| Some(name.as_str()) == self.time_field);
        self.wanted.clear();
        for (place, name) in names.iter().enumerate() {
            let column = self.slots.column(name);
            let role = self.slots.role(&column);
            if role != Role::Ignored {
                self.wanted.push((place, column.into_owned(), role));
            }
        }
    }

    fn parse(&mut self, rows: &mut Rows<'_>) {
        if let Some(level) = self.level {
            return level.run(Fill { parser: self, rows });
        }
        while rows.wants_more() {
            self.take_plainly(rows);
        }
    }
}

struct Fill<'r, 'a> {
    parser: &'r TableParser,
    rows: &'r mut Rows<'a>,
}

impl VectorLoop for Fill<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn run<B: Vector>(self) {
        let Self { parser, rows } = self;
        let text = rows.text;
        let mut words = Words::new(parser.header.written.len());
        while rows.wants_more() {
            match words.find::<B>(text.as_bytes(), rows.at) {
                Some(next) => parser.take(
                    #[inline(always)]
                    |place| words.get(text, place),
                    next,
                    rows,
                ),
                None => parser.take_plainly(rows),
            }
        }
    }
}
