//! No argument is taken and then ignored.

use super::*;
use crate::support::workbench::Workbench;

/// A result repeats these whether or not they were obeyed, and a new watch always has a new id.
const ECHOES: [&str; 7] =
    ["page", "limit", "offset", "body_offset", "description_offset", "message_offset", "watch_id"];

struct Effect {
    /// A write that was reached, or a read that succeeded.
    works: bool,
    is_refused: bool,
    /// Of a write tool, only what it writes or why it does not: a preflight alone changes nothing.
    seen: String,
}

impl Stage {
    async fn effect(&self, tool: &Value, arguments: &Value) -> Effect {
        let answer = self.call(tool, arguments).await;
        let is_read = tool["effect"] == "read";
        let sent = answer.requests.iter().filter(|sent| is_read || sent.is_write());
        let sent: Vec<_> =
            sent.map(|sent| format!("{} {} {}", sent.method, sent.target, sent.body)).collect();
        let mut data = answer.as_object().filter(|_| is_read).cloned().unwrap_or_default();
        data.retain(|name, _| !ECHOES.contains(&name.as_str()));
        Effect {
            works: if is_read { !answer.is_null() } else { !sent.is_empty() },
            is_refused: answer.envelope["reason"] == "validation_failed" && answer.requests.is_empty(),
            seen: format!("{sent:?} {} {}", answer.envelope["reason"], json!(data)),
        }
    }

    fn candidates(&self, schema: &Value) -> Vec<Value> {
        match schema["enum"].as_array() {
            Some(choices) => choices.clone(),
            None if schema["type"] == "array" => {
                self.candidates(&schema["items"]).into_iter().map(|item| json!([item])).collect()
            }
            None => self.table["values"][string(&schema["type"])].as_array().unwrap().clone(),
        }
    }

    /// Whether some valid value makes one of the calls do something else.
    async fn matters(&self, tool: &Value, argument: &Argument<'_>, usual: &[Effect]) -> bool {
        // These pick the item or guard it, so another value may rightly stop the call.
        let name = json!(argument.pointer.rsplit('/').next());
        let may_stop = argument.is_required || self.table["selectors"].as_array().unwrap().contains(&name);
        for value in [Value::Null].into_iter().chain(self.candidates(argument.schema)) {
            for (call, usual) in self.calls_of(tool).iter().zip(usual) {
                let Some(varied) = argument.set(call, &value).filter(|varied| varied != call) else {
                    continue;
                };
                let effect = self.effect(tool, &varied).await;
                if effect.seen != usual.seen && (effect.works || (may_stop && !effect.is_refused)) {
                    return true;
                }
            }
        }
        false
    }

    /// Runs the calls that must really be applied, and gives the arguments whose effect their results show.
    async fn shown_by_results(&self) -> Vec<String> {
        self.w.tap.inject(|_| None);
        let bench = Workbench::cloned(World::on_fake().await).await;
        bench.colleague_pushes("side", "side.txt", "side\n").await;
        let (tools, mut shown) = (every_tool(), Vec::new());
        for step in self.table["applied"].as_array().unwrap() {
            let name = string(&step[0]);
            match name.as_str() {
                "write" => bench.write(string(&step[1]), string(&step[2])),
                "git" => drop(bench.git(&string(&step[1])).await),
                _ => {
                    let is_git = tools
                        .as_array()
                        .unwrap()
                        .iter()
                        .any(|tool| tool["name"] == name && tool["toolset"] == "git");
                    let w: &World = if is_git { &bench } else { &self.w };
                    let answer = w.call(&name, step[1].clone()).await;
                    for (argument, pattern) in step[2].as_object().unwrap() {
                        answer.is(pattern.clone());
                        shown.push(format!("{name}/{argument}"));
                    }
                }
            }
        }
        shown
    }
}

#[tokio::test]
async fn each_argument_changes_the_request_or_the_result() {
    let (stage, tools) = (Stage::new().await, every_tool());
    let (mut idle, mut problems, mut count) = (Vec::new(), Vec::new(), 0);
    for tool in tools.as_array().unwrap() {
        let mut usual = Vec::new();
        for call in stage.calls_of(tool) {
            // The first call may sign in or ask for the server's version.
            let first = stage.call(tool, call).await;
            let (effect, again) = (stage.effect(tool, call).await, stage.effect(tool, call).await);
            if !effect.works || effect.seen != again.seen {
                problems.push(format!("{call} must work, and do the same each time: {first}"));
            }
            usual.push(effect);
        }
        for argument in arguments_in(&tool["inputSchema"], "") {
            count += 1;
            if !stage.matters(tool, &argument, &usual).await {
                idle.push(string(&tool["name"]) + &argument.pointer);
            }
        }
    }
    assert!(problems.is_empty(), "{}\nidle: {idle:?}", problems.join("\n"));

    let shown = stage.shown_by_results().await;
    idle.retain(|argument| !shown.contains(argument));
    let mut exceptions: Vec<_> = stage.table["exceptions"].as_object().unwrap().keys().cloned().collect();
    exceptions.sort();
    idle.sort();
    assert_eq!(idle, exceptions, "the arguments with no effect shown by tests/arguments/calls.json");
    println!("{count} arguments of {} tools, {} exceptions", tools.as_array().unwrap().len(), idle.len());
}
