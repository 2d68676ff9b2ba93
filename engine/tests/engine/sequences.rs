//! `match`, `funnel` and slices.

use crate::harness::{Folder, run};
use mrql_engine::Query;

/// The rows of `query` on one event for each letter of `events`, a second apart. A dot is a second with none.
fn on_letters(events: &str, query: &str) -> String {
    let rows = events.chars().enumerate().filter(|(_, it)| *it != '.');
    let rows = String::from_iter(rows.map(|(t, e)| format!("{t},{e}\n")));
    Folder::with(&[("t.csv", &format!("t,e\n{rows}"))])
        .rows(&format!("from 't.csv' sort by t {query}"))
}

#[test]
fn a_match_follows_each_rule() {
    for (events, pattern, expected) in [
        // The earliest attempt wins, and matches do not overlap.
        ("aabbab", "a = e == 'a' then b = e == 'b'", "[0,2] [4,5]"),
        ("a..ab", "a = e == 'a' then b = e == 'b' within 3", "[3,4]"),
        ("a..b", "a = e == 'a' then b = e == 'b' within 3", "[0,3]"),
        ("aaa", "a = e == 'a' then b = e == 'a'", "[0,1]"),
        (
            "abaab",
            "a = e == 'a' at least 2 then b = e == 'b'",
            "[[0,2,3],4]",
        ),
        // A row that fits both goes to the next step.
        (
            "aaaa",
            "a = e == 'a' at least 2 then b = e == 'a'",
            "[[0,1],2]",
        ),
        (
            "ab",
            "a = e == 'a' then no e == 'b' then b = e == 'b'",
            "[0,1]",
        ),
        (
            "axbab",
            "a = e == 'a' then no e == 'x' then b = e == 'b'",
            "[3,4]",
        ),
        (
            "abb.b",
            "a = e == 'a' then b = e == 'b' at least 1 within 3",
            "[0,[1,2]]",
        ),
        (
            "abxab..x",
            "a = e == 'a' then b = e == 'b' then no e == 'x' within 3",
            "[3,4]",
        ),
        ("aabc", "a = true then b = e != a.e", "[0,2]"),
    ] {
        let found = on_letters(events, &format!("match {pattern} select a.t, b.t"));
        assert_eq!(found, expected, "{events}: {pattern}");
    }
}

