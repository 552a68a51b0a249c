//! The pause that a Kafka consumer sees in a switchover: with the operator, and with a script that makes the same calls.

use std::thread::sleep;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::report;
use crate::clients::{Shared, rig::Rig};

const ROUNDS: usize = 20;
const SERVICE: &str = "CONNECT_SALES";

pub fn measure() -> Result<()> {
    let shared = Shared::start("first")?;
    let [steered, mut scripted] = ["steered", "scripted"].map(|name| {
        let rig = Rig::new(&shared);
        rig.start_connector(name, json!({}));
        rig.ready("connect");
        rig
    });
    scripted.operator.terminate();

    // In turns, so that both meet a worker that is equally warm.
    let (mut with_operator, mut with_script) = (Vec::new(), Vec::new());
    for round in 0..ROUNDS {
        let [from, to] = if round % 2 == 0 { [0, 1] } else { [1, 0] };
        with_operator.push(pause(&steered, "steered", || {
            let name = format!("round-{round}");
            steered.maintain(&name, "Switchover", json!({"promote": format!("db-{}", to + 1), "execute": true}));
            steered.completed(&name);
        }));
        with_script.push(pause(&scripted, "scripted", || script(&scripted, from, to).expect("the script works")));
    }
    steered.topics_equal(&["steered"], &["SALES.ORDERS"]);
    scripted.topics_equal(&["scripted"], &["SALES.ORDERS"]);

    let [operator, script] = [with_operator, with_script].map(|mut pauses| {
        pauses.sort_unstable();
        (pauses[ROUNDS / 2], format!("{} ms ({} to {})", pauses[ROUNDS / 2], pauses[0], pauses[ROUNDS - 1]))
    });
    let ratio = operator.0 as f64 / script.0 as f64;
    let figure = format!("{}; the script {}; {ratio:.2} times", operator.1, script.1);
    report("The pause of a Kafka consumer in a switchover", figure, "1.25 times", ratio <= 1.25);
    Ok(())
}

/// The longest time between two records, from before the switchover until after it.
fn pause(rig: &Rig, prefix: &str, switch_over: impl FnOnce()) -> i64 {
    let arrivals = || rig.shared.kafka.topics.topic(&format!("{prefix}.SALES.ORDERS")).arrivals;
    rig.topics_flow(&[prefix], "SALES.ORDERS");
    let first = arrivals().len() - 1;
    switch_over();
    rig.topics_flow(&[prefix], "SALES.ORDERS");
    arrivals()[first..].windows(2).map(|pair| pair[1] - pair[0]).max().unwrap_or_default()
}

/// `from` and `to` are places in the list of instances.
fn script(rig: &Rig, from: usize, to: usize) -> Result<()> {
    let connect = &rig.shared.kafka.connect;
    let instances = rig.sim.instances();
    let ((old, _), (new, port)) = (&instances[from], &instances[to]);
    connect.ask("PUT", "/scripted/stop")?;
    while connect.states("scripted")? != "STOPPED" {
        sleep(Duration::from_millis(10));
    }
    rig.by_hand(old, &format!("STOP('{SERVICE}')"));
    rig.sim.sql(new, "ALTER DATABASE SWITCHOVER");
    rig.by_hand(new, &format!("START('{SERVICE}')"));
    let address =
        json!({"database.port": port.to_string(), "database.url": format!("jdbc:yasdb://127.0.0.1:{port}/yasim")});
    connect.call("PATCH", "/scripted/config", &address)?;
    connect.ask("PUT", "/scripted/resume").map(drop)
}
