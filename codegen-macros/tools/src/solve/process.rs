//! z3, as a process that answers one question after another, and the answers that it has given before.

use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use num_bigint::BigUint;
use rustc_hash::FxHashMap;

/// z3 doesn't count all of its work as steps, so the clock stops it too.
const PATIENCE: Duration = Duration::from_secs(60);

pub enum Answer {
    Unsatisfiable,
    /// With the values that were asked for, unless the answer is a remembered one.
    Satisfiable(Vec<BigUint>),
    Unknown,
}

/// The solver's program, and its answers by the hash of their questions.
pub struct Solver {
    program: PathBuf,
    answers: Mutex<FxHashMap<u128, char>>,
}

impl Solver {
    /// `cache` is what [`cache`](Self::cache) gave before, or empty.
    pub fn new(program: &Path, cache: &str) -> Solver {
        let entry = |line: &str| {
            let (hash, answer) = line.split_once(' ')?;
            Some((u128::from_str_radix(hash, 16).ok()?, answer.chars().next()?))
        };
        Solver { program: program.into(), answers: Mutex::new(cache.lines().filter_map(entry).collect()) }
    }

    /// Every answer so far, as text.
    pub fn cache(&self) -> String {
        self.answers().iter().map(|(hash, answer)| format!("{hash:032x} {answer}\n")).collect()
    }

    fn answers(&self) -> std::sync::MutexGuard<'_, FxHashMap<u128, char>> {
        self.answers.lock().expect("no thread panics while it holds the answers")
    }
}

/// One thread's use of the solver. The process starts with the first question that has no answer yet.
pub struct Session<'s> {
    solver: &'s Solver,
    process: Option<(Child, ChildStdin, BufReader<ChildStdout>)>,
}

impl<'s> Session<'s> {
    pub fn new(solver: &'s Solver) -> Self {
        Session { solver, process: None }
    }

    /// Whether the question has been [settled](Self::settle) before.
    pub fn is_settled(&self, question: &str) -> bool {
        self.solver.answers().contains_key(&xxhash_rust::xxh3::xxh3_128(question.as_bytes()))
    }

    /// Remembers that the question is unsatisfiable, however that was shown.
    pub fn settle(&self, question: &str) {
        self.solver.answers().insert(xxhash_rust::xxh3::xxh3_128(question.as_bytes()), 'u');
    }

    /// `effort` is in z3's own steps, so that a busy machine gives the same answers as an idle one.
    pub fn ask(&mut self, question: &str, effort: u32, wanted: &[String]) -> io::Result<Answer> {
        let question = format!("(reset)(set-option :rlimit {effort})\n{question}(check-sat)\n");
        let hash = xxhash_rust::xxh3::xxh3_128(question.as_bytes());
        match self.solver.answers().get(&hash) {
            Some('u') => return Ok(Answer::Unsatisfiable),
            Some('?') => return Ok(Answer::Unknown),
            Some('s') if wanted.is_empty() => return Ok(Answer::Satisfiable(Vec::new())),
            _ => {}
        }
        let start = Instant::now();
        let (letter, answer) = match self.exchange(&question)?.trim() {
            "unsat" => ('u', Answer::Unsatisfiable),
            // That may be the machine's fault, so it is not remembered.
            "unknown" if start.elapsed() >= PATIENCE => return Ok(Answer::Unknown),
            "unknown" => ('?', Answer::Unknown),
            "sat" => ('s', Answer::Satisfiable(wanted.iter().map(|name| self.value(name)).collect::<Result<_, _>>()?)),
            other => return Err(io::Error::other(format!("the solver answered: {other}"))),
        };
        self.solver.answers().insert(hash, letter);
        Ok(answer)
    }

    fn value(&mut self, name: &str) -> io::Result<BigUint> {
        let text = self.exchange(&format!("(eval {name} :completion true)\n"))?;
        let digits = |prefix, radix| BigUint::parse_bytes(text.trim().strip_prefix(prefix)?.as_bytes(), radix);
        digits("#x", 16).or(digits("#b", 2)).ok_or_else(|| io::Error::other(format!("the solver answered: {text}")))
    }

    fn exchange(&mut self, text: &str) -> io::Result<String> {
        let (_, input, output) = match &mut self.process {
            Some(process) => process,
            None => {
                let (program, options) = (&self.solver.program, ["-in".into(), format!("-t:{}", PATIENCE.as_millis())]);
                let mut child =
                    (Command::new(program).args(options).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn())
                        .map_err(|error| {
                            io::Error::other(format!("can't run the solver, {}: {error}", program.display()))
                        })?;
                let (input, output) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
                self.process.insert((child, input, BufReader::new(output)))
            }
        };
        input.write_all(text.as_bytes())?;
        let mut line = String::new();
        match output.read_line(&mut line)? {
            0 => Err(io::Error::other("the solver stopped without an answer")),
            _ => Ok(line),
        }
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        if let Some((mut child, ..)) = self.process.take() {
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}
