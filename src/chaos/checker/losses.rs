//! The changes that a client will never get, by the model's truth, and what the operator was shown of them.

use yasim_model::{Batch, Client, Database, Millis, ServiceTruth, Truth};

use super::{
    name::Acknowledgement,
    record::Checker,
    shown::Shown,
    stream::{Cause, Listed, Stream, straddles},
    tables::{Tables, needs_whole_rows, wants},
    truth::find_created,
};
use crate::{
    api::ACKNOWLEDGE,
    chaos::{
        cluster::Cluster,
        tables::{TABLES, object},
    },
    plan::resource::Resource,
};

/// Two polls and a little more. An operator that could look for this long has to have seen a loss.
const LONGEST_UNSEEN: Millis = 21_000;

impl Checker {
    /// From now on the service owes what this resource asks for.
    pub(super) fn owe(&mut self, database: &Database, service: &ServiceTruth, resource: &Resource) {
        let stream = &mut self.history_mut(service).stream;
        for table in TABLES.into_iter().filter(|table| wants(&resource.spec, table)) {
            stream.owed.entry(table).or_insert(database.latest_scn());
        }
        stream.whole_rows = needs_whole_rows(&resource.spec);
    }

    /// To be called whenever a table, a list, a transaction or a spec may have changed.
    pub fn follow_losses(&mut self, database: &Database, cluster: &Cluster) {
        let tables = Tables::of(database);
        self.spoiled.extend(tables.spoiled());
        // The database's logging is read more often than the tables. A table's own logging may have come before that
        // was dropped, or after.
        if let Some(read) = self.tables_glimpsed.as_ref().filter(|read| read.future != tables.future) {
            self.spoiled.extend(read.names());
        }
        for service in &database.truth().services {
            let Some(history) = self.services.get_mut(&service.created) else { continue };
            let Some(name) = self.names.get(&*service.name) else { continue };
            let stream = &mut history.stream;
            let owners = cluster.resources.values().filter(|resource| name.owners.contains_key(resource.key()));
            for owner in owners.filter(|resource| *resource.name.0 == *service.name) {
                stream.owed.retain(|table, _| wants(&owner.spec, table));
                stream.whole_rows &= needs_whole_rows(&owner.spec);
            }
            follow_stream(stream, database, &tables, service, &name.gaps);
        }
    }

    /// A client has been sent a batch, or has found that there is none.
    pub fn received(&mut self, database: &Database, name: &str, client: Client, batch: &Batch) {
        let now = database.now();
        let name = &self.names[name];
        let history = self.services.entry(batch.to.origin).or_default();
        let stream = &mut history.stream;
        let takes_snapshot = history.used_at == 0 && history.made.is_some();
        if takes_snapshot
            && !stream.skips_transactions
            && let Some(service) = find_created(&database.truth(), batch.to.origin)
            && straddles(database, service)
        {
            let loss = stream.current(Cause::Transaction, now, &name.gaps);
            loss.goes_on = true;
            loss.include(database.latest_scn(), database.latest_scn());
        }
        if !name.meddled || batch.to.change == batch.from.change {
            return;
        }
        for (table, since) in stream.owed.clone() {
            if since < batch.to.scn && database.skips(client, &object(table)) {
                let cause = Cause::Unlisted(table);
                // A standby that is behind may skip a table that is back in the primary's list.
                let loss = match stream.losses.iter().rposition(|loss| loss.cause == cause) {
                    Some(index) => &mut stream.losses[index],
                    None => stream.current(cause, now, &name.gaps),
                };
                loss.include(batch.from.scn.max(since), batch.to.scn);
            }
        }
    }

