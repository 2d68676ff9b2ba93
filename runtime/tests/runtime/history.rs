//! The files of the history.

use crate::counting::{count, even, job, repeated};
use mrql_runtime::partition::SecondStep;
use mrql_runtime::statistics::{HistoryError, JobHistory, JobId, RowCounts, Run};
use mrql_runtime::{Basis, History, SplitPolicy};
use serde_json::Value;
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use tempfile::tempdir;

/// The id of the counting job. Were it to change, users would lose their history.
const ID: &str = "b041013ee870c0c1";

fn file(folder: &Path) -> PathBuf {
    folder.join(format!("{ID}.json"))
}

fn load(folder: &Path) -> JobHistory {
    History::new(folder).load(ID).unwrap().unwrap()
}

fn few_keys() -> Vec<String> {
    repeated(&[("US", 60), ("DE", 30), ("FR", 10)])
}

#[test]
fn a_file_of_each_version_opens_and_takes_another_run() {
    for fixture in [
        include_str!("../fixtures/version-1.json"),
        include_str!("../fixtures/version-2.json"),
    ] {
        let folder = tempdir().unwrap();
        fs::write(file(folder.path()), fixture).unwrap();
        let outcome = count(&job(2, folder.path()), &few_keys());
        assert!(outcome.warning.is_none(), "{:?}", outcome.warning);
        assert_eq!(outcome.profile.based_on, Basis::History);
        assert_eq!(load(folder.path()).runs.len(), 2);
    }
}

#[test]
fn the_hashes_of_version_2_are_those_of_today() {
    let folder = tempdir().unwrap();
    fs::write(
        file(folder.path()),
        include_str!("../fixtures/version-2.json"),
    )
    .unwrap();
    count(&job(2, folder.path()), &few_keys());
    let hashes = |run: &Run| Vec::from_iter(run.statistics.heavy.iter().map(|key| key.hash));
    let runs = load(folder.path()).runs;
    assert_eq!(hashes(&runs[0]), hashes(&runs[1]));
}

#[test]
fn the_heavy_keys_of_the_first_release_still_balance_a_run() {
    let folder = tempdir().unwrap();
    fs::write(
        file(folder.path()),
        include_str!("../fixtures/release-0.1.0.json"),
    )
    .unwrap();
    let mut job = job(4, folder.path());
    job.balancer.split = SplitPolicy::ByHash(SecondStep::None);
    let profile = count(
        &job,
        &[repeated(&[("hot", 4000)]), even("new", 3000, 6000)].concat(),
    )
    .profile;
    assert!((profile.heaviest_keys[0].predicted_share.unwrap() - 0.4).abs() < 1e-9);
    assert_eq!(profile.split_keys[0], "hot");
}

#[test]
fn a_newer_file_is_left_as_it_is() {
    let fixture =
        include_str!("../fixtures/version-1.json").replace("\"version\": 1", "\"version\": 3");
    for newer in [r#"{"version": 3, "runs": "elsewhere"}"#, &fixture] {
        let folder = tempdir().unwrap();
        fs::write(file(folder.path()), newer).unwrap();
        let outcome = count(&job(2, folder.path()), &few_keys());
        assert!(
            matches!(
                outcome.warning,
                Some(HistoryError::Newer { version: 3, .. })
            ),
            "{:?}",
            outcome.warning
        );
        assert_eq!(fs::read_to_string(file(folder.path())).unwrap(), newer);
    }
}

#[test]
fn a_damaged_file_is_warned_of_once_and_starts_afresh() {
    for damaged in [
        "",
        "\0\0\0",
        "[]",
        r#"{"version": 1, "runs": [{"#,
        r#"{"version": 1}"#,
    ] {
        let folder = tempdir().unwrap();
        fs::write(file(folder.path()), damaged).unwrap();
        let job = job(2, folder.path());
        assert!(
            matches!(
                count(&job, &few_keys()).warning,
                Some(HistoryError::Damaged { .. })
            ),
            "{damaged:?}"
        );
        assert!(count(&job, &few_keys()).warning.is_none());
        assert_eq!(load(folder.path()).runs.len(), 2);
    }
}

#[test]
fn a_folder_that_cannot_be_made_fails_only_when_it_is_written() {
    let folder = tempdir().unwrap();
    let blocked = folder.path().join("file");
    fs::write(&blocked, "").unwrap();
    assert!(matches!(History::new(&blocked).load(ID), Ok(None)));
    assert!(matches!(
        count(&job(2, &blocked), &few_keys()).warning,
        Some(HistoryError::Unusable { .. })
    ));
}

#[test]
fn only_its_user_can_read_it() {
    let home = tempdir().unwrap();
    let folder = home.path().join("cache/history");
    count(&job(2, &folder), &few_keys());
    let modes = [&folder, &file(&folder)]
        .map(|path| fs::metadata(path).unwrap().permissions().mode() & 0o777);
    assert_eq!(modes, [0o700, 0o600]);
}

