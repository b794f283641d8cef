use super::sweep::{Case, sweep};
use crate::support::*;

sweep!([V15, V17]: rerun_workflow_run);

async fn rerun_workflow_run(w: &World) -> Case {
    w.workflow("main", &["test"]).await;
    w.run_job("failure", "boom").await;
    let run_id = &w.get("actions/runs?page=1").await["workflow_runs"][0]["id"];
    Case::new("rerun_workflow_run", json!({"run_id": run_id}))
        .wants(format!("actions/runs/{run_id}"), json!({"status": "waiting"}))
}
