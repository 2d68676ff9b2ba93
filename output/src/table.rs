//! Rows as aligned columns, for people.

use mrql_values::text::visible;
use mrql_values::{Arena, Type, row, text};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// How many rows a terminal gets unless a table was asked for by name.
const PREVIEW_ROWS: usize = 100;
/// Columns are as wide as this many rows need, so that a long table takes no more memory than a short one.
const MEASURED_ROWS: usize = 10_000;
/// Or as fewer need, if those have so many bytes.
const MEASURED_BYTES: usize = 8 << 20;
/// Text is not cut shorter than this; columns are left out instead.
const NARROWEST: usize = 12;
const GAP: &str = "  ";

/// How many of the rows are shown.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Length {
    Preview,
    Whole,
}

pub(super) struct Table {
    types: Vec<Type>,
    terminal_width: Option<usize>,
    length: Length,
    /// The names, then the rows that have not been written.
    held: Vec<Vec<String>>,
    /// Of the columns that are shown, once that is settled.
    widths: Option<Vec<usize>>,
    rows: usize,
    bytes: usize,
    /// Once it has been flushed: the names, and the widest cell so far of each column.
    flushed: Option<[Vec<String>; 2]>,
}

impl Table {
    pub fn new(columns: &[(String, Type)], terminal_width: Option<usize>, length: Length) -> Self {
        let (names, types) = columns
            .iter()
            .map(|(name, ty)| (visible(name), ty.clone()))
            .unzip();
        Self {
            types,
            terminal_width,
            length,
            held: vec![names],
            widths: None,
            rows: 0,
            bytes: 0,
            flushed: None,
        }
    }

    /// Takes encoded rows, and gives the text that is ready.
    pub fn write(&mut self, piece: &[u8]) -> String {
        let arena = Arena::new();
        let mut rest = piece;
        while !rest.is_empty() {
            let values = self.types.iter().map(|_| row::read(&mut rest, &arena));
            if self.length == Length::Whole || self.rows < PREVIEW_ROWS {
                self.held.push(
                    values
                        .map(|value| visible(&text::to_string(value)))
                        .collect(),
                );
            } else {
                values.for_each(drop);
            }
            self.rows += 1;
        }
        self.bytes += piece.len();
        let is_measured = self.rows >= MEASURED_ROWS || self.bytes >= MEASURED_BYTES;
        match self.length == Length::Whole && is_measured {
            true if self.flushed.is_some() => self.flush(),
            true => self.release(),
            false => String::new(),
        }
    }

    /// The text of the rows so far. If they need wider columns, the names stand above them again.
    pub fn flush(&mut self) -> String {
        if self.held.len() <= usize::from(self.widths.is_none())
            || (self.widths.is_some() && self.flushed.is_none())
        {
            return if self.widths.is_some() {
                self.release()
            } else {
                String::new()
            };
        }
        let left_out = if self.length == Length::Preview {
            self.rows.saturating_sub(PREVIEW_ROWS)
        } else {
            0
        };
        let [names, widest] = self
            .flushed
            .take()
            .unwrap_or_else(|| [self.held[0].clone(), self.held.remove(0)]);
        self.held.push(widest);
        let widths = self.measure();
        let widest = |column: usize| {
            self.held
                .iter()
                .map(|cells| &cells[column])
                .max_by_key(|cell| cell.width())
                .cloned()
        };
        let widest: Vec<_> = (0..names.len()).filter_map(widest).collect();
        self.held.pop();
        if self.widths.as_ref() != Some(&widths) {
            self.held.splice(
                ..0,
                [
                    names.clone(),
                    widths.iter().map(|&width| "─".repeat(width)).collect(),
                ],
            );
        }
        self.widths = Some(widths);
        self.flushed = Some([names, widest]);
        self.length = Length::Whole;
        let note =
            (left_out > 0).then(|| format!("… {left_out} more rows; `-f table` shows all\n"));
        self.release() + &note.unwrap_or_default()
    }

