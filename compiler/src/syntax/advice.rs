//! Recognises habits from SQL and other languages, and common slips, and gives the mrql spelling.

use super::Span;
use super::node::Rule;
use super::standstill::{Standstill, first_token, has_list, shown};
use crate::diagnostic::Diagnostic;
use mrql_values::text::nearest;

pub const STAGES: &str = "the stages are where, derive, select, drop, explode, join, union, group by, aggregate, \
                          count, take, window, match, count by, distinct, sort by, limit, rename, sample, fill, pivot, \
                          unpivot, parse, template, contrast and assert";
pub const PIVOT: &str = "aggregate first, and then name two columns: `count by day, status pivot count by status else 0`";
pub const FILL: &str =
    "write `fill hour every 1h with count = 0`; `over [first, last]` gives the ends";
/// How `match` is written.
pub const MATCH: &str = "write `group by ip order by time match a = status == 401 at least 5 then b = status == 200 within 10m`";
const FUNNEL: &str = "write `group by user order by time aggregate funnel(time, 1h, c1, c2, c3)`";
const UNPIVOT: &str = "write `unpivot a, b`, which makes the columns `name` and `value`";
const ROLLUP: &str = "write `group by rollup(a, b) aggregate total = sum(x)`";

const STARTERS: [&str; 31] = [
    "where",
    "derive",
    "select",
    "drop",
    "explode",
    "template",
    "join",
    "union",
    "group",
    "aggregate",
    "count",
    "take",
    "window",
    "match",
    "distinct",
    "sort",
    "order",
    "limit",
    "assert",
    "rename",
    "sample",
    "fill",
    "pivot",
    "unpivot",
    "from",
    "into",
    "source",
    "param",
    "fn",
    "reducer",
    "let",
];
const OTHER_KEYWORDS: [&str; 25] = [
    "by", "on", "asc", "desc", "left", "semi", "anti", "and", "or", "not", "in", "is", "null",
    "if", "then", "else", "state", "step", "merge", "result", "full", "asof", "every", "per",
    "within",
];

const ORDER_OF_STAGES: &str = "stages come in the order that they run: `from logs where status == 404 group by path aggregate n = count()`";

/// Tokens that mrql does not have, in lower case, and what it has instead.
const FOREIGN: [(&[&str], &str); 39] = [
    (
        &["having"],
        "filter groups with a `where` after `aggregate`: `group by ip aggregate n = count() where n > 10`",
    ),
    (
        &["like", "ilike", "glob"],
        r#"use `contains(s, "a")`, `starts_with`, `ends_with`, or `matches(s, r"a.*b")`"#,
    ),
    (
        &["rlike", "regexp", "similar", "=~", "~"],
        r#"use `matches(s, r"pattern")`"#,
    ),
    (&["between"], "write `x >= low and x <= high`"),
    (&["as"], "the name comes first: `total = sum(bytes)`"),
    (&["<>", "!=="], "write `!=`"),
    (&["==="], "write `==`"),
    (&["=>"], "write `>=`"),
    (&["=<"], "write `<=`"),
    (&["&&", "&"], "write `and`"),
    (&["||"], "write `or`; to join text, `concat(a, b)`"),
    (&["!"], "write `not`"),
    (&["^", "**"], "write `pow(x, exponent)`"),
    (
        &["::"],
        "convert with `int(x)`, `float(x)`, `text(x)`, `date(x)` or `time(x)`",
    ),
    (
        &["?"],
        "write `if condition then a else b`; for a default, `x ?? 0`",
    ),
    (&["--", "/*"], "a comment starts with `#`"),
    (&["“", "”", "‘", "’"], "use straight quotes: \" or '"),
    (&["end"], "`if condition then a else b` needs no `end`"),
    (&["elif", "elsif", "elseif"], "write `else if`"),
    (
        &["over"],
        "write `group by key order by time window previous = lag(x)`",
    ),
    (
        &["partition"],
        "for a window, write `group by key order by time window …`; for folders, `into \"out\" partition by key`",
    ),
    (
        &["append", "replace", "overwrite"],
        "a file is always replaced; for a folder, write `into \"out\" partition by key append`, or `… replace`",
    ),
    (&["inner"], "a plain `join` is an inner join"),
    (&["outer"], "leave it out: `left join`, `full join`"),
    (
        &["right"],
        "start from the other side, and write `left join`",
    ),
    (&["cross"], "write `join other on true`"),
    (&["cube", "grouping"], ROLLUP),
    (&["match_recognize", "sequence", "maxspan"], MATCH),
    (&["tablesample"], "write `sample 100`"),
    (
        &["except", "exclude"],
        "write `drop a, b`; for the rows that another input lacks, `anti join`",
    ),
    (&["using"], "write `join users on id`"),
    (
        &["with"],
        "name a pipeline with `let errors = from logs where status >= 500`",
    ),
    (&["offset"], "write `window n = row_number() where n > 10`"),
    (
        &["nulls"],
        "nulls sort last; to have them first, write `sort by x is not null, x`",
    ),
    (&["top", "head", "fetch"], "write `sort by x desc limit 10`"),
    (
        &["filter"],
        "write `where condition`; inside an aggregate, `count_if(c)` or `sum(if c then x else null)`",
    ),
    (
        &["summarize", "summarise", "stats", "agg", "groupby"],
        "write `group by key aggregate total = sum(x)`",
    ),
    (&["extend", "mutate", "eval"], "write `derive name = value`"),
    (&["project"], "write `select a, new_name = b`"),
];

