//! Errors of the database and its driver, classified by YAS code. SQLSTATE is not documented.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct DbError {
    pub class: Class,
    pub code: Option<u32>,
    pub message: String,
    /// Whose session met it, spelled for SQL. A fix may name that user.
    pub user: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Class {
    /// The driver library cannot be loaded.
    Driver,
    /// No answer came: a call may or may not have happened.
    NoAnswer,
    /// The login was refused, which counts toward locking the account.
    Rejected,
    /// No login was tried: there are no credentials, or the lock-out guard forbids it.
    Withheld,
    /// Not open, changing role or busy: try later.
    Busy,
    /// The service is not in the status, or the instance not in the role, that was read.
    Outdated,
    Exists,
    /// The service was started on another node.
    OtherNode,
    Full,
    /// The start point is too old, inside a DDL transaction, or in redo that was not archived.
    BadStart,
    LogGone,
    /// No such view, or no grant on it.
    NoView,
    Privilege,
    PoolExhausted,
    /// An answer came, and a cell of it makes no sense.
    Nonsense,
    Other,
}

impl DbError {
    pub fn new(class: Class, message: impl Into<String>) -> Self {
        Self { class, code: None, message: message.into(), user: None }
    }

    /// The code may be in the text, in the native error, or in both.
    pub fn from_driver(native: i32, text: &str) -> Self {
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        let in_text = text.match_indices("YAS-").find_map(|(at, _)| {
            text.get(at + 4..at + 9).filter(|code| code.bytes().all(|byte| byte.is_ascii_digit()))?.parse().ok()
        });
        let code = in_text.or(u32::try_from(native).ok().filter(|code| *code > 0));
        let message = match code {
            Some(code) if in_text.is_none() => format!("YAS-{code:05} {text}"),
            _ => text,
        };
        Self { class: classify(code, &message.to_lowercase()), code, message, user: None }
    }

    /// Whether the same call may well work in a moment, with nobody acting.
    pub fn is_transient(&self) -> bool {
        use Class::*;
        matches!(self.class, NoAnswer | Withheld | Busy | Outdated | Exists | OtherNode)
    }

    fn fix(&self) -> &'static str {
        match (self.class, self.code) {
            (_, Some(2193)) => "run: ALTER USER <user> ACCOUNT UNLOCK",
            (_, Some(2239)) => "give the user a new password, and put it in the Secret",
            (_, Some(2245)) => "run: GRANT CREATE SESSION TO <user>",
            (_, Some(2079)) => "turn archiving on, which takes a restart of the database",
            (_, Some(2484)) => "the arbiter is on, so leave execute off and switch over with yasboot",
            (_, Some(2406)) => "repair the link between the standby and the primary",
            (_, Some(2010)) => "create the user that connectUser names",
            (Class::Driver, _) => {
                "download the ODBC driver (libyas_odbc.so) and the C client (libyascli.so) from YashanDB's \
                 download page, give the driver's absolute path in --odbc-driver, and put the client's \
                 folder on LD_LIBRARY_PATH; with the Helm chart, set driver.image or driver.volume"
            }
            (Class::NoAnswer, _) => "check its host and port, and that it is up",
            (Class::Rejected, _) => "correct the Secret",
            (Class::NoView, _) => "run: GRANT SELECT ANY DICTIONARY TO <user>",
            (Class::Privilege, _) => {
                "the package needs YSTREAM_CAPTURE granted to the operator's user and to any connectUser, and a \
                 switchover needs ALTER DATABASE"
            }
            (Class::PoolExhausted, _) => "raise STREAM_POOL_SIZE with ALTER SYSTEM",
            (Class::Full, _) => "drop a service that is no longer used",
            _ => "",
        }
    }

    /// The message, followed by the fix where one is known.
    pub fn with_fix(&self) -> String {
        match self.fix() {
            "" => self.message.clone(),
            fix => format!("{}; {}", self.message, fix.replace("<user>", self.user.as_deref().unwrap_or("<user>"))),
        }
    }
}

fn classify(code: Option<u32>, text: &str) -> Class {
    let says = |words: &[&str]| words.iter().any(|word| text.contains(word));
    match code {
        None if says(&["can't open lib", "data source name not found", "driver's sqlallochandle"]) => Class::Driver,
        None | Some(402 | 404 | 413 | 406..=408 | 8006 | 8010 | 8012 | 2094) => Class::NoAnswer,
        Some(2143 | 2193 | 2239 | 2245) => Class::Rejected,
        Some(2078 | 6027 | 2482 | 2796 | 2050 | 6004 | 2415) => Class::Busy,
        Some(2731 | 2732 | 6010) => Class::Outdated,
        Some(2733) => Class::Exists,
        Some(2795) => Class::OtherNode,
        Some(2734) => Class::Full,
        Some(2020 | 2818 | 2843) => Class::BadStart,
        Some(2122) => Class::LogGone,
        Some(2012) => Class::NoView,
        Some(2213) => Class::Privilege,
        Some(103) => Class::PoolExhausted,
        // The package may report these under its two general codes, with a reason.
        Some(2730 | 2736) if says(&["too old", "ddl transaction"]) => Class::BadStart,
        Some(2730 | 2736) if says(&["privilege"]) => Class::Privilege,
        Some(2730 | 2736) if says(&["read-write", "read write", "readwrite"]) => Class::Outdated,
        Some(2730 | 2736) if says(&["pool"]) => Class::PoolExhausted,
        Some(2730 | 2736) if says(&["log"]) && says(&["not found", "missing", "gone", "not exist"]) => Class::LogGone,
        Some(_) => Class::Other,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_reason_under_a_general_code_is_classified_like_its_own_code() {
        assert_eq!(DbError::from_driver(2736, "check failed: snapshot too old").class, Class::BadStart);
        assert_eq!(DbError::from_driver(2730, "insufficient privileges").class, Class::Privilege);
        assert_eq!(DbError::from_driver(2730, "invalid value").class, Class::Other);
    }

    #[test]
    fn an_error_with_no_code_is_no_proof_that_nothing_happened() {
        assert_eq!(DbError::from_driver(0, "general error").class, Class::NoAnswer);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn the_code_is_found_in_the_text_or_the_native_error(
            code in 1..99_999_u32,
            before in "(\\[[0-9]:[0-9]\\])?(YAS-订)?",
            after in " \\PC{0,20}",
        ) {
            let in_text = DbError::from_driver(-1, &format!("{before}YAS-{code:05}{after}"));
            let native = DbError::from_driver(code.cast_signed(), &format!("{before}{after}"));
            prop_assert_eq!((in_text.code, native.code), (Some(code), Some(code)));
            let spelled = format!("YAS-{code:05}");
            prop_assert!(native.message.contains(&spelled));
        }
    }
}
