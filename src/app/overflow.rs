//! One thread serves one client most cheaply, until it sends many calls at once. Then the other cores take their share.

use std::num::NonZeroUsize;
use std::sync::{Arc, LazyLock};
use std::{future, panic, thread};

use async_trait::async_trait;
use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinError;
use tokio_util::task::TaskTracker;

use crate::ports::transport::{Call, Reply, ToolInfo, ToolService, UnknownTool};

/// More than a model asks for in one turn: its calls would only lose time to the other cores' new connections.
const MOST_ON_ONE_THREAD: usize = 16;

/// Started when first needed, and never stopped: what a call opened there may serve until the exit.
static OTHER_CORES: LazyLock<Option<Runtime>> = LazyLock::new(|| {
    let others = NonZeroUsize::new(thread::available_parallelism().ok()?.get() - 1)?;
    Builder::new_multi_thread().worker_threads(others.get()).enable_all().build().ok()
});

pub struct Overflow {
    inner: Arc<dyn ToolService>,
    here: TaskTracker,
    elsewhere: TaskTracker,
}

impl Overflow {
    pub fn new(inner: Arc<dyn ToolService>) -> Self {
        Self { inner, here: TaskTracker::new(), elsewhere: TaskTracker::new() }
    }

    /// The slower side keeps its calls for longer, and so gets fewer.
    fn less_busy(&self) -> Option<&Runtime> {
        let (here, elsewhere) = (self.here.len(), self.elsewhere.len());
        (here + elsewhere >= MOST_ON_ONE_THREAD && here > elsewhere).then(|| OTHER_CORES.as_ref())?
    }
}

#[async_trait]
impl ToolService for Overflow {
    fn tools(&self) -> Vec<ToolInfo> {
        self.inner.tools()
    }

    fn tool(&self, name: &str) -> Option<ToolInfo> {
        self.inner.tool(name)
    }

    async fn call(&self, call: Call) -> Result<Reply, UnknownTool> {
        let Some(other_cores) = self.less_busy() else {
            return self.here.track_future(self.inner.call(call)).await;
        };
        let inner = Arc::clone(&self.inner);
        let running = self.elsewhere.spawn_on(async move { inner.call(call).await }, other_cores.handle());
        match running.await.map_err(JoinError::try_into_panic) {
            Ok(reply) => reply,
            Err(Ok(cause)) => panic::resume_unwind(cause),
            // Only a runtime that stops cancels its tasks.
            Err(Err(_cancelled)) => future::pending().await,
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::future::join_all;
    use tokio::sync::Barrier;

    use super::*;

    /// Holds each call until all have come, and then names it and its thread.
    struct Together(Barrier);

    #[async_trait]
    impl ToolService for Together {
        fn tools(&self) -> Vec<ToolInfo> {
            Vec::new()
        }

        fn tool(&self, _name: &str) -> Option<ToolInfo> {
            None
        }

        async fn call(&self, call: Call) -> Result<Reply, UnknownTool> {
            self.0.wait().await;
            Err(UnknownTool { message: format!("{} {:?}", call.tool, thread::current().id()) })
        }
    }

    async fn run_elsewhere_of(calls: usize) -> usize {
        let service = Overflow::new(Arc::new(Together(Barrier::new(calls))));
        let each = (0..calls).map(|at| service.call(Call::unattended(at.to_string(), Default::default())));
        let mut elsewhere = 0;
        for (at, reply) in join_all(each).await.into_iter().enumerate() {
            let said = reply.unwrap_err().message;
            let (call, its_thread) = said.split_once(' ').unwrap();
            assert_eq!(call, at.to_string());
            elsewhere += usize::from(its_thread != format!("{:?}", thread::current().id()));
        }
        elsewhere
    }

    #[tokio::test]
    async fn only_a_crowd_of_calls_is_shared_with_the_other_cores() {
        let has_more_cores = thread::available_parallelism().unwrap().get() > 1;
        assert_eq!(run_elsewhere_of(16).await, 0);
        assert_eq!(run_elsewhere_of(64).await, if has_more_cores { 32 } else { 0 });
    }
}
