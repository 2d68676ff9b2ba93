//! The shape of a column, and how its values are put together from those of its leaves.

use super::leaf::Entries;
use super::meaning::Meaning;
use bumpalo::collections::Vec as ArenaVec;
use mrql_values::{Arena, Type, Value, json, text};
use parquet::basic::{ConvertedType, LogicalType, Repetition};
use parquet::errors::{ParquetError, Result};
use parquet::schema::types::Type as Stored;
use std::ops::Range;

pub(super) struct Node {
    /// Its leaves, numbered in the file's order.
    pub leaves: Range<usize>,
    /// The definition level from which it is not null.
    defined: i16,
    shape: Shape,
}

enum Shape {
    Leaf(Meaning),
    Object(Vec<(String, Node)>),
    /// With the repetition level of all elements but the first.
    List(i16, Box<Node>),
    /// The same, of objects that have a key and a value.
    Map(i16, Box<Node>),
}

/// Where in the schema a node stands.
#[derive(Clone, Copy, Default)]
struct Position {
    leaf: usize,
    definition: i16,
    repetition: i16,
    depth: usize,
}

impl Position {
    fn inside_list(self) -> Self {
        Self { definition: self.definition + 1, repetition: self.repetition + 1, ..self }
    }
}

/// A name that is repeated becomes `v_2`, as in a CSV header.
pub(super) fn columns(root: &Stored) -> Result<Vec<(String, Node)>> {
    let (names, nodes): (Vec<_>, Vec<_>) = fields(root, Position::default())?.into_iter().unzip();
    let names = text::distinct_names(&names.iter().map(String::as_str).collect::<Vec<_>>(), |_| String::new());
    Ok(names.into_iter().zip(nodes).collect())
}

fn fields(group: &Stored, mut position: Position) -> Result<Vec<(String, Node)>> {
    let named = |stored: &Stored| {
        let node = field(stored, position)?;
        position.leaf = node.leaves.end;
        Ok((stored.name().to_owned(), node))
    };
    group.get_fields().iter().map(|stored| &**stored).map(named).collect()
}

fn field(stored: &Stored, position: Position) -> Result<Node> {
    match stored.get_basic_info().repetition() {
        Repetition::REQUIRED => content(stored, position),
        Repetition::OPTIONAL => content(stored, Position { definition: position.definition + 1, ..position }),
        Repetition::REPEATED => Ok(repeated(Shape::List, content(stored, position.inside_list())?, position)),
    }
}

fn is_repeated(stored: &Stored) -> bool {
    stored.get_basic_info().repetition() == Repetition::REPEATED
}

/// Whether any part of a column is a variant, whose leaves hold an encoding of their own and not its values.
pub(super) fn has_variant(stored: &Stored) -> bool {
    matches!(stored.get_basic_info().logical_type_ref(), Some(LogicalType::Variant(_)))
        || (stored.is_group() && stored.get_fields().iter().any(|field| has_variant(field)))
}

fn repeated(shape: fn(i16, Box<Node>) -> Shape, element: Node, position: Position) -> Node {
    let leaves = element.leaves.clone();
    Node { leaves, defined: position.definition, shape: shape(position.repetition + 1, Box::new(element)) }
}

/// A node, whose own repetition `position` has counted.
fn content(stored: &Stored, position: Position) -> Result<Node> {
    let (Position { leaf, definition: defined, .. }, position) =
        (position, Position { depth: position.depth + 1, ..position });
    if stored.is_primitive() {
        return Ok(Node { leaves: leaf..leaf + 1, defined, shape: Shape::Leaf(Meaning::of(stored)) });
    }
    if 2 * position.depth > json::MAX_DEPTH || stored.get_fields().is_empty() {
        return Err(ParquetError::General(format!("`{}` is an empty group, or is nested too deep", stored.name())));
    }
    if let [inner] = stored.get_fields()
        && inner.is_group()
        && is_repeated(inner)
    {
        // Old writers had no group around the element, and told so by these names.
        let is_element = inner.name() == "array" || inner.name() == format!("{}_tuple", stored.name());
        match (stored.get_basic_info().converted_type(), inner.get_fields()) {
            (ConvertedType::LIST, [element]) if !is_element && !is_repeated(element) => {
                return Ok(repeated(Shape::List, field(element, position.inside_list())?, position));
            }
            (ConvertedType::MAP | ConvertedType::MAP_KEY_VALUE, [_, _]) => {
                return Ok(repeated(Shape::Map, content(inner, position.inside_list())?, position));
            }
            _ => {}
        }
    }
    let mut fields = fields(stored, position)?;
    let is_list = stored.get_basic_info().converted_type() == ConvertedType::LIST && fields.len() == 1;
    if let Some((_, list)) = fields.pop_if(|_| is_list) {
        return Ok(list);
    }
    Ok(Node {
        leaves: leaf..fields.last().map_or(leaf, |(_, last)| last.leaves.end),
        defined,
        shape: Shape::Object(fields),
    })
}

