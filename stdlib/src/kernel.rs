//! A scalar function made ready for one call site on one thread, and its boundary with compiled code.

use mrql_values::{Arena, Array, Batch, Decimal, DecimalType, Kind, Slots, Value};
use serde::{Deserialize, Serialize};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;

/// Why a function gave no value. The caller adds which expression it was.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    /// What went wrong.
    pub message: String,
    /// Whether the message says all, so that the expression would only distract.
    pub is_complete: bool,
    /// What to do about it.
    pub advice: Option<String>,
    /// Present if a finer or wider type might hold the value.
    pub shortfall: Option<Shortfall>,
}

/// What the type of a result lacks for some value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Shortfall {
    /// A decimal does not fit one word.
    Word,
    /// It has more digits than any decimal.
    Digits,
    /// A time or a duration has digits past its microseconds.
    Nanos,
    /// A `json` value holds a number of this [width](mrql_values::text::width).
    JsonNumber(DecimalType),
}

impl Fault {
    /// A fault with this message.
    #[cold]
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            is_complete: false,
            advice: None,
            shortfall: None,
        }
    }

    /// A fault whose message needs no expression after it.
    #[cold]
    pub(crate) fn complete(message: impl Into<String>) -> Self {
        Self {
            is_complete: true,
            ..Self::new(message)
        }
    }

    pub(crate) fn with_advice(self, advice: String) -> Self {
        Self {
            advice: Some(advice),
            ..self
        }
    }

    /// A result that does not fit in 64 bits.
    #[cold]
    pub fn overflow() -> Self {
        Self::new("integer overflow")
    }

    /// A decimal that does not fit its type.
    #[cold]
    pub fn short_of(shortfall: Shortfall) -> Self {
        let message = match shortfall {
            Shortfall::Word => "a decimal has more digits than its input declares",
            _ => "a decimal would have more than 38 digits",
        };
        Self {
            shortfall: Some(shortfall),
            ..Self::new(message)
                .with_advice("to compute with floats, put `float(...)` around an operand".into())
        }
    }

    /// The same fault, with the operands that have led to it.
    #[cold]
    pub(crate) fn of_operands(self, x: Decimal, y: Decimal) -> Self {
        Self {
            message: format!("{}, from {x} and {y},", self.message),
            ..self
        }
    }

    /// The same fault, of a sum, whose states would only distract.
    #[cold]
    pub(crate) fn of_sum(self) -> Self {
        Self {
            shortfall: self.shortfall,
            ..Self::complete(
                "a sum would have more than 38 digits; to add floats, write `sum(float(...))`",
            )
        }
    }

    /// The time or duration `shown`, where microseconds are counted.
    #[cold]
    pub(crate) fn has_nanos(shown: &str) -> Self {
        Self {
            shortfall: Some(Shortfall::Nanos),
            ..Self::new(format!("{shown} has nanoseconds"))
        }
    }

    /// The time or duration `shown`, where nanoseconds are counted and cannot reach it.
    #[cold]
    pub fn beyond_nanos(shown: &str) -> Self {
        let advice = "with those, times reach from 1677 to 2262 and durations to 292 years; \
                      `bin(..., 1us)` takes them off a value";
        Self::new(format!("{shown} is out of range beside nanoseconds")).with_advice(advice.into())
    }

    #[cold]
    fn arity() -> Self {
        Self::new("wrong number of arguments")
    }

    #[cold]
    fn panic() -> Self {
        Self::new("the function panicked")
    }
}

pub(crate) type CallResult<'a> = Result<Value<'a>, Fault>;

/// How compiled code calls a [`Kernel`]. It returns 0 and writes `result`, or returns 1 and leaves
/// the reason for [`Kernel::take_fault`].
///
/// # Safety
/// `state` is the [`Kernel::state`] of the same, live kernel, which nothing else is using. `arena` is
/// valid, `arguments` points to `count` valid values (to anything if `count` is 0), and `result` is
/// writable. The result may borrow from the arena and from what the arguments borrow.
pub type EntryPoint = for<'a> unsafe extern "C" fn(
    state: *mut u8,
    arena: *const Arena,
    arguments: *const Value<'a>,
    count: usize,
    result: *mut Value<'a>,
) -> u32;

/// What a kernel does. Arguments have the types that it was made for, or are null.
pub(crate) trait KernelBody: Send + 'static {
    fn call<'a>(&mut self, arguments: &[Value<'a>], arena: &'a Arena) -> CallResult<'a>;

    /// The same as a call for each row, whose arguments are its columns. The results are of `kind`.
    fn call_each<'a>(
        &mut self,
        rows: Batch<'a>,
        kind: Kind,
        arena: &'a Arena,
    ) -> Result<Array<'a>, Fault> {
        let arguments = arena.alloc_slice_fill_copy(rows.columns().len(), Value::NULL);
        Array::try_from_fn(kind, rows.rows(), arena, |at| {
            arguments
                .iter_mut()
                .zip(rows.row(at))
                .for_each(|(argument, value)| *argument = value);
            self.call(arguments, arena)
        })
    }
}

