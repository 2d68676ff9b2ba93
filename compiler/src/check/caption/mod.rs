//! What a query says about showing a result: in its `##` lines, and by how it groups.

mod passages;
mod roles;

pub use passages::has_heading;

use crate::Library;
use crate::logical::{Caption, Operator, Output};
use crate::syntax::{Pipeline, Program, StageKind};

/// The caption of the `output` that `pipeline` makes, which is a result of `tree`, the query `text`.
pub fn of(
    output: &Output,
    pipeline: &Pipeline,
    tree: &Program,
    text: &str,
    library: &Library,
) -> Caption {
    let is_pivot = pipeline
        .stages
        .iter()
        .any(|stage| matches!(stage.kind, StageKind::Pivot(_)));
    Caption {
        story: passages::story(pipeline, tree, text),
        roles: roles::of(output, library),
        sorted_by: sorted_by(output),
        is_pivot,
    }
}

fn sorted_by(output: &Output) -> Option<usize> {
    let Operator::Ordered(last) = output.pipeline.operators.last()? else {
        return None;
    };
    let first = last.total_order().into_iter().next()?.column;
    output.columns.iter().position(|(_, it)| *it == first)
}
