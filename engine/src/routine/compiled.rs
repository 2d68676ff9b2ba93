//! The one place that calls machine code. It checks all that the code takes on trust.

use super::Evaluated;
use super::code::{Code, VARIANTS};
use super::states::States;
use crate::Error;
use mrql_compiler::Library;
use mrql_compiler::codegen::{CallFrame, Trap};
use mrql_stdlib::Kernel;
use mrql_values::{Arena, Array, Batch, Kind, Slots, TextView, bitmap};
use std::alloc::Layout;
use std::slice;

/// One thread's kernels for the calls in some machine code, and the entry and state of each.
#[derive(Default)]
struct Kernels {
    kernels: Vec<Kernel>,
    entries: Vec<[usize; 2]>,
}

/// One thread's means to run the variants of one [`Code`].
#[derive(Default)]
pub(super) struct Caller([Kernels; VARIANTS]);

/// Room for `count` items, not yet written.
fn room<T>(count: usize, arena: &Arena) -> *mut u8 {
    arena
        .alloc_layout(Layout::array::<T>(count).expect("a batch fits in memory"))
        .as_ptr()
}

impl Caller {
    /// # Safety
    /// `code` is the same in every call. If its routine has states, `states` [has](States::has) them for each row's group.
    pub unsafe fn run<'a>(
        &mut self,
        (code, library): (&'a Code, &Library),
        batch: Batch<'a>,
        (groups, states): (&[u32], &mut States),
        arena: &'a Arena,
    ) -> Result<Evaluated<'a>, Error> {
        let rows = batch.rows();
        assert!(u32::try_from(rows).is_ok());
        let inputs = arena.alloc_slice_fill_iter(
            code.read
                .iter()
                .map(|(at, kind)| batch.columns()[*at].flatten_as(*kind, arena)),
        );
        let (variant, machine) = code.variant(|at| inputs[at].validity().is_some())?;
        let (interface, Kernels { kernels, entries }) = (machine.interface(), &mut self.0[variant]);
        if kernels.len() < interface.calls.len() {
            *kernels = interface
                .calls
                .iter()
                .map(|call| library.kernel(call))
                .collect::<Result<_, _>>()?;
            *entries = kernels
                .iter()
                .map(|it| [it.entry() as usize, it.state().expose_provenance()])
                .collect();
        }

        let addresses = |(input, is_nullable): (&Array<'a>, &bool)| {
            let slots = match input.slots() {
                Slots::Words(words) => words.as_ptr().cast(),
                Slots::Texts(texts) => texts.as_ptr().cast(),
                Slots::Lists(lists) => lists.as_ptr().cast(),
            };
            [
                slots,
                input
                    .validity()
                    .unwrap_or_else(|| bitmap::full(if *is_nullable { rows } else { 0 }, arena))
                    .as_ptr(),
            ]
        };
        let outputs = arena.alloc_slice_fill_iter(code.made.iter().map(|kind| {
            [
                if kind.borrows() {
                    room::<TextView<'_>>(rows, arena)
                } else {
                    room::<u64>(rows, arena)
                },
                room::<u8>(rows, arena),
            ]
        }));
        let (words, state_arena) = states.raw();
        let frame = CallFrame {
            inputs: arena
                .alloc_slice_fill_iter(inputs.iter().zip(&interface.nullable_inputs).map(addresses))
                .as_ptr(),
            outputs: outputs.as_ptr(),
            selection: room::<u32>(if code.filters { rows } else { 0 }, arena).cast(),
            groups: groups.as_ptr(),
            states: words,
            kernels: entries.as_ptr(),
            arena,
            state_arena,
        };
        // SAFETY: `flatten_as` has given each input the routine's kind and a slot for each row, and the variant reads
        // the bitmap of each that has nulls. Outputs and selection have room for every row. The caller has checked the
        // groups and states, and the kernels are those of this variant's calls. The code outlives `'a`.
        let kept = unsafe { machine.run(&frame, rows) }.map_err(|failure| match failure {
            Trap::Call(call) => Error::fault(&interface.calls[*call], &kernels[*call].take_fault()),
            Trap::Error(error) => error.clone().into(),
        })?;

        let output = |at: usize| {
            let (kind, [slots, flags]) = (code.made[at], outputs[at]);
            // SAFETY: the code has written `kept` slots, and as many flags if the interface says so. It was verified
            // before it was compiled, so the slots are valid values of `kind`.
            unsafe {
                let slots = match kind {
                    _ if kind.is_held_as_text() => {
                        Slots::Texts(slice::from_raw_parts(slots.cast(), kept))
                    }
                    Kind::List => Slots::Lists(slice::from_raw_parts(slots.cast(), kept)),
                    _ => Slots::Words(slice::from_raw_parts(slots.cast(), kept)),
                };
                let flags =
                    interface.nullable_outputs[at].then(|| slice::from_raw_parts(flags, kept));
                Array::new(
                    kind,
                    slots,
                    flags.and_then(|flags| bitmap::pack(flags, arena)),
                )
            }
        };
        // SAFETY: code that filters has written the number of each row that it kept.
        let selection = code
            .filters
            .then(|| unsafe { slice::from_raw_parts(frame.selection, kept) });
        Ok(Evaluated {
            made: Batch::new(arena, kept, (0..code.made.len()).map(output)),
            selection,
        })
    }
}
