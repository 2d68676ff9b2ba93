//! Predicts how today's records will be spread over keys.

use super::{Run, Statistics};
use crate::Layout;
use crate::partition::{BUCKETS, Hashes};
use mrql_values::Type;
use std::collections::BTreeMap;
use std::iter::repeat;

/// How many recent runs a prediction looks at.
const RECENT_RUNS: usize = 5;
/// A record's size or time counts only if it is this many times the usual, or that far below.
/// Smaller differences are mostly noise, and following them would unbalance the rows for nothing.
const NOTABLE_COST: f64 = 2.0;
/// A key's time counts only if at least this much of it was measured.
const LEAST_TIMED_SECONDS: f64 = 0.02;
/// One stall of a busy machine can add this much to a key's time, so a smaller difference says nothing about the key.
const STALL_SECONDS: f64 = 0.25;
/// At least this part of the unnamed keys' records is expected in buckets at random.
const LEAST_SURPRISE: f64 = 0.02;
/// For the drift check, keys lighter than one in this many are pooled into as many cells.
const CELLS: usize = 64;
/// However small the sample, no more of a disagreement than this is put down to chance.
const MOST_CHANCE: f64 = 0.25;

/// Shares of the records, which add up to about 1.
#[derive(Clone, Debug, Default)]
pub(crate) struct Forecast {
    /// How many records the shares were taken from.
    pub rows: f64,
    pub heavy: BTreeMap<Vec<u8>, f64>,
    /// The hash of each of those keys.
    pub key_hashes: BTreeMap<Vec<u8>, u64>,
    /// The other keys by hash bucket; empty with ranges.
    pub hashes: Vec<f64>,
    /// The other keys by their marks; empty with hashes.
    pub ranges: Vec<(Vec<u8>, f64)>,
    /// The cost of a record of a heavy key over the usual cost, where the two differ much.
    key_costs: BTreeMap<Vec<u8>, f64>,
    /// The same for hash buckets.
    bucket_costs: Vec<(usize, f64)>,
}

/// How well a forecast fits a sample.
pub(crate) struct Agreement {
    /// The share of the sample that is not where the forecast put it, beyond chance.
    pub drift: f64,
    /// From 0 to 1: how far the sample is the better guide.
    pub trust_in_sample: f64,
}

/// The next value of a series, oldest first: on a steady trend its continuation, else a mean that
/// halves the weight of each older value.
fn next_in(series: &[f64]) -> f64 {
    if let [.., first, middle, last] = *series
        && let steps = [middle - first, last - middle]
        && steps[0] * steps[1] > 0.0
        && (1.0 / 3.0..3.0).contains(&(steps[0] / steps[1]))
    {
        return (last + (last - first) / 2.0).max(0.0);
    }
    let (sum, weight) = series.iter().fold((0.0, 0.0), |(sum, weight), value| {
        (sum / 2.0 + value, weight / 2.0 + 1.0)
    });
    if series.is_empty() { 0.0 } else { sum / weight }
}

fn notable(cost: f64) -> Option<f64> {
    (cost.is_finite() && cost > 0.0 && !(1.0 / NOTABLE_COST..NOTABLE_COST).contains(&cost))
        .then_some(cost)
}

