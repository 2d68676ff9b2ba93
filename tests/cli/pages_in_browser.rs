//! What a reader can do with `-o page.html`.

use crate::browser::Browser;
use crate::pages::{MARKUP, REQUESTS, assert_is_inert, hostile_page};
use crate::scratch::Scratch;
use serde_json::json;
use std::collections::BTreeSet;

fn with_page(input: &str, query: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("in.csv", input);
    scratch.query("run in.csv -o p.html", query).silent();
    scratch
}

#[test]
#[ignore = "needs chromium; .ci/run runs it"]
fn text_stays_text_in_tips_and_sorted_tables() {
    let scratch = hostile_page();
    let mut browser = Browser::start(&scratch);
    browser.open("p.html", 1200).click("summary");
    browser.click("th:nth-child(2)");
    for chart in [".lines", ".heat [title]"] {
        browser.point_at(chart);
        assert!(browser.shown(".tip").contains(&MARKUP[..14]), "{chart}");
        assert_is_inert(&browser.markup());
    }
}

#[test]
#[ignore = "needs chromium; .ci/run runs it"]
#[should_panic(expected = "Content Security Policy")]
fn the_policy_refuses_any_other_script() {
    let scratch = with_page(REQUESTS, "count");
    scratch.append("p.html", "<script>document.title = 'ran'</script>");
    Browser::start(&scratch).open("p.html", 1200).markup();
}

#[test]
#[ignore = "needs chromium; .ci/run runs it"]
fn tables_sort_by_value_and_filter() {
    let input =
        "name,note,tag,more,n\nb10,x,,,900\nB2,x,,,\na,y,,,12000\nc,y,,,-5\nd,x,,,70000\ne,x,,,1\n";
    let scratch = with_page(input, "derive wait = n * 1ms");
    let mut browser = Browser::start(&scratch);
    browser.open("p.html", 1200);
    for (column, names) in [
        (5, "c|e|b10|a|d|B2"),
        (5, "d|a|b10|e|c|B2"),
        (5, "b10|B2|a|c|d|e"),
        (6, "c|e|b10|a|d|B2"),
        (1, "a|B2|b10|c|d|e"),
    ] {
        browser.click(&format!("th:nth-child({column})"));
        assert_eq!(browser.shown("td:first-child"), names, "{column}");
    }
    for (words, names) in [
        ("X b", "B2|b10"),
        ("12000", "a"),
        ("70,000", "d"),
        (".*", ""),
    ] {
        browser.fill("input", words);
        assert_eq!(browser.shown("td:first-child"), names, "{words}");
    }
    assert_eq!(browser.shown(".filter .note"), "0 of 6");
}

#[test]
#[ignore = "needs chromium; .ci/run runs it"]
fn charts_show_exact_values_under_the_pointer() {
    let query = "from s group by t = bin(t, 2h) aggregate least = min(ms), most = max(ms)
        from s group by path aggregate sum(bytes) sort by sum_bytes desc
        from s count by path, status pivot count by status";
    let scratch = with_page(REQUESTS, query);
    let mut browser = Browser::start(&scratch);
    browser.open("p.html", 1200);
    for (selector, tip) in [
        (".lines", "2026-03-02 12:00:00\nleast: 20\nmost: 20"),
        (".bar", "sum_bytes: 1,234,567"),
        (".heat [title]", "/a · 200: 1"),
        ("h1", ""),
    ] {
        browser.point_at(selector);
        assert_eq!(browser.shown(".tip"), tip);
    }
}

#[test]
#[ignore = "needs chromium; .ci/run runs it"]
fn a_phone_shows_all_totals_and_nothing_widens_the_page() {
    let long = "/segment".repeat(40);
    let scratch = with_page(
        &REQUESTS.replace(",/", &format!(",{long}/")),
        &format!(
            "## {long}\n## {long}\n\n## {long}\nfrom s aggregate count(), sum(bytes), min(t), max(t), avg(ms), min(ms), max(path)
             from s count by path  from s select t, path  from s count by path, status pivot count by path
             from s group by t, path count fill t every 30m per path with count = 0"
        ),
    );
    let mut browser = Browser::start(&scratch);
    browser.open("p.html", 340);
    let fits = "[...document.querySelectorAll('dd')].filter(it => it.getBoundingClientRect().right <= innerWidth).length";
    assert_eq!(browser.evaluate(fits), 7);
    assert_eq!(
        browser.evaluate("document.documentElement.scrollWidth <= innerWidth"),
        true
    );
}

#[test]
#[ignore = "needs chromium and pdftotext; .ci/run runs it"]
fn paper_has_every_row_and_column_with_or_without_the_script() {
    // The second table has the widest letters, and is only just not taken for a wide one.
    for (columns, letters) in [(4, ""), (3, "WWWWWWWWWWWWWWWWWWWWWWWWWW"), (40, "")] {
        let line = |row: usize| {
            Vec::from_iter((0..columns).map(|at| format!("r{row}c{at}{letters}"))).join(",")
        };
        let rows = String::from_iter((1..=120).map(|row| format!("k{row},{row},{}\n", line(row))));
        let input = format!("key,n,{}\n{rows}", line(0));
        let scratch = with_page(&input, "select *");
        let mut browser = Browser::start(&scratch);
        let assert_is_whole = |paper: String| {
            let words = BTreeSet::from_iter(paper.split_whitespace());
            let lost = Vec::from_iter(
                input
                    .trim()
                    .split([',', '\n'])
                    .filter(|it| !words.contains(it)),
            );
            assert!(lost.is_empty(), "{lost:?}");
        };
        browser.open("p.html", 1200).click("summary");
        browser.fill("input", "k7");
        assert_is_whole(browser.printed());
        browser.call(
            "Emulation.setScriptExecutionDisabled",
            json!({"value": true}),
        );
        assert_eq!(browser.open("p.html", 1200).shown("td, input"), "");
        assert_is_whole(browser.printed());
    }
}

#[test]
#[ignore = "needs chromium; .ci/run runs it"]
fn a_reload_keeps_what_the_reader_has_opened_sorted_filtered_and_scrolled() {
    let rows = String::from_iter((0..200).map(|n| format!("k{n}{},{n}\n", ["x", "y"][n % 2])));
    let scratch = Scratch::new();
    scratch.write("in.csv", format!("key,n\n{rows}"));
    let running =
        crate::running::Running::start(&scratch, "run --follow in.csv -o p.html", "sort by n");
    scratch
        .shell("until [ -s p.html ]; do sleep 0.01; done")
        .silent();
    let mut browser = Browser::start(&scratch);
    browser.open("p.html", 1200).click("summary");
    browser.click("th:nth-child(2)");
    browser.click("th:nth-child(2)");
    browser.fill("input", "x");
    browser.evaluate("document.querySelector('.scroll').scrollTop = 300; scrollTo(0, 500)");
    scratch.append("in.csv", "newx,1000\nnewy,1001\n");
    scratch
        .shell("until grep -q newy p.html; do sleep 0.01; done")
        .silent();
    running.stop(rustix::process::Signal::TERM).silent();
    browser.await_load();
    while browser.evaluate("!!document.querySelector('meta[name=reload]')") == true {
        browser.await_load();
    }
    assert!(
        browser
            .shown("td:first-child")
            .starts_with("newx|k198x|k196x|")
    );
    let place =
        "[document.querySelector('.scroll').scrollTop, scrollY, document.activeElement.value]";
    assert_eq!(browser.evaluate(place), json!([300, 500, "x"]));
}
