//! Puts mutants into a source file. Each is a changed copy of its function's body, which runs if it is switched on.

use std::{collections::BTreeMap, fmt::Write};

use anyhow::{Context, Result};
use regex::Regex;

use super::list::{Mutant, Place, Span};

/// The variable that names the mutant which is switched on.
pub const VARIABLE: &str = "YSTREAM_MUTANT";
/// For the crate's root.
pub const SWITCH: &str = r#"
fn is_mutant(name: &str) -> bool {
    static ON: std::sync::LazyLock<Option<String>> = std::sync::LazyLock::new(|| std::env::var("YSTREAM_MUTANT").ok());
    ON.as_deref() == Some(name)
}
"#;
const BEGIN: &str = "// mutant: ";
const END: &str = "// end of the mutant";

pub fn weave(source: &str, mutants: &[&Mutant]) -> Result<String> {
    let mut by_function = BTreeMap::<Span, Vec<&Mutant>>::new();
    for mutant in mutants {
        let function = mutant.function.as_ref().context("a mutant has no function")?;
        by_function.entry(function.span).or_default().push(mutant);
    }
    let mut woven = String::new();
    let mut copied = 0;
    for (function, mutants) in by_function {
        let open = body_start(source, offset(source, function.start))?;
        let close = offset(source, function.end);
        woven += source.get(copied..=open).context("two mutants are in nested functions; try another seed")?;
        for Mutant { name, span, replacement, .. } in mutants {
            let before = &source[open..offset(source, span.start)];
            let after = &source[offset(source, span.end)..close];
            writeln!(woven, "\n{BEGIN}{name}")?;
            writeln!(woven, "if crate::is_mutant({name:?}) {{ return {before}{replacement}{after}; }}\n{END}")?;
        }
        copied = open + 1;
    }
    Ok(woven + &source[copied..])
}

/// The name of the mutant that a line of a woven file belongs to.
pub fn mutant_at(woven: &str, line: usize) -> Option<&str> {
    let marks = woven.lines().take(line).filter(|line| line.starts_with(BEGIN) || *line == END);
    marks.last()?.strip_prefix(BEGIN)
}

fn offset(source: &str, place: Place) -> usize {
    let line_start: usize = source.split_inclusive('\n').take(place.line - 1).map(str::len).sum();
    let in_line: usize = source[line_start..].chars().take(place.column - 1).map(char::len_utf8).sum();
    line_start + in_line
}

/// The opening brace of the body. A function begins with its comments, and a parameter's pattern may have braces too.
fn body_start(source: &str, function: usize) -> Result<usize> {
    let keyword = Regex::new(r"(?m)^ *(pub\S* )?(const )?fn ")?;
    let signature = keyword.find(&source[function..]).context("a function has no signature")?.end() + function;
    let mut depth = 0;
    for (index, character) in source[signature..].char_indices() {
        match character {
            '(' => depth += 1,
            ')' => depth -= 1,
            '{' if depth == 0 => return Ok(signature + index),
            _ => {}
        }
    }
    anyhow::bail!("a function has no body")
}

#[cfg(test)]
mod tests {
    use super::{super::list::Function, *};

    fn span([line, column]: [usize; 2], [end_line, end_column]: [usize; 2]) -> Span {
        Span { start: Place { line, column }, end: Place { line: end_line, column: end_column } }
    }

    #[test]
    fn a_mutant_is_a_changed_copy_before_the_body_and_only_its_lines_are_blamed_on_it() {
        let source = "/// Not {this}.\nfn same(Pair { a, b }: Pair) -> bool {\n    '表' != a && a == b\n}\n";
        let mutant = Mutant {
            name: "or".into(),
            file: "pair.rs".into(),
            function: Some(Function { return_type: "-> bool".into(), span: span([1, 1], [4, 2]) }),
            span: span([3, 14], [3, 16]),
            replacement: "||".into(),
        };
        let woven = weave(source, &[&mutant]).unwrap();
        assert!(woven.contains("if crate::is_mutant(\"or\") { return {\n    '表' != a || a == b\n}; }\n"), "{woven}");
        assert!(woven.ends_with("\n    '表' != a && a == b\n}\n"), "{woven}");
        assert_eq!([2, 5, 9].map(|line| mutant_at(&woven, line)), [None, Some("or"), None]);
    }
}
