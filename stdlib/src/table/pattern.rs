//! Regular expressions.

use super::text::list_of;
use crate::kernel::CallResult;
use crate::memo::{Memo, Repeats};
use crate::signature::Call;
use crate::text_limit::TextLimit;
use crate::{Fault, Function, Kernel};
use mrql_values::Type::{self, Bool, Text};
use mrql_values::{Arena, Value};
use regex_automata::meta::{BuildError, Cache, Regex};
use regex_automata::util::captures::Captures;
use regex_automata::util::iter::Searcher;
use regex_automata::{Input, PatternID, Span};
use std::ops::Range;
use std::sync::{LazyLock, Mutex, PoisonError};

/// How many compiled patterns are kept, for patterns that come from the data.
const PATTERNS: usize = 256;

pub fn functions() -> Vec<Function> {
    vec![
        with_pattern("matches(s, pattern)", Bool, |pattern, [s, _], _| Value::bool(pattern.matches(s.as_str())))
            .about("Whether the pattern matches anywhere in `s`. Start it with `(?i)` to ignore letter case.")
            .example(r#"matches("/item/42", r"^/item/\d+$")"#, "true"),
        with_pattern("extract(s, pattern)", Text, |pattern, [s, _], _| pattern.extract(s.as_str()))
            .about("The first match, or its group 1 if the pattern has groups; null if there is none.")
            .example(r#"extract("took 35ms", r"(\d+)ms")"#, r#""35""#),
        with_pattern("extract_all(s, pattern)", Type::list(Text), |pattern, [s, _], arena| {
            pattern.extract_all(s.as_str(), arena)
        })
        .about("Every match, or each one's group 1 if the pattern has groups.")
        .example(r#"extract_all("a1 b22", r"\d+")"#, r#"["1", "22"]"#)
        .example(r#"extract_all("a=1 b=2", r"(\w)=")"#, r#"["a", "b"]"#),
        with_fallible_pattern("replace_regex(s, pattern, new)", Text, |pattern, [s, _, new], limit, arena| {
            pattern.replace(s.as_str(), new.as_str(), limit, arena)
        })
        .about(
            "`s` with every match replaced by `new`, in which `$1` or `${name}` is a group and `$$` is a dollar sign.",
        )
        .example(r#"replace_regex("/user/42/post/7", r"\d+", ":id")"#, r#""/user/:id/post/:id""#)
        .example(r#"replace_regex("a=1", r"(\w)=(\d)", "$2=$1")"#, r#""1=a""#),
    ]
}

/// What the stage `parse` is made of.
pub fn hidden() -> Vec<Function> {
    vec![
        with_pattern(
            "named_groups(s, pattern)",
            Type::list(Text),
            |pattern, [s, _], arena| pattern.named_groups(s.as_str(), arena),
        )
        .about("The named groups of the first match, in their order; null if there is none."),
    ]
}

/// The names of the groups of `pattern`, in their order.
pub fn group_names(pattern: &str) -> Result<Vec<String>, Fault> {
    let pattern = Pattern::new(pattern)?;
    let names = pattern.regex.group_info().pattern_names(PatternID::ZERO);
    Ok(names.flatten().map(str::to_owned).collect())
}

/// A function of `N` texts, of which the second is a pattern.
fn with_pattern<const N: usize>(
    signature: &'static str,
    returns: Type,
    body: impl for<'a> Fn(&mut Pattern, [Value<'a>; N], &'a Arena) -> Value<'a>
    + Copy
    + Send
    + Sync
    + 'static,
) -> Function {
    with_fallible_pattern(signature, returns, move |pattern, values, _, arena| {
        Ok(body(pattern, values, arena))
    })
}

/// The same for one that makes text, and so may pass the limit on that.
fn with_fallible_pattern<const N: usize>(
    signature: &'static str,
    returns: Type,
    body: impl for<'a> Fn(&mut Pattern, [Value<'a>; N], TextLimit, &'a Arena) -> CallResult<'a>
    + Copy
    + Send
    + Sync
    + 'static,
) -> Function {
    let check = move |call: &Call<'_>| {
        call.validate(1, Pattern::new)?;
        call.taking(&[const { Text }; N], returns.clone())
    };
    Function::checked(signature, check)
        .fails_if(|arguments| arguments[1].constant.is_none())
        .kernel_from(move |arguments, environment| {
            let limit = environment.text_limit;
            if let Some(source) = arguments[1].constant_text() {
                let mut pattern = Pattern::new(source)?;
                // Finding where groups are takes several times as long as finding a match.
                let is_costly = environment.returns != Bool && pattern.has_groups();
                if is_costly && arguments[2..].iter().all(|it| it.constant.is_some()) {
                    let mut repeats = Repeats::new();
                    return Ok(Kernel::strict(move |values: [_; N], arena| {
                        repeats.get(values[0].as_str(), arena, || {
                            body(&mut pattern, values, limit, arena)
                        })
                    }));
                }
                return Ok(Kernel::strict(move |values, arena| {
                    body(&mut pattern, values, limit, arena)
                }));
            }
            let mut patterns = Memo::new(PATTERNS);
            Ok(Kernel::strict(move |values: [_; N], arena| {
                body(
                    patterns.get(values[1].as_str(), Pattern::new)?,
                    values,
                    limit,
                    arena,
                )
            }))
        })
}

/// One thread's copy of a regex, with all the memory that a search needs.
struct Pattern {
    regex: Regex,
    cache: Cache,
    /// Those of the latest match.
    groups: Captures,
    written: String,
}

impl Pattern {
    /// Compiles each source once for the checker and all threads; a clone shares the compiled form.
    fn new(source: &str) -> Result<Self, Fault> {
        static COMPILED: LazyLock<Mutex<Memo<Regex>>> =
            LazyLock::new(|| Mutex::new(Memo::new(PATTERNS)));
        let compile = |source: &str| Regex::new(source).map_err(|error| invalid(source, &error));
        let mut compiled = COMPILED.lock().unwrap_or_else(PoisonError::into_inner);
        let regex = compiled.get(source, compile)?.clone();
        Ok(Self {
            cache: regex.create_cache(),
            groups: regex.create_captures(),
            regex,
            written: String::new(),
        })
    }

    fn has_groups(&self) -> bool {
        self.regex.captures_len() > 1
    }

    fn matches(&mut self, text: &str) -> bool {
        self.regex.is_match_with(&mut self.cache, &Input::new(text))
    }

    /// Where the next match lies. Its `groups` are found only if they are wanted, since that takes much longer.
    fn next_match(
        &mut self,
        searcher: &mut Searcher<'_>,
        wants_groups: bool,
    ) -> Option<Range<usize>> {
        let found = searcher.advance(|input| {
            if !wants_groups {
                return Ok(self.regex.search_with(&mut self.cache, input));
            }
            self.regex
                .search_captures_with(&mut self.cache, input, &mut self.groups);
            Ok(self.groups.get_match())
        });
        found.map(|found| found.range())
    }

    /// The next match in `text`, or its group 1 if the pattern has groups.
    fn next_extract<'a>(
        &mut self,
        searcher: &mut Searcher<'_>,
        text: &'a str,
    ) -> Option<Value<'a>> {
        let whole = self.next_match(searcher, self.has_groups())?;
        let wanted = match self.has_groups() {
            true => self.groups.get_group(1).map(|group| group.range()),
            false => Some(whole),
        };
        Some(wanted.map_or(Value::NULL, |range| Value::text(&text[range])))
    }

    fn extract<'a>(&mut self, text: &'a str) -> Value<'a> {
        let mut searcher = Searcher::new(Input::new(text));
        self.next_extract(&mut searcher, text)
            .unwrap_or(Value::NULL)
    }

    fn extract_all<'a>(&mut self, text: &'a str, arena: &'a Arena) -> Value<'a> {
        let mut searcher = Searcher::new(Input::new(text));
        list_of(
            std::iter::from_fn(|| self.next_extract(&mut searcher, text)),
            arena,
        )
    }

    fn named_groups<'a>(&mut self, text: &'a str, arena: &'a Arena) -> Value<'a> {
        let mut searcher = Searcher::new(Input::new(text));
        if self.next_match(&mut searcher, true).is_none() {
            return Value::NULL;
        }
        let names = self.regex.group_info().pattern_names(PatternID::ZERO);
        let named = names
            .zip(self.groups.iter())
            .filter(|(name, _)| name.is_some());
        let value =
            |(_, group): (_, Option<Span>)| group.map_or(Value::NULL, |it| Value::text(&text[it]));
        list_of(named.map(value), arena)
    }

    fn replace<'a>(
        &mut self,
        text: &'a str,
        new: &str,
        limit: TextLimit,
        arena: &'a Arena,
    ) -> CallResult<'a> {
        self.written.clear();
        let mut searcher = Searcher::new(Input::new(text));
        let names_groups = new.contains('$');
        let mut copied = 0;
        while let Some(found) = self.next_match(&mut searcher, names_groups) {
            self.written.push_str(&text[copied..found.start]);
            match names_groups {
                true => self
                    .groups
                    .interpolate_string_into(text, new, &mut self.written),
                false => self.written.push_str(new),
            }
            copied = found.end;
            limit.allow(self.written.len(), arena)?;
        }
        self.written.push_str(&text[copied..]);
        Ok(Value::text(arena.alloc_str(&self.written)))
    }
}

fn invalid(source: &str, error: &BuildError) -> Fault {
    let report = match (error.syntax_error(), error.size_limit()) {
        (Some(error), _) => error.to_string(),
        (_, Some(limit)) => format!("it would take more than {limit} bytes"),
        _ => error.to_string(),
    };
    // The lines before the last only draw the pattern again.
    let reason = report
        .lines()
        .last()
        .unwrap_or_default()
        .trim_start_matches("error: ");
    Fault::new(format!("invalid regular expression `{source}`: {reason}"))
}
