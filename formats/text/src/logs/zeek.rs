//! `zeek`: the logs of Zeek's ASCII writer, whose `#fields` and `#types` lines name and type their columns.

use super::hex::hex_byte;
use super::key_slots::{KeySlots, Role};
use super::{directive, envelope, epoch};
use mrql_input::options::{self, OptionGroups, Options};
use mrql_input::{
    Framing, InputFormat, Parser, Reason, Rows, Scan, Setup, TextFormat, escape_invalid_bytes,
    keep, line_at,
};
use mrql_schema::typing::{Keys, Known, Typing};
use mrql_schema::{Error, Format};
use mrql_storage::{InputFile, Portion, fetching_ahead};
use mrql_values::text::number::{parse_float_or_infinity, quick_digits};
use mrql_values::text::{parse_int, places, split, split_once};
use mrql_values::{Arena, Type, Value};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

pub const ZEEK: Format = Format("zeek");

const FIELDS: &str = "#fields";
/// Zeek writes eight.
const HEADER_LINES: usize = 9;

pub struct Zeek;

impl InputFormat for Zeek {
    fn name(&self) -> Format {
        ZEEK
    }

    fn options(&self) -> OptionGroups {
        &[options::TEXT, &[&options::TYPES]]
    }

    /// Joined files may have further columns after a later header.
    fn keys(&self) -> Keys {
        Keys::Text
    }

    fn recognises(&self, head: &str) -> bool {
        let header = Header::of(head);
        !header.names.is_empty() && header.names.len() == header.types.len()
    }

    /// A column that the files give in different types is text.
    fn columns(&self, setup: &mut Setup) -> Result<Vec<Known>, Error> {
        let mut columns = Vec::<Known>::new();
        for file in fetching_ahead(&mut setup.files, Portion::Start) {
            let header = Header::of(&envelope::head(file, &setup.options, HEADER_LINES)?);
            for (name, ty) in header.names.iter().zip(&header.types) {
                let name = if name == "time" { "time_2" } else { name };
                let column = Known::fixed(name, type_named(ty));
                match columns.iter_mut().find(|earlier| earlier.name == name) {
                    Some(earlier) if *earlier != column => {
                        earlier.typing = Typing::Fixed(Type::Text)
                    }
                    Some(_) => {}
                    None => columns.push(column),
                }
            }
            file.notes.set(Arc::new(header));
        }
        columns.push(Known::fixed("time", Type::Time).hide());
        Ok(columns)
    }
}

impl TextFormat for Zeek {
    fn parser(&self, scan: &Scan) -> Box<dyn Parser> {
        Box::new(ZeekParser {
            columns: scan.columns_of(ZEEK).to_vec(),
            slots: KeySlots::new(scan, &["time"]),
            time_slot: scan.slot("time"),
            header: Arc::new(Header::of("")),
            fields: Vec::new(),
        })
    }

    fn framing(&self, options: &Options) -> Framing {
        directive::framing(FIELDS, options)
    }
}

/// An interval is in seconds, as the timings of other logs are.
fn type_named(name: &str) -> Type {
    match name {
        "count" | "int" | "port" => Type::Int,
        "double" | "interval" => Type::Float,
        "bool" => Type::Bool,
        "time" => Type::Time,
        _ => match name.strip_suffix(']').and_then(|it| it.split_once('[')) {
            Some((_, element)) if !element.contains('[') => Type::list(type_named(element)),
            _ => Type::Text,
        },
    }
}

/// What the first lines of a file say.
#[derive(Serialize, Deserialize)]
struct Header {
    separator: u8,
    set_separator: String,
    empty_field: String,
    unset_field: String,
    names: Vec<String>,
    types: Vec<String>,
}

