//! Bars for each row, with its name above them, so that a long name has the whole width.

use super::legend::{LONGEST_LABEL, caption, legend};
use super::palette::Palette;
use super::percent;
use crate::plot::{Layout, Table, Unit, measure, share, told_apart};
use maud::{Markup, html};
use mrql_values::Constant;
use mrql_values::text::shortened;

const MOST_ROWS: usize = 31;
const MOST_MEASURES: usize = 4;

pub struct Bars<'t> {
    table: &'t Table,
    rows: &'t [Vec<Constant>],
    keys: Vec<usize>,
    measures: Vec<usize>,
}

impl<'t> Bars<'t> {
    /// The chart of the measure that the rows are `sorted_by`, or else of the first, and of those that have its unit.
    pub fn new(table: &'t Table, layout: &Layout, sorted_by: Option<usize>) -> Self {
        let mut sets = layout.by_unit(table);
        let sorted = sorted_by.and_then(|column| sets.iter().position(|set| set.contains(&column)));
        let mut measures = sets.swap_remove(sorted.unwrap_or(0));
        measures.truncate(MOST_MEASURES);
        Self {
            table,
            rows: &table.rows[..table.rows.len().min(MOST_ROWS)],
            keys: layout.keys.clone(),
            measures,
        }
    }

    /// Whether it shows every row and column of its table.
    pub fn is_complete(&self) -> bool {
        self.rows.len() == self.table.rows.len()
            && self.keys.len() + self.measures.len() == self.table.columns.len()
    }

    pub fn series(&self) -> Vec<String> {
        self.measures
            .iter()
            .map(|at| self.table.names(&[*at]))
            .collect()
    }

    pub fn draw(&self, palette: &Palette) -> Markup {
        let Self {
            table,
            rows,
            keys,
            measures,
        } = self;
        let names = Vec::from_iter(rows.iter().map(|row| table.label(row, keys)));
        let values = || {
            rows.iter()
                .flat_map(|row| measures.iter().filter_map(|at| measure(&row[*at])))
        };
        let least = values().fold(0.0, f64::min);
        let most = values().fold(0.0, f64::max);
        let series = self.series();
        let unit = table.unit(measures[0]);
        // Rows that are the lines of another chart keep their colours.
        let is_coloured_by_row = series.len() == 1 && names.iter().all(|name| palette.has(name));
        html! {
            figure {
                (caption(table, measures, keys))
                @if series.len() > 1 { (legend(&series, palette)) }
                div.bars {
                    @for ((row, name), cut) in rows.iter().zip(&names).zip(told_apart(names.iter(), LONGEST_LABEL)) {
                        div.name { (cut) }
                        @for (&column, label) in measures.iter().zip(&series) {
                            @if let Some(value) = measure(&row[column]) {
                                @let [zero, end] = [0.0, value].map(|it| share(it, least, most));
                                @let class = palette.class(if is_coloured_by_row { name } else { label });
                                @let tip = format!("{}: {}", shortened(label, LONGEST_LABEL), table.spell(row, column));
                                div class={ "bar " (class) } title=(tip) {
                                    svg { rect x=(percent(zero.min(end))) width=(percent((end - zero).abs())) height="100%" rx="2" {} }
                                    span { @if unit == Unit::Seconds { (table.spell(row, column)) } @else { (unit.spell(value)) } }
                                }
                            }
                        }
                    }
                }
                @if rows.len() < table.rows.len() { p.note { "Only the first " (rows.len()) " rows have bars." } }
            }
        }
    }
}
