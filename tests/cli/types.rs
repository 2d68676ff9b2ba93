//! Text that is really a number or a date, and types that show late.

use crate::scratch::{Ended, Scratch};

/// Runs `query` on a CSV file whose column `x` has `values`.
fn on_column(values: &[&str], query: &str) -> Ended {
    let scratch = Scratch::new();
    scratch.write(
        "in.csv",
        format!(
            "x\n{}",
            values
                .iter()
                .map(|value| format!("\"{value}\"\n"))
                .collect::<String>()
        ),
    );
    scratch.query("run in.csv", query)
}

fn on_json(lines: &str, query: &str) -> Ended {
    let scratch = Scratch::new();
    scratch.write("in.jsonl", lines);
    scratch.query("run in.jsonl", query)
}

#[track_caller]
fn rows(ended: Ended) -> String {
    ended.silent().lines().skip(1).collect::<Vec<_>>().join(" ")
}

#[test]
fn amounts_are_numbers_to_a_query_that_orders_them() {
    for (values, expected) in [
        (&["1,200.50", "99"][..], "99.0 1200.5"),
        (&["1.200,50", "1.300"], "1200.5 1300.0"),
        (&["1\u{202f}200,50", "1 000", "7,5"], "7.5 1000.0 1200.5"),
        (&["1'200.50 CHF", "", "CHF 3"], "3.0 1200.5 \"\""),
        (
            &["$950.00", "($12.00)", "-$3", "$-4", "0", "N/A"],
            "-12.0 -4.0 -3.0 0.0 950.0 \"\"",
        ),
        (&["$1,200", "$950"], "950.0 1200.0"),
        (&["18,75 €", "2,00-"], "-2.0 18.75"),
        (&["₹12,34,567", "₹5"], "5.0 1234567.0"),
        (&["9%", "100 %", "12.345%"], "9.0 12.345 100.0"),
    ] {
        assert_eq!(
            rows(on_column(values, "sort by x select float(x)")),
            expected
        );
    }
}

#[test]
fn every_kind_of_computing_reads_an_amount() {
    for (query, expected) in [
        ("aggregate sum(x), max(x)", "1209.5,1200.5"),
        ("where x > 100 select -x", "-1200.5"),
        ("where x in [9] select round(x * 2)", "18.0"),
        ("derive y = x select z = y ?? 0", "1200.5 9.0"),
        ("group by k = 1 aggregate y = last(x) select y + 1", "10.0"),
    ] {
        assert_eq!(
            rows(on_column(&["$1,200.50", "$9"], query)),
            expected,
            "{query}"
        );
    }
}

#[test]
fn text_stays_text_unless_its_meaning_is_needed() {
    assert_eq!(
        rows(on_column(&["9%", "10%"], "where x != \"1%\" count by x")),
        "10%,1 9%,1"
    );
    for values in [
        ["CAD-12", "CAD-3"],
        ["192.168.100.200", "20.168.100.200"],
        ["+1 415 555 010", "+44 207 946"],
        ["007", "01"],
    ] {
        assert_eq!(rows(on_column(&values, "sort by x")), values.join(" "));
    }
    for (query, expected) in [
        ("sort by x", "9% 10%"),
        ("sort by text(x)", "10% 9%"),
        ("select x, x + 1, length(x)", "10%,11,3 9%,10,2"),
        ("count by x sort by x", "9%,1 10%,1"),
        ("select x * 2, least(x, x)", "20,10 18,9"),
    ] {
        assert_eq!(rows(on_column(&["10%", "9%"], query)), expected, "{query}");
    }
    for product in ["price * x", "price * (1 - x)", "(x ?? 0) / price"] {
        on_column(&["9%"], &format!("derive price = _line select {product}"))
            .said(2, &["float(x) / 100"]);
    }
    assert_eq!(
        rows(on_column(&["9%"], "select _line * (1 - float(x) / 100)")),
        "1.82"
    );
}

