//! Why some input can't be compiled.

use std::fmt::Arguments;
use std::ops::Deref;

/// It is one word wide, so that the result of reading a token comes back in registers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Fault>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// A byte offset into the inputs, laid end to end.
    pub source: u32,
    pub message: Box<str>,
}

pub type Result<T> = std::result::Result<T, Error>;

/// Returns an error at a position, with a formatted message that is kept off the hot path.
#[macro_export]
macro_rules! refuse {
    ($at:expr, $($message:tt)*) => {
        return Err($crate::Error::formatted($at, format_args!($($message)*)))
    };
}

impl Error {
    #[cold]
    pub fn new(source: u32, message: impl Into<Box<str>>) -> Self {
        Error(Box::new(Fault { source, message: message.into() }))
    }

    #[cold]
    #[inline(never)]
    pub fn formatted(source: u32, message: Arguments) -> Self {
        Self::new(source, message.to_string())
    }
}

impl Deref for Error {
    type Target = Fault;

    fn deref(&self) -> &Fault {
        &self.0
    }
}
