//! `contrast`, `context`, `parse`, `a.*` and the functions that go with them.

use crate::harness::{Folder, run};
use std::collections::BTreeMap;

fn error(folder: &Folder, query: &str) -> String {
    run(folder.request(query)).err().expect(query).to_string()
}

#[test]
fn context_gives_the_rows_near_a_match_in_the_same_file() {
    for seed in 0..12 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let rarity = rng.choice([3, 200, 1500]).unwrap();
        let reach = rng.choice([0, 1, 4, 700]).unwrap();
        let (mut texts, mut expected, mut number) = (Vec::new(), Vec::new(), 0);
        for _ in 0..3 {
            let mut text = "n,kind\n".to_owned();
            let mut seen = Vec::new();
            for _ in 0..rng.usize(1..2500) {
                let kind = match (rng.u32(..rarity), rng.u32(..4)) {
                    (0, _) => "hit",
                    (_, 0) => "noise",
                    (_, 1) => "",
                    _ => "plain",
                };
                text += &format!("{number},{kind}\n");
                seen.extend((kind != "noise").then_some((number, kind == "hit")));
                number += 1;
            }
            for (at, (number, _)) in seen.iter().enumerate() {
                let near = &seen[at.saturating_sub(reach)..seen.len().min(at + reach + 1)];
                expected.extend(near.iter().any(|it| it.1).then(|| format!("[{number}]")));
            }
            texts.push(text);
        }
        let folder = Folder::with(&[
            ("1.csv", &texts[0]),
            ("2.csv", &texts[1]),
            ("3.csv", &texts[2]),
        ]);
        let stages = format!("where (kind ?? '') != 'noise' where kind == 'hit' context {reach}");
        assert_eq!(
            folder.rows(&format!("from '*.csv' {stages} select n")),
            expected.join(" "),
            "seed {seed}"
        );
        // Sorted rows do not come as the readers give them.
        let query = format!("from '*.csv' sort by n desc {stages} select n");
        expected.reverse();
        assert_eq!(folder.rows(&query), expected.join(" "), "seed {seed}");
    }
}

#[test]
fn a_later_condition_does_not_change_which_rows_are_near() {
    let folder = Folder::with(&[("t.csv", "n\n1\n2\n3\n4\n5\n6\n7\n")]);
    assert_eq!(
        folder.rows("from 't.csv' where n == 4 context 1 where n != 3"),
        "[4] [5]"
    );
    assert_eq!(
        folder.rows("from 't.csv' count by k = n // 2 where k == 0 context 1 select k"),
        "[3] [0]"
    );
}

#[test]
fn contrast_equals_its_definition_under_any_budget() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut text = "id,ms,host,code,cached,bad\n".to_owned();
    let mut counts: BTreeMap<(&str, Option<String>), [u32; 2]> = BTreeMap::new();
    let mut sides = [0; 2];
    for id in 0..20_000 {
        let host = rng
            .choice([Some("a"), Some("b"), None])
            .unwrap()
            .map(str::to_owned);
        let side = (id % 9 > 0).then(|| usize::from(rng.u32(..10) > 2 * u32::from(host.is_none())));
        let values = [
            ("id", Some(format!("r{id}"))),
            ("host", host),
            ("code", Some(rng.u32(..12).to_string())),
            ("cached", Some(rng.bool().to_string())),
        ];
        let cells = values.clone().map(|(_, value)| value.unwrap_or_default());
        let bad = side.map_or("", |side| ["1.0", "0.5"][side]);
        text += &format!("{},1.5,{},{bad}\n", cells[0], cells[1..].join(","));
        if let Some(side) = side {
            sides[side] += 1;
            values
                .into_iter()
                .for_each(|key| counts.entry(key).or_default()[side] += 1);
        }
    }
    let share = |counts: [u32; 2], side: usize| f64::from(counts[side]) / f64::from(sides[side]);
    let gains = counts
        .into_iter()
        .map(|(key, it)| (share(it, 0) - share(it, 1), key, it));
    let mut gains = Vec::from_iter(gains.filter(|it| it.0 > 0.0));
    gains.sort_by(|left, right| right.0.total_cmp(&left.0));
    let rows = gains.iter().map(|(_, (column, value), [inside, outside])| {
        let value = value
            .as_ref()
            .map_or("null".to_owned(), |it| format!("{it:?}"));
        format!("[{column:?},{value},{inside},{outside}]")
    });
    let expected = Vec::from_iter(rows).join(" ");
    let folder = Folder::with(&[("t.csv", &text)]);
    for memory in [1 << 20, 1 << 30] {
        let mut request = folder.request("from 't.csv' contrast bad > 0.7 drop gain");
        request.tuning.memory = memory;
        assert!(run(request).unwrap().text() == expected);
    }
}

