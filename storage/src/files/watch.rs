//! The paths that `--follow` reads, and whether anything under them has changed.

use super::listing::Listing;
use super::pipe_copy::{PipeCopy, State};
use super::{Handle, InputFile, Spool, Stream, resolve, walk};
use crate::sync::lock;
use mrql_schema::{Error, as_url};
use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

/// A format may be misjudged from fewer lines than this.
const FEW_LINES: usize = 3;

/// Finds the files of sources that are opened again and again, and keeps their pipes open in between.
#[derive(Debug)]
pub struct Watch {
    temp_dir: PathBuf,
    paths: Mutex<BTreeMap<PathBuf, Watched>>,
    has_growing_files: AtomicBool,
    warnings: Mutex<Vec<String>>,
}

/// Whether the files of a source are being written to, or are a table that is replaced now and then.
#[derive(Clone, Copy, PartialEq)]
pub enum Growth {
    Expected,
    Unlikely,
}

/// A path, and what it was when a source was last opened.
#[derive(Debug)]
enum Watched {
    Files { listing: Listing, is_missing: bool },
    Pipe(Arc<PipeCopy>, State),
}

impl Watch {
    /// A watch that copies pipes to `temp_dir`.
    pub fn new(temp_dir: PathBuf) -> Self {
        Self {
            temp_dir,
            paths: Mutex::default(),
            has_growing_files: AtomicBool::new(false),
            warnings: Mutex::default(),
        }
    }

    /// Whether opening the sources now might find anything else than the last time.
    pub fn has_changed(&self) -> bool {
        lock(&self.paths)
            .iter()
            .any(|(path, watched)| match watched {
                Watched::Files {
                    listing: earlier, ..
                } => Listing::of(path).differs_from(earlier),
                Watched::Pipe(copy, earlier) => {
                    let now = copy.state();
                    (now.size, now.has_ended) != (earlier.size, earlier.has_ended)
                }
            })
    }

    fn pipes(&self) -> Vec<(PathBuf, Arc<PipeCopy>, State)> {
        let pipe = |(path, watched): (&PathBuf, &Watched)| match watched {
            Watched::Pipe(copy, state) => Some((path.clone(), copy.clone(), state.clone())),
            Watched::Files { .. } => None,
        };
        lock(&self.paths).iter().filter_map(pipe).collect()
    }

    /// Whether any path is a pipe.
    pub fn has_pipes(&self) -> bool {
        !self.pipes().is_empty()
    }

    /// Whether some pipe had not ended when the sources were last opened.
    pub fn has_open_pipes(&self) -> bool {
        self.pipes().iter().any(|(.., state)| !state.has_ended)
    }

    /// Whether all pipes had ended when the sources were last opened, and no file but a joined table is read.
    pub fn has_ended(&self) -> bool {
        !self.has_growing_files.load(Relaxed) && !self.has_open_pipes()
    }

    /// Whether a pipe had given too few lines to judge a query by.
    pub fn awaits_lines(&self) -> bool {
        self.pipes()
            .iter()
            .any(|(.., state)| !state.has_ended && state.lines < FEW_LINES)
    }

    /// Says that the sources, as they were last opened, have been read.
    pub fn release(&self) {
        self.pipes()
            .iter()
            .for_each(|(_, copy, state)| copy.release(state.size));
    }

    /// Fails if a pipe cannot be followed any longer.
    pub fn check(&self) -> Result<(), Error> {
        self.pipes().iter().try_for_each(|(path, copy, _)| {
            let name = if path == Path::new("-") {
                "standard input".into()
            } else {
                path.to_string_lossy()
            };
            copy.state().failure.map_or(Ok(()), |failure| {
                Err(Error::reading(&name)(io::Error::other(failure)))
            })
        })
    }

    /// What has vanished since this was last asked.
    pub fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut lock(&self.warnings))
    }

    /// The files that `paths` name now. A path that has had files and has none is passed over, with a warning.
    pub fn resolve(&self, paths: &[PathBuf], growth: Growth) -> Result<Vec<InputFile>, Error> {
        let mut files = Vec::new();
        let mut spool = Spool::new(&self.temp_dir);
        for path in paths {
            let is_pipe = path == "-"
                || path
                    .metadata()
                    .is_ok_and(|it| !it.is_file() && !it.is_dir());
            match as_url(path) {
                Some(url) => {
                    let url = mrql_schema::without_secrets(url);
                    return Err(Error::Usage(format!(
                        "{url} is a URL, and only local files can be followed"
                    )));
                }
                None if is_pipe => files.push(self.pipe(path)?),
                None => {
                    self.has_growing_files
                        .fetch_or(growth == Growth::Expected, Relaxed);
                    files.extend(self.files(path, &mut spool)?);
                }
            }
        }
        files.iter_mut().for_each(|file| file.is_followed = true);
        let names = || Vec::from_iter(paths.iter().map(|path| path.to_string_lossy())).join(" or ");
        if files.is_empty() {
            Err(Error::NoFiles(names()))
        } else {
            Ok(files)
        }
    }

    fn files(&self, path: &Path, spool: &mut Spool) -> Result<Vec<InputFile>, Error> {
        // Taken first, so that a change while the files are being opened counts as a later one.
        let listing = Listing::of(path);
        let watched = Watched::Files {
            listing: listing.clone(),
            is_missing: false,
        };
        let earlier = lock(&self.paths).insert(path.to_owned(), watched);
        let files = match resolve::find(path, spool) {
            Err(Error::Read { cause, .. })
                if cause.kind() == io::ErrorKind::NotFound && earlier.is_some() =>
            {
                if path.exists() || walk::find(path).is_ok_and(|found| found != [path]) {
                    return Err(Error::Changed(path.to_string_lossy().into_owned()));
                }
                Vec::new()
            }
            files => files?,
        };
        if files.is_empty() {
            lock(&self.paths).insert(
                path.to_owned(),
                Watched::Files {
                    listing,
                    is_missing: true,
                },
            );
            if !matches!(
                earlier,
                Some(Watched::Files {
                    is_missing: true,
                    ..
                })
            ) {
                lock(&self.warnings).push(format!(
                    "no file matches {}; waiting for one",
                    path.display()
                ));
            }
        } else if let Some(Watched::Files {
            listing: earlier, ..
        }) = &earlier
            && let [first, others @ ..] = &listing.vanished_since(earlier)[..]
        {
            let more = if others.is_empty() {
                String::new()
            } else {
                format!(", and {} more", others.len())
            };
            lock(&self.warnings).push(format!("{} has vanished{more}", first.display()));
        }
        Ok(files)
    }

    fn pipe(&self, path: &Path) -> Result<InputFile, Error> {
        let mut paths = lock(&self.paths);
        let copy = match paths.get(path) {
            Some(Watched::Pipe(copy, _)) => copy.clone(),
            _ => {
                let own = path.to_owned();
                let open = move || {
                    Ok(if own == Path::new("-") {
                        Box::new(io::stdin()) as Stream
                    } else {
                        Box::new(File::open(own)?)
                    })
                };
                let file = format!("a copy of a pipe in {}", self.temp_dir.display());
                PipeCopy::start(open, &self.temp_dir)
                    .map_err(|cause| Error::Write { file, cause })?
            }
        };
        let state = copy.state();
        paths.insert(path.to_owned(), Watched::Pipe(copy.clone(), state.clone()));
        Ok(InputFile::copied(
            path,
            Handle::Copied(copy.clone()),
            copy.version(state.size),
            state.has_ended,
        ))
    }
}
