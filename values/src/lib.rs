//! The values of mrql: their types, columns and batches of them, and their forms as bytes, text and JSON.

pub mod columnar;
mod columns;
mod constant;
mod constant_set;
pub mod decimal;
mod decimal_value;
pub mod exact;
pub mod json;
pub mod key;
mod kind;
pub mod narrow;
pub mod row;
pub mod simd;
pub mod text;
mod types;
mod value;

pub use columns::{Array, Batch, DictionaryId, ListView, OwnedArray, Slots, TextView, bitmap};
pub use constant::Constant;
pub use constant_set::ConstantSet;
pub use decimal::{Decimal, DecimalType};
pub use kind::Kind;
pub use simd::Level;
pub use text::warnings;
pub use types::Type;
pub use value::{Value, View};

/// Where the columns and text of one batch live. It is reset between batches, so no row allocates.
pub type Arena = bumpalo::Bump;

/// Property tests that try the same cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
