//! Numbers as people write them: `$1,200.50`, `1 200,50 €`, `($12.00)`, `9%`.

#![allow(missing_docs)]

use super::excerpt;
use crate::text::{number, width};
use crate::{Arena, Decimal, DecimalType, Kind, Type, Value};
use serde::{Deserialize, Serialize};

const POINTS: [u8; 2] = [b'.', b','];
const GROUP_MARKS: [char; 7] = ['.', ',', ' ', '\u{a0}', '\u{202f}', '\'', '’'];
const MINUS: [char; 2] = ['-', '−'];
/// Currencies that are written in letters. They stand apart from the number, so that `CAD-12` is no amount.
const CURRENCY_WORDS: &str = "AED ARS AUD BRL CAD CHF CNY CZK DKK EUR GBP HKD HUF IDR ILS INR JPY KRW MXN NOK NZD PLN \
                              RON RUB SEK SGD THB TRY TWD UAH USD ZAR Ft Kč kr lei zł";

/// A currency or the percent sign, padded with zeroes. All zeroes is no unit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Unit([u8; 6]);

impl Unit {
    const NONE: Self = Self([0; 6]);
    const PERCENT: Self = Self(*b"%\0\0\0\0\0");

    /// The unit that `affix`, the text on one side of a number, names.
    fn parse(affix: &str) -> Option<Self> {
        let name = affix.trim();
        let is_sign = |c: char| matches!(c, '$' | '¢'..='¥' | '฿' | '₠'..='⃀');
        let is_symbol = name
            .strip_suffix(is_sign)
            .is_some_and(|it| it.bytes().all(|byte| byte.is_ascii_uppercase()));
        let is_word = || name != affix && CURRENCY_WORDS.split(' ').any(|word| word == name);
        let mut unit = Self::NONE;
        unit.0
            .get_mut(..name.len())?
            .copy_from_slice(name.as_bytes());
        (matches!(name, "" | "%") || is_symbol || is_word()).then_some(unit)
    }
}

/// One value, taken apart.
struct Amount<'a> {
    is_negative: bool,
    unit: Unit,
    /// The digits, with the marks between them.
    digits: &'a str,
    /// Whether it is written in a way that a plain number is not.
    is_formatted: bool,
    /// The decimal point, where custom settles a value such as `$1,200` or `12.345%`.
    customary_point: Option<u8>,
}

impl<'a> Amount<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let text = text.trim();
        let in_brackets = text
            .strip_prefix('(')
            .and_then(|rest| rest.strip_suffix(')'));
        let text = in_brackets.unwrap_or(text);
        let start = text.find(|c: char| c.is_ascii_digit() || c == '.')?;
        let end = text
            .rfind(|c: char| c.is_ascii_digit())
            .filter(|last| *last >= start)?
            + 1;
        let (before, digits, after) = (&text[..start], &text[start..end], &text[end..]);
        let (before, after, has_minus) = match before
            .strip_prefix(MINUS)
            .or_else(|| before.strip_suffix(MINUS))
        {
            Some(before) => (before, after, true),
            None if after == "-" => (before, "", true),
            None => (before.strip_prefix('+').unwrap_or(before), after, false),
        };
        let unit = match (Unit::parse(before)?, Unit::parse(after)?) {
            (unit, Unit::NONE) | (Unit::NONE, unit) => unit,
            _ => return None,
        };
        let is_telephone =
            text.starts_with('+') && digits.bytes().filter(u8::is_ascii_digit).count() >= 8;
        let is_address = digits.parse::<std::net::Ipv4Addr>().is_ok();
        if has_minus && in_brackets.is_some() || unit == Unit::NONE && (is_telephone || is_address)
        {
            return None;
        }
        let leads_with_dollar =
            before.trim().ends_with(['$', '£', '¥', '₹']) && !digits.contains('.');
        let is_customary = leads_with_dollar || unit == Unit::PERCENT && !digits.contains(',');
        let is_plain = number::parse_float(digits).is_some()
            && (in_brackets.is_none() || !digits.contains('.'));
        Some(Self {
            is_negative: has_minus || in_brackets.is_some(),
            unit,
            digits,
            is_formatted: unit != Unit::NONE || !is_plain,
            customary_point: is_customary.then_some(b'.'),
        })
    }

    /// Its value with each of [`POINTS`] as the decimal point, as far as `allowed` has them.
    fn values(&self, allowed: &[u8]) -> [Option<Decimal>; 2] {
        let is_allowed = |point: &u8| allowed.is_empty() || allowed.contains(point);
        match POINTS.map(|point| self.value(point).filter(|_| is_allowed(&point))) {
            [Some(one), Some(other)] if one != other && self.customary_point == Some(b'.') => {
                [Some(one), None]
            }
            values => values,
        }
    }

    /// Its value with this decimal `point`.
    fn value(&self, point: u8) -> Option<Decimal> {
        Decimal::parse(&self.plain(point)?)
    }

    /// The same as a plain number.
    fn plain(&self, point: u8) -> Option<String> {
        let (whole, fraction) = match self.digits.split_once(char::from(point)) {
            Some((whole, fraction)) => (whole, Some(fraction)),
            None => (self.digits, None),
        };
        let sign = if self.is_negative { "-" } else { "" };
        let whole = ungrouped(whole).filter(|whole| whole.len() < 2 || !whole.starts_with('0'))?;
        match fraction {
            None => Some(format!("{sign}{whole}")),
            Some(fraction) if is_digits(fraction) => Some(format!("{sign}{whole}.{fraction}")),
            Some(_) => None,
        }
    }

    fn is_zero(&self) -> bool {
        !self.digits.contains(|c| ('1'..='9').contains(&c))
    }
}

