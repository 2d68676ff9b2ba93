//! `key=value` folders on this machine.

use crate::scratch::{Scratch, assert_has};
use std::fs;

/// Three days. A look into the first or the last is an error, since each has a broken link.
fn days() -> Scratch {
    let scratch = Scratch::new();
    for (folder, n) in [
        ("day=2026-03-02/site=a%2Fb", 1),
        ("day=2026-03-02/site=__HIVE_DEFAULT_PARTITION__", 2),
    ] {
        scratch.write(&format!("t/{folder}/x.csv"), format!("n\n{n}\n"));
    }
    for day in ["2026-03-01", "2026-03-03"] {
        fs::create_dir(scratch.path(&format!("t/day={day}"))).unwrap();
        std::os::unix::fs::symlink("nowhere", scratch.path(&format!("t/day={day}/x.csv"))).unwrap();
    }
    scratch
}

pub fn tree(scratch: &Scratch, folder: &str) -> String {
    scratch
        .shell(&format!(
            "cd {folder} && find . -type f -o -name '.mrql*' | LC_ALL=C sort"
        ))
        .silent()
}

#[test]
fn keys_are_columns_typed_as_in_a_table() {
    let scratch = Scratch::new();
    scratch.write(
        "t/month=03/x=1.5/at=2026-03-02 10%3A00%3A00/zip=007/a=b.csv",
        "n\n1\n",
    );
    scratch.write("t/month=11/x=2/at=2026-03-03/zip=010/x.csv", "n\n2\n");
    scratch.write("t/loose.csv", "n\n3\n");
    let expected = "n,month,x,at,zip\n1,03,1.5,2026-03-02T10:00:00Z,007\n2,11,2.0,2026-03-03T00:00:00Z,010\n3,,,,\n";
    assert_eq!(scratch.query("run t", "sort by n").silent(), expected);
    // Keys in the path that is given are hidden, and those that a wildcard stands for are not.
    for (path, columns) in [
        ("t/month=11", "n,x,at,zip"),
        ("t/month=11/*/*/*/*.csv", "n,x,at,zip"),
        ("t/m*", "n,month,x,at,zip"),
    ] {
        assert_eq!(
            scratch.query(&format!("run {path}"), "limit 0").silent(),
            format!("{columns}\n")
        );
    }
    assert_eq!(
        scratch.query("run t/month=11", "select month").silent(),
        "month\n11\n"
    );
    let declared = r#"from csv("t", types: "zip text, n float") where zip == "007" select zip, n"#;
    assert_eq!(scratch.query("run", declared).silent(), "zip,n\n007,1.0\n");
    scratch
        .query("run", r#"from csv("t", types: "x int") count"#)
        .said(1, &["t/month=03/x=1.5", "not of its type, int"]);
}

#[test]
fn a_condition_on_keys_passes_over_folders_unopened() {
    let scratch = days();
    scratch
        .query("run t", "count")
        .said(1, &["t/day=2026-03-01/x.csv"]);
    for query in [
        r#"where day == "2026-03-02""#,
        r#"where n > 0 and day > "2026-03-01" sort by n where day < "2026-03-03""#,
        r#"derive next = day + 1d where date(next) in ["2026-03-03"]"#,
        r#"param d = "2026-03-02" fn wanted(x) = text(x) == $d where wanted(day)"#,
        r#"let all = from logs where n > 0 from all where day == "2026-03-02""#,
    ] {
        for paths in [
            "t",
            "t/*/**/*.csv",
            "t/day=2026-03-01/x.csv t/day=2026-03-02",
        ] {
            assert_eq!(
                scratch
                    .query(&format!("run {paths}"), &format!("{query} count"))
                    .silent(),
                "count\n2\n"
            );
        }
    }
    let plan = scratch
        .query(
            "explain t",
            r#"where day == "2026-03-02" and site is null count"#,
        )
        .silent();
    assert_has(
        &plan,
        &["prune    passes over 2 of 3 folders by day, 1 of 2 folders by site"],
    );
}

#[test]
fn a_folder_is_kept_if_any_row_of_it_could_count() {
    let scratch = Scratch::new();
    (1..=3).for_each(|k| scratch.write(&format!("t/k={k}/x.csv"), format!("n\n{}\n", 4 - k)));
    scratch.write("other.csv", "n,k\n3,2\n");
    for (query, expected) in [
        ("where k == 1 or n == 1 select n", "31"),
        ("limit 1 where k == 2 select n", ""),
        ("derive k = n where k == 1 select n", "1"),
        ("derive K = n where K == 1 select n", "1"),
        ("derive N = 0 where n > 1 select n", "32"),
        ("derive K = k + 1 where k == 2 select n", "2"),
        ("explode k = [2] where k == 2 select n", "321"),
        ("window before = lag(n) where k == 2 select n = before", "3"),
        (
            r#"source t = csv() source o = csv("other.csv") from t join o on n where o.k == 2 select n"#,
            "3",
        ),
        (
            "let a = from t where k == 1 select n from t where k == 3 select n union a",
            "13",
        ),
        ("from t where k == 1 union t select n", "3321"),
        ("where k > 5 select n", ""),
    ] {
        assert_eq!(
            scratch
                .query("run t", query)
                .silent()
                .replace(['n', '\n'], ""),
            expected,
            "{query}"
        );
    }
}

#[test]
fn a_padded_key_is_compared_with_numbers_and_prunes() {
    let scratch = Scratch::new();
    for month in ["01", "02", "03", "10"] {
        scratch.write(&format!("t/month={month}/x.csv"), "n\n1\n");
    }
    let sorted = scratch.query("run t", "sort by month desc select month");
    assert_eq!(sorted.silent(), "month\n10\n03\n02\n01\n");
    // Only a query that passes over this folder can succeed.
    scratch.write("t/month=00/x.csv.gz", b"\x1f\x8b damaged");
    scratch.query("run t", "count").said(1, &["month=00"]);
    for (stages, months) in [
        ("where month == 3", "03\n"),
        (r#"where month == "03""#, "03\n"),
        ("where month >= 3", "03\n10\n"),
        ("where month in [1, 2]", "01\n02\n"),
        ("derive m = month where m > 9", "10\n"),
    ] {
        let found = scratch.query("run t", &format!("{stages} select month"));
        assert_eq!(found.silent(), format!("month\n{months}"), "{stages}");
    }
}

#[test]
fn a_key_of_text_has_the_meaning_that_it_spells() {
    let scratch = Scratch::new();
    for size in ["9", "10", "100", "NA"] {
        scratch.write(&format!("t/size={size}/x.csv"), "n\n1\n");
    }
    for (query, expected) in [
        ("sort by size select size", "size\n9\n10\n100\nNA\n"),
        ("aggregate s = sum(size)", "s\n119\n"),
        (r#"where size > "9" select size"#, "size\n10\n100\n"),
    ] {
        assert_eq!(scratch.query("run t", query).silent(), expected, "{query}");
    }
}

#[test]
fn codes_that_are_written_as_partitions_read_back() {
    let scratch = Scratch::new();
    let rows = "n,zip\n1,01067\n2,1067\n3,80331\n";
    scratch.write("a.csv", rows);
    scratch
        .query(
            "run a.csv",
            r#"select n, zip into "t.csv" partition by zip"#,
        )
        .said(0, &[]);
    assert_eq!(scratch.query("run t.csv", "sort by n").silent(), rows);
}

#[test]
fn a_key_that_widens_in_a_later_folder_is_judged_again() {
    let scratch = Scratch::new();
    scratch.write("t/a=1/k=07/x.csv", "n\n1\n");
    scratch.write("t/a=2/k=x/x.csv", "n\n2\n");
    assert_eq!(
        scratch
            .query("run t", r#"where text(k) == "07" select n"#)
            .silent(),
        "n\n1\n"
    );
}

#[test]
fn a_column_of_the_files_goes_before_a_key_of_its_name() {
    let scratch = Scratch::new();
    scratch.write("t/k=1/x.csv", "K,n\n2,1\n");
    scratch.write("t/k=2/x.csv", "K,n\n2,2\n1,3\n");
    assert_eq!(
        scratch.query("run t", "where k == 2 select n").silent(),
        "n\n1\n2\n"
    );
    let late = |n: u32| format!("{}{{\"n\":{n},\"k\":2}}\n", "{\"n\":0}\n".repeat(20_000));
    (1..=2).for_each(|k| scratch.write(&format!("late/k={k}/x.jsonl"), late(k)));
    assert_eq!(
        scratch
            .query("run late", "where k == 2 and n > 0 select n")
            .silent(),
        "n\n1\n2\n"
    );
    scratch.write("plain/k=01/x.jsonl", "{\"n\":1}\n");
    assert_eq!(
        scratch
            .query("run", r#"from jsonl("plain", types: "k text") select k"#)
            .silent(),
        "k\n01\n"
    );
}

#[test]
fn a_file_that_lacks_the_column_of_a_key_takes_the_folders_value() {
    let scratch = Scratch::new();
    scratch.write("both.csv", "day,n\n2026-03-01,1\n");
    scratch.write("bare.csv", "n\n2\n");
    for format in ["csv", "jsonl", "parquet", "arrow"] {
        for (day, table) in [("2026-03-01", "both"), ("2026-03-02", "bare")] {
            fs::create_dir_all(scratch.path(&format!("{format}/day={day}"))).unwrap();
            scratch
                .query(
                    &format!("run {table}.csv -o {format}/day={day}/x.{format}"),
                    "select *",
                )
                .silent();
        }
        let run = |query| scratch.query(&format!("run {format}"), query).silent();
        assert_eq!(run("select day, n"), "day,n\n2026-03-01,1\n2026-03-02,2\n");
        assert_eq!(run(r#"where day != "2026-03-01" select n"#), "n\n2\n");
    }
}

#[test]
fn what_could_not_be_read_back_is_refused_and_no_result_is_replaced() {
    let scratch = Scratch::new();
    scratch.write("t/k=a/old.csv", "n\n1\n");
    scratch.write("in.csv", format!("k,n,long\nb,2,{}\n", "x".repeat(300)));
    let write = |words, query| scratch.query(&format!("run in.csv {words}"), query);
    write("", r#"select k, n into "t" partition by k"#)
        .said(1, &["k=a/old.csv, which is csv", "-f csv"]);
    write("", r#"select k, n into "u" partition by K = upper(k)"#)
        .said(2, &["the name of another column"]);
    let inside =
        r#"from s select n into "t/k=a/new.csv" from s select k, n into "t" partition by k"#;
    write("-f csv", inside).said(2, &["t/k=a/new.csv is inside t"]);
    write("-f table", r#"select k, n into "t" partition by k"#).said(1, &["which is csv"]);
    let both = r#"from s select k, n into "t" partition by k from s select n, long into "u" partition by long"#;
    write("-f csv", both).said(1, &["cannot write u/long="]);
    assert_eq!(tree(&scratch, "t"), "./k=a/old.csv\n");
    write("", r#"select k = "a", n into "t" partition by k replace"#).silent();
    assert_eq!(tree(&scratch, "t"), "./k=a/part-0.parquet\n");
}

#[test]
fn an_incremental_run_follows_a_file_into_another_partition() {
    let scratch = Scratch::new();
    (1..=2).for_each(|k| scratch.write(&format!("t/k={k}/x.csv"), format!("n\n{k}0\n")));
    let run = || {
        scratch
            .query(
                "run --incremental t --profile p.json",
                "where k > 1 aggregate s = sum(k + n)",
            )
            .silent()
    };
    assert_eq!([run(), run()], ["s\n22\n", "s\n22\n"]);
    assert_eq!(scratch.json("p.json")["bytes_read"], 0);
    fs::rename(scratch.path("t/k=1"), scratch.path("t/k=3")).unwrap();
    fs::rename(scratch.path("t/k=2"), scratch.path("t/k=4")).unwrap();
    assert_eq!(run(), "s\n37\n");
    (1..=3).for_each(|day| {
        scratch.write(
            &format!("d/day=2026-03-0{day}/x.csv"),
            format!("n\n{day}\n"),
        )
    });
    for (day, expected) in [
        (2, "s\n5\n"),
        (3, "s\n3\n"),
        (1, "s\n6\n"),
        (4, "s\n\"\"\n"),
    ] {
        let query = format!(r#"where day >= "2026-03-0{day}" aggregate s = sum(n)"#);
        assert_eq!(
            scratch.query("run --incremental d", &query).silent(),
            expected
        );
    }
}

#[test]
fn any_value_stays_inside_the_folder_and_reads_back() {
    let scratch = Scratch::new();
    let table = "k,n\n../x,1\n/etc,2\n..,3\na=b%41 é,4\n,5\n\"a\nb\",6\n__HIVE_DEFAULT_PARTITION__,7\nNULL,8\n";
    scratch.write("in.csv", table);
    for format in ["parquet", "arrow", "csv", "tsv", "jsonl", "json", "xlsx"] {
        scratch
            .query(
                &format!("run in.csv -f {format}"),
                &format!(r#"select * into "{format}/" partition by k"#),
            )
            .silent();
        assert_eq!(
            scratch
                .query(&format!("run {format}"), "select k, n sort by n")
                .silent(),
            table
        );
        assert_has(
            &tree(&scratch, format),
            &[&format!("./k=..%2Fx/part-0.{format}\n")],
        );
    }
    assert_eq!(
        scratch.list(""),
        [
            "arrow",
            "csv",
            "in.csv",
            "json",
            "jsonl",
            "parquet",
            "sales.csv",
            "tsv",
            "xlsx"
        ]
    );
}

#[test]
fn keys_may_be_computed_and_the_name_may_pick_the_format() {
    let scratch = Scratch::new();
    scratch.write("in.csv", "time,n\n2026-03-02T10:20:00Z,1\n");
    let query = |folder: &str| {
        format!(r#"select * into "{folder}" partition by day = date(time), h = bin(time, 1h)"#)
    };
    scratch.query("run in.csv", &query("a.csv.gz")).silent();
    assert_eq!(
        tree(&scratch, "a.csv.gz"),
        "./day=2026-03-02/h=2026-03-02 10%3A00%3A00/part-0.csv.gz\n"
    );
    let in_oslo = "run --timezone Europe/Oslo";
    scratch
        .query(&format!("{in_oslo} --local-times in.csv"), &query("b"))
        .silent();
    let read = scratch
        .query(&format!("{in_oslo} b"), "select h, time")
        .silent();
    assert_eq!(read, "h,time\n2026-03-02T10:00:00Z,2026-03-02T10:20:00Z\n");
    assert_has(
        &scratch.query("explain in.csv", &query("c")).silent(),
        &["write    time, n, in folders by day, h"],
    );
}

#[test]
fn written_partitions_are_replaced_and_the_others_kept() {
    let scratch = Scratch::new();
    scratch.write("out/city=New%20York/size=1/old.csv", "n\n1\n");
    scratch.write("out/city=New%20York/size=2/old.csv", "n\n2\n");
    scratch.write("out/_SUCCESS", "");
    scratch.write(
        "in.csv",
        "city,size,n\nNew York,1,4\nNew York,3,8\nOslo,1,16\nOslo,2,32\n",
    );
    scratch
        .query(
            "run in.csv -f csv",
            r#"select * into "out" partition by city, size replace"#,
        )
        .silent();
    let expected = "city,size,n\nNew York,1,4\nNew York,2,2\nNew York,3,8\nOslo,1,16\nOslo,2,32\n";
    assert_eq!(
        scratch.query("run out", "select city, size, n").silent(),
        expected
    );
    assert_eq!(
        scratch.list("out"),
        ["_SUCCESS", "city=New%20York", "city=Oslo"]
    );
}

#[test]
fn a_failed_run_leaves_the_folder_as_it_was() {
    let scratch = Scratch::new();
    scratch.write("out/k=a/old.csv", "n\n1\n");
    scratch.write("bad.csv", "k,n\na,2\nb,3,4\n");
    scratch.write("long.csv", format!("k,n\na,2\n{},3\n", "x".repeat(300)));
    let before = tree(&scratch, ".");
    for folder in ["out", "new"] {
        let query = format!(r#"select * into "{folder}" partition by k replace"#);
        scratch.query("run bad.csv", &query).said(1, &["bad.csv:3"]);
        scratch.query("run long.csv", &query).said(1, &["too long"]);
    }
    assert_eq!(tree(&scratch, "."), before);
    assert_eq!(
        scratch.list(""),
        ["bad.csv", "long.csv", "out", "sales.csv"]
    );
}

#[test]
fn what_cannot_be_partitioned_is_refused() {
    let scratch = Scratch::new();
    scratch.write("out/city=Oslo/x=1/old.csv", "amount\n1\n");
    for (rest, status, words) in [
        (
            r#""new" partition by city, amount"#,
            2,
            "every column is a partition key",
        ),
        (r#""new" partition by town"#, 2, "no column `town`"),
        (
            r#""new" partition by city, city"#,
            2,
            "two columns are called `city`",
        ),
        (r#""new" partition by k = [1]"#, 2, "cannot name a folder"),
        (r#""new" partition city"#, 2, "`by`"),
        (
            r#""-" partition by city"#,
            2,
            "standard output cannot be partitioned",
        ),
        (r#""." partition by city"#, 2, "is also an input"),
        (
            r#""out" partition by amount"#,
            1,
            "it holds city=Oslo, which does not fit",
        ),
        (
            r#""out" partition by city"#,
            1,
            "it holds city=Oslo/x=1, which does not fit",
        ),
        (r#""absent/new" partition by city"#, 1, "No such file"),
    ] {
        scratch
            .query("run sales.csv", &format!("select * into {rest}"))
            .said(status, &[words]);
    }
    assert_eq!(
        tree(&scratch, "."),
        "./out/city=Oslo/x=1/old.csv\n./sales.csv\n"
    );
}

#[test]
fn many_partitions_need_few_descriptors_and_keep_their_order() {
    let scratch = Scratch::new();
    let rows: String = (0..60_000).map(|n| format!("{},{n}\n", n % 300)).collect();
    scratch.write("in.csv", format!("k,n\n{rows}"));
    let write =
        r#"ulimit -n 40; $mrql run in.csv --memory 1M -e 'select * into "out" partition by k'"#;
    scratch.shell(write).silent();
    assert_eq!(tree(&scratch, "out").lines().count(), 300);
    let expected = scratch.query("run in.csv", "sort by k").silent();
    assert!(scratch.query("run out", "select k, n").silent() == expected);
}
