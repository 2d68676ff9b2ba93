//! `xlsx`: sheets of a workbook. Each is unpacked as CSV, so that both find their header and types in one way.

mod cell;
mod cell_log;
mod sheet;
mod text_cells;

use super::csv::{self, Csv};
use crate::csv::options::{COLUMNS, DELIMITER, HEADER, SKIP};
use calamine::{Reader, SheetType, SheetVisible, XlsxError};
use cell_log::CellLog;
use mrql_input::options::{DATE_FORMAT, NULL, OptionGroups, Options, SourceOption, TYPES, text};
use mrql_input::{FormulaGuard, Framing, InputFormat, Nature, Parser, Scan, Setup, TextFormat};
use mrql_schema::typing::{Known, Typing};
use mrql_schema::{Error, Format, suggest};
use mrql_storage::{InputFile, RangeReader, Spool};
use mrql_values::Constant;
use serde::{Deserialize, Serialize};
use sheet::{Depth, SheetExtent, Workbook};
use std::collections::{BTreeSet, HashMap};
use std::io::BufReader;
use std::sync::Arc;
use text_cells::CellKinds;

pub const XLSX: Format = Format("xlsx");

pub struct Xlsx;

impl InputFormat for Xlsx {
    fn name(&self) -> Format {
        XLSX
    }

    fn extensions(&self) -> &[&str] {
        &["xlsx", "xlsm"]
    }

    fn options(&self) -> OptionGroups {
        &[&[
            &SHEET,
            &TYPES,
            &NULL,
            &DATE_FORMAT,
            &HEADER,
            &COLUMNS,
            &SKIP,
        ]]
    }

    fn nature(&self) -> Nature {
        Nature::Table
    }

    fn columns(&self, setup: &mut Setup) -> Result<Vec<Known>, Error> {
        let options = &mut setup.options;
        DELIMITER.set(options, Constant::Text(",".to_owned()));
        options.decoding.encoding = None;
        options.formula_guard = FormulaGuard::Nowhere;
        let mut spool = Spool::new(&options.temp_dir);
        let mut extents = Vec::new();
        let mut notes = Vec::new();
        for file in std::mem::take(&mut setup.files) {
            let mut book = Book::open(&file, &setup.options, &mut spool)?;
            for sheet in book.choose_sheets(&mut notes)? {
                let (mut unpacked, extent) = book.unpack(&sheet, Depth::Whole)?;
                if SHEET.of(&setup.options).as_deref() == Some(ALL_SHEETS) {
                    unpacked.name = format!("{}[{sheet}]", file.name);
                }
                setup.files.push(unpacked);
                extents.push(extent);
            }
            // It may have been replaced in the meantime.
            file.open()?;
        }
        let mut known = Csv.columns(setup)?;
        keep_text_cells(&mut known, &setup.files, &extents);
        for (file, extent) in setup.files.iter_mut().zip(extents) {
            let Some(header) = &file.header else {
                continue;
            };
            let cells = extent.unsaved_formulas(header.lines as u32);
            let named =
                cells.filter_map(|(place, cell)| Some((header.names.get(place)?.clone(), cell)));
            let named = Vec::from_iter(named);
            if !named.is_empty() {
                file.notes.set(Arc::new(UnsavedFormulas(named)));
            }
        }
        setup.warnings.extend(notes);
        Ok(known)
    }

    /// Fails if `scan` reads a column in which a formula has no saved result.
    fn check(&self, scan: &Scan) -> Result<(), Error> {
        for file in scan.files.iter() {
            let mut formulas = file
                .notes
                .get()
                .into_iter()
                .flat_map(|UnsavedFormulas(cells)| cells);
            if let Some((column, cell)) = formulas.find(|(column, _)| scan.slot(column).is_some()) {
                let message = format!(
                    "the formula in cell {cell}, of column `{column}`, has no saved result; \
                 open the workbook in a spreadsheet program, and save it again"
                );
                return Err(Error::in_file(&file.name, message));
            }
        }
        Ok(())
    }
}

