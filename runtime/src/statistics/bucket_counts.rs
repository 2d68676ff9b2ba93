//! How a count for each bucket is written in a history: as one string, in which each has as many hex digits as the
//! largest. Every run reads and writes several, and a list of numbers, as version 1 has, takes ten times as long.

use crate::partition::BUCKETS;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub fn serialize<S: Serializer>(counts: &[u64], serializer: S) -> Result<S::Ok, S::Error> {
    if counts.len() != BUCKETS || !serializer.is_human_readable() {
        return counts.serialize(serializer);
    }
    let width = counts.iter().fold(1, |all, count| all | count).ilog(16) as usize + 1;
    let mut digits = vec![0; BUCKETS * width];
    for (digits, count) in digits.chunks_exact_mut(width).zip(counts) {
        for (place, digit) in digits.iter_mut().rev().enumerate() {
            *digit = b"0123456789abcdef"[(count >> (4 * place)) as usize % 16];
        }
    }
    serializer.serialize_str(str::from_utf8(&digits).expect("digits are ASCII"))
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u64>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Written {
        Digits(String),
        List(Vec<u64>),
    }

    if !deserializer.is_human_readable() {
        return Vec::deserialize(deserializer);
    }
    match Written::deserialize(deserializer)? {
        Written::List(counts) => Ok(counts),
        Written::Digits(digits) => parse(digits.as_bytes())
            .ok_or_else(|| D::Error::custom("the counts of buckets are not whole")),
    }
}

fn parse(digits: &[u8]) -> Option<Vec<u64>> {
    /// By byte, the value of a digit, or else 16. A table takes no branch between figures and letters.
    static VALUES: [u8; 256] = {
        let mut values = [16; 256];
        let mut value = 0;
        while value < 16 {
            values[b"0123456789abcdef"[value] as usize] = value as u8;
            value += 1;
        }
        values
    };
    let width = digits.len() / BUCKETS;
    let value = |digit: &u8| u64::from(VALUES[usize::from(*digit)]);
    let is_whole = (1..=16).contains(&width)
        && digits.len() == width * BUCKETS
        && digits.iter().fold(0, |all, digit| all | value(digit)) < 16;
    let count = |digits: &[u8]| digits.iter().fold(0, |count, it| count << 4 | value(it));
    is_whole.then(|| digits.chunks_exact(width).map(count).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json, value};

    #[test]
    fn counts_of_any_size_come_back_and_damage_is_noticed() {
        for largest in [0, 15, 16, 70_000, u64::MAX] {
            let counts = Vec::from_iter((0..BUCKETS as u64).map(|at| largest / (at + 1)));
            let written = serialize(&counts, value::Serializer).unwrap();
            assert_eq!(deserialize(&written).unwrap(), counts);
            assert_eq!(deserialize(json!(counts)).unwrap(), counts);
            let digits = written.as_str().unwrap();
            for damaged in [&digits[1..], &format!("x{}", &digits[1..]), ""] {
                assert!(deserialize(Value::from(damaged)).is_err());
            }
        }
    }

    #[test]
    fn version_2_writes_the_highest_digit_first() {
        let digits = format!("01a{}100", "000".repeat(BUCKETS - 2));
        let counts = deserialize(Value::from(digits)).unwrap();
        assert_eq!([counts[0], counts[1], counts[BUCKETS - 1]], [26, 0, 256]);
    }
}
