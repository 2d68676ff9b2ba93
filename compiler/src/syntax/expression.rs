//! Builds expressions from the grammar's flat sequences, by precedence climbing.

use super::node::{Node, Parsed, Rule};
use super::{BinaryOp, Expr, ExprKind, MAX_DEPTH, Span, UnaryOp, literal};
use crate::diagnostic::Diagnostic;
use mrql_values::Constant;

impl Node<'_> {
    /// The first child that is an expression.
    pub fn expression(&self) -> Parsed<Expr> {
        build(&self.get(Rule::expression)?)
    }
}

/// How tightly an operator binds, loosest first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Precedence {
    If,
    Or,
    And,
    Not,
    Comparison,
    Sum,
    Product,
    Coalesce,
    Negate,
    Postfix,
}

const INFIXES: [(&str, BinaryOp, Precedence); 15] = [
    ("or", BinaryOp::Or, Precedence::Or),
    ("and", BinaryOp::And, Precedence::And),
    ("==", BinaryOp::Equal, Precedence::Comparison),
    ("!=", BinaryOp::NotEqual, Precedence::Comparison),
    ("<", BinaryOp::Less, Precedence::Comparison),
    ("<=", BinaryOp::LessOrEqual, Precedence::Comparison),
    (">", BinaryOp::Greater, Precedence::Comparison),
    (">=", BinaryOp::GreaterOrEqual, Precedence::Comparison),
    ("+", BinaryOp::Add, Precedence::Sum),
    ("-", BinaryOp::Subtract, Precedence::Sum),
    ("*", BinaryOp::Multiply, Precedence::Product),
    ("/", BinaryOp::Divide, Precedence::Product),
    ("//", BinaryOp::FloorDivide, Precedence::Product),
    ("%", BinaryOp::Modulo, Precedence::Product),
    ("??", BinaryOp::Coalesce, Precedence::Coalesce),
];

pub fn build(node: &Node<'_>) -> Parsed<Expr> {
    Ok(*subtree(node, 0)?.expr)
}

/// An expression and its height. A chain of operators grows tall without any recursion here.
struct Tree {
    expr: Box<Expr>,
    height: usize,
}

impl Tree {
    /// A node above children of which the tallest has height `below`.
    fn new(kind: ExprKind, span: Span, below: usize) -> Parsed<Self> {
        if below >= MAX_DEPTH {
            return Err(too_deep(Span::new(span.end, span.end)));
        }
        Ok(Self {
            expr: Box::new(Expr { kind, span }),
            height: below + 1,
        })
    }

    /// This under `op`, which is written at `span`.
    fn under(self, op: UnaryOp, span: Span) -> Parsed<Self> {
        let span = span.to(self.expr.span);
        Self::new(
            ExprKind::Unary {
                op,
                operand: self.expr,
            },
            span,
            self.height,
        )
    }

    fn joined(
        self,
        right: Self,
        kind: impl FnOnce(Box<Expr>, Box<Expr>) -> ExprKind,
    ) -> Parsed<Self> {
        let span = self.expr.span.to(right.expr.span);
        Self::new(
            kind(self.expr, right.expr),
            span,
            self.height.max(right.height),
        )
    }
}

fn too_deep(span: Span) -> Diagnostic {
    Diagnostic::new(format!(
        "an expression may be at most {MAX_DEPTH} operations deep"
    ))
    .at(span, "the limit is reached here")
    .help("name its parts with `derive`; for many alternatives, use `x in [a, b, ...]`")
}

fn subtree(node: &Node<'_>, depth: usize) -> Parsed<Tree> {
    let nodes: Vec<_> = node.children().collect();
    Sequence {
        whole: node,
        rest: &nodes,
    }
    .above(Precedence::If, depth)
}

/// The operators and operands of one expression that are still to be read.
struct Sequence<'s, 't> {
    whole: &'s Node<'t>,
    rest: &'s [Node<'t>],
}

impl Sequence<'_, '_> {
    /// Reads an operand, and every operator after it that binds more tightly than `floor`.
    fn above(&mut self, floor: Precedence, depth: usize) -> Parsed<Tree> {
        let mut left = self.operand(depth + 1)?;
        let mut comparison = None;
        while let Some((operator, rest)) = self.rest.split_first() {
            let precedence = precedence(operator);
            if precedence <= floor {
                break;
            }
            let this = (precedence == Precedence::Comparison).then(|| operator.span());
            if let (Some(first), Some(second)) = (std::mem::replace(&mut comparison, this), this) {
                return Err(chained(first, second));
            }
            self.rest = rest;
            left = self.apply(operator, left, depth + 1)?;
        }
        Ok(left)
    }