#[test]
fn amounts_that_read_in_two_ways_are_an_error_that_shows_both() {
    for (values, words) in [
        (["$5.00", "€7.00"], ["\"$5.00\"", "\"€7.00\""]),
        (["5%", "0.5"], ["\"5%\"", "\"0.5\""]),
        (["1,200.50", "1.200,50"], ["\"1,200.50\"", "\"1.200,50\""]),
    ] {
        on_column(&values, "aggregate sum(x)").said(2, &words);
        on_column(&values, "sort by x").said(2, &words);
    }
    on_column(&["1,200", "950"], "aggregate sum(x)").said(2, &["1200", "1.2"]);
    on_column(&["1,200", "950"], "sort by x").said(2, &["text(x)", "1200", "1.2"]);
    assert_eq!(
        rows(on_column(
            &["1,200", "950"],
            "from csv(decimal: \".\") sort by x"
        )),
        "950 \"1,200\""
    );
}

#[test]
fn a_late_amount_settles_the_point_or_shows_a_second_currency() {
    let with_last = |first, last| [vec![first; 20_000], vec![last]].concat();
    assert_eq!(
        rows(on_column(
            &with_last("1,000", "1,000.5"),
            "aggregate sum(x)"
        )),
        "20001000.5"
    );
    assert_eq!(
        rows(on_column(&with_last("1,000", "0,5"), "aggregate sum(x)")),
        "20000.5"
    );
    assert_eq!(
        rows(on_column(&with_last("1000", "$0.50"), "aggregate sum(x)")),
        "20000000.5"
    );
    on_column(&with_last("$10", "€1"), "aggregate sum(x)")
        .said(1, &["in.csv:20002", "\"$10\"", "\"€1\""]);
    on_column(&with_last("$10", "free"), "aggregate sum(x)").said(1, &["in.csv:20002", "free"]);
}

#[test]
fn json_strings_are_read_as_dates_amounts_and_tries() {
    let dates = "{\"d\":\"Jun 12 1998\"}\n{\"d\":\"Sep 30 1990\"}\n{\"d\":null}\n";
    assert_eq!(rows(on_json(dates, "limit 1")), "Jun 12 1998");
    assert_eq!(
        rows(on_json(dates, "aggregate max(d), min(year(d))")),
        "1998-06-12,1990"
    );
    assert_eq!(
        rows(on_json(dates, "where d < \"1995-01-01\"")),
        "Sep 30 1990"
    );
    on_json("{\"d\":\"3/2/2024\"}\n", "sort by d").said(2, &["date_format:"]);
    assert_eq!(
        rows(on_json(
            "{\"d\":\"3/2/2024\"}\n",
            "from jsonl(date_format: \"%d/%m/%Y\") select d + 0h"
        )),
        "2024-02-03T00:00:00Z"
    );
    assert_eq!(
        rows(on_json(
            "{\"x\":\"$1,200\"}\n{\"x\":1.125}\n",
            "aggregate sum(x)"
        )),
        "1201.125"
    );
    let tries = ["0.1, 0.2", "-", "1.0 : -", "2"]
        .map(|it| format!("{{\"upstream_header_time\":\"{it}\"}}\n"))
        .concat();
    assert_eq!(
        rows(on_json(&tries, "select upstream_header_time * 1")),
        "0.3 \"\" 1.0 2.0"
    );
}

