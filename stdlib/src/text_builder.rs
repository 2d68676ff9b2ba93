//! Text that is put together from values.

use mrql_values::Type::Text;
use mrql_values::{Arena, Value, View, json, text};

/// Each call in a query has a builder on each thread, and no limit counts their memory.
const MOST_KEPT_BYTES: usize = 64 << 10;

/// Its memory is used again for each text.
#[derive(Default)]
pub struct TextBuilder(Vec<u8>);

impl TextBuilder {
    /// Appends the text of a value; nothing for null. A JSON string loses its quotes.
    #[inline(always)]
    pub fn push(&mut self, value: Value<'_>, arena: &Arena) {
        let value = match value.view() {
            View::Json(raw) if raw.starts_with('"') => json::convert(raw, &Text, arena),
            _ => value,
        };
        text::write_value(value, &mut self.0);
    }

    #[inline(always)]
    pub fn push_str(&mut self, text: &str) {
        self.0.extend_from_slice(text.as_bytes());
    }

    /// Appends `text` as a JSON string.
    pub fn push_quoted(&mut self, text: &str) {
        json::write_string(text, &mut self.0);
    }

    /// Appends a value as JSON.
    pub fn push_json(&mut self, value: Value<'_>) {
        json::write(value, &mut self.0);
    }

    pub fn bytes(&self) -> usize {
        self.0.len()
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Moves the text to `arena`.
    #[inline(always)]
    pub fn finish<'a>(&mut self, arena: &'a Arena) -> &'a str {
        // SAFETY: it has been given only whole texts and the spellings of values, which are UTF-8.
        let text = arena.alloc_str(unsafe { str::from_utf8_unchecked(&self.0) });
        self.0.clear();
        self.0.shrink_to(MOST_KEPT_BYTES);
        text
    }
}
