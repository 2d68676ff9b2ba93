//! The logs of proxies, network monitors, the kernel and databases, read as their makers define them.

use crate::reading::{Input, gzip, input};

const ENVOY: &str = r#"[2026-03-02T10:00:00.669Z] "GET /a?x=1 HTTP/1.1" 200 - 0 3 11 7 "192.0.2.1, 10.0.0.1" "my "odd" agent\ 1" "63a7" "shop.example:8443" "127.0.0.1:18761"
[2026-03-02T10:00:01.764Z] "- - -" 0 UF,URX 179 202 9 - "-" "-" "-" "-" "127.0.0.1:18761"
"#;

const ISTIO: &str = r#"[2026-03-02T10:00:00.120Z] "GET /cart HTTP/2" 503 UF upstream_reset{connection_failure} - "delayed connect error: 111" 0 91 2 - "-" "curl/8.5.0" "63a7" "shop" "10.0.0.5:80" outbound|80||shop - 10.96.0.9:80 10.0.0.4:40112 - default
"#;

const TRAEFIK: &str = r#"192.0.2.1 - - [02/Mar/2026:10:00:00 +0000] "GET /a?x=1 HTTP/1.1" 200 3 "-" "-" 1 "shop@file" "http://127.0.0.1:18761" 22ms
192.0.2.1 - - [02/Mar/2026:10:00:01 +0000] "GET /nope HTTP/1.1" 404 19 "-" "-" 2 "-" "-" 0ms
"#;

const TRAEFIK_JSON: &str = r#"{"ClientHost":"192.0.2.1","ClientUsername":"-","DownstreamContentSize":11,"DownstreamStatus":502,"Duration":444000,"RequestHost":"shop","RequestMethod":"GET","RequestPath":"/d?x=1","RouterName":"down@file","level":"info","msg":"","request_User-Agent":"a \"b\"","time":"2026-03-02T10:00:00Z"}
"#;

const ZEEK: &str = "#separator \\x09\n#set_separator\t,\n#empty_field\t(empty)\n#unset_field\t-\n#path\tdns\n\
    #fields\tts\tid.orig_p\tquery\trtt\tAA\tanswers\tTTLs\n\
    #types\ttime\tport\tstring\tinterval\tbool\tvector[string]\tvector[interval]\n\
    1772445601.120000\t53\ta\\x09b\\xff\t0.250000\tT\ta\\x2cb,-\t60.000000,1.5\n\
    1772445602.000001\t-\t(empty)\t-\tF\t(empty)\t-\n\
    #close\t2026-03-02-11-00-00\n";

const FLOW_HEADER: &str = "version account-id interface-id srcaddr dstaddr srcport dstport protocol packets bytes start end action log-status\n";
const FLOWS: &str = "2 123456789010 eni-0aa1 10.0.0.4 10.0.1.9 40112 443 6 10 4200 1772445600 1772445660 ACCEPT OK\n\
    2 123456789010 eni-0aa1 - - - - - - - 1772445601 1772445660 - NODATA\n";

const AUDITD: &str = "type=SYSCALL msg=audit(1772445600.120:41): arch=c000003e a0=55d1 pid=812 uid=0 comm=\"cat\" exe=2F6D7920636174 key=(null)\x1dUID=\"root\"\n\
    type=EXECVE msg=audit(1772445600.120:41): argc=2 a0=\"cat\" a1=612062\n\
    node=web-1 type=USER_LOGIN msg=audit(1772445601.000:42): pid=9 uid=0 msg='op=login acct=\"a pid=1\" hostname=? uid=5 res=failed'\x1dUID=\"root\"\n\
    type=AVC msg=audit(1772445602.000:43): avc:  denied  { read write } for  pid=7 comm=\"httpd\"\n";

