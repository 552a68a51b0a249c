//! The changes that a client will never get, by the model's truth, and what the operator was shown of them.

use yasim_model::{Batch, Client, Database, Millis, ServiceTruth, Truth};

use super::{
    record::{Checker, Shown},
    stream::{Cause, Stream, straddles},
    tables::{Tables, needs_whole_rows, wants},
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
        let stream = &mut self.history(service).stream;
        for table in TABLES.into_iter().filter(|table| wants(&resource.spec, table)) {
            stream.owed.entry(table).or_insert(database.latest_scn());
        }
        stream.whole_rows = needs_whole_rows(&resource.spec);
    }

    /// To be called whenever a table, a list, a transaction or a spec may have changed.
    pub fn follow_losses(&mut self, database: &Database, cluster: &Cluster) {
        let (now, scn) = (database.now(), database.latest_scn());
        let tables = Tables::of(database);
        self.spoiled.extend(tables.spoiled());
        // The database's logging is read more often than the tables. A table's own logging may have come before that
        // was dropped, or after.
        if let Some(read) = self.tables_read.as_ref().filter(|read| read.future != tables.future) {
            self.spoiled.extend(read.names());
        }
        for service in &database.truth().services {
            let (Some(history), Some(name)) = (self.services.get_mut(&service.created), self.names.get(&*service.name))
            else {
                continue;
            };
            let stream = &mut history.stream;
            let owners = cluster.resources.values().filter(|resource| name.owners.contains_key(resource.key()));
            for owner in owners.filter(|resource| *resource.name.0 == *service.name) {
                stream.owed.retain(|table, _| wants(&owner.spec, table));
                stream.whole_rows &= needs_whole_rows(&owner.spec);
            }
            for index in 0..stream.losses.len() {
                let goes_on = stream.suffers(stream.losses[index].cause, database, &tables, service);
                let loss = &mut stream.losses[index];
                if loss.goes_on && !matches!(loss.cause, Cause::Unlisted(_)) {
                    loss.include(scn, scn);
                }
                loss.goes_on &= goes_on;
            }
            for cause in TABLES.into_iter().flat_map(|table| [Cause::Unlogged(table), Cause::Unlisted(table)]) {
                if stream.suffers(cause, database, &tables, service) {
                    let loss = stream.current(cause, now, &name.gaps);
                    loss.goes_on = true;
                    if matches!(cause, Cause::Unlogged(_)) {
                        loss.include(scn, scn);
                    }
                }
            }
        }
    }

    /// A client has been sent a batch, or has found that there is none.
    pub fn received(&mut self, database: &Database, name: &str, client: Client, batch: &Batch) {
        let (now, scn) = (database.now(), database.latest_scn());
        let name = &self.names[name];
        let history = self.services.entry(batch.to.origin).or_default();
        let (first, stream) = (history.used_at == 0, &mut history.stream);
        if first && history.made.is_some() {
            let truth = database.truth();
            let service = truth.services.iter().find(|service| service.created == batch.to.origin);
            if service.is_some_and(|service| straddles(database, service)) && !stream.skips_transactions {
                let loss = stream.current(Cause::Transaction, now, &name.gaps);
                loss.goes_on = true;
                loss.include(scn, scn);
            }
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
        self.tables_read = clear.then(|| Tables::of(database));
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
        cache.resources.values().for_each(|resource| self.show_acknowledgement(resource, shown.at));
        let forgotten = &self.forgotten;
        let forgot = |at: Millis| forgotten.iter().any(|(saved, crash)| *saved < at && at <= *crash);
        for service in &truth.services {
            let Some(history) = self.services.get_mut(&service.created) else { continue };
            // Only the rows that it is sent tell a client from TEST.
            let attached = history.sent_at > 0 && service.clients.iter().any(|it| shown.readable.contains(it));
            let Stream { owed, losses, .. } = &mut history.stream;
            for loss in losses {
                let is_owed = loss.cause.table().is_none_or(|table| owed.contains_key(table));
                let (visible, seen) = match loss.cause {
                    // Without the lists, nothing tells which tables a service has.
                    Cause::Unlogged(_) => (clear && shown.scopes, loss.in_dictionary && shown.scopes),
                    Cause::Transaction => (clear && attached, loss.in_dictionary && attached),
                    // No view tells a list that was emptied from none.
                    Cause::Unlisted(_) => (false, shown.scopes && loss.goes_on && !service.scope().is_empty()),
                    Cause::Failover => (false, true),
                };
                if shown.primary && seen && is_owed && loss.shown_at.is_none_or(forgot) {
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
        let name = self.name(&resource.name.0);
        // One that waits for the service has acknowledged nothing yet.
        let owns = name.owners.get(resource.key()).is_some_and(|owner| owner.certain);
        let before = name.annotations.insert(resource.key().clone(), value);
        if before != Some(value) || !owns {
            name.acknowledgements.extend(value.map(|value| (now, value)));
        }
    }
}
