//! What a tool reads ahead, or side by side, costs a limited caller nothing.

use super::*;

/// What a tool needs beyond its declared scopes for some of its arguments, or without them.
const FURTHER_SCOPES: [(&str, &str); 3] = [
    ("list_repositories", "read:user"),
    ("list_repositories", "read:repository"),
    ("update_pull_request", "write:issue"),
];

#[tokio::test(start_paused = true)]
async fn a_call_needs_only_its_own_scopes_and_one_open_request() {
    let (stage, tools) = (Stage::new().await, every_tool());
    stage.w.tap.interleave();
    let mut problems = Vec::new();
    for tool in tools.as_array().unwrap() {
        let declared = tool["scopes"].as_array().unwrap().iter().filter_map(Value::as_str);
        let further =
            FURTHER_SCOPES.iter().filter(|(name, _)| tool["name"] == *name).map(|(_, scope)| *scope);
        let scopes: Vec<_> = declared.chain(further).collect();
        let caller = stage.w.scoped(&stage.w.admin, &scopes).await;
        let limited = Stage { w: stage.w.by(&caller).with("MAX_CONCURRENCY", 1), table: Value::Null };
        for call in stage.calls_of(tool) {
            let (usual, answer) = (stage.call(tool, call).await, limited.call(tool, call).await);
            let end = |answer: &Answer| (answer.envelope["reason"].clone(), answer.writes().len());
            if end(&answer) != end(&usual) {
                problems.push(format!("{call} with {scopes:?}: {answer}"));
            }
        }
    }
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}
