//! Decimals are exact: expressions and sums equal those of big integers.

use crate::harness::{Folder, run};
use fastrand::Rng;
use mrql_compiler::{Evaluation, Tuning};
use num_bigint::{BigInt, Sign};

/// `units / 10^places`, of any size.
#[derive(Clone)]
struct Big {
    units: BigInt,
    places: u32,
}

fn power(places: u32) -> BigInt {
    BigInt::from(10).pow(places)
}

fn floored(left: &BigInt, right: &BigInt) -> BigInt {
    let quotient = left / right;
    let is_rounded_up = &quotient * right != *left && left.sign() != right.sign();
    quotient - u8::from(is_rounded_up)
}

impl Big {
    fn new(units: BigInt, places: u32) -> Self {
        Self { units, places }
    }

    fn random(whole_digits: u32, places: u32, rng: &mut Rng) -> Self {
        let digits = rng.u32(0..=whole_digits) + places;
        let size = rng.u128(..10_u128.pow(digits));
        let sign = if rng.u8(..3) == 0 { -1 } else { 1 };
        Self::new(BigInt::from(size) * sign, places)
    }

    fn units_in(&self, places: u32) -> BigInt {
        &self.units * power(places - self.places)
    }

    fn digits(&self) -> usize {
        self.units.magnitude().to_string().len()
    }

    /// With all its places.
    fn written(&self) -> String {
        let places = self.places as usize;
        let digits = format!("{:0>1$}", self.units.magnitude().to_string(), places + 1);
        let (whole, fraction) = digits.split_at(digits.len() - places);
        let sign = if self.units.sign() == Sign::Minus {
            "-"
        } else {
            ""
        };
        format!(
            "{sign}{whole}{}{fraction}",
            if places == 0 { "" } else { "." }
        )
    }

    /// As mrql shows it.
    fn shown(&self) -> String {
        let mut text = self.written();
        while self.places > 0 && text.ends_with('0') && !text.ends_with(".0") {
            text.pop();
        }
        text
    }
}

/// The name of each column, and its digits before and after the point.
const COLUMNS: [(&str, u32, u32); 5] = [
    ("a", 3, 2),
    ("b", 13, 4),
    ("c", 0, 9),
    ("w", 14, 10),
    ("n", 9, 0),
];

/// A column's values, which are `None` for null.
type Values = Vec<Option<Big>>;

fn table(rows: usize, rng: &mut Rng) -> (Vec<Values>, String) {
    let column = |(_, whole_digits, places): (&str, u32, u32)| {
        // The first value has all digits, so that the column has them.
        let longest = Big::new(power(whole_digits + places) - 1, places);
        let others =
            (1..rows).map(|_| (rng.u8(..8) > 0).then(|| Big::random(whole_digits, places, rng)));
        Vec::from_iter([Some(longest)].into_iter().chain(others))
    };
    let columns = Vec::from(COLUMNS.map(column));
    let mut text = "k,a,b,c,w,n\n".to_owned();
    for row in 0..rows {
        let fields = columns
            .iter()
            .map(|it| it[row].as_ref().map(Big::written).unwrap_or_default());
        text += &format!("{},{}\n", row % 3, Vec::from_iter(fields).join(","));
    }
    (columns, text)
}

fn binary(symbol: &str, left: &Big, right: &Big) -> Option<Big> {
    let places = left.places.max(right.places);
    let (x, y) = (left.units_in(places), right.units_in(places));
    let quotient = || (y.sign() != Sign::NoSign).then(|| floored(&x, &y));
    Some(match symbol {
        "+" => Big::new(&x + &y, places),
        "-" => Big::new(&x - &y, places),
        "*" => Big::new(&left.units * &right.units, left.places + right.places),
        "%" => Big::new(&x - quotient()? * &y, places),
        "//" => Big::new(quotient()? * power(places.min(1)), places.min(1)),
        _ => Big::new(if x < y { x.clone() } else { y.clone() }, places),
    })
}

