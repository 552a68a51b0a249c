//! Which instance may do what, and what a switchover changes.

use anyhow::{Result, ensure};
use yasim_model::Point;

use crate::{
    session::Session,
    suite::{Suite, parameter, refused, refuses, server, wait},
};

const NOT_READ_WRITE: [u32; 3] = [6010, 2730, 2736];

fn own_node_id(session: &Session) -> Result<String> {
    parameter(session, "NODE_ID")
}

fn start_on(suite: &Suite, session: &Session, name: &str) -> Result<()> {
    session.call(&format!("START('{name}')"))?;
    suite.await_status(name, "STARTED")
}

fn stop_on(suite: &Suite, session: &Session, name: &str) -> Result<()> {
    session.call(&format!("STOP('{name}')"))?;
    suite.await_status(name, "STOPPED")
}

pub fn the_view_names_the_starting_node(suite: &Suite) -> Result<()> {
    let (name, mut ids) = (suite.create("NODE")?, Vec::new());
    for session in suite.sessions() {
        start_on(suite, session, &name)?;
        let (own, shown) = (own_node_id(session)?, server(suite.primary(), &name, "NODE_ID")?);
        suite.saw_one_of(Point::FullNodeId, &shown, [own.split(':').next().unwrap_or_default(), &own])?;
        stop_on(suite, session, &name)?;
        suite.saw_one_of(Point::StoppedNodeIdEmpty, &server(session, &name, "NODE_ID")?, [&shown, ""])?;
        ids.push(own);
    }
    if let [first, others @ ..] = &ids[..]
        && !others.is_empty()
    {
        suite.saw(Point::SharedNodeIds, others.contains(first));
    }
    Ok(())
}

pub fn only_the_starting_instance_of_a_cluster_may_stop(suite: &Suite) -> Result<()> {
    let (starter, name) = (&suite.primaries[1].1, suite.create("CLUSTER")?);
    start_on(suite, starter, &name)?;
    let refusal = refuses(suite.primary(), &format!("STOP('{name}')"), &[2795])?;
    let id = own_node_id(starter)?;
    let parts: Vec<_> = id.split(['-', ':']).collect();
    ensure!(parts.len() == 3, "NODE_ID is {id:?}");
    let named = format!("group: {} node: {}", parts[0], parts[1]);
    ensure!(refusal.text.contains(&named), "{:?} does not name {named}", refusal.text);
    stop_on(suite, starter, &name)
}

pub fn a_standby_takes_no_configuration(suite: &Suite) -> Result<()> {
    let (name, other) = (suite.create("STANDBY")?, suite.name("NEVER"));
    for call in [
        format!("CREATE('{other}')"),
        format!("ADD_TABLES('{name}', 'A.B', NULL)"),
        format!("DROP_TABLES('{name}', 'A.B', NULL)"),
        format!("SET_PARAMETER('{name}', 'PARALLELISM', '2')"),
        format!("DROP('{name}')"),
    ] {
        refuses(&suite.standbys[0].1, &call, &NOT_READ_WRITE)?;
    }
    Ok(())
}

pub fn a_standby_may_not_stop_what_the_primary_started(suite: &Suite) -> Result<()> {
    let name = suite.create("PRIMARY")?;
    start_on(suite, suite.primary(), &name)?;
    for force in ["FALSE", "TRUE"] {
        refuses(&suite.standbys[0].1, &format!("STOP('{name}', {force})"), &[2795, 2736])?;
    }
    suite.await_status(&name, "STARTED")
}

pub fn what_a_standby_started_stops_there_or_on_the_primary(suite: &Suite) -> Result<()> {
    let (standby, name) = (&suite.standbys[0].1, suite.create("REMOTE")?);
    for stopper in [standby, suite.primary()] {
        start_on(suite, standby, &name)?;
        stop_on(suite, stopper, &name)?;
    }
    Ok(())
}

pub fn a_switchover_cuts_sessions_and_keeps_services(suite: &Suite) -> Result<()> {
    const SWITCHOVER: &str = "ALTER DATABASE SWITCHOVER";
    let resets = |session: &Session| -> Result<String> {
        let point = session.value("SELECT RESET_POINT FROM V$DATABASE")?;
        Ok(point.split('-').next().unwrap_or_default().into())
    };
    let (name, before) = (suite.create("SWITCH")?, resets(suite.primary())?);
    start_on(suite, suite.primary(), &name)?;
    refused(suite.primary().query(SWITCHOVER), &[2402])?;
    for (_, standby) in &suite.standbys {
        if standby.value("SELECT INSTANCE_ROLE FROM V$INSTANCE")? != "MASTER_ROLE" {
            refused(standby.query(SWITCHOVER), &[2412])?;
        }
    }

    let (old, (new, standby)) = (suite.primaries[0].0, &suite.standbys[0]);
    standby.query(SWITCHOVER)?;
    let cut = suite.primary().query("SELECT 1 FROM DUAL").is_err();
    let promoted = suite.target.connect(*new)?;
    let (status, after) = (server(&promoted, &name, "STATUS")?, resets(&promoted)?);
    if status == "STARTED" {
        promoted.call(&format!("STOP('{name}')"))?;
    }

    // The roles go back before anything is judged, so that a failed check leaves them as they were.
    wait("the old primary to be a standby", || {
        let Ok(session) = suite.target.connect(old) else {
            return Ok(false);
        };
        Ok(session.value("SELECT SWITCHOVER_STATUS FROM V$DATABASE").is_ok_and(|status| status == "TO PRIMARY"))
    })?;
    suite.target.connect(old)?.query(SWITCHOVER)?;

    ensure!(cut, "a session on the primary survived");
    suite.saw(Point::SwitchoverResets, after != before);
    suite.saw_one_of(Point::SwitchoverStops, &status, ["STARTED", "STOPPED"])
}
