//! Ways to watch a compilation, for the command and the tests.

use lowerdeck_opt::{Pass, PassTime};

#[derive(Default)]
pub struct Inspection {
    /// The names of the rules' files. If there are any, each instruction gets a comment with the rules that made it.
    pub rule_files: Vec<String>,
    /// The optional passes to run, in place of those of the level.
    pub passes: Option<Vec<&'static Pass>>,
    /// The passes, or `read` or `finish`, after which each function's IR is printed.
    pub print_after: Vec<String>,
    /// Whether the IR's verifier runs after each pass.
    pub verifies: bool,
    pub times_passes: bool,
    /// Turns folds on or off, whatever the level.
    pub folds: Option<bool>,
    pub explains_stacks: bool,
    pub seen: Observations,
}

/// What was seen of a compilation, also of one that failed.
#[derive(Default)]
pub struct Observations {
    pub printed: String,
    /// For each pass, summed over all threads.
    pub times: Vec<(&'static str, PassTime)>,
    /// The rules that fired, each once.
    pub fired: Vec<u32>,
    /// By each kernel's name in the PTX.
    pub stacks: Vec<(String, Vec<StackCause>)>,
}

/// Something that may give a kernel a stack.
pub struct StackCause {
    /// A file and a line: in the program's own source if the input tells, and otherwise in the input.
    pub place: String,
    pub cause: String,
}
