//! `sessions`, and `count_distinct` of anything but one number: the visitors of each group, and the intervals of time that each was there.
//!
//! An interval is rows that follow each other by less than the gap. Stretches that come within the gap of each
//! other are one session, so rows may arrive in any order. A distinct value is a visitor with no times.

use super::accumulator::{Accumulator, Pieces};
use crate::Error;
use crate::groups::{KeyBuffer, KeyTable};
use crate::growth;
use mrql_compiler::logical::Gap;
use mrql_runtime::partition::hash;
use mrql_runtime::{Record, Sorter, Store};
use mrql_values::{Arena, Array, Batch, Kind, Value, row};
use std::sync::Arc;

/// A piece is sent just past this size, and a few thousand are open at once.
const PIECE_BYTES: usize = 400;
const OPEN_PIECES: usize = 4096;
const CLASSES: usize = 64;
const CLASS_SHIFT: u32 = u64::BITS - CLASSES.ilog2();
const GROUP_BYTES: usize = size_of::<u32>();

type Interval = [i64; 2];

pub struct SessionCount {
    /// Absent for distinct values.
    gap: Option<Gap>,
    groups: usize,
    /// Each key is a group's number and a visitor.
    visitors: KeyTable,
    /// By visitor, the interval that its last row joined.
    open: Vec<Interval>,
    closed: Vec<(u32, Interval)>,
    keys: KeyBuffer,
    numbers: Vec<u32>,
    /// The visitors of group 0 that have left memory.
    spilled: Option<Sorter>,
}

/// Counts sessions in intervals that come visitor by visitor, in the order of their starts.
struct Sessions {
    gap: Option<Gap>,
    end: i64,
}

impl Sessions {
    fn starts_one(&mut self, is_new_visitor: bool, [start, end]: Interval) -> bool {
        let starts = is_new_visitor || self.gap.is_some_and(|gap| gap.separates(self.end, start));
        self.end = if starts { end } else { self.end.max(end) };
        starts
    }
}

/// What a visitor with this hash is split by where there is a combiner: one of few values, so that many share a record.
pub fn class(hash: u64) -> u64 {
    hash >> CLASS_SHIFT << CLASS_SHIFT | 1 << (CLASS_SHIFT - 1)
}

fn split(key: &[u8]) -> (u32, &[u8]) {
    let (group, visitor) = key
        .split_first_chunk::<GROUP_BYTES>()
        .expect("a key starts with its group");
    (u32::from_le_bytes(*group), visitor)
}

impl SessionCount {
    pub fn new(gap: Option<Gap>) -> Self {
        Self {
            gap,
            groups: 0,
            visitors: KeyTable::new(),
            open: Vec::new(),
            closed: Vec::new(),
            keys: Default::default(),
            numbers: Vec::new(),
            spilled: None,
        }
    }

    #[inline(always)]
    fn visit(&mut self, gap: Gap, visitor: u32, interval: Interval) {
        let Some(open) = self.open.get_mut(visitor as usize) else {
            return self.open.push(interval);
        };
        if gap.separates(open[1], interval[0]) || gap.separates(interval[1], open[0]) {
            self.closed
                .push((visitor, std::mem::replace(open, interval)));
        } else {
            *open = [open[0].min(interval[0]), open[1].max(interval[1])];
        }
    }

