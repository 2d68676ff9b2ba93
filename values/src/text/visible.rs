//! Text from the data, made safe to show.

/// `text` with escapes for the characters that would move the cursor, command the terminal or reorder the line.
pub fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control()
            || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// The first `length` characters of `text`, made [`visible`], and `…` if there are more.
pub fn shortened(text: &str, length: usize) -> String {
    match text.char_indices().nth(length) {
        Some((end, _)) => visible(&text[..end]) + "…",
        None => visible(text),
    }
}

/// The start of `text`, safe to show in a message.
pub fn excerpt(text: &str) -> String {
    const LENGTH: usize = 60;
    shortened(text, LENGTH)
}
