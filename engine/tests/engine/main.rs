//! The compiler, from the text of a query to its rows.

mod balance;
mod bytes;
mod calendar;
mod codegen;
mod decimals;
mod harness;
mod incidents;
mod incremental;
mod join_order;
mod language;
mod library;
mod mistakes;
mod nanoseconds;
mod numbers;
mod random;
mod rules;
mod scheduler;
mod sequences;
mod shapes;
mod shuffle;
mod spellings;
mod statistics;
mod syntax;
