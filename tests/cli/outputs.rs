//! Where results and records go.

use crate::scratch::{COUNTS, Ended, SALES, Scratch};
use std::fs;
use std::os::unix::fs::symlink;

const COUNT: &str = "count by city";

#[test]
fn the_extension_picks_the_format_of_each_result() {
    let scratch = Scratch::new();
    let query =
        "source s = csv('sales.csv')  from s count into 'total.jsonl'  from s count by city";
    assert_eq!(scratch.query("run -o counts.tsv.gz", query).silent(), "");
    assert_eq!(scratch.read("total.jsonl"), "{\"count\":3}\n");
    assert_eq!(
        scratch.shell("gzip -dc counts.tsv.gz").silent(),
        COUNTS.replace(',', "\t")
    );
    scratch
        .query("run sales.csv -o unused.csv", "count into 'total.jsonl'")
        .said(2, &["--output"]);
}

#[test]
fn a_chart_follows_the_last_numeric_column() {
    let scratch = Scratch::new();
    let out = scratch
        .query("run sales.csv --chart", "select n = 1, amount, city")
        .silent();
    let bars: Vec<usize> = out
        .lines()
        .skip(2)
        .map(|line| line.matches('█').count())
        .collect();
    assert_eq!(bars, [4, 17, 26], "{out}");
    scratch
        .query("run sales.csv --chart", "select city")
        .said(2, &["--chart"]);
}

#[test]
fn an_unknown_extension_needs_a_format() {
    let scratch = Scratch::new();
    for name in ["out.orc", "out.TXT", "out.avro.gz", "s3://bucket/out.orc"] {
        // The input is missing, so the refusal comes before it is opened.
        scratch
            .query(&format!("run missing.csv -o {name}"), COUNT)
            .said(2, &[name, "-f"]);
        scratch
            .mrql(&format!("describe missing.csv -o {name}"))
            .said(2, &[name, "-f"]);
        let query = format!("from s count into 'first.csv' from s count into '{name}'");
        scratch
            .query("run sales.csv", &query)
            .said(2, &[name, "-f"]);
        scratch
            .query("run sales.csv --follow", &query)
            .said(2, &[name, "-f"]);
    }
    scratch
        .query("run sales.csv -o p.html.gz", COUNT)
        .said(2, &["p.html.gz", "pages"]);
    assert_eq!(scratch.list("."), ["sales.csv"]);

    let query =
        "from s count from s count into 'b.dat' from s count into 'c.csv' from s count into 'd'";
    scratch
        .query("run sales.csv -f jsonl -o a.dat --rejects bad.log", query)
        .silent();
    let [json, csv] = ["{\"count\":3}\n", "count\n3\n"];
    assert_eq!(
        ["a.dat", "b.dat", "c.csv", "d"].map(|name| scratch.read(name)),
        [json, json, csv, csv]
    );
    let through_pipe =
        "mkfifo a.fifo; cat a.fifo & $mrql run -e 'count by city' sales.csv -o a.fifo; wait";
    assert_eq!(scratch.shell(through_pipe).silent(), COUNTS);
}

#[test]
fn a_format_that_contradicts_the_extension_is_refused() {
    let scratch = Scratch::new();
    for (name, format) in [
        ("a.parquet", "csv"),
        ("a.CSV.gz", "tsv"),
        ("a.json", "jsonl"),
        ("a.html", "csv"),
    ] {
        scratch
            .query(&format!("run missing.csv -o {name} -f {format}"), COUNT)
            .said(2, &[name, format]);
        scratch
            .mrql(&format!("describe missing.csv -o {name} -f {format}"))
            .said(2, &[name, format]);
    }
    for options in [
        "-o a.ndjson -f jsonl",
        "-o a.md.gz -f markdown",
        "-o a.gz -f json",
        "-o a -f parquet",
    ] {
        scratch
            .query(&format!("run sales.csv {options}"), COUNT)
            .silent();
    }
}

