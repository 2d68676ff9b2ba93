//! What there is to draw of a result, whether on a page or in a terminal.

mod axis;
mod labels;
mod layout;
mod series;
mod spelling;

pub use axis::{TimeAxis, Unit, ValueAxis};
pub use labels::told_apart;
pub use layout::Layout;
pub use series::{Line, MOST_POINTS, Point, TimeSeries};

use jiff::tz::TimeZone;
use mrql_compiler::Target;
use mrql_compiler::logical::Role;
use mrql_values::text::zone::midnight;
use mrql_values::{Constant, Type};

/// Rows of a result that are held in memory.
pub struct Table {
    pub columns: Vec<(String, Type)>,
    /// Empty if the rows are not those of groups.
    roles: Vec<Role>,
    pub rows: Vec<Vec<Constant>>,
    /// The zone in which times are shown.
    pub zone: TimeZone,
}

impl Table {
    /// A table for `result`, with no rows yet.
    pub fn new(result: &Target, zone: TimeZone) -> Self {
        Self {
            columns: result.columns.clone(),
            roles: result.caption.roles.clone(),
            rows: Vec::new(),
            zone,
        }
    }

    fn role(&self, column: usize) -> Role {
        self.roles.get(column).copied().unwrap_or(Role::Other)
    }

    /// Whether the query groups by a column.
    pub fn is_key(&self, column: usize) -> bool {
        matches!(self.role(column), Role::Key { .. })
    }

    /// Whether a column's values have a size that can be drawn.
    pub fn is_quantity(&self, column: usize) -> bool {
        self.columns[column].1.is_quantity()
    }

    /// The last word of a column's name, in lower case.
    fn last_word(&self, column: usize) -> String {
        let mut words = self.columns[column].0.rsplit(['_', ' ', '.', '-']);
        words.next().unwrap_or_default().to_lowercase()
    }

    pub fn unit(&self, column: usize) -> Unit {
        if self.columns[column].1.is_duration() {
            Unit::Seconds
        } else if self.last_word(column) == "bytes" {
            Unit::Bytes
        } else {
            Unit::Plain
        }
    }

    /// `a`, `a and b`, `a, b and c`.
    pub fn names(&self, columns: &[usize]) -> String {
        let names = Vec::from_iter(columns.iter().map(|at| self.columns[*at].0.as_str()));
        match &names[..] {
            [others @ .., last] if !others.is_empty() => {
                format!("{} and {last}", others.join(", "))
            }
            _ => names.concat(),
        }
    }

    /// A time, or the start of a date, in microseconds since 1970.
    pub fn instant(&self, value: &Constant) -> Option<i64> {
        match *value {
            Constant::Time(instant) => Some(instant),
            Constant::NanoTime(nanos) => Some(nanos.div_euclid(1000)),
            Constant::Date(day) => midnight(day, &self.zone),
            _ => None,
        }
    }
}

/// The size of a number, or the seconds of a duration. An infinity has none that could be drawn.
pub fn measure(value: &Constant) -> Option<f64> {
    let size = value.to_float().filter(|size| size.is_finite())?;
    Some(if value.ty()?.is_duration() {
        size / 1e6
    } else {
        size
    })
}

/// Where `value` lies from `least`, which is 0, to `most`, which is 1.
pub fn share(value: f64, least: f64, most: f64) -> f64 {
    // Halves, so that the range of the most extreme floats is still finite.
    if most > least {
        (value / 2.0 - least / 2.0) / (most / 2.0 - least / 2.0)
    } else {
        0.0
    }
}
