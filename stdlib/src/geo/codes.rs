//! Codes of two capital letters as small numbers, which are the keys of one dictionary.

use mrql_values::{Array, DictionaryId, Kind, Slots, TextView};
use std::sync::LazyLock;

const COUNT: usize = 26 * 26;

/// The key of a null. It follows those of the codes.
pub const NULL_KEY: u32 = COUNT as u32;

/// `AAABAC..ZZ`: codes point into this, so a result needs no copy.
static LETTERS: &str = {
    const PAIRS: [[u8; 2]; COUNT] = {
        let mut pairs = [[0; 2]; COUNT];
        let mut index = 0;
        while index < pairs.len() {
            pairs[index] = [b'A' + (index / 26) as u8, b'A' + (index % 26) as u8];
            index += 1;
        }
        pairs
    };
    match str::from_utf8(PAIRS.as_flattened()) {
        Ok(letters) => letters,
        Err(_) => unreachable!(),
    }
};

/// The key of `name`, if it is a code.
pub fn key(name: &str) -> Option<u32> {
    match *name.as_bytes() {
        [first @ b'A'..=b'Z', second @ b'A'..=b'Z'] => {
            Some(26 * u32::from(first - b'A') + u32::from(second - b'A'))
        }
        _ => None,
    }
}

/// The code of `key`.
#[inline(always)]
pub fn text(key: u32) -> &'static str {
    &LETTERS[2 * key as usize..][..2]
}

/// The column of the codes with these keys. Later steps then work once for each country, and not for each row.
pub fn column(keys: &[u32]) -> Array<'_> {
    static VALIDITY: [u8; COUNT / 8 + 1] = {
        let mut bits = [u8::MAX; COUNT / 8 + 1];
        bits[COUNT / 8] ^= 1 << (COUNT % 8);
        bits
    };
    static DICTIONARY: LazyLock<(DictionaryId, Vec<TextView<'static>>)> = LazyLock::new(|| {
        let texts = (0..NULL_KEY).map(text).chain([""]);
        (DictionaryId::unique(), texts.map(TextView::new).collect())
    });
    let (id, texts) = &*DICTIONARY;
    Array::new(Kind::Text, Slots::Texts(texts), Some(&VALIDITY)).as_dictionary(*id, keys)
}
