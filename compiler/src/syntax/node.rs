//! pest's result, with children found by what they are rather than where they stand.

use super::{Expr, MAX_BYTES, Name, Span, expression, mistake};
use crate::diagnostic::Diagnostic;
use pest::Parser;
use pest::iterators::Pair;

#[derive(pest_derive::Parser)]
#[grammar = "syntax/grammar.pest"]
struct Grammar;

pub type Parsed<T> = Result<T, Diagnostic>;

/// One match of a rule of the grammar.
#[derive(Clone)]
pub struct Node<'t>(Pair<'t, Rule>);

impl<'t> Node<'t> {
    /// Matches `rule`, and reports the first place where something expected is missing.
    pub fn parse(rule: Rule, text: &'t str) -> Parsed<Self> {
        if text.len() > MAX_BYTES {
            let message = format!("the query has {} bytes, and the limit is {MAX_BYTES}", text.len());
            return Err(Diagnostic::new(message).help("put long lists of values in a file, and `semi join` it"));
        }
        // The grammar accepts every text, so pest fails only when it runs out of stack.
        let mut pairs = Grammar::parse(rule, text)
            .map_err(|error| Diagnostic::new(format!("cannot parse the query: {}", error.variant.message())))?;
        let mut flat = pairs.clone().flatten();
        if let Some(gap) = flat.find(|pair| mistake::is_gap(pair.as_rule())) {
            let position = gap.as_span().start();
            let before = pairs.flatten().take_while(|pair| pair.as_span().start() < position).map(Self);
            return Err(mistake::explain(text, gap.as_rule(), position, &before.collect::<Vec<_>>()));
        }
        pairs.next().map(Self).ok_or_else(|| Diagnostic::new("cannot parse the query"))
    }

    pub fn rule(&self) -> Rule {
        self.0.as_rule()
    }

    /// All that the rule consumed, which may end in white space or a comment unless it is a token.
    pub fn text(&self) -> &'t str {
        self.0.as_str()
    }

    /// From the first token to the last.
    pub fn span(&self) -> Span {
        let mut last = self.0.clone();
        while let Some(child) = last.clone().into_inner().next_back() {
            last = child;
        }
        Span::new(self.0.as_span().start(), last.as_span().end())
    }

    pub fn children(&self) -> impl Iterator<Item = Node<'t>> + use<'t> {
        self.0.clone().into_inner().map(Self)
    }

    /// The first child of this rule.
    pub fn find(&self, rule: Rule) -> Option<Self> {
        self.children().find(|child| child.rule() == rule)
    }

    pub fn has(&self, rule: Rule) -> bool {
        self.find(rule).is_some()
    }

    /// A child that the grammar guarantees.
    pub fn get(&self, rule: Rule) -> Parsed<Self> {
        self.find(rule).ok_or_else(|| self.unexpected())
    }

    /// Builds each child of this rule.
    pub fn each<T>(&self, rule: Rule, build: impl Fn(&Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.children().filter(|child| child.rule() == rule).map(|child| build(&child)).collect()
    }

    /// The first child that is an expression.
    pub fn expression(&self) -> Parsed<Expr> {
        expression::build(&self.get(Rule::expression)?)
    }

    /// The first child that is a name.
    pub fn name(&self) -> Parsed<Name> {
        Ok(self.get(Rule::name)?.as_name())
    }

    /// This node, which is a name. Inside backticks, two of them stand for one.
    pub fn as_name(&self) -> Name {
        let quoted = self.text().strip_prefix('`').and_then(|rest| rest.strip_suffix('`'));
        let text = quoted.map_or_else(|| self.text().to_owned(), |inside| inside.replace("``", "`"));
        Name { text, span: self.span() }
    }

    /// For a shape that the grammar cannot produce: a report is kinder than a panic.
    pub fn unexpected(&self) -> Diagnostic {
        Diagnostic::new("cannot parse this").at(self.span(), "").help("this is a bug in mrql")
    }
}
