//! The C interface: handles, diagnostics, and the passing of values. See the crate's safety note.

mod connection;
mod statement;

use std::ffi::{CStr, c_void};

use crate::diagnostic::Diagnostic;
use connection::Connection;
use statement::Statement;

type Pointer = *mut c_void;
type Return = i16;

const SUCCESS: Return = 0;
const SUCCESS_WITH_INFO: Return = 1;
const NO_DATA: Return = 100;
const ERROR: Return = -1;
const INVALID_HANDLE: Return = -2;

const HANDLE_ENV: i16 = 1;
const HANDLE_DBC: i16 = 2;
const HANDLE_STMT: i16 = 3;

const ATTR_ODBC_VERSION: i32 = 200;
const OV_ODBC3: usize = 3;
const DIAG_NUMBER: i16 = 2;

#[derive(Default)]
struct Environment {
    /// A driver manager shrugs off a refused version, so connecting has to fail as well.
    wrong_version: bool,
}

/// What a handle points at. The diagnostic comes first, so that it is found without knowing `T`.
#[repr(C)]
struct Handle<T> {
    diagnostic: Option<Diagnostic>,
    inner: T,
}

fn allocate<T>(inner: T) -> Pointer {
    Box::into_raw(Box::new(Handle { diagnostic: None, inner })).cast()
}

/// Runs one ODBC function on a handle of kind `T`, and keeps its error for `SQLGetDiagRec`.
unsafe fn with<T>(handle: Pointer, run: impl FnOnce(&mut T) -> Result<Return, Diagnostic>) -> Return {
    // SAFETY: the caller names the kind that the handle was allocated as.
    let Some(handle) = (unsafe { handle.cast::<Handle<T>>().as_mut() }) else {
        return INVALID_HANDLE;
    };
    let result = run(&mut handle.inner);
    handle.diagnostic = match &result {
        Ok(SUCCESS_WITH_INFO) => Some(Diagnostic::odbc("01004", "string data, right truncated")),
        Ok(_) => None,
        Err(diagnostic) => Some(diagnostic.clone()),
    };
    result.unwrap_or(ERROR)
}

/// Reads an argument. A negative length means that it ends at a zero byte.
unsafe fn text_in(text: *const u8, length: isize) -> String {
    if text.is_null() {
        return String::new();
    }
    // SAFETY: not null, and so valid for its length or up to its zero.
    let bytes = unsafe {
        match usize::try_from(length) {
            Ok(length) => std::slice::from_raw_parts(text, length),
            Err(_) => CStr::from_ptr(text.cast()).to_bytes(),
        }
    };
    String::from_utf8_lossy(bytes).into_owned()
}

/// Writes as much as fits, then a zero byte.
unsafe fn bytes_out(bytes: &[u8], buffer: *mut u8, capacity: isize) -> Return {
    if buffer.is_null() {
        return SUCCESS;
    }
    let Ok(room) = usize::try_from(capacity.saturating_sub(1)) else {
        return SUCCESS_WITH_INFO;
    };
    let count = bytes.len().min(room);
    // SAFETY: `count + 1` is at most the buffer's capacity.
    unsafe {
        buffer.copy_from_nonoverlapping(bytes.as_ptr(), count);
        buffer.add(count).write(0);
    }
    if count < bytes.len() { SUCCESS_WITH_INFO } else { SUCCESS }
}

/// Writes a text and its full length.
unsafe fn text_out(text: &str, buffer: *mut u8, capacity: i16, length: *mut i16) -> Return {
    // SAFETY: both pointers are null or valid.
    unsafe {
        put(length, text.len().try_into().unwrap_or(i16::MAX));
        bytes_out(text.as_bytes(), buffer, capacity.into())
    }
}

unsafe fn put<T>(target: *mut T, value: T) {
    if !target.is_null() {
        // SAFETY: not null, and so valid.
        unsafe { target.write_unaligned(value) }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn SQLAllocHandle(kind: i16, parent: Pointer, out: *mut Pointer) -> Return {
    unsafe {
        match kind {
            HANDLE_ENV => put(out, allocate(Environment::default())),
            HANDLE_DBC => {
                return with(parent, |environment: &mut Environment| {
                    put(out, allocate(Connection::new(environment.wrong_version)));
                    Ok(SUCCESS)
                });
            }
            HANDLE_STMT => put(out, allocate(Statement::new(parent.cast()))),
            _ => return ERROR,
        }
    }
    SUCCESS
}

#[unsafe(no_mangle)]
unsafe extern "C" fn SQLFreeHandle(kind: i16, handle: Pointer) -> Return {
    unsafe {
        match kind {
            _ if handle.is_null() => return INVALID_HANDLE,
            HANDLE_ENV => drop(Box::<Handle<Environment>>::from_raw(handle.cast())),
            HANDLE_DBC => drop(Box::<Handle<Connection>>::from_raw(handle.cast())),
            HANDLE_STMT => drop(Box::<Handle<Statement>>::from_raw(handle.cast())),
            _ => return ERROR,
        }
    }
    SUCCESS
}

#[unsafe(no_mangle)]
unsafe extern "C" fn SQLSetEnvAttr(handle: Pointer, attribute: i32, value: Pointer, _: i32) -> Return {
    let set = |environment: &mut Environment| match attribute {
        ATTR_ODBC_VERSION if value.addr() == OV_ODBC3 => Ok(SUCCESS),
        ATTR_ODBC_VERSION => {
            environment.wrong_version = true;
            Err(Diagnostic::unsupported())
        }
        _ => Err(Diagnostic::unsupported()),
    };
    unsafe { with(handle, set) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn SQLGetDiagRec(
    _kind: i16,
    handle: Pointer,
    record: i16,
    state: *mut u8,
    native: *mut i32,
    text: *mut u8,
    capacity: i16,
    length: *mut i16,
) -> Return {
    unsafe {
        match handle.cast::<Option<Diagnostic>>().as_ref() {
            None => INVALID_HANDLE,
            Some(Some(diagnostic)) if record == 1 => {
                bytes_out(diagnostic.state.as_bytes(), state, 6);
                put(native, diagnostic.native);
                text_out(&diagnostic.text, text, capacity, length)
            }
            Some(_) => NO_DATA,
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn SQLGetDiagField(
    _kind: i16,
    handle: Pointer,
    _record: i16,
    field: i16,
    value: Pointer,
    _capacity: i16,
    _length: *mut i16,
) -> Return {
    unsafe {
        match handle.cast::<Option<Diagnostic>>().as_ref() {
            None => INVALID_HANDLE,
            Some(diagnostic) if field == DIAG_NUMBER => {
                put(value.cast(), i32::from(diagnostic.is_some()));
                SUCCESS
            }
            Some(_) => ERROR,
        }
    }
}
