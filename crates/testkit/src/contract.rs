//! What every [`UiDriver`] must do. A driver's crate calls one of these from a test, and a breach panics.

use std::sync::Arc;

use async_trait::async_trait;
use probridge_core::driver::{
    ChatRef, Delivery, DriverError, Outgoing, Remedy, Reply, SendOutcome, Stopped, UiDriver, Watch,
};
use probridge_core::message::Request;
use probridge_core::model::same_name;
use probridge_core::{JobId, Problem, RootRules, Target};

use crate::{Scratch, eventually};

/// A message, by the app's own account.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Received {
    /// Anything that tells its chat from the others.
    pub chat: String,
    /// Its text.
    pub text: String,
    /// The model that was selected.
    pub model: String,
    /// The effort that was selected.
    pub effort: String,
}

/// The suite's own view of the app that a window driver drives. It must offer the default effort.
#[async_trait]
pub trait App: Sync {
    /// Every message that the app has taken, in order.
    async fn received(&self) -> Vec<Received>;
    /// Makes each reply in progress come to its end.
    async fn end_replies(&self);
}

/// The contract of a driver that sends in a window.
pub async fn window(driver: &dyn UiDriver, app: &dyn App) {
    assert_eq!((driver.available(), driver.delivery()), (Ok(()), Delivery::Window));
    let earlier = app.received().await.len();
    let received = async || app.received().await.split_off(earlier);

    let rehearsal = driver.rehearse(&outgoing(None)).await;
    driver.release().await;
    assert_eq!(rehearsal.failed, None);
    let first = outgoing(None);
    for abandoned in [&outgoing(None), &first] {
        driver
            .prepare(abandoned)
            .await
            .expect("prepare can be repeated, and replaces its own draft");
    }
    driver.release().await;
    let unsent = ChatRef { job: first.job.clone(), title: None };
    assert_eq!(driver.find_sent(&unsent).await, Ok(None), "a draft is not a sent message");
    assert_eq!(
        driver.stop(&unsent).await,
        Ok(Stopped::Unreachable),
        "Stop is only for the job's own chat"
    );
    let unknown_model = Outgoing {
        target: Target { model: "No Such Model".into(), ..Target::default() },
        ..outgoing(None)
    };
    assert!(driver.prepare(&unknown_model).await.is_err(), "a missing model is an error");
    driver.release().await;
    assert_eq!(received().await, [], "only `send` sends");

    let first_chat = exchange(driver, app, &first).await;
    let other = outgoing(None);
    exchange(driver, app, &other).await;
    let followup = outgoing(Some(first_chat.clone()));
    exchange(driver, app, &followup).await;
    let moved_on = driver.prepare(&outgoing(Some(first_chat))).await;
    driver.release().await;
    assert_eq!(
        moved_on.map_err(|error| error.remedy()),
        Err(Remedy::OfferPaste),
        "a follow-up needs the chat's last turn"
    );

    let received = received().await;
    assert_eq!(received.len(), 3, "each message goes once");
    for (got, sent) in received.iter().zip([&first, &other, &followup]) {
        assert_eq!(got.text, sent.text);
    }
    assert_ne!(received[1].chat, received[0].chat, "a new job opens a new chat");
    assert_eq!(received[2].chat, received[0].chat, "a follow-up continues its parent's chat");
}

/// The contract of a driver whose messages a person sends.
pub async fn by_hand(driver: Arc<dyn UiDriver>) {
    assert_eq!((driver.available(), driver.delivery()), (Ok(()), Delivery::ByHand));
    let outgoing = outgoing(None);
    assert!(driver.prepare(&outgoing).await.is_err(), "it cannot verify a model");
    assert!(matches!(driver.send(&outgoing).await, SendOutcome::NotLanded(_)));
    let chat = ChatRef { job: outgoing.job, title: None };
    assert_eq!(driver.stop(&chat).await, Ok(Stopped::Unreachable));
}

/// The contract of a stub: each call fails, and says what to do instead.
pub async fn unsupported(driver: &dyn UiDriver) {
    let outgoing = outgoing(None);
    let chat = ChatRef { job: outgoing.job.clone(), title: None };
    let SendOutcome::NotLanded(send_error) = driver.send(&outgoing).await else {
        panic!("a stub's send certainly does not land");
    };
    let errors: [Option<DriverError>; 7] = [
        driver.available().err(),
        driver.prepare(&outgoing).await.err(),
        Some(send_error),
        driver.find_sent(&chat).await.err(),
        driver.stop(&chat).await.err(),
        driver.observe(&Watch { chat, revisit: true, read_reply: true }).await.err(),
        driver.inspect().await.err(),
    ];
    for error in errors {
        let Problem { code, message } = Problem::of(&error.expect("each call fails"));
        assert_eq!(code, "unsupported_platform");
        assert!(
            ["\"browser\"", "\"manual\"", "docs/drivers.md"].iter().all(|it| message.contains(it)),
            "{message}"
        );
    }
}

/// Sends a message and sees its reply out, as the engine would.
async fn exchange(driver: &dyn UiDriver, app: &dyn App, outgoing: &Outgoing) -> ChatRef {
    let verified = driver.prepare(outgoing).await.expect("prepare");
    assert_eq!(verified.check(&outgoing.target), Ok(()));
    let SendOutcome::Landed { title } = driver.send(outgoing).await else {
        panic!("the send is confirmed");
    };
    driver.release().await;
    let got = app.received().await.pop().expect("the app has the message");
    assert!(
        same_name(&got.model, &verified.model) && same_name(&got.effort, &verified.effort),
        "`verified` is what the app had selected: {verified:?}, but {got:?}"
    );
    app.end_replies().await;
    let mut watch = Watch {
        chat: ChatRef { job: outgoing.job.clone(), title },
        revisit: true,
        read_reply: false,
    };
    let seen = eventually("the reply to end", async || {
        let seen = driver.observe(&watch).await.expect("observe");
        driver.release().await;
        matches!(seen.reply, Reply::Ended { .. } | Reply::Hidden).then_some(seen)
    })
    .await;
    watch.chat.title = seen.title.or(watch.chat.title);
    watch.chat
}

fn outgoing(parent: Option<ChatRef>) -> Outgoing {
    let scratch = Scratch::new();
    let workspace = RootRules::with_home(None, scratch.state().path())
        .check(&scratch.project("shop"))
        .expect("a root");
    let (job, target) = (JobId::random(), Target::default());
    let prompt = "Explain this.\n\n\n    let price = 1; // 价格 🙂\n";
    let request = Request {
        job: &job,
        workspace: &workspace,
        target: &target,
        is_followup: parent.is_some(),
        prompt,
        files: "",
    };
    let text = request.compose(false).expect("it is short").text;
    Outgoing { job, text, target, parent, uploads: Vec::new() }
}
