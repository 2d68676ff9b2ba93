//! A task that writes a stretch of a result as one file.

use super::StageContext;
use crate::failed;
use crate::files::{self, NewFile, unique};
use crate::message::PartFile;
use crate::rows::respell;
use mrql_compiler::Error;
use mrql_formats::{Output, Target};
use std::fs::File;
use std::io;

impl StageContext<'_> {
    pub(super) fn write(&self, part: &PartFile) -> Result<(), Error> {
        let scratch = tempfile::tempdir_in(&self.stage.tuning.temp_dir).map_err(failed)?;
        let path = scratch.path().join(&part.name);
        let mut output = Output::create(Target::Path(path.clone()), &part.columns, &part.options)?;
        let encoder = output.encoder();
        for chunk in files::chunks(&part.rows, self.link, &self.store) {
            output.write(&respell(&chunk.load()?, |rows, out| encoder.encode(rows, out)))?;
        }
        output.finish()?;

        let upload = || {
            let mut draft = NewFile::new(self.link, format!("{}/_attempts/{}", part.folder, unique()));
            io::copy(&mut File::open(path)?, &mut draft)?;
            self.link.publish(&draft.close()?, &format!("{}/{}", part.folder, part.name))
        };
        upload().map_err(failed)
    }
}
