//! Finds out whether dates such as `02/03/2026` have the day or the month first. It is never guessed.
//!
//! Only six digits, as in `260302`, have a usual order: the year first.

use crate::envelope::WrappingNote;
use crate::logs::envelope;
use crate::record_layout::{DateOrder, DateStyle, RecordLayout, RecordLayouts, without_colour};
use mrql_input::Scan;
use mrql_input::options::Options;
use mrql_schema::Error;
use mrql_storage::{Access, InputFile, RangeReader, Stream};
use std::io::{BufRead, BufReader, Read};

const BLOCK_BYTES: u64 = 256 << 10;
const TAIL_BYTES: usize = 4 << 10;

/// The order in which a strftime format has the year, the month and the day.
pub(super) fn of_format(format: &str) -> Result<DateOrder, Error> {
    let directives = format
        .split('%')
        .skip(1)
        .map(|rest| rest.trim_start_matches(['-', '_', '0', '^', '#']));
    let letters: String = directives.filter_map(|rest| rest.chars().next()).collect();
    let place = |kinds: &str| letters.find(|letter| kinds.contains(letter));
    match (place("YyF"), place("mbBhDF"), place("deDF")) {
        (Some(year), Some(month), Some(day)) if year <= month.min(day) => Ok(DateOrder::YearFirst),
        (_, Some(month), Some(day)) => Ok(if day < month {
            DateOrder::DayFirst
        } else {
            DateOrder::MonthFirst
        }),
        _ => Err(Error::in_option(
            "date_format",
            "must give the day and the month in strftime's terms, like \"%d/%m/%Y\"",
        )),
    }
}

/// Gives the `declared` order to each layout that leaves it open.
pub(super) fn declare(layouts: &mut RecordLayouts, declared: DateOrder) {
    for layout in layouts
        .0
        .iter_mut()
        .filter(|layout| layout.style.orders().len() > 1)
    {
        let is_possible = layout.style.orders().contains(&declared);
        layout.orders = vec![if is_possible {
            declared
        } else {
            DateOrder::MonthFirst
        }];
    }
}

fn is_open(layout: &RecordLayout) -> bool {
    layout.orders.len() > 1
}

/// Settles the orders that the samples left open: by other files with the same layout, and else by reading on.
pub(super) fn settle(
    all: &mut [RecordLayouts],
    files: &[InputFile],
    options: &Options,
) -> Result<(), Error> {
    share(all);
    for (at, file) in files.iter().enumerate() {
        if file.size().is_some() && all[at].0.iter().any(is_open) {
            read_on(&mut all[at], file, options)?;
            if !all[at].0.iter().any(is_open) {
                share(all);
            }
        }
    }
    settle_six_digits(all);
    Ok(())
}

/// Settles the files of one day each by the days of the other files, and else by custom.
fn settle_six_digits(all: &mut [RecordLayouts]) {
    let layouts = all.iter_mut().flat_map(|layouts| &mut layouts.0);
    let open: Vec<_> = layouts
        .filter(|it| has_six_digits(it) && is_open(it))
        .collect();
    let stamps: Vec<_> = open.iter().filter_map(|it| it.first_stamp()).collect();
    let Some(mut first) = open.first().map(|layout| RecordLayout::clone(layout)) else {
        return;
    };
    for stamp in &stamps {
        first.narrow(stamp);
    }
    for layout in open {
        layout.orders = vec![if layout.is_like(&first) {
            first.orders[0]
        } else {
            DateOrder::YearFirst
        }];
    }
}

fn has_six_digits(layout: &RecordLayout) -> bool {
    layout.style == DateStyle::CompactShortYear
}

