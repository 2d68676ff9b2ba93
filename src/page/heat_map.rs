//! A pivot as cells that are the stronger in colour, the greater their value. A null has no colour.

use crate::plot::{Table, measure, share, told_apart};
use maud::{Markup, html};

const MOST_ROWS: usize = 100;
const LONGEST_LABEL: usize = 32;

/// The chart of the last columns, as far as they are measures of one type, by those before them.
pub fn draw(table: &Table) -> Option<Markup> {
    let width = table.columns.len();
    let ty = &table.columns.last()?.1;
    let first = (1..width)
        .rev()
        .take_while(|at| {
            table.is_quantity(*at) && !table.is_key(*at) && table.columns[*at].1 == *ty
        })
        .last()?;
    let rows = &table.rows[..table.rows.len().min(MOST_ROWS)];
    let values = || {
        rows.iter()
            .flat_map(|row| &row[first..])
            .filter_map(measure)
    };
    let least = values().reduce(f64::min)?;
    let most = values().reduce(f64::max)?;
    let keys = Vec::from_iter(0..first);
    let names = Vec::from_iter(rows.iter().map(|row| table.label(row, &keys)));
    let names = told_apart(names.iter(), LONGEST_LABEL);
    let headings = told_apart(
        table.columns[first..].iter().map(|(name, _)| name),
        LONGEST_LABEL,
    );
    let unit = table.unit(first);
    Some(html! {
        figure {
            div.scroll tabindex="0" {
                div.heat role="img" aria-label="Heat map" {
                    b {}
                    div { @for heading in &headings { span { (heading) } } }
                    @for (row, name) in rows.iter().zip(&names) {
                        b { (name) }
                        div {
                            @for (column, heading) in (first..).zip(&headings) {
                                @if let Some(value) = measure(&row[column]) {
                                    span class=(format!("heat{:.0}", 9.0 * share(value, least, most)))
                                        title={ (name) " · " (heading) ": " (table.spell(row, column)) } {}
                                } @else {
                                    span {}
                                }
                            }
                        }
                    }
                }
            }
            p.note.scale { (unit.spell(least)) span {} (unit.spell(most)) }
            @if rows.len() < table.rows.len() { p.note { "The first " (rows.len()) " of " (table.rows.len()) " rows." } }
        }
    })
}
