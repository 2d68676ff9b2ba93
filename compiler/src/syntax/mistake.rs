//! Says what was expected where the grammar found a gap.

use super::node::{Node, Rule};
use super::standstill::{Standstill, first_token, has_list, shown};
use super::{MAX_NESTING, Span, advice};
use crate::diagnostic::Diagnostic;

/// What is missing where a rule of the grammar matched, and an example of it; none for other rules.
fn expectation(rule: Rule) -> Option<(&'static str, &'static str)> {
    const REDUCER: &str =
        "write `reducer total(x) { state sum = 0 step sum = sum + x result sum }`";
    const CONDITION: &str = "write `if condition then a else b`; for no value, `else null`";
    Some(match rule {
        Rule::no_statement => ("a stage", advice::STAGES),
        Rule::no_pipeline => (
            "a pipeline",
            "write `let errors = from logs where status >= 500`",
        ),
        Rule::no_end => ("an operator or the end", ""),
        Rule::no_reader => (
            "a format and a path",
            r#"write `source logs = weblog("access.log")`"#,
        ),
        Rule::no_input => (
            "a name or a quoted path",
            r#"write `from logs`, `from "a.csv"` or `from csv("a.txt")`"#,
        ),
        Rule::no_input_name => (
            "the name of an input",
            r#"name it first: `source users = csv("users.csv")`, or `let`"#,
        ),
        Rule::no_open_brace => ("`{`", REDUCER),
        Rule::no_state => ("`state`", REDUCER),
        Rule::no_step => ("`,` or `step`", REDUCER),
        Rule::no_result => ("`result`", REDUCER),
        Rule::no_close_brace => ("`}`", REDUCER),
        Rule::no_parameters => ("parameters in parentheses", "write `fn double(x) = 2 * x`"),
        Rule::no_by => (
            "`by`",
            "write `group by key`, `sort by key` or `order by key`",
        ),
        Rule::no_pivot_by => ("`by`", advice::PIVOT),
        Rule::no_pattern_step => ("a name and `=`, or `no`", advice::MATCH),
        Rule::no_every => ("`every`", advice::FILL),
        Rule::no_with => ("`with`", r#"write `parse message with r"took (?<ms>\d+)"`"#),
        Rule::no_on => (
            "`on`",
            "write `join users on id`, or `join users on user_id == users.id`",
        ),
        Rule::no_then => ("`then`", CONDITION),
        Rule::no_else => ("`else`", CONDITION),
        Rule::no_list => (
            "a list",
            "a list goes in square brackets: `status in [404, 410]`",
        ),
        Rule::no_null => (
            "`null`",
            "`is` is only for `is null` and `is not null`; compare with `==`",
        ),
        Rule::no_value => ("an expression", ""),
        Rule::no_name => ("a name", ""),
        Rule::no_equals => ("`=`", ""),
        Rule::no_end_of_arguments => ("`,` or `)`", ""),
        Rule::no_end_of_list => ("`,` or `]`", ""),
        Rule::no_close_paren => ("`)`", ""),
        Rule::no_close_bracket => ("`]`", ""),
        _ => return None,
    })
}

/// Whether a match of `rule` is a syntax error.
pub fn is_gap(rule: Rule) -> bool {
    matches!(rule, Rule::no_quote | Rule::too_deep) || expectation(rule).is_some()
}

/// The report for the gap `rule` at `position`. `earlier` is every node that starts before it, in order.
pub fn explain(text: &str, rule: Rule, position: usize, earlier: &[Node<'_>]) -> Diagnostic {
    let found = first_token(&text[position..]);
    let span = Span::new(position, position + found.len());
    let Some((expected, example)) = expectation(rule) else {
        return unreadable(rule, &text[position..], span);
    };
    let open = earlier.iter().rfind(|node| {
        is_bracketed(node.rule()) && node.span().end == text.len() && !is_closed(node)
    });
    let stage = earlier.iter().rfind(|node| {
        has_list(node.rule())
            || matches!(
                node.rule(),
                Rule::filter
                    | Rule::assertion
                    | Rule::input
                    | Rule::limit
                    | Rule::join
                    | Rule::pivot
                    | Rule::pattern
            )
    });
    let before = text[..position].trim_end();
    let name = earlier
        .last()
        .filter(|node| node.rule() == Rule::name && node.span().end == before.len());
    let gap = Standstill {
        rule,
        found,
        span,
        before,
        after: text[span.end..].trim_start(),
        name: name.map(|name| (name.text(), name.span())),
        within: open.or(stage).map(Node::rule),
    };
    if let Some(diagnostic) = advice::recognise(&gap) {
        return diagnostic;
    }
    let mut diagnostic = match found {
        "" => {
            let last = before
                .char_indices()
                .next_back()
                .map_or(0, |(start, _)| start);
            Diagnostic::new(format!("expected {expected}, but the query ends")).at(
                Span::new(last, before.len()),
                format!("{expected} must follow"),
            )
        }
        _ => Diagnostic::new(format!("expected {expected}, found `{}`", shown(found))).at(span, ""),
    };
    if let Some((bracket, start)) = open
        .filter(|_| expected.ends_with(")`") || expected.ends_with("]`"))
        .and_then(opening)
    {
        diagnostic = diagnostic.at(
            Span::new(start, start + 1),
            format!("this `{bracket}` is still open"),
        );
    }
    if example.is_empty() {
        diagnostic
    } else {
        diagnostic.help(example)
    }
}

fn unreadable(rule: Rule, rest: &str, token: Span) -> Diagnostic {
    if rule == Rule::too_deep {
        return Diagnostic::new(format!(
            "an expression may nest at most {MAX_NESTING} levels deep"
        ))
        .at(token, "the limit is reached here")
        .help("name its parts with `derive`");
    }
    let line = Span::new(
        token.start,
        token.start + rest.lines().next().map_or(0, str::len),
    );
    if rest.starts_with("``") {
        return Diagnostic::new("a name cannot be empty")
            .at(Span::new(line.start, line.start + 2), "");
    }
    let quote = rest.trim_start_matches('r').chars().next().unwrap_or('"');
    let what = if quote == '`' { "name" } else { "text" };
    Diagnostic::new(format!("this {what} has no closing quote"))
        .at(line, "")
        .help(format!("end it with {quote} on the same line"))
}

fn is_bracketed(rule: Rule) -> bool {
    matches!(
        rule,
        Rule::call | Rule::list | Rule::nested | Rule::index | Rule::reader | Rule::parameters
    )
}

fn is_closed(node: &Node<'_>) -> bool {
    node.has(Rule::close_paren) || node.has(Rule::close_bracket)
}

/// The bracket that opens a node, and where it is.
fn opening(node: &Node<'_>) -> Option<(char, usize)> {
    let skipped = node
        .find(Rule::name)
        .filter(|_| node.rule() != Rule::parameters)
        .map_or(0, |name| name.text().len());
    let (offset, bracket) = node.text()[skipped..]
        .char_indices()
        .find(|(_, c)| matches!(c, '(' | '['))?;
    Some((bracket, node.span().start + skipped + offset))
}
