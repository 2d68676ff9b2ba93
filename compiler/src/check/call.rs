//! Calls: of the library, of functions written in mrql, and of aggregates and windows where those may stand.

use super::Checker;
use super::context::{NameContext, Operand};
use super::definitions::{Callable, prelude};
use super::json::is_json;
use super::widening::widen;
use crate::expr::{Expr, Op};
use crate::interpreter::evaluate_constant;
use crate::rules::fold_constants::fold;
use crate::syntax::{self, Name, Span};
use crate::{Diagnostic, Error};
use mrql_stdlib::{self as stdlib, Category, Form, Mismatch, Shortfall};
use mrql_values::Type;
use mrql_values::text::nearest;

/// What other languages call some of our functions.
const FOREIGN_NAMES: &[(&[&str], &str)] = &[
    (&["coalesce", "ifnull", "nvl"], "a ?? b"),
    (&["mean", "average"], "avg(x)"),
    (&["len", "strlen", "char_length", "size"], "length(x)"),
    (&["substr"], "substring(s, start, length)"),
    (
        &["uniq", "dcount", "distinct", "nunique"],
        "count_distinct(x)",
    ),
    (
        &["percentile", "percentile_cont", "quantile_cont"],
        "quantile(x, 0.99)",
    ),
    (&["date_trunc", "time_bucket", "truncate"], "bin(t, 1h)"),
    (&["strftime", "to_char"], "format_time(t, format)"),
    (&["strptime", "to_timestamp"], "parse_time(s, format)"),
    (
        &["regexp_matches", "regexp_like", "like"],
        "matches(s, regex)",
    ),
    (&["regexp_extract"], "extract(s, regex)"),
    (
        &["string_agg", "group_concat"],
        "join_text(collect(x), sep)",
    ),
    (&["array_agg", "list"], "collect(x)"),
    (&["topk", "top_k", "approx_top_k"], "top(x, k)"),
    (&["collect_set", "make_set"], "collect_distinct(x)"),
    (&["regr_slope"], "slope(y, x)"),
    (&["var", "var_samp"], "variance(x)"),
    (
        &["generate_series", "generate_date_array", "sequence"],
        "fill t every 1h over [first, last]",
    ),
    (
        &["rollup", "cube", "grouping"],
        "group by rollup(a, b) aggregate ...",
    ),
    (
        &["json_each", "json_keys", "map_entries"],
        "explode e = entries(object)",
    ),
    (&["parse_kv", "logfmt", "extract_kv"], "parse_logfmt(s)"),
    (&["lpad"], "pad_left(s, width, fill)"),
    (&["strpos", "instr"], "position(s, part)"),
    (&["array_sort", "list_sort"], "sorted(list)"),
    (&["array_distinct", "list_distinct"], "unique(list)"),
    (
        &["windowfunnel", "window_funnel"],
        "funnel(t, 1h, c1, c2, c3)",
    ),
    (
        &["sequencematch", "sequencecount", "match_recognize"],
        "group by key order by time match a = c1 then b = c2 within 10m",
    ),
    (&["rand", "random"], "sample 100"),
    (&["iff", "iif"], "if c then a else b"),
    (&["str", "string", "to_string", "tostring"], "text(x)"),
];

/// What a called name stands for.
#[derive(Clone, Copy)]
pub enum Callee<'a> {
    Scalar,
    /// One of the user's own.
    Defined(Callable<'a>),
    Prelude(Callable<'a>),
    Aggregate(stdlib::Aggregate),
    Window(stdlib::Window),
}

impl Callee<'_> {
    pub fn is_aggregate(self) -> bool {
        matches!(
            self,
            Self::Aggregate(_)
                | Self::Defined(Callable::Reducer(_))
                | Self::Prelude(Callable::Reducer(_))
        )
    }
}

/// A call as it was written.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub name: &'a str,
    pub callee: Callee<'a>,
    pub span: Span,
}