    fn apply(&mut self, operator: &Node<'_>, left: Tree, depth: usize) -> Parsed<Tree> {
        let span = left.expr.span.to(operator.span());
        let tree = match operator.rule() {
            Rule::field => Tree::new(
                ExprKind::Field {
                    base: left.expr,
                    name: operator.name()?,
                },
                span,
                left.height,
            ),
            Rule::index if let Some(end) = operator.find(Rule::slice_end) => {
                let bound = |parent: &Node<'_>, otherwise| match parent.find(Rule::expression) {
                    Some(bound) => subtree(&bound, depth),
                    None => Tree::new(
                        ExprKind::Literal(Constant::Int(otherwise)),
                        Span::new(span.end, span.end),
                        0,
                    ),
                };
                let parts = [left, bound(operator, 0)?, bound(&end, i64::MAX)?];
                let height = parts.iter().fold(0, |most, part| part.height.max(most));
                Tree::new(
                    ExprKind::Slice(parts.map(|it| *it.expr).into()),
                    span,
                    height,
                )
            }
            Rule::index => {
                let index = subtree(&operator.get(Rule::expression)?, depth)?;
                Tree::new(
                    ExprKind::Index {
                        base: left.expr,
                        index: index.expr,
                    },
                    span,
                    left.height.max(index.height),
                )
            }
            Rule::is_null => left.under(UnaryOp::IsNull, span),
            Rule::membership => left
                .joined(self.above(Precedence::Comparison, depth)?, |value, list| {
                    ExprKind::In { value, list }
                }),
            _ => {
                let (_, op, precedence) = infix(operator).ok_or_else(|| operator.unexpected())?;
                left.joined(self.above(precedence, depth)?, |left, right| {
                    ExprKind::Binary { op, left, right }
                })
            }
        }?;
        if operator.has(Rule::NOT) {
            tree.under(UnaryOp::Not, span)
        } else {
            Ok(tree)
        }
    }

    fn operand(&mut self, depth: usize) -> Parsed<Tree> {
        let node = self
            .rest
            .split_off_first()
            .ok_or_else(|| self.whole.unexpected())?;
        if depth > MAX_DEPTH {
            return Err(too_deep(node.span()));
        }
        match node.rule() {
            Rule::NOT => self
                .above(Precedence::Not, depth)?
                .under(UnaryOp::Not, node.span()),
            Rule::negate => self.negation(node.span(), depth),
            Rule::condition => self.conditional(node, depth),
            Rule::nested => {
                let mut tree = subtree(&node.get(Rule::expression)?, depth)?;
                tree.expr.span = node.span();
                Ok(tree)
            }
            Rule::call | Rule::list => collection(node, depth),
            _ => leaf(node),
        }
    }

    /// A minus joins the number after it, because the least int has no positive twin.
    fn negation(&mut self, minus: Span, depth: usize) -> Parsed<Tree> {
        match self.rest.split_first() {
            Some((number, rest)) if number.rule() == Rule::number => {
                self.rest = rest;
                let span = minus.to(number.span());
                Tree::new(
                    ExprKind::Literal(literal::number(&format!("-{}", number.text()), span)?),
                    span,
                    0,
                )
            }
            _ => self
                .above(Precedence::Negate, depth)?
                .under(UnaryOp::Negate, minus),
        }
    }

    fn conditional(&mut self, node: &Node<'_>, depth: usize) -> Parsed<Tree> {
        let parts = node.each(Rule::expression, |part| subtree(part, depth))?;
        let [condition, then] = <[Tree; 2]>::try_from(parts).map_err(|_| node.unexpected())?;
        let otherwise = self.above(Precedence::If, depth)?;
        let span = node.span().to(otherwise.expr.span);
        let below = condition.height.max(then.height).max(otherwise.height);
        Tree::new(
            ExprKind::If {
                condition: condition.expr,
                then: then.expr,
                otherwise: otherwise.expr,
            },
            span,
            below,
        )
    }
}

fn infix(node: &Node<'_>) -> Option<(&'static str, BinaryOp, Precedence)> {
    INFIXES
        .into_iter()
        .find(|(spelling, ..)| *spelling == node.text())
}

fn precedence(operator: &Node<'_>) -> Precedence {
    match operator.rule() {
        Rule::is_null | Rule::membership => Precedence::Comparison,
        _ => infix(operator).map_or(Precedence::Postfix, |(.., precedence)| precedence),
    }
}

fn chained(first: Span, second: Span) -> Diagnostic {
    Diagnostic::new("comparisons do not chain")
        .at(first, "one comparison")
        .at(second, "and another")
        .help("join them with `and`, as in `a < b and b < c`, or put one in parentheses")
}

/// A call or a list.
fn collection(node: &Node<'_>, depth: usize) -> Parsed<Tree> {
    let parts = node.each(Rule::expression, |part| subtree(part, depth))?;
    let below = parts.iter().map(|part| part.height).max().unwrap_or(0);
    let parts = parts.into_iter().map(|part| *part.expr).collect();
    let kind = match node.rule() {
        Rule::call => ExprKind::Call {
            name: node.name()?,
            arguments: parts,
        },
        _ => ExprKind::List(parts),
    };
    Tree::new(kind, node.span(), below)
}

fn leaf(node: &Node<'_>) -> Parsed<Tree> {
    let kind = match node.rule() {
        Rule::name => ExprKind::Name(node.as_name().text),
        Rule::parameter => ExprKind::Param(node.name()?.text),
        Rule::number => ExprKind::Literal(literal::number(node.text(), node.span())?),
        Rule::text => ExprKind::Literal(Constant::Text(literal::text(node.text(), node.span())?)),
        Rule::raw_text => ExprKind::Literal(Constant::Text(
            node.text()[2..node.text().len() - 1].to_owned(),
        )),
        Rule::NULL => ExprKind::Literal(Constant::Null),
        Rule::TRUE => ExprKind::Literal(Constant::Bool(true)),
        Rule::FALSE => ExprKind::Literal(Constant::Bool(false)),
        _ => return Err(node.unexpected()),
    };
    Tree::new(kind, node.span(), 0)
}
