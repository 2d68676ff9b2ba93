//! The `types:` option.

use super::json_guess::json_content;
use super::{JsonGuess, Keys, Known, Spelling, Typing, nest};
use crate::diagnostic::{OptionError, suggest};
use mrql_values::decimal::{MOST_DIGITS, WORD_DIGITS};
use mrql_values::text::width;
use mrql_values::{Arena, Decimal, DecimalType, Type, json};

const TYPES: [Type; 9] = [
    Type::Bool,
    Type::Int,
    Type::Float,
    Type::Decimal(DecimalType::stored(WORD_DIGITS, 0)),
    Type::Date,
    Type::Time,
    Type::Duration,
    Type::Text,
    Type::Json,
];

/// What stands between a name and the digits of its `decimal(p,s)`.
const DIGITS_START: &str = " decimal(";

/// The items between commas, but for commas in backticks and that of `decimal(p,s)`.
pub fn split_list(list: &str) -> impl Iterator<Item = &str> {
    let mut quoted = false;
    let mut end = 0;
    let is_comma = move |c: char| {
        let before = &list[..end];
        end += c.len_utf8();
        quoted ^= c == '`';
        let is_in_digits = |c: char| c.is_ascii_digit() || c == ' ';
        c == ','
            && !quoted
            && !before
                .trim_end_matches(is_in_digits)
                .ends_with(DIGITS_START)
    };
    list.split(is_comma)
        .map(str::trim)
        .filter(|item| !item.is_empty())
}

/// What stands before the `decimal(p,s)` that ends `item`, and that type, if it is a valid one.
fn split_digits(item: &str) -> Option<(&str, DecimalType)> {
    let (name, numbers) = item.strip_suffix(')')?.rsplit_once(DIGITS_START)?;
    let (digits, places) = numbers.split_once(',')?;
    let digits = digits.trim().parse().ok()?;
    let places = places.trim().parse().ok()?;
    let is_valid = (1..=MOST_DIGITS).contains(&digits) && places <= digits;
    is_valid.then(|| (name, DecimalType::stored(digits, places)))
}

/// A name, and the type after it if there is one.
pub fn split_type(item: &str) -> (&str, Option<Type>) {
    let last = item
        .rsplit_once(' ')
        .and_then(|(name, word)| Some((name, TYPES.into_iter().find(|t| t.to_string() == word)?)))
        .or_else(|| split_digits(item).map(|(name, ty)| (name, Type::Decimal(ty))));
    let Some((mut name, mut ty)) = last else {
        return (item.trim_matches('`'), None);
    };
    while let Some(shorter) = name.trim_end().strip_suffix(" list of") {
        (name, ty) = (shorter, Type::list(ty));
    }
    (name.trim_end().trim_matches('`'), Some(ty))
}

/// The same, with the typing that such a type stands for.
pub fn split_typing(item: &str) -> (&str, Option<Typing>) {
    let (name, ty) = split_type(item);
    let typing = ty.map(|ty| match ty {
        Type::Decimal(ty) if split_digits(item).is_some() => Typing::DeclaredDigits(ty),
        ty => Typing::Declared(ty),
    });
    (name, typing)
}

/// Gives the columns that `types` names their types. Where rows name their own keys, a new name adds a column.
pub fn declare(known: &mut Vec<Known>, types: &str, keys: Keys) -> Result<(), OptionError> {
    let wrong = |message: String| Err(OptionError::new("types", message));
    for item in split_list(types) {
        let (name, Some(typing)) = split_typing(item) else {
            if item.contains(DIGITS_START) {
                return wrong(format!(
                    "has `{item}`, but `decimal(p,s)` needs 1 to {MOST_DIGITS} digits and at most as many places, \
                     as in `decimal(18,2)`"
                ));
            }
            let names = TYPES.map(|ty| ty.to_string());
            let hint = suggest(
                item.rsplit(' ').next().unwrap_or(item),
                names.iter().map(String::as_str),
            );
            return wrong(format!(
                "needs a name and a type, as in \"zip text\", but has `{item}`; {hint}"
            ));
        };
        let is_inside = keys == Keys::Json && name.contains('.') && !item.starts_with('`');
        let ty = typing.ty();
        if split_digits(item).is_some() && (is_inside || matches!(ty, Type::List(_))) {
            return wrong(format!(
                "has `{item}`, but `decimal(p,s)` cannot be inside an object or a list; write `decimal`"
            ));
        }
        if is_inside {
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
                Typing::Fixed(fixed) | Typing::Computed(fixed, _)
                    if fixed.to_string() == ty.to_string() => {}
                Typing::Fixed(fixed) | Typing::Computed(fixed, _) => {
                    return wrong(format!(
                        "cannot change `{name}`, which the format makes {fixed}; convert it instead"
                    ));
                }
                // A file may have said how many digits and places.
                Typing::Declared(Type::Decimal(_))
                    if matches!(typing, Typing::Declared(Type::Decimal(_))) => {}
                _ => known[at].typing = typing,
            },
            None if keys != Keys::Closed => known.push(Known::new(name, typing)),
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
    let ty = ty.map_decimals(&|_| Type::Decimal(width::SHORT_INT.stored_if(true)));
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

/// The declared type `ty`, with the digits or the unit that the value `text` needs. Its declaration names neither.
pub fn refine(ty: &Type, text: &str, spelling: &Spelling) -> Type {
    let fits = |ty: &Type| spelling.read_declared(text, ty, &Arena::new()).is_some();
    match ty {
        Type::List(element) if json::validate(text) => {
            let refined = |ty, item| refine(&ty, &json_content(item), spelling);
            Type::list(json::elements(text.trim_ascii()).fold((**element).clone(), refined))
        }
        Type::Decimal(own) => {
            let number = spelling.any_plain_number(text.trim_ascii());
            let places = number
                .and_then(|it| Decimal::parse(&it))
                .map_or(0, |it| it.places);
            let places = places.max(own.places);
            let choices = [own.digits, MOST_DIGITS]
                .into_iter()
                .filter(|digits| *digits >= places);
            let mut choices =
                choices.map(|digits| Type::Decimal(DecimalType::stored(digits, places)));
            choices.find(fits).unwrap_or_else(|| ty.clone())
        }
        Type::Time | Type::Duration if !fits(ty) => {
            let has_nanos = fits(&ty.clone().with_nanos_if(true));
            ty.clone().with_nanos_if(has_nanos)
        }
        _ => ty.clone(),
    }
}

/// The finer of two [refinements](refine) of one type.
pub(super) fn finer(one: &Type, other: &Type) -> Type {
    match (one, other) {
        (Type::List(one), Type::List(other)) => Type::list(finer(one, other)),
        (Type::Decimal(one), Type::Decimal(other)) => Type::Decimal(DecimalType::stored(
            one.digits.max(other.digits),
            one.places.max(other.places),
        )),
        _ => one.clone().with_nanos_if(other.kind().has_nanos()),
    }
}

/// The names that `types` makes floats, or lists of them.
pub fn floats(types: &str) -> impl Iterator<Item = String> {
    let floats = split_list(types).filter(|item| item.ends_with(" float"));
    floats.map(|item| split_type(item).0.to_owned())
}
