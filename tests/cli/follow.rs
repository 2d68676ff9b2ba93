//! `--follow`, and pipes that fall quiet.

use crate::running::Running;
use crate::scratch::{BAD_LINE, COUNTS, GOOD_LINE, Scratch};
use rustix::process::{Pid, Signal, kill_process};
use std::fs;
use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

const FOLLOW: &str = "run --follow --every 10ms";

fn lines(numbers: std::ops::Range<u32>) -> String {
    numbers
        .map(|number| GOOD_LINE.replace("/a", &format!("/{number}")))
        .collect()
}

fn paths(numbers: std::ops::Range<u32>) -> String {
    format!(
        "path\n{}",
        numbers
            .map(|number| format!("/{number}\n"))
            .collect::<String>()
    )
}

#[test]
fn a_pipe_gets_each_result_whole_and_a_signal_gives_a_last_one() {
    let scratch = Scratch::new();
    let running = Running::start(
        &scratch,
        "run --follow --every 1h sales.csv",
        "count by city",
    );
    running.prints(COUNTS);
    scratch.append("sales.csv", "Bern,1\nRome,");
    assert_eq!(
        running.stop(Signal::TERM).silent(),
        format!("{COUNTS}\ncity,count\nOslo,2\nBern,1\nRome,1\n")
    );
}

#[test]
fn json_is_one_line_for_each_result() {
    let scratch = Scratch::new();
    let running = Running::start(
        &scratch,
        &format!("{FOLLOW} sales.csv -f json"),
        "aggregate s = sum(amount)",
    );
    running.prints("[{\"s\":55}]\n");
    scratch.append("sales.csv", "Bern,0.5\n");
    running.prints("[{\"s\":55.5}]\n");
    assert_eq!(
        running.stop(Signal::INT).silent(),
        "[{\"s\":55}]\n[{\"s\":55.5}]\n"
    );
}

#[test]
fn a_half_written_row_waits_for_its_end() {
    let scratch = Scratch::new();
    scratch.append("sales.csv", "\"New\nYo");
    let running = Running::start(
        &scratch,
        &format!("{FOLLOW} sales.csv"),
        "where amount > 25",
    );
    running.prints("Oslo,30\n");
    scratch.append("sales.csv", "rk\",40\nBern,5");
    running.prints(",40\n");
    scratch.append("sales.csv", "0\n");
    running.prints(",50\n");
    assert_eq!(
        running.stop(Signal::INT).silent(),
        "city,amount\nOslo,30\n\"New\nYork\",40\nBern,50\n"
    );
}

#[test]
fn each_row_comes_once_through_every_kind_of_rotation() {
    for input in ["logs", "logs/a.log*", "logs/a.log"] {
        let scratch = Scratch::new();
        scratch.write("logs/a.log", lines(0..2));
        let running = Running::start(&scratch, &format!("{FOLLOW} -q {input}"), "select path");
        running.prints(&paths(0..2));

        scratch.shell("mv logs/a.log logs/a.log.1").silent();
        scratch.append("logs/a.log.1", &lines(2..3));
        scratch.append("logs/a.log", &lines(3..5));
        running.prints(&paths(0..5));

        scratch
            .shell("mv logs/a.log.1 logs/a.log.2; gzip logs/a.log.2; cp logs/a.log logs/a.log.1; : > logs/a.log")
            .silent();
        scratch.append("logs/a.log", &lines(5..9));
        running.prints(&paths(0..9));
        assert_eq!(running.stop(Signal::INT).silent(), paths(0..9), "{input}");
    }
}

#[test]
fn each_row_comes_once_through_rotation_that_keeps_the_extension() {
    let scratch = Scratch::new();
    scratch.write("logs/a.log", lines(0..2));
    let running = Running::start(&scratch, &format!("{FOLLOW} -q logs"), "select path");
    running.prints(&paths(0..2));
    for (number, rotation) in (2..).zip([
        "cp a.log a.1.log; : > a.log",
        "mv a.1.log a.2.log; gzip a.2.log; mv a.log a.1.log",
        "gzip < a.1.log > .new; mv a.2.log.gz a.3.log.gz; mv .new a.2.log.gz; mv a.log a.1.log",
        "gzip < a.log > .new; mv .new a-2026-03-02-1.log.gz; rm a.log",
    ]) {
        scratch.shell(&format!("cd logs; {rotation}")).silent();
        scratch.append("logs/a.log", &lines(number..number + 1));
        running.prints(&paths(0..number + 1));
    }
    assert_eq!(running.stop(Signal::INT).silent(), paths(0..6));
}

