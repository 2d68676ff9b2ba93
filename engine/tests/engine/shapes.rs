//! `fill`, `pivot`, `unpivot`, `rollup`, `rename`, `sample`, and joins on more than equalities.

use crate::harness::{Folder, run};
use mrql_engine::Query;

const SOURCES: &str = "source t = csv('t.csv') source u = csv('u.csv')";

fn folder() -> Folder {
    Folder::with(&[
        ("t.csv", "k,n,x\na,1,0.5\nb,4,1.5\na,4,\n,2,2.0\n"),
        (
            "u.csv",
            "k,low,high,net\na,0,2,10.0.0.0/8\nc,1,9,2001:db8::/32\n",
        ),
    ])
}

fn rows(query: &str) -> String {
    folder().rows(&format!("{SOURCES} {query}"))
}

fn error(query: &str) -> String {
    run(folder().request(&format!("{SOURCES} {query}")))
        .err()
        .unwrap_or_else(|| panic!("{query} ran"))
        .to_string()
}

/// The steps between the two values of a list, in the zone `zone`.
fn steps(zone: &str, ends: &str, step: &str) -> String {
    let folder = folder();
    let mut request = folder.request(&format!(
        "from 't.csv' limit 1 explode v = {ends} select v fill v every {step}"
    ));
    request.environment.timezone = Some(zone.to_owned());
    run(request)
        .unwrap()
        .text()
        .replace(['[', ']', '"'], "")
        .replace(":00:00Z", "")
}

#[test]
fn each_stage_has_a_plan() {
    let folder = folder();
    let plan = |(query, reducers): (&str, Option<usize>)| {
        let mut request = folder.request(&format!("{SOURCES} {query}"));
        request.tuning.reducers = reducers;
        format!("{query}\n{}", Query::new(request).unwrap().plan())
    };
    let queries = [
        "from t rename m = n select x, *",
        "from t unpivot n, x",
        "from t sample 2",
        "from t select n fill n every 1",
        "from t count by k, n pivot count by n",
        "from t select k, n, x pivot x by n in [1, 4] else 0",
        "from t group by rollup(k, n) count",
        "from t left join u on n >= u.low and n < u.high select n, low",
        "from t semi join u on in_cidr(k, u.net)",
        "from t anti join u on k and n != u.low",
        "from t join u on n + u.low > 3 count",
        "from t full join u on k select k",
        "from t asof join u on k and n >= u.low select n, high",
    ];
    let sorted = (queries[queries.len() - 1], Some(2));
    let plans: Vec<_> = queries
        .into_iter()
        .map(|query| (query, None))
        .chain([sorted])
        .map(plan)
        .collect();
    insta::assert_snapshot!(plans.join("\n"));
}

#[test]
fn steps_follow_the_calendar_and_the_local_clock() {
    let dates = "[date('2024-01-31'), date('2024-04-30')]";
    assert_eq!(
        steps("UTC", dates, "'month'"),
        "2024-01-31 2024-02-29 2024-03-31 2024-04-30"
    );
    assert_eq!(
        steps("UTC", dates, "6w"),
        "2024-01-31 2024-03-13 2024-04-24 2024-04-30"
    );
    let spring = "[time('2024-03-30 00:00'), time('2024-04-02 00:00')]";
    assert_eq!(
        steps("Europe/Berlin", spring, "1d"),
        "2024-03-29T23 2024-03-30T23 2024-03-31T22 2024-04-01T22"
    );
    let autumn = "[time('2024-10-26T23:00:00Z'), time('2024-10-27T02:00:00Z')]";
    assert_eq!(
        steps("Europe/Berlin", autumn, "1h"),
        "2024-10-26T23 2024-10-27T00 2024-10-27T01 2024-10-27T02"
    );
    // This day began at one o'clock, and the next ones at midnight again.
    let late = "[bin(time('2018-11-04 12:00'), 1d), time('2018-11-06 00:00')]";
    assert_eq!(
        steps("America/Sao_Paulo", late, "1d"),
        "2018-11-04T03 2018-11-05T02 2018-11-06T02"
    );
    // This zone had no 30 December.
    let skipped = "[time('2011-12-28 00:00'), time('2012-01-01 00:00')]";
    assert_eq!(
        steps("Pacific/Apia", skipped, "1d"),
        "2011-12-28T10 2011-12-29T10 2011-12-30T10 2011-12-31T10"
    );
    assert_eq!(
        steps("UTC", "[-0.2, 0.3, 0.4]", "0.1"),
        "-0.2 -0.1 0.0 0.1 0.2 0.3 0.4"
    );
}

