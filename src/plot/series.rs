//! A result as lines over time.

use super::{Layout, Table, TimeAxis, measure};
use mrql_compiler::logical::Role;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// A series is drawn from all its rows or not at all, and they are held in memory.
pub const MOST_POINTS: usize = 200_000;

/// A result of which one key is a time.
pub struct TimeSeries<'t> {
    table: &'t Table,
    layout: &'t Layout,
    pub time: usize,
    /// The other keys, which name the lines.
    pub keys: Vec<usize>,
    /// Its first and its last instant.
    range: [i64; 2],
    /// The distance between neighbouring steps.
    step: i64,
    /// Where a line's points are further apart than this, it has a gap.
    longest_stride: i64,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Point {
    pub instant: i64,
    pub value: f64,
    /// Its place in the table.
    pub row: usize,
}

/// One measure of one key.
pub struct Line {
    pub label: String,
    pub column: usize,
    /// Its stretches between gaps, in order.
    pub stretches: Vec<Vec<Point>>,
}

impl Line {
    pub fn values(&self) -> impl Iterator<Item = f64> + Clone {
        self.stretches.iter().flatten().map(|point| point.value)
    }
}

/// For the sorted `distances` between times. On a grid one missing step is a gap; among uneven times, only a long pause.
fn longest_stride(distances: &[i64]) -> i64 {
    let step = distances[0];
    // Months and days differ a little in length.
    let is_on_grid = |distance: &&i64| (**distance + step / 8) % step <= step / 4;
    if distances.iter().filter(is_on_grid).count() * 4 >= distances.len() * 3 {
        step + step / 2
    } else {
        3 * distances[distances.len() / 2]
    }
}

impl<'t> TimeSeries<'t> {
    /// The series that `table` is, if it is one.
    pub fn of(table: &'t Table, layout: &'t Layout) -> Option<Self> {
        let mut keys = layout.keys.clone();
        let time = keys.remove(
            keys.iter()
                .position(|at| table.columns[*at].1.is_moment())?,
        );
        // With keys that never come twice there is nothing to join, and the time is a fact about each, as in "last seen".
        let mut seen = BTreeSet::new();
        if table
            .rows
            .iter()
            .all(|row| seen.insert(table.label(row, &keys)))
        {
            return None;
        }
        let instants = table
            .rows
            .iter()
            .filter_map(|row| table.instant(&row[time]));
        let instants = Vec::from_iter(BTreeSet::from_iter(instants));
        let mut distances = Vec::from_iter(instants.windows(2).map(|pair| pair[1] - pair[0]));
        distances.sort_unstable();
        let least = *distances.first()?;
        let (step, longest_stride) = match table.role(time) {
            Role::Key { step: Some(step) } => (step.min(least), step.saturating_add(step / 2)),
            _ => (least, longest_stride(&distances)),
        };
        Some(Self {
            table,
            layout,
            time,
            keys,
            range: [instants[0], instants[instants.len() - 1]],
            step,
            longest_stride,
        })
    }

    /// The time that its steps cover.
    pub fn span(&self) -> Range<i64> {
        self.range[0]..self.range[1].saturating_add(self.step)
    }

    /// An axis for its points, and for `others`.
    pub fn axis(&self, others: &[i64]) -> TimeAxis {
        let last = others.iter().copied().fold(self.range[1], i64::max);
        TimeAxis::new([self.range[0], last], self.step, &self.table.zone)
    }

    /// The measures of each chart. Colours tell either keys or measures apart, so only a series with no key has several.
    pub fn charts(&self) -> Vec<Vec<usize>> {
        if self.keys.is_empty() {
            self.layout.by_unit(self.table)
        } else {
            self.layout.measures.iter().map(|at| vec![*at]).collect()
        }
    }

    /// The lines of one of its [charts](Self::charts). Those of keys come largest first.
    pub fn lines(&self, measures: &[usize]) -> Vec<Line> {
        let mut lines = Vec::from_iter(measures.iter().flat_map(|at| self.lines_of(*at)));
        if !self.keys.is_empty() {
            let size = |line: &Line| line.values().map(f64::abs).sum::<f64>();
            let mut sized = Vec::from_iter(lines.into_iter().map(|line| (size(&line), line)));
            sized.sort_by(|one, other| other.0.total_cmp(&one.0));
            lines = sized.into_iter().map(|(_, line)| line).collect();
        }
        lines
    }

    fn lines_of(&self, column: usize) -> Vec<Line> {
        let table = self.table;
        let mut by_key: BTreeMap<String, Vec<Point>> = BTreeMap::new();
        for (at, row) in table.rows.iter().enumerate() {
            let Some((instant, value)) = table.instant(&row[self.time]).zip(measure(&row[column]))
            else {
                continue;
            };
            let label = if self.keys.is_empty() {
                table.columns[column].0.clone()
            } else {
                table.label(row, &self.keys)
            };
            by_key.entry(label).or_default().push(Point {
                instant,
                value,
                row: at,
            });
        }
        let line = |(label, mut points): (String, Vec<Point>)| {
            points.sort_by_key(|point| point.instant);
            let stretches = points
                .chunk_by(|before, after| after.instant - before.instant <= self.longest_stride);
            Line {
                label,
                column,
                stretches: stretches.map(<[_]>::to_vec).collect(),
            }
        };
        by_key.into_iter().map(line).collect()
    }
}
