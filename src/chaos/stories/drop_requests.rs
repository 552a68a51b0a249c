//! Stories of the maintenance `Drop`.

use serde_json::json;
use yasim_model::{Call, Topology};

use crate::{
    api::Phase,
    chaos::{checker::Limit, operator::WriteFaults, script::*},
};

#[test]
fn a_drop_that_has_waited_leaves_a_later_service_of_that_name() {
    play(Topology::Single, |sim| {
        sim.by_hand(DB[0], Call::create("THEIRS"));
        sim.pause(11_000)?;
        sim.suspend(true);
        sim.request("m", json!({"operation": "Drop", "services": ["THEIRS"]}));
        sim.pause(1000)?;
        sim.by_hand(DB[0], Call::Drop { name: "THEIRS".into() });
        sim.by_hand(DB[0], Call::create("THEIRS"));
        sim.pause(11_000)?;
        sim.crash();
        sim.suspend(false);
        sim.pause(11_000)?;
        assert_eq!((sim.phase("m"), sim.database.truth().services.len()), (Some(Phase::Failed), 1));
        Ok(())
    });
}

#[test]
fn a_drop_that_is_withdrawn_after_its_stop_starts_the_service_again() {
    play(Topology::Single, |sim| {
        sim.start_by_hand("THEIRS");
        sim.request("m", json!({"operation": "Drop", "services": ["THEIRS"]}));
        sim.until(|sim| !sim.sent("STOP").is_empty())?;
        sim.write_faults = WriteFaults { ledger: sim.now + 2000, status: 0, lands: false, ..WriteFaults::default() };
        sim.withdraw("m");
        sim.pause(15_000)?;
        assert_eq!(sim.runs_on(), Some(DB[0]));
        Ok(())
    });
}

#[test]
fn a_service_made_just_after_a_drop_was_asked_cannot_be_told_from_one_made_just_before() {
    play(Topology::Single, |sim| {
        sim.request("m", json!({"operation": "Drop", "services": ["THEIRS"]}));
        sim.by_hand(DB[0], Call::create("THEIRS"));
        sim.pause(5000)?;
        assert!(sim.checker.verdicts.excused.contains(&(Limit::LateRequest, "THEIRS".into())));
        Ok(())
    });
}
