//! Appending to the output, which is bytes. This is several times as fast as `write!`.

/// Appends each of the texts and numbers to a `Vec<u8>`.
macro_rules! put {
    ($out:expr, $($item:expr),+) => {{
        $($crate::text::Put::put_in(&$item, $out);)+
    }};
}

pub trait Put {
    fn put_in(&self, out: &mut Vec<u8>);
}

impl Put for &[u8] {
    #[inline]
    fn put_in(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(self);
    }
}

impl Put for &str {
    #[inline]
    fn put_in(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(self.as_bytes());
    }
}

macro_rules! put_in_decimal {
    ($($number:ty),*) => {$(
        impl Put for $number {
            fn put_in(&self, out: &mut Vec<u8>) {
                out.extend_from_slice(itoa::Buffer::new().format(*self).as_bytes());
            }
        }
    )*};
}

put_in_decimal!(u8, u32, u64, usize, i64);

/// The assembler takes nothing but ASCII, even in comments.
pub fn append_ascii(text: &str, out: &mut Vec<u8>) {
    let is_plain = |byte: u8| byte.is_ascii_graphic() | matches!(byte, b' ' | b'\t' | b'\n');
    if text.bytes().all(is_plain) {
        return out.extend_from_slice(text.as_bytes());
    }
    let plain = |c: char| u8::try_from(c).ok().filter(|&byte| is_plain(byte));
    out.extend(text.chars().map(|c| plain(c).unwrap_or(if c == '\r' { b' ' } else { b'?' })));
}
