//! Where a query says that a value may be missing: directly under `??` or `is null`, and anywhere inside `try`.
//!
//! There a conversion that fails is null. A key or column that is named there is optional throughout the query.

use super::Checker;
use super::context::NameContext;
use crate::Error;
use crate::expr::{Expr, ExprKind, Op};
use crate::syntax;
use mrql_stdlib::MEANING;
use mrql_values::Constant;
use std::collections::BTreeSet;

/// The names of the keys and columns that an input need not have.
#[derive(Default)]
pub struct OptionalNames(BTreeSet<String>);

impl OptionalNames {
    pub fn insert(&mut self, name: &str) {
        self.0.insert(name.to_lowercase());
    }

    pub fn contains(&self, name: &str) -> bool {
        self.0.contains(&name.to_lowercase())
    }
}

impl Checker<'_> {
    /// Lets the outermost step of `value` be missing.
    pub(super) fn guard(&mut self, value: &mut Expr) {
        match &mut value.kind {
            ExprKind::Column(column) => self.optional.insert(&column.name),
            // This is a key that no row has shown so far.
            ExprKind::Apply(Op::Null, operands) => operands
                .iter()
                .filter_map(Expr::as_column)
                .for_each(|column| self.optional.insert(&column.name)),
            ExprKind::Apply(Op::Call(name), operands) if name == "." => {
                if let Some(Constant::Text(key)) = operands[1].as_constant() {
                    self.optional.insert(&format!("{}.{key}", operands[0]));
                }
                if operands[0].as_column().is_some() || operands[0].arguments_of(".").is_some() {
                    self.guard(&mut operands[0]);
                }
            }
            ExprKind::Apply(Op::Call(name), operands) => {
                if let Some(tried) = self.library.tried(name) {
                    tried.clone_into(name);
                    // The query has written one conversion, and the checker has made two of it.
                    if operands[0].arguments_of(MEANING).is_some() {
                        self.guard(&mut operands[0]);
                    }
                }
            }
            _ => {}
        }
    }

    /// `try(tree)`.
    pub(super) fn tried(
        &mut self,
        tree: &syntax::Expr,
        context: &mut NameContext<'_>,
    ) -> Result<Expr, Error> {
        let outer = std::mem::replace(&mut self.is_trying, true);
        let value = self.expression(tree, context);
        self.is_trying = outer;
        // The arguments of a function that the query defines have been checked outside of it.
        let mut value = value?;
        value.rewrite(&mut |node| self.guard(node));
        Ok(value)
    }
}
