//! How a message quotes text that comes from elsewhere.

use super::*;
use crate::{api::condition, plan::text};

#[test]
fn a_line_is_cut_only_if_it_is_longer_than_its_limit() {
    assert_eq!(text::line("0123456789", 10), "0123456789");
    assert_eq!(text::line("0123456789a", 10), "0123456…");
    // The first character past the limit has four bytes.
    assert_eq!(text::line("0123456789𠀀", 10), "0123456…");
}

#[test]
fn a_quote_or_a_backslash_counts_twice_in_a_text_for_the_ledger() {
    for (given, stored) in [
        ("0123456789", "0123456789"),
        (r#"01234567""#, r#"01234567""#),
        (r#"012345678""#, "012345…"),
        (r"012345678\", "012345…"),
    ] {
        assert_eq!(text::stored(given, 10), stored);
    }
}

#[test]
fn only_the_refusal_of_an_admission_policy_brings_advice_on_labels() {
    for (answer, has_advice) in [("admission webhook denied the request", true), ("exceeded quota", false)] {
        let mut scene = Scene::single();
        scene.fail(StepKind::Write(Kind::ConfigMap), Fault::Refused(answer.into())).apply("orders", json!({}));
        let message = &condition(&scene.status("orders").conditions, "Ready").unwrap().message;
        assert!(message.contains(answer), "{message}");
        assert_eq!(message.contains("With spec.children you can add labels"), has_advice, "{message}");
    }
}
