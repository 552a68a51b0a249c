//! The server's side of a capture client.

use std::io;

use yasim_model::{Client, Database, Instance};
use yasim_wire::{Link, Request, Response};

use super::{
    session::{refusal, stored_name},
    state::{Record, Server},
};
use crate::client::{Ask, Position};

pub fn serve(server: &Server, instance: Instance, mut link: Link, first: &str) -> io::Result<()> {
    let Ask::Attach { service, user, password, from } = serde_json::from_str(first)? else {
        return Ok(());
    };
    let attached = server.on(instance, |state| {
        let result = match from {
            Position::After(offset) => state.database.attach(instance, &service, (&user, &password), offset),
            Position::At(scn) => state.database.attach_at(instance, &service, (&user, &password), scn),
        };
        // A client that is waiting its turn would flood the record.
        if result.as_ref().err().is_none_or(|error| error.code.rejects_login()) {
            let args = vec![Some(service.clone())];
            state.record(Record::new(instance, &stored_name(&user), "LOGIN", args), &result);
        }
        result
    });
    let client = match attached {
        Ok(client) => client,
        Err(error) => return link.respond(&refusal(error)),
    };
    let ending = stream(server, client, &service, &mut link);
    server.on(instance, |state| match ending {
        Ok(()) => state.database.detach(client),
        Err(_) => state.database.crash(client),
    });
    ending
}

/// Answers the client until it says goodbye, which is `Ok`, or vanishes.
fn stream(server: &Server, client: Client, service: &str, link: &mut Link) -> io::Result<()> {
    let mut response = Response::Done;
    loop {
        // A client that has said goodbye does not wait for this, and its goodbye is still to be read.
        let _ = link.respond(&response);
        let Request::Json(json) = link.next_request()? else {
            return Err(io::ErrorKind::InvalidData.into());
        };
        let result = match serde_json::from_str(&json)? {
            Ask::Close | Ask::Attach { .. } => return Ok(()),
            Ask::Receive => match server.on(client.instance, |state| state.database.receive(client)) {
                Ok(batch) => Ok(Response::Json(serde_json::to_string(&batch)?)),
                Err(error) => Err(error),
            },
            Ask::Acknowledge(offset) => {
                let result = server.on(client.instance, |state| state.database.acknowledge(client, offset.scn));
                result.map(|()| Response::Done)
            }
            Ask::Read => match server.on(client.instance, |state| read(&mut state.database, client)) {
                Ok(records) => Ok(Response::Json(serde_json::to_string(&records)?)),
                Err(error) => Err(error),
            },
            Ask::Apply(scn) => {
                let result = server.on(client.instance, |state| state.database.acknowledge(client, scn - 1));
                result.map(|()| Response::Done)
            }
            Ask::Report(anomaly) => {
                server.with(|state| state.anomalies.push((service.into(), anomaly)));
                Ok(Response::Done)
            }
        };
        response = result.unwrap_or_else(refusal);
    }
}

fn read(database: &mut Database, client: Client) -> yasim_model::Result<Vec<yasim_model::Record>> {
    let batch = database.receive(client)?;
    Ok(database.records(client, &batch))
}
