/// Why some input can't be compiled.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// A byte offset into the inputs, laid end to end.
    pub source: u32,
    pub message: Box<str>,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    #[cold]
    pub fn new(source: u32, message: impl Into<Box<str>>) -> Self {
        Self { source, message: message.into() }
    }
}