fn rounded(number: &Big, digits: u32) -> Big {
    let step = power(number.places.saturating_sub(digits));
    let size: BigInt = (BigInt::from(number.units.magnitude().clone()) + &step / 2) / &step * &step;
    Big::new(
        BigInt::from_biguint(number.units.sign(), size.magnitude().clone()),
        number.places,
    )
}

/// A random expression and its values, unless some step would have too many digits for a decimal or an int.
fn expression(depth: u32, columns: &[Values], rng: &mut Rng) -> Option<(String, Values)> {
    let rows = columns[0].len();
    let (text, values): (String, Values) = match rng.u8(..if depth == 0 { 2 } else { 8 }) {
        0 => {
            let at = rng.usize(..columns.len());
            (COLUMNS[at].0.to_owned(), columns[at].clone())
        }
        1 => {
            let literal = Big::random(3, rng.u32(..4), rng);
            (
                format!("({})", literal.written()),
                vec![Some(literal); rows],
            )
        }
        2 => {
            let (inner, values) = expression(depth - 1, columns, rng)?;
            let (choice, digits) = (rng.usize(..4), rng.u32(..4));
            let apply = |it: Big| match choice {
                0 => Big::new(-it.units, it.places),
                1 => Big::new(it.units.magnitude().clone().into(), it.places),
                2 => rounded(&it, digits),
                _ => Big::new(floored(&it.units, &power(it.places)), 0),
            };
            let texts = [
                format!("(-{inner})"),
                format!("abs({inner})"),
                format!("round({inner}, {digits})"),
                format!("floor({inner})"),
            ];
            (
                texts[choice].clone(),
                values.into_iter().map(|it| it.map(apply)).collect(),
            )
        }
        _ => {
            let (left, lefts) = expression(depth - 1, columns, rng)?;
            let (right, rights) = expression(depth - 1, columns, rng)?;
            let symbol = *rng.choice(&["+", "-", "*", "*", "%", "//", "<"])?;
            let mut values = Values::new();
            for pair in lefts.into_iter().zip(rights) {
                let (Some(left), Some(right)) = pair else {
                    values.push(None);
                    continue;
                };
                let places = left.places.max(right.places);
                let fits = |it: &Big| Big::new(it.units_in(places), places).digits() <= 37;
                (fits(&left) && fits(&right)).then_some(())?;
                values.push(binary(symbol, &left, &right));
            }
            let text = match symbol {
                "<" => format!(
                    "(if {left} < {right} then {left} else if {left} >= {right} then {right} else null)"
                ),
                _ => format!("({left} {symbol} {right})"),
            };
            (text, values)
        }
    };
    let fits = |it: &Big| it.places <= 30 && it.digits() <= if it.places == 0 { 17 } else { 36 };
    (values.iter().flatten().all(fits) && values.iter().any(Option::is_some))
        .then_some((text, values))
}

fn shown(value: &Option<Big>) -> String {
    value.as_ref().map_or("null".to_owned(), Big::shown)
}

fn sum<'v>(values: impl Iterator<Item = &'v Option<Big>>) -> Option<Big> {
    values
        .flatten()
        .cloned()
        .reduce(|sum, term| Big::new(sum.units + term.units, sum.places))
}

#[test]
fn expressions_and_their_sums_equal_those_of_big_integers() {
    let mut rng = Rng::with_seed(26);
    let (columns, text) = table(24, &mut rng);
    let folder = Folder::with(&[("t.csv", &text)]);
    let mut tried = 0;
    while tried < 150 {
        let Some((text, values)) = expression(rng.u32(1..4), &columns, &mut rng) else {
            continue;
        };
        tried += 1;
        let tuning = Tuning {
            threads: 2,
            reducers: Some(rng.usize(1..4)),
            combines: rng.bool(),
            evaluation: if rng.bool() {
                Evaluation::Compiled
            } else {
                Evaluation::Interpreted
            },
            ..Tuning::default()
        };
        let query =
            format!("from 't.csv' derive x = {text} group by k window s = sum(x) select x, s");
        let mut request = folder.request(&query);
        request.tuning = tuning;
        let mut expected = Vec::new();
        for key in 0..3 {
            let group = || values.iter().skip(key).step_by(3);
            expected.extend(
                group().map(|value| format!("[{},{}]", shown(value), shown(&sum(group())))),
            );
        }
        let found = run(request).unwrap_or_else(|error| panic!("{text}: {error}"));
        assert_eq!(found.text(), expected.join(" "), "{text}");
    }
}

