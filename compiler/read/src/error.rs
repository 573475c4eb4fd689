//! Errors inside the readers.

use std::fmt::Arguments;

/// One word wide, so that the result of reading a token comes back in registers.
#[derive(Clone)]
pub(crate) struct Error(pub Box<lowerdeck_ir::Error>);

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// Returns an error at a position, with a formatted message that is kept off the hot path.
macro_rules! refuse {
    ($at:expr, $($message:tt)*) => {
        return Err($crate::Error::formatted($at, format_args!($($message)*)).into())
    };
}

impl Error {
    #[cold]
    pub fn new(at: u32, message: impl Into<Box<str>>) -> Self {
        Error(Box::new(lowerdeck_ir::Error::new(at, message)))
    }

    #[cold]
    #[inline(never)]
    pub fn formatted(at: u32, message: Arguments) -> Self {
        Self::new(at, message.to_string())
    }
}

impl From<Error> for lowerdeck_ir::Error {
    fn from(error: Error) -> Self {
        *error.0
    }
}
