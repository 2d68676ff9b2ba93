//! What holds on either engine. Starting one takes long, so each test looks at several things.

use crate::site::{MRQL, Site, fail, succeed};
use serde_json::Value;
use std::process::Command;

pub const SESSIONS: &str =
    "group by status order by time aggregate pages = count(), visits = sessions(time, 30m, ip)";

/// An access log in which 200 is a hot status, and line 15,001 is bad.
pub fn log() -> String {
    let line = |n: usize| {
        let (ip, status) = (n * 7919 % 1009, if n % 5 < 3 { 200 } else { 300 + n % 97 });
        let time = format!("{:02}:{:02}:{:02}", n * 13 % 24, n % 59, n % 60);
        match n {
            15_000 => "not a request\n".to_owned(),
            _ => format!(
                "10.0.{}.{} - - [17/May/2015:{time} +0000] \"GET /{n} HTTP/1.1\" {status} {n}\n",
                ip / 256,
                ip % 256
            ),
        }
    };
    (0..20_000).map(line).collect()
}

pub fn loads(profile: &Value) -> Vec<u64> {
    profile["shuffles"][0]["reducers"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["rows"].as_u64().unwrap())
        .collect()
}

fn is_even(loads: &[u64]) -> bool {
    (loads.iter().max().unwrap() * loads.len() as u64) as f64
        <= 1.15 * loads.iter().sum::<u64>() as f64
}

/// The rows of a folder of CSV part files, under one header.
fn joined(site: &Site, folder: &str) -> String {
    let names = site.list(folder);
    assert_eq!(names[0], "_SUCCESS");
    let parts = names[1..]
        .iter()
        .map(|name| site.read(&format!("{folder}/{name}")));
    parts
        .enumerate()
        .map(|(at, part)| {
            part.split_inclusive('\n')
                .skip(usize::from(at > 0))
                .collect::<String>()
        })
        .collect()
}

pub fn a_killed_task_is_retried_and_counts_once(site: &Site) {
    site.write("remote/a.log", log());
    site.upload();
    // The first attempt at one map task is killed once it has sent some of its blocks.
    let (killed, mrql) = (site.path("killed"), MRQL);
    site.write_script(
        "mortal",
        &format!(
            "#!/bin/sh\nif [ \"$3\" = m-1 ] && mkdir '{}'; then\n\
             '{mrql}' \"$@\" | {{ dd bs=1 count=250000 2>/dev/null; kill -9 $$; }}\nfi\nexec '{mrql}' \"$@\"\n",
            killed.display()
        ),
    );
    let options = "--reducers 2 --no-combine --split-size 800K --worker-binary mortal --profile profile.json --rejects bad";
    let words = format!("{} -o {} {options}", site.url("*.log"), site.url("out"));
    let query = &format!("{SESSIONS}, numbered = count(try(int(path)))");
    let done = site.on_cluster(query, &words).output().unwrap();
    let said = String::from_utf8(done.stderr).unwrap();
    assert!(
        done.status.success() && said.contains("a.log:15001") && killed.exists(),
        "{said}"
    );

    site.download();
    assert_eq!(
        joined(site, "remote/out"),
        succeed(&mut site.locally(query, "remote/a.log"))
    );
    assert_eq!(
        (site.read("bad").as_str(), site.list("remote/work").len()),
        ("not a request\n", 0)
    );
    let profile = site.json("profile.json");
    assert_eq!(
        (&profile["rows_read"], &profile["bad_rows"]),
        (&19_999.into(), &1.into())
    );
    assert_eq!(loads(&profile).iter().sum::<u64>(), 19_999);
    assert!(
        is_even(&loads(&profile)) && profile["shuffles"][0]["split_keys"][0] == "200",
        "{profile}"
    );
    assert!(
        profile["shuffles"][0]["reducers"][0]["shuffled_bytes"]
            .as_u64()
            .unwrap()
            > 10_000
    );
}

