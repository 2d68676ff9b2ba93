//! An expression of one text column is worked out once for each value of that column's dictionary, if it has one.

use crate::Error;
use crate::places;
use mrql_compiler::Library;
use mrql_compiler::expr::{Column, Expr};
use mrql_values::{Arena, Array, Batch, Type};

/// The one text column that `expr` reads. It is then evaluated for values that no row may have, so nothing but its
/// result must show that.
pub fn column<'e>(expr: &'e Expr, library: &Library) -> Option<&'e Column> {
    let first = expr
        .columns()
        .next()
        .filter(|first| first.ty == Type::Text)?;
    (expr.columns().all(|other| other == first) && library.is_quiet(expr)).then_some(first)
}

/// The place among `inputs` of the [`column()`] that all `expressions` have.
pub fn input(expressions: &[&Expr], inputs: &[Column], library: &Library) -> Option<usize> {
    let first = column(expressions.first()?, library)?;
    expressions
        .iter()
        .all(|expr| column(expr, library) == Some(first))
        .then(|| places([first], inputs)[0])
}

/// Gives `receive` the `values` of a dictionary in batches, each with the key of its first row.
///
/// They have `width` columns, as the operator's inputs do. All are the same, since it reads only one.
pub fn each_batch(
    values: Array<'_>,
    width: usize,
    mut receive: impl for<'a> FnMut(usize, Batch<'a>, &'a Arena) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut arena = Arena::new();
    for start in (0..values.len()).step_by(Batch::ROWS) {
        let some = values.slice(start..values.len().min(start + Batch::ROWS), &arena);
        receive(
            start,
            Batch::new(&arena, some.len(), std::iter::repeat_n(some, width)),
            &arena,
        )?;
        arena.reset();
    }
    Ok(())
}
