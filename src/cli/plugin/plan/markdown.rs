//! A plan as a comment on a pull request.
//!
//! Names come from that pull request. A forge makes links of addresses, `@` and `#` even after a backslash, but never
//! in code. So whatever may have a user's text is written as code.

use super::report::{Plan, heading};
use crate::{
    cli::output::{printable, wrap},
    plan::predict::plan_command::Verdict,
};

/// A block of code is not wrapped when it is shown.
const WIDTH: usize = 100;

pub fn of(plan: &Plan) -> String {
    let mut text = format!("### YStream plan\n\n{}.\n\n", plan.summary());
    if !plan.incomplete().is_empty() {
        text += &format!("**This plan fails, because a deletion may have been missed**\n{}", block(plan.incomplete()));
    }
    if !plan.warnings.is_empty() {
        text += &format!("**Warning**\n{}", block(&plan.warnings));
    }
    for effect in &plan.resources {
        if effect.verdict != Verdict::Unchanged || !effect.details.is_empty() {
            let name = span(&effect.key.to_string());
            text += &format!("{} {name}: **{}**\n{}", effect.kind, heading(effect), block(&effect.details));
        }
    }
    let footnotes = plan.footnotes();
    if !footnotes.is_empty() {
        text += &format!("Notes\n{}", block(&footnotes));
    }
    text + &plan.disclaimer().unwrap_or_default()
}

/// More backticks than `text` has in a row.
fn fence(text: &str, least: usize) -> String {
    let longest = text.split(|sign| sign != '`').map(str::len).max().unwrap_or_default();
    "`".repeat(least.max(longest + 1))
}

fn span(text: &str) -> String {
    let text = printable(text);
    let fence = fence(&text, 1);
    let space = if text.contains('`') { " " } else { "" };
    format!("{fence}{space}{text}{space}{fence}")
}

fn block(paragraphs: &[String]) -> String {
    if paragraphs.is_empty() {
        return "\n".into();
    }
    let lines: Vec<_> = paragraphs.iter().map(|paragraph| wrap(&printable(paragraph), WIDTH).join("\n  ")).collect();
    let text = lines.join("\n");
    let fence = fence(&text, 3);
    format!("{fence}text\n{text}\n{fence}\n\n")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

    use super::*;
    use crate::{
        api::{Key, Kind},
        plan::predict::plan_command::Effect,
    };

    /// Every part of a comment that is not code, and the kind of each part that is.
    fn outside_of_code(users_text: &str) -> Vec<String> {
        let text = || vec![users_text.to_owned()];
        let effect = Effect::new(Kind::Service, &Key::new("cdc", users_text), Verdict::Refused, text());
        let comment = of(&Plan { resources: vec![effect], warnings: text(), notes: text(), ..Plan::default() });
        let mut is_code = false;
        let mut parts = Vec::new();
        for event in Parser::new_ext(&comment, Options::all()) {
            is_code =
                (is_code || matches!(event, Event::Start(Tag::CodeBlock(_)))) && event != Event::End(TagEnd::CodeBlock);
            match event {
                Event::Text(_) if is_code => {}
                Event::Code(_) => parts.push("code".into()),
                other => parts.push(format!("{other:?}")),
            }
        }
        parts
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_users_text_changes_nothing_outside_of_code(
            text in r"(`{1,4}|~~~|\n|\r| |\\|\||<b>|\[a\]\(b\)|https://a\.example|www\.a\.example|@a|#1|\*|x{100}){1,8}"
        ) {
            prop_assert_eq!(outside_of_code(&text), outside_of_code("orders"));
        }
    }
}
