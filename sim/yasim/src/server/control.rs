//! Carries out the commands of `yasim ctl`.

use std::io;

use anyhow::{Context, Result, anyhow, bail, ensure};
use yasim_model::{
    Code, Config, Effect, Fault, Health, Instance, Logging, Mode, ObjectName, SYS, Session, Table, TableType, Usage,
};
use yasim_wire::{Link, Request, Response};

use super::{
    report,
    session::{self, Origin},
    state::{Record, Server, State},
};
use crate::{
    command::{Ailment, Command, FaultOptions, Setting, Step, TableOptions},
    sql,
};

pub fn serve(server: &Server, mut link: Link) -> io::Result<()> {
    let mut script = None;
    while let Request::Json(json) = link.next_request()? {
        let result = match serde_json::from_str(&json)? {
            Command::Sql { instance, statement, user } => run_sql(server, &instance, &user, &statement),
            Command::Line { instance, statement, user } => run_line(server, &instance, &user, &statement, &mut script),
            command => server.with(|state| carry_out(state, command)),
        };
        server.wake_waiters();
        link.respond(&match result {
            Ok(output) => Response::Json(output),
            Err(error) => Response::Error { code: 0, text: format!("{error:#}") },
        })?;
    }
    Ok(())
}

fn run_sql(server: &Server, instance: &str, user: &str, sql: &str) -> Result<String> {
    let instance = find_running(server, instance)?;
    let mut session = server.with(|state| state.database.open_session(instance, user))?;
    session.syntax = Mode::Yashan;
    let statement = server.with(|state| sql::parse_in_any_case(sql, &state.database, &session))?;
    Ok(report::rows(session::run(server, &mut session, Origin::Console, &statement)?))
}

/// The first line of a script opens its session.
fn run_line(server: &Server, instance: &str, user: &str, sql: &str, script: &mut Option<Session>) -> Result<String> {
    let instance = find_running(server, instance)?;
    let session = match script {
        Some(session) => session,
        None => script.insert(server.with(|state| state.database.open_session(instance, user))?),
    };
    let statement = server.with(|state| sql::parse(sql, &[], &state.database, session))?;
    Ok(report::rows(session::run(server, session, Origin::Console, &statement)?))
}

/// A DBA at the console gets through to an instance that is hung or isolated.
fn find_running(server: &Server, name: &str) -> Result<Instance> {
    server.with(|state| {
        let instance = find_in(state.database.config().topology, name)?;
        let open = state.database.open_peers(instance).any(|open| open == instance);
        ensure!(open || state.database.is_mounted(instance), "{instance} is down");
        Ok(instance)
    })
}

/// Returns what to print.
fn carry_out(state: &mut State, command: Command) -> Result<String> {
    let config = state.database.config().clone();
    let named = |name: String| find_in(config.topology, &name);
    let database = &mut state.database;
    match command {
        Command::Calls => return report::calls(state),
        Command::State => return report::state(state),
        Command::DdlTransaction => return Ok(format!("{}\n", database.ddl_transaction())),
        Command::Sql { .. } | Command::Script { .. } | Command::Line { .. } => {
            bail!("a statement cannot run while the state is locked")
        }
        Command::Switchover { instance } => {
            let instance = named(instance)?;
            let result = database.switchover(instance);
            state.record(Record::new(instance, SYS, "SWITCHOVER", Vec::new()), &result);
            result?;
        }
        Command::Failover { instance, lose_redo } => {
            let instance = named(instance)?;
            let result = database.failover(instance, lose_redo);
            state.record(Record::new(instance, SYS, "FAILOVER", Vec::new()), &result);
            result?;
        }
        Command::Backup => state.backup = Some(database.back_up()),
        Command::Restore { no_resetlogs } => {
            database.restore(state.backup.as_ref().context("there is no backup; run backup first")?, !no_resetlogs);
        }
        Command::Down { instance } => database.down(named(instance)?),
        Command::Mount { instance } => database.mount(named(instance)?),
        Command::Upgrade { instance } => database.upgrade(named(instance)?)?,
        Command::DiskGroup { total_mb, copies } => database.set_disk_group(total_mb.into(), copies.into())?,
        Command::Garble { text } => state.garbled = Some(text),
        Command::Spoil { instance, status } => {
            let health = match status {
                Ailment::NeedRepair => Health::NeedRepair,
                Ailment::RedoMismatch => Health::RedoMismatch,
                Ailment::Abnormal => Health::Abnormal,
            };
            database.spoil(named(instance)?, health)?;
        }
        Command::RecoverOnly { setting } => database.set_recover_only(setting == Setting::On),
        Command::ParseError { service, code } => database.fail_parsing(&service, Code(code))?,
        Command::Up { instance, as_primary: false } => database.up(named(instance)?),
        Command::Up { instance, as_primary: true } => database.up_as_primary(named(instance)?)?,
        Command::Hang { instance } => database.hang(named(instance)?),
        Command::Isolate { instance } => database.isolate(named(instance)?),
        Command::Cut { instance } => database.cut(named(instance)?)?,
        Command::Heal { instance } => database.heal(named(instance)?),
        Command::Lag { instance, ms } => database.set_lag(named(instance)?, ms.into())?,
        Command::Purge { instance } => database.purge(named(instance)?),
        Command::Arbiter { setting } => database.set_arbiter(setting == Setting::On),
        Command::Archiving { setting } => database.set_archiving(setting == Setting::On),
        Command::Traffic { setting } => database.set_traffic(setting == Setting::On),
        Command::SwitchTime { ms } => database.set_switch_time(ms.into()),
        Command::TestTime { ms } => database.set_test_time(ms.into()),
        Command::UndoRetention { ms } => database.set_undo_retention(ms.into()),
        Command::Password { user, new } => database.set_password(&session::stored_name(&user), &new)?,
        Command::Expire { user, seconds } => {
            database.expire_password(&session::stored_name(&user), i64::from(seconds) * 1000)?
        }
        Command::Archive { bytes, times } => (0..times).try_for_each(|_| database.archive(bytes))?,
        Command::Table(options) => database.put_tables(vec![table(&options, &config)?])?,
        Command::Tables { owner, count } => {
            let table = |number| (config.stored_object(&owner, &format!("T{number:05}")), Table::default());
            database.put_tables((1..=count).map(table).collect())?;
        }
        Command::Sequence { owner, name } => database.put_sequence(config.stored_object(&owner, &name))?,
        Command::Transaction { step: Step::Open } => database.open_transaction(),
        Command::Transaction { step: Step::Close } => database.close_transactions(),
        Command::LogicalStandby { name } => database.add_logical_standby(&name)?,
        Command::Fault(options) if options.procedure == "clear" => {
            state.faults.clear();
            state.garbled = None;
        }
        Command::Fault(options) => state.faults.add(fault(options)?),
        Command::Release => {
            state.releases += 1;
            state.held.clear();
        }
    }
    Ok(String::new())
}

