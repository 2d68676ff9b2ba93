//! Folders that are named `key=value`, each of which gives a column to the rows below it.

mod discovery;
mod name;
mod part_name;
mod typing;

pub use discovery::{Discovery, value_in};
pub use name::{FolderName, write_name};
pub use part_name::PartName;
pub use typing::KeyTyping;
