//! The `mrql` command, run as its users run it.

mod assertions;
mod balancing;
mod browser;
mod check;
mod commands;
mod describe;
mod dictionaries;
mod faults;
#[path = "../folder/mod.rs"]
mod folder;
mod follow;
mod formulas;
mod incidents;
mod incremental;
mod json;
mod log_dialects;
mod logs;
mod outputs;
mod pages;
mod released;
mod report;
mod reports;
mod restarts;
mod running;
mod scratch;
mod several_logs;
mod shell;
mod tables;
mod templates;
mod terminal;
mod threads;
mod times;
mod types;
mod usage;
mod warnings;
