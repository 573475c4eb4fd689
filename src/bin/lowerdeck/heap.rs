//! A short run takes a page fault for each 4 KiB of heap that it touches. With the heap in huge pages, modules of
//! 140 KB to 1 MB compile 4 to 8% faster.

/// Below this much input, clearing one huge page costs more than the faults that it saves.
const WORTHWHILE_INPUT: u64 = 100 << 10;

pub fn prepare(input_bytes: u64) {
    if input_bytes >= WORTHWHILE_INPUT {
        use_huge_pages();
    }
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn use_huge_pages() {
    const HUGE_PAGE: usize = 2 << 20;
    const RESERVE: usize = 24 << 20;
    // SAFETY: these calls only tune glibc's allocator, and advise on a block that it has just given us. Nothing is read
    // or written through the pointers.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, (RESERVE + HUGE_PAGE) as i32);
        libc::mallopt(libc::M_TRIM_THRESHOLD, i32::MAX);
        let block = libc::malloc(RESERVE);
        if !block.is_null() {
            let gap = block.align_offset(HUGE_PAGE);
            libc::madvise(block.add(gap), RESERVE - HUGE_PAGE, libc::MADV_HUGEPAGE);
            // What lies before the first huge page stays allocated and untouched, so that the heap goes on from there.
            std::hint::black_box(libc::realloc(block, gap.max(1)));
        }
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn use_huge_pages() {}
