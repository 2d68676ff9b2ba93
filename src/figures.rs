//! Numbers as people read them.

use mrql_runtime::{Basis, ShuffleProfile};

/// `1,234,567`.
pub fn grouped(number: u64) -> String {
    with_separators(&number.to_string())
}

/// The text of a number, with commas between the thousands of its whole part.
pub fn with_separators(number: &str) -> String {
    let start = usize::from(number.starts_with('-'));
    let digits = number[start..].bytes().take_while(u8::is_ascii_digit);
    let mut text = number.to_owned();
    for place in (1..=digits.count()).rev().step_by(3).skip(1) {
        text.insert(start + place, ',');
    }
    text
}

/// A duration with all its digits: `1.2345 ms`, `1 h 2 min 3.5 s`.
pub fn duration(nanos: i128) -> String {
    const SECOND: u128 = 1_000_000_000;
    let mut rest = nanos.unsigned_abs();
    let mut parts = Vec::new();
    for (seconds, unit) in [(86_400, "d"), (3600, "h"), (60, "min")] {
        if rest >= seconds * SECOND {
            parts.push(format!("{} {unit}", rest / (seconds * SECOND)));
            rest %= seconds * SECOND;
        }
    }
    if rest > 0 || parts.is_empty() {
        let (places, unit) = match nanos.unsigned_abs() {
            1..1000 => (0, "ns"),
            1000..1_000_000 => (3, "µs"),
            1_000_000..SECOND => (6, "ms"),
            _ => (9, "s"),
        };
        let one = 10_u128.pow(places as u32);
        let number = format!("{}.{:0places$}", rest / one, rest % one);
        let number = number.trim_end_matches('0').trim_end_matches('.');
        parts.push(format!("{number} {unit}"));
    }
    format!("{}{}", if nanos < 0 { "-" } else { "" }, parts.join(" "))
}

/// `1 file`, `2 files`.
pub fn counted(number: u64, noun: &str) -> String {
    format!(
        "{} {noun}{}",
        grouped(number),
        if number == 1 { "" } else { "s" }
    )
}

pub fn seconds(seconds: f64) -> String {
    match seconds {
        ..0.01 => format!("{:.2} ms", seconds * 1e3),
        ..1.0 => format!("{:.0} ms", seconds * 1e3),
        _ => format!("{seconds:.2} s"),
    }
}

pub fn bytes(bytes: u64) -> String {
    bytesize::ByteSize(bytes).to_string()
}

pub fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}

/// A time in seconds since 1970, in UTC like all output.
pub fn moment(seconds: u64) -> String {
    jiff::Timestamp::from_second(seconds as i64)
        .map_or_else(|_| seconds.to_string(), |time| time.to_string())
}

/// What a prediction came from, in the words of `--profile`.
pub fn basis(basis: Basis) -> &'static str {
    match basis {
        Basis::History => "history",
        Basis::Sample => "sample",
        Basis::None => "none",
    }
}

/// What the two histograms of a shuffle show.
#[derive(Clone, Copy, PartialEq)]
pub enum Measure {
    Records,
    Time,
}

impl Measure {
    pub const ALL: [Self; 2] = [Self::Records, Self::Time];

    pub fn title(self) -> &'static str {
        match self {
            Self::Records => "Records per reducer",
            Self::Time => "CPU time per reducer",
        }
    }

    pub fn spell(self, load: f64) -> String {
        match self {
            Self::Records => grouped(load.round() as u64),
            Self::Time => seconds(load),
        }
    }

    pub fn loads(self, shuffle: &ShuffleProfile) -> Loads {
        let loads = shuffle.reducers.iter().map(|reducer| match self {
            Self::Records => reducer.rows as f64,
            Self::Time => reducer.cpu_seconds,
        });
        let mut loads: Vec<_> = loads.enumerate().collect();
        loads.sort_by(|(_, left), (_, right)| right.total_cmp(left));
        Loads(loads)
    }
}

/// Each reducer's number and load, busiest first.
pub struct Loads(pub Vec<(usize, f64)>);

impl Loads {
    pub fn busiest(&self) -> f64 {
        self.0.first().map_or(0.0, |(_, load)| *load)
    }

    pub fn total(&self) -> f64 {
        self.0.iter().map(|(_, load)| load).sum()
    }

    pub fn mean(&self) -> f64 {
        self.total() / self.0.len().max(1) as f64
    }

    /// 1 is perfect.
    pub fn busiest_over_mean(&self) -> f64 {
        if self.total() > 0.0 {
            self.busiest() / self.mean()
        } else {
            1.0
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_whole_part_of_a_number_gets_separators() {
        assert_eq!(
            [
                "0",
                "999",
                "-100",
                "-1000",
                "1234567.891011",
                "1e300",
                "inf"
            ]
            .map(with_separators),
            [
                "0",
                "999",
                "-100",
                "-1,000",
                "1,234,567.891011",
                "1e300",
                "inf"
            ]
        );
    }

    #[test]
    fn a_duration_keeps_all_its_digits() {
        assert_eq!(
            [
                0,
                70,
                1_234_567,
                -10_000_000_000,
                3_723_050_000_000,
                86_400_000_000_000
            ]
            .map(duration),
            [
                "0 s",
                "70 ns",
                "1.234567 ms",
                "-10 s",
                "1 h 2 min 3.05 s",
                "1 d"
            ]
        );
    }
}
