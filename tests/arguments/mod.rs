//! Rules for every argument of every tool. `calls.json` holds the calls that the tests start from.

mod effects;
mod git;
mod limited;
mod round_trips;
mod routes;

use crate::support::*;

/// One world in which every call of `calls.json` succeeds, and that file with the world's values filled in.
struct Stage {
    w: World,
    table: Value,
}

impl Stage {
    async fn new() -> Self {
        let w = World::on_fake().await;
        w.tap.ignore_swagger();
        let w = w.by(&w.admin).with("POLL_MS", 100);
        let first = w.commit("main", &[("a.txt", "one\ntwo\none more\n"), ("docs/b.txt", "one\n")]).await;
        for title in ["One", "Two", "Three"] {
            w.by(&w.writer)
                .issue_with(json!({"title": title, "body": "Ask @alice", "assignees": ["alice"]}))
                .await;
        }
        let pull = w.pull_with("topic", &[("topic.txt", "one\ntwo\nthree\n"), ("a.txt", "1\n2\n3\n")]).await;
        let main = w.workflow("main", &["lint", "test"]).await;
        for _ in 0..2 {
            w.run_job("failure", "one\nerror: two\nthree\n").await;
        }
        w.commit("next", &[("next.txt", "next\n")]).await;

        let table = std::fs::read_to_string(sources::project_path("tests/arguments/calls.json")).unwrap();
        let values = [("$first", &first), ("$main", &main), ("$head", &pull.sha), ("$hash", &sha256("Ping"))];
        let table = values.iter().fold(table, |table, (name, value)| table.replace(name, value));
        let mut stage = Self { w, table: serde_json::from_str(&table).unwrap() };
        for step in stage.table["seeds"].as_array().unwrap() {
            let user = if step[2] == "bob" { stage.w.by(&stage.w.writer) } else { stage.w.clone() };
            match string(&step[0]).strip_prefix("POST ") {
                Some(path) => drop(user.post(path, step[1].clone()).await),
                None => _ = user.call(&string(&step[0]), step[1].clone()).await.has(json!({})),
            }
        }
        let mut table = stage.table.to_string();
        for (name, place) in stage.table["ids"].as_object().unwrap() {
            let found = stage.w.get(&string(&place[0])).await;
            let id = found.pointer(&string(&place[1])).unwrap_or_else(|| panic!("no {name} in {found}"));
            table = table.replace(&format!("\"${name}\""), &id.to_string());
        }
        stage.table = serde_json::from_str(&table).unwrap();
        // Writes are recorded and go no further, so every call meets the same state.
        stage.w.tap.inject(|sent| {
            (!sent.method.is_safe() && !sent.target.starts_with("/user/login")).then_some(Fault::NotSent)
        });
        stage
    }

    fn calls_of(&self, tool: &Value) -> &[Value] {
        self.table["calls"][string(&tool["name"])].as_array().map_or(&[], Vec::as_slice)
    }

    /// Gives the confirmation, if the tool asks for one and the call has none.
    async fn call(&self, tool: &Value, arguments: &Value) -> Answer {
        let name = string(&tool["name"]);
        let answer = self.w.call(&name, arguments.clone()).await;
        if answer.envelope["reason"] != "confirmation_required" {
            return answer;
        }
        let mut confirmed = arguments.clone();
        confirmed["confirm"] = json!(string(&answer.envelope["message"]).split_once("exactly: ").unwrap().1);
        self.w.call(&name, confirmed).await
    }
}

/// An argument, or a field of the first object in a list.
struct Argument<'a> {
    pointer: String,
    schema: &'a Value,
    is_required: bool,
}

fn arguments_in<'a>(object: &'a Value, parent: &str) -> Vec<Argument<'a>> {
    let of = |(name, schema): (&String, &'a Value)| {
        let pointer = format!("{parent}/{name}");
        if schema["items"].get("properties").is_some() {
            return arguments_in(&schema["items"], &format!("{pointer}/0"));
        }
        let is_required = object["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
        vec![Argument { pointer, schema, is_required }]
    };
    object["properties"].as_object().into_iter().flatten().flat_map(of).collect()
}

impl Argument<'_> {
    /// The call with this value, where null leaves the argument out. `None` if the call lacks the list that it is in.
    fn set(&self, call: &Value, value: &Value) -> Option<Value> {
        let (mut call, (parent, name)) = (call.clone(), self.pointer.rsplit_once('/')?);
        let fields = call.pointer_mut(parent)?.as_object_mut()?;
        match value {
            Value::Null => fields.shift_remove(name),
            value => fields.insert(name.to_owned(), value.clone()),
        };
        Some(call)
    }
}
