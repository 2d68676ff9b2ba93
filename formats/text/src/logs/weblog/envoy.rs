//! `envoy`: the access log of Envoy in its default format, and in that of Istio, which has more fields.

use super::client;
use super::fields::Standard::*;
use super::fields::present;
use super::proxy::{self, FieldKind, OwnFields, ProxySlots};
use crate::logs::envelope;
use mrql_input::{InputFormat, Parser, Reason, Rows, Scan, Setup, TextFormat, most_lines};
use mrql_schema::typing::Known;
use mrql_schema::{Error, Format};
use mrql_values::Value;
use mrql_values::text::{Split, moment, places, split, split_once};

pub const ENVOY: Format = Format("envoy");

pub struct Envoy;

impl InputFormat for Envoy {
    fn name(&self) -> Format {
        ENVOY
    }

    fn recognises(&self, head: &str) -> bool {
        most_lines(head, |line| Entry::of(line).is_some())
    }

    /// Istio's fields are visible if the first lines have them.
    fn columns(&self, setup: &mut Setup) -> Result<Vec<Known>, Error> {
        let first = setup.files.iter().find(|file| file.size() != Some(0));
        let head = first
            .map(|file| envelope::head(file, &setup.options, 1))
            .transpose()?
            .unwrap_or_default();
        let is_istio = head
            .lines()
            .filter_map(Entry::of)
            .any(|entry| entry.is_istio);
        let mut columns = proxy::columns(OWN);
        for column in columns.iter_mut().rev().take(OWN.len() - DEFAULT_FIELDS) {
            column.hidden = !is_istio;
        }
        Ok(columns)
    }

    fn has_requests(&self) -> bool {
        true
    }
}

impl TextFormat for Envoy {
    fn parser(&self, scan: &Scan) -> Box<dyn Parser> {
        Box::new(EnvoyParser(ProxySlots::new(scan, OWN)))
    }
}

/// As Istio names them in JSON.
const OWN: OwnFields = &[
    ("response_flags", FieldKind::Text),
    ("bytes_received", FieldKind::Int),
    ("upstream_service_time", FieldKind::Milliseconds),
    ("x_forwarded_for", FieldKind::Text),
    ("request_id", FieldKind::Text),
    ("authority", FieldKind::Text),
    ("upstream_host", FieldKind::Text),
    ("response_code_details", FieldKind::Text),
    ("connection_termination_details", FieldKind::Text),
    ("upstream_transport_failure_reason", FieldKind::Text),
    ("upstream_cluster", FieldKind::Text),
    ("upstream_local_address", FieldKind::Text),
    ("downstream_local_address", FieldKind::Text),
    ("downstream_remote_address", FieldKind::Text),
    ("requested_server_name", FieldKind::Text),
    ("route_name", FieldKind::Text),
];
/// The others are Istio's.
const DEFAULT_FIELDS: usize = 7;

