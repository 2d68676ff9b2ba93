//! Turns a forecast into a partition table.

use super::sample::Division;
use super::{Balancer, Sample};
use crate::Error;
use crate::partition::table::{AnyBuckets, KeySplit, SplitKey};
use crate::partition::{
    BUCKETS, Destination, Effort, Hashes, Layout, PartitionTable, Ranges, ReducerId,
};
use crate::partition::{SecondStep, SegmentId, SplitPolicy, pack};
use crate::statistics::Forecast;
use std::collections::BTreeMap;

/// Splitting fewer records than this costs more than it saves.
const LEAST_SPLIT_ROWS: f64 = 16.0;
/// All buckets of this share together have under a five-hundredth of the records.
const NEGLIGIBLE_SHARE: f64 = 1e-7;

/// A key that would fill so many segments is split for the cache's sake, if its pieces need a second step.
const SEGMENTS_PER_LARGE_KEY: f64 = 8.0;

/// The table of the plain hash partitioner, with at least so many segments.
pub(super) fn hashed(balancer: &Balancer, segments: usize) -> PartitionTable {
    let owners = (0..balancer.reducers as u32).map(ReducerId).cycle();
    let shares = Vec::from_iter(owners.take(BUCKETS).map(|owner| (owner, 1.0)));
    let buckets = AnyBuckets::Hashes(Hashes::new(Vec::new()));
    assemble(balancer, segments, buckets, BTreeMap::new(), &shares)
}

/// The table for `forecast` with about so many segments, and the share of the cost that each reducer can expect.
pub(super) fn build(
    balancer: &Balancer,
    segments: usize,
    forecast: &Forecast,
    sample: Option<&mut Sample>,
) -> Result<(PartitionTable, Vec<f64>), Error> {
    let divisions = divide(balancer, segments, forecast, sample)?;
    let mut grains = balancer.reducers as f64 * balancer.effort.grain();
    if balancer.layout == Layout::Ranges {
        grains = grains.max(segments as f64);
    }
    let is_split = |key: &[u8]| divisions.iter().any(|(split, _)| *split == key);
    let heavy: Vec<&[u8]> = forecast
        .heavy
        .iter()
        .filter(|(key, share)| **share * grains >= 0.5 || is_split(key))
        .map(|(key, _)| key.as_slice())
        .collect();
    let (buckets, mut shares) = match balancer.layout {
        Layout::Hashes => {
            let mut shares = forecast.hashes.clone();
            shares.resize(BUCKETS + heavy.len(), 0.0);
            let hashed = heavy
                .iter()
                .map(|key| (forecast.key_hashes[*key], key.to_vec()));
            (AnyBuckets::Hashes(Hashes::new(hashed.collect())), shares)
        }
        Layout::Ranges => {
            let ranges = cut_ranges(forecast, &heavy, 1.0 / grains);
            let mut shares = vec![0.0; ranges.count()];
            forecast
                .ranges
                .iter()
                .for_each(|(key, share)| shares[ranges.bucket(key)] += share);
            (AnyBuckets::Ranges(ranges), shares)
        }
    };
    let bucket_of = |key: &[u8]| match &buckets {
        AnyBuckets::Hashes(buckets) => buckets.bucket(forecast.key_hashes[key], key),
        AnyBuckets::Ranges(buckets) => buckets.bucket(key),
    };
    forecast
        .heavy
        .iter()
        .for_each(|(key, share)| shares[bucket_of(key)] += share);

    let divisions: BTreeMap<usize, _> = divisions
        .into_iter()
        .map(|(key, it)| (bucket_of(key), (key, it)))
        .collect();
    let mut weights = Vec::with_capacity(shares.len());
    for (bucket, share) in shares.iter().enumerate() {
        match divisions.get(&bucket) {
            Some((_, division)) => weights.extend(division.shares.iter().map(|part| part * share)),
            None => weights.push(*share),
        }
    }
    let owners = match (balancer.layout, balancer.effort) {
        _ if balancer.reducers == 1 => vec![ReducerId(0); weights.len()],
        (Layout::Ranges, Effort::Quick) => in_turn(&weights, balancer.reducers),
        _ => pack_or_deal(&weights, balancer.reducers),
    };
    let total: f64 = weights.iter().sum();
    let mut expected = vec![0.0; balancer.reducers];
    owners
        .iter()
        .zip(&weights)
        .for_each(|(owner, weight)| expected[owner.index()] += weight / total.max(1e-9));
    let shares = Vec::from_iter(owners.into_iter().zip(weights));
    Ok((
        assemble(balancer, segments, buckets, divisions, &shares),
        expected,
    ))
}

