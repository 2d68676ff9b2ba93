//! The syntax tree: a program as it was written, with nothing resolved.

use super::Span;
use mrql_schema::WriteMode;
use mrql_values::Constant;
use mrql_values::key::Direction;
use serde::{Deserialize, Serialize};
use std::fmt;

/// A name, without its backticks.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

/// A whole query text. It may have no statements.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Program {
    pub statements: Vec<Statement>,
    pub span: Span,
}

/// One statement.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Statement {
    pub kind: StatementKind,
    pub span: Span,
}

/// The kinds of [`Statement`].
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum StatementKind {
    /// `source NAME = FORMAT(...)`.
    Source { name: Name, reader: Reader },
    /// `param NAME = value`.
    Param { name: Name, value: Expr },
    /// `fn NAME(a, b) = body`.
    Function {
        name: Name,
        parameters: Vec<Name>,
        body: Expr,
    },
    /// `reducer NAME(a, b) { ... }`.
    Reducer(Reducer),
    /// `let NAME = pipeline`.
    Let { name: Name, pipeline: Pipeline },
    /// `pipeline [into path [partition by items [append | replace]]]`.
    Result {
        pipeline: Pipeline,
        into: Option<Expr>,
        partition_by: Vec<Item>,
        mode: WriteMode,
    },
}

/// `FORMAT(path, option: value, ...)`. A bare path has no format, and `csv(pad: true)` has no path.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Reader {
    pub format: Option<Name>,
    pub path: Option<Expr>,
    pub options: Vec<Assignment>,
    pub span: Span,
}

/// An aggregate of the user's own.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Reducer {
    pub name: Name,
    pub parameters: Vec<Name>,
    pub state: Vec<Assignment>,
    pub step: Vec<Assignment>,
    pub merge: Option<Vec<Assignment>>,
    pub result: Expr,
    pub span: Span,
}

/// `name = value`, or a reader's `name: value`.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Assignment {
    pub name: Name,
    pub value: Expr,
    pub span: Span,
}

/// An input and the stages that its rows go through.
///
/// `group NAME by ...` at the start is the input `NAME` and a group stage.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Pipeline {
    pub input: Option<Input>,
    pub stages: Vec<Stage>,
    pub span: Span,
}

/// Where rows come from.
#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    /// A `source`, a `let`, or an undeclared name.
    Named(Name),
    /// `"path"`, `$path` or `FORMAT(...)`.
    Reader(Reader),
}

/// One stage of a pipeline.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Stage {
    pub kind: StageKind,
    pub span: Span,
}

/// The kinds of [`Stage`].
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum StageKind {
    Where(Expr),
    /// `where condition context rows`.
    Context {
        condition: Expr,
        rows: Expr,
    },
    Derive(Vec<Item>),
    Select(Vec<Selection>),
    /// `parse text with pattern`.
    Parse {
        text: Expr,
        pattern: Expr,
    },
    Contrast(Expr),
    /// Each new name, and the column that gets it.
    Rename(Vec<Assignment>),
    Unpivot(Vec<Expr>),
    Pivot(Box<Pivot>),
    Fill(Box<Fill>),
    Sample(Expr),
    /// Each is a name, or fields of a name (`airports.state`).
    Drop(Vec<Expr>),
    Explode(Item),
    Template(Item),
    /// `on` is as written: names and conditions, joined by `and`.
    Join {
        form: JoinForm,
        input: Name,
        on: Expr,
    },
    Union(Name),
    Group(Group),
    CountBy(Vec<Item>),
    /// `None` is `distinct *`.
    Distinct(Option<Vec<Item>>),
    Sort(Vec<OrderKey>),
    Limit(Expr),
    /// `assert condition [else message]`.
    Assert {
        condition: Expr,
        message: Option<Expr>,
    },
}

/// One entry of `select`.
#[derive(Clone, Debug, PartialEq)]
pub enum Selection {
    /// `[name =] value`.
    Item(Item),
    /// `*`, which a list has at most once.
    Others,
    /// The names before `.*`.
    Fields(Vec<Name>),
}

impl Selection {
    /// The item that it is, if it has no `*`.
    pub fn as_item(&self) -> Option<&Item> {
        match self {
            Self::Item(item) => Some(item),
            Self::Others | Self::Fields(_) => None,
        }
    }
}

/// `fill column every step [over list] [per k, ...] [with a = constant, ...]`.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Fill {
    pub column: Expr,
    pub step: Expr,
    pub over: Option<Expr>,
    pub per: Vec<Expr>,
    pub with: Vec<Assignment>,
}

/// `pivot value by column [in listed] [else otherwise]`.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Pivot {
    pub value: Expr,
    pub by: Expr,
    pub listed: Option<Expr>,
    pub otherwise: Option<Expr>,
}

/// The words before `join`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum JoinForm {
    Plain(JoinKind),
    /// It is inner or left.
    AsOf(JoinKind),
}

