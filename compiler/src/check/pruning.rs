//! Which `key=value` folders of a source a query cannot need.
//!
//! That has to be known before the source is opened, and so before the query can be checked. So the conditions are
//! taken from the syntax tree, and checked as if the partition keys were the only columns. One that then makes sense
//! depends on nothing else. The conditions stay in the plan, so keeping a folder is never wrong.

use super::context::NameContext;
use super::definitions::{Definitions, Relation};
use super::join::conjuncts;
use super::origins::Origin;
use super::scope::{Binding, Scope};
use super::{Checker, MAX_SCANS, SourceRequest};
use crate::expr::{Column, Expr, ExprKind, Op};
use crate::interpreter::Interpreter;
use crate::logical::Step;
use crate::syntax::{Input, Item, Pipeline, Program, Selection, StageKind};
use crate::{Library, Schemas, Script};
use mrql_schema::{Caveat, PartitionValue};
use mrql_stdlib::Category;
use mrql_values::{Arena, Value};
use std::collections::HashMap;

/// The stages that some of a source's rows go through first. These stages work row by row.
type Route<'a> = Vec<&'a StageKind>;

/// The routes of one source, for folders with one list of keys.
struct CheckedRoutes {
    keys: Vec<Column>,
    caveats: Vec<Option<Caveat>>,
    routes: Vec<Vec<Step>>,
}

/// The filter for the folders of one source.
pub struct Pruner<'a> {
    tree: &'a Program,
    script: &'a Script,
    library: &'a Library,
    /// Where the query names the source.
    place: usize,
    checked: Vec<CheckedRoutes>,
}

impl<'a> Pruner<'a> {
    /// The filter for a source that [`check`](super::check) has asked for.
    pub fn new(
        tree: &'a Program,
        script: &'a Script,
        library: &'a Library,
        source: &SourceRequest,
    ) -> Self {
        Self {
            tree,
            script,
            library,
            place: source.span.start,
            checked: Vec::new(),
        }
    }

    /// Whether any route may want rows that have these values.
    pub fn keeps(&mut self, values: &[PartitionValue]) -> bool {
        let has_keys = |checked: &CheckedRoutes| {
            checked.keys.len() == values.len()
                && checked
                    .keys
                    .iter()
                    .zip(values)
                    .all(|(key, value)| *key.name == value.key && key.ty == value.ty)
                && checked
                    .caveats
                    .iter()
                    .eq(values.iter().map(|value| &value.caveat))
        };
        let at = self.checked.iter().position(has_keys).unwrap_or_else(|| {
            self.checked.push(self.check(values));
            self.checked.len() - 1
        });
        let CheckedRoutes { keys, routes, .. } = &self.checked[at];
        let arena = Arena::new();
        let row = || {
            keys.iter()
                .zip(values)
                .map(|(key, value)| (key.id, value.value.value(&arena)))
                .collect()
        };
        routes
            .iter()
            .any(|steps| may_pass(steps, row(), self.library, &arena))
    }

    fn check(&self, values: &[PartitionValue]) -> CheckedRoutes {
        // A checker of its own leaves no trace in the query's columns or warnings.
        let has_passed = "the query has been checked as far as this source";
        let definitions = &Definitions::collect(self.tree, self.script).expect(has_passed);
        let schemas = Schemas::default();
        let mut checker = Checker::new(self.script, self.library, &schemas, definitions);
        checker.bind_parameters(self.tree).expect(has_passed);
        let keys: Vec<_> = values
            .iter()
            .map(|value| checker.maker.make(&value.key, value.ty.clone()))
            .collect();
        // A condition must mean here what it means in the query.
        for (key, value) in keys.iter().zip(values) {
            if let Some(caveat) = &value.caveat {
                let origin = Origin {
                    path: Vec::new(),
                    source: 0,
                    column: key.clone(),
                    caveat: caveat.clone(),
                };
                checker.origins.insert(key.id, vec![origin]);
            }
        }
        let bindings = keys
            .iter()
            .map(|key| Binding::visible(&key.name, key.clone()))
            .collect();
        let scope = Scope {
            bindings,
            ..Scope::default()
        };
        let mut budget = MAX_SCANS;
        let routes = routes_from(definitions, &Start::Source(self.place), &mut budget);
        CheckedRoutes {
            keys,
            caveats: values.iter().map(|value| value.caveat.clone()).collect(),
            routes: routes
                .iter()
                .map(|route| checker.steps_on_keys(route, scope.clone()))
                .collect(),
        }
    }
}

/// Whether a row of these values passes `steps`, or makes one fail, which is for the run to report.
fn may_pass<'a>(
    steps: &[Step],
    mut row: HashMap<u32, Value<'a>>,
    library: &Library,
    arena: &'a Arena,
) -> bool {
    let mut interpreter = Interpreter::new(library);
    for step in steps {
        let (Step::Filter(expr) | Step::Derive(_, expr)) = step else {
            continue;
        };
        let Ok(value) = interpreter.evaluate(expr, &|column| row[&column.id], arena) else {
            return true;
        };
        match step {
            Step::Derive(column, _) => drop(row.insert(column.id, value)),
            _ if !value.is_true() => return false,
            _ => {}
        }
    }
    true
}

/// What a pipeline may take its rows from.
enum Start<'a> {
    /// The source at this place in the query.
    Source(usize),
    Let(&'a Pipeline),
}

