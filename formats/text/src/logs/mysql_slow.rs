//! `mysql_slow`: the slow query log of MySQL, MariaDB and Percona Server.
//!
//! A record is some comments of `Name: value` pairs, the settings that its statement ran with, and the statement.

use super::epoch;
use super::key_slots::KeySlots;
use mrql_input::options::{self, OptionGroups, Options};
use mrql_input::{
    Framing, InputFormat, Lookback, Parser, Reason, RecordFraming, Rows, Scan, Setup, TextFormat,
    lines_from_end,
};
use mrql_schema::typing::{Keys, Known};
use mrql_schema::{Error, Format};
use mrql_storage::InputFile;
use mrql_values::text::{Places, moment, places, split_once};
use mrql_values::{Arena, Type, Value};

pub const MYSQL_SLOW: Format = Format("mysql_slow");

const TIME: &str = "# Time: ";
const ACCOUNT: &str = "# User@Host: ";
const TIMINGS: &str = "# Query_time: ";
const OWN: [&str; 6] = ["time", "user", "host", "ip", "message", "line"];

pub struct MysqlSlow;

impl InputFormat for MysqlSlow {
    fn name(&self) -> Format {
        MYSQL_SLOW
    }

    fn options(&self) -> OptionGroups {
        &[options::TEXT, options::SPELLED]
    }

    fn keys(&self) -> Keys {
        Keys::Text
    }

    /// The general query log has the same banner, and a document may quote a record or two.
    fn recognises(&self, head: &str) -> bool {
        let lines = || head.lines().filter(|line| !line.trim_ascii().is_empty());
        let records = lines().filter(|line| line.starts_with(TIMINGS)).count();
        match lines().find(|line| !is_in_banner(line)) {
            Some(first) => {
                records
                    > if starts_record(first.as_bytes()) {
                        0
                    } else {
                        4
                    }
            }
            None => lines()
                .next()
                .is_some_and(|line| starts_banner(line.as_bytes())),
        }
    }

    fn columns(&self, _: &mut Setup) -> Result<Vec<Known>, Error> {
        let column = |name| match name {
            "time" => Known::fixed(name, Type::Time),
            "line" => Known::fixed(name, Type::Text).hide(),
            _ => Known::fixed(name, Type::Text),
        };
        Ok(OWN.map(column).into())
    }
}

impl TextFormat for MysqlSlow {
    fn parser(&self, scan: &Scan) -> Box<dyn Parser> {
        Box::new(SlowLogParser {
            own: OWN.map(|name| scan.slot(name)),
            slots: KeySlots::new(scan, &OWN),
        })
    }

    fn framing(&self, _: &Options) -> Framing {
        Framing::Records(Box::new(SlowLogFraming))
    }
}

#[inline(always)]
fn is_time(line: &[u8]) -> bool {
    line.starts_with(TIME.as_bytes()) && line.get(TIME.len()).is_some_and(u8::is_ascii_digit)
}

/// The server prints three lines whenever it opens the file.
#[inline(always)]
fn starts_banner(line: &[u8]) -> bool {
    line.trim_ascii_end().ends_with(b"started with:")
        && memchr::memmem::find(line, b", Version: ").is_some()
}

fn is_in_banner(line: &str) -> bool {
    starts_banner(line.as_bytes())
        || line
            .get(..9)
            .is_some_and(|start| start.eq_ignore_ascii_case("Tcp port:"))
        || line
            .split_ascii_whitespace()
            .eq(["Time", "Id", "Command", "Argument"])
}

/// Whether `line` ends the statement before it. MariaDB writes a time only when the second has changed.
#[inline(always)]
fn starts_record(line: &[u8]) -> bool {
    is_time(line) || line.starts_with(ACCOUNT.as_bytes()) || starts_banner(line)
}

struct SlowLogFraming;

impl RecordFraming for SlowLogFraming {
    fn joins_lines(&self) -> bool {
        true
    }

    fn starts_record(&self, line: &[u8], _: &InputFile) -> bool {
        starts_record(line)
    }

    fn lookback(&self) -> Lookback {
        Lookback::Lines(1)
    }

    /// The account that follows a time belongs to its record.
    fn may_cut_after(&self, before: &[u8], lines: &[u8], _: &InputFile) -> bool {
        let mut earlier = lines_from_end(lines).chain(lines_from_end(before));
        earlier.next().is_none_or(|(_, line)| !is_time(line))
    }
}

/// The lines of a chunk, of which the first can be looked at before it is taken.
struct Lines<'a> {
    /// From the first record of the batch on.
    text: &'a str,
    ends: Places<'a>,
    line: &'a str,
    /// Where `line` and the one after it start.
    at: usize,
    next: usize,
}

impl<'a> Lines<'a> {
    fn new(text: &'a str) -> Self {
        let mut lines = Self {
            text,
            ends: places(text, b'\n'),
            line: "",
            at: 0,
            next: 0,
        };
        lines.take();
        lines
    }

    #[inline(always)]
    fn take(&mut self) -> &'a str {
        let end = self.ends.next().unwrap_or(self.text.len());
        self.at = self.next;
        self.next = self.text.len().min(end + 1);
        let line = &self.text[self.at..end];
        std::mem::replace(&mut self.line, line.strip_suffix('\r').unwrap_or(line))
    }

    #[inline(always)]
    fn take_if(&mut self, test: impl Fn(&str) -> bool) -> Option<&'a str> {
        (self.at < self.text.len() && test(self.line)).then(|| self.take())
    }

    /// Takes all up to the next record.
    #[inline(always)]
    fn take_rest(&mut self) -> &'a str {
        let start = self.at;
        while self
            .take_if(|line| !starts_record(line.as_bytes()))
            .is_some()
        {}
        &self.text[start..self.at]
    }
}

