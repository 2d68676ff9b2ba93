//! Learns the layouts of a file from its first lines.

use super::field::Field;
use super::layout::{Example, Head, RecordLayout, leading_level};
use super::level::{self, LevelField, LevelPlace, Notation, Part};
use super::prefix::{self, PrefixItem};
use super::{RecordLayouts, context, without_colour};
use mrql_values::text::shortened;
use mrql_values::text::stamp::{DateOrder, DateStyle, Stamp, StampSyntax};

/// A line that fits no layout has been held against all, so they must be few.
const MOST_LAYOUTS: usize = 6;
const MOST_CANDIDATES: usize = 16;
const MOST_LINES: usize = 2000;

impl RecordLayouts {
    /// The layouts of `sample`, which is whole lines, or none. `date_format` is for times that are in no known spelling.
    pub fn learn(sample: &str, date_format: Option<&str>) -> Self {
        let sample = without_colour(sample);
        let lines: Vec<&str> = sample
            .lines()
            .filter(|line| !line.trim_ascii().is_empty())
            .take(MOST_LINES)
            .collect();
        let in_syntax = |syntax| Self(choose(candidates(&lines, &syntax), &lines));
        let usual = in_syntax(StampSyntax::Usual);
        // These styles may be a misreading, or a part, of a time in another syntax.
        let others = match usual.0.first().map(|layout| layout.style) {
            Some(DateStyle::Missing) => vec![StampSyntax::ClockFirst],
            Some(
                DateStyle::Epoch
                | DateStyle::Compact
                | DateStyle::CompactShortYear
                | DateStyle::CompactWithoutYear,
            )
            | None => Vec::new(),
            Some(_) => return usual,
        };
        let records = |layouts: &Self| {
            lines
                .iter()
                .filter(|line| layouts.head(line).is_some())
                .count()
        };
        let declared = date_format.map(|format| StampSyntax::Format(format.to_owned()));
        let mut others = others.into_iter().chain(declared).map(in_syntax);
        others
            .find(|other| 10 * records(other) > 9 * records(&usual))
            .unwrap_or(usual)
    }

    /// Adds the layouts that need no evidence, for the records of a program that the sample did not show.
    pub fn with_fallbacks(mut self) -> Self {
        use PrefixItem::{Letter, Open, Word};
        let place = |field, notation| {
            vec![LevelPlace {
                field,
                is_group: false,
                part: Part::Whole,
                notation,
            }]
        };
        for (prefix, style, levels) in [
            (vec![], DateStyle::Plain, place(0, Notation::Capitals)),
            (vec![Open], DateStyle::Plain, place(1, Notation::Capitals)),
            (
                vec![Letter],
                DateStyle::CompactWithoutYear,
                place(0, Notation::Letter),
            ),
            // A container's output often has a web server's requests between its messages.
            (vec![Word, Word, Word, Open], DateStyle::Plain, Vec::new()),
        ] {
            if self
                .0
                .iter()
                .all(|layout| (&layout.prefix, layout.style) != (&prefix, style))
            {
                let separator = (prefix.len() > 1).then(|| " - ".to_owned());
                self.0.push(RecordLayout {
                    levels,
                    separator,
                    ..RecordLayout::new(prefix, style)
                });
            }
        }
        self
    }
}