#[test]
fn sums_and_keys_of_any_width_survive_a_shuffle_that_spills() {
    let mut rng = Rng::with_seed(7);
    let (columns, text) = table(3000, &mut rng);
    let folder = Folder::with(&[("t.csv", &text)]);
    for (at, name) in [(1, "b"), (3, "w")] {
        let mut sorted = Vec::from_iter(columns[at].iter().flatten().cloned());
        sorted.sort_by(|one, other| other.units.cmp(&one.units));
        let mut expected = Vec::new();
        for group in sorted.chunk_by(|one, other| one.units == other.units) {
            let total = Big::new(&group[0].units * group.len(), group[0].places);
            expected.push(format!("[{},{}]", group[0].shown(), total.shown()));
        }
        let query = format!(
            "from 't.csv' where {name} is not null group by x = {name} aggregate sum({name}) sort by x desc"
        );
        let mut request = folder.request(&query);
        request.tuning.memory = 32 << 10;
        assert_eq!(run(request).unwrap().text(), expected.join(" "));
    }
}

const PRICES: &str = "item,price,rate\na,19.99,0.075\nb,0.10,0.100\nc,0.20,19.990\nd,,1.000\n";

#[test]
fn every_stage_keeps_decimals_exact() {
    let folder = Folder::with(&[("t.csv", PRICES)]);
    for (query, rows) in [
        (
            "select int(price * 100), ceil(price), bin(price, 0.25) limit 2",
            "[1999,20,19.75] [10,1,0.0]",
        ),
        (
            "where price < 1 aggregate sum(price), avg(price), median(price), max(price)",
            "[0.3,0.15,0.15,0.2]",
        ),
        (
            "where price > 0.105 and price <= 19.9899 select item",
            r#"["c"]"#,
        ),
        (
            "where price == 0.101 or price in [0.2, 7] select item",
            r#"["c"]"#,
        ),
        ("select price != 0.101", "[true] [true] [true] [null]"),
        (
            "window x = running_sum(price) select x",
            "[19.99] [20.09] [20.29] [20.29]",
        ),
        (
            "where price < 1 sort by price window n = trailing(count(), price, 0.1) select n",
            "[1] [1]",
        ),
        (
            "where price < 1 select price fill price every 0.05",
            "[0.1] [0.15] [0.2]",
        ),
        (
            "select price ?? 0, least(price, rate), [price, rate] limit 1",
            "[19.99,0.075,[19.99,0.075]]",
        ),
        (
            "select price / 2, price * 1e0, sqrt(price - 15.99) limit 1",
            "[9.995,19.99,2.0]",
        ),
        ("aggregate round(sum(price) * 1.195, 2)", "[24.25]"),
    ] {
        assert_eq!(
            folder.rows(&format!("from 't.csv' {query}")),
            rows,
            "{query}"
        );
    }
    let join = "let r = from 't.csv' select other = item, rate from 't.csv' join r on price == r.rate select item, other";
    assert_eq!(folder.rows(join), r#"["a","c"] ["b","b"]"#);
}

#[test]
fn a_reducer_adds_exactly_and_multiplies_with_floats() {
    let folder = Folder::with(&[("t.csv", &format!("x\n{}", "0.1\n".repeat(50)))]);
    let reduced = |state: &str, step: &str| {
        folder.rows(&format!("reducer r(x) {{ state s = {state} step s = {step} result s }} from 't.csv' aggregate r(x)"))
    };
    assert_eq!(reduced("0", "s + x"), "[5.0]");
    assert_eq!(reduced("0.0", "s + x * x"), "[0.5]");
    assert_eq!(
        reduced("1.0", "s * (x + 0.4)"),
        format!("[{:e}]", 0.5_f64.powi(50))
    );
}

#[test]
fn a_parameter_takes_any_number() {
    let folder = Folder::with(&[("t.csv", "x\n0.1\n")]);
    for (given, sum) in [
        ("0.2", "0.3"),
        ("2", "2.1"),
        ("0.000000000001", "0.100000000001"),
        ("2e-1", "0.30000000000000004"),
    ] {
        let mut request = folder.request("param p = 0.5 from 't.csv' select x + $p");
        request.script.parameters.push(("p".into(), given.into()));
        assert_eq!(run(request).unwrap().text(), format!("[{sum}]"));
    }
}

#[test]
fn what_has_too_many_digits_is_a_float_or_an_error() {
    let large = "9".repeat(37);
    let folder = Folder::with(&[("t.csv", &format!("x,y\n{large}.5,0.25\n{large}.5,2.00\n"))]);
    assert_eq!(folder.rows("from 't.csv' select x * y"), "[2.5e36] [2e37]");
    assert_eq!(
        folder.rows("from 't.csv' select x > y, x - 0.5 limit 1"),
        format!("[true,{large}.0]")
    );
    for (query, cause) in [
        ("select x + y", "38 digits, from 9999"),
        ("aggregate sum(x)", "a sum would have more than 38 digits"),
    ] {
        let error = run(folder.request(&format!("from 't.csv' {query}")))
            .err()
            .unwrap();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn a_reducer_that_rounds_each_step_stays_exact() {
    let folder = Folder::with(&[("t.csv", "x\n0.10\n0.20\n")]);
    let reducer = "reducer grown(x) { state s = 1.0 step s = round(s * 1.005, 2) + x result s }";
    assert_eq!(
        folder.rows(&format!("{reducer} from 't.csv' aggregate grown(x)")),
        "[1.32]"
    );
}

#[test]
fn floats_that_were_printed_with_too_many_digits_do_not_overflow() {
    let folder = Folder::with(&[(
        "t.csv",
        "x\n0.500000000000000001\n1.00000000000000001e-16\n60000.5\n60000.5\n",
    )]);
    for (query, rows) in [
        ("limit 1 select x + 1", "[1.500000000000000001]"),
        ("limit 1 select x + 100000", "[100000.5]"),
        ("aggregate sum(x)", "[120001.5]"),
        ("window s = running_sum(x) aggregate max(s)", "[120001.5]"),
        ("where x in [100000, 60000.5] count", "[2]"),
        ("where x not in [100000, -100000] count", "[4]"),
    ] {
        assert_eq!(
            folder.rows(&format!("from 't.csv' {query}")),
            rows,
            "{query}"
        );
    }
}

#[test]
fn infinities_are_values() {
    let folder = Folder::with(&[(
        "t.csv",
        "k,x\na,1.5\na,+Inf\nb,-inf\nb,Infinity\nc,NaN\nc,2\n",
    )]);
    for (query, rows) in [
        (
            "group by k aggregate sum(x), median(x), stddev(x) select sum_x, median_x",
            r#"["Infinity","Infinity"] [null,null] [2.0,2.0]"#,
        ),
        (
            "aggregate min(x), count_if(x > 1e308), stddev(x), approx_quantile(x, 0.9)",
            r#"["-Infinity",2,null,"Infinity"]"#,
        ),
        (
            "limit 2 select x / 0, 1 / x, x - x, x * 1.5e308",
            r#"[null,0.6666666666666666,0.0,"Infinity"] [null,0.0,null,"Infinity"]"#,
        ),
    ] {
        assert_eq!(
            folder.rows(&format!("from 't.csv' {query}")),
            rows,
            "{query}"
        );
    }
}
