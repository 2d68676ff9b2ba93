//! Choices with no branch: both sides are computed, and a flag selects one.
//!
//! Which way `if` goes, or whether a row beats the least of a small group, is often too random to be predicted.

use super::builder::{Builder, Operand};
use super::condition::is_cheap;
use crate::expr::{Action, Expr};
use cranelift_codegen::ir::{self, InstBuilder};

/// A branch is cheaper than writing more states than this for every row.
const MOST_PREDICATED_STATES: usize = 2;

/// Whether `action` only sets a few numbers to cheap values, under cheap conditions.
pub(super) fn can_be_predicated(action: &Action) -> bool {
    let nested = action.nested();
    let sets = nested.iter().filter(|it| matches!(it, Action::Set(..)));
    sets.count() <= MOST_PREDICATED_STATES
        && nested.iter().all(|action| match action {
            Action::When(condition, _) => is_cheap(condition),
            Action::Set(state, value) => !state.ty.kind().borrows() && is_cheap(value),
            Action::Let(..) | Action::Keep(_) | Action::Add(..) => false,
        })
}

impl Builder<'_> {
    /// `then` where `flag` is not zero, and else `otherwise`.
    pub fn select(&mut self, flag: ir::Value, then: Operand, otherwise: Operand) -> Operand {
        Operand {
            word: self.b.ins().select(flag, then.word, otherwise.word),
            meta: self.b.ins().select(flag, then.meta, otherwise.meta),
            present: then.present && otherwise.present,
        }
    }

    /// Does `actions`, which [can be predicated](can_be_predicated), if `condition` and any `outer` flag hold.
    pub fn predicated(&mut self, outer: Option<ir::Value>, condition: &Expr, actions: &[Action]) {
        let own = self.flag(condition);
        let flag = outer.map_or(own, |outer| self.b.ins().band(outer, own));
        for action in actions {
            match action {
                Action::When(condition, actions) => self.predicated(Some(flag), condition, actions),
                Action::Set(state, value) => {
                    let (new, old) = (self.expression(value), self.column(state));
                    let value = self.select(flag, new, old);
                    self.set(state, value);
                }
                _ => unreachable!("no other action can be predicated"),
            }
        }
    }
}