/// Ranges of about `share` each, in which every heavy key is alone.
fn cut_ranges(forecast: &Forecast, heavy: &[&[u8]], share: f64) -> Ranges {
    let mut starts: Vec<Vec<u8>> = heavy.iter().flat_map(|key| Ranges::around(key)).collect();
    let named = forecast
        .heavy
        .iter()
        .filter(|(key, _)| heavy.binary_search(&key.as_slice()).is_err());
    let mut points: Vec<_> = forecast
        .ranges
        .iter()
        .map(|(key, share)| (key, share))
        .chain(named)
        .collect();
    points.sort_by_key(|(key, _)| *key);
    let mut filled = 0.0;
    for (key, weight) in points {
        if filled >= share {
            starts.push(key.clone());
            filled = 0.0;
        }
        filled += weight;
    }
    Ranges::new(starts)
}

/// The pieces of each key that is hot and can be split.
fn divide<'a>(
    balancer: &Balancer,
    segments: usize,
    forecast: &'a Forecast,
    sample: Option<&mut Sample>,
) -> Result<Vec<(&'a [u8], Division)>, Error> {
    let reducers = balancer.reducers as f64;
    let (segments, large) = match balancer.split {
        // Each piece of a join gets a copy of the other side.
        SplitPolicy::ByHash(SecondStep::None) => (0.0, f64::INFINITY),
        SplitPolicy::ByOrder(SecondStep::None) => (segments as f64, 1.0),
        _ => (segments as f64, SEGMENTS_PER_LARGE_KEY),
    };
    let is_hot = |share: f64| {
        (share * reducers > balancer.effort.hot() || share * segments > large)
            && share * forecast.rows >= LEAST_SPLIT_ROWS
    };
    let grains = segments.max(reducers * balancer.effort.grain());
    let pieces = |share: f64| ((share.min(1.0) * grains).ceil() as usize).max(2);
    let hot = forecast
        .heavy
        .iter()
        .filter(|(_, share)| balancer.reducers > 1 && is_hot(**share));
    let hot: Vec<(&[u8], usize)> = hot
        .map(|(key, share)| (key.as_slice(), pieces(*share)))
        .collect();
    let evenly = |(key, pieces): &(&'a [u8], usize)| {
        (
            *key,
            Division {
                shares: vec![1.0 / *pieces as f64; *pieces],
                cuts: None,
            },
        )
    };
    match (balancer.split, sample) {
        (SplitPolicy::Never, _) | (SplitPolicy::ByOrder(_), None) => Ok(Vec::new()),
        (SplitPolicy::ByHash(_), Some(sample)) if balancer.effort == Effort::Thorough => {
            sample.weigh_hashes(&hot)
        }
        (SplitPolicy::ByHash(_), _) => Ok(hot.iter().map(evenly).collect()),
        (SplitPolicy::ByOrder(_), Some(sample)) => sample.cut_orders(&hot, balancer.effort),
    }
}

/// Packs what is expected to have records, and deals out the rest in turn. Packing would put all of the
/// rest on one reducer, since they never add to its load.
fn pack_or_deal(weights: &[f64], reducers: usize) -> Vec<ReducerId> {
    let is_expected = |weight: &f64| *weight > NEGLIGIBLE_SHARE;
    let mut packed = pack(
        &weights
            .iter()
            .copied()
            .filter(is_expected)
            .collect::<Vec<_>>(),
        reducers,
    )
    .into_iter();
    let mut dealt = (0..reducers as u32).map(ReducerId).cycle();
    weights
        .iter()
        .filter_map(|weight| {
            if is_expected(weight) {
                packed.next()
            } else {
                dealt.next()
            }
        })
        .collect()
}

