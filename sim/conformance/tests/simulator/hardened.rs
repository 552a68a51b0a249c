//! Separation of duties, and profiles.

use yasim_model::{ADMIN, CAPTURE_USER, PASSWORD, SECURITOR, SYS};

use crate::harness::{Sim, code};

#[test]
fn under_separation_of_duties_each_statement_has_its_user() {
    let sim = Sim::start("--separate-duties");
    sim.ctl("sequence HR NUMBERS");
    for (statement, allowed) in [
        ("CREATE USER ANN IDENTIFIED BY yasim", SYS),
        ("GRANT CREATE SESSION, YSTREAM_CAPTURE, ALTER DATABASE TO ANN", SECURITOR),
        ("GRANT SELECT ON SYS.V_$DATABASE TO ANN", SECURITOR),
        ("ALTER DATABASE ADD SUPPLEMENTAL LOG DATA (PRIMARY KEY) COLUMNS", SYS),
        ("CREATE TABLE HR.BEAT (ID INTEGER PRIMARY KEY, BEAT_AT TIMESTAMP)", "HR"),
        ("ALTER TABLE HR.BEAT ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS", "HR"),
        ("ALTER SEQUENCE HR.NUMBERS ORDER", "HR"),
    ] {
        for user in [SYS, SECURITOR, "HR", "SALES"].into_iter().filter(|user| *user != allowed) {
            assert_eq!(sim.script_code(user, &[statement]), 2213, "{user}: {statement}");
        }
        sim.script(allowed, &[statement]).unwrap();
    }
    let grant = ["GRANT UPDATE ON HR.BEAT TO ANN"];
    assert_eq!(sim.script_code(SYS, &grant), 2213);
    sim.script("HR", &grant).unwrap();
    sim.script(SECURITOR, &grant).unwrap();
    assert_eq!(sim.script_code(SYS, &["SELECT BEAT_AT FROM HR.BEAT"]), 2012);
    assert_eq!(sim.script_code(SECURITOR, &["GRANT DBA TO ANN"]), 2859);
}

#[test]
fn under_separation_of_duties_a_password_lasts_at_most_seven_days() {
    let sim = Sim::start("--separate-duties");
    let days_left = || -> f64 {
        let query = "SELECT EXPIRY_DATE - SYSDATE FROM DBA_USERS WHERE USERNAME = 'CDC'";
        sim.admin(1).value(query).unwrap().parse().unwrap()
    };
    assert_eq!(days_left().round(), 7.0);
    for days in ["UNLIMITED", "8"] {
        assert_eq!(sim.script_code(SYS, &[&format!("CREATE PROFILE P LIMIT PASSWORD_LIFE_TIME {days}")]), 15);
    }
    sim.script(SYS, &["CREATE PROFILE P LIMIT PASSWORD_LIFE_TIME 3", "ALTER USER CDC PROFILE P"]).unwrap();
    assert_eq!(days_left().round(), 3.0);
}

#[test]
fn an_expired_password_refuses_new_logins_until_it_is_changed() {
    let sim = Sim::start("");
    let session = sim.admin(1);
    let shown = || session.query("SELECT ACCOUNT_STATUS, EXPIRY_DATE FROM DBA_USERS WHERE USERNAME = 'YSTREAM_ADMIN'");
    assert_eq!(shown().unwrap(), [["OPEN", ""]]);
    sim.ctl("expire YSTREAM_ADMIN -1");
    assert_eq!(shown().unwrap()[0][0], "EXPIRED");
    assert_eq!(code(sim.login(1, ADMIN, PASSWORD)), 2239);
    assert_eq!(code(sim.login(1, ADMIN, "wrong")), 2143);
    sim.ctl("password YSTREAM_ADMIN new");
    sim.login(1, ADMIN, "new").unwrap();
}

#[test]
fn a_profile_limits_the_sessions_of_each_user() {
    let sim = Sim::start("");
    sim.sql("ALTER PROFILE DEFAULT LIMIT SESSIONS_PER_USER 2");
    let _open = [sim.admin(1), sim.admin(1)];
    assert_eq!(code(sim.login(1, ADMIN, PASSWORD)), 2727);
    sim.login(1, CAPTURE_USER, PASSWORD).unwrap();
}

#[test]
fn lock_any_table_is_granted_where_the_manual_lists_it() {
    let grant = ["GRANT LOCK ANY TABLE, SELECT ANY TABLE, FLASHBACK ANY TABLE TO CDC"];
    assert_eq!(Sim::start("").script_code(SYS, &grant), 4243);
    for flags in ["--release 23.4.14", "--reading lock-privilege=accepted"] {
        Sim::start(flags).script(SYS, &grant).unwrap();
    }
}