fn find_in(topology: yasim_model::Topology, name: &str) -> Result<Instance> {
    let instance = topology.instances().find(|instance| instance.to_string() == name);
    instance.with_context(|| format!("the topology {} has no instance {name}", topology.name()))
}

fn table(options: &TableOptions, config: &Config) -> Result<(ObjectName, Table)> {
    let kind = match &options.kind {
        Some(kind) => kind.parse().map_err(|reason: &str| anyhow!(reason))?,
        // Only a column store has encodings.
        None if options.dictionary => TableType::Tac,
        None => TableType::Heap,
    };
    let usages =
        [(options.temporary, Usage::Temporary), (options.nested, Usage::Nested), (options.recycled, Usage::Recycled)];
    let table = Table {
        heartbeat: false,
        kind,
        usage: usages.into_iter().find_map(|(given, usage)| given.then_some(usage)).unwrap_or_default(),
        nologging: options.nologging,
        identity: options.identity,
        auto_increment: options.auto_increment,
        virtual_column: options.virtual_column,
        encrypted: options.encrypted,
        encrypted_column: options.encrypted_column,
        dictionary_encoded: options.dictionary,
        logging: options.logging.then_some(Logging::All),
    };
    Ok((config.stored_object(&options.owner, &options.name), table))
}

fn fault(options: FaultOptions) -> Result<Fault> {
    let effects = [
        options.error.map(|code| Effect::Error(Code(code))),
        options.delay.map(|time| Effect::Delay(time.into())),
        options.lose_answer.then_some(Effect::LoseAnswer),
        options.mute.then_some(Effect::Mute),
        options.crash_driver.then_some(Effect::CrashDriver),
        options.ignore.then_some(Effect::Ignore),
        options.hold.then_some(Effect::Hold),
    ];
    let effect = effects.into_iter().flatten().next();
    let effect =
        effect.context("give one of --error, --delay, --lose-answer, --mute, --crash-driver, --ignore and --hold")?;
    let procedure = options.procedure.to_ascii_uppercase();
    if !sql::PROCEDURES.iter().any(|(name, ..)| *name == procedure) {
        ensure!(
            ["LOGIN", "SELECT", "UPDATE", "SWITCHOVER"].contains(&&*procedure),
            "there is no procedure {procedure}"
        );
        ensure!(options.service.is_none(), "{procedure} is about no service");
        ensure!(
            effect != Effect::Ignore || ["UPDATE", "SWITCHOVER"].contains(&&*procedure),
            "{procedure} cannot be ignored"
        );
    }
    ensure!(options.view.is_none() || procedure == "SELECT", "{procedure} reads no view");
    let service = options.service.or(options.view.map(|view| view.to_ascii_uppercase()));
    Ok(Fault { procedure, service, times: options.times, effect })
}
