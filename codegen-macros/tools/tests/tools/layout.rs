//! The formatter.

use lowerdeck_rule_tools::editor::format;

use crate::SHIPPED;

const UNTIDY: &str = "

  when sm>=80 {
# A comment goes with its code.
\tselect add( a:i32 ,b )=>\"add,{a.bits+1}  #x\"#why   



for f in (sub,\"a:b\"),(x::y,2) {
      expand f(a, b)   where a.bits<<1==64=>{
let c=-1;let d  = if c<0 {
 a
 # Before a closing brace.
     } else { b }
d
}
      select f(a, b)
          when true => \"x\"
}
}
op long (a: T) -> T  for T: int   # one comment
                                  # on two lines
select long(a) =>
\"text\"";

const TIDY: &str = "when sm >= 80 {
  # A comment goes with its code.
  select add(a: i32, b) => \"add,{a.bits+1}  #x\" #why

  for f in (sub, \"a:b\"), (x::y, 2) {
    expand f(a, b)   where a.bits << 1 == 64 => {
      let c = -1; let d  = if c < 0 {
        a
        # Before a closing brace.
      } else { b }
      d
    }
    select f(a, b)
        when true => \"x\"
  }
}
op long (a: T) -> T  for T: int   # one comment
                                  # on two lines
select long(a) =>
  \"text\"
";

#[test]
fn blanks_and_margins_are_mended_and_lines_and_columns_stay() {
    assert_eq!(format(UNTIDY).unwrap(), TIDY);
}

#[test]
fn a_file_keeps_its_line_endings_and_its_mark() {
    let saved = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_eq!(format(&saved(UNTIDY)).unwrap(), saved(&format(UNTIDY).unwrap()));
    assert_eq!(format("").unwrap(), "");
}

#[test]
fn a_second_pass_changes_nothing() {
    let mut random = fastrand::Rng::with_seed(1);
    for file in &SHIPPED.sources.files {
        let shaken = |line: &str| format!("{}{line}{}\n", " ".repeat(random.usize(..3)), " ".repeat(random.usize(..2)));
        for text in [file.text.clone(), file.text.lines().map(shaken).collect()] {
            let once = format(&text).unwrap_or_else(|problem| panic!("{}: {}", file.name, problem.message));
            assert_eq!(format(&once).unwrap(), once, "{}", file.name);
            assert!(once.split_whitespace().flat_map(str::chars).eq(text.split_whitespace().flat_map(str::chars)));
        }
    }
}