pub fn a_plan_of_many_stages_gives_the_local_rows(site: &Site) {
    let row = |n: usize| {
        format!(
            "{},{},{n:0>40}x\n",
            if n.is_multiple_of(3) { n % 50 } else { 0 },
            n * 7919 % 40_009
        )
    };
    site.write(
        "remote/t.csv",
        format!("key,n,pad\n{}", (0..40_000).map(row).collect::<String>()),
    );
    site.write(
        "remote/names.csv",
        (0..50).fold("key,name\n".to_owned(), |all, n| {
            all + &format!("{n},k{n}\n")
        }),
    );
    site.upload();
    let query = "from t limit 35000 join names on key group by name order by n \
                 window i = row_number(), before = lag(pad), total = running_sum(n)";
    let inputs = |folder: &str| format!("--input t={folder}t.csv --input names={folder}names.csv");
    let words = format!(
        "{} -o {} --reducers 2 --split-size 1800K --profile profile.json",
        inputs(&site.url("")),
        site.url("out")
    );
    succeed(&mut site.on_cluster(query, &words));

    site.download();
    assert!(site.list("remote/out").len() > 2);
    assert!(joined(site, "remote/out") == succeed(&mut site.locally(query, &inputs("remote/"))));
    assert_eq!(
        site.json("profile.json")["shuffles"][0]["split_keys"][0],
        "k0"
    );
}

pub fn a_match_crosses_the_pieces_of_a_hot_key(site: &Site) {
    site.write("remote/a.log", log().replace("not a request\n", ""));
    site.upload();
    let query = "group by status order by time \
                 match a = bytes % 3 > 0 at least 2 then b = bytes > a.bytes[0] within 1h select status, a.path, b.ip";
    let (input, out) = (site.url("a.log"), site.url("out"));
    let words = format!("{input} -o {out} --reducers 2 --profile profile.json");
    succeed(&mut site.on_cluster(query, &words));

    site.download();
    let expected = succeed(&mut site.locally(query, "remote/a.log"));
    assert!(joined(site, "remote/out") == expected && expected.lines().count() > 1000);
    let profile = site.json("profile.json");
    assert_eq!(profile["shuffles"][0]["split_keys"][0], "200");
}

/// A worker binary that adds the name of each task to the file `tasks`.
fn write_counting_binary(site: &Site) {
    let tasks = site.path("tasks");
    site.write_script(
        "counting",
        &format!(
            "#!/bin/sh\necho $3 >>'{}'\nexec '{MRQL}' \"$@\"\n",
            tasks.display()
        ),
    );
}

pub fn several_results_share_a_scan(site: &Site) {
    site.write("a.log", log());
    site.write("names.csv", "status,name\n200,fine\n304,same\n");
    write_counting_binary(site);
    let pipelines = [
        "join names on status count by name",
        "where bytes < 3 select path, number = try(int(path))",
        SESSIONS,
        "where bytes > 19990 select ip, bytes",
    ];
    let query = |side: &str| {
        let into =
            |(at, stages): (usize, &&str)| format!("from logs {stages} into \"{side}-{at}.csv\"\n");
        pipelines.iter().enumerate().map(into).collect::<String>()
    };
    let words = "--input logs=a.log --input names=names.csv --reducers 2 --no-combine";
    let options =
        format!("{words} --split-size 800K --worker-binary counting --profile profile.json");
    let done = site
        .in_one_process(&options)
        .args(["-e", &query("remote")])
        .output()
        .unwrap();
    let said = String::from_utf8(done.stderr).unwrap();
    assert!(done.status.success(), "{said}");
    succeed(&mut site.locally(&query("local"), words));
    for at in 0..pipelines.len() {
        assert_eq!(
            site.read(&format!("remote-{at}.csv")),
            site.read(&format!("local-{at}.csv"))
        );
    }
    let mut tasks: Vec<_> = site.read("tasks").lines().map(str::to_owned).collect();
    tasks.sort();
    assert_eq!(tasks, ["m-0", "m-1", "r-0", "r-1", "r-2", "r-3"]);
    assert_eq!(site.json("profile.json")["rows_read"], 19_999 + 2);
}

