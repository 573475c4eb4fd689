//! A snapshot of the `reject` rules. They are where lowerdeck is not total, so a new one should be seen in review.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use libtest_mimic::Failed;
use lowerdeck_rule_compiler::bytecode::Body;
use lowerdeck_rule_compiler::{RuleKind, Sources, compile};
use lowerdeck_rules::SOURCES;

/// A rule's place covers only its head. Its message ends the line that has its `=>`, or a type's `reject`.
fn through_its_message(text: &str) -> &str {
    let body = ["=>", "reject \""].iter().filter_map(|mark| text.find(mark)).min().unwrap_or(0);
    &text[..text[body..].find('\n').map_or(text.len(), |length| body + length)]
}

pub fn test() -> Result<(), Failed> {
    let mut sources = Sources::embedded(SOURCES);
    let set = compile(SOURCES[0].0.as_ref(), &mut sources).map_err(|_| "the rules have faults")?;
    let code = set.bytecode();
    // A rule in a loop stands for several, of one operation or many.
    let mut refusals = BTreeMap::<_, BTreeSet<&str>>::new();
    for (info, _) in set.infos.iter().zip(code.rules).filter(|(_, rule)| matches!(rule.body, Body::Reject(_))) {
        let source = &sources.files[info.at.file as usize];
        let rule = through_its_message(&source.text[info.at.start as usize..]);
        let operations = refusals.entry((&source.name, info.at.start, rule)).or_default();
        if info.kind != RuleKind::Type {
            operations.insert(code.name(info.op));
        }
    }
    let mut text = String::new();
    for ((file, _, rule), operations) in refusals {
        text += &format!("{file}: {}\n", Vec::from_iter(rule.split_whitespace()).join(" "));
        if operations.len() > 1 {
            text.extend(operations.iter().map(|name| format!("    {name}\n")));
        }
    }
    crate::snapshot(&Path::new(crate::FOLDER).join("refusals.txt"), &text);
    Ok(())
}
