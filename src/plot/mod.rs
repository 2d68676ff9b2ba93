//! What there is to draw of a result, whether on a page or in a terminal.

mod axis;
mod series;

pub use axis::{TimeAxis, Unit, ValueAxis};
pub use series::{Line, MOST_POINTS, TimeSeries};

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use mrql_values::text::{self, zone::nearest_timestamp};
use mrql_values::{Arena, Constant, Type};

/// Rows of a result that are held in memory.
pub struct Table {
    pub columns: Vec<(String, Type)>,
    pub rows: Vec<Vec<Constant>>,
    /// The zone in which times are shown.
    pub zone: TimeZone,
}

impl Table {
    /// Whether a column's values have a size that can be drawn.
    pub fn is_quantity(&self, column: usize) -> bool {
        self.columns[column].1.is_quantity()
    }

    pub fn unit(&self, column: usize) -> Unit {
        match &self.columns[column] {
            (_, ty) if ty.is_duration() => Unit::Seconds,
            (name, _)
                if name.to_lowercase().split(['_', ' ', '.']).next_back() == Some("bytes") =>
            {
                Unit::Bytes
            }
            _ => Unit::Plain,
        }
    }

    /// A value as people read it. Null has no text.
    pub fn spell(&self, value: &Constant) -> String {
        match value {
            Constant::Null => String::new(),
            Constant::Time(micros) => self.spell_time(nearest_timestamp(*micros)),
            Constant::NanoTime(nanos) => {
                self.spell_time(Timestamp::UNIX_EPOCH + SignedDuration::from_nanos(*nanos))
            }
            Constant::Duration(_) | Constant::NanoDuration(_) => {
                Unit::Seconds.spell(measure(value).unwrap_or(0.0))
            }
            _ => text::to_string(value.value(&Arena::new())),
        }
    }

    fn spell_time(&self, time: Timestamp) -> String {
        let local = time.to_zoned_datetime(self.zone.clone());
        local.strftime("%Y-%m-%d %H:%M:%S%.f").to_string()
    }

    /// The same for a value that names a bar, a line or a row.
    pub fn label(&self, value: &Constant) -> String {
        match self.spell(value) {
            _ if *value == Constant::Null => "(none)".to_owned(),
            text if text.is_empty() => "(empty)".to_owned(),
            text => text,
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
