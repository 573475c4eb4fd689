//! libNVVM's API over lowerdeck. This file is the border with C, and has all the `unsafe`.
//!
//! `include/nvvm.h` states each function's contract. Every pointer is null or as valid as that header asks.

#![allow(clippy::missing_safety_doc)]

mod options;
mod program;

use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, PoisonError};

use program::Program;

/// The values of `nvvmResult` that are ever given.
#[derive(Clone, Copy)]
#[repr(C)]
pub enum Status {
    Success = 0,
    OutOfMemory = 1,
    InvalidInput = 4,
    InvalidProgram = 5,
    InvalidIr = 6,
    InvalidOption = 7,
    NoModule = 8,
    Compilation = 9,
}

const STATUS_NAMES: [&CStr; 11] = [
    c"NVVM_SUCCESS",
    c"NVVM_ERROR_OUT_OF_MEMORY",
    c"NVVM_ERROR_PROGRAM_CREATION_FAILURE",
    c"NVVM_ERROR_IR_VERSION_MISMATCH",
    c"NVVM_ERROR_INVALID_INPUT",
    c"NVVM_ERROR_INVALID_PROGRAM",
    c"NVVM_ERROR_INVALID_IR",
    c"NVVM_ERROR_INVALID_OPTION",
    c"NVVM_ERROR_NO_MODULE_IN_PROGRAM",
    c"NVVM_ERROR_COMPILATION",
    c"NVVM_ERROR_CANCELLED",
];

/// Those of the libNVVM in CUDA 12.9. Clients write the IR's back into their modules.
const API_VERSION: [c_int; 2] = [2, 0];
const IR_VERSION: [c_int; 4] = [2, 0, 3, 2];
/// The newest release that has been tried.
const NEWEST_LLVM: c_int = 22;

type Outcome = Result<(), Status>;
type Handle = Mutex<Program>;

/// No panic unwinds into C.
fn guarded(work: impl FnOnce() -> Outcome) -> Status {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or(Err(Status::Compilation)).err().unwrap_or(Status::Success)
}

fn with_program(handle: Option<&Handle>, work: impl FnOnce(&mut Program) -> Outcome) -> Status {
    guarded(|| work(&mut handle.ok_or(Status::InvalidProgram)?.lock().unwrap_or_else(PoisonError::into_inner)))
}

unsafe fn string<'a>(pointer: *const c_char) -> Option<Cow<'a, str>> {
    (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }.to_string_lossy())
}

unsafe fn strings<'a>(count: c_int, pointers: *const *const c_char) -> Result<Vec<Cow<'a, str>>, Status> {
    let count = usize::try_from(count).ok().filter(|&count| count == 0 || !pointers.is_null());
    let each = |n| unsafe { string(*pointers.add(n)) }.ok_or(Status::InvalidInput);
    (0..count.ok_or(Status::InvalidInput)?).map(each).collect()
}

unsafe fn put<T>(place: *mut T, value: T) -> Outcome {
    (!place.is_null()).then(|| unsafe { place.write(value) }).ok_or(Status::InvalidInput)
}

unsafe fn put_string(buffer: *mut c_char, text: &str) -> Outcome {
    if buffer.is_null() {
        return Err(Status::InvalidInput);
    }
    unsafe {
        buffer.copy_from_nonoverlapping(text.as_ptr().cast(), text.len());
        put(buffer.add(text.len()), 0)
    }
}

unsafe fn put_version<const N: usize>(places: [*mut c_int; N], version: [c_int; N]) -> Status {
    places.into_iter().zip(version).for_each(|(place, number)| _ = unsafe { put(place, number) });
    Status::Success
}

unsafe fn add(handle: Option<&Handle>, bytes: *const u8, size: usize, name: *const c_char, is_library: bool) -> Status {
    with_program(handle, |program| {
        if bytes.is_null() || isize::try_from(size).is_err() {
            return Err(Status::InvalidInput);
        }
        let (name, bytes) = unsafe { (string(name), std::slice::from_raw_parts(bytes, size)) };
        program.add(&name.unwrap_or_default(), bytes, is_library)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn nvvmGetErrorString(status: c_int) -> *const c_char {
    STATUS_NAMES.get(status as usize).unwrap_or(&c"not an nvvmResult").as_ptr()
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvvmVersion(major: *mut c_int, minor: *mut c_int) -> Status {
    unsafe { put_version([major, minor], API_VERSION) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvvmIRVersion(
    major: *mut c_int,
    minor: *mut c_int,
    debug_major: *mut c_int,
    debug_minor: *mut c_int,
) -> Status {
    unsafe { put_version([major, minor, debug_major, debug_minor], IR_VERSION) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvvmLLVMVersion(arch: *const c_char, major: *mut c_int) -> Status {
    guarded(|| {
        unsafe { string(arch) }.filter(|arch| options::gpu(arch).is_ok()).ok_or(Status::InvalidInput)?;
        unsafe { put(major, NEWEST_LLVM) }
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvvmCreateProgram(place: *mut Option<Box<Handle>>) -> Status {
    guarded(|| unsafe { put(place, Some(Box::default())) }.map_err(|_| Status::InvalidProgram))
}

#[unsafe(no_mangle)]
pub extern "C" fn nvvmDestroyProgram(place: Option<&mut Option<Box<Handle>>>) -> Status {
    guarded(|| place.and_then(Option::take).map(drop).ok_or(Status::InvalidProgram))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvvmAddModuleToProgram(
    handle: Option<&Handle>,
    bytes: *const u8,
    size: usize,
    name: *const c_char,
) -> Status {
    unsafe { add(handle, bytes, size, name, false) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvvmLazyAddModuleToProgram(
    handle: Option<&Handle>,
    bytes: *const u8,
    size: usize,
    name: *const c_char,
) -> Status {
    unsafe { add(handle, bytes, size, name, true) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvvmCompileProgram(
    handle: Option<&Handle>,
    count: c_int,
    options: *const *const c_char,
) -> Status {
    with_program(handle, |program| program.compile(&unsafe { strings(count, options) }?))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvvmVerifyProgram(
    handle: Option<&Handle>,
    count: c_int,
    options: *const *const c_char,
) -> Status {
    with_program(handle, |program| program.verify(&unsafe { strings(count, options) }?))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvvmGetCompiledResultSize(handle: Option<&Handle>, size: *mut usize) -> Status {
    with_program(handle, |program| unsafe { put(size, program.ptx.len() + 1) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvvmGetCompiledResult(handle: Option<&Handle>, buffer: *mut c_char) -> Status {
    with_program(handle, |program| unsafe { put_string(buffer, &program.ptx) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvvmGetProgramLogSize(handle: Option<&Handle>, size: *mut usize) -> Status {
    with_program(handle, |program| unsafe { put(size, program.log.len() + 1) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvvmGetProgramLog(handle: Option<&Handle>, buffer: *mut c_char) -> Status {
    with_program(handle, |program| unsafe { put_string(buffer, &program.log) })
}
