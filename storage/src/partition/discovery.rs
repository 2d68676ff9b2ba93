//! Learns a source's partition keys while its folders are walked, and tells the walk which to pass over.

use super::FolderName;
use super::typing::KeyTyping;
use mrql_schema::typing::Spelling;
use mrql_schema::{Caveat, Error, FolderFilter, PartitionKey, PartitionValue};
use mrql_values::{Arena, Constant, Type};
use std::collections::BTreeMap;

struct Key {
    name: String,
    typing: KeyTyping,
    declared: Option<Type>,
    is_hidden: bool,
}

impl Key {
    fn ty(&self) -> Type {
        self.declared.clone().unwrap_or_else(|| self.typing.ty())
    }

    fn caveat(&self) -> Option<Caveat> {
        match self.declared {
            Some(_) => None,
            None => self.typing.caveat(),
        }
    }
}

/// What the filter has said of a folder.
struct Verdict {
    key: usize,
    is_kept: bool,
}

pub struct Discovery<'d> {
    filter: &'d mut FolderFilter<'d>,
    spelling: &'d Spelling,
    /// The items of `types:`. Of two with one name, the last counts.
    declared: Vec<(&'d str, Type)>,
    keys: Vec<Key>,
    verdicts: BTreeMap<String, Verdict>,
    /// Whether a key's type or caveat has changed since the filter was asked about it.
    is_stale: bool,
    /// How often a walk has been told to pass over a folder.
    refusals: usize,
    /// If set, only the way to this folder is kept, and all below it.
    only: Option<String>,
}

