//! The database's errors. The codes are the vendor's; the texts are not.

use std::fmt;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The number in `YAS-nnnnn`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Code(pub u32);

impl Code {
    pub const UNSUPPORTED: Self = Self(4);
    pub const INVALID_VALUE: Self = Self(15);
    pub const NO_SUCH_PARAMETER: Self = Self(21);
    pub const NOT_IN_EDITION: Self = Self(38);
    pub const POOL_EXHAUSTED: Self = Self(103);
    pub const CANNOT_CONNECT: Self = Self(402);
    pub const CONNECTION_CLOSED: Self = Self(406);
    pub const NO_SUCH_USER: Self = Self(2010);
    pub const NO_SUCH_TABLE: Self = Self(2012);
    pub const NAME_IN_USE: Self = Self(2013);
    pub const SNAPSHOT_TOO_OLD: Self = Self(2020);
    pub const DUPLICATE_KEY: Self = Self(2030);
    pub const NOT_OPEN: Self = Self(2078);
    pub const ARCHIVING_OFF: Self = Self(2079);
    pub const SESSION_LOST: Self = Self(2094);
    pub const LOG_GONE: Self = Self(2122);
    pub const WRONG_PASSWORD: Self = Self(2143);
    pub const ACCOUNT_LOCKED: Self = Self(2193);
    pub const NO_PRIVILEGE: Self = Self(2213);
    pub const PASSWORD_EXPIRED: Self = Self(2239);
    pub const NO_CREATE_SESSION: Self = Self(2245);
    pub const LOGGING_EXISTS: Self = Self(2294);
    pub const SWITCHOVER_ON_PRIMARY: Self = Self(2402);
    pub const SWITCHOVER_LINK_DOWN: Self = Self(2406);
    pub const SWITCHOVER_NOT_MASTER: Self = Self(2412);
    pub const SWITCHOVER_UNDER_WAY: Self = Self(2415);
    pub const STANDBY_NOT_NORMAL: Self = Self(2452);
    pub const ARBITER_ON: Self = Self(2484);
    pub const STANDBY_UNREADABLE: Self = Self(2491);
    pub const BAD_DELETION_POLICY: Self = Self(2492);
    pub const TOO_MANY_USER_SESSIONS: Self = Self(2727);
    pub const INVALID_ARGUMENT: Self = Self(2730);
    pub const WRONG_STATUS: Self = Self(2731);
    pub const NO_SUCH_SERVICE: Self = Self(2732);
    pub const SERVICE_EXISTS: Self = Self(2733);
    pub const TOO_MANY: Self = Self(2734);
    pub const CHECK_FAILED: Self = Self(2736);
    pub const LOGGING_TOO_LATE: Self = Self(2751);
    pub const STARTED_ELSEWHERE: Self = Self(2795);
    pub const START_INSIDE_DDL: Self = Self(2818);
    pub const BOUND_ELSEWHERE: Self = Self(2829);
    pub const REDO_NOT_ARCHIVED: Self = Self(2843);
    pub const DROP_SYSTEM_SEQUENCE: Self = Self(2845);
    pub const ALTER_SYSTEM_SEQUENCE: Self = Self(2849);
    pub const GRANT_UNDER_SEPARATION: Self = Self(2859);
    pub const SYNTAX: Self = Self(4209);
    pub const INVALID_IDENTIFIER: Self = Self(4243);
    pub const WRONG_ARGUMENTS: Self = Self(4323);
    pub const NOT_READ_WRITE: Self = Self(6010);
    pub const READ_ONLY_AFTER_FAULT: Self = Self(6023);
    pub const CHANGING_ROLE: Self = Self(6027);

    /// The code that the package may raise in place of this one, with the cause in the text.
    pub(crate) fn generic(self) -> Self {
        match self {
            Self::NO_SUCH_USER => Self::INVALID_ARGUMENT,
            Self::POOL_EXHAUSTED
            | Self::SNAPSHOT_TOO_OLD
            | Self::ARCHIVING_OFF
            | Self::LOG_GONE
            | Self::NO_PRIVILEGE
            | Self::START_INSIDE_DDL
            | Self::NOT_READ_WRITE => Self::CHECK_FAILED,
            other => other,
        }
    }

    /// Whether it refuses a login for the state of its password or its account.
    pub fn rejects_login(self) -> bool {
        [Self::WRONG_PASSWORD, Self::ACCOUNT_LOCKED, Self::PASSWORD_EXPIRED].contains(&self)
    }

    pub fn error(self, text: impl Into<String>) -> Error {
        Error { code: self, text: text.into() }
    }

    /// An error with this code's usual text, for a fault that is given only a number.
    pub fn typical(self) -> Error {
        self.error(match self {
            Self::UNSUPPORTED => "the feature is not supported",
            Self::NOT_IN_EDITION => "the feature is not in this edition",
            Self::DROP_SYSTEM_SEQUENCE | Self::ALTER_SYSTEM_SEQUENCE => "the sequence belongs to an identity column",
            Self::GRANT_UNDER_SEPARATION => "an administrator's role cannot be granted under separation of duties",
            Self::POOL_EXHAUSTED => "no free memory in the stream pool",
            Self::CANNOT_CONNECT => "failed to connect",
            Self::CONNECTION_CLOSED => "the connection is closed",
            Self::NO_SUCH_TABLE => "table or view does not exist",
            Self::SNAPSHOT_TOO_OLD => "snapshot too old",
            Self::DUPLICATE_KEY => "a row with this key exists",
            Self::ARCHIVING_OFF => "archive log mode must be enabled",
            Self::SESSION_LOST => "the session has been killed or disconnected",
            Self::LOG_GONE => "an archive log that is needed does not exist",
            Self::WRONG_PASSWORD => "invalid username/password, login denied",
            Self::ACCOUNT_LOCKED => "the account is locked",
            Self::PASSWORD_EXPIRED => "the password has expired",
            Self::TOO_MANY_USER_SESSIONS => "the user has reached the limit of SESSIONS_PER_USER",
            Self::NO_PRIVILEGE => "insufficient privileges",
            Self::START_INSIDE_DDL => "the start scn is inside a DDL transaction",
            Self::REDO_NOT_ARCHIVED => "the redo was written with archiving off",
            Self::NOT_READ_WRITE => "the database is not in readwrite mode",
            Self::NOT_OPEN => "the database is not open",
            Self::LOGGING_EXISTS => "the table already has supplemental logging",
            Self::STANDBY_NOT_NORMAL => "the standby is not in a normal state",
            Self::STANDBY_UNREADABLE => "the standby cannot be read",
            Self::READ_ONLY_AFTER_FAULT => "the database is read-only after a fault",
            Self::CHANGING_ROLE => "the database is changing its role",
            _ => "the call failed",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub code: Code,
    pub text: String,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "YAS-{:05} {}", self.code.0, self.text)
    }
}

impl std::error::Error for Error {}

/// Fails with the code's usual text unless the condition holds.
pub(crate) fn require(condition: bool, code: Code) -> Result<()> {
    if condition { Ok(()) } else { Err(code.typical()) }
}