/// The ways in which `lines` have a time near their start, the most common first.
fn candidates(lines: &[&str], syntax: &StampSyntax) -> Vec<RecordLayout> {
    let mut counted: Vec<(RecordLayout, usize)> = Vec::new();
    for line in lines {
        let parse = |text| syntax.parse(text);
        let first = prefix::discover(line, &parse);
        // A number that could count seconds may only be an id, with the time after it.
        let is_number = |stamp: &Stamp| stamp.style == DateStyle::Epoch;
        let later = first.as_ref().filter(|(_, stamp)| is_number(stamp));
        let later = later
            .and_then(|_| prefix::discover(line, &|text| parse(text).filter(|it| !is_number(it))));
        for (prefix, stamp) in later.into_iter().chain(first) {
            match counted
                .iter_mut()
                .find(|(layout, _)| (&layout.prefix, layout.style) == (&prefix, stamp.style))
            {
                Some((_, count)) => *count += 1,
                None => {
                    let layout = RecordLayout::new(prefix, stamp.style);
                    counted.push((
                        RecordLayout {
                            syntax: syntax.clone(),
                            ..layout
                        },
                        1,
                    ));
                }
            }
        }
    }
    counted.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    counted
        .into_iter()
        .take(MOST_CANDIDATES)
        .map(|(layout, _)| layout)
        .collect()
}

/// Completes each candidate from the lines that those before it leave, and keeps it if they speak for it.
fn choose(candidates: Vec<RecordLayout>, lines: &[&str]) -> Vec<RecordLayout> {
    let unindented = lines.iter().filter(|line| !is_indented(line)).count();
    let (mut layouts, mut left): (Vec<RecordLayout>, Vec<usize>) =
        (Vec::new(), (0..lines.len()).collect());
    for mut layout in candidates {
        find_levels(&mut layout, lines, &left);
        let (records, others): (Vec<_>, Vec<_>) = left
            .iter()
            .partition(|&&at| layout.head(lines[at]).is_some());
        let Some(&first) = records.first().filter(|_| layouts.len() < MOST_LAYOUTS) else {
            continue;
        };
        let head = layout.head(lines[first]).expect("it is a record");
        let prose = head
            .fields()
            .take(layout.prefix.len())
            .filter(Field::is_prose)
            .count();
        let starts_with_time = layout.prefix.iter().all(|item| *item == PrefixItem::Open);
        // As in `Start-Date: 2026-03-02 10:00:07`, which heads a record of several lines.
        let is_labelled = head
            .fields()
            .take(layout.prefix.len())
            .last()
            .is_some_and(|field| field.has_colon());
        let is_convincing = match (layout.style, starts_with_time) {
            _ if layout.has_level() && prose <= 2 => {
                first == 0 || records.len() > 1 || !layouts.is_empty() || unindented < 50
            }
            (DateStyle::Epoch, _) => 10 * records.len() >= 9 * unindented,
            (DateStyle::Missing, true) if !layouts.is_empty() => false,
            (_, true) => first == 0 || records.len() >= 3 || 4 * records.len() >= unindented,
            (DateStyle::Plain, false)
                if is_labelled && prose == 0 && layouts.is_empty() && first <= 3 =>
            {
                records.len() >= 3 || 2 * records.len() > unindented
            }
            (_, false) => prose <= 1 && 2 * records.len() > unindented,
        };
        if is_convincing {
            let lines: Vec<_> = records.iter().map(|&at| lines[at]).collect();
            complete(&mut layout, &lines);
            layouts.push(layout);
            left = others;
        }
    }
    layouts
}

fn is_indented(line: &str) -> bool {
    line.starts_with([' ', '\t'])
}

/// Finds where the lines `left` that have this layout have their levels.
fn find_levels(layout: &mut RecordLayout, lines: &[&str], left: &[usize]) {
    layout.may_be_indented = true;
    let heads: Vec<_> = left
        .iter()
        .filter_map(|&at| Some((at, layout.head(lines[at])?)))
        .collect();
    let is_all_indented = lines.iter().all(|line| is_indented(line));
    let starts_with_id = layout.prefix.first() == Some(&PrefixItem::Id);
    // A level or an id may be padded on its left; any other indented line belongs to the record above it.
    let has_padding = |head: &Head<'_, '_>| {
        let is_level = |field| !layout.prefix.is_empty() && Part::Whole.level(&field).is_some();
        starts_with_id || head.fields().next().is_some_and(is_level)
    };
    let heads: Vec<_> = heads
        .into_iter()
        .filter(|(_, head)| !is_indented(head.line) || is_all_indented || has_padding(head))
        .collect();
    let fields: Vec<Vec<_>> = heads
        .iter()
        .map(|(_, head)| head.fields().take(level::MOST_FIELDS).collect())
        .collect();
    let below = heads
        .iter()
        .filter(|(at, _)| lines.get(at + 1).copied().and_then(leading_level).is_some())
        .count();
    let levels = level::learn(&fields);
    let is_below = 5 * below > 4 * heads.len();
    let starts_with_level = levels
        .first()
        .is_some_and(|place| place.field == 0 && !layout.prefix.is_empty());
    layout.may_be_indented = is_all_indented || starts_with_level || starts_with_id;
    layout.has_level_below = levels.is_empty() && is_below;
    layout.levels = levels;
}

