//! Where in its first line a record has its level.

use super::Severity;
use super::field::Field;
use serde::{Deserialize, Serialize};

/// No level stands further from the start of its line.
pub(super) const MOST_FIELDS: usize = 12;

/// One place in which records have their level.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct LevelPlace {
    /// Counted over the prefix, and then the fields after the time.
    pub field: usize,
    pub is_group: bool,
    pub part: Part,
    pub notation: Notation,
}

/// Which part of a field is the level.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Part {
    Whole,
    /// As in `D/Tag` and `INFO/MainProcess`.
    First,
    /// As in `[core:error]`, `production.ERROR:` and `level=info`.
    Last,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Notation {
    Capitals,
    /// A word with small letters.
    Word,
    Letter,
    Symbol,
}

/// A level that has been found.
#[derive(Clone, Copy)]
pub(super) struct Found<'a> {
    pub severity: Severity,
    pub notation: Notation,
    pub word: &'a str,
    /// Where in the line the next field may start.
    pub end: usize,
}

impl Part {
    /// This part of `field`, if it is a level.
    #[inline]
    pub fn level<'a>(self, field: &Field<'a>) -> Option<Found<'a>> {
        if let (Self::Whole, &[symbol]) = (self, field.text().as_bytes())
            && let Some(severity) = Severity::of_symbol(symbol)
        {
            return Some(Found {
                severity,
                notation: Notation::Symbol,
                word: field.text(),
                end: field.end,
            });
        }
        let text = trimmed(field);
        let mut end = field.end;
        let word = match self {
            Self::Whole => text,
            Self::First => {
                let (word, _) = field
                    .text()
                    .split_once([':', '/', ' '])
                    .filter(|(_, rest)| !rest.trim().is_empty())?;
                end = if field.is_group {
                    end
                } else {
                    field.inside() + word.len() + 1
                };
                word
            }
            Self::Last => match text.split_once('=') {
                Some((key, value)) => {
                    is_key_of_level(key).then(|| value.trim_start_matches('"'))?
                }
                None => text.rsplit_once([':', '.', '/', '-', ' '])?.1,
            },
        };
        let (severity, notation) = match *word.as_bytes() {
            [letter] => (
                Severity::of_letter(letter).filter(|_| self != Self::Last)?,
                Notation::Letter,
            ),
            [_, second, ..] => (
                Severity::of_word(word).or_else(|| Severity::of_common_word(word))?,
                if second.is_ascii_uppercase() {
                    Notation::Capitals
                } else {
                    Notation::Word
                },
            ),
            [] => return None,
        };
        Some(Found {
            severity,
            notation,
            word,
            end,
        })
    }
}

fn is_key_of_level(key: &str) -> bool {
    ["level", "loglevel", "lvl", "severity"]
        .iter()
        .any(|name| key.eq_ignore_ascii_case(name))
}

#[inline]
fn trimmed<'a>(field: &Field<'a>) -> &'a str {
    field.text().trim_matches([' ', ':', '*', '"', '!', '='])
}

impl LevelPlace {
    /// The level in `field`, which is the one at this place.
    #[inline]
    pub fn level<'a>(&self, field: &Field<'a>) -> Option<Found<'a>> {
        // MySQL has both `[Warning]` and `[ERROR]`.
        let is_alike = |found: &Found<'_>| {
            let is_word = |notation| matches!(notation, Notation::Capitals | Notation::Word);
            found.notation == self.notation
                || is_word(found.notation) && is_word(self.notation) && field.is_set_off()
        };
        self.part
            .level(field)
            .filter(|found| field.is_group == self.is_group && is_alike(found))
    }

    /// Whether `field`, which is the one at this place, looks like a level that has no name here, such as `AUDIT`.
    pub fn has_unknown_level(&self, field: &Field<'_>) -> bool {
        (self.part, self.is_group) == (Part::Whole, field.is_group)
            && match self.notation {
                Notation::Capitals => is_in_capitals(field),
                Notation::Letter => matches!(
                    field.text().as_bytes(),
                    [b'A'..=b'Z'] | [b'A'..=b'Z', b'0'..=b'9']
                ),
                Notation::Word | Notation::Symbol => false,
            }
    }

    /// Whether a record with these `fields` has a level here, with a name or with none.
    fn explains(&self, fields: &[Field<'_>]) -> bool {
        fields
            .get(self.field)
            .is_some_and(|field| self.level(field).is_some() || self.has_unknown_level(field))
    }
}

/// What a first line has in the place of the level.
pub(super) enum LevelField<'a> {
    Learnt(Found<'a>),
    /// A level that stands elsewhere, and is marked as one.
    Marked(Found<'a>),
    /// A level with no name here, which starts at this offset and is left to the message.
    Unknown(usize),
    Missing,
}

/// The first of `fields` that is marked as a level, as `[error]` and `ERROR:` are, unless a message has begun before it.
pub(super) fn marked<'a>(fields: impl Iterator<Item = Field<'a>>) -> LevelField<'a> {
    let marked = fields
        .take_while(|field| !field.is_prose())
        .find_map(|field| match Part::Whole.level(&field) {
            Some(found) if field.is_group && Severity::of_word(found.word).is_some() => {
                Some(LevelField::Marked(found))
            }
            found if field.has_colon() && !field.is_group && is_in_capitals(&field) => {
                Some(found.map_or(LevelField::Unknown(field.start), LevelField::Marked))
            }
            _ => None,
        });
    marked.unwrap_or(LevelField::Missing)
}

