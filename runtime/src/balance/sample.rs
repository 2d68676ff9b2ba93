//! What the mapper makes of a small part of today's input.

use super::Balancer;
use crate::partition::{Ranges, piece_of};
use crate::statistics::{Census, Forecast, Load, Statistics};
use crate::{Block, Effort, Error, Groups, Layout, Rows, Store};
use std::sync::Arc;

/// A hot key's pieces, before they have reducers.
pub(crate) struct Division {
    /// Each piece's share of the key.
    pub shares: Vec<f64>,
    /// Where the pieces start, if they are ranges of the order key.
    pub cuts: Option<Ranges>,
}

/// Some of today's rows.
pub struct Sample {
    groups: Groups,
    statistics: Statistics,
    layout: Layout,
    /// How many records of the input each of these stands for.
    scale: f64,
}

impl Sample {
    /// The sample in the blocks of unrouted emitters, which saw one row in `scale`.
    pub fn new(
        blocks: Vec<Block>,
        balancer: &Balancer,
        scale: f64,
        store: &Arc<Store>,
    ) -> Result<Self, Error> {
        let mut groups = Groups::sort(blocks, &balancer.shape, store, store.worker_share())?;
        groups.census = Some(Census::new(balancer.layout, 1));
        groups.each_batch::<Error>(usize::MAX, &mut |_, _| Ok(()))?;
        let statistics = groups.census.take().map(Census::finish);
        Ok(Self {
            groups,
            statistics: statistics.unwrap_or_default(),
            layout: balancer.layout,
            scale,
        })
    }

    /// How many records it has.
    pub fn rows(&self) -> u64 {
        self.statistics.rows
    }

    /// Whether it is of all the input.
    pub fn is_whole(&self) -> bool {
        self.scale == 1.0
    }

    /// What an input of `times` the sampled one would make, if no combiner shrank it further.
    pub fn projected(&self, times: f64) -> Load {
        let [rows, bytes] = [self.statistics.rows, self.statistics.bytes]
            .map(|sampled| (sampled as f64 * self.scale * times) as u64);
        Load { rows, bytes }
    }

    pub(crate) fn statistics(&self) -> &Statistics {
        &self.statistics
    }

    pub(crate) fn heaviest_share(&self) -> f64 {
        self.statistics
            .heavy
            .first()
            .map_or(0.0, |key| key.rows as f64 / self.statistics.rows as f64)
    }

    pub(crate) fn forecast(&self) -> Forecast {
        Forecast::of(&self.statistics, self.layout)
    }

    /// Calls `visit` with the index in `keys`, which are sorted, and the place of each row that has one of them.
    fn each_of(
        &mut self,
        keys: &[(&[u8], usize)],
        mut visit: impl FnMut(usize, Rows<'_>, usize),
    ) -> Result<(), Error> {
        if keys.is_empty() {
            return Ok(());
        }
        let (mut index, mut key) = (None, Vec::new());
        self.groups.each_batch(usize::MAX, &mut |rows, _| {
            for row in 0..rows.count() {
                if rows.starts[row] {
                    rows.write_key(row, &mut key);
                    index = keys.binary_search_by_key(&&key[..], |(key, _)| key).ok();
                }
                index.inspect(|index| visit(*index, rows, row));
            }
            Ok(())
        })
    }

    /// Divides each key by hash into the given number of pieces, and weighs them: one busy visitor
    /// makes a piece heavy. Differences that chance would explain are discounted.
    pub(crate) fn weigh_hashes<'a>(
        &mut self,
        hot: &[(&'a [u8], usize)],
    ) -> Result<Vec<(&'a [u8], Division)>, Error> {
        let mut counts: Vec<Vec<f64>> = hot.iter().map(|(_, pieces)| vec![0.0; *pieces]).collect();
        self.each_of(hot, |key, rows, row| {
            let piece = rows.spread(row).map(|spread| piece_of(spread, hot[key].1));
            counts[key][piece.unwrap_or(row % hot[key].1)] += 1.0
        })?;
        let weigh = |counts: Vec<f64>| {
            let pieces = counts.len() as f64;
            let mean = (counts.iter().sum::<f64>() / pieces).max(1e-9);
            let variance = counts
                .iter()
                .map(|count| (count - mean).powi(2))
                .sum::<f64>()
                / (pieces - 1.0);
            let trust = (1.0 - mean * (1.0 - 1.0 / self.scale) / variance.max(1e-9)).max(0.0);
            let shares = counts
                .iter()
                .map(|count| (1.0 + trust * (count / mean - 1.0)) / pieces)
                .collect();
            Division { shares, cuts: None }
        };
        Ok(hot
            .iter()
            .map(|(key, _)| *key)
            .zip(counts.into_iter().map(weigh))
            .collect())
    }

    /// Divides each key into about the given number of ranges of its order key.
    pub(crate) fn cut_orders<'a>(
        &mut self,
        hot: &[(&'a [u8], usize)],
        effort: Effort,
    ) -> Result<Vec<(&'a [u8], Division)>, Error> {
        let rows_of = |key: &[u8]| {
            self.statistics
                .heavy
                .iter()
                .find(|it| it.key == key)
                .map_or(0, |it| it.rows)
        };
        let totals: Vec<f64> = hot.iter().map(|(key, _)| rows_of(key) as f64).collect();
        // For each key: where its pieces start, and how many records each has.
        let mut found: Vec<(Vec<Vec<u8>>, Vec<f64>)> = vec![(Vec::new(), vec![0.0]); hot.len()];
        let mut seen = vec![0.0; hot.len()];
        self.each_of(hot, |key, rows, row| {
            let (starts, counts) = &mut found[key];
            let done = counts.len() as f64 / hot[key].1 as f64;
            // Pieces of unequal size pack better: the small ones fill the gaps.
            let end = if effort == Effort::Thorough {
                1.0 - (1.0 - done).powi(2)
            } else {
                done
            };
            if done < 1.0 && seen[key] > 0.0 && seen[key] >= end * totals[key] {
                let mut order = Vec::new();
                (rows.buffer).write_key(&rows.buffer.order, rows.places[row], &mut order);
                if starts.last().is_none_or(|last| *last < order) {
                    starts.push(order);
                    counts.push(0.0);
                }
            }
            seen[key] += 1.0;
            counts[starts.len()] += 1.0;
        })?;
        let divisions =
            hot.iter()
                .zip(found)
                .zip(seen)
                .filter_map(|(((key, _), (starts, counts)), seen)| {
                    let (cuts, shares) = (
                        Ranges::new(starts),
                        counts.iter().map(|count| count / seen).collect(),
                    );
                    (cuts.count() > 1).then_some((
                        *key,
                        Division {
                            shares,
                            cuts: Some(cuts),
                        },
                    ))
                });
        Ok(divisions.collect())
    }
}
