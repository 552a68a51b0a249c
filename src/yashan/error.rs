//! Errors of the database and its driver, classified by YAS code. SQLSTATE is not documented.

use serde::{Deserialize, Serialize};

use crate::api::Mode;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
#[serde(rename_all = "camelCase")]
pub struct DbError {
    pub class: Class,
    pub code: Option<u32>,
    pub message: String,
    /// Whose session met it, spelled for SQL, if the database has confirmed that user. A fix may name that user.
    pub user: Option<String>,
    /// The database's, if that session had found it.
    pub mode: Option<Mode>,
    /// It is the answer to a login, and not to a statement.
    pub at_login: bool,
    /// For a closed view: what that user has to be granted.
    pub grants: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Class {
    /// The driver library cannot be loaded, or does not support the database.
    Driver,
    /// No answer came: a call may or may not have happened.
    NoAnswer,
    /// A new login has worked, and then a query got no answer in time. So the instance is open.
    Slow,
    /// The login was refused, which counts toward locking the account.
    Rejected,
    /// Nothing was sent. For a login: there are no credentials, or the lock-out guard forbids it.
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
    /// Redo that a service needs is missing, or cannot be read.
    LogGone,
    /// Parsing has met something that it cannot get past.
    Unparsable,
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
        Self { class, code: None, message: message.into(), user: None, mode: None, at_login: false, grants: Vec::new() }
    }

    /// Of an instance that cannot be logged in to.
    pub fn unreachable(message: &str) -> Self {
        Self { at_login: true, ..Self::new(Class::NoAnswer, message) }
    }

    /// The code may be in the text, in the native error, or in both.
    pub fn from_driver(native: i32, text: &str) -> Self {
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        let in_text = code_in(&text);
        let code = in_text.or(u32::try_from(native).ok().filter(|code| *code > 0));
        let message = match code {
            Some(code) if in_text.is_none() => format!("YAS-{code:05} {text}"),
            _ => text,
        };
        Self { code, ..Self::new(classify(code, &message.to_lowercase()), message) }
    }

    /// Whether the same call may well work in a moment, with nobody acting.
    pub fn is_transient(&self) -> bool {
        use Class::*;
        matches!(self.class, NoAnswer | Slow | Withheld | Busy | Outdated | Exists | OtherNode)
    }

    /// Whether a call that ended with this may have reached the database, or may still.
    pub fn may_yet_land(&self) -> bool {
        self.class == Class::NoAnswer && !self.at_login
    }

    /// For the error of a query that a call depends on. The call was then never sent.
    pub fn before_call(self) -> Self {
        if self.class == Class::NoAnswer { Self { class: Class::Withheld, ..self } } else { self }
    }

    /// Whether the instance let the operator in, whatever went wrong after that.
    pub fn login_worked(&self) -> bool {
        use Class::*;
        !self.at_login && !matches!(self.class, Driver | NoAnswer | Rejected | Withheld)
    }

    /// Whether a login that is refused with this code names a user who exists: locked, expired, or not allowed in.
    pub fn proves_user(code: Option<u32>) -> bool {
        matches!(code, Some(2193 | 2239 | 2245))
    }

    /// Whether a login with this error may have reached the server, and failed there.
    pub fn may_count_toward_lock(&self) -> bool {
        self.class == Class::Rejected || (self.class == Class::NoAnswer && self.code != Some(402))
    }

    /// Whether a session that logs in later may fare better: a role counts only from the next login.
    pub fn is_denial(&self) -> bool {
        matches!(self.class, Class::NoView | Class::Privilege)
    }

