//! Turns what a parser gives into values of the column's type, a column of a batch at a time.

use super::repeated_hour::is_record_time;
use crate::{Field, Scan};
use mrql_input::{Rows, Spans};
use mrql_schema::Content;
use mrql_schema::typing::{Reading, Spelling, Typing};
use mrql_values::simd::{self, Vector, VectorLoop};
use mrql_values::text::groups::{
    self, AlikeMoments, DATE_WORDS, GroupReader, ShortInts, TIME_WORDS,
};
use mrql_values::text::meaning::Meaning;
use mrql_values::text::number_style::NumberStyle;
use mrql_values::text::quick::{self, Fractions};
use mrql_values::text::stamp::DateOrder;
use mrql_values::text::{moment, width};
use mrql_values::{
    Arena, Array, Decimal, DecimalType, Kind, Slots, TextView, Type, Value, bitmap, json,
};

/// For values that are read one by one.
const NO_GROUPS: Option<ShortInts> = None;
/// So many rows of a batch are tried as the example that its dates or times are like.
const MOST_EXAMPLES: usize = 4;

/// How one field of a scan gets its values.
pub(crate) enum Converter {
    /// The parser's values are final.
    None,
    Text(Reading),
    Json(Type),
    /// Text or JSON strings that spell numbers or dates.
    Meaning(Box<Meaning>),
    /// JSON arrays whose elements have such strings under these keys. It only checks them, and gives nulls.
    ElementCheck(Vec<String>, Box<Meaning>),
    Declared(Type),
    DeclaredDigits(DecimalType),
}

impl Converter {
    pub fn new(scan: &Scan, field: &Field) -> Self {
        if let Some(path) = field.path_of_meaning() {
            let known = scan.known(&field.column);
            let meaning = known.and_then(|known| known.meaning(&path, &scan.options.spelling));
            let meaning = Box::new(meaning.expect("the schema has said so"));
            return match &field.content {
                Content::ElementCheck(keys) => Self::ElementCheck(keys.clone(), meaning),
                _ => Self::Meaning(meaning),
            };
        }
        match scan
            .typing(&field.column)
            .unwrap_or(&Typing::unseen(scan.keys))
        {
            Typing::Fixed(_) | Typing::Computed(..) => Self::None,
            Typing::Text(guess) => Self::Text(guess.reading()),
            Typing::Json(..) if field.ty == Type::Float && scan.is_declared_float(field) => {
                Self::Declared(Type::Float)
            }
            Typing::Json(..) => Self::Json(field.ty.clone()),
            Typing::Declared(ty) => Self::Declared(ty.clone()),
            Typing::DeclaredDigits(ty) => Self::DeclaredDigits(*ty),
        }
    }

