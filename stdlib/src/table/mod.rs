//! The table of functions, a file for each kind.

mod aggregate;
mod approximate;
mod convert;
mod decimal;
mod encoding;
mod exact;
mod json;
mod json_paths;
mod list;
mod meaning;
mod number;
mod object;
mod operator;
mod pattern;
mod text;
mod time;
mod web;
mod widening;
mod window;

pub use decimal::DECIMAL_OPERATOR;
pub use json::{HOLDING, JSON_BOOL, JSON_CONVERSIONS, JSON_NUMBER};
pub use json_paths::{JSON_PATH, JSON_PATHS};
pub use meaning::{MEANING, UNIX_NANOS};
pub use pattern::group_names;
pub use widening::{WIDEN, WIDEN_TO_COMPARE};

use crate::{Category, Function, TRIED};
use std::sync::LazyLock;

type Section = (Category, fn() -> Vec<Function>);

const SECTIONS: [Section; 9] = [
    (Category::Convert, || {
        [convert::functions(), object::functions()].concat()
    }),
    (Category::Number, number::functions),
    (Category::Text, || {
        [text::functions(), encoding::functions()].concat()
    }),
    (Category::Regex, pattern::functions),
    (Category::List, list::functions),
    (Category::Time, time::functions),
    (Category::Web, web::functions),
    (Category::Aggregate, aggregate::functions),
    (Category::Window, window::functions),
];

static LISTED: LazyLock<Vec<Function>> = LazyLock::new(|| {
    let mut listed = Vec::new();
    for (category, entries) in SECTIONS {
        let start = listed.len();
        listed.extend(entries());
        listed[start..]
            .iter_mut()
            .for_each(|function| function.category = category);
    }
    listed
});

static HIDDEN: LazyLock<Vec<Function>> = LazyLock::new(|| {
    [
        operator::functions(),
        widening::functions(),
        decimal::functions(),
        exact::functions(),
        json::functions(),
        json_paths::functions(),
        meaning::functions(),
        pattern::hidden(),
        text::fused(),
        crate::template::functions(),
        crate::shapes::functions(),
        LISTED
            .iter()
            .filter(|it| it.is_conversion)
            .map(Function::tried)
            .collect(),
    ]
    .concat()
});

/// Every function that a query can name, in the manual's order.
pub fn functions() -> &'static [Function] {
    &LISTED
}

/// If `function` is a conversion, its twin that gives null where it would fail.
pub fn tried(function: &Function) -> Option<&'static Function> {
    function
        .is_conversion
        .then(|| lookup(&format!("{TRIED}{}", function.name())))?
}

/// The function of exactly this name, hidden ones included.
pub fn lookup(name: &str) -> Option<&'static Function> {
    LISTED
        .iter()
        .chain(HIDDEN.iter())
        .find(|function| function.name() == name)
}
