//! Whether some services can be dropped, what that frees, and what it loses.

use anyhow::{Result, anyhow, bail};
use console::style;

use crate::{
    api::{Database, ListedService, Ownership, condition},
    cli::{
        cluster::choices,
        output::{count, duration, paragraph, printable, read_at, seconds_since, shell_word, size, table},
        plugin::{
            holds::{held, largest, obstacle, shown},
            survey::Site,
        },
        statuses::outdated,
    },
    plan::text::few,
};

pub struct Review {
    database: Database,
    doomed: Vec<ListedService>,
}

impl Review {
    /// Fails with everything that the operator would refuse.
    pub fn new(site: &Site, names: &[String]) -> Result<Self> {
        let database = site.database.as_ref().ok_or_else(|| anyhow!("there is no YashanDatabase {}", site.key))?;
        if let Some(why) = unfit(database) {
            bail!("nothing was dropped: YashanDatabase {} {why}", site.key);
        }
        let (mut doomed, mut refusals) = (Vec::new(), Vec::new());
        for name in names {
            match find(site, &database.status.services, name) {
                Ok(service) => doomed.push(service.clone()),
                Err(refusal) => refusals.push(refusal),
            }
        }
        match &refusals[..] {
            [] => doomed.sort_by_key(|it| std::cmp::Reverse(held(it))),
            [only] => bail!("nothing was dropped: {only}"),
            all => bail!("nothing was dropped:\n  {}", all.join("\n  ")),
        }
        Ok(Self { database: database.clone(), doomed })
    }

    /// Fails unless a later review is of what the user has agreed to.
    pub fn still_holds(&self, later: &Self) -> Result<()> {
        let changed = |what: String| {
            bail!(
                "nothing was dropped: {what} while this command waited for your answer; check, and run the command again"
            )
        };
        if self.database.meta.id != later.database.meta.id
            || self.database.status.database_id != later.database.status.database_id
        {
            return changed(format!("YashanDatabase {} was replaced", self.database.meta.key()));
        }
        for then in &self.doomed {
            match later.doomed.iter().find(|now| now.name == then.name && now.create_time == then.create_time) {
                None => return changed(format!("{} was replaced by a new service of that name", then.name)),
                Some(now) if now.position != then.position => return changed(format!("a client used {}", then.name)),
                Some(_) => {}
            }
        }
        Ok(())
    }

    pub fn question(&self) -> String {
        format!("Drop {}?", few(self.doomed.iter().map(|it| &it.name), ", "))
    }

    pub fn text(&self) -> String {
        let Database { meta, status, .. } = &self.database;
        let title = style(format!("Database {}", meta.key())).bold();
        let heading = ["TO DROP", "OWNERSHIP", "STATE", "IDLE", "HOLDS", "POSITION"];
        let services = table(heading, self.doomed.iter().map(cells).collect());
        let mut text = format!("{title}  {} to drop", count(self.doomed.len(), "service"));
        text += &format!("{}\n\n{services}\n", read_at(&status.figures_at));
        text += &paragraph(0, &format!("{} {}", style("Freed:").bold(), self.freed()));
        let lost = "the position of each service, permanently. No client can resume, so each client will need a new \
             snapshot.";
        text += &paragraph(0, &format!("{} {lost}", style("Lost:").red().bold()));
        if let Some(ready) = condition(&status.conditions, "Ready").filter(|it| it.status != "True") {
            text += &paragraph(0, &format!("The database is not Ready, so the drop may fail: {}", ready.message));
        }
        text
    }

    fn freed(&self) -> String {
        let (all, slots) = (&self.database.status.services, count(self.doomed.len(), "slot"));
        if self.doomed.iter().any(|it| it.held_archives.is_none()) {
            return format!("{slots}. How much archive is released is not known.");
        }
        let staying: Vec<_> =
            all.iter().filter(|it| !self.doomed.iter().any(|doomed| doomed.name == it.name)).collect();
        let left = largest(staying.iter().copied());
        let holders = few(staying.iter().filter(|it| held(it) == left).map(|it| &it.name), ", ");
        let rest = if left > 0 { format!(" {} stays held by {holders}.", size(left)) } else { String::new() };
        match largest(all).saturating_sub(left) {
            0 if left > 0 => format!("{slots}, but no archives, because other services hold the same archives.{rest}"),
            0 => format!("{slots}. No archives are held."),
            freed => format!(
                "{slots} and {} of archives.{rest} The drop only releases archives; the database deletes them later.",
                size(freed)
            ),
        }
    }
}

/// Why nothing can be dropped in a database now, as the rest of a sentence.
fn unfit(Database { meta, spec, status }: &Database) -> Option<String> {
    if spec.suspend {
        return Some("is suspended; set its suspend to false first".into());
    }
    if let Some(why) = outdated(meta, status.observed_generation) {
        return Some(format!("cannot be checked: {why}"));
    }
    let why = condition(&status.conditions, "Ready").map_or("it has no status", |it| &it.message);
    status.primary.is_none().then(|| format!("has no primary that can be read: {why}"))
}

/// The service of that name, or why it is not to be dropped.
fn find<'a>(site: &Site, all: &'a [ListedService], name: &str) -> Result<&'a ListedService, String> {
    // The names in a status have been made safe to print.
    let name = printable(name);
    match all.iter().filter(|it| it.name == name).collect::<Vec<_>>()[..] {
        [service] => obstacle(site, service).map_or(Ok(service), Err),
        [] => {
            Err(format!("YashanDatabase {} has no service {}{}", site.key, shell_word(&name), hint(site, all, &name)))
        }
        _ => Err(format!("{name} matches several services, whose names differ only in control characters")),
    }
}

fn hint(site: &Site, all: &[ListedService], name: &str) -> String {
    let names = |fits: &dyn Fn(&ListedService) -> bool| -> Vec<_> {
        all.iter().filter(|it| fits(it)).map(|it| shell_word(&it.name)).collect()
    };
    let near = names(&|it| it.name.to_lowercase() == name.to_lowercase());
    if !near.is_empty() {
        return format!("; case matters, so did you mean {}?", few(near, " or "));
    }
    let is_its_resource = |owner: &String| owner == name || owner.split_once('/').is_some_and(|(_, it)| it == name);
    let owned = names(&|it| it.owner.as_ref().is_some_and(is_its_resource));
    if !owned.is_empty() {
        return format!("; give the name in the database, which for that resource is {}", few(owned, " or "));
    }
    choices(names(&|it| obstacle(site, it).is_none()))
}

fn cells(service: &ListedService) -> [String; 6] {
    let ownership = match (service.ownership, &service.owner) {
        (Ownership::Unmanaged, _) | (_, None) => format!("{:?}", service.ownership),
        (ownership, Some(owner)) => format!("{ownership:?}, was {owner}"),
    };
    let idle = service.idle_since.as_ref().map_or("-".into(), |since| duration(seconds_since(since)));
    let position = service.position.clone().unwrap_or("its start point".into());
    [service.name.clone(), ownership, service.server_status.clone(), idle, shown(service), position]
}
