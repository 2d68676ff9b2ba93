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
        ("{}", "sort by j", "{} has no order in `j`"),
        ("[1]", "count by j", "[1] cannot be grouped by"),
        ("5", "where j", "5 is not a boolean in `j`"),
        ("5", "select lower(j)", "5 is not text"),
    ] {
        on_values(&["null", value], query).said(1, &["in.txt:2", words]);
    }
    let tried = "aggregate a = sum(try(j + 1)), b = count(try(lower(j)))";
    assert_eq!(rows(on_values(&["1", "true", "\"x\"", "[]"], tried)), "2,1");
}

const ORDERS: &str = r#"{"items":[{"price":"9.50"},{"price":"12.25"}],"sizes":["987","15200"],"a":{"took":[["950µs"],["1m2.5s","2s"]]}}
{"items":[{"price":"100.00","paid":[{"sum":"$1,200.50","on":"2 Mar 2026"},{"sum":"$99.00","on":"11 Feb 2026"}]}],"sizes":["2300",null]}
"#;

#[test]
fn strings_inside_arrays_have_meanings() {
    for (query, expected) in [
        (
            "explode items aggregate sum(items.price), max(items.price)",
            "121.75,100.0",
        ),
        (
            "explode items sort by items.price select items.price",
            "9.50 12.25 100.00",
        ),
        ("explode s = sizes aggregate max(s)", "15200"),
        ("where sizes[0] > 1000 select sizes[0]", "2300"),
        ("select items[0].price * 2", "19.0 200.0"),
        ("sort by sizes select sizes[0]", "987 2300"),
        (
            "where sizes < ['1000'] and sizes > [99] select sizes[0]",
            "987",
        ),
        ("where 15200 in sizes select sizes[0]", "987"),
        (
            "explode t = a.took explode t sort by t select t",
            "950µs 2s 1m2.5s",
        ),
        (
            "explode items explode p = items.paid aggregate sum(p.sum), min(p.on)",
            "1299.5,2026-02-11",
        ),
        ("explode s = sizes aggregate x = max(text(s))", "987"),
    ] {
        assert_eq!(rows(on_json(ORDERS, query)), expected, "{query}");
    }
}

#[test]
fn a_string_inside_an_array_counts_wherever_it_stands() {
    let usual = r#"{"a":{"items":[{"n":"$2"},{"n":"$10"}]}}"#;
    let sum = "explode i = a.items aggregate sum(i.n)";
    for is_late in [false, true] {
        let with = |odd: &str| {
            let row = format!(r#"{{"a":{{"items":[{{"n":"$1"}},{{"n":"{odd}"}}]}}}}"#);
            match is_late {
                true => with_late_row(usual, &row),
                false => row + "\n" + &format!("{usual}\n").repeat(20_000),
            }
        };
        assert_eq!(rows(on_json(&with("$0.125"), sum)), "240001.125");
        let status = if is_late { 1 } else { 2 };
        on_json(&with("€3"), sum).said(status, &["cannot be read as numbers", "€3"]);
        on_json(&with("free"), sum).said(1, &["\"free\""]);
        let last = "explode i = a.items distinct n = i.n sort by n";
        assert_eq!(rows(on_json(&with("free"), last)), "$1 $2 $10 free");
    }
}

#[test]
fn a_dotted_key_may_come_late_beside_a_value_that_has_no_keys() {
    for before in ["\"text\"", "5", "true", "[1]"] {
        let usual = format!("{{\"a\":{before}}}");
        let lines = with_late_row(&usual, r#"{"a.b":4}"#);
        assert_eq!(rows(on_json(&lines, "aggregate sum(a.b)")), "4");
        let lines = with_late_row(&usual, r#"{"a.b":{"c":4}}"#);
        assert_eq!(rows(on_json(&lines, "aggregate sum(a.b.c)")), "4");
    }
    let lines = with_late_row(r#"{"a":"text"}"#, r#"{"a.c":4}"#);
    on_json(&lines, "select a.b").said(2, &["text has no field `b`"]);
}

#[test]
fn a_json_value_beside_a_duration_or_a_time_is_one_of_those() {
    let values = [r#"{"t":"2026-03-02T10:00:00Z","d":"90m","n":2}"#];
    for (query, expected) in [
        ("j.t + 1h", "2026-03-02T11:00:00Z"),
        ("1d + j.t", "2026-03-03T10:00:00Z"),
        ("j.t - 1h", "2026-03-02T09:00:00Z"),
        ("time(j.t) + j.d", "2026-03-02T11:30:00Z"),
        ("j.t - time('2026-03-02 08:00') == 2h", "true"),
        ("2h - j.d == 30m", "true"),
        ("j.d / 1h", "1.5"),
        ("j.n * 1h == 2h", "true"),
    ] {
        let ended = on_values(&values, &format!("select x = {query}"));
        assert_eq!(rows(ended), expected, "{query}");
    }
    on_values(&["\"soon\""], "select j + 1h").said(1, &["in.txt:1", "\"soon\""]);
}

#[test]
fn a_json_boolean_is_a_condition() {
    let values = [r#"{"ok":true}"#, r#"{"ok":true}"#, r#"{"ok":false}"#, "{}"];
    for (condition, expected) in [
        ("j.ok", "2"),
        ("not j.ok", "1"),
        ("j.ok == false", "1"),
        ("j.ok ?? true", "3"),
        ("j.ok or j.ok is null", "3"),
    ] {
        let ended = on_values(&values, &format!("where {condition} count"));
        assert_eq!(rows(ended), expected, "{condition}");
    }
    on_values(&["true", "1"], "where j count").said(1, &["in.txt:2", "1 is not a boolean"]);
    assert_eq!(
        rows(on_values(&["true", "1"], "where try(not not j) count")),
        "1"
    );
}

#[test]
fn json_numbers_are_ordered_by_all_their_digits() {
    let ascending = [
        "-0.10000000000000000002",
        "-0.100000000000000000011",
        "-0.1",
        "0.09999999999999999999",
        "0.1",
        "0.100000000000000000011",
        "0.10000000000000000002",
        "9007199254740992",
        "9007199254740992.5",
        "9007199254740993",
        "1e300",
    ];
    let descending = Vec::from_iter(ascending.into_iter().rev());
    assert_eq!(
        rows(on_values(&descending, "sort by j")),
        ascending.join(" ")
    );
    for (condition, expected) in [
        ("j == parse_json('0.100')", "1"),
        ("j > parse_json('0.1')", "6"),
        ("j <= parse_json('0.1')", "5"),
    ] {
        let ended = on_values(&ascending, &format!("where {condition} count"));
        assert_eq!(rows(ended), expected, "{condition}");
    }
    assert_eq!(
        rows(on_values(&ascending[..7], "where j == float(j) count")),
        "7"
    );
}

#[test]
fn fractions_that_are_compared_by_spelling_are_warned_of() {
    let lines = r#"{"a":"3.10","b":"3.1","id":"007"}
{"a":"3.1","b":"3.10","id":"12"}
"#;
    for query in ["where a == b", "where a != b", "where a in [b]"] {
        on_json(lines, query).said(0, &["compared by their spelling", "float(a)"]);
    }
    for query in [
        "where text(a) == b",
        "where float(a) == float(b)",
        "where a < b",
        "where a == '3.1'",
        "where id == lower(id)",
    ] {
        on_json(lines, query).silent();
    }
}
