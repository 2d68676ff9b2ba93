//! The compiler of mrql. It makes plans and machine code, and reads no input; `mrql-engine` runs them.
//!
//! ```text
//! text ─syntax::parse─▶ tree ─check, with Schemas─▶ logical::Program ─rules─▶ logical::Program ─plan::cut─▶ Plan
//!
//! expr::Routine ─codegen─▶ machine code
//! ```

pub mod check;
pub mod codegen;
pub mod diagnostic;
mod error;
pub mod estimate;
pub mod expr;
pub mod interpreter;
mod library;
pub mod logical;
pub mod plan;
mod precision;
pub mod rules;
mod schemas;
mod script;
mod span;
pub mod syntax;
mod tuning;

pub use diagnostic::Diagnostic;
pub use error::Error;
pub use library::Library;
pub use plan::{Plan, Target};
pub use precision::Precision;
pub use schemas::{Assumption, Schemas, SourceSchema};
pub use script::{LocalTimes, Script, TimeBound, is_page};
pub use tuning::{Evaluation, Tuning};
