//! Runs one write again and again, breaking each of its requests in each way, and holds the outcome
//! against what the server really has.

use std::collections::HashSet;

use crate::support::tap::Exchange;
use crate::support::*;

/// Declares each `async fn name(w: &World) -> Case` as a sweep, and a count of round trips, on the oldest and the newest Forgejo.
/// `sweep!([V17]: name)` names the versions.
macro_rules! sweep {
    (@test $name:ident [$($version:ident),+]) => {
        #[tokio::test(start_paused = true)]
        async fn swept() {
            $($crate::faults::sweep::run($crate::support::Version::$version, super::$name).await;)+
        }

        #[tokio::test(start_paused = true)]
        async fn round_trips() {
            let versions = [$($crate::support::Version::$version),+];
            $crate::faults::round_trips::check(stringify!($name), &versions, super::$name).await;
        }
    };
    ($($name:ident),+ $(,)?) => { sweep!([V11, V17]: $($name),+); };
    ($versions:tt: $($name:ident),+ $(,)?) => {
        $(mod $name { $crate::faults::sweep::sweep!(@test $name $versions); })+
    };
}
pub(crate) use sweep;

/// A call that succeeds, and the state that it asks for.
pub struct Case {
    tool: &'static str,
    arguments: Value,
    wants: Vec<(String, Value)>,
    caller: Option<World>,
}

impl Case {
    pub fn new(tool: &'static str, arguments: Value) -> Self {
        Self { tool, arguments, wants: Vec::new(), caller: None }
    }

    /// After the write, a GET of this path fits the pattern, as in [`World::holds`]. Name every field
    /// that the call sets.
    pub fn wants(mut self, path: impl Into<String>, pattern: Value) -> Self {
        self.wants.push((path.into(), pattern));
        self
    }

    /// Calls as another user or with other settings, such as `w.by(&w.admin)`.
    pub fn called_in(self, world: World) -> Self {
        Self { caller: Some(world), ..self }
    }

    pub async fn call(&self, w: &World) -> Answer {
        self.caller.as_ref().unwrap_or(w).call(self.tool, self.arguments.clone()).await
    }

    /// With room for only one open request.
    pub async fn call_in_single_file(&self, w: &World) -> Answer {
        let w = self.caller.as_ref().unwrap_or(w).with("MAX_CONCURRENCY", 1);
        w.tap.interleave();
        w.call(self.tool, self.arguments.clone()).await
    }

    async fn state(&self, w: &World) -> Vec<Value> {
        let mut state = Vec::new();
        for (path, _) in &self.wants {
            state.push(w.look(path).await);
        }
        state
    }

    fn is_met(&self, state: &[Value]) -> bool {
        self.wants.iter().zip(state).all(|((_, pattern), found)| fits(found, pattern))
    }
}

#[derive(Clone, Debug)]
struct Breakage {
    /// Which request, counted from 0.
    request: usize,
    fault: Fault,
    /// Whether the server stays out of reach afterwards.
    then_down: bool,
}

struct Trial {
    answer: Answer,
    state_differs: bool,
    state_is_as_asked: bool,
}

pub async fn run(version: Version, seed: impl AsyncFn(&World) -> Case) {
    let clean = trial(version, &seed, None).await;
    let succeeded = clean.answer.envelope.get("data").is_some();
    assert!(succeeded && clean.state_is_as_asked, "the case must succeed without faults\n{}", clean.answer);

    let mut broken = Vec::new();
    for breakage in breakages(&clean.answer.requests) {
        let trial = trial(version, &seed, Some(breakage.clone())).await;
        if let Err(rule) = judge(&trial, &breakage) {
            broken.push(format!(
                "{rule}, on {version:?} with {:.200}\n{}",
                format!("{breakage:?}"),
                trial.answer
            ));
        }
    }
    let first: Vec<_> = broken.iter().take(3).map(String::as_str).collect();
    assert!(broken.is_empty(), "{} trials broke a rule, such as:\n\n{}", broken.len(), first.join("\n"));
}