    fn fix(&self) -> &'static str {
        match (self.class, self.code) {
            (_, Some(2143)) => "correct the Secret or its keys. An instance in MOUNT may also give this error",
            (_, Some(2193)) => "run: ALTER USER <user> ACCOUNT UNLOCK",
            (_, Some(2239)) => "give the user a new password, and put it in the Secret",
            (_, Some(2768)) => {
                "logins of this user failed recently; find who else logs in as this user with a wrong password"
            }
            (_, Some(2245)) => "run: GRANT CREATE SESSION TO <user>",
            (_, Some(2079)) => "enable archiving, which needs a restart of the database",
            (_, Some(2484)) => "the arbiter is enabled, so do not set execute, and switch over with yasboot",
            (_, Some(2406)) => "repair the link between the standby and the primary",
            (_, Some(405)) => {
                "check that the port is the database's listener, and that the driver's version is compatible with \
                 the server's version"
            }
            (_, Some(2123 | 2124)) => "check that the storage of the redo and the archives is online",
            (_, Some(2486)) => "check the standby's link, and its lag",
            (_, Some(2491)) => "a standby cannot be read while STANDBY_RECOVER_ONLY is TRUE",
            (_, Some(2307 | 6023)) => {
                "the database is ABNORMAL. Remove the cause that V$DIAG_INCIDENT shows, such as a full archive disk, \
                 and run: ALTER DATABASE CONVERT TO NORMAL"
            }
            (_, Some(2010)) => "create the user that connectUser names",
            (_, Some(2727)) => {
                "raise SESSIONS_PER_USER in this user's profile, or give the operator a user that nothing else uses"
            }
            (Class::Driver, _) if self.mode == Some(Mode::Mysql) => {
                "use YashanDB's C client: give the path of libyascli.so in --client-library, in place of --odbc-driver. \
                 With the Helm chart, set driver.clientLibrary"
            }
            (Class::Driver, _) => {
                "download the C client from YashanDB, put its folder on LD_LIBRARY_PATH, and give the path of \
                 libyascli.so in --client-library, or the path of the ODBC driver, libyas_odbc.so, in --odbc-driver. \
                 Both need OpenSSL as libssl.so and libcrypto.so. With the Helm chart, set driver.image or \
                 driver.volume"
            }
            (Class::NoAnswer, _) if self.at_login => "check the host and port, and that the instance is running",
            (Class::NoAnswer, _) => {
                "the instance accepted the login, so check whether it is overloaded or has just stopped"
            }
            (Class::Slow, _) => {
                "the instance accepts logins, so find out why its queries are slow, or raise --query-timeout"
            }
            (Class::Rejected, _) => "correct the Secret",
            (Class::Privilege, _) => {
                "the package needs YSTREAM_CAPTURE granted to the operator's user and to any connectUser, and a \
                 switchover needs ALTER DATABASE"
            }
            (Class::PoolExhausted, _) => {
                "for the stream pool or the share pool, raise SHARED_POOL_SIZE (on older releases, SHARE_POOL_SIZE) \
                 with ALTER SYSTEM; STREAM_POOL_SIZE is only a limit within the share pool, and must be above 0"
            }
            (Class::Full, _) => "drop a service that is no longer used",
            _ => "",
        }
    }

    /// The message, followed by the fix where one is known.
    pub fn with_fix(&self) -> String {
        let user = self.user.as_deref().unwrap_or("<user>");
        match (self.fix(), &self.grants[..]) {
            ("", []) => self.message.clone(),
            (fix, []) => format!("{}; {}", self.message, fix.replace("<user>", user)),
            (_, [_] | [_, _]) => format!("{}; run: {}", self.message, grant_sql(&self.grants, user)),
            (_, [first, rest @ ..]) => format!(
                "{}; run: GRANT {first} TO {user}, and {} more grants, which doctor --sql and check --sql print",
                self.message,
                rest.len()
            ),
        }
    }
}

pub fn grant_sql(grants: &[String], user: &str) -> String {
    grants.iter().map(|grant| format!("GRANT {grant} TO {user}")).collect::<Vec<_>>().join("; ")
}

/// The first `YAS-` that five digits follow.
fn code_in(text: &str) -> Option<u32> {
    for after_prefix in text.split("YAS-").skip(1) {
        if let Some(digits) = after_prefix.get(..5)
            && digits.bytes().all(|byte| byte.is_ascii_digit())
        {
            return digits.parse().ok();
        }
    }
    None
}

fn classify(code: Option<u32>, text: &str) -> Class {
    let says = |words: &[&str]| words.iter().any(|word| text.contains(word));
    match code {
        None if says(&["can't open lib", "data source name not found", "driver's sqlallochandle"]) => Class::Driver,
        Some(509) => Class::Driver,
        None | Some(402 | 404..=409 | 413 | 8006 | 8010 | 8012 | 2094) => Class::NoAnswer,
        Some(2143 | 2193 | 2239 | 2245 | 2768) => Class::Rejected,
        Some(2078 | 6027 | 2482 | 2796 | 2050 | 6004 | 2415 | 2072 | 2405 | 2486 | 2727 | 2823 | 2826 | 2873) => {
            Class::Busy
        }
        Some(2731 | 2732 | 6010) => Class::Outdated,
        Some(2733) => Class::Exists,
        Some(2795) => Class::OtherNode,
        Some(2734) => Class::Full,
        Some(2020 | 2818 | 2843) => Class::BadStart,
        Some(2122..=2124) => Class::LogGone,
        Some(2752) => Class::Unparsable,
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
    fn the_manuals_codes_have_their_classes() {
        for (codes, class) in [
            (&[405, 409][..], Class::NoAnswer),
            (&[509], Class::Driver),
            (&[2072, 2405, 2486, 2727, 2823, 2826, 2873], Class::Busy),
            (&[2123, 2124], Class::LogGone),
            (&[2752], Class::Unparsable),
            (&[2768], Class::Rejected),
        ] {
            codes.iter().for_each(|code| assert_eq!(DbError::from_driver(*code, "text").class, class, "{code}"));
        }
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