impl Forecast {
    /// The forecast that today is like the run or sample with these statistics.
    pub fn of(statistics: &Statistics, layout: Layout) -> Self {
        let rows = statistics.rows as f64;
        let usual_bytes = statistics.bytes as f64 / rows;
        let mut forecast = Self {
            rows,
            ..Self::default()
        };
        for key in &statistics.heavy {
            forecast
                .heavy
                .insert(key.key.clone(), key.rows as f64 / rows);
            forecast.key_hashes.insert(key.key.clone(), key.hash);
            let usual_seconds = statistics.seconds / rows * key.timed_rows as f64;
            let by_size = key.bytes as f64 / key.rows as f64 / usual_bytes;
            let cost = match key.seconds >= LEAST_TIMED_SECONDS {
                true => notable(key.seconds / usual_seconds)
                    .filter(|_| (key.seconds - usual_seconds).abs() > STALL_SECONDS),
                false => notable(by_size).filter(|cost| *cost > 1.0),
            };
            forecast
                .key_costs
                .extend(cost.map(|cost| (key.key.clone(), cost)));
        }
        if layout == Layout::Ranges {
            forecast.ranges = statistics
                .marks
                .iter()
                .map(|mark| (mark.key.clone(), mark.rows as f64 / rows))
                .collect();
            return forecast;
        }
        let unnamed = (1.0 - forecast.heavy.values().sum::<f64>()).max(0.0);
        // Good and Turing: keys seen once say how much the keys never seen will weigh.
        let surprise = match statistics.bucket_rows.is_empty() {
            true => 1.0,
            false => statistics.lone_keys as f64 / (unnamed * rows).max(1.0),
        };
        let surprise = surprise.clamp(LEAST_SURPRISE, 1.0);
        forecast.hashes = vec![unnamed * surprise / BUCKETS as f64; BUCKETS];
        let buckets = statistics
            .bucket_rows
            .iter()
            .zip(statistics.bucket_bytes.iter().chain(repeat(&0)))
            .take(BUCKETS);
        for (bucket, (&bucket_rows, &bytes)) in
            buckets.enumerate().filter(|(_, (rows, _))| **rows > 0)
        {
            forecast.hashes[bucket] += (1.0 - surprise) * bucket_rows as f64 / rows;
            let cost =
                notable(bytes as f64 / bucket_rows as f64 / usual_bytes).filter(|cost| *cost > 1.0);
            forecast
                .bucket_costs
                .extend(cost.map(|cost| (bucket, cost)));
        }
        forecast
    }

    /// The forecast from `runs`, oldest first, for `keys` of these types; none if no run had records.
    pub fn from_history(runs: &[Run], layout: Layout, keys: &[Type]) -> Option<Self> {
        let recent = runs.iter().filter(|run| run.statistics.rows > 0).rev();
        let mut runs = Vec::from_iter(recent.take(RECENT_RUNS).map(|run| run.for_keys(keys)));
        runs.reverse();
        let (newest, older) = runs.split_last()?;
        let mut forecast = Self::of(newest, layout);
        let older: Vec<_> = older
            .iter()
            .map(|run| (Self::of(run, layout), !run.bucket_rows.is_empty()))
            .collect();
        let mut series = Vec::new();
        let mut follow = |share: &mut f64, earlier: &mut dyn Iterator<Item = f64>| {
            series.clear();
            series.extend(earlier.chain([*share]));
            *share = next_in(&series);
        };
        for (key, share) in &mut forecast.heavy {
            follow(
                share,
                &mut older
                    .iter()
                    .filter_map(|(run, _)| run.heavy.get(key).copied()),
            );
        }
        for (bucket, share) in forecast.hashes.iter_mut().enumerate() {
            follow(
                share,
                &mut older
                    .iter()
                    .filter(|(_, has_buckets)| *has_buckets)
                    .map(|(run, _)| run.hashes[bucket]),
            );
        }
        Some(forecast)
    }

    /// Compares this forecast with a sample, over cells that are large enough to have counts.
    pub fn check(&self, sample: &Statistics) -> Agreement {
        let layout = if self.hashes.is_empty() {
            Layout::Ranges
        } else {
            Layout::Hashes
        };
        let today = Self::of(sample, layout);
        let mut own: Vec<&Vec<u8>> = Vec::new();
        for forecast in [self, &today] {
            own.extend(
                forecast
                    .heavy
                    .iter()
                    .filter(|(_, share)| **share * CELLS as f64 >= 1.0)
                    .map(|(key, _)| key),
            );
        }
        own.sort();
        own.dedup();
        let mut marks: Vec<&Vec<u8>> = self.ranges.iter().map(|(key, _)| key).collect();
        marks.sort();
        let cell = |key: &Vec<u8>| match (own.binary_search(&key), layout) {
            (Ok(index), _) => CELLS + index,
            (Err(_), Layout::Hashes) => {
                let hash = self.key_hashes.get(key).or(today.key_hashes.get(key));
                Hashes::plain(hash.copied().unwrap_or_default()) % CELLS
            }
            (Err(_), Layout::Ranges) => {
                marks.partition_point(|mark| *mark < key) * CELLS / (marks.len() + 1)
            }
        };
        let cells = |forecast: &Self| {
            let mut cells = vec![0.0; CELLS + own.len()];
            forecast
                .hashes
                .iter()
                .enumerate()
                .for_each(|(bucket, share)| cells[bucket % CELLS] += share);
            let ranges = forecast.ranges.iter().map(|(key, share)| (key, share));
            forecast
                .heavy
                .iter()
                .chain(ranges)
                .for_each(|(key, share)| cells[cell(key)] += share);
            cells
        };
        let (mut distance, mut chance, mut chi_square, mut used) = (0.0, 0.0, 0.0, 0.0_f64);
        for (expected, seen) in cells(self)
            .into_iter()
            .zip(cells(&today))
            .filter(|(left, right)| left + right > 0.0)
        {
            let variance = (expected + seen) / 2.0 / today.rows;
            distance += (expected - seen).abs() / 2.0;
            chance += (variance / std::f64::consts::TAU).sqrt();
            chi_square += (expected - seen).powi(2) / variance;
            used += 1.0;
        }
        // Of the disagreement, sampling explains one part per cell; the rest is the forecast's error.
        let by_fit = 1.0 - used / chi_square.max(used).max(1e-9);
        let by_size = today.rows / (today.rows + self.rows);
        let drift = (distance - chance.min(MOST_CHANCE)).clamp(0.0, 1.0);
        Agreement {
            drift,
            trust_in_sample: by_fit.max(by_size).min(1.0),
        }
    }

