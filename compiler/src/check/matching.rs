//! Sorts the conditions of a join into those that are looked up, those that are filters, and the rest.

use super::Checker;
use super::context::Operand;
use super::lowering::call;
use super::scope::CheckedPipeline;
use crate::Error;
use crate::expr::{Columns, Comparison, Expr, ExprKind, Op};
use crate::logical::{Inequality, Join, Matching, Operator, SortKey, Strategy};
use crate::rules::fold_constants::fold;
use crate::syntax::{JoinKind, Span};
use mrql_stdlib::Category;
use mrql_values::Type;

/// What the `on` of a join says.
#[derive(Clone, Default)]
pub struct Conditions {
    /// A value of the left side and one of the right, which must be equal.
    pub keys: Vec<[Expr; 2]>,
    pub others: Vec<Operand>,
}

/// An inequality that the condition at `source` implies.
struct Candidate {
    source: usize,
    left: Expr,
    comparison: Comparison,
    right: Expr,
    /// Whether it says all that the condition does.
    is_exact: bool,
}

/// Whether `value` reads the left side, and whether the right.
pub fn sides_read(value: &Expr, of_right: &Columns) -> [bool; 2] {
    [false, true].map(|is_right| {
        value
            .columns()
            .any(|column| of_right.contains(column) == is_right)
    })
}

impl Candidate {
    /// `one comparison other`, if each reads one side.
    fn new(
        source: usize,
        [one, other]: [Expr; 2],
        comparison: Comparison,
        of_right: &Columns,
    ) -> Option<Self> {
        if matches!(comparison, Comparison::Equal | Comparison::NotEqual) {
            return None;
        }
        match [&one, &other].map(|value| sides_read(value, of_right)) {
            [[true, false], [false, true]] => Some(Self {
                source,
                left: one,
                comparison,
                right: other,
                is_exact: true,
            }),
            [[false, true], [true, false]] => Some(Self {
                source,
                left: other,
                comparison: comparison.mirrored(),
                right: one,
                is_exact: true,
            }),
            _ => None,
        }
    }

    /// That of a comparison. An int and a float are compared as floats, which may make them equal.
    fn of_comparison(source: usize, condition: &Expr, of_right: &Columns) -> Option<Self> {
        let ExprKind::Apply(Op::Compare(comparison), operands) = &condition.kind else {
            return None;
        };
        let Some([one, other]) = operands[0].arguments_of("exact_order") else {
            return Self::new(
                source,
                [operands[0].clone(), operands[1].clone()],
                *comparison,
                of_right,
            );
        };
        let floats = [one, other].map(|number| number.clone().to_float());
        Self::new(source, floats, *comparison, of_right).map(|it| Self {
            is_exact: false,
            ..it
        })
    }

    fn is_from_below(&self) -> bool {
        matches!(
            self.comparison,
            Comparison::Greater | Comparison::GreaterOrEqual
        )
    }

    /// The same, but true of all pairs that its condition is true of.
    fn loosened(self) -> Self {
        let inclusive = if self.is_from_below() {
            Comparison::GreaterOrEqual
        } else {
            Comparison::LessOrEqual
        };
        if self.is_exact {
            self
        } else {
            Self {
                comparison: inclusive,
                ..self
            }
        }
    }
}

/// The places of the one or two that are looked up: the ends of one range if there are such.
fn choose(candidates: &[Candidate]) -> Vec<usize> {
    let (below, above): (Vec<usize>, Vec<usize>) =
        (0..candidates.len()).partition(|at| candidates[*at].is_from_below());
    let pairs = || {
        below
            .iter()
            .flat_map(|low| above.iter().map(move |high| vec![*low, *high]))
    };
    let is_range = |pair: &Vec<usize>| {
        let (low, high) = (&candidates[pair[0]], &candidates[pair[1]]);
        low.left == high.left || low.right == high.right
    };
    pairs()
        .find(is_range)
        .or_else(|| pairs().next())
        .unwrap_or_else(|| (0..candidates.len().min(2)).collect())
}

/// Stops the run at a `number` that is so large that an int and a float cannot be compared as floats.
fn insist_on_exact_size(rows: &mut CheckedPipeline, number: &Expr) {
    let size = call("abs", [number.clone()], Type::Float);
    let is_small = size.test(
        Op::Compare(Comparison::Less),
        Expr::float((1_u64 << f64::MANTISSA_DIGITS) as f64),
    );
    let message = vec![(
        "`asof join` cannot compare ints with floats as large as ".to_owned(),
        number.clone(),
    )];
    rows.insist(
        number.clone().null_test().test(Op::Or, is_small),
        message,
        "; convert one side, with `int` or `float`",
    );
}

