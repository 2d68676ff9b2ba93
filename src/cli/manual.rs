//! `mrql completions` and `mrql man`, both made from the declarations of the options.

use super::{Command, Failure, console};
use clap::{CommandFactory, ValueHint};
use std::path::PathBuf;

/// Print the completion script for a shell
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  mrql completions bash > ~/.local/share/bash-completion/completions/mrql"
)]
pub struct Completions {
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn execute(self) -> Result<(), Failure> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Command::command(), "mrql", &mut script);
        console::print(script)
    }
}

/// Print the man page of mrql or of one command
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  mrql man run | man -l -\n  mrql man --into ~/.local/share/man/man1"
)]
pub struct Man {
    /// A command, such as `run`
    command: Option<String>,
    /// Write the pages of all commands into this folder
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, conflicts_with = "command")]
    into: Option<PathBuf>,
}

impl Man {
    pub fn execute(self) -> Result<(), Failure> {
        let mut root = Command::command()
            .disable_help_subcommand(true)
            .propagate_version(true)
            .disable_version_flag(true);
        if let Some(folder) = self.into {
            let written = std::fs::create_dir_all(&folder)
                .and_then(|()| clap_mangen::generate_to(root, &folder));
            return Ok(written.map_err(|cause| mrql_formats::Error::Write {
                file: folder.display().to_string(),
                cause,
            })?);
        }
        root.build();
        let command = match self.command {
            Some(name) => root
                .find_subcommand(&name)
                .ok_or(Failure::usage(format!("there is no command `{name}`")))?,
            None => &root,
        };
        let mut page = Vec::new();
        clap_mangen::Man::new(command.clone())
            .render(&mut page)
            .expect("writing to memory cannot fail");
        console::print(page)
    }
}

/// The option tables of `docs/command-line.md` come from the same declarations.
#[cfg(test)]
mod tests {
    use super::{Command, CommandFactory};
    use clap::Arg;

    const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/command-line.md");
    const START: &str = "<!-- Generated from the declarations in src/cli. \
        To update: UPDATE_DOCS=1 cargo test --lib cli::manual -->\n";
    const END: &str = "<!-- End of the generated tables -->";
    const HEADER: &str = "| Option | Meaning |\n|---|---|\n";

    fn options(command: &clap::Command) -> impl Iterator<Item = &Arg> {
        command.get_arguments().filter(|option| {
            !option.is_hide_set() && option.get_long().is_some_and(|name| name != "help")
        })
    }

    fn usage(option: &Arg) -> String {
        let mut usage = String::new();
        if let Some(letter) = option.get_short() {
            usage += &format!("-{letter}, ");
        }
        usage += &format!("--{}", option.get_long().unwrap());
        if option.get_action().takes_values() {
            usage += &format!(" {}", option.get_value_names().unwrap()[0]);
        }
        usage
    }

    fn meaning(option: &Arg) -> String {
        let help = option.get_help().expect("each option has help").to_string();
        let mut meaning = help.replace('|', "\\|");
        if option.get_action().takes_values() {
            let values = option.get_possible_values();
            if !values.is_empty() {
                let names = Vec::from_iter(values.iter().map(|value| value.get_name()));
                meaning += &format!(" [one of: {}]", names.join(", "));
            }
            if let [default] = option.get_default_values() {
                meaning += &format!(" [default: {}]", default.display());
            }
        }
        if let Some(variable) = option.get_env() {
            meaning += &format!(" [variable: `{}`]", variable.display());
        }
        meaning
    }

    /// A table for each heading of `mrql run --help`.
    fn tables_of_run(run: &clap::Command) -> String {
        let mut headings = Vec::new();
        for option in options(run) {
            if !headings.contains(&option.get_help_heading()) {
                headings.push(option.get_help_heading());
            }
        }
        let mut tables = String::new();
        for heading in headings {
            tables += &format!("\n### {}\n\n{HEADER}", heading.unwrap_or("General"));
            for option in options(run).filter(|option| option.get_help_heading() == heading) {
                tables += &format!("| `{}` | {} |\n", usage(option), meaning(option));
            }
        }
        tables
    }

    /// The options of `command` and of its subcommands that `run` lacks, or explains in another way.
    fn other_rows(command: &clap::Command, run: &clap::Command) -> String {
        let mut rows = String::new();
        for option in options(command) {
            if !options(run).any(|known| known.get_help() == option.get_help()) {
                let name = command.get_bin_name().unwrap().trim_start_matches("mrql ");
                rows += &format!("| `{name} {}` | {} |\n", usage(option), meaning(option));
            }
        }
        for inner in command.get_subcommands() {
            if !inner.is_hide_set() {
                rows += &other_rows(inner, run);
            }
        }
        rows
    }

    #[test]
    fn the_manual_has_the_declared_options() {
        let mut root = Command::command().disable_version_flag(true);
        root.build();
        let run = root.find_subcommand("run").unwrap();
        let page = std::fs::read_to_string(PAGE).unwrap();
        let (before, rest) = page.split_once(START).unwrap();
        let (_, after) = rest.split_once(END).unwrap();
        let current = format!(
            "{before}{START}{}\n### Other commands\n\n{HEADER}{}\n{END}{after}",
            tables_of_run(run),
            other_rows(&root, run)
        );
        if std::env::var_os("UPDATE_DOCS").is_some() {
            std::fs::write(PAGE, current).unwrap();
        } else {
            assert!(
                page == current,
                "docs/command-line.md is stale: run this test with UPDATE_DOCS=1"
            );
        }
    }
}