#[test]
fn a_word_among_amounts_or_dates_sorts_last_and_fails_only_where_it_is_converted() {
    let prices = ["on request", "$10", "free", "$9", "$100"];
    for (query, expected) in [
        ("sort by x", "$9 $10 $100 free on request"),
        ("sort by x desc limit 3", "$100 $10 $9"),
        ("where starts_with(x, '$') aggregate sum(x)", "119"),
        (
            "count by x where starts_with(x, '$') aggregate sum(x)",
            "119",
        ),
        (
            "aggregate sum(try(x + 0)), sum(x ?? 1), sum(int(x) ?? 2)",
            "119,121,123",
        ),
    ] {
        assert_eq!(rows(on_column(&prices, query)), expected, "{query}");
    }
    on_column(&prices, "aggregate sum(x)").said(1, &["\"on request\"", "try("]);
    on_column(&["2 Mar 2024", "1 Apr 2024", "soon"], "aggregate max(x)").said(1, &["\"soon\""]);
    let late = [vec!["10"; 30_000], vec!["none", "9"]].concat();
    assert_eq!(rows(on_column(&late, "sort by x limit 2")), "9 10");
    assert_eq!(
        rows(on_column(
            &["2\u{a0}Mar\u{a0}2024 1:00\u{202f}PM"],
            "sort by x"
        )),
        "2024-03-02T13:00:00Z"
    );
}

#[test]
fn a_number_or_a_date_of_another_kind_than_its_column_is_named() {
    for values in [["1,200.50", "1e3"], ["1e3", "$5"]] {
        on_column(&values, "aggregate sum(x)").said(2, &["text because \"1e3\""]);
        on_column(&values, "sort by x").said(2, &["ordered as text", "\"1e3\""]);
    }
    assert_eq!(
        rows(on_column(
            &["1,200.50", "1e3"],
            "from csv(thousands: \",\") aggregate sum(x)"
        )),
        "2200.5"
    );
    on_column(&["1", "2", "2024-03-02"], "aggregate sum(x)").said(1, &["\"2024-03-02\""]);
    on_column(&["2024-03-02", "2024-03-03", "45353"], "aggregate min(x)").said(1, &["\"45353\""]);
    on_column(&["13/02/2024", "02/13/2024"], "sort by x").said(2, &["mostly dates", "02/13/2024"]);
}

