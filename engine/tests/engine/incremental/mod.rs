//! Incremental runs equal plain ones, and read only what is new.

mod columns;
mod logs;
mod random;

use crate::harness::{Folder, Ran, run, run_on};
use logs::{Kind, Log};
use mrql_engine::Request;
use mrql_engine::{Cache, Incremental, Inventory};
use std::fs;

/// A log of `lines` lines, a minute apart, and a cache that cuts it into stretches of 4 KiB.
struct Site {
    folder: Folder,
    log: Log,
    engine: Incremental,
}

impl Site {
    fn new(kind: Kind, lines: usize) -> Self {
        let folder = Folder::with(&[]);
        let engine = Incremental(
            Cache::new(folder.0.path().join("cache"), 1 << 30).with_stretch_bytes(4 << 10),
        );
        let mut log = Log::new(kind, folder.0.path(), 1);
        log.append(lines);
        Self {
            folder,
            log,
            engine,
        }
    }

    /// The same with a cache of this `limit`, in the same folder.
    fn with_cache(self, limit: u64, stretch_bytes: u64) -> Self {
        let cache = Cache::new(self.folder.0.path().join("cache"), limit);
        Self {
            engine: Incremental(cache.with_stretch_bytes(stretch_bytes)),
            ..self
        }
    }

    fn request(&self, stages: &str) -> Request {
        let mut request = self
            .folder
            .request(&format!("from {} {stages}", self.log.reader()));
        request.environment.now = self.log.now();
        request
    }

    /// An incremental run, which is checked against a plain one.
    #[track_caller]
    fn run(&self, stages: &str) -> Ran {
        let (ran, plain) = (
            run_on(&self.engine, self.request(stages)).unwrap(),
            run(self.request(stages)).unwrap(),
        );
        assert_eq!(
            (ran.text(), ran.outcome.rows_read),
            (plain.text(), plain.outcome.rows_read)
        );
        ran
    }

    fn bytes_read(&self, stages: &str) -> u64 {
        self.run(stages).outcome.bytes_read
    }

    fn kept_files(&self) -> Vec<std::path::PathBuf> {
        self.folder
            .0
            .path()
            .join("cache")
            .read_dir()
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .collect()
    }
}

const JOBS: [&str; 6] = [
    "count by path",
    "group by status aggregate sessions(time, 30m, ip), count_distinct(path), median(bytes), first(path)",
    "group by ip order by time window n = row_number() select ip, n, path",
    "sort by bytes desc limit 3 select path, bytes",
    "where status == 404 select path, _line",
    "count by ip, path count by n = count",
];

#[test]
fn the_same_query_reads_only_appended_bytes() {
    for kind in [Kind::Weblog, Kind::Csv, Kind::Jsonl] {
        let mut site = Site::new(kind, 300);
        let size = site.log.size();
        JOBS.iter().for_each(|job| drop(site.run(job)));
        JOBS.iter()
            .for_each(|job| assert_eq!(site.bytes_read(job), 0, "{job}"));
        site.log.append(7);
        for job in JOBS {
            let outcome = site.run(job).outcome;
            assert!(outcome.bytes_read <= site.log.size() - size, "{job}");
            assert_eq!(outcome.bytes_read + outcome.bytes_reused, site.log.size());
        }
        site.log.rotate();
        JOBS.iter()
            .for_each(|job| assert_eq!(site.bytes_read(job), 0, "{job}"));
    }
}

#[test]
fn routed_states_meet_new_rows_of_their_keys_whatever_the_reducers() {
    let mut site = Site::new(Kind::Weblog, 6000).with_cache(1 << 30, 64 << 10);
    let stages = "count by bytes, status, minute(time) sort by count desc, bytes, status limit 400";
    let run_with = |site: &Site, memory: usize, reducers: Option<usize>| {
        let mut request = site.request(stages);
        request.tuning.memory = memory;
        request.tuning.reducers = reducers;
        let ran = run_on(&site.engine, request).unwrap();
        assert_eq!(ran.text(), run(site.request(stages)).unwrap().text());
        let reducers = ran.outcome.shuffles[0].reducers.iter();
        reducers.map(|it| it.segments).sum::<u64>()
    };
    let segments = run_with(&site, 1 << 20, None);
    assert!(segments > 1);
    site.log.append(20);
    // This budget alone would make do with one segment.
    assert_eq!(run_with(&site, 1 << 30, None), segments);
    run_with(&site, 1 << 30, Some(3));
    site.log.append(6000);
    assert!(run_with(&site, 1 << 30, None) < segments);
    run_with(&site, 1 << 20, None);
}

#[test]
fn a_new_query_passes_over_the_times_that_it_rules_out() {
    // Their other columns take any text. In JSON a later value could widen each.
    for kind in [Kind::Weblog, Kind::Csv] {
        let site = Site::new(kind, 4000);
        site.run("aggregate max(time), max(status), max(bytes)");
        for (stages, rows) in [
            ("where time > now() - 1h select agent, bytes", 59),
            ("where now() - 10m <= time select ip", 10),
            (
                r#"where date(time) == "2024-03-01" and time < "2024-03-01T01:00:00Z" select ip, status"#,
                60,
            ),
        ] {
            let ran = site.run(stages);
            assert!(
                ran.outcome.bytes_read < 20 << 10 && ran.rows().len() == rows,
                "{stages} {:?}",
                ran.outcome
            );
        }
    }
}

#[test]
fn a_sliding_window_reads_only_new_rows() {
    let (mut site, stages) = (
        Site::new(Kind::Weblog, 4000),
        "where time > now() - 2d count by status",
    );
    site.run(stages);
    for _ in 0..3 {
        let size = site.log.size();
        site.log.append(20);
        assert_eq!(site.bytes_read(stages), site.log.size() - size);
    }
}

