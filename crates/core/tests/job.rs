//! The job state machine.

use std::time::Duration;

use jiff::Timestamp;
use probridge_core::control::{Report, Status};
use probridge_core::driver::{DriverError, Observation, Reply, Stopped, Verified};
use probridge_core::job::{
    Event, Fingerprint, Job, JobSpec, Need, Now, Outcome, Phase, SendStatus, State,
};
use probridge_core::{JobId, Target};
use proptest::prelude::*;
use proptest::sample::select;

const TICK: Event = Event::Tick { timeout: Duration::from_mins(120) };

fn new_job() -> Job {
    Job::new(JobSpec {
        id: JobId::random(),
        workspace: serde_json::from_str("\"/src/shop\"").unwrap(),
        parent: None,
        retry_of: None,
        target: Target::default(),
        choice: Default::default(),
        summary: "A task".into(),
        request: Fingerprint::of(["A task"]),
        created_at: Timestamp::UNIX_EPOCH,
    })
}

fn at(minute: u64) -> Now {
    Now { wall: Timestamp::UNIX_EPOCH, awake: Duration::from_mins(minute) }
}

fn intend() -> Event {
    Event::SendIntended {
        driver: "test".into(),
        verified: Verified { model: "m".into(), effort: "e".into() },
    }
}

fn report(status: Status, text: &str, closed: bool) -> Event {
    Event::Reported(Report { status, text: text.into(), closed })
}

fn seen(reply: Reply) -> Event {
    Event::Observed(Observation { title: None, reply })
}

/// A job sent at minute 1000, after these events at these minutes.
fn running_then(events: &[(u64, Event)]) -> Job {
    let sent = [(1000, intend()), (1000, Event::SendLanded { title: None })];
    sent.iter()
        .chain(events)
        .fold(new_job(), |job, (minute, event)| job.after(event, at(*minute)).unwrap())
}

fn failure_code(job: &Job) -> Option<&str> {
    match job.phase() {
        Phase::Ended { outcome: Outcome::Failed(problem), .. } => Some(&problem.code),
        _ => None,
    }
}

#[test]
fn time_awaiting_approval_does_not_count() {
    let events = [
        (1100, seen(Reply::AwaitingApproval)),
        (4000, TICK),
        (5000, seen(Reply::Responding)),
        (5019, TICK),
    ];
    let job = running_then(&events);
    assert_eq!((job.state(), job.attention()), (State::Running, None));
    assert_eq!(failure_code(&job.after(&TICK, at(5020)).unwrap()), Some("timeout"));
}

#[test]
fn time_with_the_browser_closed_does_not_count() {
    let closed = Event::WatchFailed(DriverError::BrowserClosed { profile: String::new() });
    let job =
        running_then(&[(1100, closed), (4000, TICK), (5000, seen(Reply::Hidden)), (5019, TICK)]);
    assert_eq!((job.state(), job.attention()), (State::Running, None));
    assert_eq!(failure_code(&job.after(&TICK, at(5020)).unwrap()), Some("timeout"));
}

#[test]
fn a_jump_of_the_wall_clock_times_nothing_out() {
    let job = running_then(&[]);
    assert_eq!(job.after(&TICK, Now { wall: Timestamp::MAX, ..at(1001) }), Ok(job));
}

#[test]
fn the_timeout_still_comes_after_a_reboot() {
    let job = running_then(&[(5, TICK), (119, TICK)]);
    assert_eq!(job.state(), State::Running);
    assert_eq!(failure_code(&job.after(&TICK, at(120)).unwrap()), Some("timeout"));
}

#[test]
fn an_unclosed_report_is_shown_after_a_minute_and_counts_when_the_reply_ends() {
    let job = running_then(&[(1001, report(Status::Completed, "Half", false)), (1001, TICK)]);
    assert!(!job.shows_report() && job.attention().is_none());
    let job = job.after(&TICK, at(1002)).unwrap();
    assert!(
        job.shows_report() && job.needs(&Need::ReportIncomplete) && job.state() == State::Running
    );
    assert_eq!(
        job.after(&seen(Reply::Ended { text: None }), at(1003)).unwrap().state(),
        State::Completed
    );
}

