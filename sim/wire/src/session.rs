//! A SQL connection, as both of the simulator's drivers make it. Nothing here has a timeout.

use std::{
    env, fs,
    net::{TcpStream, ToSocketAddrs},
    path::Path,
};

use crate::{Link, Manner, Request, Response, Table};

pub const UNSUPPORTED: u32 = 4;
const CANNOT_CONNECT: u32 = 402;
pub const BAD_ADDRESS: u32 = 404;
pub const CONNECTION_CLOSED: u32 = 406;

/// An error, with the number in its `YAS-nnnnn`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    pub code: u32,
    pub text: String,
}

impl Refusal {
    pub fn new(code: u32, text: impl Into<String>) -> Self {
        Self { code, text: text.into() }
    }
}

pub struct Session {
    link: Link,
    pub manner: Manner,
}

impl Session {
    pub fn open(address: &str) -> Result<Self, Refusal> {
        let failed = |why: &str| Refusal::new(CANNOT_CONNECT, format!("failed to connect: {why}"));
        let invalid = |error| Refusal::new(BAD_ADDRESS, format!("invalid address: {error}"));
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

    pub fn login(&mut self, user: String, password: String) -> Result<(), Refusal> {
        self.ask(&Request::Login { user, password }).map(drop)
    }

    /// A statement that is no query gives a table with no columns.
    pub fn execute(&mut self, sql: String, parameters: Vec<Option<String>>) -> Result<Table, Refusal> {
        self.ask(&Request::Execute { sql, parameters })
    }

    fn ask(&mut self, request: &Request) -> Result<Table, Refusal> {
        match self.link.ask(request) {
            Ok(Response::Crash) => std::process::abort(),
            Ok(Response::Error { code, text }) => Err(Refusal { code, text }),
            Ok(Response::Rows(table)) => Ok(table),
            Ok(_) => Ok(Table::default()),
            Err(_) => Err(Refusal::new(CONNECTION_CLOSED, "the connection is closed")),
        }
    }
}

/// The content of the file that `ssl_root_cer` names, if it names one.
fn trusted_ca() -> Result<Option<String>, Refusal> {
    let Some(home) = env::var_os("YASDB_HOME") else {
        return Ok(None);
    };
    let file = fs::read_to_string(Path::new(&home).join("client/yasc_env.ini")).unwrap_or_default();
    let mut settings = file.lines().filter_map(|line| line.split_once('='));
    let path = settings.find(|(key, _)| key.trim().eq_ignore_ascii_case("ssl_root_cer"));
    let unreadable = |error| Refusal::new(CANNOT_CONNECT, format!("cannot read ssl_root_cer: {error}"));
    path.map(|(_, path)| fs::read_to_string(path.trim()).map_err(unreadable)).transpose()
}
