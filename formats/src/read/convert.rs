//! Turns what a parser gives into values of the column's type, a column of a batch at a time.

use crate::typing::{Reading, Spelling, Typing, read_json};
use crate::{Field, Scan};
use mrql_values::simd::{self, Block, Kernel};
use mrql_values::text::{decimal, moment};
use mrql_values::{Arena, Kind, Type, Value, json};

/// How one field of a scan gets its values.
pub(crate) enum Converter {
    /// The parser's values are final.
    None,
    Text(Reading),
    Json(Type),
    /// JSON strings that spell numbers or dates.
    JsonStrings(Reading),
    Declared(Type),
}

impl Converter {
    pub fn new(scan: &Scan, field: &Field) -> Self {
        match scan.typing(&field.column).unwrap_or(&Typing::unseen(scan.format.definition().keys)) {
            Typing::Fixed(_) | Typing::Computed(..) => Self::None,
            Typing::Text(guess) => Self::Text(guess.reading()),
            typing if let Some(reading) = typing.reading_of_strings() => Self::JsonStrings(reading),
            Typing::Json(..) => Self::Json(field.ty.clone()),
            Typing::Declared(ty) => Self::Declared(ty.clone()),
        }
    }

    /// Converts `values`, which mostly point into `chunk`, up to the first that does not fit, and gives its row.
    pub fn convert<'a>(
        &self,
        values: &mut [Value<'a>],
        chunk: &'a str,
        scan: &Scan,
        arena: &'a Arena,
    ) -> Option<usize> {
        let job = Job { converter: self, values, chunk: chunk.as_bytes(), spelling: &scan.options.spelling, arena };
        match scan.level {
            Some(level) => level.run(job),
            None => job.each(|_, _, _| None),
        }
    }

    /// The complete conversion, which the quick ones must agree with.
    #[inline(never)]
    fn plain<'a>(&self, raw: Value<'a>, spelling: &Spelling, arena: &'a Arena) -> Option<Value<'a>> {
        let text = raw.as_str();
        match (self, raw.kind()) {
            (Self::None, _) | (_, Kind::Null) => Some(raw),
            (Self::Text(reading), _) => spelling.read(text, *reading),
            (Self::JsonStrings(reading), _) => read_json(text, *reading, spelling, arena),
            (Self::Json(ty), Kind::Json) => json::fit(text, ty, arena),
            // The way to a key inside an object led through something that is no object.
            (Self::Json(ty), _) => (*ty == Type::Json).then_some(Value::NULL),
            (Self::Declared(_), Kind::Int) => Some(Value::NULL),
            (Self::Declared(ty), Kind::Json) => declared_json(text, ty, spelling, arena),
            (Self::Declared(Type::Json | Type::List(_)), _) if spelling.is_null(text) => Some(Value::NULL),
            (Self::Declared(ty @ (Type::Json | Type::List(_))), _) => {
                json::validate(text).then(|| json::fit(text.trim_ascii(), ty, arena))?
            }
            (Self::Declared(ty), _) => spelling.read_declared(text, ty),
        }
    }
}

/// A declared type also takes a string that spells its value, and text takes anything.
fn declared_json<'a>(raw: &'a str, ty: &Type, spelling: &Spelling, arena: &'a Arena) -> Option<Value<'a>> {
    json::fit(raw, ty, arena).or_else(|| {
        spelling.read_declared(if raw.starts_with('"') { json::string_content(raw, arena) } else { raw }, ty)
    })
}

struct Job<'a, 'j> {
    converter: &'j Converter,
    values: &'j mut [Value<'a>],
    chunk: &'a [u8],
    spelling: &'j Spelling,
    arena: &'a Arena,
}

