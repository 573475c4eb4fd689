//! Reading the files that the command is given. `-` is standard input.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use lowerdeck_ir::limits::INPUT_BYTES;

/// Reads no file unless all of them together are within the limit.
pub fn read_all(paths: &[&Path]) -> Result<Vec<Vec<u8>>, String> {
    let too_long = |path: &Path| format!("{} makes the input longer than {INPUT_BYTES} bytes", name(path));
    let (mut lengths, mut total) = (Vec::new(), 0);
    for path in paths {
        lengths.push(length(path));
        total += lengths[lengths.len() - 1].unwrap_or(0);
        if total > INPUT_BYTES {
            return Err(too_long(path));
        }
    }
    let read = |(&path, length): (&&Path, Option<u64>)| {
        let room = INPUT_BYTES - total;
        let outcome = match length {
            Some(_) => fs::read(path),
            None if path == "-" => read_stream(io::stdin(), room),
            None => File::open(path).and_then(|file| read_stream(file, room)),
        };
        let bytes = outcome.map_err(|cause| format!("can't read {}: {cause}", name(path)))?;
        total += length.map_or(bytes.len() as u64, |_| 0);
        if total > INPUT_BYTES { Err(too_long(path)) } else { Ok(bytes) }
    };
    paths.iter().zip(lengths).map(read).collect()
}

pub fn name(path: &Path) -> Cow<'_, str> {
    if path == "-" { "<stdin>".into() } else { path.to_string_lossy() }
}

/// Only a regular file has one before it is read.
fn length(path: &Path) -> Option<u64> {
    (path != "-").then(|| path.metadata().ok().filter(fs::Metadata::is_file)).flatten().map(|file| file.len())
}

/// A stream may never end, so it is read only to one byte past the room that is left.
fn read_stream(stream: impl Read, room: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    stream.take(room + 1).read_to_end(&mut bytes).map(|_| bytes)
}
