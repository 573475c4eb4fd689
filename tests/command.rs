//! The command, as llc's clients and people at a shell use it.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Output, Stdio};

const KERNEL: &str = include_str!("../examples/saxpy.ll");

fn run(folder: &Path, arguments: &[&str], input: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_lowerdeck"));
    command.current_dir(folder).args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    child.wait_with_output().unwrap()
}

fn printed(arguments: &[&str], input: &str) -> String {
    let done = run(Path::new("."), arguments, input);
    assert_eq!((done.status.code(), &*String::from_utf8_lossy(&done.stderr)), (Some(0), ""));
    String::from_utf8(done.stdout).unwrap()
}

fn refusal(arguments: &[&str], input: &str) -> String {
    let done = run(Path::new("."), arguments, input);
    assert_eq!((done.status.code(), done.stdout.len()), (Some(1), 0));
    String::from_utf8(done.stderr).unwrap()
}

#[test]
fn flags_take_one_dash_or_two_and_an_equals_sign_or_a_space() {
    let expected = printed(&["-march=nvptx64", "-mcpu=sm_80", "-mattr=+ptx83", "-O2", "-o", "-"], KERNEL);
    assert!(expected.contains(".version 8.3\n.target sm_80\n"));
    assert_eq!(printed(&["--mcpu", "sm_80", "--mattr=+ptx70,+ptx83,-sm_90", "-"], KERNEL), expected);
    let julia =
        ["-mtriple=nvptx64-nvidia-cuda", "-mcpu", "sm_80", "-mattr", "+ptx83", "-filetype=asm", "-disable-branch-fold"];
    assert_eq!(printed(&julia, KERNEL), expected);
}

#[test]
fn float_flags_have_llcs_meaning() {
    let ir = "define float @f(float %a, float %b) {\n%p = fmul float %a, %b\n%q = fdiv float %p, %b\nret float %q\n}";
    for (flag, expected) in [
        ("-fp-contract=off", "mul.rn.f32"),
        ("-fp-contract=fast", "mul.f32"),
        ("-nvptx-fma-level=1", "mul.f32"),
        ("-nvptx-prec-divf32=0", "div.approx.f32"),
        ("-nvptx-prec-divf32=1", "div.full.f32"),
        ("-nvptx-prec-divf32=2", "div.rn.f32"),
        ("-denormal-fp-math-f32=preserve-sign", "mul.rn.ftz.f32"),
        ("-denormal-fp-math=preserve-sign", "mul.rn.ftz.f32"),
        ("-denormal-fp-math-f32=ieee -denormal-fp-math=preserve-sign", "mul.rn.f32"),
        ("-nvptx-fma-level=1 -fp-contract=off", "mul.f32"),
        ("-nvptx-fma-level=0 -fp-contract=fast", "mul.rn.f32"),
    ] {
        assert!(printed(&flag.split(' ').collect::<Vec<_>>(), ir).contains(expected), "{flag}");
    }
}

