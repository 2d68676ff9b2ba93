//! `alb`: the access logs of AWS's Application Load Balancers, and of the Classic ones, which have the first fields.

use super::client;
use super::fields::Standard::*;
use super::proxy::{self, FieldKind, OwnFields, ProxySlots};
use mrql_input::{InputFormat, Parser, Reason, Rows, Scan, Setup, TextFormat, most_lines};
use mrql_schema::typing::Known;
use mrql_schema::{Error, Format};
use mrql_values::text::moment;
use mrql_values::{Arena, Value};

pub const ALB: Format = Format("alb");

pub struct Alb;

impl InputFormat for Alb {
    fn name(&self) -> Format {
        ALB
    }

    fn recognises(&self, head: &str) -> bool {
        most_lines(head, |line| {
            proxy::split(line, &Arena::new()).is_ok_and(|it| Entry::of(it).is_some())
        })
    }

    fn columns(&self, _: &mut Setup) -> Result<Vec<Known>, Error> {
        Ok(proxy::columns(OWN))
    }

    fn has_requests(&self) -> bool {
        true
    }
}

impl TextFormat for Alb {
    fn parser(&self, scan: &Scan) -> Box<dyn Parser> {
        Box::new(AlbParser(ProxySlots::new(scan, OWN)))
    }
}

const OWN: OwnFields = &[
    ("type", FieldKind::Text),
    ("elb", FieldKind::Text),
    ("target", FieldKind::Text),
    ("request_processing_time", FieldKind::Seconds),
    ("target_processing_time", FieldKind::Seconds),
    ("response_processing_time", FieldKind::Seconds),
    ("target_status_code", FieldKind::Int),
    ("received_bytes", FieldKind::Int),
    // From here on they follow the agent.
    ("ssl_cipher", FieldKind::Text),
    ("ssl_protocol", FieldKind::Text),
    ("target_group_arn", FieldKind::Text),
    ("trace_id", FieldKind::Text),
    ("domain_name", FieldKind::Text),
    ("chosen_cert_arn", FieldKind::Text),
    ("matched_rule_priority", FieldKind::Int),
    ("request_creation_time", FieldKind::Time),
    ("actions_executed", FieldKind::Text),
    ("redirect_url", FieldKind::Text),
    ("error_reason", FieldKind::Text),
    ("target_list", FieldKind::Text),
    ("target_status_code_list", FieldKind::Text),
    ("classification", FieldKind::Text),
    ("classification_reason", FieldKind::Text),
    ("conn_trace_id", FieldKind::Text),
];

struct Entry<'a> {
    kind: &'a str,
    time: Value<'static>,
    /// From the balancer's name to the request.
    fields: [&'a str; 11],
    /// The agent, and all after it.
    later: &'a [&'a str],
    /// The three processing times together, if the request got through all three steps.
    seconds: Option<f64>,
}

impl<'a> Entry<'a> {
    fn of(all: &'a [&'a str]) -> Option<Self> {
        let (kind, all) = match all.split_first()? {
            (kind, rest) if kind.starts_with(|c: char| c.is_ascii_alphabetic()) => (*kind, rest),
            _ => ("-", all),
        };
        let (time, rest) = all.split_first()?;
        let (&fields, later) = rest.split_first_chunk::<11>()?;
        let steps = [3, 4, 5].map(|at| FieldKind::Seconds.read(fields[at]));
        // Whole microseconds add up exactly.
        let micros = steps
            .into_iter()
            .try_fold(Some(0.0), |sum: Option<f64>, step| {
                let step = step?;
                Some(
                    sum.filter(|_| !step.is_null())
                        .map(|sum| sum + (step.as_float() * 1e6).round()),
                )
            })?;
        let time = moment::rfc3339(time.as_bytes())
            .filter(|_| fields[1].contains(':') && fields[10].contains(' '))?;
        Some(Self {
            kind,
            time,
            fields,
            later,
            seconds: micros.map(|micros| micros / 1e6),
        })
    }
}

struct AlbParser(ProxySlots);

impl AlbParser {
    fn read<'a>(&self, line: &'a str, rows: &mut Rows<'a>) -> Result<(), Reason> {
        let slots = &self.0;
        let standard = &self.0.standard;
        let entry = Entry::of(proxy::split(line, rows.arena)?)
            .ok_or("expected the fields of a load balancer's log")?;
        let [
            elb,
            client,
            target,
            first,
            second,
            third,
            status,
            target_status,
            received,
            sent,
            request,
        ] = entry.fields;
        let (agent, later) = entry.later.split_first().unwrap_or((&"-", &[]));
        let early = [
            entry.kind,
            elb,
            target,
            first,
            second,
            third,
            target_status,
            received,
        ];
        slots.set_own(early.iter().chain(later).copied(), rows)?;
        slots.set_extra(later.get(OWN.len() - early.len()..).unwrap_or(&[]), rows);
        slots.set_response(status, sent, rows)?;
        rows.offer(standard[Time], || entry.time);
        rows.offer(standard[Ip], || client::ip(proxy::without_port(client)));
        rows.offer(slots.request_time, || {
            entry.seconds.map_or(Value::NULL, Value::float)
        });
        standard.set_text(Agent, agent, rows);
        // What the balancer could not make out of a request is a dash.
        match request
            .trim_end()
            .strip_prefix("- ")
            .and_then(|rest| rest.strip_suffix(" -"))
        {
            Some(url) => slots.set_url(
                url.strip_suffix('-')
                    .filter(|it| !it.is_empty())
                    .unwrap_or(url),
                rows,
            ),
            None => slots.set_request(request, rows),
        }
        Ok(())
    }
}

impl Parser for AlbParser {
    fn parse(&mut self, rows: &mut Rows<'_>) {
        while rows.wants_more() {
            rows.take_line(|rows, line| self.read(line, rows));
        }
    }
}
