//! Waiting for events and handing them out.

use std::pin::pin;
use std::time::Duration;

use futures_util::future::select;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Ending, Watches, decode, span, unknown_watch};
use crate::domain::checks::Patience;
use crate::domain::failure::{Reason, Result};
use crate::ports::watch_store::{EventFilter, StoredEvent};

const MOST_EVENTS: usize = 50;
/// Left for the envelope and its notes.
const FRAME_BYTES: usize = 1500;
/// What an event's ids add to its stored form.
const ID_BYTES: usize = 60;

#[derive(Debug, Serialize, JsonSchema)]
pub struct Event {
    id: i64,
    watch_id: i64,
    #[serde(flatten)]
    ending: Ending,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Events {
    events: Vec<Event>,
    cursor: i64,
    open_watches: i64,
}

impl Event {
    fn of(stored: &StoredEvent) -> Result<Self> {
        Ok(Self { id: stored.id, watch_id: stored.watch, ending: decode(&stored.event)? })
    }
}

/// Advances the caller's watches until one of the events that `filter` asks for exists, or none can come.
pub async fn await_events(
    watches: &Watches<'_>,
    filter: EventFilter,
    patience: Patience<'_>,
) -> Result<Events> {
    let Watches { forge, store, scope } = watches;
    if let Some(id) = filter.watch
        && watches.open(Some(id)).await?.is_empty()
    {
        watches.event_of(id).await?.ok_or_else(|| unknown_watch(id))?;
    }
    loop {
        let revision = store.revision();
        watches.advance_in_time().await?;
        // Counted before events are read, so that "no events and no open watches" is never a race.
        let tally = watches.ask(store.tally(scope.user)).await?;
        let can_come = match filter.watch {
            Some(id) => !watches.open(Some(id)).await?.is_empty(),
            None => tally.open > 0,
        };
        let events = watches.take(filter).await?;
        if let Some(cursor) = events.last().map(|event| event.id) {
            // A store that fails now must not cost the events that it has just marked as handed out.
            let open_watches = watches.ask(store.tally(scope.user)).await.unwrap_or(tally).open;
            return Ok(Events { events, cursor, open_watches });
        }
        if !can_come || patience.left().is_zero() {
            if can_come {
                patience.explain();
            }
            let cursor = if filter.only_new { tally.last_event } else { filter.after };
            return Ok(Events { events, cursor, open_watches: tally.open });
        }
        forge.progress(&format!("{} open watches, no event yet", tally.open)).await;
        let until_due = tally.next_due.map_or(Duration::MAX, |due| span(watches.now(), due));
        let pause = pin!(forge.pause(until_due.min(patience.left())));
        select(store.changed(revision), pause).await;
    }
}

impl Watches<'_> {
    pub(super) async fn event_of(&self, watch: i64) -> Result<Option<Event>> {
        let filter = EventFilter { watch: Some(watch), ..EventFilter::default() };
        self.ask(self.store.events(self.scope.user, filter, 1)).await?.first().map(Event::of).transpose()
    }

    /// A slow server leaves watches for a later call, and the events that exist are still told.
    pub async fn advance_in_time(&self) -> Result<()> {
        match self.forge.sparing(Patience::spare(self.forge), self.advance()).await.flatten() {
            Err(failure) if failure.reason == Reason::Timeout => {
                self.forge.note("Not every watch could be looked at in time.");
                Ok(())
            }
            advanced => advanced,
        }
    }

    /// Only the events that fit one result are marked as handed out.
    async fn take(&self, filter: EventFilter) -> Result<Vec<Event>> {
        loop {
            let stored = self.ask(self.store.events(self.scope.user, filter, MOST_EVENTS + 1)).await?;
            let room = self.forge.config().max_result_bytes.saturating_sub(FRAME_BYTES);
            let (mut events, mut used) = (Vec::new(), 0);
            for next in &stored {
                used += next.event.len() + ID_BYTES;
                if (used > room && !events.is_empty()) || events.len() == MOST_EVENTS {
                    self.forge
                        .note("More events are ready: call again, with `cursor` as `after` if you gave one.");
                    break;
                }
                events.push(Event::of(next)?);
            }
            if events.is_empty() {
                return Ok(events);
            }
            let ids: Vec<_> = events.iter().map(|event| event.id).collect();
            let first_time = self.ask(self.store.hand_out(self.scope.user, &ids)).await?;
            // Another call may have taken them since they were read.
            events.retain(|event| !filter.only_new || first_time.contains(&event.id));
            if !events.is_empty() {
                return Ok(events);
            }
        }
    }
}
