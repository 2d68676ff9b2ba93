//! The edges of the functions on lists, places, networks, encodings and weeks.

mod calls;

use calls::{call, call_in, run, text, type_of};
use mrql_stdlib::{Argument, Environment, EnvironmentSpec, lookup};
use mrql_values::Constant::{self, Bool, Date, Duration, Float, Int, Json, List, Null, Time};
use mrql_values::{Arena, Decimal, Type, Value};

const SECOND: i64 = 1_000_000;
const DAY: i64 = 86_400 * SECOND;

fn ints(numbers: impl IntoIterator<Item = i64>) -> Constant {
    List(numbers.into_iter().map(Int).collect())
}

fn texts<const N: usize>(items: [&str; N]) -> Constant {
    List(items.map(text).into())
}

/// A call whose arguments the kernel learns only row by row.
fn call_varying(name: &str, values: &[Constant]) -> Result<Constant, String> {
    let arguments = Vec::from_iter(values.iter().map(|it| Argument::varying(type_of(it))));
    run(
        lookup(name).unwrap(),
        &arguments,
        values,
        &Environment::default(),
    )
}

#[track_caller]
fn gives(name: &str, values: &[Constant], expected: Constant) {
    assert_eq!(
        call(name, values).as_ref(),
        Ok(&expected),
        "{name} of {values:?}"
    );
    assert_eq!(
        call_varying(name, values),
        Ok(expected),
        "{name} of varying {values:?}"
    );
}

#[track_caller]
fn refuses(name: &str, values: &[Constant], complaint: &str) {
    let message = call(name, values).unwrap_err();
    assert!(message.contains(complaint), "{message}");
}

#[test]
fn null_is_an_element_and_sorts_last() {
    let list = [List(vec![Int(2), Null, Null, Int(0), Int(0), Int(2), Null])];
    gives(
        "sorted",
        &list,
        List(vec![Int(0), Int(0), Int(2), Int(2), Null, Null, Null]),
    );
    gives("unique", &list, List(vec![Int(2), Null, Int(0)]));
    gives(
        "squeeze",
        &list,
        List(vec![Int(2), Null, Int(0), Int(2), Null]),
    );
    for name in ["sorted", "unique", "squeeze", "reverse"] {
        gives(name, &[ints([])], ints([]));
        gives(name, &[Null], Null);
    }
}

#[test]
fn lists_of_any_ordered_type_are_rearranged() {
    let wide = |units| Constant::WideDecimal(Decimal::new(units, 2));
    for [low, high] in [
        [Bool(false), Bool(true)],
        [Float(-2.5), Float(-1.0)],
        [wide(-1 << 80), wide(1 << 70)],
        [Date(-1), Date(1)],
        [text("z"), text("é")],
        [ints([1]), ints([1, 0])],
    ] {
        let both = [low, high];
        let list = |picks: &[usize]| List(picks.iter().map(|at| both[*at].clone()).collect());
        let given = [list(&[1, 1, 0, 1])];
        gives("sorted", &given, list(&[0, 1, 1, 1]));
        gives("unique", &given, list(&[1, 0]));
        gives("squeeze", &given, list(&[1, 0, 1]));
        gives("reverse", &given, list(&[1, 0, 1, 1]));
    }
}

#[test]
fn json_elements_are_moved_but_not_compared() {
    let list = [List(vec![Json("1".into()), Json("{}".into())])];
    gives(
        "reverse",
        &list,
        List(vec![Json("{}".into()), Json("1".into())]),
    );
    for name in ["sorted", "unique", "squeeze"] {
        refuses(name, &list, "cannot compare json");
        refuses(name, &[text("ab")], "needs a list here, not text");
    }
    refuses("reverse", &[Int(12)], "needs a list or text here, not int");
}

/// A quadratic method would take minutes.
#[test]
fn long_lists_are_rearranged() {
    const LENGTH: i64 = 100_000;
    let twice = [ints((0..LENGTH).rev().chain(0..LENGTH))];
    assert!(call("unique", &twice) == Ok(ints((0..LENGTH).rev())));
    assert!(call("sorted", &twice) == Ok(ints((0..2 * LENGTH).map(|it| it / 2))));
}

#[test]
fn slices_are_those_of_python() {
    for (from, to, expected) in [
        (0, i64::MAX, "aé€z"),
        (i64::MIN, i64::MAX, "aé€z"),
        (1, 3, "é€"),
        (1, -1, "é€"),
        (-3, 2, "é"),
        (-1, 4, "z"),
        (-5, 1, "a"),
        (2, 7, "€z"),
        (3, 1, ""),
        (-1, 0, ""),
        (4, 9, ""),
        (0, -9, ""),
        (i64::MAX, i64::MIN, ""),
    ] {
        let codes = |text: &str| ints(text.chars().map(|it| it as i64));
        gives("slice", &[text("aé€z"), Int(from), Int(to)], text(expected));
        gives(
            "slice",
            &[codes("aé€z"), Int(from), Int(to)],
            codes(expected),
        );
    }
    gives("slice", &[text("ab"), Null, Int(1)], Null);
    refuses("slice", &[text("ab"), Int(1)], "takes 3 arguments");
    refuses("slice", &[text("ab"), Float(0.5), Int(1)], "needs int");
}

