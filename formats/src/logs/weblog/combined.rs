//! The common and combined formats, read plainly.

use super::fields::Standard::*;
use super::fields::{self, Clock, NO_TIME, STAMP_BYTES, Slots, UNCLOSED};
use crate::parse::{Reason, Rows, closing_quote};
use mrql_values::Value;

/// From the space before a time's bracket to the request's opening quote.
pub(super) const TIME_BYTES: usize = STAMP_BYTES + 4;

/// Reads a whole line.
pub(super) fn line<'a>(line: &'a str, slots: &Slots, clock: &mut Clock, rows: &mut Rows<'a>) -> Result<(), Reason> {
    let bytes = line.as_bytes();
    let quote = memchr::memchr_iter(b'"', bytes).find(|&at| bytes[..at].ends_with(b"] ")).ok_or(NO_TIME)?;
    let time = time_before(bytes, quote, clock).ok_or(NO_TIME)?;
    rows.offer(slots[Time], || Value::time(time));
    client(&line[..quote - TIME_BYTES], slots, rows)?;
    let (request, rest) = quoted(&line[quote + 1..])?;
    slots.set_request(request, rows);
    response(rest, slots, rows)
}

/// The time in brackets before the request's quote.
#[inline(always)]
pub(super) fn time_before(bytes: &[u8], quote: usize, clock: &mut Clock) -> Option<i64> {
    let [b' ', b'[', stamp @ .., b']', b' '] = bytes[..quote].last_chunk::<TIME_BYTES>()? else { return None };
    clock.read(stamp)
}

/// Reads what stands before the time: `[vhost] ip ident user`.
pub(super) fn client<'a>(text: &'a str, slots: &Slots, rows: &mut Rows<'a>) -> Result<(), Reason> {
    let fields = || {
        let (first, after_first) = word(text.trim_ascii_start())?;
        let (second, after_second) = word(after_first)?;
        Some(match word(after_second) {
            // A user's name may have spaces, and then the dash of the ident comes second.
            Some((third, user)) if second != "-" || third == "-" => (first, second, user),
            _ => ("-", first, after_second),
        })
    };
    let (vhost, ip, user) = fields().ok_or("expected an address, an ident and a user before the time")?;
    if ip.contains('"') || vhost.contains('"') {
        return Err("expected an address before the time".into());
    }
    slots.set_text(Vhost, vhost, rows);
    rows.offer(slots[Ip], || fields::address(ip));
    slots.set_text(User, if user == "\"\"" { "-" } else { user }, rows);
    Ok(())
}

/// Splits at the first space that does not follow the comma of a list.
fn word(text: &str) -> Option<(&str, &str)> {
    let bytes = text.as_bytes();
    let end = (1..bytes.len()).find(|&at| bytes[at] == b' ' && bytes[at - 1] != b',')?;
    Some((&text[..end], text[end + 1..].trim_ascii_start()))
}

/// Splits what follows an opening quote at the closing one.
fn quoted(text: &str) -> Result<(&str, &str), Reason> {
    let end = closing_quote(text).ok_or(UNCLOSED)?;
    match text.as_bytes().get(end + 1) {
        None | Some(b' ' | b'\t') => Ok((&text[..end], &text[end + 1..])),
        _ => Err("text follows a closing quote".into()),
    }
}

/// Reads what follows the request: `status bytes ["referrer" ["agent"]] extra...`.
pub(super) fn response<'a>(mut rest: &'a str, slots: &Slots, rows: &mut Rows<'a>) -> Result<(), Reason> {
    let mut number = || {
        let (field, word) = (rest.strip_prefix(' ').unwrap_or(""), |byte: &u8| !byte.is_ascii_whitespace());
        let number;
        (number, rest) = field.split_at(field.bytes().take_while(word).count());
        number
    };
    let (status, size) = (fields::status(number())?, fields::size(number())?);
    rows.offer(slots[Status], || status);
    rows.offer(slots[Bytes], || size);
    for column in [Referrer, Agent] {
        let Some(field) = rest.strip_prefix(" \"") else { break };
        let text;
        (text, rest) = quoted(field)?;
        slots.set_text(column, text, rows);
    }
    slots.set_extra(rest, rows)
}
