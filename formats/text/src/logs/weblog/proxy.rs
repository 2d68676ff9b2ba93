//! What the logs of proxies and cloud services share: the columns of `weblog`, `request_time`, and fields of their own.

use super::fields::Standard::*;
use super::fields::{self, Slots};
use mrql_input::{Reason, Rows, Scan};
use mrql_schema::typing::Known;
use mrql_values::text::{self, moment, places};
use mrql_values::{Type, Value};

/// How a field of a format's own is read. A dash is null, and so is the -1 of a step that was not reached.
#[derive(Clone, Copy)]
pub(super) enum FieldKind {
    Text,
    Int,
    Seconds,
    /// Given in seconds.
    Milliseconds,
    Time,
}

impl FieldKind {
    fn ty(self) -> Type {
        match self {
            Self::Text => Type::Text,
            Self::Int => Type::Int,
            Self::Seconds | Self::Milliseconds => Type::Float,
            Self::Time => Type::Time,
        }
    }

    #[inline(always)]
    pub fn read(self, text: &str) -> Option<Value<'_>> {
        match (self, text) {
            (_, "-" | "") => Some(Value::NULL),
            (Self::Text, _) => Some(Value::text(text)),
            (_, "-1") => Some(Value::NULL),
            (Self::Int, _) => text.parse().ok().map(Value::int),
            (Self::Seconds, _) => mrql_values::text::parse_float(text).map(Value::float),
            (Self::Milliseconds, _) => text
                .parse::<u32>()
                .ok()
                .map(|count| Value::float(f64::from(count) / 1000.0)),
            (Self::Time, _) => moment::rfc3339(text.as_bytes()),
        }
    }
}

/// The name and the kind of each field of a format's own.
pub(super) type OwnFields = &'static [(&'static str, FieldKind)];

pub(super) fn columns(own: OwnFields) -> Vec<Known> {
    let mut columns = fields::columns(|_| true);
    columns.push(Known::fixed("request_time", Type::Float));
    columns.extend(own.iter().map(|(name, kind)| Known::fixed(name, kind.ty())));
    columns
}

/// Where in a batch each column goes, if it is asked for.
pub(super) struct ProxySlots {
    pub standard: Slots,
    pub request_time: Option<usize>,
    own: Vec<(&'static str, FieldKind, Option<usize>)>,
}

impl ProxySlots {
    pub fn new(scan: &Scan, own: OwnFields) -> Self {
        let own = own
            .iter()
            .map(|&(name, kind)| (name, kind, scan.slot(name)))
            .collect();
        Self {
            standard: Slots::new(scan),
            request_time: scan.slot("request_time"),
            own,
        }
    }

    /// Checks the format's own fields, whose `texts` come in their order, and sets them. The last may be missing.
    #[inline(always)]
    pub fn set_own<'a>(
        &self,
        texts: impl IntoIterator<Item = &'a str>,
        rows: &mut Rows<'a>,
    ) -> Result<(), Reason> {
        for (&(name, kind, slot), text) in self.own.iter().zip(texts) {
            if slot.is_none() && matches!(kind, FieldKind::Text) {
                continue;
            }
            let value = kind
                .read(text)
                .ok_or_else(|| format!("`{name}` is not of type {}", kind.ty()))?;
            rows.offer(slot, || value);
        }
        Ok(())
    }