#[test]
fn a_pivot_finds_its_columns_and_later_stages_carry_them() {
    let query =
        format!("{SOURCES} from t select k, n, x pivot x by k else -1 sort by n desc limit 2");
    let ran = run(folder().request(&query)).unwrap();
    assert_eq!(ran.names, ["n", "a", "b", "null"]);
    assert_eq!(ran.text(), "[4,null,1.5,-1.0] [2,-1.0,-1.0,2.0]");
    assert_eq!(rows("from t where n > 9 count by k pivot count by k"), "");
    assert_eq!(
        rows("from t count by k, n pivot count by k derive z = 1 pivot z by n")
            .matches('[')
            .count(),
        3
    );
}

#[test]
fn a_pivot_finds_its_columns_again_when_a_type_widens() {
    let rows: String = (0..60_000)
        .map(|n| format!("{},{}\n", n % 2, if n < 59_999 { "1" } else { "2.5" }))
        .collect();
    let folder = Folder::with(&[("t.csv", &format!("k,v\n{rows}"))]);
    let ran = run(folder.request("from 't.csv' count by k, v pivot count by v")).unwrap();
    assert_eq!(
        (ran.text(), ran.names),
        (
            "[0,30000,null] [1,29999,1]".to_owned(),
            ["k", "1.0", "2.5"].map(String::from).into()
        )
    );
}

#[test]
fn a_rollup_of_no_rows_has_its_total() {
    assert_eq!(
        rows(
            "from t where n > 9 group by rollup(k) aggregate c = count(), m = median(n), d = c + 1"
        ),
        "[null,0,null,1]"
    );
}

#[test]
fn a_function_of_the_query_may_be_called_rollup() {
    assert_eq!(
        rows("fn rollup(n) = n // 3 from t group by rollup(n) count"),
        "[0,2] [1,2]"
    );
}

#[test]
fn names_may_be_swapped() {
    assert_eq!(
        rows("from t limit 1 rename k = n, n = k select k, n"),
        r#"[1,"a"]"#
    );
}