    /// The column of `slot`, or else the first row that does not fit.
    pub fn convert<'a>(
        &self,
        rows: &Rows<'a>,
        slot: usize,
        scan: &Scan,
    ) -> Result<Array<'a>, usize> {
        match rows.spans(slot) {
            Some(spans) => self.convert_raw(spans, rows, slot, scan),
            None => self.convert_raw(
                Values {
                    values: rows.column(slot),
                    origin: rows.text.as_ptr().addr(),
                },
                rows,
                slot,
                scan,
            ),
        }
    }

    fn convert_raw<'a>(
        &self,
        raw: impl Raw<'a>,
        rows: &Rows<'a>,
        slot: usize,
        scan: &Scan,
    ) -> Result<Array<'a>, usize> {
        let kind = match self {
            Self::Meaning(meaning) => meaning.ty().kind(),
            _ => scan.fields[slot].ty.kind(),
        };
        let job = Conversion {
            converter: self,
            raw,
            rows: rows.count,
            kind,
            chunk: rows.text.as_bytes(),
            spelling: &scan.options.spelling,
            records: (matches!(kind, Kind::Time | Kind::NanoTime)
                && is_record_time(scan, &scan.fields[slot]))
            .then_some(rows),
            arena: rows.arena,
        };
        match scan.level {
            Some(level) => level.run(job),
            None => job.each(|_| None),
        }
    }

    /// Whether every field fits, and is its own text unless it is empty. Then only wanted rows need converting.
    pub fn keeps_text(&self, scan: &Scan) -> bool {
        matches!(self, Self::Text(Reading::Text) | Self::Declared(Type::Text))
            && scan.options.spelling.nulls.is_empty()
    }

    /// The style of the plain numbers that it reads, if they are not all whole.
    fn number_style(&self, spelling: &Spelling) -> Option<NumberStyle> {
        let ty = match self {
            Self::Text(Reading::Number(style)) => return Some(*style),
            Self::Json(ty) => ty,
            Self::Declared(ty) if spelling.allows_point(b'.') => ty,
            _ => return None,
        };
        matches!(ty, Type::Float | Type::Decimal(_)).then(|| NumberStyle::lenient(ty.as_decimal()))
    }

    /// Whether it would read `raw` as a local time that the clocks show twice or never.
    pub fn is_at_clock_change(&self, raw: Value<'_>, spelling: &Spelling) -> bool {
        let order = match self {
            Self::Text(reading) if let Some(order) = reading.of_times() => order,
            Self::Meaning(meaning) if let Some(order) = meaning.reading.of_times() => order,
            Self::Declared(ty) if ty.is_time() => None,
            _ => return false,
        };
        matches!(raw.kind(), Kind::Text | Kind::Json)
            && spelling.is_at_clock_change(raw.as_str().trim_matches('"'), order)
    }

    /// The complete conversion, which the quick ones must agree with.
    #[inline(never)]
    fn plain<'a>(
        &self,
        raw: Value<'a>,
        spelling: &Spelling,
        arena: &'a Arena,
    ) -> Option<Value<'a>> {
        let text = raw.as_str();
        match (self, raw.kind()) {
            (Self::None, _) | (_, Kind::Null) => Some(raw),
            (Self::Text(reading), _) => spelling.read(text, *reading, arena),
            (Self::Meaning(meaning), Kind::Json) => {
                meaning_of(json::fit(text, &Type::Text, arena)?, meaning, arena)
            }
            (Self::Meaning(meaning), _) => meaning_of(raw, meaning, arena),
            (Self::ElementCheck(keys, meaning), kind) => {
                (kind != Kind::Json || all_fit(text, keys, meaning, arena)).then_some(Value::NULL)
            }
            (Self::Json(Type::Float), Kind::Json) if width::is_long(text) => None,
            (Self::Json(ty), Kind::Json) => json::fit(text, ty, arena),
            // The way to a key inside an object led through something that is no object.
            (Self::Json(ty), _) => (*ty == Type::Json).then_some(Value::NULL),
            (Self::Declared(_) | Self::DeclaredDigits(_), Kind::Int) => Some(Value::NULL),
            (Self::DeclaredDigits(_), Kind::Json) if text == "null" => Some(Value::NULL),
            (Self::DeclaredDigits(ty), Kind::Json) if text.starts_with('"') => {
                spelling.read_decimal(json::string_content(text, arena), *ty, arena)
            }
            (Self::DeclaredDigits(ty), Kind::Json) => {
                Decimal::parse(text)?.value_within(*ty, arena)
            }
            (Self::DeclaredDigits(ty), _) => spelling.read_decimal(text, *ty, arena),
            (Self::Declared(ty), Kind::Json) => declared_json(text, ty, spelling, arena),
            (Self::Declared(Type::Json | Type::List(_)), _) if spelling.is_null(text) => {
                Some(Value::NULL)
            }
            (Self::Declared(ty @ (Type::Json | Type::List(_))), _) => {
                json::validate(text).then(|| json::fit(text.trim_ascii(), ty, arena))?
            }
            (Self::Declared(ty), _) => spelling.read_declared(text, ty, arena),
        }
    }
}

/// What `text` spells, or null for a value of another kind. It is `None` if `meaning` has to change for it.
#[inline]
fn meaning_of<'a>(text: Value<'a>, meaning: &Meaning, arena: &'a Arena) -> Option<Value<'a>> {
    if text.is_null() {
        return Some(text);
    }
    let excepted = || meaning.excepts(text.as_str()).then_some(Value::NULL);
    meaning.read(text.as_str(), arena).or_else(excepted)
}

/// Whether `meaning` holds for each text under `keys` in the JSON value `raw`, through arrays at any depth.
/// The field of the value itself checks its shape.
fn all_fit(raw: &str, keys: &[String], meaning: &Meaning, arena: &Arena) -> bool {
    match keys {
        _ if raw.starts_with('[') => {
            json::elements(raw).all(|element| all_fit(element, keys, meaning, arena))
        }
        [key, rest @ ..] => {
            json::field(raw, key).is_none_or(|inner| all_fit(inner, rest, meaning, arena))
        }
        [] => json::fit(raw, &Type::Text, arena)
            .is_none_or(|text| meaning_of(text, meaning, arena).is_some()),
    }
}

