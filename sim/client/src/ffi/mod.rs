//! The C interface: handles, diagnostics, and the passing of values. See the crate's safety note.

mod connection;
mod statement;

use std::{
    cell::RefCell,
    ffi::{CStr, c_void},
};

use connection::Connection;
use statement::Statement;
use yasim_wire::Refusal;

type Pointer = *mut c_void;
type Return = i32;

const SUCCESS: Return = 0;
const ERROR: Return = -1;

const HANDLE_ENV: i32 = 1;
const HANDLE_DBC: i32 = 2;
const HANDLE_STMT: i32 = 3;

/// The simulator's own choice of code for a call that the C API does not allow.
const MISUSE: u32 = 8000;

thread_local! {
    /// `yacGetDiagRec` takes no handle.
    static LAST_ERROR: RefCell<Option<Refusal>> = const { RefCell::new(None) };
}

struct Environment {
    utf8: bool,
}

fn misuse(text: &str) -> Refusal {
    Refusal::new(MISUSE, text)
}

fn conclude(result: Result<(), Refusal>) -> Return {
    let code = if result.is_ok() { SUCCESS } else { ERROR };
    LAST_ERROR.set(result.err());
    code
}

/// Runs one function on a handle of kind `T`.
unsafe fn with<T>(handle: Pointer, run: impl FnOnce(&mut T) -> Result<(), Refusal>) -> Return {
    // SAFETY: the caller names the kind that the handle was allocated as.
    conclude(unsafe { handle.cast::<T>().as_mut() }.ok_or_else(|| misuse("the handle is null")).and_then(run))
}

/// Reads an argument. A negative length means that it ends at a zero byte.
unsafe fn text_in(text: *const u8, length: i32) -> String {
    // SAFETY: the pointer is valid for its length, or up to its zero.
    let bytes = match usize::try_from(length) {
        _ if text.is_null() => &[],
        Ok(length) => unsafe { std::slice::from_raw_parts(text, length) },
        Err(_) => unsafe { CStr::from_ptr(text.cast()) }.to_bytes(),
    };
    String::from_utf8_lossy(bytes).into_owned()
}

/// Writes a value and its length, or fails if the buffer is too small.
unsafe fn bytes_out(bytes: &[u8], buffer: Pointer, capacity: i32, length: *mut i32) -> Result<(), Refusal> {
    if buffer.is_null() || bytes.len() > usize::try_from(capacity).unwrap_or(0) {
        return Err(misuse("the buffer is too small"));
    }
    // SAFETY: the bytes fit, and `length` is null or valid.
    unsafe {
        buffer.cast::<u8>().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
        put(length, bytes.len() as i32);
    }
    Ok(())
}

unsafe fn put<T>(target: *mut T, value: T) {
    if !target.is_null() {
        // SAFETY: not null, and so valid.
        unsafe { target.write_unaligned(value) }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn yacAllocHandle(kind: i32, parent: Pointer, out: *mut Pointer) -> Return {
    fn allocate<T>(inner: T) -> Pointer {
        Box::into_raw(Box::new(inner)).cast()
    }
    unsafe {
        let handle = match (kind, parent.is_null()) {
            (HANDLE_ENV, _) => allocate(Environment { utf8: false }),
            (HANDLE_DBC, false) => allocate(Connection::new((*parent.cast::<Environment>()).utf8)),
            (HANDLE_STMT, false) => allocate(Statement::new(parent)),
            _ => return conclude(Err(misuse("no such kind of handle, or no parent"))),
        };
        put(out, handle);
    }
    SUCCESS
}

#[unsafe(no_mangle)]
unsafe extern "C" fn yacFreeHandle(kind: i32, handle: Pointer) -> Return {
    unsafe {
        match (kind, handle.is_null()) {
            (HANDLE_ENV, false) => drop(Box::<Environment>::from_raw(handle.cast())),
            (HANDLE_DBC, false) => drop(Box::<Connection>::from_raw(handle.cast())),
            (HANDLE_STMT, false) => drop(Box::<Statement>::from_raw(handle.cast())),
            _ => return conclude(Err(misuse("no such handle"))),
        }
    }
    SUCCESS
}

#[unsafe(no_mangle)]
unsafe extern "C" fn yacSetEnvAttr(handle: Pointer, attribute: i32, value: Pointer, _length: i32) -> Return {
    const CHARSET_CODE: i32 = 62;
    const UTF8: i32 = 2;
    unsafe {
        with(handle, |environment: &mut Environment| {
            if attribute == CHARSET_CODE {
                environment.utf8 = value.cast::<i32>().as_ref() == Some(&UTF8);
            }
            Ok(())
        })
    }
}

/// The code has an argument of its own, and is not in the text.
#[unsafe(no_mangle)]
unsafe extern "C" fn yacGetDiagRec(
    code: *mut i32,
    text: Pointer,
    capacity: i32,
    length: *mut i32,
    _state: Pointer,
    _state_capacity: i32,
    _position: Pointer,
) -> Return {
    let Some(error) = LAST_ERROR.with_borrow(Clone::clone) else { return ERROR };
    let fitting = &error.text[..error.text.floor_char_boundary(capacity.max(0) as usize)];
    unsafe {
        put(code, error.code as i32);
        bytes_out(fitting.as_bytes(), text, capacity, length).map_or(ERROR, |()| SUCCESS)
    }
}

/// In the C calling convention the caller removes the arguments, so these need name none.
macro_rules! unsupported {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> Return {
            conclude(Err(misuse(concat!("the simulator has no ", stringify!($name)))))
        }
    )*};
}

unsupported! {
    yacGetEnvAttr yacCommit yacRollback yacPrepare yacExecute yacBindParameter yacBindParameterByName yacNumParams
    yacLobDescAlloc2 yacLobDescFree2 yacLobGetChunkSize yacLobGetLength yacLobFreeTemporary yacLobIsTemporary
    yacLobTrim yacLobCreateTemporary2 yacLobWriteAppend yacLobWrite2 yacLobRead2
}
