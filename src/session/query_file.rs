//! A query that is kept in a file.

use super::Session;
use mrql_engine::Error;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

/// A longer file is surely data that was given in the query's place.
const LONGEST_QUERY: u64 = 1 << 20;

impl Session {
    /// Takes the query's text from `file`. The paths in it are then relative to the file's folder.
    pub fn read_query(&mut self, file: PathBuf) -> Result<(), Error> {
        self.request.script.text = read(&file).map_err(Error::Usage)?;
        self.request.script.folder = file.parent().map(Path::to_owned).unwrap_or_default();
        self.file = Some(file);
        Ok(())
    }
}

fn read(path: &Path) -> Result<String, String> {
    let name = mrql_formats::without_secrets(&path.to_string_lossy());
    let mut bytes = Vec::new();
    let length = File::open(path)
        .and_then(|file| file.take(LONGEST_QUERY + 1).read_to_end(&mut bytes))
        .map_err(|cause| format!("cannot read the query {name}: {cause}"))?;
    match String::from_utf8(bytes) {
        Ok(text) if length as u64 <= LONGEST_QUERY => {
            Ok(text.trim_start_matches('\u{feff}').to_owned())
        }
        _ => Err(format!("{name} is not a query")),
    }
}
