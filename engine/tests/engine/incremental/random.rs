//! Changing queries on files to which random things happen. `MRQL_TEST_SEEDS=0..500` tries more.

use super::logs::{Kind, Log};
use crate::harness::{Folder, Ran, run, run_on};
use fastrand::Rng;
use mrql_engine::{Cache, Incremental};
use mrql_engine::{Error, Request};
use mrql_formats::BadRows;
use std::fs;

const FIRST_STAGES: [&str; 21] = [
    "",
    "",
    "where time > now() - 1h",
    "where time > now() - 1h and status != $status",
    "where status == $status where time <= now() - 20m",
    r#"where bin(time, 1h) == "2024-03-01T01:00:00Z""#,
    "where status != $status",
    "derive bytes = int(path) ?? bytes",
    "where now() - time < 90m",
    "join owners on path",
    "left join owners on path where time > now() - 2h",
    "union logs",
    r#"where contains(path, "1") and not ends_with(ip, "2")"#,
    "join visits on ip where count > 2 drop count",
    r#"where path == "/p3" or ip in ["192.0.2.1", "192.0.2.9"]"#,
    r#"where path > "/p7" and bytes >= 4000.5"#,
    "where bytes < 100",
    r#"where url_path(path) == "/q1""#,
    r#"derive path = extract(path, r"(\d)") where browser(agent) == "Firefox""#,
    "where bytes < 50 derive status = 9223372036854775000 + 2 * status",
    "where time < now() - 2h derive ip = country(ip) ?? url_decode(ip)",
];

const LAST_STAGES: [&str; 24] = [
    "",
    "select path, bytes, _file, _line",
    "count",
    "count by path, status",
    "group by hour = bin(time, 1h) aggregate count(), sum(bytes), avg(bytes / 7), max(time)",
    "group by status aggregate sessions(time, 10m, ip), count_distinct(path), approx_distinct(ip)",
    "group by path aggregate median(bytes), first(ip), last(time)",
    "group by ip aggregate collect(status)",
    "group by path aggregate streak(status)",
    "group by ip order by time window n = row_number(), gap = time - lag(time)",
    "window total = sum(bytes) select path, total",
    "group by ip order by time match a = status == 200 then b = bytes > a.bytes within 20m",
    "group by ip order by time aggregate funnel(time, 20m, status == 200, status == 404)",
    "sort by status desc",
    "sort by status limit 7",
    "group by path take 2",
    "group by path take 1",
    "group by ip order by bytes desc take 1",
    "template shape = path count by shape",
    "group by ip aggregate quantile(bytes, 0.9), stddev(bytes)",
    "distinct ip, status",
    "count by ip, path count by n = count",
    "limit 5",
    "assert bytes < 4900 count by status assert count < 60",
];

fn query(reader: &str, rng: &mut Rng) -> String {
    format!(
        "source logs = {reader} source owners = csv(\"owners.csv\") param status = 200
         reducer streak(x) {{ state n = 0 step n = if x == 200 then n + 1 else 0 result n }}
         let visits = from logs count by ip
         from logs {} {}",
        rng.choice(FIRST_STAGES).unwrap(),
        rng.choice(LAST_STAGES).unwrap()
    )
}

/// All that a user sees of a run.
fn seen(ran: Result<Ran, Error>, request: &Request) -> String {
    let has_limit = request.script.text.ends_with("limit 5");
    match ran {
        Ok(Ran {
            results,
            names,
            outcome,
        }) => {
            let mut rejects = Vec::new();
            outcome.write_rejects(&mut rejects).unwrap();
            let failed: Vec<_> = outcome
                .failed_assertions()
                .map(ToString::to_string)
                .collect();
            let warnings = (&outcome.warnings, &outcome.remarks);
            let (read, skipped, rejects) = (
                // How far a reading goes past a limit depends on the size of its parts.
                (!has_limit).then_some(outcome.rows_read),
                outcome.skipped_rows(),
                String::from_utf8(rejects),
            );
            format!(
                "{read:?} {skipped:?} {rejects:?} {failed:?} {warnings:?} {names:?} {results:?}"
            )
        }
        Err(error) => error.to_string(),
    }
}

fn damage(cache: &std::path::Path, rng: &mut Rng) {
    let files: Vec<_> = cache
        .read_dir()
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path())
        .collect();
    for file in files {
        let mut bytes = fs::read(&file).unwrap();
        let at = rng.usize(..bytes.len().max(1));
        match rng.u8(..6) {
            0 => bytes.truncate(at),
            1 => bytes
                .iter_mut()
                .skip(at)
                .take(1)
                .for_each(|byte| *byte ^= 4),
            2 => {
                fs::remove_file(file).unwrap();
                continue;
            }
            _ => continue,
        }
        fs::write(file, bytes).unwrap();
    }
}

