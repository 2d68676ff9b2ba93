//! Takes the numbers or dates that a text column spells from its reader, which has to parse them anyway to check them.
//!
//! That holds up to the first aggregation or union. After it, and for the columns of a join's right side, the text is
//! converted by a call.

use super::RuleContext;
use crate::expr::{Column, Expr, ExprKind, Op};
use crate::logical::{Operator, Pipeline, Program, Step};
use mrql_schema::Content;
use mrql_stdlib::{MEANING, TRIED};
use mrql_values::Constant;
use mrql_values::text::meaning::Meaning;
use mrql_values::text::spelling::Reading;
use std::collections::BTreeMap;

pub fn apply(program: &mut Program, _: &RuleContext<'_>) {
    program.each_pipeline(read_meanings);
}

fn read_meanings(pipeline: &mut Pipeline) {
    let fields = &pipeline.scan.fields;
    // By a column of text, the one that the reader converts it to.
    let mut twins: BTreeMap<Column, Column> = BTreeMap::new();
    for (twin, meaning) in fields
        .iter()
        .filter(|(_, field)| field.content == Content::Meaning)
    {
        let texts = fields.iter().filter(|(_, field)| {
            field.column == meaning.column
                && field.path == meaning.path
                && field.content == Content::Value
        });
        twins.extend(texts.map(|(text, _)| (text.clone(), twin.clone())));
    }
    for operator in &mut pipeline.operators {
        if matches!(operator, Operator::Aggregation(_) | Operator::Union(_)) {
            break;
        }
        if let Some(value) = operator.expression_mut() {
            value.rewrite(&mut |node| {
                if let Some(read) = as_read(node, &twins) {
                    *node = read;
                }
            });
        }
        if let Operator::Step(Step::Derive(alias, value)) = operator
            && let Some(twin) = value.as_column().and_then(|text| twins.get(text))
        {
            twins.insert(alias.clone(), twin.clone());
        }
    }
}

/// What can stand for `call`, if it converts a column that has a twin.
fn as_read(call: &Expr, twins: &BTreeMap<Column, Column>) -> Option<Expr> {
    let ExprKind::Apply(Op::Call(name), operands) = &call.kind else {
        return None;
    };
    let tried = name.strip_prefix(TRIED);
    let (MEANING, [text, how]) = (tried.unwrap_or(name), &operands[..]) else {
        return None;
    };
    let Some(Constant::Text(how)) = how.as_constant() else {
        return None;
    };
    // A level may be spelled as a number, which is then what its twin holds.
    let meaning = Meaning::decoded(how).filter(|it| *it != Meaning::of_levels())?;
    // A twin has null for a value that nanoseconds do not reach, which even `try` must not give.
    let may_have_nanos = matches!(
        meaning.reading,
        Reading::NanoDuration
            | Reading::NanoTime(_)
            | Reading::FlooredTime(_)
            | Reading::UnixNanos(_)
    );
    if may_have_nanos && meaning.exception.is_some() {
        return None;
    }
    let twin = twins.get(text.as_column()?)?.expr();
    if tried.is_some() || meaning.exception.is_none() {
        return Some(twin);
    }
    // The reader gives null for a value with no meaning. The call fails for it, in the rows that get this far.
    Some(Expr::apply(
        Op::Coalesce,
        [twin, call.clone()],
        call.ty.clone(),
    ))
}
