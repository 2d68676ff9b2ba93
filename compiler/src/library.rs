//! The functions that a query may call.

use crate::Error;
use crate::expr::{Expr, ExprKind, Op};
use mrql_schema::{Cancellation, Cancelled};
use mrql_stdlib::{
    AggregateState, Argument, Category, Environment, EnvironmentError, EnvironmentSpec, Function,
    Kernel, TextCuts,
};
use mrql_values::Type;

/// The standard library, an embedding program's own functions, and what they know of the run.
#[derive(Clone, Debug, Default)]
pub struct Library {
    custom: Vec<Function>,
    environment: Environment,
    cancellation: Cancellation,
    /// What stops only the job that has this library.
    job_cancellation: Cancellation,
}

impl Library {
    /// A function in `custom` goes before a built-in one of its name.
    pub fn new(spec: &EnvironmentSpec, custom: Vec<Function>) -> Result<Self, EnvironmentError> {
        Ok(Self {
            custom,
            environment: Environment::new(spec)?,
            cancellation: Cancellation::default(),
            job_cancellation: Cancellation::default(),
        })
    }

    /// The library of a run that `cancellation` can stop.
    pub fn with_cancellation(self, cancellation: Cancellation) -> Self {
        Self {
            cancellation,
            ..self
        }
    }

    /// The library of one job of the run, which `job_cancellation` can stop too.
    pub fn for_job(&self, job_cancellation: Cancellation) -> Self {
        Self {
            job_cancellation,
            ..self.clone()
        }
    }

    /// Fails if the run or the job has been cancelled. Operators ask for each batch.
    #[inline]
    pub fn check_cancellation(&self) -> Result<(), Cancelled> {
        self.cancellation.check().and(self.job_cancellation.check())
    }

    /// What stops the run.
    pub fn cancellation(&self) -> &Cancellation {
        &self.cancellation
    }

    /// Whether an embedding program has added functions.
    pub fn has_custom_functions(&self) -> bool {
        !self.custom.is_empty()
    }

    /// What functions know of the run.
    pub fn environment(&self) -> &Environment {
        &self.environment
    }

    /// The function of this name, even if it is hidden.
    pub fn function(&self, name: &str) -> Option<&Function> {
        self.custom
            .iter()
            .find(|function| function.name() == name)
            .or_else(|| mrql_stdlib::lookup(name))
    }

    /// Whether `name` means a function of the standard library. An embedding program may have its own by that name.
    pub fn is_built_in(&self, name: &str) -> bool {
        self.function(name)
            .is_some_and(|function| function.kind() != Category::Custom)
    }

    /// If `name` is a conversion, the name of its twin that gives null where it would fail.
    pub fn tried(&self, name: &str) -> Option<&'static str> {
        mrql_stdlib::tried(self.function(name)?).map(Function::name)
    }

    /// The names that queries may call.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.custom
            .iter()
            .chain(mrql_stdlib::functions())
            .filter(|function| !function.is_hidden())
            .map(Function::name)
    }

    fn call(&self, expr: &Expr) -> Option<(&Function, Vec<Argument>)> {
        let ExprKind::Apply(Op::Call(name), operands) = &expr.kind else {
            return None;
        };
        Some((
            self.function(name)?,
            operands.iter().map(Expr::as_argument).collect(),
        ))
    }

    /// One thread's state for the call `expr`.
    pub fn kernel(&self, expr: &Expr) -> Result<Kernel, Error> {
        let unknown = || {
            Error::Evaluation(format!(
                "`{expr}` calls a function that this process does not have"
            ))
        };
        let (function, arguments) = self.call(expr).ok_or_else(unknown)?;
        function
            .kernel(&arguments, &expr.ty, &self.environment)
            .map_err(|fault| Error::fault(expr, &fault))
    }

    /// The empty state of a call of an aggregate, if the library implements it.
    pub fn try_aggregate_state(&self, call: &Expr) -> Option<Box<dyn AggregateState>> {
        self.call(call)
            .and_then(|(function, arguments)| function.aggregate_state(&arguments))
    }

    /// The same for the call of an [`AggregateFunction::Library`](crate::logical::AggregateFunction::Library).
    pub fn aggregate_state(&self, call: &Expr) -> Box<dyn AggregateState> {
        self.try_aggregate_state(call)
            .expect("the checker has found it")
    }

    /// If `call` makes a list from a text, where that may be cut.
    pub fn text_cuts(&self, call: &Expr) -> Option<TextCuts> {
        let (function, arguments) = self
            .call(call)
            .filter(|(function, _)| function.kind() != Category::Custom)?;
        TextCuts::of(function.name(), &arguments)
    }

    /// Whether some row could make `expr` give a warning.
    pub fn can_warn(&self, expr: &Expr) -> bool {
        expr.nodes().any(|node| {
            self.call(node)
                .is_some_and(|(function, arguments)| function.can_warn(&arguments))
        })
    }

    /// Whether some row could make `expr` stop the run.
    pub fn can_fail(&self, expr: &Expr) -> bool {
        expr.nodes().any(|node| match &node.kind {
            // A narrow decimal that overflows only makes the run start again.
            ExprKind::Apply(Op::Arithmetic(_) | Op::Negate | Op::Rescale | Op::Overflow(_), _) => {
                !matches!(node.ty, Type::Float | Type::Decimal(_))
            }
            _ => self
                .call(node)
                .is_some_and(|(function, arguments)| function.can_fail(&arguments)),
        })
    }

    /// Whether nothing but its value shows for which rows `expr` is evaluated.
    pub fn is_quiet(&self, expr: &Expr) -> bool {
        !self.can_fail(expr) && !self.can_warn(expr)
    }

    /// Whether `expr` may be evaluated for values that no row has, provided that its errors and warnings are held back.
    pub fn may_speculate(&self, expr: &Expr) -> bool {
        expr.nodes().all(|node| match &node.kind {
            ExprKind::Apply(Op::Call(name), _) => self.is_built_in(name),
            _ => true,
        })
    }

    /// Whether the function of this name searches for a regular expression.
    pub fn takes_pattern(&self, name: &str) -> bool {
        self.function(name)
            .is_some_and(|function| function.kind() == Category::Regex)
    }

    /// Whether the outermost operator of `expr` may be evaluated while planning.
    pub fn is_foldable(&self, expr: &Expr) -> bool {
        self.call(expr)
            .is_none_or(|(function, _)| function.is_foldable())
    }
}