/// Whether `name` is a likely slip for the `near` one. With one of three letters replaced it is another function, as
/// `cot` is to `cos`.
fn is_slip_for(name: &str, near: &str) -> bool {
    let name = name.to_lowercase();
    name.len() > 3 || name.len() != near.len() || name.chars().all(|letter| near.contains(letter))
}

fn height(value: &Expr) -> usize {
    1 + value.operands().iter().map(height).max().unwrap_or(0)
}

impl<'a> Checker<'a> {
    pub(super) fn callee(&self, name: &Name) -> Result<Callee<'a>, Error> {
        if let Some(callable) = self
            .definitions
            .callables
            .get(name.text.as_str())
            .filter(|_| self.foreign.is_none())
        {
            return Ok(Callee::Defined(*callable));
        }
        if name.text == "now" {
            self.library.environment().note_call_of_now();
        }
        let function = self
            .library
            .function(&name.text)
            .filter(|function| !function.is_hidden() || self.built_in_text.is_some());
        Ok(
            match function.ok_or_else(|| self.unknown_function(name))?.form() {
                Form::Scalar => Callee::Scalar,
                Form::Prelude => Callee::Prelude(
                    prelude(&name.text).expect("the prelude has what the table says"),
                ),
                Form::Aggregate(aggregate) => Callee::Aggregate(aggregate),
                Form::Window(window) => Callee::Window(window),
            },
        )
    }

    fn unknown_function(&self, name: &Name) -> Error {
        let foreign = FOREIGN_NAMES
            .iter()
            .find(|(names, _)| names.contains(&name.text.to_lowercase().as_str()));
        let near = || {
            let defined = self.definitions.callables.keys().copied();
            let near = nearest(&name.text, defined.chain(self.library.names()));
            near.filter(|near| is_slip_for(&name.text, near))
        };
        let hint = foreign
            .map(|(_, ours)| format!("write `{ours}`"))
            .or_else(|| Some(format!("did you mean `{}`?", near()?)));
        let mistake = self.mistake(
            format!("no function `{}`", name.text),
            name.span,
            hint.unwrap_or_default(),
        );
        mistake.help("`mrql functions` lists them all").into()
    }

    pub(super) fn call(
        &mut self,
        name: &Name,
        arguments: &[syntax::Expr],
        span: Span,
        context: &mut NameContext<'_>,
    ) -> Result<Expr, Error> {
        let call = Call {
            name: &name.text,
            callee: self.callee(name)?,
            span,
        };
        match (call.callee, context) {
            (Callee::Scalar, context) if let ("try", [value]) = (call.name, arguments) => {
                self.tried(value, context)
            }
            (Callee::Scalar, context) => {
                let arguments = self.operands(arguments, context)?;
                self.library_call(call.name, arguments, span)
            }
            (
                Callee::Defined(Callable::Function { parameters, body })
                | Callee::Prelude(Callable::Function { parameters, body }),
                context,
            ) => {
                let arguments = self.operands(arguments, context)?;
                self.inlined_call(call, parameters, body, arguments)
            }
            (_, NameContext::Window(window)) => self.window_call(call, arguments, window),
            (callee, NameContext::Group(group)) if callee.is_aggregate() => {
                self.aggregate_call(call, arguments, group)
            }
            (callee, _) => {
                let (kind, help) = match callee.is_aggregate() {
                    true => (
                        "an aggregate",
                        "it belongs in `aggregate` or `window`, and not inside another aggregate; \
                                              to filter groups, name it there and put `where` after",
                    ),
                    false => (
                        "a window function",
                        "it belongs in `window`, as in `group by ip order by time window n = row_number()`",
                    ),
                };
                Err(self
                    .mistake(
                        format!("`{}` is {kind}", call.name),
                        span,
                        "it cannot stand here",
                    )
                    .help(help)
                    .into())
            }
        }
    }

    /// Checks the arguments of a function in the library's table, and widens them.
    pub(super) fn resolve(
        &mut self,
        name: &str,
        mut arguments: Vec<Operand>,
        span: Span,
    ) -> Result<(Vec<Expr>, Type), Error> {
        arguments
            .iter_mut()
            .for_each(|(value, _)| fold(value, self.library));
        let known: Vec<_> = arguments
            .iter()
            .map(|(value, _)| value.as_argument())
            .collect();
        let function = self
            .library
            .function(name)
            .expect("the name has been looked up");
        let signature = match function.resolve(&known) {
            Ok(signature) => signature,
            Err(mismatch) => {
                if self.convert_json_argument(name, &mut arguments, &mismatch) {
                    return self.resolve(name, arguments, span);
                }
                let misfit = mismatch.argument.and_then(|at| arguments.get_mut(at..=at));
                let misfit = misfit.filter(|it| !is_json(&it[0].0));
                if self.convert(misfit.unwrap_or_default())? {
                    return self.resolve(name, arguments, span);
                }
                let error = self.mismatch(mismatch, &arguments, span);
                // A list or a choice blames the first argument that differs from those before it.
                return match self.convert(&mut arguments) {
                    Ok(true) => self.resolve(name, arguments, span).map_err(|_| error),
                    _ => Err(error),
                };
            }
        };
        let narrowed = self.narrowing(arguments.iter().map(|(value, _)| value));
        let parameters = Vec::from_iter(signature.parameters.iter().map(narrowed));
        let returns = narrowed(&signature.returns);
        let widened = arguments
            .into_iter()
            .zip(&parameters)
            .map(|((value, _), ty)| {
                let mut value = widen(value, ty);
                fold(&mut value, self.library);
                value
            });
        Ok((widened.collect(), returns))
    }

    fn mismatch(&self, mismatch: Mismatch, arguments: &[Operand], call: Span) -> Error {
        let Some((value, span)) = mismatch.argument.and_then(|at| arguments.get(at)) else {
            return self.mistake(mismatch.message, call, "").into();
        };
        if value.as_constant().is_some() {
            return self.mistake(mismatch.message, *span, "").into();
        }
        let mistake = self.mistake(mismatch.message, *span, value.ty.to_string());
        Error::mistyped(Diagnostic {
            help: self.explain_type(value),
            ..mistake
        })
    }

    pub(super) fn library_call(
        &mut self,
        name: &str,
        mut arguments: Vec<Operand>,
        span: Span,
    ) -> Result<Expr, Error> {
        let is_built_in = self
            .library
            .function(name)
            .is_some_and(|function| function.kind() != Category::Custom);
        if is_built_in {
            self.convert_arguments(name, &mut arguments)?;
        }
        if matches!(name, "city" | "asn" | "network" | "latitude" | "longitude")
            && is_built_in
            && !self.library.environment().has_databases()
        {
            let mistake = self.mistake(format!("`{name}` has no database"), span, "");
            return Err(mistake.help("give one with `--geoip FILE.mmdb`").into());
        }
        let (mut arguments, returns) = self.resolve(name, arguments, span)?;
        if self
            .library
            .function(name)
            .is_some_and(|it| it.ignores_nanos())
            && !returns.kind().has_nanos()
            && let Some(floored) = self.floor_of_far_time(&arguments[0])
        {
            arguments[0] = floored;
        }
        let call = self.call_of(name, arguments, returns);
        Ok(self.with_nanos_if_needed(name, call))
    }

    /// The `call` of the function `name`, which counts nanoseconds if it converts a value that has shown any.
    pub(super) fn with_nanos_if_needed(&self, name: &str, call: Expr) -> Expr {
        let converts = self
            .library
            .function(name)
            .is_some_and(|it| it.is_conversion())
            && matches!(call.ty, Type::Time | Type::Duration)
            && !call.operands()[0].ty.is_moment()
            && !call.operands()[0].ty.is_duration();
        let has_nanos = converts
            && match call.columns().next() {
                Some(_) => self.schemas.precision.has_nanos,
                None => matches!(
                    evaluate_constant(&call, self.library),
                    Err(Error::Shortfall(Shortfall::Nanos, _))
                ),
            };
        Expr {
            ty: call.ty.with_nanos_if(has_nanos),
            ..call
        }
    }

    /// A call whose arguments have the right types. Inside `try`, a conversion gives null where it would fail.
    pub(super) fn call_of(&mut self, name: &str, arguments: Vec<Expr>, returns: Type) -> Expr {
        let mut call = Expr::apply(Op::Call(name.to_owned()), arguments, returns);
        if self.is_trying {
            self.guard(&mut call);
        }
        call
    }

    /// Converts the text that the function `name` would take as it is, where its column says more about its meaning.
    fn convert_arguments(&mut self, name: &str, arguments: &mut [Operand]) -> Result<(), Error> {
        self.convert_compared_json(name, arguments)?;
        let meaning = match &*arguments {
            [(only, _)] => self.meaning(only),
            _ => None,
        };
        match (name, meaning) {
            ("int" | "float", Some(meaning)) if meaning.ty().is_number() && !meaning.is_plain() => {
                self.convert(arguments).map(drop)
            }
            ("date" | "time", Some(meaning)) if meaning.is_of_dates() && !meaning.is_plain() => {
                self.convert(arguments).map(drop)
            }
            ("date" | "time", _) => arguments
                .iter()
                .try_for_each(|argument| self.refuse_ambiguous_date(argument)),
            ("least" | "greatest", _) => self.convert_compared(arguments),
            _ => Ok(()),
        }
    }

    /// Checks the body of a function or reducer written in mrql, given the values of its parameters.
    pub(super) fn with_arguments<T>(
        &mut self,
        call: Call<'_>,
        parameters: &[Name],
        arguments: Vec<Operand>,
        check: impl FnOnce(&mut Self, Vec<Expr>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        if let Callee::Prelude(_) = call.callee {
            let (arguments, _) = self.resolve(call.name, arguments, call.span)?;
            return self.in_foreign_text(call.span, |this| check(this, arguments));
        }
        if arguments.len() != parameters.len() {
            let names: Vec<_> = parameters.iter().map(|name| name.text.as_str()).collect();
            let message = format!(
                "`{}({})` takes {} arguments, not {}",
                call.name,
                names.join(", "),
                names.len(),
                arguments.len()
            );
            return Err(self
                .mistake(
                    message.replace("takes 1 arguments", "takes 1 argument"),
                    call.span,
                    "",
                )
                .into());
        }
        let is_outermost = self.inlining.iter().all(|name| !name.starts_with('`'));
        let arguments = arguments.into_iter().map(|(value, _)| value).collect();
        self.inline(format!("`{}`", call.name), call.span, |this| {
            check(this, arguments)
        })
        .map_err(|error| match error {
            Error::Mistyped(mistake) if is_outermost => {
                Error::mistyped(mistake.at(call.span, "with these arguments"))
            }
            other => other,
        })
    }

    fn inlined_call(
        &mut self,
        call: Call<'_>,
        parameters: &[Name],
        body: &syntax::Expr,
        arguments: Vec<Operand>,
    ) -> Result<Expr, Error> {
        let value = self.with_arguments(call, parameters, arguments, |this, arguments| {
            let locals: Vec<_> = parameters
                .iter()
                .map(|name| name.text.clone())
                .zip(arguments)
                .collect();
            this.expression(
                body,
                &mut NameContext::Locals(
                    &locals,
                    "a function sees only its parameters; pass the column as an argument",
                ),
            )
        })?;
        self.limit_depth(height(&value), call.span)?;
        Ok(value)
    }
}
