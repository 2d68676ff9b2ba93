//! The `##` lines between statements. Those of one run of comment lines are a passage: a heading, and then prose.

use crate::logical::{Passage, Story};
use crate::syntax::{Pipeline, Program, Span, StatementKind};

/// A passage, and where it stands.
struct Placed {
    passage: Passage,
    /// The start of the statement after it, or the end of the text.
    next: usize,
    /// Whether no blank line comes between it and that.
    is_adjacent: bool,
}

/// The words of `line`, if it is for the page.
fn words(line: &str) -> Option<&str> {
    let rest = line.strip_prefix("##")?;
    (rest.is_empty() || rest.starts_with(char::is_whitespace)).then(|| rest.trim())
}

fn passage(comments: &[&str]) -> Option<Passage> {
    let lines = Vec::from_iter(comments.iter().copied().filter_map(words));
    let first = lines.iter().position(|line| !line.is_empty())?;
    let paragraphs = lines[first + 1..]
        .split(|line| line.is_empty())
        .filter(|lines| !lines.is_empty())
        .map(|lines| lines.join(" "));
    Some(Passage {
        heading: lines[first].to_owned(),
        paragraphs: paragraphs.collect(),
    })
}

/// The passages of `text` in order. Only whole lines count, and none inside a statement.
fn passages(tree: &Program, text: &str) -> Vec<Placed> {
    let spans = tree.statements.iter().map(|statement| statement.span);
    let mut found = Vec::new();
    let mut start = 0;
    for span in spans.chain([Span::new(text.len(), text.len())]) {
        let gap = text[start..span.start].trim_start_matches('\u{feff}');
        // After a statement, the first piece is the rest of its line.
        let lines = gap.lines().skip(usize::from(start > 0));
        let mut lines = Vec::from_iter(lines.map(str::trim));
        if !gap.ends_with('\n') {
            // The indentation of the next statement is no blank line.
            lines.pop_if(|last| last.is_empty());
        }
        let runs = Vec::from_iter(lines.split(|line| !line.starts_with('#')));
        for (at, run) in runs.iter().enumerate() {
            found.extend(passage(run).map(|passage| Placed {
                passage,
                next: span.start,
                is_adjacent: at + 1 == runs.len(),
            }));
        }
        start = span.end;
    }
    found
}

/// The passages that go with the result of `pipeline`. Each passage of `text` goes with some result.
pub fn story(pipeline: &Pipeline, tree: &Program, text: &str) -> Story {
    let results = tree
        .statements
        .iter()
        .filter(|statement| matches!(statement.kind, StatementKind::Result { .. }));
    let starts = Vec::from_iter(results.map(|statement| statement.span.start));
    let own = starts.partition_point(|start| *start < pipeline.span.start);
    let mut story = Story::default();
    for (at, placed) in passages(tree, text).into_iter().enumerate() {
        let result = starts.partition_point(|start| *start < placed.next);
        let heads_result = placed.is_adjacent && starts.get(result) == Some(&placed.next);
        if at == 0 && result == 0 && !heads_result {
            story.opening = Some(placed.passage);
        } else if result == own {
            story.before.extend(story.own.replace(placed.passage));
        } else if result == starts.len() && own + 1 == result {
            story.after.push(placed.passage);
        }
    }
    story
}

/// Whether `##` lines give the result of `pipeline` a heading.
pub fn has_heading(pipeline: &Pipeline, tree: &Program, text: &str) -> bool {
    story(pipeline, tree, text).own.is_some()
}
