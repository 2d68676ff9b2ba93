//! Has `parse_json` find all the fields that the next steps take from its value, so that the text is read once.
//!
//! `parse_json(x)` becomes a list of the value and those fields, and `.name` takes an element of that.

use super::RuleContext;
use crate::expr::{ColumnMaker, Expr, ExprKind, Op};
use crate::logical::{Operator, Program, Step};
use mrql_stdlib::{JSON_PATH, JSON_PATHS, TRIED};
use mrql_values::{Constant, Type};

const PARSE: &str = "parse_json";

pub fn apply(program: &mut Program, context: &RuleContext<'_>) {
    if !context.library.is_built_in(PARSE) {
        return;
    }
    let mut maker = std::mem::take(&mut program.maker);
    program.each_pipeline(|pipeline| {
        let mut at = 0;
        while at < pipeline.operators.len() {
            gather(&mut pipeline.operators, at, &mut maker);
            at += 1;
        }
    });
    program.maker = maker;
}

/// Rewrites each `parse_json` of the operator `at`, and its fields there and in the next steps.
fn gather(operators: &mut Vec<Operator>, at: usize, maker: &mut ColumnMaker) {
    if let Operator::Step(Step::Derive(column, parse)) = operators[at].clone()
        && is_parse(&parse)
        && let Some(list) = list_of_fields(&parse, &column.expr(), &mut operators[at..])
    {
        let made = maker.make(&column.name, list.call.ty.clone());
        list.replace_fields(&column.expr(), &made.expr(), &mut operators[at..]);
        operators[at] = Operator::Step(Step::Derive(column, element(&made.expr(), 0, "")));
        operators.insert(at, Operator::Step(Step::Derive(made, list.call)));
    }
    while let Some(value) = operators[at].expression_mut()
        && let Some(parse) = first_parse_with_field(value)
    {
        // Later steps can share a call only if this one is sure to make it.
        let end = if value.certain_calls().contains(&&parse) {
            operators.len()
        } else {
            at + 1
        };
        let Some(list) = list_of_fields(&parse, &parse, &mut operators[at..end]) else {
            break;
        };
        list.replace_fields(&parse, &list.call, &mut operators[at..end]);
    }
}

fn is_parse(value: &Expr) -> bool {
    matches!(&value.kind, ExprKind::Apply(Op::Call(name), _) if name.trim_start_matches(TRIED) == PARSE)
}

/// If `value` is a field of a JSON value: that value, and the field's name.
fn as_field(value: &Expr) -> Option<(&Expr, &str)> {
    match value.arguments_of(".")? {
        [object, name] if let Some(Constant::Text(name)) = name.as_constant() => {
            Some((object, name))
        }
        _ => None,
    }
}

fn first_parse_with_field(value: &Expr) -> Option<Expr> {
    let mut objects = value.nodes().filter_map(as_field).map(|(object, _)| object);
    objects.find(|object| is_parse(object)).cloned()
}

struct FieldList {
    call: Expr,
    names: Vec<String>,
}

/// The list that stands for `parse`, if the steps at the start of `operators` take fields from its value, which is `object`.
fn list_of_fields(parse: &Expr, object: &Expr, operators: &mut [Operator]) -> Option<FieldList> {
    let mut names = Vec::new();
    for value in operators.iter_mut().map_while(Operator::expression_mut) {
        for (of, name) in value.nodes().filter_map(as_field) {
            if of == object && !names.iter().any(|known| known == name) {
                names.push(name.to_owned());
            }
        }
    }
    let ExprKind::Apply(Op::Call(function), operands) = &parse.kind else {
        return None;
    };
    let listed = Constant::List(names.iter().cloned().map(Constant::Text).collect());
    let call = Expr::apply(
        Op::Call(function.replace(PARSE, JSON_PATHS)),
        [
            operands[0].clone(),
            Expr::constant(listed, Type::list(Type::Text)),
        ],
        Type::list(Type::Json),
    );
    (!names.is_empty()).then_some(FieldList { call, names })
}

impl FieldList {
    /// Has the steps at the start of `operators` take the fields of `object` from `list`.
    fn replace_fields(&self, object: &Expr, list: &Expr, operators: &mut [Operator]) {
        for value in operators.iter_mut().map_while(Operator::expression_mut) {
            value.rewrite(&mut |node| {
                if let Some((of, name)) = as_field(node)
                    && of == object
                    && let Some(place) = self.names.iter().position(|known| known == name)
                {
                    *node = element(list, 1 + place, name);
                }
            });
        }
    }
}

fn element(list: &Expr, place: usize, name: &str) -> Expr {
    let operands = [list.clone(), Expr::int(place as i64), Expr::text(name)];
    Expr::apply(Op::Call(JSON_PATH.into()), operands, Type::Json)
}
