//! Has readers take `a.b` straight from the input, so that they can skip the rest of `a`.

use super::RuleContext;
use crate::expr::{ExprKind, Op};
use crate::logical::{Operator, Program};
use mrql_schema::Field;
use mrql_values::{Constant, Type};
use std::collections::BTreeMap;

pub fn apply(program: &mut Program, _: &RuleContext<'_>) {
    // Each column that is read, with the position of its scan.
    let mut read = BTreeMap::new();
    let mut maker = std::mem::take(&mut program.maker);
    program.each_pipeline(|pipeline| {
        let scan = &pipeline.scan;
        read.extend(
            scan.fields
                .iter()
                .map(|(column, field)| (column.clone(), (scan.position.clone(), field.clone()))),
        );
    });
    program.each_pipeline(|pipeline| {
        for value in pipeline
            .operators
            .iter_mut()
            .filter_map(Operator::expression_mut)
        {
            value.rewrite(&mut |node| {
                if let ExprKind::Apply(Op::Call(name), operands) = &node.kind
                    && name == "."
                    && let Some((
                        scan,
                        outer @ Field {
                            ty: Type::Object(_),
                            ..
                        },
                    )) = operands[0].as_column().and_then(|it| read.get(it))
                    && let Some(Constant::Text(key)) = operands[1].as_constant()
                {
                    let path = [outer.path.clone(), vec![key.clone()]].concat();
                    let inner = (
                        scan.clone(),
                        Field {
                            path,
                            ty: node.ty.clone(),
                            ..outer.clone()
                        },
                    );
                    let known = read
                        .iter()
                        .find(|(_, other)| **other == inner)
                        .map(|(column, _)| column.clone());
                    let column =
                        known.unwrap_or_else(|| maker.make(&node.to_string(), node.ty.clone()));
                    *node = column.expr();
                    read.insert(column, inner);
                }
            });
        }
    });
    program.maker = maker;
    program.each_pipeline(|pipeline| {
        let scan = &mut pipeline.scan;
        for (column, (position, field)) in &read {
            let is_new = || scan.fields.iter().all(|(other, _)| other != column);
            if *position == scan.position && !field.path.is_empty() && is_new() {
                scan.fields.push((column.clone(), field.clone()));
            }
        }
    });
}
