//! The CI job of `docs/gitops.md`, run as it is written there.

use std::{fs, path::PathBuf, process::Command};

use tempfile::TempDir;
use testkit::{process::output, testbed::Namespace, workspace};

use super::*;
use crate::plugin::{search_path, ystream};

#[derive(PartialEq)]
enum Tool {
    /// Each stream has a namespace of its own.
    Kustomize,
    /// The manifests name no namespace, and go into that of the release.
    Helm,
}

/// A repository, and a cluster of its own, since the job searches every namespace.
struct Pipeline {
    tool: Tool,
    stage: Stage,
    /// The namespaces of the two streams. The first is `cdc` of the manual.
    teams: [Namespace; 2],
    repository: TempDir,
    /// With the roles that the manual asks for.
    kubeconfig: PathBuf,
    job: Value,
}

fn read(path: &str) -> String {
    fs::read_to_string(workspace::root().join(path)).unwrap()
}

impl Pipeline {
    fn new(tool: Tool) -> Self {
        let bed = Bed::isolated();
        let first = bed.new_namespace();
        let second = if tool == Tool::Helm { first.clone() } else { bed.new_namespace() };
        let teams = [first, second].map(|name| bed.in_namespace(&name));
        let stage = Stage::bare(bed, "single", &[], &[]);
        stage.create(secret("ystream-admin", ADMIN, "yasim"));
        stage.add_database(json!({"credentialsSecret": {"name": "ystream-admin"}, "allowedNamespaces": ["*"]}));
        for role in ["examples/plan-role.yaml", "examples/check-role.yaml"] {
            stage.apply(&read(role).replace("dba", stage.ns()));
        }
        let kubeconfig = stage.cluster().kubeconfig_of(stage.ns(), "ystream-plan").unwrap();
        let account = format!("--as=system:serviceaccount:{}:ystream-plan", stage.ns());
        stage.wait_until("the roles are in force", || {
            ["yasdb/prod", "secret/ystream-admin"]
                .iter()
                .all(|object| stage.kubectl(&["get", object, &account]).is_ok())
        });

        let manual = read("docs/gitops.md");
        let job = manual.split("```").find_map(|block| block.strip_prefix("yaml\n")).unwrap();
        let mut job = job.replace("dba", stage.ns()).replace("cdc", teams[0].ns());
        if tool == Tool::Helm {
            let helm = format!("RENDER: {}", stage.cluster().helm().unwrap().get_program().display());
            job = job.replace("RENDER: kubectl", "# ").replace("# RENDER: helm", &helm).replace("# FLAGS", "FLAGS");
        }
        let job = serde_saphyr::from_str::<Value>(&job).unwrap()["jobs"]["streams"].take();
        Self { tool, stage, teams, repository: tempfile::tempdir().unwrap(), kubeconfig, job }
    }

