//! The fields after a line's size, and which of them are the referrer and the agent.

use mrql_input::{Reason, closing_quote};

pub(super) const UNCLOSED: &str = "a quote is never closed";

/// One field, with its quotes if it has any.
#[derive(Clone, Copy)]
pub(super) struct Trailing<'a>(&'a str);

impl<'a> Trailing<'a> {
    /// Takes the next field off `rest`. Spaces between quotes do not end it.
    pub fn take(rest: &mut &'a str) -> Result<Option<Self>, Reason> {
        let text = rest.trim_start_matches([' ', '\t']);
        let mut end = 0;
        while let Some(&byte) = text
            .as_bytes()
            .get(end)
            .filter(|byte| !matches!(byte, b' ' | b'\t'))
        {
            end += if byte == b'"' {
                closing_quote(&text[end + 1..]).ok_or(UNCLOSED)? + 2
            } else {
                1
            };
        }
        *rest = &text[end..];
        Ok((end > 0).then(|| Self(&text[..end])))
    }

    /// Its text, without the quotes around it.
    pub fn text(self) -> &'a str {
        self.0
            .strip_prefix('"')
            .and_then(|rest| rest.strip_suffix('"'))
            .unwrap_or(self.0)
    }

    pub fn is_quoted(self) -> bool {
        self.0.starts_with('"')
    }

    /// Whether it goes on after the quote that closes its first one.
    pub fn overruns(self) -> bool {
        self.is_quoted() && closing_quote(&self.0[1..]) != Some(self.0.len() - 2)
    }
}

pub(super) fn is_url(text: &[u8]) -> bool {
    let scheme = text
        .iter()
        .take_while(|byte| byte.is_ascii_lowercase() || **byte == b'-')
        .count();
    scheme > 0 && text[scheme..].starts_with(b"://")
}

/// Whether `text` is what nearly all referrers are: a URL, or nothing.
#[inline]
pub(super) fn is_like_referrer(text: &[u8]) -> bool {
    matches!(text, b"" | b"-") || is_url(text)
}

/// Whether `text` names a product and its version, as nearly all agents do.
pub(super) fn is_like_agent(text: &[u8]) -> bool {
    !is_url(text)
        && text
            .windows(3)
            .any(|it| it[0].is_ascii_alphabetic() && it[1] == b'/' && it[2].is_ascii_digit())
}

/// The places of the referrer and the agent among `fields`.
///
/// They are the first two, in quotes, unless what the fields hold shows that a server has added one before or between
/// them, or has left the referrer without its quotes.
pub(super) fn referrer_and_agent(fields: &[Trailing<'_>]) -> [Option<usize>; 2] {
    let quoted_is = |at: usize, test: fn(&[u8]) -> bool| {
        fields
            .get(at)
            .is_some_and(|field| field.is_quoted() && test(field.text().as_bytes()))
    };
    let is_quoted = |at: usize| quoted_is(at, |_| true);
    let Some(first) = fields.iter().position(|field| field.is_quoted()) else {
        return [None; 2];
    };
    let follows_dash = first > 0 && fields[first - 1].0 == "-";
    let starts_pair = is_quoted(first + 1)
        && (quoted_is(first, is_like_referrer)
            || quoted_is(first + 1, is_like_agent) && !quoted_is(first, is_like_agent));
    let is_address_list = |text: &[u8]| {
        !text.is_empty()
            && text
                .iter()
                .all(|it| it.is_ascii_digit() || b"., ".contains(it))
    };
    let referrer = match first {
        _ if quoted_is(first, is_url) => first,
        _ if quoted_is(first + 1, is_like_referrer) && quoted_is(first + 2, is_like_agent) => {
            first + 1
        }
        _ if quoted_is(first + 1, is_like_referrer)
            && is_quoted(first + 2)
            && quoted_is(first, is_address_list) =>
        {
            first + 1
        }
        0 => 0,
        _ if is_url(fields[first - 1].0.as_bytes()) => first - 1,
        _ if starts_pair => first,
        _ if follows_dash && (first == 1 || quoted_is(first, is_like_agent)) => first - 1,
        _ => return [None; 2],
    };
    let agent = (referrer + 1..fields.len()).find(|&at| is_quoted(at));
    [
        Some(referrer),
        agent.filter(|&at| at == referrer + 1 || quoted_is(at, is_like_agent)),
    ]
}
