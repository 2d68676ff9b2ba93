//! `w3c`: the W3C's extended log format, as IIS and CloudFront write it.

mod directive;

use super::client;
use super::fields::{self, Standard};
use super::proxy::{self, FieldKind, ProxySlots};
use crate::logs::envelope;
use crate::record_layout::{DateStyle, Stamp};
use directive::Meaning;
use mrql_input::options::{self, OptionGroups, Options};
use mrql_input::{
    Framing, InputFormat, Parser, Reason, Rows, Scan, Setup, TextFormat, keep, line_at,
};
use mrql_schema::typing::{Keys, Known, Typing};
use mrql_schema::{Error, Extent, Format};
use mrql_storage::{InputFile, Portion, fetching_ahead};
use mrql_values::text::calendar::DAY;
use mrql_values::text::moment::{self, Moment, Zone};
use mrql_values::text::split_once;
use mrql_values::{Arena, Value};
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde::Serialize;
use std::sync::Arc;

pub const W3C: Format = Format("w3c");

pub struct W3c;

impl InputFormat for W3c {
    fn name(&self) -> Format {
        W3C
    }

    fn options(&self) -> OptionGroups {
        &[options::TEXT, &[&options::TYPES]]
    }

    fn keys(&self) -> Keys {
        Keys::Text
    }

    fn recognises(&self, head: &str) -> bool {
        let directives = head
            .lines()
            .filter(|line| !line.trim_ascii().is_empty())
            .take_while(|it| it.starts_with('#'));
        directives
            .filter_map(directive::names)
            .any(|names| names.count() > 1)
    }

    /// A sample starts in the middle of a file, and goes by its first directive.
    fn columns(&self, setup: &mut Setup) -> Result<Vec<Known>, Error> {
        for file in fetching_ahead(&mut setup.files, Portion::Start) {
            let head = envelope::head(file, &setup.options, 3)?;
            let first = head.lines().find(|line| directive::names(line).is_some());
            file.parsed = first.map(|line| Arc::new(line.to_owned()) as _);
            let mut clock = FileClock {
                is_local: head.lines().any(directive::is_local_time),
                first_time: None,
            };
            if first.is_some_and(directive::lacks_date) {
                clock.first_time = directive::only_date(file, &head, &setup.options)?;
            }
            file.notes.set(Arc::new(clock));
        }
        Ok(proxy::columns(&[]))
    }

    fn has_requests(&self) -> bool {
        true
    }
}

impl TextFormat for W3c {
    fn parser(&self, scan: &Scan) -> Box<dyn Parser> {
        Box::new(W3cParser::new(scan))
    }

    fn framing(&self, options: &Options) -> Framing {
        directive::framing(options)
    }
}

/// What the first directives of a file say of its times.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct FileClock {
    /// Whether they are local, and not in UTC.
    is_local: bool,
    /// If its rows have no date: what its clock showed by its `#Date:`, counted from 1970.
    first_time: Option<i64>,
}

/// One of the fields that the last directive names.
struct Field {
    meaning: Meaning,
    /// Its column, if it has one of its own.
    column: Option<String>,
    /// The slots of that column, and of the name in the directive.
    slots: [Option<usize>; 2],
    is_unknown: bool,
}

struct W3cParser {
    scan: Scan,
    slots: ProxySlots,
    fields: Vec<Field>,
    is_cloudfront: bool,
    zone: Zone,
    /// See [`InputFile::first_time`].
    first_time: Option<i64>,
}

impl W3cParser {
    fn new(scan: &Scan) -> Self {
        Self {
            scan: scan.clone(),
            slots: ProxySlots::new(scan, &[]),
            fields: Vec::new(),
            is_cloudfront: false,
            zone: Zone::Offset(0),
            first_time: None,
        }
    }

    fn follow(&mut self, directive: &str) {
        let Some(names) = directive::names(directive) else {
            return;
        };
        self.is_cloudfront = names.clone().any(|name| name.starts_with("x-edge-"));
        let taken: Vec<_> = proxy::columns(&[])
            .into_iter()
            .map(|known| known.name)
            .collect();
        let field = |name: &str| {
            let meaning = Meaning::of(name);
            let mut column = directive::column_name(name);
            if taken.contains(&column) {
                column.push_str("_2");
            }
            let is_own = |name: &&str| {
                !matches!(
                    self.scan.typing(name),
                    Some(Typing::Fixed(_) | Typing::Computed(..))
                )
            };
            let slots =
                [column.as_str(), name].map(|name| self.scan.slot(Some(name).filter(is_own)?));
            let is_unknown =
                self.scan.extent == Extent::WholeRow && self.scan.typing(&column).is_none();
            Field {
                meaning,
                column: (meaning == Meaning::Other).then_some(column),
                slots,
                is_unknown,
            }
        };
        self.fields = names.map(field).collect();
    }

