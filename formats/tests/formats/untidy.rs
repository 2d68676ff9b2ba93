//! Tables with lines that are not rows, and their ordinary neighbours.

use crate::reading::{Input, gzip, input};
use mrql_values::Level;

/// The rows, and the numbers of the lines that are left out. They are the same wherever chunks end, and compressed.
#[track_caller]
fn read(text: &str) -> (String, Vec<u64>) {
    let outcome = |mut table: Input, chunk_bytes, level, threads| {
        table.chunk_bytes = chunk_bytes;
        table.level = level;
        table.threads = threads;
        let read = table.read();
        let line = |note: &String| {
            let (place, _) = note.split_once(" is left out").expect(note);
            place.rsplit(':').next().unwrap().parse().unwrap()
        };
        let lines = read.summary.warnings.iter().map(line).collect();
        (read.rows.join(" "), lines)
    };
    let plain = outcome(input("a.csv", text), 1 << 20, None, 1);
    for chunk_bytes in [1, 7, 20, 1 << 20] {
        for bytes in [text.into(), gzip(text)] {
            let table = input("a.csv", bytes);
            assert_eq!(outcome(table, chunk_bytes, Some(Level::Best), 3), plain);
        }
    }
    plain
}

/// Asserts that `text` has the rows of `clean`, and a note for each of `lines`.
#[track_caller]
fn reads_as(text: &str, clean: &str, lines: &[u64]) {
    let rows = input("a.csv", clean)
        .with("header", "true")
        .rows()
        .join(" ");
    assert_eq!(read(text), (rows.clone(), lines.to_vec()), "{text}");
    let crlf = text.replace('\n', "\r\n");
    assert_eq!(read(&crlf).1, lines, "{crlf}");
    assert_eq!(read(text.trim_end_matches('\n')), (rows, lines.to_vec()));
}

#[track_caller]
fn has_rows(text: &str, count: usize) {
    assert_eq!(input("a.csv", text).rows().len(), count, "{text}");
    assert_eq!(read(text).1, [0; 0], "{text}");
}

#[test]
fn a_first_row_that_is_like_the_others_is_data() {
    for (text, columns) in [
        ("ana,10\nbo,20\n", "c1 text, c2 int"),
        ("ana,10\n", "c1 text, c2 int"),
        ("1,ana,30\n2,bo,20\n", "c1 int, c2 text, c3 int"),
        (
            "2026-03-02,1,2\n2026-03-03,3,4\n",
            "c1 date, c2 int, c3 int",
        ),
        ("ana;1,5;\nbo;2,5;7\n", "c1 text, c2 decimal, c3 int"),
        ("ana,$5\nbo,$7\n", "c1 text, c2 text"),
        ("ana,10\nbo,unknown\ncy,3\n", "c1 text, c2 text"),
        ("land,2020,2021\nNO,5,7\n", "land text, 2020 int, 2021 int"),
        ("k,1,total\na,5,7\n", "k text, 1 int, total int"),
        ("k,2026-03-02\na,5\n", "k text, 2026-03-02 int"),
        ("k,1\na,b\n", "k text, 1 text"),
    ] {
        assert_eq!(input("a.csv", text).read().columns(), columns, "{text}");
    }
    reads_as("Sales\nana,10\nbo,20\n", "k,n\nana,10\nbo,20\n", &[1]);
}

#[test]
fn a_first_row_that_reads_two_ways_needs_the_option() {
    for text in ["path,200,404\n/a,5,1\n", "ana,1999\nbo,2001\n"] {
        let first = text.lines().next().unwrap();
        input("a.csv", text).fails_with(&["a.csv:1", first, "header: true"]);
        assert_eq!(input("a.csv", text).with("header", "true").rows().len(), 1);
        assert_eq!(input("a.csv", text).with("header", "false").rows().len(), 2);
    }
}

#[test]
fn the_header_is_no_row_when_it_comes_again() {
    let clean = "item,qty\ntea,9\njam,120\n";
    for again in [
        "item,qty",
        "\u{feff}item,qty",
        "\u{feff}\"item\",\"qty\"",
        "Item,QTY",
    ] {
        reads_as(&format!("item,qty\ntea,9\n{again}\njam,120\n"), clean, &[3]);
        reads_as(
            &format!("item,qty\ntea,9\n\n{again}\njam,120\n"),
            clean,
            &[4],
        );
    }
    reads_as("n\n1\nn\n2\n", "n\n1\n2\n", &[3]);
    reads_as("a,b\nx,y\na,b\n", "a,b\nx,y\n", &[3]);
    reads_as(",a\n0,x\n,a\n0,y\n", ",a\n0,x\n0,y\n", &[3]);
    has_rows("word\na\nword\nb\n", 3);
    has_rows("item,kind\nitem,x\ny,kind\n", 2);
    let many = "tea,9\n".repeat(30_000);
    let read = input("a.csv", format!("item,qty\n{many}item,qty\n{many}")).read();
    assert_eq!(
        (read.rows.len(), &*read.columns()),
        (60_000, "item text, qty int")
    );
    assert!(read.summary.warnings[0].contains("a.csv:30002 is left out"));
}

