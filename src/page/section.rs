//! One result on a page: its title, the charts that suit its columns, and its table.

use super::bars::Bars;
use super::chart::Chart;
use super::events::Event;
use super::lines::Lines;
use super::palette::Palette;
use super::table::{self, LONGEST_CELL};
use super::{heading_and_prose, heat_map};
use crate::figures;
use crate::plot::{Layout, MOST_POINTS, Table, TimeSeries};
use jiff::tz::TimeZone;
use maud::{Markup, html};
use mrql_compiler::Target;
use mrql_compiler::logical::Caption;
use mrql_values::columnar::Encoded;
use mrql_values::{Arena, Constant, Value};

/// More would make a page that is slow to open, and too large to send.
const MOST_ROWS: usize = 10_000;
const MOST_COLUMNS: usize = 100;
const MOST_CELLS: usize = 50_000;
const MOST_HELD_CELLS: usize = 1_000_000;
const MOST_TEXT_BYTES: usize = 4 << 20;
const MOST_LINE_CHARTS: usize = 4;
/// Two tables of this width fit side by side.
const HALF_WIDTH: usize = 52;
/// A table starts folded under a chart that says as much, or under any if it has more rows than this.
const MOST_OPEN_ROWS: usize = 30;

pub struct Section {
    pub caption: Caption,
    /// As much of the result as a page can hold, or a line may need.
    pub table: Table,
    text_bytes: usize,
    all_columns: usize,
    all_rows: u64,
}

impl Section {
    pub fn new(result: &Target, zone: TimeZone) -> Self {
        let mut table = Table::new(result, zone);
        table.columns.truncate(MOST_COLUMNS);
        Self {
            caption: result.caption.clone(),
            table,
            text_bytes: 0,
            all_columns: result.columns.len(),
            all_rows: 0,
        }
    }

    /// Takes the next rows of the result.
    pub fn add(&mut self, batch: &Encoded<'_>) {
        self.all_rows += batch.rows as u64;
        let most_rows = self.most_held_rows();
        let is_full =
            |it: &Self| it.table.rows.len() >= most_rows || it.text_bytes > MOST_TEXT_BYTES;
        if is_full(self) {
            return;
        }
        let arena = Arena::new();
        let width = self.table.columns.len();
        let batch = batch.decode(&arena);
        for at in 0..batch.rows() {
            if is_full(self) {
                break;
            }
            let row = batch
                .row(at)
                .take(width)
                .enumerate()
                .map(|(column, value)| self.cell(column, value))
                .collect();
            self.table.rows.push(row);
        }
    }

    fn most_listed_rows(&self) -> usize {
        MOST_ROWS.min(MOST_CELLS / self.table.columns.len().max(1))
    }

    fn most_held_rows(&self) -> usize {
        let for_lines = if self.table.may_be_series() {
            MOST_POINTS.min(MOST_HELD_CELLS / self.table.columns.len())
        } else {
            0
        };
        self.most_listed_rows().max(for_lines)
    }

    fn listed_rows(&self) -> &[Vec<Constant>] {
        &self.table.rows[..self.table.rows.len().min(self.most_listed_rows())]
    }

    /// Keeps one character more than is shown, so that a longer text is seen to be cut.
    fn cell(&mut self, column: usize, value: Value<'_>) -> Constant {
        if !value.borrows() || self.table.is_quantity(column) {
            return value.into();
        }
        let text: String = mrql_values::text::to_string(value)
            .chars()
            .take(LONGEST_CELL + 1)
            .collect();
        self.text_bytes += text.len();
        Constant::Text(text)
    }

    /// Its heading, if it has nothing else to show.
    pub fn blank_heading(&self) -> Option<&str> {
        let own = self.caption.story.own.as_ref()?;
        (self.all_rows == 0 && own.paragraphs.is_empty()).then_some(&own.heading)
    }

    pub fn charts(&self, events: &[Event]) -> Vec<Chart<'_>> {
        let table = &self.table;
        if self.caption.is_pivot
            && let Some(heat_map) = heat_map::draw(table)
        {
            return vec![Chart::Finished(heat_map)];
        }
        let Some(layout) = Layout::of(table) else {
            return Vec::new();
        };
        let Some(series) = TimeSeries::of(table, &layout) else {
            return vec![Chart::Bars(Bars::new(
                table,
                &layout,
                self.caption.sorted_by,
            ))];
        };
        if (table.rows.len() as u64) < self.all_rows {
            let advice =
                "There are too many points to draw. Take longer steps, or a shorter span of time.";
            return vec![Chart::Finished(html! { p.cut { (advice) } })];
        }
        let charts = series.charts().into_iter();
        let charts = charts.filter_map(|measures| Lines::new(table, &series, measures, events));
        charts.take(MOST_LINE_CHARTS).map(Chart::Lines).collect()
    }

    /// The section, which is the result with this `number` on its page.
    pub fn draw(&self, number: usize, charts: &[Chart<'_>], palette: &Palette) -> Markup {
        let table = &self.table;
        let rows = self.listed_rows();
        let width = table::width(table, rows);
        let is_half =
            width <= HALF_WIDTH && matches!((charts, rows), ([Chart::Bars(_)], _) | ([], [_]));
        let is_folded = match charts {
            [] => false,
            [Chart::Lines(_), ..] => true,
            [Chart::Bars(bars)] if bars.is_complete() => true,
            _ => table.rows.len() > MOST_OPEN_ROWS,
        };
        html! {
            section.half[is_half] id={ "result" (number) } {
                @if let Some(passage) = &self.caption.story.own { (heading_and_prose(passage)) }
                (cut(rows.len(), self.all_rows, "row"))
                (cut(table.columns.len(), self.all_columns as u64, "column"))
                @for chart in charts { (chart.draw(palette)) }
                @match rows {
                    [] => p.note { "No rows." },
                    [only] if charts.is_empty() => (table::totals(table, only)),
                    _ => details open[!is_folded] {
                        summary { (figures::counted(rows.len() as u64, "row")) }
                        div.scroll tabindex="0" { (table::grid(table, rows, width)) }
                    },
                }
            }
        }
    }
}

/// A note, if fewer rows or columns are `kept` than `all`.
fn cut(kept: usize, all: u64, noun: &str) -> Markup {
    html! {
        @if (kept as u64) < all {
            p.cut {
                "Only the first " (figures::grouped(kept as u64)) " of " (figures::counted(all, noun))
                " are in this table; " (figures::grouped(all - kept as u64)) " are left out."
            }
        }
    }
}
