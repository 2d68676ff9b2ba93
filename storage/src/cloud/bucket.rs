//! A bucket of S3: its listings, and the objects in it.

use super::aws::Connection;
use super::failure::Failure;
use super::http::{Resource, SharedClient};
use super::listing::{self, Keys};
use super::network::{MOST_REQUESTS, Network, retrying};
use super::origin::{Origin, Supply};
use super::ranges::FetchedRanges;
use super::version::Version;
use super::{Object, Upload};
use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::ObjectStoreExt;
use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::path::Path;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Method;
use reqwest::header::HeaderMap;
use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;
use std::time::Duration;

/// What a signature wants escaped in a parameter, and in a key.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');
const ESCAPED_IN_KEY: &AsciiSet = &ESCAPED.remove(b'/');

#[derive(Clone)]
pub struct Bucket {
    name: String,
    connection: Arc<Connection>,
    /// It writes and deletes. Reading does without it, since its paths cannot spell every key.
    store: Arc<AmazonS3>,
    ranges: Arc<FetchedRanges>,
}

/// What a folder holds, by name. Between the slashes of `a//b` is a folder with an empty name.
#[derive(Default)]
pub struct Listing {
    pub folders: Vec<String>,
    pub objects: Vec<(String, Arc<Object>)>,
}