#[test]
fn a_closed_pipe_leaves_the_other_outputs_complete() {
    let rows = String::from_iter((0..30_000).map(|n| format!("{n}\n")));
    for options in [
        "",
        "-f table",
        "-f parquet",
        "--chart",
        "--follow",
        "--follow --chart",
    ] {
        let scratch = Scratch::new();
        scratch.write("in.csv", format!("n\n{rows}1,2\n"));
        let run = |words: &str, query: &str| {
            let (_, closed) = std::io::pipe().unwrap();
            let mut command =
                scratch.command(&format!("run in.csv --bad-rows skip {options} {words}"));
            Ended::from(command.args(["-e", query]).stdout(closed).output().unwrap())
        };
        run("", "from s from s into 'side.csv'").said(0, &["skipped 1 bad row"]);
        assert!(
            scratch.read("side.csv") == format!("n\n{rows}"),
            "{options}"
        );
        run(
            "--profile p.json --report r.html --rejects bad",
            "sort by n",
        )
        .said(0, &[]);
        assert_eq!(
            (&scratch.json("p.json")["rows_read"], &*scratch.read("bad")),
            (&30_000.into(), "1,2\n")
        );
        assert!(scratch.read("r.html").ends_with("</html>"));
        run("", "assert n < 29999 else 'too large'").said(3, &["too large"]);
    }
}

#[test]
fn a_record_that_nobody_reads_leaves_the_result_written() {
    let scratch = Scratch::new();
    let (_, closed) = std::io::pipe().unwrap();
    let mut command = scratch.command("run sales.csv -o out.csv --profile - -e");
    Ended::from(command.arg(COUNT).stdout(closed).output().unwrap()).silent();
    assert_eq!(scratch.read("out.csv"), COUNTS);
}

#[test]
fn a_run_with_no_other_output_ends_with_its_reader() {
    assert_eq!(
        Scratch::new()
            .shell("yes | $mrql run -e 'from lines()' | head -2")
            .silent(),
        "line\ny\n"
    );
}

#[test]
fn an_output_that_is_an_input_is_refused_under_any_name() {
    let scratch = Scratch::new();
    symlink("sales.csv", scratch.path("soft.csv")).unwrap();
    fs::hard_link(scratch.path("sales.csv"), scratch.path("hard.csv")).unwrap();
    scratch.write("count.mr", COUNT);
    for option in ["-o", "--rejects", "--profile", "--report"] {
        for name in ["./sales.csv", "soft.csv", "hard.csv", "count.mr"] {
            scratch
                .mrql(&format!("run count.mr sales.csv -f csv {option} {name}"))
                .said(2, &[name, "also an input"]);
        }
    }
    scratch
        .query("run sales.csv", "count into 'hard.csv'")
        .said(2, &["also an input"]);
    scratch
        .shell("$mrql run -e count sales.csv >> sales.csv")
        .said(2, &["standard output is also an input"]);
    scratch
        .shell("$mrql run -e count -o sales.csv < sales.csv")
        .said(2, &["also an input"]);
    assert_eq!(
        [scratch.read("sales.csv"), scratch.read("count.mr")],
        [SALES, COUNT]
    );
}

#[test]
fn two_outputs_may_not_be_one_file_even_if_it_does_not_exist_yet() {
    let scratch = Scratch::new();
    symlink("out", scratch.path("link")).unwrap();
    for options in ["-o out --profile ./out", "--rejects out --report link"] {
        scratch
            .query(&format!("run sales.csv {options}"), COUNT)
            .said(2, &["the same file"]);
    }
    assert_eq!(scratch.list("."), ["link", "sales.csv"]);
    scratch
        .query("run sales.csv -o /dev/null --profile /dev/null", COUNT)
        .silent();
}

#[test]
fn a_path_that_cannot_be_written_is_refused_before_the_run() {
    let scratch = Scratch::new();
    for option in ["-o", "--rejects", "--profile", "--report"] {
        for path in ["missing/file", "."] {
            let options = format!("run sales.csv --stats-dir history {option} {path}");
            assert_eq!(
                scratch
                    .query(&options, COUNT)
                    .said(1, &[&format!("cannot write {path}:")])
                    .out,
                ""
            );
        }
    }
    assert_eq!(scratch.list("."), ["sales.csv"]);
}

#[test]
fn standard_output_can_be_named() {
    let scratch = Scratch::new();
    assert_eq!(
        scratch
            .query("run sales.csv -o /dev/stdout", COUNT)
            .silent(),
        COUNTS
    );
    assert_eq!(scratch.query("run sales.csv -o -", COUNT).silent(), COUNTS);
    scratch
        .shell("echo before > log; $mrql run -e 'count by city' sales.csv -o /dev/stdout >> log")
        .silent();
    assert_eq!(scratch.read("log"), format!("before\n{COUNTS}"));
}

