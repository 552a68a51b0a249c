//! A connection to the simulator, and a result that is being read. Nothing here has a timeout.

use std::net::{TcpStream, ToSocketAddrs};

use yasim_wire::{Link, Manner, Request, Response};

use crate::{
    diagnostic::{BAD_ADDRESS, CANNOT_CONNECT, CONNECTION_CLOSED, Diagnostic},
    settings::trusted_ca,
};

pub struct Session {
    link: Link,
    pub manner: Manner,
}

impl Session {
    pub fn open(address: &str) -> Result<Self, Diagnostic> {
        let failed = |why: &str| Diagnostic::unconnected(CANNOT_CONNECT, &format!("failed to connect: {why}"));
        let invalid = |error| Diagnostic::unconnected(BAD_ADDRESS, &format!("invalid address: {error}"));
        let addresses: Vec<_> = address.to_socket_addrs().map_err(invalid)?.collect();
        let link = TcpStream::connect(&*addresses).and_then(Link::new);
        let mut link = link.map_err(|error| failed(&error.to_string()))?;
        let Ok(Response::Greeting { ca, manner }) = link.ask(&Request::Hello) else {
            return Err(failed("connection refused"));
        };
        // It is the server that turns TLS on, and the client that chooses whether to verify.
        if let Some(ca) = ca
            && trusted_ca()?.is_some_and(|trusted| trusted.trim() != ca.trim())
        {
            return Err(failed("SSL certificate verify failed"));
        }
        Ok(Self { link, manner })
    }

    pub fn login(mut self, user: String, password: String) -> Result<Self, Diagnostic> {
        match self.ask(&Request::Login { user, password })? {
            Response::Error { code, text } => Err(Diagnostic::yas(code, &text, self.manner)),
            _ => Ok(self),
        }
    }

    pub fn execute(&mut self, sql: String, parameters: Vec<Option<String>>) -> Result<Cursor, Diagnostic> {
        match self.ask(&Request::Execute { sql, parameters })? {
            Response::Error { code, text } => Err(Diagnostic::in_statement(code, &text, self.manner)),
            Response::Rows { columns, cells } => Ok(Cursor { columns, cells, ..Cursor::default() }),
            _ => Ok(Cursor::default()),
        }
    }

    fn ask(&mut self, request: &Request) -> Result<Response, Diagnostic> {
        match self.link.ask(request) {
            Ok(Response::Crash) => std::process::abort(),
            Ok(response) => Ok(response),
            Err(_) => Err(Diagnostic::yas(CONNECTION_CLOSED, "the connection is closed", self.manner)),
        }
    }
}

#[derive(Default)]
pub struct Cursor {
    pub columns: Vec<String>,
    cells: Vec<Option<String>>,
    /// Counted from 1; 0 is before the first.
    row: usize,
    /// The column last read, and how many of its bytes have been handed out: `None` for all.
    progress: Option<(usize, Option<usize>)>,
}

/// What one `SQLGetData` has to hand out.
pub enum Piece<'a> {
    Null,
    /// All that remains of the value, whether or not it fits.
    Bytes(&'a [u8]),
    Exhausted,
}

impl Cursor {
    pub fn fetch(&mut self) -> bool {
        self.row += 1;
        self.progress = None;
        !self.columns.is_empty() && self.row * self.columns.len() <= self.cells.len()
    }

    pub fn column(&self, number: usize) -> Result<&str, Diagnostic> {
        let name = number.checked_sub(1).and_then(|index| self.columns.get(index));
        name.map(String::as_str).ok_or_else(|| Diagnostic::odbc("07009", "invalid descriptor index"))
    }

    /// Reads on in a column, for a buffer that takes `room` bytes.
    pub fn read(&mut self, column: usize, room: usize) -> Result<Piece<'_>, Diagnostic> {
        self.column(column)?;
        let index = self.row.checked_sub(1).map(|row| row * self.columns.len() + column - 1);
        let cell = index.and_then(|index| self.cells.get(index));
        let cell = cell.ok_or_else(|| Diagnostic::odbc("24000", "invalid cursor state"))?;
        let from = match self.progress {
            Some((last, None)) if last == column => return Ok(Piece::Exhausted),
            Some((last, Some(from))) if last == column => from,
            _ => 0,
        };
        let rest = cell.as_ref().map(|text| &text.as_bytes()[from..]);
        self.progress = Some((column, rest.filter(|rest| rest.len() > room).map(|_| from + room)));
        Ok(rest.map_or(Piece::Null, Piece::Bytes))
    }
}
