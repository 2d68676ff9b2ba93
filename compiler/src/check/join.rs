//! `join`: the names of both sides, and what `on` says of them.

use super::Checker;
use super::context::{NameContext, Operand};
use super::json::Test;
use super::matching::{Conditions, sides_read};
use super::mixed_numbers::as_int;
use super::names::{chain, resolve};
use super::scope::{Binding, CheckedPipeline, Order, Scope, Visibility};
use super::widening::widen;
use crate::Error;
use crate::expr::{Columns, Expr, Op};
use crate::logical::{Operator, Pipeline, SortKey, Step};
use crate::syntax::{self, BinaryOp, ExprKind, JoinForm, JoinKind, Name, Span};
use mrql_schema::Field;
use mrql_values::Type;

/// Whether `names` are a condition of just one side, and so no key of both.
fn is_flag(sides: [&Scope; 2], names: &[(&str, Span)]) -> bool {
    match sides.map(|scope| {
        resolve(scope, names).filter(|(binding, _)| binding.visibility != Visibility::Assumed)
    }) {
        [Some((only, [])), None] | [None, Some((only, []))] => only.column.ty == Type::Bool,
        _ => false,
    }
}

pub(super) fn conjuncts(tree: &syntax::Expr) -> Vec<&syntax::Expr> {
    match &tree.kind {
        ExprKind::Binary {
            op: BinaryOp::And,
            left,
            right,
        } => [conjuncts(left), conjuncts(right)].concat(),
        _ => vec![tree],
    }
}

fn compares_column_with_itself(condition: &Expr) -> bool {
    condition.nodes().any(|node| match &node.kind {
        crate::expr::ExprKind::Apply(Op::Compare(_), sides) => {
            sides[0] == sides[1] && sides[0].as_column().is_some()
        }
        _ => false,
    })
}

/// The columns of `left`, then those of `right`. Of two with one name, a visible one keeps it, or else the left one.
fn side_by_side(left: &Scope, right: &Scope, input: &str) -> Scope {
    let mut scope = Scope {
        input: None,
        open: [left.open.as_slice(), &right.open].concat(),
        ..left.clone()
    };
    scope.sources.extend(right.sources.iter().cloned());
    for mut binding in right.bindings.iter().cloned() {
        while let Some(rival) = scope
            .bindings
            .iter_mut()
            .find(|rival| rival.name == binding.name)
        {
            if rival.visibility != Visibility::Visible && binding.visibility == Visibility::Visible
            {
                rival.name = format!(
                    "{}.{}",
                    left.input.as_deref().unwrap_or("input"),
                    rival.name
                );
            } else {
                binding.name = format!("{input}.{}", binding.name);
            }
        }
        scope.bindings.push(binding);
    }
    scope
}

/// `left`, with the hidden columns made visible that `on` matches with a namesake in `right`. As keys they keep their
/// names, or a row without a match would show the other side's null in their place.
fn with_keys_shown(left: &Scope, right: &Scope, input: &str, on: &syntax::Expr) -> Scope {
    let chains: Vec<_> = on.nodes().filter_map(chain).collect();
    let shared = conjuncts(on)
        .into_iter()
        .filter_map(chain)
        .filter(|names| names.len() == 1)
        .map(|names| names[0].0);
    let is_bare = |name: &&str| {
        chains
            .iter()
            .any(|names| matches!(names[..], [(only, _)] if only == *name))
    };
    let qualified = chains
        .iter()
        .filter(|names| names.len() == 2 && names[0].0 == input)
        .map(|names| names[1].0);
    let mut scope = left.clone();
    for key in shared
        .chain(qualified.filter(is_bare))
        .filter_map(|name| left.find(name))
    {
        if key.visibility == Visibility::Hidden
            && right.visible().any(|binding| binding.name == key.name)
        {
            scope.bindings.retain(|binding| binding.name != key.name);
            scope.bindings.push(Binding {
                visibility: Visibility::Visible,
                ..key.clone()
            });
        }
    }
    scope
}