pub fn assertions_and_strict_runs_fail_as_they_do_locally(site: &Site) {
    site.write("remote/t.csv", "a,b\n1,2025-10-26\n2,2025-10-27\n");
    site.upload();
    let night = r#"select a, t = time(concat(text(b), " 02:30"))"#;
    for (query, words) in [
        (
            &format!("{night} assert a < 2")[..],
            "--timezone Europe/Berlin",
        ),
        (night, "--timezone Europe/Berlin --strict"),
    ] {
        let ending = |command: &mut Command| {
            let done = command.output().unwrap();
            (done.status.code(), String::from_utf8(done.stderr).unwrap())
        };
        let local = ending(&mut site.locally(query, &format!("remote/t.csv {words}")));
        assert_eq!(
            ending(
                site.in_one_process(&format!("{} {words}", site.url("t.csv")))
                    .args(["-e", query])
            ),
            local
        );
        assert!(
            local.0 != Some(0) && local.1.contains("happens twice"),
            "{local:?}"
        );
    }
}

pub fn logs_of_several_formats_are_one_log(site: &Site) {
    site.write("remote/logs/a.log", log());
    site.write(
        "remote/logs/b.log",
        "2026-03-02 10:00:00 ERROR down\n\tat a.B.c(B.java:1)\n",
    );
    site.write(
        "remote/logs/c.jsonl",
        "{\"ts\":1772445601,\"level\":40,\"status\":7}\n",
    );
    site.upload();
    let query = "group by level aggregate count(), max(time), min(status)";
    let words = format!("{} --split-size 800K", site.url("logs"));
    assert_eq!(
        succeed(site.in_one_process(&words).args(["-e", query])),
        succeed(&mut site.locally(query, "remote/logs"))
    );
}

pub fn formulas_in_part_files_are_guarded_with_a_note(site: &Site) {
    site.write("remote/t.csv", "t\n'=1\n");
    site.upload();
    let mut command =
        site.in_one_process(&format!("{} -o {}", site.url("t.csv"), site.url("out.csv")));
    let said = String::from_utf8(
        command
            .args(["-e", "select t, n = length(t)"])
            .output()
            .unwrap()
            .stderr,
    )
    .unwrap();
    assert!(said.contains("out.csv has a ' before"), "{said}");
    site.download();
    assert_eq!(site.read("remote/out.csv/part-00000.csv"), "t,n\n'=1,2\n");
}

pub fn a_limit_starts_few_tasks(site: &Site) {
    site.write(
        "t.csv",
        (0..200_000).fold("n\n".to_owned(), |all, n| all + &format!("{n:06}x\n")),
    );
    write_counting_binary(site);
    let run = |query: &str| {
        site.write("tasks", "");
        let rows = succeed(
            site.in_one_process("t.csv --split-size 80K --worker-binary counting")
                .args(["-e", query]),
        );
        assert_eq!(rows, succeed(&mut site.locally(query, "t.csv")));
        site.read("tasks").lines().count()
    };
    let late = |n: u32| format!("where n >= \"{n:06}\" limit 3");
    assert_eq!(
        [run("limit 3"), run(&late(50_000)), run(&late(199_998))],
        [1, 17, 20]
    );
}

pub fn a_late_type_and_a_quoted_line_break_start_the_job_again(site: &Site) {
    let rows = |count: usize| "1,a\n".repeat(count);
    site.write(
        "t.csv",
        format!(
            "n,note\n{}2,\"{}\"\n{}0.5,b\n",
            rows(20_000),
            "9,x\n".repeat(2000),
            rows(20_000)
        ),
    );
    let query = "aggregate count(), sum(n), longest = max(length(note))";
    assert_eq!(
        succeed(&mut site.on_cluster(query, "t.csv --split-size 90K")),
        "count,sum_n,longest\n40002,40002.5,8000\n"
    );
}

