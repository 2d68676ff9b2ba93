//! Cuts pipelines into jobs: each shuffle ends a map, and takes the steps after it into its reduce.

use super::{
    Branch, BranchInput, Flow, FlowStep, HashJoin, Job, Plan, Shuffle, ShuffleWork, SourceScan,
    Target, arrival, share_scans,
};
use crate::estimate::{Estimate, StepId};
use crate::expr::{Column, Columns, Expr, ExprKind, Op};
use crate::logical::{Aggregation, Body, Operator, Pipeline, Program, Scan, Step, Strategy};
use crate::rules::RuleContext;
use crate::syntax::JoinKind;
use mrql_runtime::Layout;
use mrql_schema::Bound;

/// With so many rows on each side, trying all pairs takes more than a moment.
const MANY_ROWS: f64 = 10_000.0;

/// Rows whose job is not complete yet.
enum Stream {
    Mapping(Vec<Branch>),
    Reducing(Vec<Branch>, Box<Shuffle>),
}

struct Builder<'a> {
    jobs: Vec<Job>,
    slow_joins: Vec<String>,
    context: &'a RuleContext<'a>,
}

/// The plan for a program that the rules have been applied to.
pub fn cut(mut program: Program, context: &RuleContext<'_>) -> Plan {
    program.each_pipeline(|pipeline| {
        let may_be_slow =
            |it: &Operator| matches!(it, Operator::Join(join) if join.tries_all_pairs());
        if pipeline.operators.iter().any(may_be_slow) {
            context.estimator.sample(pipeline);
        }
    });
    // Output to a terminal cannot be taken back, so it waits until nothing else can make the run start again.
    program
        .results
        .sort_by_key(|result| result.path.is_none() && result.assertion.is_none());
    let mut builder = Builder {
        jobs: Vec::new(),
        slow_joins: Vec::new(),
        context,
    };
    let mut results = Vec::new();
    for result in program.results {
        let outputs: Vec<Column> = result
            .columns
            .iter()
            .map(|(_, column)| column.clone())
            .collect();
        let stream = builder.stream(result.pipeline, outputs.iter().cloned().collect());
        let job = builder.complete(stream, outputs);
        builder.jobs[job].result = Some(results.len());
        results.push(Target {
            columns: result
                .columns
                .into_iter()
                .map(|(name, it)| (name, it.ty))
                .collect(),
            path: result.path,
            partition_by: result.partition_by,
            assertion: result.assertion,
            caption: result.caption,
        });
    }
    share_scans::apply(&mut builder.jobs);
    Plan {
        jobs: builder.jobs,
        results,
        query: 0,
        survey: None,
        slow_joins: builder.slow_joins,
    }
}

impl Stream {
    fn of_job(job: usize, columns: Vec<Column>, estimate: Estimate) -> Self {
        Self::Mapping(vec![Branch {
            feed: BranchInput::Job(job),
            flow: Flow::starting_with(columns, estimate),
            side: 0,
        }])
    }

    fn estimate(&self) -> Estimate {
        match self {
            Self::Mapping(all) => all
                .iter()
                .map(|it| it.flow.estimate())
                .reduce(Estimate::plus)
                .expect("it has one"),
            Self::Reducing(_, shuffle) => shuffle.after.estimate(),
        }
    }

    /// Adds `step`, for which `estimate` gives the output from the input.
    fn push(&mut self, step: FlowStep, estimate: impl Fn(Estimate) -> Estimate) {
        let push = |flow: &mut Flow| {
            flow.estimates.push(estimate(flow.estimate()));
            flow.steps.push(step.clone());
        };
        match self {
            Self::Mapping(branches) => branches
                .iter_mut()
                .for_each(|branch| push(&mut branch.flow)),
            Self::Reducing(_, shuffle) => push(&mut shuffle.after),
        }
    }

    /// Says that its rows go into a shuffle, so that nothing sees the order of their groups.
    fn drop_order(&mut self) {
        if let Self::Reducing(_, shuffle) = self
            && !shuffle.work.keys().is_empty()
        {
            shuffle.work.layout = Layout::Hashes;
        }
    }
}

impl Branch {
    fn end(&mut self, outputs: Vec<Column>) {
        let mut needed: Columns = outputs.iter().cloned().collect();
        self.flow
            .steps
            .iter()
            .rev()
            .for_each(|step| step.trace_back(&mut needed));
        self.flow.outputs = outputs;
        if let BranchInput::Source(reading) = &mut self.feed {
            self.flow.inputs.extend(needed.take(&reading.scan.position));
            reading.bounds = bounds(&reading.scan, &self.flow.steps);
        }
    }
}

