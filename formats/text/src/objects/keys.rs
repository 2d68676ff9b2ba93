//! Reads any object, key by key.
//!
//! Rows tend to have the same keys in the same order, so each key remembers which came after it,
//! and most are recognised by one comparison.

use super::repeats::{self, value_end};
use mrql_input::{KeyRules, Rows, Scan};
use mrql_schema::typing::Typing;
use mrql_values::json::scan::{key_end, peek, skip_space};
use mrql_values::simd::find_json_special;
use mrql_values::{Type, Value, json};
use std::collections::HashMap;

/// Beyond this many keys, an object's are data, and remembering them would only use memory.
const MOST_LEARNED: usize = 1024;

/// The size of the table of spellings, in bits.
const SPELLING_BITS: u32 = 11;

/// The keys met in the objects at one path.
pub(super) struct Node {
    /// The first stands for the start of the object, and the second for every key that is not remembered.
    keys: Vec<Key>,
    by_name: HashMap<String, usize>,
    /// By a hash of their spellings, the two keys that have last had it. The journal has its keys in a new order in each row.
    by_spelling: Vec<[u16; 2]>,
    rules: KeyRules,
    /// How many objects it has begun to read.
    objects: u64,
    /// Every slot that is filled from inside these objects.
    slots: Vec<usize>,
    /// The keys that lead to these objects, if a key in them may be a new spelling of a dotted name. Else it is empty.
    watched_path: Vec<String>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Role {
    #[default]
    Ignored,
    Wanted(usize),
    Stray,
}

#[derive(Default)]
struct Key {
    /// How it was last written, from its opening quote to its colon.
    spelling: Vec<u8>,
    /// The first 16 bytes of that, and a mask of as many as there are.
    prefix: (u128, u128),
    /// The same for the next 16.
    second_part: (u128, u128),
    /// The keys that have lately followed it.
    next: [usize; 2],
    /// The number of the last object that had it.
    last_object: u64,
    role: Role,
    inside: Option<Box<Node>>,
}

impl Key {
    fn new(role: Role) -> Self {
        // No bytes match a prefix that has bits outside its mask.
        Self {
            role,
            prefix: (1, 0),
            ..Self::default()
        }
    }

    fn spell(&mut self, spelling: &[u8]) {
        self.prefix = masked(spelling);
        self.second_part = masked(spelling.get(16..).unwrap_or_default());
        spelling.clone_into(&mut self.spelling);
    }

    #[inline(always)]
    fn is_at(&self, window: u128, rest: &[u8]) -> bool {
        window & self.prefix.1 == self.prefix.0
            && (self.spelling.len() <= 16 || rest.starts_with(&self.spelling))
    }

    /// Whether `text` starts with it. Where keys come in no order, a branch on their length would often be mispredicted.
    #[inline(always)]
    fn starts(&self, text: &[u8]) -> bool {
        match text.as_chunks().0 {
            [first, second, ..] if self.spelling.len() <= 32 => {
                let differences = |bytes: &[u8; 16], (part, mask): (u128, u128)| {
                    u128::from_le_bytes(*bytes) & mask ^ part
                };
                differences(first, self.prefix) | differences(second, self.second_part) == 0
            }
            _ => !self.spelling.is_empty() && text.starts_with(&self.spelling),
        }
    }
}

/// The first 16 of `bytes`, and a mask of as many as there are.
fn masked(bytes: &[u8]) -> (u128, u128) {
    let length = bytes.len().min(16);
    let mut first = [0; 16];
    first[..length].copy_from_slice(&bytes[..length]);
    let mask = u128::MAX.unbounded_shr(128 - 8 * length as u32);
    (u128::from_le_bytes(first), mask)
}

/// A hash of the length and the last eight bytes of the key from `quote` to `end`. Many keys share their first.
#[inline(always)]
fn spelling_hash(bytes: &[u8], quote: usize, end: usize) -> usize {
    let length = end - quote;
    let word = match bytes[..end].last_chunk() {
        Some(last) => u64::from_be_bytes(*last) & u64::MAX >> (64 - 8 * length.clamp(1, 8)),
        None => bytes[quote..end]
            .iter()
            .fold(0, |word, byte| word << 8 | u64::from(*byte)),
    };
    let mixed = (word ^ length as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed >> (u64::BITS - SPELLING_BITS)) as usize
}

impl Node {
    /// The top-level objects of a scan.
    pub fn root(scan: &Scan) -> Self {
        let mut root = Self::new(KeyRules::of(scan));
        scan.known
            .iter()
            .for_each(|known| _ = root.key(&known.name));
        for (slot, field) in scan.fields.iter().enumerate().rev() {
            let mut key = root.key(&field.column);
            for name in &field.path {
                let node = key
                    .inside
                    .get_or_insert_with(|| Box::new(Self::new(KeyRules::default())));
                node.slots.push(slot);
                key = node.key(name);
            }
            key.role = Role::Wanted(slot);
        }
        for name in scan.fields.iter().flat_map(|field| &field.dotted_names) {
            root.watch(name, &[], &|column| {
                Some(match scan.typing(column)? {
                    Typing::Json(ty, _) => ty.clone(),
                    // No value widens it.
                    _ => Type::Json,
                })
            });
        }
        root
    }

