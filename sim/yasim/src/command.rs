//! `yasim ctl`: the commands, which are parsed here and carried out by the server.

use std::{
    io::{ErrorKind, Write},
    net::{Ipv4Addr, TcpStream},
    path::PathBuf,
};

use anyhow::{Context, Result, bail};
use clap::{Args, Subcommand, ValueEnum, builder::NonEmptyStringValueParser, value_parser};
use serde::{Deserialize, Serialize};
use yasim_model::SYS;
use yasim_wire::{Link, Request, Response};

#[derive(Args)]
pub struct Options {
    /// The control port: what `serve` was given as --port
    #[arg(long)]
    port: u16,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand, Serialize, Deserialize)]
pub enum Command {
    /// Print every login, package call and role change so far, one JSON object a line
    Calls,
    /// Print what is really so, as JSON
    State,
    /// Run a statement in yashan syntax, and print its rows as JSON
    Sql {
        instance: String,
        statement: String,
        /// The name as it is stored
        #[arg(long, default_value = SYS)]
        user: String,
    },
    /// Run a file of statements in one session, each on a line of its own, up to the first that fails
    Script {
        instance: String,
        file: PathBuf,
        /// The name as it is stored
        #[arg(long, default_value = SYS)]
        user: String,
    },
    /// One line of a script. The lines that come over one connection share a session
    #[command(skip)]
    Line { instance: String, statement: String, user: String },
    /// Promote a standby as yasboot does, even with the arbiter on; returns once the switchover has begun
    Switchover { instance: String },
    /// Promote a standby, and take the primary down
    Failover {
        instance: String,
        /// Lose what the standby has not replayed, and at least the last second of changes
        #[arg(long)]
        lose_redo: bool,
    },
    /// Remember the database as it is now
    Backup,
    /// Restart every instance with the data of the last backup, and open with RESETLOGS; SCNs go on from the present
    Restore {
        /// Keep the backup's reset number, as a restore of the disks does
        #[arg(long)]
        no_resetlogs: bool,
    },
    /// Kill an instance
    Down { instance: String },
    /// Restart an instance into MOUNT, where only SYS may log in
    Mount { instance: String },
    /// Put an instance in OPEN UPGRADE, where nobody may log in; open sessions go on
    Upgrade { instance: String },
    /// End down, mount, upgrade, hang and isolate; an old primary comes back as a standby
    Up {
        instance: String,
        /// Open an old primary unconverted, as a second primary
        #[arg(long)]
        as_primary: bool,
    },
    /// Make an instance stop answering
    Hang { instance: String },
    /// Keep SQL sessions from an instance, but not its peers or capture clients
    Isolate { instance: String },
    /// Cut a standby's link to its primary
    Cut { instance: String },
    /// Give a standby or a primary a STATUS other than NORMAL: it replays nothing, or refuses writes
    Spoil { instance: String, status: Ailment },
    /// End cut and spoil; the SQL fixes for abnormal and redo-mismatch also work
    Heal { instance: String },
    /// Delay a standby's replay
    Lag { instance: String, ms: u32 },
    /// With the arbiter on, a switchover by SQL is refused
    Arbiter { setting: Setting },
    /// Set STANDBY_RECOVER_ONLY on every instance
    RecoverOnly { setting: Setting },
    /// Cut a started service's client off, and leave an error in its ERROR column
    ParseError {
        service: String,
        #[arg(value_parser = parse_code)]
        code: u32,
    },
    /// Set how long a switchover takes, which is 0 at first
    SwitchTime { ms: u32 },
    /// Set how long TEST takes, which is 0 at first
    TestTime { ms: u32 },
    /// Set the age at which a start SCN is too old
    UndoRetention { ms: u32 },
    /// Change a password; open sessions go on
    Password { user: String, new: String },
    /// Let a password expire after this time, with no grace
    Expire {
        user: String,
        #[arg(allow_negative_numbers = true)]
        seconds: i32,
    },
    /// Set the log mode
    Archiving { setting: Setting },
    /// Switch the log of every thread now
    Archive {
        /// The size of each new archive
        #[arg(long, value_parser = value_parser!(i64).range(1..=1 << 50))]
        bytes: Option<i64>,
        /// How often
        #[arg(long, default_value_t = 1, value_parser = value_parser!(u32).range(1..=1_000_000))]
        times: u32,
    },
    /// Set the size of a cluster's disk group DG0
    DiskGroup {
        total_mb: u32,
        /// How often it stores each file
        #[arg(long, default_value_t = 1, value_parser = value_parser!(u8).range(1..=3))]
        copies: u8,
    },
    /// Lose an instance's archives, which the instances of a cluster share
    Purge { instance: String },
    /// With traffic off the tables are quiet, while redo flows
    Traffic { setting: Setting },
    /// Create or replace a table, under exactly this name; in mysql mode, in the case of the dictionary
    Table(TableOptions),
    /// Create the tables T00001 and so on
    Tables {
        owner: String,
        #[arg(value_parser = value_parser!(u32).range(..=1_000_000))]
        count: u32,
    },
    /// Create a NOORDER sequence
    Sequence { owner: String, name: String },
    /// Run a DDL transaction on SALES.ORDERS, and print an SCN inside it
    DdlTransaction,
    /// Open a long transaction, or commit all that are open; V$TRANSACTION shows them on the primary's master instance
    Transaction { step: Step },
    /// Add the service of a logical standby
    LogicalStandby { name: String },
    /// Set a fault for the next calls of a procedure, or `clear` those that have not struck
    Fault(FaultOptions),
    /// Until `fault clear`, the C client gives invalid UTF-8 for each text cell that contains this text
    Garble {
        #[arg(value_parser = NonEmptyStringValueParser::new())]
        text: String,
    },
    /// Let every held call land
    Release,
}

