//! Calling a library that has libNVVM's API, in this process, as a JIT does.

use std::ffi::{CString, c_char, c_int, c_void};
use std::path::Path;
use std::time::Instant;

use crate::Result;
use crate::inputs::Module;

type Program = *mut c_void;
type Lifetime = unsafe extern "C" fn(*mut Program) -> c_int;
type Add = unsafe extern "C" fn(Program, *const u8, usize, *const c_char) -> c_int;
type Compile = unsafe extern "C" fn(Program, c_int, *const *const c_char) -> c_int;
type GetSize = unsafe extern "C" fn(Program, *mut usize) -> c_int;
type GetText = unsafe extern "C" fn(Program, *mut u8) -> c_int;

pub struct Library(libloading::Library);

impl Library {
    pub fn load(file: &str) -> Result<Library> {
        // Both libraries have one soname, so only a whole path tells them apart.
        let path = std::fs::canonicalize(file).map_err(|error| format!("{file}: {error}"))?;
        // SAFETY: the user vouches that this is such a library.
        Ok(Library(unsafe { libloading::Library::new(path.as_os_str()) }?))
    }

    /// The PTX, at `-opt=3` on one thread, and the seconds from creating the program to destroying it.
    pub fn compile(&self, module: &Module, libdevice: Option<&Path>) -> Result<(Vec<u8>, f64)> {
        let ir = std::fs::read(&module.path)?;
        let libdevice = libdevice.map(std::fs::read).transpose()?;
        let gpu = module.flags.iter().rev().find_map(|flag| flag.strip_prefix("-mcpu=sm_")).ok_or("no GPU is named")?;
        let arch = CString::new(format!("-arch=compute_{gpu}"))?;
        let options = [arch.as_ptr(), c"-opt=3".as_ptr(), c"-split-compile=1".as_ptr()];

        let start = Instant::now();
        let mut program = std::ptr::null_mut();
        // SAFETY: the types are those of nvvm.h, and the program lives from the first call to the last.
        let ptx = unsafe {
            check(self.0.get::<Lifetime>("nvvmCreateProgram")?(&mut program))?;
            let ptx = self.fill_and_compile(program, &ir, libdevice.as_deref(), &options);
            check(self.0.get::<Lifetime>("nvvmDestroyProgram")?(&mut program))?;
            ptx?
        };
        Ok((ptx, start.elapsed().as_secs_f64()))
    }

    unsafe fn fill_and_compile(
        &self,
        program: Program,
        ir: &[u8],
        libdevice: Option<&[u8]>,
        options: &[*const c_char],
    ) -> Result<Vec<u8>> {
        // SAFETY: the types are those of nvvm.h, and each buffer has the size that goes with it.
        unsafe {
            check(self.0.get::<Add>("nvvmAddModuleToProgram")?(program, ir.as_ptr(), ir.len(), c"kernel".as_ptr()))?;
            if let Some(bytes) = libdevice {
                let add_lazily = self.0.get::<Add>("nvvmLazyAddModuleToProgram")?;
                check(add_lazily(program, bytes.as_ptr(), bytes.len(), c"libdevice".as_ptr()))?;
            }
            check(self.0.get::<Compile>("nvvmCompileProgram")?(program, options.len() as c_int, options.as_ptr()))?;
            let mut size = 0;
            check(self.0.get::<GetSize>("nvvmGetCompiledResultSize")?(program, &mut size))?;
            let mut ptx = vec![0; size];
            check(self.0.get::<GetText>("nvvmGetCompiledResult")?(program, ptx.as_mut_ptr()))?;
            // The size counts a final zero.
            ptx.pop();
            Ok(ptx)
        }
    }
}

fn check(status: c_int) -> Result<()> {
    if status == 0 { Ok(()) } else { Err(format!("a library gives the nvvmResult {status}").into()) }
}
