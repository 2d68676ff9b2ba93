//! How one pass reads those of its files that have one format and one envelope.

use super::convert::Converter;
use crate::registry::{Registered, derives, is_text};
use crate::{Caveat, Extent, Field, Format, Scan};
use mrql_input::{Framing, Parser, Rows};
use mrql_schema::Content;
use mrql_schema::typing::{Keys, Typing};
use mrql_storage::{ELEMENT_END, InputFile};
use mrql_text::logs::common::{self, Common};
use mrql_text::logs::envelope::EnvelopeColumn;
use mrql_text::{Envelope, WrappingNote};
use mrql_values::text::number::is_telephone;
use mrql_values::text::spelling::NOT_A_NUMBER;
use mrql_values::text::split_once;
use mrql_values::{Arena, Array, Kind, Type, Value, json};

pub(super) struct Member {
    /// What its parser is given. After the fields of the pass come those that common columns are derived from.
    pub scan: Scan,
    /// One for each field of the pass.
    pub origins: Vec<FieldSource>,
    /// The fields of which no value has been seen so far.
    pub unseen: Vec<usize>,
    /// In a source of several formats: the fields whose values are typed as JSON, though the parser gives none.
    as_json: Vec<JsonSlot>,
}

#[derive(Clone, Copy)]
struct JsonSlot {
    slot: usize,
    /// The kind of its column, if its text is typed by its spelling, as that of logfmt is.
    spelled: Option<Kind>,
}

/// Where a field's values come from.
pub(super) enum FieldSource {
    Parser(Converter),
    /// An earlier field is the same.
    Repeat(usize),
    /// The meaning of the text that the parser gives for this field, or the check of its elements.
    Meaning(usize, Converter),
    File,
    Line,
    Envelope(EnvelopeColumn),
    Partition,
    Common(Derivation),
}

/// How a common column is made for a format that has no such column of its own.
pub(super) enum Derivation {
    /// A record is a line, or all lines up to one that starts the next.
    Record(Option<regex::bytes::Regex>),
    /// A record is an element of a JSON array.
    Element,
    /// From the status in this slot.
    Status(usize),
    /// From the first of these slots that has such a value.
    Keys(Common, Vec<usize>),
}

/// Why a row has no value for a common column.
pub(super) enum Underived<'a> {
    /// The key in this slot should have a time, and has something else.
    NotATime(usize),
    /// The unit of the column cannot hold this time.
    Unit(Value<'a>),
}

impl Member {
    /// One for each format and envelope of the files of `scan`, if they are text.
    pub fn all(scan: &Scan) -> Vec<Self> {
        let mut members: Vec<Self> = Vec::new();
        for file in scan.files.iter().filter(|_| is_text(scan)) {
            if !members.iter().any(|member| member.reads(file, scan)) {
                members.push(Self::new(scan, scan.format_of(file), file.notes.envelope()));
            }
        }
        members
    }

    pub fn reads(&self, file: &InputFile, pass: &Scan) -> bool {
        (self.scan.format, self.scan.options.notes.envelope())
            == (pass.format_of(file), file.notes.envelope())
    }

    fn new(pass: &Scan, format: Format, envelope: Option<Envelope>) -> Self {
        let mut scan = Scan {
            format,
            ..pass.clone()
        };
        scan.options.notes.set_wrapping(envelope);
        let own_columns = pass
            .formats
            .iter()
            .find(|(other, _)| *other == format)
            .map(|(_, own)| own);
        let own_type = |name: &str| {
            Some(
                own_columns?
                    .iter()
                    .find(|own| own.name == name)?
                    .typing
                    .ty(),
            )
        };
        let (mut origins, mut as_json) = (Vec::new(), Vec::new());
        for (slot, first) in pass.first_slots().into_iter().enumerate() {
            let field = &pass.fields[slot];
            let (name, typing) = (field.column.as_str(), pass.typing(&field.column));
            let common = Common::named(name).filter(|common| match own_columns {
                Some(_) => own_type(name).is_none(),
                // A usual key may come late. Until it has, the field is one that the schema lacks.
                None => {
                    derives(pass, *common)
                        || (format.definition().has_usual_keys()
                            && typing.is_none()
                            && field.path.is_empty())
                }
            });
            origins.push(match name {
                _ if field.content != Content::Value && first != slot => {
                    FieldSource::Meaning(first, Converter::new(pass, field))
                }
                _ if first != slot => FieldSource::Repeat(first),
                "_file" if typing.is_none() => FieldSource::File,
                "_line" if typing.is_none() => FieldSource::Line,
                _ if let Some(column) = pass
                    .options
                    .notes
                    .envelope()
                    .and(EnvelopeColumn::named(name))
                    && typing.is_none() =>
                {
                    FieldSource::Envelope(column)
                }
                _ if pass.is_partition_key(name) => FieldSource::Partition,
                _ if let Some(common) = common => {
                    FieldSource::Common(Derivation::new(common, &mut scan))
                }
                _ if field.path.is_empty() && own_type(name).as_ref() == Some(&field.ty) => {
                    FieldSource::Parser(Converter::None)
                }
                _ => {
                    let is_typed_as_json =
                        own_columns.is_some() && !matches!(typing, Some(Typing::Fixed(_)));
                    let gives_json =
                        format.definition().keys() == Keys::Json && own_type(name).is_none();
                    if is_typed_as_json && !gives_json {
                        let spelled = own_type(name).is_none().then(|| field.ty.kind());
                        as_json.push(JsonSlot { slot, spelled });
                    }
                    FieldSource::Parser(Converter::new(pass, field))
                }
            });
        }
        let is_unseen = |slot: &usize| {
            pass.known(&pass.fields[*slot].column)
                .is_none_or(|known| known.caveat == Some(Caveat::NoValue))
        };
        let unseen = (0..origins.len()).filter(is_unseen).collect();
        Self {
            scan,
            origins,
            unseen,
            as_json,
        }
    }

