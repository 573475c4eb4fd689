//! Enough of the CUDA driver's interface, over the PTX simulator, to test the GPU run without a GPU.
//!
//! It is as strict as the driver about the order of calls, and each instruction takes a nanosecond. `MOCK_FAULT` makes
//! it go wrong: `no-device`, `driver-mismatch`, `bad-ptx`, `wrong-result` or `crash`.
//!
//! # Safety
//!
//! Each function asks of its caller what the driver's function of that name does.
#![allow(non_snake_case, clippy::missing_safety_doc)]

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::slice::from_raw_parts;

use lowerdeck_simulator::{Device, Grid};

const INVALID_VALUE: i32 = 1;
const NO_DEVICE: i32 = 100;
const INVALID_CONTEXT: i32 = 201;
const INVALID_PTX: i32 = 218;
const LAUNCH_FAILED: i32 = 719;
const SYSTEM_DRIVER_MISMATCH: i32 = 803;
const CONTEXT: u64 = 0xc0;

#[derive(Default)]
struct Context {
    has_crashed: bool,
    nanoseconds: u64,
    last_handle: u64,
    modules: BTreeMap<u64, Device>,
    kernels: BTreeMap<u64, (u64, String)>,
    buffers: BTreeMap<u64, Vec<u8>>,
    events: BTreeMap<u64, Option<u64>>,
}

thread_local!(static CURRENT: RefCell<Option<Context>> = const { RefCell::new(None) });

impl Context {
    /// Far from any scalar that a kernel is likely to be given.
    fn handle(&mut self) -> u64 {
        self.last_handle += 256;
        0x7d3a_9b00_0000_0000 + self.last_handle
    }

    /// The simulator has a memory for each module, so the buffers that a kernel is given are copied there and back.
    fn run(&mut self, module: u64, name: &str, grid: Grid, mut arguments: Vec<Vec<u8>>) -> Option<()> {
        let (device, mut copies) = (self.modules.get_mut(&module)?, Vec::new());
        for argument in &mut arguments {
            let address = argument[..].try_into().map_or(0, u64::from_le_bytes);
            if let Some(bytes) = self.buffers.get(&address) {
                let copy = device.allocate(bytes);
                *argument = copy.to_le_bytes().into();
                copies.push((address, copy));
            }
        }
        let steps = device.launch(name, grid, &Vec::from_iter(arguments.iter().map(Vec::as_slice)));
        self.nanoseconds += steps.inspect_err(|error| eprintln!("{name}: {error}")).ok()?;
        for (address, copy) in copies {
            let buffer = self.buffers.get_mut(&address)?;
            *buffer = device.read(copy, buffer.len()).ok()?.into();
        }
        (!is_faulty("crash")).then_some(())
    }
}

fn is_faulty(fault: &str) -> bool {
    std::env::var("MOCK_FAULT").is_ok_and(|chosen| chosen == fault)
}

/// `None` from the action means that an argument was wrong.
fn in_context(action: impl FnOnce(&mut Context) -> Option<()>) -> i32 {
    CURRENT.with_borrow_mut(|context| match context {
        None => INVALID_CONTEXT,
        Some(context) if context.has_crashed => LAUNCH_FAILED,
        Some(context) => action(context).map_or(INVALID_VALUE, |()| 0),
    })
}

fn succeeds_if(condition: bool) -> i32 {
    if condition { 0 } else { INVALID_VALUE }
}

/// Writes as much of the text as fits, and a zero byte.
unsafe fn write_text(text: &str, to: *mut u8, room: usize) {
    let bytes = [&text.as_bytes()[..text.len().min(room - 1)], b"\0"].concat();
    unsafe { to.copy_from(bytes.as_ptr(), bytes.len()) }
}

macro_rules! exported {
    ($(fn $name:ident($($parameter:ident: $ty:ty),*) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        #[allow(unsafe_op_in_unsafe_fn)]
        pub unsafe extern "system" fn $name($($parameter: $ty),*) -> i32 $body
    )*};
}

