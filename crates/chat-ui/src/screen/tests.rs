//! Trees in the shape reported for macOS, which the Chromium suite on Linux does not produce.

use std::rc::Rc;

use probridge_core::JobId;
use probridge_core::driver::DriverError;

use super::picker::{Move, Picker, Setting};
use super::*;

const JOB: &str = "pro_k3v9x2m7q4w8e5r1t6y0";
const COMPOSER: &str = "
    group
      button|Add files and more
      text_area|Ask ChatGPT|Ask ChatGPT\\n
      button popup|Select ChatGPT model
      button disabled|Send";

fn job() -> JobId {
    JOB.parse().unwrap()
}

/// The main pane of a page with these transcript parts, which are indented by six.
fn chat(turns: &str) -> View {
    let turns = turns.replace("JOB", &format!("ProBridge job {JOB}"));
    let frame = Node::outline(&format!(" document|A title\n  main\n    group{turns}{COMPOSER}"));
    View::find(&frame, Pane::Main, &Rc::new(Profile::built_in())).unwrap()
}

#[test]
fn a_turn_is_a_jobs_only_if_it_opens_with_that_jobs_id() {
    let ends_with_job = |prompt: &str| {
        chat(&format!("\n      text|{prompt}\n      button|Copy message")).ends_with(&job())
    };
    assert!(ends_with_job("JOB. Compare with pro_aaaaaaaaaaaaaaaaaaaa"));
    assert!(!ends_with_job("ProBridge job pro_aaaaaaaaaaaaaaaaaaaa. Redo JOB"));
    assert!(!ends_with_job("What became of JOB?"));
}

#[test]
fn a_reply_that_quotes_the_message_is_not_the_users_turn() {
    let view = chat(
        "
      text|JOB
      button|Copy message
      text|JOB
      button|Copy
      text|And now something else
      button|Copy message",
    );
    assert!(!view.ends_with(&job()) && view.has_turn_of(&job()));
}

#[test]
fn a_turn_before_unread_parts_is_not_taken_for_the_last() {
    let view =
        chat("\n      text|JOB\n      button|Copy message\n      group gap\n      text|Later");
    assert!(!view.ends_with(&job()) && view.needs_longer_read());
}

#[test]
fn a_turn_with_only_its_heading_so_far_is_found() {
    assert!(chat("\n      heading 4|You said:\n      text|JOB").ends_with(&job()));
}

#[test]
fn a_code_blocks_copy_does_not_end_a_reply() {
    let view = chat(
        "
      text|JOB
      button|Copy message
      group
        button|Copy
        code",
    );
    assert!(!view.last_exchange().unwrap().has_footer);
}

#[test]
fn a_notice_counts_in_place_of_a_reply_but_not_within_one() {
    let opening = "\n      text|JOB: Too many requests\n      button|Copy message";
    let quoting = chat(&format!(
        "{opening}\n      text|Too many requests\n      text|is 429\n      button|Copy"
    ));
    assert_eq!((trouble::in_reply(&quoting), trouble::beside_chat(&quoting)), (None, None));

    let limited = chat(&format!("{opening}\n      text|You’ve reached your Pro limit. Try later."));
    assert!(matches!(trouble::in_reply(&limited), Some(DriverError::UsageLimit { .. })));
}

#[test]
fn a_dialog_over_the_window_is_read_but_quick_chats_transcript_is_not() {
    let over = |outline| trouble::over_window(&Node::outline(outline), &Profile::built_in());
    assert_eq!(over("dialog\n button|Allow once\n button|Deny"), Some(DriverError::ApprovalNeeded));
    assert_eq!(over("dialog|Continue with Work?"), Some(DriverError::ApprovalNeeded));
    assert_eq!(over("dialog\n button|Continue to sign in"), Some(DriverError::SignedOut));
    assert_eq!(over("alert\n text|Message is too long"), Some(DriverError::MessageTooLong));
    assert_eq!(over("dialog\n button|Close chat\n text|Too many requests"), None);
}

#[test]
fn a_popped_out_quick_chat_is_found_as_a_group_in_its_own_page() {
    let frame = Node::outline(
        "
        document|ChatGPT
          main
            group|New chat
              text_area|Message ChatGPT
              button popup|Select ChatGPT model
        document|Fix the build
          group #app-shell-sidebar
          main
            text_area|Do anything|half a thought
            button|Send",
    );
    let [panel, main] = [Pane::Panel, Pane::Main]
        .map(|pane| View::find(&frame, pane, &Rc::new(Profile::built_in())).unwrap());
    assert!(panel.is_new_chat() && !panel.has_persons_draft(|_| false));
    assert!(main.composer().is_none() && main.has_persons_draft(|_| false));
}

#[test]
fn an_unknown_composer_beside_the_picker_is_not_a_chats_in_any_language() {
    let composer = |picker: &str| {
        let page =
            format!("document\n main\n  text_area|Work on anything\n  button popup|{picker}");
        let view = View::find(&Node::outline(&page), Pane::Main, &Rc::new(Profile::built_in()));
        view.unwrap().composer().is_some()
    };
    assert!(!composer("Select ChatGPT model"));
    assert!(!composer("选择 ChatGPT 模型"));
}

