//! `weblog`, the access logs of Apache and nginx, and the formats of other servers that have its columns.

mod alb;
mod client;
mod combined;
mod custom;
mod envoy;
mod fields;
mod haproxy;
mod pattern;
mod proxy;
mod quick;
mod s3;
mod traefik;
mod trailing;
mod w3c;

pub use alb::{ALB, Alb};
pub use envoy::{ENVOY, Envoy};
pub use haproxy::is_notice as is_haproxy_notice;
pub use haproxy::{HAPROXY, Haproxy};
pub use s3::{S3, S3Log};
pub use traefik::{TRAEFIK_JSON, Traefik, TraefikJson};
pub use w3c::{W3C, W3c};

use super::envelope;
use fields::{Clock, Slots};
use mrql_input::options::{self, OptionGroups, SourceOption};
use mrql_input::{
    BadRows, InputFormat, Parser, Rows, Scan, Setup, TextFormat, line_at, most_lines,
};
use mrql_schema::typing::Known;
use mrql_schema::{Caveat, Error, Field, Format};
use mrql_values::{Arena, Level, Type, Value};
use pattern::Pattern;

pub const WEBLOG: Format = Format("weblog");

/// A `LogFormat` of Apache or a `log_format` of nginx.
pub const PATTERN: SourceOption<String> = SourceOption::new("pattern", options::text);

pub struct Weblog;

impl InputFormat for Weblog {
    fn name(&self) -> Format {
        WEBLOG
    }

    fn options(&self) -> OptionGroups {
        &[options::TEXT, options::SPELLED, &[&PATTERN]]
    }

    fn recognises(&self, head: &str) -> bool {
        most_lines(head, has_time_and_request)
    }

    fn is_general(&self) -> bool {
        true
    }

    fn columns(&self, setup: &mut Setup) -> Result<Vec<Known>, Error> {
        match PATTERN.of(&setup.options) {
            Some(pattern) => Ok(Pattern::parse(&pattern)?.columns()),
            None => Ok(combined_columns(setup)),
        }
    }

    fn has_requests(&self) -> bool {
        true
    }
}

impl TextFormat for Weblog {
    fn parser(&self, scan: &Scan) -> Box<dyn Parser> {
        match PATTERN.of(&scan.options) {
            Some(pattern) => Box::new(custom::Custom::new(
                Pattern::parse(&pattern).expect("the pattern was checked"),
                scan,
            )),
            None => Box::new(Combined::new(scan)),
        }
    }
}

/// `vhost` and `extra` are visible if the first lines have them.
fn combined_columns(setup: &Setup) -> Vec<Known> {
    const OPTIONAL: [&str; 2] = ["vhost", "extra"];
    let first = setup.files.iter().find(|file| file.size() != Some(0));
    // What cannot be read is for the pass that needs it to report.
    let head = first
        .and_then(|file| envelope::head(file, &setup.options, 1).ok())
        .unwrap_or_default();
    let mut scan = Weblog
        .scan(setup.options.clone(), BadRows::Skip, [].into())
        .with_level(None);
    scan.fields = OPTIONAL.map(|name| Field::new(name, Type::Null)).into();
    let arena = Arena::new();
    let mut rows = Rows::new(&head, 0, OPTIONAL.len(), &arena);
    Weblog.parser(&scan).parse(&mut rows);
    let has_text = |value: &Value<'_>| {
        !value.as_str().is_empty() || value.as_list().iter().any(|it| !it.is_null())
    };
    let mut columns = fields::columns(|_| true);
    for column in &mut columns {
        let slot = scan.slot(&column.name);
        column.hidden &= !slot.is_some_and(|slot| rows.column(slot).iter().any(has_text));
    }
    let has_times = head.lines().any(|line| named_request_time(line).is_some());
    let request_time = Known::fixed("request_time", Type::Float).hide();
    columns.push(Known {
        caveat: (!has_times).then_some(Caveat::NoValue),
        ..request_time
    });
    columns
}

/// The seconds in the trailing field `rt=` or `request_time=` of a good `line`. A bare number may be any time in any unit.
fn named_request_time(line: &str) -> Option<f64> {
    // The request, the referrer and the agent are the client's own text.
    const CLIENTS_QUOTES: usize = 6;
    let starts = ["rt=", "request_time="]
        .into_iter()
        .flat_map(|name| line.match_indices(name));
    starts
        .filter(|(at, _)| line[..*at].ends_with([' ', '"']))
        .find_map(|(at, name)| {
            let quotes = line[..at].matches('"').count() - line[..at].matches("\\\"").count();
            let value = line[at + name.len()..].trim_start_matches('"');
            let length = value
                .find(|c: char| !c.is_ascii_digit() && c != '.')
                .unwrap_or(value.len());
            let is_trailing = quotes > CLIENTS_QUOTES || (quotes > 0 && quotes.is_multiple_of(2));
            value[..length].parse().ok().filter(|_| is_trailing)
        })
}

fn has_time_and_request(line: &str) -> bool {
    line.find("] \"")
        .and_then(|at| combined::time_before(line.as_bytes(), at + 2, &mut Clock::default()))
        .is_some()
}

struct Combined {
    slots: Slots,
    clock: Clock,
    request_time: Option<usize>,
    level: Option<Level>,
}

impl Parser for Combined {
    fn parse(&mut self, rows: &mut Rows<'_>) {
        self.take_lines(rows);
        if let Some(slot) = self.request_time {
            for row in 0..rows.count {
                let seconds = named_request_time(line_at(rows.text, rows.start(row)).0);
                rows.column_mut(slot)[row] = seconds.map_or(Value::NULL, Value::float);
            }
        }
    }
}

impl Combined {
    fn new(scan: &Scan) -> Self {
        Self {
            slots: Slots::new(scan),
            clock: Clock::default(),
            request_time: scan.slot("request_time"),
            level: scan.level,
        }
    }

    fn take_lines(&mut self, rows: &mut Rows<'_>) {
        if let Some(level) = self.level {
            return level.run(quick::Fill {
                rows,
                slots: &self.slots,
                clock: &mut self.clock,
            });
        }
        while rows.wants_more() {
            rows.take_line(|rows, line| combined::line(line, &self.slots, &mut self.clock, rows));
        }
    }
}