/// The comparisons of a field with a constant that every row must pass before anything else is done with it.
fn bounds(scan: &Scan, steps: &[FlowStep]) -> Vec<Bound> {
    let conditions = steps.iter().map_while(|step| match step {
        // A call may count, in a warning, the rows that a later bound would skip.
        FlowStep::Row(Step::Filter(condition)) if !condition.has_call() => Some(condition),
        _ => None,
    });
    let bound = |condition: &Expr| {
        let ExprKind::Apply(Op::Compare(comparison), operands) = &condition.kind else {
            return None;
        };
        let comparison = comparison.as_bound()?;
        let field = scan
            .fields
            .iter()
            .position(|(column, _)| Some(column) == operands[0].as_column())?;
        Some(Bound {
            field,
            comparison,
            value: operands[1].as_constant()?.clone(),
        })
    };
    conditions.filter_map(bound).collect()
}

impl Builder<'_> {
    /// The rows of `pipeline`, with at least the columns `needed`.
    fn stream(&mut self, Pipeline { scan, operators }: Pipeline, mut needed: Columns) -> Stream {
        let mut needs = Vec::new();
        for operator in operators.iter().rev() {
            // A step asks for neither, and a wide table has a step for each of its columns.
            let copy = |needed: &Columns| {
                if let Operator::Step(_) = operator {
                    Columns::new()
                } else {
                    needed.clone()
                }
            };
            let after = copy(&needed);
            operator.trace_back(&mut needed);
            needs.push((copy(&needed), after));
        }
        let source = &self.context.schemas.sources[scan.source];
        let inputs = scan
            .fields
            .iter()
            .map(|(column, _)| column.clone())
            .collect();
        let flow = Flow::starting_with(inputs, self.context.estimator.scan(&scan));
        let feed = BranchInput::Source(Box::new(SourceScan {
            scan,
            name: source.name.clone(),
            format: source.format.clone(),
            bounds: Vec::new(),
            partition_keys: source.partition_keys.clone(),
        }));
        let start = Stream::Mapping(vec![Branch {
            feed,
            flow,
            side: 0,
        }]);
        let steps = operators.into_iter().zip(needs.into_iter().rev());
        steps.fold(start, |stream, (operator, (before, after))| {
            self.extend(stream, operator, &before, &after)
        })
    }

    /// `stream` through `operator`, which needs the columns `before`, and must give those `after`.
    fn extend(
        &mut self,
        mut stream: Stream,
        operator: Operator,
        before: &Columns,
        after: &Columns,
    ) -> Stream {
        let estimator = self.context.estimator;
        if let Operator::Step(step) = &operator {
            stream.push(FlowStep::Row(step.clone()), |input| {
                estimator.step(step, input)
            });
            return stream;
        }
        let (step, estimate) = (
            StepId::of_operator(&operator),
            estimator.operator(&operator, stream.estimate()),
        );
        match operator {
            Operator::Step(_) => {}
            Operator::Aggregation(aggregation) => {
                return self.shuffle(
                    [stream],
                    ShuffleWork::aggregate(aggregation, self.context.tuning),
                    step,
                    estimate,
                );
            }
            Operator::Ordered(ordered) if ordered.needs_no_shuffle => {
                if let Some(aggregation) = ordered.as_aggregation() {
                    return self.look_up(stream, aggregation, StepId::of_look_up(&ordered), before);
                }
                let (number, sample) = ordered.sample().unzip();
                let own: Columns = after
                    .iter()
                    .filter(|it| Some(*it) != number)
                    .cloned()
                    .collect();
                let branches = self.branches(stream, &own);
                let job = self.complete(
                    Stream::Mapping(branches),
                    Vec::from_iter(own.iter().cloned()),
                );
                self.jobs[job].sample = sample;
                if let Body::Take(rows) = ordered.body {
                    self.jobs[job].limit = Some(rows);
                }
                return Stream::of_job(
                    job,
                    own.into_iter().chain(number.cloned()).collect(),
                    estimate,
                );
            }
            Operator::Ordered(mut ordered) => {
                let arrival = match &stream {
                    Stream::Mapping(branches) if let [only] = &branches[..] => {
                        arrival::shorten_order(&mut ordered, only, after, self.context)
                    }
                    _ => None,
                };
                let work = ShuffleWork {
                    arrival,
                    ..ShuffleWork::ordered(ordered, after, self.context.tuning)
                };
                return self.shuffle([stream], work, step, estimate);
            }
            Operator::Union(union) => {
                let (first, other) = (
                    self.branches(stream, before),
                    self.stream(union.other, after.clone()),
                );
                return Stream::Mapping([first, self.branches(other, after)].concat());
            }
            Operator::Join(join) => {
                let (work, brought) = (
                    ShuffleWork::join(&join, after, self.context.tuning),
                    Vec::from_iter(join.brought(after)),
                );
                let (tries_all_pairs, needs) = (join.tries_all_pairs(), join.needs_of_right(after));
                let (side, id) = (StepId::of_side(&join.right), StepId::of_keys(&join));
                let right = self.stream(join.right, needs);
                let are_large = [&stream, &right]
                    .iter()
                    .all(|side| side.estimate().rows >= MANY_ROWS);
                if are_large && tries_all_pairs {
                    self.slow_joins.push(join.name.clone());
                }
                if join.strategy == Strategy::Shuffle {
                    return self.shuffle([stream, right], work, step, estimate);
                }
                if join.kind == JoinKind::Full {
                    // Its right rows with no match come after all maps, so it cannot be in a reduce.
                    stream = Stream::Mapping(self.branches(stream, before));
                }
                let built = right.estimate();
                let job = self.complete(right, [join.right_keys, brought.clone()].concat());
                let (kind, name, keys) = (join.kind, join.name, join.left_keys);
                let join = HashJoin {
                    job,
                    kind,
                    matches_null: false,
                    name,
                    keys,
                    matching: join.matching,
                    brought: brought.clone(),
                    step: id,
                    side,
                };
                stream.push(FlowStep::HashJoin(join), |input| {
                    estimator.join(kind, id, input, built)
                });
                if kind == JoinKind::Full {
                    let mut unmatched = Stream::of_job(job, brought.clone(), built.none());
                    for column in after.iter().filter(|it| !brought.contains(it)) {
                        let null = Step::Derive(column.clone(), Expr::null(column.ty.clone()));
                        unmatched.push(FlowStep::Row(null), |rows| rows);
                    }
                    return Stream::Mapping(
                        [stream, unmatched]
                            .map(|it| self.branches(it, after))
                            .concat(),
                    );
                }
            }
        }
        stream
    }

    /// `stream`, whose columns `needed` are used, with the results of `aggregation` for each row's group. Its rows are
    /// kept, to be aggregated by one job and to look that up in the next.
    fn look_up(
        &mut self,
        stream: Stream,
        aggregation: Aggregation,
        step: StepId,
        needed: &Columns,
    ) -> Stream {
        let (columns, estimate) = (Vec::from_iter(needed.iter().cloned()), stream.estimate());
        let kept = self.complete(stream, columns.clone());
        let rows = || Stream::of_job(kept, columns.clone(), estimate);
        let (keys, brought) = (
            aggregation.keys.clone(),
            Vec::from_iter(aggregation.aggregates.iter().map(|it| it.output.clone())),
        );
        let groups = self.extend(rows(), Operator::Aggregation(aggregation), needed, needed);
        let join = HashJoin {
            job: self.complete(groups, [keys.clone(), brought.clone()].concat()),
            kind: JoinKind::Left,
            matches_null: true,
            name: "the windows".to_owned(),
            keys,
            matching: None,
            brought,
            step,
            side: step,
        };
        let mut stream = rows();
        stream.push(FlowStep::HashJoin(join), |rows| rows);
        stream
    }

    fn shuffle<const N: usize>(
        &mut self,
        sides: [Stream; N],
        work: ShuffleWork,
        step: Option<StepId>,
        estimate: Estimate,
    ) -> Stream {
        let mut all = Vec::new();
        for (side, (mut stream, shape)) in sides.into_iter().zip(&work.records).enumerate() {
            stream.drop_order();
            let mut columns = shape.columns();
            columns.extend(work.arrival.iter().map(|check| check.column.clone()));
            for mut branch in self.branches(stream, &columns.iter().cloned().collect()) {
                branch.side = side;
                branch.end(columns.clone());
                all.push(branch);
            }
        }
        let after = Flow::starting_with(work.outputs(), estimate);
        let entries_per_row = step.and_then(|step| self.context.estimator.entries_per_row(step));
        Stream::Reducing(
            all,
            Box::new(Shuffle {
                work,
                after,
                step,
                entries_per_row,
            }),
        )
    }

    /// `stream` as the inputs of a new job.
    fn branches(&mut self, stream: Stream, needed: &Columns) -> Vec<Branch> {
        match stream {
            Stream::Mapping(branches) => branches,
            reducing => {
                let columns = Vec::from_iter(needed.iter().cloned());
                let estimate = reducing.estimate();
                let job = self.complete(reducing, columns.clone());
                self.branches(Stream::of_job(job, columns, estimate), needed)
            }
        }
    }

    /// Adds the job that puts out these columns of `stream`.
    fn complete(&mut self, stream: Stream, outputs: Vec<Column>) -> usize {
        let (branches, shuffle) = match stream {
            Stream::Mapping(mut branches) => {
                branches
                    .iter_mut()
                    .for_each(|branch| branch.end(outputs.clone()));
                (branches, None)
            }
            Stream::Reducing(branches, mut shuffle) => {
                shuffle.after.outputs = outputs;
                (branches, Some(*shuffle))
            }
        };
        self.jobs.push(Job {
            branches,
            shuffle,
            limit: None,
            sample: None,
            result: None,
            scans_with: None,
        });
        self.jobs.len() - 1
    }
}
