//! The functions of a statement handle. Columns are counted from 0.

use std::collections::BTreeMap;

use super::{Connection, Pointer, Return, bytes_out, misuse, put, text_in, with};
use crate::result::Rows;

const NULL_DATA: i32 = -1;
const ROWS_AFFECTED: i32 = 103;

const NAME: i32 = 1;
const SIZE: i32 = 2;
const TYPE: i32 = 3;
const PRECISION: i32 = 4;
const SCALE: i32 = 5;
const NULLABLE: i32 = 6;
const CHAR_SIZE: i32 = 7;

pub struct Statement {
    /// A statement is freed before its connection.
    connection: Pointer,
    rows: Rows,
    /// The application's buffer for each column, its capacity, and where the length goes.
    bound: BTreeMap<usize, (Pointer, i32, *mut i32)>,
}

impl Statement {
    pub fn new(connection: Pointer) -> Self {
        Self { connection, rows: Rows::default(), bound: BTreeMap::new() }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn yacDirectExecute(handle: Pointer, sql: *const u8, length: i32) -> Return {
    unsafe {
        with(handle, |statement: &mut Statement| {
            *statement = Statement::new(statement.connection);
            statement.rows = (*statement.connection.cast::<Connection>()).execute(text_in(sql, length))?;
            Ok(())
        })
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn yacGetStmtAttr(
    handle: Pointer,
    attribute: i32,
    value: Pointer,
    capacity: i32,
    length: *mut i32,
) -> Return {
    unsafe {
        with(handle, |_: &mut Statement| match attribute {
            ROWS_AFFECTED => bytes_out(&0_u64.to_ne_bytes(), value, capacity, length),
            _ => Err(misuse("the simulator has no such attribute")),
        })
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn yacNumResultCols(handle: Pointer, count: *mut i16) -> Return {
    unsafe {
        with(handle, |statement: &mut Statement| {
            put(count, statement.rows.width() as i16);
            Ok(())
        })
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn yacColAttribute(
    handle: Pointer,
    column: u16,
    attribute: i32,
    value: Pointer,
    capacity: i32,
    length: *mut i32,
) -> Return {
    let describe = |Statement { rows, .. }: &mut Statement| {
        let column = usize::from(column);
        let name = rows.name(column).ok_or_else(|| misuse("no such column"))?;
        let bytes = match attribute {
            // The name of an expression is its text, which may be long.
            NAME => name[..name.floor_char_boundary(64)].into(),
            SIZE | CHAR_SIZE => (rows.size(column) as u32).to_ne_bytes().into(),
            TYPE => vec![rows.kind(column)],
            PRECISION => vec![38],
            SCALE => vec![0],
            NULLABLE => vec![1],
            _ => return Err(misuse("no such attribute")),
        };
        unsafe { bytes_out(&bytes, value, capacity, length) }
    };
    unsafe { with(handle, describe) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn yacBindColumn(
    handle: Pointer,
    column: u16,
    kind: u32,
    buffer: Pointer,
    capacity: i32,
    indicator: *mut i32,
) -> Return {
    let bind = |statement: &mut Statement| {
        if !statement.rows.fits(column.into(), kind) {
            return Err(misuse("no such column, or not of this type"));
        }
        statement.bound.insert(column.into(), (buffer, capacity, indicator));
        Ok(())
    };
    unsafe { with(handle, bind) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn yacFetch(handle: Pointer, count: *mut u32) -> Return {
    unsafe {
        with(handle, |Statement { rows, bound, .. }: &mut Statement| {
            let fetched = rows.advance();
            put(count, fetched.into());
            for (&column, &(buffer, capacity, indicator)) in bound.iter().filter(|_| fetched) {
                match rows.bytes(column) {
                    Some(bytes) => bytes_out(&bytes, buffer, capacity, indicator)?,
                    None => put(indicator, NULL_DATA),
                }
            }
            Ok(())
        })
    }
}
