//! Kernels in Rust. Each pointer must lead to as many elements as its count says.

#![no_std]
#![feature(abi_ptx, stdarch_nvptx)]

use core::arch::nvptx;
use core::slice;
use core::sync::atomic::{AtomicU32, Ordering};

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    unsafe { nvptx::trap() }
}

fn thread() -> usize {
    unsafe { (nvptx::_block_idx_x() * nvptx::_block_dim_x() + nvptx::_thread_idx_x()) as usize }
}

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn saxpy(a: f32, x: *const f32, y: *mut f32, count: usize) {
    let n = thread();
    if n < count {
        unsafe { *y.add(n) += a * *x.add(n) };
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn mandelbrot(trips: *mut u32, width: usize, count: usize, most: u32) {
    let n = thread();
    if n < count {
        let [x, y] = [n % width, n / width].map(|pixel| 3.0 * pixel as f32 / width as f32 - 2.0);
        let orbit = core::iter::successors(Some((x, y)), |&(re, im)| Some((re * re - im * im + x, 2.0 * re * im + y)));
        let inside = orbit.take(most as usize).take_while(|(re, im)| re * re + im * im < 4.0);
        unsafe { *trips.add(n) = inside.count() as u32 };
    }
}

/// Counts the values between each two edges, which are sorted.
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn histogram(
    values: *const f32,
    count: usize,
    edges: *const f32,
    bins: *const AtomicU32,
    bin_count: usize,
) {
    let values = unsafe { slice::from_raw_parts(values, count) };
    let (edges, bins) = unsafe { (slice::from_raw_parts(edges, bin_count), slice::from_raw_parts(bins, bin_count)) };
    if let Some(value) = values.get(thread()) {
        bins[edges.partition_point(|edge| edge < value)].fetch_add(1, Ordering::Relaxed);
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn medians(values: *const u32, count: usize, medians: *mut u32) {
    let values = unsafe { slice::from_raw_parts(values, count) };
    if let Some(&(mut window)) = values.get(thread()..).and_then(<[u32]>::first_chunk::<7>) {
        for end in (1..window.len()).rev() {
            for n in 0..end {
                (window[n], window[n + 1]) = (window[n].min(window[n + 1]), window[n].max(window[n + 1]));
            }
        }
        unsafe { *medians.add(thread()) = window[3] };
    }
}
