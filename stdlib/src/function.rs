//! One entry of the table of functions.

use crate::kernel::CallResult;
use crate::signature::{Call, Resolution};
use crate::{AggregateState, Argument, Environment, Fault, Kernel, Mismatch, Signature};
use mrql_values::{Arena, Array, Batch, Constant, Type, Value};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

/// Who implements a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// This crate: see [`Function::kernel`].
    Scalar,
    /// A `fn` or `reducer` of the same name in [`PRELUDE`](crate::PRELUDE).
    Prelude,
    /// The engine, over a group.
    Aggregate(Aggregate),
    /// The engine, along a group.
    Window(Window),
}

/// The aggregates that the engine implements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Aggregate {
    Count,
    Sum,
    Min,
    Max,
    Avg,
    Stddev,
    Variance,
    Corr,
    Slope,
    Mode,
    Top,
    CountDistinct,

    Median,
    Quantile,
    Mad,

    ArgMin,
    ArgMax,
    Sessions,
    Funnel,
    First,
    Last,
    Collect,
    CollectDistinct,
    /// None of these: only its [`Function::aggregate_state`] knows how.
    Other,
}

/// The window functions that the engine implements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Window {
    RowNumber,
    Rank,
    DenseRank,
    PercentRank,
    Ntile,
    Lag,
    Lead,
    SessionNumber,
    Running,
    RunningSum,
    Trailing,
}

/// The kind of a function: the section of the manual that lists it. It displays as that heading.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Category {
    Convert,
    Number,
    Text,
    Regex,
    List,
    Time,
    Web,
    Aggregate,
    Window,
    /// What operators lower to.
    Operator,
    /// Defined by an embedding program.
    Custom,
}

impl fmt::Display for Category {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}"))
    }
}

/// A use of a function and its result, in UTC and with the embedded country table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Example {
    /// An expression; for an aggregate or a window, stages to run on one row.
    pub query: &'static str,
    /// The value as JSON; for an aggregate or a window, an array of the last column's values.
    pub result: &'static str,
}

/// What the name of a conversion's twin begins with: see [`tried`](crate::tried).
pub const TRIED: &str = "try ";

/// The body of a [`Function::custom`].
pub type CustomBody = Arc<dyn Fn(&[Constant]) -> Result<Constant, String> + Send + Sync>;

