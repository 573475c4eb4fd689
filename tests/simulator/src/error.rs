use std::fmt;

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// Whose fault an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The text is not valid PTX.
    Invalid,
    /// The text may be valid, but the simulator does not model it.
    Unsupported,
    /// The program did something that is undefined, or trapped, or never ended.
    Fault,
}

/// Why a module did not load or a kernel did not finish.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    message: String,
    line: Option<u32>,
    thread: Option<u64>,
}

impl Error {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: fmt::Arguments) -> Self {
        Self(Box::new(Details { kind, message: message.to_string(), line: None, thread: None }))
    }

    pub(crate) fn at(mut self, line: u32) -> Self {
        self.0.line.get_or_insert(line);
        self
    }

    pub(crate) fn in_thread(mut self, thread: u64) -> Self {
        self.0.thread = Some(thread);
        self
    }

    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The line of the PTX text, counted from 1.
    pub fn line(&self) -> Option<u32> {
        self.0.line
    }

    /// The faulting thread's linear index in the whole grid.
    pub fn thread(&self) -> Option<u64> {
        self.0.thread
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self.kind() {
            ErrorKind::Invalid => "invalid PTX",
            ErrorKind::Unsupported => "unsupported PTX",
            ErrorKind::Fault => "fault",
        })?;
        if let Some(line) = self.line() {
            write!(out, " at line {line}")?;
        }
        if let Some(thread) = self.thread() {
            write!(out, " in thread {thread}")?;
        }
        write!(out, ": {}", self.0.message)
    }
}

impl std::error::Error for Error {}

macro_rules! invalid {
    ($($message:tt)*) => { return Err($crate::Error::new($crate::ErrorKind::Invalid, format_args!($($message)*))) };
}
macro_rules! unsupported {
    ($($message:tt)*) => { return Err($crate::Error::new($crate::ErrorKind::Unsupported, format_args!($($message)*))) };
}
macro_rules! fault {
    ($($message:tt)*) => { return Err($crate::Error::new($crate::ErrorKind::Fault, format_args!($($message)*))) };
}
pub(crate) use fault;
pub(crate) use invalid;
pub(crate) use unsupported;