/// Gives how many bytes were reused.
fn check(seed: u64) -> u64 {
    let (mut rng, folder) = (
        Rng::with_seed(seed),
        Folder::with(&[("owners.csv", "path,owner\n/p1,ann\n/p2,bo\n")]),
    );
    let kind = [Kind::Weblog, Kind::Csv, Kind::Jsonl, Kind::Traces][seed as usize % 4];
    let mut log = Log::new(kind, folder.0.path(), seed);
    let cache = Cache::new(
        folder.0.path().join("cache"),
        rng.choice([1 << 30, 1 << 30, 60 << 10, 10 << 10]).unwrap(),
    );
    let engine =
        Incremental(cache.with_stretch_bytes(rng.choice([256, 4 << 10, 8 << 20]).unwrap()));
    let reader = log.reader();
    let new_request = |rng: &mut Rng| {
        let mut request: Request = folder.request(&query(reader, rng));
        request.reading.bad_rows = (rng.u8(..8) > 0).then_some(BadRows::Skip);
        (request.keeps_rejects, request.tuning.combines) = (rng.u8(..4) == 0, rng.u8(..6) > 0);
        // A plan that changes costs reading, and must not change a result.
        if rng.u8(..4) > 0 {
            request.mode = mrql_engine::Mode::Incremental(engine.0.ranges());
        }
        request.tuning.evaluation = mrql_compiler::Evaluation::Interpreted;
        request
    };
    let (mut requests, mut reused) = ([(); 3].map(|()| new_request(&mut rng)), 0);
    // Types are guessed from the first 64 KiB, so only a longer log has late ones.
    log.append(if rng.u8(..3) == 0 { 600 } else { 40 });
    for step in 0..14 {
        match rng.u8(..18) {
            0..4 => log.append(rng.usize(1..60)),
            4 | 5 => log.append_half(),
            6 => log.append_bad(),
            7 => log.append_widening(),
            8 => log.append_late(),
            9 => log.rotate(),
            10 => log.copy_and_truncate(),
            11 => log.compress(),
            12 => log.delete(),
            13 => log.rewrite(),
            14 => log.reorder(),
            15 => damage(&folder.0.path().join("cache"), &mut rng),
            16 => {
                requests[0].script.parameters = vec![(
                    "status".to_owned(),
                    rng.choice(["200", "404"]).unwrap().to_owned(),
                )]
            }
            _ => {
                let rows: String = (0..5)
                    .map(|_| format!("/p{},o{}\n", rng.u8(..9), rng.u8(..9)))
                    .collect();
                fs::write(
                    folder.0.path().join("owners.csv"),
                    format!("path,owner\n{rows}"),
                )
                .unwrap();
            }
        }
        // Two queries recur, and the third is new each time.
        requests[2] = new_request(&mut rng);
        for request in requests
            .iter_mut()
            .filter(|_| step == 0 || log.rng.u8(..4) > 0)
            .collect::<Vec<_>>()
        {
            (request.environment.now, request.tuning.reducers) =
                (log.now(), rng.choice([None, Some(3)]).unwrap());
            let ran = run_on(&engine, request.clone());
            assert!(
                step > 0 || !matches!(ran, Err(Error::Query(_))),
                "{}: {}",
                request.script.text,
                seen(ran, request)
            );
            reused += ran.as_ref().map_or(0, |ran| ran.outcome.bytes_reused);
            assert_eq!(
                seen(ran, request),
                seen(run(request.clone()), request),
                "seed {seed}, step {step}: {}",
                request.script.text
            );
        }
    }
    reused
}

#[test]
fn an_incremental_run_equals_a_plain_one_whatever_has_happened() {
    let seeds = std::env::var("MRQL_TEST_SEEDS").unwrap_or_else(|_| "0..12".to_owned());
    let (first, end) = seeds
        .split_once("..")
        .expect("MRQL_TEST_SEEDS is like 0..500");
    let reused: Vec<u64> = (first.parse().unwrap()..end.parse().unwrap())
        .map(check)
        .collect();
    assert!(
        2 * reused.iter().filter(|bytes| **bytes > 0).count() > reused.len(),
        "{reused:?}"
    );
}
