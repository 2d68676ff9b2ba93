//! `-j` reaches the decoders and the writers.

use crate::scratch::Scratch;
use std::fs;
use std::time::Duration;

/// The most threads that were seen to encode or decode at once, while the command of `words` ran.
fn most_coders(scratch: &Scratch, words: &str) -> usize {
    let mut child = scratch.command(words).spawn().unwrap();
    let tasks = format!("/proc/{}/task", child.id());
    let mut most = 0;
    loop {
        let threads = fs::read_dir(&tasks).unwrap().flatten();
        let names = threads.flat_map(|thread| fs::read_to_string(thread.path().join("comm")));
        most = most.max(names.filter(|name| name.ends_with("code\n")).count());
        if let Some(status) = child.try_wait().unwrap() {
            assert!(status.success());
            return most;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
}

#[test]
fn one_thread_writes_the_same_rows_with_no_other_beside_it() {
    let scratch = Scratch::new();
    let rows = String::from_iter((0..150_000).map(|n| format!("{n},visitor {}\n", n * 7919)));
    scratch.write("big.csv", format!("n,name\n{rows}"));
    scratch.write("all.mr", "select *");
    for name in ["out.csv.gz", "out.csv.bz2", "out.csv.zst", "out.parquet"] {
        let words = format!("run all.mr big.csv -j 1 -o {name}");
        assert_eq!(most_coders(&scratch, &words), 0, "{name}");
        let words = format!("run all.mr {name} -j 1 -o again.csv");
        assert_eq!(most_coders(&scratch, &words), 0, "{name}");
        assert!(
            scratch.read("again.csv") == scratch.read("big.csv"),
            "{name}"
        );
    }
    assert!(most_coders(&scratch, "run all.mr big.csv -j 2 -o out.csv.gz") > 0);
}