const CEF: &str = r"<134>Mar  2 10:00:00 fw-1 CEF:0|Acme Corp|Ga\|te|2.10|100|Scan|8|request=http://a/?b=c msg=a \= b\nc cs1=C:\\x y
Mar  2 10:00:01 fw-1 gate[3]: CEF:1|Acme|Gate|2.1|100|Up|Low|rt=Mar 02 2026 11:00:07.120 CET
Mar 02 2026 10:00:02 fw-2 CEF:0|Acme|Gate|2.1|100|Up|10
<134>1 2026-03-02T10:00:03Z fw-3 app - - - CEF:0|Acme|Gate|2.1|101|Up|4|rt=1772445608120 dpt=443
";

const JOURNALD: &str = r#"{"__REALTIME_TIMESTAMP":"1772445600000001","PRIORITY":"3","MESSAGE":[27,111,107,255],"BIN":[[65],"b"]}
{"MESSAGE":"up","__REALTIME_TIMESTAMP":"1772445600000002","PRIORITY":"6"}
"#;

const JOURNAL_EXPORT: &[u8] = b"__CURSOR=s=1\n__REALTIME_TIMESTAMP=1772445600000001\nPRIORITY=3\n\
    MESSAGE\n\x0a\0\0\0\0\0\0\0a\n\nB=1\r\n\xff\0\nTAG=a\nTAG=b\n\n\
    __CURSOR=s=2\n__REALTIME_TIMESTAMP=1772445600000002\nMESSAGE=x=1\n\n";

const BANNER: &str = "/usr/sbin/mysqld, Version: 9.6.0 (Source). started with:\nTcp port: 0  Unix socket: /run/my.sock\n\
    Time                 Id Command    Argument\n";
const MYSQL: &str = "# Time: 2026-03-02T10:00:01.120000Z\n# User@Host: shop[ann] @ web-1 [10.0.0.4]  Id:     8\n\
    # Query_time: 2.250000  Lock_time: 0.000001 Rows_sent: 0  Rows_examined: 50\nuse shop;\nSET timestamp=1772445599;\n\
    select a\n# Rows_examined: 1\n\nfrom t;\n";
const MARIADB: &str = "# Time: 260302 11:00:02\n# User@Host: [root] @ localhost []\n# Thread_id: 3  Schema:   QC_hit: No\n\
    # Query_time: 0.500000  Lock_time: 0.000000  Rows_sent: 1  Rows_examined: 0\n#\n# explain: id\tselect_type\n#\n\
    SET timestamp=1772445602;\nselect 1;\n# User@Host: [root] @ localhost []\n# Thread_id: 3  Schema: shop  QC_hit: No\n\
    # Query_time: 0.750000  Lock_time: 0.000000  Rows_sent: 1  Rows_examined: 2\nSET timestamp=1772445602;\n\
    # administrator command: Quit;\n";

const CSVLOG: &str = r#"2026-03-02 11:00:00.385 CET,"ann","shop",21156,"[local]",6b3c08d5.52a4,4,"SELECT",2026-03-02 10:59:13 CET,0/2,0,ERROR,42P01,"relation ""nope"" does not exist",,,,,,"select 1,
 a from nope",24,,"psql","client backend",,-17
2026-03-02 07:00:01.401 -03,,,20854,,6b3c08d1.5176,2,,2026-03-02 07:00:00 -03,,0,LOG,00000,"ready",,,,,,,,,""
"#;

const CLOUDTRAIL: &str = r#"{"Records":[{"eventTime":"2026-03-02T10:00:00Z","eventName":"Get]"},{"eventTime":"2026-03-02T10:00:01Z","eventName":"Put"}]}"#;

