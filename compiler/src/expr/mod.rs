//! Typed expressions, and the routines over batches that are made of them.

mod display;
pub mod numeric;
mod routine;
mod verify;

pub use display::spell;
pub use routine::{Action, Routine, State, SumStates};

use mrql_stdlib::{Argument, WIDEN};
use mrql_values::key::Direction;
use mrql_values::text::width::is_long;
use mrql_values::{Constant, Type};
use serde::{Deserialize, Serialize};
use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::sync::Arc;

/// A column, made once and never changed: a stage that replaces a column makes a new one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Column {
    /// Unique in its program.
    pub id: u32,
    /// What plans call it; not unique.
    pub name: Arc<str>,
    /// Its type.
    pub ty: Type,
}

/// Columns in the order of their making.
pub type Columns = BTreeSet<Column>;

impl PartialEq for Column {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for Column {}

impl Ord for Column {
    fn cmp(&self, other: &Self) -> Ordering {
        self.id.cmp(&other.id)
    }
}

impl PartialOrd for Column {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Column {
    /// This column as an expression.
    pub fn expr(&self) -> Expr {
        Expr {
            ty: self.ty.clone(),
            kind: ExprKind::Column(self.clone()),
        }
    }
}

/// Makes columns.
#[derive(Clone, Debug, Default)]
pub struct ColumnMaker {
    made: u32,
}

/// A column with a higher id stands for an expression, and is named as that is spelled.
const LAST_PLANNED_ID: u32 = u32::MAX / 2;

impl ColumnMaker {
    /// A maker for the use of one operator after planning. No column of a plan is among those that it makes.
    pub fn after_planning() -> Self {
        Self {
            made: LAST_PLANNED_ID,
        }
    }

    /// A column unlike any before.
    pub fn make(&mut self, name: &str, ty: Type) -> Column {
        self.made += 1;
        Column {
            id: self.made,
            name: name.into(),
            ty,
        }
    }
}

/// An expression whose operands have exactly the types that its operator needs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Expr {
    pub ty: Type,
    pub kind: ExprKind,
}

/// The kinds of [`Expr`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum ExprKind {
    Constant(Constant),
    Column(Column),
    Apply(Op, Vec<Expr>),
}

/// An operator. Unless it says otherwise, a null operand gives null.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Op {
    Not,
    Negate,
    IsNull,
    And,
    Or,
    Coalesce,
    If,
    /// Whether the first operand equals one of the others.
    In,
    Compare(Comparison),
    /// On two floats, or on the units of any two values of one word, which must not overflow.
    Arithmetic(Arithmetic),
    /// The float that is nearest to a whole number or a narrow decimal.
    ToFloat,
    /// The same number, time or duration in the finer units of another type, which must not overflow.
    Rescale,
    /// The same number, text or list under another type.
    Retype,
    /// Null, because an operand has held nothing else so far. The operands stay, so that readers
    /// go on checking that.
    Null,
    /// A function of the library.
    Call(String),
    /// -1, 0 or 1, as the first operand sorts before, with or after the second. Never null.
    Order(Direction),
    /// The low 64 bits of the sum of two whole numbers that are not null.
    WrappingAdd,
    /// -1, 0 or 1: how often 2^64 is missing from [`WrappingAdd`](Self::WrappingAdd).
    Carry,
    /// The low 64 bits of the product of two whole numbers that are not null.
    WrappingMultiply,
    /// How often 2^64 is missing from [`WrappingMultiply`](Self::WrappingMultiply), which has a sign.
    ProductCarry,
    /// On two floats that are not null. The result may be NaN, so it is only for states,
    /// from which checked arithmetic takes it.
    Unchecked(Arithmetic),
    /// What rounding takes from the product of two floats, which are as for [`Unchecked`](Self::Unchecked).
    ProductError,
    /// The word of a number as an int, and 0 for null. Never null.
    Bits,
    /// The bits of the first int, and those of the second shifted left so far.
    Pack(u8),
    /// [`mix`](mrql_values::key::mix) of two ints.
    Hash,
    /// Stops the run because what this text names does not fit its type.
    Overflow(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    /// Only on floats.
    Divide,
    FloorDivide,
    Modulo,
}

impl Arithmetic {
    /// How a query writes it.
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::FloorDivide => "//",
            Self::Modulo => "%",
        }
    }
}