/// The column of `kind` of what a format gives for each of `rows`, or else the first row and the time that its unit lacks.
#[inline(always)]
pub(super) fn in_unit<'a>(
    kind: Kind,
    rows: usize,
    arena: &'a Arena,
    value: impl Fn(usize) -> Value<'a>,
) -> Result<Array<'a>, (usize, Value<'a>)> {
    Array::try_from_fn(
        kind,
        rows,
        arena,
        #[inline(always)]
        |row| {
            let value = value(row);
            value.in_unit_of(kind).ok_or((row, value))
        },
    )
}

/// A declared type also takes a string that spells its value, and text takes anything.
fn declared_json<'a>(
    raw: &'a str,
    ty: &Type,
    spelling: &Spelling,
    arena: &'a Arena,
) -> Option<Value<'a>> {
    json::fit(raw, ty, arena).or_else(|| {
        spelling.read_declared(
            if raw.starts_with('"') {
                json::string_content(raw, arena)
            } else {
                raw
            },
            ty,
            arena,
        )
    })
}

/// A column as a parser gives it.
trait Raw<'a>: Copy {
    fn value(self, row: usize) -> Value<'a>;

    /// Gives where the text of a row starts in the chunk, and its length. Anything else is empty, or starts past the chunk.
    fn spans(self) -> impl Fn(usize) -> (usize, usize);
}

#[derive(Clone, Copy)]
struct Values<'r, 'a> {
    values: &'r [Value<'a>],
    /// The address of the chunk.
    origin: usize,
}

impl<'a> Raw<'a> for Values<'_, 'a> {
    #[inline(always)]
    fn value(self, row: usize) -> Value<'a> {
        self.values[row]
    }

    #[inline(always)]
    fn spans(self) -> impl Fn(usize) -> (usize, usize) {
        let Self { values, origin } = self;
        #[inline(always)]
        move |row| {
            let value: Value<'_> = values[row];
            (
                (value.word() as usize).wrapping_sub(origin),
                (value.meta() >> Value::LENGTH_SHIFT) as usize,
            )
        }
    }
}

impl<'a> Raw<'a> for Spans<'_, 'a> {
    #[inline(always)]
    fn value(self, row: usize) -> Value<'a> {
        Value::text(self.text(row))
    }

    #[inline(always)]
    fn spans(self) -> impl Fn(usize) -> (usize, usize) {
        self.finder()
    }
}

/// A column of `texts`, of which the empty ones are null.
#[inline(always)]
pub(super) fn text_column<'a>(
    texts: impl ExactSizeIterator<Item = &'a str>,
    arena: &'a Arena,
) -> Array<'a> {
    let mut shortest = usize::MAX;
    let views = &*arena.alloc_slice_fill_iter(texts.map(|text| {
        shortest = shortest.min(text.len());
        TextView::new(text)
    }));
    let validity = (shortest == 0)
        .then(|| bitmap::from_fn(views.len(), arena, |row| !views[row].as_str().is_empty()));
    Array::new(Kind::Text, Slots::Texts(views), validity.flatten())
}

struct Conversion<'a, 'j, R> {
    converter: &'j Converter,
    raw: R,
    rows: usize,
    kind: Kind,
    chunk: &'a [u8],
    spelling: &'j Spelling,
    /// The records of a log, if the column has their own time.
    records: Option<&'j Rows<'a>>,
    arena: &'a Arena,
}

