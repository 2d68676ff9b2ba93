//! Keys of several columns. A compiled routine packs each into a few words and hashes them.
//!
//! A number is a word, and a bit that says whether it is null. A text or a list is the 32 bits of its number in an
//! [`Interner`], so that a column of few values, or one with a dictionary, costs next to nothing.

use super::direct_index::DirectIndex;
use super::interner::Interner;
use super::text_index::{TextIndex, UNSEEN};
use super::word_table::{SEED, WordTable};
use crate::routine::{Code, CodeMaker, Runner};
use crate::{Error, selection};
use mrql_compiler::Library;
use mrql_compiler::expr::{Action, Column, ColumnMaker, Expr, Op, Routine};
use mrql_values::{Arena, Array, Batch, Kind, Slots, Type, Value};
use std::sync::Arc;

/// Some bits of a packed key: which word, and how far up in it.
#[derive(Clone, Copy)]
struct Bits {
    word: usize,
    shift: u8,
}

/// Where a column is in a packed key.
#[derive(Clone, Copy)]
enum Field {
    Interned(Bits),
    Number { word: usize, is_null: Bits },
}

/// How the keys of one shuffle are grouped. All threads share it.
pub struct KeyCode {
    pub(super) kinds: Vec<Kind>,
    fields: Vec<Field>,
    width: usize,
    /// From the columns, with numbers in place of interned values, to the words and then the hash.
    packer: Arc<Code>,
}

/// The words of a key in the making, each with how many of its bits are taken.
#[derive(Default)]
struct Words(Vec<(Expr, u8)>);

impl Words {
    fn add(&mut self, value: Expr, bits: u8) -> Bits {
        let value = Expr::apply(Op::Bits, [value], Type::Int);
        let Some(word) = self.0.iter().position(|(_, taken)| taken + bits <= 64) else {
            self.0.push((value, bits));
            return Bits {
                word: self.0.len() - 1,
                shift: 0,
            };
        };
        let (packed, shift) = self.0[word].clone();
        self.0[word] = (
            Expr::apply(Op::Pack(shift), [packed, value], Type::Int),
            shift + bits,
        );
        Bits { word, shift }
    }
}

impl KeyCode {
    pub fn new<'t>(types: impl Iterator<Item = &'t Type>, maker: &mut CodeMaker) -> Self {
        let (mut columns, mut words, mut routine) =
            (ColumnMaker::default(), Words::default(), Routine::default());
        let (mut kinds, mut fields) = (Vec::new(), Vec::new());
        for ty in types {
            let kind = *kinds.push_mut(ty.kind());
            let input = routine
                .inputs
                .push_mut(columns.make(
                    "key",
                    if kind.borrows() {
                        Type::Int
                    } else {
                        ty.clone()
                    },
                ))
                .expr();
            fields.push(match kind.borrows() {
                true => Field::Interned(words.add(input, 32)),
                false => Field::Number {
                    word: words.add(input.clone(), 64).word,
                    is_null: words.add(input.null_test(), 1),
                },
            });
        }
        let mut output = |name, value| {
            let column: &Column = routine.outputs.push_mut(columns.make(name, Type::Int));
            routine.actions.push(Action::Let(column.clone(), value));
            column.expr()
        };
        let packed: Vec<Expr> = words
            .0
            .into_iter()
            .map(|(word, _)| output("word", word))
            .collect();
        let (width, mut hash) = (packed.len(), Expr::int(*SEED as i64));
        for word in packed {
            hash = Expr::apply(Op::Hash, [hash, word], Type::Int);
        }
        output("hash", hash);
        let packer = maker.code(if kinds.len() > 1 {
            routine
        } else {
            Routine::default()
        });
        Self {
            kinds,
            fields,
            width,
            packer,
        }
    }
}

pub struct CompositeTable<'c> {
    code: &'c KeyCode,
    packer: Runner<'c>,
    /// For each column that is not of numbers.
    interners: Vec<Option<Interner>>,
    table: WordTable,
    /// A short cut to the table's groups, while all columns have few texts or small numbers.
    direct: DirectIndex,
    by_text: TextIndex,
}

/// Packs the keys in `inputs`, and puts in `groups` their numbers in `table`.
fn intern<'a>(
    packer: &mut Runner<'_>,
    table: &mut WordTable,
    inputs: Batch<'a>,
    arena: &'a Arena,
    groups: &mut [u32],
) -> Result<(), Error> {
    let packed = packer.run(inputs, arena)?;
    let packed = arena.alloc_slice_fill_iter(packed.columns().iter().map(Array::words));
    let (hashes, words) = packed.split_last().expect("the hash comes last");
    table.intern(words, hashes, arena, groups);
    Ok(())
}

impl<'c> CompositeTable<'c> {
    pub fn new(code: &'c KeyCode, library: &'c Library) -> Self {
        let interners = code
            .kinds
            .iter()
            .map(|kind| kind.borrows().then(|| Interner::new(*kind)))
            .collect();
        Self {
            code,
            packer: Runner::new(&code.packer, library),
            interners,
            table: WordTable::new(code.width),
            direct: DirectIndex::default(),
            by_text: TextIndex::default(),
        }
    }

