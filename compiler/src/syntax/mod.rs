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
mod standstill;
mod statement;
mod tree;
mod words;

pub use crate::span::Span;
pub use advice::MATCH as MATCH_ADVICE;
pub use tree::*;
pub use words::{keywords, spell_name};

use crate::diagnostic::Diagnostic;
use node::{Grammar, Node, Parsed, Rule};
use pest::Parser;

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
    statement::program(&root(Rule::program, text)?)
}

/// The tree of a text that is one expression, or its first mistake.
pub fn parse_expression(text: &str) -> Result<Expr, Diagnostic> {
    root(Rule::lone_expression, text)?.expression()
}

/// Matches `rule`, and reports the first place where something expected is missing.
fn root(rule: Rule, text: &str) -> Parsed<Node<'_>> {
    if text.len() > MAX_BYTES {
        let message = format!(
            "the query has {} bytes, and the limit is {MAX_BYTES}",
            text.len()
        );
        return Err(
            Diagnostic::new(message).help("put long lists of values in a file, and `semi join` it")
        );
    }
    // The grammar accepts every text, so pest fails only when it runs out of stack.
    let mut pairs = Grammar::parse(rule, text).map_err(|error| {
        Diagnostic::new(format!(
            "cannot parse the query: {}",
            error.variant.message()
        ))
    })?;
    let mut flat = pairs.clone().flatten();
    if let Some(gap) = flat.find(|pair| mistake::is_gap(pair.as_rule())) {
        let position = gap.as_span().start();
        let before = pairs
            .flatten()
            .take_while(|pair| pair.as_span().start() < position)
            .map(Node);
        return Err(mistake::explain(
            text,
            gap.as_rule(),
            position,
            &before.collect::<Vec<_>>(),
        ));
    }
    pairs
        .next()
        .map(Node)
        .ok_or_else(|| Diagnostic::new("cannot parse the query"))
}
