//! Ranks, frames and statistics at the edges that random queries do not reach.

use crate::harness::{Folder, run};
use mrql_engine::Query;

fn folder() -> Folder {
    Folder::with(&[("one.csv", "one\n1\n"), ("t.csv", "k,t,x\na,1,5\n")])
}

/// The rows that `stages` give for a column `x` of these `values`.
fn rows(values: &str, stages: &str) -> String {
    folder().rows(&format!("from 'one.csv' explode x = {values} {stages}"))
}

#[test]
fn each_lowered_function_has_a_plan() {
    let folder = folder();
    let plans = [
        "aggregate depth = funnel(t, 5, x == 1, x == 2)",
        "aggregate q = quantile(x, [0.5, 0.9]), p90 = quantile(x, 0.9)",
        "window q = trailing(quantile(x, [0.5, 0.9]), 3) select q",
        "window p = percent_rank() select p",
        "window part = ntile(4) select part",
        "window before = lag(x, t, 7) select before",
    ]
    .map(|body| {
        let query = format!("from 't.csv' group by k order by t {body}");
        let opened = Query::new(folder.request(&query)).unwrap();
        format!("{query}\n{}", opened.plan())
    });
    insta::assert_snapshot!(plans.join("\n"));
}

#[test]
fn wrong_arguments_are_explained() {
    let folder = folder();
    for (body, expected) in [
        ("window y = ntile(0)", "1 or more"),
        ("window y = ntile(x)", "a constant"),
        ("window y = trailing(sum(x), t)", "a time and a width"),
        ("window y = trailing(sum(x), 5m)", "a time and a width"),
        ("window y = trailing()", "2 or 3 arguments"),
        ("window y = lag(x, t, 1)", "in the order of `t`"),
        ("sort by t window y = lag(x, t, 0)", "above zero"),
        ("window y = lag()", "1 to 3 arguments"),
        ("aggregate y = top(x, 0)", "1 or more"),
        ("aggregate y = quantile(x, [])", "from 0 to 1"),
        ("aggregate y = quantile(x, [0.5, 2])", "from 0 to 1"),
        ("aggregate y = quantile(x, [0.5, null])", "from 0 to 1"),
        ("aggregate y = quantile(x, [t])", "a constant"),
    ] {
        let error = run(folder.request(&format!("from 't.csv' {body}"))).err();
        let message = error.expect(body).to_string();
        assert!(message.contains(expected), "{body}: {message}");
    }
}

#[test]
fn no_values_give_null() {
    let all = "aggregate a = top(x, 2), b = collect_distinct(x), c = quantile(x, [0.5]), d = mad(x), e = slope(x, x)";
    for (values, filter) in [("[1]", "where x > 1"), ("[null, null]", "")] {
        assert_eq!(
            rows(values, &format!("{filter} {all}")),
            "[null,null,null,null,null]"
        );
    }
}

#[test]
fn durations_decimals_and_infinities_keep_their_meaning() {
    let spread = "aggregate a = mad(x) == 2s, b = quantile(x, [0, 0.5]) == [1s, 3s]";
    assert_eq!(rows("[1s, 3s, 1h]", spread), "[true,true]");
    let slopes = "aggregate a = slope(x * 0.25, x), b = slope(int(x * 30), x), c = slope(x, 1)";
    assert_eq!(rows("[0.1, 0.2, 0.7]", slopes), "[0.25,30.0,null]");
    let far = "aggregate a = slope(3 * x, x + 1000000000000000000)";
    assert_eq!(rows("[1, 2, 7]", far), "[3.0]");
    let infinite = "[1, float('inf'), float('inf')]";
    assert_eq!(
        rows(infinite, "aggregate a = mad(x), b = slope(x, x)"),
        "[0.0,null]"
    );
    let approximate =
        "aggregate q = approx_quantile(x, [0, 1]) select a = round(q[0]), b = round(q[1])";
    assert_eq!(rows("[10, 20]", approximate), "[10.0,20.0]");
}

#[test]
fn a_query_may_define_top_for_itself() {
    let own = "reducer top(x) { state best = 0 step best = greatest(best, x) result best }";
    assert_eq!(
        folder().rows(&format!("{own} from 't.csv' aggregate y = top(x)")),
        "[5]"
    );
}

#[test]
fn a_group_that_leaves_memory_has_the_same_statistics() {
    let lines = (0..20_000).map(|row| format!("{}\n", row * row % 9001 - 4000));
    let folder = Folder::with(&[("t.csv", &format!("x\n{}", String::from_iter(lines)))]);
    for call in ["mad(x)", "top(x, 5)", "collect_distinct(x)"] {
        let query = format!("from 't.csv' aggregate y = {call}");
        let mut request = folder.request(&query);
        request.tuning.memory = 400 << 10;
        assert_eq!(run(request).unwrap().text(), folder.rows(&query));
    }
}

#[test]
fn lag_finds_the_row_that_subtraction_names_where_the_clocks_change() {
    let hours = (0..400).flat_map(|step| {
        ["2024-03-29T00:00:00Z", "2024-10-25T00:00:00Z"].map(|start| {
            let start: jiff::Timestamp = start.parse().unwrap();
            format!("{}\n", start + jiff::SignedDuration::from_mins(15 * step))
        })
    });
    let folder = Folder::with(&[("t.csv", &format!("t\n{}", String::from_iter(hours)))]);
    for (time, width) in [
        ("t", "1d"),
        ("t", "24h"),
        ("date(t)", "2d"),
        ("date(t)", "24h"),
    ] {
        let [lagged, joined] = [
            format!("sort by at window y = lag(t, at, {width})"),
            format!("derive wanted = time(at - {width}) left join ends on wanted"),
        ]
        .map(|stages| {
            let mut request = folder.request(&format!(
                "let times = from 't.csv' derive at = {time}
                 let ends = from times group by wanted = time(at) aggregate y = max(t)
                 from times {stages} sort by t select t, y"
            ));
            request.environment.timezone = Some("Europe/Berlin".into());
            run(request).unwrap().text()
        });
        assert_eq!(lagged, joined, "{time} - {width}");
    }
}

#[test]
fn windows_go_on_across_the_pieces_of_a_hot_key() {
    let lines = (0..3000).map(|row| format!("{},{},{}\n", row % 50 / 49, row * 7 % 45, row % 31));
    let folder = Folder::with(&[("t.csv", &format!("k,t,x\n{}", String::from_iter(lines)))]);
    let query = "from 't.csv' group by k order by t
        window a = dense_rank(), b = percent_rank(), c = ntile(7), d = lag(x, t, 1), e = lag(x, t, 20),
            f = trailing(sum(x), 1000), g = trailing(mad(x), 4), h = trailing(top(x, 2), 700), i = trailing(count(), 1)";
    let [whole, split] = [1, 11].map(|reducers| {
        let mut request = folder.request(query);
        request.tuning.reducers = Some(reducers);
        run(request).unwrap()
    });
    assert!(
        split
            .outcome
            .shuffles
            .iter()
            .any(|it| !it.split_keys.is_empty())
    );
    assert_eq!(split.rows(), whole.rows());
}
