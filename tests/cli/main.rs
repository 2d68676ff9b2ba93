//! The `mrql` command, run as its users run it.

mod balancing;
mod commands;
mod faults;
#[path = "../folder/mod.rs"]
mod folder;
mod outputs;
mod report;
mod scratch;
mod terminal;
mod usage;
