//! An ODBC driver for the simulator, with the gaps that the vendor documents for its own: ODBC 3
//! only, no timeouts, no wide functions, no `SQLMoreResults` and no `SQLDescribeParam`.
//!
//! It offers what reading rows as text takes: `SQLExecDirect`, `SQLFetch` and `SQLGetData`.
//!
//! # Safety
//!
//! Only a driver manager calls the functions of the `ffi` module. Each relies on what ODBC demands
//! of that caller: a handle is live, came from `SQLAllocHandle` for that kind, and is used by one
//! thread at a time; a pointer is null or valid for the length that comes with it.

mod cursor;
mod diagnostic;
#[allow(unsafe_code, non_snake_case)]
mod ffi;
mod settings;
