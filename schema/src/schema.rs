//! The columns of a source, as a query sees them.

use mrql_values::Type;
use mrql_values::text::meaning::Meaning;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A source's columns. Their types are a guess until the whole input has been read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    /// In the order of output.
    pub columns: Vec<Column>,
    /// Whether rows name their own keys, so that one not listed may be asked for, with [`Type::Null`].
    pub open: bool,
}

impl Schema {
    /// The column of exactly this name.
    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.name == name)
    }
}

/// One column of a source.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Column {
    /// Its name.
    pub name: String,
    /// The narrowest type that all values seen so far fit.
    pub ty: Type,
    /// Whether it is output only when a query names it.
    pub hidden: bool,
    /// An mrql expression over the other columns. The reader does not give such a column.
    pub computed: Option<String>,
    /// What its user may not expect.
    pub caveat: Option<Caveat>,
}

/// What may surprise in a column: mostly why it is text, or why it is not.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Caveat {
    /// Its dates could have the day first or the month first.
    AmbiguousDate {
        /// One that the two readings disagree on.
        example: String,
    },
    /// Most of its values spell numbers or dates, all in one way.
    Meaning(Box<Meaning>),
    /// Most of its values are numbers or dates, and no one way reads all those.
    Unlike {
        /// `numbers` or `dates`.
        kind: String,
        /// One that the others' way does not read.
        example: String,
    },
    /// Its digits are codes, and not numbers.
    Codes {
        /// One with a leading zero or plus, or with too many digits.
        example: String,
    },
    /// It holds one of the names of a [`Severity`](crate::Severity), however the file spells it.
    Level,
    /// It holds levels as a log spells them: words, or numbers.
    SpelledLevel,
    /// It is a level or the time that a request took, and no record has been seen to have one.
    NoValue,
    /// Its values so far are all `NA` or its kin. They are null to a query that computes with them.
    Placeholders,
    /// It holds objects, and these keys of theirs have caveats of their own.
    Keys(BTreeMap<String, Caveat>),
    /// It holds lists, whose elements have this caveat.
    Elements(Box<Caveat>),
    /// Its values spell amounts with either decimal point.
    AmbiguousAmounts {
        /// A value, and its two meanings.
        reason: String,
    },
    /// Its values spell amounts, but in different units or with different decimal points.
    MixedAmounts {
        /// Two values that show this.
        reason: String,
    },
}

impl Caveat {
    /// The caveat of what its lists hold, at any depth, or else itself.
    pub fn innermost(&self) -> &Self {
        match self {
            Self::Elements(inner) => inner.innermost(),
            other => other,
        }
    }
}