/// Learns the context and the order of dates from the first lines of `records`.
fn complete(layout: &mut RecordLayout, records: &[&str]) {
    let heads = || records.iter().filter_map(|line| layout.head(line));
    let after_levels = heads().filter_map(|head| match head.level_field() {
        LevelField::Learnt(found) => Some(head.fields_from(found.end)),
        LevelField::Missing if layout.levels.is_empty() => Some(head.fields_from(0)),
        _ => None,
    });
    let context = context::learn(after_levels.collect());
    let customary = heads().next().and_then(|head| customary_order(&head));
    let stamps: Vec<_> = heads().map(|head| head.stamp).collect();
    layout.context = context;
    layout.example = records
        .iter()
        .find_map(|line| layout.head(line))
        .map(|head| Example {
            line: example(&head),
            time: head.written().to_owned(),
        });
    for stamp in &stamps {
        layout.narrow(stamp);
    }
    if let Some(order) = customary.filter(|order| layout.orders.contains(order)) {
        layout.orders = vec![order];
    }
}

/// The order of the dates, if the whole layout is a well-known one.
fn customary_order(head: &Head<'_, '_>) -> Option<DateOrder> {
    let layout = head.layout;
    let written = head.written().as_bytes();
    let level = layout.levels.first()?;
    let is_class = |name: &str| {
        name.rsplit('.')
            .next()
            .is_some_and(|last| last.starts_with(char::is_uppercase))
    };
    match (layout.style, written.get(2)?, level.notation) {
        // Android's logcat.
        (DateStyle::NumbersWithoutYear, b'-', Notation::Letter) => Some(DateOrder::MonthFirst),
        // go-ethereum's log15.
        (DateStyle::NumbersWithoutYear, b'-', _) if written.get(5) == Some(&b'|') => {
            Some(DateOrder::MonthFirst)
        }
        // The consoles of Spark and Hadoop: `26/03/02 10:00:00 INFO SparkContext: `.
        (DateStyle::ShortYear, b'/', Notation::Capitals)
            if written.len() == 17 && level.field == 0 =>
        {
            let logger = head.fields().nth(1).filter(|_| layout.prefix.is_empty())?;
            (logger.has_colon() && is_class(logger.text())).then_some(DateOrder::YearFirst)
        }
        _ => None,
    }
}

fn example(head: &Head<'_, '_>) -> String {
    let offset = |part: &str| part.as_ptr().addr() - head.line.as_ptr().addr();
    let mut named = vec![(head.written(), "{time}")];
    if let LevelField::Learnt(found) | LevelField::Marked(found) = head.level_field() {
        named.push((found.word, "{level}"));
    }
    named.sort_by_key(|(part, _)| offset(part));
    let mut example = String::new();
    let mut at = 0;
    for (part, name) in named {
        example.extend([&head.line[at..offset(part)], name]);
        at = offset(part) + part.len();
    }
    let message = if head.layout.has_level_below {
        head.line.len()
    } else {
        head.message_start(head.line)
    };
    example.push_str(&head.line[at..message.max(at)]);
    shortened(&example, 160)
        + if head.layout.has_level_below {
            " ⏎ {level}: {message}"
        } else {
            "{message}"
        }
}
