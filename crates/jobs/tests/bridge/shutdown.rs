//! The window lock outlasts whatever the driver is still doing.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use probridge_core::driver::{
    DriverError, Observation, Outgoing, SendOutcome, UiDriver, Verified, Watch,
};
use probridge_core::files::try_lock;
use probridge_jobs::Task;
use probridge_testkit::{Scratch, eventually};
use tokio::sync::Semaphore;

use crate::rig::builder;

/// Like a driver with a thread of its own: `release` returns only once the dropped call has ended.
struct Busy {
    hangs_in_prepare: bool,
    is_acting: AtomicBool,
    done: Semaphore,
}

impl Busy {
    async fn hang<T>(&self) -> T {
        self.is_acting.store(true, Ordering::SeqCst);
        std::future::pending().await
    }
}

#[async_trait]
impl UiDriver for Busy {
    fn name(&self) -> &str {
        "busy"
    }

    async fn prepare(&self, outgoing: &Outgoing) -> Result<Verified, DriverError> {
        if self.hangs_in_prepare {
            return self.hang().await;
        }
        Ok(Verified { model: "6".into(), effort: outgoing.target.effort.clone() })
    }

    async fn send(&self, _: &Outgoing) -> SendOutcome {
        SendOutcome::Landed { title: None }
    }

    async fn observe(&self, _: &Watch) -> Result<Observation, DriverError> {
        self.hang().await
    }

    async fn release(&self) {
        if self.is_acting.load(Ordering::SeqCst) {
            let _ = self.done.acquire().await;
        }
    }
}

async fn check(hangs_in_prepare: bool) {
    let scratch = Scratch::new();
    let driver =
        Arc::new(Busy { hangs_in_prepare, is_acting: false.into(), done: Semaphore::new(0) });
    let bridge = builder(&scratch, driver.clone()).open().unwrap();
    bridge.start(Task::new(scratch.project("shop"), "Go")).await.unwrap();
    eventually("the call", async || driver.is_acting.load(Ordering::SeqCst).then_some(())).await;

    bridge.shutdown().await;
    let lock = scratch.home().join("window.lock");
    assert!(try_lock(&lock).unwrap().is_none(), "the lock is free while the driver acts");
    driver.done.close();
    eventually("the lock", async || try_lock(&lock).unwrap()).await;
}

#[tokio::test]
async fn the_lock_is_held_until_an_interrupted_prepare_has_ended() {
    check(true).await;
}

#[tokio::test]
async fn the_lock_is_held_until_an_interrupted_look_has_ended() {
    check(false).await;
}