impl Comparison {
    /// The one that holds between the same operands in the other order.
    pub fn mirrored(self) -> Self {
        match self {
            Self::Less => Self::Greater,
            Self::LessOrEqual => Self::GreaterOrEqual,
            Self::Greater => Self::Less,
            Self::GreaterOrEqual => Self::LessOrEqual,
            Self::Equal | Self::NotEqual => self,
        }
    }

    /// The same as a bound by which a reader skips rows, if it can be one.
    pub fn as_bound(self) -> Option<mrql_schema::Comparison> {
        Some(match self {
            Self::Less => mrql_schema::Comparison::Less,
            Self::LessOrEqual => mrql_schema::Comparison::LessOrEqual,
            Self::Equal => mrql_schema::Comparison::Equal,
            Self::GreaterOrEqual => mrql_schema::Comparison::GreaterOrEqual,
            Self::Greater => mrql_schema::Comparison::Greater,
            Self::NotEqual => return None,
        })
    }

    /// Whether it holds between operands in this order.
    pub fn holds(self, order: Ordering) -> bool {
        match self {
            Self::Equal => order.is_eq(),
            Self::NotEqual => order.is_ne(),
            Self::Less => order.is_lt(),
            Self::LessOrEqual => order.is_le(),
            Self::Greater => order.is_gt(),
            Self::GreaterOrEqual => order.is_ge(),
        }
    }
}

impl Expr {
    /// A constant of type `ty`.
    pub fn constant(value: Constant, ty: Type) -> Self {
        Self {
            ty,
            kind: ExprKind::Constant(value),
        }
    }

    /// A constant that is no list, in the narrowest type that holds it.
    pub fn literal(value: Constant) -> Self {
        let ty = value.ty().expect("a list is not a literal");
        // Output as floats would lose digits.
        let is_long = matches!(value, Constant::Decimal(it) | Constant::WideDecimal(it) if is_long(&it.to_string()));
        Self::constant(
            value,
            ty.map_decimals(&|ty| Type::Decimal(ty.stored_if(is_long))),
        )
    }

    /// An integer.
    pub fn int(value: i64) -> Self {
        Self::constant(Constant::Int(value), Type::Int)
    }

    /// A float.
    pub fn float(value: f64) -> Self {
        Self::constant(Constant::Float(value), Type::Float)
    }

    /// Text.
    pub fn text(value: &str) -> Self {
        Self::constant(Constant::Text(value.to_owned()), Type::Text)
    }

    /// The null of a type.
    pub fn null(ty: Type) -> Self {
        Self::constant(Constant::Null, ty)
    }

    /// `op` on `operands`, giving `ty`.
    pub fn apply(op: Op, operands: impl Into<Vec<Expr>>, ty: Type) -> Self {
        Self {
            ty,
            kind: ExprKind::Apply(op, operands.into()),
        }
    }

    /// A test of this expression and another.
    pub fn test(self, op: Op, other: Expr) -> Self {
        Self::apply(op, [self, other], Type::Bool)
    }

    /// Whether this and `other` both hold.
    pub fn and(self, other: Expr) -> Self {
        self.test(Op::And, other)
    }

    /// Arithmetic that keeps this expression's type.
    pub fn calculate(self, op: Arithmetic, other: Expr) -> Self {
        let ty = self.ty.clone();
        Self::apply(Op::Arithmetic(op), [self, other], ty)
    }

    /// [`Op::Unchecked`] on this float and another.
    pub fn unchecked(self, op: Arithmetic, other: Expr) -> Self {
        Self::apply(Op::Unchecked(op), [self, other], Type::Float)
    }

    /// `if self then then else otherwise`.
    pub fn choose(self, then: Expr, otherwise: Expr) -> Self {
        let ty = then.ty.clone();
        Self::apply(Op::If, [self, then, otherwise], ty)
    }

    /// `self is null`.
    pub fn null_test(self) -> Self {
        Self::apply(Op::IsNull, [self], Type::Bool)
    }

    /// `self is not null`.
    pub fn presence_test(self) -> Self {
        Self::apply(Op::Not, [self.null_test()], Type::Bool)
    }

    /// This number as a float.
    pub fn to_float(self) -> Self {
        if self.ty == Type::Float {
            self
        } else if self.ty.kind().borrows() {
            Self::apply(Op::Call(WIDEN.into()), [self], Type::Float)
        } else {
            Self::apply(Op::ToFloat, [self], Type::Float)
        }
    }

    /// The units of this narrow decimal or duration as a float. Any other number is just made a float.
    pub fn units_to_float(self) -> Self {
        match self.ty.kind() {
            kind if kind.scale() > 0 && !kind.borrows() => self.retype(Type::Int).to_float(),
            _ => self.to_float(),
        }
    }