    /// A parser for one thread.
    pub fn parser(&self) -> Box<dyn Parser> {
        let format = self.scan.format.as_text().expect("only text has members");
        if self.scan.formats.is_empty() || format.keys() == Keys::Json && self.as_json.is_empty() {
            return format.parser(&self.scan);
        }
        Box::new(AsJson {
            parser: format.parser(&self.scan),
            slots: self.as_json.clone(),
            written: Vec::new(),
        })
    }
}

impl Derivation {
    /// Adds the fields that it needs to `scan`.
    fn new(column: Common, scan: &mut Scan) -> Self {
        let format = scan.format.as_text().expect("only text has members");
        let start = Framing::by_start(&scan.options);
        let has_elements = matches!(format.framing(&scan.options), Framing::Elements);
        let mut slot_of = |name: &str, path: &[&str]| {
            let path = Vec::from_iter(path.iter().map(|key| key.to_string()));
            let asked = scan
                .fields
                .iter()
                .position(|field| field.column == name && field.path == path);
            // Where whole rows are read, a key that the schema lacks must show as one. The run then starts again.
            let is_stray = scan.extent == Extent::WholeRow && scan.typing(name).is_none();
            asked.or_else(|| {
                scan.fields.extend((!is_stray).then(|| Field {
                    path,
                    ..Field::new(name, Type::Null)
                }));
                (!is_stray).then(|| scan.fields.len() - 1)
            })
        };
        match column {
            Common::Level
                if format.has_requests()
                    && let Some(status) = slot_of("status", &[]) =>
            {
                Self::Status(status)
            }
            Common::Message if format.has_requests() => Self::Record(None),
            Common::Message | Common::Line if has_elements => Self::Element,
            Common::Time | Common::Level | Common::Message if format.has_usual_keys() => {
                let mut slots = Vec::new();
                for key in column.usual_keys() {
                    slots.extend(slot_of(key, &[]));
                    slots.extend(
                        key.split_once('.')
                            .and_then(|(outer, inner)| slot_of(outer, &[inner])),
                    );
                }
                Self::Keys(column, slots)
            }
            Common::Time | Common::Level => Self::Keys(column, Vec::new()),
            Common::Message | Common::Line => match start {
                Framing::Start(start) => Self::Record(Some(start)),
                _ => Self::Record(None),
            },
        }
    }

    /// The first row and slot in which one of its keys has a value.
    pub fn first_value(&self, rows: &Rows<'_>) -> Option<(usize, usize)> {
        let Self::Keys(_, slots) = self else {
            return None;
        };
        let first_row = |slot: usize| {
            rows.column(slot)
                .iter()
                .position(|raw| common::text_of(*raw, rows.arena).is_some())
        };
        slots
            .iter()
            .filter_map(|slot| Some((first_row(*slot)?, *slot)))
            .min()
    }

