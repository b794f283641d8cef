//! Lets calls of this process take turns at something that Forgejo can only replace whole.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use futures_util::lock::{Mutex as Queue, OwnedMutexGuard};

use super::Writer;
use crate::domain::failure::Result;
use crate::domain::forgejo::Route;

#[derive(Default)]
pub struct Turns(Mutex<HashMap<String, Weak<Queue<()>>>>);

/// Lasts until it is dropped.
pub type Turn = OwnedMutexGuard<()>;

impl Turns {
    fn queue(&self, name: String) -> Arc<Queue<()>> {
        let mut queues = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        queues.retain(|_, queue| queue.strong_count() > 0);
        let queue = queues.get(&name).and_then(Weak::upgrade).unwrap_or_default();
        queues.insert(name, Arc::downgrade(&queue));
        queue
    }
}

impl Writer<'_> {
    /// Waits until no other call is working on what is at `route`. Models send calls side by side,
    /// and each would write back what it read before the other's change.
    pub async fn take_turn(self, route: &Route) -> Result<Turn> {
        let queue = self.context.engine.turns.queue(route.path().to_ascii_lowercase());
        self.context.until(self.context.deadline, queue.lock_owned()).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_names_of_turns_that_are_held_stay_in_memory() {
        let turns = Turns::default();
        let _held = turns.queue("held".into());
        for name in ["a", "b", "c"] {
            turns.queue(name.into());
        }
        let names = turns.0.lock().unwrap();
        assert!(names.len() == 2 && names.contains_key("held"));
    }
}
