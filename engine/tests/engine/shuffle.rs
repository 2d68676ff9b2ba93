//! What takes the place of a shuffle gives its rows, and so does a shuffle of awkward input in little memory.

use crate::harness::{Folder, Ran, run};
use fastrand::Rng;
use mrql_compiler::Tuning;
use mrql_engine::Query;
use mrql_runtime::Basis;

const SOURCES: &str = "source t = 't.csv' source u = 'u.csv' source w = 'w.csv'";

/// Three tables whose keys overlap in part, repeat, and are sometimes null.
fn tables() -> Folder {
    let mut rng = Rng::with_seed(1);
    let mut table = |value: &str, rows: u32, keys: std::ops::Range<u32>| {
        (0..rows).fold(format!("k,{value},{value}_id\n"), |text, at| {
            let key = (rng.u8(..20) > 0).then(|| rng.u32(keys.clone()).to_string());
            text + &format!("{},{},{at}\n", key.unwrap_or_default(), rng.u32(..5000))
        })
    };
    Folder::with(&[
        ("t.csv", &table("a", 6000, 0..300)),
        ("u.csv", &table("b", 300, 200..500)),
        ("w.csv", &table("c", 200, 400..600)),
    ])
}

/// The plan of `query` under `tuning`, and its run.
fn with(folder: &Folder, query: &str, tuning: Tuning) -> (String, Ran) {
    let mut request = folder.request(&format!("{SOURCES} {query}"));
    request.tuning = tuning;
    let plan = Query::new(request.clone()).unwrap().plan().to_string();
    (plan, run(request).unwrap())
}

fn shuffled() -> Tuning {
    Tuning {
        reducers: Some(3),
        memory: 30_000,
        ..Tuning::default()
    }
}

/// Asserts that the default plan says `words`, that the `other` one does not, and that both give the same rows.
fn assert_same(query: &str, words: &str, other: Tuning) {
    let folder = tables();
    let [(plan, ran), (other_plan, other)] =
        [Tuning::default(), other].map(|it| with(&folder, query, it));
    assert!(
        plan.contains(words) && !other_plan.contains(words),
        "{plan}\n{other_plan}"
    );
    assert!(
        !ran.rows().is_empty() && ran.rows() == other.rows(),
        "{query}"
    );
}

#[test]
fn a_full_join_in_the_map_gives_the_rows_of_a_shuffled_one() {
    for query in [
        "from t full join u on k",
        "from t full join u on k full join w on k select k, a, b, c",
        "from t full join u on k where a is null select b, u.k",
        "from t full join u on k semi join w on k select a, b",
        "from t count by k full join u on k aggregate count(), sum(count), sum(b)",
        "from t derive one = 1 full join u on k count by one",
        "from t where false full join u on k limit 5",
    ] {
        assert_same(query, "where it has had no match", shuffled());
    }
}

#[test]
fn windows_that_are_looked_up_are_those_of_a_shuffle() {
    for query in [
        "from t group by k window s = sum(a), m = median(a) where a > m group by k aggregate max(s), count()",
        "from t window n = count(), d = count_distinct(k) count by n, d",
        "from t group by e = text(k % 3) window top = max(a) where a > top - 50 sort by a_id",
    ] {
        assert_same(query, "left join the windows", shuffled());
    }
}

#[test]
fn history_takes_the_windows_of_tiny_groups_back_to_the_shuffle() {
    let (folder, query) = (
        tables(),
        "from t group by a_id window s = sum(a) aggregate sum(s)",
    );
    let history = Some(folder.0.path().join("history"));
    let tuning = Tuning {
        history,
        ..Tuning::default()
    };
    let [first, second, third] = [(); 3].map(|()| with(&folder, query, tuning.clone()));
    let is_looked_up = [&first, &second, &third].map(|(plan, _)| plan.contains("the windows"));
    assert_eq!(is_looked_up, [true, false, false]);
    assert!(first.1.rows() == second.1.rows());
}

