//! Values and schemas, and the readers and writers of every format.

pub mod json;
pub mod text;
pub mod value;
mod vector;

pub use value::{Arena, Batch, Constant, Kind, Type, Value, View};
pub use vector::Level;

/// Property tests that try the same cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
