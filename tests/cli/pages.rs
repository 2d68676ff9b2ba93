//! `-o page.html`, and `--chart` of a series.

use crate::scratch::{Scratch, assert_has};

pub const MARKUP: &str = "</title></svg><img src=x onerror=alert(1)><script>alert(2)</script>";
/// Three hours in a row, one that is missing, and one more.
const HOURS: &str = "t,kind,n\n2026-03-02T10:00:00Z,a,1\n2026-03-02T11:00:00Z,a,3\n2026-03-02T11:00:00Z,b,9\n\
                     2026-03-02T12:00:00Z,a,2\n2026-03-02T14:00:00Z,a,4\n";

pub fn page(input: &str, options: &str, query: &str) -> String {
    let scratch = Scratch::new();
    scratch.write("in.csv", input);
    assert_eq!(
        scratch
            .query(&format!("run in.csv -o p.html {options}"), query)
            .silent(),
        ""
    );
    scratch.read("p.html")
}

#[test]
fn a_series_has_a_line_for_each_key_and_a_gap_where_a_step_is_missing() {
    let page = page(
        HOURS,
        "--timezone Europe/Berlin --with-query",
        "select t, kind, n",
    );
    let line = r#"<path class="line" d="M0.0,900.0L250.0,700.0L500.0,800.0"></path><path class="dots" d="M1000.0,600.0h0.01">"#;
    assert_has(
        &page,
        &[
            line,
            "M250.0,100.0h0.01",
            ">15:00</text>",
            ">2 Mar 2026</text>",
            "2026-03-02 11:00:00",
        ],
    );
    assert_has(
        &page,
        &["Times are in Europe/Berlin", "<pre>select t, kind, n</pre>"],
    );
}

#[test]
fn the_columns_of_a_result_choose_its_chart() {
    for (query, chart) in [
        ("count by kind", Some("bars")),
        ("count by n", Some("bars")),
        ("group by t count", Some("lines")),
        ("group by t, n count", Some("bars")),
        ("group by t, status = n // 5 count", Some("lines")),
        (
            "group by kind aggregate last = max(t), count()",
            Some("bars"),
        ),
        ("pivot n by kind", Some("heat")),
        ("select kind, n", None),
        ("distinct kind, n", None),
        ("count by kind select count", None),
        ("count", None),
        ("where n > 100", None),
    ] {
        let page = page(HOURS, "", query);
        let found = ["lines", "bars", "heat"]
            .into_iter()
            .find(|kind| page.contains(&format!("class=\"{kind}\"")));
        assert_eq!((found, page.contains("NaN")), (chart, false), "{query}");
    }
}

#[test]
fn several_results_share_a_page_in_the_order_of_the_query() {
    let scratch = Scratch::new();
    let query =
        "## Cities\n# by sales\nfrom s count by city\n\n## All\nfrom s aggregate sum(amount)";
    scratch.query("run sales.csv -o p.html", query).silent();
    let page = scratch.read("p.html");
    let places = ["<h2>Cities</h2>", "Oslo", "<h2>All</h2>", ">55<"]
        .map(|text| page.find(text).expect(text));
    assert!(places.is_sorted(), "{page}");
    scratch.query("check sales.csv", query).silent();
    scratch
        .query("run sales.csv", query)
        .said(2, &["-o page.html"]);
    scratch
        .query(
            "run sales.csv",
            "from s count into 'q.html' from s limit 1 into 'q.html' from s count",
        )
        .silent();
    assert_eq!(scratch.read("q.html").matches("<section").count(), 2);
}

#[test]
fn a_page_holds_only_results_unless_the_query_is_asked_for() {
    let scratch = Scratch::new();
    scratch.write(
        "layoffs.mr",
        "param key = ''\n## Cities\n# a remark\nwhere city != 'Bern' and city != $key count by city",
    );
    let private = ["layoffs", "a remark", "Bern", "hunter2", "sales"];
    scratch
        .mrql("run layoffs.mr sales.csv --set key=hunter2 -o p.html")
        .silent();
    let page = scratch.read("p.html");
    assert_has(
        &page,
        &["<title>Results</title>", "<h2>Cities</h2>", "Oslo"],
    );
    assert!(
        !private
            .iter()
            .chain(&["skipped"])
            .any(|text| page.contains(text)),
        "{page}"
    );
    scratch
        .mrql("run layoffs.mr sales.csv --set key=hunter2 -o p.html --with-query")
        .silent();
    assert_has(&scratch.read("p.html"), &private);
}

