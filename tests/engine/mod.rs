//! The engine and the policy, a rule at a time. Mutation testing runs these first, so keep them quick.

mod credentials;
mod paging;
mod policy;
mod reading;
mod reports;
mod stopping;
mod writing;

use crate::support::*;

/// A reply with this status and this JSON, in place of the server's.
fn json_reply(status: u16, body: Value) -> Fault {
    Fault::Answer(status, Vec::new(), body.to_string().into())
}

/// Breaks each write with `fault`. From the first one on, every read meets `afterwards`.
fn break_writes(w: &World, fault: Fault, afterwards: Option<Fault>) {
    let mut has_written = false;
    w.tap.inject(move |sent| {
        let is_write = sent.method != "GET" && sent.path() != "/user/login";
        has_written |= is_write;
        if is_write { Some(fault.clone()) } else { afterwards.clone().filter(|_| has_written) }
    });
}

fn requests_to(answer: &Answer, path: &str) -> usize {
    answer.requests.iter().filter(|sent| sent.target.split('?').next().unwrap().ends_with(path)).count()
}
