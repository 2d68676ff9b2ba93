//! Machine code agrees with the interpreter, on values and on errors.

use crate::random::expressions::{Floats, TYPES, random};
use fastrand::Rng;
use mrql_compiler::expr::{Action, ColumnMaker, Routine};
use mrql_compiler::{Evaluation, Library};
use mrql_engine::{CodeMaker, Runner};
use mrql_values::{Arena, Batch, Constant, Type, Value};

fn edge_value(ty: &Type, rng: &mut Rng) -> Value<'static> {
    match ty {
        _ if rng.u8(..5) == 0 => Value::NULL,
        Type::Int => Value::int(
            *rng.choice(&[0, 1, -1, 2, -7, 1 << 32, (1 << 53) + 1, i64::MAX, i64::MIN, i64::MIN + 1]).unwrap(),
        ),
        Type::Float => Value::float(*rng.choice(&[0.0, 0.1, 1.0, -2.5, 1e-320, 1e300, f64::MAX, f64::MIN]).unwrap()),
        Type::Text => Value::text(rng.choice(["", "a", "b", "bb", "é", "a text of more than sixteen bytes"]).unwrap()),
        _ => Value::bool(rng.bool()),
    }
}

#[test]
fn compiled_expressions_equal_interpreted_ones() {
    let (mut rng, mut maker, library, mut failures) =
        (Rng::with_seed(1), ColumnMaker::default(), Library::default(), 0);
    let inputs: Vec<_> =
        TYPES.iter().chain(&TYPES).enumerate().map(|(at, ty)| maker.make(&format!("c{at}"), ty.clone())).collect();
    for _ in 0..500 {
        let value = random(&TYPES[rng.usize(..4)], rng.u32(1..4), Floats::Any, &inputs, &mut rng);
        let (condition, output) =
            (random(&Type::Bool, rng.u32(..3), Floats::Any, &inputs, &mut rng), maker.make("out", value.ty.clone()));
        let actions = vec![Action::Keep(condition.clone()), Action::Let(output.clone(), value.clone())];
        let routine = Routine { inputs: inputs.clone(), states: Vec::new(), actions, outputs: vec![output] };
        let codes =
            [Evaluation::Compiled, Evaluation::Interpreted].map(|way| CodeMaker::new(way).code(routine.clone()));
        let mut runners = codes.each_ref().map(|code| Runner::new(code, &library));
        for _ in 0..40 {
            let (row, arena) =
                (inputs.iter().map(|column| edge_value(&column.ty, &mut rng)).collect::<Vec<_>>(), Arena::new());
            let [compiled, interpreted] = runners.each_mut().map(|runner| {
                let made = runner
                    .run(Batch::from_rows(&arena, 1, row.len(), &row), &arena)
                    .map_err(|error| error.to_string())?;
                Ok::<_, String>(
                    made.columns()[0]
                        .iter()
                        .map(|value| (Constant::from(value), value.meta(), value.is_true()))
                        .collect::<Vec<_>>(),
                )
            });
            assert_eq!(compiled, interpreted, "where {condition} select {value} on {row:?}");
            failures += usize::from(compiled.is_err());
        }
    }
    assert!(failures > 100, "overflow is hardly tried");
}
