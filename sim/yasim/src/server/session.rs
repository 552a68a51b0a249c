//! A SQL session: its login, its statements, and the faults that strike them on the way.

use std::io;

use yasim_model::{Code, Effect, Error, Instance, Mode, Point, Reply, Result, Role, Session};
use yasim_wire::{Link, Manner, Request, Response};

use super::state::{OpenSession, Record, Server, State, sleep};
use crate::sql::{self, Dml, Statement};

pub fn serve(server: &Server, instance: Instance, mut link: Link) -> io::Result<()> {
    sleep(server.latency);
    if !server.on(instance, |state| state.database.is_reachable(instance)) {
        return Ok(());
    }
    let manner = Manner {
        native_code: server.readings.has(Point::NativeErrorCode),
        error_position: !server.readings.has(Point::NoErrorPosition),
        specific_sqlstate: server.readings.has(Point::SpecificSqlstate),
        password_braces: !server.readings.has(Point::PasswordUnescaped),
        integers_as_number: server.readings.has(Point::IntegersAsNumber),
        odbc_refused: server.mode == Mode::Mysql && !server.readings.has(Point::OdbcConnectsToMysql),
    };
    link.respond(&Response::Greeting { ca: server.ca.clone(), manner })?;

    let mut connection = Connection { server, instance, link, id: None };
    let Some(mut session) = connection.login()? else {
        return Ok(());
    };
    while let Request::Execute { sql, parameters } = connection.link.next_request()? {
        connection.execute(&mut session, &sql, &parameters)?;
    }
    Ok(())
}

struct Connection<'a> {
    server: &'a Server,
    instance: Instance,
    link: Link,
    /// Its key among the open sessions, once it has logged in.
    id: Option<u64>,
}

impl Connection<'_> {
    fn login(&mut self) -> io::Result<Option<Session>> {
        let Request::Login { user, password } = self.link.next_request()? else {
            return Ok(None);
        };
        let (instance, stream) = (self.instance, self.link.stream().try_clone()?);
        let call = Record::new(instance, &stored_name(&user), "LOGIN", Vec::new());
        let effect = self.travel(&call)?;
        let result = self.server.on(instance, |state| {
            let result = match effect {
                Some(Effect::Error(code)) => Err(code.typical()),
                _ => admit(state, instance, &user, &password),
            };
            state.record(call, &result);
            let session = result?;
            state.sessions_opened += 1;
            let epoch = state.database.session_epoch(instance);
            state
                .sessions
                .insert(state.sessions_opened, OpenSession { instance, user: session.user.clone(), epoch, stream });
            self.id = Some(state.sessions_opened);
            Ok(session)
        });
        self.answer(effect, result.clone().map(|_| Response::Done))?;
        Ok(result.ok())
    }

    fn execute(&mut self, session: &mut Session, sql: &str, parameters: &[Option<String>]) -> io::Result<()> {
        let statement = match self.server.with(|state| sql::parse(sql, parameters, &state.database, session)) {
            Ok(statement) => statement,
            Err(error) => return self.answer(None, Err(error)),
        };
        let effect = self.travel(&describe(self.instance, &session.user, &statement))?;
        let mut result = run(self.server, session, Origin::Network(effect), &statement);
        // In one step, so that `ctl state` never shows a query without its rows.
        self.server.with(|state| {
            if let Statement::Select(query) = &statement {
                *state.queries.entry(self.instance).or_default() += 1;
                query.views.iter().for_each(|view| *state.reads.entry(view.clone()).or_default() += 1);
            }
            if let Ok(Response::Rows(table)) = &mut result {
                table.garbled = state.garbled.clone();
                state.rows += (table.cells.len() / table.columns.len().max(1)) as u64;
            }
        });
        self.answer(effect, result)
    }

    /// Takes a call as far as the database, and returns the fault that struck it.
    fn travel(&self, call: &Record) -> io::Result<Option<Effect>> {
        sleep(self.server.latency);
        let (effect, releases) = self.server.on(self.instance, |state| {
            if self.id.is_some_and(|id| !state.sessions.contains_key(&id)) {
                return Err(io::Error::from(io::ErrorKind::ConnectionAborted));
            }
            // A query is about each of its views, and a call about its first argument.
            let count = if call.procedure == "SELECT" { call.args.len().max(1) } else { 1 };
            let mut subjects = (0..count).map(|index| call.args.get(index).and_then(Option::as_deref));
            let effect = subjects.find_map(|subject| state.faults.strike(call.procedure, subject));
            if effect == Some(Effect::Hold) {
                state.held.push(Record { at: state.database.now(), ..call.clone() });
            }
            Ok((effect, state.releases))
        })?;
        match effect {
            Some(Effect::Delay(time)) => sleep(time),
            Some(Effect::Hold) => self.server.when(|state| state.releases > releases, |_| ()),
            _ => {}
        }
        Ok(effect)
    }

    fn answer(&mut self, effect: Option<Effect>, result: Result<Response>) -> io::Result<()> {
        match effect {
            Some(Effect::LoseAnswer) => Err(io::ErrorKind::ConnectionAborted.into()),
            // The caller sends nothing before an answer, so the session ends when the caller does.
            Some(Effect::Mute) => Ok(()),
            Some(Effect::CrashDriver) => self.link.respond(&Response::Crash),
            _ => self.link.respond(&result.unwrap_or_else(refusal)),
        }
    }
}