impl Checker<'_> {
    pub(super) fn join(
        &mut self,
        mut left: CheckedPipeline,
        form: JoinForm,
        input: &Name,
        on: &syntax::Expr,
    ) -> Result<CheckedPipeline, Error> {
        self.joins += 1;
        let right = self.relation(input)?;
        self.joins -= 1;
        // In a join of a source with itself, its name means the side that is joined.
        left.scope
            .bindings
            .iter_mut()
            .for_each(|binding| drop(binding.origin.take_if(|(from, _)| *from == input.text)));
        let mut both = side_by_side(
            &with_keys_shown(&left.scope, &right.scope, &input.text, on),
            &right.scope,
            &input.text,
        );
        let (of_right, mut conditions, mut shared) =
            (right.pipeline.made(), Conditions::default(), Vec::new());
        for condition in conjuncts(on) {
            let sides = match (&condition.kind, chain(condition)) {
                (_, Some(names)) if !is_flag([&left.scope, &right.scope], &names) => {
                    let sides = [&left.scope, &right.scope]
                        .map(|scope| self.operand(condition, &mut NameContext::Row(scope)));
                    if let Some((twin, [])) = resolve(&right.scope, &names) {
                        let is_shared = |binding: &&mut Binding| {
                            binding.origin == twin.origin && binding.name != twin.name
                        };
                        both.bindings
                            .iter_mut()
                            .filter(is_shared)
                            .for_each(|binding| binding.visibility = Visibility::Hidden);
                        if let Some((own, [])) = resolve(&left.scope, &names) {
                            shared.push([own.clone(), twin.clone()]);
                        }
                    }
                    Some(sides.into_iter().collect::<Result<Vec<_>, _>>()?)
                }
                (
                    ExprKind::Binary {
                        op: BinaryOp::Equal,
                        left,
                        right,
                    },
                    _,
                ) => self.key_sides([left, right], &both, &of_right)?,
                _ => None,
            };
            match sides {
                Some(sides) => conditions.keys.push(self.keys(sides)?),
                None => {
                    let test = self.condition(condition, &mut NameContext::Row(&both))?;
                    if compares_column_with_itself(&test) {
                        let mistake = self.mistake(
                            "both sides of this are the same column",
                            condition.span,
                            "",
                        );
                        return Err(mistake
                            .help(format!(
                                "write `{}.` before the column of the joined input",
                                input.text
                            ))
                            .into());
                    }
                    conditions.others.push((test, condition.span));
                }
            }
        }
        if !matches!(form, JoinForm::Plain(JoinKind::Semi | JoinKind::Anti)) {
            self.watch_for_rivals(&mut left, &right.scope);
            left.scope = both;
        }
        match form {
            JoinForm::Plain(JoinKind::Full) => {
                self.full_join(&mut left, right, input, conditions, &shared)?
            }
            JoinForm::Plain(kind) => self.attach(&mut left, right, kind, &input.text, conditions),
            JoinForm::AsOf(kind) => {
                self.attach_nearest(&mut left, right, (kind, &input.text), conditions, on.span)?
            }
        }
        Ok(left)
    }

    /// The operands of an `==`, that of the left side first, unless one reads both sides or both read one.
    fn key_sides(
        &mut self,
        trees: [&syntax::Expr; 2],
        both: &Scope,
        of_right: &Columns,
    ) -> Result<Option<Vec<Operand>>, Error> {
        let [one, other] = trees.map(|tree| self.operand(tree, &mut NameContext::Row(both)));
        let (one, other) = (one?, other?);
        if one.0 == other.0 && one.0.as_column().is_some() {
            let mistake = self.mistake(
                "both sides of `==` are the same column",
                Span::new(one.1.start, other.1.end),
                "",
            );
            return Err(mistake
                .help("write `a == NAME.b`, or just `a` if both sides of the join call it so")
                .into());
        }
        Ok(
            match [&one.0, &other.0].map(|value| sides_read(value, of_right)) {
                [[_, false], [false, _]] => Some(vec![one, other]),
                [[false, _], [_, false]] => Some(vec![other, one]),
                _ => None,
            },
        )
    }

    /// Both `sides` of an equality, in one type.
    fn keys(&mut self, mut sides: Vec<Operand>) -> Result<[Expr; 2], Error> {
        self.compare_json(&mut sides, Test::Equality)?;
        let keys = match [&sides[0].0.ty, &sides[1].0.ty] {
            [Type::Int, Type::Float] | [Type::Float, Type::Int] => {
                sides.into_iter().map(|(key, _)| as_int(key)).collect()
            }
            _ => self.comparable(sides)?,
        };
        Ok(keys.try_into().expect("there are two"))
    }

    /// The rows of a left join, and then the right rows with no match. `left` has the names of both sides already, and
    /// `shared` are the left and the right column of each key that `on` names for both.
    fn full_join(
        &mut self,
        left: &mut CheckedPipeline,
        right: CheckedPipeline,
        input: &Name,
        conditions: Conditions,
        shared: &[[Binding; 2]],
    ) -> Result<(), Error> {
        // It is null in the rows that come last.
        let side = self.maker.make("side", Type::Int);
        left.push(Operator::Step(Step::Derive(side.clone(), Expr::int(0))));
        let keys = SortKey::chain(&[&[SortKey::ascending(&side)], &left.order.keys]);
        left.order = Order {
            keys,
            ..Order::default()
        };
        self.attach(left, right, JoinKind::Full, &input.text, conditions);
        if let Some(Operator::Join(join)) = left.pipeline.operators.last_mut() {
            join.presence = Some(side);
        }
        for [own, twin] in shared {
            let Some(at) = left
                .scope
                .bindings
                .iter()
                .position(|it| it.name == own.name)
            else {
                continue;
            };
            let values = [own, twin].map(|binding| binding.column.expr());
            let (ty, values) = self.in_one_type(&own.name, values, input)?;
            let column = self.maker.make(&own.name, ty.clone());
            values
                .iter()
                .for_each(|value| self.inherit_origins(&column, value));
            let either = Expr::apply(Op::Coalesce, values.map(|it| widen(it, &ty)), ty.clone());
            left.push(Operator::Step(Step::Derive(column.clone(), either)));
            let key = &mut left.scope.bindings[at];
            key.column = column;
            // Under the name of its input it stays the left side's own.
            if let Some((from, name)) = key.origin.take() {
                left.scope.bindings.push(Binding {
                    name: format!("{from}.{name}"),
                    visibility: Visibility::Hidden,
                    ..own.clone()
                });
            }
        }
        Ok(())
    }

    /// A key that the left rows show late takes its name from a column of `right`, so their readers must look out for it.
    fn watch_for_rivals(&mut self, left: &mut CheckedPipeline, right: &Scope) {
        let CheckedPipeline {
            pipeline, scope, ..
        } = left;
        let is_free = |name: &&String| scope.names().all(|taken| taken != *name);
        let names: Vec<_> = right
            .visible()
            .map(|binding| &binding.name)
            .filter(is_free)
            .collect();
        pipeline.each(&mut |Pipeline { scan, .. }| {
            for name in names
                .iter()
                .filter(|_| scope.open.iter().any(|open| open.position == scan.position))
            {
                if self.schemas.sources[scan.source]
                    .schema
                    .column(name)
                    .is_some()
                {
                    continue;
                }
                if scan.fields.iter().all(|(_, field)| field.column != **name) {
                    scan.fields.push((
                        self.maker.make(name, Type::Null),
                        Field::new(name, Type::Null),
                    ));
                }
                let fields = scan
                    .fields
                    .iter()
                    .filter(|(_, field)| field.column == **name);
                self.watched
                    .extend(fields.map(|(column, _)| column.clone()));
            }
        });
    }
}
