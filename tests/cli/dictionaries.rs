//! Expressions run once for each combination of the values in Parquet's dictionaries, and nothing shows it.

use crate::scratch::Scratch;

/// The same rows in `in.csv` and `in.parquet`. A `size` is a number, and `at` a clear time, unless the `kind` is `odd`.
fn tables() -> Scratch {
    let row = |n: usize| match n % 7 {
        0 => format!("odd,large,2024-10-27 02:30:00 !,{}\n", n % 3),
        1 => format!("plain,,,{}\n", n % 3),
        _ => format!(
            "k{},{},2024-10-2{} 12:00:00 !,{}\n",
            n % 5,
            n % 11,
            n % 4,
            n % 3
        ),
    };
    let scratch = Scratch::new();
    let rows = String::from_iter((0..20_000).map(row));
    scratch.write("in.csv", format!("kind,size,at,n\n{rows}"));
    scratch
        .query("run in.csv -o in.parquet", "select *")
        .silent();
    scratch
}

#[test]
fn values_that_no_row_brings_neither_fail_nor_warn() {
    let scratch = tables();
    for query in [
        "count by label = concat(upper(kind), '/', size, '/', n)",
        "where length(kind) + n > length(size) + 2 count by kind, n",
        "where kind != 'odd' count by twice = 2 * int(size)",
        "count by number = if kind == 'odd' then -1 else int(size)",
        "where kind != 'odd' count by t = time(left(at, 19))",
    ] {
        let [text, encoded] = ["in.csv", "in.parquet"].map(|file| {
            scratch
                .query(&format!("run {file} --timezone Europe/Berlin"), query)
                .silent()
        });
        assert!(text.lines().count() > 4, "{query}");
        assert_eq!(text, encoded, "{query}");
    }
}

#[test]
fn values_that_a_row_brings_are_reported() {
    let (scratch, words) = (tables(), "run in.parquet --timezone Europe/Berlin");
    scratch
        .query(words, "count by int(size)")
        .said(1, &["large"]);
    scratch
        .query(words, "count by time(left(at, 19))")
        .said(1, &["02:30", "happens twice"]);
}

#[test]
fn an_error_spells_a_call_as_it_was_written() {
    let query = "where n == 0 select z = abs(n - 2) * 9223372036854775807";
    tables()
        .query("run in.csv", query)
        .said(1, &["`abs(n - 2) * 9223372036854775807`"]);
}
