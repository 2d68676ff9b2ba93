//! Where the values go of records that name their own keys in plain text.

use foldhash::HashMap;
use mrql_input::{KeyRules, Rows, Scan};
use mrql_values::{Arena, Value};
use std::borrow::Cow;

/// What a scan makes of a column.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Ignored,
    Wanted(usize),
    /// The schema lacks it, and may have to get it.
    Stray,
}

impl Role {
    /// Gives `value` to the row that is being parsed.
    #[inline(always)]
    pub fn give<'a>(self, column: &str, value: Value<'a>, rows: &mut Rows<'a>) {
        match self {
            Self::Ignored => {}
            Self::Wanted(slot) => rows.set(slot, value),
            Self::Stray => rows.add_stray(rows.arena.alloc_str(column), value),
        }
    }
}

pub(super) struct KeySlots {
    /// Every column that is known or asked for.
    roles: HashMap<String, Role>,
    /// The slots of the keys that are their own columns, which spares those the other rules.
    wanted: HashMap<String, usize>,
    rules: KeyRules,
    /// The columns that the format gives itself. A key of such a name is named as a repeated column is.
    reserved: &'static [&'static str],
    /// By the last letter of each key that matters, a bit for the letter before it. Most keys need no more than that.
    endings: [u32; 32],
    /// By the same letter, a bit for the length of each such key.
    lengths: [u64; 32],
}

/// A letter's place in the alphabet, in either case. Other bytes share those places.
#[inline(always)]
fn letter(byte: u8) -> usize {
    usize::from(byte & 31)
}

impl KeySlots {
    pub fn new(scan: &Scan, reserved: &'static [&'static str]) -> Self {
        let rules = KeyRules::of(scan);
        let mut endings = [if rules.wants_all { u32::MAX } else { 0 }; 32];
        let mut lengths = [if rules.wants_all { u64::MAX } else { 0 }; 32];
        let mut wanted = HashMap::default();
        for (slot, field) in scan.fields.iter().enumerate() {
            let column = field.column.as_str();
            for key in [column, column.strip_suffix("_2").unwrap_or(column)] {
                // In another letter case, such a key may have other bytes, and more of them.
                if !key.is_ascii() {
                    endings = [u32::MAX; 32];
                    lengths = [u64::MAX; 32];
                } else if let [earlier @ .., last] = key.as_bytes() {
                    endings[letter(*last)] |=
                        earlier.last().map_or(u32::MAX, |it| 1 << letter(*it));
                    lengths[letter(*last)] |= 1 << (key.len() % 64);
                }
            }
            if !reserved.contains(&column)
                && rules.column(column) == column
                && scan.slot(column) == Some(slot)
            {
                wanted.insert(column.to_owned(), slot);
            }
        }
        let known = scan.known.iter().map(|known| &known.name);
        let asked = scan.fields.iter().map(|field| &field.column);
        let role = |name: &str| scan.slot(name).map_or(Role::Ignored, Role::Wanted);
        Self {
            roles: HashMap::from_iter(known.chain(asked).map(|name| (name.clone(), role(name)))),
            wanted,
            rules,
            reserved,
            endings,
            lengths,
        }
    }

    /// Whether the key that ends at `end` of `text` may matter. That can be asked before its start is known.
    #[inline(always)]
    pub fn may_want(&self, text: &[u8], end: usize) -> bool {
        match text[..end] {
            [.., before, last] => self.endings[letter(last)] >> letter(before) & 1 == 1,
            _ => true,
        }
    }

    /// The same for a whole key.
    #[inline(always)]
    pub fn may_want_key(&self, key: &str) -> bool {
        let has_length = |last: &u8| self.lengths[letter(*last)] >> (key.len() % 64) & 1 == 1;
        self.may_want(key.as_bytes(), key.len()) && key.as_bytes().last().is_none_or(has_length)
    }

    /// The slot of `key`, if it is asked for under that name.
    #[inline(always)]
    pub fn slot(&self, key: &str) -> Option<usize> {
        self.wanted.get(key).copied()
    }

    #[inline]
    pub fn column<'k>(&self, key: &'k str) -> Cow<'k, str> {
        if self.reserved.contains(&key) {
            format!("{key}_2").into()
        } else {
            self.rules.column(key).into()
        }
    }

    #[inline]
    pub fn role(&self, column: &str) -> Role {
        match self.roles.get(column) {
            Some(role) => *role,
            None if self.rules.wants_all || self.rules.may_be_meant(column) => Role::Stray,
            None => Role::Ignored,
        }
    }

    /// Gives the row that is being parsed the `text` of `key`, if that matters. Empty text is null.
    #[inline(always)]
    pub fn offer<'a>(
        &self,
        key: &str,
        rows: &mut Rows<'a>,
        text: impl FnOnce(&'a Arena) -> &'a str,
    ) {
        if !self.may_want_key(key) {
            return;
        }
        let value = |arena| match text(arena) {
            "" => Value::NULL,
            text => Value::text(text),
        };
        if let Some(slot) = self.slot(key) {
            return rows.set(slot, value(rows.arena));
        }
        let column = self.column(key);
        let role = self.role(&column);
        if role != Role::Ignored {
            role.give(&column, value(rows.arena), rows);
        }
    }
}
