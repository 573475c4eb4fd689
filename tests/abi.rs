//! `lowerdeck abi`, and its NVPTX signatures taken on through the compiler and the simulator.

mod common;

use std::io::Write;
use std::process::{Command, Stdio};

use lowerdeck::abi::{Class, Language, ParseOptions, Passing, Target, Types, parse};
use lowerdeck_simulator::{Device, Grid};

fn abi(arguments: &[&str], source: &str) -> Result<String, String> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_lowerdeck"));
    let mut child = command
        .arg("abi")
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let _ = child.stdin.take().unwrap().write_all(source.as_bytes());
    let done = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if done.status.success() { Ok(text(done.stdout)) } else { Err(text(done.stderr)) }
}

#[test]
fn the_command_prints_ir_a_table_or_json() {
    let source = "struct rgb { char r, g, b; };\nshort f(struct rgb colour);";
    assert!(abi(&["--target", "amdgpu", "-"], source).unwrap().contains("declare signext i16 @f(i32)"));
    assert!(abi(&["--target", "amdgpu", "--explain", "-"], source).unwrap().contains("packs into 32 bits"));
    let json: serde_json::Value =
        serde_json::from_str(&abi(&["--target=amdgpu", "--json", "-"], source).unwrap()).unwrap();
    assert!(json.to_string().contains("rules/abi/amdgpu.rules") && json.to_string().contains("\"registers_left\":15"));
    assert!(abi(&["--target", "nvptx", "-"], "int x;\n#define N 3\n").unwrap_err().contains(":2:1: "));
    assert!(abi(&["--target", "z80", "-"], "").unwrap_err().contains("amdgpu"));
}

/// The type that a value has in memory, and its spelling as an operand of the call.
fn spelling(types: &Types, passing: &Passing) -> (String, String) {
    (types.llvm_type(passing.ty).unwrap().to_owned(), format!("{} {}", passing.llvm_types[0], passing.llvm_attributes))
}

#[test]
fn classified_calls_deliver_every_byte() {
    let source = "struct pair { short a, b; }; struct wide { long a; int b[3]; float c; double d; };
        struct __attribute__((packed)) odd { char a; int b; short c; }; union either { int i; float f; };
        typedef float float4 __attribute__((ext_vector_type(4)));
        signed char f0(signed char); unsigned short f1(unsigned short); struct pair f2(struct pair);
        struct wide f3(struct wide); struct odd f4(struct odd); union either f5(union either); float4 f6(float4);
        __int128 f7(__int128); double f8(double); void *f9(void *);";
    let unit = parse(source, ParseOptions::new(Target::Nvptx, Language::C)).unwrap();
    let functions: Vec<_> = unit.signatures.iter().map(|signature| unit.types.classify(signature).unwrap()).collect();
    let declarations = unit.types.module(&functions).unwrap();
    let structs: String =
        declarations.lines().filter(|line| line.starts_with('%')).flat_map(|line| [line, "\n"]).collect();
    for (n, function) in functions.iter().enumerate() {
        let argument = &function.arguments[0];
        let ((ty, operand), size) =
            (spelling(&unit.types, argument), unit.types.layout(argument.ty).unwrap().size as usize);
        let header = function.declaration().replacen("declare", "define", 1);
        let result = header["define ".len()..].split(" @").next().unwrap();
        let (read, pass) = match argument.class {
            Class::ByVal => (format!("%v = load {ty}, ptr %0, align 1\nret {ty} %v"), "%in"),
            _ => (format!("ret {ty} %0"), "%x"),
        };
        let ir = format!(
            "{structs}{header} noinline {{\nentry:\n{read}\n}}\ndefine ptx_kernel void @k(ptr %in, ptr %out) {{\n%x = load {ty}, ptr %in
            %r = call {result} @f{n}({operand} {pass})\nstore {ty} %r, ptr %out\nret void\n}}"
        );
        let bytes: Vec<u8> = (0..size).map(|byte| 0x81 + byte as u8).collect();
        let mut device = Device::load(&common::ptx(&ir)).unwrap();
        let (input, output) = (device.allocate(&bytes), device.allocate(&vec![0; size]));
        device.launch("k", Grid::linear(1, 1), &[&input.to_le_bytes(), &output.to_le_bytes()]).unwrap();
        assert_eq!(device.read(output, size).unwrap(), bytes, "{ir}");
    }
}
