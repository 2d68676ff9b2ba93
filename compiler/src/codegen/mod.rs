//! Routines to machine code. Only this folder knows cranelift.
//!
//! Compiled code never traps and never unwinds: it guards each division, and reports a failure by
//! its number. It reaches Rust only through addresses, so nothing needs to lie near it in memory.

mod arithmetic;
mod builder;
mod columns;
mod condition;
mod constant_set;
mod expression;
mod imports;
mod routine;

use crate::Error;
use crate::expr::{Expr, Routine};
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::Module;
use mrql_values::Arena;
use mrql_values::ConstantSet;
use region::Protection;
use std::sync::LazyLock;

/// What compiled code works on. It reads the fields by their offsets.
#[repr(C)]
pub struct CallFrame {
    /// For each of [`Routine::read_inputs`], its slots and its validity bitmap.
    pub inputs: *const [*const u8; 2],
    /// For each of [`Routine::made_outputs`], room for its slots, and for a byte that says whether each is valid.
    pub outputs: *const [*mut u8; 2],
    /// Room for the numbers of the rows that are kept, if the routine filters.
    pub selection: *mut u32,
    /// The group of each row, if the routine has states.
    pub groups: *const u32,
    /// The words of the states of all groups, group after group.
    pub states: *mut u64,
    /// For each call in [`Interface::calls`], its kernel's entry and state.
    pub kernels: *const [usize; 2],
    /// Where functions put what they make.
    pub arena: *const Arena,
    /// Where the text and lists of states live.
    pub state_arena: *const Arena,
}

/// Why compiled code stopped.
pub enum Trap {
    /// The kernel of the call with this number has a fault.
    Call(usize),
    /// This error says.
    Error(Error),
}

/// What the caller of compiled code has to know of it.
pub struct Interface {
    /// For each of [`CallFrame::inputs`], whether its bitmap is read. If not, it must have no null.
    pub nullable_inputs: Vec<bool>,
    /// For each of [`CallFrame::outputs`], whether its flags are written. If not, it has no null.
    pub nullable_outputs: Vec<bool>,
    /// The calls of the library, in the order of [`CallFrame::kernels`].
    pub calls: Vec<Expr>,
    failures: Vec<Trap>,
}

/// What compiled code points to.
#[derive(Default)]
struct Constants {
    arena: Arena,
    #[expect(clippy::vec_box, reason = "the code holds their addresses")]
    sets: Vec<Box<ConstantSet>>,
}

/// A compiled routine.
pub struct MachineCode {
    entry: unsafe extern "C" fn(*const CallFrame, usize) -> isize,
    interface: Interface,
    /// Cranelift's text of it, if that was asked for.
    pub listing: String,
    module: Option<JITModule>,
    _constants: Constants,
}

// SAFETY: once the code is finalised, the module and the constants are only read, until they are dropped.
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
    let verifies = if cfg!(debug_assertions) {
        "true"
    } else {
        "false"
    };
    for (name, value) in [
        ("opt_level", "speed"),
        ("enable_verifier", verifies),
        ("is_pic", "false"),
    ] {
        flags.set(name, value).map_err(|error| error.to_string())?;
    }
    cranelift_native::builder()?
        .finish(settings::Flags::new(flags))
        .map_err(|error| error.to_string())
});

/// Whether this process may make memory executable. A hardened service may not, as under systemd's `MemoryDenyWriteExecute`.
pub static IS_ALLOWED: LazyLock<bool> = LazyLock::new(|| {
    region::alloc(1, Protection::READ_WRITE).is_ok_and(|page| {
        // SAFETY: the page has just been made, and nothing uses it.
        unsafe { region::protect(page.as_ptr::<u8>(), page.len(), Protection::READ_EXECUTE) }
            .is_ok()
    })
});

impl MachineCode {
    /// Verifies `routine`, and compiles it for this machine. See [`Interface::nullable_inputs`].
    pub fn compile(
        routine: &Routine,
        nullable_inputs: &[bool],
        listing: Listing,
    ) -> Result<Self, Error> {
        routine.verify().map_err(Error::Codegen)?;
        let failed = |error: &dyn std::fmt::Debug| Error::Codegen(format!("{error:?}"));
        let isa = HOST.clone().map_err(Error::Codegen)?;
        let mut builder = JITBuilder::with_isa(isa, cranelift_module::default_libcall_names());
        // A processor without the instruction calls this. A static binary could not look it up by name.
        builder.symbol("fma", imports::fma as *const u8);
        let mut module = JITModule::new(builder);
        let mut context = module.make_context();
        let (mut constants, target) = (Constants::default(), module.target_config());
        let interface = routine::translate(
            routine,
            nullable_inputs,
            &mut context.func,
            target,
            &mut constants,
        );
        let listing = if listing == Listing::Keep {
            context.func.display().to_string()
        } else {
            String::new()
        };
        let id = module
            .declare_anonymous_function(&context.func.signature)
            .map_err(|error| failed(&error))?;
        module
            .define_function(id, &mut context)
            .map_err(|error| failed(&error))?;
        module
            .finalize_definitions()
            .map_err(|error| failed(&error))?;
        // SAFETY: `translate` gave the function this signature, in the host's C convention.
        let entry = unsafe {
            std::mem::transmute::<*const u8, unsafe extern "C" fn(*const CallFrame, usize) -> isize>(
                module.get_finalized_function(id),
            )
        };
        Ok(Self {
            entry,
            interface,
            listing,
            module: Some(module),
            _constants: constants,
        })
    }

    /// What its caller has to know.
    pub fn interface(&self) -> &Interface {
        &self.interface
    }

    /// Runs the routine on `rows` rows, and says how many it kept.
    ///
    /// # Safety
    /// The frame must match the routine: inputs of its kinds and room for its outputs, each for `rows` rows; states of
    /// its layout and a valid group for each row; a live kernel for each call. Outputs may point into this code's
    /// constants, so they must not outlive it.
    #[inline]
    pub unsafe fn run(&self, frame: &CallFrame, rows: usize) -> Result<usize, &Trap> {
        // SAFETY: the caller's promise.
        let status = unsafe { (self.entry)(frame, rows) };
        usize::try_from(status).map_err(|_| &self.interface.failures[!status as usize])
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
