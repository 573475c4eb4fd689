//! A user's rules, given to the command and to the library with no Rust build.

mod common;

use std::path::Path;
use std::process::Command;

use lowerdeck::{Options, Rules};
use lowerdeck_programs::{families, simulate};

const MINE: &str = r#"include nvptx
processor sm_130  (sm: 130, ptx: 99)
processor sm_130a (sm: 130, variant: specific, ptx: 99)
setting ptx += 100
intrinsic llvm.acme.twice (x: i32) -> i32  pure  when sm >= 130 && ptx >= 100 => "shl.b32 $d, $x, 1;"
"#;

const CALLER: &str = "declare i32 @llvm.acme.twice(i32)
define i32 @f(i32 %x) {
  %twice = call i32 @llvm.acme.twice(i32 %x)
  %times = mul i32 %twice, 77
  %bits = call i32 @llvm.ctpop.i32(i32 %times)
  ret i32 %bits
}";

/// All that the command prints, as `Err` if it fails.
fn run(folder: &Path, arguments: &str) -> Result<String, String> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_lowerdeck"));
    let done = command.current_dir(folder).args(arguments.split(' ')).output().unwrap();
    let text = String::from_utf8([done.stdout, done.stderr].concat()).unwrap();
    if done.status.success() { Ok(text) } else { Err(text) }
}

fn folder_with(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    folder
}

#[test]
fn a_folder_adds_a_gpu_an_intrinsic_and_a_fold_to_every_tool() {
    let fold = "\u{feff}fold mul(x: i32, 77) => \"mad.lo.s32 $d, $x, 76, $x;\"\r\n";
    let files = [("mine/gpu.rules", MINE), ("mine/Fold.RULES", fold), ("mine/.#gpu.rules", "?"), ("f.ll", CALLER)];
    let folder = folder_with(&files);
    let run = |arguments| run(folder.path(), arguments);

    let ptx = run("--rules mine -mcpu=sm_130a --annotate f.ll -o -").unwrap();
    let made = ["shl.b32", "// gpu.rules:5", "mad.lo.s32", "// Fold.RULES:1", "popc.b32", "// nvptx/"];
    common::assert_in_order(&ptx, &[&[".version 10.0", ".target sm_130a"][..], &made].concat());
    assert!(run("--help --rules mine").unwrap().contains(" sm_130a\n"));
    let explained = run("rules explain llvm.acme.twice --rules mine -mcpu=sm_130").unwrap();
    common::assert_in_order(&explained, &["sm=130", "gpu.rules:5", "> shl.b32"]);

    let help = run("--help").unwrap();
    assert!(help.contains("GPUs (default: sm_35):\n  sm_35 sm_37 ") && !help.contains("sm_130"), "{help}");
    assert!(run("-mcpu=sm_130 f.ll").unwrap_err().contains("`sm_130` is not a GPU that lowerdeck knows"));
}

/// Earlier releases listed the GPUs in a table, and a stored copy of those rules may have added to it.
#[test]
fn a_gpu_in_a_copy_of_the_first_rules_can_be_named() {
    let first = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/version-1-rules");
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(&first).into_iter().flatten().filter(|entry| entry.file_type().is_file()) {
        let text = std::fs::read_to_string(entry.path()).unwrap();
        let text = text.replace("sm: 35..121", "sm: 35..140").replace("(121, 88) {", "(121, 88), (140, 90) {");
        files.push((entry.path().strip_prefix(&first).unwrap().to_str().unwrap().to_owned(), text));
    }
    let folder = folder_with(&files.iter().map(|(name, text)| (&**name, &**text)).collect::<Vec<_>>());
    assert!(run(folder.path(), "rules check .").unwrap().contains("no faults in"));
    assert!(run(folder.path(), "rules table . -mcpu=sm_140f").unwrap().contains("sm=140 variant=family"));
}

#[test]
fn the_library_takes_rules_from_its_caller() {
    // This `select` has the domain of a built-in one, and so replaces it.
    let counting = "select ctpop(x: i32) => \"popc.b32 $d, $x; // mine\"";
    let open = |name: &str| match name {
        "first.rules" => Ok(&b"include \"more/gpu.rules\"\ninclude \"more/../count.rules\""[..]),
        "more/gpu.rules" => Ok(MINE.as_bytes()),
        "count.rules" => Ok(counting.as_bytes()),
        other => panic!("{other} was opened"),
    };
    let rules = Rules::load(&["first.rules"], open).unwrap();
    assert_eq!(rules.gpus(), [lowerdeck::gpus(), vec!["sm_130".into(), "sm_130a".into()]].concat());

    let ptx = lowerdeck::compile(CALLER, &Options::with_rules("sm_130", &rules).unwrap()).unwrap();
    common::assert_in_order(&ptx, &["shl.b32", "// mine"]);
    let too_old = lowerdeck::compile(CALLER, &Options::with_rules("sm_90", &rules).unwrap()).unwrap_err();
    assert_eq!(too_old.message, "llvm.acme.twice needs a target with sm >= 130 and ptx >= 100");
    assert!(Options::with_rules("sm_130f", &rules).unwrap_err().message.ends_with("sm_130, sm_130a"));
}

