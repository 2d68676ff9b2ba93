//! The `types:` option.

use super::{JsonGuess, Keys, Known, Typing, nest};
use crate::diagnostic::{OptionError, suggest};
use mrql_values::{Type, json};

const TYPES: [Type; 8] = [
    Type::Bool,
    Type::Int,
    Type::Float,
    Type::Date,
    Type::Time,
    Type::Duration,
    Type::Text,
    Type::Json,
];

/// The items between commas, but for commas in backticks.
pub fn split_list(list: &str) -> impl Iterator<Item = &str> {
    let mut quoted = false;
    let is_comma = move |c| {
        quoted ^= c == '`';
        c == ',' && !quoted
    };
    list.split(is_comma)
        .map(str::trim)
        .filter(|item| !item.is_empty())
}

/// A name, and the type after it if there is one.
pub fn split_type(item: &str) -> (&str, Option<Type>) {
    let last = item
        .rsplit_once(' ')
        .and_then(|(name, word)| Some((name, TYPES.into_iter().find(|t| t.to_string() == word)?)));
    let Some((mut name, mut ty)) = last else {
        return (item.trim_matches('`'), None);
    };
    while let Some(shorter) = name.trim_end().strip_suffix(" list of") {
        (name, ty) = (shorter, Type::list(ty));
    }
    (name.trim_end().trim_matches('`'), Some(ty))
}

/// Gives the columns that `types` names their types. Where rows name their own keys, a new name adds a column.
pub fn declare(known: &mut Vec<Known>, types: &str, keys: Keys) -> Result<(), OptionError> {
    let wrong = |message: String| Err(OptionError::new("types", message));
    for item in split_list(types) {
        let (name, Some(ty)) = split_type(item) else {
            let names = TYPES.map(|ty| ty.to_string());
            let hint = suggest(
                item.rsplit(' ').next().unwrap_or(item),
                names.iter().map(String::as_str),
            );
            return wrong(format!(
                "needs a name and a type, as in \"zip text\", but has `{item}`; {hint}"
            ));
        };
        if keys == Keys::Json && name.contains('.') && !item.starts_with('`') {
            widen_inside(known, name, ty);
            continue;
        }
        let exact = known.iter().position(|column| column.name == name);
        let mut alike =
            (0..known.len()).filter(|&at| known[at].name.to_lowercase() == name.to_lowercase());
        match exact.or(alike
            .next()
            .filter(|_| keys == Keys::Closed && alike.next().is_none()))
        {
            Some(at) => match &known[at].typing {
                Typing::Fixed(fixed) | Typing::Computed(fixed, _) if *fixed == ty => {}
                Typing::Fixed(fixed) | Typing::Computed(fixed, _) => {
                    return wrong(format!(
                        "cannot change `{name}`, which the format makes {fixed}; convert it instead"
                    ));
                }
                _ => known[at].typing = Typing::Declared(ty),
            },
            None if keys != Keys::Closed => known.push(Known::new(name, Typing::Declared(ty))),
            None if known.is_empty() => {}
            None => {
                let hint = suggest(name, known.iter().map(|column| column.name.as_str()));
                return wrong(format!("names `{name}`, which is not a column; {hint}"));
            }
        }
    }
    Ok(())
}

/// Makes a key inside an object at least as wide as `ty`.
fn widen_inside(known: &mut Vec<Known>, dotted: &str, ty: Type) {
    let keys: Vec<String> = dotted.split('.').map(str::to_owned).collect();
    let ty = nest(&keys[1..], ty);
    match known
        .iter_mut()
        .find(|column| column.name == keys[0])
        .map(|column| &mut column.typing)
    {
        Some(Typing::Json(old, _)) => *old = json::shape::join(old.clone(), ty),
        Some(_) => {}
        None => known.push(Known::new(&keys[0], Typing::Json(ty, JsonGuess::default()))),
    }
}

/// The names that `types` makes floats, or lists of them.
pub fn floats(types: &str) -> impl Iterator<Item = String> {
    let floats = split_list(types).filter(|item| item.ends_with(" float"));
    floats.map(|item| split_type(item).0.to_owned())
}
