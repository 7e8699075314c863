//! Scheduling on a queue in memory, with the time passed in.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use probridge_config::Settings;
use probridge_core::driver::{Delivery, Observation, Reply, Stopped, Verified};
use probridge_core::job::{Event, Fingerprint, Job, JobSpec, Now, State};
use probridge_core::{JobId, Problem, Target};
use proptest::prelude::*;

use super::{Entry, NextStep, Plan, Queue, next_step, plan};
use crate::store::Stored;

const SECOND: Duration = Duration::from_secs(1);

struct World {
    queue: Queue,
    settings: Settings,
    now: Instant,
    jobs: Vec<JobId>,
}

impl World {
    fn new(max_running: usize, per_workspace: usize) -> Self {
        let settings = Settings {
            max_running: max_running.try_into().unwrap(),
            max_running_per_workspace: per_workspace.try_into().unwrap(),
            ..Settings::default()
        };
        Self { queue: Queue::default(), settings, now: Instant::now(), jobs: Vec::new() }
    }

    fn add(&mut self, workspace: &str, parent: Option<&JobId>) -> JobId {
        let id = JobId::random();
        let job = Job::new(JobSpec {
            id: id.clone(),
            workspace: serde_json::from_value(workspace.into()).unwrap(),
            parent: parent.cloned(),
            retry_of: None,
            target: Target::default(),
            choice: Default::default(),
            summary: String::new(),
            request: Fingerprint::of([]),
            created_at: Timestamp::UNIX_EPOCH,
        });
        let entry = Entry::new(Stored { seq: self.jobs.len() as i64, job });
        self.queue.entries.insert(id.clone(), Entry { due: self.now, ..entry });
        self.jobs.push(id.clone());
        id
    }

    fn entry(&mut self, id: &JobId) -> &mut Entry {
        self.queue.entries.get_mut(id).unwrap()
    }

    fn apply(&mut self, id: &JobId, event: Event) {
        let now = Now { wall: Timestamp::UNIX_EPOCH, awake: Duration::ZERO };
        self.entry(id).job = self.entry(id).job.after(&event, now).unwrap();
    }

    fn intend(&mut self, id: &JobId) {
        let verified = Verified { model: "m".into(), effort: "e".into() };
        self.apply(id, Event::SendIntended { driver: "app".into(), verified });
    }

    fn send(&mut self, id: &JobId) {
        self.intend(id);
        self.apply(id, Event::SendLanded { title: None });
        let workspace = self.entry(id).workspace().clone();
        self.queue.served.insert(workspace, self.now);
    }

    fn finish(&mut self, id: &JobId) {
        let status = probridge_core::control::Status::Completed;
        self.apply(id, Event::Answered { status, text: "Done".into() });
    }

    fn plan(&self) -> Plan {
        plan(&self.queue, Ok((&self.settings, Delivery::Window)), self.now)
    }

    fn step_of(&self, driver: &str) -> NextStep {
        next_step(&self.queue, &self.plan().ready, driver, true, self.now)
    }

    fn step(&self) -> NextStep {
        self.step_of("app")
    }

    /// Carries out the next step, as a driver with no faults would.
    fn run_step(&mut self) {
        let step = self.step();
        self.queue.last_op_was_look = matches!(step, NextStep::Look(_));
        match step {
            NextStep::Send(id) => self.send(&id),
            NextStep::Stop(id) => self.apply(&id, Event::StopTried(Stopped::Yes)),
            NextStep::Look(id) => self.entry(&id).due = self.now + SECOND,
            NextStep::Wait(until) => {
                assert!(until.is_none_or(|until| until > self.now), "a wait that would spin");
                self.now = until.unwrap_or(self.now);
            }
            step => panic!("{step:?} with no send in doubt"),
        }
    }

    fn in_state(&self, state: State) -> Vec<&Entry> {
        let entries = self.jobs.iter().map(|id| &self.queue.entries[id]);
        entries.filter(|entry| entry.job.state() == state).collect()
    }
}

#[test]
fn the_workspace_that_was_served_longest_ago_goes_first() {
    let mut world = World::new(1, 1);
    let [first, second, other] = ["shop", "shop", "blog"].map(|name| world.add(name, None));
    assert_eq!(world.plan().ready, [first.clone(), other.clone()]);
    world.send(&first);
    assert_eq!(world.plan(), Plan::default());
    world.finish(&first);
    assert_eq!(world.plan().ready, [other, second]);
}

#[test]
fn a_job_that_waits_for_a_person_holds_up_only_its_workspace() {
    let mut world = World::new(2, 1);
    let [asking, working, _, other] = ["a", "b", "a", "c"].map(|name| world.add(name, None));
    world.send(&asking);
    world.send(&working);
    assert_eq!(world.plan().ready, []);
    let reply = Reply::AwaitingApproval;
    world.apply(&asking, Event::Observed(Observation { title: None, reply }));
    assert_eq!(world.plan().ready, [other]);
}