struct Entry<'a> {
    time: Value<'static>,
    request: &'a str,
    status: &'a str,
    flags: &'a str,
    /// The three fields that Istio has after the flags.
    details: [&'a str; 3],
    /// The bytes received and sent, the duration, and the upstream's time.
    numbers: [&'a str; 4],
    /// The forwarded addresses, the agent, the request's id, the authority, and the upstream host.
    quoted: [&'a str; 5],
    rest: &'a str,
    is_istio: bool,
}

impl<'a> Entry<'a> {
    #[inline(always)]
    fn of(line: &'a str) -> Option<Self> {
        let (time, rest) = split_once(line.strip_prefix('[')?, b']')?;
        let time = moment::rfc3339(time.as_bytes())?;
        let (request, rest) =
            until_quote(rest.strip_prefix(" \"")?, |after| after.starts_with(b" "))?;
        let mut words = split(&rest[1..], b' ');
        let [status, flags] = words.next_few();
        let is_istio = !words
            .rest()
            .starts_with(|first: char| first.is_ascii_digit());
        let details = if is_istio {
            details(&mut words)?
        } else {
            ["-"; 3]
        };
        let numbers = words.next_few();
        let inside = words.rest().strip_prefix('"')?;
        // Envoy escapes no quotes, so only one that the next field's follows is the end of a field.
        let mut quotes = places(inside, b'"');
        let mut quoted = [""; 5];
        let mut start = 0;
        for field in &mut quoted[..4] {
            let end = quotes
                .find(|at| *at >= start && inside.as_bytes()[at + 1..].starts_with(b" \""))?;
            *field = &inside[start..end];
            start = end + 3;
        }
        let end = quotes.find(|at| *at >= start)?;
        quoted[4] = &inside[start..end];
        Some(Self {
            time,
            request,
            status,
            flags,
            details,
            numbers,
            quoted,
            rest: &inside[end + 1..],
            is_istio,
        })
    }
}

/// Splits `text` at the first quote of which `closes` says so, by what follows it.
#[inline(always)]
fn until_quote(text: &str, closes: impl Fn(&[u8]) -> bool) -> Option<(&str, &str)> {
    let end = places(text, b'"').find(|at| closes(&text.as_bytes()[at + 1..]))?;
    Some((&text[..end], &text[end + 1..]))
}

/// Takes `DETAILS TERMINATION "REASON"`. Before Istio 1.9 there was only the reason, at times after a status in quotes.
fn details<'a>(words: &mut Split<'a>) -> Option<[&'a str; 3]> {
    let [code, termination] = match words.rest().starts_with('"') {
        true => ["-"; 2],
        false => words.next_few(),
    };
    let is_before_number = |after: &[u8]| matches!(after, [b' ', b'0'..=b'9', ..]);
    let (reason, rest) = until_quote(words.rest().strip_prefix('"')?, is_before_number)?;
    *words = split(&rest[1..], b' ');
    Some([
        code,
        termination,
        reason.strip_prefix("-\" \"").unwrap_or(reason),
    ])
}

struct EnvoyParser(ProxySlots);

impl EnvoyParser {
    fn read<'a>(&self, line: &'a str, rows: &mut Rows<'a>) -> Result<(), Reason> {
        let slots = &self.0;
        let standard = &slots.standard;
        let entry = Entry::of(line).ok_or("expected the fields of Envoy's default format")?;
        let [received, sent, duration, upstream_time] = entry.numbers;
        let [forwarded, agent, id, authority, upstream] = entry.quoted;
        let mut own = ["-"; OWN.len()];
        own[..DEFAULT_FIELDS].copy_from_slice(&[
            entry.flags,
            received,
            upstream_time,
            forwarded,
            id,
            authority,
            upstream,
        ]);
        let mut rest = entry.rest;
        let mut peer = "-";
        if entry.is_istio {
            let mut words = split(rest.trim_ascii_start(), b' ');
            let trailing: [&str; 6] = words.next_few();
            own[DEFAULT_FIELDS..][..3].copy_from_slice(&entry.details);
            own[DEFAULT_FIELDS + 3..].copy_from_slice(&trailing);
            peer = trailing[3];
            rest = words.rest();
        }
        let count = if entry.is_istio {
            OWN.len()
        } else {
            DEFAULT_FIELDS
        };
        slots.set_own(own[..count].iter().copied(), rows)?;
        slots.set_response(entry.status, sent, rows)?;
        let seconds = FieldKind::Milliseconds
            .read(duration)
            .ok_or("expected a duration in milliseconds")?;
        rows.offer(slots.request_time, || seconds);
        rows.offer(standard[Time], || entry.time);
        rows.offer(standard[Ip], || {
            client::ip(if forwarded == "-" {
                proxy::without_port(peer)
            } else {
                forwarded
            })
        });
        rows.offer(standard[Agent], || present(agent));
        rows.offer(standard[Vhost], || present(proxy::without_port(authority)));
        if standard[Extra].is_some() {
            slots.set_extra(
                proxy::split(rest.trim_ascii(), rows.arena).unwrap_or(&[]),
                rows,
            );
        }
        // A connection that is not HTTP has a dash for each part.
        if standard.wants_request
            && let Some((method, rest)) = split_once(entry.request, b' ')
        {
            let (url, protocol) = match places(rest, b' ').last() {
                Some(space) => (&rest[..space], &rest[space + 1..]),
                None => (rest, "-"),
            };
            standard.set_text(Method, method, rows);
            standard.set_url(url, rows);
            standard.set_text(Protocol, protocol, rows);
        }
        Ok(())
    }
}

impl Parser for EnvoyParser {
    /// Envoy's own lines are `[TIME][THREAD][LEVEL]…`, and those of Istio's agent have tabs after their time.
    fn is_notice(&self, record: &str) -> bool {
        let is_of_agent = |(time, _): (&str, &str)| moment::rfc3339(time.as_bytes()).is_some();
        let is_of_envoy = |(_, rest): (&str, &str)| rest.starts_with('[');
        record.split_once('\t').is_some_and(is_of_agent)
            || record.starts_with('[') && record.split_once(']').is_some_and(is_of_envoy)
    }

    fn parse(&mut self, rows: &mut Rows<'_>) {
        rows.take_lines(|_| false, |rows, line| self.read(line, rows));
    }
}
