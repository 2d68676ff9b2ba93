//! Gathers the results of a page, and writes it when the last is complete.

use super::section::Section;
use super::{About, Content};
use crate::sink::SideFile;
use mrql_compiler::Target;
use mrql_engine::Error;
use mrql_engine::{Encode, Sink};
use mrql_formats::Cancellation;
use mrql_storage::lock;
use mrql_values::columnar;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, Weak};

/// The pages that an attempt is writing. A page lives as long as the sinks of its results.
#[derive(Default)]
pub struct Pages {
    open: Mutex<BTreeMap<PathBuf, Weak<Mutex<Page>>>>,
    reloading: Arc<StillPages>,
}

/// For each published page that reloads itself, the text with which it would not.
type StillPages = Mutex<BTreeMap<PathBuf, String>>;

struct Page {
    path: PathBuf,
    /// Its entry for [`Pages::reloading`], once it is prepared.
    still_text: Option<String>,
    about: About,
    file: SideFile,
    skipped_rows: u64,
    /// How many results it has.
    results: usize,
    /// Those that are complete. Results are completed in the order of the query.
    sections: Vec<Section>,
}

impl Pages {
    /// A sink that adds `result` to the page at `path`.
    pub fn sink(&self, path: &Path, result: &Target, about: About) -> Result<Box<dyn Sink>, Error> {
        let mut pages = lock(&self.open);
        let section = Section::new(result, about.zone.clone());
        let page = match pages.get(path).and_then(Weak::upgrade) {
            Some(page) => page,
            None => {
                let file = SideFile::open(path)?;
                Arc::new(Mutex::new(Page {
                    path: path.to_owned(),
                    still_text: None,
                    about,
                    file,
                    skipped_rows: 0,
                    results: 0,
                    sections: Vec::new(),
                }))
            }
        };
        pages.insert(path.to_owned(), Arc::downgrade(&page));
        lock(&page).results += 1;
        Ok(Box::new(SectionSink {
            page,
            section: Some(section),
            reloading: self.reloading.clone(),
        }))
    }

    /// Tells each page how many rows the run has skipped, before its sinks are prepared.
    pub fn note_skipped_rows(&self, count: u64) {
        for page in lock(&self.open).values().filter_map(Weak::upgrade) {
            lock(&page).skipped_rows = count;
        }
    }

    /// Replaces each page that reloads itself by one that does not, since no later one will come.
    pub fn stop_reloading(&self) -> Result<(), Error> {
        for (path, text) in std::mem::take(&mut *lock(&self.reloading)) {
            // The reader of a pipe has its page, and there may be no other.
            if path.metadata().is_ok_and(|it| !it.is_file()) {
                continue;
            }
            let mut file = SideFile::open(&path)?;
            file.prepare(&text)?;
            file.publish()?;
        }
        Ok(())
    }
}

struct SectionSink {
    page: Arc<Mutex<Page>>,
    /// Until it is complete, and has gone to the page.
    section: Option<Section>,
    reloading: Arc<StillPages>,
}

impl Sink for SectionSink {
    fn encoder(&self) -> Encode {
        Arc::new(columnar::write)
    }

    fn is_stream(&self) -> bool {
        false
    }

    fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        let section = self
            .section
            .as_mut()
            .expect("all rows come before it is prepared");
        columnar::batches(bytes).for_each(|batch| section.add(&batch));
        Ok(())
    }

    fn prepare(&mut self, _: &Cancellation) -> Result<(), Error> {
        let Some(section) = self.section.take() else {
            return Ok(());
        };
        let page = &mut *lock(&self.page);
        page.sections.push(section);
        if page.sections.len() < page.results {
            return Ok(());
        }
        let content = Content::new(&page.about, &page.sections, page.skipped_rows);
        page.still_text = page.about.refresh.map(|_| content.document(None));
        Ok(page.file.prepare(&content.document(page.about.refresh))?)
    }

    fn finish(mut self: Box<Self>) -> Result<(), Error> {
        self.prepare(&Cancellation::default())?;
        let Some(page) = Arc::into_inner(self.page) else {
            return Ok(());
        };
        let page = page.into_inner().unwrap_or_else(PoisonError::into_inner);
        page.file.publish()?;
        if let Some(text) = page.still_text {
            lock(&self.reloading).insert(page.path, text);
        }
        Ok(())
    }
}
