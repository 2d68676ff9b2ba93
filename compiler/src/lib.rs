//! The compiler of mrql, and the tasks that run what it makes.
//!
//! ```text
//! text ─syntax::parse─▶ tree ─check─▶ logical::Program ─rules─▶ logical::Program ─plan─▶ Plan
//!                                                                                         │
//!            Outcome ◀─Engine::run─ map and reduce tasks ◀─codegen─ expr::Routine ◀─execute┘
//! ```
//!
//! [`Query`] walks the whole way, and starts again when a guessed type turns out too narrow.

mod catalog;
pub mod check;
pub mod codegen;
pub mod diagnostic;
mod error;
pub mod expr;
mod library;
pub mod logical;
pub mod plan;
mod request;
pub mod rules;
mod span;
pub mod syntax;

pub use catalog::Catalog;
pub use diagnostic::Diagnostic;
pub use error::Error;
pub use library::Library;
pub use plan::{Plan, Target};
pub use request::{Evaluation, LocalTimes, Request, Tuning};
