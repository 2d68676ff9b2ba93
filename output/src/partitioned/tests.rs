//! Random sequences of writes that fail or are killed at a random step, against a model of the folder's rows.

use super::{FolderWrite, OutputFolder, PartFormat, PartitionBy, WriteMode};
use crate::OutputOptions;
use mrql_formats::{Settings, Source};
use mrql_input::Declaration;
use mrql_schema::{Cancellation, Error};
use mrql_storage::{
    FileSystem, Listing, Liveness, LocalFileSystem, StoredFile, WritableFileSystem, lock,
};
use mrql_values::Type;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::{fs, io};

/// The numbers of the writes whose rows each partition has, in order.
type Rows = BTreeMap<String, Vec<u32>>;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    /// One step fails, and does nothing.
    Failure,
    /// One step is done, and its answer is lost.
    LostAnswer,
    /// This step and all later ones are never done.
    Kill,
}

/// A local folder is published by renames over old files. A bucket and a cluster get their files under new names.
#[derive(Clone, Copy, Debug)]
enum Way {
    Local,
    Remote,
}

/// The local file system, with a fault at one of its changes. It notes what a reader could see after each.
#[derive(Debug)]
struct Faulty {
    folder: PathBuf,
    fault: Option<(usize, Fault)>,
    steps: AtomicUsize,
    seen: Mutex<Vec<Rows>>,
}

impl Faulty {
    fn step(&self, change: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        let step = self.steps.fetch_add(1, SeqCst);
        let fault = self
            .fault
            .filter(|(at, fault)| step == *at || (step > *at && *fault == Fault::Kill));
        if matches!(fault, None | Some((_, Fault::LostAnswer))) {
            change()?;
        }
        // A reader would wait for this writer if it had a journal.
        if !hidden_names(&self.folder)
            .iter()
            .any(|name| name.ends_with(".undo") || name.ends_with(".redo"))
        {
            lock(&self.seen).push(read(&self.folder).expect("there is no journal"));
        }
        if fault.is_some() {
            Err(io::Error::other("a fault"))
        } else {
            Ok(())
        }
    }
}

impl FileSystem for Faulty {
    fn list(&self, prefixes: &[String]) -> io::Result<Vec<Listing>> {
        self.step(|| Ok(()))?;
        LocalFileSystem.list(prefixes)
    }

    fn are_folders(&self, names: &[String]) -> io::Result<Vec<bool>> {
        LocalFileSystem.are_folders(names)
    }

    fn file(&self, name: &str) -> io::Result<StoredFile> {
        LocalFileSystem.file(name)
    }

    fn read_all(&self, name: &str) -> io::Result<Vec<u8>> {
        LocalFileSystem.read_all(name)
    }

    fn liveness(&self, name: &str) -> Liveness {
        LocalFileSystem.liveness(name)
    }
}

impl WritableFileSystem for Faulty {
    fn write(&self, name: &str, content: &[u8]) -> io::Result<()> {
        self.step(|| fs::write(name, content))
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        self.step(|| LocalFileSystem.rename(from, to))
    }

    fn delete(&self, names: &[String]) -> io::Result<()> {
        names
            .chunks(1)
            .try_for_each(|name| self.step(|| LocalFileSystem.delete(name)))
    }

    fn delete_folder(&self, name: &str) -> io::Result<()> {
        self.step(|| LocalFileSystem.delete_folder(name))
    }

    fn delete_if_empty(&self, name: &str) {
        _ = self.step(|| fs::remove_dir(name));
    }

    fn keep_alive(&self, name: &str) -> io::Result<Box<dyn Send + Sync>> {
        LocalFileSystem.keep_alive(name)
    }
}

fn hidden_names(folder: &Path) -> Vec<String> {
    let names = folder
        .read_dir()
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    names.filter(|name| name.starts_with('.')).collect()
}

