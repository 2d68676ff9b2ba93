//! The variables of nginx's `log_format`.

use super::Standard::*;
use super::{Meaning, Pattern, wrong};
use crate::Error;

impl Pattern {
    /// Takes the variable after a `$`, and gives the rest.
    pub(super) fn nginx<'a>(&mut self, text: &'a str) -> Result<&'a str, Error> {
        let (name, rest) = match text.strip_prefix('{') {
            Some(braced) => braced.split_once('}').ok_or_else(|| wrong("has a `${` that is never closed"))?,
            None => text.split_at(text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len())),
        };
        if let Some(rest) = text.strip_prefix("uri$is_args$args") {
            return self.push(Meaning::Column(Url), None).map(|()| rest);
        }
        match name {
            "" => self.literal().push('$'),
            "remote_addr" => self.push(Meaning::Column(Ip), None)?,
            "remote_user" => self.push(Meaning::Column(User), None)?,
            "time_local" => self.push(Meaning::Stamp, None)?,
            "request" => self.push(Meaning::Request, None)?,
            "status" => self.push(Meaning::Column(Status), None)?,
            "body_bytes_sent" => self.push(Meaning::Column(Bytes), None)?,
            _ => self.push_named(name)?,
        }
        Ok(rest)
    }

    /// Adds the variable that nginx calls `name`.
    pub(super) fn push_named(&mut self, name: &str) -> Result<(), Error> {
        let meaning = match name {
            "http_referer" => return self.push(Meaning::Column(Referrer), None),
            "http_user_agent" => return self.push(Meaning::Column(Agent), None),
            "http_x_forwarded_for" | "http_x_real_ip" => Meaning::Column(Ip),
            "time_iso8601" => Meaning::IsoTime,
            "msec" => Meaning::Epoch(1e6),
            "request_method" => Meaning::Column(Method),
            "request_uri" | "uri" => Meaning::Column(Url),
            "server_protocol" => Meaning::Column(Protocol),
            "bytes_sent" => Meaning::Column(Bytes),
            "host" | "http_host" | "server_name" => Meaning::Column(Vhost),
            _ => Meaning::Other,
        };
        self.push(meaning, Some(name))
    }
}
