//! A long `in` list as a hash set.

use crate::expr::Expr;
use foldhash::HashSet;
use mrql_values::{Arena, Kind, Value};

/// A list of up to this many items is compared one by one.
pub const SHORT_LIST: usize = 12;

/// The constants of an `in` list.
#[derive(Default)]
pub struct ConstantSet {
    words: HashSet<u64>,
    texts: HashSet<Box<str>>,
    pub has_null: bool,
}

impl ConstantSet {
    /// The set of `items`, if they are many, and all constant numbers or texts.
    pub fn new(items: &[Expr]) -> Option<Self> {
        let (mut set, arena) = (Self::default(), Arena::new());
        for item in items {
            let value = item.as_constant()?.value(&arena);
            match value.kind() {
                Kind::Null => set.has_null = true,
                Kind::Text => _ = set.texts.insert(value.as_str().into()),
                Kind::Json | Kind::List => return None,
                _ => _ = set.words.insert(value.word()),
            }
        }
        (items.len() > SHORT_LIST).then_some(set)
    }

    /// 1 if it has `value`, which is of its items' kind or null; else 0.
    pub extern "C" fn contains(&self, value: &Value<'_>) -> i64 {
        i64::from(match value.kind() {
            Kind::Null => false,
            Kind::Text => self.texts.contains(value.as_str()),
            _ => self.words.contains(&value.word()),
        })
    }
}