    /// The same bits under the type `ty`.
    pub fn retype(self, ty: Type) -> Self {
        if self.ty == ty {
            self
        } else {
            Self::apply(Op::Retype, [self], ty)
        }
    }

    /// This float, rounded to whole units of the duration `ty`.
    pub fn to_duration(self, ty: Type) -> Self {
        let rounded = Self::apply(Op::Call("round".into()), [self], Type::Float);
        Self::apply(Op::Call("floor".into()), [rounded], Type::Int).retype(ty)
    }

    /// Its value, if it is a constant.
    pub fn as_constant(&self) -> Option<&Constant> {
        match &self.kind {
            ExprKind::Constant(value) => Some(value),
            // This marks days that follow the calendar.
            ExprKind::Apply(Op::Retype, operands) if operands[0].ty == self.ty => {
                operands[0].as_constant()
            }
            _ => None,
        }
    }

    /// Its column, if it is just that.
    pub fn as_column(&self) -> Option<&Column> {
        if let ExprKind::Column(column) = &self.kind {
            Some(column)
        } else {
            None
        }
    }

    /// This expression as the library sees an argument.
    pub fn as_argument(&self) -> Argument {
        Argument {
            ty: self.ty.clone(),
            constant: self.as_constant().cloned(),
        }
    }

    /// Its operands.
    pub fn operands(&self) -> &[Expr] {
        if let ExprKind::Apply(_, operands) = &self.kind {
            operands
        } else {
            &[]
        }
    }

    /// Its operands, to change them.
    pub fn operands_mut(&mut self) -> &mut [Expr] {
        if let ExprKind::Apply(_, operands) = &mut self.kind {
            operands
        } else {
            &mut []
        }
    }

    /// How many of its operands, from the first on, are evaluated whenever it is.
    pub fn certain_operands(&self) -> usize {
        match &self.kind {
            ExprKind::Apply(Op::If | Op::And | Op::Or | Op::Coalesce, _) => 1,
            ExprKind::Apply(Op::Null, _) => 0,
            _ => self.operands().len(),
        }
    }

    /// The calls that evaluating it is sure to make, outermost first.
    pub fn certain_calls(&self) -> Vec<&Self> {
        let inner = self.operands()[..self.certain_operands()].iter();
        let own = self.is_call().then_some(self);
        own.into_iter()
            .chain(inner.flat_map(Self::certain_calls))
            .collect()
    }

    /// Whether its outermost operator is a function of the library.
    pub fn is_call(&self) -> bool {
        matches!(self.kind, ExprKind::Apply(Op::Call(_), _))
    }

    /// This expression and all within it, outermost first.
    pub fn nodes(&self) -> impl Iterator<Item = &Expr> {
        let mut stack = vec![self];
        std::iter::from_fn(move || {
            stack
                .pop()
                .inspect(|node| stack.extend(node.operands().iter().rev()))
        })
    }

    /// The columns that it reads, with repeats.
    pub fn columns(&self) -> impl Iterator<Item = &Column> {
        self.nodes().filter_map(Expr::as_column)
    }

    /// Whether it calls a function of the library, which costs far more than an operator.
    pub fn has_call(&self) -> bool {
        self.nodes()
            .any(|node| matches!(node.kind, ExprKind::Apply(Op::Call(_), _)))
    }

    /// Its arguments, if it is a call of the function `name`.
    pub fn arguments_of(&self, name: &str) -> Option<&[Expr]> {
        matches!(&self.kind, ExprKind::Apply(Op::Call(called), _) if called == name)
            .then(|| self.operands())
    }

    /// Calls `change` on each column that it reads.
    pub fn each_column(&mut self, change: &mut impl FnMut(&mut Column)) {
        self.rewrite(&mut |node| {
            if let ExprKind::Column(column) = &mut node.kind {
                change(column);
            }
        });
    }

    /// The conditions that `and` joins in it.
    pub fn conjuncts(&self) -> Vec<&Expr> {
        match &self.kind {
            ExprKind::Apply(Op::And, operands) => {
                operands.iter().flat_map(Expr::conjuncts).collect()
            }
            _ => vec![self],
        }
    }

    /// Calls `change` on everything within this expression, innermost first, and then on it.
    pub fn rewrite(&mut self, change: &mut impl FnMut(&mut Expr)) {
        self.operands_mut()
            .iter_mut()
            .for_each(|operand| operand.rewrite(change));
        change(self);
    }
}