#[test]
fn contrast_sees_the_columns_and_types_that_late_rows_bring() {
    let early = "{\"bad\":false,\"v\":1.5}\n".repeat(10_000);
    let folder = Folder::with(&[(
        "t.jsonl",
        &(early + "{\"bad\":true,\"v\":\"x\",\"late\":7}\n"),
    )]);
    let found = folder.rows("from 't.jsonl' contrast bad select column, value");
    assert_eq!(found, r#"["bad","true"] ["late","7"] ["v","x"]"#);
}

#[test]
fn contrast_needs_rows_on_both_sides() {
    let folder = Folder::with(&[("t.csv", "n\n1\n2\n"), ("none.csv", "n\n")]);
    for (query, words) in [
        ("from 't.csv' contrast n > 2", "`n > 2` is true in none"),
        (
            "from 't.csv' contrast n > 0 where inside > 9",
            "`n > 0` is false in none",
        ),
        ("from 'none.csv' contrast n > 0", "is true in none"),
        (
            "from 't.csv' select x = n / 2 contrast x > 0.5",
            "no column of text, ints or bools",
        ),
    ] {
        assert!(error(&folder, query).contains(words), "{query}");
    }
}

#[test]
fn parse_makes_a_column_of_each_named_group() {
    let folder = Folder::with(&[("t.csv", "text,id\nget 7 in 12ms,x\nget 8,y\nother,z\n,w\n")]);
    let query =
        r#"from 't.csv' parse text with r"(get|put) (?<id>\d+)( in (?P<ms>\d+)ms)?" select id, ms"#;
    assert_eq!(
        folder.rows(query),
        r#"["7","12"] ["8",null] [null,null] [null,null]"#
    );
    assert!(error(&folder, r#"from 't.csv' parse text with r"(\d+)""#).contains("no named group"));
    assert!(
        error(&folder, r#"from 't.csv' parse text with r"(?<a>""#)
            .contains("invalid regular expression")
    );
}

#[test]
fn a_star_spreads_all_fields_however_they_are_spelled_and_however_late() {
    let early = "{\"n\":1,\"http\":{\"status\":200,\"to\":{\"port\":80}}}\n".repeat(5000);
    let late =
        "{\"n\":2,\"http\":{\"late\":true},\"http.status\":503,\"http.flat\":\"x\",\"https\":1}\n";
    let folder = Folder::with(&[("t.jsonl", &(early + late)), ("u.csv", "n,name\n2,two\n")]);
    let ran = run(folder.request("from 't.jsonl' where n == 2 select http.*, n")).unwrap();
    assert_eq!(
        ran.names,
        ["http.status", "http.to.port", "http.late", "http.flat", "n"]
    );
    assert_eq!(ran.text(), r#"[503,null,true,"x",2]"#);
    let joined = "source u = csv('u.csv') from 't.jsonl' join u on https + 1 == u.n select u.*";
    assert_eq!(folder.rows(joined), r#"[2,"two"]"#);
    assert!(error(&folder, "from 'u.csv' select name.*").contains("stands for no column"));
}

#[test]
fn pairs_and_routes_are_found_in_text_as_it_is_written() {
    let folder = Folder::with(&[("t.csv", "n\n1\n")]);
    for (call, expected) in [
        ("parse_logfmt('no pairs = here')", "{}"),
        (
            r#"parse_logfmt('GET /a?x=1&y=2 ok=true é=-1.5 q="a \\"b\\" c=d" e=')"#,
            r#"{"ok":true,"é":-1.5,"q":"a \"b\" c=d","e":""}"#,
        ),
        (
            r#"parse_logfmt("[a=1, b='x y'] f=g(1) a=007 s=\"open")"#,
            r#"{"a":"007","b":"x y","f":"g(1)","s":"\"open"}"#,
        ),
        (
            "route('/1//v2/deadbeef/0A1B2C3D-0000-4000-8000-000000000000/?p=1/2')",
            r#""/:id//v2/deadbeef/:id/?p=1/2""#,
        ),
        (
            "parse_logfmt('Foo(a=1,b=x,y;c=3|d=1234e567) u=/p?x=1;y=2 ended=503.')",
            r#"{"a":1,"b":"x,y","c":3,"d":"1234e567","u":"/p?x=1;y=2","ended":503}"#,
        ),
        (
            r#"parse_logfmt('said "user=bob" v=1.2.')"#,
            r#"{"user":"bob","v":1.2}"#,
        ),
        ("route('12.png/0123456789abcdef')", r#""12.png/:id""#),
    ] {
        assert_eq!(
            folder.rows(&format!("from 't.csv' select x = {call}")),
            format!("[{expected}]")
        );
    }
}

#[test]
fn advice_does_not_lead_to_a_wrong_answer() {
    let folder = Folder::with(&[
        (
            "t.jsonl",
            "{\"ip\":\"10.0.0.1\",\"tags\":[\"t170\"],\"took\":\"about 81ms\"}\n",
        ),
        ("allow.csv", "ip,net\n10.0.0.1,ten\n"),
    ]);
    for (stages, wanted, misleading) in [
        ("aggregate avg(took)", "`duration(...)`", "text(...)"),
        ("select '2026-03-02 14:00' - 1d", "`time(...)`", "float"),
        ("where contains(tags, 't17')", "`x in list`", "text(...)"),
        ("where tags == 't17'", "`x in list`", "text(...)"),
        (
            "where ip not in allow",
            "`anti join allow on ip`",
            "no column",
        ),
        (
            "where ip in allow.net",
            "`semi join allow on ip == allow.net`",
            "no column",
        ),
        (
            "join allow on in_cidr(ip, allow.net)",
            "address of net",
            "network_",
        ),
        ("select cot(1)", "no function", "cos"),
        ("select smu(1)", "`sum`", "cos"),
    ] {
        let query = format!("source allow = csv('allow.csv') from 't.jsonl' {stages}");
        let message = format!("{:?}", run(folder.request(&query)).err().expect(stages));
        assert!(
            message.contains(wanted) && !message.contains(misleading),
            "{message}"
        );
    }
}

#[test]
fn a_star_gives_each_field_once_and_the_key_of_a_join() {
    let folder = Folder::with(&[
        ("t.jsonl", "{\"a\":{\"x\":1,\"X\":2},\"k\":7}\n"),
        ("u.csv", "k,name\n7,seven\n"),
    ]);
    assert_eq!(folder.rows("from 't.jsonl' select a.*"), "[1,2]");
    assert_eq!(folder.rows("from 't.jsonl' select a.*, k, a.X"), "[1,7,2]");
    let joined = "source u = csv('u.csv') from 't.jsonl' join u on k select u.*";
    assert_eq!(folder.rows(joined), r#"[7,"seven"]"#);
}

#[test]
fn a_parsed_key_can_be_contrasted_and_parsed_again() {
    let folder = Folder::with(&[("t.csv", "text,ms\nto=db-1,9.5\nto=db-2,0.5\n")]);
    let stages = "from 't.csv' select to = parse_logfmt(text).to, ms";
    assert_eq!(
        folder.rows(&format!("{stages} contrast ms > 1 select value")),
        r#"["db-1"]"#
    );
    assert_eq!(
        folder.rows(&format!("{stages} parse to with '-(?<n>.)' select n")),
        r#"["1"] ["2"]"#
    );
}