#[test]
fn units_under_the_header_are_no_row() {
    let clean = "k,m,v\na,1,2\nb,3,4\n";
    reads_as("k,m,v\n,kg,m/s\na,1,2\nb,3,4\n", clean, &[2]);
    reads_as(
        "k,m,v\nname,mass,speed\n-,kg,-\na,1,2\nb,3,4\n",
        clean,
        &[2, 3],
    );
    reads_as(
        "k,m,v\n,kg,%\na,1,2\nk,m,v\n,kg,%\nb,3,4\n",
        clean,
        &[2, 4, 5],
    );
    let grouped = input("a.csv", "Who,Size,\nk,m,v\na,1,2\n").read();
    assert_eq!(grouped.columns(), "k text, m int, v int");
    for first in ["a,,", "a,NA,NA", "a,-,-", "a,none,5"] {
        has_rows(&format!("k,m,v\n{first}\nb,1,2\nc,3,4\n"), 3);
    }
    has_rows("k,m,v\na,off,off\nb,1,2\nc,off,off\nd,3,4\n", 4);
}

#[test]
fn a_last_row_of_sums_with_the_label_of_a_total_is_no_row() {
    let table = "k,n,x\na,1,0.1\nb,2,0.2\n";
    for total in ["Total,3,0.3", "\"Grand total:\",3,", ",3,0.30"] {
        reads_as(&format!("{table}{total}\n"), table, &[4]);
        reads_as(&format!("{table}\n{total}\n\n"), table, &[5]);
        reads_as(
            &format!("{table},,\n{total}\n,,\nMade by ana\n"),
            table,
            &[4, 5, 6, 7],
        );
    }
    for (table, total) in [
        ("day,n\n2026-03-02,1\n2026-03-03,2\n", "Total,3"),
        ("id,n\n7,1\n8,2\n", ",3"),
        ("k;n\na;1.200,50\nb;-0,5\n", "Summe;1.200,00"),
        ("k,n\na,\"$1,200\"\nb,$5\n", "TOTAL,\"$1,205\""),
    ] {
        reads_as(&format!("{table}{total}\n"), table, &[4]);
    }
    for last in [
        "c,3,0.3",
        "Total,4,0.3",
        "Totally,3,0.3",
        "Total,3,0.3\nc,1,1",
    ] {
        has_rows(&format!("{table}{last}\n"), 2 + last.lines().count());
    }
    has_rows("k,n\na,1\nTotal,1\n", 2);
    has_rows("k,n\na,1\n,2\n,3\n", 3);
}

#[test]
fn a_total_is_checked_against_all_rows_of_a_long_file() {
    let rows = "\"a\nb\",1\n".repeat(200_000);
    for (last, count) in [("Total,200000", 200_000), ("Total,199999", 200_001)] {
        let text = format!("k,n\n{rows}{last}\n");
        for bytes in [gzip(&text), text.into()] {
            assert_eq!(input("a.csv", bytes).select("n").rows().len(), count);
        }
    }
}

#[test]
fn a_footer_after_a_blank_line_is_no_row() {
    let table = "k,n,x\na,1,2\nb,3,4\n";
    for (footer, lines) in [
        ("\nEnd\n", &[5][..]),
        ("\nBalance,4 EUR\n\nPrinted,today,by ana\n", &[5, 7]),
        (",,\nSource: ONS,,\n", &[4, 5]),
        ("\n\"No warranty,\n\nnone\"\n", &[5]),
        ("\nFrom a, b, c, and d\n", &[5]),
    ] {
        reads_as(&format!("{table}{footer}"), table, lines);
    }
    has_rows(&format!("{table}\nc,5,6\n"), 3);
    has_rows(&format!("{table}\nc,,\n"), 3);
    has_rows(&format!("{table}c,5,unknown\n"), 3);
    has_rows("k,n\n\na,1\n\nb,2\n\nc,unknown\n", 3);
    input("a.csv", format!("{table}End\n")).fails_with(&["a.csv:4", "found 1"]);
    input("a.csv", format!("{table}\nc\nd,5,6\n")).fails_with(&["a.csv:5", "found 1"]);
}