struct SlowLogParser {
    own: [Option<usize>; OWN.len()],
    slots: KeySlots,
}

impl SlowLogParser {
    fn read<'a>(&self, lines: &mut Lines<'a>, rows: &mut Rows<'a>) -> Result<(), Reason> {
        let [time_slot, account_slots @ .., message_slot, line_slot] = self.own;
        let arena = rows.arena;
        let start = lines.at;
        let mut logged_at = None;
        while let Some(line) = lines.take_if(|line| is_time(line.as_bytes())) {
            logged_at = Some(&line[TIME.len()..]);
        }
        if let Some(line) = lines.take_if(|line| line.starts_with(ACCOUNT)) {
            let rest = &line[ACCOUNT.len()..];
            let (account, pairs) = rest.split_at(places(rest, b']').last().unwrap_or(0));
            if account_slots != [None; 3] {
                for (slot, part) in account_slots.into_iter().zip(parts_of_account(account)) {
                    rows.offer(slot, || text_or_null(part, arena));
                }
            }
            self.read_pairs(pairs, rows);
        }
        let mut has_timings = false;
        let is_comment = |line: &str| {
            line.starts_with('#')
                && !starts_record(line.as_bytes())
                && !line.starts_with("# administrator command")
        };
        while let Some(line) = lines.take_if(is_comment) {
            has_timings |= line.starts_with(TIMINGS);
            if !line.starts_with("# explain:") {
                self.read_pairs(line, rows);
            }
        }
        let is_setting =
            |line: &str, start: &str| line.starts_with(start) && !starts_record(line.as_bytes());
        let database = lines.take_if(|line| is_setting(line, "use "));
        let settings = lines.take_if(|line| {
            is_setting(line, "SET timestamp=")
                || is_setting(line, "SET ") && line.contains(",timestamp=")
        });
        let statement = lines.take_rest();
        if !has_timings {
            return Err("expected the comments of a slow query, with `# Query_time:`".into());
        }
        rows.offer(time_slot, || {
            // An older time is local, and in whole seconds.
            let iso = logged_at.and_then(|text| moment::rfc3339(text.trim_ascii_end().as_bytes()));
            let set = || epoch::time(settings?.rsplit_once('=')?.1.trim_end_matches([';', ' ']));
            iso.or_else(set).unwrap_or_default()
        });
        rows.offer(message_slot, || match statement {
            "" => text_or_null(database.unwrap_or(""), arena),
            _ => text_or_null(statement, arena),
        });
        let record = &lines.text[start..lines.at];
        rows.offer(line_slot, || text_or_null(record, arena));
        Ok(())
    }

    /// Reads such as `Thread_id: 3  Schema:   QC_hit: No`, in which a value may be missing.
    #[inline(always)]
    fn read_pairs<'a>(&self, line: &'a str, rows: &mut Rows<'a>) {
        let bytes = line.as_bytes();
        for colon in places(line, b':') {
            if !self.slots.may_want(bytes, colon)
                || bytes.get(colon + 1).is_some_and(|next| *next != b' ')
            {
                continue;
            }
            let start = bytes[..colon]
                .iter()
                .rposition(|byte| *byte == b' ')
                .map_or(0, |space| space + 1);
            let key = &line[start..colon];
            if key.starts_with(|first: char| first.is_ascii_alphabetic()) {
                self.slots.offer(key, rows, |_| {
                    let rest = line[colon + 1..].trim_ascii_start();
                    let word = split_once(rest, b' ').map_or(rest, |(word, _)| word);
                    if word.ends_with(':') { "" } else { word }
                });
            }
        }
    }
}

/// The user, the host and the address in `ann[ann] @ web-1 [10.0.0.4`. The name in brackets is the one that the client gave.
fn parts_of_account(account: &str) -> [&str; 3] {
    let at = places(account, b'@')
        .filter(|at| account[..*at].ends_with("] "))
        .last();
    let Some((names, place)) = at.map(|at| (&account[..at - "] ".len()], &account[at + 1..]))
    else {
        return [""; 3];
    };
    let (host, ip) = split_once(place, b'[').unwrap_or_default();
    [
        split_once(names, b'[').map_or("", |(_, user)| user),
        host,
        ip,
    ]
}

/// `text` without the spaces around it, and with line feeds for its line ends.
fn text_or_null<'a>(text: &'a str, arena: &'a Arena) -> Value<'a> {
    match text.trim_ascii() {
        "" => Value::NULL,
        text if split_once(text, b'\r').is_some() => {
            Value::text(arena.alloc_str(&text.replace("\r\n", "\n")))
        }
        text => Value::text(text),
    }
}

impl Parser for SlowLogParser {
    fn parse(&mut self, rows: &mut Rows<'_>) {
        let origin = rows.at;
        let mut lines = Lines::new(&rows.text[origin..]);
        while rows.wants_more() {
            let line = lines.line;
            let is_between_records = if line.starts_with('#') {
                starts_banner(line.as_bytes())
            } else {
                line.trim_ascii().is_empty() || is_in_banner(line)
            };
            if is_between_records {
                lines.take();
                rows.at = origin + lines.at;
            } else {
                let outcome = self.read(&mut lines, rows);
                rows.close(origin + lines.at, outcome);
            }
        }
    }
}
