//! `explode` of a list that is made of a text just for that. A list takes many times the memory of its text, so a long
//! text is taken stretch by stretch.

use super::derive::{Derive, DeriveCode};
use super::explode::Explode;
use crate::Error;
use crate::Receiver;
use mrql_stdlib::TextCuts;
use mrql_values::{Arena, Array, Batch, Value};

/// A batch with more text than this is taken row by row, and each row in stretches of about this size.
const STRETCH_BYTES: usize = 256 << 10;

pub struct ExplodeTextCode {
    pub derive: DeriveCode,
    /// The places of the inputs that are needed after the derive.
    pub kept: Vec<usize>,
    pub explode: Explode,
    /// The place of the text.
    pub text: usize,
    /// Absent if the whole list is used later.
    pub cuts: Option<TextCuts>,
}

impl ExplodeTextCode {
    /// Hands the rows to `next` a batch at a time, each in the arena `own`.
    pub fn run<'a>(
        &self,
        derive: &mut Derive<'_>,
        batch: Batch<'a>,
        arena: &'a Arena,
        own: &mut Arena,
        next: &mut Receiver<'_>,
    ) -> Result<(), Error> {
        let texts = batch.columns()[self.text];
        let is_long = texts.iter().map(|text| text.as_str().len()).sum::<usize>() > STRETCH_BYTES;
        let Some(cuts) = self.cuts.as_ref().filter(|_| is_long) else {
            let lists = derive.run(batch, arena)?;
            return self.explode.run(
                batch.project(&self.kept, arena).with_columns(lists, arena),
                0,
                arena,
                own,
                next,
            );
        };
        let mut scratch = Arena::new();
        for row in (0..batch.rows()).filter(|row| !texts.is_null(*row)) {
            let mut index = 0;
            for stretch in cuts.stretches(texts.get(row).as_str(), STRETCH_BYTES) {
                let whole = batch.slice(row..row + 1, &scratch);
                let mut columns = whole.columns().to_vec();
                columns[self.text] = Array::repeat(Value::text(stretch), 1, &scratch);
                let lists = derive.run(Batch::new(&scratch, 1, columns), &scratch)?;
                self.explode.run(
                    whole
                        .project(&self.kept, &scratch)
                        .with_columns(lists, &scratch),
                    index,
                    &scratch,
                    own,
                    next,
                )?;
                index += lists[0].get(0).as_list().len() as u64;
                scratch.reset();
            }
        }
        Ok(())
    }
}