/// The rows in the files that a source finds. A folder with no files has none.
fn read(folder: &Path) -> Result<Rows, Error> {
    let declaration = Declaration {
        paths: vec![folder.to_owned()],
        ..Declaration::default()
    };
    let source = match Source::open(&declaration, &Settings::default()) {
        Err(Error::NoFiles(_)) => return Ok(Rows::new()),
        Err(_) if !folder.exists() => return Ok(Rows::new()),
        source => source?,
    };
    let mut rows = Rows::new();
    for file in source.files() {
        let partition = file
            .parent()
            .unwrap()
            .strip_prefix(folder)
            .unwrap()
            .to_str()
            .unwrap();
        let number = fs::read_to_string(file)
            .unwrap()
            .lines()
            .nth(1)
            .unwrap()
            .parse()
            .unwrap();
        rows.entry(partition.to_owned()).or_default().push(number);
    }
    Ok(rows)
}

/// Does all of a write but its commit.
fn begin(
    files: &Arc<Faulty>,
    way: Way,
    mode: WriteMode,
    partitions: &[&str],
    number: u32,
) -> Result<FolderWrite, Error> {
    let columns = ["a", "b", "n"].map(|name| (name.to_owned(), Type::Int));
    let by = PartitionBy {
        keys: 2,
        marks_utc: false,
        mode,
    };
    let format = PartFormat::new(&files.folder, &columns, Some(by), &OutputOptions::default())?;
    let folder = OutputFolder::local_through(files.clone(), &files.folder, format)?;
    let mut write = folder.start()?;
    let staged =
        Vec::from_iter((0..partitions.len()).map(|at| format!("{}/{at}", write.staging_folder())));
    fs::create_dir(write.staging_folder()).unwrap();
    for name in &staged {
        fs::write(name, format!("n\n{number}\n")).unwrap();
    }
    match way {
        Way::Local => write.begin_locally(partitions, &Cancellation::default())?,
        Way::Remote => {
            for (staged, name) in staged
                .iter()
                .zip(write.begin_remotely(partitions, &Cancellation::default())?)
            {
                files
                    .rename(staged, &name)
                    .map_err(|cause| folder.failure(cause))?;
            }
        }
    }
    Ok(write)
}

fn file_system(folder: &Path, fault: Option<(usize, Fault)>) -> Arc<Faulty> {
    Arc::new(Faulty {
        folder: folder.to_owned(),
        fault,
        steps: AtomicUsize::new(0),
        seen: Mutex::default(),
    })
}

/// The rows after a write that succeeds, unless it must be refused.
fn after(rows: &Rows, mode: WriteMode, partitions: &[&str], number: u32) -> Option<Rows> {
    let mut rows = rows.clone();
    for partition in partitions {
        let own = rows.entry((*partition).to_owned()).or_default();
        match mode {
            WriteMode::Refuse if !own.is_empty() => return None,
            WriteMode::Replace => own.clear(),
            _ => {}
        }
        own.push(number);
    }
    Some(rows)
}