#[test]
fn a_second_table_is_an_error() {
    for (second, line) in [
        ("\ncity,people,area\nOslo,5,1\n", 5),
        ("\ncity,people\nOslo,5\nRome,7\n", 5),
        (",,\nAll cities,,\ncity,people,area\nOslo,5,1\n", 5),
        ("n,k,x\n1,c,2\n", 4),
        ("\n1st,2nd,3rd\n4,5,6\n7,8,9\n", 5),
    ] {
        let text = format!("k,n,x\na,1,2\nb,3,4\n{second}");
        for chunk_bytes in [1, 1 << 20] {
            let mut table = input("a.csv", &text);
            table.chunk_bytes = chunk_bytes;
            table.fails_with(&[&format!("a.csv:{line}"), "second table"]);
        }
    }
    input("a.csv", "k,city\na,Oslo\n\nitem,n\ntea,1\njam,2\n")
        .fails_with(&["a.csv:4", "second table"]);
    let longer = || {
        input(
            "a.csv",
            format!("k,n\na,1\nb,2\n\nk,x,y\n{}", "c,1,2\n".repeat(5)),
        )
    };
    longer().fails_with(&["a.csv:5", "second table", "skip: 4"]);
    assert_eq!(longer().with("skip", "4").rows().len(), 5);
    let table = "k,x,y\nc,1,2\nd,3,4\ne,5,6\nf,7,8\n";
    reads_as(
        &format!("Account,Main\nBalance,5\n\n{table}"),
        table,
        &[1, 2],
    );
    reads_as(
        &format!("Account:,Main\nFrom:,5\nTo:,7\n\n{table}"),
        table,
        &[1, 2, 3],
    );
    let [first, second] = ["a,1,2\n", "Oslo,5\n"].map(|row| row.repeat(1000));
    input("a.csv", format!("k,n,x\n{first}\ncity,people\n{second}"))
        .fails_with(&["a.csv:1003", "second table"]);
}

#[test]
fn spaces_spare_delimiters_and_backslashes_leave_the_plain_values() {
    let clean = "k,city,n\na,Oslo,1\nb,\"Rome, IT\",2\n";
    reads_as("k, city, n\na, Oslo,  1\nb, \"Rome, IT\", 2\n", clean, &[]);
    reads_as("k,city,n,\na,Oslo,1\nb,\"Rome, IT\",2\n", clean, &[]);
    reads_as("k, v\na,   x\nk, v\nb, \\N\n", "k,v\na,x\nb,\n", &[3]);
    assert_eq!(read("k,v\na, x\nb,y\n").0, r#"["a"," x"] ["b","y"]"#);
    assert_eq!(
        read("k,n\n\"27\\\" C:\\d\",1\n\"say \\\"hi\\\", \\\\\",2\n").0,
        r#"["27\" C:\\d",1] ["say \"hi\", \\",2]"#
    );
    assert_eq!(
        read("k,n\n\"C:\\\",1\n\"D:\\\",2\n").0,
        r#"["C:\\",1] ["D:\\",2]"#
    );
}

#[test]
fn a_backslash_may_first_escape_a_quote_far_down() {
    let many = "\"a\",1\n".repeat(5000);
    let text = format!("k,n\n{many}\"27\\\"\",1\n\"a \\\"b\\\", c\",1\n{many}Total,10002\n");
    for chunk_bytes in [100, 1 << 20] {
        let mut table = input("a.csv", &text);
        table.chunk_bytes = chunk_bytes;
        let rows = table.rows();
        assert_eq!(rows.len(), 10_002);
        assert_eq!(rows[5000..5002], [r#"["27\"",1]"#, r#"["a \"b\", c",1]"#]);
    }
}

#[test]
fn placeholders_are_null_among_dates_and_text_alone() {
    assert_eq!(
        read("d,t,c,k\n2026-03-02,NULL,NA,\\N\nNA,2026-03-02 10:00,NA,\"\\N\"\n").0,
        r#"["2026-03-02",null,"NA",null] [null,"2026-03-02T10:00:00Z","NA","\\N"]"#
    );
    let late = input("a.csv", format!("k,n\n{}b,1\n", "a,NA\n".repeat(30_000))).read();
    assert_eq!(
        (&*late.columns(), &*late.rows[0]),
        ("k text, n int", r#"["a",null]"#)
    );
}

#[test]
fn only_delimiters_are_a_row_of_nulls_between_other_rows() {
    let (rows, lines) = read("a,b\n1,2\n,\n\n3,4\n,\n,\n");
    assert_eq!((&*rows, lines), ("[1,2] [null,null] [3,4]", vec![6, 7]));
}

#[test]
fn each_file_has_its_own_title_and_total() {
    let read = input("a.csv", "k,n\na,1\nb,2\nTotal,3\n")
        .and("b.csv", "March\nk,n\nc,4\nd,5\nTotal,9\n")
        .read();
    assert_eq!(read.rows.len(), 4);
    let notes = read.summary.warnings.join("\n");
    for place in ["a.csv:4 ", "b.csv:1 ", "b.csv:5 "] {
        assert!(notes.contains(place), "{notes}");
    }
}