#[test]
fn a_table_of_windows_that_overflows_gives_way_to_the_shuffle() {
    let (folder, query) = (
        tables(),
        "from t group by a_id window s = sum(a) aggregate sum(s)",
    );
    let (plan, ran) = with(
        &folder,
        query,
        Tuning {
            memory: 400_000,
            ..Tuning::default()
        },
    );
    assert!(plan.contains("the windows"), "{plan}");
    assert!(
        ran.rows()
            == with(&folder, "from t aggregate sum(a)", shuffled())
                .1
                .rows()
    );
    assert_eq!(ran.outcome.shuffles[0].key, "a_id");
}

#[test]
fn a_sample_with_no_shuffle_takes_the_same_rows() {
    let tuning = Tuning {
        memory: 2000,
        ..Tuning::default()
    };
    for query in [
        "from t sample 20",
        "from t where a > 10 union u sample 300 select k",
        "from t sample 9000 count",
    ] {
        assert_same(query, "numbers the rows", tuning.clone());
    }
}

#[test]
fn sides_that_are_sorted_for_a_range_join_lose_no_pair() {
    for on in [
        "a >= b and a < b + 9",
        "a <= b and a_id > b_id * 19",
        "k and a > b",
        "text(a) > text(b * 2000)",
    ] {
        for kind in ["", "left", "anti"] {
            let query = format!("from t {kind} join u on {on} aggregate count(), sum(a * a_id)");
            assert_same(&query, "looked up", shuffled());
        }
    }
}

#[test]
fn the_order_of_the_input_and_the_budget_never_change_a_window() {
    let query = "group by k order by t window a = lag(t), b = trailing(sum(t), t, 7), c = rank(), d = lead(t, 2)";
    let keys: [fn(u32) -> u32; 3] = [|_| 1, |t| t, |t| t % 5];
    for key in keys {
        let (mut times, mut results) = (Vec::from_iter(0..5000), Vec::new());
        for memory in [1 << 30, 60_000, 60_000] {
            let rows = String::from_iter(times.iter().map(|t| format!("{},{t}\n", key(*t))));
            let folder = Folder::with(&[("t.csv", &format!("k,t\n{rows}"))]);
            let mut request = folder.request(&format!("from 't.csv' {query}"));
            // With no sample no key is cut, and so a second pass has to do that.
            (request.tuning.memory, request.tuning.samples) = (memory, false);
            let ran = run(request).unwrap();
            let reducers = ran.outcome.shuffles[0].reducers.iter();
            assert_eq!(
                reducers.map(|it| it.second_passes).sum::<u64>() > 0,
                memory < 1 << 30
            );
            results.push(ran.results);
            match results.len() {
                1 => times.reverse(),
                _ => Rng::with_seed(1).shuffle(&mut times),
            }
        }
        assert!(results[0] == results[1] && results[0] == results[2]);
    }
}

#[test]
fn segments_are_sized_from_the_sample_and_behind_a_combiner_from_history() {
    let folder = tables();
    let history = Some(folder.0.path().join("history"));
    let tuning = Tuning {
        history,
        memory: 400_000,
        threads: 1,
        ..Tuning::default()
    };
    let profile = |query| {
        with(&folder, query, tuning.clone())
            .1
            .outcome
            .shuffles
            .remove(0)
    };
    let ordered = profile("from t group by a order by a_id");
    let segments: u64 = ordered.reducers.iter().map(|it| it.segments).sum();
    assert!(
        segments > 4 && ordered.segments_based_on == Basis::Sample,
        "{ordered:?}"
    );
    let [first, second] = [(); 2].map(|()| profile("from t count by k"));
    assert_eq!(
        [first.segments_based_on, second.segments_based_on],
        [Basis::Sample, Basis::History]
    );
    assert_eq!(second.distinct_keys, 301);
}

#[test]
fn a_frame_takes_no_more_of_the_budget_than_its_rows_and_a_state_for_each() {
    let text = |t: u32| {
        if t == 400 {
            "z".repeat(16_000)
        } else {
            format!("a{t}")
        }
    };
    let rows = String::from_iter((0..9000).map(|t| format!("{t},{}\n", text(t))));
    let folder = Folder::with(&[("t.csv", &format!("t,s\n{rows}"))]);
    for window in [
        "trailing(max(s), t, 500)",
        "trailing(avg(float(t)), t, 6000)",
    ] {
        let query = format!(
            "from 't.csv' group by g = 1 order by t window m = {window} aggregate count(m)"
        );
        let mut request = folder.request(&query);
        request.tuning.memory = 4 << 20;
        assert_eq!(run(request).unwrap().text(), "[9000]", "{window}");
    }
}

