//! The functions of a connection handle.

use yasim_wire::{Refusal, Session};

use super::{Pointer, Return, bytes_out, misuse, text_in, with};
use crate::result::Rows;

const AUTOCOMMIT: i32 = 3;
const MAX_CHARSET_RATIO: i32 = 12;
const MAX_NCHARSET_RATIO: i32 = 17;
const LIBRARY_NOT_LOADED: u32 = 509;

pub struct Connection {
    utf8: bool,
    autocommit: bool,
    session: Option<Session>,
}

impl Connection {
    pub fn new(utf8: bool) -> Self {
        Self { utf8, autocommit: false, session: None }
    }

    pub fn execute(&mut self, sql: String) -> Result<Rows, Refusal> {
        let session = self.session.as_mut().ok_or_else(|| misuse("the connection is not open"))?;
        if !self.autocommit && !sql.trim_start().to_ascii_uppercase().starts_with("SELECT") {
            return Err(misuse("the simulator has no transactions, so a change needs autocommit"));
        }
        Ok(Rows::new(session.execute(sql, Vec::new())?, session.manner.integers_as_number))
    }
}

/// The vendor's library loads OpenSSL by these names. Few machines have them, so a test has to ask for this.
fn load_openssl() -> Result<(), Refusal> {
    for name in ["libcrypto.so", "libssl.so"].into_iter().filter(|_| std::env::var_os("YASIM_OPENSSL").is_some()) {
        // SAFETY: OpenSSL may be loaded at any time. It is never unloaded.
        let library = unsafe { libloading::Library::new(name) };
        std::mem::forget(library.map_err(|error| Refusal::new(LIBRARY_NOT_LOADED, error.to_string()))?);
    }
    Ok(())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn yacConnect(
    handle: Pointer,
    url: *const u8,
    url_length: i16,
    user: *const u8,
    user_length: i16,
    password: *const u8,
    password_length: i16,
) -> Return {
    unsafe {
        with(handle, |connection: &mut Connection| {
            if !connection.utf8 {
                return Err(misuse("the simulator has no character set but UTF8"));
            }
            load_openssl()?;
            let mut session = Session::open(&text_in(url, url_length.into()))?;
            session.login(text_in(user, user_length.into()), text_in(password, password_length.into()))?;
            connection.session = Some(session);
            Ok(())
        })
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn yacDisconnect(handle: Pointer) {
    if let Some(connection) = unsafe { handle.cast::<Connection>().as_mut() } {
        connection.session = None;
    }
}

/// The login timeout is a reserved parameter, so like the other attributes it changes nothing.
#[unsafe(no_mangle)]
unsafe extern "C" fn yacSetConnAttr(handle: Pointer, attribute: i32, value: Pointer, _length: i32) -> Return {
    unsafe {
        with(handle, |connection: &mut Connection| {
            if attribute == AUTOCOMMIT {
                connection.autocommit = value.cast::<u8>().as_ref().is_some_and(|on| *on != 0);
            }
            Ok(())
        })
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn yacGetConnAttr(
    handle: Pointer,
    attribute: i32,
    value: Pointer,
    capacity: i32,
    length: *mut i32,
) -> Return {
    unsafe {
        with(handle, |connection: &mut Connection| {
            let number: u32 = match attribute {
                AUTOCOMMIT => connection.autocommit.into(),
                MAX_CHARSET_RATIO | MAX_NCHARSET_RATIO => 1,
                _ => return Err(misuse("the simulator has no such attribute")),
            };
            bytes_out(&number.to_ne_bytes(), value, capacity, length)
        })
    }
}
