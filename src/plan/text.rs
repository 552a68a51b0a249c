//! Small helpers for names and messages.

use k8s_openapi::jiff::Timestamp;
use serde_json::Value;
use sha2::{Digest, Sha256};

const ELLIPSIS: &str = "…";

/// Stored in pods and the ledger, so it must give the same result in every release.
pub fn digest(mut value: Value) -> String {
    value.sort_all_objects();
    let hash = Sha256::digest(value.to_string());
    hash[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The first few items, and a count of the rest.
pub fn few<T: ToString>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    let mut items = items.into_iter();
    let shown: Vec<_> = items.by_ref().take(5).map(|item| item.to_string()).collect();
    match items.count() {
        0 => shown.join(separator),
        more => format!("{}{separator}and {more} more", shown.join(separator)),
    }
}

/// At most this many bytes. An ellipsis shows that something is left out.
pub fn cut(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.into();
    }
    let end = text.floor_char_boundary(bytes - ELLIPSIS.len());
    format!("{}{ELLIPSIS}", &text[..end])
}

/// Whether a character could end a line, steer a terminal, or reorder the text around it.
pub fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// With those characters written out, as in `\n`.
pub fn plain(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unsafe(c) {
            plain.extend(c.escape_default());
        } else {
            plain.push(c);
        }
    }
    plain
}

/// For a message that may quote anybody's text: [`plain`], and [`cut`].
pub fn line(text: &str, bytes: usize) -> String {
    // The text may be huge. One character past the limit, of up to 4 bytes, is enough to show that it is too long.
    let beginning = &text[..text.floor_char_boundary(bytes + 4)];
    cut(&plain(beginning), bytes)
}

/// The same for the ledger, where a quote or a backslash takes two bytes.
pub fn stored(text: &str, bytes: usize) -> String {
    let text = line(text, bytes);
    let mut stored_bytes = 0;
    let mut fitting = 0;
    for byte in text.bytes() {
        stored_bytes += if matches!(byte, b'"' | b'\\') { 2 } else { 1 };
        if stored_bytes > bytes {
            break;
        }
        fitting += 1;
    }
    cut(&text, fitting.max(ELLIPSIS.len()))
}

/// Whether an answer of the API server is that of an admission policy or a webhook. They have no code of their own.
pub fn is_policy(answer: &str) -> bool {
    answer.contains("denied")
}

/// To the second, as Kubernetes stores times.
pub fn whole(time: Timestamp) -> Timestamp {
    Timestamp::from_second(time.as_second()).unwrap_or(time)
}
