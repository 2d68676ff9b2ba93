//! Traefik's access logs: `traefik`, the combined format with four more fields, and `traefik_json`.

use super::fields::{self, Standard};
use super::{client, has_time_and_request};
use crate::logs::aliases::{self, Alias};
use crate::objects::Jsonl;
use mrql_input::options::OptionGroups;
use mrql_input::{InputFormat, Parser, Rows, Scan, Setup, TextFormat, line_at, most_lines};
use mrql_schema::typing::{Keys, Known};
use mrql_schema::{Error, Format};
use mrql_values::text::parse_int;
use mrql_values::{Type, Value};

pub const TRAEFIK: Format = Format("traefik");

/// The fields after the agent, of which three have the names that they have in JSON.
const OWN: [(&str, Type); 4] = [
    ("RequestCount", Type::Int),
    ("RouterName", Type::Text),
    ("ServiceURL", Type::Text),
    ("request_time", Type::Float),
];

pub struct Traefik;

impl InputFormat for Traefik {
    fn name(&self) -> Format {
        TRAEFIK
    }

    fn recognises(&self, head: &str) -> bool {
        let requests = head
            .lines()
            .take(100)
            .filter(|line| has_time_and_request(line));
        let own = requests.clone().filter_map(own_fields).count();
        own > 0 && 2 * own >= requests.count()
    }

    fn refines(&self) -> Option<Format> {
        Some(super::WEBLOG)
    }

    fn columns(&self, _: &mut Setup) -> Result<Vec<Known>, Error> {
        let mut columns = fields::columns(|_| true);
        columns.extend(OWN.map(|(name, ty)| Known::fixed(name, ty)));
        Ok(columns)
    }

    fn has_requests(&self) -> bool {
        true
    }
}

impl TextFormat for Traefik {
    fn parser(&self, scan: &Scan) -> Box<dyn Parser> {
        let combined = super::Combined {
            request_time: None,
            ..super::Combined::new(scan)
        };
        Box::new(TraefikParser {
            combined,
            slots: OWN.map(|(name, _)| scan.slot(name)),
        })
    }
}

/// The values of [`OWN`] in a `line` that ends as in `"-" "-" 17 "shop@file" "http://10.0.0.5:80" 22ms`.
fn own_fields(line: &str) -> Option<[Value<'_>; 4]> {
    let (rest, millis) = line.trim_ascii_end().strip_suffix("ms")?.rsplit_once(' ')?;
    let (rest, service) = last_name(rest)?;
    let (rest, router) = last_name(rest)?;
    let (_, count) = rest
        .rsplit_once(' ')
        .filter(|(before, _)| before.ends_with('"'))?;
    Some([
        Value::int(parse_int(count)?),
        fields::present(router),
        fields::present(service),
        Value::float(parse_int(millis)? as f64 / 1e3),
    ])
}

/// What stands before the last field of `text`, and that field. It has quotes, unless it is a dash.
fn last_name(text: &str) -> Option<(&str, &str)> {
    let Some(inside) = text.strip_suffix('"') else {
        return Some((text.strip_suffix(" -")?, "-"));
    };
    let (before, name) = inside.rsplit_once('"')?;
    Some((before.strip_suffix(' ')?, name))
}

struct TraefikParser {
    combined: super::Combined,
    slots: [Option<usize>; 4],
}

impl Parser for TraefikParser {
    fn parse(&mut self, rows: &mut Rows<'_>) {
        self.combined.parse(rows);
        if self.slots == [None; 4] {
            return;
        }
        for row in 0..rows.count {
            let values = own_fields(line_at(rows.text, rows.start(row)).0).unwrap_or_default();
            for (slot, value) in self.slots.into_iter().zip(values) {
                if let Some(slot) = slot {
                    rows.column_mut(slot)[row] = value;
                }
            }
        }
    }
}

pub const TRAEFIK_JSON: Format = Format("traefik_json");

const fn alias(
    column: &'static str,
    key: &'static str,
    read: for<'a> fn(&'a str) -> Option<Value<'a>>,
) -> Alias {
    Alias { column, key, read }
}

fn text(text: &str) -> Option<Value<'_>> {
    (!text.is_empty()).then(|| fields::present(text))
}

fn int(text: &str) -> Option<Value<'_>> {
    parse_int(text).map(Value::int)
}

const ALIASES: [Alias; 12] = [
    alias("ip", "ClientHost", |host| Some(client::ip(host))),
    alias("user", "ClientUsername", text),
    alias("method", "RequestMethod", text),
    alias("url", "RequestPath", text),
    alias("path", "RequestPath", |url| {
        text(fields::without_query(url))
    }),
    alias("protocol", "RequestProtocol", text),
    alias("status", "DownstreamStatus", int),
    alias("bytes", "DownstreamContentSize", int),
    alias("referrer", "request_Referer", text),
    alias("agent", "request_User-Agent", text),
    alias("vhost", "RequestHost", text),
    alias("request_time", "Duration", |nanos| {
        Some(Value::float(parse_int(nanos)? as f64 / 1e9))
    }),
];

pub struct TraefikJson;

impl InputFormat for TraefikJson {
    fn name(&self) -> Format {
        TRAEFIK_JSON
    }

    fn options(&self) -> OptionGroups {
        Jsonl.options()
    }

    fn keys(&self) -> Keys {
        Keys::Json
    }

    fn recognises(&self, head: &str) -> bool {
        most_lines(head, |line| {
            line.starts_with('{') && line.contains("\"DownstreamStatus\":")
        })
    }

    fn refines(&self) -> Option<Format> {
        Some(Jsonl.name())
    }

    /// The web columns are hidden, since the keys have the same values. `time` is a key of its own.
    fn columns(&self, _: &mut Setup) -> Result<Vec<Known>, Error> {
        let mut columns =
            fields::columns(|column| !matches!(column, Standard::Time | Standard::Extra));
        columns.push(Known::fixed("request_time", Type::Float));
        Ok(columns.into_iter().map(Known::hide).collect())
    }

    fn has_requests(&self) -> bool {
        true
    }

    fn has_usual_keys(&self) -> bool {
        true
    }
}

impl TextFormat for TraefikJson {
    fn parser(&self, scan: &Scan) -> Box<dyn Parser> {
        aliases::parser(&Jsonl, &ALIASES, scan)
    }

    fn may_be_standard_error(&self, record: &str) -> bool {
        Jsonl.may_be_standard_error(record)
    }
}
