//! What servers and libraries really write, read as their makers define it.

use crate::scratch::{GOOD_LINE, Scratch};

fn rows(log: impl AsRef<[u8]>, query: &str) -> String {
    let scratch = Scratch::new();
    scratch.write("a.log", log);
    let out = scratch.query("run a.log", query).said(0, &[]).out;
    out.split_once('\n').unwrap().1.to_owned()
}

#[test]
fn all_columns_are_those_that_the_input_has() {
    let names = |log: &str| {
        let scratch = Scratch::new();
        scratch.write("a.log", log);
        scratch
            .query("run a.log", "select *")
            .silent()
            .lines()
            .next()
            .unwrap()
            .to_owned()
    };
    let request = r#"192.0.2.1 - - [02/Mar/2026:10:00:00 +0000] "GET / HTTP/1.1" 200 1 "-" "a/1""#;
    assert!(names(&format!("{request} \"-\"\n")).ends_with(",agent"));
    assert!(names(&format!("a.org:80 {request} 0.25\n")).ends_with(",agent,vhost,extra"));
    assert!(names("<13>1 - h p - - - up\n").ends_with(",message"));
    assert_eq!(
        rows("<13>1 - h p - ID7 [a b=\"c\"] up\n", "select *"),
        ",h,p,,up,ID7,\"[a b=\"\"c\"\"]\"\n"
    );
}

#[test]
fn proxies_mean_what_their_manuals_say() {
    let w3c = "#Date: 2026-03-02 23:00:00\n#Fields: time c-ip\n23:10:00 ::1\n00:10:00 ::1\n";
    assert_eq!(
        rows(w3c, "select time"),
        "2026-03-02T23:10:00Z\n2026-03-03T00:10:00Z\n"
    );
    let haproxy = "192.0.2.1:5 [02/Mar/2026:10:00:00.655] f b/s 1/0/1/1/3 0 12 - - ---- 1/1/1/1/0 0/0 \"GET /a HTTP/1.1\"\n";
    assert_eq!(rows(haproxy, "select status"), "0\n");
    let s3 = "o b [02/Mar/2026:10:00:00 +0000] 192.0.2.1 u ID REST.HEAD.OBJECT k \"HEAD /k HTTP/1.1\" 200 - - 7 9 - \"-\" \"a/1\" -\n";
    assert_eq!(rows(s3, "select bytes"), "0\n");
    let alb = "http 2026-03-02T10:00:00.1Z app/a 192.0.2.1:5 - -1 -1 -1 400 - 0 9 \"GET http://a.org:80/b c HTTP/1.1\" \"-\" - -\n";
    assert_eq!(rows(alb, "select method, path"), "GET,/b c\n");

    let scratch = Scratch::new();
    scratch.write(
        "lb/ELBAccessLogTestFile",
        "Enable AccessLog for ELB: app/a at 2026-03-02T09:00:00.1Z\n",
    );
    scratch.write(
        "lb/1_CloudTrail-Digest_eu-west-1_t.json",
        "{\"logFiles\":[],\"awsAccountId\":\"1\"}",
    );
    scratch.write("lb/a.log", alb);
    assert_eq!(scratch.query("run lb", "count").silent(), "count\n1\n");
    scratch.write(
        "days.log",
        format!("{w3c}{}", w3c.replace("03-02", "03-04")),
    );
    scratch
        .query("run days.log", "select time")
        .said(1, &["several days"]);
}

#[test]
fn framing_and_quoting_hide_nothing() {
    assert_eq!(
        rows("27 <11>1 - h p - - - disk full\n", "select level, message"),
        "error,disk full\n"
    );
    assert_eq!(
        rows("n=1 \"user name\"=ana\n", "select `user name`"),
        "ana\n"
    );
    let cut = b"2026-03-02T10:00:00Z stdout P {\"s\":\"5 \xE2\n2026-03-02T10:00:00Z stdout F \x82\xAC\"}\n";
    assert_eq!(rows(cut, "select s"), "5 €\n");
    assert_eq!(
        rows([GOOD_LINE, "a\0b\n", GOOD_LINE].concat(), "count"),
        "2\n"
    );
    assert_eq!(rows("up\na\0b\ndown\n", "count"), "3\n");
}

#[test]
fn a_time_is_not_compared_with_a_day_for_equality() {
    let scratch = Scratch::new();
    scratch.write("a.log", "2026-03-02 10:00:00 INFO up\n");
    let count = |condition| scratch.query("run a.log", &format!("where {condition} count"));
    for condition in [r#"time == "2026-03-02""#, r#"time in ["2026-03-02"]"#] {
        count(condition).said(2, &["date(time)"]);
    }
    for condition in [
        r#"date(time) == "2026-03-02""#,
        r#"bin(time, 1d) == "2026-03-02""#,
        r#"time == "2026-03-02 10:00""#,
    ] {
        assert_eq!(count(condition).silent(), "count\n1\n");
    }
}

#[test]
fn a_union_matches_names_in_any_letter_case() {
    let scratch = Scratch::new();
    scratch.write("a.csv", "ID\n1\n");
    scratch.write("b.csv", "id\n2\n");
    let query = r#"source b = "b.csv" from "a.csv" union b"#;
    assert_eq!(scratch.query("run", query).silent(), "ID\n1\n2\n");
}