/// A body that sees every argument, nulls too.
struct Lenient<F>(F);

impl<F> KernelBody for Lenient<F>
where
    F: for<'a> FnMut(&[Value<'a>], &'a Arena) -> CallResult<'a> + Send + 'static,
{
    #[inline]
    fn call<'a>(&mut self, arguments: &[Value<'a>], arena: &'a Arena) -> CallResult<'a> {
        self.0(arguments, arena)
    }
}

/// A body of `N` arguments that gives null if any of them is.
struct Strict<F, const N: usize>(F);

impl<F, const N: usize> KernelBody for Strict<F, N>
where
    F: for<'a> FnMut([Value<'a>; N], &'a Arena) -> CallResult<'a> + Send + 'static,
{
    #[inline(always)]
    fn call<'a>(&mut self, arguments: &[Value<'a>], arena: &'a Arena) -> CallResult<'a> {
        match <[Value<'_>; N]>::try_from(arguments) {
            Ok(arguments) if arguments.iter().any(|argument| argument.is_null()) => Ok(Value::NULL),
            Ok(arguments) => self.0(arguments, arena),
            Err(_) => Err(Fault::arity()),
        }
    }

    fn call_each<'a>(
        &mut self,
        rows: Batch<'a>,
        kind: Kind,
        arena: &'a Arena,
    ) -> Result<Array<'a>, Fault> {
        let columns = <[Array<'_>; N]>::try_from(rows.columns()).map_err(|_| Fault::arity())?;
        // The usual call has one column and then constants, and needs no check for each row.
        if let [first, others @ ..] = &columns[..]
            && columns.iter().all(|column| column.validity().is_none())
            && others.iter().all(|column| column.slots().count() == 1)
            && rows.rows() > 0
        {
            let constants = columns.map(|column| column.get(0));
            let first = first.flatten(arena);
            match first.slots() {
                Slots::Texts(texts) if first.kind() == Kind::Text => {
                    let firsts = texts.iter().map(|text| Value::text(text.as_str()));
                    return self.call_on_first(firsts, constants, kind, arena);
                }
                Slots::Words(words) if first.kind() != Kind::Null => {
                    let own = first.kind();
                    let firsts = words.iter().map(|word| Value::from_word(own, *word));
                    return self.call_on_first(firsts, constants, kind, arena);
                }
                _ => {}
            }
        }
        Array::try_from_fn(
            kind,
            rows.rows(),
            arena,
            #[inline(always)]
            |at| {
                let mut arguments = [Value::NULL; N];
                for (argument, column) in arguments.iter_mut().zip(columns.iter()) {
                    *argument = column.get(at);
                }
                self.call(&arguments, arena)
            },
        )
    }
}

impl<F, const N: usize> Strict<F, N>
where
    F: for<'a> FnMut([Value<'a>; N], &'a Arena) -> CallResult<'a>,
{
    /// A call for each of `firsts`, which takes the place of the first of `arguments`.
    #[inline(always)]
    fn call_on_first<'a>(
        &mut self,
        mut firsts: impl ExactSizeIterator<Item = Value<'a>>,
        arguments: [Value<'a>; N],
        kind: Kind,
        arena: &'a Arena,
    ) -> Result<Array<'a>, Fault> {
        Array::try_from_fn(
            kind,
            firsts.len(),
            arena,
            #[inline(always)]
            |_| {
                let mut arguments = arguments;
                arguments[0] = firsts.next().unwrap_or_default();
                self.0(arguments, arena)
            },
        )
    }
}

/// [`KernelBody::call_each`] on a `State<F>`.
type EachEntry =
    for<'a> unsafe fn(NonNull<u8>, Batch<'a>, Kind, &'a Arena) -> Result<Array<'a>, Fault>;

/// See [`Kernel::with_shortcut`].
type Shortcut = Box<dyn for<'a> FnMut(Batch<'a>, &'a Arena) -> Option<Array<'a>> + Send>;

/// `fault` comes first, so that it can be reached without knowing `F`.
#[repr(C)]
struct State<F> {
    fault: Option<Fault>,
    body: F,
}

/// A scalar function with its own state, such as a compiled regex or a cache.
pub struct Kernel {
    /// An owned `State<F>`. A `Box` would forbid the copies of this pointer that compiled code keeps.
    state: NonNull<u8>,
    entry: EntryPoint,
    each: EachEntry,
    shortcut: Option<Shortcut>,
    release: unsafe fn(NonNull<u8>),
}

// SAFETY: a kernel owns its state, and every `KernelBody` is `Send`.
unsafe impl Send for Kernel {}

impl Kernel {
    pub(crate) fn of<F: KernelBody>(body: F) -> Self {
        let state = NonNull::from(Box::leak(Box::new(State { fault: None, body }))).cast();
        Self {
            state,
            entry: enter::<F>,
            each: enter_each::<F>,
            shortcut: None,
            release: release::<F>,
        }
    }