/// Words that parse as a name, so that the error shows only at the token after them.
const FOREIGN_NAMES: [(&str, &str); 5] = [
    ("case", "write `if a then x else if b then y else z`"),
    (
        "interval",
        "a duration is a number and a unit: `30m`, `12h`, `7d`",
    ),
    ("top", "write `sort by x desc limit 10`"),
    ("all", "`union NAME` keeps all rows, and needs no `all`"),
    (
        "timestamp",
        r#"constant text beside a time is read as one: `time >= "2015-05-18 10:00"`"#,
    ),
];

/// A report that is better than "expected ...", if the mistake is a known one.
pub fn recognise(gap: &Standstill<'_>) -> Option<Diagnostic> {
    let recognisers = [
        star,
        reshaping,
        pattern,
        foreign_token,
        single_equals,
        keyword_as_name,
        upper_case,
        unquoted,
        unit,
        comma,
        stage_word,
    ];
    recognisers.iter().find_map(|recogniser| recogniser(gap))
}

fn not_mrql(token: &str, span: Span, help: &str) -> Diagnostic {
    Diagnostic::new(format!("mrql has no `{token}`"))
        .at(span, "")
        .help(help)
}

fn star(gap: &Standstill<'_>) -> Option<Diagnostic> {
    if gap.found != "*" || gap.rule != Rule::no_value {
        return None;
    }
    Some(
        if gap.within == Some(Rule::call) && gap.before.ends_with('(') {
            let help = "write `count()`. SQL's `select x, count(*) from logs group by x` is \
                    `from logs group by x aggregate count()`, or just `count by x`";
            Diagnostic::new("`count` takes no `*`")
                .at(gap.span, "")
                .help(help)
        } else {
            return None;
        },
    )
}

/// SQL's ways to write `pivot`, `unpivot`, `rename`, `rollup`, `fill`, `asof join`, `funnel` and `match`.
fn reshaping(gap: &Standstill<'_>) -> Option<Diagnostic> {
    let (found, next) = (
        gap.found.to_lowercase(),
        first_token(gap.after).to_lowercase(),
    );
    let is_capitalised = found != gap.found;
    let help = match found.as_str() {
        "pivot" if is_capitalised => PIVOT,
        "unpivot" if is_capitalised => UNPIVOT,
        "asof" if next == "left" => "write `left asof join`",
        "with" if next == "fill" => FILL,
        "with" if matches!(&*next, "rollup" | "cube") => ROLLUP,
        "rollup" => ROLLUP,
        "on" if gap.rule == Rule::no_pivot_by => PIVOT,
        "for" if gap.before.to_lowercase().contains("unpivot") => UNPIVOT,
        "for" if gap.before.to_lowercase().contains("pivot") => PIVOT,
        "on" if gap.within == Some(Rule::unpivot) => UNPIVOT,
        "as" | "to" if gap.within == Some(Rule::rename) => {
            "the new name comes first: `rename new = old`"
        }
        "(" if gap.before.to_lowercase().ends_with("generate_series") => FILL,
        "(" if gap.before.to_lowercase().contains("windowfunnel") => FUNNEL,
        "(" if gap.before.to_lowercase().contains("sequencematch") => MATCH,
        _ => return None,
    };
    Some(
        Diagnostic::new("this is SQL's spelling")
            .at(gap.span, "")
            .help(help),
    )
}

