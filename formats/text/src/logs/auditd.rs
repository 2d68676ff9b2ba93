//! `auditd`: the records of Linux's audit log, raw or enriched.

use super::hex::hex_byte;
use super::key_slots::KeySlots;
use super::{envelope, epoch};
use mrql_input::options::{self, OptionGroups};
use mrql_input::{
    InputFormat, Parser, Reason, Rows, Scan, Setup, TextFormat, escape_invalid_bytes, most_lines,
};
use mrql_schema::typing::{Keys, Known};
use mrql_schema::{Error, Format};
use mrql_values::text::{places, split_once};
use mrql_values::{Arena, Type, Value};

pub const AUDITD: Format = Format("auditd");

/// In an enriched log, the names of users and calls follow this byte.
const ENRICHMENT: u8 = 0x1d;

/// What the kernel says of the sender of a message, and the columns for what the message itself says under those keys.
const SENDER: [(&str, &str); 5] = [
    ("pid", "pid_2"),
    ("uid", "uid_2"),
    ("auid", "auid_2"),
    ("ses", "ses_2"),
    ("subj", "subj_2"),
];

/// The keys whose text is in quotes, or else in hex because it has a space or a special character.
const ENCODED: [&str; 24] = [
    "acct",
    "cgroup",
    "cmd",
    "comm",
    "cwd",
    "data",
    "device",
    "dir",
    "exe",
    "file",
    "grp",
    "info",
    "key",
    "name",
    "new_group",
    "ocomm",
    "operation",
    "path",
    "proctitle",
    "profile",
    "root_dir",
    "sw",
    "vm",
    "watch",
];

pub struct Auditd;

impl InputFormat for Auditd {
    fn name(&self) -> Format {
        AUDITD
    }

    fn options(&self) -> OptionGroups {
        &[options::TEXT, options::SPELLED]
    }

    fn keys(&self) -> Keys {
        Keys::Text
    }

    fn recognises(&self, head: &str) -> bool {
        let is_record = |line: &str| Record::of(line).is_some();
        most_lines(head, |line| is_record(line) || is_divider(line)) && head.lines().any(is_record)
    }

    fn columns(&self, setup: &mut Setup) -> Result<Vec<Known>, Error> {
        let mut columns = vec![
            Known::fixed("time", Type::Time),
            Known::fixed("serial", Type::Int),
            Known::fixed("type", Type::Text),
            Known::fixed("message", Type::Text).hide(),
        ];
        // The first rows of such a key may all look like numbers, as the hex `7e10` does.
        if let Some(file) = setup.files.iter().find(|file| file.size() != Some(0)) {
            let head = envelope::head(file, &setup.options, 1)?;
            for key in places(&head, b'=').filter_map(|equals| key_before(&head, equals)) {
                if is_text(key) && columns.iter().all(|known| known.name != key) {
                    columns.push(Known::fixed(key, Type::Text));
                }
            }
        }
        Ok(columns)
    }
}

/// Whether the values of `key` are hex or free text.
fn is_text(key: &str) -> bool {
    let is_argument = key
        .strip_prefix('a')
        .is_some_and(|it| it.parse::<u32>().is_ok());
    is_argument
        || ENCODED.contains(&key)
        || matches!(key, "arch" | "saddr")
        || key.starts_with("cap_")
}

const OWN: [&str; 4] = ["time", "serial", "type", "message"];

impl TextFormat for Auditd {
    fn parser(&self, scan: &Scan) -> Box<dyn Parser> {
        Box::new(AuditParser {
            own: OWN.map(|name| scan.slot(name)),
            slots: KeySlots::new(scan, &OWN),
        })
    }
}

/// Whether `line` is one of the two that `ausearch` prints before each event.
fn is_divider(line: &str) -> bool {
    line.starts_with("time->") || line.trim_ascii_end() == "----"
}

/// `[node=NAME ]type=TYPE msg=audit(TIME:SERIAL): BODY`
struct Record<'a> {
    node: Option<&'a str>,
    kind: &'a str,
    time: Value<'static>,
    serial: i64,
    body: &'a str,
}

impl<'a> Record<'a> {
    #[inline(always)]
    fn of(mut line: &'a str) -> Option<Self> {
        let mut node = None;
        if let Some(rest) = line.strip_prefix("node=") {
            let name;
            (name, line) = split_once(rest, b' ')?;
            node = Some(name);
        }
        let (kind, rest) = split_once(line.strip_prefix("type=")?, b' ')?;
        let (time, rest) = split_once(rest.strip_prefix("msg=audit(")?, b':')?;
        let (serial, body) = split_once(rest, b')')?;
        Some(Self {
            node,
            kind,
            time: epoch::time(time)?,
            serial: serial.parse().ok()?,
            body: body.strip_prefix(':').unwrap_or(body).trim_ascii_start(),
        })
    }
}

struct AuditParser {
    own: [Option<usize>; 4],
    slots: KeySlots,
}

/// Whether `byte` stands between pairs.
#[inline(always)]
fn is_gap(byte: u8) -> bool {
    matches!(byte, b' ' | b'\'' | ENRICHMENT)
}

