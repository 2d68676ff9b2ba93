//! Dotted and nested keys, the meanings of strings inside objects, and values of the type `json`.

use crate::scratch::{Ended, Scratch};

fn on_json(lines: &str, query: &str) -> Ended {
    let scratch = Scratch::new();
    scratch.write("in.jsonl", lines);
    scratch.query("run in.jsonl", query)
}

/// Runs `query` on rows whose `j` is each of these JSON `values`.
fn on_values(values: &[&str], query: &str) -> Ended {
    let scratch = Scratch::new();
    scratch.write("in.txt", values.join("\n") + "\n");
    let query = format!("from lines() select j = parse_json(line) {query}");
    scratch.query("run in.txt", &query)
}

#[track_caller]
fn rows(ended: Ended) -> String {
    ended.silent().lines().skip(1).collect::<Vec<_>>().join(" ")
}

const SPELLINGS: [&str; 4] = [
    r#"{"a.b.c":1}"#,
    r#"{"a.b":{"c":2}}"#,
    r#"{"a":{"b.c":3}}"#,
    r#"{"a":{"b":{"c":4}}}"#,
];

/// Far more rows than the types are guessed from, and then `last`.
fn with_late_row(usual: &str, last: &str) -> String {
    format!("{usual}\n").repeat(20_000) + last + "\n"
}

#[test]
fn a_dotted_name_finds_every_spelling() {
    let lines = SPELLINGS.join("\n") + "\n";
    assert_eq!(rows(on_json(&lines, "select a.b.c")), "1 2 3 4");
    assert_eq!(rows(on_json(&lines, "count by a.b.c")), "1,1 2,1 3,1 4,1");
    assert_eq!(rows(on_values(&SPELLINGS, "select j.a.b.c")), "1 2 3 4");
    let direct = "select x = parse_json(text(j)).a.b.c";
    assert_eq!(rows(on_values(&SPELLINGS, direct)), "1 2 3 4");
    let listed = format!("{{\"items\":[{}]}}\n", SPELLINGS.join(","));
    assert_eq!(rows(on_json(&listed, "select items[2].a.b.c")), "3");
}

