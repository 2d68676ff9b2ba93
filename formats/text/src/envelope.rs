//! The kinds of envelope around a log's lines. `logs/envelope` recognises and opens them.

use mrql_storage::Notes;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::sync::Arc;

/// What a container runtime or a collector puts around each line of a program's output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Envelope {
    /// Kubernetes' Container Runtime Interface.
    Cri,
    /// Docker's json-file driver.
    Docker,
    /// The prefix of `docker compose logs`.
    Compose {
        has_time: bool,
    },
    /// The prefix of `kubectl logs --prefix`.
    Kubectl {
        has_time: bool,
    },
    /// The prefix of `docker logs --timestamps` and `kubectl logs --timestamps`.
    Timestamps,
    Syslog,
}

/// How the lines of one file are wrapped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wrapping {
    pub envelope: Envelope,
    /// Whether each line that is not indented gets its envelope's time in front, for contents that have none.
    pub dates_lines: bool,
}

impl From<Envelope> for Wrapping {
    fn from(envelope: Envelope) -> Self {
        Self {
            envelope,
            dates_lines: false,
        }
    }
}

impl fmt::Display for Envelope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Cri => "Kubernetes CRI",
            Self::Docker => "Docker's json-file",
            Self::Compose { .. } => "docker compose's prefix",
            Self::Kubectl { .. } => "kubectl's prefix",
            Self::Timestamps => "a prefix of timestamps",
            Self::Syslog => "syslog",
        })
    }
}

/// The notes of a file, or those of a source, which has the envelope of its first file that has one.
pub trait WrappingNote {
    fn wrapping(&self) -> Option<Wrapping>;

    fn set_wrapping(&mut self, wrapping: Option<impl Into<Wrapping>>);

    fn envelope(&self) -> Option<Envelope> {
        self.wrapping().map(|wrapping| wrapping.envelope)
    }
}

impl WrappingNote for Notes {
    fn wrapping(&self) -> Option<Wrapping> {
        self.get().copied()
    }

    fn set_wrapping(&mut self, wrapping: Option<impl Into<Wrapping>>) {
        self.set::<Wrapping>(wrapping.map(|wrapping| Arc::new(wrapping.into())));
    }
}
