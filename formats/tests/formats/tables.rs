//! CSV and TSV as people and spreadsheets save them.

use crate::reading::input;
use mrql_formats::{Caveat, Format};

#[test]
fn a_spreadsheet_has_a_title_semicolons_and_decimal_commas() {
    let text = "\u{feff}Sales;;\r\n;;\r\n Town ;Sum;Day\r\nKöln;1,5;02.03.2024\r\n\r\nUlm;2;25.03.2024\r\n;;\r\n";
    let read = input("a.csv", text).read();
    assert_eq!(read.columns(), "Town text, Sum decimal, Day date");
    assert_eq!(
        read.rows,
        [
            r#"["Köln",1.5,"2024-03-02"]"#,
            r#"["Ulm",2.0,"2024-03-25"]"#
        ]
    );
    assert!(read.summary.warnings[0].contains("a.csv:1 is left out: it is a title"));
}

#[test]
fn the_header_is_found_under_titles_and_never_among_the_rows() {
    for (text, columns) in [
        ("Report\na,b\nx,1\n", "a text, b int"),
        (
            "# made by x, y\n# today\na,b,c\nx,1,2\n",
            "a text, b int, c int",
        ),
        (
            "Made,today\nBy,me\n\na,b,c\nx,1,2\ny,1,2\n",
            "a text, b int, c int",
        ),
        ("sep=|\na|b,c\n1|2,3\n", "a int, b,c text"),
        (",a\n0,x\n1,y\n", "c1 int, a text"),
        ("a,\nx,1\ny,2\n", "a text, c2 int"),
        ("a,b\rx,1\ry,2\r", "a text, b int"),
        ("v,v,v_2\n1,2,3\n", "v int, v_3 int, v_2 int"),
        ("a,b\nx;y;z,1\nx;y;z,2\n", "a text, b int"),
        ("a,b\n", "a null, b null"),
    ] {
        assert_eq!(input("a.csv", text).read().columns(), columns, "{text}");
    }
    input("a.csv", "price\n1,5\n2,5\n3,5\n").fails_with(&["a.csv:2", "expected 1 fields, found 2"]);
}

