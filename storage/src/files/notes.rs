//! What the formats have noted of a file or a source, each in types of its own.
//!
//! A note goes with its scan to the tasks of a cluster, and into the keys of the cache. The code that carries it there
//! does not know its type, so a note arrives as bytes, and is decoded when it is first asked for.

use bincode::config::standard;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::any::{Any, type_name};
use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

/// At most one value of each type.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Notes(Vec<(Cow<'static, str>, Note)>);

type Erased = Arc<dyn Any + Send + Sync>;

#[derive(Clone, Debug)]
enum Note {
    /// With the function that encodes it.
    Made(Erased, fn(&Erased) -> Vec<u8>),
    Received(Arc<(Vec<u8>, OnceLock<Erased>)>),
}

impl Notes {
    /// Notes `value`, in place of any other of its type.
    pub fn set<T: Serialize + Send + Sync + 'static>(&mut self, value: impl Into<Option<Arc<T>>>) {
        let encode = |value: &Erased| {
            let value: &T = value.downcast_ref().expect("it was made of this type");
            bincode::serde::encode_to_vec(value, standard()).expect("a note is plain data")
        };
        self.0.retain(|(name, _)| name != type_name::<T>());
        if let Some(value) = value.into() {
            self.0
                .push((type_name::<T>().into(), Note::Made(value, encode)));
        }
    }

    pub fn get<T: DeserializeOwned + Send + Sync + 'static>(&self) -> Option<&T> {
        self.erased::<T>()?.downcast_ref()
    }

    /// The same as [`get`](Self::get), to keep.
    pub fn share<T: DeserializeOwned + Send + Sync + 'static>(&self) -> Option<Arc<T>> {
        self.erased::<T>()?.clone().downcast().ok()
    }

    fn erased<T: DeserializeOwned + Send + Sync + 'static>(&self) -> Option<&Erased> {
        let (_, note) = self.0.iter().find(|(name, _)| name == type_name::<T>())?;
        Some(match note {
            Note::Made(value, _) => value,
            Note::Received(received) => received.1.get_or_init(|| {
                let decoded = bincode::serde::decode_from_slice::<T, _>(&received.0, standard());
                Arc::new(decoded.expect("this release has encoded it").0)
            }),
        })
    }
}

impl Serialize for Note {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Made(value, encode) => encode(value).serialize(serializer),
            Self::Received(received) => received.0.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Note {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes = Vec::deserialize(deserializer)?;
        Ok(Self::Received(Arc::new((bytes, OnceLock::new()))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn notes_come_back_by_their_types_from_another_process() {
        let mut notes = Notes::default();
        notes.set(Arc::new(7_i64));
        notes.set(Arc::new("old".to_owned()));
        notes.set(Arc::new("new".to_owned()));
        let encode = |notes: &Notes| bincode::serde::encode_to_vec(notes, standard()).unwrap();
        let sent = encode(&notes);
        let (received, _): (Notes, _) =
            bincode::serde::decode_from_slice(&sent, standard()).unwrap();
        assert_eq!(received.get(), Some(&7_i64));
        assert_eq!(received.get(), Some(&"new".to_owned()));
        assert_eq!(received.get::<bool>(), None);
        assert_eq!(encode(&received), sent);
    }
}
