//! Chooses between history and today's sample, and plans a shuffle from the choice.

use super::{Balancer, ExpectedSize, Sample, build};
use crate::partition::{Basis, Effort, Layout, PartitionTable, Partitioner};
use crate::shuffle::Report;
use crate::statistics::{Forecast, Run};
use crate::{Block, Error, KeyProfile, ShuffleProfile, Store};
use std::sync::Arc;

/// Above this drift, history is set aside.
const MOST_DRIFT: f64 = 0.12;
/// Every run samples one byte in this many, which keeps the cost under a percent.
const SMALL_SAMPLE: u64 = 400;
const LEAST_SMALL_SAMPLE_BYTES: u64 = 512 << 10;
/// The larger sample takes one byte in this many at most.
const LARGE_SAMPLE: u64 = 10;
/// But many reducers on a modest input have few records each, and only a good part of those predicts them. So it may
/// also take this share, within these sizes.
const MODEST_INPUT_SHARE: f64 = 0.6;
const MODEST_SAMPLE_BYTES: [u64; 2] = [4 << 20, 320 << 20];
/// So many sampled records for each reducer predict its load to about a percent.
const RECORDS_PER_REDUCER: u64 = 12_000;
const KEYS_IN_PROFILE: usize = 20;

/// A partition table, and how it came about.
#[derive(Debug)]
pub struct Partitioning {
    /// The table.
    pub table: PartitionTable,
    /// What its segments were sized for.
    pub size: ExpectedSize,
    partitioner: Partitioner,
    basis: Basis,
    drift: Option<f64>,
    forecast: Forecast,
    expected: Vec<f64>,
}

impl Balancer {
    /// Samples an input of `input_bytes`: a small sample first, and a larger one if skew makes that worthwhile.
    ///
    /// `map` runs the mapper, with [`Emitter::unrouted`](crate::Emitter::unrouted), on about the
    /// given number of bytes spread over the input.
    pub fn sample<E: From<Error>>(
        &self,
        input_bytes: u64,
        store: &Arc<Store>,
        mut map: impl FnMut(u64) -> Result<Vec<Block>, E>,
    ) -> Result<Sample, E> {
        let mut take = |bytes: u64| -> Result<Sample, E> {
            let scale = (input_bytes as f64 / bytes as f64).max(1.0);
            Ok(Sample::new(map(bytes)?, self, scale, store)?)
        };
        let small_bytes = (input_bytes / SMALL_SAMPLE).max(LEAST_SMALL_SAMPLE_BYTES);
        let small = take(small_bytes)?;
        let is_skewed = small.heaviest_share() * self.reducers as f64 > self.effort.hot() / 2.0;
        let needs_precision =
            self.effort == Effort::Thorough && (is_skewed || self.layout == Layout::Ranges);
        let wanted = small_bytes as f64 * (RECORDS_PER_REDUCER * self.reducers as u64) as f64
            / small.rows() as f64;
        let [least, most] = MODEST_SAMPLE_BYTES;
        let modest = ((input_bytes as f64 * MODEST_INPUT_SHARE) as u64).clamp(least, most);
        let bytes = (wanted as u64).min((input_bytes / LARGE_SAMPLE).max(modest));
        if needs_precision
            && self.reducers > 1
            && small_bytes < input_bytes
            && bytes > 2 * small_bytes
        {
            return take(bytes);
        }
        Ok(small)
    }

    /// A table that only hashes, for so many `bytes` of rows whose keys are all about as heavy.
    pub fn hashing(&self, bytes: u64, store: &Store) -> PartitionTable {
        let segments = ExpectedSize::of_bytes(bytes).segments(store);
        let balancer = Self {
            reducers: self.reducers.min(segments),
            ..self.clone()
        };
        build::hashed(&balancer, segments)
    }

    /// The partitioning that keeps to such a `table`.
    pub fn keeping(&self, table: PartitionTable, bytes: u64) -> Partitioning {
        Partitioning {
            table,
            size: ExpectedSize::of_bytes(bytes),
            partitioner: self.partitioner,
            basis: Basis::None,
            drift: None,
            forecast: Forecast::default(),
            expected: Vec::new(),
        }
    }

    /// The partitioning for a job with these earlier runs, oldest first, and this sample of today. It has
    /// segments for rows of this `size`, in tasks with the budget of `store`.
    pub fn plan(
        &self,
        history: &[Run],
        sample: Option<Sample>,
        size: ExpectedSize,
        store: &Store,
    ) -> Result<Partitioning, Error> {
        let mut sample = sample.filter(|sample| sample.rows() > 0);
        let past = Forecast::from_history(history, self.layout, &self.shape.keys);
        let (mut drift, partitioner) = (None, self.partitioner);
        let (basis, forecast) = match (past, &sample) {
            _ if partitioner == Partitioner::Hash => (Basis::None, Forecast::default()),
            (None, None) => (Basis::None, Forecast::default()),
            (Some(past), None) => (Basis::History, past),
            (None, Some(sample)) => (Basis::Sample, sample.forecast()),
            (Some(past), Some(sample)) => {
                let today = sample.forecast();
                let agreement = past.check(sample.statistics());
                drift = Some(agreement.drift);
                match agreement.drift > MOST_DRIFT {
                    true => (Basis::Sample, today.with_costs_of(&past)),
                    false => (
                        Basis::History,
                        past.blend(&today, agreement.trust_in_sample),
                    ),
                }
            }
        };
        let segments = size.segments(store);
        let (table, mut expected) = match (basis, self.layout) {
            (Basis::None, Layout::Hashes) => (build::hashed(self, segments), Vec::new()),
            _ => build::build(self, segments, &forecast.by_cost(), sample.as_mut())?,
        };
        if basis == Basis::None {
            expected.clear();
        }
        Ok(Partitioning {
            table,
            partitioner,
            basis,
            size,
            drift,
            forecast,
            expected,
        })
    }
}

impl Partitioning {
    /// The profile of the shuffle that followed this table, and its entry for the history.
    /// `label` spells a key as users would.
    pub fn conclude(
        &self,
        report: Report,
        label: impl Fn(&[u8]) -> String,
    ) -> (ShuffleProfile, Run) {
        let Report {
            reducers,
            mut statistics,
        } = report;
        for key in &mut statistics.heavy {
            key.label = label(&key.key);
            key.predicted_share = self.forecast.heavy.get(&key.key).copied();
        }
        let heaviest_keys = statistics
            .heavy
            .iter()
            .take(KEYS_IN_PROFILE)
            .map(|key| KeyProfile {
                key: key.label.clone(),
                rows: key.rows,
                share: key.rows as f64 / statistics.rows as f64,
                predicted_share: key.predicted_share,
            });
        let mut split_keys: Vec<&[u8]> = self.table.split_keys().collect();
        split_keys.sort_by(|left, right| {
            self.forecast.heavy[*right].total_cmp(&self.forecast.heavy[*left])
        });
        let profile = ShuffleProfile {
            job: None,
            key: String::new(),
            partitioner: self.partitioner,
            based_on: self.basis,
            drift: self.drift,
            split_keys: split_keys.into_iter().map(&label).collect(),
            reducers,
            predicted_shares: self.expected.clone(),
            heaviest_keys: heaviest_keys.collect(),
            distinct_keys: statistics.keys,
            segments_based_on: self.size.based_on,
        };
        let run = Run::new(&profile, statistics);
        (profile, run)
    }
}