impl Drop for Connection<'_> {
    fn drop(&mut self) {
        if let Some(id) = self.id {
            self.server.with(|state| state.sessions.remove(&id));
        }
    }
}

fn admit(state: &mut State, instance: Instance, user: &str, password: &str) -> Result<Session> {
    let user = state.database.login(instance, user, password)?;
    let open = state.sessions.values().filter(|session| session.instance == instance && session.user == user);
    state.database.check_room_for_session(&user, open.count())?;
    state.database.open_session(instance, &user)
}

/// Where a statement comes from.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// With the fault that struck it on its way. It waits out a hang.
    Network(Option<Effect>),
    Console,
}

/// Runs a statement, and waits for as long as it takes.
pub fn run(server: &Server, session: &mut Session, origin: Origin, statement: &Statement) -> Result<Response> {
    let instance = session.instance;
    let ready = |state: &State| origin == Origin::Console || !state.database.is_hung(instance);
    if let Statement::SetSyntax(syntax) = statement {
        return server.when(ready, |state| state.database.set_syntax(session, *syntax)).map(|()| Response::Done);
    }
    let effect = match origin {
        Origin::Network(effect) => effect,
        Origin::Console => None,
    };
    let user = &*session.user;
    if let Statement::Select(query) = statement {
        return server.when(ready, |state| match effect {
            Some(Effect::Error(code)) => Err(code.typical()),
            _ => state.database.in_session(session, |database| state.engine.run(database, instance, user, query)),
        });
    }
    if let Statement::Flashback(query) = statement {
        return server
            .when(ready, |state| state.database.in_session(session, |database| query.run(database, instance, user)));
    }
    let reply = server.when(ready, |state| {
        let reply: Reply = state.database.in_session(session, |database| match (effect, statement) {
            (Some(Effect::Error(code)), _) => Err(code.typical()).into(),
            (Some(Effect::Ignore), _)
            | (_, Statement::Select(_) | Statement::Flashback(_) | Statement::SetSyntax(_)) => Ok(()).into(),
            (_, Statement::Ddl(ddl)) => database.alter(instance, user, ddl).into(),
            (_, Statement::Dml(dml)) => dml.run(database, instance, user).into(),
            (_, Statement::Switchover) => database.switchover_by_sql(instance, user),
            (_, Statement::Call(invocation)) => match invocation.to_call() {
                Ok(call) => database.call(instance, user, &call),
                Err(error) => Err(error).into(),
            },
        });
        if !matches!(statement, Statement::Ddl(_) | Statement::Dml(_)) {
            state.record(describe(instance, user, statement), &reply.result);
        }
        reply
    });
    if reply.after > 0 {
        sleep(reply.after);
        let role = server.when(ready, |state| state.database.role(instance));
        if matches!(statement, Statement::Switchover) && role != Role::Primary {
            return Err(Code::SWITCHOVER_LINK_DOWN.error("the primary was lost during the switchover"));
        }
    }
    reply.result.map(|()| Response::Done)
}

fn describe(instance: Instance, user: &str, statement: &Statement) -> Record {
    let (procedure, args) = match statement {
        Statement::Select(query) => ("SELECT", query.subjects().map(Some).collect()),
        Statement::Flashback(_) => ("SELECT", Vec::new()),
        Statement::Call(invocation) => (invocation.procedure, invocation.arguments.clone()),
        Statement::Switchover => ("SWITCHOVER", Vec::new()),
        Statement::Dml(Dml::Update(_)) => ("UPDATE", Vec::new()),
        Statement::Ddl(_) | Statement::Dml(_) | Statement::SetSyntax(_) => ("DDL", Vec::new()),
    };
    Record::new(instance, user, procedure, args)
}

/// A user's name as the database would store it, for the record of a login that may fail.
pub fn stored_name(user: &str) -> String {
    let quoted = user.strip_prefix('"').and_then(|user| user.strip_suffix('"'));
    quoted.map_or_else(|| user.to_ascii_uppercase(), Into::into)
}

pub fn refusal(error: Error) -> Response {
    Response::Error { code: error.code.0, text: error.text }
}
