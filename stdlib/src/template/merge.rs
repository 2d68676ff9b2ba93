//! Finds the values that look like words, such as names of users, by comparing shapes.
//!
//! Shapes that are the same but for some places are merged if those places have many different terms, or have a
//! value in one of the shapes. The places that are tried are each single one, and a shape's few rarest together.

use super::WILDCARD;
use super::mask::term_length;
use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// Fewer different words in one place are taken for different messages, like `started` and `stopped`.
const LEAST_VALUES: usize = 4;
/// The first word mostly says what a message is about.
const LEAST_FIRST_VALUES: usize = 10;
/// So many words in common make up for one value less.
const LONG_SENTENCE: usize = 4;
const MOST_PLACES_AT_ONCE: usize = 6;

/// A term, a delimiter or a space, by its number.
type Token = u32;
const ANY: Token = 0;

/// The text of each token.
struct Vocabulary<'a> {
    texts: Vec<&'a str>,
    hashes: Vec<u64>,
    numbers: HashMap<&'a str, Token>,
}

impl<'a> Vocabulary<'a> {
    fn new() -> Self {
        let mut vocabulary = Self { texts: Vec::new(), hashes: Vec::new(), numbers: HashMap::new() };
        vocabulary.token(WILDCARD);
        vocabulary
    }

    fn token(&mut self, text: &'a str) -> Token {
        *self.numbers.entry(text).or_insert_with(|| {
            self.texts.push(text);
            self.hashes.push(BuildHasherDefault::<DefaultHasher>::default().hash_one(text));
            self.texts.len() as Token - 1
        })
    }

    fn tokens(&mut self, shape: &'a str) -> Vec<Token> {
        let mut tokens = Vec::new();
        for (index, mut word) in shape.split(' ').enumerate() {
            tokens.extend((index > 0).then(|| self.token(" ")));
            while !word.is_empty() {
                let text;
                (text, word) = word.split_at(term_length(word).max(1));
                tokens.push(self.token(text));
            }
        }
        tokens
    }

    fn is_word(&self, token: Token) -> bool {
        self.texts[token as usize].chars().any(char::is_alphabetic)
    }

    /// Whether it seems to say what happened, and not to whom.
    fn is_verb(&self, token: Token) -> bool {
        let text = self.texts[token as usize].trim_end_matches(['.', '!']).to_ascii_lowercase();
        text.len() > 5 && (text.ends_with("ed") || text.ends_with("ing"))
    }