#[test]
fn backticks_and_brackets_name_one_spelling() {
    let lines = SPELLINGS.join("\n") + "\n";
    assert_eq!(rows(on_json(&lines, "aggregate sum(`a.b.c`)")), "1");
    assert_eq!(rows(on_json(&lines, r#"aggregate x = sum(a["b.c"])"#)), "3");
}

#[test]
fn the_longer_key_counts_unless_it_is_null() {
    let both = [
        r#"{"a.b":1,"a":{"b":2}}"#,
        r#"{"a":{"b":2},"a.b":1}"#,
        r#"{"a":{"b":2},"a.b":null}"#,
    ];
    assert_eq!(
        rows(on_json(&(both.join("\n") + "\n"), "select a.b")),
        "1 1 2"
    );
    assert_eq!(rows(on_values(&both, "select j.a.b")), "1 1 2");
}

#[test]
fn a_derived_column_hides_the_keys_that_it_is_called_after() {
    let lines = "{\"a.b\":1}\n{\"a\":{\"b\":2}}\n";
    let query = "derive `a.b` = if a.b == 1 then 7 else null aggregate sum(a.b)";
    assert_eq!(rows(on_json(lines, query)), "7");
}

#[test]
fn a_spelling_may_first_come_late() {
    for (first, usual) in SPELLINGS.iter().enumerate() {
        for (second, last) in SPELLINGS.iter().enumerate() {
            let total = 20_000 * (first + 1) + second + 1;
            let ended = on_json(&with_late_row(usual, last), "aggregate sum(a.b.c)");
            assert_eq!(rows(ended), total.to_string(), "{last} after {usual}");
        }
    }
}

#[test]
fn a_late_spelling_is_found_whatever_stood_in_its_place() {
    for before in ["null", "\"text\"", "5", "{\"x\":1}", "{\"b\":null}"] {
        let usual = format!("{{\"a.b.c\":1,\"a\":{before}}}");
        let lines = with_late_row(&usual, r#"{"a.b.c":null,"a":{"b":{"c":4}}}"#);
        let ended = on_json(&lines, "count by a.b.c");
        assert_eq!(rows(ended), "1,20000 4,1", "after {before}");
    }
    let lines = with_late_row(r#"{"x":1}"#, SPELLINGS[1]);
    assert_eq!(rows(on_json(&lines, "aggregate sum(a.b.c)")), "2");
}

#[test]
fn spellings_of_different_types_are_joined_as_one_key_is() {
    let lines = "{\"a.b\":9}\n{\"a\":{\"b\":\"10\"}}\n";
    assert_eq!(
        rows(on_json(lines, "aggregate sum(a.b), max(a.b)")),
        "19,10"
    );
    let lines = "{\"a.b\":9}\n{\"a\":{\"b\":[1]}}\n";
    assert_eq!(rows(on_json(lines, "select a.b")), "9 [1]");
}

const REQUESTS: &str = r#"{"request":{"size":"987","took":"9.5s","paid":{"sum":"$1,200.50","on":"2 Mar 2026"}}}
{"request":{"size":"15200","took":"1m2.5s","paid":{"sum":"$99.00","on":"11 Feb 2026"}}}
{"request":{"size":"2300","took":"500ms","paid":{"sum":"$5.00","on":"1 Apr 2026"}}}
"#;

#[test]
fn strings_inside_objects_have_meanings() {
    for (query, expected) in [
        (
            "aggregate max(request.size), sum(request.size)",
            "15200,18487",
        ),
        ("aggregate x = sum(request.took) == 72.5s", "true"),
        ("aggregate sum(request.paid.sum)", "1304.5"),
        ("aggregate min(request.paid.on)", "2026-02-11"),
        ("sort by request.size select request.size", "987 2300 15200"),
        (
            "where request.size > 1000 select request.took",
            "1m2.5s 500ms",
        ),
        (
            "derive paid = request.paid sort by paid.sum limit 1 select paid.sum",
            "$5.00",
        ),
        (
            "count by request.size aggregate x = sum(request.size)",
            "18487",
        ),
    ] {
        assert_eq!(rows(on_json(REQUESTS, query)), expected, "{query}");
    }
}

#[test]
fn a_late_string_inside_an_object_widens_its_meaning_or_is_named() {
    let usual = r#"{"a":{"n":"2"}}"#;
    let lines = with_late_row(usual, r#"{"a":{"n":"0.5"}}"#);
    assert_eq!(rows(on_json(&lines, "aggregate sum(a.n)")), "40000.5");
    let lines = with_late_row(usual, r#"{"a":{"n":"many"}}"#);
    on_json(&lines, "aggregate sum(a.n)").said(1, &["in.jsonl:20001", "\"many\"", "a.n"]);
    assert_eq!(
        rows(on_json(&lines, "aggregate x = sum(try(a.n + 0))")),
        "40000"
    );
}

#[test]
fn a_json_value_is_the_number_that_it_holds() {
    for (query, expected) in [
        ("select x = j + 1", "11.0 10.0 -1.5 11.0"),
        ("select x = -j", "-10.0 -9.0 2.5 -10.0"),
        ("select x = greatest(j, 0)", "10.0 9.0 0.0 10.0"),
        ("select floor(j)", "10 9 -3 10"),
        (
            "aggregate sum(j), min(j), max(j), count_distinct(j)",
            "26.5,-2.5,10,3",
        ),
        ("sort by j", "-2.5 9 10 1e1"),
        ("group by j count", "-2.5,1 9,1 10,2"),
        ("distinct *", "-2.5 9 10"),
        ("group by rollup(j) count", "-2.5,1 9,1 10,2 ,4"),
        ("where j in [9, 10] count", "3"),
        ("where j > parse_json('9') count", "2"),
        ("where j == parse_json('10.0') count", "2"),
    ] {
        let ended = on_values(&["10", "9", "-2.5", "1e1"], query);
        assert_eq!(rows(ended), expected, "{query}");
    }
}

#[test]
fn a_json_value_is_the_text_that_it_holds() {
    for (query, expected) in [
        ("select lower(j)", "b aé aé"),
        ("select x = j ?? 'none'", "B Aé Aé"),
        ("where starts_with(j, 'A') count", "2"),
        ("where j in ['B', 'C'] count", "1"),
        ("count by j select text(j), count", "Aé,2 B,1"),
        ("aggregate x = text(max(j))", "B"),
    ] {
        let ended = on_values(&[r#""B""#, r#""Aé""#, r#""A\u00e9""#], query);
        assert_eq!(rows(ended), expected, "{query}");
    }
}

#[test]
fn a_json_int_is_never_rounded() {
    let values = ["9007199254740993", "9007199254740992"];
    for (query, expected) in [
        ("derive n = int(j) where j == n count", "2"),
        ("derive n = int(j) - 1 where j > n count", "2"),
        ("where j == 9007199254740993", "9007199254740993"),
        ("where j in [1, 9007199254740992]", "9007199254740992"),
        (
            "derive all = [9007199254740992] where j in all select j",
            "9007199254740992",
        ),
        ("where j > 5 count", "2"),
        ("sort by j", "9007199254740992 9007199254740993"),
        ("aggregate max(j)", "9007199254740993"),
        ("select j + 1", "9007199254740994 9007199254740993"),
        ("aggregate sum(j)", "18014398509481985"),
    ] {
        assert_eq!(rows(on_values(&values, query)), expected, "{query}");
    }
    assert_eq!(
        rows(on_values(&["1", "0.1", "\"0.2\""], "aggregate sum(j * 3)")),
        "3.9"
    );
    on_values(&[values[0], "1e300"], "aggregate sum(j)")
        .said(1, &["9007199254740993 would be rounded"]);
}

#[test]
fn a_join_matches_a_json_value_with_an_int_exactly() {
    let scratch = Scratch::new();
    scratch.write("in.txt", "9007199254740993\n7\n");
    scratch.write(
        "ids.csv",
        "id,name\n9007199254740992,a\n9007199254740993,b\n7,c\n",
    );
    let query = "source events = lines('in.txt') source ids = csv('ids.csv')
        from events derive j = parse_json(line) join ids on j == ids.id select name";
    assert_eq!(rows(scratch.query("run", query)), "b c");
}

#[test]
fn a_json_value_that_does_not_suit_its_use_is_named() {
    for (value, query, words) in [
        ("true", "select j + 1", "true is not a number"),
        ("\"soon\"", "aggregate sum(j)", "\"soon\""),
        ("[1]", "where j > 0", "[1] is not a number"),
        ("{}", "sort by j", "{} has no order"),
        ("[1]", "count by j", "[1] cannot be grouped by"),
        ("5", "select lower(j)", "5 is not text"),
    ] {
        on_values(&["null", value], query).said(1, &["in.txt:2", words]);
    }
    let tried = "aggregate a = sum(try(j + 1)), b = count(try(lower(j)))";
    assert_eq!(rows(on_values(&["1", "true", "\"x\"", "[]"], tried)), "2,1");
}
