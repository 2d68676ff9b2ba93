//! The columns that the jobs of a scan take from the cache: the fields that they use, and the results of costly calls.

use crate::Error;
use crate::incremental::store::Key;
use crate::pipeline::{Derive, DeriveCode, Lowering, PipelineCode, ScanFilterCode};
use crate::routine::CodeMaker;
use crate::{Config, places};
use mrql_compiler::Library;
use mrql_compiler::expr::{Column, Columns, Expr, ExprKind, Op};
use mrql_compiler::logical::Step;
use mrql_compiler::plan::{Branch, BranchInput, FlowStep};
use mrql_formats::Field;
use mrql_formats::stretch::ColumnId;
use mrql_stdlib::Category;
use mrql_values::{Arena, Array, Batch, Type};
use std::ops::Range;

/// The columns that hold kept calls count down from here. No plan and no operator makes so many.
const LAST_COLUMN_ID: u32 = u32::MAX;

pub struct Projection {
    pub columns: Vec<ProjectedColumn>,
    /// One for each job. A batch has the inputs of all, one after the other.
    pub branches: Vec<ProjectedBranch>,
    /// The place in `columns` of each of those inputs.
    pub inputs: Vec<usize>,
    pub maker: CodeMaker,
}

/// A field of the scan, or a call on one.
pub struct ProjectedColumn {
    pub name: String,
    pub ty: Type,
    pub field: usize,
    /// The key of all that the call depends on besides the field, and its code.
    call: Option<(Key, DeriveCode)>,
}

/// A branch that reads projected columns.
pub struct ProjectedBranch {
    pub branch: Branch,
    /// Absent if those are its own inputs, so that its own code will do.
    pub code: Option<(ScanFilterCode, PipelineCode)>,
    /// The places of its inputs among those of all.
    pub inputs: Range<usize>,
}

impl Projection {
    /// That of `branches`, whose fields are those of the scan, one after the other.
    pub fn new(branches: &[&Branch], library: &Library, environment: Key, config: &Config) -> Self {
        let mut projection = Self {
            columns: Vec::new(),
            branches: Vec::new(),
            inputs: Vec::new(),
            maker: CodeMaker::new(config.tuning.evaluation),
        };
        let mut first_field = 0;
        for branch in branches {
            projection.add(branch, first_field, library, environment);
            first_field += branch.feed.source().map_or(0, |it| it.scan.fields.len());
        }
        projection
    }

    /// The place in `columns` of each input of the branch with this number.
    pub fn inputs_of(&self, branch: usize) -> &[usize] {
        &self.inputs[self.branches[branch].inputs.clone()]
    }

    fn add(&mut self, original: &Branch, first_field: usize, library: &Library, environment: Key) {
        let mut branch = original.clone();
        let Branch {
            feed: BranchInput::Source(source),
            flow,
            ..
        } = &mut branch
        else {
            unreachable!("it reads a source")
        };
        let position = flow.inputs.split_off(source.scan.fields.len());
        let fields = std::mem::take(&mut flow.inputs);
        let calls = take_costly_calls(&mut flow.steps, &fields, library);
        let mut used: Columns = flow.outputs.iter().cloned().collect();
        for step in flow.steps.iter().rev() {
            step.trace_back(&mut used);
        }
        let first_input = self.inputs.len();
        for (at, (column, field)) in source.scan.fields.iter().enumerate() {
            if used.contains(column) {
                self.inputs.push(self.columns.len());
                self.columns.push(ProjectedColumn {
                    name: [std::slice::from_ref(&field.column), &field.path[..]]
                        .concat()
                        .join("."),
                    ty: column.ty.clone(),
                    field: first_field + at,
                    call: None,
                });
            }
        }
        source.scan.fields.retain(|(it, _)| used.contains(it));
        let is_same = calls.is_empty() && source.scan.fields.len() == fields.len();
        for (column, call) in calls {
            let argument = Vec::from_iter(call.columns().cloned());
            let outputs = std::slice::from_ref(&column);
            let derived = [(&column, &call)];
            let code = DeriveCode::new(&derived, &argument, outputs, library, &mut self.maker);
            self.inputs.push(self.columns.len());
            self.columns.push(ProjectedColumn {
                name: call.to_string(),
                ty: call.ty.clone(),
                field: first_field + places(&argument, &fields)[0],
                call: Some((call_key(&call, environment), code)),
            });
            let field = Field::new(&column.name, call.ty);
            source.scan.fields.push((column, field));
        }
        let scanned = source.scan.fields.iter().map(|(column, _)| column.clone());
        flow.inputs = scanned.chain(position).collect();
        let code = (!is_same).then(|| {
            let mut lowering = Lowering {
                library,
                maker: &mut self.maker,
                is_measured: false,
            };
            let filter = ScanFilterCode::new(source, flow, &mut lowering);
            let steps = &flow.steps[filter.steps..];
            (
                filter,
                lowering.pipeline(&flow.inputs, steps, &flow.outputs),
            )
        });
        self.branches.push(ProjectedBranch {
            branch,
            code,
            inputs: first_input..self.inputs.len(),
        });
    }
}

