//! Fits new partitions in among those that a folder has.

use super::{PartFormat, WriteMode};
use crate::OutputFormat;
use mrql_schema::typing::Spelling;
use mrql_storage::{
    FileSystem, FolderName, KeyTyping, Listing, PartName, StoredFile, TableFinder, is_hidden_file,
    is_hidden_folder, join, list_one, without_suffix,
};
use mrql_values::text::{self, moment};
use mrql_values::{Arena, Decimal, Type};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::io;
use std::path::Path;

/// Where a new partition goes. All paths are relative to the folder of partitions.
pub(super) struct Place {
    pub path: String,
    /// The old files that the new ones replace.
    pub replaced: Vec<String>,
    /// Above that of every old file, so that a partition is read in the order of its writes.
    pub next_number: u64,
}

/// What a write does to a folder.
pub(super) struct Layout {
    pub places: Vec<Place>,
    /// The old files that stay, by path.
    pub staying: Vec<(String, StoredFile)>,
}

/// The values that the names of some folders spell, each in one spelling.
type Values = Vec<Option<String>>;

/// Refuses a folder that holds anything but partitions by the first key. With no keys, it must hold nothing.
pub(super) fn check_top(
    files: &dyn FileSystem,
    folder: &str,
    format: &PartFormat,
) -> io::Result<()> {
    let top = visible(list_one(files, format!("{folder}/"))?);
    match format.keys.first() {
        Some((key, _)) => check_level("", &top, key),
        None if top.files.is_empty() && top.folders.is_empty() => Ok(()),
        // The files of an interrupted write are about to be taken away.
        None if mrql_storage::pending_write(files, &[folder])?.is_some() => Ok(()),
        None => Err(exists_already()),
    }
}

/// Finds the place of each of `partitions`, or says why they cannot be written.
pub(super) fn plan(
    files: &dyn FileSystem,
    folder: &str,
    format: &PartFormat,
    partitions: &[&str],
) -> io::Result<Layout> {
    let mut tree = read_tree(files, folder)?;
    let mut old = OldFolders::new(&tree, format)?;
    let mode = format.by.map_or(WriteMode::Refuse, |by| by.mode);
    let mut places = Vec::new();
    let mut occupied = Vec::new();
    for partition in partitions {
        let (path, spellings) = old.find(partition)?;
        let data_files = spellings
            .iter()
            .flat_map(|path| tree[path].files.iter().map(|(name, _)| join(path, name)));
        let data_files = Vec::from_iter(data_files);
        let numbers = data_files
            .iter()
            .filter_map(|path| PartName::of_path(path))
            .map(|part| part.number + 1);
        let mut place = Place {
            path,
            replaced: Vec::new(),
            next_number: numbers.max().unwrap_or(0),
        };
        match mode {
            WriteMode::Refuse => occupied.extend(
                spellings
                    .into_iter()
                    .find(|path| !tree[path].files.is_empty()),
            ),
            WriteMode::Append => {}
            WriteMode::Replace => {
                data_files
                    .iter()
                    .try_for_each(|path| check_is_data(path, format))?;
                place.replaced = data_files;
            }
        }
        places.push(place);
    }
    if !occupied.is_empty() {
        return Err(if format.by.is_some() {
            partitions_exist(&occupied)
        } else {
            exists_already()
        });
    }
    for path in places.iter().flat_map(|place| &place.replaced) {
        tree.remove(path.rsplit_once('/').map_or("", |(partition, _)| partition));
    }
    let staying = tree.into_iter().flat_map(|(path, listing)| {
        listing
            .files
            .into_iter()
            .map(move |(name, stored)| (join(&path, &name), stored))
    });
    Ok(Layout {
        places,
        staying: staying.collect(),
    })
}

/// What a reader sees of each folder below `top`, by its path.
fn read_tree(files: &dyn FileSystem, top: &str) -> io::Result<BTreeMap<String, Listing>> {
    /// A link to a folder above it would lead on for ever.
    const MOST_LEVELS: usize = 32;
    let mut tree = BTreeMap::new();
    let mut tables = TableFinder::new(files);
    let mut level = vec![String::new()];
    for _ in 0..MOST_LEVELS {
        let listings = files.list(&Vec::from_iter(
            level.iter().map(|path| format!("{}/", join(top, path))),
        ))?;
        for (path, listing) in std::mem::take(&mut level).into_iter().zip(listings) {
            if let Some(table) = tables.at(&join(top, &path), &listing)? {
                return Err(table.refuse_write());
            }
            let listing = visible(listing);
            level.extend(listing.folders.iter().map(|name| join(&path, name)));
            tree.insert(path, listing);
        }
        if level.is_empty() {
            return Ok(tree);
        }
    }
    Err(mismatch(&level[0]))
}

