//! Routines to machine code. Only this folder knows cranelift.
//!
//! Compiled code never traps and never unwinds: it guards each division, and reports a failure by
//! its number. It reaches Rust only through addresses, so nothing needs to lie near it in memory.

mod arithmetic;
mod expression;
mod imports;
mod routine;

use crate::Error;
use crate::expr::{Expr, Routine};
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::Module;
use mrql_values::{Arena, Value};
use std::sync::LazyLock;

/// What compiled code works on. It reads the fields by their offsets.
#[repr(C)]
pub struct Frame<'a> {
    /// The start of each input column.
    pub inputs: *const *const Value<'a>,
    /// The start of each output column; unused where the routine passes an input on.
    pub outputs: *const *mut Value<'a>,
    /// The group of each row, if the routine has states.
    pub groups: *const u32,
    /// The words of the states of all groups, group after group.
    pub states: *mut u64,
    /// For each call in [`MachineCode::calls`], its kernel's entry and state.
    pub kernels: *const [usize; 2],
    /// Where functions put what they make.
    pub arena: *const Arena,
    /// Where the text and lists of states live.
    pub state_arena: *const Arena,
}

/// Why compiled code stopped.
pub enum Failure {
    /// The kernel of the call with this number has a fault.
    Call(usize),
    /// This message says.
    Message(String),
}

/// A compiled routine.
pub struct MachineCode {
    entry: unsafe extern "C" fn(*const Frame<'_>, usize) -> isize,
    /// The calls of the library, in the order of [`Frame::kernels`].
    pub calls: Vec<Expr>,
    failures: Vec<Failure>,
    /// Cranelift's text of it, if that was asked for.
    pub listing: String,
    module: Option<JITModule>,
    /// Where its constant text and lists live.
    _constants: Arena,
}

// SAFETY: once the code is finalised, the module and the arena are only read, until they are dropped.
unsafe impl Send for MachineCode {}
// SAFETY: as above.
unsafe impl Sync for MachineCode {}

/// Whether to keep the text of the code.
#[derive(Clone, Copy, PartialEq)]
#[allow(missing_docs)]
pub enum Listing {
    Keep,
    Drop,
}

static HOST: LazyLock<Result<OwnedTargetIsa, String>> = LazyLock::new(|| {
    let mut flags = settings::builder();
    let verifies = if cfg!(debug_assertions) { "true" } else { "false" };
    for (name, value) in [("opt_level", "speed"), ("enable_verifier", verifies), ("is_pic", "false")] {
        flags.set(name, value).map_err(|error| error.to_string())?;
    }
    cranelift_native::builder()?.finish(settings::Flags::new(flags)).map_err(|error| error.to_string())
});

impl MachineCode {
    /// Compiles `routine` for this machine.
    pub fn compile(routine: &Routine, listing: Listing) -> Result<Self, Error> {
        let failed = |error: &dyn std::fmt::Debug| Error::Codegen(format!("{error:?}"));
        let isa = HOST.clone().map_err(Error::Codegen)?;
        let mut module = JITModule::new(JITBuilder::with_isa(isa, cranelift_module::default_libcall_names()));
        let mut context = module.make_context();
        let constants = Arena::new();
        let (calls, failures) = routine::translate(routine, &mut context.func, module.target_config(), &constants);
        let listing = if listing == Listing::Keep { context.func.display().to_string() } else { String::new() };
        let id = module.declare_anonymous_function(&context.func.signature).map_err(|error| failed(&error))?;
        module.define_function(id, &mut context).map_err(|error| failed(&error))?;
        module.finalize_definitions().map_err(|error| failed(&error))?;
        // SAFETY: `translate` gave the function this signature, in the host's C convention.
        let entry = unsafe {
            std::mem::transmute::<*const u8, unsafe extern "C" fn(*const Frame<'_>, usize) -> isize>(
                module.get_finalized_function(id),
            )
        };
        Ok(Self { entry, calls, failures, listing, module: Some(module), _constants: constants })
    }

    /// Runs the routine on `rows` rows, and says how many it kept.
    ///
    /// # Safety
    /// The frame must match the routine: inputs of its types and outputs, each with `rows` values;
    /// a valid group for each row; a live kernel for each call. Outputs may point into this code's
    /// constants, so they must not outlive it.
    #[inline]
    pub unsafe fn run(&self, frame: &Frame<'_>, rows: usize) -> Result<usize, &Failure> {
        // SAFETY: the caller's promise.
        let status = unsafe { (self.entry)(frame, rows) };
        usize::try_from(status).map_err(|_| &self.failures[!status as usize])
    }
}

impl Drop for MachineCode {
    fn drop(&mut self) {
        if let Some(module) = self.module.take() {
            // SAFETY: the only pointer into the module is `entry`, which goes with it.
            unsafe { module.free_memory() };
        }
    }
}