/// Words of `match` in the wrong place, as in `at most 3`.
fn pattern(gap: &Standstill<'_>) -> Option<Diagnostic> {
    let is_misplaced = gap.rule == Rule::no_statement
        && gap.within == Some(Rule::pattern)
        && matches!(gap.found, "at" | "then" | "within");
    let mistake = Diagnostic::new(format!("`match` cannot go on with this `{}`", gap.found));
    is_misplaced.then(|| mistake.at(gap.span, "").help(MATCH))
}

fn foreign_token(gap: &Standstill<'_>) -> Option<Diagnostic> {
    let found = gap.found.to_lowercase();
    let before = gap.before.to_lowercase();
    let (token, help) = match found.as_str() {
        "as" if before
            .rsplit_once('(')
            .is_some_and(|(call, _)| call.ends_with("cast")) =>
        {
            ("cast", foreign("::")?)
        }
        "not" | "left" | "full" if foreign(first_token(gap.after)).is_some() => {
            (first_token(gap.after), foreign(first_token(gap.after))?)
        }
        _ => (gap.found, foreign(&found)?),
    };
    Some(not_mrql(token, gap.span, help))
}

fn foreign(token: &str) -> Option<&'static str> {
    FOREIGN
        .iter()
        .find(|(tokens, _)| tokens.iter().any(|known| known.eq_ignore_ascii_case(token)))
        .map(|(_, help)| *help)
}

fn single_equals(gap: &Standstill<'_>) -> Option<Diagnostic> {
    if gap.found != "="
        || gap.before.is_empty()
        || matches!(
            gap.rule,
            Rule::no_name | Rule::no_parameters | Rule::no_value
        )
    {
        return None;
    }
    if gap.within == Some(Rule::reader) {
        return Some(
            Diagnostic::new("an option takes `:`, not `=`")
                .at(gap.span, "")
                .help("write `header: false`"),
        );
    }
    let is_null = first_token(gap.after).eq_ignore_ascii_case("null");
    let label = if is_null {
        "did you mean `is null`?"
    } else {
        "did you mean `==`?"
    };
    Some(Diagnostic::new("`=` names a column; to compare, write `==`").at(gap.span, label))
}

/// Keywords are contextual, so one in the place of an expression is read as a column.
fn keyword_as_name(gap: &Standstill<'_>) -> Option<Diagnostic> {
    let (name, span) = gap
        .name
        .filter(|_| !matches!(gap.found, "" | "," | ")" | "]" | "."))?;
    let word = name.to_lowercase();
    let before = gap.before[..span.start].trim_end();
    if let Some((_, help)) = FOREIGN_NAMES.iter().find(|(known, _)| *known == word) {
        return Some(not_mrql(name, span, help));
    }
    if word == "distinct" && !before.ends_with(',') {
        let help = if before.ends_with('(') {
            "write `count_distinct(x)`"
        } else {
            "write the stage `distinct a, b`"
        };
        return Some(
            Diagnostic::new("`distinct` cannot come here")
                .at(span, "")
                .help(help),
        );
    }
    if word != name && matches!(word.as_str(), "not" | "if") {
        return Some(lower_case(name, span));
    }
    if !(STARTERS.contains(&name) || matches!(name, "step" | "merge" | "result")) {
        return None;
    }
    if before.ends_with(',') {
        let comma = Span::new(before.len() - 1, before.len());
        return Some(trailing_comma(comma).at(span, "so this is read as a name"));
    }
    // These are common names of columns, so what follows them is more likely the mistake.
    (!matches!(
        name,
        "count" | "source" | "order" | "result" | "step" | "sample" | "fill" | "match"
    ) || gap.found == "by")
        .then(|| {
            Diagnostic::new(format!("expected an expression before `{name}`"))
                .at(span, "this is read as a name")
        })
}

fn upper_case(gap: &Standstill<'_>) -> Option<Diagnostic> {
    let word = gap.found.to_lowercase();
    let is_keyword = STARTERS.contains(&word.as_str()) || OTHER_KEYWORDS.contains(&word.as_str());
    let diagnostic = (is_keyword && word != gap.found).then(|| lower_case(gap.found, gap.span))?;
    Some(if word == "select" && gap.before.is_empty() {
        diagnostic.help(ORDER_OF_STAGES)
    } else {
        diagnostic
    })
}

fn lower_case(word: &str, span: Span) -> Diagnostic {
    Diagnostic::new("keywords are lower case").at(span, format!("write `{}`", word.to_lowercase()))
}

