//! The runtime, through its public surface. Random cases come from fixed seeds.

mod balance;
mod counting;
mod history;
mod packing;
mod results;
mod sorting;