impl ProjectedColumn {
    pub fn is_call(&self) -> bool {
        self.call.is_some()
    }

    /// Its id, in a file where the fields have these.
    pub fn id(&self, fields: &[ColumnId]) -> ColumnId {
        match &self.call {
            Some((call, _)) => Key::of((call, fields[self.field])).short(),
            None => fields[self.field],
        }
    }

    /// What makes it of its field, on one thread.
    pub fn maker<'c>(&'c self, library: &'c Library) -> ColumnMaker<'c> {
        ColumnMaker(self.call.as_ref().map(|(_, it)| Derive::new(it, library)))
    }
}

pub struct ColumnMaker<'c>(Option<Derive<'c>>);

impl ColumnMaker<'_> {
    pub fn make<'a>(&'a mut self, field: Array<'a>, arena: &'a Arena) -> Result<Array<'a>, Error> {
        match &mut self.0 {
            Some(derive) => Ok(derive.run(Batch::new(arena, field.len(), [field]), arena)?[0]),
            None => Ok(field),
        }
    }
}

fn call_key(call: &Expr, environment: Key) -> Key {
    let ExprKind::Apply(function, operands) = &call.kind else {
        unreachable!("it is a call")
    };
    Key::of((function, &operands[1..], &call.ty, environment))
}

/// Takes the calls that are worth keeping out of `steps`, and gives each with the column that stands for it.
fn take_costly_calls(
    steps: &mut Vec<FlowStep>,
    fields: &[Column],
    library: &Library,
) -> Vec<(Column, Expr)> {
    let mut calls: Vec<(Column, Expr)> = Vec::new();
    let mut has_all_rows = true;
    steps.retain_mut(|step| {
        let is_kept = |expr: &Expr| is_costly(expr, fields, has_all_rows, library);
        let expr = match step {
            FlowStep::Row(Step::Derive(column, call)) if is_kept(call) => {
                calls.push((column.clone(), call.clone()));
                return false;
            }
            FlowStep::Row(Step::Filter(expr) | Step::Derive(_, expr)) => Some(expr),
            _ => None,
        };
        let mut replace = |node: &mut Expr| {
            if !is_kept(node) {
                return;
            }
            if calls.iter().all(|(_, call)| call != node) {
                let column = Column {
                    id: LAST_COLUMN_ID - calls.len() as u32,
                    name: node.to_string().into(),
                    ty: node.ty.clone(),
                };
                calls.push((column, node.clone()));
            }
            let found = calls.iter().find(|(_, call)| call == node);
            *node = found.expect("it has been added").0.expr();
        };
        expr.into_iter().for_each(|expr| expr.rewrite(&mut replace));
        has_all_rows &= matches!(step, FlowStep::Row(Step::Derive(..)));
        true
    });
    calls
}

/// Whether `expr` takes one of `fields` apart, as an address, a URL or an agent, or by a regular expression.
///
/// A call with constants is seldom asked for again. So it is kept only if it is no test, and is made for all rows anyway.
fn is_costly(expr: &Expr, fields: &[Column], has_all_rows: bool, library: &Library) -> bool {
    let ExprKind::Apply(Op::Call(name), operands) = &expr.kind else {
        return false;
    };
    let [text, constants @ ..] = &operands[..] else {
        return false;
    };
    let category = library.function(name).map(|function| function.kind());
    matches!(category, Some(Category::Web | Category::Regex))
        && text.as_column().is_some_and(|it| fields.contains(it))
        && constants.iter().all(|it| it.as_constant().is_some())
        && (constants.is_empty() || has_all_rows && expr.ty != Type::Bool)
        && library.is_quiet(expr)
}