/// A table of 20,000 rows of 50 keys, whose column `t` has these values.
fn events(time: impl Fn(i64) -> String) -> String {
    let rows = (0..20_000).map(|at| format!("{},{},{at}\n", at * 7 % 50, time(at)));
    format!("k,t,id\n{}", String::from_iter(rows))
}

#[test]
fn history_shortens_the_order_of_sorted_input_and_any_other_input_gives_the_same_rows() {
    let strict = events(|at| at.to_string());
    let tied = events(|at| (at / 200).to_string());
    let one_late = events(|at| if at == 15_000 { 3 } else { at }.to_string());
    let one_null = events(|at| {
        if at == 9 {
            String::new()
        } else {
            at.to_string()
        }
    });
    let reversed = events(|at| (-at).to_string());
    let lag = "from t group by k order by t window before = lag(id) select id, before";
    let all_rows = "from t group by k order by t desc";
    for (query, checks) in [
        (lag, [true, true, true, false, true, false, true, false]),
        (
            all_rows,
            [true, false, true, false, true, false, true, false],
        ),
    ] {
        let folder = Folder::with(&[("u.csv", "k\n1"), ("w.csv", "k\n1")]);
        let remembering = Tuning {
            history: Some(folder.0.path().join("history")),
            ..Tuning::default()
        };
        let days = [
            &strict, &tied, &strict, &one_late, &strict, &one_null, &strict, &reversed,
        ];
        for (day, is_checked_next) in days.into_iter().zip(checks) {
            std::fs::write(folder.0.path().join("t.csv"), day).unwrap();
            let (_, plain) = with(&folder, query, Tuning::default());
            let (_, after_another_day) = with(&folder, query, remembering.clone());
            let (plan, again) = with(&folder, query, remembering.clone());
            assert!(after_another_day.rows() == plain.rows() && again.rows() == plain.rows());
            assert_eq!(plan.contains("t ascends"), is_checked_next, "{plan}");
        }
    }
}

#[test]
fn a_reduce_that_feeds_the_next_combiner_gives_the_rows_of_two_jobs() {
    let folder = tables();
    for query in [
        "from t group by k order by a window before = lag(a % 3) count by before",
        "from t count by k, a aggregate count(), median(a), count_distinct(k)",
        "from t count by a sort by count desc, a limit 7",
        "from t where false count by k aggregate count(), sum(count)",
        "from t order by a window r = rank() group by r % 10 aggregate sum(r)",
    ] {
        let apart = Tuning {
            combines: false,
            ..Tuning::default()
        };
        let (_, expected) = with(&folder, query, apart);
        for tuning in [Tuning::default(), shuffled()] {
            assert!(
                with(&folder, query, tuning).1.rows() == expected.rows(),
                "{query}"
            );
        }
    }
}

#[test]
fn the_quantiles_of_a_group_that_is_packed_are_exact() {
    let count = 300_001;
    let rows =
        (0..count).map(|at: i64| format!("{},{}\n", at * 7919 % count - 1000, at % 3000 / 2999));
    let folder = Folder::with(&[("t.csv", &format!("v,rare\n{}", String::from_iter(rows)))]);
    let quantiles =
        "aggregate a = quantile(v, 0), b = median(v), c = quantile(v, 0.99999), d = quantile(v, 1)";
    assert_eq!(
        folder.rows(&format!(
            "from 't.csv' {quantiles} select int(a), int(b), int(c), int(d)"
        )),
        "[-1000,149000,298997,299000]"
    );
    let by_group = format!("from 't.csv' group by rare {quantiles}");
    let [roomy, spilling] = [Tuning::default(), shuffled()].map(|tuning| {
        let mut request = folder.request(&by_group);
        request.tuning = Tuning {
            memory: tuning.memory.max(2 << 20),
            ..tuning
        };
        run(request).unwrap()
    });
    assert!(roomy.rows() == spilling.rows());
}