/// The name of each format, the name of a file, and a log of it.
fn logs() -> Vec<(&'static str, &'static str, Vec<u8>)> {
    vec![
        ("envoy", "envoy.log", ENVOY.into()),
        ("envoy", "istio.log", ISTIO.into()),
        ("traefik", "access.log", TRAEFIK.into()),
        ("traefik_json", "access.json", TRAEFIK_JSON.into()),
        ("zeek", "dns.log", ZEEK.into()),
        (
            "vpc_flow",
            "flows.log",
            [FLOW_HEADER, FLOWS].concat().into(),
        ),
        ("vpc_flow", "stream", FLOWS.into()),
        ("spaces", "sizes", "name size\na 1\nb 2\n".into()),
        ("auditd", "audit.log", AUDITD.into()),
        ("cef", "gate.log", CEF.into()),
        ("journald", "journal.jsonl", JOURNALD.into()),
        ("journal_export", "journal.export", JOURNAL_EXPORT.into()),
        (
            "mysql_slow",
            "slow.log",
            [BANNER, MYSQL, BANNER, MYSQL].concat().into(),
        ),
        ("mysql_slow", "maria.log", MARIADB.into()),
        ("csvlog", "postgresql.csv", CSVLOG.into()),
        ("cloudtrail", "events.json", CLOUDTRAIL.into()),
    ]
}

/// The columns of a log that is detected, and has no bad row.
#[track_caller]
fn rows(log: impl AsRef<[u8]>, columns: &str) -> Vec<String> {
    let read = input("a", log).select(columns).read();
    assert_eq!(read.summary.first_bad, []);
    read.rows
}

fn format_of(log: &Input) -> &'static str {
    log.open().format().0
}

#[test]
fn each_is_detected_and_reads_alike_in_small_chunks_compressed_and_joined() {
    for (format, name, log) in logs() {
        let plain = input(name, &log);
        assert_eq!(format_of(&plain), format);
        let expected = plain.rows();
        assert_eq!(input(name, &log).format(format).rows(), expected, "{name}");
        let packed = Input {
            chunk_bytes: 7,
            threads: 3,
            ..input(&format!("{name}.gz"), gzip(log.repeat(2)))
        };
        let read = packed.read();
        assert_eq!(read.rows, [&expected[..]; 2].concat(), "{name}");
        assert_eq!(read.summary.bad_rows, 0, "{name}");
    }
}

#[test]
fn all_of_them_are_one_log() {
    let first = || input("app.log", "2026-03-02 10:00:00 INFO up\n");
    let mut expected = first().select("_line time line").rows();
    let mut all = first();
    for (_, name, log) in logs() {
        expected.extend(input(name, &log).select("_line time line").rows());
        all = all.and(name, log);
    }
    assert_eq!(all.rows().len(), expected.len());
    assert_eq!(all.select("_line time line").rows(), expected);
    let requests = input("a.log", TRAEFIK_JSON)
        .and("b.log", JOURNALD)
        .and("c.log", ENVOY);
    assert_eq!(
        requests.select("status level").rows()[..4],
        [
            r#"[502,"error"]"#,
            r#"[null,"error"]"#,
            r#"[null,"info"]"#,
            r#"[200,"info"]"#
        ]
    );
}

#[test]
fn other_files_stay_what_they_are() {
    let syslog = "Mar  2 10:00:00 h cron[2]: ran\n";
    let quoted = format!("A record looks like this:\n\n{MYSQL}");
    for (format, name, text) in [
        ("lines", "a", "hello world\ngood night\nsee you\n"),
        ("lines", "a", "Dear Ann:\nroom 12\nfloor 3\n"),
        (
            "lines",
            "a",
            "The three steps\n1 Open it\n2 Read all of it\n3 Close it\n",
        ),
        ("lines", "a.txt", "name size\na 1\nb 2\n"),
        ("lines", "a", &quoted),
        (
            "lines",
            "a",
            "Starting import job\nimported 1 rows\nimported 2 rows\n",
        ),
        (
            "lines",
            "a",
            "starting import job\nimported 1 rows\nimported 2 rows\nValueError: bad\n",
        ),
        (
            "lines",
            "a",
            "INFO  server  started\nWARN  disk    full\nERROR db      down\n",
        ),
        (
            "applog",
            "a",
            "starting backup job\n2026-03-02 10:00:00 started\n2026-03-02 10:00:05 copying\n",
        ),
        (
            "applog",
            "a",
            "time  message\n2026-03-02T10:00:00Z  up\n2026-03-02T10:00:01Z  boom\n  at foo\n",
        ),
        (
            "spaces",
            "a",
            "date time n\n2026-03-02 10:00:00 1\n2026-03-02 10:00:05 2\n",
        ),
        (
            "applog",
            "a",
            "Starting the server\n2026-03-02T10:00:00Z INFO up\n2026-03-02T10:00:01Z WARN slow\n",
        ),
        (
            "applog",
            "a",
            "2026-03-02 10:00:00 INFO sent CEF:0|a|b|1|2|c|3|d=4\n",
        ),
        ("syslog", "a", &format!("{CEF}{syslog}")),
        ("csv", "a.csv", &format!("log_time,user_name\n{CSVLOG}")),
        ("csv", "a", "first name,size\nAnn Lee,1\nBo Ek,2\n"),
        ("jsonl", "a.jsonl", CLOUDTRAIL),
        (
            "jsonl",
            "a.json",
            "{\"items\":[{\"a\":1}]}\n{\"items\":[{\"a\":2}]}\n",
        ),
    ] {
        assert_eq!(format_of(&input(name, text)), format, "{text}");
    }
}

