//! The type of a column of numbers, and the spelling of text that is only passed through.

use crate::harness::{Folder, run};
use fastrand::Rng;
use mrql_values::Constant;

/// A table whose column `x` has `first` for more rows than types are guessed from, and then `last`.
fn with_late(first: &str, last: &str) -> Folder {
    let text = format!("x\n{}{last}\n", format!("{first}\n").repeat(40_000));
    Folder::with(&[("t.csv", &text)])
}

#[test]
fn a_column_has_one_type_wherever_its_values_stand() {
    for (one, other, rows) in [
        ("0.5", "0.125", "[0.125] [0.5]"),
        (
            "0.5",
            "12345678901234567890.25",
            "[0.5] [12345678901234567890.25]",
        ),
        ("0.5", "9007199254740993", "[0.5] [9007199254740993.0]"),
        (
            "0.123456789012",
            "1250.123456789012345678",
            "[0.123456789012] [1250.123456789012345678]",
        ),
        ("0.5", "1e-7", "[1e-7] [0.5]"),
        ("0.5", "inf", r#"[0.5] ["Infinity"]"#),
        ("2.50", "2.125", "[2.125] [2.5]"),
        ("3.10", "3.9", r#"["3.10"] ["3.9"]"#),
        ("0.12345678901230", "0.5", r#"["0.12345678901230"] ["0.5"]"#),
        ("4120e7", "512345", r#"["512345"] ["4120e7"]"#),
        (
            "9",
            "10000000000000000000000",
            r#"["9"] ["10000000000000000000000"]"#,
        ),
    ] {
        for folder in [with_late(one, other), with_late(other, one)] {
            assert_eq!(
                folder.rows("from 't.csv' distinct x sort by x"),
                rows,
                "{one} and {other}"
            );
        }
    }
}

#[test]
fn numbers_of_json_and_declared_decimals_are_exact() {
    let records = format!(
        "{}{}",
        "{\"x\": 0.10, \"o\": {\"y\": 0.1}}\n".repeat(5000),
        "{\"x\": 0.125, \"o\": {\"y\": 1e-1}}\n"
    );
    let folder = Folder::with(&[("t.jsonl", &records), ("t.csv", "x\n007\n1e-12\n0.5\n")]);
    assert_eq!(
        folder.rows("from 't.jsonl' aggregate sum(x * 3), min(o.y * 3)"),
        "[1500.375,0.30000000000000004]"
    );
    assert_eq!(
        folder.rows("from csv('t.csv', types: 'x decimal') aggregate sum(x)"),
        "[7.500000000001]"
    );
}

#[test]
fn amounts_of_money_are_exact() {
    let folder = with_late("$0.10", "\"$1,000.125\"");
    assert_eq!(
        folder.rows("from 't.csv' aggregate sum(x * 3)"),
        "[15000.375]"
    );
}

#[test]
fn text_that_is_only_passed_through_comes_out_as_it_went_in() {
    const SHAPES: [&str; 14] = [
        "#.#0",
        "#.#",
        "0##",
        "$#.##",
        "#,###.#0 €",
        "#%",
        "#ms",
        "#m#.#s",
        "###e#",
        "+49########",
        "#/#/2026",
        "n#",
        "1######################",
        " #",
    ];
    let mut rng = Rng::with_seed(3);
    let mut kept_as_text = 0;
    for _ in 0..120 {
        let shapes = [0, 1].map(|_| SHAPES[rng.usize(..SHAPES.len())]);
        let mut value = |_| {
            let shape = shapes[usize::from(rng.u8(..4) == 0)];
            String::from_iter(
                shape
                    .chars()
                    .map(|it| if it == '#' { rng.char('1'..='9') } else { it }),
            )
        };
        let values = Vec::from_iter((0..12).map(&mut value));
        let lines = String::from_iter(
            values
                .iter()
                .zip(0..)
                .map(|(value, row)| format!("{row},\"{value}\"\n")),
        );
        let folder = Folder::with(&[("t.csv", &format!("row,x\n{lines}"))]);
        let query = "from 't.csv' group by x window n = count() sort by row select x";
        let found = run(folder.request(query)).unwrap();
        if matches!(found.rows()[0][0], Constant::Text(_)) {
            kept_as_text += 1;
            assert_eq!(
                found.rows(),
                Vec::from_iter(values.into_iter().map(|it| vec![Constant::Text(it)]))
            );
        }
    }
    assert!(kept_as_text > 100, "{kept_as_text}");
}

#[test]
fn a_union_takes_the_meaning_of_text_beside_its_kind() {
    let folder = Folder::with(&[
        ("v.csv", "price\n10.5\n4.10\n"),
        ("w.csv", "price\n19.99\n"),
    ]);
    for (query, rows) in [
        (
            "let z = from 'w.csv' from 'v.csv' union z aggregate sum(price)",
            "[34.59]",
        ),
        (
            "let z = from 'v.csv' from 'w.csv' union z",
            "[19.99] [10.5] [4.1]",
        ),
        (
            "let z = from 'v.csv' aggregate price = sum(price) from 'v.csv' union z",
            "[10.5] [4.1] [14.6]",
        ),
        (
            "let z = from 'v.csv' limit 1 from 'v.csv' union z",
            r#"["10.5"] ["4.10"] ["10.5"]"#,
        ),
    ] {
        assert_eq!(folder.rows(query), rows, "{query}");
    }
}

#[test]
fn infinities_with_no_finite_number_stay_text() {
    let folder = Folder::with(&[("t.csv", "w\ninf\nInfinity\n")]);
    assert_eq!(
        folder.rows("from 't.csv' select upper(w), w > 100"),
        r#"["INF",true] ["INFINITY",true]"#
    );
}

#[test]
fn a_float_is_compared_with_the_number_in_constant_text() {
    let folder = Folder::with(&[("t.csv", "le\n0.1\n0.5\n+Inf\n")]);
    for (condition, rows) in [
        ("le == '+Inf'", r#"["Infinity"]"#),
        ("le != '+Inf'", "[0.1] [0.5]"),
        ("'inf' > le", "[0.1] [0.5]"),
        ("le in ['0.5', '+Inf']", r#"[0.5] ["Infinity"]"#),
        ("le in split('0.1 0.5', ' ')", "[0.1] [0.5]"),
    ] {
        assert_eq!(
            folder.rows(&format!("from 't.csv' where {condition}")),
            rows,
            "{condition}"
        );
    }
}
