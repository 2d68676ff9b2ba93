//! What a query says about showing a result: in its `##` lines, and by how it groups.

mod passages;
mod roles;

pub use passages::has_heading;

use crate::Library;
use crate::logical::{Caption, Output};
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
        is_pivot,
    }
}
