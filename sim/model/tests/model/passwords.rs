use yasim_model::{ADMIN, Code, Config, Database, Ddl, Limit, PASSWORD, SYS, Topology};

use crate::{DB1, MINUTE, World};

const DAY: i64 = 24 * 60 * MINUTE;

impl World {
    fn log_in(&mut self, password: &str) -> Result<(), Code> {
        self.login(DB1, ADMIN, password).map(drop).map_err(|error| error.code)
    }

    fn account_status(&self) -> String {
        self.users().into_iter().find(|row| &*row.user == ADMIN).unwrap().status
    }

    fn limit(&mut self, limit: Limit, value: i64) {
        self.alter(DB1, SYS, &Ddl::AlterProfile("DEFAULT".into(), [(limit, Some(value))].into())).unwrap();
    }
}

#[test]
fn a_password_works_in_its_grace_which_has_no_end_by_default() {
    let mut world = World::new(Topology::Single);
    world.limit(Limit::LifeTime, 1);
    world.pass(10 * DAY);
    assert_eq!((world.log_in(PASSWORD), &*world.account_status()), (Ok(()), "EXPIRED(GRACE)"));
    world.limit(Limit::GraceTime, 2);
    assert_eq!((world.log_in(PASSWORD), &*world.account_status()), (Err(Code::PASSWORD_EXPIRED), "EXPIRED"));
}

#[test]
fn separation_of_duties_gives_a_password_seven_days_and_five_tries() {
    let config = Config { separate_duties: true, ..Config::new(Topology::Single) };
    let mut world = World(Database::new(config, 1_800_000_000_000));
    world.pass(7 * DAY - 1);
    assert_eq!(world.log_in(PASSWORD), Ok(()));
    world.pass(1);
    assert_eq!(world.log_in(PASSWORD), Err(Code::PASSWORD_EXPIRED));
    for _ in 0..5 {
        assert_eq!(world.log_in("wrong"), Err(Code::WRONG_PASSWORD));
    }
    assert_eq!(world.log_in(PASSWORD), Err(Code::ACCOUNT_LOCKED));
    assert_eq!(world.account_status(), "EXPIRED & LOCKED(TIMED)");
}