fn share(all: &mut [RecordLayouts]) {
    let mut settled: Vec<RecordLayout> = Vec::new();
    for layout in all
        .iter()
        .flat_map(|layouts| &layouts.0)
        .filter(|it| it.style.orders().len() > 1 && !is_open(it))
    {
        if !settled
            .iter()
            .any(|other| other.is_like(layout) && other.orders == layout.orders)
        {
            settled.push(layout.clone());
        }
    }
    for layout in all
        .iter_mut()
        .flat_map(|layouts| &mut layouts.0)
        .filter(|layout| is_open(layout))
    {
        if let [only] = settled
            .iter()
            .filter(|other| other.is_like(layout))
            .collect::<Vec<_>>()[..]
            && layout.orders.contains(&only.orders[0])
        {
            layout.orders.clone_from(&only.orders);
        }
    }
}

/// Reads until a date decides. If all dates mean the same in each order, as `03/03/2026` does, any will do.
fn read_on(layouts: &mut RecordLayouts, file: &InputFile, options: &Options) -> Result<(), Error> {
    let text: Stream = match file.access(&options.decoding)? {
        Access::Direct(handle, range) => Box::new(RangeReader(handle, range)),
        Access::Decoded(text, _) => text,
    };
    let mut text = BufReader::new(text);
    let mut differ = false;
    while layouts.0.iter().any(is_open) {
        let mut block = Vec::new();
        let read = text.by_ref().take(BLOCK_BYTES).read_to_end(&mut block);
        let read = read.and_then(|_| {
            text.by_ref()
                .take(BLOCK_BYTES)
                .read_until(b'\n', &mut block)
        });
        // A damaged file is for the pass that needs its rows to report.
        if read.is_err() || block.is_empty() {
            layouts
                .0
                .iter_mut()
                .filter(|layout| !differ && !has_six_digits(layout))
                .for_each(|layout| layout.orders.truncate(1));
            break;
        }
        let block = envelope::contents(
            String::from_utf8_lossy(&block).into_owned(),
            file.notes.wrapping(),
        );
        // Six digits only wait for the next day, which the end of a block shows as well.
        let needs_all = layouts
            .0
            .iter()
            .any(|it| is_open(it) && !has_six_digits(it));
        let skipped = if needs_all {
            0
        } else {
            block.len().saturating_sub(TAIL_BYTES)
        };
        let start = block.as_bytes()[..skipped]
            .iter()
            .rposition(|byte| *byte == b'\n')
            .unwrap_or(0);
        for line in without_colour(&block[start..]).lines() {
            for layout in layouts.0.iter_mut().filter(|layout| is_open(layout)) {
                let Some((stamp, date)) = layout.head(line).map(|head| (head.stamp, head.date))
                else {
                    continue;
                };
                layout.narrow(&stamp);
                differ |= layout
                    .orders
                    .iter()
                    .any(|order| stamp.date(*order) != Some(date));
            }
        }
    }
    Ok(())
}

/// Refuses to read `time` from a file whose dates can be read in several ways.
pub(super) fn refuse_open_order(scan: &Scan) -> Result<(), Error> {
    let files = scan.files.iter().filter(|_| scan.slot("time").is_some());
    let mut layouts = files.flat_map(|file| {
        file.notes
            .get::<RecordLayouts>()
            .into_iter()
            .flat_map(|it| &it.0)
            .map(move |layout| (file, layout))
    });
    let Some((file, layout)) = layouts.find(|(_, layout)| is_open(layout)) else {
        return Ok(());
    };
    let format = |order: &DateOrder| match order {
        DateOrder::YearFirst => "\"%y/%m/%d\"",
        DateOrder::DayFirst => "\"%d/%m/%Y\"",
        DateOrder::MonthFirst => "\"%m/%d/%Y\"",
    };
    let formats: Vec<_> = layout.orders.iter().map(format).collect();
    let example = layout.example.as_ref().map_or("", |example| &example.time);
    let advice = format!(
        "say which with `from applog(date_format: {})`",
        formats.join(")` or `applog(date_format: ")
    );
    Err(Error::in_file(
        &file.name,
        format!("a time such as {example} could have the day or the month first; {advice}"),
    ))
}