/// A later release may come to use any name that stored rules have.
#[test]
fn a_name_of_the_users_hides_a_built_in_one_in_their_files_alone() {
    let mine = r#"
        include nvptx
        let only_if(x) = "{x}{x}"
        let directed_fadd(x) = mul(x, 77)
        op shaped_as | in_other_block (x: i32) -> i32
        select shaped_as | in_other_block (x) => "brev.b32 $d, $x; // {only_if("ha")}"
        routine first_lanes (x: i32) -> i32 => directed_fadd(x)
        intrinsic llvm.acme.all (x: i32) -> i32  pure => shaped_as(in_other_block(first_lanes(x)))
    "#;
    let ir = r#"
        declare i32 @llvm.acme.all(i32)
        declare float @llvm.experimental.constrained.fadd(float, float, metadata, metadata)
        define float @f(i32 %x, float %y) {
          %mine = call i32 @llvm.acme.all(i32 %x)
          %bits = bitcast i32 %mine to float
          %sum = call float @llvm.experimental.constrained.fadd(float %bits, float %y, metadata !"round.upward", metadata !"fpexcept.ignore")
          ret float %sum
        }
    "#;
    let rules = Rules::new("mine.rules", mine).unwrap();
    let ptx = lowerdeck::compile(ir, &Options::with_rules("sm_90", &rules).unwrap()).unwrap();
    common::assert_in_order(&ptx, &["// haha", "// haha", "add.rp.f32"]);
    assert!(ptx.contains(", 77;"), "{ptx}");
}

#[test]
fn faults_have_their_places() {
    let fault = |text: &str| Rules::new("mine.rules", text).unwrap_err();
    let error = fault("include nvptx\n  select ctpopp(x: i32) => \"popc.b32\"");
    let place = error.faults[0].location.as_ref().unwrap();
    assert_eq!((&*place.file, place.line, place.column), ("mine.rules", 2, 10));
    assert!(error.to_string().starts_with("mine.rules:2:10: error: unknown operation `ctpopp`; did you mean"));

    for (text, message) in [
        ("include nvpxt", "did you mean `nvptx`?"),
        ("include \"other.rules\"", "can't read other.rules"),
        ("space generic = 0", "begin them with `include nvptx`"),
        ("setting sm: 1..9\nprocessor big (sm: 20)", "this GPU is `sm_20`"),
        ("setting sm: 1..9\nprocessor sm_20 (sm: 20)", "say which PTX version"),
        ("setting sm: 1..9\nprocessor sm_2 (sn: 2)", "unknown setting `sn`"),
        ("setting sm: 1..9\nprocessor sm_2 (sm: 2)\nprocessor sm_2 (sm: 2)", "`sm_2` is declared twice"),
        ("setting sm: 1..9\nsetting sm += 5000", "from 1 to 4096 values"),
    ] {
        assert!(fault(text).to_string().contains(message), "{text}\n{}", fault(text));
    }
    let folder = folder_with(&[("empty/notes.txt", "")]);
    assert!(run(folder.path(), "--rules empty -").unwrap_err().contains("it holds no `.rules` file"));
    assert!(run(folder.path(), "--rules absent -").unwrap_err().contains("can't read absent"));
}

/// Declaring them is all that it takes. `<3 x i7>` and `<3 x i8>` leave bits of their register unused.
#[test]
fn packed_types_of_any_lane_count_compute_right_values() {
    let types = "include nvptx
        type <3 x i8> | <3 x i7> | <1 x i32> in b32 when sm >= 80
        type <3 x i16> | <3 x f16> when sm >= 90 in b64
        type <2 x i4> in b16";
    let rules = Rules::new("types.rules", types).unwrap();
    let copy = "define void @f(ptr %p, i1 %c, <3 x i8> %a, <3 x i8> %b) {
        %r = select i1 %c, <3 x i8> %a, <3 x i8> %b
        store <3 x i8> %r, ptr %p
        ret void
    }";
    for (gpu, choices) in [("sm_75", 3), ("sm_80", 1)] {
        let ptx = lowerdeck::compile(copy, &Options::with_rules(gpu, &rules).unwrap()).unwrap();
        assert_eq!(ptx.matches("selp").count(), choices, "{ptx}");
    }

    let names = ["v3i8", "v3i7", "v1i32", "v3i16", "v3f16", "v2i4"];
    let families = [families::lanewise, families::vector_shapes, families::loads_and_stores, families::borders];
    let mut cases: Vec<_> = families.iter().flat_map(|family| family(1)).collect();
    cases.retain(|case| names.iter().any(|name| case.name.contains(name)));
    let options = Options::with_rules("sm_90", &rules).unwrap();
    let compile = |ir: &str| lowerdeck::compile(ir, &options).map_err(|fault| fault.to_string());
    simulate(&cases, compile).assert_passed();
    common::assemble(&compile(&lowerdeck_programs::module(&cases)).unwrap());
}

#[test]
fn a_row_takes_the_calls_of_a_declared_function_of_any_name() {
    let rules = r#"include nvptx
        intrinsic acme_dot (a: i32, b: i32) -> i32  pure  when sm >= 61 => "dp4a.u32.u32 $d, $a, $b, 0;"
        # No sample finds this divisor to be zero.
        intrinsic acme_scale (imm k: i32) -> i32  pure => "mov.b32 $d, {7 / (k * 3 - 3000)};"
        let unused = no_such_name"#;
    let options = Options::with_rules("sm_80", &Rules::new("mine.rules", rules).unwrap()).unwrap();
    let call = |name: &str, types: &str, arguments: &str| {
        let ir = format!("define i32 @f(i32 %x) {{\n%r = call i32 @{name}({arguments})\nret i32 %r\n}}");
        lowerdeck::compile(format!("declare i32 @{name}({types})\n{ir}"), &options).map_err(|fault| fault.message)
    };
    assert!(call("acme_dot", "i32, i32", "i32 %x, i32 %x").unwrap().contains("dp4a.u32.u32"));
    assert_eq!(call("acme_dot", "i32", "i32 %x").unwrap_err(), "`acme_dot` does not take or give these types");
    assert!(call("acme_scale", "i32", "i32 1001").unwrap().contains(", 2;"));
    assert!(call("acme_scale", "i32", "i32 1000").unwrap_err().contains("does not take these arguments"));
}