#[test]
fn numbers_with_no_result_are_null() {
    gives("log2", &[Float(0.0)], Null);
    gives("log2", &[Float(-1.0)], Null);
    gives("sin", &[Float(f64::INFINITY)], Null);
    gives("cos", &[Float(f64::NEG_INFINITY)], Null);
    gives("exp", &[Float(1000.0)], Float(f64::INFINITY));
    gives("exp", &[Float(-1000.0)], Float(0.0));
    gives("atan2", &[Float(0.0), Float(0.0)], Float(0.0));
    gives(
        "atan2",
        &[Float(1.0), Float(0.0)],
        Float(std::f64::consts::FRAC_PI_2),
    );
    gives("distance_km", &[0.0, 0.0, -90.1, 0.0].map(Float), Null);
    gives(
        "distance_km",
        &[0.0, f64::INFINITY, 0.0, 0.0].map(Float),
        Null,
    );
}

#[test]
fn distances_are_arcs_of_a_great_circle() {
    let km_per_degree = 6371.0088_f64.to_radians();
    for (places, degrees) in [
        ([12.5, 7.0, 12.5, 7.0], 0.0),
        ([0.0, 179.5, 0.0, -179.5], 1.0),
        ([0.0, 359.0, 0.0, 1.0], 2.0),
        ([90.0, 10.0, 0.0, 77.0], 90.0),
        ([60.0, 0.0, 60.0, 180.0], 60.0),
        ([2.5, 0.0, -2.5, 180.0], 180.0),
    ] {
        let Ok(Float(km)) = call("distance_km", &places.map(Float)) else {
            panic!("{places:?} have no distance");
        };
        assert!(
            (km - degrees * km_per_degree).abs() < 1e-3,
            "{places:?}: {km}"
        );
    }
}

#[test]
fn a_subnet_has_at_most_the_bits_of_its_address() {
    for (ip, bits, expected) in [
        ("10.1.255.3", 17, "10.1.128.0/17"),
        ("10.1.2.3", 0, "0.0.0.0/0"),
        ("10.1.2.3", 33, "10.1.2.3/32"),
        ("::ffff:10.1.2.3", 24, "10.1.2.0/24"),
        ("2001:DB8:ffff::1", 36, "2001:db8:f000::/36"),
        ("::1", 128, "::1/128"),
        ("::1", 0, "::/0"),
    ] {
        gives("subnet", &[text(ip), Int(bits)], text(expected));
        gives("in_cidr", &[text(ip), text(expected)], Bool(true));
    }
    gives("subnet", &[text("example.org"), Int(24)], Null);
    for bits in [-1, 129, 256 + 24] {
        let values = [text("10.1.2.3"), Int(bits)];
        refuses("subnet", &values, "from 0 to 128");
        assert_eq!(call_varying("subnet", &values), Ok(Null));
    }
}

