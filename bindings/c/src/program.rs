//! A program: its modules, and what came of compiling them.

use std::borrow::Cow;

use lowerdeck::{Diagnostic, Input, Options, compile_inputs};

use crate::{Outcome, Status, options};

/// That of CUDA 12.0. libNVVM names its own toolkit's version, so its clients' inline assembly counts on more than the
/// GPU's lowest.
const LOWEST_PTX: (u8, u8) = (8, 0);

#[derive(Default)]
pub struct Program {
    modules: Vec<Module>,
    pub ptx: String,
    pub log: String,
}

struct Module {
    name: String,
    bytes: Vec<u8>,
    is_library: bool,
}

impl Program {
    pub fn add(&mut self, name: &str, given: &[u8], is_library: bool) -> Outcome {
        // Many callers count a string's final zero. Bitcode is never UTF-8.
        let given = str::from_utf8(given).map_or(given, |text| text.trim_end_matches('\0').as_bytes());
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(given.len()).map_err(|_| Status::OutOfMemory)?;
        bytes.extend_from_slice(given);
        let name = if name.is_empty() { format!("<module {}>", self.modules.len() + 1) } else { name.to_owned() };
        self.modules.push(Module { name, bytes, is_library });
        Ok(())
    }

    pub fn compile(&mut self, options: &[Cow<str>]) -> Outcome {
        self.ptx.clear();
        self.ptx = self.run(options, Status::Compilation)?;
        Ok(())
    }

    pub fn verify(&mut self, options: &[Cow<str>]) -> Outcome {
        self.run(options, Status::InvalidIr).map(drop)
    }

    /// Replaces the log. `refusal` is the status for a fault in the modules.
    fn run(&mut self, options: &[Cow<str>], refusal: Status) -> Result<String, Status> {
        self.log.clear();
        let (status, message) = match options::parse(options) {
            Err(cause) => (Status::InvalidOption, format!("error: {cause}")),
            Ok(_) if self.modules.is_empty() => (Status::NoModule, "error: the program has no module".into()),
            Ok(options) => match self.link(options) {
                Ok(ptx) => return Ok(ptx),
                Err(diagnostic) => (refusal, diagnostic.to_string()),
            },
        };
        self.log = message + "\n";
        Err(status)
    }

    fn link(&self, mut options: Options) -> Result<String, Diagnostic> {
        let inputs: Vec<_> = self.modules.iter().map(Module::input).collect();
        options.least_ptx_version = Some(LOWEST_PTX);
        compile_inputs(&inputs, &options).map(|compilation| compilation.ptx)
    }
}

impl Module {
    fn input(&self) -> Input<'_> {
        if self.is_library { Input::library(&self.name, &self.bytes) } else { Input::module(&self.name, &self.bytes) }
    }
}