    /// Gives each visitor's group, bytes and intervals, in the order of their starts, and then forgets them.
    fn empty(
        &mut self,
        mut receive: impl FnMut(u32, &[u8], &[Interval]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (mut closed, open) = (
            std::mem::take(&mut self.closed),
            std::mem::take(&mut self.open),
        );
        closed.sort_unstable_by_key(|(visitor, _)| *visitor);
        let (mut closed, mut intervals) = (closed.into_iter().peekable(), Vec::new());
        for number in 0..self.visitors.len() as u32 {
            intervals.clear();
            intervals.extend(
                std::iter::from_fn(|| closed.next_if(|(visitor, _)| *visitor == number))
                    .map(|(_, interval)| interval),
            );
            intervals.push(open.get(number as usize).copied().unwrap_or_default());
            intervals.sort_unstable();
            let (group, visitor) = split(self.visitors.key(number));
            receive(group, visitor, &intervals)?;
        }
        self.visitors.clear();
        Ok(())
    }

    fn count_visitors<'a>(&mut self, arena: &'a Arena) -> Array<'a> {
        let mut counts = vec![0; self.groups];
        (0..self.visitors.len() as u32)
            .for_each(|number| counts[split(self.visitors.key(number)).0 as usize] += 1);
        self.visitors.clear();
        Array::from_fn(Kind::Int, counts.len(), arena, |group| {
            Value::int(counts[group])
        })
    }

    fn count_spilled(&self, sorter: Sorter) -> Result<i64, Error> {
        let (sorted, mut sessions, mut count) = (
            sorter.finish()?,
            Sessions {
                gap: self.gap,
                end: 0,
            },
            0,
        );
        let mut cursor = sorted.cursor();
        while let Some(records) = cursor.next_batch()? {
            for record in records {
                let point = |bytes: &[u8]| {
                    bytes
                        .first_chunk()
                        .map_or(0, |word| i64::from_be_bytes(*word) ^ i64::MIN)
                };
                count += i64::from(sessions.starts_one(
                    record.starts_group,
                    [record.order(), record.value()].map(point),
                ));
            }
        }
        Ok(count)
    }
}

fn move_out(
    gap: Option<Gap>,
    visitor: &[u8],
    intervals: &[Interval],
    sorter: &mut Sorter,
    scratch: &mut Vec<u8>,
) -> Result<(), Error> {
    intervals.iter().try_for_each(|interval| {
        let ([start, end], size) = (
            interval.map(|point| (point ^ i64::MIN).to_be_bytes()),
            if gap.is_some() { 8 } else { 0 },
        );
        Ok(sorter.add(Record::join(visitor, &start[..size], &end[..size], scratch))?)
    })
}

impl Accumulator for SessionCount {
    fn grow(&mut self, groups: usize) {
        self.groups = groups;
    }

