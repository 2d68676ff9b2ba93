//! What queries mean, where the random ones do not reach.

use crate::harness::{Folder, run};
use mrql_engine::Query;

fn value(expression: &str) -> String {
    let rows = Folder::with(&[("one.csv", "one\n1\n")])
        .rows(&format!("from 'one.csv' select x = {expression}"));
    rows[1..rows.len() - 1].to_owned()
}

/// Enough rows that the types are guessed before the last one.
fn with_late(line: &str, early: &str) -> String {
    format!("{}{line}\n", format!("{early}\n").repeat(40_000))
}

#[test]
fn times_and_durations_compute() {
    for (expression, wanted) in [
        ("date('2024-03-02') - date('2024-02-28')", "259200"),
        ("date('2024-03-02') + 90m", r#""2024-03-02T01:30:00Z""#),
        ("time('2024-03-02 10:00') - '2024-03-02'", "36000"),
        ("date('2024-03-02') < '2024-03-02 00:01'", "true"),
        ("date('2024-03-02') in ['2024-03-01', '2024-03-02']", "true"),
        ("1h / 30m * one", "2.0"),
        ("1h / (7 * one) == 514285714us", "true"),
        ("[1.5 * 1s, 1h % 25m, -1s]", "[1.5,600,-1]"),
        ("[7 // -2, -7 % 2, one // 0]", "[-4,1,null]"),
    ] {
        assert_eq!(
            value(expression).trim_end_matches(".0"),
            wanted.trim_end_matches(".0"),
            "{expression}"
        );
    }
}

#[test]
fn a_long_list_is_searched_like_a_short_one() {
    let list = (2..100)
        .map(|n| n.to_string())
        .collect::<Vec<_>>()
        .join(", ");
    assert_eq!(
        value(&format!(
            "[one in [{list}], one + 1 in [{list}], one in [{list}, null], one not in [{list}]]"
        )),
        "[false,true,null,true]"
    );
}

#[test]
fn only_what_is_needed_is_evaluated() {
    assert_eq!(
        value("if one == 1 then 5 else 9223372036854775807 + 1"),
        "5"
    );
    assert_eq!(value("one == 1 or one + 9223372036854775807 > 0"), "true");
    let nothing = "from 'one.csv' group by one take 0 where one + 9223372036854775807 > 0";
    assert_eq!(Folder::with(&[("one.csv", "one\n1\n")]).rows(nothing), "");
}

#[test]
fn whole_numbers_add_exactly_and_only_a_total_overflows() {
    let folder = Folder::with(&[(
        "n.csv",
        "n\n9223372036854775807\n9223372036854775807\n-9223372036854775807\n-7\n",
    )]);
    assert_eq!(
        folder.rows("from 'n.csv' aggregate sum(n)"),
        "[9223372036854775800]"
    );
    let error = run(folder.request("from 'n.csv' where n > 0 aggregate sum(n)"))
        .err()
        .unwrap();
    assert_eq!(error.to_string(), "integer overflow in `sum(n)`");
}

#[test]
fn deviations_merge_and_durations_aggregate() {
    let rows: String = (0..3000)
        .map(|n| format!("{}\n", 1_000_000_000 + n % 3))
        .collect();
    let folder = Folder::with(&[("n.csv", &format!("n\n{rows}"))]);
    let query = "from 'n.csv' derive d = (n % 10) * 1s aggregate a = round(stddev(n), 6), b = avg(d) == 1s, c = median(d) == 1s, e = approx_distinct(n)";
    for combines in [true, false] {
        let mut request = folder.request(query);
        (request.tuning.reducers, request.tuning.combines) = (Some(7), combines);
        assert_eq!(run(request).unwrap().text(), "[0.816633,true,true,3]");
    }
}

#[test]
fn items_are_named_after_what_they_hold() {
    let folder = Folder::with(&[("e.jsonl", r#"{"User": {"id": 1}, "ms": 2}"#)]);
    let ran = run(folder.request(
        "from 'e.jsonl' group by user.id aggregate count(), max(MS), quantile(ms, 0.5), count + 1",
    ))
    .unwrap();
    assert_eq!(
        ran.names,
        [
            "User.id",
            "count",
            "max_ms",
            "quantile(ms, 0.5)",
            "count + 1"
        ]
    );
}

#[test]
fn a_join_names_its_columns_and_a_union_matches_them() {
    let folder = Folder::with(&[("a.csv", "k,v\n1,2\n"), ("b.csv", "v,k,w\n0.5,1,x\n")]);
    let sources = "source a = csv('a.csv') source b = csv('b.csv')";
    let joined = run(folder.request(&format!("{sources} from a join b on k"))).unwrap();
    assert_eq!(
        (joined.names.join(" "), joined.text()),
        ("k v b.v w".into(), r#"[1,2,0.5,"x"]"#.into())
    );
    assert_eq!(
        folder.rows(&format!(
            "{sources} from a join b on b.k == a.k select a.v, b.w, b.k"
        )),
        r#"[2,"x",1]"#
    );
    assert_eq!(
        folder.rows(&format!(
            "{sources} from a join a on k == a.v - 1 select k, a.v"
        )),
        "[1,2]"
    );
    assert_eq!(
        folder.rows(&format!("{sources} from a union b")),
        r#"[1,2.0,null] [1,0.5,"x"]"#
    );
}

#[test]
fn a_late_value_widens_its_column_for_every_row() {
    let folder = Folder::with(&[
        ("n.csv", &format!("n\n{}", with_late("1.5", "1"))),
        ("t.csv", &format!("n\n{}", with_late("A1", "1"))),
    ]);
    assert_eq!(
        folder.rows("from 'n.csv' count by n"),
        "[1.0,40000] [1.5,1]"
    );
    assert_eq!(folder.rows("from 't.csv' where n == 'A1' count"), "[1]");
    let error = run(folder.request("from 't.csv' aggregate sum(n)"))
        .err()
        .unwrap();
    assert!(error.to_string().contains("t.csv:40002"), "{error}");
}

#[test]
fn a_key_counts_even_if_it_first_appears_last() {
    let folder = Folder::with(&[(
        "e.jsonl",
        &with_late(r#"{"a": 2, "b": {"c": "x"}, "d.e": 5}"#, r#"{"a": 1}"#),
    )]);
    let ran = run(folder.request("from 'e.jsonl' aggregate max(b.c), sum(d.e)")).unwrap();
    assert_eq!(
        (ran.text().as_str(), ran.outcome.notes.len()),
        (r#"["x",5]"#, 0)
    );
    assert_eq!(
        folder.rows("from 'e.jsonl' where a == 2"),
        r#"[2,{"c":"x"},5]"#
    );
}

#[test]
fn a_limit_reads_no_further_than_it_must() {
    let folder = Folder::with(&[(
        "n.csv",
        &format!("n,m\n{}", with_late("too,many,fields", "1,1234567890")),
    )]);
    let ran = run(folder.request("from 'n.csv' limit 2 select n")).unwrap();
    assert!(ran.text() == "[1] [1]" && ran.outcome.rows_read < 40_000);
    assert!(run(folder.request("from 'n.csv' limit 40001")).is_err());
}

#[test]
fn parameters_are_read_as_their_defaults_type() {
    let folder = Folder::with(&[("one.csv", "one\n1\n")]);
    let with = |name: &str, value: &str| {
        let mut request = folder.request(
            "param n = 1 param gap = 1m param s = 'a' param l = [1] from 'one.csv' select $n, $gap == 90s, $s, $l",
        );
        request.script.parameters.push((name.into(), value.into()));
        run(request).map(|ran| ran.text())
    };
    assert_eq!(with("gap", "1.5m").unwrap(), r#"[1,true,"a",[1]]"#);
    assert_eq!(with("s", "' or 1").unwrap(), r#"[1,false,"' or 1",[1]]"#);
    assert_eq!(with("l", "[2, 3]").unwrap(), r#"[1,false,"a",[2,3]]"#);
    assert!(
        with("n", "1 + 1").is_err_and(|error| error.is_usage())
            && with("m", "1").is_err_and(|error| error.is_usage())
    );
}

#[test]
fn several_results_read_their_source_once() {
    let folder = Folder::with(&[("t.csv", "k,v\na,1\nb,2\na,3\n")]);
    let request = folder.request(
        "source t = csv('t.csv') from t where v > 1 from t count by k into 'x' from t aggregate sum(v) into 'y'",
    );
    assert_eq!(
        Query::new(request.clone())
            .unwrap()
            .plan()
            .to_string()
            .matches("in one scan with job 1")
            .count(),
        2
    );
    let ran = run(request).unwrap();
    assert_eq!(
        (
            ran.results.iter().map(Vec::len).collect::<Vec<_>>(),
            ran.text()
        ),
        (vec![2, 1, 2], r#"["b",2] ["a",3]"#.into())
    );
}

#[test]
fn a_side_that_outgrows_its_guess_is_shuffled_instead() {
    let folder = Folder::with(&[("t.csv", "k\n1\n")]);
    let many = format!(
        "[{}]",
        (0..200)
            .map(|n| n.to_string())
            .collect::<Vec<_>>()
            .join(",")
    );
    let mut request = folder.request(&format!(
        "let big = from 't.csv' explode a = {many} explode b = {many} from 't.csv' join big on k aggregate sum(a + b)"
    ));
    request.tuning.memory = 2 << 20;
    let ran = run(request).unwrap();
    assert_eq!(
        (ran.text().as_str(), ran.outcome.shuffles.len()),
        ("[7960000]", 2)
    );
}

#[test]
fn a_list_that_cannot_fit_is_named() {
    let folder = Folder::with(&[("n.csv", &format!("n\n{}", with_late("2", "1234567")))]);
    let mut request = folder.request("from 'n.csv' aggregate collect(n)");
    request.tuning.memory = 256 << 10;
    assert!(run(request).is_err_and(|error| {
        error
            .to_string()
            .contains("`collect(n)` does not fit in memory")
    }));
}

#[test]
fn a_column_of_nulls_fits_any_use_after_a_function_too() {
    let folder = Folder::with(&[("t.csv", "id,start,end\n1,,\n")]);
    let rows =
        |stage: &str| folder.rows(&format!("from 't.csv' derive took = end - start {stage}"));
    assert_eq!(
        rows(
            "aggregate seconds(sum(took)), avg(took) / 1m, median(took) > 1m, stddev(took) > 1m, sum(took) ?? 0"
        ),
        "[null,null,null,null,0]"
    );
    assert_eq!(
        rows("select abs(took) > 1m, bin(took, 1h) > 1h, bin(took, 5) + 1"),
        "[null,null,null]"
    );
    assert_eq!(
        rows("window a = seconds(running_sum(took)), b = quantile(took, 0.9) / 1s select a, b"),
        "[null,null]"
    );
}

#[test]
fn a_state_that_starts_as_null_may_pass_through_a_function() {
    let folder = Folder::with(&[("t.csv", "day\n2024-03-03\n2024-03-01\n2024-03-02\n")]);
    let reducer = "reducer travel(t) {
        state last = null, total = 0s step total = total + abs(t - last) ?? 0s, last = t result total / 1d }";
    assert_eq!(
        folder.rows(&format!("{reducer} from 't.csv' aggregate travel(day)")),
        "[3.0]"
    );
}

#[test]
fn a_hidden_key_keeps_its_value_in_rows_without_a_match() {
    let line =
        |url| format!("192.0.2.1 - - [02/Mar/2024:10:00:00 +0000] \"GET {url} HTTP/1.1\" 200 5\n");
    let folder = Folder::with(&[
        ("a.log", &(line("/a?q") + &line("/b"))),
        ("p.csv", "path,title\n/a,A\n"),
    ]);
    let rows = |stages: &str| {
        folder.rows(&format!(
            "source pages = csv('p.csv') from 'a.log' {stages}"
        ))
    };
    for on in ["path", "path == pages.path", "pages.path == lower(path)"] {
        assert_eq!(
            rows(&format!(
                "left join pages on {on} select path, pages.path, title"
            )),
            r#"["/a","/a","A"] ["/b",null,null]"#
        );
        assert_eq!(
            rows(&format!("anti join pages on {on} select path")),
            r#"["/b"]"#
        );
    }
}

#[test]
fn a_late_key_keeps_its_name_in_a_join() {
    let events = with_late(r#"{"k": 1, "cost": 5}"#, r#"{"k": 1}"#);
    let folder = Folder::with(&[("e.jsonl", &events), ("p.csv", "k,cost\n1,2\n")]);
    let joined = "source p = csv('p.csv') from 'e.jsonl' join p on k";
    assert_eq!(
        folder.rows(&format!(
            "{joined} aggregate a = sum(cost), b = sum(p.cost)"
        )),
        "[5,80002]"
    );
}

#[test]
fn the_keys_of_objects_keep_their_types_in_a_union() {
    let folder = Folder::with(&[
        ("a.jsonl", r#"{"u": {"n": 1, "odd": 1}, "l": [{"n": 1}]}"#),
        (
            "b.jsonl",
            r#"{"u": {"n": 2.5, "odd": [2], "more": "x"}, "l": [{"n": 2, "m": 3}]}"#,
        ),
    ]);
    assert_eq!(
        folder.rows("source b = jsonl('b.jsonl') from 'a.jsonl' union b select u.n * 2, u.more, u.odd, l[0].n + 1"),
        r#"[2.0,null,1,2] [5.0,"x",[2],3]"#
    );
}

#[test]
fn dotted_keys_and_meanings_hold_across_a_union() {
    let folder = Folder::with(&[
        ("a.jsonl", r#"{"u.size": "9"}"#),
        ("b.jsonl", r#"{"u": {"size": "10"}}"#),
    ]);
    let both = "source b = jsonl('b.jsonl') from 'a.jsonl' union b";
    assert_eq!(
        folder.rows(&format!("{both} sort by u.size select u.size, u.size + 1")),
        r#"["9",10] ["10",11]"#
    );
}

#[test]
fn a_constant_list_of_text_beside_a_date_is_read_as_dates() {
    let folder = Folder::with(&[("t.csv", "day\n2024-03-01\n2024-03-02\n")]);
    assert_eq!(
        folder.rows("param days = ['2024-03-02'] from 't.csv' select day in $days"),
        "[false] [true]"
    );
}

#[test]
fn hundreds_of_columns_are_computed_like_a_few() {
    let folder = Folder::with(&[("t.csv", "v\n1\n2\n3\n")]);
    let list = |item: fn(i64) -> String| (0..200).map(item).collect::<Vec<_>>().join(",");
    let derived = format!(
        "from 't.csv' derive {} where c199 != 201",
        list(|n| format!("c{n} = v + {n}"))
    );
    assert_eq!(
        folder.rows(&derived),
        format!(
            "[1,{}] [3,{}]",
            list(|n| (n + 1).to_string()),
            list(|n| (n + 3).to_string())
        )
    );
    assert_eq!(
        folder.rows(&format!(
            "{derived} aggregate {}",
            list(|n| format!("sum(c{n})"))
        )),
        format!("[{}]", list(|n| (2 * n + 4).to_string()))
    );
}

#[test]
fn a_constant_where_sql_would_mean_a_column_is_warned_of() {
    let folder = Folder::with(&[("t.csv", "Unit Price\n1\n")]);
    let warnings = |stage: &str| -> Vec<String> {
        let notes = run(folder.request(&format!("from 't.csv' {stage}")))
            .unwrap()
            .outcome
            .notes;
        notes.into_iter().map(|note| note.message).collect()
    };
    for stage in [
        "select 'Unit Price'",
        "where 'Unit Price' == '1'",
        "count by 'Unit Price'",
        "aggregate max('Unit Price')",
    ] {
        assert_eq!(warnings(stage), ["this is text, not a column"], "{stage}");
    }
    assert_eq!(
        warnings("group by 1 count"),
        ["a constant key puts all rows in one group"]
    );
    assert!(warnings("group by all = 1, label = 'Unit Price' count").is_empty());
}

#[test]
fn a_decimal_on_the_edge_of_a_bin_starts_that_bin() {
    assert_eq!(
        value(
            "[bin(0.3, 0.1), bin(0.39, 0.1), bin(-0.31, 0.1), bin(0.29, 0.01), bin(1.15, 0.05), bin(7.6, 2.5)]"
        ),
        "[0.3,0.3,-0.4,0.29,1.15,7.5]"
    );
}

#[test]
fn a_window_that_cannot_fit_is_named() {
    let folder = Folder::with(&[("n.csv", &format!("n\n{}", with_late("2", "1234567")))]);
    for call in [
        "lag(n, 39000)",
        "lead(n, 39000)",
        "running(count_distinct(_line))",
    ] {
        let mut request = folder.request(&format!("from 'n.csv' window x = {call}"));
        (request.tuning.memory, request.tuning.reducers) = (256 << 10, Some(1));
        assert!(
            run(request).is_err_and(|error| error
                .to_string()
                .contains(&format!("`{call}` has to remember"))),
            "{call}"
        );
    }
}
