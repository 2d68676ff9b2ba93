//! Between the URLs of the kernel and of the log, and our names of files.

use delta_kernel::{KernelError, KernelResult};
use mrql_schema::as_url;
use mrql_storage::join;
use percent_encoding::percent_decode_str;
use std::path::Path;
use url::Url;

/// What the kernel takes for the table's folder, wherever that is. So no folder's name has to survive being a URL.
pub(super) const ROOT: &str = "mrql://table/";

pub(super) struct Names {
    folder: String,
}

impl Names {
    pub fn new(folder: &str) -> Self {
        Self {
            folder: folder.to_owned(),
        }
    }

    pub fn of_url(&self, url: &Url) -> KernelResult<String> {
        self.of_path(url.as_str().strip_prefix(ROOT).unwrap_or(url.as_str()))
    }

    /// The name of a file that the log gives as a URI. That of a shallow clone is absolute.
    pub fn of_path(&self, uri: &str) -> KernelResult<String> {
        let decode = |text| Ok::<_, KernelError>(percent_decode_str(text).decode_utf8()?);
        let own_scheme = as_url(Path::new(&self.folder))
            .and_then(|url| url.split_once(':'))
            .map(|(scheme, _)| scheme);
        let Some((scheme, rest)) = uri
            .split_once(":/")
            .filter(|(scheme, _)| !scheme.contains(['/', '=']))
        else {
            return match own_scheme {
                _ if !uri.starts_with('/') => Ok(join(&self.folder, &decode(uri)?)),
                Some(_) => Ok(format!(
                    "{}{}",
                    mrql_storage::ancestors(&self.folder)
                        .last()
                        .unwrap_or_default(),
                    decode(uri)?
                )),
                None => Ok(decode(uri)?.into_owned()),
            };
        };
        let is_s3 = |scheme| matches!(scheme, "s3" | "s3a" | "s3n");
        let local_path = || decode(rest.trim_start_matches('/'));
        match own_scheme {
            None if scheme == "file" => Ok(format!("/{}", local_path()?)),
            Some("file") if scheme == "file" => Ok(format!("file:///{}", local_path()?)),
            Some(own) if own == scheme || (is_s3(own) && is_s3(scheme)) => {
                Ok(format!("{own}:/{}", decode(rest)?))
            }
            // A table in a bucket must not be able to make its reader open a local file, or the other way round.
            _ => Err(KernelError::unsupported(format!(
                "a file on another kind of storage, {}",
                mrql_schema::without_secrets(uri)
            ))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_decoded_once_and_stay_on_the_storage_of_their_table() {
        for (folder, uri, expected) in [
            (
                "a #b",
                "k=x%253A/p%20q.parquet",
                Some("a #b/k=x%3A/p q.parquet"),
            ),
            ("t", "file:/data/a%20b.parquet", Some("/data/a b.parquet")),
            ("t", "file:///data/a.parquet", Some("/data/a.parquet")),
            (
                "s3://b/t",
                "s3a://c/u/a.parquet",
                Some("s3://c/u/a.parquet"),
            ),
            (
                "hdfs://h:1/t",
                "/u/a.parquet",
                Some("hdfs://h:1/u/a.parquet"),
            ),
            ("s3://b/t", "file:///data/a.parquet", None),
            ("t", "s3://b/a.parquet", None),
        ] {
            assert_eq!(
                Names::new(folder).of_path(uri).ok().as_deref(),
                expected,
                "{uri}"
            );
        }
    }
}
