//! A run of inner joins as relations and the keys between them, with no order.

use crate::estimate::{Estimate, StepId};
use crate::expr::{Column, Columns, Expr};
use crate::logical::{JobIdentity, Join, Operator, Pipeline, Step, Strategy};
use crate::rules::RuleContext;
use crate::syntax::JoinKind;
use std::collections::BTreeMap;

/// Some relations, as a bit for each.
pub type Set = usize;

/// For each set of two or more relations that is joined, the part of it that is the left side of its last join.
pub type LeftSides = BTreeMap<Set, Set>;

/// One input of the joins.
pub struct Relation {
    pipeline: Pipeline,
    name: String,
    pub estimate: Estimate,
    pub side: StepId,
}

/// Two columns that must be equal, each with the relations that it is made from.
struct Equality {
    sides: [(Column, Set); 2],
    identity: JobIdentity,
}

#[derive(Default)]
pub struct JoinGraph {
    /// In the order written.
    pub relations: Vec<Relation>,
    equalities: Vec<Equality>,
    /// The filters between the joins and the derives that those or a key need, each with the relations that it reads.
    steps: Vec<(Step, Set)>,
    /// The other derives.
    last_steps: Vec<Step>,
    /// The columns that are used after the joins, or by them.
    used: Vec<(Column, Set)>,
    /// Whether the result has to be sorted if the joins do not give their rows in the order written.
    pub is_order_seen: bool,
    /// Whether its first input may never be read to the end: it is a pipe, or a `limit` follows.
    pub may_not_end: bool,
}

fn holds(set: Set, part: Set) -> bool {
    part & !set == 0
}

impl JoinGraph {
    /// The graph of `run`, which follows `first`, and after which the columns `needed` are used.
    pub fn new(
        first: &Pipeline,
        run: &[Operator],
        needed: &Columns,
        context: &RuleContext<'_>,
    ) -> Self {
        let mut tested = Columns::new();
        for operator in run.iter().rev() {
            match operator {
                Operator::Join(join) => {
                    tested.extend(join.left_keys.iter().chain(&join.right_keys).cloned())
                }
                Operator::Step(Step::Derive(column, _)) if !tested.contains(column) => {}
                other => tested.extend(
                    other
                        .expression()
                        .into_iter()
                        .flat_map(Expr::columns)
                        .cloned(),
                ),
            }
        }
        let (mut graph, mut origins) = (Self::default(), BTreeMap::new());
        graph.add(
            first,
            context.schemas.sources[first.scan.source].name.as_str(),
            &mut origins,
            context,
        );
        for operator in run {
            let read = operator.expression().into_iter().flat_map(Expr::columns);
            // A constant may as well be made with the first relation.
            let reads = read.fold(0, |set, column| set | origins[column]).max(1);
            match operator {
                Operator::Join(join) => {
                    graph.add(&join.right, &join.name, &mut origins, context);
                    graph.is_order_seen |= !join.right_order.is_empty();
                    for (left, right) in join.left_keys.iter().zip(&join.right_keys) {
                        let sides = [left, right].map(|key| (key.clone(), origins[key]));
                        graph.equalities.push(Equality {
                            sides,
                            identity: join.identity.clone(),
                        });
                    }
                }
                Operator::Step(step @ Step::Derive(column, _)) if !tested.contains(column) => {
                    graph.last_steps.push(step.clone());
                }
                Operator::Step(step) => graph.steps.push((step.clone(), reads)),
                _ => unreachable!("a run has only joins and steps"),
            }
            if let Operator::Step(Step::Derive(column, _)) = operator {
                origins.insert(column.clone(), reads);
            }
        }
        graph.used = origins
            .into_iter()
            .filter(|(it, _)| needed.contains(it) || tested.contains(it))
            .collect();
        graph
    }

    fn add(
        &mut self,
        pipeline: &Pipeline,
        name: &str,
        origins: &mut BTreeMap<Column, Set>,
        context: &RuleContext<'_>,
    ) {
        let (mut pipeline, set) = (pipeline.clone(), 1 << self.relations.len());
        pipeline.each(&mut |pipeline| context.estimator.sample(pipeline));
        origins.extend(pipeline.made().into_iter().map(|column| (column, set)));
        let (estimate, side) = (
            context.estimator.pipeline(&pipeline),
            StepId::of_side(&pipeline),
        );
        self.relations.push(Relation {
            pipeline,
            name: name.to_owned(),
            estimate,
            side,
        });
    }

