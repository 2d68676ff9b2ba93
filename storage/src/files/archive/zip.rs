//! The members of a zip archive.

use super::{Member, Visit};
use crate::files::{Handle, RangeReader};
use std::io::{self, BufReader};
use std::sync::Arc;
use zip::ZipArchive;

/// Whether a file is the zip archive of a spreadsheet, in Excel's form or OpenDocument's.
pub fn is_workbook(handle: &Arc<Handle>, size: u64) -> bool {
    let mut signature = [0; 4];
    let has_part = |zip: ZipArchive<_>| {
        ["[Content_Types].xml", "META-INF/manifest.xml"]
            .iter()
            .any(|part| zip.index_for_name(part).is_some())
    };
    handle
        .read_at(&mut signature, 0)
        .is_ok_and(|_| signature == *b"PK\x03\x04")
        && ZipArchive::new(BufReader::new(RangeReader(handle.clone(), 0..size))).is_ok_and(has_part)
}

pub(super) fn visit(handle: Arc<Handle>, size: u64, visit: &mut Visit<'_>) -> io::Result<()> {
    let unreadable = |error| {
        io::Error::other(format!(
            "the zip archive is damaged or not supported ({error})"
        ))
    };
    let mut zip =
        ZipArchive::new(BufReader::new(RangeReader(handle, 0..size))).map_err(unreadable)?;
    for index in 0..zip.len() {
        let mut entry = zip.by_index(index).map_err(unreadable)?;
        // The format asks for `/`, but Windows PowerShell writes `\`.
        let name = entry.name().map_err(unreadable)?.replace('\\', "/");
        let modified = entry.last_modified().and_then(|time| {
            let day =
                jiff::civil::Date::new(time.year() as i16, time.month() as i8, time.day() as i8)
                    .ok()?;
            let noon = day.at(12, 0, 0, 0);
            Some(jiff::tz::Offset::UTC.to_timestamp(noon).ok()?.as_second())
        });
        if entry.is_file() && !name.ends_with('/') {
            visit(Member {
                path: name.into(),
                size: entry.size(),
                modified,
                content: &mut entry,
            })?;
        }
    }
    Ok(())
}
