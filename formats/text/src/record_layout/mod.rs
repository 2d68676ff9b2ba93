//! How the records of an application's log begin. It is learnt from a sample, and is plain data.
//!
//! ```text
//! I, [2026-03-02T10:00:00.120 #7]  INFO -- : started
//! └──┘└─────────────────────┘      └──┘ └──┘ └─────┘
//! prefix        stamp             level context message
//! ```

mod colour;
mod context;
mod field;
mod layout;
mod learn;
mod level;
mod prefix;

pub use colour::without_colour;
pub(crate) use colour::{ESCAPE, after_colour};
pub(crate) use layout::Head;
pub use layout::RecordLayout;
use level::Notation;
pub(crate) use mrql_schema::Severity;
pub use mrql_values::text::stamp::Stamp;
pub(crate) use mrql_values::text::stamp::{Date, DateOrder, DateStyle};

use serde::{Deserialize, Serialize};

/// The layouts of one file, the most used first. Several programs may write to it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RecordLayouts(pub Vec<RecordLayout>);

impl RecordLayouts {
    /// Whether some records have only a time of day.
    pub fn lack_dates(&self) -> bool {
        self.0
            .iter()
            .any(|layout| layout.style == DateStyle::Missing)
    }

    /// Whether a line that starts with a space or a tab may start a record.
    pub fn may_be_indented(&self) -> bool {
        self.0.iter().any(|layout| layout.may_be_indented)
    }

    /// The head of `line`, which has no colour codes, if it starts a record.
    #[inline]
    pub fn head<'a>(&self, line: &'a str) -> Option<Head<'_, 'a>> {
        self.0.iter().find_map(|layout| layout.head(line))
    }
}

/// Whether `text` begins with a date and a time of day.
pub(crate) fn starts_with_date_and_time(text: &str) -> bool {
    Stamp::parse(text.trim_start_matches(['[', '"'])).is_some_and(|stamp| {
        let has_date = !matches!(stamp.style, DateStyle::Missing | DateStyle::Epoch);
        has_date
            && stamp
                .style
                .orders()
                .iter()
                .any(|order| stamp.date(*order).is_some())
    })
}
