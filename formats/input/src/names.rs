//! Matches the columns of several files by name.

use crate::Scan;
use crate::options::TYPES;
use mrql_schema::typing::{split_list, split_type};
use mrql_schema::{Error, Field, excerpt};
use mrql_storage::InputFile;
use mrql_values::Arena;
use std::collections::{HashMap, HashSet};

/// The names of a source's columns, each spelled as in the first file that has it.
#[derive(Default)]
pub struct ColumnNames {
    exact: HashSet<String>,
    by_lower_case: HashMap<String, Vec<String>>,
}

impl ColumnNames {
    /// Takes in the distinct names of one file, and respells those that an earlier file has in another letter case.
    pub fn unify(&mut self, names: &mut [String]) {
        if names.iter().all(|name| self.exact.contains(name)) {
            return;
        }
        let mut taken: HashSet<String> = names.iter().cloned().collect();
        for name in names.iter_mut().filter(|name| !self.exact.contains(*name)) {
            let alike = self
                .by_lower_case
                .get(&name.to_lowercase())
                .into_iter()
                .flatten();
            if let Some(earlier) = alike
                .into_iter()
                .find(|earlier| taken.insert((*earlier).clone()))
            {
                name.clone_from(earlier);
            }
        }
        for name in names.iter().filter(|&name| self.exact.insert(name.clone())) {
            self.by_lower_case
                .entry(name.to_lowercase())
                .or_default()
                .push(name.clone());
        }
    }
}

/// Fails if a column that the query names may have another name in some file. One that is only missing there is null.
///
/// A column may be missing if it is in `types`, which is the value of `--types`, or in the source's own `types:`.
pub fn refuse_renamed_columns(scan: &Scan, types: Option<&str>) -> Result<(), Error> {
    let own = TYPES.of(&scan.options);
    let lists = types.into_iter().chain(own.as_deref());
    let declared: HashSet<_> = lists
        .flat_map(split_list)
        .map(|item| split_type(item).0.to_lowercase())
        .collect();
    let is_needed = |field: &&Field| {
        field.named && !field.optional && !declared.contains(&field.column.to_lowercase())
    };
    for field in scan.fields.iter().filter(is_needed) {
        let Some((file, other)) = renaming(scan, field) else {
            continue;
        };
        let column = &field.column;
        let message = format!(
            "it has no column `{column}`, but has `{other}`, which the files with `{column}` lack; \
             if that is the same column, write `{column} ?? {other}`, and if not, `try({column})`",
            other = excerpt(other)
        );
        return Err(Error::in_file(&file.name, message));
    }
    Ok(())
}

/// The first file that lacks `field` and has a column that no file with `field` has, and that column.
fn renaming<'s>(scan: &'s Scan, field: &Field) -> Option<(&'s InputFile, &'s str)> {
    let names = |file: &'s InputFile| file.header.as_ref().map_or(&[][..], |it| &it.names);
    let (having, lacking): (Vec<_>, Vec<_>) = scan
        .files
        .iter()
        .partition(|file| names(file).contains(&field.column));
    if having.is_empty() || lacking.is_empty() {
        return None;
    }
    let beside: HashSet<_> = having.into_iter().flat_map(names).collect();
    // Some writers put a partition key into the files too, and others do not.
    let is_key = |name: &str| {
        scan.partition_keys
            .iter()
            .any(|key| key.eq_ignore_ascii_case(name))
    };
    let arena = Arena::new();
    lacking
        .into_iter()
        .filter(|file| scan.folder_value(file, field, &arena).is_none())
        .find_map(|file| {
            let other = names(file)
                .iter()
                .find(|name| !beside.contains(name) && !is_key(name))?;
            Some((file, other.as_str()))
        })
}
