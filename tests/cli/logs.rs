//! Which format a log is read in. The file alone decides.

use crate::scratch::{GOOD_LINE, Scratch, assert_has};

const JAVA: &str =
    "2026-03-02 10:00:00,120 INFO up\n2026-03-02 10:00:01,120 ERROR down\n\tat a.B.c(B.java:1)\n";

fn run(log: &str, query: &str) -> String {
    let scratch = Scratch::new();
    scratch.write("a.log", log);
    let from_file = scratch.query("run a.log", query).silent();
    assert_eq!(
        scratch
            .shell(&format!("cat a.log | $mrql run -e '{query}'"))
            .silent(),
        from_file
    );
    from_file
}

#[test]
fn a_log_has_the_same_records_whichever_columns_a_query_names() {
    for query in [
        "count",
        "aggregate count = count(line)",
        "aggregate count = count(LEVEL)",
    ] {
        assert_eq!(run(JAVA, query), "count\n2\n");
    }
    assert_eq!(
        run(JAVA, "where contains(line, \"B.java\") select level"),
        "level\nerror\n"
    );
    assert_eq!(run(JAVA, "from lines() count"), "count\n3\n");
    let iis = "#Version: 1.0\n#Fields: c-ip sc-status\n::1 200\n";
    assert_eq!(
        run(iis, "select line, status, level"),
        "line,status,level\n::1 200,200,info\n"
    );
    assert_eq!(
        run(&format!("web-1 | {GOOD_LINE}"), "select ip, _container"),
        "ip,_container\n192.0.2.1,web-1\n"
    );
    let plain = "2026-03-02T10:00:00Z stdout F no time here\n";
    assert_eq!(
        run(plain, "select time, line"),
        "time,line\n2026-03-02T10:00:00Z,no time here\n"
    );
}

#[test]
fn a_missing_column_names_the_declaration_that_has_it() {
    let scratch = Scratch::new();
    scratch.write("tabs.log", "2026-03-02T10:00:00Z\tinfo\tup\n".repeat(2));
    scratch.write(
        "docker.log",
        "{\"log\":\"up\\n\",\"stream\":\"stderr\",\"time\":\"2026-03-02T11:00:00Z\"}\n",
    );
    scratch.write("app.txt", JAVA);
    for (file, column, declaration) in [
        ("tabs.log", "c2", "from csv()"),
        ("docker.log", "stream", "from jsonl()"),
        ("app.txt", "level", "from applog()"),
    ] {
        let words = format!("run {file}");
        scratch
            .query(&words, &format!("count by {column}"))
            .said(2, &[declaration]);
        scratch
            .query(&words, &format!("{declaration} count by {column}"))
            .silent();
    }
}

#[test]
fn the_logs_of_a_folder_may_differ_in_layout_and_in_envelope() {
    let scratch = Scratch::new();
    scratch.write("b.log", JAVA);
    scratch.write(
        "c.log",
        "2026-03-02T10:00:09Z stderr F E0302 10:00:01.000000 1 a.go:1] lost\n",
    );
    for (first, level) in [
        (GOOD_LINE, "info"),
        ("Mar  2 10:00:00 h sshd[1]: hello\n", ""),
    ] {
        scratch.write("a.log", first);
        let out = scratch
            .query("run a.log b.log c.log", "select level, _stream")
            .silent();
        assert_eq!(
            out,
            format!("level,_stream\n{level},\ninfo,\nerror,\nerror,stderr\n")
        );
    }
}

#[test]
fn a_title_that_begins_with_a_time_makes_no_log_of_a_table() {
    let scratch = Scratch::new();
    scratch.write("export", "2026-03-02 10:00:00 export\nname,n\na,1\nb,2\n");
    assert_eq!(
        scratch.query("run export", "count").said(0, &["title"]).out,
        "count\n2\n"
    );
}

#[test]
fn a_banner_with_a_comma_hides_no_log() {
    let scratch = Scratch::new();
    scratch.write(
        "a.log",
        "Started by ann, at last\n2026-03-02 10:00:00,120 INFO up\n2026-03-02 10:00:01,120 WARN slow\n",
    );
    assert_eq!(
        scratch
            .query("run a.log", "select level")
            .said(0, &["a.log:1"])
            .out,
        "level\ninfo\nwarn\n"
    );
    let web = "web | 2026-03-02 10:00:01,120 INFO up\n".repeat(2);
    scratch.write(
        "b.log",
        format!("Attaching to db, web\ndb  | 2026-03-02 10:00:00,120 WARN slow\n{web}"),
    );
    let ended = scratch.query("run b.log", "where level == \"warn\" select _container");
    assert_eq!(ended.said(0, &["b.log:1"]).out, "_container\ndb\n");
    scratch.write(
        "table",
        "at,kind\n2026-03-02 10:00:00,INFO\n2026-03-02 10:01:00,WARN\n",
    );
    scratch
        .query("run table", "select level")
        .said(2, &["no column `level`"]);
}

#[test]
fn haproxy_is_read_in_each_of_its_header_formats() {
    let request = r#"192.0.2.1:5000 [02/Mar/2026:10:00:00.000] f b/s 0/0/0/0/1 200 9 - - ---- 1/1/0/0/0 0/0 "GET / HTTP/1.1""#;
    let time = "2026-03-02T10:00:00.000001+00:00";
    let headers = [
        String::new(),
        "<6>".to_owned(),
        format!("{time} "),
        format!("<6>{time} "),
        "<134>Mar  2 10:00:00 h haproxy[1]: ".to_owned(),
        format!("<134>1 {time} - haproxy 1 - - "),
    ];
    for header in headers {
        assert_eq!(
            run(&format!("{header}{request}\n"), "select ip, bytes"),
            "ip,bytes\n192.0.2.1,9\n",
            "{header}"
        );
    }
}

