//! Writing to a folder that has partitions already, beside other writers and readers, and when a run is stopped.

use crate::partitions::tree;
use crate::proxy::Fault;
use crate::scratch::{Ended, Scratch};
use crate::site::{Site, on_both_stores};
use rustix::process::{Pid, Signal, kill_process};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc;
use std::{fs, thread};

on_both_stores!(
    a_partition_in_a_bucket_is_refused_appended_to_or_replaced,
    writers_of_one_bucket_lose_no_rows
);

const SUMS: &str = "group by day aggregate n = sum(n)";

fn load(scratch: &Scratch, table: &str, rest: &str) -> Ended {
    scratch.write("in.csv", table);
    scratch.query("run in.csv", &format!("select * into {rest}"))
}

/// A row with `value` in each of many partitions.
fn many_partitions(value: usize) -> String {
    (0..300).fold("k,v\n".to_owned(), |table, k| {
        table + &format!("{k},{value}\n")
    })
}

#[test]
fn a_partition_is_refused_appended_to_or_replaced() {
    let scratch = Scratch::new();
    let late = "day,n\n1,4\n2,8\n";
    load(&scratch, "day,n\n1,1\n3,2\n", r#""t" partition by day"#).silent();
    let before = tree(&scratch, "t");
    load(&scratch, late, r#""t" partition by day"#)
        .said(1, &["the partition day=1 exists", "`append`", "`replace`"]);
    assert_eq!(tree(&scratch, "t"), before);
    for _ in 0..11 {
        load(&scratch, late, r#""t" partition by day append"#).silent();
    }
    load(&scratch, "day,n\n1,5\n", r#""t" partition by day | append"#).silent();
    assert_eq!(
        scratch.query("run t/day=1", "select n").silent(),
        format!("n\n1\n{}5\n", "4\n".repeat(11))
    );
    scratch.write("t/day=1/.notes", "");
    fs::set_permissions(
        scratch.path("t/day=1/part-0.parquet"),
        fs::Permissions::from_mode(0o600),
    )
    .unwrap();
    load(&scratch, late, r#""t" partition by day replace"#).silent();
    assert_eq!(
        scratch.query("run t", SUMS).silent(),
        "day,n\n1,4\n2,8\n3,2\n"
    );
    assert_eq!(scratch.list("t/day=1"), [".notes", "part-0.parquet"]);
    assert_eq!(
        scratch
            .path("t/day=1/part-0.parquet")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o600
    );
    scratch.write("t/day=1/notes.pdf", "");
    load(&scratch, late, r#""t" partition by day replace"#).said(
        1,
        &["day=1/notes.pdf, which does not look like a data file"],
    );
    load(&scratch, late, r#""t.csv" append"#).said(2, &["a file is always replaced"]);
    load(&scratch, late, r#""t.orc" partition by day"#).said(2, &[".orc", "-f"]);
    for mode in ["", "append"] {
        let query = format!(r#"select * into "u" partition by day {mode}"#);
        scratch
            .query("run in.csv --follow", &query)
            .said(2, &["`replace`"]);
    }
}

#[test]
fn a_folder_that_spells_the_value_in_another_way_is_that_partition() {
    for (value, spellings) in [
        ("3", &["k=03", "K=3", "k=3.0", "k=%33"][..]),
        ("1.5", &["k=1.50"]),
        ("true", &["k=True"]),
        ("null", &["k=NULL", "k=__HIVE_DEFAULT_PARTITION__"]),
        (
            r#"time("2026-03-02 10:00:00")"#,
            &[
                "k=2026-03-02T10%3A00%3A00Z",
                "k=2026-03-02 10%3A00%3A00.000",
            ],
        ),
    ] {
        let scratch = Scratch::new();
        spellings
            .iter()
            .for_each(|name| scratch.write(&format!("t.csv/{name}/old.csv"), "n\n1\n"));
        let write = |mode| {
            load(
                &scratch,
                "n\n2\n",
                &format!(r#""t.csv" partition by k = {value} {mode}"#),
            )
        };
        write("").said(1, &["exists already"]);
        write("replace").silent();
        assert_eq!(
            scratch.query("run t.csv", "select n").silent(),
            "n\n2\n",
            "{value}"
        );
    }
    let scratch = Scratch::new();
    scratch.write("t.csv/k=03/old.csv", "n\n1\n");
    load(
        &scratch,
        "n\n2\n",
        r#""t.csv" partition by k = "3" replace"#,
    )
    .silent();
    assert_eq!(scratch.list("t.csv"), ["k=03", "k=3"]);
}

#[test]
fn a_number_beside_folders_of_text_is_only_the_partition_that_is_spelled_like_it() {
    for (old, new, expected) in [
        ("007,1\n7,2\nA1,3", "7,20", "k,v\n007,1\n7,20\nA1,3\n"),
        (
            "1.1,1\n1.10,2\n1.2.3,3",
            "1.1,20",
            "k,v\n1.1,20\n1.10,2\n1.2.3,3\n",
        ),
        (
            "2026-03-02 00:00:00,1\n2026-03-02 10:00:00,2",
            "2026-03-02,20",
            "k,v\n2026-03-02T00:00:00Z,20\n2026-03-02T10:00:00Z,2\n",
        ),
    ] {
        let scratch = Scratch::new();
        load(&scratch, &format!("k,v\n{old}\n"), r#""t" partition by k"#).silent();
        load(
            &scratch,
            &format!("k,v\n{new}\n"),
            r#""t" partition by k replace"#,
        )
        .silent();
        assert_eq!(
            scratch.query("run t", "select k, v order by k").silent(),
            expected
        );
    }
}

#[test]
fn a_new_folder_spells_its_key_as_the_old_ones_do() {
    let scratch = Scratch::new();
    load(&scratch, "k,v\n1,1\n", r#""t" partition by k"#).silent();
    load(&scratch, "K,v\n2,1\n", r#""t" partition by K"#).silent();
    assert_eq!(scratch.list("t"), ["k=1", "k=2"]);
}

#[test]
fn a_key_must_fit_the_column_that_old_files_have_for_it() {
    let scratch = Scratch::new();
    fs::create_dir_all(scratch.path("t/k=1")).unwrap();
    load(&scratch, "k,v\n1,1\n", r#""t/k=1/0.parquet""#).silent();
    for key in ["abc", "1.5"] {
        load(
            &scratch,
            &format!("k,v\n{key},2\n"),
            r#""t" partition by k append"#,
        )
        .said(1, &["column `k`", "int in k=1/0.parquet"]);
    }
    load(&scratch, "k,v\n2,2\n", r#""t" partition by k append"#).silent();
    assert_eq!(
        scratch.query("run t", "select k, v").silent(),
        "k,v\n1,1\n2,2\n"
    );
}

#[test]
fn types_that_cannot_be_read_with_the_files_that_stay_are_refused() {
    for folder in ["t", "t.arrow"] {
        let scratch = Scratch::new();
        let write = |table, mode| {
            load(
                &scratch,
                table,
                &format!(r#""{folder}" partition by day, wait = 1 {mode}"#),
            )
        };
        write("day,n\n1,1\n2,2\n", "").silent();
        write("day,n,note\n3,0.5,x\n", "").silent();
        write("day,n,note\n4,,\n", "").silent();
        write("day,N\n1,many\n", "replace").said(
            1,
            &["column `n` is text in the result, but int in day=2/wait=1/part-0"],
        );
        write("day,n,note\n9,1,7\n", "append").said(
            1,
            &["column `note` is int in the result, but text in day=3"],
        );
        write("day,n\n1,a\n2,b\n3,c\n", "replace").silent();
        assert_eq!(
            scratch.query(&format!("run {folder}"), "select n").silent(),
            "n\na\nb\nc\n\"\"\n"
        );
    }
    let scratch = Scratch::new();
    for _ in 0..2 {
        scratch
            .query(
                "run sales.csv",
                r#"select city, took = 5s into "t" partition by city append"#,
            )
            .silent();
    }
}

#[test]
fn readers_see_whole_writes_while_several_writers_are_at_work() {
    let scratch = Scratch::new();
    let write = |value: usize, folder: &str, mode: &str| {
        scratch.write(&format!("{value}.csv"), many_partitions(value));
        scratch
            .query(
                &format!("run {value}.csv"),
                &format!(r#"select * into "{folder}" partition by k {mode}"#),
            )
            .silent();
    };
    write(0, "appended.csv", "");
    write(0, "replaced.csv", "");
    thread::scope(|scope| {
        let writers = Vec::from_iter((1..=6).map(|value| {
            let (folder, mode) = if value % 2 == 0 {
                ("appended.csv", "append")
            } else {
                ("replaced.csv", "replace")
            };
            scope.spawn(move || write(value, folder, mode))
        }));
        while !writers.iter().all(|writer| writer.is_finished()) {
            for folder in ["appended.csv", "replaced.csv/*/*.csv"] {
                let read = scratch.query(&format!("run {folder}"), "count by v select count");
                let is_whole =
                    read.status == Some(0) && read.out.lines().skip(1).all(|count| count == "300");
                assert!(
                    is_whole || read.err.contains("replaced while it was being read"),
                    "{read:?}"
                );
            }
        }
    });
    assert_eq!(
        scratch
            .query("run appended.csv", "count by v sort by v")
            .silent(),
        "v,count\n0,300\n2,300\n4,300\n6,300\n"
    );
    assert_eq!(tree(&scratch, "replaced.csv").lines().count(), 300);
}

#[test]
fn a_signal_leaves_the_old_rows_or_the_new_and_nothing_else() {
    let scratch = Scratch::new();
    load(&scratch, &many_partitions(0), r#""t.csv" partition by k"#).silent();
    let before = tree(&scratch, "t.csv");
    for (value, (signal, sign)) in [
        (Signal::TERM, ".files"),
        (Signal::TERM, ".redo"),
        (Signal::QUIT, ".undo"),
    ]
    .into_iter()
    .enumerate()
    {
        scratch.write("in.csv", many_partitions(value + 1));
        let mut command = scratch.command("run in.csv");
        let mut writer = command
            .args(["-e", r#"select * into "t.csv" partition by k replace"#])
            .spawn()
            .unwrap();
        while writer.try_wait().unwrap().is_none() {
            if scratch
                .list("t.csv")
                .iter()
                .any(|name| name.ends_with(sign))
            {
                kill_process(Pid::from_child(&writer), signal).unwrap();
                break;
            }
        }
        let status = writer.wait().unwrap();
        assert!(
            status.success() || status.signal() == Some(signal.as_raw()),
            "{status}"
        );
        assert_eq!(
            scratch
                .query("run t.csv", "count by v select count")
                .silent(),
            "count\n300\n"
        );
        assert_eq!(tree(&scratch, "t.csv"), before);
    }
}

#[test]
fn a_reader_refuses_every_way_into_an_interrupted_write_and_the_next_writer_undoes_it() {
    let scratch = Scratch::new();
    load(&scratch, "day,n\n1,1\n", r#""t.csv" partition by day"#).silent();
    scratch.write("t.csv/day=1/part-1.csv", "n\n2\n");
    scratch.write("t.csv/.mrql-0123456789abcdef.files/1", "n\n2\n");
    let journal = r#"{"version":1,"steps":["day=1/part-1.csv","day=2/part-0.csv"]}"#;
    scratch.write("t.csv/.mrql-0123456789abcdef.undo", journal);
    for paths in [
        "t.csv",
        ".",
        "t.csv/day=1",
        "t.csv/**/*.csv",
        "t.csv/day=1/part-0.csv t.csv/day=1/part-1.csv",
    ] {
        scratch
            .query(&format!("run {paths}"), "count")
            .said(1, &["t.csv was interrupted", "the next write"]);
    }
    scratch
        .query("run in.csv", r#"limit 0 into "t.csv" partition by day"#)
        .silent();
    assert_eq!(tree(&scratch, "t.csv"), "./day=1/part-0.csv\n");
}

#[test]
fn a_folder_that_release_0_1_wrote_is_read_whole_and_written_to() {
    let scratch = Scratch::new();
    scratch
        .shell(&format!(
            "cp -r '{}/tests/lakes/folder-1' t",
            env!("CARGO_MANIFEST_DIR")
        ))
        .silent();
    let rows = "n,price,at,day,site\n2,0.5,2026-03-01T10:00:00Z,2026-03-01,NULL\n1,,2026-03-01T09:00:00Z,2026-03-01,a/b é\n\
                3,2.0,2026-03-02T00:00:00.5Z,2026-03-02,\n";
    assert_eq!(scratch.query("run t", "select *").silent(), rows);
    load(&scratch, rows, r#""t" partition by day, site"#).said(1, &["3 of its partitions"]);
    load(&scratch, rows, r#""t" partition by day, site append"#).silent();
    assert_eq!(
        scratch.query("run t", SUMS).silent(),
        "day,n\n2026-03-01,6\n2026-03-02,6\n"
    );
    load(&scratch, rows, r#""t" partition by day, site replace"#).silent();
    assert_eq!(scratch.query("run t", "select *").silent(), rows);
}

fn load_bucket(site: &Site, name: &str, table: &str, mode: &str) -> std::process::Command {
    site.scratch.write(name, table);
    site.command(
        &format!("run {name}"),
        &format!(r#"select * into "$top/t" partition by day {mode}"#),
    )
}

fn a_partition_in_a_bucket_is_refused_appended_to_or_replaced(site: &Site) {
    let write =
        |table, mode| Ended::from(load_bucket(site, "in.csv", table, mode).output().unwrap());
    let sums = || site.query("run $top/t", SUMS).silent();
    site.put("t/day=01/old.parquet", "n\n1\n");
    write("day,n\n1,4\n2,8\n", "").said(1, &["the partition day=01 exists"]);
    write("day,n\n3,many\n", "").said(
        1,
        &["column `n` is text in the result, but int in day=01/old.parquet"],
    );
    assert_eq!(sums(), "day,n\n01,1\n");
    write("day,n\n1,4\n2,8\n", "append").silent();
    assert_eq!(sums(), "day,n\n01,5\n2,8\n");
    write("day,n\n1,16\n", "replace").silent();
    assert_eq!(sums(), "day,n\n01,16\n2,8\n");
    site.query("run $top/t/.mrql*", "count")
        .said(1, &["no file matches"]);
}

fn writers_of_one_bucket_lose_no_rows(site: &Site) {
    let start = |n| {
        load_bucket(
            site,
            &format!("{n}.csv"),
            &format!("day,n\n1,{n}\n2,{n}\n"),
            "append",
        )
        .spawn()
        .unwrap()
    };
    for mut writer in [1, 2, 4, 8].map(start) {
        assert!(writer.wait().unwrap().success());
    }
    assert_eq!(
        site.query("run $top/t", SUMS).silent(),
        "day,n\n1,15\n2,15\n"
    );
}

/// The second writer has to watch the first one's heartbeat for a while.
#[test]
fn a_write_to_a_bucket_that_is_killed_is_refused_and_then_undone() {
    let site = Site::mock();
    assert!(
        load_bucket(&site, "in.csv", "day,n\n1,1\n", "")
            .status()
            .unwrap()
            .success()
    );
    let (reached, has_reached) = mpsc::sync_channel(0);
    let deletions = AtomicUsize::new(0);
    site.proxy.spoil(move |request| {
        let is_commit = request.method == "DELETE"
            && request.path().ends_with(".undo")
            && deletions.fetch_add(1, SeqCst) == 0;
        is_commit.then(|| {
            // The second message is taken when the writer is dead.
            (0..2).for_each(|_| reached.send(()).unwrap());
            Fault::Answer(crate::mock::error(400, "TooLate", ""))
        })
    });
    let mut writer = load_bucket(&site, "in.csv", "day,n\n1,2\n2,2\n", "append")
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    has_reached.recv().unwrap();
    writer.kill().and_then(|()| writer.wait()).unwrap();
    has_reached.recv().unwrap();
    site.query("run $top/t", SUMS)
        .said(1, &["is under way, or was interrupted"]);
    assert!(
        load_bucket(&site, "in.csv", "day,n\n1,2\n2,2\n", "append")
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(site.query("run $top/t", SUMS).silent(), "day,n\n1,3\n2,2\n");
    site.query("run $top/t/.mrql*", "count")
        .said(1, &["no file matches"]);
}

#[test]
fn decimals_of_one_folder_have_the_same_places() {
    let scratch = Scratch::new();
    let append = |value: &str, ty: &str, folder: &str| {
        scratch.write("in.csv", format!("k,x\n1,{value}\n"));
        let query = format!(
            "from csv(types: 'x {ty}, k int') select * into '{folder}' partition by k append"
        );
        scratch.query("run in.csv -f parquet", &query)
    };
    append("1.5", "decimal", "a").silent();
    append("0.125", "decimal", "a").said(
        1,
        &[
            "decimal(18,3) in the result, but decimal(18,1)",
            "decimal(p,s)",
        ],
    );
    for value in ["1.5", "0.125", "99.25000"] {
        append(value, "decimal(5, 3)", "b").silent();
    }
    for value in ["0.1255", "100"] {
        append(value, "decimal(5,3)", "b").said(1, &[value, "decimal(5,3)"]);
    }
    let listed = "from csv(header: true, columns: 'k, x decimal(2,0)')";
    scratch
        .query("run in.csv", listed)
        .said(1, &["100", "decimal(2,0)"]);
    append("1", "decimal(2,3)", "b").said(2, &["`x decimal(2,3)`"]);
    let read = |ty: &str| {
        scratch.query(
            "run b",
            &format!("from parquet(types: 'x {ty}') aggregate x = sum(x)"),
        )
    };
    assert_eq!(read("decimal(30,4)").silent(), "x\n100.875\n");
    read("decimal(5,2)").said(1, &["0.125"]);
    read("decimal(4,3)").said(1, &["99.25"]);
}
