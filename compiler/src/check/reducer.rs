//! A `reducer`, typed for the arguments of one call.

use super::Checker;
use super::context::NameContext;
use super::widening::widen;
use crate::Error;
use crate::expr::{Action, Column, Expr, State};
use crate::interpreter::evaluate_constant;
use crate::logical::{CompiledAggregate, Merge};
use crate::syntax::{Assignment, Reducer};
use mrql_stdlib::MEANING;
use mrql_values::text::nearest;
use mrql_values::{Arena, Constant, Type};

/// Each round widens a state or adds to its origins, and no type widens often, except a list that holds itself.
const ROUNDS_PER_STATE: usize = 8;

fn locals<'n>(
    names: impl Iterator<Item = &'n str>,
    prefix: &str,
    values: impl Iterator<Item = Expr>,
) -> Vec<(String, Expr)> {
    names
        .map(|name| format!("{prefix}{name}"))
        .zip(values)
        .collect()
}

impl Checker<'_> {
    pub(super) fn compile_reducer(
        &mut self,
        reducer: &Reducer,
        arguments: Vec<Expr>,
    ) -> Result<CompiledAggregate, Error> {
        let initial = reducer
            .state
            .iter()
            .map(|state| self.constant(&state.value))
            .collect::<Result<Vec<_>, _>>()?;
        let mut types: Vec<Type> = initial.iter().map(|(_, ty)| ty.clone()).collect();
        let names = || reducer.state.iter().map(|state| state.name.text.as_str());
        let parameters = locals(
            reducer.parameters.iter().map(|name| name.text.as_str()),
            "",
            arguments.into_iter(),
        );
        // The states of the round before.
        let mut earlier: Vec<Column> = Vec::new();
        for round in 0..=ROUNDS_PER_STATE * types.len() {
            let mut make = || {
                names()
                    .zip(&types)
                    .map(|(name, ty)| self.maker.make(name, ty.clone()))
                    .collect::<Vec<_>>()
            };
            let (own, other) = (make(), make());
            for columns in [&own, &other] {
                for (column, before) in columns.iter().zip(&earlier) {
                    self.inherit_origins(column, &before.expr());
                }
            }
            let states = locals(names(), "", own.iter().map(Column::expr));

            let visible = [parameters.as_slice(), &states].concat();
            let mut context = NameContext::Locals(
                &visible,
                "`step` sees the reducer's parameters and its state",
            );
            let step = self.assignments(&reducer.step, &own, &mut types, &mut context)?;

            let visible = [
                states.clone(),
                locals(names(), "other.", other.iter().map(Column::expr)),
            ]
            .concat();
            let mut context = NameContext::Locals(
                &visible,
                "`merge` sees the state, and that of the `other` group",
            );
            let merge = reducer
                .merge
                .as_ref()
                .map(|merge| self.assignments(merge, &own, &mut types, &mut context))
                .transpose()?;
            let has_new_origins = self.pass_origins(step.iter().chain(merge.iter().flatten()));
            if has_new_origins || own.iter().zip(&types).any(|(column, ty)| column.ty != *ty) {
                // By now each state has heard of all others. One that still gains places does so with every row.
                for (column, ty) in own.iter().zip(&mut types).filter(|_| round > own.len()) {
                    if column.ty.innermost().kind().places() < ty.innermost().kind().places() {
                        *ty = ty.map_decimals(&|_| Type::Float);
                    }
                }
                earlier = own;
                continue;
            }

            for (at, (start, _)) in initial.iter().enumerate() {
                let actions = step.iter().chain(merge.iter().flatten());
                self.refuse_blank_start(&reducer.state[at], start, &own[at], actions)?;
            }
            let result = self.expression(
                &reducer.result,
                &mut NameContext::Locals(&states, "`result` sees only the state"),
            )?;
            self.check_merge(reducer, &result)?;
            let states = own.into_iter().zip(initial).map(|(column, (value, ty))| {
                let initial =
                    evaluate_constant(&widen(Expr::constant(value, ty), &column.ty), self.library)?;
                Ok(State {
                    column,
                    initial,
                    never_null: false,
                })
            });
            let states = states.collect::<Result<_, Error>>()?;
            return Ok(CompiledAggregate {
                states,
                step,
                merge: merge.map(|actions| Merge { other, actions }),
                result,
            });
        }
        let mistake = self.mistake(
            "the state of this reducer has no fixed type",
            reducer.name.span,
            "",
        );
        Err(mistake
            .help("a list cannot hold itself; `collect` gathers values into a list")
            .into())
    }

    /// Gives each state the origins of what `actions` put in it, so that its text keeps its meaning.
    /// It says whether any are new, in which case the actions have been checked without them.
    fn pass_origins<'x>(&mut self, actions: impl Iterator<Item = &'x Action>) -> bool {
        let mut has_new = false;
        for action in actions {
            if let Action::Set(state, value) = action {
                let known = self.origins_of(&state.expr()).len();
                self.inherit_origins(state, value);
                has_new |= self.origins_of(&state.expr()).len() > known;
            }
        }
        has_new
    }

    /// Fails if `actions` use the meaning of `state`, and its `start` means null, which no value would ever exceed.
    fn refuse_blank_start<'x>(
        &self,
        declaration: &Assignment,
        start: &Constant,
        state: &Column,
        mut actions: impl Iterator<Item = &'x Action>,
    ) -> Result<(), Error> {
        let (Constant::Text(start), Some(meaning)) = (start, self.meaning(&state.expr())) else {
            return Ok(());
        };
        let converts_state = |node: &Expr| {
            let arguments = node.arguments_of(MEANING);
            arguments.is_some_and(|it| it[0].as_column() == Some(state))
        };
        let is_converted = actions.any(
            |action| matches!(action, Action::Set(_, value) if value.nodes().any(converts_state)),
        );
        let is_blank = meaning
            .read(start, &Arena::new())
            .is_some_and(|it| it.is_null());
        if !(is_converted && is_blank) {
            return Ok(());
        }
        let name = &state.name;
        let message = format!(
            "the state `{name}` is used as {}, and {start:?} is none",
            meaning.ty()
        );
        let help = format!("start it as `null`, and test for that with `{name} is null`");
        Err(self
            .mistake(message, declaration.value.span, "")
            .help(help)
            .into())
    }

    /// The actions of `step` or `merge`. They hold only if `types` did not have to widen.
    fn assignments(
        &mut self,
        assignments: &[Assignment],
        states: &[Column],
        types: &mut [Type],
        context: &mut NameContext<'_>,
    ) -> Result<Vec<Action>, Error> {
        let action = |Assignment {
                          name, value: tree, ..
                      }: &Assignment| {
            let Some(at) = states.iter().position(|state| *state.name == name.text) else {
                let near = nearest(&name.text, states.iter().map(|state| &*state.name))
                    .map(|near| format!("did you mean `{near}`?"));
                let mistake = self.mistake(
                    format!("no state `{}`", name.text),
                    name.span,
                    near.unwrap_or_default(),
                );
                return Err(mistake
                    .help("declare it, with its starting value, after `state`")
                    .into());
            };
            let value = self.expression(tree, context)?;
            let common = types[at].common(&value.ty).ok_or_else(|| {
                let mistake = self.mistake(
                    format!("the state `{}` is {}", name.text, types[at]),
                    tree.span,
                    format!("but this is {}", value.ty),
                );
                Error::mistyped(mistake.help(
                    "a state keeps one type; start it as `null` to take the type from `step`",
                ))
            })?;
            let operands = [states[at].expr(), value.clone()];
            types[at] = self.narrowing(operands.iter())(&common.with_all_digits());
            Ok(Action::Set(states[at].clone(), widen(value, &types[at])))
        };
        assignments.iter().map(action).collect()
    }

    /// A state that the result reads and `merge` forgets would make the result depend on how rows were divided.
    fn check_merge(&self, reducer: &Reducer, result: &Expr) -> Result<(), Error> {
        let Some(merge) = &reducer.merge else {
            return Ok(());
        };
        let is_lost = |step: &&Assignment| {
            result.columns().any(|read| *read.name == step.name.text)
                && merge.iter().all(|it| it.name.text != step.name.text)
        };
        match reducer.step.iter().find(is_lost) {
            Some(Assignment { name, .. }) => Err(self
                .mistake(
                    format!("`merge` leaves out the state `{}`", name.text),
                    name.span,
                    "`step` changes it, and `result` reads it",
                )
                .help(format!(
                    "say how two states combine, as in `{0} = {0} + other.{0}`",
                    name.text
                ))
                .into()),
            None => Ok(()),
        }
    }
}
