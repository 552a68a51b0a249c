//! One service, from `apply` to `delete`. What is claimed of the database is read from it, past the operator.

use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use testkit::api::{condition, text};
use testkit::cluster::Cluster;
use testkit::operator::Operator;
use testkit::process::tail;
use testkit::testbed::manifests::resource;
use testkit::wait::wait;
use testkit::workspace;
use yasim_conformance::{Session, Target, remove_services};

const API: &str = "/apis/ystream.dev/v1alpha1/namespaces/default";

struct Life<'a> {
    target: &'a Target,
    primary: Session,
    has_standby: bool,
    /// The service's name. Its two tables have that with `_1` and `_2`.
    name: String,
    owner: String,
    /// SERVER_ID, CREATE_TIME and START_SCN after the first start.
    identity: String,
    operator: Option<Operator>,
    cluster: Cluster,
}

/// Says whether it passed. An error is one of setting up, or of cleaning up.
pub fn run(target: &Target, [secret, database]: &[Value; 2]) -> Result<bool> {
    let cluster = Cluster::with_crds()?;
    cluster.api().post("/api/v1/namespaces/default/secrets", secret)?;
    cluster.api().post(&format!("{API}/yashandatabases"), database)?;
    let mut life = Life::new(target, cluster)?;
    println!(
        "It makes the service {0}, and the tables {0}_1 and {0}_2. If you interrupt it, drop them by hand.",
        life.name
    );
    let (mut tables, mut passed) = (Vec::new(), true);
    if let Err(error) = life.create_tables(&mut tables).and_then(|()| life.play()) {
        println!("FAILED   {error:#}\n\nThe operator's log ends:\n{}", tail(&life.log(), 20));
        passed = false;
    }
    life.operator = None;
    let removed = remove_services(target, std::slice::from_ref(&life.name));
    for table in tables {
        life.primary.query(&format!("DROP TABLE {table} PURGE")).with_context(|| format!("drop {table} by hand"))?;
    }
    removed.map(|()| passed)
}

impl<'a> Life<'a> {
    fn new(target: &'a Target, cluster: Cluster) -> Result<Self> {
        let (mut primary, mut has_standby) = (None, false);
        for index in 0..target.instances.len() {
            let session = target.connect(index)?;
            match session.value("SELECT DATABASE_ROLE FROM V$DATABASE")? == "PRIMARY" {
                true => primary = Some(session),
                false => has_standby = true,
            }
        }
        let primary = primary.context("none of the instances is a primary")?;
        let owner = primary.value("SELECT USERNAME FROM USER_ROLE_PRIVS UNION SELECT USERNAME FROM USER_SYS_PRIVS")?;
        let name = format!("YSC_{:X}", SystemTime::now().duration_since(UNIX_EPOCH)?.as_micros());
        Ok(Self { target, primary, has_standby, name, owner, identity: String::new(), operator: None, cluster })
    }

    fn create_tables(&self, created: &mut Vec<String>) -> Result<()> {
        for table in [1, 2].map(|number| format!("{}_{number}", self.name)) {
            self.primary.query(&format!("CREATE TABLE {table} (ID INT PRIMARY KEY)")).context("CREATE TABLE")?;
            created.push(table.clone());
            self.primary.query(&format!("ALTER TABLE {table} ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS"))?;
        }
        Ok(())
    }

