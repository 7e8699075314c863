//! Trees in the shape reported for macOS, which the Chromium suite on Linux does not produce.

use std::rc::Rc;

use probridge_core::JobId;
use probridge_core::driver::DriverError;

use super::picker::{Picker, Rows};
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
    View::find(&frame, &Rc::new(Profile::built_in())).unwrap()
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
    assert!(!view.ends_with(&job()) && view.shows_sent(&job()));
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
fn a_dialog_over_the_window_is_read_unless_it_is_for_writing_in() {
    let over = |outline| trouble::over_window(&Node::outline(outline), &Profile::built_in());
    assert_eq!(over("dialog\n button|Allow once\n button|Deny"), Some(DriverError::ApprovalNeeded));
    let beside = "alert\n text|Allow ChatGPT to use Files?\nbutton|Deny\nbutton|Allow once";
    assert_eq!(over(beside), Some(DriverError::ApprovalNeeded));
    assert_eq!(over("dialog|Continue with Work?"), Some(DriverError::ApprovalNeeded));
    assert_eq!(over("dialog\n button|Continue to sign in"), Some(DriverError::SignedOut));
    assert_eq!(over("alert\n text|Message is too long"), Some(DriverError::MessageTooLong));
    assert_eq!(over("dialog\n text_area\n text|Too many requests"), None);
}

#[test]
fn the_window_with_the_sidebar_is_the_main_one() {
    let frame = Node::outline(
        "
        document|ChatGPT
          main
            image|A pet
        document|Fix the build
          group #app-shell-sidebar
          main
            text_area|Do anything|half a thought
            button|Send",
    );
    let main = View::find(&frame, &Rc::new(Profile::built_in())).unwrap();
    assert!(main.composer().is_none() && main.has_persons_draft(|_| false));
}

#[test]
fn a_chip_before_the_message_leaves_the_turn_the_jobs() {
    let turn = |runs: &str| chat(&format!("\n      group{runs}\n      button|Copy message"));
    assert!(turn("\n       text|ProBridge\n       text| JOB").ends_with(&job()));
    assert!(!turn("\n       text|Compare\\n\n       text|JOB").ends_with(&job()));
}

#[test]
fn the_answer_starts_after_its_heading_whether_or_not_turns_are_wrapped() {
    let flat = "
      heading 4|You said:
      text|JOB
      text|9:31
      button|Copy message
      text|Worked for 12s
      heading 4|Something went wrong
      heading 4|ChatGPT said:
      text|OK
      button|Copy
      heading 4|Latest response";
    let wrapped = "
      group
       group
        heading 4|You said:
        text|JOB
        group
         text|9:31
         button|Copy message
       text|Worked for 12s
       group
        heading 4|ChatGPT said:
        text|OK
      group
       button|Copy";
    for view in [chat(flat), chat(wrapped)] {
        let exchange = view.last_exchange().unwrap();
        let answer: Vec<_> = exchange.answer.iter().flat_map(|part| part.texts()).collect();
        assert_eq!((answer, exchange.has_footer), (vec!["OK"], true));
        assert!(view.ends_with(&job()) && trouble::in_reply(&view).is_none());
    }
}

#[test]
fn thinking_that_speaks_of_trouble_is_no_notice() {
    let after = |last: &str| {
        let turn = "\n      heading 4|You said:\n      text|JOB\n      button|Copy message";
        let thinking = "\n      text|Too many requests, the log says";
        let notice = trouble::in_reply(&chat(&format!("{turn}{thinking}\n      text|{last}")));
        notice.map(|error| <&str>::from(&error))
    };
    assert_eq!(after("Something went wrong with the build"), None);
    assert_eq!(after("Suspicious activity in the log"), None);
    assert_eq!(after("Connection interrupted. Waiting for the complete answer"), None);
    assert_eq!(after("Thinking failed"), Some("app_error"));
    assert_eq!(after("Something went wrong. Try again."), Some("app_error"));
    assert_eq!(after("Suspicious activity detected"), Some("suspicious_activity"));
}

#[test]
fn on_the_web_the_address_says_whether_an_empty_page_is_a_new_chat() {
    for (path, is_new, has_address) in
        [("", true, false), ("c/local-chatgpt%3A1", false, false), ("c/1?a=b", false, true)]
    {
        let page = format!(" document|ChatGPT|https://chatgpt.com/{path}\n  main{COMPOSER}");
        let view = View::find(&Node::outline(&page), &Rc::new(Profile::built_in())).unwrap();
        let address = has_address.then_some("https://chatgpt.com/c/1");
        assert_eq!((view.is_new_chat(), view.address()), (is_new, address), "{path}");
    }
}

