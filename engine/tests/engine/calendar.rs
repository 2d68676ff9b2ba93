//! Days and months follow the calendar as jiff's do, also where the clocks change at midnight.

use crate::harness::{Folder, run};
use fastrand::Rng;
use jiff::{SignedDuration, Span, Timestamp};
use mrql_values::Constant;

#[test]
fn moving_a_time_equals_jiff() {
    let mut rng = Rng::with_seed(5);
    for name in [
        "UTC",
        "Europe/Berlin",
        "America/Sao_Paulo",
        "America/Havana",
        "Australia/Lord_Howe",
        "Pacific/Apia",
    ] {
        let zone = jiff::tz::TimeZone::get(name).unwrap();
        let start: Timestamp = "2010-01-01T00:00:00Z".parse().unwrap();
        let changes = Vec::from_iter(zone.following(start).take(12).map(|it| it.timestamp()));
        let mut lines = "t,n\n".to_owned();
        let mut expected = Vec::new();
        for _ in 0..400 {
            // So many days before a change of the clocks, give or take two hours.
            let days = rng.i64(-40..40);
            let offset = SignedDuration::from_mins(rng.i64(-8..8) * 15 - days * 24 * 60);
            let time = *rng.choice(&changes).unwrap_or(&start) + offset;
            lines += &format!("{time},{days}\n");
            let local = time.to_zoned_datetime(zone.clone());
            let moved = |span: Span| {
                Constant::Time(
                    local
                        .checked_add(span)
                        .unwrap()
                        .timestamp()
                        .as_microsecond(),
                )
            };
            let spans = [
                Span::new().days(days),
                Span::new().weeks(-1),
                Span::new().months(days),
                Span::new().hours(24),
            ];
            expected.push(Vec::from(spans.map(moved)));
        }
        let folder = Folder::with(&[("t.csv", &lines)]);
        let mut request =
            folder.request("from 't.csv' select t + n * 1d, t - 1w, add_months(t, n), t + 24h");
        request.environment.timezone = Some(name.to_owned());
        for (found, (expected, line)) in run(request)
            .unwrap()
            .rows()
            .iter()
            .zip(expected.iter().zip(lines.lines().skip(1)))
        {
            assert_eq!(found, expected, "{line} in {name}");
        }
    }
}
