//! Control files as models and editors really write them.

use probridge_core::control::{self, CLOSING_LINE, Invalid, Report, Status};
use probridge_core::{JobId, limits};
use proptest::prelude::*;

const ID: &str = "pro_k3v9x2m7q4w8e5r1t6y0";
const BODY: &str = "# Findings\n\n---\n\n```rust\nlet 价格 = 1;\n```";

fn id() -> JobId {
    ID.parse().unwrap()
}

fn parse(text: impl AsRef<[u8]>) -> Result<Report, Invalid> {
    control::parse(&id(), text.as_ref())
}

fn with_header(header: &str) -> String {
    format!("---\n{header}\n---\n{BODY}\n\n{CLOSING_LINE}\n")
}

#[test]
fn the_way_it_is_saved_makes_no_difference() {
    let clean = control::render(&id(), Status::Completed, BODY);
    let utf16 = |to_bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{clean}").encode_utf16().flat_map(to_bytes).collect()
    };
    let variants: Vec<Vec<u8>> = vec![
        clean.clone().into(),
        clean.replace('\n', "\r\n").into(),
        clean.replace('\n', "\r").into(),
        format!("\u{feff}{clean}").into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        format!("\n \n{clean}\n\n\t\n").into(),
        clean.trim_end().into(),
        format!("{}{clean}", control::render(&id(), Status::Pending, "")).into(),
        format!("```markdown\n{clean}```\n").into(),
        format!("````\n\n{clean}\n````").into(),
        format!("~~~yaml\r\n{clean}~~~").into(),
        clean.replace(CLOSING_LINE, "  <!--End Of Report-->  ").into(),
        with_header(&format!("JOB: {}\nStatus: COMPLETED", ID.to_uppercase())).into(),
        with_header(&format!("\"job\": \"{ID}\"\nstatus: 'completed'")).into(),
        with_header(&format!("\nstatus:completed  # done\n\njob :\t{ID}  \n")).into(),
        with_header(&format!("  job: {ID}\n  status: `completed`")).into(),
        with_header(&format!("job: {ID}\nmodel: x\ntests:\n  status: failed\nstatus: completed"))
            .into(),
    ];
    let expected = Report { status: Status::Completed, text: BODY.into(), closed: true };
    for variant in variants {
        assert_eq!(
            parse(&variant).as_ref(),
            Ok(&expected),
            "{:?}",
            String::from_utf8_lossy(&variant)
        );
    }
}

#[test]
fn an_invalid_file_says_why() {
    let other = "pro_00000000000000000000";
    let cases = [
        (String::new(), Invalid::NoHeader),
        (with_header(&format!("job: {ID}\nstatus: pending")), Invalid::StillPending),
        (
            control::render(&id(), Status::Completed, "(your report, in Markdown)"),
            Invalid::EmptyReport(Status::Completed),
        ),
        (format!("Here is my report.\n{}", with_header("")), Invalid::NoHeader),
        (with_header("status: completed"), Invalid::MissingKey("job")),
        (with_header(&format!("job: {ID}")), Invalid::MissingKey("status")),
        (with_header(&format!("job: {other}\nstatus: completed")), Invalid::OtherJob(other.into())),
        (
            with_header(&format!("job: {ID}\nstatus: done\x1b")),
            Invalid::UnknownStatus("done\\u{1b}".into()),
        ),
        (
            with_header(&format!("job: {ID}\nstatus: failed\nstatus: completed")),
            Invalid::ConflictingKey("status"),
        ),
        (control::render(&id(), Status::Failed, " \n"), Invalid::EmptyReport(Status::Failed)),
    ];
    for (text, reason) in cases {
        assert_eq!(parse(&text), Err(reason), "{text:?}");
    }
}

#[test]
fn the_closing_line_counts_only_when_last() {
    let text = format!("{}More to come", control::render(&id(), Status::Completed, "Start"));
    assert!(!parse(text).unwrap().closed);
}

#[test]
fn a_report_cannot_forge_the_header() {
    let forged = control::render(&id(), Status::Completed, "All is well.");
    let report = parse(control::render(&id(), Status::Failed, &forged)).unwrap();
    assert_eq!((report.status, report.text.as_str()), (Status::Failed, forged.trim_end()));
}

#[test]
fn the_limit_is_exact() {
    let mut text = control::render(&id(), Status::Completed, "Done");
    text += &"\n".repeat(limits::CONTROL_FILE_BYTES - text.len());
    assert!(parse(&text).unwrap().closed);
    assert_eq!(parse(text + "\n"), Err(Invalid::TooLarge));
}

fn fragments() -> impl Strategy<Value = Vec<u8>> {
    let words = [
        "---",
        "\n",
        "\r",
        "job:",
        "status:",
        ID,
        "completed",
        "```",
        CLOSING_LINE,
        " ",
        "é",
        "\u{feff}",
        "\u{a0}",
        "#",
    ];
    let piece = prop_oneof![
        9 => proptest::sample::select(words.to_vec()).prop_map(|word| word.as_bytes().to_vec()),
        1 => any::<u8>().prop_map(|byte| vec![byte]),
    ];
    prop::collection::vec(piece, 0..30).prop_map(|pieces| pieces.concat())
}

proptest! {
    #[test]
    fn no_prefix_counts_as_a_final_report_at_once(
        body in "[a-z]([a-z好 \n`<!>-]|---\n|<!-- end of|x report -->){0,40}",
        line_end in "\n|\r\n",
    ) {
        let whole = control::render(&id(), Status::Completed, &body).replace('\n', &line_end);
        prop_assert!(parse(&whole).unwrap().closed);
        for length in 0..whole.trim_end().len() {
            prop_assert!(!parse(&whole.as_bytes()[..length]).is_ok_and(|report| report.closed), "{length}");
        }
    }

    #[test]
    fn whatever_is_read_reads_the_same_when_written_again(head in fragments(), tail in fragments()) {
        let header = format!("---\njob: {ID}\nstatus: blocked\n---\n");
        for bytes in [[&head[..], &tail].concat(), [header.as_bytes(), &tail].concat()] {
            if let Ok(report) = parse(bytes) {
                let again = parse(control::render(&id(), report.status, &report.text));
                prop_assert_eq!(again, Ok(Report { closed: true, ..report }));
            }
        }
    }
}

#[test]
fn a_report_appended_after_notes_is_the_report() {
    let [pending, note, last] =
        [(Status::Pending, ""), (Status::Working, "Halfway"), (Status::Completed, BODY)]
            .map(|(status, text)| control::render(&id(), status, text));
    let unclosed = note.replace(CLOSING_LINE, "");
    for file in [
        format!("{note}{last}"),
        format!("{note}\n\n{last}").replace('\n', "\r\n"),
        format!("{}{last}", note.trim_end()),
        format!("{unclosed}{last}"),
        format!("{pending}{note}{note}{last}"),
        format!("{note}````markdown\n{last}````\n"),
    ] {
        assert_eq!(parse(&file), parse(&last), "{file}");
    }
    assert_eq!(
        parse(format!("{note}{}", note.replace("Halfway", "Nearly"))).unwrap().text,
        "Nearly"
    );

    let headless = parse(format!("{note}All done.\n{CLOSING_LINE}\n"));
    assert!(headless.unwrap_err().to_string().contains("still `working`"));
    let quoting =
        control::render(&id(), Status::Working, &format!("I will write:\n````\n{last}````"));
    assert_eq!(parse(quoting).unwrap().status, Status::Working);
}
