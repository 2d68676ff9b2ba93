//! Joins are ordered by their cost, plans learn from history, and neither changes a result.

use crate::harness::{Folder, run};
use fastrand::Rng;
use mrql_compiler::Tuning;
use mrql_engine::Query;
use mrql_engine::Request;

const SOURCES: &str = "source sales = 'sales.csv' source shops = 'shops.csv' source towns = 'towns.csv' source items = 'items.csv'";

fn star() -> Folder {
    let mut rng = Rng::with_seed(3);
    let mut table = |header: &str, rows: u32, row: &dyn Fn(u32, &mut Rng) -> String| {
        (0..rows).fold(format!("{header}\n"), |text, at| {
            text + &row(at, &mut rng) + "\n"
        })
    };
    Folder::with(&[
        (
            "sales.csv",
            &table("sale,shop,item,note", 20_000, &|at, rng| {
                format!("{at},{},{},n{}", rng.u32(..6000), rng.u32(..60), at % 50)
            }),
        ),
        (
            "shops.csv",
            &table("shop,town,size", 6000, &|at, rng| {
                format!("{at},{},{}", rng.u32(..100), rng.u32(..9))
            }),
        ),
        (
            "towns.csv",
            &table("town,name", 100, &|at, _| format!("{at},t{at}")),
        ),
        (
            "items.csv",
            &table("item,kind", 100, &|at, _| {
                format!("{},k{}", at % 50, at % 7)
            }),
        ),
    ])
}

fn request(folder: &Folder, query: &str) -> Request {
    folder.request(&format!("{SOURCES}\n{query}"))
}

fn plan(request: Request) -> String {
    Query::new(request)
        .unwrap()
        .plan()
        .analyzed(&Default::default())
}

fn last_job(plan: &str) -> &str {
    plan.rsplit("\njob ").next().unwrap()
}

#[test]
fn the_smaller_side_is_built_whichever_is_written_first() {
    let folder = star();
    let plan = plan(request(
        &folder,
        "from shops where size == 1 join sales on shop count",
    ));
    assert!(
        last_job(&plan).contains("read     sales") && last_job(&plan).contains("join shops"),
        "{plan}"
    );
}

#[test]
fn a_limit_after_a_sort_does_not_fix_the_order_of_joins() {
    let plan = plan(request(
        &star(),
        "from towns where town == 7 join sales on town == sales.sale sort by note limit 3",
    ));
    assert!(plan.contains("join towns"), "{plan}");
}

#[test]
fn a_selective_join_is_done_first() {
    let folder = star();
    let plan = plan(request(
        &folder,
        "from sales join shops on shop join towns on town where name == 't7' count",
    ));
    assert!(
        plan.find("join towns").unwrap() < plan.find("join shops").unwrap(),
        "{plan}"
    );
}

/// A left join is never moved, and with a test for a match it gives the rows of an inner one.
#[test]
fn any_order_of_joins_gives_the_rows_of_the_order_written() {
    let (folder, mut rng) = (star(), Rng::with_seed(5));
    let starts = [
        "from towns JOIN shops on town KEEP(size) JOIN sales on shop KEEP(sale) JOIN items on item KEEP(kind)",
        "from sales JOIN items on item KEEP(kind) derive both = concat(kind, note) JOIN shops on shop KEEP(size) JOIN towns on concat('t', town) == towns.name KEEP(name)",
        "from items JOIN sales on item KEEP(sale) JOIN shops on shop KEEP(size) where size < item JOIN towns on town and concat('t', item) == towns.name KEEP(name)",
    ];
    let filters = [
        "name == 't7'",
        "sale < 300",
        "(name == 't7' and kind == 'k1') or (name == 't8' and size > 4)",
    ];
    for (start, filter) in starts
        .iter()
        .flat_map(|start| filters.map(|filter| (start, filter)))
    {
        let end = *rng
            .choice(&[
                "select sale, kind, name",
                "group by kind aggregate count(), sum(size)",
            ])
            .unwrap();
        let query = format!("{start} where {filter} {end}");
        let mut plain = query.replace("JOIN", "left join");
        let mut free = query.replace("JOIN", "join");
        for column in ["size", "sale", "kind", "name"] {
            plain = plain.replace(
                &format!("KEEP({column})"),
                &format!("where {column} is not null"),
            );
            free = free.replace(&format!("KEEP({column})"), "");
        }
        let expected = run(request(&folder, &plain)).unwrap().text();
        for memory in [1 << 30, 1 << 20] {
            let mut request = request(&folder, &free);
            request.tuning = Tuning {
                memory,
                history: Some(folder.0.path().join("history")),
                ..request.tuning
            };
            assert_eq!(run(request).unwrap().text(), expected, "{free}");
        }
    }
}

