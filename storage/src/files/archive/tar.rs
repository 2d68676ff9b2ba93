//! The members of a tar archive, which may be compressed.

use super::sparse::SparseFile;
use super::{Member, Visit};
use crate::files::{Handle, RangeReader, compression};
use std::io::{self, BufRead, BufReader};
use std::sync::Arc;

pub(super) fn visit(
    handle: Arc<Handle>,
    size: u64,
    name: &str,
    visit: &mut Visit<'_>,
) -> io::Result<()> {
    let stored = compression::decompressed(Box::new(RangeReader(handle, 0..size)), name)?;
    let mut tar = tar::Archive::new(BufReader::with_capacity(128 << 10, stored));
    for entry in tar.entries()? {
        let mut entry = entry.map_err(damaged)?;
        let kind = entry.header().entry_type();
        if !(kind.is_file() || kind.is_contiguous() || kind.is_gnu_sparse()) {
            continue;
        }
        let path = entry.path().map_err(damaged)?.into_owned();
        let modified = entry.header().mtime().ok().map(|seconds| seconds as i64);
        match SparseFile::of(&mut entry).map_err(damaged)? {
            None => visit(Member {
                path,
                size: entry.size(),
                modified,
                content: &mut entry,
            })?,
            Some(sparse) => {
                let path = sparse.path.clone().unwrap_or(path);
                visit(Member {
                    path,
                    size: sparse.size,
                    modified,
                    content: &mut sparse.content(entry),
                })?;
            }
        }
    }
    check_end(tar.into_inner())
}

/// The library stops at the first empty block. A whole archive has another after that, and then only padding.
fn check_end(mut rest: impl BufRead) -> io::Result<()> {
    if rest.fill_buf()?.is_empty() {
        return Err(damaged(io::Error::other("it has no end mark")));
    }
    // Reading to the end also has the checksum of a compressed archive checked.
    while let padding @ [_, ..] = rest.fill_buf()? {
        if padding.iter().any(|byte| *byte != 0) {
            return Err(damaged(io::Error::other(
                "it goes on after an empty header; `tar -i` unpacks what is left",
            )));
        }
        let length = padding.len();
        rest.consume(length);
    }
    Ok(())
}

fn damaged(error: io::Error) -> io::Error {
    io::Error::other(format!("the tar archive is cut short or damaged ({error})"))
}
