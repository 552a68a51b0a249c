//! The protocol between the simulator and those who connect to it: one request, then one response.
//! It is the simulator's own, and has nothing of YashanDB's.

mod frame;
mod session;

use std::{
    io::{self, BufReader},
    net::TcpStream,
};

use frame::{Field, malformed};
pub use session::{BAD_ADDRESS, CONNECTION_CLOSED, Refusal, Session, UNSUPPORTED};

#[derive(Clone, PartialEq, Eq)]
pub enum Request {
    /// Opens a SQL connection.
    Hello,
    Login {
        user: String,
        password: String,
    },
    Execute {
        sql: String,
        parameters: Vec<Option<String>>,
    },
    /// For `yasim ctl` and `yasim client`, which share richer types with the server.
    Json(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Response {
    Greeting {
        /// What a client that verifies the server must trust.
        ca: Option<String>,
        manner: Manner,
    },
    Done,
    Rows(Table),
    Error {
        code: u32,
        text: String,
    },
    /// Tells the driver to take its process down.
    Crash,
    Json(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Table {
    pub columns: Vec<Column>,
    /// Row by row.
    pub cells: Vec<Option<String>>,
    /// The C client makes each cell that contains this text invalid UTF-8.
    pub garbled: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Column {
    pub name: String,
    pub integer: bool,
}

/// The readings that concern the driver. The server hands them over, so that one flag sets them all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Manner {
    pub native_code: bool,
    pub error_position: bool,
    pub specific_sqlstate: bool,
    pub password_braces: bool,
    pub integers_as_number: bool,
    pub odbc_refused: bool,
}

pub struct Link(BufReader<TcpStream>);

impl Link {
    pub fn new(stream: TcpStream) -> io::Result<Self> {
        stream.set_nodelay(true)?;
        Ok(Self(BufReader::new(stream)))
    }

    pub fn stream(&self) -> &TcpStream {
        self.0.get_ref()
    }

    pub fn ask(&mut self, request: &Request) -> io::Result<Response> {
        self.send(request)?;
        let mut fields = Fields(frame::read(&mut self.0)?.into_iter());
        Ok(match &*fields.text()? {
            "greeting" => Response::Greeting {
                ca: fields.0.next().flatten(),
                manner: Manner {
                    native_code: fields.flag(),
                    error_position: fields.flag(),
                    specific_sqlstate: fields.flag(),
                    password_braces: fields.flag(),
                    integers_as_number: fields.flag(),
                    odbc_refused: fields.flag(),
                },
            },
            "done" => Response::Done,
            "rows" => Response::Rows(Table {
                garbled: Some(fields.text()?).filter(|text| !text.is_empty()),
                columns: (0..fields.number()?).map(|_| fields.column()).collect::<Result<_, _>>()?,
                cells: fields.0.collect(),
            }),
            "error" => Response::Error { code: fields.number()?, text: fields.text()? },
            "crash" => Response::Crash,
            "json" => Response::Json(fields.text()?),
            _ => return Err(malformed()),
        })
    }

    /// Sends a request without waiting for its response.
    pub fn send(&mut self, request: &Request) -> io::Result<()> {
        match request {
            Request::Hello => self.write(&["hello"], &[]),
            Request::Login { user, password } => self.write(&["login", user, password], &[]),
            Request::Execute { sql, parameters } => self.write(&["execute", sql], parameters),
            Request::Json(json) => self.write(&["json", json], &[]),
        }
    }

    pub fn next_request(&mut self) -> io::Result<Request> {
        let mut fields = Fields(frame::read(&mut self.0)?.into_iter());
        Ok(match &*fields.text()? {
            "hello" => Request::Hello,
            "login" => Request::Login { user: fields.text()?, password: fields.text()? },
            "execute" => Request::Execute { sql: fields.text()?, parameters: fields.0.collect() },
            "json" => Request::Json(fields.text()?),
            _ => return Err(malformed()),
        })
    }

    pub fn respond(&mut self, response: &Response) -> io::Result<()> {
        match response {
            Response::Greeting { ca, manner } => {
                let flag = |on: bool| on.then(String::new);
                let rest = [
                    ca.clone(),
                    flag(manner.native_code),
                    flag(manner.error_position),
                    flag(manner.specific_sqlstate),
                    flag(manner.password_braces),
                    flag(manner.integers_as_number),
                    flag(manner.odbc_refused),
                ];
                self.write(&["greeting"], &rest)
            }
            Response::Done => self.write(&["done"], &[]),
            Response::Rows(Table { columns, cells, garbled }) => {
                let width = columns.len().to_string();
                let mut head = vec!["rows", garbled.as_deref().unwrap_or_default(), &width];
                head.extend(columns.iter().flat_map(|it| [&*it.name, if it.integer { "integer" } else { "text" }]));
                self.write(&head, cells)
            }
            Response::Error { code, text } => self.write(&["error", &code.to_string(), text], &[]),
            Response::Crash => self.write(&["crash"], &[]),
            Response::Json(json) => self.write(&["json", json], &[]),
        }
    }

    fn write(&mut self, head: &[&str], rest: &[Field]) -> io::Result<()> {
        let fields = head.iter().copied().map(Some).chain(rest.iter().map(Option::as_deref));
        frame::write(self.0.get_mut(), &fields.collect::<Vec<_>>())
    }
}

struct Fields(std::vec::IntoIter<Field>);

impl Fields {
    fn text(&mut self) -> io::Result<String> {
        self.0.next().flatten().ok_or_else(malformed)
    }

    fn number(&mut self) -> io::Result<u32> {
        self.text()?.parse().map_err(|_| malformed())
    }

    fn column(&mut self) -> io::Result<Column> {
        Ok(Column { name: self.text()?, integer: self.text()? == "integer" })
    }

    fn flag(&mut self) -> bool {
        self.0.next().flatten().is_some()
    }
}
