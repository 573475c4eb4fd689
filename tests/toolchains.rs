//! The command among other tools: as rustc's linker, and ahead of ptxas.

mod common;

use std::fs;
use std::path::Path;
use std::process::Command;

const KERNEL: &str = "
declare i32 @helper(i32)
define ptx_kernel void @k(ptr %p) {
  %x = call i32 @helper(i32 20)
  store i32 %x, ptr %p
  ret void
}";
const HELPERS: &str = "
@table = global i32 5
define i32 @helper(i32 %x) noinline {
  %y = add i32 %x, 1
  ret i32 %y
}
define ptx_kernel void @from_dependency() { ret void }
define void @spare() { ret void }";

const WITH_STACK: &str = r#"
define i32 @fib(i32 %n) noinline {
  %small = icmp slt i32 %n, 2
  br i1 %small, label %done, label %more
more:
  %m = sub i32 %n, 1
  %a = call i32 @fib(i32 %m)
  %b = mul i32 %a, %n
  ret i32 %b
done:
  ret i32 1
}
define ptx_kernel void @indexed(ptr %p, i64 %i, i64 %j) !dbg !2 {
  %array = alloca [100 x i32]
  %to = getelementptr i32, ptr %array, i64 %i, !dbg !3
  store i32 1, ptr %to, !dbg !3
  %from = getelementptr i32, ptr %array, i64 %j
  %x = load i32, ptr %from
  %y = call i32 @fib(i32 %x)
  store i32 %y, ptr %p
  ret void
}
define ptx_kernel void @lean() { ret void }
!0 = distinct !DICompileUnit(file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "k.cu", directory: "/src")
!2 = distinct !DISubprogram(name: "indexed", file: !1, line: 3, unit: !0)
!3 = !DILocation(line: 7, scope: !2)
"#;

/// Standard output and standard error, or the latter of a failure.
fn run(folder: &Path, arguments: &str, change: impl Fn(&mut Command)) -> Result<(String, String), String> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_lowerdeck"));
    change(command.current_dir(folder).args(arguments.split(' ')));
    let done = command.output().unwrap();
    let [out, error] = [done.stdout, done.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    match done.status.code() {
        Some(0) => Ok((out, error)),
        Some(1) => Err(error),
        other => panic!("{other:?}: {error}"),
    }
}

fn archive(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut bytes = b"!<arch>\n".to_vec();
    for (name, data) in members {
        bytes.extend(
            format!("{:16}{:<12}{:<6}{:<6}{:<8}{:<10}`\n", format!("{name}/"), 0, 0, 0, 644, data.len()).bytes(),
        );
        bytes.extend(*data);
        bytes.resize(bytes.len().next_multiple_of(2), b'\n');
    }
    bytes
}

fn folder_with(files: &[(&str, &[u8])]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
    folder
}

#[test]
fn rustcs_arguments_link_archives_and_export_what_they_name() {
    let bitcode = include_bytes!("dwarf/kernel.bc");
    let rlib = archive(&[("lib.rmeta", b"rust\0"), ("helpers.ll", HELPERS.as_bytes())]);
    let listed = "\u{feff}k.o\r\nlib\\ dep.rlib\r\n--export-symbol\r\n'k'\r\n--export-symbol \"from_dependency\"";
    let folder = folder_with(&[
        ("k.o", KERNEL.as_bytes()),
        ("lib dep.rlib", &rlib),
        ("dep.a", &rlib),
        ("bitcode.a", &archive(&[("k.o", bitcode)])),
        ("arguments", listed.as_bytes()),
    ]);
    let ptx = |arguments: &str| run(folder.path(), arguments, |_| {}).unwrap().0;
    for level in ["-O0", "-O3", "-Os", "-Oz"] {
        let rustc = "-L deps --target nvptx64-nvidia-cuda --target-cpu sm_80 --target-feature=+ptx78 --debug --lto";
        let ptx = ptx(&format!("@arguments {rustc} {level} -o -"));
        common::assert_in_order(&ptx, &[".version 7.8", ".visible .entry k(", ".visible .entry from_dependency("]);
        assert!(!ptx.contains(".visible .func") && !ptx.contains("spare") && !ptx.contains("table"), "{ptx}");
        common::assemble(&ptx);
    }
    assert!(ptx("k.o dep.a -o -").contains(".visible .func spare("));
    assert!(!ptx("k.o --link dep.a -o -").contains("spare"));
    assert!(ptx("bitcode.a -o -").contains(".visible .entry k("));
}

#[test]
fn an_export_that_matches_nothing_gets_a_warning() {
    let folder = folder_with(&[("k.ll", KERNEL.as_bytes()), ("helpers.ll", HELPERS.as_bytes())]);
    let exports = ["k", "kk", "helper", "k", "kk"].map(|name| format!("--export-symbol={name}")).join(" ");
    let (ptx, warnings) = run(folder.path(), &format!("k.ll --link helpers.ll {exports} -o -"), |_| {}).unwrap();
    assert!(ptx.contains(".visible .entry k("), "{ptx}");
    assert_eq!(warnings.lines().count(), 2, "{warnings}");
    common::assert_in_order(&warnings, &["warning: `--export-symbol kk`", "warning: `--export-symbol helper`"]);
}