#[test]
fn a_match_has_the_keys_and_then_each_column_of_each_step() {
    let events = r#"{"t": 1, "ip": "a", "user": {"id": 7}}
{"t": null, "ip": "a", "user": {"id": 8}}
{"t": 2, "ip": "a", "user": {"id": 7}}"#;
    let folder = Folder::with(&[("e.jsonl", events)]);
    let query =
        "from 'e.jsonl' group by ip order by t match x = true then y = user.id == x.user.id";
    let ran = run(folder.request(query)).unwrap();
    assert_eq!(
        ran.names,
        ["ip", "x.t", "x.ip", "x.user", "y.t", "y.ip", "y.user"]
    );
    assert_eq!(ran.text(), r#"["a",1,"a",{"id":7},2,"a",{"id":7}]"#);
}

#[test]
fn a_step_finds_a_key_that_only_a_late_row_has() {
    let early = String::from_iter((0..9000).map(|t| format!("{{\"t\": {t}}}\n")));
    let folder = Folder::with(&[("e.jsonl", &(early + r#"{"t": 9000, "late": "here"}"#))]);
    let query = "from 'e.jsonl' sort by t match a = t == 8999 then b = true select b.late";
    assert_eq!(folder.rows(query), r#"["here"]"#);
}

#[test]
fn a_path_in_a_step_of_several_rows_is_a_list_however_rows_spell_it() {
    let events = r#"{"t": 1, "user": {"id": 7}}
{"t": 2, "user.id": 8}
{"t": 3, "user": {"id": 7}}"#;
    let query =
        "from 'e.jsonl' sort by t match a = true at least 2 then b = user.id == a.user.id[0]
                 select a.user.id, b.user.id";
    assert_eq!(
        Folder::with(&[("e.jsonl", events)]).rows(query),
        "[[7,8],7]"
    );
}

#[test]
fn a_row_whose_order_key_cannot_be_read_is_an_error_if_it_fits_a_step() {
    let rows = String::from_iter((0..30).map(|t| format!("{t},a\n")));
    let folder = Folder::with(&[("t.csv", &format!("t,e\n{rows}6x,b\n"))]);
    let with = |second: &str| {
        let pattern = format!("match a = e == 'a' then b = e == '{second}' count");
        run(folder.request(&format!("from 't.csv' sort by t {pattern}")))
    };
    assert!(with("b").is_err_and(|error| error.to_string().contains("\"6x\"")));
    assert_eq!(with("a").unwrap().text(), "[15]");
}

#[test]
fn a_funnel_and_a_match_measure_alike_at_the_ends_of_the_numbers() {
    for (first, second, expected) in [
        (
            "-9000000000000000000",
            "9000000000000000000",
            ["[1]", "[0]"],
        ),
        ("9223372036854775806", "9223372036854775807", ["[2]", "[1]"]),
        ("inf", "inf", ["[2]", "[1]"]),
    ] {
        let folder = Folder::with(&[("t.csv", &format!("t\n{first}\n{second}\n"))]);
        let ty = if first == "inf" { "float" } else { "int" };
        let found = [
            "aggregate funnel(t, 5, true, true)",
            "match a = true then b = true within 5 count",
        ]
        .map(|body| {
            folder.rows(&format!(
                "from csv('t.csv', types: 't {ty}') sort by t {body}"
            ))
        });
        assert_eq!(found, expected, "{first}");
    }
}

#[test]
fn a_part_of_a_condition_is_kept_from_the_rows_that_an_earlier_part_rules_out() {
    let query = "match a = e == 'a' then b = t == a.t + 2 and int(e) == 7 select b.t";
    assert_eq!(on_letters("ax7", query), "[2]");
}

#[test]
fn a_day_between_dates_is_one_when_the_clocks_change() {
    let folder = Folder::with(&[("t.csv", "d\n2026-10-25\n2026-10-26\n")]);
    for (body, expected) in [
        ("match a = true then b = true within 1d count", "[1]"),
        ("match a = true then b = true within 23h count", "[0]"),
        ("aggregate funnel(d, 1d, true, true)", "[2]"),
    ] {
        let mut request = folder.request(&format!("from 't.csv' sort by d {body}"));
        request.environment.timezone = Some("Europe/Berlin".to_owned());
        assert_eq!(run(request).unwrap().text(), expected, "{body}");
    }
}

#[test]
fn a_funnel_starts_anew_with_each_first_step() {
    for (events, depth) in [
        ("ab.abc", 3),
        ("ab..c", 2),
        ("bc", 0),
        ("acb", 2),
        ("aabc", 3),
        ("ab.ac", 2),
    ] {
        let query = "aggregate funnel(t, 3, e == 'a', e == 'b', e == 'c')";
        assert_eq!(on_letters(events, query), format!("[{depth}]"), "{events}");
    }
    assert_eq!(on_letters("a", "aggregate funnel(t, 3, true, true)"), "[1]");
}

#[test]
fn open_attempts_are_charged_to_the_budget() {
    let rows = String::from_iter((0..60_000).map(|t| format!("busy,{t}\n")));
    let folder = Folder::with(&[("t.csv", &format!("k,t\n{rows}"))]);
    let with = |within: &str| {
        let pattern = format!("match a = true then b = t < 0 {within}");
        let mut request = folder.request(&format!("from 't.csv' group by k order by t {pattern}"));
        request.tuning.memory = 2 << 20;
        run(request)
    };
    let error = with("").err().unwrap().to_string();
    assert!(
        error.contains("for k = busy") && error.contains("`within`"),
        "{error}"
    );
    assert_eq!(with("within 100").unwrap().text(), "");
}

#[test]
fn a_slice_may_leave_out_either_end() {
    let query = "derive l = [1, 2, 3]
                 select a = l[1:], b = l[:-1], c = l[:], d = e[t:], f = parse_json('[4, 5]')[1:]";
    assert_eq!(on_letters("x", query), r#"[[2,3],[1,2],[1,2,3],"x",[5]]"#);
}

#[test]
fn a_match_has_a_plan() {
    let folder = Folder::with(&[("t.csv", "k,t,v,w\na,1,2,3\n")]);
    let plans = [
        "group by k order by t match a = v == 1 at least 2 then no v == 2 then b = v == 3 within 9 select k, a.t",
        "sort by t match a = v > 0 then b = v > 1 and w != a.w count",
    ];
    let plan = |query: &str| {
        let request = folder.request(&format!("from 't.csv' {query}"));
        format!("{query}\n{}", Query::new(request).unwrap().plan())
    };
    insta::assert_snapshot!(plans.map(plan).join("\n"));
}
