//! The values of the `level` column, and the ways in which programs spell them.

/// How serious a record is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Severity {
    Trace,
    Debug,
    Info,
    Notice,
    Warn,
    Error,
    Fatal,
}

use Severity::*;

impl Severity {
    /// The values of the column, from the least serious on.
    pub const NAMES: [&str; 7] = ["trace", "debug", "info", "notice", "warn", "error", "fatal"];

    /// Its value in the column.
    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    /// Whether `text` is one of [`NAMES`](Self::NAMES).
    #[inline]
    pub fn is_name(text: &str) -> bool {
        Self::NAMES.contains(&text)
    }

    /// A word that names a level in any letter case.
    #[inline]
    pub fn of_word(word: &str) -> Option<Self> {
        let mut lower = [0; "informational".len()];
        let lower = lower.get_mut(..word.len())?;
        lower
            .iter_mut()
            .zip(word.bytes())
            .for_each(|(place, byte)| *place = byte.to_ascii_lowercase());
        Some(match &*lower {
            b"trace" | b"trce" | b"trac" | b"trc" | b"finest" | b"finer" | b"verbose" | b"vrb"
            | b"silly" => Trace,
            [b't', b'r', b'a', b'c', b'e', b'1'..=b'8'] => Trace,
            b"debug"
            | b"dbug"
            | b"debu"
            | b"debg"
            | b"dbg"
            | [b'd', b'e', b'b', b'u', b'g', b'1'..=b'5'] => Debug,
            b"info" | b"inf" | b"information" | b"informational" => Info,
            b"notice" | b"noti" | b"ntc" => Notice,
            b"warn" | b"warning" | b"warni" | b"wrn" => Warn,
            b"error" | b"erro" | b"eror" | b"err" | b"severe" => Error,
            b"fatal" | b"fata" | b"ftl" | b"critical" | b"criti" | b"crit" | b"crt" | b"alert" => {
                Fatal
            }
            b"emerg" | b"emergency" | b"panic" | b"pani" | b"dpanic" => Fatal,
            _ => return None,
        })
    }

    /// A word, one of syslog's priorities, or one of pino's numbers.
    #[inline]
    pub fn of_text(text: &str) -> Option<Self> {
        Self::of_word(text).or_else(|| match (text.parse::<u8>(), text.as_bytes()) {
            (Ok(priority @ 0..=7), _) => Some(Self::of_priority(priority)),
            (Ok(number @ 10..=60), _) => {
                Some([Trace, Debug, Info, Warn, Error, Fatal][usize::from(number / 10 - 1)])
            }
            (_, [letter]) => Self::of_letter(*letter),
            _ => Self::of_common_word(text),
        })
    }

    /// The same, but no number.
    pub fn of_name(text: &str) -> Option<Self> {
        Self::of_text(text).filter(|_| {
            !text.ends_with(|c: char| c.is_ascii_digit()) || Self::of_word(text).is_some()
        })
    }

    /// A common word that is a level to some programs, in just this letter case.
    pub fn of_common_word(word: &str) -> Option<Self> {
        match word {
            "FINE" | "CONFIG" => Some(Debug),
            "LOG" | "SUCCESS" | "Note" | "System" => Some(Info),
            "Default" => Some(Notice),
            "fail" | "Fault" => Some(Error),
            _ => None,
        }
    }

    /// An initial, as glog and logcat write it.
    pub fn of_letter(letter: u8) -> Option<Self> {
        Some(match letter {
            b'V' | b'T' => Trace,
            b'D' => Debug,
            b'I' => Info,
            b'N' => Notice,
            b'W' => Warn,
            b'E' => Error,
            b'F' | b'C' | b'A' => Fatal,
            _ => return None,
        })
    }

    /// A mark of Redis, with the level that Redis gives it in syslog.
    pub fn of_symbol(symbol: u8) -> Option<Self> {
        Some(match symbol {
            b'.' => Debug,
            b'-' => Info,
            b'*' => Notice,
            b'#' => Warn,
            _ => return None,
        })
    }

    /// The last three bits of a syslog priority.
    pub fn of_priority(priority: u8) -> Self {
        [Fatal, Fatal, Fatal, Error, Warn, Notice, Info, Debug][usize::from(priority & 7)]
    }
}