impl<'a, R: Raw<'a>> Conversion<'a, '_, R> {
    fn plain(&self, row: usize) -> Result<Value<'a>, usize> {
        let raw = self.raw.value(row);
        // For any other time, no order tells the two hours of a clock change apart.
        if self.records.is_none() && self.converter.is_at_clock_change(raw, self.spelling) {
            return Err(row);
        }
        let value = self
            .converter
            .plain(raw, self.spelling, self.arena)
            .and_then(|value| value.in_unit_of(self.kind))
            .ok_or(row)?;
        if let Some(records) = self.records {
            records.note_clock_change(row);
        }
        Ok(value)
    }

    /// Tries `quick` on each row, and else the plain conversion.
    #[inline(always)]
    fn each(self, quick: impl Fn(usize) -> Option<Value<'a>>) -> Result<Array<'a>, usize> {
        Array::try_from_fn(
            self.kind,
            self.rows,
            self.arena,
            #[inline(always)]
            |row| quick(row).map_or_else(|| self.plain(row), Ok),
        )
    }

    /// The same for values of one word, of which `quick` is given the start and the length in the chunk.
    /// It gets only the rows that `reader` leaves.
    #[inline(always)]
    fn words<const WORDS: usize>(
        self,
        reader: Option<impl GroupReader<WORDS>>,
        quick: impl Fn(usize, usize) -> Option<u64>,
    ) -> Result<Array<'a>, usize> {
        let (words, validity) = self.fill_words(
            reader,
            #[inline(always)]
            |_, start, length| quick(start, length),
        )?;
        Ok(Array::new(self.kind, Slots::Words(words), validity))
    }

    /// The parts of that column. Here `quick` is given the row too.
    #[inline(always)]
    fn fill_words<const WORDS: usize>(
        &self,
        reader: Option<impl GroupReader<WORDS>>,
        mut quick: impl FnMut(usize, usize, usize) -> Option<u64>,
    ) -> Result<(&'a mut [u64], Option<&'a [u8]>), usize> {
        let words = self.arena.alloc_slice_fill_copy(self.rows, 0);
        let (span, unread) = (
            self.raw.spans(),
            self.arena.alloc_slice_fill_copy(self.rows, 0),
        );
        let count = match reader {
            Some(reader) => reader.fill(self.chunk, &span, words, unread),
            None => groups::list_rows(0..self.rows, unread),
        };
        // With no call in this loop, its constants stay in registers.
        let mut left = 0;
        for at in 0..count {
            let row = unread[at] as usize;
            let (start, length) = span(row);
            match quick(row, start, length) {
                Some(word) => words[row] = word,
                None => (unread[left], left) = (row as u32, left + 1),
            }
        }
        let mut validity = None;
        for row in unread[..left].iter().map(|row| *row as usize) {
            let is_empty = matches!(self.converter, Converter::Text(_))
                && matches!(self.raw.value(row), raw if raw.kind() == Kind::Text && raw.as_str().is_empty());
            let value = if is_empty {
                Value::NULL
            } else {
                self.plain(row)?
            };
            words[row] = value.word();
            if value.is_null() {
                bitmap::clear(
                    validity.get_or_insert_with(|| bitmap::full(self.rows, self.arena)),
                    row,
                );
            }
        }
        Ok((words, validity.map(|bits: &mut [u8]| &*bits)))
    }

    #[inline(always)]
    fn ints<B: Vector>(self) -> Result<Array<'a>, usize> {
        let chunk = self.chunk;
        self.words(
            Some(ShortInts),
            #[inline(always)]
            |start, length| Some(quick::int::<B>(chunk, start, length)? as u64),
        )
    }

    #[inline(always)]
    fn numbers<B: Vector>(self, style: NumberStyle) -> Result<Array<'a>, usize> {
        let (chunk, fractions) = (self.chunk, Fractions::new(style));
        match style.decimals {
            None => self.floats::<B>(&fractions),
            Some(ty) if ty.is_wide => self.each(|_| None),
            Some(ty) => self.words(
                fractions.short(ty.places),
                #[inline(always)]
                |start, length| Some(fractions.units::<B>(chunk, start, length)? as u64),
            ),
        }
    }

    #[inline(always)]
    fn floats<B: Vector>(self, fractions: &Fractions) -> Result<Array<'a>, usize> {
        let (chunk, scales) = (self.chunk, self.arena.alloc_slice_fill_copy(self.rows, 1.0));
        let (words, validity) = self.fill_words(
            NO_GROUPS,
            #[inline(always)]
            |row, start, length| {
                let whole;
                (whole, scales[row]) = fractions.ratio::<B>(chunk, start, length)?;
                Some(whole.to_bits())
            },
        )?;
        // In a loop of its own, one instruction divides several.
        words
            .iter_mut()
            .zip(&*scales)
            .for_each(|(word, scale)| *word = (f64::from_bits(*word) / scale).to_bits());
        Ok(Array::new(self.kind, Slots::Words(words), validity))
    }

    /// Dates or times, of which `quick` is given the bytes. Those like the first are read in groups, if `has_one_offset`
    /// says of that one that its offset from UTC holds for any date.
    #[inline(always)]
    fn moments<const WORDS: usize>(
        self,
        order: Option<DateOrder>,
        has_one_offset: impl Fn(&[u8]) -> bool,
        quick: impl Fn(&[u8]) -> Option<Value<'static>>,
    ) -> Result<Array<'a>, usize> {
        let (chunk, kind) = (self.chunk, self.kind);
        let field = |start: usize, length: usize| chunk.get(start..)?.get(..length);
        let reader_like = |row: usize| {
            let (start, length) = self.raw.spans()(row);
            let example = field(start, length).filter(|it| has_one_offset(it))?;
            let value = quick(example).filter(|it| it.kind() == kind && kind != Kind::NanoTime)?;
            AlikeMoments::<WORDS>::new(example, order, value.word())
        };
        let reader = (0..self.rows.min(MOST_EXAMPLES)).find_map(reader_like);
        self.words(
            reader,
            #[inline(always)]
            |start, length| Some(quick(field(start, length)?)?.in_unit_of(kind)?.word()),
        )
    }
}

