//! Predictions, and the balance that they bring.

use crate::counting::{count, even, job, new_job, repeated};
use fastrand::Rng;
use mrql_runtime::partition::SecondStep;
use mrql_runtime::{Basis, Job, Layout, Partitioner, SplitPolicy};
use tempfile::tempdir;

fn skewed(seed: u64) -> Vec<String> {
    let mut rng = Rng::with_seed(seed);
    (0..30_000)
        .map(|_| format!("word{}", (rng.f64().powi(3) * 3000.0) as u32))
        .collect()
}

/// 40% of the records have the key `hot`, and the rest are even.
fn with_hot_key(hot: &str) -> Vec<String> {
    let mut keys = [repeated(&[(hot, 8000)]), even("k", 300, 12_000)].concat();
    Rng::with_seed(1).shuffle(&mut keys);
    keys
}

#[test]
fn history_from_other_data_balances_what_hashing_does_not() {
    for layout in [Layout::Hashes, Layout::Ranges] {
        let folder = tempdir().unwrap();
        let mut job = job(10, folder.path());
        job.balancer.layout = layout;
        assert_eq!(count(&job, &skewed(1)).profile.based_on, Basis::None);
        let profile = count(&job, &skewed(2)).profile;
        assert_eq!((profile.based_on, profile.drift), (Basis::History, None));
        assert!(
            profile.imbalance() < 1.1,
            "{layout:?}: {}",
            profile.imbalance()
        );
    }
    let mut hashed = new_job(10);
    hashed.balancer.partitioner = Partitioner::Hash;
    assert!(count(&hashed, &skewed(2)).profile.imbalance() > 1.4);
}

#[test]
fn a_first_run_is_balanced_from_its_sample() {
    let profile = count(&new_job(10), &skewed(1)).profile;
    assert_eq!(profile.based_on, Basis::Sample);
    assert!(profile.imbalance() < 1.05, "{}", profile.imbalance());
}

#[test]
fn only_splitting_helps_a_key_that_fills_a_reducer() {
    let (keys, mut job) = (with_hot_key("US"), new_job(10));
    assert!((count(&job, &keys).profile.imbalance() - 4.0).abs() < 0.01);
    for (layout, split) in [
        (Layout::Hashes, SplitPolicy::ByHash(SecondStep::None)),
        (Layout::Hashes, SplitPolicy::ByOrder(SecondStep::None)),
        (Layout::Ranges, SplitPolicy::ByOrder(SecondStep::None)),
    ] {
        (job.balancer.layout, job.balancer.split) = (layout, split);
        let profile = count(&job, &keys).profile;
        assert_eq!(profile.split_keys, ["US"]);
        assert_eq!(
            (
                profile.heaviest_keys[0].key.as_str(),
                profile.heaviest_keys[0].rows
            ),
            ("US", 8000)
        );
        assert!(
            profile.imbalance() < 1.05,
            "{layout:?}, {split:?}: {}",
            profile.imbalance()
        );
    }
}

#[test]
fn history_with_another_hot_key_is_set_aside_and_the_drift_reported() {
    let folder = tempdir().unwrap();
    let mut job = Job {
        samples: true,
        ..job(10, folder.path())
    };
    job.balancer.split = SplitPolicy::ByHash(SecondStep::None);
    count(&job, &with_hot_key("US"));
    let same = count(&job, &with_hot_key("US")).profile;
    assert_eq!((same.based_on, same.drift), (Basis::History, Some(0.0)));

    let other = count(&job, &with_hot_key("CN")).profile;
    assert_eq!(
        (other.based_on, &other.split_keys[..]),
        (Basis::Sample, &["CN".to_owned()][..])
    );
    assert!(
        (0.3..=0.4).contains(&other.drift.unwrap()),
        "{:?}",
        other.drift
    );
    assert!(other.imbalance() < 1.15, "{}", other.imbalance());
}

#[test]
fn a_growing_key_is_expected_to_grow_on() {
    let folder = tempdir().unwrap();
    let day = |rising| {
        count(
            &job(4, folder.path()),
            &[
                repeated(&[("rising", rising)]),
                even("k", 50, 1000 - rising),
            ]
            .concat(),
        )
    };
    let last = [100, 200, 300, 400]
        .map(day)
        .into_iter()
        .last()
        .unwrap()
        .profile;
    assert!(
        (last.heaviest_keys[0].predicted_share.unwrap() - 0.4).abs() < 1e-9,
        "{:?}",
        last.heaviest_keys[0]
    );
}

#[test]
fn keys_that_history_has_never_seen_are_spread_evenly() {
    let folder = tempdir().unwrap();
    let job = job(8, folder.path());
    count(
        &job,
        &(1..=12)
            .flat_map(|size| even(&format!("old{size}-"), 1, 50 + size))
            .collect::<Vec<_>>(),
    );
    let profile = count(&job, &even("new", 8000, 8000)).profile;
    assert!(profile.imbalance() < 1.15, "{}", profile.imbalance());
}

#[test]
fn ranges_are_balanced_from_history_whatever_the_number_of_keys() {
    for keys in [200, 600, 1500, 6000] {
        let folder = tempdir().unwrap();
        let mut job = Job {
            samples: true,
            ..job(10, folder.path())
        };
        job.balancer.layout = Layout::Ranges;
        count(&job, &even("k", keys, 12_000));
        job.samples = false;
        let profile = count(&job, &even("k", keys, 12_000)).profile;
        assert!(
            profile.imbalance() < 1.1,
            "{keys} keys: {}",
            profile.imbalance()
        );
    }
}