#[test]
fn the_composer_must_match_but_for_its_last_line_breaks() {
    assert!(same_text("a\n\n\u{a0} b", "a\n\n  b\n"));
    assert!(!same_text("a\nb", "a\n\nb"));
}

#[test]
fn similar_names_in_the_picker_are_kept_apart() {
    let profile = Profile::with_overrides("aliases.High = 'Alto'").unwrap();
    let overlays = Node::outline(
        "
        menu_item|Instant5.5
        menu_item checked|Extra High
        menu_item|Alto
        menu_item disabled|Pro
        menu_item popup|GPT-5.6 Sol Mini",
    );
    let picker = Picker { overlays: &overlays, shown: "", model: "GPT-5.5", profile: &profile };
    let next = |setting, wanted| picker.next_move(setting, wanted, &[], &[]);
    let row = |at: usize| overlays.children[at].id;
    assert_eq!(next(Setting::Effort, "instant"), Move::Choose(row(0)));
    assert_eq!(next(Setting::Effort, "Extra High"), Move::Done);
    assert_eq!(next(Setting::Effort, "High"), Move::Choose(row(2)));
    assert!(matches!(next(Setting::Effort, "Pro"), Move::NotOffered(_)));
    assert_eq!(next(Setting::Model, "GPT-5.6 Sol"), Move::Reveal(row(4)));
}

#[test]
fn an_effort_that_carries_another_models_version_is_not_the_wanted_one() {
    let profile = Profile::built_in();
    for row in ["menu_item checked|Pro5.5", "menu_item checked|Pro 5.5\n text|Pro\n text|5.5"] {
        let overlays = Node::outline(row);
        for (model, is_right) in [("GPT-5.5", true), ("GPT-6", false), ("GPT-5", false)] {
            let picker = Picker { overlays: &overlays, shown: "", model, profile: &profile };
            let next = picker.next_move(Setting::Effort, "Pro", &[], &[]);
            assert_eq!(next == Move::Done, is_right, "{row} with {model}");
        }
    }
}

#[test]
fn a_rows_actions_are_not_chats() {
    let list = "list\n group\n  button|Plan\n  button|Archive chat\n group\n  button|Other\n  group\n   button|Delete";
    let rows = chat_list::rows(&Node::outline(list), &Profile::built_in());
    assert_eq!(rows.iter().map(|row| &row.title).collect::<Vec<_>>(), ["Plan", "Other"]);
}

#[test]
fn only_chats_are_rows_and_recent_ones_come_first() {
    let sidebar = Node::outline(
        "
        button|New chat
        button|A project
          button popup|Project actions for A project
        list
          button|Plan
          button|Show more
        button|Recents
        button|Plan
          button popup|Chat actions
        button|Other
          button popup|Chat actions",
    );
    let rows = chat_list::rows(&sidebar, &Profile::built_in());
    let rows: Vec<_> = rows.iter().map(|row| (row.title.as_str(), row.namesakes)).collect();
    assert_eq!(rows, [("Plan", 0), ("Other", 0), ("Plan", 1)]);
}

#[test]
fn markdown_is_rebuilt_from_groups_and_columns() {
    let reply = Node::outline(
        "
        button|Worked for 1m 37s
        group
          text|# is not a heading, nor <b> a tag, in a_b * 2
        group
          group
            text|Plain text
            button|Copy
          code
            group
              text|```
            group
            group
              text|  end
        table
          row
            cell|Name
              button|Name
          row
            cell
              text|a
          group
            cell|Name",
    );
    let expected = "\\# is not a heading, nor \\<b> a tag, in a_b * 2\n\n\
                    ````\n```\n\n  end\n````\n\n| Name |\n| --- |\n| a |";
    assert_eq!(markdown::of(&reply.children), expected);
}

#[test]
fn a_table_keeps_cells_past_its_header_and_paragraphs_apart() {
    let reply = Node::outline(
        "
        table
          row
            cell|Wide
          row
            cell|a
            cell
              group
                text|one
              group
                text|two
        text|See!
        link|this|https://example.com",
    );
    let expected = "| Wide |  |\n| --- | --- |\n| a | one<br>two |\n\n\
                    See\\![this](https://example.com)";
    assert_eq!(markdown::of(&reply.children), expected);
}

#[test]
fn send_tells_an_echoed_value_from_a_message_and_an_attachment_from_nothing() {
    let view = |value: &str, send: &str| {
        let page = format!(
            "document\n main\n  text_area|Ask ChatGPT|{value}\n  \
             button popup|Select ChatGPT model\n  button {send}|Send"
        );
        View::find(&Node::outline(&page), Pane::Main, &Rc::new(Profile::built_in())).unwrap()
    };
    assert!(view("Hello", "").composer().unwrap().holds("Hello"));
    assert!(!view("Hello", "disabled").composer().unwrap().holds("Hello"));
    assert!(view("", "").has_persons_draft(|_| true));
    assert!(!view("", "disabled").has_persons_draft(|_| true));
}
