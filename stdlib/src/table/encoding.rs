//! Hashes, encodings and the entropy of text.

use crate::Function;
use base64::engine::general_purpose::{GeneralPurpose, GeneralPurposeConfig, PAD_INDIFFERENT};
use base64::{Engine, alphabet};
use md5::Md5;
use mrql_values::Type::{Float, Text};
use mrql_values::{Arena, Value};
use sha2::{Digest, Sha256};

/// Most decoders ignore the spare bits of the last character, so what they accept is accepted here.
const LENIENT: GeneralPurposeConfig = PAD_INDIFFERENT.with_decode_allow_trailing_bits(true);
static STANDARD: GeneralPurpose = GeneralPurpose::new(&alphabet::STANDARD, LENIENT);
static URL_SAFE: GeneralPurpose = GeneralPurpose::new(&alphabet::URL_SAFE, LENIENT);

pub fn functions() -> Vec<Function> {
    vec![
        Function::new("sha256(s)", [Text], Text)
            .strict(|[s], arena| Ok(in_hex(&Sha256::digest(s.as_str()), arena)))
            .about("The SHA-256 hash of the text's UTF-8 bytes, in lower-case hex.")
            .example(r#"left(sha256("abc"), 16)"#, r#""ba7816bf8f01cfea""#),
        Function::new("md5(s)", [Text], Text)
            .strict(|[s], arena| Ok(in_hex(&Md5::digest(s.as_str()), arena)))
            .about("The MD5 hash of the text's UTF-8 bytes, in lower-case hex.")
            .example(r#"md5("abc")"#, r#""900150983cd24fb0d6963f7d28e17f72""#),
        Function::new("base64_decode(s)", [Text], Text)
            .strict(|[s], arena| Ok(base64_decode(s.as_str(), arena).map_or(Value::NULL, Value::text)))
            .about("The text that `s` encodes in standard or URL-safe Base64, padded or not; null if it is neither. Bytes that are not UTF-8 become U+FFFD.")
            .example(r#"base64_decode("Y2Fmw6k=")"#, r#""café""#)
            .example(r#"base64_decode("a b")"#, "null"),
        Function::new("entropy(s)", [Text], Float)
            .strict(|[s], arena| Ok(Value::float(entropy(s.as_str(), arena))))
            .about("The Shannon entropy of the text's characters, in bits for each character; 0 if it is empty.")
            .example(r#"entropy("aabc")"#, "1.5"),
    ]
}

fn in_hex<'a>(bytes: &[u8], arena: &'a Arena) -> Value<'a> {
    let digits = arena.alloc_slice_fill_copy(2 * bytes.len(), 0);
    hex::encode_to_slice(bytes, digits).expect("each byte has two digits");
    Value::text(str::from_utf8(digits).expect("hex digits are ASCII"))
}

fn base64_decode<'a>(text: &str, arena: &'a Arena) -> Option<&'a str> {
    let engine = match memchr::memchr2(b'-', b'_', text.as_bytes()) {
        Some(_) => &URL_SAFE,
        None => &STANDARD,
    };
    let bytes = arena.alloc_slice_fill_copy(base64::decoded_len_estimate(text.len()), 0);
    let length = engine.decode_slice(text, bytes).ok()?;
    let bytes = &bytes[..length];
    Some(str::from_utf8(bytes).unwrap_or_else(|_| {
        bumpalo::collections::String::from_utf8_lossy_in(bytes, arena).into_bump_str()
    }))
}

fn entropy(text: &str, arena: &Arena) -> f64 {
    if text.is_ascii() {
        let mut counts = [0; 128];
        for byte in text.bytes() {
            counts[usize::from(byte)] += 1;
        }
        return entropy_of_counts(counts.into_iter().filter(|count| *count > 0), text.len());
    }
    let mut characters = bumpalo::collections::Vec::from_iter_in(text.chars(), arena);
    characters.sort_unstable();
    let runs = characters.chunk_by(|left, right| left == right);
    entropy_of_counts(runs.map(<[char]>::len), characters.len())
}

/// The `counts` are above zero, and add up to `total`.
fn entropy_of_counts(counts: impl Iterator<Item = usize>, total: usize) -> f64 {
    let shares = counts.map(|count| count as f64 / total as f64);
    shares.map(|share| -share * share.log2()).sum()
}
