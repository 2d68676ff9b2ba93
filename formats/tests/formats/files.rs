//! Folders, globs, pipes, and files that change while they are read.

use crate::reading::{Input, gzip, input, rows_of};
use mrql_formats::Error;
use std::fs;
use std::io::Write;
use std::os::unix::fs::symlink;

fn numbers(count: usize) -> String {
    (0..count).map(|n| format!("{n}\n")).collect()
}

#[test]
fn a_rotated_set_is_read_oldest_first() {
    let mut set = input("a.log", "now")
        .and("a.log.1", "1")
        .and("a.log.10.gz", gzip("10"))
        .and("a.log.2.gz", gzip("2"));
    for path in [set.path("a.log*"), set.path("")] {
        set.declaration.paths = vec![path];
        assert_eq!(set.rows().concat(), r#"["10"]["2"]["1"]["now"]"#);
    }
    set.declaration.paths = vec![set.path("b*")];
    set.fails_with(&["no file matches"]);
}

#[test]
fn a_set_that_keeps_its_extension_is_read_oldest_first() {
    let mut set = input("a.log", "now")
        .and("a.1.log", "1")
        .and("a.10.log.gz", gzip("10"))
        .and("a.2.log", "2");
    set.declaration.paths = vec![set.path("")];
    assert_eq!(set.rows().concat(), r#"["10"]["2"]["1"]["now"]"#);
}

/// A folder of files, each of which holds its own name.
fn tree(names: &[&str]) -> Input {
    let tree = input(".keep", "").format("lines");
    for name in names {
        fs::create_dir_all(tree.path(name).parent().unwrap()).unwrap();
        fs::write(tree.path(name), name).unwrap();
    }
    tree
}

fn found(tree: &mut Input, pattern: &str) -> String {
    tree.declaration.paths = vec![tree.path(pattern)];
    tree.rows().join(" ").replace(['[', ']', '"'], "")
}

#[test]
fn a_glob_leaves_out_what_a_folder_does_unless_it_spells_it() {
    let mut tree = tree(&[
        "_day=1/a.txt",
        "_temporary/b.txt",
        ".c.txt",
        "_d.txt",
        "_SUCCESS",
        "e.txt",
        "f.txt._COPYING_",
    ]);
    for pattern in ["", "*", "**", "**/*", "**/*.txt*"] {
        assert_eq!(
            found(&mut tree, pattern),
            "_d.txt,null _day=1/a.txt,1 e.txt,null",
            "{pattern}"
        );
    }
    for (pattern, expected) in [
        ("_temporary/*", "_temporary/b.txt"),
        ("_*.txt", "_d.txt"),
        (".*.txt", ".c.txt"),
        ("*._COPYING_", "f.txt._COPYING_"),
    ] {
        assert_eq!(found(&mut tree, pattern), expected);
    }
}

#[test]
fn a_file_is_read_once_however_it_is_linked() {
    let mut tree = tree(&["l/b/1.txt", "other/2.txt"]);
    for (target, link) in [
        ("..", "l/b/up"),
        ("../..", "l/b/top"),
        ("b", "l/a"),
        ("b/1.txt", "l/0.txt"),
    ] {
        symlink(target, tree.path(link)).unwrap();
    }
    fs::hard_link(tree.path("l/b/1.txt"), tree.path("l/b/copy.txt")).unwrap();
    for pattern in ["l", "l/*", "l/*/*.txt", "l/**/*.txt"] {
        assert_eq!(found(&mut tree, pattern), "l/b/1.txt", "{pattern}");
        assert_eq!(tree.open().files(), [tree.path("l/b/1.txt")]);
    }
    symlink("../other", tree.path("l/more")).unwrap();
    symlink("../l", tree.path("other/back")).unwrap();
    for pattern in ["l", "l/**/*.txt"] {
        assert_eq!(
            found(&mut tree, pattern),
            "l/b/1.txt other/2.txt",
            "{pattern}"
        );
    }
}

#[test]
fn nul_bytes_at_the_start_of_a_line_of_a_log_are_dropped_with_a_warning() {
    let text = [
        &[0; 5000][..],
        b"{\"a\":1}\n\0\0{\"a\":2}\n{\"a\":3}\n\0\0\0",
    ]
    .concat();
    for content in [gzip(&text), text] {
        let mut log = input("a.log", content);
        // The first run alone is longer than a record may be.
        log.settings.reading.max_record_bytes = 1000;
        let read = log.read();
        assert_eq!(
            (read.rows.concat().as_str(), read.summary.bad_rows),
            ("[1][2][3]", 0)
        );
        assert!(read.summary.warnings[0].contains("a.log has NUL bytes"));
    }
    assert_eq!(
        input("a.txt", "a\0b\n\0c\0\n").rows(),
        [r#"["a\u0000b"]"#, r#"["c\u0000"]"#]
    );
    input("a.csv", "\0\0a,b\n1,2\n").fails_with(&["NUL bytes"]);
}

#[test]
fn columns_match_across_files_in_any_letter_case() {
    let read = input("a.csv", "k,É\na,1\n")
        .and("b.csv", "é,K\n2,b\n")
        .read();
    assert_eq!(
        (read.columns().as_str(), read.rows.concat().as_str()),
        ("k text, É int", r#"["a",1]["b",2]"#)
    );
    assert!(read.summary.warnings.is_empty());
    let read = input("a.csv", "n\n1\n").and("b.csv", "N,n\n2,3\n").read();
    assert_eq!(
        (read.columns().as_str(), read.rows.concat().as_str()),
        ("n int, N int", "[1,null][3,2]")
    );
}

#[test]
fn a_first_line_that_is_too_long_is_refused() {
    let mut table = input("a.csv.gz", gzip("a".repeat(100_000)));
    table.settings.reading.max_record_bytes = 20_000;
    table.fails_with(&["a.csv.gz:1", "longer than 20000 bytes"]);
}

#[test]
fn a_file_that_is_truncated_and_grows_again_is_an_error() {
    let regrown = numbers(300_000).replace('1', "2");
    for (old, new) in [
        (numbers(100_000).into_bytes(), regrown.clone().into_bytes()),
        (gzip(numbers(9)), gzip(regrown)),
    ] {
        let log = input("a.txt", &old);
        let source = log.open();
        let pass = source.start(&log.scan(&source)).unwrap();
        if old.len() > log.chunk_bytes {
            pass.reader().next_chunk().unwrap();
        }
        fs::write(log.path("a.txt"), new).unwrap();
        assert!(matches!(rows_of(&pass, 2), Err(Error::Changed(_))));
    }
}

#[test]
fn a_file_that_grows_gives_the_rows_that_it_had() {
    let log = input("a.txt", numbers(1000));
    let source = log.open();
    fs::write(log.path("a.txt"), numbers(2000)).unwrap();
    assert_eq!(
        rows_of(&source.start(&log.scan(&source)).unwrap(), 1)
            .unwrap()
            .len(),
        1000
    );
}

#[test]
fn a_file_that_shrinks_during_a_pass_is_an_error() {
    let log = input("a.txt", numbers(100_000));
    let source = log.open();
    let pass = source.start(&log.scan(&source)).unwrap();
    pass.reader().next_chunk().unwrap();
    fs::write(log.path("a.txt"), numbers(30_000)).unwrap();
    assert!(matches!(rows_of(&pass, 2), Err(Error::Changed(_))));
}

#[test]
fn a_rotated_file_is_read_to_its_end_and_never_mixed_with_the_new_one() {
    let log = input("a.txt", numbers(100_000));
    let source = log.open();
    let pass = source.start(&log.scan(&source)).unwrap();
    pass.reader().next_chunk().unwrap();
    fs::rename(log.path("a.txt"), log.path("a.txt.1")).unwrap();
    fs::write(log.path("a.txt"), numbers(200_000)).unwrap();
    assert_eq!(rows_of(&pass, 2).unwrap().last().unwrap(), r#"["99999"]"#);
    assert!(matches!(
        rows_of(&source.start(&log.scan(&source)).unwrap(), 1),
        Err(Error::Changed(_))
    ));
}

#[test]
fn a_pipe_can_start_again_while_its_start_is_kept() {
    let (reader, mut writer) = std::io::pipe().unwrap();
    let feeder = std::thread::spawn(move || {
        writer.write_all(format!("n,m\n{}0.5,1\n", "1,1\n".repeat(50_000)).as_bytes())
    });
    let mut table = input("unused", "");
    table.declaration.paths =
        vec![format!("/dev/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&reader)).into()];
    let read = table.read();
    assert_eq!(
        (read.columns().as_str(), read.rows.len()),
        ("n decimal, m int", 50_001)
    );
    feeder.join().unwrap().unwrap();
}

#[test]
fn a_sample_is_spread_over_the_input() {
    let log = input("a.txt", numbers(200_000));
    let source = log.open();
    let rows = rows_of(&source.sample(&log.scan(&source), 100_000).unwrap(), 1).unwrap();
    assert!((10_000..30_000).contains(&rows.len()) && rows.last().unwrap().starts_with("[\"1"));
}

/// The limit holds for a whole process, so the test runs itself again under it.
#[test]
fn more_files_are_read_than_may_be_open() {
    if std::env::var_os("DESCRIPTORS_ARE_FEW").is_none() {
        let mut shell = std::process::Command::new("sh");
        shell
            .args(["-c", "ulimit -n 64 && exec \"$0\" more_files_are_read"])
            .arg(std::env::current_exe().unwrap());
        let run = shell.env("DESCRIPTORS_ARE_FEW", "1").output().unwrap();
        return assert!(
            run.status.success(),
            "{}",
            String::from_utf8_lossy(&run.stdout)
        );
    }
    let (plain, packed) = (b"n\n1\n".to_vec(), gzip("n\n1\n"));
    let add = |set: crate::reading::Input, n| {
        set.and(&format!("{n}.csv"), if n < 300 { &plain } else { &packed })
    };
    let mut set = (1..600).fold(input("0.csv", &plain), add);
    set.threads = 4;
    assert_eq!(set.rows().len(), 600);
}

#[test]
fn files_that_are_read_side_by_side_keep_their_order_and_line_numbers() {
    let content = |file: usize| {
        let row = |row: usize| match (row * row + file * 7) % 41 {
            0 => "short\n".to_owned(),
            1..4 => format!("{file},\"two\nlines {row}\"\n"),
            _ => format!("{file},plain {row}\n"),
        };
        format!("a,b\n{}", (0..file * 37 % 200).map(row).collect::<String>())
    };
    let mut table = input("0.csv", "a,b\n0,first\n")
        .skipping()
        .select("a b _line");
    for file in 1..12 {
        table = match file % 3 {
            0 => table.and(&format!("{file}.csv"), content(file)),
            _ => table.and(&format!("{file}.csv.gz"), gzip(content(file))),
        };
    }
    let expected = table.read();
    assert!(expected.rows.len() > 500 && expected.summary.bad_rows > 5);
    for (lanes, threads, chunk_bytes) in
        [(2, 2, 16), (3, 1, 64), (5, 8, 7), (64, 3, 100), (1, 8, 1)]
    {
        (table.lanes, table.threads, table.chunk_bytes) = (lanes, threads, chunk_bytes);
        let read = table.read();
        assert_eq!(
            (read.bad_lines(), read.rows),
            (expected.bad_lines(), expected.rows.clone())
        );
    }
}
