//! The cells of a sheet as fields of CSV, each after its row, its column and its length. So its XML is parsed only once.

use super::cell::write_cell;
use calamine::DataRef;
use std::io::{self, BufRead, Write};

type Place = (u32, u32);

pub(super) struct CellLog<'w> {
    out: &'w mut dyn Write,
    field: Vec<u8>,
    /// The first failure to write, which is not one of the workbook.
    pub written: io::Result<()>,
}

impl<'w> CellLog<'w> {
    pub fn new(out: &'w mut dyn Write) -> Self {
        Self {
            out,
            field: Vec::new(),
            written: Ok(()),
        }
    }

    pub fn add(&mut self, place: Place, value: &DataRef<'_>) {
        if self.written.is_ok() {
            self.written = self.write(place, value);
        }
    }

    fn write(&mut self, (row, column): Place, value: &DataRef<'_>) -> io::Result<()> {
        self.field.clear();
        match value {
            // It is a formula with no saved result. A row of those is not blank.
            DataRef::Empty => write_cell(&DataRef::SharedString(""), &mut self.field)?,
            _ => write_cell(value, &mut self.field)?,
        }
        let length = u32::try_from(self.field.len()).map_err(io::Error::other)?;
        self.out
            .write_all([row, column, length].map(u32::to_le_bytes).as_flattened())?;
        self.out.write_all(&self.field)
    }
}

pub(super) fn next_cell(log: &mut impl BufRead) -> io::Result<Option<(Place, Vec<u8>)>> {
    if log.fill_buf()?.is_empty() {
        return Ok(None);
    }
    let mut head = [[0; 4]; 3];
    log.read_exact(head.as_flattened_mut())?;
    let [row, column, length] = head.map(u32::from_le_bytes);
    let mut field = vec![0; length as usize];
    log.read_exact(&mut field)?;
    Ok(Some(((row, column), field)))
}
