//! Archives, folders, pipes, and files that change while they are read.

use crate::reading::{gzip, input, rows_of};
use mrql_formats::Error;
use std::fs;
use std::io::Write;

fn numbers(count: usize) -> String {
    (0..count).map(|n| format!("{n}\n")).collect()
}

fn archives(text: &str) -> [Vec<u8>; 3] {
    let mut bzip2 = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    bzip2.write_all(text.as_bytes()).unwrap();
    [gzip(text), zstd::encode_all(text.as_bytes(), 1).unwrap(), bzip2.finish().unwrap()]
}

#[test]
fn every_member_of_an_archive_is_read() {
    for (first, second) in archives("n\n1\n").into_iter().zip(archives("2\n")) {
        assert_eq!(input("a.csv", [first, second].concat()).rows(), ["[1]", "[2]"]);
    }
}

#[test]
fn an_archive_that_is_cut_short_is_an_error() {
    for archive in archives(&numbers(20_000)) {
        input("a.txt.gz", &archive[..archive.len() - 3]).fails_with(&["a.txt.gz", "cut short"]);
    }
}

#[test]
fn a_rotated_set_is_read_oldest_first() {
    let mut set = input("a.log", "now").and("a.log.1", "1").and("a.log.10.gz", gzip("10")).and("a.log.2.gz", gzip("2"));
    for path in [set.path("a.log*"), set.path("")] {
        set.declaration.paths = vec![path];
        assert_eq!(set.rows().concat(), r#"["10"]["2"]["1"]["now"]"#);
    }
    set.declaration.paths = vec![set.path("b*")];
    set.fails_with(&["no file matches"]);
}

#[test]
fn a_file_that_grows_gives_the_rows_that_it_had() {
    let log = input("a.txt", numbers(1000));
    let source = log.open();
    fs::write(log.path("a.txt"), numbers(2000)).unwrap();
    assert_eq!(rows_of(&source.start(&log.scan(&source)).unwrap(), 1).unwrap().len(), 1000);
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
    assert!(matches!(rows_of(&source.start(&log.scan(&source)).unwrap(), 1), Err(Error::Changed(_))));
}

#[test]
fn a_pipe_can_start_again_while_its_start_is_kept() {
    let (reader, mut writer) = std::io::pipe().unwrap();
    let feeder =
        std::thread::spawn(move || writer.write_all(format!("n,m\n{}0.5,1\n", "1,1\n".repeat(50_000)).as_bytes()));
    let mut table = input("unused", "");
    table.declaration.paths = vec![format!("/dev/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&reader)).into()];
    let read = table.read();
    assert_eq!((read.columns().as_str(), read.rows.len()), ("n float, m int", 50_001));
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
        shell.args(["-c", "ulimit -n 64 && exec \"$0\" more_files_are_read"]).arg(std::env::current_exe().unwrap());
        let run = shell.env("DESCRIPTORS_ARE_FEW", "1").output().unwrap();
        return assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stdout));
    }
    let (plain, packed) = (b"n\n1\n".to_vec(), gzip("n\n1\n"));
    let add = |set: crate::reading::Input, n| set.and(&format!("{n}.csv"), if n < 300 { &plain } else { &packed });
    let mut set = (1..600).fold(input("0.csv", &plain), add);
    set.threads = 4;
    assert_eq!(set.rows().len(), 600);
}
