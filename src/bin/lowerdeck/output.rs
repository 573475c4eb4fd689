//! Writing the result, so that a failure or a kill leaves the old file whole.

use std::fs;
use std::io::{self, ErrorKind, Seek, SeekFrom, Write};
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
    let old = match fs::symlink_metadata(path).ok() {
        None => return rename_into_place(path, bytes, None),
        // A link stays a link. One that leads to a device, a pipe, an open descriptor or nowhere yet is written through.
        Some(link) if link.is_symlink() && path.is_file() && !names_descriptor(path) => {
            return replace(&fs::canonicalize(path)?, bytes);
        }
        Some(other) if !other.is_file() => return fs::write(path, bytes),
        Some(old) if old.permissions().readonly() => return Err(io::Error::other("it is read-only")),
        Some(old) => old,
    };
    // A rename asks only for the right to change the folder, so the right to change the file is tried first.
    let file = fs::File::options().write(true).open(path)?;
    match rename_into_place(path, bytes, Some(old.permissions())) {
        // The folder can't be changed, or the file is mounted there, as in a container.
        Err(cause)
            if matches!(
                cause.kind(),
                ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem | ErrorKind::ResourceBusy
            ) =>
        {
            overwrite(file, old.len(), bytes)
        }
        outcome => outcome,
    }
}

/// The file first grows to its new length, so that a lack of room is found while its old contents are whole.
fn overwrite(mut file: fs::File, old_length: u64, bytes: &[u8]) -> io::Result<()> {
    let (head, tail) = bytes.split_at(old_length.min(bytes.len() as u64) as usize);
    file.seek(SeekFrom::Start(old_length))?;
    file.write_all(tail).or_else(|cause| file.set_len(old_length).and(Err(cause)))?;
    file.rewind()?;
    file.write_all(head)?;
    file.set_len(bytes.len() as u64)
}

fn rename_into_place(path: &Path, bytes: &[u8], permissions: Option<fs::Permissions>) -> io::Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let create = |temporary: &Path| fs::File::create_new(temporary);
    let mut temporary = tempfile::Builder::new().prefix(".lowerdeck-").make_in(folder, create)?;
    // With its blocks reserved, ext4 doesn't write the file out during the rename, which would outlast the compilation.
    #[cfg(target_os = "linux")]
    let _ = rustix::fs::fallocate(temporary.as_file(), rustix::fs::FallocateFlags::empty(), 0, bytes.len() as u64);
    temporary.write_all(bytes)?;
    if let Some(permissions) = permissions {
        temporary.as_file().set_permissions(permissions)?;
    }
    temporary.persist(path).map(drop).map_err(|failure| failure.error)
}
