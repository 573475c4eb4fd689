//! `lowerdeck._native`: the one call that the package's typed functions rest on.

use std::fs::File;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use lowerdeck::{Diagnostic, DivisionPrecision, Input, Options, compile_inputs};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

pyo3::import_exception!(lowerdeck, CompileError);

/// A name, and text or bitcode.
type Source = (String, PyBackedBytes);

/// Rules that have been checked.
#[pyclass(frozen, from_py_object, module = "lowerdeck._native")]
#[derive(Clone)]
struct Rules(lowerdeck::Rules);

#[pymethods]
impl Rules {
    #[new]
    fn new(python: Python, folder: PathBuf, names: Vec<String>) -> PyResult<Self> {
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        let loaded = python.detach(|| lowerdeck::Rules::load(&names, |name| File::open(folder.join(name))));
        loaded.map(Rules).map_err(|error| exception_shown_as(error.to_string(), error.faults[0].clone()))
    }

    fn gpus(&self) -> Vec<String> {
        self.0.gpus()
    }
}

/// The keywords of `lowerdeck.compile`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Keywords {
    arch: String,
    ptx_version: Option<(u8, u8)>,
    least_ptx_version: Option<(u8, u8)>,
    opt_level: u8,
    short_pointers: bool,
    fuse_multiply_add: bool,
    flush_denormals: bool,
    division: String,
    approximate_sqrt: bool,
    line_info: bool,
    debug: bool,
    reflect: Vec<(String, i64)>,
    threads: Option<NonZeroUsize>,
    rules: Option<Rules>,
}

impl Keywords {
    fn into_options(self) -> PyResult<Options> {
        let options = match &self.rules {
            Some(rules) => Options::with_rules(&self.arch, &rules.0),
            None => Options::new(&self.arch),
        };
        let mut options = options.map_err(exception)?;
        options.ptx_version = self.ptx_version;
        options.least_ptx_version = self.least_ptx_version;
        options.opt_level = match self.opt_level {
            level @ 0..=3 => level,
            _ => return Err(PyValueError::new_err("opt_level must be from 0 to 3")),
        };
        options.short_pointers = self.short_pointers;
        options.fuse_multiply_add = self.fuse_multiply_add;
        options.flush_denormals = self.flush_denormals;
        options.division = match &*self.division {
            "exact" => DivisionPrecision::Exact,
            "full-range" => DivisionPrecision::FullRange,
            "approximate" => DivisionPrecision::Approximate,
            _ => return Err(PyValueError::new_err("division must be 'exact', 'full-range' or 'approximate'")),
        };
        options.approximate_sqrt = self.approximate_sqrt;
        options.line_info = self.line_info;
        options.debug = self.debug;
        options.reflect = self.reflect;
        options.threads = self.threads;
        Ok(options)
    }
}

fn exception(diagnostic: Diagnostic) -> PyErr {
    exception_shown_as(diagnostic.to_string(), diagnostic)
}

fn exception_shown_as(shown: String, diagnostic: Diagnostic) -> PyErr {
    let (file, line, column) = match diagnostic.location {
        None => (None, None, None),
        Some(place) if place.line == 0 => (Some(place.file), None, None),
        Some(place) => (Some(place.file), Some(place.line), Some(place.column)),
    };
    CompileError::new_err((shown, diagnostic.message, file, line, column))
}

#[pyfunction]
fn compile(python: Python, modules: Vec<Source>, libraries: Vec<Source>, keywords: Keywords) -> PyResult<String> {
    let options = keywords.into_options()?;
    let modules = modules.iter().map(|(name, bytes)| Input::module(name, bytes));
    let inputs: Vec<_> = modules.chain(libraries.iter().map(|(name, bytes)| Input::library(name, bytes))).collect();
    python.detach(|| compile_inputs(&inputs, &options)).map(|compilation| compilation.ptx).map_err(exception)
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<Rules>()?;
    module.add_function(wrap_pyfunction!(compile, module)?)
}