/// The number that `text` spells with each of [`POINTS`] as its decimal point, if it spells one.
pub fn amounts(text: &str) -> [Option<f64>; 2] {
    let text = text.trim();
    match number::parse_float(text) {
        Some(number) if !text.contains('.') => [Some(number); 2],
        Some(number) if !is_grouped_by_point(text) => [Some(number), None],
        _ => Amount::parse(text).map_or([None; 2], |amount| {
            amount.values(&[]).map(|value| Some(value?.to_float()))
        }),
    }
}

/// Whether `text` is a number such as `1.200`, whose one point could as well stand between thousands.
pub fn is_grouped_by_point(text: &str) -> bool {
    let digits = text.strip_prefix(['-', '−', '+']).unwrap_or(text);
    digits.split_once('.').is_some_and(|(whole, rest)| {
        (1..=3).contains(&whole.len())
            && !whole.starts_with('0')
            && rest.len() == 3
            && is_digits(whole)
            && is_digits(rest)
    })
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The digits of a whole number, if one mark sets off its thousands or none does.
fn ungrouped(whole: &str) -> Option<String> {
    let Some(mark) = whole.chars().find(|c| !c.is_ascii_digit()) else {
        return Some(whole.to_owned());
    };
    let groups: Vec<&str> = whole.split(mark).collect();
    let [first, middle @ .., last] = &groups[..] else {
        return None;
    };
    // India groups all but the last three digits in twos.
    let has_size = |size: usize| {
        (1..=size).contains(&first.len()) && middle.iter().all(|group| group.len() == size)
    };
    let is_grouped = GROUP_MARKS.contains(&mark)
        && last.len() == 3
        && (has_size(3) || mark == ',' && has_size(2));
    Some(groups.concat())
        .filter(|digits| is_grouped && is_digits(digits) && !digits.starts_with('0'))
}

/// How all amounts of a column are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AmountStyle {
    unit: Unit,
    /// The place of the decimal point in [`POINTS`]. Without one, every value reads with both.
    point: Option<usize>,
    kind: AmountKind,
    /// Whether some value is written in a way that a plain number is not.
    pub is_formatted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum AmountKind {
    Whole,
    Decimal(DecimalType),
    Float,
    /// Some value is two different numbers under the two points, so all stay text.
    Undecided,
}

impl AmountStyle {
    pub fn ty(self) -> Type {
        match self.kind {
            AmountKind::Whole => Type::Int,
            AmountKind::Decimal(ty) => Type::Decimal(ty),
            AmountKind::Float => Type::Float,
            AmountKind::Undecided => Type::Text,
        }
    }

    pub fn is_percentage(self) -> bool {
        self.unit == Unit::PERCENT
    }

    /// Whether it reads every value of the style `other`, as the same number.
    pub fn covers(self, other: Self) -> bool {
        (self.unit == other.unit || other.unit == Unit::NONE && !self.is_percentage())
            && (self.point == other.point || other.point.is_none())
            && holds(&self.ty(), &other.ty())
    }

    /// `text` as a number, if it is written in this style with one of the `allowed` decimal points.
    pub fn read<'a>(self, text: &'a str, allowed: &[u8], arena: &'a Arena) -> Option<Value<'a>> {
        if self.kind == AmountKind::Whole
            && !self.is_formatted
            && !number::is_telephone(text)
            && let Some(int) = number::strict_int(text)
        {
            return Some(Value::int(int));
        }
        let amount = Amount::parse(text)?;
        (self.is_formatted || !amount.is_formatted).then_some(())?;
        let may_be_bare = self.unit != Unit::PERCENT || amount.is_zero();
        (amount.unit == self.unit || amount.unit == Unit::NONE && may_be_bare).then_some(())?;
        let number = match (self.point, amount.values(allowed)) {
            (Some(point), values) => values[point]?,
            (None, [Some(_), Some(_)]) if self.kind == AmountKind::Undecided => {
                return Some(Value::text(text));
            }
            (None, [one, other]) => one.filter(|_| one == other)?,
        };
        let plain = || amount.plain(POINTS[self.point.unwrap_or(0)]);
        match self.kind {
            AmountKind::Whole if number.places > 0 => None,
            AmountKind::Whole => number.value(Kind::Int, arena),
            AmountKind::Decimal(ty) => width::fit(&plain()?, ty, arena),
            _ => (!width::is_long(&plain()?)).then(|| Value::float(number.to_float())),
        }
    }
}

/// Whether the type `one` holds the values of `other`, as far as their places and their width show.
pub(super) fn holds(one: &Type, other: &Type) -> bool {
    match (one, other.as_decimal()) {
        (Type::Decimal(one), Some(other)) => {
            one.places >= other.places && (one.is_wide || !other.is_wide)
        }
        (Type::Float, Some(other)) => !other.is_stored,
        _ => one == other,
    }
}

/// What the numbers in a column of text say about their style. The texts are examples for messages.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AmountEvidence {
    /// A number that is no amount, such as `007` or `1e3`.
    pub stray: Option<String>,
    is_formatted: bool,
    /// The first two different units.
    units: Vec<(Unit, String)>,
    /// A value other than zero that has no unit.
    bare: Option<String>,
    /// For each of [`POINTS`], a value that reads only with it.
    needs_point: [Option<String>; 2],
    /// A value that is another number with each point.
    ambiguous: Option<String>,
    /// For each of [`POINTS`], the [`width`] of the values with it.
    widths: [DecimalType; 2],
    /// For each of [`POINTS`], whether some value is no int with it.
    exceeds_ints: [bool; 2],
}