    fn play(&mut self) -> Result<()> {
        type Act<'a> = fn(&mut Life<'a>) -> Result<()>;
        let acts: [(&str, Act); 7] = [
            ("apply creates, configures and starts it", Self::apply),
            ("an edit changes its tables and a parameter", Self::edit),
            ("after a STOP by hand it is started again", Self::repair),
            ("a new operator takes it over", Self::take_over),
            ("it moves to a standby", Self::relocate),
            ("state: Stopped stops it", Self::stop),
            ("delete keeps it, and the end of deletionGrace drops it", Self::delete),
        ];
        for (title, act) in acts {
            if title.ends_with("standby") && !self.has_standby {
                println!("not run  {title}: needs a standby");
                continue;
            }
            act(self).context(title)?;
            println!("ok       {title}");
        }
        Ok(())
    }

    fn apply(&mut self) -> Result<()> {
        self.start_operator()?;
        let spec = json!({"databaseRef": {"name": "real"}, "serverName": self.name, "scope": self.scope(1)});
        self.cluster.api().post(&format!("{API}/ystreamservices"), &resource("YStreamService", "real", spec))?;
        self.ready("Running")?;
        self.identity = self.read_identity()?;
        self.is("STARTED", 1)
    }

    fn edit(&mut self) -> Result<()> {
        self.patch(json!({"scope": self.scope(2), "parameters": {"parallelism": 2}}), "Running")?;
        let value = self.primary.value(&format!(
            "SELECT PARAM_VALUE FROM DBA_YSTREAM_PARAMETERS WHERE SERVER_NAME = '{}' AND PARAM_NAME = 'PARALLELISM'",
            self.name
        ))?;
        ensure!(value == "2", "PARALLELISM is {value:?}");
        self.is("STARTED", 2)
    }

    fn repair(&mut self) -> Result<()> {
        self.target.connect(self.place()?)?.call(&format!("STOP('{}')", self.name))?;
        self.is("STARTED", 2)?;
        self.ready("Running").map(drop)
    }

    fn take_over(&mut self) -> Result<()> {
        self.start_operator()?;
        // An edit that takes no call, and that only a new leader can answer.
        self.patch(json!({"verifyStart": false}), "Running")?;
        self.is("STARTED", 2)
    }

    fn relocate(&mut self) -> Result<()> {
        self.patch(json!({"placement": {"role": "Standby"}}), "Running")?;
        let standby = self.target.connect(self.place()?)?;
        let own = standby.value("SELECT VALUE FROM V$PARAMETER WHERE NAME = 'NODE_ID'")?;
        let (role, node) = (standby.value("SELECT DATABASE_ROLE FROM V$DATABASE")?, self.column("NODE_ID")?);
        ensure!(role == "STANDBY" && own.split(':').next() == node.split(':').next(), "it is on node {node}");
        self.is("STARTED", 2)
    }

    fn stop(&mut self) -> Result<()> {
        self.patch(json!({"state": "Stopped"}), "Stopped")?;
        self.is("STOPPED", 2)
    }

    fn delete(&mut self) -> Result<()> {
        self.cluster.api().delete(&path(), &json!({}))?;
        wait("the resource is gone", || Ok(self.cluster.api().get(&path())?.is_none().then_some(())))?;
        self.is("STOPPED", 2)?;
        let no_grace = json!({"spec": {"garbageCollection": {"deletionGrace": "0s"}}});
        self.cluster.api().merge_patch(&format!("{API}/yashandatabases/real"), &no_grace)?;
        wait("the service is dropped", || Ok(self.column("STATUS")?.is_empty().then_some(())))
    }

    /// Kills the one before it, if any.
    fn start_operator(&mut self) -> Result<()> {
        self.operator = None;
        let flags = super::driver_flags(self.target);
        let operator = Operator::new(&workspace::operator(), &self.cluster, &flags, self.log())?;
        self.operator.insert(operator).try_start()
    }

    fn log(&self) -> PathBuf {
        self.cluster.dir().join("operator.log")
    }

    fn scope(&self, table: u8) -> Value {
        json!({"tables": [format!("\"{}\".{}_{table}", self.owner, self.name)]})
    }

    fn patch(&self, spec: Value, reason: &str) -> Result<Value> {
        self.cluster.api().merge_patch(&path(), &json!({"spec": spec}))?;
        self.ready(reason)
    }

    fn ready(&self, reason: &str) -> Result<Value> {
        let mut last = Value::Null;
        let ready = wait(&format!("the resource is Ready as {reason}"), || {
            let object = self.cluster.api().get(&path())?.context("the resource is gone")?;
            last = condition(&object, "Ready").cloned().unwrap_or_default();
            let current = object["status"]["observedGeneration"] == object["metadata"]["generation"];
            let stalled = condition(&object, "Stalled").is_some_and(|it| it["status"] == "True");
            ensure!(!(current && stalled), "it has stalled");
            Ok((current && last["status"] == "True" && last["reason"] == reason).then_some(object))
        });
        ready.with_context(|| format!("{}: {}", text(&last["reason"]), text(&last["message"])))
    }

    /// The place in `instances` of the one that the status names.
    fn place(&self) -> Result<usize> {
        let object = self.ready("Running")?;
        Ok(text(&object["status"]["instance"]).trim_start_matches("db-").parse::<usize>()? - 1)
    }

    fn column(&self, column: &str) -> Result<String> {
        Ok(self.primary.value(&format!("SELECT {column} FROM V$YSTREAM_SERVER WHERE SERVER_NAME = '{}'", self.name))?)
    }

    fn read_identity(&self) -> Result<String> {
        let columns = ["SERVER_ID", "TO_CHAR(CREATE_TIME, 'YYYY-MM-DD HH24:MI:SS.FF6')", "START_SCN"];
        Ok(columns.iter().map(|it| self.column(it)).collect::<Result<Vec<_>>>()?.join(", "))
    }

    /// Waits for this status, and requires the same service, with its start point and this one table.
    fn is(&self, status: &str, table: u8) -> Result<()> {
        wait(&format!("the service is {status}"), || Ok((self.column("STATUS")? == status).then_some(())))?;
        let identity = self.read_identity()?;
        ensure!(identity == self.identity, "the service was ({}), and is ({identity})", self.identity);
        let id = self.column("SERVER_ID")?;
        let tables =
            self.primary.column(&format!("SELECT TABLE_NAME FROM DBA_YSTREAM_TABLES WHERE SERVER_ID = {id}"))?;
        ensure!(tables == [format!("{}_{table}", self.name)], "its tables are {tables:?}");
        Ok(())
    }
}

fn path() -> String {
    format!("{API}/ystreamservices/real")
}