#[test]
fn an_incremental_run_sees_a_record_go_on() {
    let cri = |tag: char, text: &str| format!("2026-03-02T10:00:09Z stdout {tag} {text}\n");
    let steps = [
        [JAVA.repeat(200), "\tat more\n".to_owned() + JAVA],
        [
            cri('F', "2026-03-02 10:00:00 INFO up").repeat(200)
                + &cri('P', "2026-03-02 10:00:01 ER"),
            cri('F', "ROR down"),
        ],
        [
            "#Fields: s-ip level\n".to_owned()
                + &"::1 a\n".repeat(4000)
                + "#Fields: level s-ip\nb ::1\n",
            "c ::1\n".to_owned(),
        ],
    ];
    for [start, more] in steps {
        let (scratch, query) = (
            Scratch::new(),
            "group by level aggregate count(), n = sum(length(line))",
        );
        for text in [start.clone(), start + &more] {
            scratch.write("a.log", text);
            assert_eq!(
                scratch.query("run a.log --incremental", query).silent(),
                scratch.query("run a.log", query).silent()
            );
        }
    }
}

#[test]
fn readings_with_no_header_are_a_table() {
    assert_eq!(
        run(
            "2026-03-02 10:00:00,1.5\n2026-03-02 10:01:00,2\n",
            "aggregate n = sum(c2)"
        ),
        "n\n3.5\n"
    );
    assert_eq!(
        run(
            "at,kind\n2026-03-02 10:00:00,INFO\n2026-03-02 10:01:00,WARN\n",
            "limit 0"
        ),
        "at,kind\n"
    );
}

#[test]
fn docker_and_syslog_are_envelopes_unless_their_own_format_is_declared() {
    let docker = "{\"log\":\"2026-03-02 10:00:00 WARN a\\n\",\"stream\":\"stderr\",\"time\":\"2026-03-02T11:00:00Z\"}\n";
    assert_eq!(
        run(docker, "from jsonl() select time, stream"),
        "time,stream\n2026-03-02T11:00:00Z,stderr\n"
    );
    assert_eq!(run(docker, "select time"), "time\n2026-03-02T10:00:00Z\n");
    let syslog = "2026-03-02T11:00:00Z h1 app[1]: 2026-03-02 10:00:00 WARN a\n";
    assert_eq!(
        run(syslog, "from syslog() select message"),
        "message\n2026-03-02 10:00:00 WARN a\n"
    );
    assert_eq!(
        run(syslog, "select level, message, _host"),
        "level,message,_host\nwarn,a,h1\n"
    );
    let of_several =
        "Mar  2 10:00:00 h app[1]: {\"a\":1}\n".repeat(3) + "Mar  2 10:00:00 h cron[2]: ran\n";
    assert_eq!(
        run(&of_several, "count by program"),
        "program,count\napp,3\ncron,1\n"
    );
}

#[test]
fn syslog_has_the_level_and_the_facility_of_its_priority() {
    let log = "<165>Mar  2 10:00:00 h a: m\nMar  2 10:00:00 h daemon.err a: m\nMar  2 10:00:00 h a: error: m\n";
    assert_eq!(
        run(log, "select level, facility"),
        "level,facility\nnotice,local4\nerror,daemon\n,\n"
    );
}

#[test]
fn schema_shows_what_was_learnt() {
    let scratch = Scratch::new();
    scratch.write("a.log", JAVA);
    let expected = [
        "applog, 1 file",
        "layout: {time} {level} {message}",
        "info, error",
    ];
    assert_has(&scratch.mrql("schema a.log").silent(), &expected);
}

#[test]
fn what_cannot_be_read_as_a_time_is_explained() {
    let scratch = Scratch::new();
    scratch.write("notes", "no\ntimes\n");
    scratch
        .query("run notes", "select time")
        .said(2, &["no column `time`", "regex(pattern:"]);
    scratch.write("a.log", "02/03/2026 10:00:00 INFO a\n");
    scratch
        .query("run a.log", "select time")
        .said(1, &["day or the month", "date_format"]);
    scratch.write("b.log", "10:00:00 INFO a\n");
    scratch
        .query("run b.log", "select time")
        .said(0, &["no date"]);
}

#[test]
fn a_comparison_that_no_level_can_pass_is_refused() {
    let scratch = Scratch::new();
    scratch.write(
        "app.log",
        "2026-03-02 10:00:00,120 WARNING low\n2026-03-02 10:00:01,120 ERROR out\n",
    );
    scratch.write("auth.log", "Mar  2 10:00:00 host sshd[7]: error: refused\n");
    let count = |file: &str, condition: &str| {
        scratch.query(&format!("run {file}"), &format!("where {condition} count"))
    };
    count("app.log", r#"level == "eror!""#).said(2, &["no level is"]);
    count("app.log", r#"level >= "high""#).said(2, &["no level is"]);
    count("auth.log", r#"level == "error""#).said(1, &["no key `level`"]);
    assert_eq!(
        count("app.log", r#"level in ["WARNING", "debug"]"#).silent(),
        "count\n1\n"
    );
    assert_eq!(count("auth.log", "level is null").silent(), "count\n1\n");
}

#[test]
fn times_with_and_without_an_offset_each_start_a_record() {
    let scratch = Scratch::new();
    let stamps = [
        "T10:00:00Z",
        "T10:00:01Z",
        "T10:00:02",
        " 10:00:03",
        "T10:00:04Z",
    ];
    scratch.write(
        "a.log",
        stamps
            .map(|it| format!("2026-03-02{it} INFO up\n"))
            .concat(),
    );
    let ended = scratch.query("run a.log", "count by level, message");
    assert_eq!(ended.silent(), "level,message,count\ninfo,up,5\n");
}
