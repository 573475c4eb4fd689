//! Indented lines of source.

#[derive(Default)]
pub struct Listing {
    text: String,
    depth: usize,
}

impl Listing {
    pub fn line(&mut self, line: impl AsRef<str>) {
        let line = line.as_ref();
        if !line.is_empty() {
            self.text.extend(std::iter::repeat_n("    ", self.depth));
        }
        self.text += line;
        self.text.push('\n');
    }

    /// Adds a line, and indents those that follow.
    pub fn open(&mut self, line: impl AsRef<str>) {
        self.line(line);
        self.depth += 1;
    }

    /// Ends the indentation, with this line.
    pub fn close(&mut self, line: impl AsRef<str>) {
        self.depth -= 1;
        self.line(line);
    }

    /// Adds a line such as `} else {`.
    pub fn reopen(&mut self, line: &str) {
        self.close(line);
        self.depth += 1;
    }

    pub fn finish(self) -> String {
        self.text
    }
}

pub fn comma_list(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.as_ref().to_owned()).collect();
    items.join(", ")
}