impl Start<'_> {
    fn is_named(&self, name: &str, definitions: &Definitions<'_>) -> bool {
        match (self, definitions.relations.get(name)) {
            (Self::Source(place), Some(Relation::Source(reader))) => reader.span.start == *place,
            (Self::Source(place), Some(Relation::Undeclared(span))) => span.start == *place,
            (Self::Let(own), Some(Relation::Let(pipeline))) => std::ptr::eq(*own, *pipeline),
            _ => false,
        }
    }

    fn feeds(&self, pipeline: &Pipeline, definitions: &Definitions<'_>) -> bool {
        match (&pipeline.input, self) {
            (Some(Input::Named(name)), _) => self.is_named(&name.text, definitions),
            (Some(Input::Reader(reader)), Self::Source(place)) => reader.span.start == *place,
            (None, Self::Source(place)) => pipeline.span.start == *place,
            (_, Self::Let(_)) => false,
        }
    }
}

/// Every way in which the rows of `start` are used. Once `budget` is spent, a way is cut short.
fn routes_from<'a>(
    definitions: &Definitions<'a>,
    start: &Start<'_>,
    budget: &mut usize,
) -> Vec<Route<'a>> {
    let mut routes = Vec::new();
    for &pipeline in &definitions.pipelines {
        let stages = || pipeline.stages.iter().map(|stage| &stage.kind);
        let is_other_side = |stage: &StageKind| match stage {
            StageKind::Join { input, .. } | StageKind::Union(input) => {
                start.is_named(&input.text, definitions)
            }
            _ => false,
        };
        routes.extend(stages().any(is_other_side).then(Route::new));
        if !start.feeds(pipeline, definitions) {
            continue;
        }
        let own: Route<'a> = stages().take_while(|stage| is_row_by_row(stage)).collect();
        let as_let = Start::Let(pipeline);
        let is_let = definitions
            .relations
            .keys()
            .any(|name| as_let.is_named(name, definitions));
        if is_let && own.len() == pipeline.stages.len() && *budget > 0 {
            *budget -= 1;
            routes.extend(
                routes_from(definitions, &as_let, budget)
                    .iter()
                    .map(|later| [&own[..], later].concat()),
            );
        } else {
            routes.push(own);
        }
    }
    routes
}

/// Whether a later condition could as well drop its rows before `stage`, and a name that it leaves alone still means the same.
fn is_row_by_row(stage: &StageKind) -> bool {
    use StageKind::*;
    matches!(
        stage,
        Where(_) | Derive(_) | Select { .. } | Drop(_) | Explode(_) | Sort(_)
    )
}

impl Checker<'_> {
    /// Whether `column` is a partition key with a caveat. All its values are then known, and no reader has to check them.
    pub(super) fn is_typed_by_folders(&self, source: usize, column: &Column) -> bool {
        let caveat = self.caveat(&column.expr());
        let keys = &self.schemas.sources[source].partition_keys;
        caveat.is_some()
            && keys
                .iter()
                .any(|key| key.name == *column.name && key.caveat == caveat)
    }

    /// The conditions of `route` that need no columns but those of `scope`, and the values that are derived for them.
    fn steps_on_keys(&mut self, route: &Route<'_>, mut scope: Scope) -> Vec<Step> {
        let mut steps = Vec::new();
        for stage in route {
            match stage {
                StageKind::Where(condition) => {
                    for part in conjuncts(condition) {
                        let checked = self.condition(part, &mut NameContext::Row(&scope));
                        steps.extend(
                            checked
                                .ok()
                                .filter(|it| self.is_repeatable(it))
                                .map(Step::Filter),
                        );
                    }
                }
                StageKind::Derive(items) => {
                    for item in items {
                        steps.extend(self.derive_from_keys(item, &mut scope));
                    }
                }
                StageKind::Select(selections) => {
                    for item in selections.iter().filter_map(Selection::as_item) {
                        steps.extend(self.derive_from_keys(item, &mut scope));
                    }
                }
                StageKind::Explode(item) => drop(self.forget(item, &mut scope)),
                _ => {}
            }
        }
        steps
    }

    /// The step that derives `item`, if that needs no columns but those of `scope`.
    fn derive_from_keys(&mut self, item: &Item, scope: &mut Scope) -> Option<Step> {
        let value = self.expression(&item.value, &mut NameContext::Row(scope));
        let name = self.forget(item, scope);
        let value = value.ok().filter(|it| self.is_repeatable(it))?;
        let column = self.maker.make(&name, value.ty.clone());
        self.inherit_origins(&column, &value);
        // In another letter case the name may be that of a column of the files, which are unknown here. Bound twice, it
        // is found only as it is spelled.
        (scope.bindings).extend(vec![Binding::visible(&name, column.clone()); 2]);
        Some(Step::Derive(column, value))
    }

    /// Takes the name that `item` makes out of `scope`, in any letter case, and gives it.
    fn forget(&self, item: &Item, scope: &mut Scope) -> String {
        let name = self
            .item_name(item, scope, std::iter::empty())
            .expect("no name is taken");
        scope
            .bindings
            .retain(|binding| binding.name.to_lowercase() != name.to_lowercase());
        name
    }

    /// A function of an embedding program may give another value each time.
    fn is_repeatable(&self, expr: &Expr) -> bool {
        let is_custom = |name: &str| {
            self.library
                .function(name)
                .is_some_and(|it| it.kind() == Category::Custom)
        };
        !expr
            .nodes()
            .any(|node| matches!(&node.kind, ExprKind::Apply(Op::Call(name), _) if is_custom(name)))
    }
}