#[test]
fn a_copy_that_is_being_compressed_repeats_no_row() {
    let scratch = Scratch::new();
    scratch.write("logs/a.log", lines(0..2));
    let running = Running::start(&scratch, "run --follow --every 1h logs", "select path");
    running.prints(&paths(0..2));
    scratch.append("logs/a.log", &lines(2..3));
    scratch
        .shell("cd logs; cp a.log a.log.1; : > a.log; gzip -k a.log.1")
        .silent();
    scratch.append("logs/a.log", &lines(3..4));
    assert_eq!(running.stop(Signal::INT).silent(), paths(0..4));
}

#[test]
fn new_rows_are_read_by_the_last_directive_before_them() {
    let scratch = Scratch::new();
    let head =
        "#Fields: date time c-ip cs-uri-stem sc-status\n2024-03-02 09:00:00 192.0.2.1 /a 200\n";
    scratch.write(
        "a.log",
        format!("{head}#Fields: date time sc-status cs-uri-stem\n2024-03-02 09:00:01 404 /b\n"),
    );
    let running = Running::start(
        &scratch,
        &format!("{FOLLOW} a.log"),
        "select path, status, _line",
    );
    running.prints("/b,404,4\n");
    scratch.append("a.log", "2024-03-02 09:00:02 500 /c\n");
    running.prints("/b,404,4\n/c,500,5\n");
}

#[test]
fn rows_are_appended_to_a_file_and_looked_up_in_the_latest_table() {
    let scratch = Scratch::new();
    scratch.write("lands.csv", "city,land\nOslo,NO");
    let words = format!("{FOLLOW} sales.csv --input lands=lands.csv -o out.jsonl");
    let running = Running::start(
        &scratch,
        &words,
        "from sales join lands on city select land",
    );
    let has = |text: String| {
        running.until(&text, |_, _| {
            fs::read_to_string(scratch.path("out.jsonl")).is_ok_and(|it| it == text)
        })
    };
    has("{\"land\":\"NO\"}\n".repeat(2));
    scratch
        .shell("printf 'city,land\\nOslo,NO\\nRome,IT' > new; mv new lands.csv")
        .silent();
    scratch.append("sales.csv", "Rome,1\n");
    has("{\"land\":\"NO\"}\n".repeat(2) + "{\"land\":\"IT\"}\n");
}

#[test]
fn bad_rows_and_vanished_files_are_reported_once_and_the_run_goes_on() {
    for (query, ending) in [
        ("count", "count\n3\n".to_owned()),
        ("select path", paths(0..3)),
    ] {
        let scratch = Scratch::new();
        scratch.write("a.log", lines(0..1));
        scratch.write("b.log", "");
        let running = Running::start(&scratch, &format!("{FOLLOW} a.log b.log"), query);
        running.until("a result", |out, _| !out.is_empty());
        scratch.append("a.log", BAD_LINE);
        running.says("a.log:2");
        fs::remove_file(scratch.path("b.log")).unwrap();
        running.says("no file matches b.log");
        scratch.append("a.log", &lines(1..3));
        running.prints(&ending);
        assert_eq!(
            running
                .stop(Signal::INT)
                .said(0, &[])
                .err
                .matches("warning")
                .count(),
            2
        );
    }
}

#[test]
fn a_file_that_vanishes_from_a_folder_is_reported_unless_it_is_rotated() {
    let scratch = Scratch::new();
    ["a", "b", "c"]
        .into_iter()
        .for_each(|name| scratch.write(&format!("logs/{name}.log"), lines(0..1)));
    let running = Running::start(&scratch, "run --follow --every 1h logs", "count");
    running.prints("3\n");
    scratch
        .shell("cd logs; mv a.log a.log.1; gzip b.log; rm c.log")
        .silent();
    let ended = running.stop(Signal::INT).said(0, &[]);
    assert_eq!(
        (&*ended.out, &*ended.err),
        (
            "count\n3\n\ncount\n2\n",
            "warning: logs/c.log has vanished\n"
        )
    );
}

