//! Functions through the public surface: edge cases that the examples, run end to end elsewhere, leave out.

mod calls;

use calls::{call, call_in, constants, run, text, type_of};
use mrql_stdlib::{
    Argument, Environment, EnvironmentError, EnvironmentSpec, Form, Function, PRELUDE, functions,
    lookup,
};
use mrql_values::Constant::{self, Bool, Date, Duration, Float, Int, Json, List, Null, Time};
use mrql_values::Type;
use std::sync::Arc;

const HOUR: i64 = 3_600_000_000;

#[test]
fn every_entry_is_documented_and_has_its_own_name() {
    for function in functions() {
        assert!(
            function.doc().ends_with('.') && !function.examples().is_empty(),
            "{function:?}"
        );
        assert!(
            std::ptr::eq(lookup(function.name()).unwrap(), function),
            "{function:?}"
        );
        let is_defined = ["fn", "reducer"]
            .iter()
            .any(|word| PRELUDE.contains(&format!("{word} {}(", function.name())));
        assert_eq!(function.form() == Form::Prelude, is_defined, "{function:?}");
    }
}

#[test]
fn the_manual_is_the_table() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/functions.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, mrql_stdlib::reference()).unwrap();
    }
    let is_current = std::fs::read_to_string(path).unwrap() == mrql_stdlib::reference();
    assert!(
        is_current,
        "docs/functions.md is stale: run this test with UPDATE_DOCS=1"
    );
}

/// Every call that checks, of up to three awkward values: the planner and compiled code rely on these promises.
#[test]
fn functions_keep_their_types_and_fail_only_where_they_say() {
    let mut values = vec![
        Null,
        Bool(true),
        Float(1e308),
        Float(-0.5),
        Date(-700_000),
        Json("[1]".into()),
    ];
    values.extend([
        Int(0),
        Int(-1),
        Int(i64::MIN),
        Int(i64::MAX),
        Time(i64::MIN),
        Time(i64::MAX),
        Float(f64::INFINITY),
        Constant::NanoTime(i64::MAX),
        Constant::NanoDuration(-7),
        Constant::decimal(mrql_values::Decimal::new(-25, 1)),
    ]);
    values.extend([
        Duration(i64::MIN),
        Duration(7),
        text(""),
        text("é%"),
        text("week"),
        List(vec![Int(1), Null]),
    ]);
    let mut calls = vec![vec![]];
    for count in 0..3 {
        let shorter: Vec<Vec<Constant>> = calls
            .iter()
            .filter(|call| call.len() == count)
            .cloned()
            .collect();
        calls.extend(shorter.iter().flat_map(|call| {
            values
                .iter()
                .map(|value| [&call[..], std::slice::from_ref(value)].concat())
        }));
    }
    let environment = Environment::new(&EnvironmentSpec {
        timezone: Some("-03:30".into()),
        ..Default::default()
    })
    .unwrap();
    let hidden = ["[]", "[,]", "[*]", "[?]", "."].map(|name| lookup(name).unwrap());
    for values in &calls {
        let varying = values
            .iter()
            .map(|value| Argument::varying(type_of(value)))
            .collect();
        for arguments in [constants(values), varying] {
            for function in functions().iter().chain(hidden) {
                let Ok(signature) = function.resolve(&arguments) else {
                    continue;
                };
                let fits = |(argument, ty): (&Argument, &Type)| {
                    argument.ty == *ty || argument.ty == Type::Null
                };
                if function.form() != Form::Scalar
                    || !arguments.iter().zip(&signature.parameters).all(fits)
                {
                    continue;
                }
                let holds = match run(function, &arguments, values, &environment) {
                    Ok(result) => {
                        result == Null || type_of(&result).kind() == signature.returns.kind()
                    }
                    Err(message) => function.can_fail(&arguments) && !message.contains("panicked"),
                };
                assert!(holds, "{function:?} of {values:?}");
            }
        }
    }
}