#[test]
fn a_long_whole_number_among_fractions_is_rounded_only_on_request() {
    for (long, sum) in [
        ("9007199254740993", "9007199254790993.5"),
        ("-1234567890123456789", "-1234567890123406788.5"),
        ("9,007,199,254,740,993", "9007199254790993.5"),
    ] {
        let values = [vec![long], vec!["1"; 50_000], vec!["0.5"]].concat();
        assert_eq!(rows(on_column(&values, "aggregate sum(x)")), sum);
    }
    let strings = "{\"x\":\"9007199254740993\"}\n{\"x\":\"0.5\"}\n";
    assert_eq!(
        rows(on_json(strings, "aggregate max(x)")),
        "9007199254740993.0"
    );
    let lines = "{\"x\":N,\"o\":{\"x\":N},\"l\":[N],\"m\":[{\"x\":N}]}\n";
    let lines = lines.replace('N', "9007199254740993") + &lines.replace('N', "0.5");
    for query in [
        "select x",
        "select o.x",
        "explode l select l",
        "explode m select m.x",
    ] {
        assert_eq!(rows(on_json(&lines, query)), "9007199254740993.0 0.5");
    }
    let declared = r#"from jsonl(types: "o.x float, l list of float") select o.x, l"#;
    on_json(&lines, declared).silent();
    let scratch = Scratch::new();
    for (name, value) in [("a", "9007199254740993"), ("b", "0.5")] {
        scratch.write("in.csv", format!("x\n{value}\n"));
        scratch
            .query(&format!("run in.csv -o {name}.parquet"), "select x")
            .silent();
    }
    let both = |query| scratch.query("run a.parquet b.parquet", query);
    both("select x").said(1, &["rounded"]);
    both(r#"from parquet(types: "x float") select x"#).silent();
    on_column(
        &[
            "9007199254740994",
            "1.2345678901234567e18",
            "9007199254740993.5",
        ],
        "select x",
    )
    .silent();
    let values = ["9007199254740993", "0.5"];
    assert_eq!(
        rows(on_column(&values, "from csv(types: \"x text\")")),
        values.join(" ")
    );
    on_column(&values, "from csv(types: \"x float\")").silent();
}

#[test]
fn telephone_numbers_are_text_and_signed_numbers_are_not() {
    assert_eq!(
        rows(on_column(&["4155550100", "+14155550100"], "sort by x")),
        "+14155550100 4155550100"
    );
    assert_eq!(
        rows(on_column(&["+123456789", "-2"], "sort by x")),
        "-2 123456789"
    );
}

#[test]
fn a_limit_does_not_hide_a_late_type() {
    let with_last = |last| [vec!["1"; 100_000], vec![last]].concat();
    assert_eq!(rows(on_column(&with_last("0.5"), "limit 1")), "1.0");
    assert_eq!(
        rows(on_column(&with_last("a"), "limit 1 select upper(x)")),
        "1"
    );
}

#[test]
fn a_placeholder_among_amounts_is_missing() {
    let prices = ["$5", "NA", "$7"];
    assert_eq!(
        rows(on_column(&prices, "aggregate sum(x) / count(x)")),
        "6.0"
    );
    assert_eq!(rows(on_column(&prices, "where x is null")), "NA");
}

#[test]
fn local_times_in_json_strings_are_told_apart_by_their_order() {
    let lines = ["50", "05"].map(|it| format!("{{\"ts\":\"2026-10-25 02:{it}:00\"}}\n"));
    for time in ["time(ts)", "ts + 0h"] {
        let query = format!("from jsonl(timezone: 'Europe/Berlin') select {time}");
        assert_eq!(
            rows(on_json(&lines.concat(), &query)),
            "2026-10-25T00:50:00Z 2026-10-25T01:05:00Z"
        );
    }
}

#[test]
fn durations_are_ordered_and_added_as_such() {
    let took = ["1m2.5s", "950µs", "timeout", "310.4ms"];
    assert_eq!(
        rows(on_column(&took, "sort by x")),
        "950µs 310.4ms 1m2.5s timeout"
    );
    assert_eq!(
        rows(on_column(
            &took,
            "where x != 'timeout' where x > 1ms aggregate sum(x)"
        )),
        "62.8104"
    );
    assert_eq!(
        rows(on_column(&["09:05:00", "10:00:00"], "aggregate max(x)")),
        "10:00:00"
    );
}

#[test]
fn a_rollup_tells_a_null_key_from_a_subtotal() {
    let levels = on_column(
        &["a", "", "a"],
        "group by rollup(x) count select x, count, _level",
    );
    assert_eq!(rows(levels), "a,2,0 ,1,0 ,3,1");
}

#[test]
fn a_level_is_compared_by_its_severity_in_any_spelling() {
    let log = |levels: &[&str]| {
        String::from_iter(levels.iter().map(|it| format!("{{\"level\":{it}}}\n")))
    };
    let words = log(&["\"ERROR\"", "\"INFO\"", "\"Warning\"", "\"FATAL\""]);
    for (query, expected) in [
        ("where level == 'error'", "ERROR"),
        ("where level != 'ERR' and level >= 'warn'", "Warning FATAL"),
        ("where level in ['warn', 'info']", "INFO Warning"),
        (
            "derive l = level ?? 'info' where l > 'W' select l",
            "ERROR FATAL",
        ),
        (
            "param some = ['err', 'SEVERE'] where level in $some",
            "ERROR",
        ),
        ("sort by level", "INFO Warning ERROR FATAL"),
        ("aggregate min(level), max(level)", "INFO,FATAL"),
    ] {
        assert_eq!(rows(on_json(&words, query)), expected, "{query}");
    }
    let numbers = log(&["30", "50", "60"]);
    assert_eq!(
        rows(on_json(&numbers, "where level >= 'error' and level < 60")),
        "50"
    );
    let python = "{\"level\":40,\"levelname\":\"ERROR\"}\n";
    on_json(python, "where level == 'error'").said(2, &["cannot compare"]);
    let nested = "{\"log\":{\"level\":\"ERROR\"}}\n";
    assert_eq!(
        rows(on_json(nested, "where log.level >= 'warn' count")),
        "1"
    );
    let grades = log(&["\"F\"", "\"A\"", "\"D\""]);
    assert_eq!(rows(on_json(&grades, "sort by level")), "A D F");
    let medals = log(&["\"silver\"", "\"gold\""]);
    assert_eq!(
        rows(on_json(
            &medals,
            "where level > 'info' aggregate max(level)"
        )),
        "silver"
    );
    let odd = log(&["\"info\"", "\"audit\"", "\"warn\""]);
    assert_eq!(
        rows(on_json(&odd, "where level != 'info' sort by level")),
        "warn audit"
    );
    on_json(&odd, "where level > 'info'").said(1, &["\"audit\""]);
}

#[test]
fn a_json_value_is_compared_as_what_it_holds() {
    let cells = [r#"{""n"":5,""s"":""a""}"#, r#"{""n"":50.5,""s"":""b""}"#];
    for condition in [
        "j.n > 10",
        "j.s == 'b'",
        "j.s in ['b', 'c']",
        "j.n not in [5]",
    ] {
        let query = format!("derive j = parse_json(x) where {condition} select j.n");
        assert_eq!(rows(on_column(&cells, &query)), "50.5", "{condition}");
    }
}

#[test]
fn words_in_the_first_rows_do_not_hide_the_meaning_of_most() {
    let values = [vec!["pending"; 8_000], vec!["999"; 40_000], vec!["1499"]].concat();
    for (total, expected) in [("max", "1499"), ("sum", "39961499")] {
        let query = format!("where x != 'pending' aggregate {total}(x)");
        assert_eq!(rows(on_column(&values, &query)), expected);
    }
}

#[test]
fn constants_and_codes_are_compared_by_their_meaning() {
    for (values, query, expected) in [
        (["$20", "$1200", "NA"], "where x > '$100.50'", "$1200"),
        (["20ms", "1.5s", "3ms"], "where x > '100ms'", "1.5s"),
        (
            ["007", "011", "100"],
            "where x > 10 and x not in [100]",
            "011",
        ),
        (
            ["$20", "NA", "$3"],
            "select y = x ?? 'none' sort by y",
            "$3 $20 none",
        ),
    ] {
        assert_eq!(rows(on_column(&values, query)), expected, "{query}");
    }
}

#[test]
fn numbers_in_json_strings_are_ordered_as_numbers_unless_they_are_codes() {
    let lines = |ids: [&str; 3]| ids.map(|id| format!("{{\"id\":\"{id}\"}}\n")).concat();
    assert_eq!(
        rows(on_json(&lines(["10", "9", "100"]), "sort by id")),
        "9 10 100"
    );
    assert_eq!(
        rows(on_json(&lines(["10", "9", "010"]), "sort by id")),
        "010 10 9"
    );
}

#[test]
fn a_window_and_a_union_take_the_meaning_of_text() {
    let scratch = Scratch::new();
    let times = ["10:09", "9:00", "10:00"].map(|it| format!("{{\"at\":\"2 Mar 2024 {it}\"}}\n"));
    scratch.write("in.jsonl", times.concat());
    let window =
        "sort by at window n = trailing(count(), at, 30m), gap = at - lag(at) select n, gap";
    assert_eq!(
        rows(scratch.query("run in.jsonl", window)),
        "1, 1,3600 2,540"
    );
    scratch.write("a.csv", "x\n$5\n");
    scratch.write("b.csv", "x\n$0.50\n");
    scratch.write("c.csv", "x\n€1\n");
    let total = "from 'a.csv' union other aggregate sum(x)";
    assert_eq!(rows(scratch.query("run --input other=b.csv", total)), "5.5");
    scratch
        .query("run --input other=c.csv", total)
        .said(2, &["spell their values differently"]);
}

#[test]
fn a_run_reads_as_far_as_it_takes_to_decide_and_explain_does_not() {
    let scratch = Scratch::new();
    let early = format!("01/02/2024,1.10,{}\n", "x".repeat(1000)).repeat(18_000);
    scratch.write(
        "in.csv",
        format!("day,version,pad\n{early}13/02/2024,2.0-beta,x\n"),
    );
    let first = scratch.query("run in.csv", "select day, version limit 1");
    assert_eq!(rows(first), "2024-02-01,1.10");
    // Only a column that is still text can be matched.
    let matching = "where contains(day, '/') count";
    scratch.query("explain in.csv", matching).silent();
    scratch.query("run in.csv", matching).said(2, &["not date"]);
}

#[test]
fn late_keys_of_several_files_come_in_input_order_on_any_threads() {
    let scratch = Scratch::new();
    let rows = |count: usize| "{\"id\":1}\n".repeat(count);
    scratch.write(
        "a.jsonl",
        format!("{}{{\"id\":2,\"alpha\":1}}\n", rows(200_000)),
    );
    scratch.write(
        "b.jsonl",
        format!("{}{{\"id\":3,\"beta\":1}}\n{}", rows(1000), rows(200_000)),
    );
    for threads in [1, 2] {
        let printed = scratch
            .query(
                &format!("run a.jsonl b.jsonl -j {threads}"),
                "sort by id desc limit 1",
            )
            .silent();
        assert_eq!(printed, "id,alpha,beta\n3,,1\n");
    }
}

/// The rows that `query` gives for a column `took`, whose bytes are ordered otherwise than its durations.
fn on_durations(query: &str) -> Ended {
    let scratch = Scratch::new();
    scratch.write("in.csv", "n,took\n1,950µs\n2,1m2.5s\n3,3s\n");
    scratch.query("run in.csv", query)
}

#[test]
fn text_keeps_its_meaning_in_lists_and_windows() {
    for (query, expected) in [
        (
            "aggregate all = collect(took) explode x = all sort by x select x",
            "x\n950µs\n3s\n1m2.5s\n",
        ),
        (
            "aggregate x = collect(took)[0] < collect(took)[1]",
            "x\ntrue\n",
        ),
        (
            "explode x = [took] sort by x select x",
            "x\n950µs\n3s\n1m2.5s\n",
        ),
        (
            "group by n aggregate all = collect(took) sort by all select n",
            "n\n1\n3\n2\n",
        ),
        (
            "window x = running(last(took)) sort by x select n",
            "n\n1\n3\n2\n",
        ),
        (
            "window x = lag(took) ?? took sort by x desc limit 1 select n",
            "n\n3\n",
        ),
    ] {
        assert_eq!(on_durations(query).silent(), expected, "{query}");
    }
}

#[test]
fn text_keeps_its_meaning_in_the_state_of_a_reducer() {
    let with = |start: &str, step: &str, merge: &str, value: &str| {
        on_durations(&format!(
            "reducer longest(x) {{ state best = {start} step best = {step} {merge} result best }}
            from csv() aggregate x = longest({value}) select ok = x == 62.5s"
        ))
    };
    let choice = "if best is null or x > best then x else best";
    let merge = "merge best = if best is null or other.best > best then other.best else best";
    for (start, step, merge, value) in [
        ("null", choice, "", "took"),
        ("null", choice, merge, "took"),
        ("null", choice, "", "if n > 0 then took else null"),
        ("'0s'", choice, "", "took"),
        ("null", "greatest(best, x)", "", "took"),
    ] {
        let ended = with(start, step, merge, value);
        assert_eq!(
            ended.silent(),
            "ok\ntrue\n",
            "{start}, {step}, {merge}, {value}"
        );
    }
    for step in [choice, "greatest(best, x)"] {
        with("''", step, "", "took").said(2, &["start it as `null`"]);
    }
}
