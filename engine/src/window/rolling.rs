//! Aggregates that can say their result after every row, and take their oldest row back.
//!
//! The `approx_` functions are exact here, since a sketch cannot forget.

use super::frame::{Rolling, WindowFrame};
use super::library::Recomputed;
use super::restepped::Restepped;
use super::spill_queue::values;
use crate::Error;
use crate::aggregate::{
    AggregatorCode, Choice, interpolate, interpolated_kind, mad_of_sorted, ordered, ranks,
};
use crate::context::TaskContext;
use crate::places;
use mrql_compiler::logical::{AggregateFunction, Gap};
use mrql_values::key::{self, Direction::Ascending};
use mrql_values::{Arena, Constant, Kind, Type, Value, row};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, VecDeque};

/// About what an entry of a map takes besides its bytes.
const ENTRY_BYTES: usize = 64;

pub fn rolling<'c>(code: &'c AggregatorCode, context: TaskContext<'c>) -> Box<dyn Rolling + 'c> {
    let aggregate = &code.aggregates[0];
    let arguments = places(&aggregate.arguments, &code.inputs);
    let function = match &aggregate.function {
        AggregateFunction::Library {
            exact: Some(exact), ..
        } => exact,
        other => other,
    };
    let contents = match *function {
        AggregateFunction::Library { ref call, .. } => {
            return Box::new(Recomputed::new(
                context.library.aggregate_state(call),
                arguments,
            ));
        }
        AggregateFunction::Compiled(_) => return Box::new(Restepped::new(code, context)),
        AggregateFunction::CountDistinct => Contents::Visits {
            gap: None,
            visits: Multiset::default(),
            count: 0,
        },
        AggregateFunction::Sessions { gap } => Contents::Visits {
            gap: Some(gap),
            visits: Multiset::default(),
            count: 0,
        },
        AggregateFunction::Quantile(q) => Contents::Halves {
            q,
            kind: interpolated_kind(aggregate),
            halves: Default::default(),
        },
        AggregateFunction::Mad => Contents::Sorted {
            kind: aggregate.output.ty.kind(),
            values: Vec::new(),
        },
        AggregateFunction::Mode
        | AggregateFunction::Top(_)
        | AggregateFunction::CollectDistinct => Contents::Counts {
            choice: Choice::of(function),
            ty: aggregate.arguments[0].ty.clone(),
            values: Multiset::default(),
            ranking: BTreeSet::new(),
        },
        AggregateFunction::Collect => Contents::List(VecDeque::new()),
    };
    Box::new(Exact {
        arguments,
        empty: contents.clone(),
        contents,
        bytes: 0,
    })
}

