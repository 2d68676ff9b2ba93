//! `--local-times`.

use mrql_compiler::{LocalTimes, is_page};
use mrql_output::{OutputFormat, Target};
use std::path::{Path, PathBuf};

/// Gives local times to the results that are text. Parquet, Arrow and pages have times of their own.
#[derive(Debug)]
pub struct TextOutputs {
    /// `--format`.
    pub format: Option<OutputFormat>,
    /// `--output`.
    pub output: Option<PathBuf>,
}

fn is_text(format: OutputFormat) -> bool {
    !matches!(format, OutputFormat::Parquet | OutputFormat::Arrow)
}

impl LocalTimes for TextOutputs {
    fn in_output(&self) -> bool {
        match (self.format, &self.output) {
            (Some(format), _) => is_text(format),
            (None, Some(path)) => self.in_file(path),
            (None, None) => true,
        }
    }

    fn in_file(&self, path: &Path) -> bool {
        match OutputFormat::of_path(path) {
            Some(format) => is_text(format),
            None if Target::Path(path.to_owned()).needs_format() => {
                self.format.is_some_and(is_text)
            }
            None => !is_page(path),
        }
    }

    /// A folder is of Parquet unless its name or `--format` says otherwise.
    fn in_folder(&self, path: &Path) -> bool {
        OutputFormat::of_path(path)
            .or(self.format)
            .is_some_and(is_text)
    }
}
