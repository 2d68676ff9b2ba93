//! The common and combined formats, read plainly.

use super::client::{self, Client};
use super::fields::Standard::*;
use super::fields::{self, Clock, NO_TIME, STAMP_BYTES, Slots};
use super::trailing::{Trailing, UNCLOSED, referrer_and_agent};
use mrql_input::{Reason, Rows, closing_quote};
use mrql_values::Value;

/// From the space before a time's bracket to the request's opening quote.
pub(super) const TIME_BYTES: usize = STAMP_BYTES + 4;

const OVERRUN: &str = "text follows a closing quote";

/// Reads a whole line.
pub(super) fn line<'a>(
    line: &'a str,
    slots: &Slots,
    clock: &mut Clock,
    rows: &mut Rows<'a>,
) -> Result<(), Reason> {
    let bytes = line.as_bytes();
    let quote = memchr::memchr_iter(b'"', bytes)
        .find(|&at| bytes[..at].ends_with(b"] "))
        .ok_or(NO_TIME)?;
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
    let [b' ', b'[', stamp @ .., b']', b' '] = bytes[..quote].last_chunk::<TIME_BYTES>()? else {
        return None;
    };
    clock.read(stamp)
}

/// Reads what stands before the time: `[vhost] ip ident user`.
pub(super) fn client<'a>(text: &'a str, slots: &Slots, rows: &mut Rows<'a>) -> Result<(), Reason> {
    let Client { vhost, ip, user } =
        Client::parse(text).ok_or("expected an address, an ident and a user before the time")?;
    if ip.contains('"') || vhost.contains('"') {
        return Err("expected an address before the time".into());
    }
    slots.set_text(Vhost, vhost, rows);
    rows.offer(slots[Ip], || client::ip(ip));
    slots.set_text(User, if user == "\"\"" { "-" } else { user }, rows);
    Ok(())
}

/// Splits what follows an opening quote at the closing one.
fn quoted(text: &str) -> Result<(&str, &str), Reason> {
    let end = closing_quote(text).ok_or(UNCLOSED)?;
    match text.as_bytes().get(end + 1) {
        None | Some(b' ' | b'\t') => Ok((&text[..end], &text[end + 1..])),
        _ => Err(OVERRUN.into()),
    }
}

/// Reads what follows the request: the status, the size, and the trailing fields.
pub(super) fn response<'a>(
    mut rest: &'a str,
    slots: &Slots,
    rows: &mut Rows<'a>,
) -> Result<(), Reason> {
    let mut number = || {
        let field = rest.strip_prefix(' ').unwrap_or("");
        let word = |byte: &u8| !matches!(byte, b' ' | b'\t');
        let number;
        (number, rest) = field.split_at(field.bytes().take_while(word).count());
        number
    };
    let status = fields::status(number())?;
    let size = fields::size(number())?;
    rows.offer(slots[Status], || status);
    rows.offer(slots[Bytes], || size);
    let arena = rows.arena;
    let mut trailing = bumpalo::collections::Vec::new_in(rows.arena);
    while let Some(field) = Trailing::take(&mut rest)? {
        trailing.push(field);
    }
    if trailing
        .iter()
        .take(2)
        .take_while(|field| field.is_quoted())
        .any(|field| field.overruns())
    {
        return Err(OVERRUN.into());
    }
    let places = referrer_and_agent(&trailing);
    for (column, place) in [Referrer, Agent].into_iter().zip(places) {
        slots.set_text(column, place.map_or("-", |at| trailing[at].text()), rows);
    }
    rows.offer(slots[Extra], || {
        let others = (0..trailing.len()).filter(|at| !places.contains(&Some(*at)));
        let values = others.map(|at| fields::present(fields::unescape(trailing[at].text(), arena)));
        Value::list(bumpalo::collections::Vec::from_iter_in(values, arena).into_bump_slice())
    });
    Ok(())
}
