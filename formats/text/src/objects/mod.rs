//! `jsonl` and `json`: objects, of which every byte is checked and only the keys asked for are kept.

mod keys;
mod not_finite;
mod repeats;
mod stencil;
mod strings;

use keys::Node;
use mrql_input::options::{self, OptionGroups, Options};
use mrql_input::{
    Framing, InputFormat, Nature, Parser, Reason, Rows, Scan, Setup, TextFormat, most_lines,
};
use mrql_schema::typing::{Keys, Known};
use mrql_schema::{Error, Format};
use mrql_storage::ELEMENT_END;
use mrql_values::json::scan::skip_space;
use mrql_values::simd::{Vector, VectorLoop};
use mrql_values::text::excerpt;
use mrql_values::{Level, json};
use stencil::{GROUP, Stencil};
use strings::ReadStrings;

pub const JSONL: Format = Format("jsonl");

pub struct Jsonl;

impl InputFormat for Jsonl {
    fn name(&self) -> Format {
        JSONL
    }

    fn extensions(&self) -> &[&str] {
        &["jsonl", "ndjson"]
    }

    fn options(&self) -> OptionGroups {
        &[
            options::TEXT,
            &[&options::TYPES, &options::DECIMAL, &options::DATE_FORMAT],
        ]
    }

    fn keys(&self) -> Keys {
        Keys::Json
    }

    fn recognises(&self, head: &str) -> bool {
        !starts_array(head)
            && most_lines(head, |line| {
                let is_valid_with_nulls =
                    || not_finite::as_json(line).is_some_and(|it| json::validate(&it));
                line.starts_with('{') && (json::validate(line) || is_valid_with_nulls())
            })
    }

    fn columns(&self, _: &mut Setup) -> Result<Vec<Known>, Error> {
        Ok(Vec::new())
    }

    fn has_usual_keys(&self) -> bool {
        true
    }
}

impl TextFormat for Jsonl {
    fn parser(&self, scan: &Scan) -> Box<dyn Parser> {
        Box::new(Objects::new(scan, b'\n'))
    }

    fn may_be_standard_error(&self, record: &str) -> bool {
        !record.starts_with('{')
    }
}

pub const JSON: Format = Format("json");

pub struct Json;

impl InputFormat for Json {
    fn name(&self) -> Format {
        JSON
    }

    fn extensions(&self) -> &[&str] {
        &["json"]
    }

    fn options(&self) -> OptionGroups {
        Jsonl.options()
    }

    fn nature(&self) -> Nature {
        Nature::Table
    }

    fn keys(&self) -> Keys {
        Keys::Json
    }

    fn recognises(&self, head: &str) -> bool {
        starts_array(head)
            || head
                .lines()
                .next()
                .is_some_and(|line| line.trim_ascii() == "{")
    }

    fn columns(&self, _: &mut Setup) -> Result<Vec<Known>, Error> {
        Ok(Vec::new())
    }
}

impl TextFormat for Json {
    fn parser(&self, scan: &Scan) -> Box<dyn Parser> {
        Box::new(Objects::new(scan, ELEMENT_END))
    }

    fn framing(&self, _: &Options) -> Framing {
        Framing::Elements
    }

    fn has_lines(&self) -> bool {
        false
    }
}

fn starts_array(head: &str) -> bool {
    let inside = head
        .trim_ascii_start()
        .strip_prefix('[')
        .map(str::trim_ascii);
    inside.is_some_and(|inside| inside.starts_with('{') || inside == "]")
}

/// A record that fits no stencil has been held against all, so they must be few.
const MOST_STENCILS: usize = 8;
/// A stencil is kept while it fits one record in so many.
const RAREST: usize = 64;
/// Making a stencil costs as much as reading a dozen records.
const NEW_STENCILS_IN_A_BATCH: usize = 2;

struct Objects {
    root: Node,
    /// The byte that ends a record.
    end: u8,
    level: Option<Level>,
    /// The most used first.
    stencils: Vec<Stencil>,
    /// The slots that are filled from inside objects.
    nested: Vec<usize>,
    quotes: Vec<u32>,
}

impl Objects {
    fn new(scan: &Scan, end: u8) -> Self {
        let nested = scan
            .first_slots()
            .into_iter()
            .filter(|&slot| !scan.fields[slot].path.is_empty())
            .collect();
        Self {
            root: Node::root(scan),
            end,
            level: scan.level,
            stencils: Vec::new(),
            nested,
            quotes: Vec::new(),
        }
    }

