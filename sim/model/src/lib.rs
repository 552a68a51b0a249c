//! A model of YashanDB as far as YStream goes. It has no I/O, no clock and no randomness: the same
//! calls at the same times give the same answers.
//!
//! ```
//! use yasim_model::{ADMIN, Call, Config, Database, Instance, Status, Topology};
//!
//! let now = 1_800_000_000_000;
//! let mut database = Database::new(Config::new(Topology::Standby), now);
//! let (primary, standby) = (Instance(0), Instance(1));
//! database.set_lag(standby, 5_000)?;
//! database.call(primary, ADMIN, &Call::create("ORDERS")).result?;
//! assert!(database.servers(standby).is_empty());
//!
//! database.advance(now + 6_000);
//! assert_eq!(database.servers(standby)[0].status, Status::Created);
//! # Ok::<(), yasim_model::Error>(())
//! ```
//!
//! Everything is a method of [`Database`]:
//!
//! | To | Use |
//! |---|---|
//! | act as a session | [`Database::login`], [`Database::call`], [`Database::alter`], [`Database::update`] |
//! | read a view as one instance shows it | [`Database::servers`] and its siblings, [`Database::select`] |
//! | act as a capture client | [`Database::attach`], [`Database::receive`], [`Database::acknowledge`] |
//! | see rows | [`Database::attach_at`], [`Database::records`], [`Database::contents`] |
//! | make things happen | [`Database::down`], [`Database::failover`], [`Faults`] and more |
//! | see what is really so | [`Database::truth`] |

mod accounts;
mod archives;
mod call;
mod capture;
mod catalog;
mod config;
mod database;
mod ddl;
mod dictionary;
mod error;
mod events;
mod faults;
mod health;
mod heartbeat;
mod lifecycle;
mod mode;
mod offset;
mod package;
mod parameters;
mod privileges;
mod profiles;
mod readings;
mod release;
mod restore;
mod roles;
mod rows;
mod schema;
mod scope;
mod settings;
mod time;
mod traffic;
mod truth;
pub mod views;

pub use accounts::{ADMIN, CAPTURE_USER, PASSWORD, SECURITOR, SYS, Session};
pub use call::{Call, Reply};
pub use capture::Client;
pub use catalog::Status;
pub use config::{Charset, Config, Instance, Topology};
pub use database::{Database, Role};
pub use ddl::Ddl;
pub use dictionary::{Access, Logging, Name, ObjectName, Table, TableType, Usage};
pub use error::{Code, Error, Result};
pub use faults::{Effect, Fault, Faults};
pub use health::Health;
pub use mode::Mode;
pub use offset::{Anomaly, Batch, Offset};
pub use parameters::Parameter;
pub use profiles::{Limit, Limits};
pub use readings::{Point, Readings};
pub use release::Release;
pub use restore::Backup;
pub use rows::{Contents, Operation, Record, Values};
pub use scope::Scope;
pub use settings::Reach;
pub use time::{Millis, Scn, Timestamp, scn_at};
pub use truth::{Delivery, InstanceTruth, ServiceTruth, Truth};
