//! Counts the words of a file on ten reducers, by hash and by statistics, and shows each one's load.
//!
//! `cargo run --release -p mrql-runtime --example word_count -- FILE`

use mrql_runtime::{Emitter, Extras, Group, Job, Partitioner, Rows, Shape};
use mrql_values::{Arena, Batch, Type, Value};

#[derive(Default)]
struct Count {
    word: String,
    times: usize,
}

impl Group for Count {
    fn add<'a>(&mut self, rows: Rows<'a>, arena: &'a Arena) {
        self.word = rows.slice(0..1).column(0, arena).get(0).as_str().to_owned();
        self.times += rows.count();
    }

    fn finish(self, out: &mut Vec<u8>) {
        out.extend(format!("{} {}\n", self.word, self.times).as_bytes());
    }
}

fn map(line: &&str, emitter: &mut Emitter<'_>) -> Result<(), mrql_runtime::Error> {
    let (words, arena) = (
        Vec::from_iter(line.split_ascii_whitespace().map(Value::text)),
        Arena::new(),
    );
    emitter.emit(
        Batch::from_rows(&arena, words.len(), 1, &words),
        Extras::default(),
        &arena,
    )
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let text = std::fs::read_to_string(std::env::args().nth(1).ok_or("usage: word_count FILE")?)?;
    let lines: Vec<&str> = text.lines().collect();
    for partitioner in [Partitioner::Hash, Partitioner::Stats] {
        let mut job = Job::new(
            Shape {
                keys: vec![Type::Text],
                ..Shape::default()
            },
            10,
        );
        job.balancer.partitioner = partitioner;
        let profile = job.run(&lines, map, Count::default)?.profile;
        let loads: Vec<u64> = profile
            .reducers
            .iter()
            .map(|reducer| reducer.rows)
            .collect();
        println!(
            "{partitioner:?}: busiest over mean {:.2}, words per reducer {loads:?}",
            profile.imbalance()
        );
    }
    Ok(())
}