    /// A mix of this forecast with `trust` parts in one of `today`.
    pub fn blend(mut self, today: &Self, trust: f64) -> Self {
        self.heavy
            .values_mut()
            .chain(&mut self.hashes)
            .for_each(|share| *share *= 1.0 - trust);
        self.ranges
            .iter_mut()
            .for_each(|(_, share)| *share *= 1.0 - trust);
        today
            .heavy
            .iter()
            .for_each(|(key, share)| *self.heavy.entry(key.clone()).or_default() += share * trust);
        self.key_hashes.extend(today.key_hashes.clone());
        self.hashes
            .iter_mut()
            .zip(&today.hashes)
            .for_each(|(share, today)| *share += today * trust);
        self.ranges.extend(
            today
                .ranges
                .iter()
                .map(|(key, share)| (key.clone(), share * trust)),
        );
        self
    }

    /// These shares, with the costs that `past` measured.
    pub fn with_costs_of(mut self, past: &Self) -> Self {
        self.key_costs.extend(past.key_costs.clone());
        self
    }

    /// Shares of the cost, in place of shares of the records.
    pub fn by_cost(&self) -> Self {
        let mut weighed = self.clone();
        for (key, share) in &mut weighed.heavy {
            *share *= self.key_costs.get(key).unwrap_or(&1.0);
        }
        self.bucket_costs
            .iter()
            .for_each(|(bucket, cost)| weighed.hashes[*bucket] *= cost);
        let ranges = weighed.ranges.iter_mut().map(|(_, share)| share);
        let mut shares: Vec<&mut f64> = weighed
            .heavy
            .values_mut()
            .chain(&mut weighed.hashes)
            .chain(ranges)
            .collect();
        let total = shares.iter().map(|share| **share).sum::<f64>().max(1e-9);
        shares.iter_mut().for_each(|share| **share /= total);
        weighed
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::statistics::HeavyKey;

    /// The expected share of the cost of a key with a tenth of the rows, from its seconds and those of the rest.
    fn cost_share(own: f64, others: f64) -> f64 {
        let key = HeavyKey {
            key: vec![1],
            rows: 100,
            bytes: 100,
            seconds: own,
            timed_rows: 100,
            ..Default::default()
        };
        let run = Statistics {
            rows: 1000,
            bytes: 1000,
            seconds: own + others,
            heavy: vec![key],
            ..Default::default()
        };
        let mut forecast = Forecast::of(&run, Layout::Ranges);
        forecast.ranges.push((vec![2], 0.9));
        forecast.by_cost().heavy[&vec![1]]
    }

    #[test]
    fn a_slow_key_weighs_more_unless_a_stall_explains_it() {
        assert!(cost_share(5.0, 5.0) > 0.3);
        assert!((cost_share(0.15, 0.15) - 0.1).abs() < 1e-12);
        assert!((cost_share(1.5, 9.0) - 0.1).abs() < 1e-12);
    }

    #[test]
    fn a_steady_trend_goes_on() {
        assert!((next_in(&[0.1, 0.2, 0.3]) - 0.4).abs() < 1e-12);
        assert_eq!(next_in(&[0.5, 0.3, 0.1]), 0.0);
    }

    #[test]
    fn without_a_trend_newer_values_weigh_more() {
        assert!((next_in(&[0.1, 0.4]) - 0.3).abs() < 1e-12);
        assert!((next_in(&[0.4, 0.1, 0.2]) - 0.2).abs() < 1e-12);
    }
}