    /// The column, or else the first row that has no such value.
    pub fn derive<'a>(
        &self,
        rows: &Rows<'a>,
        kind: Kind,
        scan: &Scan,
    ) -> Result<Array<'a>, (usize, Underived<'a>)> {
        let arena = rows.arena;
        match self {
            Self::Record(start) => {
                let framing = start.clone().map_or(Framing::Lines, Framing::Start);
                let record =
                    |row| Value::text(framing.record_at(rows.text, rows.start(row), arena).0);
                Ok(Array::from_fn(kind, rows.count, arena, record))
            }
            Self::Element => Ok(Array::from_fn(kind, rows.count, arena, |row| {
                let rest = &rows.text[rows.start(row)..];
                let element = split_once(rest, ELEMENT_END).map_or(rest, |(element, _)| element);
                Value::text(element.trim_ascii_end())
            })),
            Self::Status(slot) => Ok(Array::from_fn(kind, rows.count, arena, |row| {
                let status = rows.value(*slot, row);
                let number = match status.kind() {
                    Kind::Json => status.as_str().parse().unwrap_or(0),
                    _ => status.as_int(),
                };
                Value::text(common::level_of_status(number).name())
            })),
            Self::Keys(column, slots) => {
                let is_present =
                    |slot: &usize| rows.column(*slot).iter().any(|value| !value.is_null());
                let present = Vec::from_iter(slots.iter().copied().filter(is_present));
                Array::try_from_fn(kind, rows.count, arena, |row| {
                    let mut unread = None;
                    let noted = |value: Value<'a>| {
                        rows.note_clock_change(row);
                        value.in_unit_of(kind).ok_or((row, Underived::Unit(value)))
                    };
                    for &slot in &present {
                        let Some(text) = common::text_of(rows.column(slot)[row], arena) else {
                            continue;
                        };
                        match column.read(text, &scan.options.spelling.zone) {
                            Some(value) => return noted(value),
                            None if *column == Common::Time && !text.is_empty() => {
                                unread = unread.or(Some((row, Underived::NotATime(slot))))
                            }
                            None => {}
                        }
                    }
                    let envelopes = rows.envelopes.filter(|_| *column == Common::Time);
                    let logged_at = envelopes.and_then(|it| it.logged_at(rows.start(row)));
                    unread.map_or(noted(logged_at.unwrap_or_default()), Err)
                })
            }
        }
    }
}

/// Gives the values of another format as JSON, so that one column can have the rows of both.
struct AsJson {
    parser: Box<dyn Parser>,
    slots: Vec<JsonSlot>,
    written: Vec<u8>,
}

impl Parser for AsJson {
    fn enter(&mut self, file: &InputFile) {
        self.parser.enter(file);
    }

    fn is_notice(&self, record: &str) -> bool {
        self.parser.is_notice(record)
    }

    fn starts_record(&self, text: &str) -> bool {
        self.parser.starts_record(text)
    }

    fn parse(&mut self, rows: &mut Rows<'_>) {
        self.parser.parse(rows);
        let arena = rows.arena;
        for &JsonSlot { slot, spelled } in &self.slots {
            if rows.is_absent(slot) {
                continue;
            }
            for value in rows.column_mut(slot) {
                *value = as_json(*value, spelled, &mut self.written, arena);
            }
        }
        for stray in &mut rows.strays {
            stray.value = as_json(stray.value, Some(Kind::Json), &mut self.written, arena);
        }
    }
}

fn as_json<'a>(
    value: Value<'a>,
    spelled: Option<Kind>,
    written: &mut Vec<u8>,
    arena: &'a Arena,
) -> Value<'a> {
    let is_bare = |text: &str| {
        matches!(text, "true" | "false")
            || text.starts_with(|first: char| first == '-' || first.is_ascii_digit())
                && text.trim_ascii() == text
                && json::validate(text)
    };
    let text = if value.kind() == Kind::Text {
        value.as_str()
    } else {
        ""
    };
    let unsigned = text
        .strip_prefix('+')
        .filter(|rest| is_bare(rest) && !rest.starts_with(['-', 't', 'f']));
    match (value.kind(), spelled) {
        (Kind::Null | Kind::Json, _) => value,
        (Kind::Text, Some(_)) if text.is_empty() => Value::json("null"),
        (Kind::Text, Some(_)) if is_bare(text) => Value::json(text),
        // In a column of text, `+5` and `NA` are themselves.
        (Kind::Text, Some(kind))
            if kind != Kind::Text
                && !is_telephone(text)
                && let Some(number) = unsigned =>
        {
            Value::json(number)
        }
        (Kind::Text, Some(kind))
            if !matches!(kind, Kind::Text | Kind::Null) && NOT_A_NUMBER.contains(&text) =>
        {
            Value::json("null")
        }
        _ => {
            written.clear();
            json::write(value, written);
            Value::json(arena.alloc_str(&String::from_utf8_lossy(written)))
        }
    }
}
