//! Writing the result, so that a failure or a kill leaves the old file whole.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

pub fn write(path: &Path, bytes: &[u8]) -> Result<(), String> {
    let outcome = if path == "-" {
        io::stdout().lock().write_all(bytes).and_then(|()| io::stdout().flush())
    } else {
        replace(path, bytes)
    };
    match outcome {
        // The reader has all that it wants.
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => Err(format!(
            "can't write {}: {cause}",
            if path == "-" { "to standard output".as_ref() } else { path }.display()
        )),
        _ => Ok(()),
    }
}

/// As `/dev/stdout` does. Whoever holds the descriptor wouldn't see a new file.
fn names_descriptor(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|start| path.starts_with(start))
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let old = fs::symlink_metadata(path).ok();
    match &old {
        // A link stays a link. One that leads to a device, a pipe, an open descriptor or nowhere yet is written through.
        Some(link) if link.is_symlink() && path.is_file() && !names_descriptor(path) => {
            return replace(&fs::canonicalize(path)?, bytes);
        }
        Some(other) if !other.is_file() => return fs::write(path, bytes),
        _ => {}
    }
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let create = |temporary: &Path| fs::File::create_new(temporary);
    let mut temporary = tempfile::Builder::new().prefix(".lowerdeck-").make_in(folder, create)?;
    // With its blocks reserved, ext4 doesn't write the file out during the rename, which would outlast the compilation.
    #[cfg(target_os = "linux")]
    let _ = rustix::fs::fallocate(temporary.as_file(), rustix::fs::FallocateFlags::empty(), 0, bytes.len() as u64);
    temporary.write_all(bytes)?;
    if let Some(old) = old {
        temporary.as_file().set_permissions(old.permissions())?;
    }
    temporary.persist(path).map(drop).map_err(|failure| failure.error)
}