#[test]
fn a_file_is_replaced_and_never_written_into() {
    let folder = tempdir().unwrap();
    count(&job(2, folder.path()), &few_keys());
    let (open, before) = (
        fs::File::open(file(folder.path())).unwrap(),
        fs::read_to_string(file(folder.path())).unwrap(),
    );
    count(&job(2, folder.path()), &few_keys());
    assert_eq!(open.metadata().unwrap().nlink(), 0);
    assert_eq!(std::io::read_to_string(open).unwrap(), before);
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[test]
fn runs_that_overlap_are_all_kept_and_readers_never_see_half_a_file() {
    let folder = tempdir().unwrap();
    count(&job(2, folder.path()), &few_keys());
    let JobHistory { job, runs, .. } = load(folder.path());
    std::thread::scope(|scope| {
        for _ in 0..12 {
            scope.spawn(|| {
                History::new(folder.path())
                    .record(&job, runs[0].clone())
                    .unwrap()
            });
            scope.spawn(|| (0..20).for_each(|_| assert!(!load(folder.path()).runs.is_empty())));
        }
    });
    assert_eq!(load(folder.path()).runs.len(), 13);
}

#[test]
fn a_file_stays_small_however_many_runs_and_keys_there_are() {
    let folder = tempdir().unwrap();
    let long_keys = even(&"é".repeat(1000), 400, 1200);
    count(
        &job(4, folder.path()),
        &[even("k", 30_000, 30_000), long_keys].concat(),
    );
    let JobHistory { job, runs, .. } = load(folder.path());
    (0..18).for_each(|_| {
        History::new(folder.path())
            .record(&job, runs[0].clone())
            .unwrap()
    });
    assert_eq!(load(folder.path()).runs.len(), 16);
    let size = fs::metadata(file(folder.path())).unwrap().len();
    assert!(size < 1 << 20, "{size}");
}

#[test]
fn the_job_that_ran_longest_ago_makes_room_and_other_files_are_not_touched() {
    let folder = tempdir().unwrap();
    let history = History::new(folder.path());
    count(&job(2, folder.path()), &few_keys());
    let run = load(folder.path()).runs.remove(0);
    fs::write(folder.path().join("notes.json"), "mine").unwrap();
    for name in ["notes.json", &format!("{ID}.json")] {
        fs::File::open(folder.path().join(name))
            .unwrap()
            .set_modified(std::time::UNIX_EPOCH)
            .unwrap();
    }
    for number in 0..500 {
        history
            .record(
                &JobId::new(&number.to_string(), None, String::new()),
                run.clone(),
            )
            .unwrap();
    }
    assert_eq!(history.ids().unwrap().len(), 500);
    assert!(history.load(ID).unwrap().is_none());
    assert_eq!(
        fs::read_to_string(folder.path().join("notes.json")).unwrap(),
        "mine"
    );
}

#[test]
fn a_file_that_a_release_wrote_opens_whole() {
    let (folder, written) = (
        tempdir().unwrap(),
        include_str!("../fixtures/release-0.1.0.json"),
    );
    fs::write(folder.path().join("417077bf53563306.json"), written).unwrap();
    let history = History::new(folder.path())
        .load("417077bf53563306")
        .unwrap()
        .unwrap();
    assert_eq!(history.runs.len(), 2);
    assert!(holds(
        &serde_json::to_value(history).unwrap(),
        &serde_json::from_str(written).unwrap()
    ));
}

/// Whether `whole` is `part`, but for more fields.
fn holds(whole: &Value, part: &Value) -> bool {
    match (whole, part) {
        (Value::Object(_), Value::Object(fields)) => {
            fields.iter().all(|(name, it)| holds(&whole[name], it))
        }
        (Value::Array(all), Value::Array(items)) => {
            all.len() == items.len() && all.iter().zip(items).all(|(one, other)| holds(one, other))
        }
        _ => whole == part,
    }
}

#[test]
fn step_counts_of_version_1_open_and_are_forgotten_with_their_job() {
    let folder = tempdir().unwrap();
    fs::write(
        folder.path().join("00000000000000ff.steps"),
        include_str!("../fixtures/version-1.steps"),
    )
    .unwrap();
    let history = History::new(folder.path());
    assert_eq!(
        history.steps(0xff),
        [(
            7,
            RowCounts {
                input: 1000,
                other: 20,
                output: 50
            }
        )]
        .into()
    );
    history.forget_steps(Some(&["another".to_owned()])).unwrap();
    assert_eq!(history.steps(0xff).len(), 1);
    history.forget_steps(Some(&[ID.to_owned()])).unwrap();
    assert!(history.steps(0xff).is_empty());
}

#[test]
fn step_counts_of_a_newer_release_are_left_as_they_are() {
    let folder = tempdir().unwrap();
    let (path, newer) = (
        folder.path().join("00000000000000ff.steps"),
        r#"{"version": 2}"#,
    );
    fs::write(&path, newer).unwrap();
    History::new(folder.path())
        .record_steps(0xff, Vec::new(), [(1, RowCounts::default())].into())
        .unwrap();
    assert_eq!(fs::read_to_string(path).unwrap(), newer);
}
