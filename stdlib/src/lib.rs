//! The built-in functions of mrql.
//!
//! Each function is one entry in one table, which is all that the checker, the JIT, `mrql functions`
//! and the manual need:
//!
//! ```text
//! name ──lookup──▶ Function ──resolve──▶ Signature     once, when a query is checked
//!                     └───────kernel───▶ Kernel        once per thread and call site
//!                                          └──call──▶ Value     once per row
//! ```
//!
//! Aggregates and windows are declared and type-checked here, and run by the engine. An aggregate that the engine
//! does not know brings an [`AggregateState`].

mod address;
mod clock;
mod cut;
mod digit_format;
mod environment;
mod error;
mod format_time;
mod function;
mod geo;
mod kernel;
mod memo;
mod network_set;
mod pairs;
mod reference;
mod shapes;
mod signature;
pub mod sketch;
mod state;
mod table;
mod template;
mod text_builder;
mod text_limit;
mod url;
mod word_columns;

pub use cut::TextCuts;
pub use environment::{Environment, EnvironmentSpec};
pub use error::EnvironmentError;
pub use function::{Aggregate, Category, CustomBody, Example, Form, Function, TRIED, Window};
pub use kernel::{EntryPoint, Fault, Kernel, Shortfall};
pub use reference::reference;
pub use shapes::draw;
pub use signature::{Argument, Mismatch, Signature};
pub use state::AggregateState;
pub use table::{
    DECIMAL_OPERATOR, HOLDING, JSON_BOOL, JSON_CONVERSIONS, JSON_NUMBER, JSON_PATH, JSON_PATHS,
    MEANING, UNIX_NANOS, WIDEN, WIDEN_TO_COMPARE, functions, group_names, lookup, tried,
};

/// The definitions, in mrql, of the functions whose form is [`Form::Prelude`].
pub const PRELUDE: &str = include_str!("prelude.mr");