impl AmountEvidence {
    pub fn observe(&mut self, text: &str, allowed: &[u8]) {
        if self.stray.is_some() {
            return;
        }
        let Some(amount) = Amount::parse(text) else {
            return self.stray = Some(excerpt(text));
        };
        let values = amount.values(allowed);
        let example = match values {
            [None, None] => return self.stray = Some(excerpt(text)),
            [Some(_), None] => Some(&mut self.needs_point[0]),
            [None, Some(_)] => Some(&mut self.needs_point[1]),
            [one, other] => (one != other).then_some(&mut self.ambiguous),
        };
        example.map(|example| example.get_or_insert_with(|| excerpt(text)));
        for (at, point) in POINTS.into_iter().enumerate() {
            if let Some(plain) = values[at].and_then(|_| amount.plain(point)) {
                self.widths[at] = width::join(self.widths[at], width::of(&plain));
                self.exceeds_ints[at] |= number::parse_int(&plain).is_none();
            }
        }
        self.is_formatted |= amount.is_formatted;
        match amount.unit {
            Unit::NONE if amount.is_zero() => {}
            Unit::NONE => _ = self.bare.get_or_insert_with(|| excerpt(text)),
            unit => self.add_unit(unit, text),
        }
    }

    fn add_unit(&mut self, unit: Unit, example: &str) {
        if self.units.len() < 2 && self.units.iter().all(|(other, _)| *other != unit) {
            self.units.push((unit, excerpt(example)));
        }
    }

