//! In every folder of every crate, imports between the modules point one way.
//!
//! A module stands for all that is below it. A name that a folder re-exports counts as that of the module which has it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

/// A path from the root of a crate.
type Name = Vec<String>;
/// For each module of one folder, the others that it imports from.
type Imports = BTreeMap<String, BTreeSet<String>>;

/// The code of each module of a crate, without its comments and its tests.
fn read_modules(path: &Path, name: Name, modules: &mut BTreeMap<Name, String>) {
    for entry in path.read_dir().unwrap() {
        let path = entry.unwrap().path();
        let own = match path.file_stem().unwrap().to_str().unwrap() {
            "tests" => continue,
            "lib" | "mod" => name.clone(),
            stem => [&name[..], &[stem.to_owned()]].concat(),
        };
        if path.is_dir() {
            read_modules(&path, own, modules);
        } else if path.extension().is_some_and(|it| it == "rs") {
            let text = fs::read_to_string(path).unwrap();
            let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
            let lines = code.lines().filter(|it| !it.trim_start().starts_with("//"));
            modules.insert(own, Vec::from_iter(lines).join(" "));
        }
    }
}

/// Takes a path such as `a::{b, c::d}` off the front of `text`, and gives each path in it.
fn take_paths(text: &mut &str, mut start: Name) -> Vec<Name> {
    *text = text.trim_start();
    if let Some(list) = text.strip_prefix('{') {
        let mut paths = Vec::new();
        *text = list;
        while !text.trim_start().starts_with('}') {
            paths.extend(take_paths(text, start.clone()));
            *text = text[text.find([',', '}']).unwrap()..].trim_start_matches(',');
        }
        *text = &text.trim_start()[1..];
        return paths;
    }
    let rest = text.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
    start.push(text[..text.len() - rest.len()].to_owned());
    *text = rest;
    match rest.strip_prefix("::") {
        Some(rest) => {
            *text = rest;
            take_paths(text, start)
        }
        None => vec![start],
    }
}

/// The paths in the `code` of `module` that start with `first`, from the root of the crate.
fn paths_from(module: &Name, code: &str, first: &str) -> Vec<Name> {
    let from_root = |path: Name| {
        let mut name = module.clone();
        for part in path {
            match &*part {
                "crate" => name.clear(),
                "super" => _ = name.pop(),
                "self" => {}
                _ => name.push(part),
            }
        }
        name
    };
    code.match_indices(&format!("{first}::"))
        .filter(|(at, _)| !code[..*at].ends_with(|c: char| c.is_alphanumeric() || "_:".contains(c)))
        .flat_map(|(at, _)| take_paths(&mut &code[at..], Vec::new()))
        .map(from_root)
        .collect()
}

/// For each name that a module takes from one of its children, the name that it has there.
fn reexports(modules: &BTreeMap<Name, String>) -> BTreeMap<Name, Name> {
    let mut origins = BTreeMap::new();
    for child in modules.keys() {
        let Some((own, parent)) = child.split_last() else {
            continue;
        };
        let parent = parent.to_vec();
        let statements = modules
            .get(&parent)
            .into_iter()
            .flat_map(|it| it.split("use ").skip(1));
        for statement in statements.filter_map(|rest| rest.split_once(';')) {
            for origin in paths_from(&parent, statement.0, own) {
                let name = [&parent[..], &origin[origin.len() - 1..]].concat();
                if !modules.contains_key(&name) {
                    origins.insert(name, origin);
                }
            }
        }
    }
    origins
}

fn imports_by_folder(source: &Path) -> BTreeMap<Name, Imports> {
    let mut modules = BTreeMap::new();
    read_modules(source, Vec::new(), &mut modules);
    let origins = reexports(&modules);
    let mut folders = BTreeMap::<Name, Imports>::new();
    for (module, code) in &modules {
        for mut used in ["crate", "super"]
            .into_iter()
            .flat_map(|it| paths_from(module, code, it))
        {
            while let Some(origin) =
                (1..=used.len()).find_map(|length| origins.get(&used[..length]))
            {
                used.clone_from(origin);
            }
            let depth = module.iter().zip(&used).take_while(|(a, b)| a == b).count();
            if depth < module.len().min(used.len()) && modules.contains_key(&used[..=depth]) {
                let imports = folders.entry(module[..depth].to_vec()).or_default();
                imports
                    .entry(module[depth].clone())
                    .or_default()
                    .insert(used[depth].clone());
            }
        }
    }
    folders
}

/// Takes away modules that import nothing or that nothing imports, until only circles are left.
fn circles(mut left: Imports) -> Imports {
    loop {
        let earlier = left.clone();
        left.retain(|module, used| {
            used.retain(|other| earlier.contains_key(other));
            !used.is_empty() && earlier.values().any(|by| by.contains(module))
        });
        if left == earlier {
            return left;
        }
    }
}

/// The `src` folder of each member of the workspace.
fn sources() -> Vec<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let manifest = fs::read_to_string(root.join("Cargo.toml")).unwrap();
    let members = manifest
        .split(['[', ']'])
        .nth(3)
        .unwrap()
        .split('"')
        .skip(1)
        .step_by(2);
    members
        .chain([""])
        .map(|member| root.join(member).join("src"))
        .collect()
}

#[test]
fn no_modules_import_each_other_in_a_circle() {
    let mut found = Vec::new();
    for source in sources() {
        let folders = imports_by_folder(&source);
        assert!(!folders.is_empty(), "no import was found in {source:?}");
        for (folder, imports) in folders {
            let left = circles(imports);
            if !left.is_empty() {
                found.push(format!("{:?}: {left:?}", source.join(folder.join("/"))));
            }
        }
    }
    assert!(found.is_empty(), "{}", found.join("\n"));
}
