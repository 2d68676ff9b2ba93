//! From a syntax tree to a plan, with what is known of the sources.

use super::sampler;
use crate::{Catalog, Config, Goal};
use mrql_compiler::check::{self, Need, Slips, Survey};
use mrql_compiler::estimate::{self, Estimator};
use mrql_compiler::expr::Expr;
use mrql_compiler::logical::{Program, Scan};
use mrql_compiler::rules::{self, Misprediction, Placement, RuleContext};
use mrql_compiler::{Diagnostic, Library, Plan, plan, syntax};
use mrql_output::Target;
use mrql_runtime::History;
use mrql_runtime::statistics::StepCounts;

/// A query that has been checked and planned.
#[derive(Default)]
pub struct Compiled {
    pub plan: Plan,
    /// The `pivot` whose columns [`Plan::survey`] finds.
    pub survey: Option<Survey>,
    pub slips: Slips,
    /// See [`check::Checked::orders_text`].
    pub orders_text: bool,
    /// See [`check::Checked::may_need_floats`].
    pub may_need_floats: bool,
}

/// Checks and plans `tree`. It does not take for granted again what has been `mispredicted`.
pub fn compile(
    tree: &syntax::Program,
    config: &Config,
    library: &Library,
    catalog: &Catalog,
    mispredicted: &[Misprediction],
) -> Result<Compiled, Need> {
    let checked = check::check(tree, &config.script, library, catalog.schemas())?;
    let make_plan = |program| make_plan(program, config, library, catalog, mispredicted);
    let (survey, surveying) = checked.survey.unzip();
    let plan = Plan {
        survey: surveying.map(|program| make_plan(program).into()),
        ..make_plan(checked.program)
    };
    let mut slips = checked.slips;
    for name in &plan.slow_joins {
        let message =
            format!("the join with `{name}` tries all pairs of rows, and both sides are large");
        let help = "to speed it up, add `and` with an equality, an inequality or `in_cidr` between the sides";
        slips.add(Diagnostic::new(message).help(help));
    }
    Ok(Compiled {
        plan,
        survey,
        slips,
        orders_text: checked.orders_text,
        may_need_floats: checked.may_need_floats,
    })
}

fn make_plan(
    mut program: Program,
    config: &Config,
    library: &Library,
    catalog: &Catalog,
    mispredicted: &[Misprediction],
) -> Plan {
    let Config {
        tuning, placement, ..
    } = config;
    let schemas = catalog.schemas();
    let query = estimate::query_id(&mut program);
    // Later runs that build on this one need the same plan, and the counts of runs are of a part of the input.
    let is_fixed = *placement == Placement::Incremental;
    // A wrong estimate may make the run start again, which a pipe does not allow.
    let has_pipe =
        schemas.sources.iter().any(|source| source.bytes.is_none()) || streams_early(&program);
    let history = match &tuning.history {
        Some(folder) if !is_fixed && !has_pipe => History::new(folder).steps(query),
        _ => StepCounts::new(),
    };
    let sample = |scan: &Scan, conditions: &[&Expr]| {
        if is_fixed {
            StepCounts::new()
        } else {
            sampler::sample(scan, conditions, catalog, library)
        }
    };
    let estimator = Estimator::new(schemas, library, history, &sample);
    let context = RuleContext {
        library,
        schemas,
        tuning,
        placement: *placement,
        estimator: &estimator,
        mispredicted,
    };
    for (_, rule) in rules::RULES {
        rule(&mut program, &context);
    }
    // A plan that is shown is worth a sample even where no choice depends on it.
    if config.goal == Goal::Explain || tuning.analyzes {
        program.each_pipeline(|pipeline| estimator.sample(pipeline));
    }
    Plan {
        query,
        ..plan::cut(program, &context)
    }
}

/// Whether a result may go to a pipe or a device before another one has run. Standard output always comes last.
fn streams_early(program: &Program) -> bool {
    let mut paths = program.results.iter().filter_map(|it| it.path.clone());
    program.results.len() > 1 && paths.any(|path| Target::Path(path).is_stream())
}
