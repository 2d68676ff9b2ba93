//! A function of whole columns gives what its calls for single rows do.

use fastrand::Rng;
use mrql_stdlib::{Argument, Environment, EnvironmentSpec, Form, Function, functions};
use mrql_values::Constant::{self, Date, Duration, Float, Int, Null, Text, Time};
use mrql_values::{Arena, Array, Batch, Type};

const TYPES: [Type; 6] = [
    Type::Int,
    Type::Float,
    Type::Date,
    Type::Time,
    Type::Duration,
    Type::Text,
];
const ROWS: usize = 70;
const DAY: i64 = 86_400_000_000;
const TEXTS: [&str; 22] = [
    "",
    "a",
    "A",
    " ",
    "+",
    "%",
    "%41",
    "%c3%a9",
    "É",
    "ß",
    "İ",
    "/",
    "?a=1&",
    "10.0.0.1",
    "10.0.0.0/8",
    "month",
    "week",
    "%Y-%m-%d",
    "%d.%m.%Y %H:%M:%S",
    "2024-02-29",
    "29.02.2024 23:59:59",
    "The Quick Brown Fox Jumps Over The Lazy Dog",
];

/// A value of a usual size or, if `is_wild`, of any.
fn value(ty: &Type, is_wild: bool, random: &mut Rng) -> Constant {
    let edge = random.choice([i64::MIN, i64::MAX, 1 << 53, -1, 0]).unwrap();
    let is_edge = is_wild && random.usize(..8) == 0;
    let mut int = |bound: i64| {
        if is_edge {
            edge
        } else {
            random.i64(-bound..bound)
        }
    };
    match ty {
        Type::Int => Int(int(12)),
        Type::Float if is_edge => Float(
            random
                .choice([
                    1e300,
                    -0.0,
                    0.499_999_999_999_999_94,
                    4e15 + 0.5,
                    f64::INFINITY,
                ])
                .unwrap(),
        ),
        Type::Float => Float(int(4000) as f64 / 8.0),
        Type::Date => Date(int(40_000).clamp(-719_162, 2_932_896)),
        Type::Time => Time(int(40_000 * DAY)),
        Type::Duration => Duration(int(48).saturating_mul(DAY / 24)),
        _ => Text(
            (0..random.usize(1..=if is_wild { 4 } else { 1 }))
                .map(|_| random.choice(TEXTS).unwrap())
                .collect(),
        ),
    }
}

/// Compares both ways for one call site, and says whether it has been made and no row has failed.
fn compare(
    function: &Function,
    types: &[Type],
    environment: &Environment,
    random: &mut Rng,
) -> bool {
    let (is_wild, has_nulls, arena) = (random.bool(), random.bool(), Arena::new());
    let (mut arguments, mut columns) = (Vec::new(), Vec::new());
    for ty in types {
        let constant =
            (!arguments.is_empty() && random.usize(..3) > 0).then(|| value(ty, false, random));
        let mut row = || match &constant {
            Some(constant) => constant.clone(),
            None if has_nulls && random.usize(..9) == 0 => Null,
            None => value(ty, is_wild, random),
        };
        columns.push(Vec::from_iter((0..ROWS).map(|_| row())));
        arguments.push(Argument {
            ty: ty.clone(),
            constant,
        });
    }
    let Some(signature) = function
        .resolve(&arguments)
        .ok()
        .filter(|it| it.parameters == types)
    else {
        return false;
    };
    let Ok(mut kernel) = function.kernel(&arguments, &signature.returns, environment) else {
        return false;
    };
    let array = |at: usize| match &arguments[at].constant {
        Some(constant) => Array::repeat(constant.value(&arena), ROWS, &arena),
        None => Array::from_fn(types[at].kind(), ROWS, &arena, |row| {
            columns[at][row].value(&arena)
        }),
    };
    let backwards = Vec::from_iter((0..ROWS as u32).rev());
    let mut batch = Batch::new(&arena, ROWS, (0..types.len()).map(array));
    if random.bool() {
        batch = batch.take(&backwards, &arena);
    }
    let call = |row| {
        kernel
            .call(&Vec::from_iter(batch.row(row)), &arena)
            .ok()
            .map(Constant::from)
    };
    let single: Option<Vec<_>> = (0..ROWS).map(call).collect();
    let whole = kernel
        .call_each(batch, signature.returns.kind(), &arena)
        .ok();
    let whole = whole.map(|results| Vec::from_iter(results.iter().map(Constant::from)));
    // The texts tell 0.0 from -0.0.
    assert_eq!(
        format!("{whole:?}"),
        format!("{single:?}"),
        "{function:?} of {columns:?}"
    );
    whole.is_some()
}

#[test]
fn columns_give_what_rows_give() {
    let mut calls = Vec::from_iter(TYPES.map(|ty| vec![ty]));
    for at in 0..TYPES.len() + TYPES.len().pow(2) {
        calls.extend(TYPES.map(|ty| [calls[at].clone(), vec![ty]].concat()));
    }
    let (mut random, mut compared) = (Rng::with_seed(1), 0);
    for zone in ["UTC", "-03:30", "Europe/Berlin"] {
        let spec = EnvironmentSpec {
            timezone: Some(zone.into()),
            ..Default::default()
        };
        let environment = Environment::new(&spec).unwrap();
        for function in functions().iter().filter(|it| it.form() == Form::Scalar) {
            for types in &calls {
                for _ in 0..if types.len() < 3 { 24 } else { 4 } {
                    compared += usize::from(compare(function, types, &environment, &mut random));
                }
            }
        }
    }
    assert!(compared > 5000, "{compared}");
}
