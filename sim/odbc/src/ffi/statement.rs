//! The functions of a statement handle.

use std::collections::BTreeMap;

use super::{Connection, Handle, NO_DATA, Pointer, Return, SUCCESS, bytes_out, put, text_in, text_out, with};
use crate::{
    cursor::{Cursor, Piece},
    diagnostic::Diagnostic,
};

const C_CHAR: i16 = 1;
const C_SBIGINT: i16 = -25;
const VARCHAR: i16 = 12;
const COLUMN_SIZE: usize = 4096;
const NULLABLE: i16 = 1;
const NULL_DATA: isize = -1;
const NULL_TERMINATED: isize = -3;
const PARAM_INPUT: i16 = 1;
const ATTR_PARAMSET_SIZE: i32 = 22;
const CLOSE: u16 = 0;
const RESET_PARAMS: u16 = 3;
const DESC_CONCISE_TYPE: u16 = 2;
const DESC_DISPLAY_SIZE: u16 = 6;
const DESC_NAME: u16 = 1011;
const DESC_OCTET_LENGTH: u16 = 1013;

pub struct Statement {
    /// ODBC frees a statement before its connection.
    connection: *mut Handle<Connection>,
    parameters: BTreeMap<u16, Binding>,
    cursor: Cursor,
}

impl Statement {
    pub(super) fn new(connection: *mut Handle<Connection>) -> Self {
        Self { connection, parameters: BTreeMap::new(), cursor: Cursor::default() }
    }

    /// Lets go of the result without closing it.
    fn abandon_cursor(&mut self) -> Option<&mut Connection> {
        // SAFETY: a statement does not outlive its connection.
        let connection = &mut unsafe { self.connection.as_mut() }?.inner;
        connection.cursor_left_open |= std::mem::take(&mut self.cursor).needs_closing();
        Some(connection)
    }
}

impl Drop for Statement {
    fn drop(&mut self) {
        self.abandon_cursor();
    }
}

/// The application's buffers for one parameter, which ODBC has it keep valid until they are reset.
struct Binding {
    c_type: i16,
    value: Pointer,
    indicator: *const isize,
}

