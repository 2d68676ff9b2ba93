//! The command line: one module for each command, and a few that they share.
//!
//! ```text
//! options ─▶ script ─▶ Session ─▶ results, on standard output or in files
//!                         └─▶ Outcome ─▶ console, profile, report
//! ```

mod c_heap;
mod chart;
mod check;
mod compare;
mod compile;
mod console;
mod describe;
mod engine;
mod explain;
mod failure;
mod follow;
mod functions;
mod histogram;
mod huge_pages;
mod incremental;
mod invocation;
mod listing;
mod local_times;
mod manual;
mod options;
mod partitioner;
mod progress;
mod records;
mod report;
mod run;
mod schema;
mod script;
mod shell;
mod stats;
mod task;
mod tips;
mod trial;

use clap::Parser;
use failure::Failure;

const EXAMPLES: &str = "\
Examples:
  mrql run -e 'count by status' access.log
  mrql run -e 'group logs by country order by time' access.log -o by_country.csv.gz
  mrql describe events.jsonl
  mrql run queries/traffic.mr access.log -o traffic.html
  mrql compare queries/sessions.mr --report balance.html

Exit status: 0 done, 1 the data or the run failed, 2 the query or the command line is wrong, 3 an `assert` failed.";

/// Group, order and aggregate raw logs and tables, as balanced MapReduce jobs
#[derive(Parser)]
#[command(name = "mrql", version, after_help = EXAMPLES, args_override_self = true, max_term_width = 110)]
enum Command {
    Run(run::RunCommand),
    Explain(explain::Explain),
    Check(check::Check),
    Compare(compare::Compare),
    Compile(compile::Compile),
    Partitioner(partitioner::Partitioner),
    Describe(describe::Describe),
    Schema(schema::Schema),
    Shell(shell::Shell),
    Stats(stats::Stats),
    Functions(functions::Functions),
    Completions(manual::Completions),
    Man(manual::Man),
    Task(task::Task),
}

/// Does what the process's arguments say, and gives its exit status.
pub fn main() -> u8 {
    huge_pages::forbid();
    c_heap::keep_freed_memory();
    mrql_formats::silence_caught_panics();
    let done = match Command::try_parse_from(mrql_runtime::program::arguments())
        .unwrap_or_else(|error| tips::add_to(error).exit())
    {
        Command::Run(command) => command.execute(),
        Command::Explain(command) => command.execute(),
        Command::Check(command) => command.execute(),
        Command::Compare(command) => command.execute(),
        Command::Compile(command) => command.execute(),
        Command::Partitioner(command) => command.execute(),
        Command::Describe(command) => command.execute(),
        Command::Schema(command) => command.execute(),
        Command::Shell(command) => command.execute(),
        Command::Stats(command) => command.execute(),
        Command::Functions(command) => command.execute(),
        Command::Completions(command) => command.execute(),
        Command::Man(command) => command.execute(),
        Command::Task(command) => command.execute(),
    };
    done.map_or_else(console::failure, |()| 0)
}
