//! The parser, through its public surface: what parses to what, and every kind of error as users see it.

use miette::{GraphicalReportHandler, GraphicalTheme, Report};
use mrql_compiler::syntax::*;
use mrql_values::Constant;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// An expression with every operation in parentheses.
fn shape(expr: &Expr) -> String {
    let all = |exprs: &[Expr]| exprs.iter().map(shape).collect::<Vec<_>>().join(", ");
    match &expr.kind {
        ExprKind::Literal(Constant::Int(number)) => number.to_string(),
        ExprKind::Literal(other) => format!("{other:?}"),
        ExprKind::Name(name) => name.clone(),
        ExprKind::Param(name) => format!("${name}"),
        ExprKind::List(items) => format!("[{}]", all(items)),
        ExprKind::Field { base, name } => format!("{}.{}", shape(base), name.text),
        ExprKind::Index { base, index } => format!("{}[{}]", shape(base), shape(index)),
        ExprKind::Slice(parts) => format!("slice({})", all(&**parts)),
        ExprKind::Call { name, arguments } => format!("{}({})", name.text, all(arguments)),
        ExprKind::Unary { op, operand } => format!("({op:?} {})", shape(operand)),
        ExprKind::Binary { op, left, right } => format!("({} {op} {})", shape(left), shape(right)),
        ExprKind::In { value, list } => format!("({} in {})", shape(value), shape(list)),
        ExprKind::If {
            condition,
            then,
            otherwise,
        } => {
            format!(
                "(if {} then {} else {})",
                shape(condition),
                shape(then),
                shape(otherwise)
            )
        }
    }
}

fn pipelines(text: &str) -> Vec<Pipeline> {
    let pipeline = |statement: Statement| match statement.kind {
        StatementKind::Result { pipeline, .. } | StatementKind::Let { pipeline, .. } => {
            Some(pipeline)
        }
        _ => None,
    };
    parse(text)
        .unwrap()
        .statements
        .into_iter()
        .filter_map(pipeline)
        .collect()
}

fn stages(text: &str) -> Vec<&str> {
    pipelines(text)
        .iter()
        .flat_map(|pipeline| &pipeline.stages)
        .map(|stage| stage.span.text(text))
        .collect()
}

fn reports(queries: &[&str]) -> String {
    let handler =
        GraphicalReportHandler::new_themed(GraphicalTheme::unicode_nocolor()).with_width(110);
    let mut out = String::new();
    for query in queries {
        let report =
            Report::new(parse(query).expect_err(query)).with_source_code(query.to_string());
        handler.render_report(&mut out, report.as_ref()).unwrap();
        out.push('\n');
    }
    out
}

#[test]
fn operators_bind_as_the_manual_says() {
    for (text, expected) in [
        ("a or b and not c == 1", "(a or (b and (Not (c == 1))))"),
        ("a ?? 0 + b ?? 0", "((a ?? 0) + (b ?? 0))"),
        ("1 - 2 - 3 * 4 // 5 % 6", "((1 - 2) - (((3 * 4) // 5) % 6))"),
        ("-a.b[0] ?? -1", "((Negate a.b[0]) ?? -1)"),
        (
            "1 + if a then b else c + 2 or d",
            "(1 + (if a then b else ((c + 2) or d)))",
        ),
        (
            "if a then if b then 1 else 2 else if c then 3 else 4",
            "(if a then (if b then 1 else 2) else (if c then 3 else 4))",
        ),
        (
            "a + 1 not in [1, $n] and b is not null",
            "((Not ((a + 1) in [1, $n])) and (Not (IsNull b)))",
        ),
        ("(a < b) == f(c, [])", "((a < b) == f(c, []))"),
        (
            "if then then else else order",
            "(if then then else else order)",
        ),
        (
            "nothing or iffy and `not` or größe",
            "((nothing or (iffy and not)) or größe)",
        ),
    ] {
        assert_eq!(shape(&parse_expression(text).unwrap()), expected);
    }
}