    /// The rest of the text.
    pub fn finish(mut self) -> String {
        let mut out = if self.types.is_empty() {
            String::new()
        } else {
            self.release()
        };
        let rows = if self.length == Length::Preview {
            self.rows.saturating_sub(PREVIEW_ROWS)
        } else {
            0
        };
        let columns = self.types.len() - self.widths.map_or(0, |widths| widths.len());
        for (count, noun, advice) in [(rows, "row", "`-f table`"), (columns, "column", "`-f csv`")]
        {
            if count > 0 {
                out += &format!(
                    "… {count} more {noun}{}; {advice} shows all\n",
                    if count == 1 { "" } else { "s" }
                );
            }
        }
        out
    }

    fn release(&mut self) -> String {
        if self.widths.is_none() {
            let widths = self.measure();
            self.held
                .insert(1, widths.iter().map(|&width| "─".repeat(width)).collect());
            self.widths = Some(widths);
        }
        let mut out = String::new();
        for cells in std::mem::take(&mut self.held) {
            let start = out.len();
            for ((cell, &width), ty) in cells
                .into_iter()
                .zip(self.widths.iter().flatten())
                .zip(&self.types)
            {
                let cell = if self.terminal_width.is_some() && may_be_cut(ty) {
                    cut(cell, width)
                } else {
                    cell
                };
                let padding = " ".repeat(width.saturating_sub(cell.width()));
                out.extend(if ty.is_quantity() {
                    [&padding, &cell, GAP]
                } else {
                    [&cell, &padding, GAP]
                });
            }
            out.truncate(start + out[start..].trim_end_matches(' ').len());
            out.push('\n');
        }
        out
    }

    /// The widths that fit the terminal: the widest texts give way first, then the last columns.
    fn measure(&self) -> Vec<usize> {
        let widest = |column: usize| {
            self.held
                .iter()
                .map(|cells| cells[column].width())
                .max()
                .unwrap_or(0)
                .max(1)
        };
        let natural: Vec<_> = (0..self.types.len()).map(widest).collect();
        let Some(room) = self.terminal_width else {
            return natural;
        };
        let capped = |columns: usize, cap: usize| {
            natural
                .iter()
                .zip(&self.types)
                .take(columns)
                .map(move |(&width, ty)| {
                    if may_be_cut(ty) {
                        width.min(cap)
                    } else {
                        width
                    }
                })
        };
        let fits = |columns: usize, cap| {
            capped(columns, cap).sum::<usize>() + GAP.len() * (columns - 1) <= room
        };
        let columns = (1..=natural.len())
            .take_while(|&columns| fits(columns, NARROWEST))
            .last()
            .unwrap_or(1);
        capped(
            columns,
            (1..=room)
                .rfind(|&cap| fits(columns, cap))
                .unwrap_or(NARROWEST),
        )
        .collect()
    }
}

/// Part of a number or a time would mislead.
fn may_be_cut(ty: &Type) -> bool {
    matches!(
        ty,
        Type::Text | Type::List(_) | Type::Json | Type::Object(_)
    )
}

fn cut(cell: String, width: usize) -> String {
    if cell.width() <= width {
        return cell;
    }
    let mut used = 0;
    let fits = |character: &char| {
        used += character.width().unwrap_or(0);
        used < width
    };
    cell.chars().take_while(fits).chain(['…']).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use mrql_values::Value;

    #[test]
    fn a_terminal_gets_what_fits_and_is_told_what_is_left_out() {
        let columns = [("name", Type::Text), ("n", Type::Int), ("more", Type::Text)]
            .map(|(name, ty)| (name.to_owned(), ty));
        let mut table = Table::new(&columns, Some(24), Length::Preview);
        let mut piece = Vec::new();
        let values = [
            Value::text("\x1b[2J日本語日本語日本語"),
            Value::int(123_456),
            Value::text("x"),
        ];
        (0..PREVIEW_ROWS + 2).for_each(|_| row::write_all(values.iter().copied(), &mut piece));
        let text = table.write(&piece) + &table.finish();
        let lines: Vec<_> = text.lines().collect();
        assert_eq!(
            lines[..3],
            [
                "name                   n",
                "────────────────  ──────",
                "\\u{1b}[2J日本語…  123456"
            ]
        );
        assert_eq!(
            lines[102..],
            [
                "… 2 more rows; `-f table` shows all",
                "… 1 more column; `-f csv` shows all"
            ]
        );
    }
}