/// Gives each reducer a consecutive stretch, so that an ordered result is ready from its start on.
fn in_turn(weights: &[f64], reducers: usize) -> Vec<ReducerId> {
    let total = weights.iter().sum::<f64>().max(1e-9);
    let mut before = 0.0;
    let owner = |weight: &f64| {
        let middle = (before + weight / 2.0) / total;
        before += weight;
        ReducerId(((middle * reducers as f64) as usize).min(reducers - 1) as u32)
    };
    weights.iter().map(owner).collect()
}

/// Numbers the segments, of which there are to be about `wanted`. `shares` has the reducer and the weight of each whole
/// bucket and each piece, in bucket order.
fn assemble(
    balancer: &Balancer,
    wanted: usize,
    buckets: AnyBuckets,
    mut divisions: BTreeMap<usize, (&[u8], Division)>,
    mut shares: &[(ReducerId, f64)],
) -> PartitionTable {
    let fill = shares.iter().map(|(_, weight)| weight).sum::<f64>() / wanted as f64;
    let (mut routes, mut segments, mut split_keys) = (Vec::new(), Vec::new(), Vec::new());
    // With hashes, a reducer's buckets go into one segment until it is full. These are that one, and its weight.
    let mut open: Vec<Option<(SegmentId, f64)>> = vec![None; balancer.reducers];
    while let [(reducer, weight), ..] = *shares {
        let start = SegmentId(segments.len() as u32);
        let Some((key, division)) = divisions.remove(&routes.len()) else {
            let has_room = |(_, filled): &(_, f64)| filled + weight / 2.0 <= fill;
            let open = &mut open[reducer.index()];
            let may_share = balancer.layout == Layout::Hashes;
            *open = open.filter(|it| may_share && (wanted <= balancer.reducers || has_room(it)));
            let (segment, filled) = open.get_or_insert_with(|| {
                segments.push(Destination {
                    reducer,
                    split: None,
                });
                (start, 0.0)
            });
            *filled += weight;
            routes.push(*segment);
            shares = &shares[1..];
            continue;
        };
        let own;
        (own, shares) = shares.split_at(division.shares.len());
        let mut reducers = Vec::from_iter(own.iter().map(|(reducer, _)| *reducer));
        let pieces = match (division.cuts, balancer.effort) {
            (Some(cuts), _) => KeySplit::ByOrder(cuts),
            (None, Effort::Quick) => {
                KeySplit::ByHash((start.0..).map(SegmentId).take(own.len()).collect())
            }
            // Pieces that meet in one reducer are reduced as one.
            (None, Effort::Thorough) => {
                reducers.sort();
                reducers.dedup();
                let segment = |(owner, _): &(ReducerId, f64)| {
                    SegmentId(start.0 + reducers.partition_point(|it| it < owner) as u32)
                };
                KeySplit::ByHash(own.iter().map(segment).collect())
            }
        };
        let split = Some(split_keys.len() as u32);
        segments.extend(
            reducers
                .into_iter()
                .map(|reducer| Destination { reducer, split }),
        );
        split_keys.push(SplitKey {
            key: key.to_vec(),
            segments: start.0..segments.len() as u32,
            pieces,
        });
        routes.push(start);
    }
    let second_step = match balancer.split {
        SplitPolicy::Never => SecondStep::None,
        SplitPolicy::ByHash(step) | SplitPolicy::ByOrder(step) => step,
    };
    PartitionTable {
        shape: balancer.shape.clone(),
        effort: balancer.effort,
        reducers: balancer.reducers,
        buckets,
        routes,
        split_keys,
        segments,
        second_step,
    }
}