#[test]
fn literals_have_their_values() {
    for (text, expected) in [
        ("1_000", Constant::Int(1000)),
        ("-9223372036854775808", Constant::Int(i64::MIN)),
        ("1.5e3", Constant::Float(1500.0)),
        ("1.5h", Constant::Duration(5_400_000_000)),
        ("-2ms", Constant::Duration(-2000)),
        (
            r#"'a\'\"\t\u{e9} # b'"#,
            Constant::Text("a'\"\té # b".into()),
        ),
        (r#"r"\d+\""#, Constant::Text(r"\d+\".into())),
        ("null", Constant::Null),
    ] {
        assert_eq!(
            parse_expression(text).unwrap().kind,
            ExprKind::Literal(expected),
            "{text}"
        );
    }
}

#[test]
fn a_group_its_order_and_its_body_are_one_stage() {
    assert_eq!(
        stages(
            "group logs by a | order by t desc | take 2 # two\n order by b count group by c count by d;"
        ),
        [
            "group logs by a | order by t desc | take 2",
            "order by b",
            "count",
            "group by c",
            "count by d"
        ]
    );
}

#[test]
fn keywords_are_names_where_an_expression_starts() {
    assert_eq!(
        stages(
            "where order < 0 group by source order by desc desc aggregate limit = first(left) left join on on on"
        ),
        [
            "where order < 0",
            "group by source order by desc desc aggregate limit = first(left)",
            "left join on on on"
        ]
    );
}

#[test]
fn statements_need_no_separator() {
    let text = r#"source a = csv("a.csv", null: "-") param n = 1 fn f(x) = x
        reducer r(x) { state s = 0, t = 0 step s = s + x merge s = s + other.s result s }
        let b = from a distinct * group b by k from "c.csv" union b drop b.k into "d.csv""#;
    let statements = parse(text).unwrap().statements;
    let starts: Vec<_> = statements
        .iter()
        .filter_map(|statement| statement.span.text(text).split(' ').next())
        .collect();
    assert_eq!(
        starts,
        ["source", "param", "fn", "reducer", "let", "group", "from"]
    );
    assert!(
        matches!(&statements[0].kind, StatementKind::Source { reader, .. } if reader.options[0].name.text == "null")
    );
    assert!(matches!(
        &statements[6].kind,
        StatementKind::Result { into: Some(_), .. }
    ));
}

#[test]
fn depth_is_accepted_up_to_the_limit_and_refused_past_it() {
    let nest =
        |open: &str, close: &str, depth| format!("{}x{}", open.repeat(depth), close.repeat(depth));
    let nestings = [
        ("(", ")"),
        ("f(", ")"),
        ("[", "]"),
        ("a[", "]"),
        ("if ", " then 1 else 2"),
        ("if else then ", " else 2"),
    ];
    let chains = [
        ("-", ""),
        ("not ", ""),
        ("if a then 1 else ", ""),
        ("", " + 1"),
        ("", ".a"),
        ("", "[0]"),
    ];
    for (shapes, limit) in [(nestings, MAX_NESTING), (chains, MAX_DEPTH - 1)] {
        for (open, close) in shapes {
            assert_eq!(
                parse_expression(&nest(open, close, limit)).err(),
                None,
                "{open}{close}"
            );
            for depth in [limit + 1, 2000] {
                let error = parse_expression(&nest(open, close, depth)).unwrap_err();
                assert!(error.message.contains("at most"), "{open}{close}: {error}");
            }
        }
    }
}

#[test]
fn the_prelude_and_the_examples_of_functions_parse() {
    assert!(!parse(mrql_stdlib::PRELUDE).unwrap().statements.is_empty());
    for example in mrql_stdlib::functions()
        .iter()
        .flat_map(|function| function.examples())
    {
        assert!(
            parse_expression(example.query).is_ok() || parse(example.query).is_ok(),
            "{}",
            example.query
        );
    }
}

#[test]
fn long_programs_are_refused() {
    for (text, limit) in [
        (" ", MAX_BYTES),
        ("count ", MAX_STAGES),
        ("from a ", MAX_STATEMENTS),
    ] {
        assert!(
            parse(&text.repeat(limit + 1))
                .unwrap_err()
                .message
                .contains(&limit.to_string())
        );
    }
}

#[test]
fn sql_is_answered_with_the_mrql_spelling() {
    let reports = reports(&[
        "select count(*) from logs group by x",
        "SELECT a FROM logs",
        "where a > 1 AND b > 2",
        "where NOT a",
        "group by ip aggregate n = count() having n > 1",
        "where path not like '%.png'",
        "where status = 200",
        "where status <> 200",
        "where a && b",
        "where a || b",
        "aggregate sum(bytes) as total",
        "select cast(a as int)",
        "where status between 200 and 299",
        "where status in (404, 410)",
        "select case when a then 1 else 2 end",
        "aggregate count(distinct ip)",
        "select distinct ip",
        "select lag(x) over (order by t)",
        "from a left outer join b on k",
        "from a full outer join b on k",
        "from a FULL OUTER JOIN b on k",
        "from a asof left join b on t >= b.t",
        "from a join b on x between b.low and b.high",
        "from a PIVOT (sum(x) FOR k IN (1, 2))",
        "from a pivot (sum(x) for k in (1, 2))",
        "pivot a on k using sum(x)",
        "from a unpivot (value for name in (x, y))",
        "group by a, b with rollup",
        "from generate_series(1, 10)",
        "rename a as b",
        "where t > now() - interval '1 day'",
        "where a is true",
        "-- errors\ncount",
    ]);
    insta::assert_snapshot!(reports);
}

#[test]
fn slips_are_named() {
    let reports = reports(&[
        "select a, b,",
        "select a, b,\nwhere a > 1",
        "select f(a,)",
        "select a b",
        "where limit 10",
        "where 1 < a < 3",
        "where a, b",
        "where path contains 'x'",
        "from logs wehre a",
        "from logs | frobnicate",
        "from access.log",
        "where ip == 10.0.0.1",
        "group by a sum(b)",
        "group by a count(b)",
        "aggregate sum(b) by a",
        "from csv('a', header = false)",
        "from csv('a', 'b')",
        "drop a + 1",
        "where time > now() - 7 days",
    ]);
    insta::assert_snapshot!(reports);
}

#[test]
fn what_is_missing_is_named() {
    let reports = reports(&[
        "where a ==",
        "where (a or f(b) limit 1",
        "select f(a, [1, 2)",
        "select if a then b",
        "sort a",
        "join users",
        "join 'users.csv' on id",
        "source logs = weblog",
        "fn f = 1",
        "let a = b",
        "reducer r(x) { state s = 0 result s }",
    ]);
    insta::assert_snapshot!(reports);
}

#[test]
fn bad_literals_are_explained() {
    let reports = reports(&[
        "where a == \"x\nlimit 1",
        "select `Unit Price",
        r#"where matches(a, "\d+")"#,
        r#"select "\u{d800}""#,
        "where gap > 5min",
        "limit 99999999999999999999",
    ]);
    insta::assert_snapshot!(reports);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_text_gives_a_tree_or_a_report_that_points_into_it(
        text in r#"(where |select |from |group |fn |let |source |reducer )?((group|by|order|count|if|then|else|not|in|is|null|join|on|as|limit|distinct|İ|é|a|r|1|2e|5m|[-+*/=<>|,.;:$#()\[\]{}"'`\\\n]) ?){0,12}"#
    ) {
        if let Err(error) = parse(&text) {
            prop_assert!(!error.message.starts_with("cannot parse") && !error.labels.is_empty(), "{error}");
            prop_assert!(error.labels.iter().all(|(span, _)| text.get(span.start..span.end).is_some()));
        }
    }
}
