//! `haproxy`: what HAProxy logs with `option httplog` or `option httpslog`.

use super::client;
use super::fields::Standard::*;
use super::proxy::{self, FieldKind, OwnFields, ProxySlots};
use super::trailing::{is_like_agent, is_url};
use crate::record_layout::{Date, DateOrder, Stamp};
use jiff::tz::TimeZone;
use mrql_input::{InputFormat, Parser, Reason, Rows, Scan, Setup, TextFormat, most_lines};
use mrql_schema::typing::Known;
use mrql_schema::{Error, Format};
use mrql_values::text::moment::{Moment, Zone};
use mrql_values::text::{find, split, split_once};
use mrql_values::{Level, Value};

pub const HAPROXY: Format = Format("haproxy");

pub struct Haproxy;

impl InputFormat for Haproxy {
    fn name(&self) -> Format {
        HAPROXY
    }

    fn recognises(&self, head: &str) -> bool {
        most_lines(head, |line| Entry::of(line).is_some())
    }

    fn columns(&self, _: &mut Setup) -> Result<Vec<Known>, Error> {
        Ok(proxy::columns(OWN))
    }

    fn has_local_times(&self) -> bool {
        true
    }

    fn has_requests(&self) -> bool {
        true
    }
}

impl TextFormat for Haproxy {
    fn parser(&self, scan: &Scan) -> Box<dyn Parser> {
        Box::new(HaproxyParser {
            slots: ProxySlots::new(scan, OWN),
            zone: scan.options.spelling.zone.clone(),
        })
    }
}

const OWN: OwnFields = &[
    ("frontend", FieldKind::Text),
    ("backend", FieldKind::Text),
    ("server", FieldKind::Text),
    ("receive_time", FieldKind::Milliseconds),
    ("queue_time", FieldKind::Milliseconds),
    ("connect_time", FieldKind::Milliseconds),
    ("response_time", FieldKind::Milliseconds),
    ("request_cookie", FieldKind::Text),
    ("response_cookie", FieldKind::Text),
    ("termination_state", FieldKind::Text),
    ("actconn", FieldKind::Int),
    ("feconn", FieldKind::Int),
    ("beconn", FieldKind::Int),
    ("srv_conn", FieldKind::Int),
    ("retries", FieldKind::Int),
    ("srv_queue", FieldKind::Int),
    ("backend_queue", FieldKind::Int),
    ("request_headers", FieldKind::Text),
    ("response_headers", FieldKind::Text),
];

struct Entry<'a> {
    client: &'a str,
    time: Moment,
    status: &'a str,
    bytes: &'a str,
    total_time: &'a str,
    own: [&'a str; OWN.len()],
    request: &'a str,
    /// What follows the request.
    rest: &'a str,
}

/// Exactly `N` parts between slashes.
#[inline(always)]
fn parts<const N: usize>(text: &str) -> Option<[&str; N]> {
    let mut parts = split(text, b'/');
    let all = parts.next_few();
    (parts.next().is_none() && !all.iter().any(|part| part.is_empty())).then_some(all)
}

