//! A short result of just times and labels, whose rows are marked on each chart over time.

use super::legend::LONGEST_LABEL;
use super::{percent, shown};
use crate::plot::{Table, TimeAxis};
use maud::{Markup, html};
use mrql_values::Type;

/// A longer result is a list of records, and would hide the lines.
const MOST_EVENTS: usize = 20;
/// Marks that are nearer than this share of the width have their numbers in one place.
const LEAST_DISTANCE: f64 = 0.05;

#[derive(Clone)]
pub struct Event {
    /// Its place among those of the page, from 1.
    number: usize,
    pub instant: i64,
    time: String,
    label: String,
}

/// The events of all `tables`, in the order of time.
pub fn of<'t>(tables: impl Iterator<Item = &'t Table>) -> Vec<Event> {
    let mut events = Vec::new();
    for table in tables.filter(|table| table.rows.len() <= MOST_EVENTS) {
        let [time, label] = match &table.columns[..] {
            [(_, time), (_, Type::Text)] if time.is_moment() => [0, 1],
            [(_, Type::Text), (_, time)] if time.is_moment() => [1, 0],
            _ => continue,
        };
        for row in &table.rows {
            events.extend(table.instant(&row[time]).map(|instant| Event {
                number: 0,
                instant,
                time: table.spell(row, time),
                label: table.label(row, &[label]),
            }));
        }
    }
    events.sort_by_key(|event| event.instant);
    for (number, event) in (1..).zip(&mut events) {
        event.number = number;
    }
    events
}

/// A numbered line for each of `events`, in a drawing whose width is `times`.
pub fn marks(events: &[Event], times: &TimeAxis) -> Markup {
    let place = |event: &Event| times.place(event.instant);
    html! {
        @for event in events {
            line.event x1=(percent(place(event))) x2=(percent(place(event))) y1="-3" y2="100%" {}
        }
        @for near in events.chunk_by(|one, next| place(next) - place(one) < LEAST_DISTANCE) {
            @let first = &near[0];
            @let last = &near[near.len() - 1];
            text.event.middle x=(percent(place(first).midpoint(place(last)))) y="-7" {
                (first.number) @if near.len() > 1 { "–" (last.number) }
            }
        }
    }
}

/// What the numbers of the [`marks`] stand for.
pub fn key(events: &[Event]) -> Markup {
    html! {
        @if !events.is_empty() {
            ul.events {
                @for event in events {
                    li { b { (event.number) } " " (shown(&event.label, LONGEST_LABEL)) " " span.note { (event.time) } }
                }
            }
        }
    }
}
