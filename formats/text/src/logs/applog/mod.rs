//! `applog`: any log whose records begin with a time, in layouts that are learnt from the start of each file.

mod order;
mod parser;
mod time;

pub use order::refuse_open_order;

use super::envelope;
use super::year::TimeOfYear;
use crate::record_layout::{Date, RecordLayouts, without_colour};
use mrql_input::options::{self, Options};
use mrql_input::{Definition, Framing, Layout, Nature, Setup};
use mrql_schema::typing::{Keys, Known};
use mrql_schema::{Caveat, Error};
use mrql_storage::{InputFile, Portion, fetching_ahead};
use mrql_values::Type;
use std::sync::Arc;

/// How many lines are learnt from: first a few, and then more if a banner or a stack trace has filled those.
pub const SAMPLE_LINES: [usize; 2] = [3, 1000];

pub const APPLOG: Definition = Definition {
    extensions: &[],
    options: &[options::TEXT, &["year", "date_format"]],
    nature: Nature::Log,
    keys: Keys::Closed,
    recognises: |head| !RecordLayouts::learn(head, None).0.is_empty(),
    columns,
    layout: Layout::Text {
        parser: |scan| Box::new(parser::Applog::new(scan)),
        framing: |_| Framing::Records(Box::new(parser::LayoutFraming)),
    },
};

fn columns(Setup { options, files, .. }: &mut Setup) -> Result<Vec<Known>, Error> {
    let declared = options
        .stamp_format
        .as_deref()
        .map(order::of_format)
        .transpose()?;
    let (mut all, mut has_text) = (Vec::new(), None);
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
        if options.year.is_some() {
            file.first_time_of_year = first_time_of_year(&learn(file, options)?.1, &layouts);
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

/// The layouts of `file`, and the sample that they come from.
fn learn(file: &InputFile, options: &Options) -> Result<(RecordLayouts, String), Error> {
    let from = |lines| {
        let sample = envelope::head(file, options, lines)?;
        Ok::<_, Error>((
            RecordLayouts::learn(&sample, options.stamp_format.as_deref()),
            sample,
        ))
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
