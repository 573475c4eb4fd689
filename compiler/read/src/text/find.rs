//! `memchr`'s searches, fixed to SSE2 on x86-64. Ours are mostly short, so they gain from being inlined, and asking a
//! virtual processor whether it has AVX2 takes longer than reading a small module.

#[cfg(not(all(target_arch = "x86_64", target_feature = "sse2")))]
pub use memchr::{memchr, memchr2, memchr3, memrchr2};
#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
pub use sse2::*;

#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
mod sse2 {
    use memchr::arch::x86_64::sse2::memchr::{One, Three, Two};

    #[inline]
    pub fn memchr(a: u8, text: &[u8]) -> Option<usize> {
        One::new(a)?.find(text)
    }

    #[inline]
    pub fn memchr2(a: u8, b: u8, text: &[u8]) -> Option<usize> {
        Two::new(a, b)?.find(text)
    }

    #[inline]
    pub fn memchr3(a: u8, b: u8, c: u8, text: &[u8]) -> Option<usize> {
        Three::new(a, b, c)?.find(text)
    }

    #[inline]
    pub fn memrchr2(a: u8, b: u8, text: &[u8]) -> Option<usize> {
        Two::new(a, b)?.rfind(text)
    }
}