fn visible(mut listing: Listing) -> Listing {
    listing.folders.retain(|name| !is_hidden_folder(name));
    listing.files.retain(|(name, _)| !is_hidden_file(name));
    listing.folders.sort();
    listing.files.sort_by(|left, right| left.0.cmp(&right.0));
    listing
}

/// The folders that there are, by the values that they spell.
struct OldFolders<'t> {
    tree: &'t BTreeMap<String, Listing>,
    format: &'t PartFormat,
    /// For each key, the type in which its names are compared.
    types: Vec<Type>,
    /// It has all folders in those that have been [entered](Self::enter).
    by_values: HashMap<Values, Vec<String>>,
    entered: HashSet<String>,
}

impl<'t> OldFolders<'t> {
    fn new(tree: &'t BTreeMap<String, Listing>, format: &'t PartFormat) -> io::Result<Self> {
        let types = format.keys.iter().enumerate().map(|(depth, (_, ty))| {
            let names = tree.keys().filter_map(|path| path.split('/').nth(depth));
            let values = names.filter_map(|name| FolderName::parse(name)?.value);
            shared_type(ty, &Vec::from_iter(values))
        });
        let by_values = HashMap::from([(Values::new(), vec![String::new()])]);
        let mut old = Self {
            tree,
            format,
            types: types.collect(),
            by_values,
            entered: Default::default(),
        };
        if !format.keys.is_empty() {
            old.enter("", &[])?;
        }
        Ok(old)
    }

    /// The path that `partition` is written to, and all old folders with its values. Other writers may have spelled
    /// those in other ways, and then the new files go into the first.
    fn find(&mut self, partition: &str) -> io::Result<(String, Vec<String>)> {
        let mut values = Values::new();
        let mut path = String::new();
        let mut spellings = vec![String::new()];
        for name in partition.split('/').take(self.format.keys.len()) {
            for spelling in &spellings {
                self.enter(spelling, &values)?;
            }
            values.push(self.value_of(name, values.len())?);
            spellings = self.by_values.get(&values).cloned().unwrap_or_default();
            path = spellings
                .first()
                .cloned()
                .unwrap_or_else(|| join(&path, &self.with_old_key(name, values.len() - 1)));
        }
        for spelling in &spellings {
            if let Some(deeper) = self.tree[spelling].folders.first() {
                return Err(mismatch(&join(spelling, deeper)));
            }
        }
        Ok((path, spellings))
    }

    /// `name` with its key spelled as the old folders at `depth` spell it. Other engines heed its letter case.
    fn with_old_key(&self, name: &str, depth: usize) -> String {
        let mut old_names = self
            .tree
            .keys()
            .filter_map(|path| path.split('/').nth(depth));
        let old_key = old_names.find_map(|old| Some(old.split_once('=')?.0));
        match (old_key, name.split_once('=')) {
            (Some(old), Some((key, value))) if old.eq_ignore_ascii_case(key) => {
                format!("{old}={value}")
            }
            _ => name.to_owned(),
        }
    }

    /// Takes in the folders in `parent`, which spells `values`.
    fn enter(&mut self, parent: &str, values: &[Option<String>]) -> io::Result<()> {
        if !self.entered.insert(parent.to_owned()) {
            return Ok(());
        }
        let listing = &self.tree[parent];
        check_level(parent, listing, &self.format.keys[values.len()].0)?;
        for name in &listing.folders {
            let own = [values, &[self.value_of(name, values.len())?]].concat();
            self.by_values
                .entry(own)
                .or_default()
                .push(join(parent, name));
        }
        Ok(())
    }