    /// Makes a stray of each key that would begin a new spelling of the dotted `name`, in these objects at `path` or
    /// below. That costs nothing until such a key comes. `type_of` gives the types of the keys that the schema has here.
    fn watch(&mut self, name: &str, path: &[String], type_of: &dyn Fn(&str) -> Option<Type>) {
        path.clone_into(&mut self.watched_path);
        let dots = name.match_indices('.').map(|(at, _)| at);
        for end in dots.chain([name.len()]) {
            let start = &name[..end];
            let rest = name.get(end + 1..);
            let key = self.key(start);
            match (key.role, type_of(start), rest) {
                (Role::Ignored, None, _) => key.role = Role::Stray,
                // A value that is read whole is checked whole.
                (Role::Ignored, Some(ty), Some(rest)) if ty != Type::Json => {
                    let inside = key
                        .inside
                        .get_or_insert_with(|| Box::new(Self::new(KeyRules::default())));
                    let path = [path, &[start.to_owned()]].concat();
                    inside.watch(rest, &path, &|key| json::shape::key_type(&ty, key).cloned());
                }
                _ => {}
            }
        }
    }

    /// Whether the valid `object` has something other than an object in a place where keys are watched for.
    pub fn lacks_watched_object(&self, object: &str) -> bool {
        json::members(object).any(|(name, value)| {
            let key = self.by_name.get(&*name).map(|index| &self.keys[*index]);
            let inside = key.and_then(|key| key.inside.as_ref());
            inside.is_some_and(|inside| {
                !inside.watched_path.is_empty()
                    && (!value.starts_with('{') || inside.lacks_watched_object(value))
            })
        })
    }

    /// Reports a key that the schema lacks. One inside an object is reported as a value of its column.
    #[cold]
    fn add_stray<'a>(&self, rows: &mut Rows<'a>, name: &'a str, value: &'a str) {
        let Some((column, keys)) = self.watched_path.split_first() else {
            return rows.add_stray(self.rules.column(name), Value::json(value));
        };
        let mut object = Vec::new();
        for key in keys.iter().map(String::as_str).chain([name]) {
            object.push(b'{');
            json::write_string(key, &mut object);
            object.push(b':');
        }
        object.extend_from_slice(value.as_bytes());
        object.resize(object.len() + keys.len() + 1, b'}');
        let arena = rows.arena;
        let object = arena.alloc_str(&String::from_utf8_lossy(&object));
        rows.add_stray(arena.alloc_str(column), Value::json(object));
    }

    fn new(rules: KeyRules) -> Self {
        let forgotten = if rules.wants_all {
            Role::Stray
        } else {
            Role::Ignored
        };
        Self {
            keys: vec![Key::new(Role::Ignored), Key::new(forgotten)],
            by_name: HashMap::new(),
            by_spelling: Vec::new(),
            rules,
            objects: 0,
            slots: Vec::new(),
            watched_path: Vec::new(),
        }
    }

    fn key(&mut self, name: &str) -> &mut Key {
        let index = self
            .by_name
            .get(name)
            .copied()
            .unwrap_or_else(|| self.add(name, Role::Ignored));
        &mut self.keys[index]
    }

    fn add(&mut self, name: &str, role: Role) -> usize {
        self.by_name.insert(name.to_owned(), self.keys.len());
        self.keys.push(Key::new(role));
        self.keys.len() - 1
    }

