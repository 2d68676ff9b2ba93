//! What a query says about showing a result.

use serde::{Deserialize, Serialize};

/// How a page or a chart shows a result.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Caption {
    /// The words around it.
    pub story: Story,
    /// One for each column, or none if its rows are not those of groups.
    pub roles: Vec<Role>,
    /// The column that its rows are first sorted by.
    pub sorted_by: Option<usize>,
    /// Whether it comes of a `pivot`.
    pub is_pivot: bool,
}

/// The `##` lines that go with a result.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Story {
    /// The title of its page, and the prose below that.
    pub opening: Option<Passage>,
    /// Those between the result before it and its own.
    pub before: Vec<Passage>,
    /// Its own heading and prose.
    pub own: Option<Passage>,
    /// Those after it, if it is the last result.
    pub after: Vec<Passage>,
}

/// The `##` lines of one run of comment lines.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Passage {
    /// The first.
    pub heading: String,
    /// The others, parted where one is empty.
    pub paragraphs: Vec<String>,
}

/// What a column is to the groups that the rows stand for.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Role {
    /// It names a group.
    Key {
        /// For times on a grid, the longest step in microseconds.
        step: Option<i64>,
    },
    /// It is an aggregate, or is computed from one.
    Measure {
        /// The same for all counts, for the quantiles and means of one value, and so on.
        unit: u64,
    },
    /// Neither, as a constant or a column that a join has brought.
    Other,
}
