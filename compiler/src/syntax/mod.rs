//! Text to syntax tree. Only this folder knows pest.
//!
//! ```text
//! text ──grammar.pest──▶ nodes ──statement, expression, literal──▶ Program
//!                          └────mistake, advice──────────────────▶ Diagnostic
//! ```

mod advice;
mod expression;
mod literal;
mod mistake;
mod node;
mod statement;
mod tree;

pub use tree::*;

use crate::diagnostic::Diagnostic;
use node::{Node, Rule};

/// The most bytes that a query may have.
pub const MAX_BYTES: usize = 1 << 20;
/// How deep parentheses, brackets and the conditions of `if` may nest. `grammar.pest` enforces it.
pub const MAX_NESTING: usize = 64;
/// The greatest height of an expression's tree, so that every pass over one may recurse.
pub const MAX_DEPTH: usize = 256;
/// The most stages that a pipeline may have.
pub const MAX_STAGES: usize = 256;
/// The most statements that a program may have.
pub const MAX_STATEMENTS: usize = 1024;

/// The tree of a whole program, or its first mistake.
pub fn parse(text: &str) -> Result<Program, Diagnostic> {
    statement::program(&Node::parse(Rule::program, text)?)
}

/// The tree of a text that is one expression, or its first mistake.
pub fn parse_expression(text: &str) -> Result<Expr, Diagnostic> {
    Node::parse(Rule::lone_expression, text)?.expression()
}
