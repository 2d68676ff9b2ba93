//! Gives a file the owner, the mode and the access control list (ACL) of the file that it replaces.

use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::Path;

/// Makes `new` as accessible as the file at `path`, whose metadata is `old`.
pub(super) fn inherit(new: &File, path: &Path, old: &Metadata) -> io::Result<()> {
    // Only some users may give a file away, or to another group.
    _ = fchown(new, Some(old.uid()), Some(old.gid()))
        .or_else(|_| fchown(new, None, Some(old.gid())));
    new.set_permissions(old.permissions())?;
    // The mode comes first, because NFS rewrites an ACL when the mode is set.
    #[cfg(target_os = "linux")]
    acl::copy(path, new)?;
    Ok(())
}

/// Linux keeps a file's ACL in an extended attribute.
#[cfg(target_os = "linux")]
mod acl {
    use rustix::fs::{XattrFlags, fremovexattr, fsetxattr, getxattr};
    use rustix::io::{Errno, Result};
    use std::fs::File;
    use std::path::Path;

    const POSIX: &str = "system.posix_acl_access";
    const NFS4: &str = "system.nfs4_acl";
    /// The kernel's limit for the value of an attribute.
    const MOST_BYTES: usize = 64 << 10;

    pub fn copy(old: &Path, new: &File) -> Result<()> {
        let mut value = vec![0; MOST_BYTES];
        for name in [POSIX, NFS4] {
            match getxattr(old, name, &mut value[..]) {
                Ok(length) => return fsetxattr(new, name, &value[..length], XattrFlags::empty()),
                Err(Errno::NODATA | Errno::NOTSUP | Errno::NOENT) => {}
                Err(error) => return Err(error),
            }
        }
        // The new file has been given its folder's default ACL, if there is one.
        match fremovexattr(new, POSIX) {
            Err(Errno::NODATA | Errno::NOTSUP) => Ok(()),
            removed => removed,
        }
    }
}
