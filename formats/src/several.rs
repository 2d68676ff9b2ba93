//! The columns of a source whose logs have several formats.
//!
//! A column that every format gives in one type has that type. Any other is typed as the keys of JSON are.

use crate::registry::Registered;
use crate::{Caveat, Error, Format};
use mrql_input::Setup;
use mrql_schema::typing::{JsonGuess, Keys, Known, Typing};
use mrql_text::logs::common::Common;
use mrql_values::json::shape::of_type;
use mrql_values::{Type, json};

/// Each of `formats`, with the columns that its parser gives finished values for.
pub(crate) type OwnColumns = Vec<(Format, Vec<Known>)>;

/// Lets each format set up its own files, and gives the columns of all.
pub(crate) fn columns(
    formats: &[Format],
    setup: &mut Setup,
) -> Result<(Vec<Known>, OwnColumns), Error> {
    let is_open = formats
        .iter()
        .any(|format| format.definition().keys() != Keys::Closed);
    let mut all = Common::ALL.map(Common::known).to_vec();
    let mut own_columns = OwnColumns::new();
    let mut has_levels = false;
    for &format in formats {
        let mut own = set_up(format, setup)?;
        // Here such a column is typed as JSON, once its first rows have shown it.
        own.retain(|column| !matches!(column.typing, Typing::Text(_)));
        has_levels |= format.definition().has_requests()
            || own
                .iter()
                .any(|column| column.caveat == Some(Caveat::Level));
        for column in own
            .iter()
            .filter(|column| Common::named(&column.name).is_none())
        {
            add(&mut all, column, is_open);
        }
        let finished = own
            .into_iter()
            .filter(|column| matches!(column.typing, Typing::Fixed(_)));
        own_columns.push((format, finished.collect()));
    }
    if !has_levels {
        all[Common::Level as usize].caveat = Some(Caveat::NoValue);
    }
    Ok((all, own_columns))
}

fn set_up(format: Format, setup: &mut Setup) -> Result<Vec<Known>, Error> {
    let places =
        Vec::from_iter((0..setup.files.len()).filter(|at| setup.files[*at].format == Some(format)));
    let mut own = Setup {
        options: setup.options.clone(),
        files: places.iter().map(|at| setup.files[*at].clone()).collect(),
        warnings: Vec::new(),
    };
    let columns = format.definition().columns(&mut own)?;
    for (at, file) in places.into_iter().zip(own.files) {
        setup.files[at] = file;
    }
    setup.warnings.append(&mut own.warnings);
    Ok(columns)
}

/// Where rows name their own keys, any of them may have this column too, and in any type.
fn add(all: &mut Vec<Known>, column: &Known, is_open: bool) {
    let as_key = |ty: Type| {
        Known::new(
            &column.name,
            Typing::Json(of_type(ty), JsonGuess::default()),
        )
    };
    let Some(earlier) = all.iter_mut().find(|earlier| earlier.name == column.name) else {
        return all.push(match &column.typing {
            Typing::Fixed(ty) if is_open => as_key(ty.clone()),
            _ => column.clone(),
        });
    };
    match (&earlier.typing, &column.typing) {
        (_, Typing::Computed(..)) => {}
        (Typing::Computed(..), own) if is_open => *earlier = as_key(own.ty()),
        (Typing::Computed(..), _) => *earlier = column.clone(),
        (old, own) if old.ty() != own.ty() => {
            *earlier = as_key(json::shape::join(of_type(old.ty()), of_type(own.ty())))
        }
        _ => {
            earlier.hidden &= column.hidden;
            earlier.caveat.take_if(|_| column.caveat.is_none());
        }
    }
}