#[derive(Clone, Default)]
struct Multiset<T> {
    counts: BTreeMap<T, u64>,
    size: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum Change {
    Add,
    Remove,
}

impl<T: Ord + Clone> Multiset<T> {
    /// Whether `item` has thereby appeared or gone.
    fn change(&mut self, item: &T, change: Change) -> bool {
        let before = self.counts.get(item).copied().unwrap_or(0);
        let step = if change == Change::Add { 1 } else { -1 };
        self.size = self.size.saturating_add_signed(step);
        match before.saturating_add_signed(step) {
            0 => self.counts.remove(item).is_some(),
            after => self.counts.insert(item.clone(), after).is_none(),
        }
    }
}

#[derive(Clone)]
enum Contents {
    /// Each visitor and time; without a gap all times are 0.
    Visits {
        gap: Option<Gap>,
        visits: Multiset<(Vec<u8>, i64)>,
        count: i64,
    },
    /// The values up to the quantile's lower rank, and the others.
    Halves {
        q: f64,
        kind: Kind,
        halves: [Multiset<i64>; 2],
    },
    /// The values in ascending order.
    Sorted {
        kind: Kind,
        values: Vec<i64>,
    },
    /// Each value as a key, and the same with the best first.
    Counts {
        choice: Choice,
        ty: Type,
        values: Multiset<Vec<u8>>,
        ranking: BTreeSet<(Reverse<u64>, Vec<u8>)>,
    },
    List(VecDeque<Constant>),
}

struct Exact {
    arguments: Vec<usize>,
    contents: Contents,
    empty: Contents,
    bytes: usize,
}

/// How many sessions `visit` makes, where it is absent from the others.
fn sessions_made(
    gap: Option<Gap>,
    visits: &Multiset<(Vec<u8>, i64)>,
    visit: &(Vec<u8>, i64),
) -> i64 {
    use std::ops::Bound::{Excluded, Unbounded};
    let neighbours = [
        visits.counts.range(..visit).next_back(),
        visits.counts.range((Excluded(visit), Unbounded)).next(),
    ];
    let [before, after] = neighbours.map(|it| {
        it.filter(|((visitor, _), _)| *visitor == visit.0)
            .map(|((_, time), _)| *time)
    });
    let starts = |earlier: Option<i64>, later| {
        i64::from(
            earlier
                .zip(gap)
                .is_none_or(|(earlier, gap)| gap.separates(earlier, later)),
        )
    };
    starts(before, visit.1)
        + after.map_or(0, |after| {
            starts(Some(visit.1), after) - starts(before, after)
        })
}

fn rebalance(q: f64, [low, high]: &mut [Multiset<i64>; 2]) {
    let wanted = ranks(q, low.size + high.size).map_or(0, |([rank, _], _)| rank + 1);
    while low.size != wanted {
        let (moved, from, to) = match low.size > wanted {
            true => (
                low.counts.keys().next_back().copied(),
                &mut *low,
                &mut *high,
            ),
            false => (high.counts.keys().next().copied(), &mut *high, &mut *low),
        };
        let moved = moved.expect("the larger half has a value");
        from.change(&moved, Change::Remove);
        to.change(&moved, Change::Add);
    }
}

impl Exact {
    fn change(&mut self, row: &[Value<'_>], change: Change) {
        let (first, sign) = (
            row[self.arguments[0]],
            if change == Change::Add { 1 } else { -1 },
        );
        let counts_null =
            matches!(self.contents, Contents::Visits { gap: None, .. }) && self.arguments.len() > 1;
        if first.is_null() && !counts_null {
            return;
        }
        let size = match &mut self.contents {
            Contents::Visits { gap, visits, count } => {
                let mut visit = (Vec::new(), gap.map_or(0, |gap| gap.point(first)));
                self.arguments[usize::from(gap.is_some())..]
                    .iter()
                    .for_each(|at| row::write(row[*at], &mut visit.0));
                if !visits.change(&visit, change) {
                    return;
                }
                *count += sign * sessions_made(*gap, visits, &visit);
                ENTRY_BYTES + visit.0.len()
            }
            Contents::Halves { q, halves, .. } => {
                let is_low = halves[0]
                    .counts
                    .keys()
                    .next_back()
                    .is_some_and(|highest| ordered(first) <= *highest);
                halves[usize::from(!is_low)].change(&ordered(first), change);
                rebalance(*q, halves);
                self.bytes = (halves[0].counts.len() + halves[1].counts.len()) * ENTRY_BYTES / 2;
                return;
            }
            Contents::Sorted { values, .. } => {
                let end = values.partition_point(|value| *value <= ordered(first));
                match change {
                    Change::Add => values.insert(end, ordered(first)),
                    Change::Remove => drop(values.remove(end - 1)),
                }
                size_of::<i64>()
            }
            Contents::Counts {
                choice,
                values,
                ranking,
                ..
            } => {
                let mut entry = (Reverse(0), Vec::new());
                key::write(first, Ascending, &mut entry.1);
                entry.0 = choice.rank(values.counts.get(&entry.1).copied().unwrap_or(0));
                ranking.remove(&entry);
                let is_new_or_gone = values.change(&entry.1, change);
                let size = if is_new_or_gone {
                    2 * (ENTRY_BYTES + entry.1.len())
                } else {
                    0
                };
                ranking.extend(
                    values
                        .counts
                        .get(&entry.1)
                        .map(|count| (choice.rank(*count), entry.1)),
                );
                size
            }
            Contents::List(list) => {
                if change == Change::Add {
                    list.push_back(first.into())
                } else {
                    drop(list.pop_front())
                }
                ENTRY_BYTES + first.as_str().len()
            }
        };
        self.bytes = self
            .bytes
            .saturating_add_signed(sign as isize * size as isize);
    }
}

impl Rolling for Exact {
    fn clear(&mut self) {
        (self.contents, self.bytes) = (self.empty.clone(), 0);
    }

    fn add<'a>(&mut self, row: &[Value<'a>], _: &'a Arena) -> Result<(), Error> {
        self.change(row, Change::Add);
        Ok(())
    }

    fn remove(&mut self, frame: &WindowFrame, arena: &Arena) -> Result<(), Error> {
        self.change(
            &values(&frame.rows[0].1, arena).collect::<Vec<_>>(),
            Change::Remove,
        );
        Ok(())
    }

    fn result<'a>(&mut self, _: &WindowFrame, arena: &'a Arena) -> Result<Value<'a>, Error> {
        Ok(match &self.contents {
            Contents::Visits { count, .. } => Value::int(*count),
            Contents::Halves {
                q,
                kind,
                halves: [low, high],
            } => {
                match (
                    ranks(*q, low.size + high.size),
                    low.counts.keys().next_back(),
                ) {
                    (Some((_, fraction)), Some(below)) => interpolate(
                        *kind,
                        [*below, *high.counts.keys().next().unwrap_or(below)],
                        fraction,
                    ),
                    _ => Value::NULL,
                }
            }
            Contents::Sorted { kind, values } => mad_of_sorted(values, *kind),
            Contents::Counts {
                choice,
                ty,
                ranking,
                ..
            } => choice.result(ranking.iter().map(|(_, key)| &key[..]), ty, arena),
            Contents::List(list) if list.is_empty() => Value::NULL,
            Contents::List(list) => {
                Value::list(arena.alloc_slice_fill_iter(list.iter().map(|item| item.value(arena))))
            }
        })
    }

    fn bytes(&self) -> usize {
        self.bytes
    }
}