    /// `clear` says that the rightful primary has shown every view of it.
    pub fn dictionary_read(&mut self, database: &Database, clear: bool) {
        self.tables_glimpsed = Some(Tables::of(database));
        self.tables_read = if clear { self.tables_glimpsed.clone() } else { None };
        self.transaction_read = database.oldest_transaction().is_some();
        for loss in self.services.values_mut().flat_map(|history| &mut history.stream.losses) {
            if matches!(loss.cause, Cause::Unlogged(_) | Cause::Transaction) {
                loss.in_dictionary = clear && loss.goes_on;
                loss.seen_over |= !loss.goes_on;
            }
        }
    }

    /// Notes what a pass that has its ledger is given. `clear` says that the dictionary could be read now.
    pub fn show_losses(&mut self, truth: &Truth, cache: &Cluster, shown: &Shown, clear: bool) {
        for resource in cache.resources.values() {
            self.show_acknowledgement(resource, shown.at);
        }
        for service in &truth.services {
            let Some(history) = self.services.get_mut(&service.created) else { continue };
            // Only the rows that it is sent tell a client from TEST.
            let attached = history.sent_at > 0 && service.clients.iter().any(|place| shown.readable.contains(place));
            let Stream { owed, losses, .. } = &mut history.stream;
            for loss in losses {
                let is_owed = loss.cause.table().is_none_or(|table| owed.contains_key(table));
                // Whether the operator could see the loss if it looked now, and whether what it has read shows it.
                let (visible, seen) = match loss.cause {
                    // Without the lists, nothing tells which tables a service has.
                    Cause::Unlogged(_) => (clear && shown.scopes, loss.in_dictionary && shown.scopes),
                    Cause::Transaction => (clear && attached, loss.in_dictionary && attached),
                    // No view tells a list that was emptied from none.
                    Cause::Unlisted(_) => (false, shown.scopes && loss.goes_on && !service.scope().is_empty()),
                    Cause::Failover | Cause::Restore => (false, true),
                };
                if shown.primary && seen && is_owed && loss.shown_at.is_none_or(|at| self.crashes.lost(at)) {
                    loss.shown_at = Some(shown.at);
                }
                if matches!(loss.cause, Cause::Unlisted(_)) && shown.primary && shown.scopes {
                    loss.seen_over |= !loss.goes_on;
                }
                if shown.primary && visible && loss.goes_on {
                    loss.overdue |= shown.at - *loss.visible_since.get_or_insert(shown.at) >= LONGEST_UNSEEN;
                } else {
                    loss.visible_since = None;
                }
            }
        }
    }

    /// An annotation that stays, as one in Git does, acknowledges once.
    fn show_acknowledgement(&mut self, resource: &Resource, now: Millis) {
        let value = resource.meta.annotation(ACKNOWLEDGE).and_then(|text| text.parse().ok());
        let name = self.name_mut(&resource.name.0);
        let is_new = name.annotations.insert(resource.key().clone(), value) != Some(value);
        // One that waits for the service has acknowledged nothing yet.
        if let Some(id) = value
            && (is_new || !name.is_surely_owned_by(resource.key()))
        {
            name.acknowledgements.push(Acknowledgement { at: now, id });
        }
    }
}

/// Extends or ends the losses of a stream, and begins those that are new.
fn follow_stream(stream: &mut Stream, database: &Database, tables: &Tables, service: &ServiceTruth, gaps: &Listed) {
    let scn = database.latest_scn();
    for index in 0..stream.losses.len() {
        let goes_on = stream.suffers(stream.losses[index].cause, database, tables, service);
        let loss = &mut stream.losses[index];
        if loss.goes_on && !matches!(loss.cause, Cause::Unlisted(_)) {
            loss.include(scn, scn);
        }
        loss.goes_on &= goes_on;
    }
    for cause in TABLES.into_iter().flat_map(|table| [Cause::Unlogged(table), Cause::Unlisted(table)]) {
        if stream.suffers(cause, database, tables, service) {
            let loss = stream.current(cause, database.now(), gaps);
            loss.goes_on = true;
            if matches!(cause, Cause::Unlogged(_)) {
                loss.include(scn, scn);
            }
        }
    }
}