#[test]
fn envoy_escapes_nothing_and_istio_has_more_fields() {
    assert_eq!(
        rows(
            ENVOY,
            "ip path status bytes agent vhost request_time response_flags upstream_service_time"
        ),
        [
            r#"["192.0.2.1","/a",200,3,"my \"odd\" agent\\ 1","shop.example",0.011,null,0.007]"#,
            r#"[null,null,0,202,null,null,0.009,"UF,URX",null]"#
        ]
    );
    assert_eq!(
        rows(
            ISTIO,
            "ip level upstream_transport_failure_reason upstream_cluster route_name"
        ),
        [r#"["10.0.0.4","error","delayed connect error: 111","outbound|80||shop","default"]"#]
    );
}

#[test]
fn traefik_has_the_web_columns_in_both_formats() {
    assert_eq!(
        rows(TRAEFIK, "path RequestCount RouterName request_time"),
        [r#"["/a",1,"shop@file",0.022]"#, r#"["/nope",2,null,0.0]"#]
    );
    assert_eq!(
        rows(
            TRAEFIK_JSON,
            "ip user url path status DownstreamStatus agent request_time RouterName"
        ),
        [r#"["192.0.2.1",null,"/d?x=1","/d",502,502,"a \"b\"",0.000444,"down@file"]"#]
    );
}

#[test]
fn zeek_has_the_types_of_its_header_and_follows_a_later_one() {
    assert_eq!(
        input("a", ZEEK).rows(),
        [
            r#"["2026-03-02T10:00:01.12Z",53,"a\tb\\xFF",0.25,true,["a,b",null],[60.0,1.5]]"#,
            r#"["2026-03-02T10:00:02.000001Z",null,"",null,false,[],null]"#
        ]
    );
    let other = "#fields\tid.orig_p\tts\tsize\n#types\tport\ttime\tcount\n80\t1772445603.5\t7\nx\t1772445604\t8\n80\t1772445605\n";
    let read = input("a", [ZEEK, other].concat())
        .select("time id.orig_p size")
        .read();
    assert_eq!(read.rows[2..], [r#"["2026-03-02T10:00:03.5Z",80,7]"#]);
    assert_eq!(read.bad_lines(), [14, 15]);
    let words = "#fields\tts\trtt\n#types\ttime\tstring\n1772445603\tlow\n";
    assert_eq!(
        input("a", ZEEK).and("b", words).select("rtt").rows(),
        [r#"["0.250000"]"#, "[null]", r#"["low"]"#]
    );
}

#[test]
fn a_flow_has_its_start_for_a_time_and_an_account_that_is_text() {
    let expected = [
        r#"["2026-03-02T10:00:00Z","123456789010",4200]"#,
        r#"["2026-03-02T10:00:01Z","123456789010",null]"#,
    ];
    assert_eq!(
        rows([FLOW_HEADER, FLOWS].concat(), "time account-id bytes"),
        expected
    );
    assert_eq!(rows(FLOWS, "time account-id bytes"), expected);
    let custom = input("a", "bytes srcaddr\n7 10.0.0.4\n").and("b", "srcaddr bytes\n10.0.0.5 8\n");
    assert_eq!(custom.rows(), [r#"[7,"10.0.0.4"]"#, r#"[8,"10.0.0.5"]"#]);
}

#[test]
fn a_field_of_a_table_has_spaces_in_quotes_in_aligned_columns_and_in_a_command() {
    assert_eq!(
        rows("a b\n\"x y\" 1\nz 2\n", "a b"),
        [r#"["x y",1]"#, r#"["z",2]"#]
    );
    assert_eq!(
        rows(
            "NAME  RESTARTS    AGE\nweb   3 (2d ago)  5d\ndb    0           5d\n",
            "RESTARTS"
        )[0],
        r#"["3 (2d ago)"]"#
    );
    assert_eq!(
        rows("  PID CMD\n    1 init\n   20 sleep  5 m\n", "PID CMD")[1],
        r#"[20,"sleep  5 m"]"#
    );
}

#[test]
fn auditd_decodes_hex_and_reads_inside_messages() {
    assert_eq!(
        rows(
            AUDITD,
            "serial pid uid uid_2 exe key a1 acct hostname res UID node seperms"
        ),
        [
            r#"[41,812,0,null,"/my cat",null,null,null,null,null,"root",null,null]"#,
            r#"[41,null,null,null,null,null,"a b",null,null,null,null,null,null]"#,
            r#"[42,9,0,5,null,null,null,"a pid=1",null,"failed","root","web-1",null]"#,
            r#"[43,7,null,null,null,null,null,null,null,null,null,null,"read write"]"#
        ]
    );
    let searched = format!("----\ntime->Mon Mar  2 10:00:00 2026\n{AUDITD}");
    assert_eq!(rows(searched, "time")[0], r#"["2026-03-02T10:00:00.12Z"]"#);
}

#[test]
fn cef_has_its_own_time_or_that_of_its_header() {
    let log = input("a", CEF).with("year", "2026");
    assert_eq!(
        log.select("time host level message deviceProduct deviceVersion request cs1 dpt")
            .rows(),
        [
            r#"["2026-03-02T10:00:00Z","fw-1","error","a = b\nc","Ga|te","2.10","http://a/?b=c","C:\\x y",null]"#,
            r#"["2026-03-02T10:00:07.12Z","fw-1","info","Up","Gate","2.1",null,null,null]"#,
            r#"["2026-03-02T10:00:02Z","fw-2","fatal","Up","Gate","2.1",null,null,null]"#,
            r#"["2026-03-02T10:00:08.12Z","fw-3","warn","Up","Gate","2.1",null,null,443]"#
        ]
    );
}

#[test]
fn the_bytes_of_the_journal_are_text() {
    assert_eq!(
        rows(JOURNALD, "level message BIN"),
        [
            r#"["error","\u001bok\\xFF",["A","b"]]"#,
            r#"["info","up",null]"#
        ]
    );
    assert_eq!(
        rows(JOURNAL_EXPORT, "_line time message TAG B"),
        [
            r#"[1,"2026-03-02T10:00:00.000001Z","a\n\nB=1\r\n\\xFF\u0000","a\nb",null]"#,
            r#"[13,"2026-03-02T10:00:00.000002Z","x=1",null,null]"#
        ]
    );
    let cut = input("a", [JOURNAL_EXPORT, &JOURNAL_EXPORT[..80]].concat()).read();
    assert_eq!((cut.rows.len(), cut.bad_lines()[0]), (2, 17));
}

#[test]
fn a_slow_query_is_its_comments_and_its_statement() {
    let columns = "_line time user host ip Schema Query_time Rows_examined message";
    assert_eq!(
        rows([BANNER, MYSQL, BANNER, MARIADB].concat(), columns),
        [
            r#"[4,"2026-03-02T10:00:01.12Z","ann","web-1","10.0.0.4",null,2.25,50,"select a\n# Rows_examined: 1\n\nfrom t;"]"#,
            r#"[16,"2026-03-02T10:00:02Z","root","localhost",null,null,0.5,0,"select 1;"]"#,
            r##"[25,"2026-03-02T10:00:02Z","root","localhost",null,"shop",0.75,2,"# administrator command: Quit;"]"##
        ]
    );
    assert_eq!(
        rows(MYSQL.replace('\n', "\r\n"), columns),
        rows(MYSQL, columns)
    );
    assert_eq!(
        input("a", [MYSQL, &MYSQL[..60]].concat())
            .read()
            .bad_lines(),
        [10]
    );
}

#[test]
fn csvlog_has_the_columns_of_any_release() {
    assert_eq!(
        rows(
            CSVLOG,
            "_line time level sql_state_code message query query_id"
        ),
        [
            r#"[1,"2026-03-02T10:00:00.385Z","error","42P01","relation \"nope\" does not exist","select 1,\n a from nope",-17]"#,
            r#"[3,"2026-03-02T10:00:01.401Z","info","00000","ready",null,null]"#
        ]
    );
    assert_eq!(input("a.csv", "").and("b.csv", CSVLOG).rows().len(), 2);
}

#[test]
fn the_only_key_of_an_object_may_hold_the_rows() {
    let pretty = "{\n  \"items\": [\n    {\"a\": 1},\n    {\"a\": 2}\n  ]\n}\n";
    assert_eq!(
        input("a.json", pretty).select("_line a").rows(),
        ["[3,1]", "[4,2]"]
    );
    let none = input("a.json", r#"{"Records":[]}"#).and("b.json.gz", gzip(CLOUDTRAIL));
    assert_eq!(
        none.select("time").rows(),
        [r#"["2026-03-02T10:00:00Z"]"#, r#"["2026-03-02T10:00:01Z"]"#]
    );
    // Another key may come long after the first lines.
    let many = format!(
        "{{\"items\": [\n{}{{\"a\":2}}], \"next\": 7}}",
        "{\"a\":1},\n".repeat(20_000)
    );
    assert_eq!(input("a.json", many).select("next").rows(), ["[7]"]);
    assert_eq!(
        input("a.json", r#"{"Records":[{"a":1}],"next":7}"#)
            .select("next")
            .rows(),
        ["[7]"]
    );
    input("a.json", &CLOUDTRAIL[..CLOUDTRAIL.len() - 1]).fails_with(&["object is never closed"]);
    input("a.json", &CLOUDTRAIL[..CLOUDTRAIL.len() - 9]).fails_with(&["array is never closed"]);
    input("a.json", CLOUDTRAIL.repeat(2) + "{\"a\":1}").fails_with(&["a.json"]);
}

#[test]
fn a_ruler_is_no_row_and_another_header_of_flows_is_an_error() {
    let listed = "Package  Size\n-------- ----\nnumpy    12\nsix      1\n";
    assert_eq!(
        rows(listed, "Package Size"),
        [r#"["numpy",12]"#, r#"["six",1]"#]
    );
    for header in ["dstaddr srcaddr", "dstaddr srcaddr bytes"] {
        let joined = input(
            "a",
            format!("srcaddr dstaddr\n10.0.0.1 10.0.0.2\n{header}\n10.0.0.2 10.0.0.1\n"),
        );
        joined.fails_with(&["other fields than the first"]);
    }
}

#[test]
fn auditd_keeps_hex_as_text_and_values_whole() {
    let log = "type=SYSCALL msg=audit(1772445600.120:1): a1=7e10 tty=(none)\n\
        type=ADD_GROUP msg=audit(1772445600.120:2): msg='op=adding group id=7 res=success'\n\
        type=USER_AUTH msg=audit(1772445600.120:3): msg='PAM: auth (hostname=h, addr=?, res=failed)'\n";
    let expected = [
        r#"["7e10","(none)",null,null,null]"#,
        r#"[null,null,"adding group",null,"success"]"#,
        r#"[null,null,null,"h","failed"]"#,
    ];
    assert_eq!(rows(log, "a1 tty op hostname res"), expected);
}