impl<'a> Job<'a, '_> {
    /// Tries `quick` on each value's text and its range in the chunk, and else the plain conversion.
    /// The range of text that lies elsewhere, or of no text, starts past the chunk's end.
    #[inline(always)]
    fn each(self, quick: impl Fn(&'a str, usize, usize) -> Option<Value<'a>>) -> Option<usize> {
        for (row, value) in self.values.iter_mut().enumerate() {
            let text = value.as_str();
            let start = text.as_ptr().addr().wrapping_sub(self.chunk.as_ptr().addr()).min(self.chunk.len());
            *value = match quick(text, start, start + text.len()) {
                Some(converted) => converted,
                None => match self.converter.plain(*value, self.spelling, self.arena) {
                    Some(converted) => converted,
                    None => return Some(row),
                },
            };
        }
        None
    }

    /// The same for numbers, of which `quick` is given the start and the length.
    #[inline(always)]
    fn numbers(self, quick: impl Fn(usize, usize) -> Option<Value<'a>>) -> Option<usize> {
        let (origin, mut done) = (self.chunk.as_ptr().addr(), 0);
        loop {
            // With no call in this loop, its constants stay in registers.
            while let Some(value) = self.values.get_mut(done) {
                // A value that is not text has no length, and text that is not in the chunk lies out of its range.
                let start = (value.word() as usize).wrapping_sub(origin);
                let Some(number) = quick(start, (value.meta() >> Value::LENGTH_SHIFT) as usize) else { break };
                (*value, done) = (number, done + 1);
            }
            let value = self.values.get_mut(done)?;
            let Some(converted) = self.converter.plain(*value, self.spelling, self.arena) else { return Some(done) };
            (*value, done) = (converted, done + 1);
        }
    }

    #[inline(always)]
    fn ints<B: Block>(self) -> Option<usize> {
        let chunk = self.chunk;
        self.numbers(
            #[inline(always)]
            |start, length| Some(Value::int(decimal::int::<B>(chunk, start, length)?)),
        )
    }

    #[inline(always)]
    fn floats<B: Block>(self, point: u8) -> Option<usize> {
        let chunk = self.chunk;
        self.numbers(
            #[inline(always)]
            |start, length| {
                Some(Value::from_word(Kind::Float, decimal::float::<B>(chunk, start, length, point)?.to_bits()))
            },
        )
    }
}

impl Kernel for Job<'_, '_> {
    type Output = Option<usize>;

    #[inline(always)]
    fn run<B: Block>(self) -> Option<usize> {
        use Converter::{Declared, Json, Text};
        let (chunk, spelling) = (self.chunk, self.spelling);
        let is_json = |values: &[Value<'_>]| values.iter().any(|value| value.kind() == Kind::Json);
        match self.converter {
            Converter::None => None,
            _ if !spelling.nulls.is_empty() => self.each(|_, _, _| None),
            Text(Reading::Int) | Json(Type::Int) | Declared(Type::Int) => self.ints::<B>(),
            &Text(Reading::Float(point)) => self.floats::<B>(point),
            Json(Type::Float) => self.floats::<B>(b'.'),
            Declared(Type::Float) if spelling.allows_point(b'.') => self.floats::<B>(b'.'),
            Text(Reading::Text) | Declared(Type::Text)
                if matches!(self.converter, Text(_)) || !is_json(self.values) =>
            {
                let empty = Value::text("").meta();
                if self.values.iter().fold(false, |found, value| found | (value.meta() == empty)) {
                    self.values.iter_mut().filter(|value| value.meta() == empty).for_each(|value| *value = Value::NULL);
                }
                None
            }
            Text(Reading::Date(_)) if spelling.date_format.is_none() => {
                self.each(|text, _, _| moment::iso_date(text.as_bytes()).map(Value::date))
            }
            Text(Reading::Time(_)) if spelling.date_format.is_none() => self.each(|text, _, _| {
                let local = || moment::iso_local(text.as_bytes())?.instant(&spelling.zone);
                moment::rfc3339(text.as_bytes()).or_else(local).map(Value::time)
            }),
            Json(Type::Text) => self.each(|raw, start, end| {
                let is_plain = chunk.get(start) == Some(&b'"') && simd::find_json_special(chunk, start + 1) + 1 == end;
                is_plain.then(|| Value::text(&raw[1..raw.len() - 1]))
            }),
            Json(Type::Time) => self.each(|raw, _, _| {
                moment::rfc3339(raw.strip_prefix('"')?.strip_suffix('"')?.as_bytes()).map(Value::time)
            }),
            _ => self.each(|_, _, _| None),
        }
    }
}
