//! Puts the legalizer's failures in words.

use std::collections::BTreeSet;

use lowerdeck_ir::{Error, Span};
use lowerdeck_runtime::legalize::{Cause, Failure, LARGEST_FUNCTION};
use lowerdeck_runtime::tables::{Env, Key, Slot, Tables};

pub fn explain(tables: &Tables, failure: Failure) -> Error {
    let message = match failure.cause {
        Cause::Refused(reason) => reason.into(),
        Cause::UnsupportedType(ty) => format!("values of type {ty} are not supported"),
        Cause::TooLarge => format!("the function grows past {LARGEST_FUNCTION} machine instructions here"),
        Cause::NoRow { key, fitting } => why_no_row(tables, &key, &fitting),
    };
    Error::new(failure.source, message)
}

/// Says which target or which constants an intrinsic needs.
fn why_no_row(tables: &Tables, key: &Key, fitting: &[u32]) -> String {
    let name = tables.name(key.op);
    let rows = tables.rows_of(key.op);
    if !fitting.is_empty() {
        let needs = rows.iter().filter(|row| fitting.contains(&row.rule)).map(|row| row.target_needs);
        return format!("{name} needs a target with {}", distinct(tables, needs).join(", or with "));
    }
    let needs = distinct(tables, rows.iter().map(|row| row.operand_needs));
    if !needs.is_empty() {
        return format!("{name} does not take these arguments; it needs {}", needs.join(", or "));
    }
    let env = Env::of_types(tables, &key.types);
    let types = |slots: &[Slot]| slots.iter().map(|slot| env.ty(slot.ty).to_string()).collect::<Vec<_>>().join(", ");
    let results = types(tables.results(key.op));
    let arrow = if results.is_empty() { "" } else { " -> " };
    format!("{name}({}){arrow}{results} does not take these arguments", types(tables.params(key.op)))
}

fn distinct<'t>(tables: &Tables<'t>, texts: impl Iterator<Item = Span>) -> Vec<&'t str> {
    let texts: BTreeSet<_> = texts.map(|text| tables.str(text)).filter(|text| !text.is_empty()).collect();
    texts.into_iter().collect()
}
