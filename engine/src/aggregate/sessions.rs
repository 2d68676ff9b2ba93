//! `sessions`, and `count_distinct` of anything but one number: the visitors of each group, and the intervals of time that each was there.
//!
//! An interval is rows that follow each other by less than the gap. Stretches that come within the gap of each
//! other are one session, so rows may arrive in any order. A distinct value is a visitor with no times.

use super::accumulator::{Accumulator, Pieces};
use super::spill::Spill;
use super::spread::{CLASS_SHIFT, CLASSES, class};
use super::visitors::Visitors;
use crate::{Error, growth, selection};
use mrql_compiler::expr::Column;
use mrql_compiler::logical::Gap;
use mrql_runtime::{Shape, Store};
use mrql_values::key::Direction;
use mrql_values::{Arena, Array, Batch, Kind, Type, Value};
use std::sync::Arc;

/// A piece is sent just past this size, and a few thousand are open at once.
const PIECE_BYTES: usize = 400;
const OPEN_PIECES: usize = 4096;

type Interval = [i64; 2];
const NO_INTERVAL: Interval = [i64::MAX, i64::MIN];

pub struct SessionCount {
    /// Absent for distinct values.
    gap: Option<Gap>,
    groups: usize,
    /// Of the columns that tell visitors apart.
    types: Vec<Type>,
    visitors: Visitors,
    /// By visitor, the interval that its last row joined.
    open: Vec<Interval>,
    closed: Vec<(u32, Interval)>,
    numbers: Vec<u32>,
    /// The visitors of group 0 that have left memory.
    spilled: Option<Spill>,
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

impl SessionCount {
    pub fn new(gap: Option<Gap>, visitor: &[Column]) -> Self {
        Self {
            gap,
            groups: 0,
            types: visitor.iter().map(|it| it.ty.clone()).collect(),
            visitors: Visitors::new(&Vec::from_iter(visitor.iter().map(|it| it.ty.kind()))),
            open: Vec::new(),
            closed: Vec::new(),
            numbers: Vec::new(),
            spilled: None,
        }
    }

    /// Makes room for the visitors that are new.
    fn welcome(&mut self) {
        let new = self.visitors.len() - self.open.len();
        growth::reserve(&mut self.open, new);
        self.open.resize(self.visitors.len(), NO_INTERVAL);
    }

    #[inline(always)]
    fn visit(&mut self, gap: Gap, visitor: u32, interval: Interval) {
        let open = &mut self.open[visitor as usize];
        let is_apart = gap.separates(open[1], interval[0]) || gap.separates(interval[1], open[0]);
        if is_apart && *open != NO_INTERVAL {
            self.closed
                .push((visitor, std::mem::replace(open, interval)));
        } else {
            *open = [open[0].min(interval[0]), open[1].max(interval[1])];
        }
    }

    /// Gives each visitor's number and intervals, in the order of their starts, and then forgets them.
    fn empty(
        &mut self,
        mut receive: impl FnMut(&Visitors, u32, &[Interval]) -> Result<(), Error>,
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
            receive(&self.visitors, number, &intervals)?;
        }
        self.visitors.clear();
        Ok(())
    }

    fn count_visitors<'a>(&mut self, arena: &'a Arena) -> Array<'a> {
        let mut counts = vec![0; self.groups];
        (0..self.visitors.len() as u32)
            .for_each(|number| counts[self.visitors.group(number) as usize] += 1);
        self.visitors.clear();
        Array::from_fn(Kind::Int, counts.len(), arena, |group| {
            Value::int(counts[group])
        })
    }

    /// Moves the visitors of group 0 to the spill, if there is one, and counts the sessions of all others.
    fn count_or_spill(&mut self) -> Result<Vec<i64>, Error> {
        let (gap, mut counts, mut spill) = (self.gap, vec![0; self.groups], self.spilled.take());
        let width = self.types.len();
        let (mut pending, last) = (Vec::new(), self.visitors.len().wrapping_sub(1) as u32);
        self.empty(|visitors, number, intervals| {
            if spill.is_some() && visitors.group(number) == 0 {
                pending.extend(intervals.iter().map(|interval| (number, *interval)));
            } else {
                let mut sessions = Sessions { gap, end: 0 };
                let starts = (0..)
                    .zip(intervals)
                    .filter(|(at, it)| sessions.starts_one(*at == 0, **it));
                counts[visitors.group(number) as usize] += starts.count() as i64;
            }
            if let Some(spill) = spill
                .as_mut()
                .filter(|_| pending.len() >= Batch::ROWS || number == last)
            {
                move_out(visitors, width, &std::mem::take(&mut pending), spill)?;
            }
            Ok(())
        })?;
        self.spilled = spill;
        Ok(counts)
    }

    fn count_spilled(&self, spill: Spill) -> Result<i64, Error> {
        let (mut sessions, mut count) = (
            Sessions {
                gap: self.gap,
                end: 0,
            },
            0,
        );
        spill.each_batch(&mut |rows, arena| {
            let ends = [0, 1].map(|end| rows.column(self.types.len() + end, arena).words());
            for (row, starts) in rows.starts.iter().enumerate() {
                count += i64::from(sessions.starts_one(*starts, ends.map(|it| it[row] as i64)));
            }
            Ok(())
        })?;
        Ok(count)
    }
}

