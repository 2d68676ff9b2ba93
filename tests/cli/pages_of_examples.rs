//! `queries/traffic.mr` and `queries/errors.mr`, on logs other than their own.

use crate::pages::between;
use crate::scratch::{Scratch, assert_has};
use jiff::{Timestamp, ToSpan};

fn page_of(query: &str, log: &str, options: &str) -> String {
    let scratch = Scratch::new();
    scratch.write("in.log", log);
    let query = format!("{}/queries/{query}", env!("CARGO_MANIFEST_DIR"));
    scratch
        .mrql(&format!("run {query} in.log -o p.html {options}"))
        .said(0, &[]);
    scratch.read("p.html")
}

fn total<'p>(page: &'p str, name: &str) -> &'p str {
    let cell = between(page, &format!("<dt>{name}</dt>"), "</dd>")[0];
    cell.split_once('>').unwrap().1
}

/// Four requests: one at the start, two in the middle of which one fails, and one after so many `minutes`.
fn requests(minutes: i64) -> String {
    let start: Timestamp = "2026-03-02T00:00:00Z".parse().unwrap();
    let line = |(after, status): (i64, u16)| {
        let time = (start + after.minutes()).strftime("%d/%b/%Y:%H:%M:%S +0000");
        format!("192.0.2.1 - - [{time}] \"GET / HTTP/1.1\" {status} 5 \"-\" \"curl\"\n")
    };
    [
        (0, 200),
        (minutes / 2, 200),
        (minutes / 2, 500),
        (minutes, 200),
    ]
    .map(line)
    .concat()
}

#[test]
fn traffic_names_its_peak_in_a_step_that_suits_the_span() {
    for (minutes, options, step, peak, rows) in [
        (2, "", "10 s", "2026-03-02 00:01:00", "13 rows"),
        (2, "--set step=1s", "1 s", "2026-03-02 00:01:00", "121 rows"),
        (60, "", "1 min", "2026-03-02 00:30:00", "61 rows"),
        (
            60,
            "--set step=20m",
            "20 min",
            "2026-03-02 00:20:00",
            "4 rows",
        ),
        (4 * 1440, "", "1 h", "2026-03-04 00:00:00", "97 rows"),
        (
            90 * 1440,
            "--timezone Europe/Berlin",
            "1 d",
            "2026-04-16 00:00:00",
            "91 rows",
        ),
    ] {
        let page = page_of("traffic.mr", &requests(minutes), options);
        let totals =
            ["requests", "within", "starting", "failed_percent"].map(|it| total(&page, it));
        assert_eq!(totals, ["2", step, peak, "25.0"]);
        assert_eq!(between(&page, "<summary>", "<")[0], rows);
        assert!(
            !page.contains("<h2>Slow requests") && !page.contains("No rows"),
            "{page}"
        );
        if step == "1 d" {
            // The days that were filled in start at midnight after the clocks have changed, too.
            assert!(
                between(&page, "<tr><td>2026-05-02 ", "<")
                    .iter()
                    .eq(&["00:00:00"; 2])
            );
        }
    }
}

#[test]
fn errors_lead_with_the_first_error_and_have_an_example_of_each_template() {
    let log = "2026-03-02 10:00:00 INFO started\n2026-03-02 10:40:10 ERROR order 71 lost\n\
               2026-03-02 10:40:20 ERROR order 72 lost\n2026-03-02 10:20:00 ERROR disk full\n";
    let page = page_of("errors.mr", log, "");
    assert_eq!(
        ["error_percent", "within", "starting", "time", "message"].map(|it| total(&page, it)),
        [
            "75.0",
            "1 min",
            "2026-03-02 10:40:00",
            "2026-03-02 10:20:00",
            "disk full"
        ]
    );
    assert_has(
        &page,
        &[
            "<td>order &lt;*&gt; lost</td><td>order 71 lost</td>",
            "<b>1</b> disk full",
        ],
    );
}

#[test]
fn errors_are_found_in_the_text_of_a_log_with_no_levels() {
    let log = "Mar  2 10:00:00 host sshd[1]: session opened\nMar  2 10:00:05 host sshd[1]: error: no route\n";
    assert_eq!(total(&page_of("errors.mr", log, ""), "errors"), "1");
}