#[test]
fn each_page_says_how_many_rows_were_skipped() {
    let scratch = Scratch::new();
    scratch.append("sales.csv", "too,many,fields\nand,more,fields\n");
    scratch
        .query(
            "run sales.csv --bad-rows skip -o p.html",
            "from s count from s count into 'q.html'",
        )
        .said(0, &[]);
    for page in ["p.html", "q.html"].map(|name| scratch.read(name)) {
        assert!(
            page.contains("2 bad rows, skipped") && !page.contains("sales"),
            "{page}"
        );
    }
}

#[test]
fn a_failed_run_leaves_the_old_page_and_a_late_type_does_no_harm() {
    let scratch = Scratch::new();
    scratch.write("in.csv", format!("n\n{}x\n", "1\n".repeat(600_000)));
    scratch
        .query("run in.csv -o p.html", "from s count from s count by n")
        .silent();
    let page = scratch.read("p.html");
    assert_eq!(page.matches("<section").count(), 2);
    scratch
        .query(
            "run sales.csv -o p.html",
            "from s count from s select amount * 9223372036854775807",
        )
        .said(1, &["overflow"]);
    assert_eq!(scratch.read("p.html"), page);
}

#[test]
fn a_large_result_is_cut_and_the_page_says_by_how_much() {
    let page = page(&format!("n\n{}", "7\n".repeat(12_345)), "", "select n");
    assert_has(
        &page,
        &["Only the first 10,000 of 12,345 rows", "2,345 are left out"],
    );
    assert_eq!(page.matches(">7</td>").count(), 10_000);
}

#[test]
fn a_line_is_drawn_from_all_rows_or_not_at_all() {
    let query = "select t, kind, n fill t every $step per kind with n = 0";
    let drawn = page(
        HOURS,
        "--set step=1s --with-query",
        &format!("param step = 1h {query}"),
    );
    assert_has(
        &drawn,
        &[
            "Only the first 10,000 of 28,802 rows",
            "class=\"series1\"",
            "Run with in.csv --set step=1s",
        ],
    );
    assert!(
        drawn
            .split(" d=\"")
            .skip(1)
            .all(|rest| rest.find('"').unwrap() < 30_000)
    );
    let too_long = page(HOURS, "", &query.replace("$step", "100ms"));
    assert!(too_long.contains("too many points") && !too_long.contains("<svg"));
}

#[test]
fn uneven_times_make_one_line_and_durations_have_a_unit() {
    let rows: String = (0..50)
        .map(|n| format!("{},{n}\n", n * 60 + n * n % 23))
        .collect();
    let page = page(
        &format!("s,n\n{rows}"),
        "",
        "select t = from_unix(s), wait = n * 250ms",
    );
    assert_has(&page, &[">250 ms</td>", ">12 s</td>"]);
    assert_eq!(
        page.split_once("<path class=\"line\"")
            .unwrap()
            .1
            .split('>')
            .next()
            .unwrap()
            .matches('M')
            .count(),
        1
    );
}

/// A page with markup in titles, prose, a file's name, a column's name and values, under each kind of chart.
pub fn hostile_page() -> Scratch {
    let scratch = Scratch::new();
    scratch.write(
        "in.csv",
        HOURS
            .replace(",a,", &format!(",{MARKUP},"))
            .replace(",n\n", ",\"<b x=\"\">\"\n"),
    );
    scratch.write(
        "<img>.mr",
        format!(
            "## {MARKUP}\n## {MARKUP}\n\n## {MARKUP}\n## {MARKUP}\nfrom s\nfrom s count by kind\n\
             from s pivot `<b x=\">` by kind\nfrom s select t, kind\nfrom s limit 1\n## {MARKUP}\nfrom s limit 0"
        ),
    );
    scratch
        .mrql("run <img>.mr in.csv -o p.html --with-query")
        .silent();
    scratch
}

pub fn assert_is_inert(page: &str) {
    assert_has(
        page,
        &[
            "class=\"lines marked\"",
            "class=\"bars\"",
            "class=\"heat\"",
            "&lt;script&gt;alert(2)",
        ],
    );
    assert_eq!(page.matches("<script").count(), 1, "{page}");
    for markup in ["<img", "<link", "url(", "<b "] {
        assert!(!page.contains(markup), "{markup} in {page}");
    }
}

#[test]
fn text_stays_text() {
    assert_is_inert(&hostile_page().read("p.html"));
}

#[test]
fn in_a_terminal_a_series_is_a_line_below_its_table() {
    let scratch = Scratch::new();
    scratch.write("in.csv", HOURS);
    let query = "where kind == 'a' select t, n";
    insta::assert_snapshot!(scratch.query("run in.csv --chart", query).silent());
    assert_eq!(
        scratch
            .query("run in.csv --chart -f csv", query)
            .silent()
            .lines()
            .count(),
        5
    );
}