#[test]
fn an_unknown_composer_beside_the_picker_is_not_a_chats_in_any_language() {
    let composer = |picker: &str| {
        let page =
            format!("document\n main\n  text_area|Work on anything\n  button popup|{picker}");
        let view = View::find(&Node::outline(&page), &Rc::new(Profile::built_in()));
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

fn rows(outline: &str, profile: &Profile) -> Rows {
    Picker { overlays: &Node::outline(outline), profile }.rows().unwrap()
}

fn candidates(outline: &str, wanted: &str) -> Option<Vec<String>> {
    let profile = Profile::built_in();
    let found = rows(outline, &profile).candidates(wanted, &profile)?;
    Some(found.into_iter().map(|row| row.name).collect())
}

#[test]
fn a_model_is_found_by_its_name_without_the_family_or_a_subtitle() {
    let leaves = "menu_item|6.2\nmenu_item checked|6\nmenu_item|GPT-5.6 SolLeaving on December 23";
    assert_eq!(candidates(leaves, "GPT-6").unwrap(), ["6"]);
    assert_eq!(candidates(leaves, "gpt-5.6 sol").unwrap(), ["GPT-5.6 Sol"]);
    assert_eq!(candidates(leaves, "GPT-5.6").unwrap(), [""; 0]);
    let with_lines = "menu_item|GPT-5.6 Sol Bald weg\n text|GPT-5.6 Sol\n text|Bald weg";
    assert_eq!(candidates(with_lines, "5.6 Sol").unwrap(), ["GPT-5.6 Sol"]);
}

#[test]
fn the_latest_is_the_row_so_named_or_else_the_highest_version() {
    assert_eq!(candidates("menu_item|最新\nmenu_item|GPT-7", "latest").unwrap(), ["最新"]);
    let versions =
        "menu_item|6 Mini\nmenu_item|6.10\nmenu_item|6\nmenu_item|6.2\nmenu_item|Upgrade";
    assert_eq!(candidates(versions, "latest").unwrap(), ["6.10", "6.2", "6", "6 Mini"]);
    assert_eq!(candidates("menu_item|Neueste\nmenu_item|GPT-5.5", "latest"), None);
}

#[test]
fn a_disabled_row_with_no_version_is_an_effort() {
    let profile = Profile::with_overrides("aliases.High = 'Alta'").unwrap();
    let rows = rows("menu_item checked|6\nmenu_item disabled|Alta||Amanhã", &profile);
    assert_eq!((rows.models.len(), &*rows.locked_effort("high").unwrap().note), (1, "Amanhã"));
}

#[test]
fn a_stop_that_carries_another_models_version_is_not_that_effort() {
    let profile = Profile::built_in();
    for (said, model, effort) in [
        ("Pro, 5 of 5.", "6.2", "Pro"),
        ("6.2 Extra High, 4 of 5.", "6.2", "Extra High"),
        ("5.6 Pro，第 5 项，共 5 项。", "GPT-5.6 Sol", "Pro"),
        ("5.6 Sol Pro, 5 of 5.", "GPT-5.6 Sol", "Pro"),
        ("6 Pro, 5 of 5.", "Latest", "Pro"),
        ("6 Pro, 5 of 5.", "6.2", "6 Pro"),
    ] {
        let overlays = Node::outline(&format!("menu_item|||{said}"));
        let stop = Picker { overlays: &overlays, profile: &profile }.stop().unwrap();
        assert_eq!(stop.effort_of(model, &profile), effort, "{said}");
    }
}

#[test]
fn a_rows_actions_are_not_chats() {
    let list = "list\n group\n  button|Plan\n  button|Archive chat\n group\n  button|Other\n  group\n   button|Delete";
    let rows = chat_list::buttons(&Node::outline(list), &Profile::built_in());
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
    let rows = chat_list::buttons(&sidebar, &Profile::built_in());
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
        View::find(&Node::outline(&page), &Rc::new(Profile::built_in())).unwrap()
    };
    assert!(view("Hello", "").composer().unwrap().holds("Hello", None));
    assert!(!view("Hello", "disabled").composer().unwrap().holds("Hello", None));
    assert!(view("", "").has_persons_draft(|_| true));
    assert!(!view("", "disabled").has_persons_draft(|_| true));
}
