//! What the conformance suite cannot provoke over SQL: clients, archives, failures and time.

mod archives;
mod capture;
mod health;
mod heartbeat;
mod passwords;
mod roles;
mod rows;
mod settings;
mod walks;

use std::ops::{Deref, DerefMut};

use yasim_model::{
    ADMIN, CAPTURE_USER, Call, Client, Code, Config, Database, Instance, Millis, Offset, PASSWORD, Point, Readings,
    Result, Status, Topology,
};

const DB1: Instance = Instance(0);
const DB2: Instance = Instance(1);
const DB3: Instance = Instance(2);
const MINUTE: Millis = 60_000;

/// A database, with shorthands for its one service, `S`.
struct World(Database);

impl World {
    fn new(topology: Topology) -> Self {
        Self::with(topology, Readings::FIRST)
    }

    fn reading(topology: Topology, point: Point, second: bool) -> Self {
        Self::with(topology, Readings::FIRST.with(point, second))
    }

    fn with(topology: Topology, readings: Readings) -> Self {
        Self(Database::new(Config { readings, ..Config::new(topology) }, 1_800_000_000_000))
    }

    /// Creates `S`, and starts it on an instance.
    fn started_on(mut self, instance: Instance) -> Self {
        self.run(DB1, Call::create("S")).unwrap();
        self.start(instance).unwrap();
        self
    }

    fn pass(&mut self, time: Millis) {
        self.0.advance(self.0.now() + time);
    }

    fn run(&mut self, instance: Instance, call: Call) -> Result<(), Code> {
        self.call(instance, ADMIN, &call).result.map_err(|error| error.code)
    }

    fn create_at(&mut self, scn: i64) {
        let call = Call::Create { name: "S".into(), connect_user: String::new(), start_scn: Some(scn) };
        self.run(DB1, call).unwrap();
    }

    fn start(&mut self, instance: Instance) -> Result<(), Code> {
        self.run(instance, Call::Start { name: "S".into() })
    }

    fn stop(&mut self, instance: Instance, force: bool) -> Result<(), Code> {
        self.run(instance, Call::Stop { name: "S".into(), force })
    }

    fn client(&mut self, instance: Instance, offset: Option<Offset>) -> Result<Client, Code> {
        self.attach(instance, "S", (CAPTURE_USER, PASSWORD), offset).map_err(|error| error.code)
    }

    /// Receives and acknowledges all that there is.
    fn consume(&mut self, client: Client) -> Offset {
        let offset = self.receive(client).unwrap().to;
        self.acknowledge(client, offset.scn).unwrap();
        offset
    }

    fn status(&self, instance: Instance) -> Status {
        self.servers(instance)[0].status
    }
}

impl Deref for World {
    type Target = Database;

    fn deref(&self) -> &Database {
        &self.0
    }
}

impl DerefMut for World {
    fn deref_mut(&mut self) -> &mut Database {
        &mut self.0
    }
}