/// The text between each `start` in `page` and the next `end`.
pub fn between<'p>(page: &'p str, start: &str, end: &str) -> Vec<&'p str> {
    let rests = page.split(start).skip(1);
    rests.map(|rest| rest.split(end).next().unwrap()).collect()
}

fn captions(page: &str) -> String {
    between(page, "<figcaption>", "<").join("; ")
}

/// Requests in every other hour, each with a path of its own.
pub const REQUESTS: &str = "t,path,status,ms,bytes\n2026-03-02T10:00:00Z,/a,200,10,1500\n2026-03-02T10:30:00Z,/b,500,90,20\n\
                        2026-03-02T12:00:00Z,/c,200,20,7\n2026-03-02T14:00:00Z,/d,404,30,1234567\n";

#[test]
fn charts_draw_the_aggregates_by_the_keys() {
    for (query, drawn) in [
        ("count by path, status", "count by path and status"),
        (
            "count by path, status select count, status, path",
            "count by status and path",
        ),
        (
            "count by path, ms rename wait = ms derive twice = count * 2",
            "count by path and wait",
        ),
        (
            "count by status derive class = status // 100",
            "count by status and class",
        ),
        (
            "group by status count window place = rank() select place, status, count",
            "count by status",
        ),
        (
            "group by status aggregate a = min(ms), b = max(ms) unpivot a, b",
            "value by status and name",
        ),
        (
            "group by status aggregate count(), sum(ms) sort by sum_ms desc limit 2",
            "sum_ms by status",
        ),
        (
            "group by status aggregate slow = count_if(ms > 15), fast = count() - slow",
            "slow and fast by status",
        ),
        (
            "select path, status contrast status > 400",
            "gain by column and value",
        ),
        ("group by rollup(status) count", "count by status"),
        (
            "group by h = hour(t) count fill h every 1 with count = 0",
            "count by h",
        ),
        (
            "group by status, h = bin(t, 1h) count fill h every 1h per status with count = 0",
            "count by h",
        ),
        (
            "let n = from s count by path  from s group by path aggregate sum(ms) join n on path",
            "sum_ms by path",
        ),
    ] {
        assert_eq!(captions(&page(REQUESTS, "", query)), drawn, "{query}");
    }
}

#[test]
fn measures_of_one_unit_share_a_chart() {
    for (items, drawn) in [
        (
            "a = median(ms), count(), b = approx_quantile(ms, 0.9), c = round(avg(ms), 1), d = max(ms)",
            "a, b, c and d by h; count by h",
        ),
        (
            "count(), bad = count_if(status > 400), sum(ms), avg(ms)",
            "count and bad by h; sum_ms by h; avg_ms by h",
        ),
        (
            "a = max(ms) / 1000, b = min(ms) / 1000, c = min(ms), d = max(status)",
            "a and b by h; c by h; d by h",
        ),
        (
            "a = max(ms) * 1ms, b = sum(status * 1s), sum(bytes)",
            "a and b by h; sum_bytes by h",
        ),
        (
            "q = quantile(ms, [0.5, 0.9]) select h, a = q[0], b = q[1]",
            "a and b by h",
        ),
    ] {
        let query = format!("group by h = bin(t, 1h) aggregate {items}");
        assert_eq!(captions(&page(REQUESTS, "", &query)), drawn, "{query}");
    }
    let ungrouped = page(REQUESTS, "", "select t, p50 = ms, p99 = ms * 2, status");
    assert_eq!(captions(&ungrouped), "p50 and p99 by t; status by t");
}

#[test]
fn the_step_of_the_query_says_where_a_line_has_a_gap() {
    let months = "t\n2026-01-05T00:00:00Z\n2026-03-05T00:00:00Z\n2026-05-05T00:00:00Z\n";
    for (input, key, is_joined) in [
        (REQUESTS, "bin(t, 1h)", false),
        (REQUESTS, "bin(t, 2 * 1h)", true),
        (months, "start_of(t, 'month')", false),
        (months, "date(t)", false),
        (months, "start_of(t, 'quarter')", true),
    ] {
        let page = page(input, "", &format!("group by step = {key} count"));
        let drawn = ["line", "dots"].map(|it| page.contains(&format!("<path class=\"{it}\"")));
        assert_eq!(drawn, [is_joined, !is_joined], "{key}");
    }
}

#[test]
fn a_series_keeps_its_colour_from_chart_to_chart() {
    let query =
        "from s select t, kind, n, m = 10 - n  from s where kind == 'b' or n > 2 select t, kind, n";
    let page = page(HOURS, "", query);
    let legend = ["series0\">a", "series1\">b"];
    assert_eq!(between(&page, "<li class=\"", "</li>"), legend.repeat(3));
}

