//! The fields of a record's first line: words, and groups in brackets.

/// A bracket that is not closed within so many bytes is part of a word.
const LONGEST_GROUP: usize = 256;

/// A word, or a group with its brackets.
#[derive(Clone, Copy, Debug)]
pub(super) struct Field<'a> {
    line: &'a str,
    pub start: usize,
    pub end: usize,
    pub is_group: bool,
}

impl<'a> Field<'a> {
    pub fn word(line: &'a str, start: usize, end: usize) -> Self {
        Self {
            line,
            start,
            end,
            is_group: false,
        }
    }

    /// Where its text starts.
    #[inline]
    pub fn inside(&self) -> usize {
        self.start + usize::from(self.is_group)
    }

    /// Without its brackets.
    #[inline]
    pub fn text(&self) -> &'a str {
        &self.line[self.inside()..self.end - usize::from(self.is_group)]
    }

    /// The rest of the line.
    pub fn after(&self) -> &'a str {
        &self.line[self.end..]
    }

    pub fn is_square(&self) -> bool {
        self.is_group && self.line.as_bytes()[self.start] == b'['
    }

    /// Whether it only separates others, as `-` and `---` do.
    pub fn is_mark(&self) -> bool {
        !self.is_group && self.text().bytes().all(|byte| b"-:=>~".contains(&byte))
    }

    /// As in `pid=12`.
    pub fn is_pair(&self) -> bool {
        !self.is_group && self.text().contains('=') && !self.has_colon()
    }

    pub fn has_colon(&self) -> bool {
        self.text().ends_with(':') || self.after().starts_with(':')
    }

    /// Whether more than a space sets it apart from what follows.
    pub fn is_set_off(&self) -> bool {
        let is_spaced = self
            .after()
            .strip_prefix(' ')
            .is_some_and(|next| !next.starts_with([' ', '-', '|', ':', '[']));
        self.is_group || self.has_colon() || !is_spaced
    }

    /// Whether it could be a word of a sentence.
    pub fn is_prose(&self) -> bool {
        let text = self.text();
        text.chars().all(char::is_alphabetic)
            && text.chars().any(|c| !c.is_uppercase())
            && (!self.is_set_off() || !self.is_group && self.after().starts_with(" ["))
    }
}

/// The fields of a line from some place on.
#[derive(Clone, Copy)]
pub(super) struct Fields<'a> {
    pub line: &'a str,
    pub at: usize,
    /// A further separator; a space if there is none.
    joiner: u8,
}

impl<'a> Fields<'a> {
    pub fn new(line: &'a str) -> Self {
        Self {
            line,
            at: 0,
            joiner: b' ',
        }
    }

    /// The fields after a stamp that ends at `at`. A colon or a dash with no space around it separates them all.
    #[inline]
    pub fn after_stamp(line: &'a str, at: usize) -> Self {
        match line.as_bytes()[at..] {
            [joiner @ (b':' | b'-'), next, ..] if next != b' ' => Self { line, at, joiner },
            _ => Self {
                line,
                at,
                joiner: b' ',
            },
        }
    }

    #[inline]
    pub fn rest(&self) -> &'a str {
        &self.line[self.at..]
    }

    #[inline]
    fn separates(&self, byte: u8) -> bool {
        matches!(byte, b' ' | b'\t' | b'|' | b',' | b';' | b']') || byte == self.joiner
    }

    #[inline]
    pub fn skip_separators(&mut self) {
        self.at += self
            .rest()
            .bytes()
            .take_while(|&byte| self.separates(byte) || byte == b')')
            .count();
    }

    /// Where the message starts, if the fields before it end here.
    pub fn start_of_message(mut self) -> usize {
        self.at += usize::from(self.rest().starts_with([':', '"', '>']));
        self.skip_separators();
        for mark in [": ", "- "] {
            self.at += if self.rest().starts_with(mark) {
                mark.len()
            } else {
                0
            };
        }
        self.line.len() - self.rest().trim_start_matches([' ', '\t']).len()
    }

    #[inline]
    fn group_length(&self) -> Option<usize> {
        let bytes = self.rest().as_bytes();
        let (open, close) = match bytes[0] {
            b'[' => (b'[', b']'),
            b'(' => (b'(', b')'),
            b'<' => (b'<', b'>'),
            b'{' => (b'{', b'}'),
            _ => return None,
        };
        let mut depth = 0;
        let end = bytes.iter().take(LONGEST_GROUP).position(|&byte| {
            depth += i32::from(byte == open) - i32::from(byte == close);
            depth == 0
        });
        end.map(|end| end + 1)
    }
}

impl<'a> Iterator for Fields<'a> {
    type Item = Field<'a>;

    #[inline]
    fn next(&mut self) -> Option<Field<'a>> {
        self.skip_separators();
        let (start, (_, others)) = (self.at, self.rest().as_bytes().split_first()?);
        let group = self.group_length();
        let word = || {
            1 + others
                .iter()
                .take_while(|&&byte| !self.separates(byte) && byte != b'[')
                .count()
        };
        self.at += group.unwrap_or_else(word);
        Some(Field {
            line: self.line,
            start,
            end: self.at,
            is_group: group.is_some(),
        })
    }
}