/// A path or an address without its quotes.
fn unquoted(gap: &Standstill<'_>) -> Option<Diagnostic> {
    let is_path = gap.within == Some(Rule::input) && gap.name.is_some()
        || matches!(gap.rule, Rule::no_input | Rule::no_by);
    let help = match gap.found {
        "." | "/" | "-" | "*" if is_path => r#"write `from "logs/access.log"`"#,
        "/" if gap.rule == Rule::no_value => {
            r#"write `path == "/index.html"`, or `matches(s, r"pattern")`"#
        }
        _ if gap.rule == Rule::no_name
            && gap
                .before
                .strip_suffix('.')?
                .ends_with(|c: char| c.is_ascii_digit()) =>
        {
            r#"write `ip == "10.0.0.1"`"#
        }
        _ => return None,
    };
    Some(
        Diagnostic::new("text goes in quotes")
            .at(gap.span, "")
            .help(help),
    )
}

/// A duration whose unit is a word of its own.
fn unit(gap: &Standstill<'_>) -> Option<Diagnostic> {
    let number = &gap.before[gap
        .before
        .trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
        .len()..];
    let is_number = !number.is_empty()
        && !gap.before[..gap.before.len() - number.len()].ends_with(char::is_alphabetic);
    let word = gap.found.strip_suffix('s').unwrap_or(gap.found);
    (is_number
        && matches!(word, "second" | "minute" | "hour" | "day" | "week")
        && !gap.after.starts_with('('))
    .then(|| {
        Diagnostic::new("a duration is a number and a unit")
            .at(gap.span, format!("write `{number}{}`", &word[..1]))
    })
}

fn comma(gap: &Standstill<'_>) -> Option<Diagnostic> {
    let is_trailing =
        gap.before.ends_with(',') && matches!(gap.found, "" | ")" | "]" | "}" | "|" | ";");
    if is_trailing {
        return Some(trailing_comma(Span::new(
            gap.before.len() - 1,
            gap.before.len(),
        )));
    }
    (gap.found == "," && gap.rule == Rule::no_statement && gap.within == Some(Rule::filter)).then(
        || {
            Diagnostic::new("`where` takes one condition")
                .at(gap.span, "")
                .help("join conditions with `and` or `or`")
        },
    )
}

fn trailing_comma(comma: Span) -> Diagnostic {
    Diagnostic::new("a list cannot end with a comma").at(comma, "remove this comma")
}

/// Something in the place of a stage: a misspelt one, an aggregate, or an item that lacks its comma.
fn stage_word(gap: &Standstill<'_>) -> Option<Diagnostic> {
    if !matches!(gap.rule, Rule::no_statement | Rule::no_pipeline) {
        return None;
    }
    let unexpected = |help: &str| {
        Diagnostic::new(format!("unexpected `{}`", shown(gap.found)))
            .at(gap.span, "")
            .help(help)
    };
    if gap.found == "(" && gap.before.ends_with("count") {
        return Some(unexpected(
            "the stage is a bare `count`; among other aggregates, write `aggregate count(), ...`",
        ));
    }
    if gap.found == "by" {
        return Some(unexpected(
            "the keys come first: `group by key aggregate total = sum(x)`",
        ));
    }
    if !gap
        .found
        .starts_with(|c: char| c.is_alphabetic() || c == '_' || c == '`')
    {
        return None;
    }
    let function = mrql_stdlib::lookup(gap.found).filter(|function| !function.is_hidden());
    let suggestion = nearest(
        gap.found,
        STARTERS.into_iter().chain(["desc", "asc", "and"]),
    )
    .filter(|near| *near != gap.found);
    Some(
        match (function.map(|function| function.kind()), suggestion) {
            (Some(mrql_stdlib::Category::Aggregate), _)
                if gap.within != Some(Rule::body) && gap.after.starts_with('(') =>
            {
                unexpected(&format!(
                    "an aggregate goes in an `aggregate` stage: `aggregate {}(...)`",
                    gap.found
                ))
            }
            (Some(_), _) if gap.within == Some(Rule::filter) && !gap.after.starts_with('(') => {
                unexpected(&format!(
                    "`{}` is a function: `{}`",
                    gap.found,
                    function?.signature()
                ))
            }
            (_, Some(near)) => Diagnostic::new(format!("unknown keyword `{}`", gap.found))
                .at(gap.span, format!("did you mean `{near}`?")),
            _ if gap.within.is_some_and(has_list) && !gap.before.ends_with('|') => unexpected(
                "put a comma between items; a name with spaces goes in backticks, as in `Unit Price`",
            ),
            _ if gap.within == Some(Rule::filter) && !gap.before.ends_with('|') => unexpected(
                "an operator or a stage must come here; a name with spaces goes in backticks, as in `Unit Price`",
            ),
            _ => return None,
        },
    )
}