impl Header {
    fn of(head: &str) -> Self {
        let lines = head.lines().filter(|line| !line.trim_ascii().is_empty());
        let lines = lines.take_while(|line| line.starts_with('#'));
        let value = |keyword: &str| {
            lines
                .clone()
                .find_map(|it| it.strip_prefix(keyword)?.get(1..))
        };
        let arena = Arena::new();
        let separator = match value("#separator").map(|it| unescape(it.trim(), &arena).as_bytes()) {
            Some(&[separator]) => separator,
            _ => b'\t',
        };
        let text = |keyword, default: &str| value(keyword).unwrap_or(default).trim().to_owned();
        let list = |keyword| {
            Vec::from_iter(items(value(keyword).unwrap_or(""), separator).map(str::to_owned))
        };
        Self {
            separator,
            set_separator: text("#set_separator", ","),
            empty_field: text("#empty_field", "(empty)"),
            unset_field: text("#unset_field", "-"),
            names: list(FIELDS),
            types: list("#types"),
        }
    }

    /// The value of `text` in a column of `ty`, unless it is none.
    #[inline(always)]
    fn read<'a>(&self, text: &'a str, ty: &Type, arena: &'a Arena) -> Option<Value<'a>> {
        match ty {
            _ if self.is_unset(text) => Some(Value::NULL),
            Type::Text if text == self.empty_field => Some(Value::text("")),
            Type::Text => Some(Value::text(unescape(text, arena))),
            _ if text.ends_with(' ') => self.read_trimmed(text, ty, arena),
            Type::Int => parse_int(text).map(Value::int),
            Type::Float if text == "nan" => Some(Value::NULL),
            Type::Float => parse_float_or_infinity(text).map(Value::float),
            Type::Bool => matches!(text, "T" | "F").then(|| Value::bool(text == "T")),
            Type::List(_) if text == self.empty_field => Some(Value::list(&[])),
            Type::List(element) => self.read_list(text, element, arena),
            _ => epoch::time(text),
        }
    }

    #[cold]
    fn read_trimmed<'a>(&self, text: &'a str, ty: &Type, arena: &'a Arena) -> Option<Value<'a>> {
        self.read(text.trim_end_matches(' '), ty, arena)
    }

    #[inline(never)]
    fn read_list<'a>(&self, text: &'a str, element: &Type, arena: &'a Arena) -> Option<Value<'a>> {
        let mut values = bumpalo::collections::Vec::new_in(arena);
        for item in text.split(self.set_separator.as_str()) {
            values.push(self.read(item, element, arena)?);
        }
        Some(Value::list(values.into_bump_slice()))
    }

    /// It is nearly always one byte, which spares a call.
    #[inline(always)]
    fn is_unset(&self, text: &str) -> bool {
        match (text.as_bytes(), self.unset_field.as_bytes()) {
            (text, [mark]) => matches!(text, [only] if only == mark),
            (text, mark) => text == mark,
        }
    }
}

/// The names or types in a line of the header.
fn items(list: &str, separator: u8) -> impl Iterator<Item = &str> {
    split(list.trim_ascii_end(), separator).filter(|item| !item.is_empty())
}

/// Undoes `\xNN` and `\\`. A byte that is not text keeps its escape, as in any log.
fn unescape<'a>(text: &'a str, arena: &'a Arena) -> &'a str {
    if split_once(text, b'\\').is_none() {
        return text;
    }
    let mut bytes = Vec::new();
    let mut rest = text.as_bytes();
    loop {
        let byte;
        (byte, rest) = match rest {
            [b'\\', b'x', high, low, after @ ..] if let Some(byte) = hex_byte([*high, *low]) => {
                (byte, after)
            }
            [b'\\', b'\\', after @ ..] => (b'\\', after),
            [byte, after @ ..] => (*byte, after),
            [] => return keep(escape_invalid_bytes(&bytes, "\\").into(), arena),
        };
        bytes.push(byte);
    }
}

/// One of the fields that the last `#fields` names.
struct Field {
    column: String,
    role: Role,
    /// That of its column, unless no file has it in its first header. Then it is typed by its values.
    ty: Option<Type>,
    /// Whether any text is a value of it, and that value does not matter.
    is_passed_over: bool,
    is_record_time: bool,
}

