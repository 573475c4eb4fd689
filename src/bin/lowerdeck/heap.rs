//! The command's heap on Linux. A run is short, and the C library's defaults would spend a tenth of it on memory.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr::{self, NonNull};

const PAGE: usize = 4 << 10;
const HUGE_PAGE: usize = 2 << 20;
/// Larger blocks are mapped by themselves, so that they can grow with no copy.
const LARGEST_IN_HEAP: usize = 24 << 20;

/// Makes the heap grow in long steps and give nothing back, and for a large input, consist of huge pages.
pub fn prepare(input_bytes: u64) {
    /// Below this much input, clearing one huge page costs more than the faults that it saves.
    const WORTHWHILE_INPUT: u64 = 192 << 10;

    // SAFETY: these calls only tune glibc's allocator, and advise on a block that it has just given us. Nothing is read
    // or written through the pointers.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, LARGEST_IN_HEAP as i32);
        libc::mallopt(libc::M_TRIM_THRESHOLD, i32::MAX);
        libc::mallopt(libc::M_TOP_PAD, HUGE_PAGE as i32);
        if input_bytes >= WORTHWHILE_INPUT {
            // The heap is grown at once by about as much as the run can need, which costs nothing until it is touched.
            let reserve = (16 * input_bytes.min(1 << 25) as usize).max(LARGEST_IN_HEAP);
            libc::mallopt(libc::M_MMAP_MAX, 0);
            let block = NonNull::new(libc::malloc(reserve));
            libc::mallopt(libc::M_MMAP_MAX, 1 << 16);
            let Some(block) = block else { return };
            let gap = block.align_offset(HUGE_PAGE);
            libc::madvise(block.add(gap).as_ptr(), reserve - HUGE_PAGE, libc::MADV_HUGEPAGE);
            // What lies before the first huge page stays allocated and untouched, so that the heap goes on from there.
            std::hint::black_box(libc::realloc(block.as_ptr(), gap.max(1)));
        } else {
            // Any run touches this much, and one call gets it sooner than a fault for each page.
            let size = (48 << 10) + 2 * input_bytes as usize;
            let block = libc::malloc(size);
            libc::madvise(block.map_addr(|address| address - address % PAGE), size, libc::MADV_POPULATE_WRITE);
            libc::free(std::hint::black_box(block));
        }
    }
}

/// Asks for huge pages for a block that is large enough to fill several.
#[inline]
fn in_huge_pages(block: *mut u8, size: usize) -> *mut u8 {
    if size >= 2 * HUGE_PAGE && !block.is_null() {
        // The advice covers the block's whole mapping, since one that it split could no longer be moved without a copy.
        let before = block.addr() % PAGE;
        // SAFETY: the block is glibc's, and the advice changes no byte.
        unsafe {
            libc::madvise(
                block.wrapping_sub(before).cast(),
                before + libc::malloc_usable_size(block.cast()),
                libc::MADV_HUGEPAGE,
            )
        };
    }
    block
}

/// Cuts small blocks from larger ones, and keeps each thread's free ones in a list for each size.
struct Pooled;

#[global_allocator]
static ALLOCATOR: Pooled = Pooled;

const STEP: usize = 16;
const LARGEST: usize = 1024;
const CHUNK: Layout = Layout::new::<[u128; 1024]>();

struct Pool {
    /// Each free block starts with the address of the next.
    free: [Cell<*mut u8>; LARGEST / STEP + 1],
    /// The start and the length of what is left of the newest chunk.
    rest: Cell<(*mut u8, usize)>,
}

thread_local! {
    static POOL: Pool = const {
        Pool { free: [const { Cell::new(ptr::null_mut()) }; _], rest: Cell::new((ptr::null_mut(), 0)) }
    };
}

/// In steps; `None` for a block that the system serves.
#[inline]
fn size_of(layout: Layout) -> Option<usize> {
    (layout.size() <= LARGEST && layout.align() <= CHUNK.align().min(STEP)).then(|| layout.size().div_ceil(STEP))
}

// SAFETY: a block is cut from its chunk once, is at least one aligned step long, and is on one thread's list only while
// it is free. Chunks are never given back.
unsafe impl GlobalAlloc for Pooled {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let Some(steps) = size_of(layout) else { return in_huge_pages(unsafe { System.alloc(layout) }, layout.size()) };
        POOL.with(|pool| unsafe {
            let (block, bytes) = (pool.free[steps].get(), steps * STEP);
            if !block.is_null() {
                pool.free[steps].set(block.cast::<*mut u8>().read());
                return block;
            }
            let (block, left) = Some(pool.rest.get())
                .filter(|rest| rest.1 >= bytes)
                .unwrap_or_else(|| (System.alloc(CHUNK), CHUNK.size()));
            if !block.is_null() {
                pool.rest.set((block.add(bytes), left - bytes));
            }
            block
        })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match size_of(layout) {
            Some(steps) => POOL.with(|pool| unsafe { block.cast::<*mut u8>().write(pool.free[steps].replace(block)) }),
            None => unsafe { System.dealloc(block, layout) },
        }
    }

    unsafe fn realloc(&self, old: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        unsafe {
            let wanted = Layout::from_size_align_unchecked(size, layout.align());
            match (size_of(layout), size_of(wanted)) {
                (None, None) => return in_huge_pages(System.realloc(old, layout, size), size),
                (before, after) if before == after => return old,
                _ => {}
            }
            let new = self.alloc(wanted);
            if !new.is_null() {
                new.copy_from_nonoverlapping(old, size.min(layout.size()));
                self.dealloc(old, layout);
            }
            new
        }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        unsafe {
            if size_of(layout).is_none() {
                return in_huge_pages(System.alloc_zeroed(layout), layout.size());
            }
            let block = self.alloc(layout);
            if !block.is_null() {
                block.write_bytes(0, layout.size());
            }
            block
        }
    }
}