fn is_in_capitals(field: &Field<'_>) -> bool {
    let word = trimmed(field);
    word.len() > 2 && word.bytes().all(|byte| byte.is_ascii_uppercase())
}

/// One place that a sample has levels in, and what speaks for it.
struct Candidate {
    place: LevelPlace,
    records: usize,
    /// The same, and those with a level there that has no name here.
    alike: usize,
    /// The records whose word is nothing but a level.
    sure: usize,
    /// The records with `info` or less, which messages seldom start with.
    routine: usize,
    set_off: usize,
    /// The words of prose before it, in all those records.
    prose: usize,
}

/// The places in which `records`, given as their fields, have their levels; the most used first.
///
/// A word counts as a level for standing where most records have one, never for itself.
pub(super) fn learn(records: &[Vec<Field<'_>>]) -> Vec<LevelPlace> {
    let mut left: Vec<&[Field<'_>]> = records.iter().map(Vec::as_slice).collect();
    let mut places = Vec::new();
    loop {
        let mut candidates = candidates(&left);
        candidates.retain(|candidate| is_convincing(candidate, records.len(), &places));
        let rank = |it: &Candidate| {
            (
                it.alike,
                it.sure,
                it.records,
                std::cmp::Reverse(it.place.field),
            )
        };
        let Some(Candidate { place, .. }) = candidates.into_iter().max_by_key(rank) else {
            return places;
        };
        left.retain(|fields| !place.explains(fields));
        places.push(place);
    }
}

fn candidates(records: &[&[Field<'_>]]) -> Vec<Candidate> {
    let mut candidates: Vec<Candidate> = Vec::new();
    for fields in records {
        for (index, field) in fields.iter().enumerate() {
            let mut parts = [Part::Whole, Part::First, Part::Last].into_iter();
            let Some((part, found)) = parts.find_map(|part| Some((part, part.level(field)?)))
            else {
                continue;
            };
            if found.notation == Notation::Symbol && !(index == 1 && is_redis_process(&fields[0])) {
                continue;
            }
            let place = LevelPlace {
                field: index,
                is_group: field.is_group,
                part,
                notation: found.notation,
            };
            let at = candidates
                .iter()
                .position(|it| it.place == place)
                .unwrap_or_else(|| {
                    candidates.push(Candidate {
                        place,
                        records: 0,
                        alike: 0,
                        sure: 0,
                        routine: 0,
                        set_off: 0,
                        prose: 0,
                    });
                    candidates.len() - 1
                });
            let candidate = &mut candidates[at];
            candidate.records += 1;
            candidate.sure +=
                usize::from(part == Part::Whole && Severity::of_word(found.word).is_some());
            candidate.routine += usize::from(found.severity <= Severity::Notice);
            candidate.set_off += usize::from(
                field.is_set_off() || part == Part::First || field.text().contains('='),
            );
            candidate.prose += fields[..index]
                .iter()
                .filter(|field| field.is_prose())
                .count();
        }
    }
    for Candidate { place, alike, .. } in &mut candidates {
        *alike = records
            .iter()
            .filter(|fields| place.explains(fields))
            .count();
    }
    candidates
}

/// `12:M`, or `[12]` before version 3.
fn is_redis_process(field: &Field<'_>) -> bool {
    let role = field
        .text()
        .trim_start_matches(|c: char| c.is_ascii_digit());
    role.len() < field.text().len()
        && if field.is_group {
            role.is_empty()
        } else {
            matches!(role, ":M" | ":S" | ":C" | ":X")
        }
}

fn is_convincing(candidate: &Candidate, total: usize, earlier: &[LevelPlace]) -> bool {
    let Candidate {
        place,
        records,
        alike,
        ..
    } = *candidate;
    let is_usual = 2 * alike > total;
    let is_nearly_all = 5 * alike >= 4 * total;
    let is_routine = candidate.routine > 0;
    let is_set_off = 2 * candidate.set_off > records;
    // It may be that of one of several programs that share the file.
    let is_frequent = !earlier.is_empty() || records >= 3 && 10 * records >= total;
    let prose = candidate.prose.div_ceil(records);
    let is_in_header = match prose {
        0 => true,
        1 => is_nearly_all && (is_routine || is_set_off),
        2 | 3 => {
            is_nearly_all
                && is_routine
                && (is_set_off || records > 1 && place.notation == Notation::Capitals)
        }
        _ => false,
    };
    is_in_header
        && match place.notation {
            Notation::Capitals => is_usual || is_routine && (is_frequent || 2 * alike == total),
            Notation::Word if is_routine && is_set_off => is_usual || is_frequent,
            Notation::Word if candidate.routine > 1 && 2 * candidate.sure > total => true,
            Notation::Word => is_nearly_all && (is_routine || is_set_off),
            Notation::Letter | Notation::Symbol => {
                is_nearly_all && 2 * records > total && prose == 0
            }
        }
}