impl TextFormat for Xlsx {
    fn parser(&self, scan: &Scan) -> Box<dyn Parser> {
        Csv.parser(scan)
    }

    fn framing(&self, options: &Options) -> Framing {
        Csv.framing(options)
    }

    fn has_lines(&self) -> bool {
        false
    }
}

const SHEET: SourceOption<String> = SourceOption::new("sheet", text);
/// The value of `sheet:` that reads all. Excel allows no `*` in a name.
const ALL_SHEETS: &str = "*";

/// Each column of a sheet that has a formula with no saved result, and the cell's name.
#[derive(Serialize, Deserialize)]
struct UnsavedFormulas(Vec<(String, String)>);

/// An open workbook.
struct Book<'a> {
    file: &'a InputFile,
    options: &'a Options,
    spool: &'a mut Spool,
    workbook: Workbook,
}

/// A sheet, and the names of its columns in lower case.
struct SheetColumns {
    sheet: String,
    columns: BTreeSet<String>,
}

impl<'a> Book<'a> {
    fn open(
        file: &'a InputFile,
        options: &'a Options,
        spool: &'a mut Spool,
    ) -> Result<Self, Error> {
        let size = match file.size() {
            None => Err("a workbook cannot be read from a pipe"),
            Some(0) => Err("the file is empty, and so is no workbook"),
            Some(size) => Ok(size),
        };
        let size = size.map_err(|message| Error::in_file(&file.name, message))?;
        let workbook = Workbook::new(BufReader::new(RangeReader(file.open()?, 0..size)));
        Ok(Self {
            file,
            options,
            spool,
            workbook: workbook.map_err(|error| damaged(file, &error))?,
        })
    }

    /// The sheets that `sheet:` names, in any letter case as in Excel, or else the first that is visible.
    fn choose_sheets(&mut self, notes: &mut Vec<String>) -> Result<Vec<String>, Error> {
        let sheets = self.workbook.sheets_metadata().iter();
        let sheets = sheets.filter(|sheet| sheet.typ == SheetType::WorkSheet);
        let wanted = SHEET.of(self.options);
        let wanted = wanted.as_deref();
        if let Some(wanted) = wanted.filter(|wanted| *wanted != ALL_SHEETS) {
            let names = sheets.map(|sheet| sheet.name.as_str());
            let found = names
                .clone()
                .find(|name| name.to_lowercase() == wanted.to_lowercase());
            return found.map(|name| vec![name.to_owned()]).ok_or_else(|| {
                let hint = suggest(wanted, names);
                let file = &self.file.name;
                Error::in_option(
                    "sheet",
                    format!("names `{wanted}`, which {file} does not have; {hint}"),
                )
            });
        }
        let visible = sheets.filter(|sheet| sheet.visible == SheetVisible::Visible);
        let visible = Vec::from_iter(visible.map(|sheet| sheet.name.clone()));
        if visible.is_empty() {
            return Err(self.error("it has no visible worksheet; name one with `sheet:`"));
        } else if visible.len() == 1 {
            return Ok(visible);
        }
        let sheets = Vec::from_iter(visible.into_iter().map(|sheet| self.columns_of(sheet)));
        match wanted {
            Some(_) => Ok(self.related_sheets(&sheets, notes)),
            None => Ok(vec![self.first_sheet(&sheets, notes)?]),
        }
    }

    /// The first of `sheets`, unless the table may as well be in the others.
    fn first_sheet(
        &self,
        sheets: &[SheetColumns],
        notes: &mut Vec<String>,
    ) -> Result<String, Error> {
        let SheetColumns { sheet, columns } = &sheets[0];
        let others = || sheets[1..].iter().filter(|other| !other.columns.is_empty());
        if let Some(alike) = listed(others().filter(|other| other.columns == *columns)) {
            return Err(self.error(&format!(
                "the columns of its first sheet, `{sheet}`, are those of {alike} too; \
                 read them all with `from xlsx(sheet: \"*\")`, or one with `from xlsx(sheet: {sheet:?})`"
            )));
        }
        match (columns.len(), listed(others())) {
            (0, Some(others)) => {
                let advice = format!("name another with `sheet:`: {others}");
                return Err(self.error(&format!("its first sheet, `{sheet}`, is empty; {advice}")));
            }
            (1, Some(others)) if notes.is_empty() => notes.push(format!(
                "{}: only its first sheet, `{sheet}`, is read; `sheet:` names another: {others}",
                self.file.name
            )),
            _ => {}
        }
        Ok(sheet.clone())
    }