#[test]
fn long_labels_that_differ_only_in_the_middle_can_be_told_apart() {
    let filler = "x".repeat(200);
    let input = format!("path\n{filler}one{filler}\n{filler}two{filler}\n");
    let page = page(&input, "", "count by path");
    let names = between(&page, "<div class=\"name\">", "<");
    assert!(
        names[0].contains("one") && names[1].contains("two") && names[1].len() < 150,
        "{names:?}"
    );
}

#[test]
fn amounts_have_separators_and_no_digit_is_lost() {
    let query = "group by path, n = bytes aggregate total = -sum(bytes), user_id = max(bytes), wait = sum(bytes) * 1ms";
    let page = page(REQUESTS, "", query);
    let cells = between(&page, "<td class=\"number\">", "<");
    assert_eq!(cells[..4], ["1500", "-1,500", "1500", "1.5 s"]);
    assert_eq!(
        cells[12..],
        ["1234567", "-1,234,567", "1234567", "20 min 34.567 s"]
    );
}

#[test]
fn the_two_hours_of_a_clock_change_read_differently() {
    let input = "t\n2026-10-25T00:10:00Z\n2026-10-25T01:10:00Z\n2026-10-25T02:10:00Z\n";
    let page = page(
        input,
        "--timezone Europe/Berlin",
        "group by t = bin(t, 1h) count",
    );
    assert_eq!(
        between(&page, "<td>2026-10-25 ", "<"),
        ["02:00:00 +02:00", "02:00:00 +01:00", "03:00:00"]
    );
    assert_has(&page, &["class=\"lines\"", ">CEST<", ">CET<"]);
}

#[test]
fn comments_give_a_page_its_title_its_headings_and_its_prose() {
    let query = "## Outage\n## In short.\n\n## Cause\n## A deploy.\nlet bad = from s where status > 400\n\n\
                 ## Failures\n# private\n  ## One\n## line.\n##\n## Two.\n  from bad ## private\n## private\nselect path\n\
                 ## Nothing\nfrom s limit 0\n### private\n## Ruled out\n## As hoped.\nfrom s limit 0\n\n## Next\n## Roll back.";
    for query in [
        query.to_owned(),
        format!("\u{feff}{}\r\n", query.replace('\n', "\r\n")),
    ] {
        let scratch = Scratch::new();
        scratch.write("in.csv", REQUESTS);
        scratch.write("q.mr", query);
        scratch.mrql("run q.mr in.csv -o p.html").silent();
        let page = scratch.read("p.html");
        assert_has(
            &page,
            &[
                "<title>Outage</title>",
                "<h1>Outage</h1>",
                "With no rows: Nothing<",
            ],
        );
        assert_eq!(
            between(&page, "<h2>", "<"),
            ["Cause", "Failures", "Ruled out", "Next"]
        );
        assert_eq!(
            between(&page, "<p class=\"prose\">", "<"),
            [
                "In short.",
                "A deploy.",
                "One line.",
                "Two.",
                "As hoped.",
                "Roll back."
            ]
        );
        assert!(!page.contains("private"), "{page}");
    }
}

#[test]
fn a_result_of_times_and_labels_marks_the_charts_that_cover_them() {
    let scratch = Scratch::new();
    scratch.write("in.csv", REQUESTS);
    scratch.write(
        "events.csv",
        "at,what\n2026-03-02T15:00:00Z,rollback\n2026-03-02T11:00:00Z,deploy\n2026-03-09T00:00:00Z,review\n",
    );
    let query =
        "from 'in.csv' group by t = bin(t, 2h) aggregate count(), sum(bytes)  from 'events.csv'";
    scratch.query("run -o p.html", query).silent();
    let page = scratch.read("p.html");
    assert_eq!(
        between(&page, "<line class=\"event\" x1=\"", "\""),
        ["20.00%", "100.00%"].repeat(2)
    );
    assert_eq!(
        between(&page, "<li><b>", " <span"),
        ["1</b> deploy", "2</b> rollback"].repeat(2)
    );
}

#[test]
fn a_terminal_draws_the_aggregates_too() {
    let scratch = Scratch::new();
    scratch.write("in.csv", REQUESTS);
    let chart = |query| scratch.query("run in.csv --chart -f csv", query);
    let bars = chart("count by status select count, status").silent();
    let lengths = Vec::from_iter(bars.lines().skip(1).map(|line| line.matches('█').count()));
    assert_eq!(lengths, [26, 13, 13]);
    chart("distinct status").said(2, &["not a key"]);
    let query = "group by t = bin(t, 2h) aggregate count(), least = min(ms), most = max(ms)";
    let lines = scratch.query("run in.csv --chart", query).silent();
    assert_has(&lines, &["least by t", "most by t"]);
    assert!(!lines.contains("count by t"), "{lines}");
}
