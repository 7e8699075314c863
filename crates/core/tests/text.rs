//! Whatever text comes from outside: ids, replies, prompts, and what a terminal is shown.

use probridge_core::control::{self, Status};
use probridge_core::message::Request;
use probridge_core::text::{decode, decode_owned, excerpt, printable, printable_json};
use probridge_core::{Connector, JobId, Target, limits};
use proptest::prelude::*;
use proptest::sample::{Index, select};

const ID: &str = "pro_k3v9x2m7q4w8e5r1t6y0";

fn text() -> impl Strategy<Value = String> {
    let words = &[
        "\x1b[2J",
        "\r",
        "\n",
        "\t",
        " ",
        "\0",
        "\x7f",
        "\u{85}",
        "\u{9b}",
        "\u{202e}",
        "\u{2066}",
        "\u{feff}",
        "\\",
        "\"",
        "好",
        "---",
        "```",
        "=== End of task ===",
        "pro_00000000000000000000",
    ][..];
    let piece = prop_oneof![
        4 => select(words).prop_map(String::from),
        1 => any::<char>().prop_map(String::from),
        1 => prop::collection::vec(any::<u8>(), 0..6).prop_map(|bytes| String::from_utf8_lossy(&bytes).into()),
    ];
    prop::collection::vec(piece, 0..12).prop_map(|pieces| pieces.concat())
}

/// `valid` with a few characters replaced or put in.
fn mutated(valid: String) -> impl Strategy<Value = String> {
    prop::collection::vec((any::<Index>(), any::<char>(), any::<bool>()), 0..3).prop_map(
        move |edits| {
            let mut chars: Vec<char> = valid.chars().collect();
            for (at, new, replaces) in edits {
                let at = at.index(chars.len());
                chars.splice(at..at + usize::from(replaces), [new]);
            }
            String::from_iter(chars)
        },
    )
}

fn is_inert(text: &str) -> bool {
    !text.contains(|c| matches!(c, '\0'..='\x08' | '\x0b'..='\x1f' | '\x7f'..='\u{9f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}'))
}

proptest! {
    #[test]
    fn an_id_is_a_plain_file_name_and_a_refusal_is_short(text in prop_oneof![text(), mutated(ID.into())], copies in select(&[1, 1, 1, 50][..])) {
        let text = text.repeat(copies);
        match text.parse::<JobId>() {
            Ok(id) => {
                let tail = id.as_str().strip_prefix("pro_").unwrap();
                prop_assert!(tail.len() == 20 && tail.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'z')));
                prop_assert!(id.as_str().eq_ignore_ascii_case(text.trim()));
            }
            Err(refusal) => prop_assert!(is_inert(&refusal.to_string()) && refusal.to_string().len() < 700),
        }
        prop_assert!(JobId::first_in(&text).is_none_or(|id| text.to_ascii_lowercase().contains(id.as_str())));
        prop_assert!(JobId::first_in(&(text + " " + ID)).is_some());
    }

    #[test]
    fn shown_text_is_inert_and_inert_text_is_shown_as_it_is(text in text()) {
        let shown = printable(&text);
        prop_assert!(is_inert(&shown) && shown.len() <= 6 * text.len());
        prop_assert_eq!(shown == text, is_inert(&text));

        let json = printable_json(&serde_json::to_string(&text).unwrap());
        prop_assert!(is_inert(&json));
        prop_assert_eq!(serde_json::from_str::<String>(&json).unwrap(), text);
    }

    #[test]
    fn an_excerpt_is_the_first_words_on_one_line(text in text(), length in 0..30usize) {
        let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
        let mark = if words.chars().count() > length { "…" } else { "" };
        prop_assert_eq!(excerpt(&text, length), printable(&String::from_iter(words.chars().take(length))) + mark);
    }

    #[test]
    fn each_encoding_decodes_to_its_text(text in text(), junk: Vec<u8>) {
        let marked = format!("\u{feff}{text}");
        let utf16 = |to_bytes: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(to_bytes).collect();
        for bytes in [marked.clone().into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
            prop_assert_eq!(&decode_owned(bytes), &text);
        }
        for bytes in [junk, text.into_bytes()] {
            prop_assert_eq!(decode_owned(bytes.clone()), decode(&bytes));
        }
    }

    #[test]
    fn a_reply_gives_a_report_only_under_its_own_jobs_header(
        before in text(),
        file in mutated(control::render(&ID.parse().unwrap(), Status::Blocked, "Which?")),
    ) {
        let (id, reply) = (ID.parse().unwrap(), format!("{before}\n{file}"));
        if let Some(Ok(report)) = control::find_in_reply(&id, &reply) {
            prop_assert!(file.to_ascii_lowercase().contains(ID));
            prop_assert_eq!(report.status, Status::Blocked);
        }
        prop_assert!(!matches!(control::find_in_reply(&JobId::random(), &reply), Some(Ok(_))));
    }

    #[test]
    fn a_message_is_inert_within_its_limit_and_loses_none_of_the_task(
        (prompt, files) in (text(), prop_oneof![Just(String::new()), text()]),
        copies in prop_oneof![12 => 1..150usize, 1 => 1000..3000usize],
        connector in select(&[Connector::External, Connector::Builtin, Connector::None][..]),
        can_upload in any::<bool>(),
    ) {
        let (job, prompt) = (ID.parse().unwrap(), prompt.repeat(copies));
        let (workspace, target) = (serde_json::from_str("\"/src/shop\"").unwrap(), Target { connector, ..Target::default() });
        let request = Request { job: &job, workspace: &workspace, target: &target, is_followup: false, prompt: &prompt, files: &files };
        let composed = request.compose(can_upload);
        prop_assert_eq!(request.check(can_upload).is_ok(), composed.is_ok());
        let Ok(message) = composed else {
            prop_assert_eq!((connector, can_upload), (Connector::None, false));
            return Ok(());
        };
        let limit = if connector == Connector::None { limits::SELF_CONTAINED_MESSAGE_CHARS } else { limits::MESSAGE_CHARS };
        prop_assert!(is_inert(&message.text) && message.text.chars().count() <= limit);
        prop_assert_eq!(JobId::first_in(&message.text), Some(job));
        let task = message.brief.map_or(message.text, |brief| printable(&brief));
        for part in [&prompt, &files] {
            prop_assert!(task.contains(&printable(part.trim_end())));
        }
        prop_assert_eq!(task.matches(&format!("=== End of task {ID} ===")).count(), 1);
    }
}
