//! The compiler of mrql.

pub mod diagnostic;
pub mod syntax;