    fn add<'a>(&mut self, groups: &[u32], arguments: Batch<'a>, _: &'a Arena) {
        let (first, visitor) = (
            arguments.columns()[0],
            &arguments.columns()[usize::from(self.gap.is_some())..],
        );
        let skips_null = self.gap.is_some() || visitor.len() == 1;
        let rows = || (0..groups.len()).filter(|at| !(skips_null && first.is_null(*at)));
        self.keys.fill(rows(), |at, out| {
            out.extend_from_slice(&groups[at].to_le_bytes());
            visitor
                .iter()
                .for_each(|column| row::write(column.get(at), out));
        });
        self.visitors
            .intern(self.keys.len(), |at| self.keys.get(at), &mut self.numbers);
        if let Some(gap) = self.gap {
            growth::reserve(&mut self.open, groups.len());
            growth::reserve(&mut self.closed, groups.len());
            rows().enumerate().for_each(|(kept, at)| {
                self.visit(gap, self.numbers[kept], [gap.point(first.get(at)); 2])
            });
        }
    }

    /// A piece is visitors, each with the count of its intervals, those, its length and its bytes.
    fn merge(&mut self, group: u32, mut piece: &[u8]) {
        let mut all = Vec::new();
        while let [count, rest @ ..] = piece {
            let (intervals, rest) = rest.split_at(usize::from(*count) * size_of::<Interval>());
            let (length, rest) = rest.split_first_chunk().expect("a visitor has a length");
            let visitor;
            (visitor, piece) = rest.split_at(u32::from_le_bytes(*length) as usize);
            all.push((visitor, intervals));
        }
        self.keys.fill(0..all.len(), |at, out| {
            out.extend_from_slice(&group.to_le_bytes());
            out.extend_from_slice(all[at].0);
        });
        self.visitors
            .intern(all.len(), |at| self.keys.get(at), &mut self.numbers);
        let Some(gap) = self.gap else { return };
        for (at, (_, intervals)) in all.into_iter().enumerate() {
            for interval in intervals.as_chunks().0.as_chunks::<2>().0 {
                self.visit(gap, self.numbers[at], interval.map(i64::from_le_bytes));
            }
        }
    }

    fn drain(&mut self, pieces: &mut Pieces<'_>) -> Result<(), Error> {
        let has_times = self.gap.is_some();
        // Visitors of one group and class travel together, unless two of their pieces share a slot.
        let mut open: Vec<((u32, u64), Vec<u8>)> =
            vec![Default::default(); OPEN_PIECES.min(self.visitors.len().next_power_of_two())];
        let mut send = |((group, class), piece): &mut ((u32, u64), Vec<u8>)| {
            let sent = if piece.is_empty() {
                Ok(())
            } else {
                pieces(*group, piece, Some(*class))
            };
            piece.clear();
            sent
        };
        self.empty(|group, visitor, intervals| {
            let (class, places) = (class(hash(visitor)), open.len());
            let slot =
                &mut open[(group as usize * CLASSES + (class >> CLASS_SHIFT) as usize) % places];
            for intervals in intervals
                .chunks(u8::MAX.into())
                .map(|intervals| if has_times { intervals } else { &[] })
            {
                if slot.0 != (group, class) || slot.1.len() > PIECE_BYTES {
                    send(slot)?;
                }
                let piece = &mut slot.1;
                slot.0 = (group, class);
                piece.push(intervals.len() as u8);
                intervals
                    .as_flattened()
                    .iter()
                    .for_each(|point| piece.extend_from_slice(&point.to_le_bytes()));
                piece.extend_from_slice(&(visitor.len() as u32).to_le_bytes());
                piece.extend_from_slice(visitor);
            }
            Ok(())
        })?;
        open.iter_mut().try_for_each(send)
    }

    fn results<'a>(&mut self, arena: &'a Arena) -> Result<Vec<Array<'a>>, Error> {
        if self.gap.is_none() && self.spilled.is_none() {
            return Ok(vec![self.count_visitors(arena)]);
        }
        let (gap, mut counts, mut spilled, mut scratch) = (
            self.gap,
            vec![0; self.groups],
            self.spilled.take(),
            Vec::new(),
        );
        self.empty(|group, visitor, intervals| {
            if let Some(sorter) = spilled.as_mut().filter(|_| group == 0) {
                return move_out(gap, visitor, intervals, sorter, &mut scratch);
            }
            let mut sessions = Sessions { gap, end: 0 };
            counts[group as usize] += (0..)
                .zip(intervals)
                .filter(|(at, it)| sessions.starts_one(*at == 0, **it))
                .count() as i64;
            Ok(())
        })?;
        if let Some(sorter) = spilled {
            counts[0] = self.count_spilled(sorter)?;
        }
        Ok(vec![Array::from_fn(
            Kind::Int,
            counts.len(),
            arena,
            |group| Value::int(counts[group]),
        )])
    }

    fn bytes(&self) -> usize {
        self.visitors.bytes()
            + 2 * (size_of_val(self.open.as_slice()) + size_of_val(self.closed.as_slice()))
    }

    fn spill(&mut self, store: &Arc<Store>, limit: usize) -> Result<(), Error> {
        let (gap, mut sorter, mut scratch) = (
            self.gap,
            self.spilled
                .take()
                .unwrap_or_else(|| Sorter::new(store, limit)),
            Vec::new(),
        );
        self.empty(|_, visitor, intervals| {
            move_out(gap, visitor, intervals, &mut sorter, &mut scratch)
        })?;
        self.spilled = Some(sorter);
        Ok(())
    }
}