async fn trial(version: Version, seed: &impl AsyncFn(&World) -> Case, breakage: Option<Breakage>) -> Trial {
    let w = World::new(Backend::Fake(version), Via::Library).await;
    let case = seed(&w).await;
    let before = case.state(&w).await;
    assert!(!case.is_met(&before), "{} must want something that is not yet so", case.tool);

    if let Some(Breakage { request, fault, then_down }) = breakage {
        let mut numbers = 0..;
        w.tap.inject(move |_| match numbers.next()? {
            number if number == request => Some(fault.clone()),
            number => (then_down && number > request).then_some(Fault::NotSent),
        });
    }
    let answer = case.call(&w).await;
    let after = case.state(&w).await;
    Trial { answer, state_differs: after != before, state_is_as_asked: case.is_met(&after) }
}

fn breakages(requests: &[Exchange]) -> Vec<Breakage> {
    let mut all = Vec::new();
    for (request, sent) in requests.iter().enumerate() {
        let mut faults = vec![
            Fault::NotSent,
            Fault::status(403),
            Fault::status(404),
            Fault::Reset,
            Fault::Hang,
            Fault::BadGateway,
            Fault::Html,
            Fault::HalfJson,
        ];
        let mut before_outage = vec![Fault::NotSent];
        if sent.is_write() {
            faults.extend([Fault::Lost, Fault::BrokenBody, Fault::status(422), Fault::status(500)]);
            // The same acknowledgement, with nothing done.
            faults.extend(
                sent.reply.clone().map(|(status, body)| Fault::Answer(status.as_u16(), Vec::new(), body)),
            );
            let fields = sent.body.as_object().into_iter().flatten();
            faults.extend(fields.map(|(field, _)| Fault::Ignore(field.clone())));
            before_outage.extend([Fault::Reset, Fault::Lost]);
            if sent.method == "PATCH" && sent.body["title"].is_string() {
                faults.push(Fault::RejectAfter("title"));
                before_outage.push(Fault::RejectAfter("title"));
            }
        }
        all.extend(faults.into_iter().map(|fault| Breakage { request, fault, then_down: false }));
        all.extend(before_outage.into_iter().map(|fault| Breakage { request, fault, then_down: true }));
    }
    all
}

fn judge(trial: &Trial, breakage: &Breakage) -> Result<(), &'static str> {
    let writes = trial.answer.writes();
    let taken = writes.iter().any(|sent| sent.was_taken());
    let distinct: HashSet<_> = writes.iter().map(|sent| (&sent.method, &sent.target, &sent.body)).collect();
    // `accepted` passes on the server's word, so a server that lies can make it wrong.
    let server_lied = matches!(breakage.fault, Fault::Ignore(_) | Fault::Answer(200..300, ..));

    match trial.answer.envelope["outcome"].as_str().unwrap() {
        _ if distinct.len() < writes.len() => Err("a write was sent twice"),
        "failed" | "refused" if trial.state_differs || taken => {
            Err("changed state was reported as unchanged")
        }
        "ok" if !trial.state_is_as_asked => Err("`ok` without the requested state"),
        "accepted" if !trial.state_is_as_asked && !server_lied => {
            Err("`accepted` without the requested state")
        }
        "unverified" | "indeterminate" if writes.is_empty() => Err("doubt about a write that was never sent"),
        _ => Ok(()),
    }
}

#[test]
fn the_judge_rejects_each_kind_of_false_report() {
    let write = Exchange {
        method: http::Method::POST,
        target: "/api/v1/repos/acme/rocket/issues".to_owned(),
        body: json!({"title": "Stalls"}),
        authorization: String::new(),
        reply: None,
    };
    let breakage = Breakage { request: 0, fault: Fault::Reset, then_down: false };
    for (outcome, writes, applied, is_true) in [
        ("indeterminate", 1, true, true),
        ("ok", 1, true, true),
        ("failed", 1, false, true),
        ("failed", 1, true, false),
        ("refused", 0, true, false),
        ("ok", 1, false, false),
        ("accepted", 1, false, false),
        ("ok", 2, true, false),
        ("indeterminate", 0, false, false),
    ] {
        let mut answer = Answer::new("create_issue", json!({"outcome": outcome}), String::new(), false);
        answer.requests = vec![write.clone(); writes];
        let trial = Trial { answer, state_differs: applied, state_is_as_asked: applied };
        assert_eq!(judge(&trial, &breakage).is_ok(), is_true, "{outcome} after {writes} writes");
    }
}
