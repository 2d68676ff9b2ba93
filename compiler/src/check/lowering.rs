//! The parts from which stages are put together that have no operator of their own.

use super::Checker;
use super::context::{NameContext, Operand};
use super::names::{chain, resolve};
use super::scope::{Binding, CheckedPipeline, Order, Scope};
use crate::Error;
use crate::expr::{Column, Columns, Expr, Op};
use crate::logical::{
    Aggregate, Aggregation, Body, JobIdentity, Operator, Ordered, Pipeline, Scan, SortKey, Step,
    Window, WindowFunction,
};
use crate::syntax::{self, Span, StatementKind};
use mrql_values::Type;

/// A call of a function of the library, whose arguments have the types that it needs.
pub fn call(name: &str, arguments: impl Into<Vec<Expr>>, ty: Type) -> Expr {
    Expr::apply(Op::Call(name.to_owned()), arguments, ty)
}

impl CheckedPipeline {
    pub fn keep(&mut self, condition: Expr) {
        self.push(Operator::Step(Step::Filter(condition)));
    }

    /// Stops the run at a row in which `condition` is not true. Each of the words is followed by its value.
    pub fn insist(&mut self, condition: Expr, message: Vec<(String, Expr)>, ending: &str) {
        let parts = message
            .into_iter()
            .flat_map(|(words, value)| [Expr::text(&words), value]);
        self.keep(condition.test(
            Op::Or,
            call(
                "refuse",
                Vec::from_iter(parts.chain([Expr::text(ending)])),
                Type::Bool,
            ),
        ));
    }

    /// Keeps the first `count` rows.
    pub fn limit(&mut self, count: u64) {
        let (body, order, identity) = (
            Body::Take(count),
            self.order.keys.clone(),
            JobIdentity::default(),
        );
        self.push(Operator::Ordered(Ordered {
            keys: Vec::new(),
            order,
            body,
            needs_no_shuffle: false,
            identity,
        }));
    }
}