impl<'d> Discovery<'d> {
    pub fn new(
        filter: &'d mut FolderFilter<'d>,
        spelling: &'d Spelling,
        declared: Vec<(&'d str, Type)>,
    ) -> Self {
        let keys = Vec::new();
        let verdicts = BTreeMap::new();
        Self {
            filter,
            spelling,
            declared,
            keys,
            verdicts,
            is_stale: false,
            refusals: 0,
            only: None,
        }
    }

    /// Takes in the values in the path of a folder. A walk shows it all folders of a listing before it asks about one.
    pub fn observe(&mut self, folder: &str) {
        for (_, FolderName { key: name, value }) in names_in(folder) {
            let at = self.place(&name).unwrap_or_else(|| {
                let declared = self
                    .declared
                    .iter()
                    .rfind(|(other, _)| other.eq_ignore_ascii_case(&name));
                let declared = declared.map(|it| it.1.clone());
                self.keys.push(Key {
                    typing: KeyTyping::new(&name, self.spelling),
                    declared,
                    name,
                    is_hidden: true,
                });
                self.keys.len() - 1
            });
            let Some(value) = value else { continue };
            let key = &mut self.keys[at];
            let has_changed = key.declared.is_none() && key.typing.observe(&value);
            self.is_stale |= has_changed && self.verdicts.values().any(|verdict| verdict.key == at);
        }
    }

    /// Takes in `folder`, which has been found below the path `given`, and shows the keys that this path lacks.
    pub fn observe_below(&mut self, folder: &str, given: &str) {
        self.observe(folder);
        let above = names_in(given);
        for (_, name) in names_in(folder) {
            if above
                .iter()
                .all(|(_, outer)| !outer.key.eq_ignore_ascii_case(&name.key))
            {
                let at = self.place(&name.key).expect("it has been observed");
                self.keys[at].is_hidden = false;
            }
        }
    }

    /// Whether anything below `folder` may be wanted.
    pub fn keeps(&mut self, folder: &str) -> Result<bool, Error> {
        self.observe(folder);
        let is_kept = match &self.only {
            Some(only) => {
                is_inside(folder, only) || is_inside(only, folder) || names_in(folder).is_empty()
            }
            None => self.ask(folder)?,
        };
        self.refusals += usize::from(!is_kept);
        Ok(is_kept)
    }

    fn ask(&mut self, folder: &str) -> Result<bool, Error> {
        for (upper, name) in names_in(folder) {
            if !self.verdicts.contains_key(upper) {
                let key = self.place(&name.key).expect("it has been observed");
                let values = self.values(upper)?;
                self.verdicts.insert(
                    upper.to_owned(),
                    Verdict {
                        key,
                        is_kept: (self.filter)(&values),
                    },
                );
            }
            if !self.verdicts[upper].is_kept {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// How often [`keeps`](Self::keeps) has said no.
    pub fn refusals(&self) -> usize {
        self.refusals
    }

    /// Whether the walk has to be repeated, because the filter has seen a type that has since widened.
    pub fn restart_if_stale(&mut self) -> bool {
        if self.is_stale {
            self.verdicts.clear();
        }
        std::mem::take(&mut self.is_stale)
    }

    /// The folders that have been passed over, sorted.
    pub fn pruned(&self) -> Vec<String> {
        self.verdicts
            .iter()
            .filter(|(_, verdict)| !verdict.is_kept)
            .map(|(folder, _)| folder.clone())
            .collect()
    }

    /// Makes later walks enter `folder` and no other partition, whatever the filter says.
    pub fn keep_only(&mut self, folder: String) {
        self.only = Some(folder);
    }

    /// The values in the path of a folder that has been observed.
    pub fn values(&self, folder: &str) -> Result<Vec<PartitionValue>, Error> {
        let typed = |(upper, FolderName { key: name, value }): (&str, FolderName)| {
            let key = &self.keys[self.place(&name).expect("it has been observed")];
            let value = match (value, &key.declared) {
                (None, _) => Some(Constant::Null),
                (Some(value), Some(ty)) => self
                    .spelling
                    .read_declared(&value, ty, &Arena::new())
                    .map(Into::into),
                (Some(value), None) => key.typing.read(&value),
            };
            let misfit = || {
                Error::in_file(
                    upper,
                    format!("this value of `{name}` is not of its type, {}", key.ty()),
                )
            };
            Ok(PartitionValue {
                key: key.name.clone(),
                ty: key.ty(),
                caveat: key.caveat(),
                value: value.ok_or_else(misfit)?,
            })
        };
        names_in(folder).into_iter().map(typed).collect()
    }

    /// The keys, in the order of their discovery.
    pub fn keys(&self) -> Vec<PartitionKey> {
        let summary = |(at, key): (usize, &Key)| {
            let verdicts = || self.verdicts.values().filter(|verdict| verdict.key == at);
            let folders = verdicts().count();
            let pruned = verdicts().filter(|verdict| !verdict.is_kept).count();
            PartitionKey {
                name: key.name.clone(),
                ty: key.ty(),
                caveat: key.caveat(),
                is_hidden: key.is_hidden,
                folders,
                pruned,
            }
        };
        self.keys.iter().enumerate().map(summary).collect()
    }

    fn place(&self, name: &str) -> Option<usize> {
        self.keys
            .iter()
            .position(|key| key.name.eq_ignore_ascii_case(name))
    }
}

/// The partitions in the path of `folder`, outermost first, each with the path up to it. A key counts only once.
fn names_in(folder: &str) -> Vec<(&str, FolderName)> {
    let mut names = Vec::<(&str, FolderName)>::new();
    let mut start = 0;
    for part in folder.split('/') {
        let upper = &folder[..start + part.len()];
        start += part.len() + 1;
        if part == ".." {
            names.clear();
        } else if let Some(name) = FolderName::parse(part)
            && names
                .iter()
                .all(|(_, outer)| !outer.key.eq_ignore_ascii_case(&name.key))
        {
            names.push((upper, name));
        }
    }
    names
}

/// The text of the value of `key` in the path of `folder`, if it has a folder of that key. `None` inside is null.
pub fn value_in(folder: &str, key: &str) -> Option<Option<String>> {
    names_in(folder)
        .into_iter()
        .find(|(_, name)| name.key.eq_ignore_ascii_case(key))
        .map(|(_, name)| name.value)
}

fn is_inside(path: &str, folder: &str) -> bool {
    std::path::Path::new(path).starts_with(folder)
}
