//! Compiles a kernel from a program, as a JIT would: `cargo run --example embed`.

fn main() -> Result<(), lowerdeck::Diagnostic> {
    let mut options = lowerdeck::Options::new("sm_80")?;
    options.ptx_version = Some((8, 3));
    print!("{}", lowerdeck::compile(include_str!("saxpy.ll"), &options)?);

    // A mistake comes back as a value, with its place.
    let mistake = lowerdeck::compile("define i32 @f() {\n  ret i64 0\n}", &options).unwrap_err();
    eprintln!("{mistake}");
    Ok(())
}