/// Adds to `spill` a row for each of `intervals`: the columns of its visitor, its start and its end.
fn move_out(
    visitors: &Visitors,
    width: usize,
    intervals: &[(u32, Interval)],
    spill: &mut Spill,
) -> Result<(), Error> {
    let arena = Arena::new();
    let values = Vec::from_iter(
        intervals
            .iter()
            .flat_map(|(number, _)| visitors.values(*number, &arena)),
    );
    let ends = [0, 1].map(|end| {
        Array::of_ints(arena.alloc_slice_fill_iter(intervals.iter().map(|(_, it)| it[end] as u64)))
    });
    let rows = Batch::from_rows(&arena, intervals.len(), width, &values);
    spill.add(rows.with_columns(&ends, &arena), &arena)
}

impl Accumulator for SessionCount {
    fn grow(&mut self, groups: usize) {
        self.groups = groups;
    }

    fn add<'a>(&mut self, groups: &[u32], mut rows: Batch<'a>, arena: &'a Arena) {
        let (mut groups, first) = (groups, rows.columns()[0]);
        if first.validity().is_some() && (self.gap.is_some() || self.types.len() == 1) {
            let kept = selection(rows.rows(), arena, |row| !first.is_null(row));
            groups = arena.alloc_slice_fill_iter(kept.iter().map(|row| groups[*row as usize]));
            rows = rows.select(kept, arena);
        }
        let visitors = rows.column_range(usize::from(self.gap.is_some())..rows.columns().len());
        (self.visitors).assign(groups, visitors, arena, &mut self.numbers);
        if let Some(gap) = self.gap {
            self.welcome();
            growth::reserve(&mut self.closed, groups.len());
            for (at, time) in rows.columns()[0].iter().enumerate() {
                self.visit(gap, self.numbers[at], [gap.point(time); 2]);
            }
        }
    }

    /// A piece is visitors, each with the count of its intervals, those, its length and its bytes.
    fn merge(&mut self, group: u32, mut piece: &[u8]) {
        let (mut visitors, mut all) = (Vec::new(), Vec::new());
        while let [count, rest @ ..] = piece {
            let (intervals, rest) = rest.split_at(usize::from(*count) * size_of::<Interval>());
            let (length, rest) = rest.split_first_chunk().expect("a visitor has a length");
            let visitor;
            (visitor, piece) = rest.split_at(u32::from_le_bytes(*length) as usize);
            visitors.push(visitor);
            all.push(intervals);
        }
        (self.visitors).assign_bytes(group, &visitors, &mut self.numbers);
        let Some(gap) = self.gap else { return };
        self.welcome();
        for (at, intervals) in all.into_iter().enumerate() {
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
        self.empty(|visitors, number, intervals| {
            let (group, visitor) = (visitors.group(number), visitors.get(number));
            let (class, places) = (class(visitors.spread(number)), open.len());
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
        let mut counts = self.count_or_spill()?;
        if let Some(spill) = self.spilled.take() {
            counts[0] = self.count_spilled(spill)?;
        }
        Ok(vec![Array::from_fn(
            Kind::Int,
            counts.len(),
            arena,
            |group| Value::int(counts[group]),
        )])
    }

    fn entries(&self) -> usize {
        self.visitors.len() + self.closed.len()
    }

    fn bytes(&self) -> usize {
        self.visitors.bytes()
            + 2 * (size_of_val(self.open.as_slice()) + size_of_val(self.closed.as_slice()))
    }

    fn spill(&mut self, store: &Arc<Store>, limit: usize) -> Result<(), Error> {
        let shape = Shape {
            keys: self.types.clone(),
            order: vec![(Type::Int, Direction::Ascending)],
            values: vec![Type::Int],
        };
        (self.spilled).get_or_insert_with(|| Spill::new(shape, store, limit));
        self.count_or_spill().map(drop)
    }
}
