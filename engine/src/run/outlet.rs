//! A result's sink for the length of a run.
//!
//! What has gone to a pipe or a terminal cannot be taken back. But a wider type seldom changes the rows before the
//! value that has called for it. So the next attempt keeps that sink and skips those rows, if it gives the same bytes.

use crate::{Encode, Error, Restart, Sink};
use mrql_compiler::Target;
use xxhash_rust::xxh3::Xxh3Default;

pub(crate) struct Outlet {
    pub sink: Box<dyn Sink>,
    pub encoder: Encode,
    /// The names of the result's columns.
    names: Vec<String>,
    /// What it has written and cannot take back.
    streamed: Digest,
    /// What this attempt has given of those bytes, until it has given all, and why it has had to start again.
    repeated: Option<(Digest, Restart)>,
}

/// Stands for some bytes.
#[derive(Default)]
struct Digest {
    length: usize,
    hasher: Xxh3Default,
}

impl Digest {
    fn add(&mut self, bytes: &[u8]) {
        self.length += bytes.len();
        self.hasher.update(bytes);
    }
}

impl Outlet {
    pub fn new(sink: Box<dyn Sink>, result: &Target) -> Self {
        Self {
            encoder: sink.encoder(),
            sink,
            names: result
                .columns
                .iter()
                .map(|(name, _)| name.clone())
                .collect(),
            streamed: Digest::default(),
            repeated: None,
        }
    }

    /// What is left of it for the attempt after `restart`. Nothing is, unless it has streamed rows.
    pub fn interrupted(self, restart: &Restart) -> Option<Self> {
        (self.streamed.length > 0).then(|| Self {
            repeated: Some((Digest::default(), restart.clone())),
            ..self
        })
    }

    /// Goes on in place of `fresh`, which is that of the new plan.
    pub fn resumed(self, fresh: Self) -> Result<Self, Error> {
        if self.names != fresh.names {
            self.check_repeated()?;
        }
        Ok(Self {
            encoder: fresh.encoder,
            ..self
        })
    }

    pub fn write(&mut self, mut bytes: &[u8]) -> Result<(), Error> {
        if let Some((repeated, _)) = &mut self.repeated {
            let (old, new) =
                bytes.split_at(bytes.len().min(self.streamed.length - repeated.length));
            repeated.add(old);
            if repeated.length < self.streamed.length {
                return Ok(());
            }
            if repeated.hasher.digest128() == self.streamed.hasher.digest128() {
                self.repeated = None;
            }
            self.check_repeated()?;
            bytes = new;
        }
        if self.sink.is_stream() {
            self.streamed.add(bytes);
        }
        self.sink.write(bytes)
    }

    /// Fails unless this attempt has given all that earlier ones have streamed.
    pub fn check_repeated(&self) -> Result<(), Error> {
        match &self.repeated {
            Some((_, restart)) => Err(restart.clone().refused()),
            None => Ok(()),
        }
    }
}