#[test]
fn a_symbolic_link_is_written_through_and_a_named_pipe_into() {
    let scratch = Scratch::new();
    scratch.write("store/counts.csv", "old");
    symlink("store/counts.csv", scratch.path("latest.csv")).unwrap();
    scratch.query("run sales.csv -o latest.csv", COUNT).silent();
    assert!(scratch.path("latest.csv").is_symlink());
    assert_eq!(scratch.read("store/counts.csv"), COUNTS);
    let through_pipe = "mkfifo pipe; cat pipe & $mrql run -e 'count by city' sales.csv -o pipe; wait; test -p pipe";
    assert_eq!(scratch.shell(through_pipe).silent(), COUNTS);
}

#[test]
fn arrow_keeps_every_type_through_a_pipe_and_a_file() {
    let scratch = Scratch::new();
    scratch.write(
        "a.jsonl",
        "{\"at\":\"2026-03-02T10:00:00Z\",\"tags\":[1.5,null],\"user\":{\"id\":7},\"ok\":true}\n{}\n",
    );
    let piped = "$mrql run -e 'derive day = date(at), gap = 2s' a.jsonl -f arrow | $mrql run -e 'limit 9' -o b.arrow";
    assert_eq!(scratch.shell(piped).silent(), "");
    let uses_types = "select h = hour(at), tags, id = int(user.id), ok, day, later = at + gap";
    let expected =
        "h,tags,id,ok,day,later\n10,\"[1.5,null]\",7,true,2026-03-02,2026-03-02T10:00:02Z\n,,,,,\n";
    assert_eq!(scratch.query("run b.arrow", uses_types).silent(), expected);
    assert_eq!(
        scratch.shell("cat b.arrow | $mrql run -e count").silent(),
        "count\n2\n"
    );
}

#[test]
fn rows_of_compressed_files_that_are_read_side_by_side_keep_their_order() {
    let scratch = Scratch::new();
    scratch
        .shell("for n in 1 2 3 4; do (echo n; seq ${n}00000 ${n}39999) | gzip > $n.csv.gz; done")
        .silent();
    let numbers = (1..=4).flat_map(|file| {
        (0..40_000)
            .step_by(1000)
            .map(move |at| format!("{}\n", file * 100_000 + at))
    });
    let out = scratch
        .query(
            "run 1.csv.gz 2.csv.gz 3.csv.gz 4.csv.gz -j 3",
            "where n % 1000 == 0",
        )
        .silent();
    assert_eq!(out, format!("n\n{}", String::from_iter(numbers)));
}

#[test]
fn results_that_wait_for_room_in_the_budget_have_the_same_bytes() {
    let scratch = Scratch::new();
    let rows = String::from_iter((0..6000).map(|n| format!("{n},visitor {}\n", n * 7919)));
    scratch.write("big.csv", format!("n,name\n{rows}"));
    let names = ["0.parquet", "1.arrow", "2.parquet", "3.csv", "4.parquet"];
    let [roomy, tight] = ["4G", "16M"].map(|memory| {
        let results = (0..)
            .zip(names)
            .map(|(rest, name)| format!(" from s where n % 5 == {rest} into '{memory}-{name}'"));
        let query = format!("source s = 'big.csv'{}", String::from_iter(results));
        scratch
            .query(&format!("run -q --memory {memory}"), &query)
            .silent();
        names.map(|name| fs::read(scratch.path(&format!("{memory}-{name}"))).unwrap())
    });
    assert!(roomy == tight);
    let total = scratch.query("run 16M-4.parquet", "aggregate count(), last = max(n)");
    assert_eq!(total.silent(), "count,last\n1200,5999\n");
}

#[test]
fn history_never_makes_a_run_start_again_after_a_result_has_gone_to_a_pipe() {
    let scratch = Scratch::new();
    let query = "source s = 'log.csv'  from s count by k, t into '/dev/stdout'
        from s group by k order by t window p = lag(k) aggregate n = count(p) into 'lags.csv'";
    for direction in [1, -1] {
        let rows = (0..40_000).map(|n| format!("{},{}\n", n % 2, n * direction));
        scratch.write("log.csv", format!("k,t\n{}", String::from_iter(rows)));
        let command = "run --unordered --stats-dir history";
        let plan = scratch.query("explain --stats-dir history", query).silent();
        assert!(!plan.contains("t ascends"), "{plan}");
        let counts = scratch.query(command, query).silent();
        assert_eq!(counts.lines().count(), 40_001);
        assert_eq!(scratch.read("lags.csv"), "n\n39998\n");
    }
}
