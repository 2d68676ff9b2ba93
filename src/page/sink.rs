//! Gathers the results of a page, and writes it when the last is complete.

use super::About;
use super::section::Section;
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
pub struct Pages(Mutex<BTreeMap<PathBuf, Weak<Mutex<Page>>>>);

struct Page {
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
        let (mut pages, section) = (lock(&self.0), Section::new(result, about.zone.clone()));
        let page = match pages.get(path).and_then(Weak::upgrade) {
            Some(page) => page,
            None => {
                let file = SideFile::open(path)?;
                Arc::new(Mutex::new(Page {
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
        }))
    }

    /// Tells each page how many rows the run has skipped, before its sinks are prepared.
    pub fn note_skipped_rows(&self, count: u64) {
        for page in lock(&self.0).values().filter_map(Weak::upgrade) {
            lock(&page).skipped_rows = count;
        }
    }
}

struct SectionSink {
    page: Arc<Mutex<Page>>,
    /// Until it is complete, and has gone to the page.
    section: Option<Section>,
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
        let Page {
            about,
            file,
            skipped_rows,
            results,
            sections,
        } = &mut *lock(&self.page);
        sections.push(section);
        if sections.len() == *results {
            Ok(file.prepare(&super::page(about, sections, *skipped_rows))?)
        } else {
            Ok(())
        }
    }

    fn finish(mut self: Box<Self>) -> Result<(), Error> {
        self.prepare(&Cancellation::default())?;
        let Some(page) = Arc::into_inner(self.page) else {
            return Ok(());
        };
        Ok(page
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner)
            .file
            .publish()?)
    }
}
