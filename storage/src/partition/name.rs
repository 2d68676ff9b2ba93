//! The name of a partition's folder, as Hive and Spark spell it.

use percent_encoding::percent_decode_str;

const NULL: &str = "__HIVE_DEFAULT_PARTITION__";
/// DuckDB's spelling of null.
const NULL_WORD: &str = "NULL";
/// What Spark escapes, besides control characters. It leaves the rest of Unicode as it is, and cannot read it escaped.
const ESCAPED: &str = "\"#%'*/:=?\\{[]^";

/// A name `key=value`, decoded.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct FolderName {
    pub key: String,
    pub value: Option<String>,
}

impl FolderName {
    pub fn parse(name: &str) -> Option<Self> {
        let (key, value) = name.split_once('=').filter(|(key, _)| !key.is_empty())?;
        Some(Self {
            key: decode(key),
            value: (value != NULL && value != NULL_WORD).then(|| decode(value)),
        })
    }
}

/// DuckDB and pyarrow escape the bytes of UTF-8. To Spark, each escape is a character of Latin-1.
fn decode(text: &str) -> String {
    match percent_decode_str(text).decode_utf8() {
        Ok(decoded) => decoded.into_owned(),
        Err(_) => percent_decode_str(text).map(char::from).collect(),
    }
}

/// Appends `key=value`, which is always one name that a listing shows.
pub fn write_name(key: &str, value: Option<&str>, out: &mut String) {
    escape(key, out, |key| key.starts_with(['.', '~']));
    out.push('=');
    match value {
        None => out.push_str(NULL),
        // DuckDB takes the word for a null in any letter case.
        Some(value) => escape(value, out, |value| {
            value == NULL || value.eq_ignore_ascii_case(NULL_WORD)
        }),
    }
}

/// Text that `is_special` also has its first character escaped.
fn escape(text: &str, out: &mut String, is_special: impl Fn(&str) -> bool) {
    for (at, character) in text.char_indices() {
        if character.is_ascii_control()
            || ESCAPED.contains(character)
            || (at == 0 && is_special(text))
        {
            out.push_str(percent_encoding::percent_encode_byte(character as u8));
        } else {
            out.push(character);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_is_one_name_that_reads_back() {
        for (value, expected) in [
            ("", "k="),
            ("../x", "k=..%2Fx"),
            ("a b+é", "k=a b+é"),
            ("100%41", "k=100%2541"),
            ("a=b\n", "k=a%3Db%0A"),
            ("NULL", "k=%4EULL"),
            (NULL, "k=%5F_HIVE_DEFAULT_PARTITION__"),
        ] {
            let mut name = String::new();
            write_name("k", Some(value), &mut name);
            assert_eq!(name, expected);
            assert_eq!(
                FolderName::parse(&name).unwrap().value.as_deref(),
                Some(value)
            );
        }
    }

    #[test]
    fn escapes_of_other_writers_are_read() {
        for (name, value) in [
            ("k=%C3%A9%20", "é "),
            ("k=%E9", "é"),
            ("k=5%", "5%"),
            ("k=a=b", "a=b"),
        ] {
            assert_eq!(
                FolderName::parse(name).unwrap().value.as_deref(),
                Some(value)
            );
        }
    }
}