impl AuditParser {
    fn read<'a>(&self, line: &'a str, rows: &mut Rows<'a>) -> Result<(), Reason> {
        let record = Record::of(line).ok_or("expected `type=… msg=audit(…):`")?;
        let [time, serial, kind, message] = self.own;
        rows.offer(time, || record.time);
        rows.offer(serial, || Value::int(record.serial));
        rows.offer(kind, || Value::text(record.kind));
        rows.offer(message, || {
            Value::text(split_once(record.body, ENRICHMENT).map_or(record.body, |(raw, _)| raw))
        });
        if let Some(node) = record.node {
            self.slots.offer("node", rows, |_| node);
        }
        if record.kind.ends_with("AVC")
            && let Some((result, permissions)) = decision(record.body)
        {
            self.slots.offer("seresult", rows, |_| result);
            self.slots.offer("seperms", rows, |_| permissions);
        }
        self.read_pairs(&record, rows)
    }

    /// Goes from one `=` to the next, and looks at the pair around it only if its key may matter.
    #[inline(always)]
    fn read_pairs<'a>(&self, record: &Record<'a>, rows: &mut Rows<'a>) -> Result<(), Reason> {
        let body = record.body;
        let bytes = body.as_bytes();
        let mut closed_at = 0;
        let mut is_in_message = false;
        for equals in places(body, b'=') {
            if equals < closed_at {
                continue;
            }
            let mut quoted = None;
            match bytes.get(equals + 1) {
                Some(b'"') => {
                    let (text, _) =
                        split_once(&body[equals + 2..], b'"').ok_or("a quote is never closed")?;
                    closed_at = equals + 2 + text.len();
                    quoted = Some(text);
                }
                Some(b'\'') if body[..equals].ends_with("msg") => {
                    is_in_message = true;
                    continue;
                }
                _ => {}
            }
            if self.slots.may_want(bytes, equals)
                && let Some(mut key) = key_before(body, equals)
            {
                if is_in_message
                    && let Some((_, other)) = SENDER.iter().find(|(own, _)| *own == key)
                {
                    key = other;
                }
                self.slots.offer(key, rows, |arena| {
                    quoted
                        .unwrap_or_else(|| bare_value(key, &body[equals + 1..], record.kind, arena))
                });
            }
        }
        Ok(())
    }
}

/// The key of the `=` at `equals`, unless that is a part of a value.
fn key_before(body: &str, equals: usize) -> Option<&str> {
    let gap = body[..equals]
        .bytes()
        .rposition(|byte| is_gap(byte) || byte == b'(');
    let key = &body[gap.map_or(0, |gap| gap + 1)..equals];
    let is_key = key
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"_-.[]".contains(&byte));
    (is_key && !key.is_empty()).then_some(key)
}

/// The value of `key` that starts `rest` and has no quotes. It is empty if it is unknown.
fn bare_value<'a>(key: &str, rest: &'a str, kind: &str, arena: &'a Arena) -> &'a str {
    // The parts of an enriched socket address are pairs too.
    if let Some((parts, _)) = rest.strip_prefix("{ ").and_then(|it| it.split_once(" }")) {
        return parts;
    }
    let mut text = &rest[..rest.bytes().position(is_gap).unwrap_or(rest.len())];
    if key == "op" {
        // As in `op=adding group to /etc/group id=7`, it runs up to the next key.
        let end = rest
            .find(['=', '\'', ENRICHMENT as char])
            .unwrap_or(rest.len());
        let words = &rest[..end];
        text = match rest[end..].starts_with('=') {
            true => words.rsplit_once(' ').map_or(text, |(words, _key)| words),
            false => words.trim_ascii_end(),
        };
    } else if !text.contains('(') {
        // Older releases of PAM write `(hostname=h, addr=a, res=failed)`.
        text = text.trim_end_matches([',', ')']);
    }
    let is_argument =
        || kind == "EXECVE" && key.starts_with('a') && key != "argc" && !key.ends_with("_len");
    match text {
        "?" | "(null)" => "",
        _ if ENCODED.contains(&key) || is_argument() => decoded(text, arena).unwrap_or(text),
        _ => text,
    }
}

/// The text that `hex` stands for. NUL parts the arguments of a command, and 1 the keys of several rules.
fn decoded<'a>(hex: &str, arena: &'a Arena) -> Option<&'a str> {
    let (pairs, []) = hex.as_bytes().as_chunks() else {
        return None;
    };
    let byte = |pair: &[u8; 2]| hex_byte(*pair).map(|byte| if byte <= 1 { b' ' } else { byte });
    let bytes: Vec<u8> = pairs.iter().map(byte).collect::<Option<_>>()?;
    Some(arena.alloc_str(&escape_invalid_bytes(&bytes, "\\")))
}

/// The result and the permissions in SELinux's `avc:  denied  { read write } for …`. `auparse` gives them their names.
fn decision(body: &str) -> Option<(&str, &str)> {
    let (result, rest) = body.split_once("avc: ")?.1.split_once('{')?;
    Some((result.trim_ascii(), rest.split_once('}')?.0.trim_ascii()))
}

impl Parser for AuditParser {
    fn parse(&mut self, rows: &mut Rows<'_>) {
        rows.take_lines(is_divider, |rows, line| self.read(line, rows));
    }
}