    /// A kernel whose body sees every argument, nulls too.
    pub(crate) fn new(
        body: impl for<'a> FnMut(&[Value<'a>], &'a Arena) -> CallResult<'a> + Send + 'static,
    ) -> Self {
        Self::of(Lenient(body))
    }

    /// A kernel of `N` arguments that gives null if any of them is.
    pub(crate) fn strict<const N: usize>(
        body: impl for<'a> FnMut([Value<'a>; N], &'a Arena) -> CallResult<'a> + Send + 'static,
    ) -> Self {
        Self::of(Strict(body))
    }

    /// Has [`call_each`](Self::call_each) try `shortcut` first. That gives what the calls would, or else `None`.
    pub(crate) fn with_shortcut(
        mut self,
        shortcut: impl for<'a> FnMut(Batch<'a>, &'a Arena) -> Option<Array<'a>> + Send + 'static,
    ) -> Self {
        self.shortcut = Some(Box::new(shortcut));
        self
    }

    /// Applies the function to arguments of the types that the kernel was made for, or nulls.
    pub fn call<'a>(
        &mut self,
        arguments: &[Value<'a>],
        arena: &'a Arena,
    ) -> Result<Value<'a>, Fault> {
        let mut result = Value::NULL;
        // SAFETY: the state is this kernel's and is borrowed exclusively; the other pointers are references.
        let status = unsafe {
            (self.entry)(
                self.state(),
                arena,
                arguments.as_ptr(),
                arguments.len(),
                &raw mut result,
            )
        };
        if status == 0 {
            Ok(result)
        } else {
            Err(self.take_fault())
        }
    }

    /// A [`call`](Self::call) for each row, whose arguments are its columns, in less time. The results are of `kind`.
    pub fn call_each<'a>(
        &mut self,
        rows: Batch<'a>,
        kind: Kind,
        arena: &'a Arena,
    ) -> Result<Array<'a>, Fault> {
        catch_unwind(AssertUnwindSafe(|| {
            let shortcut = self.shortcut.as_mut().and_then(|it| it(rows, arena));
            match shortcut.filter(|results| results.kind() == kind) {
                Some(results) => Ok(results),
                // SAFETY: `each` was chosen for this state's type, and the state is borrowed exclusively.
                None => unsafe { (self.each)(self.state, rows, kind, arena) },
            }
        }))
        .unwrap_or_else(|_| Err(Fault::panic()))
    }

    /// The code to call. It is the same for all kernels made from one function, arguments and environment.
    pub fn entry(&self) -> EntryPoint {
        self.entry
    }

    /// The first argument of [`entry`](Self::entry). It stays valid when the kernel moves.
    pub fn state(&self) -> *mut u8 {
        self.state.as_ptr()
    }

    /// Why the last call through [`entry`](Self::entry) failed.
    pub fn take_fault(&mut self) -> Fault {
        // SAFETY: every `State<F>` starts with this field, and `&mut self` excludes a call in progress.
        let fault = unsafe { self.state.cast::<Option<Fault>>().as_mut() };
        fault
            .take()
            .unwrap_or_else(|| Fault::new("the function did not fail"))
    }
}

impl Drop for Kernel {
    fn drop(&mut self) {
        // SAFETY: `release` was chosen for this state's type, and runs once.
        unsafe { (self.release)(self.state) }
    }
}

/// # Safety
/// `state` is a leaked `Box<State<F>>` that is not used again.
unsafe fn release<F>(state: NonNull<u8>) {
    // SAFETY: the caller's promise.
    drop(unsafe { Box::from_raw(state.cast::<State<F>>().as_ptr()) });
}

/// # Safety
/// `state` is a `State<F>` that nothing else is using.
unsafe fn enter_each<'a, F: KernelBody>(
    state: NonNull<u8>,
    rows: Batch<'a>,
    kind: Kind,
    arena: &'a Arena,
) -> Result<Array<'a>, Fault> {
    // SAFETY: the caller's promise.
    unsafe { state.cast::<State<F>>().as_mut() }
        .body
        .call_each(rows, kind, arena)
}

/// # Safety
/// As for [`EntryPoint`], where `state` is a `State<F>`.
unsafe extern "C" fn enter<'a, F: KernelBody>(
    state: *mut u8,
    arena: *const Arena,
    arguments: *const Value<'a>,
    count: usize,
    result: *mut Value<'a>,
) -> u32 {
    // SAFETY: the caller promises exclusive use of a `State<F>`, and a valid arena.
    let (state, arena) = unsafe { (&mut *state.cast::<State<F>>(), &*arena) };
    let arguments = if count == 0 {
        &[]
    } else {
        // SAFETY: the caller promises `count` values, and the pointer is not used if there are none.
        unsafe { std::slice::from_raw_parts(arguments, count) }
    };
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        let value = state.body.call(arguments, arena)?;
        // SAFETY: the caller promises that `result` is writable, and the arguments are not read again.
        unsafe { result.write(value) };
        Ok(())
    }));
    state.fault = Some(match outcome {
        Ok(Ok(())) => return 0,
        Ok(Err(fault)) => fault,
        Err(_) => Fault::panic(),
    });
    1
}