impl Checker<'_> {
    /// The rows after the stages in `text`, which are part of what the stage at `span` is lowered to.
    pub(super) fn built_in_stages(
        &mut self,
        mut table: CheckedPipeline,
        text: &'static str,
        span: Span,
    ) -> Result<CheckedPipeline, Error> {
        let mut program = syntax::parse(text).expect("it is a program");
        let StatementKind::Result { pipeline, .. } = program.statements.remove(0).kind else {
            unreachable!("it is a pipeline")
        };
        table.bare_group = None;
        self.built_in_text = Some(text);
        let checked = pipeline.stages.iter().try_fold(table, |mut rows, stage| {
            // Each shuffle has a history of its own.
            rows.identity.shape.push(';');
            self.in_foreign_text(span, |this| this.stage(rows, &stage.kind, span))
        });
        self.built_in_text = None;
        checked
    }

    /// The value of `tree`, for a `stage` that takes only text.
    pub(super) fn text_operand(
        &mut self,
        scope: &Scope,
        tree: &syntax::Expr,
        stage: &str,
    ) -> Result<Operand, Error> {
        let (mut text, span) = self.operand(tree, &mut NameContext::Row(scope))?;
        if text.ty == Type::Json {
            text = self.json_as(&text, &Type::Text);
        }
        if !matches!(text.ty, Type::Text | Type::Null) {
            let label = format!("this is {}", text.ty);
            let mistake = self.mistake(format!("`{stage}` needs text"), span, label);
            return Err(Error::mistyped(
                mistake.help("`text(x)` converts any value"),
            ));
        }
        self.warn_of_quoted_column(tree, Some(scope));
        Ok((text, span))
    }

    /// The column that `tree` names, for a `stage` that takes nothing else.
    pub(super) fn whole_column(
        &mut self,
        scope: &Scope,
        tree: &syntax::Expr,
        stage: &str,
    ) -> Result<Binding, Error> {
        self.expression(tree, &mut NameContext::Row(scope))?;
        match resolve(scope, &chain(tree).unwrap_or_default()) {
            Some((binding, [])) => Ok(binding.clone()),
            _ => {
                let mistake = self.mistake(
                    format!("`{stage}` needs the name of a column here"),
                    tree.span,
                    "",
                );
                Err(mistake.help("make it a column first, with `derive`").into())
            }
        }
    }

    /// The same for several, which must differ.
    pub(super) fn whole_columns<'t>(
        &mut self,
        scope: &Scope,
        trees: impl IntoIterator<Item = &'t syntax::Expr>,
        stage: &str,
    ) -> Result<Vec<Binding>, Error> {
        let mut bindings: Vec<Binding> = Vec::new();
        for tree in trees {
            let binding = self.whole_column(scope, tree, stage)?;
            if bindings.iter().any(|earlier| earlier.name == binding.name) {
                return Err(self
                    .mistake(
                        format!("`{stage}` names `{}` twice", binding.name),
                        tree.span,
                        "",
                    )
                    .into());
            }
            bindings.push(binding);
        }
        Ok(bindings)
    }

    /// The identity of a further shuffle of one stage, which has a history of its own.
    pub(super) fn next_shuffle(&mut self, table: &mut CheckedPipeline) -> JobIdentity {
        table.identity.shape.push(';');
        table.identity.shuffles = self.shuffles;
        self.shuffles += 1;
        table.identity.clone()
    }

    /// Computes `windows`, each with its name and its text, along the groups of `keys` in the order of `table`.
    pub(super) fn add_windows<const N: usize>(
        &mut self,
        table: &mut CheckedPipeline,
        keys: &[Column],
        windows: [(&str, String, WindowFunction); N],
    ) -> [Column; N] {
        let windows = windows.map(|(name, text, function)| Window {
            output: self.maker.make(name, function.ty()),
            text,
            function,
        });
        let order = table
            .order
            .keys
            .iter()
            .filter(|key| !keys.contains(&key.column))
            .cloned()
            .collect();
        let (body, identity) = (Body::Window(windows.to_vec()), self.next_shuffle(table));
        table.push(Operator::Ordered(Ordered {
            keys: keys.to_vec(),
            order,
            body,
            needs_no_shuffle: false,
            identity,
        }));
        windows.map(|window| window.output)
    }

    /// Numbers the rows of `table` from 1.
    pub(super) fn number_rows(&mut self, table: &mut CheckedPipeline) -> Column {
        let [number] = self.add_windows(
            table,
            &[],
            [("row", "row_number()".into(), WindowFunction::RowNumber)],
        );
        number
    }

    /// One row, with what `aggregates` are for no input. It names the source of `table`, but reads none of it.
    pub(super) fn lone_row(
        &mut self,
        table: &CheckedPipeline,
        aggregates: Vec<Aggregate>,
    ) -> CheckedPipeline {
        let position = self.maker.make("position", Type::Int);
        let order = Order {
            keys: vec![SortKey::ascending(&position)],
            ..Order::default()
        };
        let scan = Scan {
            source: table.pipeline.scan.source,
            fields: Vec::new(),
            position,
            whole_row: false,
        };
        let (pipeline, identity) = (
            Pipeline {
                scan,
                operators: Vec::new(),
            },
            JobIdentity::default(),
        );
        let mut row = CheckedPipeline {
            pipeline,
            scope: Scope::default(),
            order,
            identity,
            bare_group: None,
        };
        row.limit(0);
        for argument in aggregates
            .iter()
            .flat_map(|it| it.arguments.clone())
            .collect::<Columns>()
        {
            row.push(Operator::Step(Step::Derive(
                argument.clone(),
                Expr::null(argument.ty),
            )));
        }
        let identity = JobIdentity::default();
        row.push(Operator::Aggregation(Aggregation {
            keys: Vec::new(),
            order: Vec::new(),
            aggregates,
            identity,
        }));
        CheckedPipeline {
            order: Order::default(),
            ..row
        }
    }

    /// Gives each row `count` times, and the column that numbers those from 0.
    pub(super) fn repeat(
        &mut self,
        table: &mut CheckedPipeline,
        count: Expr,
        name: &str,
    ) -> Column {
        let count = table.materialize(count, Some("copies"), &mut self.maker);
        let index = self.maker.make(name, Type::Int);
        table.push(Operator::Step(Step::Repeat {
            count,
            index: index.clone(),
        }));
        index
    }
}
