//! Axes with ticks at round values.

use super::share;
use crate::figures;
use jiff::civil::{DateTime, date};
use jiff::tz::TimeZone;
use jiff::{Span, ToSpan};
use mrql_values::text::zone::{nearest_timestamp, only_reading};

/// More labels than this would collide on a phone.
const MOST_TIME_TICKS: usize = 6;
const MOST_VALUE_STEPS: f64 = 5.0;

/// What a measure counts.
#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    Plain,
    Bytes,
    Seconds,
}

impl Unit {
    /// The multiple of the unit that suits `size`, and its suffix.
    fn multiple(self, size: f64) -> (f64, &'static str) {
        let multiples: &[_] = match self {
            Self::Plain => &[(1.0, ""), (1e3, "k"), (1e6, "M"), (1e9, "G"), (1e12, "T")],
            Self::Bytes => &[
                (1.0, " B"),
                (1e3, " kB"),
                (1e6, " MB"),
                (1e9, " GB"),
                (1e12, " TB"),
            ],
            Self::Seconds => &[
                (1e-6, " µs"),
                (1e-3, " ms"),
                (1.0, " s"),
                (60.0, " min"),
                (3600.0, " h"),
            ],
        };
        *multiples
            .iter()
            .rfind(|(multiple, _)| *multiple <= size.abs())
            .unwrap_or(&multiples[0])
    }

    /// A plain number with all its whole digits, and any other value to three digits, as in `1.25 MB`.
    pub fn spell(self, value: f64) -> String {
        if self == Self::Plain && value.abs() < 1e15 {
            return figures::with_separators(&if value.abs() < 100.0 {
                three_digits(value)
            } else {
                format!("{value:.0}")
            });
        }
        let (multiple, suffix) = self.multiple(value);
        format!("{}{suffix}", three_digits(value / multiple))
    }
}

fn three_digits(number: f64) -> String {
    let scientific = format!("{number:.2e}");
    match scientific.parse::<f64>() {
        Ok(rounded) if rounded == 0.0 || (1e-4..1e6).contains(&rounded.abs()) => {
            (rounded + 0.0).to_string()
        }
        _ => scientific,
    }
}

/// A range of numbers that includes zero.
pub struct ValueAxis {
    least: f64,
    most: f64,
    /// Each tick's value and label, from the bottom up.
    pub ticks: Vec<(f64, String)>,
}

impl ValueAxis {
    pub fn new(values: impl Iterator<Item = f64> + Clone, unit: Unit) -> Self {
        let (least, most) = (
            values.clone().fold(0.0, f64::min),
            values.clone().fold(0.0, f64::max),
        );
        let most = if most - least < f64::MIN_POSITIVE * 1e3 {
            1.0
        } else {
            most
        };
        let (multiple, suffix) = unit.multiple(most.max(-least));
        let rough = (most / MOST_VALUE_STEPS - least / MOST_VALUE_STEPS) / multiple;
        let power = 10_f64.powf(rough.log10().floor());
        let round = [1.0, 2.0, 5.0]
            .into_iter()
            .find(|digit| digit * power >= rough)
            .unwrap_or(10.0)
            * power;
        let is_whole = values.into_iter().all(|value| value.fract() == 0.0);
        let step = (round * multiple).max(if is_whole { 1.0 } else { 0.0 });
        let tick = |number: i32| {
            let value = (f64::from(number) * step).clamp(f64::MIN, f64::MAX);
            (
                value,
                if number == 0 {
                    "0".to_owned()
                } else {
                    format!("{}{suffix}", three_digits(value / multiple))
                },
            )
        };
        let ticks =
            Vec::from_iter(((least / step).floor() as i32..=(most / step).ceil() as i32).map(tick));
        Self {
            least: ticks[0].0,
            most: ticks[ticks.len() - 1].0,
            ticks,
        }
    }

    /// How far along it `value` lies, from 0 to 1.
    pub fn place(&self, value: f64) -> f64 {
        share(value, self.least, self.most)
    }
}

/// A label of a [`TimeAxis`].
pub struct TimeTick {
    pub instant: i64,
    pub label: String,
    /// The day or the year, if it is not that of the tick before. In an hour that comes twice, the name of the offset.
    pub context: Option<String>,
}

