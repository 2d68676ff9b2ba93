//! Draws the reducers of several runs beside each other, in text.

use super::trial::{self, Shuffle, Trial};
use crate::figures::{self, Loads, Measure};
use mrql_runtime::ShuffleProfile;
use mrql_values::text::visible;

const EIGHTHS: [&str; 9] = [" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"];
const HEIGHT: usize = 6;
const LABEL_WIDTH: usize = 12;
const GAP: usize = 2;
const NAMED_SPLIT_KEYS: usize = 8;

/// Two histograms and a few figures for each shuffle of each trial, in about `width` characters.
pub fn side_by_side(trials: &[Trial], width: usize) -> String {
    let panel = (width.saturating_sub(LABEL_WIDTH) / trials.len())
        .saturating_sub(GAP)
        .clamp(10, 40);
    let mut sheet = Sheet {
        text: String::new(),
        panel,
    };
    for Shuffle {
        title,
        profiles,
        is_minor,
        ..
    } in trial::shuffles(trials)
    {
        if is_minor {
            sheet.text += &format!("\n{title}; too few to matter\n");
            continue;
        }
        sheet.text += &format!("\n{title}\n\n");
        sheet.line("", trials.iter().map(|trial| trial.title.to_owned()));
        Measure::ALL
            .into_iter()
            .for_each(|measure| sheet.histograms(measure, &profiles));
        sheet.predictions(&profiles);
    }
    sheet.text.push('\n');
    sheet.line(
        "whole run",
        trials.iter().map(|trial| figures::seconds(trial.seconds)),
    );
    sheet.text.extend(
        trial::remarks(trials)
            .into_iter()
            .map(|remark| remark + "\n"),
    );
    sheet.text
}

struct Sheet {
    text: String,
    /// The width of one trial's column.
    panel: usize,
}

impl Sheet {
    fn line(&mut self, label: &str, cells: impl Iterator<Item = String>) {
        let cells: String = cells
            .map(|cell| format!("{:GAP$}{cell:panel$}", "", panel = self.panel))
            .collect();
        self.text += format!("{label:>LABEL_WIDTH$}{cells}").trim_end();
        self.text.push('\n');
    }

    fn histograms(&mut self, measure: Measure, shuffles: &[&ShuffleProfile]) {
        let loads: Vec<Loads> = shuffles
            .iter()
            .map(|shuffle| measure.loads(shuffle))
            .collect();
        let (top, panel) = (
            loads.iter().map(Loads::busiest).fold(0.0, f64::max),
            self.panel,
        );
        self.text += &format!("{}\n", measure.title());
        for level in (0..HEIGHT).rev() {
            self.line(
                "",
                loads.iter().map(|loads| slice(loads, top, level, panel)),
            );
        }
        self.line(
            "busiest",
            loads.iter().map(|loads| measure.spell(loads.busiest())),
        );
        self.line(
            "over mean",
            loads
                .iter()
                .map(|loads| format!("{:.2}×", loads.busiest_over_mean())),
        );
        self.text.push('\n');
    }

    fn predictions(&mut self, shuffles: &[&ShuffleProfile]) {
        self.line(
            "based on",
            shuffles
                .iter()
                .map(|shuffle| figures::basis(shuffle.based_on).to_owned()),
        );
        if shuffles.iter().any(|shuffle| shuffle.drift.is_some()) {
            self.line(
                "drift",
                shuffles
                    .iter()
                    .map(|shuffle| shuffle.drift.map(figures::percent).unwrap_or_default()),
            );
        }
        let split_keys = |shuffle: &&ShuffleProfile| {
            let named = shuffle
                .split_keys
                .iter()
                .take(NAMED_SPLIT_KEYS)
                .map(|key| visible(key));
            let more = shuffle
                .split_keys
                .get(NAMED_SPLIT_KEYS)
                .map(|_| "…".to_owned());
            named.chain(more).collect::<Vec<_>>().join(", ")
        };
        if shuffles
            .iter()
            .any(|shuffle| !shuffle.split_keys.is_empty())
        {
            self.line("split keys", shuffles.iter().map(split_keys));
        }
    }
}

/// One line of a histogram; level 0 is the lowest. Reducers that share a bar show the busiest of them.
fn slice(Loads(loads): &Loads, top: f64, level: usize, width: usize) -> String {
    let bars = loads.chunks(loads.len().div_ceil(width).max(1));
    let step = width / bars.len().max(1);
    let bar = |reducers: &[(usize, f64)]| {
        let eighths = (reducers[0].1 / top * (8 * HEIGHT) as f64).ceil() as usize;
        format!(
            "{:step$}",
            EIGHTHS[eighths.saturating_sub(8 * level).min(8)].repeat((step - 1).max(1))
        )
    };
    bars.map(bar).collect()
}