#[test]
fn the_second_run_plans_from_what_the_first_has_counted() {
    let folder = star();
    // No sample sees through the grouping, and the guess is that it leaves far fewer rows than it does.
    let query = "let all = from sales group by sale aggregate n = count()\nfrom shops join all on shop == all.sale count";
    let mut request = request(&folder, query);
    request.tuning.history = Some(folder.0.path().join("history"));
    let first = plan(request.clone());
    assert!(
        first.contains("join all") && first.contains("expected, a guess"),
        "{first}"
    );
    assert_eq!(run(request.clone()).unwrap().text(), "[6000]");
    let second = plan(request.clone());
    assert!(
        second.contains("join shops") && second.contains("about 20000 expected, from history"),
        "{second}"
    );
    assert_eq!(run(request).unwrap().text(), "[6000]");
}

#[test]
fn the_call_that_drops_most_rows_is_made_first() {
    let folder = star();
    let plan = plan(request(
        &folder,
        "from sales where contains(note, 'n') and ends_with(note, '49') count",
    ));
    assert!(
        plan.find("ends_with").unwrap() < plan.find("contains").unwrap(),
        "{plan}"
    );
}

#[test]
fn a_side_that_outgrows_its_estimate_is_shuffled_after_all() {
    let folder = star();
    let query = "let long = from towns derive text = concat(name, replace('aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa', 'a', 'bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb'))
        from shops left join long on town aggregate min(length(text))";
    let mut request = request(&folder, query);
    request.tuning.memory = 1 << 20;
    assert!(plan(request.clone()).contains("looked up"));
    let ran = run(request).unwrap();
    assert_eq!(
        (ran.text().as_str(), ran.outcome.shuffles.len()),
        ("[2002]", 2)
    );
}

#[test]
fn a_shuffled_join_shuffles_only_rows_that_may_match() {
    let numbers = |step: usize| {
        (0..40_000)
            .step_by(step)
            .fold("k\n".to_owned(), |text, at| text + &format!("{at}\n"))
    };
    let folder = Folder::with(&[("all.csv", &numbers(1)), ("some.csv", &numbers(4))]);
    for (query, count, most_shuffled) in [
        ("from all join some on k", 10_000, 22_000),
        ("from some left join all on k", 10_000, 22_000),
        ("from all left join some on k", 40_000, 50_000),
        ("from all anti join some on k", 30_000, 50_000),
    ] {
        let mut request = folder.request(&format!(
            "source all = 'all.csv' source some = 'some.csv' {query} count"
        ));
        request.tuning.memory = 512 << 10;
        let ran = run(request).unwrap();
        assert_eq!(ran.text(), format!("[{count}]"), "{query}");
        let shuffled: u64 = ran.outcome.shuffles[0]
            .reducers
            .iter()
            .map(|reducer| reducer.rows)
            .sum();
        assert!(
            (20_000..=most_shuffled).contains(&shuffled),
            "{query} shuffled {shuffled} rows"
        );
    }
}

#[test]
fn joins_before_a_limit_still_stream() {
    let query =
        "from sales join shops on shop join towns on town where name == 't7' select sale limit 3";
    let plan = plan(request(&star(), query));
    assert!(!plan.contains("shuffle"), "{plan}");
}

#[test]
fn a_join_hides_no_error_of_the_steps_before_it() {
    let folder = Folder::with(&[
        ("l.csv", "k,x\n1,1\n2,9223372036854775807\n"),
        ("r.csv", "k\n1\n"),
    ]);
    let ran =
        run(folder
            .request("source r = 'r.csv' from 'l.csv' where x + 1 > 0 semi join r on k count"));
    assert!(ran.err().unwrap().to_string().contains("overflow"));
}

#[test]
fn a_far_larger_right_side_gets_no_table_unless_that_would_show() {
    let rows = String::from_iter((0..300_000).map(|n| format!("{n},{}\n", n % 7)));
    let folder = Folder::with(&[
        ("few.csv", "k,x\n8,1\n-1,2\n3,3\n"),
        ("many.csv", &format!("k,v\n{rows}")),
    ]);
    let query =
        |rest: &str| format!("source many = 'many.csv' from 'few.csv' left join many on k {rest}");
    let is_hashed = |rest: &str| plan(folder.request(&query(rest))).contains("looked up");
    assert!(!is_hashed("select x, v"));
    assert_eq!(folder.rows(&query("select x, v")), "[1,1] [2,null] [3,3]");
    assert!(is_hashed("select x, v limit 2"));
    assert!(is_hashed("select x * v"));
}