#[test]
fn options_name_the_columns() {
    let table = || input("a.csv", "x,1,2\ny,3,4\n");
    assert_eq!(
        table().with("header", "false").read().columns(),
        "c1 text, c2 int, c3 int"
    );
    assert_eq!(
        table().with("columns", "k, v float, ...").rows(),
        [r#"["x",1.0]"#, r#"["y",3.0]"#]
    );
    assert_eq!(
        table()
            .with("columns", "k, v, w")
            .with("header", "true")
            .rows(),
        [r#"["y",3,4]"#]
    );
    assert_eq!(
        table()
            .with("skip", "1")
            .with("header", "false")
            .select("c1 _line")
            .rows(),
        [r#"["y",2]"#]
    );
    table()
        .with("columns", "k, v")
        .fails_with(&["a.csv:1", "found 3"]);
    table()
        .with("delimter", ";")
        .fails_with(&["did you mean `delimiter`"]);
}

#[test]
fn a_row_of_the_wrong_length_is_bad_unless_padding_loses_nothing() {
    input("a.csv", "a,b\n1,2\n3\n").fails_with(&["a.csv:3", "pad: true"]);
    assert_eq!(
        input("a.csv", "a,b\n1,2,\n3\n").with("pad", "true").rows(),
        ["[1,2]", "[3,null]"]
    );
    input("a.csv", "a,b\n1,2,3\n")
        .with("pad", "true")
        .fails_with(&["a.csv:2"]);
    assert_eq!(
        input("a.csv", "a,b\n1,2\n3\n4\n5,6\n")
            .skipping()
            .read()
            .bad_lines(),
        [3, 4]
    );
}

#[test]
fn quotes_are_special_only_where_they_start_a_field() {
    assert_eq!(
        input("a.csv", "a,b\n24\" x,\"p,\"\"q\"\"\nr\"\n").rows(),
        [r#"["24\" x","p,\"q\"\nr"]"#]
    );
    assert_eq!(
        input("a.tsv", "a\tb\n\"x\" y\t\"p\tq\"\n\"z\t1\n").rows(),
        [r#"["\"x\" y","p\tq"]"#, r#"["\"z","1"]"#]
    );
    assert_eq!(
        input("a.csv", "a\n\"x\\\"y\"\n")
            .with("escape", "\\")
            .rows(),
        [r#"["x\"y"]"#]
    );
    input("a.csv", "a,b\n1,\"x\n2,\"y\"\n").fails_with(&["a.csv:2", "closing quote"]);
    input("a.csv", "a,b\n1,2\n3,\"x\n4,5\n").fails_with(&["a.csv:3", "never closed"]);
}

#[test]
fn a_stray_quote_stops_at_the_record_limit() {
    let mut table = input(
        "a.csv",
        format!("a,b\n1,2\n3,\"x\n{}", "4,5\n".repeat(100_000)),
    );
    table.settings.reading.max_record_bytes = 100_000;
    table.fails_with(&["a.csv:3", "longer than 100000 bytes"]);
}

#[test]
fn files_are_matched_by_header_name() {
    let read = input("1.csv", "a,b\n1,2\n")
        .and("2.csv", "")
        .and("3.csv", "c;a\n3;4\n")
        .read();
    assert_eq!(read.rows, ["[1,2,null]", "[4,null,3]"]);
    assert!(read.summary.warnings.is_empty());
}

#[test]
fn a_type_never_depends_on_where_a_value_stands() {
    for (usual, odd, ty) in [
        ("1", "1.5", "decimal"),
        ("1", "007", "text"),
        ("1", "10000000000000000001", "text"),
        ("1", "NA", "int"),
        ("", "true", "bool"),
        ("2024-03-02", "2024-03-02 10:00:00", "time"),
        ("3/2/2024", "3/25/2024", "date"),
    ] {
        let (many, one) = (format!("k,{usual}\n").repeat(20_000), format!("k,{odd}\n"));
        let [early, late] = [[&one, &many], [&many, &one]]
            .map(|[a, b]| input("a.csv", format!("k,v\n{a}{b}")).read());
        assert_eq!(
            [early.columns(), late.columns()],
            [(); 2].map(|()| format!("k text, v {ty}"))
        );
        assert_eq!(
            (&early.rows[0], &early.rows[1]),
            (&late.rows[20_000], &late.rows[0])
        );
    }
}

#[test]
fn day_and_month_are_never_guessed() {
    let table = || input("a.csv", "d\n03/04/2024\n05/06/2024\n");
    assert!(matches!(
        table().read().schema.columns[0].caveat,
        Some(Caveat::AmbiguousDate { .. })
    ));
    assert_eq!(
        table().with("date_format", "%d/%m/%Y").rows(),
        [r#"["2024-04-03"]"#, r#"["2024-06-05"]"#]
    );
}

#[test]
fn a_declared_type_is_checked() {
    assert_eq!(
        input("a.csv", "n\n007\n").with("types", "n int").rows(),
        ["[7]"]
    );
    assert_eq!(
        input("a.csv", "n\n\"12,500\"\n?\n")
            .with("thousands", ",")
            .with("null", "?")
            .rows(),
        ["[12500]", "[null]"]
    );
    input("a.csv", "n\n1\nx\n")
        .with("types", "n int")
        .fails_with(&["a.csv:3", "declared type"]);
}

#[test]
fn other_encodings_are_named_or_marked() {
    input("a.csv", b"a\ntea\ncaf\xe9\n").fails_with(&["a.csv:3", "encoding"]);
    assert_eq!(
        input("a.csv", b"\xe9\ncaf\xe9\n")
            .with("encoding", "latin1")
            .rows(),
        [r#"["café"]"#]
    );
    let wide: Vec<u8> = "\u{feff}a\tb\r\né\t1\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    assert_eq!(input("a.csv", wide).rows(), [r#"["é",1]"#]);
}

#[test]
fn content_decides_the_format_where_no_extension_does() {
    for (text, format) in [
        ("a,b\n1,2\n", Format("csv")),
        ("a\tb\n1\t2\n", Format("tsv")),
        ("{\"a\":1}\n", Format("jsonl")),
        ("[{\"a\":1}]", Format("json")),
        ("a=1 b=2\n", Format("logfmt")),
        ("Mar  2 10:00:00 host cron[1]: a, b\n", Format("syslog")),
        (
            "2024-03-02 10:00:00,123 INFO up\n2024-03-02 10:00:01,123 INFO down\n",
            Format("applog"),
        ),
        (
            "Some words, and more.\nOthers.\nAnd these.\n",
            Format("lines"),
        ),
    ] {
        assert_eq!(input("a", text).open().format(), format, "{text}");
    }
}

#[test]
fn looking_ahead_finds_many_late_types_in_one_pass() {
    let row = |n: usize| {
        format!(
            "{},{},1\n",
            if n == 30_000 { "0.5" } else { "1" },
            if n == 39_000 { "x" } else { "1" }
        )
    };
    let table = input(
        "a.csv",
        format!("a,b,c\n{}", (0..40_000).map(row).collect::<String>()),
    );
    let mut source = table.open();
    assert!(!source.look_ahead(table.scan(&source).with_chunk_bytes(4096), 0..=10, 2));
    assert!(source.look_ahead(table.scan(&source).with_chunk_bytes(4096), 10..=u64::MAX, 2));
    let types: Vec<_> = source
        .schema()
        .columns
        .iter()
        .take(3)
        .map(|column| column.ty.to_string())
        .collect();
    assert_eq!(types, ["decimal", "text", "int"]);
}

#[test]
fn the_fence_of_a_markdown_block_is_named() {
    input("a.csv", "```csv\na,b\n1,2\n3,4\n```\n").fails_with(&["a.csv:5", "Markdown"]);
}