/// The sums outgrow a word, and the times microseconds, only in a reducer and in a late row.
pub fn decimals_and_nanoseconds_are_exact(site: &Site) {
    let rows =
        "a,900000000000000.01,2026-01-01T00:00:01Z\nb,0.10,2026-01-01T00:00:02Z\n".repeat(2000);
    site.write(
        "t.csv",
        format!("k,x,t\n{rows}b,0.20,2026-01-01T00:00:00.000000001Z\n"),
    );
    let query = "group by k aggregate s = sum(x), t = min(time(text(t)))";
    assert_eq!(
        succeed(&mut site.on_cluster(query, "t.csv --split-size 90K")),
        "k,s,t\na,1800000000000000020.0,2026-01-01T00:00:01Z\nb,200.2,2026-01-01T00:00:00.000000001Z\n"
    );
}

pub fn a_bad_row_is_named_and_leaves_no_output(site: &Site) {
    site.write(
        "remote/t.csv",
        format!("a,b\n{}1,2,3\n", "1,2\n".repeat(30_000)),
    );
    site.upload();
    let words = format!(
        "{} -o {} --split-size 70K",
        site.url("t.csv"),
        site.url("out")
    );
    let complaint = fail(&mut site.on_cluster("count by a", &words), 1);
    assert!(complaint.contains("t.csv:30002: "), "{complaint}");
    site.download();
    assert_eq!(site.list("remote"), ["t.csv", "work"]);
}

pub fn a_binary_that_cannot_start_is_refused(site: &Site) {
    site.write("t.csv", "a\n1\n");
    // An executable for no processor.
    let mut foreign = std::fs::read("/bin/true").unwrap();
    foreign[18..20].fill(0);
    site.write("foreign", foreign);
    let words = "t.csv --worker-binary foreign -D mapreduce.map.maxattempts=1";
    let complaint = fail(&mut site.on_cluster("select a", words), 1);
    assert!(
        complaint.contains("task m-0 cannot start on") && complaint.contains("--worker-binary"),
        "{complaint}"
    );
}

pub fn a_compiled_job_follows_the_history_of_its_last_run(site: &Site) {
    site.write("it's a.log", log());
    site.write("q.mr", SESSIONS);
    let words = format!(
        "compile q.mr --engine {} --work-dir {} -o job",
        site.engine,
        site.url("work")
    );
    let name = format!(
        "mrql-{}-{}-linux",
        env!("CARGO_PKG_VERSION"),
        std::env::consts::ARCH
    );
    let script = format!(
        "#!/bin/sh\ntouch '{}'\nexec '{MRQL}' \"$@\"\n",
        site.path("static ran").display()
    );
    site.write_script(&format!("bin/{name}"), &script);
    let path = format!(
        "{}:{}",
        site.path("bin").display(),
        std::env::var("PATH").unwrap()
    );
    succeed(site.mrql(&words).env("PATH", path).args([
        "--",
        "--reducers",
        "2",
        "--no-sample",
        "--no-combine",
        "it's a.log",
    ]));
    std::fs::rename(site.path("job"), site.path("moved job")).unwrap();
    std::os::unix::fs::symlink("moved job/submit", site.path("daily")).unwrap();
    let run = || {
        let rows = succeed(
            site.program(site.path("daily"))
                .args(["--profile", "profile.json"]),
        );
        assert_eq!(rows, succeed(site.locally(SESSIONS, "").arg("it's a.log")));
        let profile = site.json("profile.json");
        (
            profile["shuffles"][0]["based_on"].clone(),
            is_even(&loads(&profile)),
        )
    };
    assert_eq!(
        [run(), run()],
        [("none".into(), false), ("history".into(), true)]
    );
    assert!(site.path("static ran").exists());
}