type Checker = Arc<dyn Fn(&Call<'_>) -> Resolution + Send + Sync>;
type Maker = Arc<dyn Fn(&[Argument], &Environment) -> Result<Kernel, Fault> + Send + Sync>;

type StateMaker = fn(&[Argument]) -> Box<dyn AggregateState>;

/// A function: its documentation, its types and its implementation.
#[derive(Clone)]
pub struct Function {
    signature: Cow<'static, str>,
    pub(crate) category: Category,
    doc: &'static str,
    examples: Vec<Example>,
    form: Form,
    checker: Checker,
    maker: Option<Maker>,
    state: Option<StateMaker>,
    can_fail: fn(&[Argument]) -> bool,
    can_warn: fn(&[Argument]) -> bool,
    /// Whether it has a [twin](Self::tried).
    pub(crate) is_conversion: bool,
    is_foldable: bool,
    ignores_nanos: bool,
}

impl Function {
    /// A scalar function of an embedding program's own.
    ///
    /// `body` sees nulls, may run on any thread, and must give equal results for equal arguments. Its
    /// error, or a result that is not of type `returns`, fails the job.
    pub fn custom(name: &str, parameters: Vec<Type>, returns: Type, body: CustomBody) -> Self {
        let names = parameters
            .iter()
            .map(Type::to_string)
            .collect::<Vec<_>>()
            .join(", ");
        let promised = returns.clone();
        let function = Self::checked(format!("{name}({names})"), move |call| {
            call.taking(&parameters, returns.clone())
        });
        Self {
            category: Category::Custom,
            ..function
        }
        .fails_if(|_| true)
        .unfoldable()
        .kernel_from(move |_, _| {
            let (body, promised) = (Arc::clone(&body), promised.clone());
            Ok(Kernel::new(move |arguments, arena| {
                let arguments: Vec<Constant> = arguments
                    .iter()
                    .map(|value| Constant::from(*value))
                    .collect();
                let result = body(&arguments).map_err(Fault::new)?.value(arena);
                if !has_type(result, &promised) {
                    return Err(Fault::new(format!(
                        "the function promised {promised}, but gave {result:?}"
                    )));
                }
                Ok(result)
            }))
        })
    }

    /// What queries call it.
    pub fn name(&self) -> &str {
        self.signature
            .split_once('(')
            .map_or(&self.signature, |(name, _)| name)
    }

    /// The section of the manual that lists it.
    pub fn kind(&self) -> Category {
        self.category
    }

    /// How it is called, such as `substring(s, start[, length])`.
    pub fn signature(&self) -> &str {
        &self.signature
    }

    /// What it does, in a line of Markdown.
    pub fn doc(&self) -> &'static str {
        self.doc
    }

    /// At least one for every function that is listed.
    pub fn examples(&self) -> &[Example] {
        &self.examples
    }

    /// Who implements it.
    pub fn form(&self) -> Form {
        self.form
    }

    /// Whether it is what an operator lowers to, and so not for queries to name or lists to show.
    pub fn is_hidden(&self) -> bool {
        self.category == Category::Operator
    }

    /// Whether it converts text or numbers, which say for themselves how precise they are.
    pub fn is_conversion(&self) -> bool {
        self.is_conversion
    }

    /// Whether a call on constants may be replaced by its value in a plan.
    pub fn is_foldable(&self) -> bool {
        self.is_foldable
    }

    /// Whether the nanoseconds of its first argument never matter to a result that has none.
    pub fn ignores_nanos(&self) -> bool {
        self.ignores_nanos
    }

    /// Whether some values of these arguments, which [`resolve`](Self::resolve) accepted, give a [`Fault`].
    ///
    /// A damaged country database is not counted: like a failing disk, it is no property of a row.
    pub fn can_fail(&self, arguments: &[Argument]) -> bool {
        (self.can_fail)(arguments)
    }

    /// Whether some values of these arguments give a [warning](mrql_values::warnings). Such a call must be made
    /// for each row that reaches it, and for no other.
    pub fn can_warn(&self, arguments: &[Argument]) -> bool {
        (self.can_warn)(arguments)
    }

    /// Checks a call, constant patterns and formats included, and gives its types.
    pub fn resolve(&self, arguments: &[Argument]) -> Result<Signature, Mismatch> {
        let (least, most) = self.arity();
        let given = arguments.len();
        if given < least || given > most {
            let wanted = match (least, most) {
                (1, 1) => "1 argument".to_owned(),
                (1, usize::MAX) => "at least 1 argument".to_owned(),
                (_, usize::MAX) => format!("at least {least} arguments"),
                _ if least == most => format!("{least} arguments"),
                _ if least + 1 == most => format!("{least} or {most} arguments"),
                _ => format!("{least} to {most} arguments"),
            };
            let message = format!("`{}` takes {wanted}, not {given}", self.signature);
            return Err(Mismatch {
                argument: (given > most).then_some(most),
                message,
            });
        }
        (self.checker)(&Call {
            name: self.name(),
            arguments,
        })
    }

    /// The state for one call site on one thread. `arguments` have the types that
    /// [`resolve`](Self::resolve) asked for, and the call has the type `returns`. Only a [`Form::Scalar`] has a kernel.
    pub fn kernel(
        &self,
        arguments: &[Argument],
        returns: &Type,
        environment: &Environment,
    ) -> Result<Kernel, Fault> {
        let mut environment = environment.clone();
        environment.returns = returns.clone();
        let (least, most) = self.arity();
        match &self.maker {
            Some(maker) if (least..=most).contains(&arguments.len()) => {
                maker(arguments, &environment)
            }
            _ => Err(Fault::new(format!(
                "`{}` is not a scalar function of these arguments",
                self.name()
            ))),
        }
    }

    /// The empty state of a call, if this is an aggregate that the library implements.
    ///
    /// If its [`form`](Self::form) names one of the engine's too, that takes its place where rows leave a frame.
    pub fn aggregate_state(&self, arguments: &[Argument]) -> Option<Box<dyn AggregateState>> {
        self.state.map(|state| state(arguments))
    }

    /// The least and the most arguments, read from the signature so that the manual cannot disagree.
    fn arity(&self) -> (usize, usize) {
        let list = &self.signature[self.name().len()..];
        let count = |list: &str| {
            list.split(',')
                .filter(|part| part.contains(char::is_alphabetic))
                .count()
        };
        let required = list.split_once('[').map_or(list, |(required, _)| required);
        (
            count(required),
            if list.contains("...") {
                usize::MAX
            } else {
                count(list)
            },
        )
    }
}