/// A range of instants.
pub struct TimeAxis {
    first: i64,
    last: i64,
    pub ticks: Vec<TimeTick>,
}

/// A distance between ticks, and how such ticks and their context are written.
type TimeStep = (Span, &'static str, &'static str);

/// From the longest to the shortest.
fn time_steps() -> impl Iterator<Item = TimeStep> {
    const DAY: &str = "%-d %b %Y";
    let years = [5000, 1000, 500, 100, 50, 20, 10, 5, 2, 1].map(|count| (count.years(), "%Y", ""));
    let months = [6, 3, 2, 1].map(|count| (count.months(), "%b", "%Y"));
    let days = [14, 7, 2, 1].map(|count| (count.days(), "%-d %b", "%Y"));
    let minutes =
        [720, 360, 180, 120, 60, 30, 15, 10, 5, 2, 1].map(|count| (count.minutes(), "%H:%M", DAY));
    let seconds = [30, 15, 10, 5, 2, 1].map(|count| (count.seconds(), "%H:%M:%S", DAY));
    let fractions =
        [500, 200, 100, 20, 5, 1].map(|count| (count.milliseconds(), "%S%.3f s", "%-d %b %H:%M"));
    years
        .into_iter()
        .chain(months)
        .chain(days)
        .chain(minutes)
        .chain(seconds)
        .chain(fractions)
}

/// A reading of the clock at or shortly before `first`, from which multiples of `step` are round.
fn origin(first: DateTime, step: Span) -> DateTime {
    let day = first.date();
    let start = match (step.get_years(), step.get_months(), step.get_days()) {
        (years @ 1.., ..) => date(day.year() - day.year() % years, 1, 1),
        (_, 1.., _) => day.first_of_year(),
        (.., 7..) => day.saturating_sub(i64::from(day.weekday().to_monday_zero_offset()).days()),
        (.., 1..) => day,
        _ if step.get_minutes() > 0 => return day.at(first.hour() - first.hour() % 12, 0, 0, 0),
        _ if step.get_seconds() > 0 => return day.at(first.hour(), first.minute(), 0, 0),
        _ => return day.at(first.hour(), first.minute(), first.second(), 0),
    };
    start.at(0, 0, 0, 0)
}

/// The instants from `first` to `last` at which the clocks of `zone` show a multiple of `step`.
fn round_instants([first, last]: [i64; 2], step: Span, zone: &TimeZone) -> Vec<i64> {
    let start = zone.to_datetime(nearest_timestamp(first));
    origin(start, step)
        .series(step)
        .map_while(|reading| zone.to_timestamp(reading).ok())
        .map(|instant| instant.as_microsecond())
        .skip_while(|instant| *instant < first)
        .take_while(|instant| *instant <= last)
        .take(MOST_TIME_TICKS + 1)
        .collect()
}

/// The same for a step of less than a day, so that an hour that the clocks repeat has its ticks twice.
fn round_instants_by_offset([first, last]: [i64; 2], step: Span, zone: &TimeZone) -> Vec<i64> {
    let changes = zone.following(nearest_timestamp(first));
    let ends = changes
        .map(|change| change.timestamp().as_microsecond() - 1)
        .take_while(|end| *end < last);
    let mut instants = Vec::new();
    let mut start = first;
    for end in ends.chain([last]).take(MOST_TIME_TICKS) {
        let fixed = TimeZone::fixed(zone.to_offset(nearest_timestamp(start)));
        instants.extend(round_instants([start, end], step, &fixed));
        start = end.saturating_add(1);
    }
    instants
}