#[test]
fn a_closing_line_that_comes_late_is_not_a_second_report() {
    let ended = (1002, seen(Reply::Ended { text: None }));
    let job = running_then(&[
        (1001, report(Status::Blocked, "Which?", false)),
        ended,
        (1003, report(Status::Blocked, "Which?", true)),
    ]);
    assert_eq!((job.state(), job.late_report()), (State::Blocked, None));
}

#[test]
fn half_a_report_does_not_replace_a_whole_late_one() {
    let reports = [("First", true), ("Second", true), ("Thi", false)];
    let job = running_then(
        &reports.map(|(text, closed)| (1001, report(Status::Completed, text, closed))),
    );
    assert_eq!(job.late_report().unwrap().text, Fingerprint::of(["Second"]));
}

#[test]
fn no_report_frees_the_slot_until_chatgpt_is_at_work_again() {
    let job = running_then(&[(
        1001,
        seen(Reply::Ended { text: Some("Ignored without read_reply".into()) }),
    )]);
    assert!(job.needs(&Need::NoReport) && !job.holds_slot());
    let job = job.after(&Event::ConnectorCalled, at(1002)).unwrap();
    assert!(job.attention().is_none() && job.holds_slot());
}

#[test]
fn only_faults_that_may_pass_spend_attempts() {
    let waits = [
        DriverError::PersonActive,
        DriverError::SignedOut,
        DriverError::UsageLimit { notice: String::new() },
    ];
    let fail = |job: Job, error: &DriverError| {
        job.after(&Event::PrepareFailed(error.clone()), at(0)).unwrap()
    };
    let job = waits.iter().cycle().take(30).fold(new_job(), fail);
    let flaky = DriverError::AppError { notice: "Oops".into() };
    let job = [&flaky, &flaky].into_iter().fold(job, fail);
    assert!(job.attention().is_none() && !job.may_be_pasted());
    let job = fail(job, &flaky);
    assert!(job.may_be_pasted() && job.attention().unwrap().code == "app_error");
}

/// One step of the world around a job. The model keeps its own count of the messages that arrive.
#[derive(Clone, Debug)]
enum Step {
    /// The engine tries to send: whether the message lands, and whether a crash hides the outcome.
    Send {
        lands: bool,
        crashes: bool,
    },
    Paste,
    LookForMessage {
        sees: bool,
    },
    /// A person answers truthfully.
    Resolve,
    /// News that needs a message to have arrived.
    FromChatgpt(Event),
    Anytime(Event),
}

fn step() -> impl Strategy<Value = Step> {
    let statuses =
        vec![Status::Pending, Status::Working, Status::Completed, Status::Blocked, Status::Failed];
    let replies = vec![
        Reply::Hidden,
        Reply::Responding,
        Reply::AwaitingApproval,
        Reply::Ended { text: None },
        Reply::UsageLimit { notice: String::new() },
        Reply::Failed { notice: String::new() },
    ];
    let errors = vec![
        DriverError::PersonActive,
        DriverError::DraftPresent,
        DriverError::ChatNotFound,
        DriverError::AppError { notice: String::new() },
    ];
    prop_oneof![
        6 => any::<(bool, bool)>().prop_map(|(lands, crashes)| Step::Send { lands, crashes }),
        1 => Just(Step::Paste),
        4 => any::<bool>().prop_map(|sees| Step::LookForMessage { sees }),
        4 => Just(Step::Resolve),
        4 => (select(statuses), "[ab]", any::<bool>()).prop_map(|(status, text, closed)| Step::FromChatgpt(report(status, &text, closed))),
        4 => select(replies).prop_map(|reply| Step::FromChatgpt(seen(reply))),
        1 => select(vec![Event::ConnectorCalled, Event::StopTried(Stopped::Yes)]).prop_map(Step::FromChatgpt),
        2 => select(errors).prop_map(|error| Step::Anytime(Event::PrepareFailed(error))),
        3 => select(vec![TICK, TICK, Event::WatchFailed(DriverError::SignedOut), Event::Cancelled]).prop_map(Step::Anytime),
    ]
}