/// How the table's entries are written.
impl Function {
    /// A function of fixed types. In `signature`, `[` starts the optional arguments, and `...` allows more.
    pub(crate) fn new<const N: usize>(
        signature: &'static str,
        parameters: [Type; N],
        returns: Type,
    ) -> Self {
        let parameters = Vec::from(parameters);
        Self::checked(signature, move |call| {
            call.taking(&parameters, returns.clone())
        })
    }

    /// A hidden function whose calls the checker makes and gives their types.
    pub(crate) fn lowered(signature: &'static str) -> Self {
        Self::checked(signature, |call| call.returning(Type::Null))
    }

    /// A function whose types `checker` decides.
    pub(crate) fn checked(
        signature: impl Into<Cow<'static, str>>,
        checker: impl Fn(&Call<'_>) -> Resolution + Send + Sync + 'static,
    ) -> Self {
        Self {
            signature: signature.into(),
            category: Category::Operator,
            doc: "",
            examples: Vec::new(),
            form: Form::Scalar,
            checker: Arc::new(checker),
            maker: None,
            state: None,
            can_fail: |_| false,
            can_warn: |_| false,
            is_conversion: false,
            is_foldable: true,
            ignores_nanos: false,
        }
    }

    /// Implements it with no state; it gives null if any argument is.
    pub(crate) fn strict<const N: usize>(
        self,
        body: impl for<'a> Fn([Value<'a>; N], &'a Arena) -> CallResult<'a>
        + Copy
        + Send
        + Sync
        + 'static,
    ) -> Self {
        self.kernel_from(move |_, _| Ok(Kernel::strict(body)))
    }

    /// Implements it with a kernel that depends on the arguments or the environment.
    pub(crate) fn kernel_from(
        self,
        maker: impl Fn(&[Argument], &Environment) -> Result<Kernel, Fault> + Send + Sync + 'static,
    ) -> Self {
        Self {
            maker: Some(Arc::new(maker)),
            ..self
        }
    }

    /// Gives each of its kernels this [shortcut](Kernel::with_shortcut).
    pub(crate) fn shortcut(
        self,
        shortcut: for<'a> fn(Batch<'a>, &'a Arena) -> Option<Array<'a>>,
    ) -> Self {
        let maker = self.maker.clone().expect("it has a kernel");
        self.kernel_from(move |arguments, environment| {
            Ok(maker(arguments, environment)?.with_shortcut(shortcut))
        })
    }

    /// Implements an aggregate.
    pub(crate) fn state_from(self, state: StateMaker) -> Self {
        Self {
            state: Some(state),
            ..self
        }
    }

    pub(crate) fn implemented_as(self, form: Form) -> Self {
        Self { form, ..self }
    }

    pub(crate) fn fails_if(self, can_fail: fn(&[Argument]) -> bool) -> Self {
        Self { can_fail, ..self }
    }

    /// Makes it a conversion, which some values of these arguments may not survive.
    pub(crate) fn converts_if(self, can_fail: fn(&[Argument]) -> bool) -> Self {
        Self {
            is_conversion: true,
            ..self.fails_if(can_fail)
        }
    }

    /// The hidden twin of a conversion, which gives null where this one fails.
    pub(crate) fn tried(&self) -> Self {
        let strict = self.clone();
        let twin = Self {
            signature: format!("{TRIED}{}", self.signature).into(),
            category: Category::Operator,
            is_conversion: false,
            ..self.clone()
        };
        twin.fails_if(|_| false)
            .kernel_from(move |arguments, environment| {
                let mut environment = environment.clone();
                environment.is_trying = true;
                strict.kernel(arguments, &environment.returns, &environment)
            })
    }

    pub(crate) fn warns_if(self, can_warn: fn(&[Argument]) -> bool) -> Self {
        Self { can_warn, ..self }
    }

    pub(crate) fn unfoldable(self) -> Self {
        Self {
            is_foldable: false,
            ..self
        }
    }

    pub(crate) fn ignoring_nanos(self) -> Self {
        Self {
            ignores_nanos: true,
            ..self
        }
    }

    pub(crate) fn about(self, doc: &'static str) -> Self {
        Self { doc, ..self }
    }

    pub(crate) fn example(mut self, query: &'static str, result: &'static str) -> Self {
        self.examples.push(Example { query, result });
        self
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.signature)
    }
}

/// Compiled code trusts types, so a result from outside this crate is checked.
fn has_type(value: Value<'_>, ty: &Type) -> bool {
    let elements_fit = match ty {
        Type::List(element) => value.as_list().iter().all(|item| has_type(*item, element)),
        _ => true,
    };
    value.is_null() || (value.kind() == ty.kind() && elements_fit)
}
