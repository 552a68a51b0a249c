//! The functions of a connection handle.

use yasim_wire::{Refusal, Session, UNSUPPORTED};

use super::{Pointer, Return, SUCCESS, put, text_in, text_out, with};
use crate::{diagnostic::Diagnostic, settings::Settings};

const ATTR_AUTOCOMMIT: i32 = 102;
const DBMS_NAME: u16 = 17;
const CURSOR_COMMIT_BEHAVIOR: u16 = 23;
const CURSOR_ROLLBACK_BEHAVIOR: u16 = 24;
const DRIVER_ODBC_VER: u16 = 77;
const CB_PRESERVE: u16 = 2;

pub struct Connection {
    wrong_version: bool,
    pub session: Option<Session>,
    /// A statement was freed, or used again, while its cursor was open.
    pub cursor_left_open: bool,
}

impl Connection {
    pub fn new(wrong_version: bool) -> Self {
        Self { wrong_version, session: None, cursor_left_open: false }
    }

    fn open(&self, settings: &Settings) -> Result<Session, Diagnostic> {
        if self.wrong_version {
            return Err(Diagnostic::odbc("HY024", "SQL_ATTR_ODBC_VERSION must be SQL_OV_ODBC3"));
        }
        let session = Session::open(&settings.address()?).map_err(Diagnostic::unconnected)?;
        if session.manner.odbc_refused {
            return Err(Diagnostic::yas(Refusal::new(UNSUPPORTED, "the feature is not supported"), session.manner));
        }
        Ok(session)
    }

    fn login(&mut self, mut session: Session, user: String, password: String) -> Result<(), Diagnostic> {
        session.login(user, password).map_err(|refusal| Diagnostic::yas(refusal, session.manner))?;
        self.session = Some(session);
        Ok(())
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn SQLConnect(
    handle: Pointer,
    source: *const u8,
    source_length: i16,
    user: *const u8,
    user_length: i16,
    password: *const u8,
    password_length: i16,
) -> Return {
    unsafe {
        let settings = Settings::of_data_source(&text_in(source, source_length.into()));
        let user = text_in(user, user_length.into());
        let password = text_in(password, password_length.into());
        with(handle, |connection: &mut Connection| {
            connection.login(connection.open(&settings)?, user, password)?;
            Ok(SUCCESS)
        })
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn SQLDriverConnect(
    handle: Pointer,
    _window: Pointer,
    text: *const u8,
    length: i16,
    completed: *mut u8,
    capacity: i16,
    completed_length: *mut i16,
    _completion: u16,
) -> Return {
    unsafe {
        let text = text_in(text, length.into());
        with(handle, |connection: &mut Connection| {
            let session = connection.open(&Settings::of_connection_string(&text, true))?;
            // Only now is it known whether braces quote a password.
            let settings = Settings::of_connection_string(&text, session.manner.password_braces);
            let value = |key| settings.get(key).unwrap_or_default().to_owned();
            connection.login(session, value("UID"), value("PWD"))?;
            Ok(text_out(&text, completed, capacity, completed_length))
        })
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn SQLDisconnect(handle: Pointer) -> Return {
    let close = |connection: &mut Connection| {
        connection.session = None;
        Ok(SUCCESS)
    };
    unsafe { with(handle, close) }
}

/// Every statement commits by itself, so there is never a transaction to end.
#[unsafe(no_mangle)]
extern "C" fn SQLEndTran(_kind: i16, _handle: Pointer, _completion: i16) -> Return {
    SUCCESS
}

/// Login and connection timeouts are among what this refuses.
#[unsafe(no_mangle)]
unsafe extern "C" fn SQLSetConnectAttr(handle: Pointer, attribute: i32, _: Pointer, _: i32) -> Return {
    let set = |_: &mut Connection| match attribute {
        ATTR_AUTOCOMMIT => Ok(SUCCESS),
        _ => Err(Diagnostic::unsupported()),
    };
    unsafe { with(handle, set) }
}

/// `SQL_ATTR_CONNECTION_DEAD` is among what this refuses.
#[unsafe(no_mangle)]
unsafe extern "C" fn SQLGetConnectAttr(handle: Pointer, attribute: i32, value: Pointer, _: i32, _: *mut i32) -> Return {
    unsafe {
        with(handle, |_: &mut Connection| match attribute {
            ATTR_AUTOCOMMIT => {
                put(value.cast(), 1_u32);
                Ok(SUCCESS)
            }
            _ => Err(Diagnostic::unsupported()),
        })
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn SQLGetInfo(handle: Pointer, info: u16, value: Pointer, capacity: i16, length: *mut i16) -> Return {
    unsafe {
        with(handle, |_: &mut Connection| match info {
            DBMS_NAME => Ok(text_out("yasim", value.cast(), capacity, length)),
            DRIVER_ODBC_VER => Ok(text_out("03.00", value.cast(), capacity, length)),
            CURSOR_COMMIT_BEHAVIOR | CURSOR_ROLLBACK_BEHAVIOR => {
                put(value.cast(), CB_PRESERVE);
                Ok(SUCCESS)
            }
            _ => Err(Diagnostic::unsupported()),
        })
    }
}

#[cfg(test)]
mod tests {
    use std::ptr::{null, null_mut, without_provenance_mut};

    use super::{super::*, SQLConnect};

    #[test]
    fn an_application_that_asks_for_odbc_3_80_cannot_connect() {
        let (mut environment, mut connection) = (null_mut(), null_mut());
        let (mut state, version) = ([0; 6], without_provenance_mut(380));
        // SAFETY: each handle is used as the kind that it was allocated as, and freed once.
        unsafe {
            SQLAllocHandle(HANDLE_ENV, null_mut(), &mut environment);
            assert_eq!(SQLSetEnvAttr(environment, ATTR_ODBC_VERSION, version, 0), ERROR);
            SQLAllocHandle(HANDLE_DBC, environment, &mut connection);
            assert_eq!(SQLConnect(connection, null(), 0, null(), 0, null(), 0), ERROR);
            SQLGetDiagRec(HANDLE_DBC, connection, 1, state.as_mut_ptr(), null_mut(), null_mut(), 0, null_mut());
            SQLFreeHandle(HANDLE_DBC, connection);
            SQLFreeHandle(HANDLE_ENV, environment);
        }
        assert_eq!(&state, b"HY024\0");
    }
}