    /// Reads a record that fits no stencil, and makes one of it if there is `room` for more.
    #[inline(never)]
    fn read(&mut self, rows: &mut Rows<'_>, start: usize, end: usize, room: &mut usize) {
        let (bytes, strays) = (rows.text.as_bytes(), rows.strays.len());
        if let Some(level) = self.level.filter(|_| *room == 0) {
            let strings = ReadStrings {
                root: &mut self.root,
                rows,
                record: start..end,
                quotes: &mut self.quotes,
            };
            if level.run(strings).is_some() {
                return rows.close(end + 1, Ok(()));
            }
        }
        // Reading may run past the record's end, which keeps every load wide; such a record is bad.
        let read = if bytes[start] == b'{' {
            self.root.read(rows, start, 0)
        } else {
            None
        };
        if read.is_none_or(|at| skip_space(&bytes[..end], at) != end) {
            let record = &rows.text[start..end];
            rows.strays.truncate(strays);
            let is_read = not_finite::as_json(record).is_some_and(|it| self.read_copy(rows, &it));
            return rows.close(end + 1, if is_read { Ok(()) } else { Err(flaw(record)) });
        }
        if *room > 0 && rows.strays.len() == strays {
            *room -= 1;
            let mut stencil = Stencil::of(rows, start, end, &self.nested);
            if self.root.lacks_watched_object(&rows.text[start..end]) {
                stencil = stencil.map(Stencil::refusing_objects);
            }
            self.stencils.extend(stencil);
        }
        rows.close(end + 1, Ok(()));
    }

    /// Reads `record` in the place of the one in the chunk, and says whether it is an object.
    #[cold]
    fn read_copy(&mut self, rows: &mut Rows<'_>, record: &str) -> bool {
        let chunk = std::mem::replace(&mut rows.text, rows.arena.alloc_str(record));
        let end = record
            .starts_with('{')
            .then(|| self.root.read(rows, 0, 0))
            .flatten();
        rows.text = chunk;
        end.is_some_and(|end| record[end..].trim_ascii().is_empty())
    }
}

impl Parser for Objects {
    fn parse(&mut self, rows: &mut Rows<'_>) {
        let room = self.level.map_or(0, |_| {
            NEW_STENCILS_IN_A_BATCH.min(MOST_STENCILS - self.stencils.len())
        });
        self.level.unwrap_or(Level::Portable).run(Fill {
            objects: self,
            rows,
            room,
        });
        self.stencils
            .sort_by_key(|stencil| std::cmp::Reverse(stencil.uses));
        self.stencils
            .retain_mut(|stencil| std::mem::take(&mut stencil.uses) >= rows.count / RAREST);
    }
}

struct Fill<'r, 'a> {
    objects: &'r mut Objects,
    rows: &'r mut Rows<'a>,
    /// For new stencils.
    room: usize,
}

impl VectorLoop for Fill<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn run<B: Vector>(self) {
        let Self {
            objects,
            rows,
            mut room,
        } = self;
        let bytes = rows.text.as_bytes();
        let (mut starts, mut ends) = ([0; GROUP], [0; GROUP]);
        while rows.wants_more() {
            let (mut at, mut count) = (rows.at, 0);
            while at < bytes.len() && count < GROUP.min(rows.room() - rows.count) {
                let end = B::find(bytes, at, objects.end).unwrap_or(bytes.len() - 1);
                (starts[count], ends[count]) = (skip_space(&bytes[..end], at) as u32, end as u32);
                (at, count) = (end + 1, count + 1);
            }
            let (mut left, mut fitting) = (u64::MAX >> (GROUP - count), [0; MOST_STENCILS]);
            for (stencil, fitting) in objects.stencils.iter_mut().zip(&mut fitting) {
                *fitting = stencil.fit::<B>(bytes, &starts, &ends, left);
                left &= !*fitting;
            }
            for record in 0..count {
                let (start, end) = (starts[record] as usize, ends[record] as usize);
                if objects.end == ELEMENT_END {
                    rows.at = start;
                }
                if let Some(stencil) = fitting
                    .iter()
                    .position(|fitting| fitting >> record & 1 == 1)
                {
                    objects.stencils[stencil].fill(record, rows);
                    rows.close(end + 1, Ok(()));
                } else if start < end {
                    objects.read(rows, start, end, &mut room);
                }
                rows.at = end + 1;
            }
        }
    }
}

#[cold]
fn flaw(record: &str) -> Reason {
    let finite = not_finite::as_json(record);
    let valid = Some(finite.as_deref().unwrap_or(record)).filter(|it| json::validate(it));
    Reason::from(match record.as_bytes()[0] {
        b'{' if let Some(key) = valid.and_then(repeats::anywhere) => {
            return format!("a JSON object has the key \"{}\" twice", excerpt(&key)).into();
        }
        b'{' if serde_json::from_str::<serde::de::IgnoredAny>(record).is_ok() => {
            "JSON is nested more than 128 deep"
        }
        b'{' if !record.trim_ascii_end().ends_with('}') => "a JSON object is never closed",
        b'{' => "not valid JSON",
        _ => "not a JSON object",
    })
}
