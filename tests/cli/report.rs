//! `--report`.

use crate::browser::Browser;
use crate::scratch::{Scratch, assert_has};

const MARKUP: &str =
    "</title></pre><img src=x onerror=document.title=1><script>document.title=2</script>";
const AS_TEXT: &str = "&lt;img src=x onerror=document.title=1&gt;&lt;script&gt;";

/// Writes `run.html` and `compare.html`, for a job whose hot key, query and name all hold markup.
fn pages() -> Scratch {
    let scratch = Scratch::new();
    scratch.write_skewed("in.csv", MARKUP);
    scratch.write(
        "<img>.mr",
        format!("where key != '{MARKUP}!' group by key order by n"),
    );
    for command in [
        "run -o out.csv",
        "run -o out.csv --report run.html",
        "compare --report compare.html",
    ] {
        scratch
            .mrql(&format!(
                "{command} <img>.mr in.csv --reducers 10 --no-combine"
            ))
            .silent();
    }
    scratch
}

fn assert_is_whole_and_inert(page: &str, trials: usize) {
    assert_has(
        page,
        &[
            AS_TEXT,
            "Heaviest keys",
            "Recorded runs",
            "<polyline",
            "40.0%",
            "job 1",
        ],
    );
    assert_eq!(page.matches("<rect").count(), trials * 2 * 10);
    for markup in ["<img", "<script", "<link", "url(", "NaN"] {
        assert!(!page.contains(markup), "{markup} in {page}");
    }
}

#[test]
fn a_page_needs_no_other_file_and_keeps_keys_as_text() {
    let scratch = pages();
    assert_is_whole_and_inert(&scratch.read("run.html"), 1);
    assert_is_whole_and_inert(&scratch.read("compare.html"), 3);
}

#[test]
fn it_names_the_files_that_were_read_and_the_result_of_each_shuffle() {
    let scratch = Scratch::new();
    scratch.write("hunter2.csv", "n\n1\n");
    let query = "param other = '' source s = csv('unread.csv') source t = csv($other)
        ## Cities
        from s group by city count
        from t group by n aggregate rows = count()";
    scratch
        .query(
            "run sales.csv --set other=hunter2.csv -o p.html --report r.html",
            query,
        )
        .silent();
    let page = scratch.read("r.html");
    let parts = [
        "Read <code>sales.csv</code>",
        "by city<",
        "For the result “Cities”.",
        "by n<",
        "For the result with n, rows.",
    ];
    assert!(
        parts.map(|part| page.find(part).expect(part)).is_sorted(),
        "{page}"
    );
    assert!(!page.contains("hunter2"), "{page}");
}

#[test]
fn a_run_with_no_rows_has_a_page_too() {
    let scratch = Scratch::new();
    scratch
        .query(
            "run sales.csv --report r.html",
            "where amount < 0 group by city",
        )
        .silent();
    assert!(
        scratch.read("r.html").contains("Shuffle 1") && !scratch.read("r.html").contains("NaN")
    );
}

#[test]
fn no_value_of_a_parameter_is_in_a_report_or_a_profile() {
    let scratch = Scratch::new();
    scratch.write_skewed("in.csv", "hunter2");
    for query in [
        "where key != upper($word) and n != $pin + 1 group by key order by n",
        "count by k = concat(upper($word), n % 2)",
        "where key in $list count by key",
        "from s count by p = $pin",
        "assert n >= 0 else concat('not ', $word) sort by concat($word, key) limit $pin",
        "group by key aggregate hits = count_if(key == $word) pivot hits by key in $list",
    ] {
        let query = format!("param word = '' param pin = 0 param list = [''] {query}");
        for command in ["run -o out.csv", "compare"] {
            let values = r#"--set word=hunter2 --set pin=0987654 --set list=["hunter2","k177"]"#;
            let words = format!(
                "{command} in.csv {values} --report r.html --profile p.json --reducers 10 --no-combine"
            );
            scratch.query(&words, &query).said(0, &[]);
            assert_has(&scratch.read("r.html"), &["job 1: read"]);
            let records = (scratch.read("r.html") + &scratch.read("p.json")).to_lowercase();
            for value in ["hunter2", "\"987654", ">987654", " 98765", "k177"] {
                assert!(
                    !records.contains(value),
                    "{value} of `{query}` in {records}"
                );
            }
        }
    }
}

#[test]
fn keys_that_hold_no_value_of_a_parameter_are_still_named() {
    let scratch = Scratch::new();
    scratch.write_skewed("in.csv", "k1x");
    scratch
        .query(
            "run in.csv --set least=1 --profile p.json",
            "param least = 0 where n > $least group by key",
        )
        .silent();
    let shuffle = &scratch.json("p.json")["shuffles"][0];
    assert_eq!(
        [&shuffle["key"], &shuffle["heaviest_keys"][0]["key"]],
        ["key", "k1x"]
    );
}

#[test]
#[ignore = "needs chromium; .ci/run runs it"]
fn a_browser_sees_the_same() {
    let scratch = pages();
    let mut browser = Browser::start(&scratch);
    for (name, trials) in [("run.html", 1), ("compare.html", 3)] {
        let dom = browser.open(name, 1200).markup();
        assert_is_whole_and_inert(&dom, trials);
        assert_has(&dom, &["<title>mrql: &lt;img&gt;.mr</title>"]);
    }
}
