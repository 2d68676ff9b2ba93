//! Every operator stays balanced on a hot key, and knows its job again.

use crate::harness::{Folder, run};
use mrql_engine::Query;
use mrql_runtime::{Basis, Partitioner};

/// Key 0 has two fifths of the rows.
fn skewed() -> Folder {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut row = |t| {
        format!(
            "{},{t},{}\n",
            if rng.u8(..5) < 2 { 0 } else { rng.u32(1..400) },
            rng.u32(..3000)
        )
    };
    let keys: String = (0..400)
        .map(|k| format!("{k},{}\n", "w".repeat(1600)))
        .collect();
    Folder::with(&[
        (
            "t.csv",
            &format!("k,t,v\n{}", (0..16_000).map(&mut row).collect::<String>()),
        ),
        ("keys.csv", &format!("k,w\n{keys}")),
    ])
}

#[test]
fn a_hot_key_is_split_for_every_operator_that_allows_it() {
    let folder = skewed();
    for body in [
        "group by k aggregate count(), first(v)",
        "group by k aggregate sessions(t, 50, v), sum(v)",
        "group by k aggregate count_distinct(v)",
        "group by k aggregate median(v), max(t)",
        "group by k aggregate collect(v)",
        "group by k order by v",
        "group by k order by v take 3",
        "group by k order by t window a = lag(v), b = running_sum(v), c = count()",
        "group by k order by t match a = v < 2000 then b = v > a.v within 30",
        "left join keys on k aggregate max(w)",
        "left join keys on k and v > keys.k aggregate max(w)",
        "left asof join keys on k and t >= keys.k select length(w)",
    ] {
        let [stats, hash] = [Partitioner::Stats, Partitioner::Hash].map(|partitioner| {
            let mut request = folder.request(&format!(
                "source keys = csv('keys.csv') from 't.csv' {body}"
            ));
            let tuning = &mut request.tuning;
            (
                tuning.reducers,
                tuning.combines,
                tuning.partitioner,
                tuning.memory,
            ) = (Some(10), false, partitioner, 4 << 20);
            run(request).unwrap()
        });
        assert!(stats.rows() == hash.rows(), "{body}");
        let (stats, hash) = (&stats.outcome.shuffles[0], &hash.outcome.shuffles[0]);
        assert!(
            stats.imbalance() < 1.05 && hash.imbalance() > 3.5,
            "{body}: {} and {}",
            stats.imbalance(),
            hash.imbalance()
        );
        assert_eq!(stats.split_keys, ["0"], "{body}");
    }
}

#[test]
fn the_plan_says_what_keeps_a_key_whole() {
    let folder = skewed();
    let plan = |body: &str| {
        Query::new(folder.request(&format!(
            "reducer r(x) {{ state s = 0 step s = x result s }} from 't.csv' group by k {body}"
        )))
    };
    let says = |body: &str, words: &str| {
        assert!(
            plan(body).unwrap().plan().to_string().contains(words),
            "{body}"
        )
    };
    says(
        "aggregate count_distinct(v), r(v)",
        "stays whole: `r(v)` has no `merge`",
    );
    says(
        "aggregate count_distinct(v), count_distinct(t)",
        "`count_distinct(v)` and `count_distinct(t)` need different splits",
    );
}

#[test]
fn history_is_found_again_whatever_the_literals_and_the_layout() {
    let folder = skewed();
    let basis = |query: &str, combines: bool| {
        let mut request = folder.request(query);
        (request.tuning.history, request.tuning.combines) =
            (Some(folder.0.path().join("history")), combines);
        run(request).unwrap().outcome.shuffles[0].based_on
    };
    assert_eq!(
        basis("from 't.csv' where v > 1 count by k", false),
        Basis::Sample
    );
    assert_eq!(
        basis(
            "from csv('t*.csv')  # today\n| where v>20\n| count by k limit 3",
            false
        ),
        Basis::History
    );
    assert_eq!(
        basis("from 't.csv' where v > 1 count by k", true),
        Basis::Sample
    );
    assert_eq!(
        basis("from 't.csv' where v < 2900 count by k", false),
        Basis::Sample
    );
}
