//! The fields that stand between a record's level and its message: the thread, the logger and the like.

use super::field::{Field, Fields};
use serde::{Deserialize, Serialize};

const MOST_FIELDS: usize = 6;
/// Fewer records cannot show that a plain word with a colon is a logger's name, and no part of their messages.
const CONVINCING_RECORDS: usize = 8;

/// The kind of one such field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Context {
    /// In square brackets.
    Group,
    /// The number of a process or a thread.
    Number,
    /// Such as `---`.
    Mark,
    /// A logger or a place in the code, with a colon, a dash or a bar after it.
    Name,
}

impl Context {
    pub fn of(field: &Field<'_>) -> Option<Self> {
        let text = field.text();
        let next = field.after().trim_start_matches(' ');
        if field.is_group {
            field.is_square().then_some(Self::Group)
        } else if field.is_mark() {
            Some(Self::Mark)
        } else if text
            .bytes()
            .all(|byte| byte.is_ascii_digit() || matches!(byte, b'#' | b':'))
        {
            Some(Self::Number)
        } else {
            let is_ended =
                text.ends_with(':') || next.starts_with([']', '|', '\t']) || next.starts_with(": ");
            let is_exception = ["Exception", "Error"]
                .iter()
                .any(|end| text.trim_end_matches(':').ends_with(end));
            ((is_ended || next.starts_with("- ")) && !is_exception).then_some(Self::Name)
        }
    }
}

/// The fields that nearly all `records` go on with. In doubt, a field is left to the message.
pub(super) fn learn(mut records: Vec<Fields<'_>>) -> Vec<Context> {
    let total = records.len();
    let mut context = Vec::new();
    // A number is no context by itself, since a message may start with one.
    let mut sure = 0;
    while context.len() < MOST_FIELDS {
        let fields: Vec<_> = records.iter_mut().filter_map(Iterator::next).collect();
        let is_shared = |kind: &Context| {
            10 * fields
                .iter()
                .filter(|field| Context::of(field) == Some(*kind))
                .count()
                > 9 * total
        };
        let kinds = [
            Context::Group,
            Context::Number,
            Context::Mark,
            Context::Name,
        ];
        let has_messages = records
            .iter()
            .any(|rest| !rest.rest().trim_ascii().is_empty());
        match kinds.into_iter().find(is_shared).filter(|_| has_messages) {
            Some(Context::Name) if are_loggers(&fields) => {
                return [context, vec![Context::Name]].concat();
            }
            Some(Context::Name) | None => break,
            Some(kind) => context.push(kind),
        }
        if context.last() != Some(&Context::Number) || fields[0].text().contains('#') {
            sure = context.len();
        }
    }
    context.truncate(sure);
    context
}

fn are_loggers(names: &[Field<'_>]) -> bool {
    let is_code = |name: &&Field<'_>| {
        name.text()
            .trim_end_matches([':', '.'])
            .contains(['.', ':', '_', '/', '$'])
    };
    let first = names[0];
    2 * names.iter().filter(is_code).count() >= names.len()
        || match first.after().trim_start_matches(' ').bytes().next() {
            Some(b']' | b'|') => true,
            Some(b'-') => names.len() > 1,
            _ => {
                let is_varied = names.iter().any(|name| name.text() != first.text());
                first.has_colon() && names.len() >= CONVINCING_RECORDS && is_varied
            }
        }
}
