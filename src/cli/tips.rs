//! Tips for command lines that follow the habits of other tools.

use clap::error::{ContextKind, ContextValue, Error, ErrorKind};

/// `error`, with a tip if a query came with no command, or a source's option as a flag.
pub fn add_to(mut error: Error) -> Error {
    let tip = match (error.kind(), error.get(ContextKind::InvalidArg).map(ToString::to_string)) {
        (ErrorKind::InvalidSubcommand, _) if error.get(ContextKind::SuggestedSubcommand).is_none() => {
            mrql_runtime::program::arguments()
                .into_iter()
                .nth(1)
                .filter(|first| !is_command(first))
                .map(|_| NO_COMMAND.to_owned())
        }
        (ErrorKind::UnknownArgument, _)
            if mrql_runtime::program::arguments().into_iter().nth(1).is_some_and(|first| first == "-e") =>
        {
            Some(NO_COMMAND.to_owned())
        }
        (ErrorKind::UnknownArgument, Some(flag)) => source_option(&flag).map(|option| {
            format!("`{option}:` is an option of a source, as in -e 'from csv(header: false, delimiter: \";\") count'")
        }),
        _ => None,
    };
    if let Some(tip) = tip {
        error.remove(ContextKind::SuggestedArg);
        error.remove(ContextKind::Usage);
        error.insert(
            ContextKind::Suggested,
            ContextValue::StyledStrs(vec![tip.into()]),
        );
    }
    error
}

const NO_COMMAND: &str =
    "to run a query, write `mrql run -e 'QUERY' FILE...` or `mrql run QUERY.mr`";

fn is_command(word: &std::ffi::OsStr) -> bool {
    <super::Command as clap::CommandFactory>::command()
        .find_subcommand(word)
        .is_some()
}

/// The option that a flag such as `--no-header` stands for.
fn source_option(flag: &str) -> Option<&'static str> {
    let name = flag
        .trim_start_matches("--no-")
        .trim_start_matches('-')
        .replace('-', "_");
    Some(mrql_formats::option_named(&name)?.name())
}
