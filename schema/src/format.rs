//! The names of the input formats.

use serde::{Deserialize, Serialize};
use std::fmt;

macro_rules! formats {
    ($($(#[$doc:meta])* $variant:ident $name:literal,)*) => {
        /// An input format.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub enum Format {
            $($(#[$doc])* $variant,)*
        }

        impl Format {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Every format's name.
            pub fn names() -> &'static [&'static str] {
                &[$($name),*]
            }
        }
    };
}

formats! {
    /// Apache Parquet.
    Parquet "parquet",
    /// One JSON object on each line.
    Jsonl "jsonl",
    /// One JSON array of objects.
    Json "json",
    /// Apache and nginx access logs.
    Weblog "weblog",
    /// RFC 3164 and RFC 5424 lines.
    Syslog "syslog",
    /// `key=value` pairs.
    Logfmt "logfmt",
    /// Delimited fields.
    Csv "csv",
    /// Fields between tabs.
    Tsv "tsv",
    /// One sheet of an Excel workbook.
    Xlsx "xlsx",
    /// The named groups of a regular expression.
    Regex "regex",
    /// Plain lines.
    Lines "lines",
    /// Records that begin with a time, in a layout that is learnt.
    Applog "applog",
    /// The access logs of IIS and CloudFront.
    W3c "w3c",
    /// The access logs of AWS load balancers.
    Alb "alb",
    /// The access logs of Amazon S3.
    S3 "s3",
    /// HAProxy's HTTP log.
    Haproxy "haproxy",
    /// Arrow's IPC format, as a file or a stream.
    Arrow "arrow",
    /// A Delta Lake table: Parquet files, and a log that says which of their rows count.
    Delta "delta",
}

impl Format {
    /// The format of this name.
    pub fn named(name: &str) -> Option<Self> {
        Self::names()
            .iter()
            .position(|other| *other == name)
            .map(|index| Self::ALL[index])
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(Self::names()[*self as usize])
    }
}

impl Format {
    /// Whether it is the access log of a web server or a proxy.
    pub fn has_requests(self) -> bool {
        matches!(
            self,
            Self::Weblog | Self::W3c | Self::Alb | Self::S3 | Self::Haproxy
        )
    }

    pub fn has_usual_keys(self) -> bool {
        matches!(self, Self::Jsonl | Self::Logfmt)
    }
}
