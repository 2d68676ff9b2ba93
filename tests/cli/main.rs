//! The `mrql` command, run as its users run it.

mod assertions;
mod balancing;
mod commands;
mod faults;
#[path = "../folder/mod.rs"]
mod folder;
mod follow;
mod incremental;
mod logs;
mod outputs;
mod released;
mod report;
mod reports;
mod running;
mod scratch;
mod templates;
mod terminal;
mod times;
mod types;
mod usage;
mod warnings;
