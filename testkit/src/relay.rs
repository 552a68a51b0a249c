//! A TCP proxy on loopback that cuts, delays and swallows traffic on request.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::thread;
use std::time::Duration;

use anyhow::Result;

/// It serves until the process ends.
pub struct Relay {
    address: SocketAddr,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    open: Vec<Weak<Connection>>,
    delay: Duration,
    is_dark: bool,
}

struct Connection {
    client: TcpStream,
    server: TcpStream,
    swallows_requests: AtomicBool,
    swallows_answers: AtomicBool,
}

impl Relay {
    /// From a free port to `port`, both on 127.0.0.1.
    pub fn to(port: u16) -> Result<Self> {
        Self::start((Ipv4Addr::LOCALHOST, 0).into(), port)
    }

    /// From `address` to `port` on 127.0.0.1.
    pub fn start(address: SocketAddr, port: u16) -> Result<Self> {
        let listener = TcpListener::bind(address)?;
        let relay = Self { address: listener.local_addr()?, state: Arc::default() };
        let state = relay.state.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                // The client of a server that is down sees its connection closed.
                let _ = connect(client, port, &state);
            }
        });
        Ok(relay)
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Closes the open connections.
    pub fn cut(&self) {
        self.each(Connection::close);
    }

    /// The open connections carry nothing more, and neither end is told. New ones work.
    pub fn silence(&self) {
        self.each(Connection::silence);
    }

    /// The same for their answers only.
    pub fn mute(&self) {
        self.each(|connection| connection.swallows_answers.store(true, SeqCst));
    }

    /// While it is dark, new connections are silent too, and they stay so.
    pub fn set_dark(&self, is_dark: bool) {
        lock(&self.state).is_dark = is_dark;
        if is_dark {
            self.silence();
        }
    }

    /// For each piece of data from now on, in either direction.
    pub fn set_delay(&self, delay: Duration) {
        lock(&self.state).delay = delay;
    }

    fn each(&self, act: impl Fn(&Connection)) {
        lock(&self.state).open.iter().filter_map(Weak::upgrade).for_each(|connection| act(&connection));
    }
}

impl Connection {
    fn silence(&self) {
        self.swallows_requests.store(true, SeqCst);
        self.swallows_answers.store(true, SeqCst);
    }

    fn close(&self) {
        // It fails only for an end that is closed already.
        let _ = self.client.shutdown(Shutdown::Both);
        let _ = self.server.shutdown(Shutdown::Both);
    }
}

fn connect(client: TcpStream, port: u16, state: &Arc<Mutex<State>>) -> io::Result<()> {
    let server = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let connection =
        Arc::new(Connection { client, server, swallows_requests: false.into(), swallows_answers: false.into() });
    {
        let mut state = lock(state);
        state.open.retain(|other| other.strong_count() > 0);
        state.open.push(Arc::downgrade(&connection));
        if state.is_dark {
            connection.silence();
        }
    }
    let requests = (connection.clone(), state.clone());
    thread::spawn(move || {
        let (connection, state) = requests;
        let _ = carry(&connection.client, &connection.server, &connection.swallows_requests, &state);
        connection.close();
    });
    let state = state.clone();
    thread::spawn(move || {
        let _ = carry(&connection.server, &connection.client, &connection.swallows_answers, &state);
        // Of a silent connection, not even the end gets through.
        if !connection.swallows_answers.load(SeqCst) {
            connection.close();
        }
    });
    Ok(())
}

/// Until either end is closed.
fn carry(mut from: &TcpStream, mut to: &TcpStream, swallows: &AtomicBool, state: &Mutex<State>) -> io::Result<()> {
    let mut buffer = vec![0; 1 << 16];
    loop {
        let length = from.read(&mut buffer)?;
        if length == 0 {
            return Ok(());
        }
        let delay = lock(state).delay;
        thread::sleep(delay);
        if !swallows.load(SeqCst) {
            to.write_all(&buffer[..length])?;
        }
    }
}

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}
