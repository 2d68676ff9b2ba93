//! Folders that are named `key=value`, each of which gives a column to the rows below it.

mod discovery;
mod name;
mod part_name;
mod typing;

pub(crate) use discovery::{Discovery, value_in};
pub(crate) use name::{FolderName, write_name};
pub(crate) use part_name::PartName;
pub(crate) use typing::Inferred;
