//! What stands before a record's time.

use super::field::{Field, Fields};
use mrql_values::text::stamp::Stamp;
use serde::{Deserialize, Serialize};

const LONGEST_PREFIX: usize = 6;

/// One item of a prefix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum PrefixItem {
    /// The bracket or quote that the time stands in, or marks such as `###`.
    Open,
    /// A capital with a digit directly after it, as in glog's `I0302`.
    Letter,
    /// A name and its `=` or `:`, with no space after that.
    Key,
    /// The number of a process or a thread and its `:`, with no space after that.
    Id,
    Word,
    Group,
}

impl PrefixItem {
    /// Takes such an item, and the separators after it, off `fields`.
    #[inline]
    pub fn take<'a>(self, fields: &mut Fields<'a>) -> Option<Field<'a>> {
        let start = fields.at;
        let bytes = fields.rest().as_bytes();
        let (length, mark) = match (self, bytes) {
            (Self::Open, [b'[' | b'(' | b'<' | b'{' | b'"' | b'#' | b'*' | b'>', ..]) => {
                let marks = bytes
                    .iter()
                    .take_while(|byte| b"#*>".contains(byte))
                    .count();
                (
                    0,
                    marks
                        + usize::from(
                            bytes
                                .get(marks)
                                .is_some_and(|byte| b"[(<{\"".contains(byte)),
                        ),
                )
            }
            (Self::Letter, [b'A'..=b'Z', b'0'..=b'9', ..]) => (1, 0),
            (Self::Key, [first, ..]) if first.is_ascii_alphabetic() => {
                let length = bytes
                    .iter()
                    .take_while(|it| it.is_ascii_alphanumeric() || b"_./-".contains(it))
                    .count();
                matches!(bytes[length..], [b'=' | b':', next, ..] if next != b' ')
                    .then_some((length, 1))?
            }
            (Self::Id, [b'0'..=b'9', ..]) => {
                let length = bytes
                    .iter()
                    .take_while(|byte| byte.is_ascii_digit())
                    .count();
                matches!(bytes[length..], [b':', b'0'..=b'9', ..]).then_some((length, 1))?
            }
            (Self::Word | Self::Group, _) => {
                let field = fields
                    .next()
                    .filter(|field| field.is_group == (self == Self::Group))?;
                fields.skip_separators();
                return Some(field);
            }
            _ => return None,
        };
        fields.at += length + mark;
        fields.skip_separators();
        Some(Field::word(fields.line, start, start + length))
    }
}

/// The items before the first stamp that `parse` finds near the start of `line`, and that stamp.
pub(super) fn discover<'a>(
    line: &'a str,
    parse: &dyn Fn(&'a str) -> Option<Stamp>,
) -> Option<(Vec<PrefixItem>, Stamp)> {
    let mut fields = Fields::new(line);
    let mut prefix = Vec::new();
    fields.skip_separators();
    while prefix.len() <= LONGEST_PREFIX {
        // The ways into the next field, which may hold the stamp.
        let ways_in: [&[PrefixItem]; 11] = [
            &[],
            &[PrefixItem::Letter],
            &[PrefixItem::Key],
            &[PrefixItem::Key, PrefixItem::Key],
            &[PrefixItem::Key, PrefixItem::Open],
            &[PrefixItem::Open],
            &[PrefixItem::Open, PrefixItem::Letter],
            &[PrefixItem::Open, PrefixItem::Word],
            &[PrefixItem::Open, PrefixItem::Key],
            &[PrefixItem::Id],
            &[PrefixItem::Open, PrefixItem::Id, PrefixItem::Id],
        ];
        for items in ways_in {
            let mut inside = fields;
            let has_stamp = items.iter().all(|item| item.take(&mut inside).is_some());
            let has_left = items.first() == Some(&PrefixItem::Open)
                && line[fields.at..inside.at].contains([']', ')', '>']);
            if let Some(stamp) = (has_stamp && !has_left)
                .then(|| parse(inside.rest()))
                .flatten()
            {
                return Some(([&prefix, items].concat(), stamp));
            }
        }
        prefix.push(if fields.next()?.is_group {
            PrefixItem::Group
        } else {
            PrefixItem::Word
        });
        fields.skip_separators();
    }
    None
}
