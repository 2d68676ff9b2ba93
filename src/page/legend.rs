//! The words that say what a chart shows.

use super::palette::Palette;
use super::shown;
use crate::plot::{Table, told_apart};
use maud::{Markup, html};

/// Labels wrap, so only those that would fill a phone are cut.
pub const LONGEST_LABEL: usize = 120;

pub fn caption(table: &Table, measures: &[usize], keys: &[usize]) -> Markup {
    let [measures, keys] = [measures, keys].map(|it| shown(&table.names(it), LONGEST_LABEL));
    html! { figcaption { (measures) " by " (keys) } }
}

pub fn legend(series: &[String], palette: &Palette) -> Markup {
    html! {
        ul.legend {
            @for (label, cut) in series.iter().zip(told_apart(series.iter(), LONGEST_LABEL)) {
                li class=(palette.class(label)) { (cut) }
            }
        }
    }
}