#[test]
fn a_short_log_gives_its_rows_one_by_one_through_a_long_table() {
    let scratch = Scratch::new();
    scratch.write("a.log", lines(0..1));
    scratch.write(
        "pages.csv",
        format!(
            "path,n\n{}",
            String::from_iter((0..50_000).map(|n| format!("/{n},{n}\n")))
        ),
    );
    let words = format!("{FOLLOW} a.log --input pages=pages.csv");
    let running = Running::start(&scratch, &words, "join pages on path select n");
    running.prints("n\n0\n");
    scratch.append("a.log", &lines(1..2));
    running.prints("1\n");
    assert_eq!(running.stop(Signal::INT).silent(), "n\n0\n1\n");
}

#[test]
fn mistakes_end_it_at_once() {
    let scratch = Scratch::new();
    scratch
        .query("run --follow missing.log", "count")
        .said(1, &["missing.log"]);
    scratch
        .query("run --follow sales.csv", "select citty")
        .said(2, &["citty"]);
    scratch
        .query("run --follow --every 0s sales.csv", "count")
        .said(2, &["--every"]);
    scratch
        .shell(
            "mkdir in; cp sales.csv in; $mrql run --follow --every 10ms in -o in/out.csv -e count",
        )
        .said(2, &["also an input"]);
}

#[test]
fn an_assertion_says_when_it_starts_and_stops_failing() {
    let scratch = Scratch::new();
    let running = Running::start(
        &scratch,
        &format!("{FOLLOW} sales.csv"),
        r#"count assert count in [3, 6] else "odd""#,
    );
    running.prints("3\n");
    for count in 4..=6 {
        scratch.append("sales.csv", "Bern,1\n");
        running.prints(&format!("{count}\n"));
    }
    let ended = running.stop(Signal::INT).said(0, &[]);
    assert_eq!(
        ended.err,
        "assertion failed: odd\n  count = 4\nnote: the assertion holds again: odd\n"
    );
}

#[test]
fn the_result_changes_as_time_passes() {
    let scratch = Scratch::new();
    scratch.write("a.csv", "time\n2024-03-01T00:00:00Z\n");
    let running = Running::start(
        &scratch,
        &format!("{FOLLOW} a.csv"),
        "aggregate age = now() - max(time)",
    );
    running.until("three ages", |out, _| {
        out.lines().collect::<std::collections::HashSet<_>>().len() >= 5
    });
}

#[test]
fn a_pipe_is_followed_to_its_end() {
    let scratch = Scratch::new();
    let mut running = Running::start(
        &scratch,
        FOLLOW,
        "group by city aggregate sum(amount) assert sum_amount < 9",
    );
    running.send("city,amount\n");
    running.send("Oslo,5\nRome,1\n");
    running.prints("Oslo,5\nRome,1\n");
    running.send("Oslo,4.5");
    assert!(
        running
            .wait()
            .said(3, &["Oslo"])
            .out
            .ends_with("Oslo,9.5\nRome,1.0\n")
    );
}

#[test]
fn rows_of_a_quiet_pipe_come_at_once() {
    let scratch = Scratch::new();
    for (words, query, exchanges) in [
        (
            "run",
            "select line",
            [("a\n", "line\na\n"), ("b\nc", "b\n")],
        ),
        (
            "run",
            "select path assert path != \"\"",
            [(GOOD_LINE, "path\n/a\n"), (GOOD_LINE, "/a\n/a\n")],
        ),
        (
            "run -f table",
            "where n > 1",
            [("n,t\n2,a\n", "2  a\n"), ("1,b\n3,c\n", "2  a\n3  c\n")],
        ),
        (
            "run -f table",
            "select t",
            [
                ("{\"t\":\"a\"}\n", "t\n─\na\n"),
                ("{\"t\":\"bb\"}\n", "t\n──\nbb\n"),
            ],
        ),
        (
            "run",
            r#"from lines(start: "^x") select line"#,
            [("x1\n more\n", "\"x1\n more\"\n"), ("x2\n", "x2\n")],
        ),
        (
            FOLLOW,
            "select line",
            [("a\n", "line\na\n"), ("b\nc", "a\nb\n")],
        ),
    ] {
        let mut running = Running::start(&scratch, words, query);
        for (sent, printed) in exchanges {
            running.send(sent);
            running.prints(printed);
        }
        running.wait().silent();
    }
}

#[test]
fn a_slow_start_does_not_make_a_header_a_line() {
    let line = "(echo a,b; sleep 0.6; echo 1,2; echo 3,4) | $mrql run -e 'where a > 1'";
    assert_eq!(Scratch::new().shell(line).silent(), "a,b\n3,4\n");
}