    pub fn expect(&mut self, keys: usize) {
        self.table.reserve(keys);
    }

    pub fn len(&self) -> usize {
        self.table.len()
    }

    pub fn bytes(&self) -> usize {
        self.table.bytes()
            + self.by_text.bytes()
            + self
                .interners
                .iter()
                .flatten()
                .map(Interner::bytes)
                .sum::<usize>()
    }

    pub fn clear(&mut self) {
        self.table.clear();
        self.direct = DirectIndex::default();
        self.by_text = TextIndex::default();
        self.interners
            .iter_mut()
            .flatten()
            .for_each(Interner::clear);
    }

    pub fn assign<'a>(
        &mut self,
        keys: Batch<'a>,
        arena: &'a Arena,
        groups: &mut Vec<u32>,
    ) -> Result<(), Error> {
        let input = |(column, interner): (&Array<'a>, &mut Option<Interner>)| {
            let Some(interner) = interner else {
                return *column;
            };
            interner.assign(column, arena, groups);
            Array::new(
                Kind::Int,
                Slots::Words(arena.alloc_slice_fill_iter(groups.iter().map(|it| u64::from(*it)))),
                None,
            )
        };
        let inputs = Batch::new(
            arena,
            keys.rows(),
            keys.columns().iter().zip(&mut self.interners).map(input),
        );
        if self.assign_by_text(keys, inputs, arena, groups)? {
            return Ok(());
        }
        let numbers = |(interner, input): (&Option<Interner>, &Array<'a>)| match interner {
            Some(interner) => Some((interner.len(), input.words())),
            // A small whole number is its own number.
            None if matches!(input.kind(), Kind::Int | Kind::Bool)
                && input.validity().is_none() =>
            {
                let words = input.flatten(arena).words();
                Some((
                    words
                        .iter()
                        .fold(0, |bits, word| bits | *word as usize)
                        .saturating_add(1),
                    words,
                ))
            }
            None => None,
        };
        let columns: Option<Vec<_>> = self
            .interners
            .iter()
            .zip(inputs.columns())
            .map(numbers)
            .collect();
        let places = columns.and_then(|columns| DirectIndex::places(&columns, arena));
        if places.is_some_and(|places| self.direct.look_up(places, groups)) {
            return Ok(());
        }
        intern(&mut self.packer, &mut self.table, inputs, arena, groups)?;
        places
            .into_iter()
            .for_each(|places| self.direct.note(places, groups));
        Ok(())
    }

    /// Assigns `keys`, whose texts are numbers in `inputs`, if its [`TextIndex`] can, and says whether it has.
    fn assign_by_text<'a>(
        &mut self,
        keys: Batch<'a>,
        inputs: Batch<'a>,
        arena: &'a Arena,
        groups: &mut Vec<u32>,
    ) -> Result<bool, Error> {
        let mut varying = (0..self.interners.len()).filter(|at| !keys.columns()[*at].is_repeated());
        let (Some(text), None) = (varying.next(), varying.next()) else {
            return Ok(false);
        };
        if self.interners[text].is_none() || keys.rows() == 0 {
            return Ok(false);
        }
        let others = inputs.row(0).enumerate().filter(|(at, _)| *at != text);
        let constants = others.map(|(_, value)| value.word()).chain([text as u64]);
        let numbers = inputs.columns()[text].words();
        let Some(known) = self
            .by_text
            .groups(constants.collect(), numbers, self.table.len())
        else {
            return Ok(false);
        };
        groups.clear();
        groups.extend(numbers.iter().map(|number| known[*number as usize]));
        let unseen = selection(groups.len(), arena, |row| groups[row] == UNSEEN);
        if !unseen.is_empty() {
            let mut found = vec![0; unseen.len()];
            intern(
                &mut self.packer,
                &mut self.table,
                inputs.select(unseen, arena),
                arena,
                &mut found,
            )?;
            for (row, group) in unseen.iter().zip(found) {
                groups[*row as usize] = group;
                known[numbers[*row as usize] as usize] = group;
            }
        }
        Ok(true)
    }

    /// One value in the key of `group`.
    #[inline(always)]
    fn value<'a>(&'a self, group: u32, at: usize, arena: &'a Arena) -> Value<'a> {
        let words = self.table.key(group);
        let bits = |Bits { word, shift }| words[word] >> shift;
        match (self.code.fields[at], &self.interners[at]) {
            (Field::Interned(number), Some(interner)) => interner.key(bits(number) as u32, arena),
            (Field::Number { word, is_null }, _) if bits(is_null) & 1 == 0 => {
                Value::from_word(self.code.kinds[at], words[word])
            }
            _ => Value::NULL,
        }
    }

    pub fn keys<'a>(&'a self, groups: &[u32], arena: &'a Arena) -> Batch<'a> {
        let column = |(at, kind): (usize, &Kind)| {
            Array::from_fn(*kind, groups.len(), arena, |row| {
                self.value(groups[row], at, arena)
            })
        };
        Batch::new(
            arena,
            groups.len(),
            self.code.kinds.iter().enumerate().map(column),
        )
    }
}
