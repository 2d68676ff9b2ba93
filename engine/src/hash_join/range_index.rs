//! Finds, among the right rows with one key, those that meet one or two inequalities with a left row.
//!
//! Values become *points*: whole numbers for which each inequality reads `right <= left`. A key's rows are sorted by
//! their first point, so a binary search ends the stretch that meets the first inequality. That is walked backwards,
//! and a row whose second point is too great leads straight to the nearest row with a lesser one. For ranges, a search
//! so passes over no more rows than lie inside one another.

use mrql_compiler::logical::Inequality;
use mrql_values::key::float_order;
use mrql_values::{Array, Kind, OwnedArray, Value};
use std::hint::select_unpredictable;

/// The group of a row that is not to be found.
pub const NO_GROUP: u32 = u32::MAX;

/// The rows of one side of a join, in groups of one key.
pub struct RangeIndex {
    axes: Vec<Axis>,
    /// Where each group starts among the entries, and where the last ends.
    starts: Vec<u32>,
    /// For each entry: its row, and its first point. There is one point to spare.
    rows: Vec<u32>,
    firsts: Vec<i64>,
    /// With two inequalities: its second point, and the end of the nearest earlier entry with a lesser one.
    seconds: Vec<(i64, u32)>,
}

/// Turns the values of one inequality into points.
struct Axis {
    is_reversed: bool,
    is_strict: bool,
    /// For text and lists: the right side's values, and their rows in ascending order.
    ranked: Option<(OwnedArray, Vec<u32>)>,
}

/// The entries that may match one left row.
#[derive(Clone, Copy)]
pub struct Stretch {
    start: u32,
    end: u32,
    second: i64,
}

impl Axis {
    /// The axis of a right column, and the point of each of its rows that can match.
    fn new(bound: &Inequality, values: OwnedArray) -> (Self, Vec<Option<i64>>) {
        let mut axis = Self { is_reversed: !bound.is_from_below(), is_strict: bound.is_strict(), ranked: None };
        let array = values.as_array();
        if !array.kind().borrows() {
            let points = axis.right_points(array);
            return (axis, points);
        }
        let mut rows: Vec<u32> = (0..array.len() as u32).collect();
        rows.sort_unstable_by(|one, other| array.get(*one as usize).order(array.get(*other as usize)));
        axis.ranked = Some((values, rows));
        let points = axis.ranked.iter().flat_map(|(values, _)| axis.right_points(values.as_array())).collect();
        (axis, points)
    }

    fn right_points(&self, values: Array<'_>) -> Vec<Option<i64>> {
        values.iter().map(|value| self.point(value)?.checked_add(self.is_strict.into())).collect()
    }

    #[inline(always)]
    fn point(&self, value: Value<'_>) -> Option<i64> {
        let ascending = match (value.kind(), &self.ranked) {
            (Kind::Null, _) => return None,
            (_, Some((values, rows))) => rank(value, values.as_array(), rows),
            (Kind::Float, _) => float_order(value.as_int()),
            _ => value.as_int(),
        };
        Some(if self.is_reversed { !ascending } else { ascending })
    }
}

/// An odd number for each of `values`, and an even one for each gap between them.
fn rank(value: Value<'_>, values: Array<'_>, ascending: &[u32]) -> i64 {
    let order = |row: &u32| values.get(*row as usize).order(value);
    let lesser = ascending.partition_point(|row| order(row).is_lt());
    2 * lesser as i64 + i64::from(ascending.get(lesser).is_some_and(|row| order(row).is_eq()))
}

impl RangeIndex {
    /// The index of rows that are in these `groups`, and have `values` as the right column of each of `bounds`.
    pub fn build(mut groups: Vec<u32>, bounds: &[Inequality], values: Vec<OwnedArray>) -> Self {
        let (axes, points): (Vec<_>, Vec<_>) =
            bounds.iter().zip(values).map(|(bound, it)| Axis::new(bound, it)).unzip();
        for points in &points {
            groups.iter_mut().zip(points).filter(|(_, point)| point.is_none()).for_each(|(group, _)| *group = NO_GROUP);
        }
        let point = |axis: usize, row: u32| points.get(axis).and_then(|all| all[row as usize]).unwrap_or(0);
        let present =
            || (0_u32..).zip(&groups).filter(|(_, group)| **group != NO_GROUP).map(|(row, it)| (row, *it as usize));

        // A counting sort by group, in which each start moves on to where the next group starts.
        let mut starts = vec![0_u32; present().map(|(_, group)| group + 3).max().unwrap_or(2)];
        present().for_each(|(_, group)| starts[group + 2] += 1);
        (1..starts.len()).for_each(|group| starts[group] += starts[group - 1]);
        let mut entries = vec![(0, 0); starts[starts.len() - 1] as usize];
        for (row, group) in present() {
            entries[starts[group + 1] as usize] = (point(0, row), row);
            starts[group + 1] += 1;
        }
        starts.array_windows().for_each(|[start, end]| entries[*start as usize..*end as usize].sort_unstable());

        let mut seconds: Vec<(i64, u32)> = Vec::new();
        for (_, row) in entries.iter().filter(|_| axes.len() == 2) {
            let (second, mut end) = (point(1, *row), seconds.len() as u32);
            while end > 0 && seconds[end as usize - 1].0 >= second {
                end = seconds[end as usize - 1].1;
            }
            seconds.push((second, end));
        }
        let (mut firsts, rows): (Vec<_>, _) = entries.into_iter().unzip();
        firsts.push(0);
        Self { axes, starts, rows, firsts, seconds }
    }

    /// The stretch for each of some left `rows`, which are in these `groups`. `values` has a column for each inequality.
    ///
    /// Each step of one search waits for memory. Searches that advance together wait together.
    pub fn search(&self, values: &[Array<'_>], rows: &[u32], groups: &[u32]) -> Vec<Stretch> {
        let point =
            |axis: usize, row: u32| self.axes.get(axis).map_or(Some(0), |it| it.point(values[axis].get(row as usize)));
        let (mut stretches, mut searches) = (Vec::with_capacity(rows.len()), Vec::with_capacity(rows.len()));
        for (row, group) in rows.iter().zip(groups) {
            let (start, end, first, second) = match (self.starts.get(*group as usize..), point(0, *row), point(1, *row))
            {
                (Some([start, end, ..]), Some(first), Some(second)) => (*start, *end, first, second),
                _ => (0, 0, 0, 0),
            };
            stretches.push(Stretch { start, end, second });
            searches.push((start, end - start, first));
        }
        let longest = searches.iter().map(|(_, size, _)| *size).max().unwrap_or(0);
        for _ in 0..longest.next_power_of_two().ilog2() {
            for (base, size, point) in &mut searches {
                let middle = *base + *size / 2;
                *base = select_unpredictable(self.firsts[middle as usize] <= *point, middle, *base);
                *size -= *size / 2;
            }
        }
        for (stretch, (base, size, point)) in stretches.iter_mut().zip(searches) {
            stretch.end = base + size * u32::from(self.firsts[base as usize] <= point);
        }
        stretches
    }

    /// The rows of `stretch` that meet all inequalities: the nearest by the first one first, and of those the last row.
    #[inline]
    pub fn rows(&self, Stretch { start, mut end, second }: Stretch) -> impl Iterator<Item = u32> {
        std::iter::from_fn(move || {
            while end > start {
                match self.seconds.get(end as usize - 1) {
                    Some((own, lesser)) if *own > second => end = *lesser,
                    _ => {
                        end -= 1;
                        return Some(self.rows[end as usize]);
                    }
                }
            }
            None
        })
    }
}
