//! A bar for each category, with its name above it, so that a long name has the whole width.

use super::{percent, shown};
use crate::plot::{Table, measure, share};
use maud::{Markup, html};
use mrql_values::Type;
use std::collections::BTreeSet;

const MOST_BARS: usize = 31;
const MOST_NAMING_COLUMNS: usize = 3;
const LONGEST_LABEL: usize = 120;
/// In pixels.
const ROW_HEIGHT: usize = 30;

/// The chart of the first measure, if the columns before it give each of several rows a name of its own.
pub fn draw(table: &Table) -> Option<Markup> {
    let names = |column: usize| -> Vec<String> {
        let name = |row: &Vec<_>| {
            Vec::from_iter(row[..column].iter().map(|value| table.label(value))).join(" · ")
        };
        table.rows.iter().map(name).collect()
    };
    // A whole number may name a category, as a status does.
    let candidates = (1..table.columns.len()).take(MOST_NAMING_COLUMNS);
    let candidates = candidates
        .take_while(|at| !table.is_quantity(at - 1) || table.columns[at - 1].1 == Type::Int);
    let (column, names) = candidates
        .filter(|at| table.is_quantity(*at))
        .map(|at| (at, names(at)))
        .find(|(_, names)| names.len() > 1 && BTreeSet::from_iter(names).len() == names.len())?;
    let values = Vec::from_iter(
        table
            .rows
            .iter()
            .take(MOST_BARS)
            .map(|row| measure(&row[column])),
    );
    let (least, most) = values
        .iter()
        .flatten()
        .fold((0.0, 0.0), |(least, most), it| {
            (it.min(least), it.max(most))
        });
    let keys = Vec::from_iter(
        table.columns[..column]
            .iter()
            .map(|(name, _)| name.as_str()),
    )
    .join(" and ");
    let title = format!("{} by {keys}", table.columns[column].0);
    Some(html! {
        figure {
            figcaption { (shown(&title, LONGEST_LABEL)) }
            svg.bars height=(values.len() * ROW_HEIGHT) role="img" aria-label=(title) {
                @for (at, (name, value)) in names.iter().zip(&values).enumerate() {
                    @let top = at * ROW_HEIGHT;
                    // It cuts a long name off before the value.
                    svg y=(top) width="80%" height=(ROW_HEIGHT) { text.name y="13" { (shown(name, LONGEST_LABEL)) } }
                    @if let Some(value) = value {
                        @let [zero, end] = [0.0, *value].map(|it| share(it, least, most));
                        text.end x="100%" y=(top + 13) { (table.unit(column).spell(*value)) }
                        rect x=(percent(zero.min(end))) y=(top + 18) width=(percent((end - zero).abs())) height="7" rx="2" {}
                    }
                }
            }
            @if values.len() < names.len() { p.note { "The first " (values.len()) " of " (names.len()) " bars." } }
        }
    })
}
