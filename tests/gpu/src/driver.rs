//! The CUDA driver, loaded at run time.

use std::ffi::{CStr, CString, OsStr, c_char, c_void};
use std::ptr::null_mut;

use libloading::Library;

pub type Result<T> = std::result::Result<T, String>;
type Handle = *mut c_void;

const NO_DEVICE: i32 = 100;
const COMPUTE_CAPABILITY: [i32; 2] = [75, 76];
const ERROR_LOG_AND_ITS_SIZE: [i32; 2] = [5, 6];
const STACK_LIMIT: i32 = 0;
/// For the tests that recurse or grow the stack, whose need the driver can't work out.
const STACK_BYTES: usize = 8 << 10;

/// Calls a function of the driver, whose parameters have the types given here. They are those of `cuda.h`.
macro_rules! call {
    ($gpu:expr, $name:ident($($argument:expr => $ty:ty),*)) => {
        // SAFETY: each caller states the function's own signature, and passes pointers that outlive the call.
        $gpu.check(stringify!($name), unsafe {
            $gpu.library.get::<unsafe extern "system" fn($($ty),*) -> i32>(stringify!($name)).map(|function| function($($argument),*))
        })
    };
}

/// The first device, with its context current on this thread.
pub struct Gpu {
    library: Library,
    pub name: String,
    /// As `-mcpu` spells it.
    pub architecture: String,
}

/// One run of a kernel whose parameters are the inputs' addresses, the output's, and then the scalars.
pub struct Launch<'a> {
    pub kernel: &'a str,
    pub blocks: u32,
    pub threads: u32,
    pub inputs: &'a [Vec<u8>],
    pub output: Vec<u8>,
    pub scalars: &'a [Vec<u8>],
}

pub struct Module<'g>(&'g Gpu, Handle);
struct Buffer<'g>(&'g Gpu, u64);
struct Event<'g>(&'g Gpu, Handle);

impl Gpu {
    /// The outer error says why there is no GPU; the inner one, why the one that is there can't be used.
    pub fn open(driver: &OsStr) -> Result<Result<Gpu>> {
        // SAFETY: loading the driver runs its initialisers, which every CUDA program does.
        let library = unsafe { Library::new(driver) }.map_err(|_| format!("{} can't be loaded", driver.display()))?;
        let gpu = Gpu { library, name: String::new(), architecture: String::new() };
        // SAFETY: the signature is that of `cuda.h`.
        let status = unsafe { gpu.library.get::<unsafe extern "system" fn(u32) -> i32>("cuInit").map(|init| init(0)) };
        // Any other error, such as a driver that doesn't match its kernel module, may hide a GPU.
        let has_no_device = matches!(status, Ok(NO_DEVICE));
        match gpu.check("cuInit", status) {
            Err(why) if has_no_device => Err(why),
            started => Ok(started.and_then(|()| gpu.enter())),
        }
    }

    fn enter(self) -> Result<Gpu> {
        let mut device = 0;
        call!(self, cuDeviceGet(&mut device => *mut i32, 0 => i32))?;
        let (mut name, mut capability, mut context) = ([0_u8; 256], [0; 2], null_mut());
        call!(self, cuDeviceGetName(name.as_mut_ptr() => *mut u8, name.len() as i32 => i32, device => i32))?;
        for (digit, attribute) in capability.iter_mut().zip(COMPUTE_CAPABILITY) {
            call!(self, cuDeviceGetAttribute(digit => *mut i32, attribute => i32, device => i32))?;
        }
        call!(self, cuDevicePrimaryCtxRetain(&mut context => *mut Handle, device => i32))?;
        call!(self, cuCtxSetCurrent(context => Handle))?;
        call!(self, cuCtxSetLimit(STACK_LIMIT => i32, STACK_BYTES => usize))?;
        Ok(Gpu { name: text(&name), architecture: format!("sm_{}{}", capability[0], capability[1]), ..self })
    }