exported! {
    fn cuInit(flags: u32) {
        if is_faulty("driver-mismatch") {
            return SYSTEM_DRIVER_MISMATCH;
        }
        if is_faulty("no-device") { NO_DEVICE } else { succeeds_if(flags == 0) }
    }

    fn cuGetErrorName(status: i32, name: &mut *const c_char) {
        *name = match status {
            NO_DEVICE => c"CUDA_ERROR_NO_DEVICE".as_ptr(),
            INVALID_PTX => c"CUDA_ERROR_INVALID_PTX".as_ptr(),
            LAUNCH_FAILED => c"CUDA_ERROR_LAUNCH_FAILED".as_ptr(),
            SYSTEM_DRIVER_MISMATCH => c"CUDA_ERROR_SYSTEM_DRIVER_MISMATCH".as_ptr(),
            _ => std::ptr::null(),
        };
        succeeds_if(!name.is_null())
    }

    fn cuDeviceGet(device: &mut i32, ordinal: i32) {
        *device = 0;
        succeeds_if(ordinal == 0)
    }

    fn cuDeviceGetName(name: *mut u8, room: i32, device: i32) {
        write_text("Simulator", name, room as usize);
        succeeds_if(device == 0)
    }

    fn cuDeviceGetAttribute(value: &mut i32, attribute: i32, device: i32) {
        *value = if attribute == 75 { 8 } else { 6 };
        succeeds_if(device == 0 && matches!(attribute, 75 | 76))
    }

    fn cuDevicePrimaryCtxRetain(context: &mut u64, device: i32) {
        *context = CONTEXT;
        succeeds_if(device == 0)
    }

    fn cuCtxSetCurrent(context: u64) {
        CURRENT.set((context == CONTEXT).then(Context::default));
        succeeds_if(context == CONTEXT)
    }

    fn cuCtxSetLimit(limit: i32, _value: usize) {
        in_context(|_| (limit == 0).then_some(()))
    }

    fn cuCtxSynchronize() {
        in_context(|_| Some(()))
    }

    fn cuModuleLoadDataEx(module: &mut u64, ptx: *const c_char, count: u32, options: *const i32, values: *const usize) {
        let ptx = if is_faulty("bad-ptx") { "nonsense".into() } else { CStr::from_ptr(ptx).to_string_lossy() };
        match (Device::load(&ptx), from_raw_parts(options, count as usize), from_raw_parts(values, count as usize)) {
            (Ok(device), ..) => in_context(|context| {
                *module = context.handle();
                context.modules.insert(*module, device).is_none().then_some(())
            }),
            (Err(error), [5, 6], &[log, room]) => {
                write_text(&error.to_string(), log as *mut u8, room);
                INVALID_PTX
            }
            _ => INVALID_PTX,
        }
    }

    fn cuModuleUnload(module: u64) {
        in_context(|context| context.modules.remove(&module).map(drop))
    }

    fn cuModuleGetFunction(kernel: &mut u64, module: u64, name: *const c_char) {
        in_context(|context| {
            *kernel = context.handle();
            context.kernels.insert(*kernel, (module, CStr::from_ptr(name).to_str().ok()?.into())).is_none().then_some(())
        })
    }

    fn cuMemAlloc_v2(address: &mut u64, size: usize) {
        in_context(|context| {
            *address = context.handle();
            context.buffers.insert(*address, vec![0xa5; size]);
            (size > 0).then_some(())
        })
    }

    fn cuMemFree_v2(address: u64) {
        in_context(|context| context.buffers.remove(&address).map(drop))
    }

    fn cuMemcpyHtoD_v2(to: u64, from: *const u8, size: usize) {
        in_context(|context| context.buffers.get_mut(&to)?.get_mut(..size).map(|to| from.copy_to(to.as_mut_ptr(), size)))
    }

    fn cuMemcpyDtoH_v2(to: *mut u8, from: u64, size: usize) {
        in_context(|context| {
            let from = context.buffers.get_mut(&from)?.get_mut(..size)?;
            *from.last_mut()? ^= if is_faulty("wrong-result") { 0x40 } else { 0 };
            to.copy_from(from.as_ptr(), size);
            Some(())
        })
    }

    fn cuLaunchKernel(
        kernel: u64, blocks_x: u32, blocks_y: u32, blocks_z: u32, x: u32, y: u32, z: u32, dynamic_shared_bytes: u32,
        stream: u64, parameters: *const *const u8, extra: u64
    ) {
        in_context(|context| {
            let (module, name) = context.kernels.get(&kernel).filter(|_| stream == 0 && extra == 0)?.clone();
            let sizes = context.modules.get(&module)?.parameter_sizes(&name)?;
            let arguments = sizes.iter().enumerate().map(|(n, &size)| from_raw_parts(*parameters.add(n), size).into());
            let grid = Grid { blocks: [blocks_x, blocks_y, blocks_z], threads: [x, y, z], dynamic_shared_bytes };
            // As on a device, a fault shows only in later calls.
            context.has_crashed = context.run(module, &name, grid, arguments.collect()).is_none();
            Some(())
        })
    }

    fn cuEventCreate(event: &mut u64, flags: u32) {
        in_context(|context| {
            *event = context.handle();
            context.events.insert(*event, None);
            (flags == 0).then_some(())
        })
    }

    fn cuEventRecord(event: u64, stream: u64) {
        in_context(|context| context.events.get_mut(&event).filter(|_| stream == 0).map(|at| *at = Some(context.nanoseconds)))
    }

    fn cuEventElapsedTime(milliseconds: &mut f32, start: u64, end: u64) {
        in_context(|context| {
            let [start, end] = [start, end].map(|event| *context.events.get(&event)?);
            *milliseconds = end?.checked_sub(start?)? as f32 / 1e6;
            Some(())
        })
    }

    fn cuEventDestroy_v2(event: u64) {
        in_context(|context| context.events.remove(&event).map(drop))
    }
}
