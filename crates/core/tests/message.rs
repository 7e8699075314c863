//! The message that ChatGPT is sent.

use probridge_core::message::{Message, Request, TooLong};
use probridge_core::{Connector, JobId, Target, limits};

const ID: &str = "pro_k3v9x2m7q4w8e5r1t6y0";

fn compose(
    connector: Connector,
    can_upload: bool,
    prompt: &str,
    files: &str,
) -> Result<Message, TooLong> {
    let target = Target { connector, connector_name: Some("My Files".into()), ..Target::default() };
    let workspace = serde_json::from_str("\"/src/shop\"").unwrap();
    Request {
        job: &ID.parse().unwrap(),
        workspace: &workspace,
        target: &target,
        is_followup: false,
        prompt,
        files,
    }
    .compose(can_upload)
}

#[test]
fn each_connector_has_its_own_way_to_report() {
    let ways = [
        (Connector::External, format!("{ID}.md")),
        (Connector::Builtin, "report_job".into()),
        (Connector::None, "Your reply".into()),
    ];
    for (connector, _) in &ways {
        let text =
            compose(*connector, false, "See pro_00000000000000000000.\r\n", "").unwrap().text;
        assert_eq!(JobId::first_in(&text).unwrap().as_str(), ID);
        assert!(text.contains("/src/shop") && text.trim() == text && !text.contains('\r'));
        assert_eq!(text.contains("\"My Files\""), *connector != Connector::None);
        assert!(text.contains("put your full answer in"), "{text}");
        for (other, way) in &ways {
            assert_eq!(text.contains(way), other == connector, "{text}");
        }
    }
}

#[test]
fn another_connector_is_told_to_overwrite_the_file_in_this_checkout() {
    let text = compose(Connector::External, false, "Review", "").unwrap().text;
    for words in [&format!(" .chatgpt-pro-jobs/{ID}.md"), "exists", "overwrite", "not a worktree"] {
        assert!(text.contains(words), "{words} is missing from {text}");
    }
}

#[test]
fn a_task_moves_to_the_brief_exactly_at_the_limit() {
    for (connector, limit) in [
        (Connector::External, limits::MESSAGE_CHARS),
        (Connector::None, limits::SELF_CONTAINED_MESSAGE_CHARS),
    ] {
        let with_chars = |count| compose(connector, true, &"好".repeat(count), "").unwrap();
        let room = limit + 1 - with_chars(1).text.chars().count();
        assert_eq!((with_chars(room).text.chars().count(), with_chars(room).brief), (limit, None));
        let Message { text, brief } = with_chars(room + 1);
        assert!(text.contains(&format!("{ID}.brief.md")) && !text.contains('好'));
        assert!(brief.unwrap().contains(&"好".repeat(room + 1)));
    }
}

#[test]
fn files_go_in_the_brief_unless_there_is_no_connector() {
    assert!(
        compose(Connector::External, false, "Review", "1 fn main")
            .unwrap()
            .brief
            .unwrap()
            .contains("1 fn main")
    );
    assert!(
        compose(Connector::None, false, "Review", "1 fn main").unwrap().text.contains("1 fn main")
    );
    assert_eq!(compose(Connector::None, false, "Review", &"x".repeat(60_000)), Err(TooLong));
}

#[test]
fn control_characters_never_reach_the_composer() {
    let text = compose(Connector::External, false, "Why \x1b[31mred\0?", "").unwrap().text;
    assert!(text.contains("Why \\u{1b}[31mred\\u{0}?"), "{text}");
}
