//! Nothing fails quietly: warnings about values, `--strict`, and what a message may hold.

use crate::scratch::{BAD_LINE, GOOD_LINE, Scratch};

/// Several chunks of `k,x,n`. Every 1000th `x` is no number, and `n` turns out to be a float near the end.
fn write_numbers(scratch: &Scratch) {
    let row = |n: usize| {
        let x = if n % 1000 == 999 {
            format!("bad{n}")
        } else {
            n.to_string()
        };
        format!("{},{x},{}\n", n % 7, if n == 79_000 { "0.5" } else { "1" })
    };
    scratch.write(
        "in.csv",
        format!("k,x,n\n{}", (0..80_000).map(row).collect::<String>()),
    );
}

#[test]
fn the_first_value_that_does_not_convert_is_named_however_the_job_runs() {
    let scratch = Scratch::new();
    write_numbers(&scratch);
    for options in [
        "-j 1",
        "-j 4 --reducers 7 --no-combine",
        "-j 3 --interpret --memory 1M",
    ] {
        let run = |query| scratch.query(&format!("run in.csv {options}"), query);
        run("group by k aggregate sum(float(x)), sum(n)")
            .said(1, &["in.csv:1001: ", "\"bad999\" in `float(x)`", "try("]);
        let guarded = "aggregate a = count(try(int(x) + 1)), b = count_if(int(x) is null), c = min(float(x) ?? -1)";
        assert_eq!(run(guarded).silent(), "a,b,c\n79920,80,-1.0\n");
    }
}

#[test]
fn a_conversion_that_fails_names_the_line_of_its_row() {
    let scratch = Scratch::new();
    write_numbers(&scratch);
    scratch.write("keys.csv", "k,name\n0,a\n0,b\n");
    // The first such row that has the key 0.
    let place = ["in.csv:6001: ", "bad5999"];
    for query in [
        "where k == 0 select int(x)",
        "where k == 0 and int(x) > 5 count",
        "where k == 0 count by int(x)",
        "source keys = \"keys.csv\" from csv(\"in.csv\") join keys on k select name, int(x)",
        "from csv(\"in.csv\") count into \"a.csv\" from csv(\"in.csv\") where k == 0 aggregate sum(int(x))",
    ] {
        let files = if query.contains("in.csv") {
            ""
        } else {
            "in.csv"
        };
        for options in ["-j 3", "--incremental --stats-dir h"] {
            scratch
                .query(&format!("run {files} {options} -o out.csv"), query)
                .said(1, &place);
        }
    }
    scratch
        .shell("gzip < in.csv | $mrql run -e 'where k == 0 aggregate sum(int(x))'")
        .said(1, &["<stdin>:6001: "]);
    scratch
        .query("run in.csv -o in.parquet", "select x")
        .silent();
    scratch
        .query("run in.parquet", "aggregate sum(int(x))")
        .said(1, &["in.parquet: ", "bad999"]);
}

#[test]
fn a_key_twice_in_one_object_is_a_bad_row_whatever_the_query_reads() {
    let scratch = Scratch::new();
    let good = r#"{"a":1,"o":{"a":2},"l":[{"a":3},{"a":4}],"h":5}"#;
    for bad in [
        r#"{"a":1,"b":2,"\u0061":3}"#,
        r#"{"a":1,"o":{"a":2,"a":2}}"#,
        r#"{"a":1,"o":{"a":2},"l":[{"a":3,"a":4}],"h":5}"#,
        r#"{"a":1,"o":{"a":2},"l":[],"h":{"a":5,"a":6}}"#,
    ] {
        let lines = format!("{good}\n").repeat(2000);
        scratch.write("a.jsonl", format!("{lines}{bad}\n{lines}"));
        for query in ["count", "where a == 1 count", "where o.a == 2 count"] {
            let ended = scratch.query("run a.jsonl", query);
            assert_eq!(
                ended.said(0, &["a.jsonl:2001", "\"a\" twice"]).out,
                "count\n4000\n",
                "{bad}"
            );
        }
    }
}

#[test]
fn a_late_key_is_found_in_any_letter_case() {
    let scratch = Scratch::new();
    for (early, late) in [
        ("{\"n\":1}\n", "{\"n\":1,\"UserID\":7}\n"),
        ("n=1 m=2\n", "n=1 UserID=7\n"),
    ] {
        scratch.write("a.log", early.repeat(50_000) + late);
        assert_eq!(
            scratch
                .query("run a.log", "aggregate s = sum(userid)")
                .silent(),
            "s\n7\n"
        );
    }
}

#[test]
fn records_that_only_a_carriage_return_parts_are_not_read_as_one() {
    let scratch = Scratch::new();
    let record = "2026-03-02 10:00:00 INFO up";
    scratch.write("a.log", format!("{record}\n{record}\r{record}\r"));
    scratch
        .query("run a.log", "count")
        .said(1, &["a.log", "carriage return"]);
    scratch.write("b.log", format!("{record}\n{record} 50%\r100%\r\n"));
    assert_eq!(scratch.query("run b.log", "count").silent(), "count\n2\n");
}