struct World {
    /// Only the stored form is carried from one event to the next, as if each were followed by a crash.
    stored: String,
    arrived: u32,
    minute: u64,
}

impl World {
    fn job(&self) -> Job {
        serde_json::from_str(&self.stored).unwrap()
    }

    fn tell(&mut self, event: &Event) -> bool {
        let before = self.job();
        let Ok(after) = before.after(event, at(self.minute)) else { return false };
        if before.state().has_ended() {
            assert_eq!(
                (after.phase(), after.attention()),
                (before.phase(), None),
                "an ended state changed"
            );
        }
        if let Some(accepted) = before.report().filter(|report| report.ends_job()) {
            assert_eq!(after.report(), Some(accepted), "an accepted report was replaced");
        }
        if let Event::Reported(Report { status, text, closed: true }) = event
            && status.is_final()
        {
            let kept = [after.report(), after.late_report()]
                .into_iter()
                .flatten()
                .any(|mark| mark.text == Fingerprint::of([text.as_str()]));
            assert!(kept && after.state().has_ended(), "a final report was lost");
        }
        self.stored = serde_json::to_string(&after).unwrap();
        assert_eq!(self.job(), after);
        true
    }

    fn take(&mut self, step: &Step) {
        let in_doubt = self.job().state() == State::Sending;
        let outcome = match *step {
            Step::Send { lands, crashes } => self
                .tell(&intend())
                .then(|| {
                    self.arrived += u32::from(lands);
                    let not_landed = Event::SendNotLanded(DriverError::ScreenLocked);
                    (!crashes).then_some(if lands {
                        Event::SendLanded { title: None }
                    } else {
                        not_landed
                    })
                })
                .flatten(),
            Step::Paste => {
                self.arrived += u32::from(self.tell(&Event::HandedOver));
                None
            }
            Step::LookForMessage { sees } if sees && self.arrived > 0 => {
                in_doubt.then_some(Event::SendLanded { title: None })
            }
            Step::LookForMessage { .. } => in_doubt.then_some(Event::SendUnconfirmed),
            Step::Resolve => Some(Event::Resolved { sent: self.arrived > 0 }),
            Step::FromChatgpt(ref event) => (self.arrived > 0).then(|| event.clone()),
            Step::Anytime(ref event) => Some(event.clone()),
        };
        outcome.map(|event| self.tell(&event));
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(1000))]

    #[test]
    fn no_order_of_events_sends_twice_loses_a_job_or_leaves_an_ended_state(steps in prop::collection::vec((step(), 0..15u64), 0..30)) {
        let mut world = World { stored: serde_json::to_string(&new_job()).unwrap(), arrived: 0, minute: 0 };
        for (step, minutes) in &steps {
            world.minute += minutes;
            world.take(step);
            prop_assert!(world.arrived <= 1);
            prop_assert!(world.arrived == 0 || world.job().chat().send_status != SendStatus::NotSent);
        }
        // Left alone, a job has ended, can still be sent, or is asking for a person.
        world.minute += 120;
        world.tell(&TICK);
        let job = world.job();
        prop_assert!(job.state().has_ended() || job.needs(&Need::ApprovalNeeded) || job.attention().is_some_and(|it| it.code == "signed_out") || (world.arrived == 0 && world.tell(&intend())));
    }
}

#[test]
fn a_message_that_the_person_sent_counts_as_sent_with_no_verified_model() {
    let sent = Event::SentByPerson { driver: "d".into(), title: Some("Plan".into()) };
    for before in [new_job(), new_job().after(&intend(), at(0)).unwrap()] {
        let job = before.after(&sent, at(0)).unwrap();
        assert_eq!((job.state(), &job.chat().verified), (State::Running, &None));
        assert_eq!(
            (job.chat().driver.as_deref(), job.chat().title.as_deref()),
            (Some("d"), Some("Plan"))
        );
        assert!(job.after(&intend(), at(0)).is_err());
    }
}