impl<'a, R: Raw<'a>> VectorLoop for Conversion<'a, '_, R> {
    type Output = Result<Array<'a>, usize>;

    #[inline(always)]
    fn run<B: Vector>(self) -> Self::Output {
        use Converter::{Declared, Json, Text};
        let (chunk, spelling, raw, rows) = (self.chunk, self.spelling, self.raw, 0..self.rows);
        let is_json = || rows.clone().any(|row| raw.value(row).kind() == Kind::Json);
        match self.converter {
            Converter::None if matches!(self.kind, Kind::Time | Kind::NanoTime) => {
                in_unit(self.kind, self.rows, self.arena, |row| raw.value(row))
                    .map_err(|(row, _)| row)
            }
            Converter::None => Ok(Array::from_fn(self.kind, self.rows, self.arena, |row| {
                raw.value(row)
            })),
            _ if !spelling.nulls.is_empty() => self.each(|_| None),
            Text(Reading::Int) | Json(Type::Int) | Declared(Type::Int) => self.ints::<B>(),
            _ if let Some(style) = self.converter.number_style(spelling) => {
                self.numbers::<B>(style)
            }
            Text(Reading::Text) | Declared(Type::Text)
                if matches!(self.converter, Text(_)) || !is_json() =>
            {
                Ok(text_column(
                    rows.map(|row| raw.value(row).as_str()),
                    self.arena,
                ))
            }
            &Text(Reading::Date(order)) if spelling.date_format.is_none() => self
                .moments::<DATE_WORDS>(
                    order,
                    |_| true,
                    #[inline(always)]
                    |text| {
                        let reordered = || moment::with_year_first(text, order, moment::iso_date);
                        moment::iso_date(text).or_else(reordered).map(Value::date)
                    },
                ),
            &Text(Reading::Time(order) | Reading::NanoTime(order))
                if spelling.date_format.is_none() =>
            {
                let has_one_offset = |text: &[u8]| {
                    spelling.zone.to_fixed_offset().is_ok() || moment::rfc3339(text).is_some()
                };
                self.moments::<TIME_WORDS>(order, has_one_offset, |text| {
                    moment::rfc3339(text).or_else(|| {
                        let reordered = || moment::with_year_first(text, order, moment::iso_local);
                        let local = moment::iso_local(text).or_else(reordered)?;
                        local.only_instant(&spelling.zone).map(Value::time)
                    })
                })
            }
            Json(Type::Text) => self.each(|row| {
                let ((start, length), quoted) = (raw.spans()(row), raw.value(row).as_str());
                let is_plain = quoted.starts_with('"')
                    && start < chunk.len()
                    && simd::find_json_special(chunk, start + 1) + 1 == start + length;
                is_plain.then(|| Value::text(&quoted[1..quoted.len() - 1]))
            }),
            Json(Type::Time | Type::NanoTime) => {
                let kind = self.kind;
                self.words(NO_GROUPS, |start, length| {
                    let quoted = chunk.get(start..)?.get(..length)?;
                    let time = moment::rfc3339(quoted.strip_prefix(b"\"")?.strip_suffix(b"\"")?)?;
                    Some(time.in_unit_of(kind)?.word())
                })
            }
            _ => self.each(|_| None),
        }
    }
}