    /// The key at `at`, which was not expected after `previous`, and where its colon ends.
    #[inline(never)]
    fn learn(&mut self, text: &str, at: usize, previous: usize) -> Option<(usize, usize)> {
        let rest = &text.as_bytes()[at..];
        let key_close = find_json_special(text.as_bytes(), at + 1).min(text.len());
        let hash = spelling_hash(text.as_bytes(), at, key_close);
        if let Some((window, candidates)) = rest.first_chunk().zip(self.by_spelling.get(hash)) {
            for index in candidates.map(usize::from) {
                let key = &self.keys[index];
                if key.is_at(u128::from_le_bytes(*window), rest) {
                    let after = at + key.spelling.len();
                    let next = &mut self.keys[previous].next;
                    *next = [index, next[0]];
                    return Some((index, after));
                }
            }
        }
        let end = key_end(text.as_bytes(), at)?.0;
        let (name, after) = (
            json::unescape(&text[at + 1..end - 1]),
            skip_space(text.as_bytes(), end) + 1,
        );
        let name = self.rules.column(&name);
        let index = match self.by_name.get(name) {
            Some(&index) => index,
            None if self.rules.may_be_meant(name) => self.add(name, Role::Stray),
            None if self.keys.len() < MOST_LEARNED => self.add(name, self.keys[1].role),
            None => return Some((1, after)),
        };
        self.by_spelling.resize(1 << SPELLING_BITS, [0; 2]);
        self.by_spelling[hash] = [index as u16, self.by_spelling[hash][0]];
        self.keys[index].spell(&text.as_bytes()[at..after]);
        let next = &mut self.keys[previous].next;
        *next = [index, next[0]];
        Some((index, after))
    }

    /// Reads the object that starts at `brace`, inside `depth` others, and gives its end.
    pub fn read<'a>(&mut self, rows: &mut Rows<'a>, brace: usize, depth: usize) -> Option<usize> {
        let (text, bytes) = (rows.text, rows.text.as_bytes());
        let (mut at, mut previous) = (skip_space(bytes, brace + 1), 0);
        let mut may_repeat = false;
        self.objects += 1;
        if peek(bytes, at) == b'}' {
            return Some(at + 1);
        }
        loop {
            let (rest, [likely, other]) = (&bytes[at..], self.keys[previous].next);
            let (index, after) = match rest
                .first_chunk()
                .map(|window| u128::from_le_bytes(*window))
            {
                Some(window) if self.keys[likely].is_at(window, rest) => {
                    (likely, at + self.keys[likely].spelling.len())
                }
                Some(window) if self.keys[other].is_at(window, rest) => {
                    (other, at + self.keys[other].spelling.len())
                }
                _ => self.learn(text, at, previous)?,
            };
            let (key, start) = (&mut self.keys[index], skip_space(bytes, after));
            may_repeat |= std::mem::replace(&mut key.last_object, self.objects) == self.objects;
            let end = match &mut key.inside {
                None => value_end(bytes, start, depth + 1)?,
                Some(inside) => inside.read_any(rows, start, depth + 1)?,
            };
            match key.role {
                Role::Ignored => {}
                Role::Wanted(slot) => rows.set(slot, Value::json(&text[start..end])),
                Role::Stray => {
                    let name = json::string_content(&text[at..key_end(bytes, at)?.0], rows.arena);
                    self.add_stray(rows, name, &text[start..end]);
                }
            }
            at = if peek(bytes, end) == b',' {
                end
            } else {
                skip_space(bytes, end)
            };
            match peek(bytes, at) {
                b',' => (at, previous) = (skip_space(bytes, at + 1), index),
                b'}' if !may_repeat || repeats::in_object(&text[brace..=at]).is_none() => {
                    return Some(at + 1);
                }
                _ => return None,
            }
        }
    }

    /// Reads an object of strings whose keys and values each have two of `quotes`, if it has met all those keys.
    #[inline(always)]
    pub fn read_strings(&mut self, rows: &mut Rows<'_>, quotes: &[[u32; 4]]) -> Option<()> {
        let text = rows.text;
        let bytes = text.as_bytes();
        self.objects += 1;
        for member in quotes {
            let [key_open, key_close, open, close] = member.map(|at| at as usize);
            let candidates = self
                .by_spelling
                .get(spelling_hash(bytes, key_open, key_close))?;
            let is_it = |index: &usize| self.keys[*index].starts(&bytes[key_open..]);
            let index = candidates.map(usize::from).into_iter().find(is_it)?;
            let key = &mut self.keys[index];
            let is_repeat = std::mem::replace(&mut key.last_object, self.objects) == self.objects;
            match key.role {
                _ if is_repeat || key.inside.is_some() => return None,
                Role::Ignored => {}
                Role::Wanted(slot) => rows.set(slot, Value::json(&text[open..=close])),
                Role::Stray => return None,
            }
        }
        Some(())
    }

    /// Reads what should be an object. If it is neither that nor null, its slots get the int
    /// `depth - 1`: how many keys of their paths led to it.
    #[inline(always)]
    fn read_any(&mut self, rows: &mut Rows<'_>, at: usize, depth: usize) -> Option<usize> {
        let first = peek(rows.text.as_bytes(), at);
        if !matches!(first, b'{' | b'n') {
            for &slot in &self.slots {
                rows.set(slot, Value::int(depth as i64 - 1));
            }
        }
        if first == b'{' && depth < json::MAX_DEPTH {
            self.read(rows, at, depth)
        } else {
            value_end(rows.text.as_bytes(), at, depth)
        }
    }
}
