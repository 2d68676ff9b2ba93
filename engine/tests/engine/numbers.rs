//! Floats are summed exactly, and compared with ints exactly.

use crate::harness::{Folder, run};
use fastrand::Rng;
use mrql_compiler::Tuning;

#[test]
fn float_sums_have_the_same_digits_in_any_order_and_under_any_tuning() {
    let mut rng = Rng::with_seed(13);
    let number = |rng: &mut Rng| (rng.f64() - 0.5) * 10_f64.powi(rng.i32(-20..20));
    let mut rows: Vec<String> = (0..6000)
        .map(|_| format!("{},{:e}\n", rng.u8(..20) / 9, number(&mut rng)))
        .collect();
    let mut first = None;
    for _ in 0..10 {
        rng.shuffle(&mut rows);
        let folder = Folder::with(&[("t.csv", &format!("k,x\n{}", rows.concat()))]);
        let mut request =
            folder.request("from 't.csv' group by k aggregate sum(x), avg(x), stddev(x)");
        let (threads, reducers, memory) = (
            rng.usize(1..5),
            Some(rng.usize(1..9)),
            32 << rng.usize(10..20),
        );
        request.tuning = Tuning {
            threads,
            reducers,
            memory,
            combines: rng.bool(),
            ..Tuning::default()
        };
        let digits = run(request).unwrap().text();
        assert_eq!(*first.get_or_insert(digits.clone()), digits);
    }
}

#[test]
fn a_float_sum_loses_nothing_between_large_terms() {
    let folder = Folder::with(&[("t.csv", "x\n1e100\n0.1\n1e-100\n-1e100\n0.2\n-0.1\n-0.2\n")]);
    assert_eq!(
        folder.rows("from 't.csv' aggregate sum(x) == 1e-100"),
        "[true]"
    );
}

#[test]
fn the_spread_of_whole_numbers_loses_nothing_to_their_size() {
    let rows = String::from_iter([1, 3, 5].map(|n| format!("{},{n}.25\n", i64::MIN + n)));
    let folder = Folder::with(&[("t.csv", &format!("n,x\n{rows}"))]);
    let query =
        "from 't.csv' aggregate stddev(n), variance(n), stddev(x), corr(n, -x), corr(float(x), x)";
    assert_eq!(folder.rows(query), "[2.0,4.0,2.0,-1.0,1.0]");
}

#[test]
fn an_int_equals_only_the_float_that_is_just_it() {
    let folder = Folder::with(&[
        (
            "ints.csv",
            "i\n9007199254740992\n9007199254740993\n9223372036854775807\n2\n",
        ),
        (
            "floats.csv",
            "f\n9007199254740992.0\n9223372036854775808.0\n2.5\n",
        ),
    ]);
    let rows = |query: &str| {
        folder.rows(&format!(
            "source ints = 'ints.csv' source floats = 'floats.csv' {query}"
        ))
    };
    let kept = |test: &str| {
        rows(&format!(
            "from ints derive f = float(i) where {test} select i"
        ))
    };
    assert_eq!(
        rows("from ints join floats on i == floats.f select i"),
        "[9007199254740992]"
    );
    assert_eq!(
        rows("from floats anti join ints on f == ints.i count"),
        "[2]"
    );
    assert_eq!(kept("i > f"), "[9007199254740993]");
    assert_eq!(kept("f > i"), "[9223372036854775807]");
    for test in [
        "i == f",
        "i in [f]",
        "f in [i, 0.5]",
        "i in [9007199254740992.0, 2]",
        "i in [0.5, 9007199254740992, 2]",
    ] {
        assert_eq!(kept(test), "[9007199254740992] [2]", "{test}");
    }
    assert_eq!(kept("f in [9007199254740993]"), "");
}

#[test]
fn a_long_list_finds_what_a_short_one_does() {
    let folder = Folder::with(&[("t.csv", "n,x,s\n7,7.0,a\n8,0.5,a\n-14,-14.0,b\n,,c\n")]);
    let list = Vec::from_iter((-100..100).map(|n| (7 * n).to_string())).join(", ");
    let query = format!(
        "from 't.csv' select a = n in [{list}], b = x in [{list}], c = n in [{list}, null]"
    );
    let rows = [
        "[true,true,true]",
        "[false,false,null]",
        "[true,true,true]",
        "[null,null,null]",
    ];
    assert_eq!(Vec::from_iter(folder.rows(&query).split_whitespace()), rows);
}

/// A combiner that gains nothing hands on its states, and then rows. A group may have both.
#[test]
fn a_key_can_be_summed_where_states_and_rows_meet() {
    let keys = String::from_iter((0..6000).map(|row| format!("{}\n", row % 3000 * 1_000_003_i64)));
    let folder = Folder::with(&[("t.csv", &format!("n\n{keys}"))]);
    let mut request = folder
        .request("from 't.csv' group by n aggregate s = sum(n) aggregate count_if(s == 2 * n)");
    request.tuning.memory = 32 << 10;
    assert_eq!(run(request).unwrap().text(), "[3000]");
}
