//! The variables of nginx's `log_format`.

use super::Standard::*;
use super::{Meaning, Pattern, wrong};
use mrql_schema::Error;

/// The name after a `$`, and the rest.
fn variable(text: &str) -> Result<(&str, &str), Error> {
    match text.strip_prefix('{') {
        Some(braced) => braced
            .split_once('}')
            .ok_or_else(|| wrong("has a `${` that is never closed")),
        None => Ok(text.split_at(
            text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_')
                .unwrap_or(text.len()),
        )),
    }
}

impl Pattern {
    /// Takes the variable after a `$`, and gives the rest.
    pub(super) fn nginx<'a>(&mut self, text: &'a str) -> Result<&'a str, Error> {
        let (name, mut rest) = variable(text)?;
        match name {
            "" => self.literal().push('$'),
            "is_args"
                if let Some(Ok(("args" | "query_string", after))) =
                    rest.strip_prefix('$').map(variable) =>
            {
                self.push_args()?;
                rest = after;
            }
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

    /// Adds `$is_args$args`: as the end of the URL that it follows, or else as the column `args`.
    fn push_args(&mut self) -> Result<(), Error> {
        match self.variables.last_mut() {
            Some(url) if url.meaning == Meaning::Column(Url) && url.until.is_empty() => {
                url.name = None
            }
            _ => self.push(Meaning::Other, Some("args"))?,
        }
        self.variables
            .last_mut()
            .into_iter()
            .for_each(|last| last.ends_with_args = true);
        Ok(())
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
            "request_uri" | "uri" | "document_uri" => Meaning::Column(Url),
            "server_protocol" => Meaning::Column(Protocol),
            "bytes_sent" => Meaning::Column(Bytes),
            "host" | "http_host" | "server_name" => Meaning::Column(Vhost),
            _ => Meaning::Other,
        };
        self.push(meaning, Some(name))
    }
}