    fn write(&self, path: &str, text: &str) {
        let path = self.repository.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, text)).unwrap();
    }

    /// `orders`, and `staff` if it has a table.
    fn streams(&self, staff_table: Option<&str>) -> String {
        let stream = |team: &Namespace, name, table| {
            let spec = json!({"databaseRef": {"namespace": self.stage.ns()}, "scope": {"tables": [table]}});
            let namespace = (self.tool == Tool::Kustomize).then_some(team.ns());
            merged(service(name, spec), json!({"metadata": {"namespace": namespace, "labels": {"app": "streams"}}}))
        };
        let mut streams = vec![stream(&self.teams[0], "orders", "SALES.ORDERS")];
        streams.extend(staff_table.map(|table| stream(&self.teams[1], "staff", table)));
        yaml(&streams)
    }

    /// Runs the steps until one fails, as GitHub does.
    fn run(&self) -> Ran {
        let steps = self.job["steps"].as_array().unwrap();
        let script: Vec<_> = steps.iter().filter_map(|step| step["run"].as_str()).collect();
        let temp = tempfile::tempdir().unwrap();
        let summary = temp.path().join("summary.md");
        fs::write(&summary, "").unwrap();

        let mut bash = Command::new("bash");
        bash.args(["-e", "-c", &script.join("\n")]).current_dir(&self.repository).env_clear();
        bash.env("PATH", search_path(&self.stage)).env("HOME", temp.path()).env("KUBECONFIG", &self.kubeconfig);
        bash.env("YSTREAM_ODBC_DRIVER", workspace::odbc_driver());
        bash.envs(self.job["env"].as_object().unwrap().iter().map(|(name, value)| (name, value.as_str().unwrap())));
        bash.env("RUNNER_TEMP", temp.path()).env("GITHUB_STEP_SUMMARY", &summary);
        let ran = Ran::from(bash.output().unwrap());
        assert!(ran.out.starts_with(&fs::read_to_string(summary).unwrap()));
        ran
    }

    /// The pull requests of a repository's life. `file` has the streams, and `sync` applies the repository.
    fn review(&self, file: &str, sync: impl Fn()) {
        let propose = |streams: &str| {
            self.write(file, streams);
            self.run()
        };
        self.stage.wait_condition("yasdb", "prod", "Ready", "True", None);
        says(&propose(&self.streams(Some("HR.EMPLOYEES"))).exits(0).out, &["new: 2", "with the labels app=streams"]);
        sync();
        for (team, name) in self.teams.iter().zip(["orders", "staff"]) {
            team.wait_condition("yss", name, "Ready", "True", None);
        }
        let calls = self.stage.trace(0);
        says(&self.run().exits(0).out, &["unchanged: 2"]);

        let mistyped = propose(&self.streams(Some("HR.EMPLOYES"))).exits(3);
        mistyped.line(&["/staff`: **one stop**"]);
        says(&mistyped.out, &["TableExists", "HR.EMPLOYES"]);
        propose(&self.streams(None)).exits(3).line(&["/staff`: **loses its position**"]);
        says(&propose("# nothing is rendered\n").exits(1).err, &["no manifests"]);
        assert_eq!(self.stage.trace(0), calls);
    }
}

#[test]
fn the_job_guards_a_kustomize_repository() {
    let pipeline = Pipeline::new(Tool::Kustomize);
    pipeline.write("base/kustomization.yaml", "resources: [streams.yaml]");
    pipeline.write("overlays/prod/kustomization.yaml", "resources: [../../base]");
    pipeline.review("base/streams.yaml", || {
        let mut kubectl = pipeline.stage.cluster().kubectl();
        output(kubectl.args(["apply", "-k", "overlays/prod"]).current_dir(&pipeline.repository)).unwrap();
    });
}

#[test]
fn the_job_guards_a_helm_chart_whose_upgrade_works_after_a_stop_and_a_start() {
    const TEMPLATE: &str = "chart/templates/streams.yaml";
    let mut pipeline = Pipeline::new(Tool::Helm);
    let (stage, team) = (&pipeline.stage, &pipeline.teams[0]);
    let upgrade = || {
        let words = ["upgrade", "--install", "streams", "chart", "--namespace", team.ns()];
        output(stage.cluster().helm().unwrap().args(words).current_dir(&pipeline.repository)).unwrap();
    };
    pipeline.write("chart/Chart.yaml", "{apiVersion: v2, name: streams, version: 1.0.0}");
    pipeline.review(TEMPLATE, upgrade);

    let with = |line: &str| pipeline.streams(Some("HR.EMPLOYEES")).replace("\nspec:", &format!("\nspec:\n  {line}"));
    for (verbs, state) in [(&["stop", "start"][..], "Stopped"), (&["start", "stop"], "Running"), (&["stop"], "Running")]
    {
        for verb in verbs {
            ystream(stage, &format!("{verb} orders -n {}", team.ns())).exits(0);
        }
        pipeline.write(TEMPLATE, &with(&format!("state: {state}")));
        upgrade();
        assert_eq!(team.get("yss", "orders").unwrap()["spec"]["state"], state);
    }

    pipeline.write(TEMPLATE, &with("incarnation: 2"));
    pipeline.job["env"]["FLAGS"] = json!("");
    says(&pipeline.run().exits(3).out, &["a manifest without a namespace may be meant for"]);
}
