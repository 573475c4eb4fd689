//! `cargo run -p tiny -- examples/tiny/dot.ll dot` prints a function's assembly.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, file, function] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: tiny FILE FUNCTION".into());
    };
    print!("{}", tiny::compile(&std::fs::read_to_string(file)?, function, true, &mut Default::default())?);
    Ok(())
}