#[test]
fn an_address_is_looked_for_in_a_list_as_in_does() {
    let networks = texts(["10.0.0.0/8", "10.1.0.0/16", "192.0.2.1", "2001:db8::/32"]);
    let with_null = List(vec![text("10.0.0.0/8"), Null, text("11.0.0.0/8")]);
    for (ip, list, expected) in [
        ("10.255.255.255", &networks, Bool(true)),
        ("11.0.0.0", &networks, Bool(false)),
        ("::ffff:192.0.2.1", &networks, Bool(true)),
        ("2001:db8::1", &networks, Bool(true)),
        ("::a00:1", &networks, Bool(false)),
        ("-", &networks, Null),
        ("10.0.0.1", &with_null, Bool(true)),
        ("11.0.0.1", &with_null, Bool(true)),
        ("12.0.0.1", &with_null, Null),
        ("10.0.0.1", &texts([]), Bool(false)),
        ("-", &texts([]), Null),
    ] {
        gives("in_cidr", &[text(ip), list.clone()], expected);
    }
    let invalid = [text("10.0.0.1"), texts(["10.0.0.0/8", "10.0.0.0/33"])];
    refuses("in_cidr", &invalid, r#"invalid network "10.0.0.0/33""#);
    assert!(call_varying("in_cidr", &invalid).is_err());
    refuses("in_cidr", &[text("::1"), ints([1])], "needs list of text");
}

/// A search through the whole list would take minutes.
#[test]
fn a_constant_list_may_have_thousands_of_networks() {
    let address = |number: u32| std::net::Ipv4Addr::from(number << 8).to_string();
    let networks = (0..50_000).map(|it| text(&format!("{}/24", address(2 * it))));
    let networks = List(networks.collect());
    let arena = Arena::new();
    let list = networks.value(&arena);
    let constant = Argument {
        ty: Type::list(Type::Text),
        constant: Some(networks),
    };
    let arguments = [Argument::varying(Type::Text), constant];
    let mut kernel = lookup("in_cidr")
        .unwrap()
        .kernel(&arguments, &Type::Bool, &Environment::default())
        .unwrap();
    for number in 0..100_000 {
        let ip = address(number);
        let answer = kernel.call(&[Value::text(&ip), list], &arena);
        assert_eq!(answer, Ok(Value::bool(number % 2 == 0)));
    }
}

#[test]
fn hashes_are_those_of_the_utf8_bytes() {
    gives("md5", &[text("")], text("d41d8cd98f00b204e9800998ecf8427e"));
    gives(
        "md5",
        &[text("é")],
        text("66ddcd97cfdeabb2f6fb8a999b4bc76f"),
    );
    gives(
        "sha256",
        &[text("é")],
        text("4a99557e4033c3539de2eb65472017cad5f9557f7a0625a09f1c3f6e2ba69c4c"),
    );
}

#[test]
fn base64_is_read_in_either_alphabet() {
    for (encoded, decoded) in [
        ("", ""),
        ("YQ==", "a"),
        ("YQ", "a"),
        ("YR", "a"),
        ("Pz8/Pj4+", "???>>>"),
        ("Pz8_Pj4-", "???>>>"),
        ("Yf9i", "a\u{FFFD}b"),
    ] {
        gives("base64_decode", &[text(encoded)], text(decoded));
    }
    for invalid in ["Y", "=", "YQ===", "YQ==YQ==", "Pz8/Pj4-", "YQ==\n", "éé"] {
        gives("base64_decode", &[text(invalid)], Null);
    }
    let decoded = call("url_decode", &[text("%E2%82a%F0%9F%FF%ED%A0%80")]).unwrap();
    gives("base64_decode", &[text("4oJh8J//7aCA")], decoded);
}

#[test]
fn text_is_counted_in_characters() {
    for (given, bits) in [
        ("", 0.0),
        ("aaa", 0.0),
        ("éé", 0.0),
        ("abcd", 2.0),
        ("éaé€", 1.5),
    ] {
        gives("entropy", &[text(given)], Float(bits));
    }
    gives("position", &[text("é€ab€ab"), text("ab")], Int(2));
    gives("position", &[text(""), text("")], Int(0));
    gives("position", &[text("a"), text("ab")], Null);
    gives("reverse", &[text("abc")], text("cba"));
    gives("pad_left", &[text("é"), Int(3)], text("  é"));
    gives("pad_left", &[text("x"), Int(6), text("€é")], text("€é€é€x"));
    gives("pad_left", &[text("x"), Int(3), text("")], text("x"));
    gives("pad_left", &[text("x"), Int(i64::MIN)], text("x"));
    gives("pad_left", &[text("x"), Int(3), Null], Null);
}

#[test]
fn made_text_is_limited() {
    let wide = [text("x"), Int(i64::MAX)];
    refuses("pad_left", &wide, "at most 1000000");
    assert!(
        call_varying("pad_left", &wide)
            .unwrap_err()
            .contains("at most 1000000")
    );
    let spec = EnvironmentSpec {
        longest_text: Some(10_000),
        ..Default::default()
    };
    let limited = Environment::new(&spec).unwrap();
    for (name, values) in [
        ("pad_left", vec![text("x"), Int(6000), text("é")]),
        ("to_json", vec![text(&"\"".repeat(6000))]),
        ("to_json", vec![List(vec![text(&"a".repeat(6000)); 2])]),
    ] {
        assert!(
            call_in(&limited, name, &values)
                .unwrap_err()
                .contains("--memory")
        );
    }
}

#[test]
fn json_is_written_as_output_writes_it() {
    for (value, json) in [
        (text("a\"\n"), r#""a\"\n""#),
        (Json("{ \"a b\": [1, null] }".into()), r#"{"a b":[1,null]}"#),
        (Json("\"a\"".into()), r#""a""#),
        (Float(f64::INFINITY), r#""Infinity""#),
        (Time(SECOND / 2), r#""1970-01-01T00:00:00.5Z""#),
        (Duration(-3 * SECOND / 2), "-1.5"),
        (List(vec![ints([1]), Null, ints([])]), "[[1],null,[]]"),
    ] {
        gives("to_json", &[value], text(json));
    }
    gives("to_json", &[Null], Null);
}

#[test]
fn weeks_are_those_of_iso_8601() {
    let first = jiff::civil::date(1970, 1, 1);
    for day in (-1000..22_000).chain(-720_000..-719_000) {
        let date = first + jiff::Span::new().days(day);
        gives(
            "week",
            &[Date(day)],
            Int(date.iso_week_date().week().into()),
        );
    }
}

#[test]
fn weeks_and_seconds_are_on_the_local_clock() {
    let spec = EnvironmentSpec {
        timezone: Some("+02:00".into()),
        ..Default::default()
    };
    let east = Environment::new(&spec).unwrap();
    let late_on_sunday = [Time(4 * DAY - 1)];
    gives("week", &late_on_sunday, Int(1));
    assert_eq!(call_in(&east, "week", &late_on_sunday), Ok(Int(2)));
    gives("second", &[Time(-1)], Int(59));
    gives("second", &[Constant::NanoTime(61_999_999_999)], Int(1));
    gives("second", &[Date(3)], Int(0));
}