#[test]
fn a_functions_own_denormal_mode_beats_the_flag() {
    for (attribute, expected) in [
        (r#""denormal-fp-math-f32"="ieee,ieee""#, "add.rn.f32"),
        (r#""denormal-fp-math"="ieee""#, "add.rn.f32"),
        (r#""denormal-fp-math"="preserve-sign" "denormal-fp-math-f32"="ieee""#, "add.rn.f32"),
        (r#""denormal-fp-math"="dynamic,dynamic""#, "add.rn.ftz.f32"),
    ] {
        let ir = format!("define float @f(float %a) {attribute} {{\n%s = fadd float %a, %a\nret float %s\n}}");
        assert!(printed(&["-denormal-fp-math-f32=preserve-sign"], &ir).contains(expected), "{attribute}");
    }
}

#[test]
fn the_highest_precision_of_division_yields_to_nothing() {
    let ir = r#"define float @f(float %a, float %b) "denormal-fp-math-f32"="preserve-sign" {
        %q = fdiv afn float %a, %b
        %r = fdiv float 1.0, %q
        %s = fadd float %r, %r
        ret float %s
    }"#;
    let text = printed(&["-nvptx-prec-divf32=3"], ir);
    assert!(["div.rn.f32", "rcp.rn.f32", "add.rn.ftz.f32"].iter().all(|piece| text.contains(piece)), "{text}");
}

#[cfg(unix)]
#[test]
fn the_outputs_own_permissions_decide_and_not_its_folders() {
    use std::fs;
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    use std::os::unix::process::CommandExt;
    const NOBODY: u32 = 65534;

    let folder = tempfile::tempdir().unwrap();
    let allow = |path: &Path, mode| fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
    // Another process makes the copy, since no program can start while a child of this one holds it open for writing.
    assert!(Command::new("cp").arg(env!("CARGO_BIN_EXE_lowerdeck")).arg(folder.path()).status().unwrap().success());
    fs::write(folder.path().join("k.ll"), KERNEL).unwrap();
    let output = folder.path().join("k.s");
    let compile_over = |old: &str, file_mode, folder_mode, limit: &str| {
        fs::write(&output, old).unwrap();
        allow(&output, file_mode);
        allow(folder.path(), folder_mode);
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("ulimit -f {limit}; exec ./lowerdeck k.ll")]).current_dir(&folder);
        // Permissions don't bind root.
        if output.metadata().unwrap().uid() == 0 {
            shell.uid(NOBODY).gid(NOBODY);
        }
        let code = shell.output().unwrap().status.code();
        allow(folder.path(), 0o755);
        allow(&output, 0o644);
        (code, fs::read_to_string(&output).unwrap())
    };
    let kept = (Some(1), "old".to_owned());
    let written = (Some(0), printed(&[], KERNEL));
    assert_eq!(compile_over("old", 0o444, 0o777, "unlimited"), kept);
    assert_eq!(compile_over("old", 0o464, 0o777, "unlimited"), kept);
    assert_eq!(compile_over("old", 0o666, 0o555, "unlimited"), written);
    assert_eq!(compile_over(&"long".repeat(9999), 0o666, 0o555, "unlimited"), written);
    assert_eq!(compile_over("old", 0o666, 0o555, "1"), kept);
}

#[cfg(unix)]
#[test]
fn clients_command_lines_work_in_silence_through_a_link_named_llc() {
    let folder = tempfile::tempdir().unwrap();
    let llc = folder.path().join("llc");
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_lowerdeck"), &llc).unwrap();
    std::fs::copy("compiler/read/tests/reading/fixtures/typed.bc", folder.path().join("k.optimized.o")).unwrap();
    let cuda_oxide = "-march=nvptx64 -mcpu=sm_80 -mattr=+ptx87 -O0 -fp-contract=fast -disable-branch-fold \
        -disable-block-placement --nvvm-reflect-add=__CUDA_PREC_SQRT=1 --nvvm-reflect-add=__CUDA_PREC_DIV=1";
    let rustc = "--mcpu sm_80 --mattr=+ptx87";
    let julia = "-mtriple=nvptx64-nvidia-cuda -mcpu=sm_80 -mattr=+ptx87 -nvptx-fma-level=1 -filetype=asm";
    let triton = "-mcpu=sm_80 -mattr=+ptx87 -nvptx-mad-wide-opt -nvptx-short-ptr";
    for (n, flags) in [cuda_oxide, rustc, julia, triton].into_iter().enumerate() {
        let output = folder.path().join(format!("{n}.ptx"));
        let mut command = Command::new(&llc);
        command.current_dir(&folder).args(flags.split(' ')).args(["k.optimized.o", "-o"]).arg(&output);
        let done = command.output().unwrap();
        assert!(done.status.success() && done.stdout.is_empty() && done.stderr.is_empty(), "{done:?}");
        assert!(std::fs::read_to_string(output).unwrap().contains(".version 8.7\n.target sm_80"));
    }
}

#[test]
fn mistaken_flags_say_what_to_do() {
    assert!(refusal(&["-mcpuu=sm_80"], "").contains("did you mean `-mcpu`?"));
    assert!(refusal(&["rules", "prove", "--onyl=x"], "").contains("did you mean `--only`?"));
    assert!(refusal(&["abi", "--frobnicate"], "").contains("see `lowerdeck abi --help`"));
    assert!(refusal(&["abi", "--json=yes"], "").contains("takes no value"));
    assert!(refusal(&["-Og"], "").contains("-O0, -O1, -O2 and -O3"));
    assert!(refusal(&["-mcpu=sm_81"], "").contains("sm_80, sm_86"));
    assert!(refusal(&["-mcpu=sm_90", "-mattr=+ptx70"], "").contains("sm_90 needs PTX 7.8 or later"));
    assert!(refusal(&["-march=nvptx"], "").contains("32-bit"));
    assert!(refusal(&[], "target triple = \"nvptx-nvidia-cuda\"").starts_with("<stdin>:1:"));
    assert!(refusal(&["-disable-branch-fold=maybe"], "").contains("expected one of"));
    assert!(refusal(&["-o"], "").contains("needs a value"));
    assert!(refusal(&["no-such-file.ll"], "").contains("can't read no-such-file.ll"));
}

#[test]
fn version_and_help_go_to_standard_output() {
    assert!(printed(&["--version"], "").contains("lowerdeck 0.1.0\nreads IR up to LLVM version 22.1\n"));
    assert!(printed(&["--help"], "").contains("-mcpu=sm_N"));
}

#[test]
fn an_error_has_its_place_and_leaves_the_old_output_whole() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("bad.ll"), "define i32 @f() {\n\tret i64 0\n}").unwrap();
    std::fs::write(folder.path().join("out.ptx"), "old").unwrap();
    let done = run(folder.path(), &["bad.ll", "-o", "out.ptx"], "");
    let message = String::from_utf8(done.stderr).unwrap();
    assert_eq!(done.status.code(), Some(1));
    assert!(
        message.starts_with("bad.ll:2:") && message.contains("\n\tret i64 0\n\t") && !message.contains('\x1b'),
        "{message}"
    );
    assert_eq!(std::fs::read_to_string(folder.path().join("out.ptx")).unwrap(), "old");
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 2);
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn a_write_that_fails_leaves_the_old_output_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let output = folder.path().join("out.ptx");
    std::fs::write(&output, "old").unwrap();
    let mut shell = Command::new("sh");
    shell.args(["-c", r#"ulimit -f 1; exec "$0" examples/saxpy.ll -o "$1""#, env!("CARGO_BIN_EXE_lowerdeck")]);
    let done = shell.arg(&output).output().unwrap();
    assert!(done.status.code() == Some(1) && String::from_utf8_lossy(&done.stderr).contains("can't write"), "{done:?}");
    assert_eq!(std::fs::read_to_string(output).unwrap(), "old");
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn input_past_the_limit_is_refused_unread() {
    let folder = tempfile::tempdir().unwrap();
    // A file with a hole takes no room.
    std::fs::File::create(folder.path().join("half.c")).unwrap().set_len(3 << 30).unwrap();
    std::fs::File::create(folder.path().join("huge.c")).unwrap().set_len(5 << 30).unwrap();
    for (arguments, cause) in [
        ("half.c --link half.c", "half.c makes the input longer than 4294967295 bytes"),
        ("abi --target nvptx huge.c", "huge.c makes the input longer than 4294967295 bytes"),
        ("rules check huge.c", "longer than 1048576 bytes"),
    ] {
        let done = run(folder.path(), &arguments.split(' ').collect::<Vec<_>>(), "");
        assert!(done.status.code() == Some(1) && String::from_utf8_lossy(&done.stderr).contains(cause), "{done:?}");
    }
}

#[test]
fn errors_in_ir_rules_and_c_look_alike() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("bad.c"), "\n\t?\x1b").unwrap();
    for arguments in ["bad.c", "abi --target nvptx bad.c", "rules check bad.c"] {
        let done = run(folder.path(), &arguments.split(' ').collect::<Vec<_>>(), "");
        let message = String::from_utf8(done.stderr).unwrap();
        let lines: Vec<_> = message.lines().collect();
        assert!(lines[0].starts_with("bad.c:2:") && lines[0].contains(": error: "), "{message}");
        assert_eq!((lines[1], lines[2].replace(' ', ""), lines.len()), ("\t?\u{fffd}", "\t^".into(), 3));
    }
}

