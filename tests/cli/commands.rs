//! The commands that describe a query, an input or mrql itself.

use crate::scratch::{GOOD_LINE, Scratch, assert_has};

#[test]
fn check_and_explain_write_nothing() {
    let scratch = Scratch::new();
    let query = "where amount > 10 count by city into 'out.csv'";
    assert_eq!(scratch.query("check sales.csv", query).silent(), "");
    let [plan, with_code, analyzed] = ["", "--clif", "--analyze"].map(|option| {
        scratch
            .query(&format!("explain sales.csv --stats-dir h {option}"), query)
            .silent()
    });
    assert_has(&plan, &["job 1", "amount > 10", "statistics on city"]);
    assert!(
        with_code.starts_with(&plan) && with_code.contains("block0"),
        "{with_code}"
    );
    assert_has(&analyzed, &["amount > 10", "2 rows"]);
    assert_eq!(scratch.list("."), ["sales.csv"]);
}

#[test]
fn schema_shows_the_format_and_each_column() {
    let scratch = Scratch::new();
    let words = |out: String| out.split_whitespace().collect::<Vec<_>>().join(" ");
    let sales = words(scratch.mrql("schema sales.csv").silent());
    assert_has(
        &sales,
        &[
            "csv, 1 file, 35 B",
            "city text Oslo, Rome",
            "amount int 5, 20, 30",
            "_line int hidden 2, 3, 4",
        ],
    );
    assert_has(
        &words(scratch.shell("cat sales.csv | $mrql schema").silent()),
        &["amount int 5, 20, 30"],
    );
    scratch.write("access.log", GOOD_LINE);
    let log = words(scratch.mrql("schema access.log").silent());
    assert_has(
        &log,
        &[
            "weblog",
            "time time 2015-05-17T10:05:03Z",
            "country text hidden: country(ip)",
        ],
    );
    scratch.mrql("schema missing.csv").said(1, &["missing.csv"]);
}

#[test]
fn functions_are_listed_and_searched() {
    let scratch = Scratch::new();
    assert_has(
        &scratch.mrql("functions").silent(),
        &["Aggregate\n", "  url_path(url)"],
    );
    let found = scratch.mrql("functions COUNT").silent();
    assert!(
        found.starts_with("count(") && found.contains("count_if(") && found.contains('→'),
        "{found}"
    );
    scratch
        .mrql("functions quantiel")
        .said(2, &["did you mean `quantile`?"]);
}

#[test]
fn help_completions_and_man_pages_have_the_options() {
    let scratch = Scratch::new();
    let help = scratch.mrql("run --help").silent();
    assert_has(
        &help,
        &[
            "Input:",
            "Output:",
            "Balancing:",
            "Examples:",
            "--no-split",
            "MRQL_STATS_DIR",
        ],
    );
    assert!(!help.contains("--interpret"));
    for shell in ["bash", "zsh", "fish"] {
        assert_has(
            &scratch.mrql(&format!("completions {shell}")).silent(),
            &["no-split", "markdown"],
        );
    }
    assert_has(&scratch.mrql("man").silent(), &[".TH mrql 1", "compare"]);
    assert_has(&scratch.mrql("man run").silent(), &["no\\-split"]);
    scratch.mrql("man --into man1").silent();
    assert_eq!(
        scratch.read("man1/mrql-run.1"),
        scratch.mrql("man run").silent()
    );
}
