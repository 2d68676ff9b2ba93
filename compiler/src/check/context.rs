//! Where an expression stands, which decides what its names and calls mean.

use super::scope::{Binding, CheckedPipeline, Scope};
use crate::expr::{Column, Expr};
use crate::logical::{Aggregate, SortKey, Window};
use crate::syntax::Span;

/// An expression, and where it was written.
pub type Operand = (Expr, Span);

/// What names and calls mean in an expression.
pub enum NameContext<'a> {
    /// Names are the columns of a row.
    Row(&'a Scope),
    /// Names are just these; the text says which they are.
    Locals(&'a [(String, Expr)], &'static str),
    /// An item of `aggregate`.
    Group(&'a mut GroupContext),
    /// An item of `window`.
    Window(&'a mut WindowContext),
}

impl NameContext<'_> {
    pub fn scope(&self) -> Option<&Scope> {
        match self {
            Self::Row(scope) => Some(scope),
            Self::Locals(..) => None,
            Self::Group(group) => Some(&group.outputs),
            Self::Window(window) => Some(&window.table.scope),
        }
    }
}

/// The groups that a body works on.
#[derive(Clone)]
pub struct Grouping {
    /// Under their names; one column may have several.
    pub named: Vec<Binding>,
    pub keys: Vec<Column>,
    /// The order within a group.
    pub order: Vec<SortKey>,
}

/// An `aggregate` body that is being checked.
pub struct GroupContext {
    /// The rows that are grouped.
    pub table: CheckedPipeline,
    /// The keys, and the items so far.
    pub outputs: Scope,
    pub grouping: Grouping,
    pub aggregates: Vec<Aggregate>,
}

/// A `window` body that is being checked.
pub struct WindowContext {
    pub table: CheckedPipeline,
    pub grouping: Grouping,
    /// The windows of the pass that is being put together.
    pub windows: Vec<Window>,
    /// What is computed after that pass.
    pub derived: Vec<(Column, Expr)>,
}
