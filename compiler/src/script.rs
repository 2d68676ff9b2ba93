//! The text of a query, and what is bound to it.

use crate::expr::Expr;
use mrql_values::text::duration;
use mrql_values::{Constant, Kind};
use std::fmt::{self, Debug};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The text of a query, and all else that the checker knows besides the schemas.
#[derive(Clone, Debug, Default)]
pub struct Script {
    /// The text of the query.
    pub text: String,
    /// What the query's own paths are relative to.
    pub folder: PathBuf,
    /// Replace the path of the first source.
    pub files: Vec<PathBuf>,
    /// Replace the paths of sources by name. A name may come several times.
    pub inputs: Vec<(String, PathBuf)>,
    /// Replace the values of parameters.
    pub parameters: Vec<(String, String)>,
    /// The parameters that are set to null.
    pub null_parameters: Vec<String>,
    /// The earliest `time` of the first source's rows.
    pub since: Option<TimeBound>,
    /// The `time` that those are all before.
    pub until: Option<TimeBound>,
    /// Whether a first source with no path is a mistake, and does not read standard input.
    pub needs_paths: bool,
    /// Whether groups may come in any order.
    pub unordered: bool,
    /// Without it, all times are written in UTC.
    pub local_times: Option<Arc<dyn LocalTimes>>,
    /// Whether the results with no `into` go on a page, which can hold several.
    pub output_is_page: bool,
}

impl Script {
    /// `text`, with nothing bound to it.
    pub fn new(text: &str) -> Self {
        Self {
            text: text.to_owned(),
            ..Self::default()
        }
    }

    /// Whether it may depend on `now()`. Sources are opened in the light of that, before the query can be checked.
    pub fn may_call_now(&self) -> bool {
        let mut bounds = self.since.iter().chain(&self.until);
        let mut after_now = self.text.split("now").skip(1);
        bounds.any(|bound| matches!(bound, TimeBound::Ago(_)))
            || after_now.any(|rest| rest.trim_start().starts_with('('))
    }
}

/// One end of a range of time.
#[derive(Clone, Debug)]
pub enum TimeBound {
    /// So many microseconds before now.
    Ago(i64),
    /// A time as it has been written. Its zone is the query's.
    At(String),
}

impl fmt::Display for TimeBound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ago(micros) => write!(
                f,
                "{} before the run",
                Expr::literal(Constant::Duration(*micros))
            ),
            Self::At(text) => f.write_str(text),
        }
    }
}

impl From<&str> for TimeBound {
    /// A duration such as `15m` or `1h30m`, which may have a minus before it or `ago` after it, or else a time.
    fn from(text: &str) -> Self {
        let text = text.trim();
        let length = text.trim_start_matches('-').trim_end_matches(" ago");
        match duration::parse_with_unit(length).and_then(|it| it.in_unit_of(Kind::Duration)) {
            Some(length) => Self::Ago(length.word() as i64),
            None => Self::At(text.to_owned()),
        }
    }
}

/// Knows which results have their times written with the offset of the time zone.
pub trait LocalTimes: Debug + Send + Sync {
    /// Whether that holds for a result with no `into`.
    fn in_output(&self) -> bool;
    /// Whether it holds for the file at `path`.
    fn in_file(&self, path: &Path) -> bool;
    /// Whether it holds for the partitioned folder at `path`.
    fn in_folder(&self, path: &Path) -> bool;
}

/// Whether results that go to `path` are drawn on a web page.
pub fn is_page(path: &Path) -> bool {
    path.extension().is_some_and(|extension| {
        ["html", "htm"]
            .iter()
            .any(|it| extension.eq_ignore_ascii_case(it))
    })
}
