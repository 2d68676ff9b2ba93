//! The extension module `mrql._mrql`. The package in `../mrql` checks arguments, and is all that users see.

mod call;
mod error;
mod frame;
mod interruptible;
mod options;
mod wording;

use mrql_runtime::program::Host;
use pyo3::prelude::*;
use std::ffi::OsString;
use std::path::PathBuf;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Says which file this module is, since the cache must not outlive its build.
#[pyfunction]
fn locate(library: PathBuf) {
    mrql_runtime::program::locate(library);
}

/// Runs the `mrql` command, and ends the process. The parameters are the fields of a `Host`.
#[pyfunction]
fn main(command: (PathBuf, Vec<OsString>), arguments: Vec<OsString>, loader: &[u8]) {
    Host {
        command,
        arguments,
        loader: loader.to_vec(),
    }
    .install();
    std::process::exit(mrql::main().into())
}

#[pymodule]
fn _mrql(module: &Bound<'_, PyModule>) -> PyResult<()> {
    // The module has its own copy of Rust's standard library, so the hook is its alone.
    mrql_formats::silence_caught_panics();
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<call::Call>()?;
    module.add_class::<frame::Frame>()?;
    module.add_function(wrap_pyfunction!(locate, module)?)?;
    module.add_function(wrap_pyfunction!(main, module)?)
}
