//! The colours of a page: a series has the same in every chart, and no two series of a chart have the same.

use std::collections::BTreeMap;

/// As many as the style sheet has.
pub const COLOURS: usize = 8;

/// The style of each series, by its label. Past the last colour they come again, with dashes.
pub struct Palette(BTreeMap<String, usize>);

impl Palette {
    /// For `charts`, of which each has the labels of its series.
    pub fn new(charts: impl Iterator<Item = Vec<String>>) -> Self {
        let charts = Vec::from_iter(charts);
        let mut styles: BTreeMap<String, usize> = BTreeMap::new();
        for label in charts.iter().flatten() {
            // A series that is always alone needs no colour of its own.
            let is_alone = charts.iter().all(|it| it.len() == 1 || !it.contains(label));
            if is_alone || styles.contains_key(label) {
                continue;
            }
            let neighbours = charts.iter().filter(|it| it.contains(label)).flatten();
            let taken = Vec::from_iter(neighbours.filter_map(|other| styles.get(other).copied()));
            // A colour that is new to the page suggests no kinship with another series.
            let uses = |style: usize| styles.values().filter(|it| **it == style).count();
            let best = (0..2 * COLOURS)
                .min_by_key(|style| (taken.contains(style), style / COLOURS, uses(*style)));
            styles.insert(label.clone(), best.unwrap_or(0));
        }
        Self(styles)
    }

    pub fn has(&self, label: &str) -> bool {
        self.0.contains_key(label)
    }

    /// The classes of the series `label`.
    pub fn class(&self, label: &str) -> String {
        let style = self.0.get(label).copied().unwrap_or(0);
        let dashes = if style < COLOURS { "" } else { " dashed" };
        format!("series{}{dashes}", style % COLOURS)
    }
}

#[cfg(test)]
mod tests {
    use super::Palette;
    use std::collections::BTreeSet;

    #[test]
    fn series_that_meet_in_a_chart_differ_even_when_the_colours_run_out() {
        let charts = ["abcdefgh", "hgfedcbi", "ai", "jklmnopq"]
            .map(|chart| Vec::from_iter(chart.chars().map(String::from)));
        let palette = Palette::new(charts.iter().cloned());
        for chart in &charts {
            let classes = BTreeSet::from_iter(chart.iter().map(|label| palette.class(label)));
            assert_eq!(classes.len(), chart.len(), "{chart:?}");
        }
        assert_eq!(palette.class("i"), "series0 dashed");
    }
}
