//! ChatGPT gives up on a slow call and may send it again. The repeat joins the first.

use std::any::Any;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use probridge_core::Problem;
use probridge_workspace::journal::REPEAT_WINDOW;

use crate::error::{CallError, catch_panic};

#[derive(Default)]
struct Work {
    /// The result, and when it stops being given to repeats.
    ended: Mutex<Option<(Box<dyn Any + Send>, Instant)>>,
    changed: Condvar,
}

/// The work that is under way, or whose result no caller has had yet.
#[derive(Default)]
pub(crate) struct InFlight(Mutex<HashMap<String, Arc<Work>>>);

impl InFlight {
    /// Starts `task` unless work with this key is known, and waits up to `timeout` for the result.
    /// With `keep_result`, a result that came too late is kept for the next repeat.
    pub fn run<T: Clone + Send + 'static>(
        &self,
        key: String,
        keep_result: bool,
        timeout: Duration,
        task: impl FnOnce() -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        let mut known = self.0.lock();
        known.retain(|_, work| work.ended.lock().as_ref().is_none_or(|end| Instant::now() < end.1));
        let work = known.entry(key).or_insert_with(|| {
            let work = Arc::<Work>::default();
            let (shared, kept_for) = (work.clone(), REPEAT_WINDOW * u32::from(keep_result));
            std::thread::spawn(move || {
                let result = Box::new(catch_panic(task));
                *shared.ended.lock() = Some((result, Instant::now() + kept_for));
                shared.changed.notify_all();
            });
            work
        });
        let work = work.clone();
        drop(known);

        let mut ended = work.ended.lock();
        work.changed.wait_while_for(&mut ended, |ended| ended.is_none(), timeout);
        let result = ended.as_ref().and_then(|(result, _)| result.downcast_ref().cloned());
        drop(ended);
        let result = result.ok_or(CallError::StillRunning { seconds: timeout.as_secs() })?;
        self.0.lock().retain(|_, other| !Arc::ptr_eq(other, &work));
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_late_result_goes_to_one_repeat_and_only_if_it_is_kept() {
        for (keep, first) in [(true, "first"), (false, "second")] {
            let calls = InFlight::default();
            let (release, released) = std::sync::mpsc::channel();
            let slow = move || Ok(released.recv().unwrap());
            let late = calls.run("a".into(), keep, Duration::ZERO, slow);
            assert_eq!(late.unwrap_err().code, "still_running");
            release.send("first").unwrap();
            let work = calls.0.lock()["a"].clone();
            work.changed.wait_while(&mut work.ended.lock(), |ended| ended.is_none());
            let again = || calls.run("a".into(), keep, Duration::from_secs(60), || Ok("second"));
            assert_eq!([again(), again()], [Ok(first), Ok("second")]);
        }
    }
}