#[test]
fn the_members_of_an_archive_clash_unless_it_is_a_library() {
    let twice = archive(&[("one.ll", HELPERS.as_bytes()), ("TWO.LL", HELPERS.as_bytes())]);
    let folder = folder_with(&[("k.ll", KERNEL.as_bytes()), ("twice.a", &twice)]);
    let error = run(folder.path(), "k.ll twice.a -o -", |_| {}).unwrap_err();
    common::assert_in_order(&error, &["twice.a(TWO.LL):", "is defined in an earlier input too"]);
    let (ptx, _) = run(folder.path(), "k.ll --link twice.a -o -", |_| {}).unwrap();
    assert!(!ptx.contains(".extern"), "{ptx}");
}

#[test]
fn a_bad_archive_or_list_of_arguments_is_named() {
    let wrong = archive(&[("wrong.ll", b"define i32 @f() {\n  ret i64 0\n}")]);
    let folder = folder_with(&[
        ("wrong.a", &wrong),
        ("short.a", &wrong[..wrong.len() - 9]),
        ("native.a", &archive(&[("x.o", b"\x7fELF")])),
        ("thin.a", b"!<thin>\n"),
        ("open", b"'k.ll"),
        ("wide", b"\xff\xfek\0"),
    ]);
    for (argument, message) in [
        ("wrong.a", "wrong.a(wrong.ll):2:"),
        ("short.a", "can't read the archive short.a"),
        ("native.a", "native.a holds no LLVM IR; `x.o`"),
        ("thin.a", "thin archive"),
        ("@open", "a quote is never closed"),
        ("@wide", "not UTF-8"),
        ("@absent", "can't read absent"),
    ] {
        let error = run(folder.path(), argument, |_| {}).unwrap_err();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn a_cubin_comes_from_its_name_or_its_file_type() {
    if !common::has_ptxas() {
        return;
    }
    let folder = folder_with(&[("k.ll", WITH_STACK.as_bytes()), ("debug.ll", include_bytes!("dwarf/other.ll"))]);
    let written = |arguments: &str, name: &str| {
        assert_eq!(run(folder.path(), &format!("-mcpu=sm_80 {arguments}"), |_| {}).unwrap().0, "");
        String::from_utf8_lossy(&fs::read(folder.path().join(name)).unwrap()).into_owned()
    };
    assert!(written("k.ll -o k.CUBIN", "k.CUBIN").starts_with("\x7fELF"));
    assert!(written("k.ll -filetype=obj", "k.o").contains(".debug_line"));
    assert!(written("k.ll -filetype=asm -o k.cubin", "k.cubin").contains(".entry"));
    assert!(written("debug.ll -g -Xptxas -c -o k.cubin", "k.cubin").contains("chosen"));
}

#[test]
fn what_ptxas_refuses_is_shown_and_leaves_the_old_file() {
    if !common::has_ptxas() {
        return;
    }
    let assembly =
        "define ptx_kernel void @k() {\ncall void asm sideeffect \"mov.u32 %nowhere, 1;\", \"\"()\nret void\n}";
    let folder = folder_with(&[("asm.ll", assembly.as_bytes()), ("k.ll", KERNEL.as_bytes()), ("k.cubin", b"old")]);
    let error = |arguments: &str| run(folder.path(), &format!("{arguments} -o k.cubin"), |_| {}).unwrap_err();
    common::assert_in_order(&error("-mcpu=sm_80 asm.ll"), &["ptxas failed", "at line ", "\n    mov.u32 %nowhere, 1;"]);
    assert!(error("-mcpu=sm_80 k.ll").contains("helper"));
    assert!(error("-mcpu=sm_35 k.ll").contains("name another with -mcpu"));
    assert_eq!(fs::read(folder.path().join("k.cubin")).unwrap(), b"old");
}

#[cfg(unix)]
#[test]
fn ptxas_is_sought_in_the_toolkit_and_in_wheels() {
    let folder = folder_with(&[("k.ll", KERNEL.as_bytes())]);
    let error = |arguments: &str, variable: &str| {
        let only = |command: &mut Command| _ = command.env_clear().env(variable, folder.path());
        run(folder.path(), arguments, only).unwrap_err()
    };
    assert!(error("k.ll -o k.cubin", "PATH").contains("pip install nvidia-cuda-nvcc"));
    assert!(error("k.ll -o k.cubin --ptxas ./absent", "PATH").contains("can't run ./absent"));
    for (variable, path) in
        [("PATH", ""), ("CUDA_HOME", "bin"), ("VIRTUAL_ENV", "lib/python3.12/site-packages/nvidia/cu13/bin")]
    {
        let program = folder.path().join(path).join("ptxas");
        fs::create_dir_all(folder.path().join(path)).unwrap();
        std::os::unix::fs::symlink("/bin/sh", &program).unwrap();
        assert!(error("k.ll -o k.cubin", variable).contains(&format!("{} failed", program.display())), "{variable}");
    }
}

#[test]
fn the_report_names_what_forces_a_stack() {
    if !common::has_ptxas() {
        return;
    }
    let folder = folder_with(&[("k.ll", WITH_STACK.as_bytes())]);
    let (ptx, report) = run(folder.path(), "-mcpu=sm_80 k.ll --resource-usage -o -", |_| {}).unwrap();
    assert!(ptx.contains(".entry indexed("));
    let expected = r"indexed: \d+ registers, 4\d\d bytes of stack, 0 bytes spilled, 0 bytes shared
  /src/k.cu:7: an alloca of 400 bytes stays in memory
  k.ll:19: a call of `@fib` is not inlined
  k.ll:7: a call of `@fib` is not inlined
lean: \d+ registers, 0 bytes of stack, 0 bytes spilled, 0 bytes shared
$";
    assert!(regex_lite::Regex::new(expected).unwrap().is_match(&report), "{report}");
}
