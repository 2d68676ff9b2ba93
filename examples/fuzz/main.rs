//! Feeds one of our parsers damaged input for a while, and stops at the first that makes it panic or disagree with itself.
//!
//! ```text
//! cargo run --release --example fuzz -- query|weblog|csv|jsonl|json|logfmt|syslog CPU_SECONDS [SEED]
//! ```
//!
//! An input that gets a kind of answer that none has got before is kept, and damaged further.

mod targets;

use fastrand::Rng;
use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;

const LONGEST_INPUT: usize = 6000;
const MOST_KEPT: usize = 4000;
const PIECES: &[&str] = &[
    "\"",
    "\\",
    "\n",
    "\r\n",
    "\r",
    " ",
    "\t",
    ",",
    ";",
    ":",
    "=",
    "-",
    ".",
    "[",
    "]",
    "{",
    "}",
    "(",
    ")",
    "0",
    "007",
    "é",
    "\u{feff}",
    "\0",
    "null",
    "1e999",
    "9223372036854775808",
    "-9223372036854775808",
    "\\ud800",
    "2024-02-30",
    "3/4/2024",
    "+2400",
    "99",
    "`",
    "'",
    "$",
    "#",
];

fn damage(input: &mut Vec<u8>, others: &[Vec<u8>], rng: &mut Rng) {
    let at = rng.usize(..=input.len());
    let place = at..input.len().min(at + [0, 0, 1, 1, 4, 30][rng.usize(..6)]);
    let other = &others[rng.usize(..others.len())];
    let words: Vec<&[u8]> = other.split_inclusive(|byte| !byte.is_ascii_alphanumeric()).collect();
    let piece = match rng.u8(..8) {
        0 => Vec::new(),
        1 => vec![rng.u8(..)],
        2 | 3 => PIECES[rng.usize(..PIECES.len())].into(),
        4 => PIECES[rng.usize(..PIECES.len())].repeat(rng.usize(..150)).into(),
        5 => other.iter().skip(rng.usize(..=other.len())).take(rng.usize(..300)).copied().collect(),
        _ => {
            words.iter().skip(rng.usize(..=words.len())).take(rng.usize(1..6)).flat_map(|word| word.to_vec()).collect()
        }
    };
    input.splice(place, piece);
    input.truncate(LONGEST_INPUT);
}

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let number = |at: usize| arguments.get(at).and_then(|text| text.parse::<u64>().ok());
    let (Some(mut kept), Some(seconds)) = (arguments.first().and_then(|name| targets::seeds(name)), number(1)) else {
        eprintln!("usage: fuzz query|weblog|csv|jsonl|json|logfmt|syslog CPU_SECONDS [SEED]");
        return ExitCode::from(2);
    };
    let (name, seeds, mut rng) = (&arguments[0], kept.len(), Rng::with_seed(number(2).unwrap_or(1)));
    let (folder, mut answers, mut tried) = (tempfile::tempdir().expect("a temporary folder"), HashSet::new(), 0_u64);
    while mrql_runtime::thread_seconds() < seconds as f64 {
        let among = if rng.bool() { seeds } else { kept.len() };
        let mut input = kept[rng.usize(..among)].clone();
        (0..rng.usize(1..4)).for_each(|_| damage(&mut input, &kept, &mut rng));
        tried += 1;
        let Ok(answer) = catch_unwind(AssertUnwindSafe(|| targets::try_input(name, &input, folder.path(), &mut rng)))
        else {
            eprintln!("input {tried}: b\"{}\"", input.escape_ascii());
            return ExitCode::FAILURE;
        };
        if kept.len() < MOST_KEPT && answers.insert(answer) {
            kept.push(input);
        }
    }
    println!("{name}: {tried} inputs, {} kinds of answer, no fault", answers.len());
    ExitCode::SUCCESS
}