#[test]
fn the_default_output_is_beside_the_input() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("k.ll"), KERNEL).unwrap();
    assert!(run(folder.path(), &["k.ll"], "").status.success());
    assert!(std::fs::read_to_string(folder.path().join("k.s")).unwrap().contains(".entry saxpy"));
}

#[cfg(target_os = "linux")]
#[test]
fn links_devices_and_closed_pipes_behave() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("real.ptx"), "old").unwrap();
    std::os::unix::fs::symlink("real.ptx", folder.path().join("link.ptx")).unwrap();
    assert!(run(folder.path(), &["-o", "link.ptx"], KERNEL).status.success());
    assert!(folder.path().join("link.ptx").is_symlink());
    assert!(std::fs::read_to_string(folder.path().join("real.ptx")).unwrap().contains("saxpy"));
    assert_eq!(printed(&["-o", "/dev/null"], KERNEL), "");
    assert!(refusal(&["-o", "/dev/full"], KERNEL).contains("can't write /dev/full"));

    let mut nameless = tempfile::tempfile().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_lowerdeck"));
    command.args(["examples/saxpy.ll", "-o", "/dev/stdout"]).stdout(nameless.try_clone().unwrap());
    assert!(command.status().unwrap().success());
    assert!(std::io::read_to_string(&mut nameless).unwrap().contains("saxpy"));

    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = Command::new(env!("CARGO_BIN_EXE_lowerdeck"));
    let done = command.args(["examples/saxpy.ll", "-o", "-"]).stdout(writer).output().unwrap();
    assert_eq!((done.status.code(), done.stderr.len()), (Some(0), 0));
}

