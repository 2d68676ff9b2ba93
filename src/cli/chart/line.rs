//! A series over time as a line of Braille dots, of which a character has two across and four down.

use crate::plot::{Layout, Line, Table, TimeAxis, TimeSeries, ValueAxis, told_apart};
use mrql_values::text::shortened;

const HEIGHT: usize = 12;
const MOST_LINES: usize = 4;
const LONGEST_LABEL: usize = 60;
const LEAST_WIDTH: usize = 10;
/// The bit of each dot of a character, by row and column.
const DOTS: [[u32; 2]; 4] = [[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]];
const BLANK_BRAILLE: u32 = 0x2800;

/// If `table` is a series, the largest lines of the chart of its last measure, `width` characters wide. Without
/// colours they could not be told apart, so each has a drawing of its own, and all have one scale.
pub fn draw(table: &Table, width: usize) -> Option<String> {
    let layout = Layout::of(table)?;
    let series = TimeSeries::of(table, &layout)?;
    let last = layout.measures.last()?;
    let measures = series.charts().into_iter().find(|it| it.contains(last))?;
    let all = series.lines(&measures);
    let lines = &all[..all.len().min(MOST_LINES)];
    let times = series.axis(&[]);
    let values = ValueAxis::new(lines.iter().flat_map(Line::values), table.unit(*last));
    let name = |columns: &[usize]| shortened(&table.names(columns), LONGEST_LABEL);
    let labels = told_apart(lines.iter().map(|line| &line.label), LONGEST_LABEL);
    let mut drawings = Vec::new();
    for (line, label) in lines.iter().zip(labels) {
        let mut title = format!("{} by {}", name(&[line.column]), name(&[series.time]));
        if !series.keys.is_empty() {
            title += &format!(", for {} {label}", name(&series.keys));
        }
        let plot = plot(line, &times, &values, [width, HEIGHT / lines.len().min(2)]);
        drawings.push(format!("{title}\n{plot}"));
    }
    if lines.len() < all.len() {
        drawings.push(format!(
            "The {} largest of {} lines.\n",
            lines.len(),
            all.len()
        ));
    }
    (!drawings.is_empty()).then(|| drawings.join("\n"))
}

fn plot(line: &Line, times: &TimeAxis, values: &ValueAxis, [width, height]: [usize; 2]) -> String {
    let margin = values
        .ticks
        .iter()
        .map(|(_, label)| label.chars().count())
        .max()
        .unwrap_or(0);
    let width = width.saturating_sub(margin + 3).max(LEAST_WIDTH);
    let across = |instant: i64| times.place(instant) * (2 * width - 1) as f64;
    let down = |value: f64| (1.0 - values.place(value)) * (4 * height - 1) as f64;
    let mut cells = vec![vec![0; width]; height];
    for stretch in &line.stretches {
        let points = stretch
            .iter()
            .map(|point| (across(point.instant), down(point.value)));
        for (from, to) in points.clone().take(1).chain(points.clone()).zip(points) {
            let steps = (to.0 - from.0)
                .abs()
                .max((to.1 - from.1).abs())
                .ceil()
                .max(1.0);
            for part in (0..=steps as usize).map(|step| step as f64 / steps) {
                let [x, y] = [
                    from.0 + (to.0 - from.0) * part,
                    from.1 + (to.1 - from.1) * part,
                ]
                .map(|it| it.round() as usize);
                cells[y / 4][x / 2] |= DOTS[y % 4][x % 2];
            }
        }
    }
    let mut text = String::new();
    for (row, cells) in cells.iter().enumerate() {
        let tick = values
            .ticks
            .iter()
            .find(|(value, _)| down(*value).round() as usize / 4 == row);
        let character = |dots: &u32| {
            char::from_u32(BLANK_BRAILLE + dots)
                .filter(|_| *dots != 0)
                .unwrap_or(' ')
        };
        let (label, edge) = tick.map_or(("", '│'), |(_, label)| (label, '┤'));
        text += &format!(
            "{label:>margin$} {edge}{}\n",
            String::from_iter(cells.iter().map(character)).trim_end()
        );
    }
    let column = |instant: i64| across(instant).round() as usize / 2;
    let mut axis = vec!['─'; width];
    times
        .ticks
        .iter()
        .for_each(|tick| axis[column(tick.instant)] = '┬');
    let labels = times
        .ticks
        .iter()
        .map(|tick| (margin + 2 + column(tick.instant), tick.label.as_str()));
    let contexts = times
        .ticks
        .iter()
        .filter_map(|tick| Some((margin + 2 + column(tick.instant), tick.context.as_deref()?)));
    let (labels, contexts) = (
        centred(labels, margin + 2 + width),
        centred(contexts, margin + 2 + width),
    );
    format!(
        "{text}{:margin$} └{}\n{labels}{contexts}",
        "",
        String::from_iter(axis)
    )
}

/// A line of at most `width` characters with each label around its column. One that has no room is left out.
fn centred<'l>(labels: impl Iterator<Item = (usize, &'l str)>, width: usize) -> String {
    let mut line = String::new();
    for (column, label) in labels {
        let start = column
            .saturating_sub(label.len() / 2)
            .min(width.saturating_sub(label.len()));
        if line.is_empty() || start > line.len() {
            line = format!("{line:start$}{label}");
        }
    }
    if line.is_empty() { line } else { line + "\n" }
}