#[test]
fn edge_cases_have_their_documented_values() {
    for (name, values, expected) in [
        ("int", vec![text(" 007 ")], Int(7)),
        (
            "int",
            vec![text("9007199254740993.5")],
            Int(9_007_199_254_740_993),
        ),
        ("int", vec![text("-.5")], Int(0)),
        ("try int", vec![text("9223372036854775808")], Null),
        ("int", vec![Json("\"12\"".into())], Int(12)),
        ("try float", vec![text("nan")], Null),
        ("text", vec![Json("{\"a\":1}".into())], text("{\"a\":1}")),
        ("duration", vec![text("1.5d")], Duration(36 * HOUR)),
        ("duration", vec![text("1d 2h")], Duration(26 * HOUR)),
        ("duration", vec![text("01:30:00")], Duration(3 * HOUR / 2)),
        ("duration", vec![text("PT90M")], Duration(3 * HOUR / 2)),
        (
            "parse_time",
            vec![text("1970-02"), text("%Y-%m")],
            Time(31 * 24 * HOUR),
        ),
        (
            "try parse_time",
            vec![text("30.02.2024"), text("%d.%m.%Y")],
            Null,
        ),
        ("parse_json", vec![text(" null ")], Null),
        ("unix", vec![Time(-1)], Int(-1)),
        ("round", vec![Int(-15), Int(-1)], Int(-20)),
        ("left", vec![text("ab"), Int(5)], text("ab")),
        ("right", vec![text("éab"), Int(-1)], text("ab")),
        ("[]", vec![text("aé"), Int(-1)], text("é")),
        ("[]", vec![List(vec![Int(1)]), Int(-2)], Null),
        ("[?]", vec![Int(2), List(vec![Int(1), Null])], Null),
        (".", vec![Json("{\"a\":null}".into()), text("a")], Null),
        ("extract", vec![text("b"), text("(a)?b")], Null),
        ("url_path", vec![text("/go?to=http://a/b")], text("/go")),
        ("url_host", vec![text("http://[::1]:80/")], text("::1")),
        ("url_param", vec![text("/?aq=1&q&q=2"), text("q")], text("")),
        (
            "in_cidr",
            vec![text("::ffff:10.0.0.1"), text("10.0.0.0/8")],
            Bool(true),
        ),
    ] {
        assert_eq!(call(name, &values), Ok(expected), "{name} of {values:?}");
    }
}

#[test]
fn mistakes_say_what_to_do() {
    for (name, values, expected) in [
        (
            "left",
            vec![text("a")],
            "`left(s, n)` takes 2 arguments, not 1",
        ),
        ("lower", vec![Int(1)], "`text(...)`"),
        ("month", vec![text("3/2/2024")], "date_format:"),
        ("matches", vec![text("a"), text("(")], "unclosed group"),
        (
            "in_cidr",
            vec![text("a"), text("10.0.0.0/33")],
            "invalid network",
        ),
        ("start_of", vec![Date(0), text("weak")], "unknown unit"),
        (
            "format_time",
            vec![Time(0), text("%")],
            "invalid time format",
        ),
        ("format_time", vec![Time(0), text("YYYY-MM")], "strftime"),
        ("bin", vec![Time(0), Int(5)], "`30m`"),
        ("bin", vec![Int(1), Int(0)], "above zero"),
        ("quantile", vec![Int(1), Int(99)], "from 0 to 1"),
        ("sessions", vec![Time(0), Int(30)], "`30m`"),
        ("sum", vec![text("1")], "int, float or duration"),
        ("abs", vec![Int(i64::MIN)], "overflow"),
    ] {
        let message = call(name, &values).unwrap_err();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn times_follow_the_zone() {
    let spec = |zone: &str| EnvironmentSpec {
        timezone: Some(zone.into()),
        ..Default::default()
    };
    let east = Environment::new(&spec("+02:00")).unwrap();
    assert_eq!(call_in(&east, "date", &[Time(23 * HOUR)]), Ok(Date(1)));
    assert_eq!(call_in(&east, "time", &[Date(1)]), Ok(Time(22 * HOUR)));
    assert_eq!(call_in(&east, "hour", &[Time(23 * HOUR)]), Ok(Int(1)));
    assert_eq!(
        call_in(&east, "bin", &[Time(23 * HOUR), Duration(24 * HOUR)]),
        Ok(Time(22 * HOUR))
    );
    assert!(matches!(
        Environment::new(&spec("Mars/Olympus")),
        Err(EnvironmentError::UnknownTimezone(_))
    ));
}

#[test]
fn a_custom_function_is_held_to_its_promise() {
    let body = |values: &[Constant]| match values {
        [Int(0)] => Err("zero".to_owned()),
        [Int(1)] => Ok(text("one")),
        [Int(number)] => Ok(Int(2 * number)),
        _ => panic!("no null expected"),
    };
    let double = Function::custom("double", vec![Type::Int], Type::Int, Arc::new(body));
    let call = |value: Constant| {
        run(
            &double,
            &[Argument::varying(Type::Int)],
            &[value],
            &Environment::default(),
        )
    };
    assert!(double.resolve(&constants(&[text("a")])).is_err());
    assert_eq!(call(Int(21)), Ok(Int(42)));
    assert_eq!(call(Int(0)), Err("zero".to_owned()));
    assert!(call(Int(1)).unwrap_err().contains("promised int"));
    assert!(call(Null).unwrap_err().contains("panicked"));
}