    pub fn all(&self) -> Set {
        (1 << self.relations.len()) - 1
    }

    /// About the columns that a join table of `set` has.
    pub fn columns(&self, set: Set) -> impl Iterator<Item = &Column> {
        self.used
            .iter()
            .filter(move |(_, from)| holds(set, *from))
            .map(|(column, _)| column)
    }

    /// Whether something that reads `reads` is possible once `sides` are joined, and not before.
    fn is_due(reads: Set, [left, right]: [Set; 2]) -> bool {
        holds(left | right, reads) && !holds(left, reads) && !holds(right, reads)
    }

    fn equalities(&self, sides: [Set; 2]) -> impl Iterator<Item = &Equality> {
        self.equalities
            .iter()
            .filter(move |it| Self::is_due(it.sides[0].1 | it.sides[1].1, sides))
    }

    /// The left and right keys that join two sets; `None` if there are none, or one is made from both.
    pub fn keys(&self, [left, right]: [Set; 2]) -> Option<Vec<[&Column; 2]>> {
        let pairs = self.equalities([left, right]).map(
            |Equality {
                 sides: [one, other],
                 ..
             }| {
                let is_apart = |(first, second): &(&(Column, Set), &(Column, Set))| {
                    holds(left, first.1) && holds(right, second.1)
                };
                [(one, other), (other, one)]
                    .into_iter()
                    .find(is_apart)
                    .map(|(first, second)| [&first.0, &second.0])
            },
        );
        pairs
            .collect::<Option<Vec<_>>>()
            .filter(|pairs| !pairs.is_empty())
    }

    /// The steps that follow the join of two sets.
    pub fn steps_after(&self, sides: [Set; 2]) -> impl Iterator<Item = &Step> {
        self.steps
            .iter()
            .filter(move |(_, reads)| Self::is_due(*reads, sides))
            .map(|(step, _)| step)
    }

    /// The steps that read nothing but this one relation.
    pub fn steps_of(&self, relation: Set) -> impl Iterator<Item = &Step> {
        self.steps
            .iter()
            .filter(move |(_, reads)| *reads == relation)
            .map(|(step, _)| step)
    }

    /// The pipeline that joins all relations.
    pub fn pipeline(&self, left_sides: &LeftSides) -> Pipeline {
        let (mut pipeline, _) = self.tree(self.all(), left_sides);
        pipeline
            .operators
            .extend(self.last_steps.iter().cloned().map(Operator::Step));
        pipeline
    }

    /// The pipeline that joins `set`, and the name of its first relation.
    fn tree(&self, set: Set, left_sides: &LeftSides) -> (Pipeline, &str) {
        let Some(left) = left_sides.get(&set) else {
            let Relation { pipeline, name, .. } = &self.relations[set.ilog2() as usize];
            let mut pipeline = pipeline.clone();
            pipeline
                .operators
                .extend(self.steps_of(set).cloned().map(Operator::Step));
            return (pipeline, name);
        };
        let sides = [*left, set ^ left];
        let [(mut pipeline, name), (right, right_name)] =
            sides.map(|side| self.tree(side, left_sides));
        let keys = self.keys(sides).expect("only sides with keys are joined");
        pipeline.operators.push(Operator::Join(Box::new(Join {
            kind: JoinKind::Inner,
            name: right_name.to_owned(),
            right,
            left_keys: keys.iter().map(|[left, _]| (*left).clone()).collect(),
            right_keys: keys.iter().map(|[_, right]| (*right).clone()).collect(),
            matching: None,
            right_order: Vec::new(),
            presence: None,
            strategy: Strategy::Shuffle,
            identity: self
                .equalities(sides)
                .last()
                .expect("there are keys")
                .identity
                .clone(),
        })));
        pipeline
            .operators
            .extend(self.steps_after(sides).cloned().map(Operator::Step));
        (pipeline, name)
    }
}
