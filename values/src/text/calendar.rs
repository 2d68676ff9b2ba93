//! Days since 1970 to and from the Gregorian calendar, with no range checks and no time zone.

/// Microseconds in a second.
pub const SECOND: i64 = 1_000_000;
/// Microseconds in a day of 24 hours.
pub const DAY: i64 = 86_400 * SECOND;

/// The calendar repeats every 400 years, which are this many days.
const ERA: i64 = 146_097;
/// From 0000-03-01 to 1970-01-01. Years counted from March have their leap day last.
const EPOCH: i64 = 719_468;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// Days since 1970-01-01, or `None` if there is no such date.
#[inline]
pub fn days(year: i64, month: u32, day: u32) -> Option<i64> {
    let length = match month {
        2 => 28 + u32::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)),
        4 | 6 | 9 | 11 => 30,
        1..=12 => 31,
        _ => return None,
    };
    if day == 0 || day > length {
        return None;
    }
    let year = year - i64::from(month <= 2);
    let of_era = year.rem_euclid(400);
    let of_year = i64::from((153 * ((month + 9) % 12) + 2) / 5 + day - 1);
    Some(year.div_euclid(400) * ERA + of_era * 365 + of_era / 4 - of_era / 100 + of_year - EPOCH)
}

/// The same for a year from 0 to 9999.
#[inline(always)]
pub fn days_in_short_year(year: u32, month: u32, day: u32) -> Option<i64> {
    let (days, is_date) = days_and_validity(year, month, day);
    is_date.then_some(days.into())
}

/// The days of such a date, and whether it is one. It has no branch and no table, so that the compiler can use vectors.
#[inline(always)]
pub(super) fn days_and_validity(year: u32, month: u32, day: u32) -> (i32, bool) {
    // Of the multiples of 25, those of 16 are those of 400.
    let is_leap = year & if year.is_multiple_of(25) { 15 } else { 3 } == 0;
    let length = if month == 2 {
        28 + u32::from(is_leap)
    } else {
        30 + ((month + month / 8) & 1)
    };
    let is_date = (month.wrapping_sub(1) < 12) & (day.wrapping_sub(1) < length);
    // An era later, so that it is not negative.
    let year = year + 400 - u32::from(month <= 2);
    let from_march = if month <= 2 { month + 9 } else { month - 3 };
    let centuries = year / 100;
    let days =
        year * 365 + year / 4 - centuries + centuries / 4 + (979 * from_march + 15) / 32 + day;
    (days as i32 - (ERA + EPOCH + 1) as i32, is_date)
}

/// The year, month and day that lie `days` after 1970-01-01.
#[inline(always)]
pub fn civil(days: i64) -> (i64, u32, u32) {
    let days = days.saturating_add(EPOCH);
    if let Ok(days @ ..0x2000_0000) = u32::try_from(days) {
        let (year, month, day) = civil_from_march(days);
        return (year.into(), month, day);
    }
    let (year, month, day) = civil_from_march(days.rem_euclid(ERA) as u32);
    (days.div_euclid(ERA) * 400 + i64::from(year), month, day)
}

/// The same for fewer than 2^29 days after 0000-03-01, by the method of Neri and Schneider (2022).
#[inline(always)]
fn civil_from_march(days: u32) -> (u32, u32, u32) {
    let quarter_days = 4 * days + 3;
    let century = quarter_days / ERA as u32;
    let of_century = (quarter_days % ERA as u32) | 3;
    let of_year = of_century % 1461 / 4;
    // The high half is the month, from 3 to 14, and the low half is the share of it that has passed.
    let months = 2141 * of_year + 197_913;
    let is_next_year = u32::from(of_year >= 306);
    (
        100 * century + of_century / 1461 + is_next_year,
        (months >> 16) - 12 * is_next_year,
        (months & 0xffff) / 2141 + 1,
    )
}

/// The number, from 1, of a month's English name or its abbreviation, in any letter case.
pub fn month_named(name: &[u8]) -> Option<u32> {
    let fits = |month: &str| {
        let whole = name.len() == 3
            || name.len() == month.len()
            || (name.len() == 4 && month == "september");
        whole && month.as_bytes()[..name.len()].eq_ignore_ascii_case(name)
    };
    MONTHS
        .into_iter()
        .position(fits)
        .map(|index| index as u32 + 1)
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_day_has_the_date_that_leads_back_to_it() {
        let far = [-(1 << 40), (1 << 29) - 730_000, 1 << 40].map(|start| start..start + 20_000);
        for days in (-750_000..50_000).chain(far.into_iter().flatten()) {
            let (year, month, day) = super::civil(days);
            assert_eq!(super::days(year, month, day), Some(days));
        }
    }

    #[test]
    fn short_years_have_the_same_days() {
        for year in (0..=9999).step_by(25).chain(1960..2040) {
            for (month, day) in (0..14).flat_map(|month| (0..33).map(move |day| (month, day))) {
                assert_eq!(
                    super::days_in_short_year(year, month, day),
                    super::days(year.into(), month, day)
                );
            }
        }
    }
}