#[test]
fn files_as_people_save_them_give_the_same_ptx() {
    let expected = printed(&[], KERNEL);
    let saved = [
        KERNEL.replace('\n', "\r\n"),
        format!("\u{feff}{KERNEL}"),
        KERNEL.replace("  ", "\t"),
        KERNEL.trim_end().into(),
    ];
    for variant in saved.iter().chain([&format!("; größe 大小\n{KERNEL}")]) {
        assert_eq!(&printed(&[], variant), &expected);
    }
    assert!(printed(&[], "").contains(".address_size 64"));
}

#[test]
fn a_library_gives_only_what_is_used_and_folds_away() {
    let folder = tempfile::tempdir().unwrap();
    let library = r#"@q = private constant [11 x i8] c"__CUDA_FTZ\00"
        declare i32 @__nvvm_reflect(ptr)
        define i32 @__nv_pick(i32 %x) {
          %ftz = call i32 @__nvvm_reflect(ptr @q)
          %on = icmp ne i32 %ftz, 0
          br i1 %on, label %a, label %b
        a: %p = add i32 %x, 111
          ret i32 %p
        b: %r = add i32 %x, 222
          ret i32 %r
        }
        define i32 @__nv_kept(i32 %x) noinline { ret i32 %x }
        define void @__nv_unused() { ret void }"#;
    std::fs::write(folder.path().join("lib.ll"), library).unwrap();
    let kernel = "declare i32 @__nv_pick(i32)\ndeclare i32 @__nv_kept(i32)
        define i32 @f(i32 %x) {\n%a = call i32 @__nv_pick(i32 %x)\n%b = call i32 @__nv_kept(i32 %a)\nret i32 %b\n}";
    let linked = |flags: &[&str]| {
        String::from_utf8(run(folder.path(), &[&["--link", "lib.ll"], flags].concat(), kernel).stdout).unwrap()
    };
    let ptx = linked(&[]);
    assert!(ptx.contains("222") && ptx.contains("\n.func  (.param .b32 func_retval0) __nv_kept("), "{ptx}");
    assert!(["111", "__nv_pick", "__nv_unused", ".extern", " q["].iter().all(|gone| !ptx.contains(gone)), "{ptx}");
    assert!(linked(&["--nvvm-reflect-add=__CUDA_FTZ=1"]).contains("111"));
    assert!(printed(&[], kernel).contains("// note: `__nv_pick` is in libdevice; to link it, add --link"));
}

#[test]
fn the_rules_behind_each_line_and_each_stage_can_be_shown() {
    let annotated = printed(&["--annotate"], KERNEL);
    assert!(
        annotated.lines().any(|line| line.contains("mul.lo.s32") && line.contains("// integers.rules:")),
        "{annotated}"
    );
    let done = run(Path::new("."), &["--print-after", "spaces", "-filetype=null"], KERNEL);
    let ir = String::from_utf8(done.stderr).unwrap();
    assert!(
        ir.starts_with("; @saxpy after spaces\nfunction(")
            && ir.contains("ptr addrspace(1) = ptradd")
            && done.stdout.is_empty(),
        "{ir}"
    );
}
