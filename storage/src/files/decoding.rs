//! How stored bytes become text.

use encoding_rs::Encoding;
use serde::{Deserialize, Serialize};

/// What a source says of the text of all its files.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Decoding {
    /// A label that `encoding_rs` knows.
    pub encoding: Option<String>,
    /// Whether NUL bytes at the start of a line are dropped, as they are in logs.
    pub drops_nuls: bool,
    pub max_record_bytes: usize,
}

impl Decoding {
    pub fn decoder(&self) -> Option<&'static Encoding> {
        Encoding::for_label_no_replacement(self.encoding.as_ref()?.as_bytes())
    }
}
