//! `applog`: any log whose records begin with a time, in layouts that are learnt from the start of each file.

mod order;
mod parser;
mod time;

use super::envelope;
use super::year::{TimeOfYear, YEAR, assumed_day, note_first_time};
use crate::record_layout::{Date, RecordLayout, RecordLayouts, without_colour};
use mrql_input::options::{self, OptionGroups, Options};
use mrql_input::{Framing, InputFormat, Parser, Scan, Setup, TextFormat};
use mrql_schema::typing::Known;
use mrql_schema::{Caveat, Error, Format};
use mrql_storage::{InputFile, Portion, fetching_ahead};
use mrql_values::Type;
use serde::Deserialize;
use serde::Serialize;
use std::sync::Arc;

/// How many lines are learnt from: first a few, and then more if a banner or a stack trace has filled those.
pub const SAMPLE_LINES: [usize; 2] = [3, 1000];

pub const APPLOG: Format = Format("applog");

pub struct Applog;

impl InputFormat for Applog {
    fn name(&self) -> Format {
        APPLOG
    }

    fn options(&self) -> OptionGroups {
        &[options::TEXT, &[&YEAR, &options::DATE_FORMAT]]
    }

    /// Its `date_format:` is that of the records' times, and need not have a year.
    fn prepare(&self, options: &mut Options) {
        let format = options.spelling.date_format.take();
        options
            .notes
            .set::<StampFormat>(format.map(StampFormat).map(Arc::new));
    }

    fn recognises(&self, head: &str) -> bool {
        !RecordLayouts::learn(head, None).0.is_empty()
    }

    fn is_general(&self) -> bool {
        true
    }

    fn columns(&self, Setup { options, files, .. }: &mut Setup) -> Result<Vec<Known>, Error> {
        let declared = stamp_format(options).map(order::of_format).transpose()?;
        let mut all = Vec::new();
        let mut has_text = None;
        for (at, file) in fetching_ahead(files, Portion::Start).enumerate() {
            let (mut layouts, sample) = learn(file, options)?;
            declared.inspect(|declared| order::declare(&mut layouts, *declared));
            has_text = has_text.or((!sample.trim_ascii().is_empty()).then_some(at));
            all.push(layouts);
        }
        if let Some(at) = has_text.filter(|_| all.iter().all(|layouts| layouts.0.is_empty())) {
            let advice = r#"give `date_format:`, or a pattern, as in `regex(pattern: r"(?<time>\S+) (?<message>.*)")`"#;
            return Err(Error::in_file(
                &files[at].name,
                format!("its first lines do not begin with a time; {advice}"),
            ));
        }
        order::settle(&mut all, files, options)?;
        let has_levels = has_text.is_none()
            || all
                .iter()
                .flat_map(|layouts| &layouts.0)
                .any(|layout| layout.has_level());
        for (file, layouts) in files.iter_mut().zip(all) {
            if YEAR.of(options).is_some() {
                let first = first_time_of_year(&learn(file, options)?.1, &layouts);
                note_first_time(file, first);
            }
            file.notes.set(Arc::new(layouts.with_fallbacks()));
        }
        let text = |name| Known::fixed(name, Type::Text);
        Ok(vec![
            Known::fixed("time", Type::Time),
            text("level").with_caveat(if has_levels {
                Caveat::Level
            } else {
                Caveat::NoValue
            }),
            text("message"),
            text("line").hide(),
        ])
    }

    fn check(&self, scan: &Scan) -> Result<(), Error> {
        order::refuse_open_order(scan)
    }

    fn layouts<'f>(&self, files: &'f [InputFile]) -> Vec<&'f str> {
        let learnt = files
            .iter()
            .filter_map(|file| file.notes.get::<RecordLayouts>());
        let mut distinct: Vec<&RecordLayout> = Vec::new();
        for layout in learnt.flat_map(|layouts| &layouts.0) {
            if layout.example.is_some() && !distinct.iter().any(|other| other.is_like(layout)) {
                distinct.push(layout);
            }
        }
        distinct
            .iter()
            .filter_map(|layout| Some(layout.example.as_ref()?.line.as_str()))
            .collect()
    }

    fn assumed_date(&self, file: &InputFile, options: &Options) -> Option<i64> {
        if file.notes.get().is_some_and(RecordLayouts::lack_dates) {
            Some(file.modified)
        } else {
            assumed_day(file, options)
        }
    }
}

impl TextFormat for Applog {
    fn parser(&self, scan: &Scan) -> Box<dyn Parser> {
        Box::new(parser::ApplogParser::new(scan))
    }

    fn framing(&self, _: &Options) -> Framing {
        Framing::Records(Box::new(parser::LayoutFraming))
    }
}

#[derive(Serialize, Deserialize)]
struct StampFormat(String);

/// The `date_format:` of a source that is declared to be `applog`.
pub fn stamp_format(options: &Options) -> Option<&str> {
    options
        .notes
        .get()
        .map(|StampFormat(format)| format.as_str())
}

/// The layouts of `file`, and the sample that they come from.
fn learn(file: &InputFile, options: &Options) -> Result<(RecordLayouts, String), Error> {
    let from = |lines| {
        let sample = envelope::head(file, options, lines)?;
        Ok::<_, Error>((RecordLayouts::learn(&sample, stamp_format(options)), sample))
    };
    let (layouts, sample) = from(SAMPLE_LINES[0])?;
    // A pipe may have no more to give for a long time.
    let is_enough =
        file.size().is_none() || layouts.0.first().is_some_and(|layout| layout.has_level());
    if is_enough {
        Ok((layouts, sample))
    } else {
        from(SAMPLE_LINES[1])
    }
}

fn first_time_of_year(sample: &str, layouts: &RecordLayouts) -> Option<i64> {
    without_colour(sample)
        .lines()
        .filter_map(|line| layouts.head(line))
        .find_map(|head| match head.date {
            Date::WithoutYear { month, day } => TimeOfYear {
                month,
                day,
                clock: head.stamp.clock,
            }
            .since_new_year(),
            _ => None,
        })
}
