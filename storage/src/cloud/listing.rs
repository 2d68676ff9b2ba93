//! Asks S3 for all keys with a prefix, page by page.
//!
//! The library's own listing cannot be used: it fails on a key with `//`, and does not say that a page was truncated.

use super::failure::Failure;
use super::http::Resource;
use super::network::retrying;
use super::version::Version;
use percent_encoding::percent_decode_str;
use quick_xml::events::Event;
use reqwest::Method;
use reqwest::header::HeaderMap;
use serde::Deserialize;
use std::collections::{BTreeMap, BTreeSet, HashSet};

/// The keys that have no slash after the prefix, and the others up to and with that slash.
#[derive(Default)]
pub(super) struct Keys {
    pub objects: BTreeMap<String, Version>,
    pub prefixes: BTreeSet<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Page {
    #[serde(default)]
    contents: Vec<Content>,
    #[serde(default)]
    common_prefixes: Vec<CommonPrefix>,
    is_truncated: Option<String>,
    next_continuation_token: Option<String>,
    next_marker: Option<String>,
    encoding_type: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Content {
    key: String,
    size: u64,
    e_tag: Option<String>,
    last_modified: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct CommonPrefix {
    prefix: String,
}

/// Where the next page starts.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Cursor {
    Start,
    Token(String),
    /// After this key. A store that knows only the first version of the call gives no token.
    After(String),
}

/// `resource` gives the bucket's URL with these parameters.
pub(super) async fn list(
    prefix: &str,
    resource: impl Fn(&[(&str, &str)]) -> Result<Resource, Failure>,
) -> Result<Keys, Failure> {
    let mut keys = Keys::default();
    let mut cursor = Cursor::Start;
    let mut used = HashSet::new();
    while used.insert(cursor.clone()) {
        let mut parameters = vec![
            ("list-type", "2"),
            ("delimiter", "/"),
            ("encoding-type", "url"),
            ("prefix", prefix),
        ];
        match &cursor {
            Cursor::Start => {}
            Cursor::Token(token) => parameters.push(("continuation-token", token)),
            Cursor::After(key) => {
                parameters.extend([("start-after", key.as_str()), ("marker", key)])
            }
        }
        let resource = resource(&parameters)?;
        match keys.add(retrying(|| page(&resource)).await?)? {
            Some(next) => cursor = next,
            None => return Ok(keys),
        }
    }
    Err(Failure::new(
        "the store cut its listing short, and gives no way to get the rest",
    ))
}

async fn page(resource: &Resource) -> Result<Page, Failure> {
    let xml = resource
        .send(Method::GET, HeaderMap::new())
        .await?
        .bytes()
        .await?;
    // Any other XML would pass for an empty listing.
    if !is_listing(&xml) {
        return Err(Failure::new(
            "the server's answer is not a listing of S3; check the endpoint",
        ));
    }
    quick_xml::de::from_reader(&xml[..])
        .map_err(|cause| Failure::new(format!("the listing is damaged ({cause})")))
}

fn is_listing(xml: &[u8]) -> bool {
    let mut reader = quick_xml::Reader::from_reader(xml);
    loop {
        match reader.read_event() {
            Ok(Event::Start(root) | Event::Empty(root)) => {
                return root.local_name().as_ref().starts_with(b"List");
            }
            Ok(Event::Eof) | Err(_) => return false,
            Ok(_) => {}
        }
    }
}

impl Keys {
    /// Takes in a page, and says where the next one starts, if there is one.
    fn add(&mut self, page: Page) -> Result<Option<Cursor>, Failure> {
        let is_encoded = page.encoding_type.as_deref() == Some("url");
        let decode = |key: String| if is_encoded { decoded(&key) } else { Ok(key) };
        for Content {
            key,
            size,
            e_tag,
            last_modified,
        } in page.contents
        {
            let modified = last_modified.and_then(|text| text.parse().ok());
            self.objects.insert(
                decode(key)?,
                Version {
                    size,
                    etag: given(e_tag),
                    modified,
                },
            );
        }
        for CommonPrefix { prefix } in page.common_prefixes {
            self.prefixes.insert(decode(prefix)?);
        }
        if let Some(token) = given(page.next_continuation_token) {
            return Ok(Some(Cursor::Token(token)));
        }
        if !page
            .is_truncated
            .is_some_and(|text| text.trim().eq_ignore_ascii_case("true"))
        {
            return Ok(None);
        }
        let last = self.objects.keys().next_back().max(self.prefixes.last());
        let marker = given(page.next_marker)
            .map(decode)
            .transpose()?
            .or(last.cloned());
        Ok(Some(marker.map_or(Cursor::Start, Cursor::After)))
    }
}

fn given(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.is_empty())
}

fn decoded(key: &str) -> Result<String, Failure> {
    let spaced = key.replace('+', " ");
    let text = percent_decode_str(&spaced).decode_utf8();
    text.map(String::from)
        .map_err(|_| Failure::new(format!("the key `{key}` is not UTF-8")))
}
