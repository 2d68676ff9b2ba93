//! The rows of a result as text.

use super::{ranks, shown};
use crate::plot::Table;
use maud::{Markup, html};
use mrql_values::Constant;
use mrql_values::text::visible;

pub const LONGEST_CELL: usize = 1000;
/// In bytes, as are all widths here: characters that take more bytes are often wider too.
const LONGEST_UNWRAPPED: usize = 32;
/// How narrow a column that wraps may get.
const WRAPPED_WIDTH: usize = 20;
/// What fits across upright paper.
const PAPER_WIDTH: usize = 110;

/// About how narrow `rows` can be, with a space after each cell.
pub fn width(table: &Table, rows: &[Vec<Constant>]) -> usize {
    let of_column = |at: usize| {
        let cells = rows.iter().map(|row| table.spell(row, at).len());
        let longest = cells.fold(table.columns[at].0.len(), usize::max);
        1 + if longest > LONGEST_UNWRAPPED {
            WRAPPED_WIDTH
        } else {
            longest
        }
    };
    (0..table.columns.len()).map(of_column).sum()
}

/// The text of a cell. Its line ends and tabs stay, so that a stack trace can be read.
fn cell(text: &str) -> String {
    let kept = String::from_iter(text.chars().take(LONGEST_CELL));
    let line = |line: &str| Vec::from_iter(line.split('\t').map(visible)).join("\t");
    let ending = if kept.len() < text.len() { "…" } else { "" };
    Vec::from_iter(kept.lines().map(line)).join("\n") + ending
}

fn is_long(text: &str) -> bool {
    text.len() > LONGEST_UNWRAPPED || text.contains('\n')
}

/// `rows` of `table`, which have this [`width`].
pub fn grid(table: &Table, rows: &[Vec<Constant>], width: usize) -> Markup {
    html! {
        table.wide[width > PAPER_WIDTH] {
            thead { tr {
                @for (at, (name, _)) in table.columns.iter().enumerate() {
                    @let ranks = ranks::of(&Vec::from_iter(rows.iter().map(|row| &row[at])));
                    th.number[table.is_quantity(at)].long[is_long(name)] data-ranks=[ranks] { (shown(name, LONGEST_CELL)) }
                }
            } }
            tbody {
                @for row in rows { tr {
                    @for at in 0..row.len() {
                        @let text = cell(&table.spell(row, at));
                        // An empty `class` in each cell would be a third of a large page.
                        @match (table.is_quantity(at), is_long(&text)) {
                            (true, _) => td.number { (text) },
                            (_, true) => td.long { (text) },
                            _ => td { (text) },
                        }
                    }
                } }
            }
        }
    }
}

/// One `row` as named values that wrap, so that a phone shows them all.
pub fn totals(table: &Table, row: &[Constant]) -> Markup {
    html! {
        dl.totals {
            @for (at, (name, _)) in table.columns.iter().enumerate() {
                @let text = cell(&table.spell(row, at));
                div.long[is_long(&text)] {
                    dt { (shown(name, LONGEST_CELL)) }
                    dd.amount[table.is_quantity(at)] { @if row[at] == Constant::Null { "–" } @else { (text) } }
                }
            }
        }
    }
}