impl Binding {
    unsafe fn read(&self) -> Option<String> {
        unsafe {
            match self.indicator.as_ref().copied().unwrap_or(NULL_TERMINATED) {
                NULL_DATA => None,
                _ if self.c_type == C_SBIGINT => self.value.cast::<i64>().as_ref().map(i64::to_string),
                length => Some(text_in(self.value.cast(), length)),
            }
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn SQLBindParameter(
    handle: Pointer,
    number: u16,
    direction: i16,
    c_type: i16,
    _sql_type: i16,
    _size: usize,
    _digits: i16,
    value: Pointer,
    _capacity: isize,
    indicator: *mut isize,
) -> Return {
    let bind = |statement: &mut Statement| {
        if direction != PARAM_INPUT || ![C_CHAR, C_SBIGINT].contains(&c_type) {
            return Err(Diagnostic::unsupported());
        }
        statement.parameters.insert(number, Binding { c_type, value, indicator });
        Ok(SUCCESS)
    };
    unsafe { with(handle, bind) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn SQLExecDirect(handle: Pointer, sql: *const u8, length: i32) -> Return {
    unsafe {
        with(handle, |statement: &mut Statement| {
            let parameters = statement.parameters.values().map(|binding| binding.read()).collect();
            let session = match statement.abandon_cursor() {
                Some(Connection { cursor_left_open: true, .. }) => {
                    return Err(Diagnostic::odbc("24000", "SQLCloseCursor was not called after a fetch"));
                }
                Some(Connection { session: Some(session), .. }) => session,
                _ => return Err(Diagnostic::odbc("08003", "connection not open")),
            };
            let table = session.execute(text_in(sql, length as isize), parameters);
            statement.cursor = table.map_err(|refusal| Diagnostic::in_statement(refusal, session.manner))?.into();
            Ok(SUCCESS)
        })
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn SQLNumResultCols(handle: Pointer, count: *mut i16) -> Return {
    unsafe {
        with(handle, |statement: &mut Statement| {
            put(count, statement.cursor.columns.len() as i16);
            Ok(SUCCESS)
        })
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn SQLRowCount(_handle: Pointer, count: *mut isize) -> Return {
    unsafe { put(count, -1) };
    SUCCESS
}

#[unsafe(no_mangle)]
unsafe extern "C" fn SQLDescribeCol(
    handle: Pointer,
    column: u16,
    name: *mut u8,
    capacity: i16,
    length: *mut i16,
    sql_type: *mut i16,
    size: *mut usize,
    digits: *mut i16,
    nullable: *mut i16,
) -> Return {
    unsafe {
        with(handle, |statement: &mut Statement| {
            put(sql_type, VARCHAR);
            put(size, COLUMN_SIZE);
            put(digits, 0);
            put(nullable, NULLABLE);
            Ok(text_out(statement.cursor.column(column.into())?, name, capacity, length))
        })
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn SQLColAttribute(
    handle: Pointer,
    column: u16,
    field: u16,
    text: Pointer,
    capacity: i16,
    length: *mut i16,
    number: *mut isize,
) -> Return {
    unsafe {
        with(handle, |statement: &mut Statement| {
            let name = statement.cursor.column(column.into())?;
            match field {
                DESC_NAME => return Ok(text_out(name, text.cast(), capacity, length)),
                DESC_CONCISE_TYPE => put(number, VARCHAR.into()),
                DESC_DISPLAY_SIZE | DESC_OCTET_LENGTH => put(number, COLUMN_SIZE as isize),
                _ => return Err(Diagnostic::unsupported()),
            }
            Ok(SUCCESS)
        })
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn SQLFetch(handle: Pointer) -> Return {
    let fetch = |statement: &mut Statement| Ok(if statement.cursor.fetch() { SUCCESS } else { NO_DATA });
    unsafe { with(handle, fetch) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn SQLGetData(
    handle: Pointer,
    column: u16,
    c_type: i16,
    buffer: Pointer,
    capacity: isize,
    indicator: *mut isize,
) -> Return {
    unsafe {
        with(handle, |statement: &mut Statement| {
            if c_type != C_CHAR {
                return Err(Diagnostic::unsupported());
            }
            match statement.cursor.read(column.into(), capacity.max(1) as usize - 1)? {
                Piece::Exhausted => Ok(NO_DATA),
                Piece::Null if indicator.is_null() => Err(Diagnostic::odbc("22002", "indicator required")),
                Piece::Null => {
                    put(indicator, NULL_DATA);
                    Ok(SUCCESS)
                }
                Piece::Bytes(bytes) => {
                    put(indicator, bytes.len() as isize);
                    Ok(bytes_out(bytes, buffer.cast(), capacity))
                }
            }
        })
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn SQLFreeStmt(handle: Pointer, option: u16) -> Return {
    let free = |statement: &mut Statement| {
        match option {
            CLOSE => statement.cursor = Cursor::default(),
            RESET_PARAMS => statement.parameters.clear(),
            _ => {}
        }
        Ok(SUCCESS)
    };
    unsafe { with(handle, free) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn SQLCloseCursor(handle: Pointer) -> Return {
    let close = |statement: &mut Statement| {
        statement.cursor = Cursor::default();
        Ok(SUCCESS)
    };
    unsafe { with(handle, close) }
}

/// The query timeout is among what this refuses.
#[unsafe(no_mangle)]
unsafe extern "C" fn SQLSetStmtAttr(handle: Pointer, attribute: i32, value: Pointer, _: i32) -> Return {
    let set = |_: &mut Statement| match (attribute, value.addr()) {
        (ATTR_PARAMSET_SIZE, 1) => Ok(SUCCESS),
        _ => Err(Diagnostic::unsupported()),
    };
    unsafe { with(handle, set) }
}