    /// All of `sheets`, but for a cover or notes: one that shares no column with another, where others do.
    fn related_sheets(&self, sheets: &[SheetColumns], notes: &mut Vec<String>) -> Vec<String> {
        let is_related = |one: &SheetColumns| {
            let mut others = sheets.iter().filter(|other| other.sheet != one.sheet);
            others.any(|other| !other.columns.is_disjoint(&one.columns))
        };
        let has_related = sheets.iter().any(is_related);
        let mut related = Vec::new();
        for sheet in sheets {
            if !has_related || sheet.columns.is_empty() || is_related(sheet) {
                related.push(sheet.sheet.clone());
            } else {
                notes.push(format!(
                    "{}[{}] is left out: it has none of the other sheets' columns",
                    self.file.name, sheet.sheet
                ));
            }
        }
        related
    }

    /// A sheet that cannot be read has no columns here. Its error comes if it is chosen.
    fn columns_of(&mut self, sheet: String) -> SheetColumns {
        let start = self.unpack(&sheet, Depth::Start).ok();
        let names = start.and_then(|(file, _)| csv::names_in(&file, self.options));
        let columns = names.iter().flatten().map(|name| name.to_lowercase());
        SheetColumns {
            sheet,
            columns: columns.collect(),
        }
    }

    fn unpack(&mut self, sheet: &str, depth: Depth) -> Result<(InputFile, SheetExtent), Error> {
        let mut extent = Ok(SheetExtent::default());
        let cells = Spool::new(self.spool.folder()).add(|out| {
            let mut log = CellLog::new(out);
            extent = SheetExtent::measure(&mut self.workbook, sheet, depth, &mut log);
            log.written
        });
        let extent = extent.map_err(|error| damaged(self.file, &error))?;
        let cells = self
            .file
            .unpacked(cells.map_err(Error::reading(&self.file.name))?);
        let log = BufReader::new(RangeReader(cells.open()?, 0..cells.size().unwrap_or(0)));
        let spooled = self.spool.add(|out| extent.write_csv(log, out));
        let spooled = spooled.map_err(Error::reading(&self.file.name))?;
        Ok((self.file.unpacked(spooled), extent))
    }

    fn error(&self, message: &str) -> Error {
        Error::in_file(&self.file.name, message)
    }
}

/// Keeps those columns as text that the cells of all `sheets` say should be.
fn keep_text_cells(known: &mut [Known], sheets: &[InputFile], extents: &[SheetExtent]) {
    let mut kinds: HashMap<&str, CellKinds> = HashMap::new();
    for (sheet, extent) in sheets.iter().zip(extents) {
        let Some(header) = &sheet.header else {
            continue;
        };
        for (place, own) in extent.cell_kinds(header.lines as u64) {
            if let Some(name) = header.names.get(place) {
                kinds.entry(name).or_default().absorb(own);
            }
        }
    }
    for column in known {
        if let Typing::Text(guess) = &mut column.typing
            && kinds.get(&*column.name).is_some_and(|it| it.stays_text())
        {
            guess.keep_text();
        }
    }
}

fn damaged(file: &InputFile, error: &XlsxError) -> Error {
    Error::in_file(&file.name, format!("cannot be read as xlsx: {error}"))
}

/// The names of `sheets` for a message, if there are any.
fn listed<'s>(sheets: impl Iterator<Item = &'s SheetColumns>) -> Option<String> {
    let names = Vec::from_iter(sheets.map(|it| format!("`{}`", it.sheet)));
    (!names.is_empty()).then(|| names.join(", "))
}
