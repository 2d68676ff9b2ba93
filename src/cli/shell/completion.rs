//! What Tab offers at the prompt.

use crate::cli::functions;
use mrql_formats::Schema;
use rustyline::completion::Completer;
use rustyline::{Context, Helper, highlight::Highlighter, hint::Hinter, validate::Validator};

const KEYWORDS: &str = "aggregate assert count derive desc distinct drop explode fill group limit order \
                        pivot rename rollup sample select sort take template unpivot where window \
                        .explain .functions .quit .schema";

/// The words that may be completed, as a query spells them.
pub struct Vocabulary(Vec<String>);

impl Vocabulary {
    pub fn new(schema: &Schema) -> Self {
        let columns = schema.columns.iter().map(|column| &column.name).map(|name| {
            let is_plain = name.chars().all(is_in_name) && !name.starts_with(char::is_numeric);
            if is_plain { name.clone() } else { format!("`{name}`") }
        });
        let functions = functions::listed().map(|function| format!("{}(", function.name()));
        Self(columns.chain(functions).chain(KEYWORDS.split(' ').map(str::to_owned)).collect())
    }

    /// Where the last word of `typed` starts, and what it could become.
    fn endings(&self, typed: &str) -> (usize, Vec<String>) {
        let start = match typed.rfind('`') {
            Some(open) if typed.matches('`').count() % 2 == 1 => open,
            _ if typed.strip_prefix('.').is_some_and(|command| command.chars().all(is_in_name)) => 0,
            _ => typed.trim_end_matches(is_in_name).len(),
        };
        let begun = typed[start..].trim_start_matches('`').to_lowercase();
        let fits = |word: &&String| word.trim_start_matches('`').to_lowercase().starts_with(&begun);
        (start, self.0.iter().filter(fits).cloned().collect())
    }
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

impl Completer for Vocabulary {
    type Candidate = String;

    fn complete(&self, line: &str, cursor: usize, _: &Context<'_>) -> rustyline::Result<(usize, Vec<String>)> {
        Ok(self.endings(&line[..cursor]))
    }
}

impl Hinter for Vocabulary {
    type Hint = String;
}

impl Highlighter for Vocabulary {}
impl Validator for Vocabulary {}
impl Helper for Vocabulary {}

#[cfg(test)]
mod tests {
    use super::Vocabulary;
    use mrql_formats::{Column, Schema};
    use mrql_values::Type;

    #[test]
    fn columns_functions_and_commands_are_completed() {
        let column =
            |name: &str| Column { name: name.into(), ty: Type::Int, hidden: false, computed: None, caveat: None };
        let words = Vocabulary::new(&Schema { columns: vec![column("größe"), column("Unit Price")], open: false });
        assert_eq!(words.endings("select sum(grö"), (11, vec!["größe".to_owned()]));
        assert_eq!(words.endings("select unit"), (7, vec!["`Unit Price`".to_owned()]));
        assert_eq!(words.endings("select `Unit P"), (7, vec!["`Unit Price`".to_owned()]));
        assert_eq!(words.endings("where is_b"), (6, vec!["is_bot(".to_owned()]));
        assert_eq!(words.endings(".sc"), (0, vec![".schema".to_owned()]));
    }
}
