//! `s3`: the server access logs of Amazon S3.

use super::client;
use super::fields::Standard::*;
use super::fields::{Clock, NO_TIME};
use super::proxy::{self, FieldKind, OwnFields, ProxySlots};
use mrql_input::{InputFormat, Parser, Reason, Rows, Scan, Setup, TextFormat, most_lines};
use mrql_schema::typing::Known;
use mrql_schema::{Error, Format};
use mrql_values::{Arena, Value};

pub const S3: Format = Format("s3");

pub struct S3Log;

impl InputFormat for S3Log {
    fn name(&self) -> Format {
        S3
    }

    fn recognises(&self, head: &str) -> bool {
        most_lines(head, has_time_and_operation)
    }

    fn columns(&self, _: &mut Setup) -> Result<Vec<Known>, Error> {
        Ok(proxy::columns(OWN))
    }

    fn has_requests(&self) -> bool {
        true
    }
}

impl TextFormat for S3Log {
    fn parser(&self, scan: &Scan) -> Box<dyn Parser> {
        Box::new(AccessLog {
            slots: ProxySlots::new(scan, OWN),
            clock: Clock::default(),
        })
    }
}

const OWN: OwnFields = &[
    ("bucket_owner", FieldKind::Text),
    ("bucket", FieldKind::Text),
    ("request_id", FieldKind::Text),
    ("operation", FieldKind::Text),
    ("key", FieldKind::Text),
    ("error_code", FieldKind::Text),
    ("object_size", FieldKind::Int),
    ("turn_around_time", FieldKind::Milliseconds),
    // From here on they follow the agent.
    ("version_id", FieldKind::Text),
    ("host_id", FieldKind::Text),
    ("signature_version", FieldKind::Text),
    ("cipher_suite", FieldKind::Text),
    ("authentication_type", FieldKind::Text),
    ("host_header", FieldKind::Text),
    ("tls_version", FieldKind::Text),
    ("access_point_arn", FieldKind::Text),
    ("acl_required", FieldKind::Text),
];

/// The place of `host_header` among the fields after the agent.
const HOST_HEADER: usize = 5;

fn time(text: &str, clock: &mut Clock) -> Option<i64> {
    clock.read(text.as_bytes().try_into().ok()?)
}

fn has_time_and_operation(line: &str) -> bool {
    let is_operation =
        |text: &str| text.contains('.') && text.starts_with(|c: char| c.is_ascii_uppercase());
    let arena = Arena::new();
    let fields = proxy::split(line, &arena).unwrap_or(&[]);
    fields.len() >= 17
        && time(fields[2], &mut Clock::default()).is_some()
        && is_operation(fields[6])
}

struct AccessLog {
    slots: ProxySlots,
    clock: Clock,
}

impl AccessLog {
    fn read<'a>(&mut self, line: &'a str, rows: &mut Rows<'a>) -> Result<(), Reason> {
        let slots = &self.slots;
        let standard = &self.slots.standard;
        let all = proxy::split(line, rows.arena)?;
        let (&fields, mut later) = all
            .split_first_chunk::<17>()
            .ok_or("expected at least 17 fields")?;
        let [
            owner,
            bucket,
            stamp,
            ip,
            user,
            id,
            operation,
            key,
            request,
            status,
            error,
            sent,
            size,
            ..,
        ] = fields;
        let [.., total, turn_around, referrer, mut agent] = fields;
        // S3 escapes no quote in the agent, which is the last field in quotes.
        let offset = |field: &str| field.as_ptr().addr() - line.as_ptr().addr();
        if let Some(close) = line
            .rfind('"')
            .filter(|close| *close > offset(agent) + agent.len())
        {
            agent = &line[offset(agent)..close];
            later = &later[later.partition_point(|field| offset(field) <= close)..];
        }
        let instant = time(stamp, &mut self.clock).ok_or(NO_TIME)?;
        let seconds = FieldKind::Milliseconds
            .read(total)
            .ok_or("expected the total time in milliseconds")?;
        let early = [owner, bucket, id, operation, key, error, size, turn_around];
        slots.set_own(early.iter().chain(later).copied(), rows)?;
        slots.set_extra(later.get(OWN.len() - early.len()..).unwrap_or(&[]), rows);
        // S3 writes a dash for a response of no bytes.
        slots.set_response(status, if sent == "-" { "0" } else { sent }, rows)?;
        rows.offer(standard[Time], || Value::time(instant));
        rows.offer(standard[Ip], || client::ip(ip));
        rows.offer(slots.request_time, || seconds);
        let host = later.get(HOST_HEADER).copied().unwrap_or("-");
        for (column, text) in [
            (User, user),
            (Referrer, referrer),
            (Agent, agent),
            (Vhost, host),
        ] {
            standard.set_text(column, text, rows);
        }
        slots.set_request(request, rows);
        Ok(())
    }
}

impl Parser for AccessLog {
    fn parse(&mut self, rows: &mut Rows<'_>) {
        while rows.wants_more() {
            rows.take_line(|rows, line| self.read(line, rows));
        }
    }
}
