//! Each kind of mistake that the checker finds, as users see it.

use crate::harness::{Folder, run};
use miette::{GraphicalReportHandler, GraphicalTheme, Report};
use mrql_compiler::Diagnostic;

fn folder() -> Folder {
    let prices: String = (1..20).map(|price| format!("{price}\n")).collect();
    Folder::with(&[
        (
            "t.csv",
            "shop,item,price,day,due\n1,tea,2.5,2024-03-02,3/2/2024\n",
        ),
        ("e.jsonl", r#"{"level": "info", "user": {"name": "a"}}"#),
        ("p.csv", &format!("price\n{prices}007\n")),
    ])
}

fn render(diagnostic: Diagnostic, query: &str) -> String {
    let (report, mut text) = (
        Report::new(diagnostic).with_source_code(query.to_owned()),
        String::new(),
    );
    GraphicalReportHandler::new_themed(GraphicalTheme::unicode_nocolor())
        .with_width(120)
        .render_report(&mut text, &*report)
        .unwrap();
    text + "\n"
}

fn reports(queries: &[&str]) -> String {
    let report = |query: &&str| {
        let error = run(folder().request(query))
            .err()
            .unwrap_or_else(|| panic!("{query} is accepted"));
        assert!(error.is_usage(), "{query}: {error}");
        render(error.diagnostic().unwrap().clone(), query)
    };
    queries.iter().map(report).collect()
}

#[test]
fn names() {
    insta::assert_snapshot!(reports(&[
        "from 't.csv' where prise > 1",
        "from 't.csv' select shop where price > 1",
        "param floor = 1 from 't.csv' where price > floor",
        "from 't.csv' limit $n",
        "source sales = csv('t.csv') from sale",
        "from cvs('t.csv')",
        "from csv('t.csv', delimeter: ';')",
        "from 't.csv' aggregate mediann(price)",
        "from 't.csv' select COALESCE(price, 0)",
        "from 't.csv' select shop, shop = 1",
        "fn f(a) = a fn f(b) = b from 't.csv'",
        "fn f(a) = a + price from 't.csv' select f(1)",
    ]));
}

#[test]
fn types() {
    insta::assert_snapshot!(reports(&[
        "from 't.csv' where price",
        "from 't.csv' where item > 1",
        "from 't.csv' select item + item",
        "from 't.csv' select day + 1",
        "from 't.csv' where day > 'yesterday'",
        "from 't.csv' select if shop > 1 then item else price",
        "from 't.csv' select month(due)",
        "from 't.csv' where due >= '2024-03-01'",
        "from 'p.csv' aggregate sum(price)",
        "from 't.csv' explode item",
        "from 'e.jsonl' sort by user",
        "from 't.csv' where matches(item, '(')",
        "from 't.csv' limit -1",
        "fn twice(x) = x * 2 from 't.csv' select twice(item)",
    ]));
}

#[test]
fn groups_and_windows() {
    insta::assert_snapshot!(reports(&[
        "from 't.csv' group by shop aggregate x = price + count()",
        "from 't.csv' group by shop where price > 1 aggregate count()",
        "from 't.csv' where count() > 1",
        "from 't.csv' aggregate sum(max(price))",
        "from 't.csv' derive n = row_number()",
        "from 't.csv' window n = running(sum(price) + 1)",
        "from 't.csv' group by shop window n = session_number(day, 7d)",
    ]));
}

#[test]
fn programs_joins_and_reducers() {
    insta::assert_snapshot!(reports(&[
        "fn f(a) = a",
        "select item from 't.csv'",
        "from 't.csv' count from 't.csv'",
        "let a = from a from a",
        "source u = csv('t.csv') from 't.csv' join u on price + u.price",
        "select * from logs",
        "from 't.csv' group by ROLLUP(shop) count",
        "from 't.csv' explode n = generate_series(1, 9)",
        "source u = csv('t.csv') from 't.csv' join u on shop == shop",
        "let u = from 't.csv' select shop = item from 't.csv' union u",
        "reducer r(x) { state n = 0 step n = x result n } from 't.csv' aggregate r(item)",
        "reducer r(x) { state n = 0 step m = x result n } from 't.csv' aggregate r(shop)",
        "reducer r(x) { state a = 0, b = 0 step a = a + x, b = b + 1 merge a = a + other.a result a / b } from 't.csv' aggregate r(shop)",
        "reducer r() { state a = null step a = [a] result a } from 't.csv' aggregate r()",
    ]));
}

#[test]
fn likely_slips_are_warned_of() {
    let warnings = |query: &str| -> String {
        let notes = run(folder().request(query)).unwrap().outcome.notes;
        assert_eq!(notes.len(), 1, "{query}");
        notes.into_iter().map(|note| render(note, query)).collect()
    };
    let queries = ["from 't.csv' sort by 1", "from 't.csv' count by \"item\""];
    insta::assert_snapshot!(queries.map(warnings).concat());
}

#[test]
fn what_is_null_in_every_row_is_refused() {
    let message = |query: &str| {
        let error = run(folder().request(query)).err().unwrap();
        render(error.diagnostic().unwrap().clone(), query)
    };
    let queries = [
        "from 'e.jsonl' count by levle",
        "from 'e.jsonl' select user.nmae",
        "from 't.csv' where item == null",
    ];
    insta::assert_snapshot!(queries.map(message).concat());
}

#[test]
fn a_query_that_expands_without_bound_is_refused() {
    let doubling: String = (1..40)
        .map(|n| format!("fn f{n}(x) = f{0}(x) + f{0}(x)\n", n - 1))
        .collect();
    let deep = format!(
        "fn g(x) = x{}\nfrom 't.csv' select {}1{}",
        " + 1".repeat(200),
        "g(".repeat(50),
        ")".repeat(50)
    );
    let lets: String = (1..40)
        .map(|n| format!("let t{n} = from t{0} union t{0}\n", n - 1))
        .collect();
    for (query, complaint) in [
        (
            format!("fn f0(x) = x\n{doubling} from 't.csv' select f39(shop)"),
            "parts",
        ),
        (deep, "deep"),
        (
            format!("source t0 = csv('t.csv')\n{lets} from t39"),
            "times",
        ),
    ] {
        let error = run(folder().request(&query)).err().unwrap();
        assert!(
            error.is_usage() && error.to_string().contains(complaint),
            "{error}"
        );
    }
}

#[test]
fn patterns() {
    insta::assert_snapshot!(reports(&[
        "from 't.csv' group by shop match a = price > 1",
        "from 't.csv' sort by day match a = price > b.price then b = true",
        "from 'e.jsonl' sort by level match a = level == a.level",
        "from 't.csv' sort by day match a = true then a = true",
        "from 't.csv' sort by day match no price > 1 then a = true",
        "from 't.csv' sort by day match a = true then no price > 1",
        "from 't.csv' sort by day match a = true at least 0",
        "from 't.csv' sort by day match price > 1 then price > 2",
        "from 't.csv' sort by day match a = true within 5",
        "from 't.csv' sort by item match a = true within 5m",
        "from 't.csv' sort by day match a = true select price",
        "from 't.csv' group by shop aggregate funnel(day, 1d, price > 1)",
        "from 'e.jsonl' sort by level match user = true",
        "from 't.csv' sort by shop match a = true within 5m",
        "from 't.csv' sort by day match a = true at most 3",
        "from 't.csv' MATCH_RECOGNIZE (partition by shop)",
        "from 't.csv' group by shop aggregate windowFunnel(3600)(day, price > 1)",
        "sequence by shop with maxspan=1m",
    ]));
}
