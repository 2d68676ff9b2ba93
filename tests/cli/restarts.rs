//! A run that has to start again after rows have gone to a pipe.

use crate::scratch::Scratch;

/// Runs `query` on a pipe of many rows of `first`, and then one of `last`.
fn piped(first: &str, last: &str, query: &str) -> crate::scratch::Ended {
    let scratch = Scratch::new();
    scratch.write(
        "in.csv",
        format!("n,x\n{}2,{last}\n", format!("1,{first}\n").repeat(200_000)),
    );
    scratch.shell(&format!("cat in.csv | $mrql run -e 'from csv() {query}'"))
}

#[test]
fn rows_that_come_out_the_same_are_written_once() {
    let time = "2026-01-01T00:00:00";
    for (first, last) in [
        ("0.5", "0.123456789"),
        ("0.5", "0.30000000000000004"),
        ("0.5", "12345678901234567890.5"),
        (&format!("{time}Z"), &format!("{time}.000000001Z")),
    ] {
        let expected = format!("x\n{}{last}\n", format!("{first}\n").repeat(200_000));
        assert!(
            piped(first, last, "select x").silent() == expected,
            "{last}"
        );
    }
}

#[test]
fn rows_that_would_change_stop_the_run() {
    piped("0.1", "1e-3", "select x * 3").said(1, &["<stdin>:200002", "--types 'x float'"]);
}

#[test]
fn a_sum_may_outgrow_its_word_in_the_last_group() {
    let scratch = Scratch::new();
    let small = String::from_iter((0..50_000).map(|key| format!("{key},0.25\n")));
    scratch.write(
        "in.csv",
        format!("k,x\n{small}{}", "50000,900000000000000.25\n".repeat(400)),
    );
    let out = scratch
        .query("run in.csv", "group by k aggregate sum(x)")
        .silent();
    assert!(out == format!("k,sum_x\n{small}50000,360000000000000100.0\n"));
}
