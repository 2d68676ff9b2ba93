//! The format in a whole line of a server's configuration.

/// The format that a `LogFormat`, `CustomLog` or `log_format` line sets; any other text as it is.
pub(super) fn format_of(text: &str) -> String {
    let words = || words(&text.replace("\\\r\n", "").replace("\\\n", "")).into_iter();
    match text
        .split_whitespace()
        .next()
        .unwrap_or_default()
        .to_ascii_lowercase()
        .as_str()
    {
        "logformat" => words().nth(1).unwrap_or_default(),
        "customlog" => words().nth(2).unwrap_or_default(),
        "log_format" => words()
            .skip(2)
            .skip_while(|word| word.starts_with("escape="))
            .collect(),
        _ => text.to_owned(),
    }
}

/// The words up to a `;`, without their quotes, and without comments.
fn words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut characters = text.chars().peekable();
    while let Some(first) = characters
        .find(|c| !c.is_whitespace())
        .filter(|first| *first != ';')
    {
        let mut word = String::new();
        match first {
            '#' => {
                characters.find(|c| *c == '\n');
                continue;
            }
            '"' | '\'' => {
                while let Some(character) = characters.next().filter(|c| *c != first) {
                    word.push(
                        characters
                            .next_if(|c| character == '\\' && [first, '\\'].contains(c))
                            .unwrap_or(character),
                    );
                }
            }
            _ => word.extend(std::iter::successors(Some(first), |_| {
                characters.next_if(|c| !c.is_whitespace() && *c != ';')
            })),
        }
        words.push(word);
    }
    words
}
