//! Zip and tar archives, which are read like folders.

mod sparse;
mod tar;
mod zip;

use super::compression::without_suffix;
use super::spool::{Spooled, Unpacking};
use super::{InputFile, Spool, order};
use crate::file_system::{Table, is_hidden_file, is_hidden_folder};
use mrql_schema::Error;
use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, LazyLock};

pub use zip::is_workbook;

/// Where a tar header has its signature, `ustar`.
const TAR_SIGNATURE_AT: usize = 257;
/// An archive may unpack to so many times its size, or to `ALWAYS_ALLOWED_BYTES` if that is more. Logs shrink by far
/// less, and a small file must not be able to fill the disk.
const MOST_GROWTH: u64 = 500;
const ALWAYS_ALLOWED_BYTES: u64 = 1 << 30;
/// The start of a member, which is enough for its format, its columns and its first rows.
const START_BYTES: u64 = 512 << 10;

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Zip,
    Tar,
}

/// A file in an archive, before it is unpacked.
struct Member<'r> {
    path: PathBuf,
    /// What the archive says that it unpacks to.
    size: u64,
    modified: Option<i64>,
    content: &'r mut dyn Read,
}

type Visit<'v> = dyn FnMut(Member<'_>) -> io::Result<()> + 'v;

struct Unpacked {
    size: u64,
    modified: Option<i64>,
    /// All of it, or its start.
    content: Spooled,
}

/// The files of an archive, unpacked and in input order. Any other file stands for itself.
pub(super) fn expand(file: InputFile, spool: &mut Spool) -> Result<Vec<InputFile>, Error> {
    let kind = kind_of(&file)?;
    expand_as(file, kind, spool)
}

/// The same, given its [kind](kind_of).
pub(super) fn expand_as(
    file: InputFile,
    kind: Option<Kind>,
    spool: &mut Spool,
) -> Result<Vec<InputFile>, Error> {
    let Some(kind) = kind else {
        return Ok(vec![file]);
    };
    let most_bytes = if spool.unpacking == Unpacking::Starts {
        START_BYTES
    } else {
        u64::MAX
    };
    let outcome = unpack(&file, kind, spool, most_bytes);
    // A change to the file explains any damage.
    file.open()?;
    let wholes = Arc::new(LazyLock::new({
        let archive = file.clone();
        let mut spool = Spool::new(spool.folder());
        move || unpack(&archive, kind, &mut spool, u64::MAX).map_err(|error| error.to_string())
    }));
    let mut members = Vec::new();
    for (
        name,
        Unpacked {
            size,
            modified,
            mut content,
        },
    ) in outcome.map_err(Error::reading(&file.name))?
    {
        let full_name = format!("{}/{name}", file.name);
        if content.size() < size {
            let wholes = wholes.clone();
            content = content.as_start_of(size, move || match &**wholes {
                Ok(wholes) => Ok(wholes
                    .get(&name)
                    .ok_or(io::ErrorKind::NotFound)?
                    .content
                    .clone()),
                Err(message) => Err(io::Error::other(message.clone())),
            });
        }
        let mut member = file.unpacked(content);
        member.name = full_name;
        member.modified = modified.unwrap_or(member.modified);
        members.push(member);
    }
    order::sort(&mut members, |member| member.name.clone().into());
    Ok(members)
}

pub(super) fn kind_of(file: &InputFile) -> Result<Option<Kind>, Error> {
    let Some(size) = file.size() else {
        return Ok(None);
    };
    let name = file.name.to_ascii_lowercase();
    let is_named_tar = without_suffix(&name).ends_with(".tar")
        || [".tgz", ".tbz2", ".txz", ".tzst"]
            .iter()
            .any(|suffix| name.ends_with(suffix));
    // A look at the start of each object would cost a request.
    if !file.is_versioned() || (file.object().is_some() && !is_named_tar && !name.ends_with(".zip"))
    {
        return Ok(None);
    }
    let handle = file.open()?;
    let mut start = [0; TAR_SIGNATURE_AT + 6];
    handle
        .read_at(&mut start, 0)
        .map_err(Error::reading(&file.name))?;
    let is_tar = is_named_tar
        || (start[TAR_SIGNATURE_AT..].starts_with(b"ustar")
            && start[..TAR_SIGNATURE_AT].ends_with(&[0]));
    Ok(match start {
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] if !is_workbook(&handle, size) => {
            Some(Kind::Zip)
        }
        _ => is_tar.then_some(Kind::Tar),
    })
}

/// At most `most_bytes` of each member, by name. A later member replaces an earlier one, as when it is extracted.
fn unpack(
    archive: &InputFile,
    kind: Kind,
    spool: &mut Spool,
    most_bytes: u64,
) -> io::Result<BTreeMap<String, Unpacked>> {
    let stored_bytes = archive.size().unwrap_or(0);
    let mut room = stored_bytes
        .saturating_mul(MOST_GROWTH)
        .max(ALWAYS_ALLOWED_BYTES);
    let mut found = BTreeMap::new();
    let mut add = |Member {
                       path,
                       size,
                       modified,
                       content,
                   }: Member<'_>| {
        let name = member_name(&path);
        if let Some(table) = Table::with_log_file(&name) {
            return Err(table.refuse_read());
        }
        if name.rsplit('/').take(1).any(is_hidden_file)
            || name.rsplit('/').skip(1).any(is_hidden_folder)
        {
            return Ok(());
        }
        room = room.checked_sub(size).ok_or_else(|| too_large(&name))?;
        // Asking for one byte more reaches the checksum, and shows a size that is untrue.
        let mut content = content.take(most_bytes.min(size + 1));
        let spooled = spool.add(|out| io::copy(&mut content, out).map(drop));
        let content = spooled.map_err(|error| io::Error::other(format!("{name}: {error}")))?;
        if content.size() != most_bytes.min(size) {
            return Err(io::Error::other(format!(
                "{name} is cut short or damaged: it should have {size} bytes"
            )));
        }
        found.insert(
            name,
            Unpacked {
                size,
                modified,
                content,
            },
        );
        Ok(())
    };
    let handle = archive.open().map_err(io::Error::other)?;
    match kind {
        Kind::Zip => zip::visit(handle, stored_bytes, &mut add)?,
        Kind::Tar => tar::visit(handle, stored_bytes, &archive.name, &mut add)?,
    }
    Ok(found)
}

/// The name of a member inside the archive.
fn member_name(path: &Path) -> String {
    let parts = path
        .components()
        .filter(|part| matches!(part, Component::Normal(_)));
    let parts: Vec<_> = parts
        .map(|part| part.as_os_str().to_string_lossy())
        .collect();
    parts.join("/")
}

fn too_large(member: &str) -> io::Error {
    io::Error::other(format!(
        "with {member}, the archive unpacks to more than {} GiB and more than {MOST_GROWTH} times its size; if you \
         trust it, unpack it yourself and read the folder",
        ALWAYS_ALLOWED_BYTES >> 30
    ))
}