impl Node {
    pub fn ty(&self) -> Type {
        match &self.shape {
            Shape::Leaf(meaning) => meaning.ty(),
            Shape::Object(fields) => {
                Type::Object(fields.iter().map(|(name, node)| (name.clone(), node.type_in_json())).collect())
            }
            Shape::List(_, element) => Type::list(element.ty()),
            Shape::Map(..) => Type::Json,
        }
    }

    /// An object is kept as JSON, in which a duration is a number of seconds.
    fn type_in_json(&self) -> Type {
        match &self.shape {
            Shape::Leaf(Meaning::Interval) => Type::Float,
            Shape::List(_, element) => Type::list(element.type_in_json()),
            _ => self.ty(),
        }
    }

    /// What its values mean, if it has no parts.
    pub fn meaning(&self) -> Option<Meaning> {
        if let Shape::Leaf(meaning) = self.shape { Some(meaning) } else { None }
    }

    pub fn may_overflow(&self) -> bool {
        self.meaning().is_some_and(Meaning::may_overflow)
    }

    /// Takes its next value from its own leaves.
    pub fn take<'a>(&self, leaves: &mut [Entries<'a, '_>], arena: &'a Arena) -> Value<'a> {
        if leaves[0].definition() < self.defined {
            leaves.iter_mut().for_each(|leaf| _ = leaf.take());
            return Value::NULL;
        }
        let mut members = Vec::new();
        match &self.shape {
            Shape::Leaf(_) => return leaves[0].take(),
            Shape::List(level, element) => {
                let mut items = ArenaVec::new_in(arena);
                self.each(*level, leaves, |leaves| items.push(element.take(leaves, arena)));
                return Value::list(items.into_bump_slice());
            }
            Shape::Object(fields) => {
                fields
                    .iter()
                    .for_each(|(name, field)| add_member(name, self.take_part(field, leaves, arena), &mut members));
            }
            Shape::Map(level, pair) => self.each(*level, leaves, |leaves| match &pair.shape {
                Shape::Object(parts) if parts.len() == 2 => {
                    let key = text::to_string(self.take_part(&parts[0].1, leaves, arena));
                    add_member(&key, self.take_part(&parts[1].1, leaves, arena), &mut members);
                }
                _ => _ = pair.take(leaves, arena),
            }),
        }
        let members = String::from_utf8_lossy(members.get(1..).unwrap_or_default());
        Value::json(bumpalo::format!(in arena, "{{{}}}", members).into_bump_str())
    }

    fn take_part<'a>(&self, part: &Self, leaves: &mut [Entries<'a, '_>], arena: &'a Arena) -> Value<'a> {
        part.take(&mut leaves[part.leaves.start - self.leaves.start..][..part.leaves.len()], arena)
    }

    /// Has `take` take each element of a list that is not null.
    fn each<'a, 'l>(&self, level: i16, leaves: &mut [Entries<'a, 'l>], mut take: impl FnMut(&mut [Entries<'a, 'l>])) {
        if leaves[0].definition() == self.defined {
            return leaves.iter_mut().for_each(|leaf| _ = leaf.take());
        }
        take(leaves);
        while leaves[0].repetition() == level {
            take(leaves);
        }
    }
}

fn add_member(key: &str, value: Value<'_>, out: &mut Vec<u8>) {
    out.push(b',');
    json::write_string(key, out);
    out.push(b':');
    json::write(value, out);
}
