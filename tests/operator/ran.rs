//! What a command printed.

use std::process::Output;

use serde_json::Value;

use crate::stage::says;

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: output.status.code().unwrap(), out, err }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        println!("{}{}", self.out, self.err);
        assert_eq!(self.code, code);
        self
    }

    #[track_caller]
    pub fn fails(self, parts: &[&str]) {
        let ran = self.exits(1);
        says(&ran.err, parts);
        assert_eq!(ran.out, "");
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("{self:?}"))
    }

    /// The number of the first line that has all of these.
    #[track_caller]
    pub fn line(&self, parts: &[&str]) -> usize {
        let found = self.out.lines().position(|line| parts.iter().all(|part| line.contains(part)));
        found.unwrap_or_else(|| panic!("no line has {parts:?}:\n{}", self.out))
    }
}
