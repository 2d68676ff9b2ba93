//! What makes tomorrow's query the same job as today's.

use super::Checker;
use crate::logical::JobIdentity;
use crate::syntax::{self, BodyKind, ExprKind, Item, OrderKey, Selection, Span, StageKind};

/// `text`, which holds no string, without comments and with single spaces.
fn tidy(text: &str) -> String {
    let lines = text
        .lines()
        .map(|line| line.split('#').next().unwrap_or_default());
    let words: Vec<_> = lines.flat_map(str::split_whitespace).collect();
    let space = |is_there: bool| if is_there { " " } else { "" };
    let (before, after) = (
        text.starts_with(char::is_whitespace),
        text.ends_with(char::is_whitespace) && !words.is_empty(),
    );
    format!("{}{}{}", space(before), words.join(" "), space(after))
}

/// The outermost expressions of a stage.
pub fn expressions(stage: &StageKind) -> Vec<&syntax::Expr> {
    fn of<'t>(items: &'t [Item], order: &'t [OrderKey]) -> Vec<&'t syntax::Expr> {
        items
            .iter()
            .map(|item| &item.value)
            .chain(order.iter().map(|key| &key.value))
            .collect()
    }
    match stage {
        StageKind::Where(only)
        | StageKind::Limit(only)
        | StageKind::Sample(only)
        | StageKind::Contrast(only)
        | StageKind::Join { on: only, .. } => vec![only],
        StageKind::Derive(items) | StageKind::CountBy(items) | StageKind::Distinct(Some(items)) => {
            of(items, &[])
        }
        StageKind::Select(selections) => {
            let items = selections.iter().filter_map(Selection::as_item);
            items.map(|item| &item.value).collect()
        }
        StageKind::Context { condition, rows } => vec![condition, rows],
        StageKind::Parse { text, pattern } => vec![text, pattern],
        StageKind::Assert { condition, message } => {
            [condition].into_iter().chain(message).collect()
        }
        StageKind::Explode(item) | StageKind::Template(item) => vec![&item.value],
        StageKind::Pivot(pivot) => pivot.listed.iter().chain(&pivot.otherwise).collect(),
        StageKind::Fill(fill) => [&fill.step]
            .into_iter()
            .chain(&fill.over)
            .chain(fill.with.iter().map(|it| &it.value))
            .collect(),
        StageKind::Sort(order) => of(&[], order),
        StageKind::Drop(_)
        | StageKind::Rename(_)
        | StageKind::Unpivot(_)
        | StageKind::Union(_)
        | StageKind::Distinct(None) => Vec::new(),
        StageKind::Group(group) => {
            let body = match group.body.as_ref().map(|body| &body.kind) {
                Some(BodyKind::Aggregate(items) | BodyKind::Window(items)) => of(items, &[]),
                Some(BodyKind::Take(count)) => vec![count],
                Some(BodyKind::Match(pattern)) => {
                    let steps = pattern.steps.iter();
                    let parts =
                        steps.flat_map(|it| [&it.condition].into_iter().chain(&it.at_least));
                    parts.chain(&pattern.within).collect()
                }
                Some(BodyKind::Count) | None => Vec::new(),
            };
            [of(&group.keys, &group.order), body].concat()
        }
    }
}

impl Checker<'_> {
    /// Finds the literals of `stage`, which are no part of its shape.
    pub(super) fn note_literals(&mut self, stage: &syntax::Stage) {
        let trees = expressions(&stage.kind)
            .into_iter()
            .flat_map(syntax::Expr::nodes);
        let literals = trees.filter(|tree| matches!(tree.kind, ExprKind::Literal(_)));
        self.literals
            .extend(literals.map(|tree| (tree.span.start, tree.span.end)));
    }

    /// The text at `span`, whose literals have been noted, on one line.
    pub(super) fn written(&self, span: Span) -> JobIdentity {
        if let Some(text) = self.built_in_text {
            return JobIdentity {
                text: span.text(text).to_owned(),
                ..JobIdentity::default()
            };
        }
        let text = &self.script.text;
        let (mut identity, mut at) = (JobIdentity::default(), span.start);
        let literals = self.literals.range((span.start, 0)..(span.end, 0)).copied();
        for (start, end) in literals.chain([(span.end, span.end)]) {
            let between = tidy(Span::new(at, start).text(text));
            identity.shape.extend(
                between
                    .chars()
                    .filter(|it| !it.is_whitespace() && *it != '|'),
            );
            identity.text.push_str(&between);
            identity.text.push_str(Span::new(start, end).text(text));
            at = end;
        }
        identity
    }

    /// Adds the stage at `span` to `identity`.
    pub(super) fn extend_identity(&self, identity: &mut JobIdentity, span: Span) {
        let stage = self.written(span);
        identity.shape = format!("{}{};", identity.shape, stage.shape);
        identity.text = format!("{} {}", identity.text, stage.text)
            .trim_start()
            .to_owned();
    }
}