impl TimeAxis {
    /// The axis over `range`, whose ticks are round on the clocks of `zone`. They are never closer than `least`.
    pub fn new(range: [i64; 2], least: i64, zone: &TimeZone) -> Self {
        let mut ticks = Vec::new();
        for (step, label, context) in time_steps() {
            let is_of_days = step.get_years() > 0 || step.get_months() > 0 || step.get_days() > 0;
            let round = if is_of_days {
                round_instants(range, step, zone)
            } else {
                round_instants_by_offset(range, step, zone)
            };
            // Months and days differ a little in length.
            let is_too_close = round
                .windows(2)
                .any(|pair| pair[1] - pair[0] < least - least / 8);
            if round.len() > MOST_TIME_TICKS || is_too_close {
                break;
            }
            ticks.clear();
            let mut shown = String::new();
            for instant in round {
                let zoned = nearest_timestamp(instant).to_zoned_datetime(zone.clone());
                let context = if !is_of_days && only_reading(instant, zone).is_none() {
                    Some(zoned.strftime("%Z").to_string())
                } else {
                    let before = std::mem::replace(&mut shown, zoned.strftime(context).to_string());
                    (before != shown).then(|| shown.clone())
                };
                ticks.push(TimeTick {
                    instant,
                    label: zoned.strftime(label).to_string(),
                    context,
                });
            }
        }
        let [first, last] = range;
        Self { first, last, ticks }
    }

    /// How far along it `instant` lies, from 0 to 1.
    pub fn place(&self, instant: i64) -> f64 {
        share(instant as f64, self.first as f64, self.last as f64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value_labels(values: &[f64], unit: Unit) -> String {
        Vec::from_iter(
            ValueAxis::new(values.iter().copied(), unit)
                .ticks
                .into_iter()
                .map(|(_, label)| label),
        )
        .join("|")
    }

    #[test]
    fn values_get_round_ticks_with_their_unit() {
        assert_eq!(
            value_labels(&[3.0, 1840.0], Unit::Plain),
            "0|0.5k|1k|1.5k|2k"
        );
        assert_eq!(value_labels(&[1.0, 2.0], Unit::Plain), "0|1|2");
        assert_eq!(
            value_labels(&[-0.1, 0.25], Unit::Seconds),
            "-100 ms|0|100 ms|200 ms|300 ms"
        );
        assert_eq!(value_labels(&[2.9e6], Unit::Bytes), "0|1 MB|2 MB|3 MB");
        assert_eq!(value_labels(&[0.0], Unit::Plain), "0|1");
        let extreme = ValueAxis::new([f64::MIN, f64::MAX].into_iter(), Unit::Plain);
        assert_eq!(
            [f64::MIN, 0.0, f64::MAX].map(|value| extreme.place(value)),
            [0.0, 0.5, 1.0]
        );
    }

    fn time_labels(first: &str, last: &str, zone: &str) -> String {
        let range =
            [first, last].map(|time| time.parse::<jiff::Timestamp>().unwrap().as_microsecond());
        let ticks = TimeAxis::new(range, 1, &TimeZone::get(zone).unwrap())
            .ticks
            .into_iter();
        let spell = |tick: TimeTick| {
            tick.label
                + &tick
                    .context
                    .map(|it| format!(" ({it})"))
                    .unwrap_or_default()
        };
        Vec::from_iter(ticks.map(spell)).join("|")
    }

    #[test]
    fn times_get_ticks_that_are_round_on_the_local_clock() {
        assert_eq!(
            time_labels(
                "2026-03-02T16:10:00Z",
                "2026-03-02T20:00:00Z",
                "Asia/Kolkata"
            ),
            "22:00 (2 Mar 2026)|23:00|00:00 (3 Mar 2026)|01:00"
        );
        assert_eq!(
            time_labels("2025-11-20T00:00:00Z", "2026-03-02T00:00:00Z", "UTC"),
            "Dec (2025)|Jan (2026)|Feb|Mar"
        );
        assert_eq!(
            time_labels("1901-01-01T00:00:00Z", "2026-01-01T00:00:00Z", "UTC"),
            "1920|1940|1960|1980|2000|2020"
        );
    }

    #[test]
    fn an_hour_that_comes_twice_has_two_ticks_and_a_skipped_one_has_none() {
        let zone = "Europe/Berlin";
        assert_eq!(
            time_labels("2026-10-24T23:00:00Z", "2026-10-25T03:00:00Z", zone),
            "01:00 (25 Oct 2026)|02:00 (CEST)|02:00 (CET)|03:00|04:00"
        );
        assert_eq!(
            time_labels("2026-03-28T23:00:00Z", "2026-03-29T03:00:00Z", zone),
            "00:00 (29 Mar 2026)|01:00|03:00|04:00|05:00"
        );
    }
}
