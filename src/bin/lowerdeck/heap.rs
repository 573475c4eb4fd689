//! A short run spends much of its time getting memory from the system, a page at a time. So the heap grows in long
//! steps and gives nothing back, and for a large input it is made of huge pages.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub fn prepare(input_bytes: u64) {
    /// Below this much input, clearing one huge page costs more than the faults that it saves.
    const WORTHWHILE_INPUT: u64 = 100 << 10;
    const HUGE_PAGE: usize = 2 << 20;
    const RESERVE: usize = 24 << 20;
    // SAFETY: these calls only tune glibc's allocator, and advise on a block that it has just given us. Nothing is read
    // or written through the pointers.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, (RESERVE + HUGE_PAGE) as i32);
        libc::mallopt(libc::M_TRIM_THRESHOLD, i32::MAX);
        libc::mallopt(libc::M_TOP_PAD, HUGE_PAGE as i32);
        if input_bytes >= WORTHWHILE_INPUT
            && let Some(block) = std::ptr::NonNull::new(libc::malloc(RESERVE))
        {
            let gap = block.align_offset(HUGE_PAGE);
            libc::madvise(block.add(gap).as_ptr(), RESERVE - HUGE_PAGE, libc::MADV_HUGEPAGE);
            // What lies before the first huge page stays allocated and untouched, so that the heap goes on from there.
            std::hint::black_box(libc::realloc(block.as_ptr(), gap.max(1)));
        }
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn prepare(_input_bytes: u64) {}