    pub fn absorb(&mut self, other: &Self) {
        self.stray = self.stray.take().or_else(|| other.stray.clone());
        self.is_formatted |= other.is_formatted;
        other
            .units
            .iter()
            .for_each(|(unit, example)| self.add_unit(*unit, example));
        self.bare = self.bare.take().or_else(|| other.bare.clone());
        self.ambiguous = self.ambiguous.take().or_else(|| other.ambiguous.clone());
        for point in 0..POINTS.len() {
            self.needs_point[point] = self.needs_point[point]
                .take()
                .or_else(|| other.needs_point[point].clone());
            self.widths[point] = width::join(self.widths[point], other.widths[point]);
            self.exceeds_ints[point] |= other.exceeds_ints[point];
        }
    }

    /// Two values that cannot be amounts of one column, and why.
    pub fn conflict(&self) -> Option<String> {
        match (&self.units[..], &self.bare, &self.needs_point) {
            _ if self.stray.is_some() => None,
            ([(_, one), (_, other)], ..) | ([(Unit::PERCENT, one)], Some(other), _) => {
                Some(format!("\"{one}\" and \"{other}\" are in different units"))
            }
            (.., [Some(one), Some(other)]) => Some(format!(
                "\"{one}\" and \"{other}\" have different decimal points"
            )),
            _ => None,
        }
    }

    /// Both values of an amount whose decimal point no other has settled.
    pub fn ambiguity(&self) -> Option<String> {
        let example = self
            .ambiguous
            .as_ref()
            .filter(|_| self.style().is_some_and(|style| style.ty() == Type::Text))?;
        let [one, other] = Amount::parse(example)?
            .values(&[])
            .map(|value| value.map(|number| number.to_string()));
        Some(format!("\"{example}\" may be {} or {}", one?, other?))
    }

    /// The one style that all values so far are written in.
    pub fn style(&self) -> Option<AmountStyle> {
        let point = self.needs_point.iter().position(Option::is_some);
        let unit = self.units.first().map_or(Unit::NONE, |(unit, _)| *unit);
        let seen = self.widths[point.unwrap_or(0)];
        let is_money = !matches!(unit, Unit::NONE | Unit::PERCENT);
        let kind = match width::settle(seen) {
            _ if point.is_none() && self.ambiguous.is_some() => AmountKind::Undecided,
            _ if !self.exceeds_ints[point.unwrap_or(0)] => AmountKind::Whole,
            Type::Float if !is_money => AmountKind::Float,
            _ => AmountKind::Decimal(width::decimals(seen)?),
        };
        (self.stray.is_none() && self.conflict().is_none()).then_some(AmountStyle {
            unit,
            point,
            kind,
            is_formatted: self.is_formatted,
        })
    }
}

/// The total of the times that nginx logs for a request's tries, as in `0.25, 0.5 : -`; null if it has none.
pub fn total_of_tries(text: &str) -> Option<Value<'static>> {
    let mut total = None;
    for time in text
        .split(", ")
        .flat_map(|group| group.split(" : "))
        .map(str::trim_ascii)
        .filter(|time| *time != "-")
    {
        // Adding whole microseconds keeps 0.1 and 0.2 from making 0.30000000000000004.
        *total.get_or_insert(0.0) += (number::strict_float(time)? * 1e6).round();
    }
    Some(total.map_or(Value::NULL, |micros: f64| Value::float(micros / 1e6)))
}