#[test]
fn a_stretch_that_is_ruled_out_still_decides_a_type() {
    let mut site = Site::new(Kind::Csv, 2000);
    site.log.append_widening();
    site.log.append(500);
    site.run("aggregate max(time)");
    for _ in 0..2 {
        assert!(
            site.run("where time > now() - 5m select bytes")
                .text()
                .ends_with(".0]")
        );
    }
    assert_eq!(site.bytes_read("where time > now() - 5m select bytes"), 0);
}

#[test]
fn many_refreshes_keep_no_more_than_a_few() {
    let (mut site, once) = (Site::new(Kind::Weblog, 1), Site::new(Kind::Weblog, 151));
    for _ in 0..150 {
        site.log.append(1);
        run_on(&site.engine, site.request("count by status")).unwrap();
    }
    assert_eq!(
        site.run("count by status").text(),
        once.run("count by status").text()
    );
    assert!(site.engine.0.size().unwrap() < 6 * once.engine.0.size().unwrap());
}

#[test]
fn a_rewrite_of_the_same_size_and_date_is_seen() {
    let site = Site::new(Kind::Weblog, 4000);
    site.run("count by path");
    let (path, modified) = (
        site.log.path(),
        site.log.path().metadata().unwrap().modified().unwrap(),
    );
    let mut text = fs::read_to_string(&path).unwrap();
    let at = 5000 + text[5000..].find("GET /p").unwrap();
    text.replace_range(at..at + 6, "GET /q");
    fs::write(&path, text).unwrap();
    fs::File::open(&path)
        .unwrap()
        .set_modified(modified)
        .unwrap();
    assert!(site.run("count by path").text().contains("/q"));
}

#[test]
fn each_damaged_file_gives_one_warning_and_is_rebuilt() {
    let site = Site::new(Kind::Weblog, 120).with_cache(1 << 30, 1 << 20);
    let jobs = ["select bytes, status", "count by status"];
    let run_all = || jobs.map(|job| site.bytes_read(job));
    run_all();
    // The inventory, the manifest, the columns, the states and what they cover.
    assert_eq!(site.kept_files().len(), 5);
    for rank in 0..5 {
        let mut files = site.kept_files();
        files.sort_by_key(|file| file.metadata().unwrap().len());
        let mut bytes = fs::read(&files[rank]).unwrap();
        let middle = bytes.len() / 2;
        bytes[middle] ^= 1;
        fs::write(&files[rank], bytes).unwrap();
        run_all();
        assert!(site.engine.0.take_trouble().unwrap().contains("is damaged"));
        run_all();
        assert_eq!((run_all(), site.engine.0.take_trouble()), ([0, 0], None));
        site.engine.0.clear().unwrap();
        run_all();
    }
}

#[test]
fn what_was_used_longest_ago_makes_room() {
    let site = Site::new(Kind::Weblog, 3000).with_cache(1 << 30, 1 << 20);
    let job = |digits: u32| format!("select x = extract(line, r\"(\\d{{{digits},}} .-)\")");
    site.run(&job(1));
    let limit = site.engine.0.size().unwrap() * 5 / 2;
    let site = site.with_cache(limit, 1 << 20);
    for digits in [2, 1, 3] {
        site.run(&job(digits));
        assert!(site.engine.0.size().unwrap() <= limit);
    }
    assert_eq!([1, 3].map(|digits| site.bytes_read(&job(digits))), [0, 0]);
    assert!(site.bytes_read(&job(2)) > 0);
}

#[test]
fn merged_states_spare_a_refresh_the_columns_of_all_old_files() {
    let (mut site, stages) = (
        Site::new(Kind::Csv, 500),
        "group by ip aggregate first(path), sum(bytes)",
    );
    for _ in 0..3 {
        site.log.rotate();
        site.log.append(500);
    }
    // This one deletes what its last run has not used.
    site.engine = Incremental(site.engine.0.for_one_query());
    site.run(stages);
    let with_columns = site.engine.0.size().unwrap();
    for _ in 0..20 {
        let size = site.log.size();
        site.log.append(30);
        assert!(site.bytes_read(stages) < site.log.size() - size + (8 << 10));
    }
    let kept = Inventory::list(&site.engine.0);
    assert!(kept.values().map(|file| file.bytes).sum::<u64>() < with_columns / 20);
    assert_eq!(Vec::from_iter(kept.values().map(|file| file.jobs)), [1; 4]);
}

#[test]
fn all_that_holds_a_deleted_files_rows_is_dropped_and_a_renamed_file_keeps_its_own() {
    let mut site = Site::new(Kind::Weblog, 500);
    site.log.rotate();
    site.log.append(1);
    let old = site.log.files().pop().unwrap();
    let text = fs::read_to_string(&old).unwrap();
    fs::write(&old, text.replace("/p1", "/secret")).unwrap();
    site.run("count by path");
    let holders = || {
        let contents = site
            .kept_files()
            .into_iter()
            .map(|it| fs::read(it).unwrap());
        contents
            .filter(|it| it.windows(7).any(|it| it == b"/secret"))
            .count()
    };
    let before = holders();
    let read_the_other = || {
        let request = site.folder.request(r#"from weblog("logs/app.log") count"#);
        run_on(&site.engine, request).unwrap();
    };
    let renamed = old.with_extension("old");
    fs::rename(&old, &renamed).unwrap();
    read_the_other();
    assert!(before > 1 && holders() == before);
    fs::remove_file(renamed).unwrap();
    read_the_other();
    assert_eq!(holders(), 0);
}