struct ZeekParser {
    columns: Vec<Known>,
    slots: KeySlots,
    time_slot: Option<usize>,
    header: Arc<Header>,
    fields: Vec<Field>,
}

impl ZeekParser {
    fn follow<'n>(&mut self, names: impl Iterator<Item = &'n str>) {
        let field = |name: &str| {
            let column = self.slots.column(name).into_owned();
            let known = self.columns.iter().find(|known| known.name == column);
            let ty = known.and_then(|known| match &known.typing {
                Typing::Fixed(ty) => Some(ty.clone()),
                _ => None,
            });
            let role = self.slots.role(&column);
            let takes_any_text = ty.as_ref().is_none_or(|ty| *ty.innermost() == Type::Text);
            Field {
                column,
                role,
                ty,
                is_passed_over: takes_any_text && role == Role::Ignored && name != "ts",
                is_record_time: name == "ts",
            }
        };
        self.fields = names.map(field).collect();
    }

    fn read<'a>(&self, line: &'a str, rows: &mut Rows<'a>) -> Result<(), Reason> {
        let mut separators = places(line, self.header.separator);
        // Short numbers are read eight bytes at a time, which may reach past the line.
        let bytes = &rows.text.as_bytes()[rows.at..];
        let mut start = 0;
        for field in &self.fields {
            let end = separators.next().unwrap_or(line.len());
            if start > end {
                return Err(self.wrong_width(line));
            }
            if !field.is_passed_over {
                let value = match (&field.ty, quick_digits(bytes, start, end)) {
                    (Some(Type::Int), Some(number)) => Value::int(number),
                    _ => self.value(field, &line[start..end], rows)?,
                };
                field.role.give(&field.column, value, rows);
            }
            start = end + 1;
        }
        if start <= line.len() {
            return Err(self.wrong_width(line));
        }
        Ok(())
    }

    #[inline(always)]
    fn value<'a>(
        &self,
        field: &Field,
        text: &'a str,
        rows: &mut Rows<'a>,
    ) -> Result<Value<'a>, Reason> {
        let read = |ty: &Type| {
            let value = self.header.read(text, ty, rows.arena);
            value.ok_or_else(|| Reason::from(format!("`{}` is not of type {ty}", field.column)))
        };
        let value = read(field.ty.as_ref().unwrap_or(&Type::Text))?;
        if field.is_record_time {
            let time = match field.ty {
                Some(Type::Time) => value,
                _ => read(&Type::Time)?,
            };
            rows.offer(self.time_slot, || time);
        }
        Ok(value)
    }

    #[cold]
    fn wrong_width(&self, line: &str) -> Reason {
        if self.fields.is_empty() {
            return "no `#fields` line comes before this row".into();
        }
        let found = split(line, self.header.separator).count();
        format!("expected {} fields, found {found}", self.fields.len()).into()
    }
}

impl Parser for ZeekParser {
    /// A sample starts in the middle of a file, and goes by its first header.
    fn enter(&mut self, file: &InputFile) {
        let header = file
            .notes
            .share()
            .unwrap_or_else(|| Arc::new(Header::of("")));
        self.header = header.clone();
        self.follow(header.names.iter().map(String::as_str));
    }

    fn parse(&mut self, rows: &mut Rows<'_>) {
        let start = rows.at;
        while rows.wants_more() {
            if directive::after("#", &rows.text[rows.at..]).is_none() {
                rows.take_line(|rows, line| self.read(line, rows));
                continue;
            }
            let (line, next) = line_at(rows.text, rows.at);
            if let Some(names) = directive::after(FIELDS, line) {
                // A batch may be parsed again, for its types, and so must have one set of fields.
                if rows.at > start {
                    return;
                }
                self.follow(items(names, self.header.separator));
            }
            rows.at = next;
        }
    }
}