#[test]
fn a_full_join_has_one_key_and_each_side_keeps_its_own() {
    let joined = rows("from t where n < 4 full join u on k select k, l = t.k, r = u.k");
    assert_eq!(joined, r#"["a","a","a"] [null,null,null] ["c",null,"c"]"#);
}

#[test]
fn networks_are_found_from_either_side() {
    let ips = "let ips = from t limit 1 explode ip = ['10.0.0.1', '2001:db8::1', '2001:db9::', '::ffff:10.9.9.9', 'x']";
    assert_eq!(
        rows(&format!(
            "{ips} from ips left join u on in_cidr(ip, u.net) select low"
        )),
        "[0] [1] [null] [0] [null]"
    );
    assert_eq!(
        rows(&format!(
            "{ips} from u join ips on in_cidr(ips.ip, net) count by low"
        )),
        "[0,2] [1,1]"
    );
}

#[test]
fn ranges_that_are_apart_or_nested_give_what_all_pairs_do() {
    let mut rng = fastrand::Rng::with_seed(1);
    for (scale, longest) in [(1, 9), (1, 400), (1 << 52, 9)] {
        let mut range = |n: i64| {
            format!(
                "{},{}\n",
                n * 10 * scale,
                (n * 10 + rng.i64(0..longest)).saturating_mul(scale)
            )
        };
        let ranges: String = (-200..200)
            .filter(|n| n % 50 < 30)
            .map(&mut range)
            .collect();
        let points: String = (0..1500)
            .map(|_| format!("{}\n", rng.i64(-2040..2040) * scale))
            .collect();
        let folder = Folder::with(&[
            ("t.csv", &format!("x\n{points}")),
            ("u.csv", &format!("low,high\n{ranges}")),
        ]);
        let joined = |on: &str| folder.rows(&format!("{SOURCES} from t left join u on {on}"));
        assert_eq!(
            joined("x >= low and x < high"),
            joined("not (x < low or x >= high)")
        );
    }
}

#[test]
fn ints_and_floats_bound_each_other_exactly() {
    let sides = "let f = from t limit 1 select y = 9007199254740992.0 from t limit 1 explode i = [0, 1] select j = 9007199254740992 + i";
    assert_eq!(
        rows(&format!("{sides} join f on j > f.y select j")),
        "[9007199254740993]"
    );
}

#[test]
fn statistics_keep_their_digits_beside_a_large_common_part() {
    let query = "from t aggregate v = variance(n + 1e15), r = corr(n + 1e15, -n), c = corr(n, 1), m = mode(k)";
    assert_eq!(rows(query), r#"[2.25,-1.0,null,"a"]"#);
}

#[test]
fn errors_name_the_column_and_a_value() {
    let queries = [
        "from t select n fill n every 1 over [0, 1000] derive v = 1 pivot v by n",
        "from t select k, n derive g = 7 pivot n by k",
        "from t derive a = 1 pivot n by k",
        "from t count by k pivot count by k select a",
        "from t pivot n + 1 by k",
        "from t pivot n by k in ['a', 'a']",
        "from t derive n = n * 10_000_000 fill n every 1",
        "from t fill n every 1 over [0, 3_500_000] per k",
        "from t fill n every 0",
        "from t fill n every 1h",
        "from t fill n every 1 over [3, 1]",
        "from t fill n every 1 with k = 0",
        "from t unpivot k, n",
        "from t rename name = k unpivot n, x",
        "from t rename n = k",
        "from t group by rollup(k) take 1",
        "from t asof join u on k",
        "from t asof join u on n > u.low and n < u.high",
        "from t join u on n + u.low",
    ];
    insta::assert_snapshot!(
        queries
            .map(|query| format!("{query}\n  {}\n", error(query)))
            .concat()
    );
}

#[test]
fn a_join_of_all_pairs_warns_only_if_both_sides_are_large() {
    let folder = Folder::with(&[
        ("big.csv", &format!("n\n{}", "12345\n".repeat(30_000))),
        ("small.csv", "n\n1\n"),
    ]);
    let warnings = |other: &str, on: &str| {
        let query = format!("source o = csv('{other}.csv') from 'big.csv' join o on {on} count");
        Query::new(folder.request(&query)).unwrap().warnings().len()
    };
    assert_eq!(
        [
            warnings("big", "n != o.n"),
            warnings("small", "n != o.n"),
            warnings("big", "n < o.n")
        ],
        [1, 0, 0]
    );
}

#[test]
fn a_value_that_names_a_column_of_a_pivot_takes_no_name_of_the_query() {
    let pivot = "from t where k is not null select n, k, x pivot x by k";
    let joined = format!("let r = from u select n = low, b = high {pivot} join r on n where b > 0");
    for query in [format!("{pivot} derive a = n"), joined] {
        assert!(
            error(&query).contains("a later stage uses the same name"),
            "{query}"
        );
    }
    assert_eq!(
        rows(&format!("{pivot} derive c = n + 1 limit 1")),
        "[1,0.5,null,2]"
    );
}

#[test]
fn a_join_refuses_to_compare_a_column_with_itself() {
    assert!(error("from t join u on k and n >= n").contains("the same column"));
}

#[test]
fn an_asof_join_of_ints_and_floats_is_exact_or_refused() {
    let join = |offset: &str| format!("from t asof join u on float(x) >= u.low + {offset} count");
    assert_eq!(rows(&join("0")), "[3]");
    assert!(error(&join("9007199254740993")).contains("convert one side"));
}