impl<'a> Entry<'a> {
    fn of(line: &'a str) -> Option<Self> {
        let bracket = find(line, " [", Level::Best)?;
        let (before, rest) = (&line[..bracket], &line[bracket + 2..]);
        let stamp = Stamp::parse(rest)?;
        let Date::Whole(days) = stamp.date(DateOrder::YearFirst)? else {
            return None;
        };
        let mut words = split(rest[stamp.length..].strip_prefix("] ")?, b' ');
        let [
            frontend,
            route,
            timers,
            status,
            bytes,
            sent_cookie,
            set_cookie,
            state,
            connections,
            queues,
        ] = words.next_few();
        let mut rest = words.rest();
        let ([backend, server], [receive, queue, connect, response, total_time]) =
            (parts(route)?, parts(timers)?);
        let ([process, of_frontend, of_backend, of_server, retries], [at_server, at_backend]) =
            (parts(connections)?, parts(queues)?);
        let [sent_headers, set_headers] = [(); 2].map(|()| {
            let Some((headers, after)) = rest
                .strip_prefix('{')
                .and_then(|rest| rest.split_once("} "))
            else {
                return "";
            };
            rest = after;
            headers
        });
        // A quote in the request is written `#22`. A long line is cut short, and then has none at its end.
        let request = rest.strip_prefix('"')?;
        let (request, rest) = split_once(request, b'"').unwrap_or((request, ""));
        #[rustfmt::skip]
        let own = [
            frontend, backend, server, receive, queue, connect, response, sent_cookie, set_cookie, state,
            process, of_frontend, of_backend, of_server, retries, at_server, at_backend, sent_headers, set_headers,
        ];
        let time = Moment {
            days,
            clock: Some(stamp.clock),
            nanos: stamp.nanos,
            zone: Zone::Local,
        };
        // With `format short`, only a priority such as `<6>` stands before the client.
        let lead = before.bytes().rposition(|byte| matches!(byte, b' ' | b'>'));
        Some(Self {
            client: &before[lead.map_or(0, |end| end + 1)..],
            time,
            status,
            bytes,
            total_time,
            own,
            request,
            rest,
        })
    }
}

struct HaproxyParser {
    slots: ProxySlots,
    zone: TimeZone,
}

impl HaproxyParser {
    fn read<'a>(&self, line: &'a str, rows: &mut Rows<'a>) -> Result<(), Reason> {
        let slots = &self.slots;
        let standard = &self.slots.standard;
        let entry = Entry::of(line).ok_or("expected the fields of an HTTP request")?;
        // With `option logasap` the time and the size have a `+`, which numbers may have anyway.
        let seconds = FieldKind::Milliseconds
            .read(entry.total_time)
            .ok_or("expected timers in milliseconds")?;
        slots.set_own(entry.own.iter().copied(), rows)?;
        slots.set_response(entry.status, entry.bytes.trim_start_matches('+'), rows)?;
        standard.set_extra(entry.rest, rows)?;
        rows.offer(standard[Time], || {
            entry.time.time(&self.zone).unwrap_or_default()
        });
        let address = proxy::without_port(entry.client);
        rows.offer(standard[Ip], || {
            if address == "unix" {
                Value::NULL
            } else {
                client::ip(address)
            }
        });
        rows.offer(slots.request_time, || seconds);
        slots.set_request(entry.request, rows);
        // Captured headers have no names, so only their looks tell what they are.
        let [.., captured, _] = entry.own;
        let like = |test: fn(&[u8]) -> bool| {
            captured
                .split('|')
                .find(|it| test(it.as_bytes()))
                .map_or(Value::NULL, Value::text)
        };
        rows.offer(standard[Referrer], || like(is_url));
        rows.offer(standard[Agent], || like(is_like_agent));
        Ok(())
    }
}

/// Whether `line` is one of HAProxy's messages about its servers, its start or a failed connection.
pub fn is_notice(line: &str) -> bool {
    const MARKS: [&str; 8] = [
        "[NOTICE]",
        "[WARNING]",
        "[ALERT]",
        "Proxy ",
        "Server ",
        "backend ",
        "Stopping ",
        "Pausing ",
    ];
    let after_stamp = line
        .split_once(" [")
        .and_then(|(_, rest)| rest[Stamp::parse(rest)?.length..].strip_prefix("] "));
    match after_stamp {
        // As in `web/1: SSL handshake failure`. Anything else with a time is a damaged request.
        Some(rest) => rest
            .split(' ')
            .next()
            .is_some_and(|word| word.contains('/') && word.ends_with(':')),
        None => {
            let message = line
                .split_once('>')
                .filter(|_| line.starts_with('<'))
                .map_or(line, |it| it.1);
            line.contains("haproxy[")
                || line.contains("haproxy: ")
                || MARKS.iter().any(|mark| message.starts_with(mark))
        }
    }
}

impl Parser for HaproxyParser {
    fn is_notice(&self, record: &str) -> bool {
        is_notice(record)
    }

    fn parse(&mut self, rows: &mut Rows<'_>) {
        while rows.wants_more() {
            rows.take_line(|rows, line| self.read(line, rows));
        }
    }
}
