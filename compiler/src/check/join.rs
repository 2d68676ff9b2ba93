//! `join` and `union`: the stages that bring in a second pipeline.

use super::Checker;
use super::context::NameContext;
use super::expression::widen;
use super::mixed_numbers::as_int;
use super::names::{chain, resolve};
use super::scope::{Binding, CheckedPipeline, Order, Scope, Visibility};
use crate::Error;
use crate::expr::{Column, Expr};
use crate::logical::{Join, Operator, Pipeline, SortKey, Step, Strategy, Union};
use crate::syntax::{self, BinaryOp, ExprKind, JoinKind, Name};
use mrql_formats::Field;
use mrql_values::Type;

fn conjuncts(tree: &syntax::Expr) -> Vec<&syntax::Expr> {
    match &tree.kind {
        ExprKind::Binary { op: BinaryOp::And, left, right } => [conjuncts(left), conjuncts(right)].concat(),
        _ => vec![tree],
    }
}

/// The columns of `left`, then those of `right`. Of two with one name, a visible one keeps it, or else the left one.
fn side_by_side(left: &Scope, right: &Scope, input: &str) -> Scope {
    let mut scope = Scope { input: None, open: [left.open.as_slice(), &right.open].concat(), ..left.clone() };
    scope.sources.extend(right.sources.iter().cloned());
    for mut binding in right.bindings.iter().cloned() {
        while let Some(rival) = scope.bindings.iter_mut().find(|rival| rival.name == binding.name) {
            if rival.visibility != Visibility::Visible && binding.visibility == Visibility::Visible {
                rival.name = format!("{}.{}", left.input.as_deref().unwrap_or("input"), rival.name);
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
    let shared = conjuncts(on).into_iter().filter_map(chain).filter(|names| names.len() == 1).map(|names| names[0].0);
    let is_bare = |name: &&str| chains.iter().any(|names| matches!(names[..], [(only, _)] if only == *name));
    let qualified = chains.iter().filter(|names| names.len() == 2 && names[0].0 == input).map(|names| names[1].0);
    let mut scope = left.clone();
    for key in shared.chain(qualified.filter(is_bare)).filter_map(|name| left.find(name)) {
        if key.visibility == Visibility::Hidden && right.visible().any(|binding| binding.name == key.name) {
            scope.bindings.retain(|binding| binding.name != key.name);
            scope.bindings.push(Binding { visibility: Visibility::Visible, ..key.clone() });
        }
    }
    scope
}

/// The type of a column of a union. The keys of objects keep their types, as they do over several files.
fn united(first: &Type, second: &Type) -> Option<Type> {
    match (first, second) {
        (Type::List(first), Type::List(second)) => united(first, second).map(Type::list),
        (Type::Object(first), Type::Object(second)) => {
            let mut fields = first.clone();
            for (key, ty) in second {
                match fields.iter_mut().find(|(known, _)| known == key) {
                    Some((_, known)) => *known = united(known, ty).unwrap_or(Type::Json),
                    None => fields.push((key.clone(), ty.clone())),
                }
            }
            Some(Type::Object(fields))
        }
        _ => first.common(second),
    }
}

impl Checker<'_> {
    pub(super) fn join(
        &mut self,
        mut left: CheckedPipeline,
        kind: JoinKind,
        input: &Name,
        on: &syntax::Expr,
    ) -> Result<CheckedPipeline, Error> {
        self.joins += 1;
        let mut right = self.relation(input)?;
        self.joins -= 1;
        // In a join of a source with itself, its name means the side that is joined.
        left.scope
            .bindings
            .iter_mut()
            .for_each(|binding| drop(binding.origin.take_if(|(from, _)| *from == input.text)));
        let mut both =
            side_by_side(&with_keys_shown(&left.scope, &right.scope, &input.text, on), &right.scope, &input.text);
        let (of_right, mut left_keys, mut right_keys) = (right.pipeline.made(), Vec::new(), Vec::new());
        for condition in conjuncts(on) {
            let sides = match (&condition.kind, chain(condition)) {
                (_, Some(names)) => {
                    let sides =
                        [&left.scope, &right.scope].map(|scope| self.operand(condition, &mut NameContext::Row(scope)));
                    if let Some((shared, [])) = resolve(&right.scope, &names) {
                        let is_shared =
                            |binding: &&mut Binding| binding.origin == shared.origin && binding.name != shared.name;
                        both.bindings
                            .iter_mut()
                            .filter(is_shared)
                            .for_each(|binding| binding.visibility = Visibility::Hidden);
                    }
                    sides.into_iter().collect::<Result<Vec<_>, _>>()?
                }
                (ExprKind::Binary { op: BinaryOp::Equal, left, right }, _) => {
                    let mut sides = vec![
                        self.operand(left, &mut NameContext::Row(&both))?,
                        self.operand(right, &mut NameContext::Row(&both))?,
                    ];
                    let reads =
                        |value: &Expr, side: bool| value.columns().any(|column| of_right.contains(column) == side);
                    if reads(&sides[0].0, true) || reads(&sides[1].0, false) {
                        sides.reverse();
                    }
                    if reads(&sides[0].0, true) || reads(&sides[1].0, false) {
                        let mistake =
                            self.mistake("each side of `==` must read one side of the join", condition.span, "");
                        return Err(mistake
                            .help(format!("write `a == {}.b`, or just `a` if both sides call it so", input.text))
                            .into());
                    }
                    sides
                }
                _ => {
                    let mistake =
                        self.mistake("a join needs equalities, joined by `and`", condition.span, "this is not one");
                    return Err(mistake.help("put other conditions in a `where` after the join").into());
                }
            };
            let keys = match [&sides[0].0.ty, &sides[1].0.ty] {
                [Type::Int, Type::Float] | [Type::Float, Type::Int] => {
                    sides.into_iter().map(|(key, _)| as_int(key)).collect()
                }
                _ => self.comparable(sides)?,
            };
            left_keys.push(left.materialize(keys[0].clone(), None, &mut self.maker));
            right_keys.push(right.materialize(keys[1].clone(), None, &mut self.maker));
        }
        let mut right_order = Vec::new();
        if matches!(kind, JoinKind::Inner | JoinKind::Left) {
            self.watch_for_rivals(&mut left, &right.scope);
            (left.scope, right_order) = (both, right.order.keys);
            left.order.keys = SortKey::chain(&[&left.order.keys, &right_order]);
            left.order.is_of_groups = false;
        }
        left.identity.shape.push_str(&format!("({})", right.identity.shape));
        let (name, identity, strategy) = (input.text.clone(), left.identity.clone(), Strategy::Shuffle);
        let join = Join { kind, name, right: right.pipeline, left_keys, right_keys, right_order, strategy, identity };
        left.push(Operator::Join(Box::new(join)));
        Ok(left)
    }

    /// A key that the left rows show late takes its name from a column of `right`, so their readers must look out for it.
    fn watch_for_rivals(&mut self, left: &mut CheckedPipeline, right: &Scope) {
        let CheckedPipeline { pipeline, scope, .. } = left;
        let is_free = |name: &&String| scope.names().all(|taken| taken != *name);
        let names: Vec<_> = right.visible().map(|binding| &binding.name).filter(is_free).collect();
        pipeline.each(&mut |Pipeline { scan, .. }| {
            for name in names.iter().filter(|_| scope.open.iter().any(|open| open.position == scan.position)) {
                if self.catalog.source(scan.source).schema().column(name).is_some() {
                    continue;
                }
                if scan.fields.iter().all(|(_, field)| field.column != **name) {
                    scan.fields.push((self.maker.make(name, Type::Null), Field::new(name, Type::Null)));
                }
                let fields = scan.fields.iter().filter(|(_, field)| field.column == **name);
                self.watched.extend(fields.map(|(column, _)| column.clone()));
            }
        });
    }

    pub(super) fn union(&mut self, first: CheckedPipeline, input: &Name) -> Result<CheckedPipeline, Error> {
        let mut sides = [first, self.relation(input)?];
        let mut scope =
            Scope { open: sides.iter().flat_map(|side| side.scope.open.clone()).collect(), ..Scope::default() };
        scope.sources = sides.iter().flat_map(|side| side.scope.sources.clone()).collect();
        // A key that one side's rows show late would belong to the other side's column of that name.
        sides.iter().for_each(|side| self.see_whole_rows(side));
        let all: Vec<Binding> = sides.iter().flat_map(|side| side.scope.bindings.clone()).collect();
        let (visible, hidden) = all.iter().partition::<Vec<_>, _>(|binding| binding.visibility == Visibility::Visible);
        for Binding { name, visibility, .. } in visible.into_iter().chain(hidden) {
            if scope.bindings.iter().any(|binding| binding.name == *name) {
                continue;
            }
            let values = sides.each_ref().map(|side| {
                let binding = side.scope.bindings.iter().find(|binding| binding.name == *name);
                binding.map_or(Expr::null(Type::Null), |binding| binding.column.expr())
            });
            match united(&values[0].ty, &values[1].ty) {
                Some(ty) => {
                    let column = self.unite(&mut sides, name, ty, values);
                    scope.bindings.push(Binding { visibility: *visibility, ..Binding::visible(name, column) });
                }
                None if *visibility != Visibility::Visible => {}
                None => {
                    let message = format!(
                        "the column `{name}` is {} here, but {} in `{}`",
                        values[0].ty, values[1].ty, input.text
                    );
                    let help = format!("convert one side first, as in `derive {name} = text({name})`");
                    return Err(Error::mistyped(self.mistake(message, input.span, "").help(help)));
                }
            }
        }
        let side_orders = sides.each_ref().map(|side| side.order.keys.clone());
        let mut order =
            vec![SortKey::ascending(&self.unite(&mut sides, "side", Type::Int, [Expr::int(0), Expr::int(1)]))];
        for (side, keys) in side_orders.iter().enumerate() {
            for SortKey { column, direction } in keys {
                let values = [0, 1].map(|it| if it == side { column.expr() } else { Expr::null(Type::Null) });
                order.push(SortKey {
                    column: self.unite(&mut sides, &column.name, column.ty.clone(), values),
                    direction: *direction,
                });
            }
        }
        let [mut table, other] = sides;
        table.identity.shape.push_str(&format!("({})", other.identity.shape));
        table.push(Operator::Union(Box::new(Union { other: other.pipeline, side_orders, order: order.clone() })));
        Ok(CheckedPipeline { scope, order: Order { keys: order, ..Order::default() }, ..table })
    }

    /// A column that both sides of a union make, each from its own value.
    fn unite(&mut self, sides: &mut [CheckedPipeline; 2], name: &str, ty: Type, values: [Expr; 2]) -> Column {
        let column = self.maker.make(name, ty);
        for (side, value) in sides.iter_mut().zip(values) {
            self.inherit_origins(&column, &value);
            side.push(Operator::Step(Step::Derive(column.clone(), widen(value, &column.ty))));
        }
        column
    }
}
