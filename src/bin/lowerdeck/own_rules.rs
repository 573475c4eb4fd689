//! Reading the rules that `--rules` names.

use std::path::Path;

use lowerdeck::Rules;
use lowerdeck::internal::bind_rules;
use lowerdeck_rule_compiler::{Problem, Sources, compile_to_run};
use lowerdeck_rules::SOURCES;

use crate::shown;

/// Takes a folder or a file.
pub fn load(path: &Path) -> Result<Rules, String> {
    let mut sources = Sources::with_library(SOURCES);
    let rules = compile_to_run(path, &mut sources).and_then(|set| bind_rules(set, &sources));
    rules.map_err(|problems| listed(&problems, &sources))
}

pub fn listed(problems: &[Problem], sources: &Sources) -> String {
    problems.iter().map(|problem| shown(problem.display(sources))).collect::<Vec<_>>().join("\n\n")
}
