//! Lines over time. Places are shares of the drawing, so that it fits any width and its text keeps its size.

use super::events::{self, Event};
use super::legend::{caption, legend};
use super::palette::{COLOURS, Palette};
use super::percent;
use crate::plot::{Line, Point, Table, TimeAxis, TimeSeries, ValueAxis};
use maud::{Markup, html};
use std::collections::{BTreeMap, BTreeSet};

/// The width and the height of the plot in its own units.
const SIZE: f64 = 1000.0;

pub struct Lines<'t> {
    table: &'t Table,
    time: usize,
    measures: Vec<usize>,
    has_keys: bool,
    lines: Vec<Line>,
    /// With those that are not drawn.
    all_lines: usize,
    events: Vec<Event>,
    times: TimeAxis,
    values: ValueAxis,
}

impl<'t> Lines<'t> {
    /// The chart of `measures`, with those of `events` that fall in its time, if they have any value.
    pub fn new(
        table: &'t Table,
        series: &TimeSeries<'_>,
        measures: Vec<usize>,
        events: &[Event],
    ) -> Option<Self> {
        let mut lines = series.lines(&measures);
        let all_lines = lines.len();
        lines.truncate(COLOURS);
        let has_keys = !series.keys.is_empty();
        if has_keys {
            // Colours go by this order, which a refresh does not change as it may change the sizes.
            lines.sort_by(|one, other| one.label.cmp(&other.label));
        }
        let events = events
            .iter()
            .filter(|it| series.span().contains(&it.instant));
        let events = Vec::from_iter(events.cloned());
        let unit = table.unit(lines.first()?.column);
        Some(Self {
            table,
            time: series.time,
            measures,
            has_keys,
            times: series.axis(&Vec::from_iter(events.iter().map(|it| it.instant))),
            values: ValueAxis::new(lines.iter().flat_map(Line::values), unit),
            lines,
            all_lines,
            events,
        })
    }

    pub fn series(&self) -> Vec<String> {
        self.lines.iter().map(|line| line.label.clone()).collect()
    }

    pub fn draw(&self, palette: &Palette) -> Markup {
        let Self {
            lines,
            times,
            values,
            ..
        } = self;
        html! {
            figure {
                (caption(self.table, &self.measures, &[self.time]))
                svg.lines.marked[!self.events.is_empty()] role="img" aria-label="Line chart" data-readings=(self.readings()) {
                    @for (value, label) in &values.ticks {
                        @let y = percent(1.0 - values.place(*value));
                        line.grid.zero[*value == 0.0] x2="100%" y1=(y) y2=(y) {}
                        text.end x="-6" y=(y) dy="0.32em" { (label) }
                    }
                    @for tick in &times.ticks {
                        @let x = percent(times.place(tick.instant));
                        line.grid x1=(x) x2=(x) y2="100%" {}
                        text.middle x=(x) y="100%" dy="1.3em" { (tick.label) }
                        @if let Some(context) = &tick.context { text.middle x=(x) y="100%" dy="2.5em" { (context) } }
                    }
                    (events::marks(&self.events, times))
                    svg viewBox={ "0 0 " (SIZE) " " (SIZE) } preserveAspectRatio="none" {
                        @for line in lines.iter().rev() { g class=(palette.class(&line.label)) { (self.paths(line)) } }
                    }
                    line.cursor y2="100%" {}
                }
                @if self.has_keys || self.measures.len() > 1 { (legend(&self.series(), palette)) }
                (events::key(&self.events))
                @if lines.len() < self.all_lines {
                    p.note { "The " (lines.len()) @if self.has_keys { " largest" } @else { " first" } " of " (self.all_lines) " lines." }
                }
            }
        }
    }

    fn across(&self, point: &Point) -> f64 {
        self.times.place(point.instant) * SIZE
    }

    /// For the script, as JSON: at each unit of the width, the place, the time and each line's value there.
    fn readings(&self) -> String {
        let mut by_time: BTreeMap<i64, Vec<(usize, &Point)>> = BTreeMap::new();
        for (number, line) in self.lines.iter().enumerate() {
            for point in line.stretches.iter().flatten() {
                by_time
                    .entry(point.instant)
                    .or_default()
                    .push((number, point));
            }
        }
        let moments = Vec::from_iter(by_time.into_values());
        let height = |points: &[(usize, &Point)]| {
            points
                .iter()
                .map(|(_, it)| it.value.abs())
                .fold(0.0, f64::max)
        };
        let mut readings = Vec::new();
        for near in moments
            .chunk_by(|one, next| self.across(one[0].1) as usize == self.across(next[0].1) as usize)
        {
            // Of the times that share a unit, a reader who points at it means the peak.
            let peak = near
                .iter()
                .max_by(|one, other| height(one).total_cmp(&height(other)));
            let points = peak.expect("no chunk is empty");
            let mut values = vec![None; self.lines.len()];
            for (number, point) in points {
                values[*number] = Some(
                    self.table
                        .spell(&self.table.rows[point.row], self.lines[*number].column),
                );
            }
            let point = points[0].1;
            let time = self.table.spell(&self.table.rows[point.row], self.time);
            readings.push((self.across(point).round() / SIZE, time, values));
        }
        serde_json::json!(readings).to_string()
    }

    /// Of the points that fall on one unit of the width, only the least and the greatest can be seen.
    fn thinned<'p>(&self, stretch: &'p [Point]) -> Vec<&'p Point> {
        let by_value = |one: &&Point, other: &&Point| one.value.total_cmp(&other.value);
        let mut kept: Vec<&Point> = Vec::new();
        for near in
            stretch.chunk_by(|one, next| self.across(one) as usize == self.across(next) as usize)
        {
            kept.extend(near.iter().min_by(by_value));
            kept.extend(near.iter().max_by(by_value));
        }
        kept.sort_by_key(|point| point.instant);
        kept.dedup();
        kept
    }

    /// A point with a gap on both sides is a dot.
    fn paths(&self, line: &Line) -> Markup {
        let place = |point: &Point| {
            let down = (1.0 - self.values.place(point.value)) * SIZE;
            format!("{:.1},{down:.1}", self.across(point))
        };
        let mut strokes = String::new();
        let mut dots = BTreeSet::new();
        for stretch in &line.stretches {
            if let [alone] = &stretch[..] {
                dots.insert(format!("M{}h0.01", place(alone)));
            } else {
                let places = Vec::from_iter(self.thinned(stretch).into_iter().map(place));
                strokes += &format!("M{}", places.join("L"));
            }
        }
        html! {
            @if !strokes.is_empty() { path.line d=(strokes) {} }
            @if !dots.is_empty() { path.dots d=(String::from_iter(dots)) {} }
        }
    }
}
