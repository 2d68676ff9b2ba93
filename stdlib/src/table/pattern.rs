//! Regular expressions.

use super::text::list_of;
use crate::kernel::CallResult;
use crate::memo::{Memo, Repeats};
use crate::signature::Call;
use crate::text_limit::TextLimit;
use crate::{Fault, Function, Kernel};
use mrql_values::Type::{self, Bool, Text};
use mrql_values::{Arena, Value};
use regex::{CaptureLocations, Regex};
use std::sync::{LazyLock, Mutex, PoisonError};

/// How many compiled patterns are kept, for patterns that come from the data.
const PATTERNS: usize = 256;

pub fn functions() -> Vec<Function> {
    vec![
        with_pattern("matches(s, pattern)", Bool, |pattern, [s, _], _| Value::bool(pattern.regex.is_match(s.as_str())))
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
                let is_costly = environment.returns == Text && pattern.has_groups();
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

/// One thread's copy of a regex.
struct Pattern {
    regex: Regex,
    groups: CaptureLocations,
    written: String,
}

impl Pattern {
    /// Compiles each source once for the checker and all threads; a clone shares the compiled form.
    fn new(source: &str) -> Result<Self, Fault> {
        static COMPILED: LazyLock<Mutex<Memo<Regex>>> =
            LazyLock::new(|| Mutex::new(Memo::new(PATTERNS)));
        let mut compiled = COMPILED.lock().unwrap_or_else(PoisonError::into_inner);
        let regex = compiled.get(source, Regex::new).cloned().map_err(|error| {
            // The lines before the last only draw the pattern again.
            let report = error.to_string();
            let reason = report
                .lines()
                .last()
                .unwrap_or_default()
                .trim_start_matches("error: ");
            Fault::new(format!("invalid regular expression `{source}`: {reason}"))
        })?;
        Ok(Self {
            groups: regex.capture_locations(),
            regex,
            written: String::new(),
        })
    }

    fn has_groups(&self) -> bool {
        self.groups.len() > 1
    }

    /// Group 1 of the first match from `start` on.
    fn group<'a>(
        regex: &Regex,
        groups: &mut CaptureLocations,
        text: &'a str,
        start: usize,
    ) -> Value<'a> {
        let found = regex
            .captures_read_at(groups, text, start)
            .and_then(|_| groups.get(1));
        found.map_or(Value::NULL, |(start, end)| Value::text(&text[start..end]))
    }

    fn extract<'a>(&mut self, text: &'a str) -> Value<'a> {
        if self.has_groups() {
            return Self::group(&self.regex, &mut self.groups, text, 0);
        }
        self.regex
            .find(text)
            .map_or(Value::NULL, |found| Value::text(found.as_str()))
    }

    fn extract_all<'a>(&mut self, text: &'a str, arena: &'a Arena) -> Value<'a> {
        let matches = self.regex.find_iter(text);
        if self.has_groups() {
            return list_of(
                matches
                    .map(|found| Self::group(&self.regex, &mut self.groups, text, found.start())),
                arena,
            );
        }
        list_of(matches.map(|found| Value::text(found.as_str())), arena)
    }

    fn replace<'a>(
        &mut self,
        text: &'a str,
        new: &str,
        limit: TextLimit,
        arena: &'a Arena,
    ) -> CallResult<'a> {
        self.written.clear();
        let mut copied = 0;
        if new.contains('$') {
            for groups in self.regex.captures_iter(text) {
                self.written
                    .push_str(&text[copied..groups.get_match().start()]);
                groups.expand(new, &mut self.written);
                copied = groups.get_match().end();
                limit.allow(self.written.len(), arena)?;
            }
        } else {
            for found in self.regex.find_iter(text) {
                self.written.extend([&text[copied..found.start()], new]);
                copied = found.end();
                limit.allow(self.written.len(), arena)?;
            }
        }
        self.written.push_str(&text[copied..]);
        Ok(Value::text(arena.alloc_str(&self.written)))
    }
}