impl Checker<'_> {
    /// Joins `left` with `right`, which the query calls `name`. The scope stays that of `left`.
    pub(super) fn attach(
        &mut self,
        left: &mut CheckedPipeline,
        mut right: CheckedPipeline,
        kind: JoinKind,
        name: &str,
        Conditions { keys, others }: Conditions,
    ) {
        let (of_right, mut rest) = (right.pipeline.made(), Vec::new());
        for (mut condition, _) in others {
            fold(&mut condition, self.library);
            for condition in condition.conjuncts().into_iter().cloned() {
                match sides_read(&condition, &of_right) {
                    [false, _] if kind != JoinKind::Full => right.keep(condition),
                    [true, false] if matches!(kind, JoinKind::Inner | JoinKind::Semi) => {
                        left.keep(condition)
                    }
                    _ => rest.push(condition),
                }
            }
        }
        let candidates: Vec<_> = rest
            .iter()
            .enumerate()
            .flat_map(|(at, it)| self.candidates(at, it, &of_right))
            .collect();
        let chosen: Vec<_> = choose(&candidates)
            .into_iter()
            .map(|at| &candidates[at])
            .collect();
        let is_settled = |at: usize| chosen.iter().any(|it| it.source == at && it.is_exact);
        let unsettled = rest
            .into_iter()
            .enumerate()
            .filter(|(at, _)| !is_settled(*at))
            .map(|(_, condition)| condition);
        let rest = unsettled.reduce(Expr::and);
        let bounds: Vec<_> = chosen
            .into_iter()
            .map(|it| self.inequality([left, &mut right], it))
            .collect();
        let has_keys = !keys.is_empty();
        let (matching, filter) =
            match has_keys && bounds.is_empty() && (kind == JoinKind::Inner || rest.is_none()) {
                true => (None, rest),
                false => (
                    Some(Matching {
                        has_keys,
                        bounds,
                        rest,
                        is_nearest: false,
                    }),
                    None,
                ),
            };
        if kind.gives_pairs() {
            left.order.keys = SortKey::chain(&[&left.order.keys, &right.order.keys]);
            left.order.is_of_groups = false;
        } else {
            right.order.keys.clear();
        }
        self.push_join(left, right, (kind, name), keys, matching);
        filter
            .into_iter()
            .for_each(|condition| left.keep(condition));
    }

    /// The same for an as-of join, whose `on` is at `span`.
    pub(super) fn attach_nearest(
        &mut self,
        left: &mut CheckedPipeline,
        mut right: CheckedPipeline,
        (kind, name): (JoinKind, &str),
        Conditions { keys, others }: Conditions,
        span: Span,
    ) -> Result<(), Error> {
        let of_right = right.pipeline.made();
        let candidate =
            |(condition, _): &Operand| Candidate::of_comparison(0, condition, &of_right);
        let (Some(only), 1) = (others.first().and_then(candidate), others.len()) else {
            let stray = others
                .iter()
                .find(|it| candidate(it).is_none())
                .or(others.get(1));
            let (span, label) = stray.map_or((span, "there is no inequality"), |(_, span)| {
                (*span, "this condition is not allowed here")
            });
            let mistake = self.mistake(
                "`asof join` needs exactly one inequality between its sides, and may also have equalities",
                span,
                label,
            );
            return Err(mistake
                .help(format!(
                    "write `on id and t >= {name}.t`, and put other conditions in a `where`"
                ))
                .into());
        };
        if !only.is_exact {
            insist_on_exact_size(left, &only.left);
            insist_on_exact_size(&mut right, &only.right);
        }
        let bounds = vec![self.inequality([left, &mut right], &only)];
        let matching = Matching {
            has_keys: !keys.is_empty(),
            bounds,
            rest: None,
            is_nearest: true,
        };
        self.push_join(left, right, (kind, name), keys, Some(matching));
        Ok(())
    }

    fn candidates(&self, source: usize, condition: &Expr, of_right: &Columns) -> Vec<Candidate> {
        let is_built_in = self
            .library
            .function("in_cidr")
            .is_some_and(|function| function.kind() != Category::Custom);
        let has_one_network = |it: &&[Expr]| is_built_in && !matches!(it[1].ty, Type::List(_));
        let Some([ip, network]) = condition.arguments_of("in_cidr").filter(has_one_network) else {
            return Vec::from_iter(
                Candidate::of_comparison(source, condition, of_right).map(Candidate::loosened),
            );
        };
        let end = |(function, comparison)| {
            let points = [
                call("address_point", [ip.clone()], Type::Int),
                call(function, [network.clone()], Type::Int),
            ];
            Candidate::new(source, points, comparison, of_right).map(|it| Candidate {
                is_exact: false,
                ..it
            })
        };
        let ends = [
            ("network_start", Comparison::GreaterOrEqual),
            ("network_end", Comparison::LessOrEqual),
        ];
        ends.into_iter().filter_map(end).collect()
    }

    fn inequality(
        &mut self,
        [left, right]: [&mut CheckedPipeline; 2],
        candidate: &Candidate,
    ) -> Inequality {
        Inequality {
            left: left.materialize(candidate.left.clone(), None, &mut self.maker),
            comparison: candidate.comparison,
            right: right.materialize(candidate.right.clone(), None, &mut self.maker),
        }
    }

    fn push_join(
        &mut self,
        left: &mut CheckedPipeline,
        mut right: CheckedPipeline,
        (kind, name): (JoinKind, &str),
        mut keys: Vec<[Expr; 2]>,
        matching: Option<Matching>,
    ) {
        let (key_name, mut left_keys, mut right_keys) = (
            keys.is_empty().then_some("all_rows"),
            Vec::new(),
            Vec::new(),
        );
        keys.extend(key_name.map(|_| [Expr::int(0), Expr::int(0)]));
        for [of_left, of_right] in keys {
            left_keys.push(left.materialize(of_left, key_name, &mut self.maker));
            right_keys.push(right.materialize(of_right, key_name, &mut self.maker));
        }
        left.identity
            .shape
            .push_str(&format!("({})", right.identity.shape));
        left.push(Operator::Join(Box::new(Join {
            kind,
            name: name.to_owned(),
            right: right.pipeline,
            left_keys,
            right_keys,
            matching,
            right_order: right.order.keys,
            presence: None,
            strategy: Strategy::Shuffle,
            identity: left.identity.clone(),
        })));
    }
}