#[derive(Clone, Copy, PartialEq, ValueEnum, Serialize, Deserialize)]
pub enum Setting {
    On,
    Off,
}

#[derive(Clone, Copy, ValueEnum, Serialize, Deserialize)]
pub enum Ailment {
    NeedRepair,
    RedoMismatch,
    Abnormal,
}

#[derive(Clone, Copy, ValueEnum, Serialize, Deserialize)]
pub enum Step {
    Open,
    Close,
}

#[derive(Args, Serialize, Deserialize)]
pub struct TableOptions {
    pub owner: String,
    pub name: String,
    /// HEAP, TAC, LSC or EXTERNAL [default: HEAP, or TAC with --dictionary]
    #[arg(long = "type")]
    pub kind: Option<String>,
    /// With an identity column
    #[arg(long)]
    pub identity: bool,
    /// With an auto-increment column, in mysql mode
    #[arg(long)]
    pub auto_increment: bool,
    /// With a virtual column
    #[arg(long = "virtual")]
    pub virtual_column: bool,
    /// Encrypted as a whole
    #[arg(long)]
    pub encrypted: bool,
    /// With an encrypted column
    #[arg(long)]
    pub encrypted_column: bool,
    /// With a dictionary-encoded column
    #[arg(long)]
    pub dictionary: bool,
    /// With supplemental logging of its own
    #[arg(long)]
    pub logging: bool,
    /// NOLOGGING, so that its inserts write no redo
    #[arg(long)]
    pub nologging: bool,
    /// A temporary table
    #[arg(long, group = "usage")]
    pub temporary: bool,
    /// The storage of a nested table
    #[arg(long, group = "usage")]
    pub nested: bool,
    /// In the recycle bin, where names are like BIN$3042
    #[arg(long, group = "usage")]
    pub recycled: bool,
}

#[derive(Args, Serialize, Deserialize)]
pub struct FaultOptions {
    /// A procedure of the package, LOGIN, SELECT, UPDATE or SWITCHOVER; or `clear`
    pub procedure: String,
    /// How many calls it strikes
    #[arg(long, default_value_t = 1)]
    pub times: u32,
    /// Only calls about this service
    #[arg(long)]
    pub service: Option<String>,
    /// Only queries of this view, or with UNION only those that have one
    #[arg(long, conflicts_with = "service")]
    pub view: Option<String>,
    /// The call fails with this code, such as 2020 or YAS-02020
    #[arg(long, group = "effect", value_name = "CODE", value_parser = parse_code)]
    pub error: Option<u32>,
    /// The call lands late, even if its caller has gone
    #[arg(long, group = "effect", value_name = "MS")]
    pub delay: Option<u32>,
    /// The call works, and then the connection drops
    #[arg(long, group = "effect")]
    pub lose_answer: bool,
    /// The call works, and its connection then says nothing more
    #[arg(long, group = "effect")]
    pub mute: bool,
    /// The call works, and then the driver aborts its process
    #[arg(long, group = "effect")]
    pub crash_driver: bool,
    /// The call answers that all is well, and does nothing
    #[arg(long, group = "effect")]
    pub ignore: bool,
    /// The call does not land until `release`, and then even if its caller has gone
    #[arg(long, group = "effect")]
    pub hold: bool,
}

fn parse_code(text: &str) -> Result<u32, std::num::ParseIntError> {
    text.trim_start_matches("YAS-").parse()
}

pub fn run(Options { port, command }: Options) -> Result<()> {
    let link = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).and_then(Link::new);
    let mut link = link.with_context(|| format!("no simulator has its control port at {port}"))?;
    let Command::Script { instance, file, user } = command else { return send(&mut link, &command) };
    let script = std::fs::read_to_string(&file).with_context(|| format!("cannot read {}", file.display()))?;
    let mut statements = script.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("--"));
    statements.try_for_each(|line| {
        println!("{line}");
        send(&mut link, &Command::Line { instance: instance.clone(), statement: line.into(), user: user.clone() })
    })
}

fn send(link: &mut Link, command: &Command) -> Result<()> {
    let request = Request::Json(serde_json::to_string(command)?);
    match link.ask(&request).context("the simulator does not answer")? {
        Response::Json(output) => match std::io::stdout().write_all(output.as_bytes()) {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(()),
        },
        Response::Error { text, .. } => bail!(text),
        other => bail!("unexpected answer: {other:?}"),
    }
}
