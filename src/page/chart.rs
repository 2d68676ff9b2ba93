//! The kinds of chart, and what they have in common.

use super::bars::Bars;
use super::lines::Lines;
use super::palette::Palette;
use super::shown;
use crate::plot::{Table, told_apart};
use maud::{Markup, html};

/// Labels wrap, so only those that would fill a phone are cut.
pub const LONGEST_LABEL: usize = 120;

/// A chart that lacks only its colours, which depend on the others of its page.
pub enum Chart<'t> {
    Lines(Lines<'t>),
    Bars(Bars<'t>),
    /// It has no series.
    Finished(Markup),
}

impl Chart<'_> {
    /// The labels of the series that its colours tell apart.
    pub fn series(&self) -> Vec<String> {
        match self {
            Self::Lines(lines) => lines.series(),
            Self::Bars(bars) => bars.series(),
            Self::Finished(_) => Vec::new(),
        }
    }

    pub fn draw(&self, palette: &Palette) -> Markup {
        match self {
            Self::Lines(lines) => lines.draw(palette),
            Self::Bars(bars) => bars.draw(palette),
            Self::Finished(markup) => markup.clone(),
        }
    }
}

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
