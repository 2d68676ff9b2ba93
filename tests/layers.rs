//! Inside each crate, imports between the top-level modules point one way.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

const SOURCES: [&str; 14] = [
    "values/src",
    "runtime/src",
    "storage/src",
    "formats/input/src",
    "formats/text/src",
    "formats/columnar/src",
    "formats/src",
    "output/src",
    "stdlib/src",
    "compiler/src",
    "engine/src",
    "cluster/src",
    "src",
    "src/cli",
];

fn files(path: &Path) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries
            .flat_map(|entry| files(&entry.unwrap().path()))
            .collect(),
        Err(_) => Vec::from_iter(
            path.extension()
                .is_some_and(|it| it == "rs")
                .then(|| path.to_owned()),
        ),
    }
}

/// The code of a file, without its comments and its tests.
fn code(path: &Path) -> String {
    let text = fs::read_to_string(path).unwrap();
    let lines = text.lines().take_while(|line| *line != "#[cfg(test)]");
    lines
        .filter(|line| !line.trim_start().starts_with("//"))
        .collect::<Vec<_>>()
        .join(" ")
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
}

/// The first name of each path that follows `prefix` in `code`.
fn names_after<'a>(code: &'a str, prefix: &str) -> Vec<&'a str> {
    let names = |rest: &'a str| match rest.strip_prefix('{') {
        Some(list) => list
            .split(';')
            .next()
            .unwrap()
            .split(',')
            .filter_map(|item| words(item).next())
            .collect(),
        None => Vec::from_iter(words(rest).next()),
    };
    code.split(prefix).skip(1).flat_map(names).collect()
}

/// For each module in `folder`, the others that it imports from.
fn imports(folder: &Path) -> BTreeMap<String, BTreeSet<String>> {
    let module_of = |path: &Path| path.file_stem().unwrap().to_str().unwrap().to_owned();
    let entries = folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let (roots, modules): (Vec<_>, Vec<_>) =
        entries.partition(|path| matches!(&*module_of(path), "lib" | "mod"));
    let mut owners: BTreeMap<String, String> = modules
        .iter()
        .map(|path| (module_of(path), module_of(path)))
        .collect();
    for exported in code(&roots[0]).split(" use ").skip(1) {
        let mut names = words(exported.split(';').next().unwrap());
        let Some(owner) = names.next().and_then(|module| owners.get(module)).cloned() else {
            continue;
        };
        names.for_each(|name| _ = owners.entry(name.to_owned()).or_insert(owner.clone()));
    }
    let used_by = |module: &PathBuf| {
        let mut used = BTreeSet::new();
        for file in files(module) {
            let (code, is_top) = (
                code(&file),
                file == *module || file == module.join("mod.rs"),
            );
            let prefixes = ["crate::cli::", "crate::"]
                .into_iter()
                .chain(is_top.then_some("super::"));
            let names = prefixes.flat_map(|prefix| names_after(&code, prefix));
            used.extend(names.filter_map(|name| owners.get(name)).cloned());
        }
        used.remove(&module_of(module));
        (module_of(module), used)
    };
    modules.iter().map(used_by).collect()
}

#[test]
fn no_modules_import_each_other_in_a_circle() {
    let mut circles = BTreeMap::new();
    for source in SOURCES {
        let mut left = imports(&Path::new(env!("CARGO_MANIFEST_DIR")).join(source));
        assert!(
            left.values().any(|used| !used.is_empty()),
            "no import was found in {source}"
        );
        // Takes away modules that import nothing or that nothing imports, until only circles are left.
        while let Some(end) = left
            .keys()
            .find(|it| left[*it].is_empty() || left.values().all(|by| !by.contains(*it)))
        {
            let end = end.clone();
            left.remove(&end);
            left.values_mut().for_each(|used| _ = used.remove(&end));
        }
        circles.extend((!left.is_empty()).then_some((source, left)));
    }
    assert!(circles.is_empty(), "{circles:?}");
}
