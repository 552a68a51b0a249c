//! The life of a service on the primary.

use anyhow::{Result, ensure};
use yasim_model::Point;

use crate::suite::{Suite, current_scn, refused, refuses, server};

const SLOTS: usize = 32;
const SCNS_IN_A_YEAR: i64 = (365 * 86_400 * 1_000_000) << 12;

pub fn each_status_allows_only_its_calls(suite: &Suite) -> Result<()> {
    let (session, name) = (suite.primary(), suite.create("STATUS")?);
    let [create, start, stop, drop] = ["CREATE", "START", "STOP", "DROP"].map(|call| format!("{call}('{name}')"));
    let test = format!("TEST('{name}', {})", current_scn(session)?);
    let edits = [format!("SET_PARAMETER('{name}', 'PARALLELISM', '2')"), format!("DROP_TABLES('{name}', 'A.B', NULL)")];
    refuses(session, &create, &[2733])?;
    for idle in ["CREATED", "STOPPED"] {
        suite.await_status(&name, idle)?;
        refuses(session, &stop, &[2731])?;
        refuses(session, &test, &[2731])?;
        session.call(&format!("ADD_TABLES('{name}', 'A.B,A.C', NULL)"))?;
        edits.iter().try_for_each(|edit| session.call(edit))?;

        session.call(&start)?;
        suite.await_status(&name, "STARTED")?;
        for call in edits.iter().chain([&start, &drop]) {
            refuses(session, call, &[2731])?;
        }
        session.call(&stop)?;
    }
    session.call(&drop)?;
    for call in [start, stop, drop] {
        refuses(session, &call, &[2732])?;
    }
    Ok(())
}

pub fn names_are_compared_exactly(suite: &Suite) -> Result<()> {
    let (lower, upper) = (suite.create("case")?, suite.name("CASE"));
    refuses(suite.primary(), &format!("DROP('{upper}')"), &[2732])?;
    suite.primary().call(&format!("CREATE('{upper}')"))?;
    ensure!(server(suite.primary(), &lower, "TYPE")? == "API", "{lower} is not of the type API");
    Ok(())
}

pub fn a_recreated_service_can_be_told_apart(suite: &Suite) -> Result<()> {
    let (session, name) = (suite.primary(), suite.create("AGAIN")?);
    let created = || server(session, &name, "TO_CHAR(CREATE_TIME, 'YYYY-MM-DD HH24:MI:SS.FF6')");
    let (id, time) = (server(session, &name, "SERVER_ID")?, created()?);
    session.call(&format!("DROP('{name}')"))?;
    session.call(&format!("CREATE('{name}')"))?;
    suite.saw(Point::ServerIdReused, server(session, &name, "SERVER_ID")? == id);
    ensure!(created()? > time, "CREATE_TIME is still {time}");
    Ok(())
}

pub fn there_are_32_slots(suite: &Suite) -> Result<()> {
    let session = suite.primary();
    let mut creations = (0..=SLOTS).map(|slot| session.call(&format!("CREATE('{}')", suite.name(&slot.to_string()))));
    refused(creations.find(Result::is_err).unwrap_or(Ok(())), &[2734])?;
    let types = session.column("SELECT TYPE FROM V$YSTREAM_SERVER")?;
    let ours = types.iter().filter(|kind| *kind == "API").count();
    ensure!(ours == SLOTS || types.len() == SLOTS, "it is full with {} services", types.len());
    if ours < types.len() {
        suite.saw(Point::LogicalStandbyCounted, ours < SLOTS);
    }
    Ok(())
}

pub fn a_restart_moves_no_position(suite: &Suite) -> Result<()> {
    let (session, name) = (suite.primary(), suite.create("RESTART")?);
    let read = |column| server(session, &name, column);
    let created: i64 = read("START_SCN")?.parse()?;
    session.call(&format!("START('{name}')"))?;
    let before = [read("START_SCN")?, read("RESTART_POSITION")?];
    ensure!(before[0].parse::<i64>()? >= created, "the first START moved START_SCN back");
    session.call(&format!("STOP('{name}')"))?;
    session.call(&format!("START('{name}')"))?;
    let after = [read("START_SCN")?, read("RESTART_POSITION")?];
    ensure!(before == after, "{before:?} became {after:?}");

    for (column, fields) in [("RESTART_POSITION", 5), ("RESTART_POINT", 4)] {
        let text = read(column)?;
        let well_formed = |one: &str| one.split('-').filter(|field| field.parse::<u64>().is_ok()).count() == fields;
        ensure!(text.split(',').all(well_formed), "{column} is {text:?}");
        if suite.primaries.len() > 1 {
            suite.saw(Point::PositionPerThread, text.contains(','));
        }
    }
    Ok(())
}

pub fn a_given_start_is_read_back_and_tested(suite: &Suite) -> Result<()> {
    let (session, name) = (suite.primary(), suite.name("GIVEN"));
    let given = current_scn(session)?;
    session.call(&format!("CREATE('{name}', NULL, {given})"))?;
    session.call(&format!("START('{name}')"))?;
    let start: i64 = server(session, &name, "START_SCN")?.parse()?;
    ensure!(start >= given, "START_SCN went back from {given} to {start}");
    suite.saw(Point::ExplicitStartMoves, start > given);

    let position = server(session, &name, "CAPTURE_POSITION")?;
    session.call(&format!("TEST('{name}', {})", current_scn(session)?))?;
    suite.await_status(&name, "STARTED")?;
    suite.saw(Point::TestMovesPosition, server(session, &name, "CAPTURE_POSITION")? != position);
    Ok(())
}

pub fn an_old_start_fails_to_start(suite: &Suite) -> Result<()> {
    let (session, name) = (suite.primary(), suite.name("OLD"));
    session.call(&format!("CREATE('{name}', NULL, {})", current_scn(session)? - SCNS_IN_A_YEAR))?;
    // Its undo is gone, and so may its redo be.
    refuses(session, &format!("START('{name}')"), &[2020, 2122, 2736, 2843])?;
    suite.await_status(&name, "CREATED")
}

pub fn the_connect_user_must_exist(suite: &Suite) -> Result<()> {
    let name = suite.name("USER");
    let refusal = refuses(suite.primary(), &format!("CREATE('{name}', '{name}')"), &[2010, 2730, 2736])?;
    suite.saw(Point::GenericPackageErrors, refusal.code() != 2010);
    Ok(())
}
