//! The cells that more than one view has.

use crate::yashan::{error::DbError, rows::unexpected, view::Damage};

/// The STATUS of a database or of a standby's link.
pub const HEALTH: [(&str, Option<Damage>); 4] = [
    ("NORMAL", None),
    ("ABNORMAL", None),
    ("NEED REPAIR", Some(Damage::NeedRepair)),
    ("REDO MISMATCH", Some(Damage::RedoMismatch)),
];

/// A time is part of an identity, so one that is garbled must not read as another service or start-up.
pub fn time(text: &str) -> Result<String, DbError> {
    const FORM: &[u8] = b"0000-00-00 00:00:00";
    let fits = |(byte, form): (u8, &u8)| byte == *form || (*form == b'0' && byte.is_ascii_digit());
    if text.len() >= FORM.len() && text.bytes().zip(FORM).all(fits) {
        Ok(text.into())
    } else {
        Err(unexpected("time", &text))
    }
}

/// The view and the parameter may or may not carry the endpoint: `1-2` or `1-2:2`.
pub fn node_id(text: &str) -> Result<String, DbError> {
    let id = text.split(':').next().unwrap_or_default().trim();
    match id.split_once('-') {
        Some((group, node)) if group.parse::<u32>().is_ok() && node.parse::<u32>().is_ok() => Ok(id.into()),
        _ => Err(unexpected("NODE_ID", &text)),
    }
}