    pub fn load(&self, ptx: &str) -> Result<Module<'_>> {
        let (ptx, mut module, mut log) = (c_string(ptx)?, null_mut(), [0_u8; 2048]);
        let (mut options, mut values) = (ERROR_LOG_AND_ITS_SIZE, [log.as_mut_ptr() as usize, log.len()]);
        let (options, values) = (options.as_mut_ptr(), values.as_mut_ptr());
        call!(self, cuModuleLoadDataEx(&mut module => *mut Handle, ptx.as_ptr() => *const c_char, 2 => u32, options => *mut i32, values => *mut usize))
            .map_err(|error| format!("{error}: {}", text(&log)))?;
        Ok(Module(self, module))
    }

    /// Waits for the device. Once a kernel has faulted, this fails for good.
    pub fn finish(&self) -> Result<()> {
        call!(self, cuCtxSynchronize())
    }

    fn upload(&self, bytes: &[u8]) -> Result<Buffer<'_>> {
        let mut address = 0;
        // The driver refuses to allocate nothing.
        call!(self, cuMemAlloc_v2(&mut address => *mut u64, bytes.len().max(1) => usize))?;
        let buffer = Buffer(self, address);
        call!(self, cuMemcpyHtoD_v2(address => u64, bytes.as_ptr() => *const u8, bytes.len() => usize))?;
        Ok(buffer)
    }

    fn mark(&self) -> Result<Event<'_>> {
        let mut handle = null_mut();
        call!(self, cuEventCreate(&mut handle => *mut Handle, 0 => u32))?;
        let event = Event(self, handle);
        call!(self, cuEventRecord(handle => Handle, null_mut() => Handle))?;
        Ok(event)
    }

    fn check(&self, function: &str, status: std::result::Result<i32, libloading::Error>) -> Result<()> {
        let (status, mut name) = (status.map_err(|_| format!("the driver has no {function}"))?, std::ptr::null());
        if status == 0 {
            return Ok(());
        }
        // SAFETY: the signature is that of `cuda.h`, and the name is a static C string or stays null.
        let name = unsafe {
            let get = self.library.get::<unsafe extern "system" fn(i32, *mut *const c_char) -> i32>("cuGetErrorName");
            get.is_ok_and(|get| get(status, &mut name) == 0).then(|| CStr::from_ptr(name).to_string_lossy())
        };
        Err(format!("{function} gave {}", name.map_or_else(|| format!("error {status}"), String::from)))
    }
}

impl Module<'_> {
    /// Runs the kernel so many times in a row. Gives the output, and the seconds that the fastest run took.
    pub fn run(&self, mut launch: Launch, times: usize) -> Result<(Vec<u8>, f64)> {
        let (gpu, name, mut kernel) = (self.0, c_string(launch.kernel)?, null_mut());
        call!(gpu, cuModuleGetFunction(&mut kernel => *mut Handle, self.1 => Handle, name.as_ptr() => *const c_char))?;
        let buffers = launch.inputs.iter().chain([&launch.output]).map(|bytes| gpu.upload(bytes));
        let buffers = buffers.collect::<Result<Vec<_>>>()?;
        let addresses = buffers.iter().map(|buffer| (&raw const buffer.1).cast());
        let parameters: Vec<_> = addresses.chain(launch.scalars.iter().map(|bytes| bytes.as_ptr())).collect();

        // Nothing waits between the runs, so the device stays busy and the time to launch is hidden.
        let mut marks = vec![gpu.mark()?];
        for _ in 0..times {
            call!(gpu, cuLaunchKernel(
                kernel => Handle, launch.blocks => u32, 1 => u32, 1 => u32, launch.threads => u32, 1 => u32, 1 => u32,
                0 => u32, null_mut() => Handle, parameters.as_ptr() => *const *const u8, null_mut() => *mut Handle
            ))?;
            marks.push(gpu.mark()?);
        }
        gpu.finish()?;
        let (mut least, mut milliseconds) = (f32::INFINITY, 0.0);
        for pair in marks.windows(2) {
            call!(gpu, cuEventElapsedTime(&mut milliseconds => *mut f32, pair[0].1 => Handle, pair[1].1 => Handle))?;
            least = least.min(milliseconds);
        }
        let (output, address) = (&mut launch.output, buffers[launch.inputs.len()].1);
        call!(gpu, cuMemcpyDtoH_v2(output.as_mut_ptr() => *mut u8, address => u64, output.len() => usize))?;
        Ok((launch.output, f64::from(least) / 1e3))
    }
}

// These fail only after a fault, which has been reported.

impl Drop for Module<'_> {
    fn drop(&mut self) {
        _ = call!(self.0, cuModuleUnload(self.1 => Handle));
    }
}

impl Drop for Buffer<'_> {
    fn drop(&mut self) {
        _ = call!(self.0, cuMemFree_v2(self.1 => u64));
    }
}

impl Drop for Event<'_> {
    fn drop(&mut self) {
        _ = call!(self.0, cuEventDestroy_v2(self.1 => Handle));
    }
}

fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|error| error.to_string())
}

fn text(bytes: &[u8]) -> String {
    CStr::from_bytes_until_nul(bytes).unwrap_or_default().to_string_lossy().into_owned()
}
