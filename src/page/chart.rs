//! The kinds of chart.

use super::bars::Bars;
use super::lines::Lines;
use super::palette::Palette;
use maud::Markup;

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
