//! `select`, and the fields that `a.*` stands for there.

use super::Checker;
use super::context::NameContext;
use super::scope::{CheckedPipeline, Scope, Visibility};
use crate::Error;
use crate::syntax::{self, ExprKind, Item, Name, Selection, Span};
use mrql_values::Type;

impl Scope {
    /// Shows just the columns `names`, and the other visible ones before the name at `rest`, if that is given.
    pub fn select(&mut self, mut names: Vec<String>, rest: Option<usize>) {
        match rest {
            Some(place) => {
                let others: Vec<_> = self
                    .visible()
                    .map(|it| it.name.clone())
                    .filter(|it| !names.contains(it))
                    .collect();
                names.splice(place..place, others);
            }
            None => (self.input, self.open) = (None, Vec::new()),
        }
        let rank = |name: &String| names.iter().position(|it| it == name);
        self.bindings.retain(|binding| {
            binding.visibility != Visibility::Visible || rank(&binding.name).is_some()
        });
        self.bindings
            .sort_by_cached_key(|binding| rank(&binding.name));
    }
}

/// The tree of `a.b.c`, as if it stood at `span`.
fn chain_of<'n>(mut names: impl Iterator<Item = &'n str>, span: Span) -> syntax::Expr {
    let mut kind = ExprKind::Name(names.next().unwrap_or_default().to_owned());
    for name in names {
        kind = ExprKind::Field {
            base: Box::new(syntax::Expr { kind, span }),
            name: Name {
                text: name.to_owned(),
                span,
            },
        };
    }
    syntax::Expr { kind, span }
}

impl Checker<'_> {
    pub(super) fn select(
        &mut self,
        table: &mut CheckedPipeline,
        selections: &[Selection],
    ) -> Result<(), Error> {
        let items = Vec::from_iter(selections.iter().filter_map(Selection::as_item));
        let listed = |item: &&Item| self.item_name(item, &table.scope, std::iter::empty());
        let listed: Vec<String> = items.iter().map(listed).collect::<Result<_, _>>()?;
        let mut names: Vec<String> = Vec::new();
        let mut rest = None;
        for selection in selections {
            // All fields are found before any is bound, since their names may differ only in letter case.
            let mut made = Vec::new();
            match selection {
                Selection::Item(item) => {
                    made.push(self.derive(table, item, names.iter().map(String::as_str))?)
                }
                Selection::Others => rest = Some(names.len()),
                Selection::Fields(start) => {
                    for item in self.fields(table, start)? {
                        made.push(self.derive(table, &item, std::iter::empty())?);
                    }
                    made.retain(|(name, _)| !listed.contains(name) && !names.contains(name));
                }
            }
            for (name, column) in made {
                table.scope.bind(&name, column);
                names.push(name);
            }
        }
        table.scope.select(names, rest);
        Ok(())
    }

    /// An item for all that `names` begins: the columns of an input, dotted keys, and the fields of an object.
    fn fields(&mut self, table: &CheckedPipeline, names: &[Name]) -> Result<Vec<Item>, Error> {
        let span = names[0].span.to(names[names.len() - 1].span);
        let start = Vec::from_iter(names.iter().map(|name| name.text.as_str()));
        let prefix = start.join(".") + ".";
        // A field that first comes in a late row belongs among them too.
        self.see_whole_rows(table);
        let mut paths: Vec<Vec<String>> = Vec::new();
        if let [input] = start[..] {
            // A key of `join … on key` is hidden behind its namesake on the left.
            let is_shown = |name: &str| table.scope.visible().any(|it| it.name == name);
            for (name, binding) in table.scope.columns_of(input) {
                if binding.visibility == Visibility::Visible || is_shown(name) {
                    paths.push(vec![input.to_owned(), name.to_owned()]);
                }
            }
        }
        for binding in table.scope.visible() {
            let mut own = vec![binding.name.clone()];
            if prefix.starts_with(&format!("{}.", binding.name)) {
                self.watched.insert(binding.column.clone());
            }
            for (keys, _) in binding.column.ty.leaves() {
                own.truncate(1);
                own.extend(keys);
                let name = own.join(".");
                if name.starts_with(&prefix) && paths.iter().all(|it| it.join(".") != name) {
                    // Without backticks, a name stands for each of its spellings.
                    paths.push(name.split('.').map(str::to_owned).collect());
                }
            }
        }
        if paths.is_empty() {
            let tree = chain_of(start.into_iter(), span);
            let value = self.expression(&tree, &mut NameContext::Row(&table.scope))?;
            let message = format!("`{prefix}*` stands for no column");
            let mistake = self.mistake(message, span, format!("this is {}", value.ty));
            return Err(Error::mistyped(mistake.help(match value.ty {
                Type::Json => {
                    "its keys differ from row to row; name them, or `explode e = entries(...)`"
                }
                _ => "`.*` follows an object or an input",
            })));
        }
        let item = |path: &Vec<String>| Item {
            name: None,
            value: chain_of(path.iter().map(String::as_str), span),
            span,
        };
        Ok(paths.iter().map(item).collect())
    }
}
