//! Folders whose log says which rows count. `python/tests/test_delta.py` has the many ways to write a Delta table.

use crate::delta_log;
use crate::partitions::tree;
use crate::scratch::Scratch;
use crate::site::{Site, on_both_stores};

on_both_stores!(
    a_delta_table_is_read_as_its_log_says,
    every_table_is_known_in_a_bucket
);

/// A file of each kind of log, and what messages call the table.
const LOGS: [(&str, &str); 4] = [
    ("_delta_log/00000000000000000000.json", "is a Delta table"),
    ("metadata/00001-a.gz.metadata.json", "is an Iceberg table"),
    (".hoodie/hoodie.properties", "is a Hudi table"),
    ("_spark_metadata/0", "is a table of Spark's streaming sink"),
];

fn a_delta_table_is_read_as_its_log_says(site: &Site) {
    site.put("t/removed.parquet", "n\n1\n");
    site.put("t/kept.parquet", "n\n2\n4\n8\n");
    site.scratch
        .query("run upload.csv -o kept.parquet", "select *")
        .silent();
    let [first, second] =
        delta_log::commits(site.scratch.path("kept.parquet").metadata().unwrap().len());
    site.put_bytes(&format!("t/{}", first.0), first.1.as_bytes());
    site.put_bytes(&format!("t/{}", second.0), second.1.as_bytes());
    for path in ["t", "t/"] {
        let rows = site.query(&format!("run $top/{path}"), "select *");
        assert_eq!(rows.silent(), delta_log::ROWS);
    }
    site.take_reads();
    for path in ["t", "t/"] {
        let run = format!("run --incremental $top/{path}");
        let total = site.query(&run, "aggregate total = sum(n)");
        assert_eq!(total.silent(), "total\n10\n");
    }
    let reads = site.take_reads();
    assert!(
        reads.len() == 1 && reads[0].path().ends_with("kept.parquet"),
        "{reads:?}"
    );
    assert_eq!(
        site.query("run $top/t", r#"where day > "2026-03-02" count"#)
            .silent(),
        "count\n0\n"
    );
    assert_eq!(
        site.query("run", r#"from parquet("$top/t/*.parquet") count"#)
            .silent(),
        "count\n4\n"
    );
    site.query("run", r#"from delta("$top/t", version: 2) count"#)
        .said(1, &["version 2 of this Delta table"]);
    site.query("run", r#"from delta("$top/none") count"#)
        .said(1, &["is not a Delta table"]);
}

#[test]
fn a_delta_table_that_disagrees_with_its_checksum_or_its_files_is_refused() {
    let scratch = Scratch::new();
    scratch.write("rows.csv", "n\n2\n4\n8\n");
    for name in ["kept", "removed"] {
        scratch
            .query(&format!("run rows.csv -o {name}.parquet"), "select *")
            .silent();
        scratch.write(
            &format!("t/{name}.parquet"),
            std::fs::read(scratch.path(&format!("{name}.parquet"))).unwrap(),
        );
    }
    let size = scratch.path("kept.parquet").metadata().unwrap().len();
    let [(first, created), (second, changed)] = delta_log::commits(size);
    let actions = Vec::from_iter(
        created
            .lines()
            .map(|line| line.parse::<serde_json::Value>().unwrap()),
    );
    let checksum = serde_json::json!({
        "tableSizeBytes": size, "numFiles": 1, "numMetadata": 1, "numProtocol": 1,
        "protocol": actions[0]["protocol"], "metadata": actions[1]["metaData"],
    });
    scratch.write(&format!("t/{first}"), &created);
    scratch.write(&format!("t/{second}"), &changed);
    scratch.write(
        &format!("t/{}", second.replace("json", "crc")),
        checksum.to_string(),
    );
    assert_eq!(scratch.query("run t", "select *").silent(), delta_log::ROWS);

    scratch.write(
        &format!("t/{second}"),
        changed.split_inclusive('\n').next().unwrap(),
    );
    scratch
        .query("run t", "count")
        .said(1, &["is damaged", "the checksum of version 1"]);
    scratch.write(&format!("t/{second}"), &changed);
    scratch
        .query("run rows.csv -o other.parquet", "select n, m = n")
        .silent();
    std::fs::rename(
        scratch.path("other.parquet"),
        scratch.path("t/kept.parquet"),
    )
    .unwrap();
    scratch
        .query("run t", "count")
        .said(1, &["kept.parquet", "has been changed"]);
}

fn every_table_is_known_in_a_bucket(site: &Site) {
    for (at, (log, kind)) in LOGS.into_iter().enumerate() {
        site.put(&format!("{at}/t/k=1/a.parquet"), "n\n1\n");
        site.put_bytes(&format!("{at}/t/{log}"), b"{}");
        for path in ["", "t/k=1", "t/k=1/*.parquet", "**/a*"] {
            site.query(&format!("run $top/{at}/{path}"), "count")
                .said(1, &[kind]);
        }
        assert_eq!(
            site.query(
                "run",
                &format!(r#"from parquet("$top/{at}/t/*/*.parquet") count"#)
            )
            .silent(),
            "count\n1\n"
        );
        for into in [
            r#"t" partition by city append"#,
            r#"t/k=2" partition by city"#,
            r#"t/k=1/a.parquet""#,
        ] {
            site.query(
                "run sales.csv",
                &format!(r#"select * into "$top/{at}/{into}"#),
            )
            .said(1, &[kind]);
        }
    }
}

#[test]
fn no_table_is_read_as_a_folder_or_written_to() {
    for (log, kind) in LOGS {
        let scratch = Scratch::new();
        scratch.write("lake/city=Oslo/k=1/a.csv", "n\n1\n");
        scratch.write("lake/city=Oslo/k=1/b.csv", "n\n2\n");
        scratch.write(&format!("lake/city=Oslo/{log}"), "{}");
        scratch
            .shell("ln -s lake/city=Oslo/k=1 link && tar cf all.tar lake && tar cf inner.tar -C lake/city=Oslo .")
            .silent();
        let before = tree(&scratch, ".");
        for paths in [
            "lake",
            "lake/*",
            "link",
            "link/*.csv",
            "link/a.csv link/b.csv",
            "all.tar",
            "inner.tar",
            "link --follow",
        ] {
            scratch
                .query(&format!("run {paths}"), "count")
                .said(1, &[kind]);
        }
        assert_eq!(
            scratch.query("run link/a.csv", "count").silent(),
            "count\n1\n"
        );
        assert_eq!(
            scratch
                .query("run", r#"from csv("link/*.csv") count"#)
                .silent(),
            "count\n2\n"
        );
        for into in [
            r#""lake/city=Oslo" partition by city"#,
            r#""link/new" partition by city"#,
            r#""link/a.csv""#,
        ] {
            scratch
                .query("run sales.csv", &format!("select * into {into}"))
                .said(1, &[kind]);
        }
        scratch
            .query(
                "run sales.csv -f csv",
                r#"select * into "lake" partition by city replace"#,
            )
            .said(1, &[kind]);
        assert_eq!(tree(&scratch, "."), before);
    }
}

#[test]
fn a_folder_called_metadata_makes_no_table() {
    let scratch = Scratch::new();
    scratch.write("t/metadata/a.csv", "n\n1\n");
    scratch.write("t/data/b.csv", "n\n2\n");
    assert_eq!(
        scratch
            .query("run t -o t/sum.csv", "aggregate n = sum(n)")
            .silent(),
        ""
    );
    assert_eq!(scratch.read("t/sum.csv"), "n\n3\n");
}

#[test]
fn only_markers_and_working_folders_are_passed_over() {
    let scratch = Scratch::new();
    for (name, n) in [
        ("a.csv", 1),
        ("_b.csv", 2),
        ("_k=1/c.csv", 4),
        ("_temporary/d.csv", 8),
        ("_SUCCESS", 16),
        (".e.csv", 32),
    ] {
        scratch.write(&format!("t/{name}"), format!("n\n{n}\n"));
    }
    for (path, sum) in [
        ("t", 7),
        ("t/*.csv", 3),
        ("t/*", 7),
        ("t/*/*.csv", 4),
        ("t/_temp*/*.csv", 8),
        ("t/.*.csv", 32),
    ] {
        assert_eq!(
            scratch
                .query(&format!("run {path}"), "aggregate n = sum(n)")
                .silent(),
            format!("n\n{sum}\n"),
            "{path}"
        );
    }
}

#[test]
fn the_rows_of_a_file_count_once_under_two_names_or_beside_its_compressed_copy() {
    let scratch = Scratch::new();
    let count = |paths: &str| {
        scratch
            .query(&format!("run {paths}"), "from lines() count")
            .silent()
    };
    scratch
        .shell("mkdir t && seq 100000 >t/a.log.1 && ln -s t/a.log.1 link && ln t/a.log.1 hard")
        .silent();
    assert_eq!(
        count("t/a.log.1 ./t/../t/a.log.1 link t t/*"),
        "count\n100000\n"
    );
    assert_eq!(count("t/a.log.1 hard"), "count\n200000\n");
    for (copy, rows) in [
        ("gzip -c t/a.log.1", 100_000),
        ("gzip -c t/a.log.1 | head -c 100000", 100_000),
        ("true", 100_000),
        ("seq 100001 | gzip", 100_001),
        ("seq 2 3 | gzip", 100_002),
    ] {
        scratch.shell(&format!("{copy} >t/a.log.1.gz")).silent();
        assert_eq!(count("t"), format!("count\n{rows}\n"), "{copy}");
    }
}