#[test]
fn a_reader_sees_the_old_rows_the_new_rows_or_a_refusal() {
    const PARTITIONS: [&str; 4] = ["a=1/b=1", "a=1/b=2", "a=2/b=1", "a=3/b=3"];
    let mut refusals = 0;
    for seed in 0..30 {
        let mut random = fastrand::Rng::with_seed(seed);
        let scratch = tempfile::tempdir().unwrap();
        let folder = scratch.path().join("lake.csv");
        // What the folder may turn out to hold once it can be read.
        let mut possible = vec![Rows::new()];
        for number in 0..10 {
            let way = random.choice([Way::Local, Way::Remote]).unwrap();
            let mode = random
                .choice([
                    WriteMode::Refuse,
                    WriteMode::Append,
                    WriteMode::Replace,
                    WriteMode::Replace,
                ])
                .unwrap();
            let partitions = Vec::from_iter(PARTITIONS.into_iter().filter(|_| random.bool()));
            let fault = (
                random.usize(..32),
                random
                    .choice([Fault::Failure, Fault::LostAnswer, Fault::Kill])
                    .unwrap(),
            );
            let files = file_system(&folder, Some(fault).filter(|_| number < 9));
            let mode = if number < 9 { mode } else { WriteMode::Append };
            let case =
                format!("seed {seed}, write {number}: {way:?} {mode:?} {partitions:?} {fault:?}");

            let outcome =
                begin(&files, way, mode, &partitions, number).and_then(FolderWrite::commit);
            let new = Vec::from_iter(
                possible
                    .iter()
                    .filter_map(|old| after(old, mode, &partitions, number)),
            );
            for seen in lock(&files.seen).iter() {
                assert!(
                    possible.contains(seen) || new.contains(seen),
                    "{case}: {seen:?}"
                );
            }
            let has_met_fault = files
                .fault
                .is_some_and(|(at, _)| at < files.steps.load(SeqCst));
            match outcome.map_err(|error| error.to_string()) {
                Ok(()) => possible = new,
                Err(message)
                    if message.contains("or none") || message.contains("a later write") =>
                {
                    possible.extend(new)
                }
                Err(message) => assert!(
                    has_met_fault || message.contains("already"),
                    "{case}: {message}"
                ),
            }
            match read(&folder) {
                Ok(rows) => {
                    assert!(
                        possible.contains(&rows),
                        "{case}: {rows:?}, and not one of {possible:?}"
                    );
                    possible = vec![rows];
                }
                Err(refusal) => {
                    assert!(
                        refusal.to_string().contains("was interrupted") && number < 9,
                        "{case}: {refusal}"
                    );
                    refusals += 1;
                }
            }
        }
        assert_eq!(hidden_names(&folder), [""; 0], "seed {seed}");
    }
    assert!(refusals > 10, "only {refusals} writes were interrupted");
}

#[test]
fn a_writer_that_was_taken_for_dead_loses_no_rows_of_the_one_that_took_over() {
    for way in [Way::Local, Way::Remote] {
        let scratch = tempfile::tempdir().unwrap();
        let files = file_system(&scratch.path().join("lake.csv"), None);
        let write =
            |mode, number| begin(&files, way, mode, &["a=1/b=1", "a=2/b=2"], number).unwrap();
        write(WriteMode::Refuse, 0).commit().unwrap();
        let stalled = write(WriteMode::Replace, 1);
        let alive = hidden_names(&files.folder)
            .into_iter()
            .find(|name| name.ends_with(".alive"))
            .unwrap();
        fs::remove_file(files.folder.join(alive)).unwrap();
        write(WriteMode::Append, 2).commit().unwrap();
        assert!(
            stalled
                .commit()
                .unwrap_err()
                .to_string()
                .contains("another writer has undone it")
        );
        assert_eq!(
            Vec::from_iter(read(&files.folder).unwrap().into_values()),
            [[0, 2], [0, 2]]
        );
        assert_eq!(hidden_names(&files.folder), [""; 0]);
    }
}

#[test]
fn a_journal_cannot_lead_out_of_its_folder() {
    let scratch = tempfile::tempdir().unwrap();
    let files = file_system(&scratch.path().join("lake.csv"), None);
    fs::create_dir(&files.folder).unwrap();
    fs::write(scratch.path().join("precious"), "").unwrap();
    fs::write(
        files.folder.join(".mrql-0123456789abcdef.undo"),
        r#"{"version":1,"steps":["../precious"]}"#,
    )
    .unwrap();
    let refusal = begin(&files, Way::Local, WriteMode::Append, &["a=1/b=1"], 0)
        .err()
        .unwrap();
    assert!(
        refusal
            .to_string()
            .contains("../precious, which is not inside it"),
        "{refusal}"
    );
    assert!(scratch.path().join("precious").exists());
}