    fn read<'a>(&self, line: &'a str, rows: &mut Rows<'a>) -> Result<(), Reason> {
        let slots = &self.slots;
        let arena = rows.arena;
        let texts = split(line, self.fields.len(), rows.arena)?;
        let [
            mut date,
            mut clock,
            mut url,
            mut query,
            mut status,
            mut bytes,
        ] = ["-"; 6];
        for (field, &text) in self.fields.iter().zip(texts) {
            field
                .slots
                .iter()
                .for_each(|slot| rows.offer(*slot, || fields::present(text)));
            match field.meaning {
                Meaning::Date => date = text,
                Meaning::Clock => clock = text,
                Meaning::Url => url = text,
                Meaning::Query => query = text,
                Meaning::TimeTaken => {
                    // The format says seconds, and IIS writes whole milliseconds.
                    let is_seconds = self.is_cloudfront || text.contains('.');
                    let kind = if is_seconds {
                        FieldKind::Seconds
                    } else {
                        FieldKind::Milliseconds
                    };
                    let seconds = kind.read(text).ok_or("expected a number in `time-taken`")?;
                    rows.offer(slots.request_time, || seconds);
                }
                Meaning::Standard(Standard::Status) => status = text,
                Meaning::Standard(Standard::Bytes) => bytes = text,
                Meaning::Standard(Standard::Ip) => {
                    rows.offer(slots.standard[Standard::Ip], || client::ip(text))
                }
                Meaning::Standard(Standard::Agent) => {
                    rows.offer(slots.standard[Standard::Agent], || {
                        fields::present(self.agent(text, line, arena))
                    });
                }
                Meaning::Standard(column) => {
                    rows.offer(slots.standard[column], || fields::present(text))
                }
                Meaning::Other => {
                    if let Some(column) = field.column.as_ref().filter(|_| field.is_unknown) {
                        rows.add_stray(arena.alloc_str(column), fields::present(text));
                    }
                }
            }
        }
        let time = self
            .instant(date, clock)
            .ok_or("expected a date and a time like 2026-03-02 10:00:00")?;
        slots.set_response(status, bytes, rows)?;
        rows.offer(slots.standard[Standard::Time], || time);
        let has_query = query != "-"
            && slots.standard[Standard::Url].is_some()
            && split_once(url, b'?').is_none();
        slots.set_url(
            if has_query {
                let mut whole = bumpalo::collections::String::with_capacity_in(
                    url.len() + 1 + query.len(),
                    arena,
                );
                whole.extend([url, "?", query]);
                whole.into_bump_str()
            } else {
                url
            },
            rows,
        );
        Ok(())
    }

    fn instant(&self, date: &str, clock: &str) -> Option<Value<'static>> {
        if (date == "-" && self.first_time.is_none()) || clock == "-" {
            return Some(Value::NULL);
        }
        let stamp = Stamp::parse(clock)
            .filter(|stamp| stamp.style == DateStyle::Missing && stamp.length == clock.len())?;
        let days = match self.first_time {
            // A time of day well before that of the directive is past midnight.
            Some(first) if date == "-" => {
                first.div_euclid(DAY) + i64::from(stamp.clock < first.rem_euclid(DAY) - DAY / 24)
            }
            _ => moment::iso_date(date.as_bytes())?,
        };
        let moment = Moment {
            days,
            clock: Some(stamp.clock),
            nanos: stamp.nanos,
            zone: self.zone,
        };
        moment.time(&self.scan.options.spelling.zone)
    }

    /// IIS writes a plus for each space. CloudFront writes percent escapes, and has at times escaped those again.
    fn agent<'a>(&self, text: &'a str, line: &str, arena: &'a Arena) -> &'a str {
        let decode = |text: &'a str| keep(percent_decode_str(text).decode_utf8_lossy(), arena);
        match text.contains("%2520") {
            true => decode(decode(text)),
            false if self.is_cloudfront || text.contains("%20") => decode(text),
            false if text.contains(' ') || line.contains('\t') => text,
            // A robot's link has a plus of its own.
            false => arena.alloc_str(
                &text
                    .replace('+', " ")
                    .replace("  http", " +http")
                    .replace("( http", "(+http"),
            ),
        }
    }
}

/// The `count` fields of a line. They stand between tabs if it has any, and else between spaces, perhaps in quotes.
fn split<'a>(line: &'a str, count: usize, arena: &'a Arena) -> Result<&'a [&'a str], Reason> {
    let between = |separator| {
        let fields = mrql_values::text::split(line.trim_ascii_end(), separator)
            .map(|it| if it.is_empty() { "-" } else { it });
        let mut all = bumpalo::collections::Vec::with_capacity_in(count, arena);
        all.extend(fields);
        all.into_bump_slice()
    };
    let has = |byte| split_once(line, byte).is_some();
    let mut fields = between(if has(b'\t') { b'\t' } else { b' ' });
    if fields.len() != count || has(b'"') && line.contains(" \"") {
        fields = proxy::split(line, arena)
            .ok()
            .filter(|quoted| quoted.len() == count)
            .unwrap_or(fields);
    }
    match (count, fields.len()) {
        (0, _) => Err("no `#Fields:` line comes before this row".into()),
        (_, found) if found != count => {
            Err(format!("expected {count} fields, found {found}").into())
        }
        _ => Ok(fields),
    }
}

impl Parser for W3cParser {
    fn enter(&mut self, file: &InputFile) {
        self.fields.clear();
        let clock: FileClock = file.notes.get().copied().unwrap_or_default();
        self.first_time = clock.first_time;
        self.zone = if clock.is_local {
            Zone::Local
        } else {
            Zone::Offset(0)
        };
        if let Some(first) = file
            .parsed
            .as_ref()
            .and_then(|parsed| parsed.downcast_ref::<String>())
        {
            self.follow(first);
        }
    }

    fn parse(&mut self, rows: &mut Rows<'_>) {
        let start = rows.at;
        while rows.wants_more() {
            let (line, next) = line_at(rows.text, rows.at);
            if !line.trim_start_matches('\u{feff}').starts_with('#') {
                rows.take_line(|rows, line| self.read(line, rows));
            } else if directive::names(line).is_some() && rows.at > start {
                // A batch may be parsed again, for its types, and so must have one set of fields.
                return;
            } else {
                self.follow(line);
                rows.at = next;
            }
        }
    }
}