#[test]
fn each_conversion_fails_but_not_on_blanks_or_under_a_guard() {
    let scratch = Scratch::new();
    scratch.write(
        "in.jsonl",
        "{\"x\":\" \"}\n{\"x\":null}\n{\"x\":\"\"}\n{\"x\":\"soon\"}\n",
    );
    for call in [
        "int(x)",
        "float(x)",
        "date(x)",
        "time(x)",
        "duration(x)",
        "parse_json(x)",
        "parse_time(x, \"%F\")",
    ] {
        let run = |query: String| scratch.query("run in.jsonl", &query);
        run(format!("aggregate count({call})"))
            .said(1, &[&format!("cannot convert \"soon\" in `{call}`")]);
        run(format!("where text({call}) is null count")).said(1, &["cannot convert"]);
        for guarded in [
            format!("where {call} is null count"),
            format!("where try(text({call})) is null count"),
            format!("fn lenient(v) = try(v) where text(lenient({call})) is null count"),
            format!("aggregate count = try(4 + count({call}))"),
        ] {
            assert_eq!(run(guarded).silent(), "count\n4\n", "{call}");
        }
    }
}

#[test]
fn a_key_that_no_row_has_is_an_error_unless_it_is_guarded_somewhere() {
    let scratch = Scratch::new();
    scratch.write(
        "a.jsonl",
        "{\"status\":500,\"user\":{\"id\":1},\"cause\":null}\n",
    );
    scratch.write("empty.jsonl", "");
    for (query, nearest) in [
        ("where stauts >= 500 count", "`status`"),
        ("select stauts limit 1", "`status`"),
        ("count by user.idd", "`id`"),
        ("count by lower(stauts) ?? \"\"", "`status`"),
    ] {
        scratch
            .query("run a.jsonl -o out.csv", query)
            .said(1, &["no key", nearest, "try("]);
        assert!(!scratch.path("out.csv").exists());
    }
    for query in [
        "where cause == 1 count",
        "where failure is not null count",
        "where try(failure.code > 1) count",
        "where user.name ?? \"\" == \"ana\" count",
        "where failure > 1 or (failure ?? 0) > 1 count",
        r#"from jsonl(types: "failure int") where failure > 1 count"#,
    ] {
        assert_eq!(
            scratch.query("run a.jsonl", query).silent(),
            "count\n0\n",
            "{query}"
        );
    }
    assert_eq!(
        scratch
            .query("run empty.jsonl", "where stauts > 1 count")
            .silent(),
        "count\n0\n"
    );
}

#[test]
fn from_unix_takes_a_unit_and_suggests_one() {
    let scratch = Scratch::new();
    for (unit, number) in [
        ("ms", "1772445600123"),
        ("us", "1772445600123000"),
        ("ns", "1772445600123000000"),
    ] {
        scratch.write("in.csv", format!("t\n{number}\n"));
        let out = scratch
            .query("run in.csv", &format!("select t = from_unix(t, {unit:?})"))
            .silent();
        assert_eq!(out, "t\n2026-03-02T10:00:00.123Z\n");
        scratch
            .query("run in.csv", "select from_unix(t)")
            .said(1, &[number, &format!("{unit:?}"), "2026"]);
    }
    scratch
        .query("run in.csv", "select from_unix(t, \"min\")")
        .said(2, &["\"s\", \"ms\""]);
}

#[test]
fn strict_fails_on_every_warning_and_changes_no_file() {
    let scratch = Scratch::new();
    scratch.write("a.log", [GOOD_LINE, GOOD_LINE, BAD_LINE].concat());
    scratch.write("titled.csv", "Sales\n\ncity,n\nOslo,1\nRome,2\n");
    for (file, query, words) in [
        ("a.log", "count by ip", "a.log:3"),
        ("sales.csv", "count by \"city\"", "backticks"),
        ("titled.csv", "count by city", "titled.csv"),
    ] {
        scratch
            .query(
                &format!("run {file} --strict -q -o out.csv --stats-dir h"),
                query,
            )
            .said(1, &["--strict", words]);
        assert!(!scratch.path("out.csv").exists() && !scratch.path("h").exists());
    }
    scratch
        .query("check sales.csv --strict", "count by \"city\"")
        .said(1, &["backticks"]);
    scratch
        .query(
            "run sales.csv --strict --stats-dir sales.csv",
            "count by city",
        )
        .said(0, &["history"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_record_that_cannot_be_written_leaves_the_output_and_the_history_alone() {
    let scratch = Scratch::new();
    for option in ["--report", "--profile"] {
        let words =
            format!("run sales.csv -o out.csv --rejects bad --stats-dir h {option} /dev/full");
        scratch
            .query(&words, "count by city")
            .said(1, &["/dev/full"]);
        assert_eq!(scratch.list("."), ["sales.csv"]);
    }
}

#[test]
fn no_name_or_value_sends_an_escape_to_the_terminal() {
    let scratch = Scratch::new();
    scratch.write("e\x1b[2J.csv", "k\x1b[2J,v\n(\x1b[31m,1\nshort\n");
    for (words, query) in [
        ("explain e*.csv", "sort by v"),
        ("run e*.csv", "count"),
        (
            "run e*.csv --bad-rows skip",
            "where matches(`k\x1b[2J`, `k\x1b[2J`) count",
        ),
        (
            "run e*.csv --bad-rows skip",
            "aggregate n = sum(int(`k\x1b[2J`))",
        ),
        ("run e*.csv", "select `x\x1b[2J`"),
    ] {
        let ended = scratch.query(words, query);
        let shown = ended.out + &ended.err;
        assert!(
            shown.contains("\\u{1b}") && !shown.contains('\x1b'),
            "{shown:?}"
        );
    }
    scratch.query(
        "run e*.csv --bad-rows skip --stats-dir h --job j\x1b[2J",
        "count by `k\x1b[2J`",
    );
    for words in [
        "stats list --stats-dir h",
        "stats show j\x1b[2J --stats-dir h",
        "schema e*.csv",
    ] {
        let ended = scratch.mrql(words);
        assert!(
            !ended.out.is_empty() && !(ended.out + &ended.err).contains('\x1b'),
            "{words}"
        );
    }
}