/// Which rows a join keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum JoinKind {
    Inner,
    Left,
    Full,
    Semi,
    Anti,
}

impl JoinKind {
    /// Whether a row comes out once for each of its matches, with the columns of both sides.
    pub fn gives_pairs(self) -> bool {
        matches!(self, Self::Inner | Self::Left | Self::Full)
    }

    /// Whether it keeps the rows with no match on the left `side`, which is 0, or on the right.
    pub fn keeps_unmatched(self, side: usize) -> bool {
        self == Self::Full || side == 0 && matches!(self, Self::Left | Self::Anti)
    }
}

/// `group by keys order by order` and its body. A body with no `group` before it has no keys.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Group {
    pub keys: Vec<Item>,
    /// Where `rollup(...)` stands, if the keys are inside that.
    pub rollup: Option<Span>,
    pub order: Vec<OrderKey>,
    pub body: Option<Body>,
}

/// What is done with each group.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Body {
    pub kind: BodyKind,
    pub span: Span,
}

/// The kinds of [`Body`].
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum BodyKind {
    Aggregate(Vec<Item>),
    Count,
    Take(Expr),
    Window(Vec<Item>),
    Match(Pattern),
}

/// `match step then step ... [within distance]`.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Pattern {
    pub steps: Vec<PatternStep>,
    pub within: Option<Expr>,
}

/// `name = condition [at least count]`, or with no name `no condition`.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct PatternStep {
    pub name: Option<Name>,
    pub condition: Expr,
    pub at_least: Option<Expr>,
    pub span: Span,
}

/// `[name =] value`.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Item {
    pub name: Option<Name>,
    pub value: Expr,
    pub span: Span,
}

/// `value [asc | desc]`.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct OrderKey {
    pub value: Expr,
    pub direction: Direction,
    pub span: Span,
}

/// An expression. Its span includes any parentheses around it.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

/// The kinds of [`Expr`].
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum ExprKind {
    /// A minus directly before a number or a duration is part of the literal.
    Literal(Constant),
    Name(String),
    /// `$name`.
    Param(String),
    List(Vec<Expr>),
    Field {
        base: Box<Expr>,
        name: Name,
    },
    Index {
        base: Box<Expr>,
        index: Box<Expr>,
    },
    /// `base[from:to]`. An end that is left out is the number that takes all on its side.
    Slice(Box<[Expr; 3]>),
    Call {
        name: Name,
        arguments: Vec<Expr>,
    },
    /// `a is not null` is `Not` of `IsNull`, and `a not in b` is `Not` of `In`.
    Unary {
        op: UnaryOp,
        operand: Box<Expr>,
    },
    Binary {
        op: BinaryOp,
        left: Box<Expr>,
        right: Box<Expr>,
    },
    /// `value in list`, where `list` is any expression.
    In {
        value: Box<Expr>,
        list: Box<Expr>,
    },
    If {
        condition: Box<Expr>,
        then: Box<Expr>,
        otherwise: Box<Expr>,
    },
}

/// An operator with one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum UnaryOp {
    Not,
    Negate,
    IsNull,
}

/// An operator with two operands. It displays as it is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum BinaryOp {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Modulo,
    Coalesce,
}

impl fmt::Display for BinaryOp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Or => "or",
            Self::And => "and",
            Self::Equal => "==",
            Self::NotEqual => "!=",
            Self::Less => "<",
            Self::LessOrEqual => "<=",
            Self::Greater => ">",
            Self::GreaterOrEqual => ">=",
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::FloorDivide => "//",
            Self::Modulo => "%",
            Self::Coalesce => "??",
        })
    }
}

impl Expr {
    /// The expression that is just `name`.
    pub fn of_name(name: &Name) -> Self {
        Self {
            kind: ExprKind::Name(name.text.clone()),
            span: name.span,
        }
    }

    /// This expression and all within it.
    pub fn nodes(&self) -> impl Iterator<Item = &Expr> {
        let mut trees = vec![self];
        std::iter::from_fn(move || {
            trees.pop().inspect(|tree| match &tree.kind {
                ExprKind::Literal(_) | ExprKind::Name(_) | ExprKind::Param(_) => {}
                ExprKind::List(items)
                | ExprKind::Call {
                    arguments: items, ..
                } => trees.extend(items),
                ExprKind::Field { base: only, .. } | ExprKind::Unary { operand: only, .. } => {
                    trees.push(only)
                }
                ExprKind::Slice(parts) => trees.extend(&**parts),
                ExprKind::Index {
                    base: left,
                    index: right,
                }
                | ExprKind::Binary { left, right, .. }
                | ExprKind::In {
                    value: left,
                    list: right,
                } => trees.extend([&**left, right]),
                ExprKind::If {
                    condition,
                    then,
                    otherwise,
                } => trees.extend([&**condition, then, otherwise]),
            })
        })
    }
}