#[test]
fn once_it_is_quiet_it_equals_a_plain_run_whatever_has_happened() {
    let queries = [
        "count by status",
        "group by status aggregate first(path), last(path), median(bytes)",
        "group by status window n = row_number() select path, n",
    ];
    for (seed, query) in (0..).zip(queries) {
        let (scratch, mut rng, mut written) = (Scratch::new(), fastrand::Rng::with_seed(seed), 3);
        scratch.write("logs/a.log", lines(0..3));
        let running = Running::start(&scratch, &format!("{FOLLOW} logs -o out.csv"), query);
        for step in 0..12 {
            let old = format!("logs/a.log-2024{step:04}");
            let happening = match rng.u8(..7) {
                0 => format!("mv logs/a.log {old}"),
                1 => format!("cp logs/a.log {old}; : > logs/a.log"),
                2 => format!("mv logs/a.log {old}; gzip {old}"),
                3 => "rm -f logs/a.log-*1*".to_owned(),
                4 => "sed -i s/200/404/ logs/a.log".to_owned(),
                _ => String::new(),
            };
            scratch.shell(&happening).silent();
            let text = lines(written..written + 3).replace("200", ["200", "500"][rng.usize(..2)]);
            let (first, rest) = text.split_at(rng.usize(..text.len()));
            scratch.append("logs/a.log", first);
            std::thread::sleep(std::time::Duration::from_millis(rng.u64(..40)));
            scratch.append("logs/a.log", rest);
            written += 3;
            let plain = scratch.query("run logs", query).silent();
            running.until(&plain, |_, _| {
                fs::read_to_string(scratch.path("out.csv")).is_ok_and(|out| out == plain)
            });
        }
        assert_eq!(running.stop(Signal::TERM).status, Some(0));
    }
}

#[test]
fn a_followed_page_loads_itself_again_until_the_last() {
    let scratch = Scratch::new();
    let running = Running::start(
        &scratch,
        "run --follow --every 1h sales.csv -o p.html --profile /dev/stdout",
        "select city",
    );
    running.prints("}\n");
    scratch
        .shell("until [ -s p.html ]; do sleep 0.01; done")
        .silent();
    assert!(
        scratch
            .read("p.html")
            .contains(r#"http-equiv="refresh" content="3600""#)
    );
    scratch.append("sales.csv", "Bern,1\n");
    running.stop(Signal::TERM).silent();
    let page = scratch.read("p.html");
    crate::scratch::assert_has(&page, &["4 rows", "Bern"]);
    assert!(!page.contains(r#"content="3600""#), "{page}");
}

#[test]
fn a_signal_ends_it_though_its_reader_has_stalled() {
    let scratch = Scratch::new();
    scratch.write("a.log", lines(0..5000));
    scratch.shell("mkfifo pipe").silent();
    for (output, query) in [
        ("-", "select *"),
        ("-", "sort by path"),
        ("pipe", "select *"),
    ] {
        let mut command = scratch.command(&format!("{FOLLOW} a.log -o {output} -e"));
        let mut child = command.arg(query).stdout(Stdio::piped()).spawn().unwrap();
        let mut reader: Box<dyn Read> = match output {
            "-" => Box::new(child.stdout.take().unwrap()),
            name => Box::new(fs::File::open(scratch.path(name)).unwrap()),
        };
        reader.read_exact(&mut [0]).unwrap();
        kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
        assert_eq!(
            child.wait().unwrap().signal(),
            Some(Signal::TERM.as_raw()),
            "{query}"
        );
    }
}

#[test]
fn being_killed_leaves_nothing_in_the_temporary_folder() {
    let scratch = Scratch::new();
    fs::create_dir(scratch.path("temp")).unwrap();
    let running = Running::start(
        &scratch,
        &format!("{FOLLOW} sales.csv --temp-dir temp"),
        "count by city",
    );
    running.prints(COUNTS);
    assert_eq!(running.stop(Signal::KILL).status, None);
    assert_eq!(scratch.list("temp"), [""; 0]);
}

#[test]
fn a_refresh_reads_only_what_is_new() {
    let scratch = Scratch::new();
    let running = Running::start(
        &scratch,
        "run --follow --every 1h sales.csv --profile p.json",
        "count by city",
    );
    running.prints(COUNTS);
    scratch.append("sales.csv", "Bern,1\n");
    running.stop(Signal::TERM).silent();
    assert_eq!(scratch.json("p.json")["bytes_read"], 7);
}