    /// What `token` at `place` adds to the hash of a pattern.
    fn term_hash(&self, place: usize, token: Token) -> u64 {
        let mixed = self.hashes[token as usize].wrapping_mul(2 * place as u64 + 1);
        (mixed ^ mixed >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    }
}

/// Some shapes, and the tokens that they share.
struct Pattern {
    tokens: Vec<Token>,
    shapes: Vec<usize>,
}

/// The template of each of `shapes`, which are distinct and sorted.
pub(super) fn templates(shapes: &[&str]) -> Vec<String> {
    let mut vocabulary = Vocabulary::new();
    let pattern = |(index, shape)| Pattern { tokens: vocabulary.tokens(shape), shapes: vec![index] };
    let mut patterns: Vec<_> = shapes.iter().copied().enumerate().map(pattern).collect();
    while merge(&mut patterns, &vocabulary, single_places) || merge(&mut patterns, &vocabulary, rarest_places) {}
    let mut templates = vec![String::new(); shapes.len()];
    for pattern in patterns {
        let template: String = pattern.tokens.iter().map(|token| vocabulary.texts[*token as usize]).collect();
        pattern.shapes.into_iter().for_each(|shape| templates[shape].clone_from(&template));
    }
    templates
}

/// For each pattern, the sets of places that might hold values.
type Choices = Vec<Vec<Vec<usize>>>;

fn word_places(pattern: &Pattern, vocabulary: &Vocabulary<'_>) -> Vec<usize> {
    (0..pattern.tokens.len()).filter(|&place| vocabulary.is_word(pattern.tokens[place])).collect()
}

fn single_places(patterns: &[Pattern], vocabulary: &Vocabulary<'_>) -> Choices {
    let singles = |pattern| word_places(pattern, vocabulary).into_iter().map(|place| vec![place]).collect();
    patterns.iter().map(singles).collect()
}

fn rarest_places(patterns: &[Pattern], vocabulary: &Vocabulary<'_>) -> Choices {
    let mut counts: HashMap<(usize, Token), usize> = HashMap::new();
    for term in patterns.iter().flat_map(|pattern| pattern.tokens.iter().copied().enumerate()) {
        *counts.entry(term).or_default() += 1;
    }
    let rarest = |pattern: &Pattern| {
        let mut places = word_places(pattern, vocabulary);
        places.sort_by_key(|&place| counts[&(place, pattern.tokens[place])]);
        (2..=MOST_PLACES_AT_ONCE.min(places.len() / 2)).map(|count| places[..count].to_vec()).collect()
    };
    patterns.iter().map(rarest).collect()
}

/// Merges each set of patterns that some choice of places makes the same, and says whether there was one.
fn merge(
    patterns: &mut Vec<Pattern>,
    vocabulary: &Vocabulary<'_>,
    choose: fn(&[Pattern], &Vocabulary<'_>) -> Choices,
) -> bool {
    let choices = choose(patterns, vocabulary);
    // The hash of a pattern with wildcards in some places, the pattern, and those places.
    let mut blanked: Vec<(u64, usize, &[usize])> = Vec::new();
    for (index, (Pattern { tokens, .. }, choices)) in patterns.iter().zip(&choices).enumerate() {
        let whole =
            (0..).zip(tokens).fold(0_u64, |sum, (place, token)| sum.wrapping_add(vocabulary.term_hash(place, *token)));
        let blank = |sum: u64, &place: &usize| {
            sum.wrapping_sub(vocabulary.term_hash(place, tokens[place])).wrapping_add(vocabulary.term_hash(place, ANY))
        };
        blanked.push((whole, index, &[]));
        blanked.extend(choices.iter().map(|places| (places.iter().fold(whole, blank), index, &places[..])));
    }
    blanked.sort_unstable();
    let mut groups: Vec<_> = blanked.chunk_by(|one, next| one.0 == next.0).filter(|group| group.len() > 1).collect();
    // A pattern goes to the largest group that will have it. Hashes decide nothing, as they may change with Rust.
    groups.sort_by_key(|group| (std::cmp::Reverse(group.len()), group[0].1, group[0].2, group[1].1));
    let mut is_taken = vec![false; patterns.len()];
    for group in groups {
        let members: Vec<_> = group.iter().filter(|(_, index, _)| !is_taken[*index]).collect();
        let Some(&&(_, first, places)) = members.first().filter(|_| members.len() > 1) else { continue };
        let mut general = patterns[first].tokens.clone();
        places.iter().for_each(|&place| general[place] = ANY);
        let alike: Vec<_> = members.iter().map(|(_, index, _)| &patterns[*index].tokens[..]).collect();
        if are_one_message(&general, &alike, vocabulary) {
            members.iter().for_each(|(_, index, _)| is_taken[*index] = true);
            let shapes =
                members.iter().flat_map(|(_, index, _)| std::mem::take(&mut patterns[*index].shapes)).collect();
            patterns[first] = Pattern { tokens: general, shapes };
        }
    }
    patterns.retain(|pattern| !pattern.shapes.is_empty());
    is_taken.contains(&true)
}

/// Whether `alike`, which all fit `general`, differ only in values.
fn are_one_message(general: &[Token], alike: &[&[Token]], vocabulary: &Vocabulary<'_>) -> bool {
    let fits = |tokens: &&[Token]| {
        tokens.len() == general.len()
            && tokens.iter().zip(general).all(|(token, general)| token == general || *general == ANY)
    };
    let words = general.iter().filter(|token| vocabulary.is_word(**token)).count();
    let holds_values = |place: usize| {
        let mut terms: Vec<_> = alike.iter().map(|tokens| tokens[place]).collect();
        terms.sort_unstable();
        terms.dedup();
        let names = terms.iter().filter(|term| !vocabulary.is_verb(**term)).count();
        let is_first = !general[..place].iter().any(|token| vocabulary.is_word(*token));
        let least = match words {
            _ if is_first || words < 2 => LEAST_FIRST_VALUES,
            LONG_SENTENCE.. if vocabulary.texts[general[place - 1] as usize] == " " => LEAST_VALUES - 1,
            _ => LEAST_VALUES,
        };
        terms.len() == 1
            || terms[0] == ANY && words >= 2 && names == terms.len()
            || names >= least && 2 * names > terms.len()
    };
    words > 0 && alike.iter().all(fits) && (0..general.len()).filter(|&place| general[place] == ANY).all(holds_values)
}
