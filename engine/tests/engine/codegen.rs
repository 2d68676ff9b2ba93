//! Machine code agrees with the interpreter, on values and on errors.

use crate::random::expressions::{Floats, TYPES, random};
use fastrand::Rng;
use mrql_compiler::expr::{Action, Arithmetic, Column, ColumnMaker, Comparison, Expr, Op, Routine};
use mrql_compiler::{Evaluation, Library};
use mrql_engine::{CodeMaker, Runner};
use mrql_values::{Arena, Batch, Constant, DecimalType, Type, Value};

fn edge_value(ty: &Type, rng: &mut Rng) -> Value<'static> {
    match ty {
        _ if rng.u8(..5) == 0 => Value::NULL,
        Type::Int => Value::int(
            *rng.choice(&[
                0,
                1,
                -1,
                2,
                -7,
                1 << 32,
                (1 << 53) + 1,
                i64::MAX,
                i64::MIN,
                i64::MIN + 1,
            ])
            .unwrap(),
        ),
        Type::Float => Value::float(
            *rng.choice(&[
                0.0,
                0.1,
                1.0,
                -2.5,
                1e-320,
                1e300,
                f64::MAX,
                f64::MIN,
                f64::INFINITY,
                f64::NEG_INFINITY,
            ])
            .unwrap(),
        ),
        Type::Text => Value::text(
            rng.choice(["", "a", "b", "bb", "é", "a text of more than sixteen bytes"])
                .unwrap(),
        ),
        _ => Value::bool(rng.bool()),
    }
}

#[test]
fn compiled_expressions_equal_interpreted_ones() {
    let (mut rng, mut maker, library, mut failures) = (
        Rng::with_seed(1),
        ColumnMaker::default(),
        Library::default(),
        0,
    );
    let inputs: Vec<_> = TYPES
        .iter()
        .chain(&TYPES)
        .enumerate()
        .map(|(at, ty)| maker.make(&format!("c{at}"), ty.clone()))
        .collect();
    for _ in 0..500 {
        let value = random(
            &TYPES[rng.usize(..4)],
            rng.u32(1..4),
            Floats::Any,
            &inputs,
            &mut rng,
        );
        let (condition, output) = (
            random(&Type::Bool, rng.u32(..3), Floats::Any, &inputs, &mut rng),
            maker.make("out", value.ty.clone()),
        );
        let actions = vec![
            Action::Keep(condition.clone()),
            Action::Let(output.clone(), value.clone()),
        ];
        let routine = Routine {
            inputs: inputs.clone(),
            states: Vec::new(),
            actions,
            outputs: vec![output],
        };
        let codes = [Evaluation::Compiled, Evaluation::Interpreted]
            .map(|way| CodeMaker::new(way).code(routine.clone()));
        let mut runners = codes.each_ref().map(|code| Runner::new(code, &library));
        for _ in 0..40 {
            let (row, arena) = (
                inputs
                    .iter()
                    .map(|column| edge_value(&column.ty, &mut rng))
                    .collect::<Vec<_>>(),
                Arena::new(),
            );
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
            assert_eq!(
                compiled, interpreted,
                "where {condition} select {value} on {row:?}"
            );
            failures += usize::from(compiled.is_err());
        }
    }
    assert!(failures > 100, "overflow is hardly tried");
}

fn made(inputs: &[Column], value: Expr, ty: Type) -> Routine {
    let output = Column {
        id: u32::MAX,
        name: "out".into(),
        ty,
    };
    Routine {
        inputs: inputs.to_vec(),
        states: Vec::new(),
        actions: vec![Action::Let(output.clone(), value)],
        outputs: vec![output],
    }
}

#[test]
fn a_decimal_does_not_outgrow_its_word_in_a_branch_that_is_not_taken() {
    let (mut maker, library, arena) = (ColumnMaker::default(), Library::default(), Arena::new());
    let ty = Type::Decimal(DecimalType::new(18, 2));
    let inputs = [
        maker.make("is_small", Type::Bool),
        maker.make("p", ty.clone()),
    ];
    let [is_small, price] = inputs.each_ref().map(Column::expr);
    let doubled = price.clone().calculate(Arithmetic::Add, price.clone());
    let routine = made(&inputs, is_small.choose(doubled, price), ty.clone());
    let code = CodeMaker::new(Evaluation::Compiled).code(routine);
    let large = Value::from_word(ty.kind(), i64::MAX as u64);
    let result = |is_small| {
        let batch = Batch::from_rows(&arena, 1, 2, &[Value::bool(is_small), large]);
        let made = Runner::new(&code, &library).run(batch, &arena).ok()?;
        Some(made.columns()[0].get(0).word())
    };
    assert_eq!([false, true].map(result), [Some(large.word()), None]);
}

#[test]
fn a_routine_with_wrong_types_is_refused_before_it_runs() {
    let (mut maker, library, arena) = (ColumnMaker::default(), Library::default(), Arena::new());
    let (number, unknown) = (maker.make("n", Type::Int), maker.make("u", Type::Text));
    let is_empty = |text: Expr| text.test(Op::Compare(Comparison::Equal), Expr::text(""));
    let wrong = [
        (is_empty(number.expr()), Type::Bool),
        (is_empty(number.expr().retype(Type::Text)), Type::Bool),
        (
            is_empty(Expr {
                ty: Type::Text,
                ..number.expr()
            }),
            Type::Bool,
        ),
        (
            is_empty(Expr::constant(Constant::Int(8), Type::Text)),
            Type::Bool,
        ),
        (is_empty(unknown.expr()), Type::Bool),
        (number.expr(), Type::Text),
        (
            Expr::apply(Op::Call("abs".into()), [number.expr()], Type::Text),
            Type::Text,
        ),
    ];
    for (value, ty) in wrong {
        let code = CodeMaker::new(Evaluation::Compiled).code(made(
            std::slice::from_ref(&number),
            value.clone(),
            ty,
        ));
        let ran = Runner::new(&code, &library)
            .run(Batch::from_rows(&arena, 1, 1, &[Value::int(8)]), &arena)
            .map(drop);
        assert!(ran.is_err(), "{value:?}");
    }
}

#[test]
#[should_panic = "a column of Int stands where one of Text belongs"]
fn a_column_of_another_kind_never_reaches_machine_code() {
    let (text, library, arena) = (
        ColumnMaker::default().make("s", Type::Text),
        Library::default(),
        Arena::new(),
    );
    let is_a = text
        .expr()
        .test(Op::Compare(Comparison::Equal), Expr::text("a"));
    let code = CodeMaker::new(Evaluation::Compiled).code(made(&[text], is_a, Type::Bool));
    Runner::new(&code, &library)
        .run(Batch::from_rows(&arena, 1, 1, &[Value::int(0)]), &arena)
        .unwrap();
}
