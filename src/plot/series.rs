//! A result as lines over time.

use super::{Table, TimeAxis, measure};
use jiff::tz::TimeZone;
use mrql_values::text::calendar::DAY;
use mrql_values::{Constant, Type};
use std::collections::{BTreeMap, BTreeSet};

/// A series is drawn from all its rows or not at all, and they are held in memory.
pub const MOST_POINTS: usize = 200_000;

/// A result with a time and some measures, and perhaps a key. No two rows have the same time and key.
pub struct TimeSeries<'t> {
    table: &'t Table,
    pub time: usize,
    pub key: Option<usize>,
    pub measures: Vec<usize>,
    pub axis: TimeAxis,
    /// Where a line's points are further apart than this, it has a gap.
    longest_stride: i64,
}

/// One measure of one key.
pub struct Line {
    pub label: String,
    /// Its stretches between gaps, each as instants and values in order.
    pub stretches: Vec<Vec<(i64, f64)>>,
}

impl Line {
    pub fn values(&self) -> impl Iterator<Item = f64> + Clone {
        self.stretches.iter().flatten().map(|(_, value)| *value)
    }
}

fn instant(value: &Constant) -> Option<i64> {
    match *value {
        Constant::Time(instant) => Some(instant),
        Constant::NanoTime(nanos) => Some(nanos.div_euclid(1000)),
        Constant::Date(days) => Some(days * DAY),
        _ => None,
    }
}

/// For the sorted `distances` between times. On a grid one missing step is a gap; among uneven times, only a long pause.
fn longest_stride(distances: &[i64]) -> i64 {
    let (step, median) = (distances[0], distances[distances.len() / 2]);
    // Months and days differ a little in length.
    let is_on_grid = |distance: &&i64| (**distance + step / 8) % step <= step / 4;
    if distances.iter().filter(is_on_grid).count() * 4 >= distances.len() * 3 {
        step + step / 2
    } else {
        3 * median
    }
}

impl<'t> TimeSeries<'t> {
    /// The column that would be the time: one of the first two, and not the last.
    pub fn time_column(columns: &[(String, Type)]) -> Option<usize> {
        let time = columns.iter().take(2).position(|(_, ty)| ty.is_moment())?;
        (time + 1 < columns.len()).then_some(time)
    }

    /// The series that `table` is, if it is one.
    pub fn of(table: &'t Table) -> Option<Self> {
        let time = Self::time_column(&table.columns)?;
        let timed = || {
            table
                .rows
                .iter()
                .filter_map(|row| Some((instant(&row[time])?, row)))
        };
        let instants = Vec::from_iter(timed().map(|(instant, _)| instant).collect::<BTreeSet<_>>());
        // A number, such as a status, is the key if the times repeat without it.
        let other = 1 - time;
        let key = (time == 1 || !table.is_quantity(other) || instants.len() < timed().count())
            .then_some(other);
        let points: BTreeSet<_> = timed()
            .map(|(instant, row)| (instant, key.map(|key| table.label(&row[key]))))
            .collect();
        let measures = Vec::from_iter(
            (1 + usize::from(key.is_some())..table.columns.len())
                .filter(|at| table.is_quantity(*at)),
        );
        // With a key that never comes twice, the time is a fact about each key, as in "last seen".
        let keys: BTreeSet<_> = points.iter().map(|(_, key)| key).collect();
        if measures.is_empty() || points.len() < timed().count() || keys.len() == points.len() {
            return None;
        }
        let mut distances = Vec::from_iter(instants.windows(2).map(|pair| pair[1] - pair[0]));
        distances.sort_unstable();
        let step = *distances.first()?;
        let zone = if table.columns[time].1 == Type::Date {
            &TimeZone::UTC
        } else {
            &table.zone
        };
        let axis = TimeAxis::new([instants[0], instants[instants.len() - 1]], step, zone);
        Some(Self {
            table,
            time,
            key,
            measures,
            axis,
            longest_stride: longest_stride(&distances),
        })
    }

    /// The lines of one measure, the largest first.
    pub fn lines(&self, column: usize) -> Vec<Line> {
        let mut by_key: BTreeMap<String, BTreeMap<i64, f64>> = BTreeMap::new();
        for row in &self.table.rows {
            let label = self
                .key
                .map_or(self.table.columns[column].0.clone(), |key| {
                    self.table.label(&row[key])
                });
            if let Some((instant, value)) = instant(&row[self.time]).zip(measure(&row[column])) {
                by_key.entry(label).or_default().insert(instant, value);
            }
        }
        let line = |(label, points): (String, BTreeMap<i64, f64>)| {
            let points = Vec::from_iter(points);
            let stretches =
                points.chunk_by(|before, after| after.0 - before.0 <= self.longest_stride);
            Line {
                label,
                stretches: stretches.map(<[_]>::to_vec).collect(),
            }
        };
        let mut lines: Vec<Line> = by_key.into_iter().map(line).collect();
        let size = |line: &Line| line.values().map(f64::abs).sum::<f64>();
        lines.sort_by(|one, other| size(other).total_cmp(&size(one)));
        lines
    }
}
