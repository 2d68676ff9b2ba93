//! Results as tables and charts, on one page that needs no other file. Its one script only adds to what is there.

mod bars;
mod chart;
mod events;
mod heat_map;
mod legend;
mod lines;
mod origin;
mod palette;
mod ranks;
mod section;
mod sink;
mod table;

pub use origin::Origin;
pub use sink::Pages;

use crate::{figures, html};
use chart::Chart;
use jiff::tz::TimeZone;
use maud::{Markup, html};
use mrql_compiler::TimeBound;
use mrql_compiler::logical::Passage;
use mrql_values::text::visible;
use mrql_values::text::zone::nearest_timestamp;
use palette::Palette;
use section::Section;
use std::time::Duration;

const USUAL_TITLE: &str = "Results";

/// What a page says besides its results.
#[derive(Clone)]
pub struct About {
    pub origin: Option<Origin>,
    /// The start of the run, in microseconds since 1970.
    pub made: i64,
    pub zone: TimeZone,
    /// What `--since` and `--until` have left of the first input.
    pub since: Option<TimeBound>,
    pub until: Option<TimeBound>,
    /// How often the browser is to load it again.
    pub refresh: Option<Duration>,
}

/// All that a page shows.
struct Content {
    title: String,
    body: Markup,
}

impl Content {
    fn new(about: &About, sections: &[Section], skipped_rows: u64) -> Self {
        let opening = sections
            .first()
            .and_then(|it| it.caption.story.opening.as_ref());
        let name = about.origin.as_ref().and_then(|it| it.name.as_deref());
        let title = opening.map(|it| it.heading.as_str()).or(name);
        let title = visible(title.unwrap_or(USUAL_TITLE));
        let made = nearest_timestamp(about.made).to_zoned_datetime(about.zone.clone());
        let body = html! {
            header {
                h1 { (title) }
                @if let Some(opening) = opening { (prose(opening)) }
                p.note { "Made with mrql on " (made.strftime("%-d %B %Y at %H:%M:%S. Times are in %:Q.")) }
                @if about.since.is_some() || about.until.is_some() {
                    p.note {
                        "Only rows of the first input"
                        @if let Some(since) = &about.since { " since " (since) }
                        @if let Some(until) = &about.until { " until " (until) }
                        " are used."
                    }
                }
                @if skipped_rows > 0 {
                    p.cut { "These results leave out " (figures::counted(skipped_rows, "bad row")) ", skipped in the input." }
                }
            }
            (results(sections))
            @if let Some(origin) = &about.origin { (origin.draw()) }
        };
        Self { title, body }
    }

    /// The text of the page, which a browser loads again after `refresh`.
    fn document(&self, refresh: Option<Duration>) -> String {
        let head = html! {
            @if let Some(seconds) = refresh.map(|every| every.as_secs().max(1)) {
                // The script waits for a reader who is busy, which the browser would not.
                meta name="reload" content=(seconds);
                noscript { meta http-equiv="refresh" content=(seconds); }
            }
        };
        let script = Some(include_str!("script.js"));
        html::document(
            &self.title,
            include_str!("style.css"),
            script,
            head,
            self.body.clone(),
        )
    }
}

/// The sections in order, with the passages between them. Those with nothing to show are only named, at the end.
fn results(sections: &[Section]) -> Markup {
    let events = events::of(sections.iter().map(|section| &section.table));
    let charts = Vec::from_iter(sections.iter().map(|section| section.charts(&events)));
    let palette = Palette::new(charts.iter().flatten().map(Chart::series));
    let blank = Vec::from_iter(sections.iter().filter_map(Section::blank_heading));
    let passages = |passages: &[Passage]| {
        html! { @for passage in passages { article { (heading_and_prose(passage)) } } }
    };
    html! {
        main {
            @for (number, (section, charts)) in sections.iter().zip(&charts).enumerate() {
                (passages(&section.caption.story.before))
                @if section.blank_heading().is_none() { (section.draw(number, charts, &palette)) }
                (passages(&section.caption.story.after))
            }
        }
        @if !blank.is_empty() { p.note { "With no rows: " (visible(&blank.join(" · "))) } }
    }
}

fn heading_and_prose(passage: &Passage) -> Markup {
    html! { h2 { (visible(&passage.heading)) } (prose(passage)) }
}

fn prose(passage: &Passage) -> Markup {
    html! { @for paragraph in &passage.paragraphs { p.prose { (visible(paragraph)) } } }
}

/// A share from 0 to 1 as a length in SVG.
fn percent(share: f64) -> String {
    format!("{:.2}%", share * 100.0)
}

/// Users' text, cut to `length` characters, in which no character can reorder its neighbours.
fn shown(text: &str, length: usize) -> Markup {
    html! { (mrql_values::text::shortened(text, length)) }
}
