//! Access logs, in the usual formats and in those that a pattern gives.

use crate::reading::{Input, input};

const TIME: &str = "[02/Mar/2024:10:00:00 +0530]";

fn log(lines: &[&str]) -> Input {
    input("a.log", lines.join("\n").replace('@', TIME))
}

#[test]
fn a_combined_line_has_ten_columns() {
    let rows =
        log(&[r#"192.0.2.1 - ann @ "GET /a?b HTTP/1.1" 200 12 "-" "say \"hi\" \\ \x16""#]).rows();
    let expected = r#"["192.0.2.1","ann","2024-03-02T04:30:00Z","GET","/a?b","HTTP/1.1",200,12,null,"say \"hi\" \\ \\x16"]"#;
    assert_eq!(rows, [expected]);
}

#[test]
fn clients_come_in_many_shapes() {
    for (client, expected) in [
        (
            "a.org:443 192.0.2.1:50123 - -",
            r#"["a.org:443","192.0.2.1",null]"#,
        ),
        ("a.org - - -", r#"["a.org",null,null]"#),
        ("2001:db8::1 - -", r#"[null,"2001:db8::1",null]"#),
        ("[2001:db8::1]:80 - -", r#"[null,"2001:db8::1",null]"#),
        ("192.0.2.1, 198.51.100.7 - -", r#"[null,"192.0.2.1",null]"#),
        (
            "pc.example.net - Ann Lee",
            r#"[null,"pc.example.net","Ann Lee"]"#,
        ),
        (r#"192.0.2.1 - """#, r#"[null,"192.0.2.1",null]"#),
    ] {
        assert_eq!(
            log(&[&format!(r#"{client} @ "GET / HTTP/1.1" 200 1"#)])
                .select("vhost ip user")
                .rows(),
            [expected]
        );
    }
}

#[test]
fn an_odd_request_is_kept_whole() {
    for (request, expected) in [
        ("-", "[null,null,null,null]"),
        ("GET /a?b", r#"["GET","/a?b","/a",null]"#),
        (
            "GET /a b HTTP/1.1",
            r#"[null,"GET /a b HTTP/1.1","GET /a b HTTP/1.1",null]"#,
        ),
        ("OPTIONS * HTTP/1.0", r#"["OPTIONS","*","*","HTTP/1.0"]"#),
    ] {
        assert_eq!(
            log(&[&format!(r#"::1 - - @ "{request}" 400 -"#)])
                .select("method url path protocol")
                .rows(),
            [expected]
        );
    }
}

#[test]
fn trailing_fields_are_a_list() {
    let rows = log(&[r#"::1 - - @ "GET /" 200 1 "r" "a" "x y" - k="v w" 0.5"#])
        .select("extra")
        .rows();
    assert_eq!(rows, [r#"[["x y",null,"k=\"v w\"","0.5"]]"#]);
}

#[test]
fn bad_lines_are_counted_and_kept() {
    let bad = [
        r#"::1 - - @ "GET /" 200 1 "-" "cut"#,
        r#"::1 - - @ "GET /" 20 1"#,
        r#"::1 - - @ "GET /" 200 1x"#,
        "banner",
    ];
    let read = log(&[&[r#"::1 - - @ "GET /" 200 1"#, ""], &bad[..]].concat())
        .select("ip")
        .read();
    assert_eq!((read.rows.len(), read.bad_lines()), (1, vec![3, 4, 5, 6]));
    let mut rejects = Vec::new();
    read.summary.write_rejects(&mut rejects).unwrap();
    assert_eq!(
        String::from_utf8(rejects).unwrap(),
        bad.join("\n").replace('@', TIME) + "\n"
    );
    log(&bad)
        .format("weblog")
        .fails_with(&["no row could be read as weblog", "a.log:1"]);
}

#[test]
fn long_runs_of_blank_lines_and_escapes_are_read() {
    let line = |agent: &str| format!(r#"::1 - - @ "GET /" 200 1 "-" "{agent}""#);
    let lines = [
        line("a"),
        "\n".repeat(200),
        line(&r#"\""#.repeat(100)),
        line("b"),
    ];
    let rows = log(&lines.each_ref().map(String::as_str))
        .select("agent")
        .rows();
    assert_eq!(
        rows,
        [
            r#"["a"]"#.into(),
            format!(r#"["{}"]"#, r#"\""#.repeat(100)),
            r#"["b"]"#.into()
        ]
    );
}

fn patterned(pattern: &str, line: &str) -> Input {
    log(&[line]).format("weblog").with("pattern", pattern)
}

#[test]
fn nginx_variables_become_typed_columns() {
    let pattern = r#"log_format main '$remote_addr [$time_local] "$request" $status '
        '$upstream_addr rt=$request_time $host';"#;
    let read = patterned(
        pattern,
        r#"::1 @ "GET /a HTTP/2.0" 502 10.0.0.1:80, 10.0.0.2:80 rt=0.250 a.org"#,
    )
    .read();
    assert!(
        read.columns()
            .ends_with("status int, upstream_addr text, request_time decimal, host text")
    );
    let expected = r#"["::1","2024-03-02T04:30:00Z","GET","/a","HTTP/2.0",502,"10.0.0.1:80, 10.0.0.2:80",0.25,"a.org"]"#;
    assert_eq!(read.rows, [expected]);
}

#[test]
fn apache_directives_give_the_usual_columns() {
    let pattern = r#"%v:%p %h %l %u %t \"%r\" %>s %O \"%{User-Agent}i\" %T %D %{X-Id}i"#;
    let log = patterned(
        pattern,
        r#"a.org:80 ::1 - - @ "GET /a?b HTTP/1.1" 200 9 "x \"y\"" 1 1500000 7"#,
    );
    let rows = log
        .select("vhost path bytes agent request_time http_x_id")
        .rows();
    assert_eq!(rows, [r#"["a.org:80","/a",9,"x \"y\"",1.5,7]"#]);
}

#[test]
fn a_pattern_may_spell_its_time_in_other_ways() {
    for (pattern, line) in [
        ("$time_iso8601 $status", "2024-03-02T11:00:00.25+01:00 200"),
        ("$msec $status", "1709373600.250 200"),
        ("%{msec}t %s", "1709373600250 200"),
        ("%{sec}t.%{usec_frac}t %s", "1709373600.250000 200"),
        (
            "%{begin:%F %T}t.%{msec_frac}t %{end:%F %T}t %s",
            "2024-03-02 10:00:00.250 2024-03-02 10:00:09 200",
        ),
        (
            "%{%Y-%m-%d %T}t.%{msec_frac}t %{%z}t %s",
            "2024-03-02 11:00:00.250 +0100 200",
        ),
    ] {
        assert_eq!(
            patterned(pattern, line).rows(),
            [r#"["2024-03-02T10:00:00.25Z",200]"#],
            "{pattern}"
        );
    }
}

#[test]
fn apache_directives_take_conditions_anywhere_and_may_have_two_letters() {
    let log = patterned(
        "%{end}t %{Referer}!200,304i %400{X}^ti %^FB %P %{tid}P",
        "@ r t 12 7 8",
    );
    let rows = log
        .select("time referrer trailer_x first_byte_microseconds pid tid")
        .rows();
    assert_eq!(rows, [r#"["2024-03-02T04:30:00Z","r","t",12,7,8]"#]);
}

#[test]
fn the_client_and_the_final_status_go_before_the_proxy_and_the_first() {
    let read = patterned("%{c}a %a %s %>s", "10.0.0.1 192.0.2.1 302 200").read();
    assert_eq!(
        read.columns(),
        "ip text, status int, realip_remote_addr text, original_status int"
    );
    assert_eq!(read.rows, [r#"["192.0.2.1",200,"10.0.0.1",302]"#]);
}

#[test]
fn a_path_may_follow_its_host_directly() {
    let lines = [
        r#""GET https://a.org/b?c HTTP/1.1" 200"#,
        r#""- https://a.org- -" 400"#,
    ];
    let pattern = r#""$request_method $scheme://$host$request_uri $server_protocol" $status"#;
    let log = log(&lines)
        .format("weblog")
        .with("pattern", pattern)
        .select("host url status");
    assert_eq!(
        log.rows(),
        [r#"["a.org","/b?c",200]"#, r#"["a.org",null,400]"#]
    );
}

#[test]
fn a_pattern_may_be_pasted_from_the_configuration() {
    for setting in [
        "LogFormat \"%h \\\n\\\"%>s\\\"\" \"short\"",
        r#"CustomLog "logs/a b" "%h \"%>s\"" env=!quiet"#,
        "log_format short escape=none '$remote_addr ' # the client's address\n  \"\\\"$status\" '\"';",
        r#"log_format short $remote_addr ' "' $status";"#,
    ] {
        assert_eq!(
            patterned(setting, r#"::1 "200""#).rows(),
            [r#"["::1",200]"#],
            "{setting}"
        );
    }
}

#[test]
fn a_wrong_pattern_is_explained() {
    patterned("combined", "").fails_with(&["`pattern:`", "LogFormat"]);
    patterned("%h %Z", "").fails_with(&["`%Z`"]);
    patterned("$a$b", "").fails_with(&["nothing between"]);
    patterned("$remote_addr [$time_local]", "::1").fails_with(&["a.log:1", "` [` is missing"]);
}

#[test]
fn the_referrer_and_the_agent_are_found_beside_other_fields() {
    for (fields, expected) in [
        (r#"- "probe/1" 5 "r1""#, r#"[null,"probe/1",["5","r1"]]"#),
        (
            r#"- "probe/1" "192.0.2.7""#,
            r#"[null,"probe/1",["192.0.2.7"]]"#,
        ),
        (r#"http://a/ "probe""#, r#"["http://a/","probe",[]]"#),
        (
            r#"1825 "http://a/" "probe""#,
            r#"["http://a/","probe",["1825"]]"#,
        ),
        (r#"- "-" "probe/1""#, r#"[null,"probe/1",[null]]"#),
        (
            r#""http://a/" 12 "probe/1""#,
            r#"["http://a/","probe/1",["12"]]"#,
        ),
        (
            r#""a.org" "http://a/" "probe/1""#,
            r#"["http://a/","probe/1",["a.org"]]"#,
        ),
        (r#""192.0.2.7" "-" "-""#, r#"[null,null,["192.0.2.7"]]"#),
        (r#""-" "-" "text/html""#, r#"[null,null,["text/html"]]"#),
        (r#"0.5 "HIT" "eu""#, r#"[null,null,["0.5","HIT","eu"]]"#),
    ] {
        let line = format!(r#"192.0.2.1 - - @ "GET / HTTP/1.1" 200 1 {fields}"#);
        assert_eq!(
            log(&[&line]).select("referrer agent extra").rows(),
            [expected],
            "{fields}"
        );
    }
}

#[test]
fn an_address_is_taken_for_the_client_before_anything_else() {
    for (client, expected) in [
        (
            "Mar  2 10:00:00 h nginx: 192.0.2.1 - ann",
            r#"["192.0.2.1","ann"]"#,
        ),
        ("web_1  | 192.0.2.1 - -", r#"["192.0.2.1",null]"#),
        ("192.0.2.1 request7 - -", r#"["192.0.2.1",null]"#),
        ("fe80::1%eth0 - -", r#"["fe80::1%eth0",null]"#),
        ("unix: - -", "[null,null]"),
        ("12345 - -", r#"["12345",null]"#),
        ("1..2.3 - -", r#"["1..2.3",null]"#),
        ("1.2.3.4567 - -", r#"["1.2.3.4567",null]"#),
    ] {
        let line = format!(r#"{client} @ "GET / HTTP/1.1" 200 1 "-" "a""#);
        assert_eq!(
            log(&[&line]).select("ip user").rows(),
            [expected],
            "{client}"
        );
    }
}

#[test]
fn patterns_are_read_as_the_servers_fill_them_in() {
    for (pattern, line, expected) in [
        (
            "$remote_addr:$remote_port $status",
            "2001:db8::1:80 200",
            r#"["2001:db8::1",200,80]"#,
        ),
        (
            "$host:$server_port $status",
            "[::1]:80 200",
            r#"[200,"[::1]",80]"#,
        ),
        ("$uri$is_args$args $status", "/a- 200", r#"["/a",200]"#),
        (
            "${uri}${is_args}${query_string} $status",
            "/a?b- 200",
            r#"["/a?b-",200]"#,
        ),
        ("$uri $request_uri", "/a /a?b", r#"["/a?b","/a"]"#),
        (
            "$upstream_response_time,$status",
            "0.1, 0.2,200",
            r#"[200,"0.1, 0.2"]"#,
        ),
        (
            "%{%F}t %s %{%T}t.%{msec_frac}t %h %{%z}t",
            "2024-03-02 200 11:00:00.250 ::1 +0100",
            r#"["::1","2024-03-02T10:00:00.25Z",200]"#,
        ),
        (
            "%{%d %b %Y}t %t",
            "02 Mar 2024 @",
            r#"["2024-03-02T04:30:00Z"]"#,
        ),
    ] {
        assert_eq!(patterned(pattern, line).rows(), [expected], "{pattern}");
    }
}
