//! The engine's advice names options as flags. Here they become the keyword arguments that do the same.

use mrql::session::messages::visible_lines;
use mrql_compiler::Diagnostic;

/// The flags whose arguments have the same names, with `_` for `-`.
const NAMESAKES: [&str; 15] = [
    "--bad-rows",
    "--encoding",
    "--geoip",
    "--incremental-size",
    "--input-format",
    "--max-record-size",
    "--memory",
    "--output",
    "--since",
    "--strict",
    "--temp-dir",
    "--timezone",
    "--types",
    "--until",
    "--verbatim",
];
/// Outside backquotes, a flag is advice only at the start or after one of these. Elsewhere it may be the user's data.
const LEAD_INS: [&str; 4] = [" raise ", " another ", "file, and ", " go to "];

/// `message` with escapes for control characters.
pub fn printable(message: &str) -> String {
    visible_lines(message.trim_end())
}

/// `message` with arguments in the place of flags.
pub fn of(message: &str) -> String {
    let mut reworded = String::new();
    let mut rest = message;
    while let Some(start) = rest.find('-') {
        reworded += &rest[..start];
        rest = &rest[start..];
        let replaced = if reworded.ends_with('`') {
            rest.find('`')
                .and_then(|end| Some((quoted(&rest[..end])?, end)))
        } else if reworded.is_empty() || LEAD_INS.iter().any(|it| reworded.ends_with(it)) {
            let end = rest.find([' ', ',', ')', '\n']).unwrap_or(rest.len());
            argument(&rest[..end]).map(|name| (format!("`{name}`"), end))
        } else {
            None
        };
        let (text, length) = replaced.unwrap_or(("-".to_owned(), 1));
        reworded += &text;
        rest = &rest[length..];
    }
    reworded + rest
}

pub fn of_diagnostic(diagnostic: &Diagnostic) -> Diagnostic {
    let labels = diagnostic.labels.iter();
    Diagnostic {
        message: of(&diagnostic.message),
        labels: labels.map(|(span, label)| (*span, of(label))).collect(),
        help: diagnostic.help.as_deref().map(of),
    }
}

fn argument(flag: &str) -> Option<String> {
    match flag {
        "--set" => Some("params".to_owned()),
        "--input" => Some("inputs".to_owned()),
        "-o" => Some("output".to_owned()),
        _ if NAMESAKES.contains(&flag) => Some(flag[2..].replace('-', "_")),
        _ => None,
    }
}

/// A flag and perhaps its value, as in `--bad-rows skip`.
fn quoted(code: &str) -> Option<String> {
    let Some((flag, value)) = code.split_once(' ') else {
        return argument(code);
    };
    if matches!(flag, "-f" | "--engine") {
        return Some(format!("mrql run {code}"));
    }
    let name = argument(flag)?;
    Some(match value.split_once('=') {
        Some((key, value)) if matches!(flag, "--set" | "--input") => {
            format!("{name}={{{key:?}: {value}}}")
        }
        _ => format!("{name}={:?}", value.trim_matches('\'')),
    })
}