    /// The value in the name of a folder of the key at `depth`.
    fn value_of(&self, name: &str, depth: usize) -> io::Result<Option<String>> {
        let Some(spelled) = FolderName::parse(name).and_then(|name| name.value) else {
            return Ok(None);
        };
        let read_in =
            |zone| moment::parse_time(&spelled, &jiff::tz::TimeZone::fixed(jiff::tz::offset(zone)));
        if self.format.keys[depth].1.is_time()
            && self.format.by.is_some_and(|by| by.marks_utc)
            && read_in(0) != read_in(1)
        {
            let advice = "write with `--timezone UTC` if it is in UTC, or name another folder";
            return Err(io::Error::other(format!(
                "it holds {name}, which does not say in which zone it is; {advice}"
            )));
        }
        Ok(Some(
            plain_spelling(&spelled, &self.types[depth]).unwrap_or(spelled),
        ))
    }
}

/// The type of a key whose new values are of type `new`, and whose old folders spell `values`.
///
/// Tonight's `7` may be guessed to be an int. Beside `A1` it is text all the same, and so is not `007`.
fn shared_type(new: &Type, values: &[String]) -> Type {
    let fits = |ty: &Type| {
        values
            .iter()
            .all(|value| plain_spelling(value, ty).is_some())
    };
    match new {
        _ if new.is_number() => {
            // A condition finds the number 3 in `month=03`, so that is where it is written.
            let mut typing = KeyTyping::new("", &Spelling::default());
            for value in values {
                typing.observe(plain_spelling(value, &Type::Int).as_ref().unwrap_or(value));
            }
            match typing.ty() {
                old if old.is_number() || old == Type::Null => Type::Float,
                _ => Type::Text,
            }
        }
        _ if fits(new) => new.clone(),
        _ if new.is_moment() && fits(&Type::Time) => Type::Time,
        _ if new.is_moment() && fits(&Type::NanoTime) => Type::NanoTime,
        _ => Type::Text,
    }
}

/// The one spelling that all spellings of a value of type `ty` share.
fn plain_spelling(spelled: &str, ty: &Type) -> Option<String> {
    match ty {
        Type::Text => Some(spelled.to_owned()),
        Type::Int => Some(spelled.parse::<i64>().ok()?.to_string()),
        Type::Float => match Decimal::parse(spelled) {
            Some(number) => Some(number.shortest().to_string()),
            None => Some(spelled.parse::<f64>().ok()?.to_string()),
        },
        _ => {
            let arena = Arena::new();
            let value = Spelling::default().read_declared(spelled, ty, &arena)?;
            (!value.is_null()).then(|| text::to_string(value))
        }
    }
}

/// Refuses all in `parent` but folders of `key`.
fn check_level(parent: &str, listing: &Listing, key: &str) -> io::Result<()> {
    let is_of_key = |name: &String| {
        FolderName::parse(name).is_some_and(|name| name.key.eq_ignore_ascii_case(key))
    };
    let files = listing.files.iter().map(|(name, _)| name);
    match files
        .chain(listing.folders.iter().filter(|name| !is_of_key(name)))
        .next()
    {
        Some(name) => Err(mismatch(&join(parent, name))),
        None => Ok(()),
    }
}

/// Refuses to replace a file that may be something other than rows, such as a note. Hive's files have no extension.
fn check_is_data(path: &str, format: &PartFormat) -> io::Result<()> {
    let file = Path::new(without_suffix(path));
    let is_table = OutputFormat::of_path(file).is_some_and(|it| it != OutputFormat::Markdown);
    let has_other_table_extension = file
        .extension()
        .is_none_or(|it| it == "orc" || it == "avro");
    if is_table || has_other_table_extension || path.ends_with(&format.extension) {
        return Ok(());
    }
    let advice = "delete it, or put `.` before its name to keep it";
    Err(io::Error::other(format!(
        "it holds {path}, which does not look like a data file; {advice}"
    )))
}

fn partitions_exist(paths: &[String]) -> io::Error {
    let which = match paths {
        [only] => format!("the partition {only} exists"),
        _ => format!(
            "{} of its partitions, first {}, exist",
            paths.len(),
            paths[0]
        ),
    };
    io::Error::other(format!(
        "{which} already; after `partition by …`, write `append` to add the rows, or `replace` to delete the old ones"
    ))
}

fn exists_already() -> io::Error {
    io::Error::other("it exists already; remove it, or name a new folder")
}

fn mismatch(path: &str) -> io::Error {
    io::Error::other(format!(
        "it holds {path}, which does not fit this `partition by`; name another folder"
    ))
}
