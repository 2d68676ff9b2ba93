//! What stands before a line's time: the virtual host, the client's address, and the user.

use mrql_values::Value;
use mrql_values::warnings::{self, Example, Subject};

/// The fields before the time. A dash stands for one that is missing.
pub(super) struct Client<'a> {
    pub vhost: &'a str,
    pub ip: &'a str,
    pub user: &'a str,
}

impl<'a> Client<'a> {
    /// Reads `[vhost] ip ident user`.
    pub fn parse(text: &'a str) -> Option<Self> {
        let text = text.trim_ascii_start();
        let (first, after_first) = word(text)?;
        let (second, after_second) = word(after_first)?;
        let usual = match word(after_second) {
            // A user's name may have spaces, and then the dash of the ident comes second.
            Some((third, user)) if second != "-" || third == "-" => Self {
                vhost: first,
                ip: second,
                user,
            },
            _ => {
                return Some(Self {
                    vhost: "-",
                    ip: first,
                    user: after_second,
                });
            }
        };
        Some(if is_address(without_port(usual.ip)) {
            usual
        } else {
            Self::among_other_fields(text).unwrap_or(usual)
        })
    }

    /// Takes the first address that an ident and a user follow, as in a line that a collector has put its prefix on.
    fn among_other_fields(mut text: &'a str) -> Option<Self> {
        loop {
            let ip;
            (ip, text) = word(text)?;
            if is_address(without_port(ip)) {
                return Some(Self {
                    vhost: "-",
                    ip,
                    user: text.rsplit_once(' ')?.1,
                });
            }
        }
    }
}

/// Splits at the first space that does not follow the comma of a list.
fn word(text: &str) -> Option<(&str, &str)> {
    let bytes = text.as_bytes();
    let end = (1..bytes.len()).find(|&at| bytes[at] == b' ' && bytes[at - 1] != b',')?;
    Some((&text[..end], text[end + 1..].trim_ascii_start()))
}

/// The value of `ip`. What is neither an address nor a host name, such as a hash of one, is kept as it is written.
pub(super) fn ip(field: &str) -> Value<'_> {
    match without_port(field) {
        host if is_address(host) || is_host_name(host) => Value::text(host),
        // nginx writes `unix:` for a client on a local socket.
        "" | "-" | "unix:" => Value::NULL,
        _ => {
            warnings::warn(&Subject::NotAnAddress, || Example::new(field));
            Value::text(field)
        }
    }
}

/// The first of a list of addresses, without its port.
fn without_port(field: &str) -> &str {
    let first = field.split_once(',').map_or(field, |(first, _)| first);
    if let Some((inside, _)) = first
        .strip_prefix('[')
        .and_then(|rest| rest.split_once(']'))
    {
        return inside;
    }
    match first.rsplit_once(':') {
        // With more colons it is IPv6, which has a port only if it is no address as it stands.
        Some((host, port))
            if port.parse::<u16>().is_ok()
                && (!host.contains(':') || is_ipv6(host) && !is_ipv6(first)) =>
        {
            host
        }
        _ => first,
    }
}

/// IPv4 is known by its shape, four groups of one to three digits, which the quick reader can test too.
fn is_address(text: &str) -> bool {
    let is_group =
        |group: &[u8]| (1..=3).contains(&group.len()) && group.iter().all(u8::is_ascii_digit);
    let groups = text
        .as_bytes()
        .split(|&byte| byte == b'.')
        .try_fold(0, |count, it| is_group(it).then_some(count + 1));
    groups == Some(4) || is_ipv6(text)
}

/// With or without a zone, as in `fe80::1%eth0`.
fn is_ipv6(text: &str) -> bool {
    text.split_once('%')
        .map_or(text, |(address, _)| address)
        .parse::<std::net::Ipv6Addr>()
        .is_ok()
}

/// Whether `text` is an address that has colons of its own.
pub(super) fn has_colons(text: &str) -> bool {
    text == "unix:"
        || is_ipv6(
            text.strip_prefix('[')
                .and_then(|rest| rest.strip_suffix(']'))
                .unwrap_or(text),
        )
}

fn is_host_name(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_alphabetic())
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'-' | b'_'))
}