    /// Sets the parts of `METHOD URL PROTOCOL`, and `vhost` if the URL has one.
    pub fn set_request<'a>(&self, request: &'a str, rows: &mut Rows<'a>) {
        // A client may send a URL with spaces in it, which is logged as it came.
        let mut words = text::split(request, b' ');
        let second = words.nth(1);
        if words.nth(1).is_some()
            && let Some((method, rest)) = request.split_once(' ')
            && let Some((url, protocol)) = rest.rsplit_once(' ')
            && url.contains(' ')
            && protocol.starts_with("HTTP/")
        {
            self.standard.set_text(Method, method, rows);
            self.standard.set_text(Protocol, protocol, rows);
            return self.set_url(url, rows);
        }
        self.standard.set_request(request, rows);
        if let Some((host, rest)) = second.and_then(split_host) {
            self.set_host_and_path(host, rest, rows);
        }
    }

    pub fn set_url<'a>(&self, url: &'a str, rows: &mut Rows<'a>) {
        self.standard.set_url(url, rows);
        if let Some((host, rest)) = split_host(url) {
            self.set_host_and_path(host, rest, rows);
        }
    }

    fn set_host_and_path<'a>(&self, host: &'a str, rest: &'a str, rows: &mut Rows<'a>) {
        self.standard.set_text(Vhost, without_port(host), rows);
        let path = fields::without_query(rest);
        self.standard
            .set_text(Path, if path.is_empty() { "/" } else { path }, rows);
    }

    #[inline(always)]
    pub fn set_response(
        &self,
        status: &str,
        bytes: &str,
        rows: &mut Rows<'_>,
    ) -> Result<(), Reason> {
        let status = fields::status(match status {
            "-1" => "-",
            "0" => "000",
            _ => status,
        })?;
        let bytes = fields::size(bytes)?;
        rows.offer(self.standard[Status], || status);
        rows.offer(self.standard[Bytes], || bytes);
        Ok(())
    }

    /// Sets `extra` to the fields that a newer version of the format has added.
    pub fn set_extra<'a>(&self, texts: &[&'a str], rows: &mut Rows<'a>) {
        let arena = rows.arena;
        let values = || arena.alloc_slice_fill_iter(texts.iter().map(|text| fields::present(text)));
        rows.offer(self.standard[Extra], || Value::list(values()));
    }
}

/// The host of an absolute URL, and what follows it.
fn split_host(url: &str) -> Option<(&str, &str)> {
    let rest = url
        .trim_start_matches(|c: char| c.is_ascii_alphabetic())
        .strip_prefix("://")?;
    Some(rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len())))
}

/// A host without the port that follows its last colon, if one does.
pub(super) fn without_port(host: &str) -> &str {
    let colon = host.bytes().rposition(|byte| byte == b':');
    colon
        .filter(|colon| host[colon + 1..].parse::<u16>().is_ok())
        .map_or(host, |colon| &host[..colon])
}

/// The fields of a line, which spaces separate, without the quotes or brackets around them.
///
/// Not every writer escapes a quote inside a field, so only one that is followed by a space closes it.
pub(super) fn split<'a>(
    mut line: &'a str,
    arena: &'a mrql_values::Arena,
) -> Result<&'a [&'a str], Reason> {
    let mut fields = bumpalo::collections::Vec::with_capacity_in(40, arena);
    while let Some(&first) = line.as_bytes().first() {
        let bytes = line.as_bytes();
        let closes = |&at: &usize| at > 0 && matches!(bytes.get(at + 1), None | Some(b' '));
        let is_escaped = |at: usize| {
            bytes[..at]
                .iter()
                .rev()
                .take_while(|byte| **byte == b'\\')
                .count()
                % 2
                == 1
        };
        let close = match first {
            b'"' => {
                let quotes = || places(line, b'"').filter(closes);
                let close = quotes()
                    .find(|&at| !is_escaped(at))
                    .or_else(|| quotes().next());
                Some(close.ok_or(super::trailing::UNCLOSED)?)
            }
            b'[' => places(line, b']').next().filter(closes),
            _ => None,
        };
        let end = close.map_or_else(
            || places(line, b' ').next().unwrap_or(line.len()),
            |close| close + 1,
        );
        fields.push(close.map_or(&line[..end], |close| &line[1..close]));
        let spaces = bytes[end..].iter().take_while(|byte| **byte == b' ');
        line = &line[end + spaces.count()..];
    }
    Ok(fields.into_bump_slice())
}
