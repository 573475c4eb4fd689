//! The table of actions, and explanations.

use lowerdeck_rule_tools::View;

use crate::{Rules, SHIPPED};

fn view(assignments: &[(&str, &str)]) -> View<'static> {
    let mut view = View::new(&SHIPPED.set, &SHIPPED.sources);
    [("sm", "80"), ("ptx", "90")].iter().chain(assignments).for_each(|(name, value)| view.assign(name, value).unwrap());
    view
}

#[test]
fn the_shipped_rules_need_their_line_for_i2_and_i4() {
    let faults = Rules::edited("integers.rules", |text| text.replace("action SIGN_EXTEND_INREG i2, i4 = Expand", ""));
    let faults = faults.err().unwrap();
    assert!(faults.contains("`sign_extend_inreg` lacks rules for i2, i4\n"), "{faults}");
}

#[test]
fn an_explanation_goes_from_the_action_to_the_instructions() {
    let text = view(&[]).explain("sext_inreg", &["i4"]).unwrap();
    let mut rest = &*text;
    for part in [
        "sign_extend_inreg[i4](i32) -> i32",
        "integers.rules:",
        "i2, i4 = Expand",
        "library/casts.rules:",
        "> shl.b32 $d, $0, $1;",
        "> shr.s32",
    ] {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("no `{part}` in its place:\n{text}")).1;
    }
    assert!(view(&[("space", "shared"), ("align", "1")]).explain("load", &["i16"]).unwrap().contains("> ld.shared.u8"));
    assert!(
        view(&[("space", "constant")])
            .explain("store", &["i32"])
            .unwrap()
            .contains("error: the constant address space")
    );
    assert_eq!(view(&[]).explain("llvm.ctpop", &["<4 x i8>"]), view(&[]).explain("ctpop", &["v4i8"]));
}

#[test]
fn a_bad_question_is_told_why() {
    let refusal = |name, types: &[&str]| view(&[]).explain(name, types).unwrap_err();
    assert_eq!(refusal("ctpopp", &[]), "unknown operation `ctpopp`; did you mean `ctpop`?");
    assert_eq!(refusal("add", &["i0"]), "`i0` is no type");
    assert!(refusal("add", &["f32"]).starts_with("`add` doesn't take these types"));
    assert!(refusal("add", &["i8"; 9]).starts_with("`add` doesn't take these types"));
    assert_eq!(view(&[]).assign("sm", "7").unwrap_err(), "`sm` is from 35 to 121");
    assert_eq!(view(&[]).assign("align", "3").unwrap_err(), "`align` is a power of two");
}

#[test]
fn the_table_follows_the_target() {
    let action = |sm, operation: &str, ty| {
        let table = view(&[("sm", sm)]).table();
        let column = table.lines().nth(3).unwrap().split_whitespace().position(|name| name == ty).unwrap();
        let row = table.lines().find_map(|line| line.strip_prefix(operation)?.strip_prefix(' ')).unwrap();
        row.split_whitespace().nth(column).unwrap().to_owned()
    };
    let found = [("80", "i4"), ("80", "i32"), ("80", "i256"), ("80", "f32"), ("80", "v2i16"), ("90", "v2i16")];
    assert_eq!(found.map(|(sm, ty)| action(sm, "add", ty)), ["P", "L", "E", ".", "S", "L"]);
}

#[test]
fn the_page_holds_the_source_of_every_cell() {
    let page = view(&[]).table_html();
    let cells: Vec<_> = page.split("data-rules=\"").skip(1).map(|rest| rest.split('"').next().unwrap()).collect();
    assert!(cells.len() > 1000);
    let rules: std::collections::BTreeSet<_> = cells.iter().flat_map(|rules| rules.split(' ')).collect();
    assert!(rules.iter().all(|rule| page.contains(&format!("<template id=\"rule{rule}\">"))));
    assert!(page.contains("title=\"add(&lt;2 x i16>, &lt;2 x i16>) -> &lt;2 x i16>\"") && !page.contains("http"));
}

#[test]
fn the_rules_text_stays_text_in_the_page() {
    let line = r#"select mul(a: Int, b)                          => "mul.lo.s{a.bits}""#;
    let hostile = r#"select mul(a: Int, b) => "</pre>\"\{sources}"  # <script>{table}"#;
    let rules = crate::Rules::edited("integers.rules", |text| text.replace(line, hostile)).unwrap();
    let page = View::new(&rules.set, &rules.sources).table_html();
    assert!(page.contains("data-code=\"&lt;/pre>&quot;&#123;sources}") && page.contains("# &lt;script>&#123;table}"));
}

#[test]
fn an_operations_name_stays_text_in_the_page() {
    let odd = "for w in \"<b>\" {\nop odd{w} (a: T) -> T  for T: i32  total\nselect odd{w}(a) => \"mov.b32\"\n}\n";
    let rules = crate::Rules::edited("integers.rules", |text| format!("{text}{odd}")).unwrap();
    assert!(View::new(&rules.set, &rules.sources).table_html().contains("<th>odd&lt;b>"));
}
