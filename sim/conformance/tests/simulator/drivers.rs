//! The rules of the vendor's two drivers that their stand-ins insist on.

use odbc_api::Cursor;
use yasim_conformance::Session;
use yasim_model::{ADMIN, PASSWORD};

use crate::harness::{BUILT, Sim, Way};

#[test]
fn a_cursor_that_was_fetched_from_has_to_be_closed() {
    let sim = Sim::start("");
    let session = sim.admin(1);
    let Session::Odbc(connection) = &session else { unreachable!() };
    assert_eq!([(); 2].map(|()| session.value("SELECT 1 FROM DUAL").unwrap()), ["1", "1"]);
    connection.execute("SELECT 1 FROM DUAL", (), None).unwrap().unwrap().next_row().unwrap();
    assert_eq!(session.query("SELECT 1 FROM DUAL").unwrap_err().state, "24000");
}

#[test]
fn the_c_client_takes_no_change_that_nobody_would_commit() {
    let sim = Sim::start("");
    yashandb::load_library_with_path(BUILT.client.to_str().unwrap()).unwrap();
    let address = format!("127.0.0.1:{}", sim.port + 1);
    let connection = yashandb::Connection::builder().connect(&address, ADMIN, PASSWORD).unwrap();
    assert!(connection.execute("BEGIN DBMS_YSTREAM_ADM.CREATE('S'); END;").is_err());
    assert!(sim.service().is_null());
}

#[test]
fn the_c_client_can_be_told_to_need_openssl_under_its_bare_names() {
    let sim = Sim::start("");
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("libssl.so"), "no library").unwrap();
    let mut suite = sim.suite_through(Way::Client, 1, ADMIN);
    let output = suite.env("YASIM_OPENSSL", "1").env("LD_LIBRARY_PATH", folder.path()).output().unwrap();
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(complaint.contains("libssl.so") && complaint.contains("509"), "{complaint}");
}