#[test]
fn each_hold_has_its_code_and_the_broadest_wins() {
    let mut world = World::new(3, 1);
    let job = world.add("shop", None);
    let problem = |code: &str| Problem { code: code.into(), message: String::new() };
    let hold = |plan: Plan| {
        assert_eq!(plan.ready, []);
        plan.holds[&job].code.clone()
    };
    world.queue.silent_replies = 2;
    assert_eq!(hold(world.plan()), "queue_paused");
    let Target { model, effort, .. } = Target::default();
    world.queue.usage_limits.insert((model, effort), (problem("usage_limit"), world.now + SECOND));
    assert_eq!(hold(world.plan()), "usage_limit");
    world.queue.stopped_by = Some("Odd".into());
    assert_eq!(hold(world.plan()), "suspicious_activity");
    assert_eq!(hold(plan(&world.queue, Err(&problem("broken")), world.now)), "broken");

    world.queue.silent_replies = 1;
    let by_hand = plan(&world.queue, Ok((&world.settings, Delivery::ByHand)), world.now + SECOND);
    assert_eq!(by_hand.ready, [job]);
}

#[test]
fn a_stop_comes_first_and_looks_and_sends_take_turns() {
    let mut world = World::new(3, 1);
    let [running, queued] = ["shop", "blog"].map(|name| world.add(name, None));
    world.send(&running);
    assert_eq!(world.step(), NextStep::Look(running.clone()));
    world.queue.last_op_was_look = true;
    assert_eq!(world.step(), NextStep::Send(queued));
    world.apply(&running, Event::Cancelled);
    assert_eq!(world.step(), NextStep::Stop(running.clone()));
    assert_eq!(world.step_of("another"), NextStep::Disown(running));
    let unable = next_step(&world.queue, &world.plan().ready, "app", false, world.now);
    assert_eq!(unable, NextStep::Wait(None));
}

#[test]
fn a_send_in_doubt_is_looked_for_only_by_its_own_driver() {
    let mut world = World::new(3, 1);
    let job = world.add("shop", None);
    world.intend(&job);
    assert_eq!(world.step(), NextStep::FindSent(job.clone()));
    assert_eq!(world.step_of("another"), NextStep::Disown(job.clone()));
    world.apply(&job, Event::SendUnconfirmed);
    assert_eq!(world.step_of("another"), NextStep::Wait(None));
    world.queue.stopped_by = Some("Odd".into());
    assert_eq!(world.step(), NextStep::Wait(None));
}

#[test]
fn a_followup_waits_while_its_parent_may_still_be_replying() {
    let mut world = World::new(3, 1);
    let parent = world.add("shop", None);
    world.send(&parent);
    world.apply(&parent, Event::Abandoned(Problem { code: "x".into(), message: String::new() }));
    let (now, followup) = (world.now, world.add("shop", Some(&parent)));
    let entry = world.entry(&parent);
    (entry.watched_since_end, entry.due) = (Some(now), now + SECOND);
    assert_eq!(world.step(), NextStep::Wait(Some(now + SECOND)));
    world.entry(&parent).watched_since_end = None;
    assert_eq!(world.step(), NextStep::Send(followup));
}

proptest! {
    #[test]
    fn any_history_keeps_the_limits_and_the_order_and_starves_no_job(
        (max_running, per_workspace) in (1..4usize, 1..3usize),
        actions in prop::collection::vec((0..6u8, 0..30usize), 0..60),
    ) {
        let mut world = World::new(max_running, per_workspace);
        for (action, pick) in actions {
            match (action, world.jobs.get(pick % world.jobs.len().max(1)).cloned()) {
                (0 | 1, _) => drop(world.add(["a", "b", "c"][pick % 3], None)),
                (2, Some(id)) => world.apply(&id, Event::Cancelled),
                (3, Some(id)) if world.entry(&id).job.state() == State::Running => world.finish(&id),
                _ => world.run_step(),
            }
            let running = world.in_state(State::Running);
            prop_assert!(running.len() <= max_running);
            for entry in &running {
                let is_beside = |other: &&&Entry| other.workspace() == entry.workspace();
                prop_assert!(running.iter().filter(is_beside).count() <= per_workspace);
                let queued = world.in_state(State::Queued);
                prop_assert!(queued.iter().filter(is_beside).all(|other| other.seq > entry.seq));
            }
        }
        for _ in 0..3 * world.jobs.len() {
            world.run_step();
            if let Some(id) = world.in_state(State::Running).first().map(|it| it.job.id().clone()) {
                world.finish(&id);
            }
        }
        prop_assert!(world.queue.entries.values().all(|entry| !entry.is_active()));
    }
}