impl Bucket {
    pub(super) fn connect(
        name: &str,
        ranges: Arc<FetchedRanges>,
        silence: Duration,
    ) -> io::Result<Self> {
        if name.trim_matches('.').is_empty()
            || !name
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))
        {
            return Err(io::Error::other(
                "the name of a bucket has only letters, digits, `-`, `.` and `_`",
            ));
        }
        let connection = Arc::new(Connection::to(name, silence)?);
        let builder = AmazonS3Builder::new()
            .with_bucket_name(name)
            // In this style the library takes the endpoint as the bucket's whole URL.
            .with_virtual_hosted_style_request(true)
            .with_endpoint(&connection.bucket_url)
            .with_http_connector(SharedClient(connection.client.clone()))
            // Not every store deletes many objects in one request.
            .with_disable_bulk_delete(true);
        let builder = match &connection.signer {
            Some(signer) => builder
                .with_credentials(signer.credentials.clone())
                .with_region(&signer.region),
            None => builder.with_skip_signature(true),
        };
        let store = Arc::new(builder.build().map_err(Failure::from)?);
        Ok(Self {
            name: name.to_owned(),
            connection,
            store,
            ranges,
        })
    }

    fn network(&self) -> &Network {
        &self.ranges.network
    }

    pub fn url(&self, key: &str) -> String {
        format!("s3://{}/{key}", self.name)
    }

    /// The object of exactly this key.
    pub fn object(&self, key: &str) -> io::Result<Arc<Object>> {
        check_key(key)?;
        let resource = self.resource(key, &[])?;
        let answer = self
            .network()
            .wait(retrying(|| resource.send(Method::HEAD, HeaderMap::new())))?;
        let version = Version::of(&answer)
            .ok_or_else(|| io::Error::other("the store does not say how large it is"))?;
        Ok(self.object_of(key, version)?)
    }

    /// An object that never changes, of which a table's log has the size and the time, so that no request is needed.
    pub fn immutable(&self, key: &str, size: u64, modified: i64) -> io::Result<Arc<Object>> {
        let (name, mut origin) = self.origin_of(
            key,
            Version {
                size,
                etag: None,
                modified: None,
            },
        )?;
        origin.id.version = u128::from(size) << 64 | u128::from(modified as u64);
        Ok(Arc::new(Object::new(name, origin, self.ranges.clone())))
    }

    /// All bytes of an object, in one request.
    pub fn download(&self, key: &str) -> io::Result<Vec<u8>> {
        let resource = self.resource(key, &[])?;
        let get = || async {
            Ok(resource
                .send(Method::GET, HeaderMap::new())
                .await?
                .bytes()
                .await?)
        };
        Ok(self.network().wait(retrying(get))?.into())
    }

    /// For each prefix, the folders and objects that start with it and have no further slash.
    pub fn list_all(&self, prefixes: &[String]) -> io::Result<Vec<Listing>> {
        let listings: Vec<_> = prefixes.iter().map(|prefix| self.list(prefix)).collect();
        Ok(self
            .network()
            .wait(stream::iter(listings).buffered(MOST_REQUESTS).try_collect())?)
    }

    async fn list(&self, prefix: &str) -> Result<Listing, Failure> {
        let folder = &prefix[..prefix.rfind('/').map_or(0, |slash| slash + 1)];
        let Keys {
            mut objects,
            mut prefixes,
        } = self.keys(prefix).await?;
        // A folder with an empty name could not be told from the top, so at the top its keys count as the top's own.
        while let Some(slashes) = prefixes
            .iter()
            .find(|it| folder.is_empty() && it.trim_matches('/').is_empty())
        {
            let slashes = slashes.clone();
            let inner = self.keys(&slashes).await?;
            objects.extend(inner.objects);
            prefixes.extend(
                inner
                    .prefixes
                    .into_iter()
                    .filter(|it| it.len() > slashes.len()),
            );
            prefixes.remove(&slashes);
        }
        // A key that ends with a slash marks a folder.
        prefixes.extend(
            objects
                .extract_if(.., |key, _| key.ends_with('/'))
                .map(|(key, _)| key),
        );
        let folders: BTreeSet<_> = prefixes
            .iter()
            .filter_map(|it| it.strip_prefix(folder)?.strip_suffix('/'))
            .collect();
        let mut listing = Listing::default();
        for (key, version) in objects {
            // An empty object with the name of a folder marks that folder too.
            if let Some(name) = key.strip_prefix(folder)
                && (version.size > 0 || !folders.contains(name))
            {
                listing
                    .objects
                    .push((name.to_owned(), self.object_of(&key, version)?));
            }
        }
        let is_named = |name: &&str| !folder.is_empty() || !name.trim_matches('/').is_empty();
        listing.folders = folders
            .into_iter()
            .filter(is_named)
            .map(str::to_owned)
            .collect();
        Ok(listing)
    }

    async fn keys(&self, prefix: &str) -> Result<Keys, Failure> {
        listing::list(prefix, |parameters| self.resource("", parameters)).await
    }

    /// An object, or with an empty key the bucket itself.
    fn resource(&self, key: &str, parameters: &[(&str, &str)]) -> Result<Resource, Failure> {
        let Connection {
            bucket_url,
            client,
            signer,
        } = &*self.connection;
        let mut url = bucket_url.clone();
        if !key.is_empty() {
            url += &format!("/{}", utf8_percent_encode(key, ESCAPED_IN_KEY));
        }
        for (at, (name, value)) in parameters.iter().enumerate() {
            url += &format!(
                "{}{name}={}",
                if at == 0 { '?' } else { '&' },
                utf8_percent_encode(value, ESCAPED)
            );
        }
        let url = url
            .parse()
            .map_err(|_| Failure::new("its URL is not valid"))?;
        Ok(Resource::new(client.clone(), url).signed_by(signer.clone()))
    }

    fn object_of(&self, key: &str, version: Version) -> Result<Arc<Object>, Failure> {
        let (name, origin) = self.origin_of(key, version)?;
        Ok(Arc::new(Object::new(name, origin, self.ranges.clone())))
    }

    /// The URL of an object, and where its bytes come from.
    fn origin_of(&self, key: &str, version: Version) -> Result<(String, Origin), Failure> {
        let name = self.url(key);
        let supply = match key.split('/').any(is_dots) {
            true => {
                Supply::Unreachable("its key has `.` or `..` as a part, which no URL can spell")
            }
            false => Supply::Ranges(self.resource(key, &[])?),
        };
        let origin = Origin::new(
            &format!("{} {name}", self.connection.bucket_url),
            version,
            supply,
        );
        Ok((name, origin))
    }

    /// Gets ready to write an object. Nothing is sent yet.
    pub fn upload(&self, key: &str) -> io::Result<Upload> {
        if key.is_empty() || key.ends_with('/') {
            return Err(io::Error::other(
                "this names a folder; add the name of an object, or `partition by`",
            ));
        }
        Ok(Upload::new(
            self.store.clone(),
            self.ranges.clone(),
            path_of(key)?,
        ))
    }

    /// Tries to delete each of these objects, and gives the first failure.
    pub fn delete_all(&self, keys: &[String]) -> io::Result<()> {
        let delete = |path: Path| async move {
            match self.store.delete(&path).await.map_err(Failure::from) {
                Err(failure) if failure.is_not_found() => Ok(()),
                outcome => outcome,
            }
        };
        let deletions = keys
            .iter()
            .map(|key| path_of(key).map(delete))
            .collect::<io::Result<Vec<_>>>()?;
        let outcomes: Vec<_> = self.network().wait(
            stream::iter(deletions)
                .buffer_unordered(MOST_REQUESTS)
                .collect(),
        );
        Ok(outcomes.into_iter().collect::<Result<(), _>>()?)
    }
}

fn is_dots(part: &str) -> bool {
    part == "." || part == ".."
}

/// Refuses a key that a path would tidy into another key. It may end with a slash.
pub(super) fn check_key(key: &str) -> io::Result<()> {
    if key.starts_with('/') || key.contains("//") || key.split('/').any(is_dots) {
        let cause = "in S3, `//`, `.` and `..` are part of a key, and mrql cannot name such a key";
        return Err(io::Error::other(format!(
            "{cause}; leave them out, or read the folder above"
        )));
    }
    Ok(())
}

fn path_of(key: &str) -> io::Result<Path> {
    check_key(key)?;
    Path::parse(key)
        .map_err(|_| io::Error::other("a key that is written cannot have a control character"))
}
