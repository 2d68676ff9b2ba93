//! The output formats, and files that appear whole or not at all.

use crate::agreement::{config, read_every_way};
use crate::reading::input;
use mrql_output::{Output, OutputOptions, Target};
use mrql_values::*;
use proptest::prelude::{prop, prop_assert_eq, proptest};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use tempfile::TempDir;

/// An output that has been given `rows`, each as a piece of its own.
pub fn start(
    path: &Path,
    columns: &[(&str, Type)],
    rows: &[&[Value<'_>]],
    options: &OutputOptions,
) -> Output {
    let columns: Vec<_> = columns
        .iter()
        .map(|(name, ty)| (name.to_string(), ty.clone()))
        .collect();
    let mut output = Output::create(Target::Path(path.to_owned()), &columns, options).unwrap();
    for row in rows {
        let mut piece = Vec::new();
        output.encoder().encode(
            &Batch::from_rows(&Arena::new(), 1, row.len(), row),
            &mut piece,
        );
        output.write(&piece).unwrap();
    }
    output
}

fn written(name: &str, rows: &[&[Value<'_>]], options: &OutputOptions) -> String {
    let folder = TempDir::new().unwrap();
    start(
        &folder.path().join(name),
        &[("k", Type::Text), ("n", Type::Int)],
        rows,
        options,
    )
    .finish()
    .unwrap();
    fs::read_to_string(folder.path().join(name)).unwrap()
}

fn one_row(path: &Path) -> Output {
    start(
        path,
        &[("n", Type::Int)],
        &[&[Value::int(1)]],
        &OutputOptions::default(),
    )
}

#[test]
fn the_extension_picks_the_format() {
    let rows: [&[_]; 2] = [
        &[Value::text("a,\"b\"|"), Value::int(-1)],
        &[Value::text("日\n"), Value::NULL],
    ];
    for (name, full, empty) in [
        ("a.out", "k,n\n\"a,\"\"b\"\"|\",-1\n\"日\n\",\n", "k,n\n"),
        ("a.tsv", "k\tn\na,\"b\"|\t-1\n\"日\n\"\t\n", "k\tn\n"),
        (
            "a.jsonl",
            "{\"k\":\"a,\\\"b\\\"|\",\"n\":-1}\n{\"k\":\"日\\n\",\"n\":null}\n",
            "",
        ),
        (
            "a.json",
            "[\n{\"k\":\"a,\\\"b\\\"|\",\"n\":-1},\n{\"k\":\"日\\n\",\"n\":null}\n]\n",
            "[]\n",
        ),
        (
            "a.md",
            "| k | n |\n| --- | ---: |\n| a,\"b\"\\| | -1 |\n| 日\\\\n |  |\n",
            "| k | n |\n| --- | ---: |\n",
        ),
        (
            "a.table",
            "k        n\n──────  ──\na,\"b\"|  -1\n日\\n\n",
            "k  n\n─  ─\n",
        ),
    ] {
        assert_eq!(
            [&rows[..], &[]].map(|rows| written(name, rows, &OutputOptions::default())),
            [full, empty]
        );
    }
}

#[test]
fn csv_quotes_a_special_character_wherever_it_stands() {
    for (length, at, special) in (1..40)
        .flat_map(|length| (0..length).map(move |at| (length, at, [",", "\n", "\r"][at % 3])))
    {
        let text = ["x".repeat(at), "x".repeat(length - at - 1)].join(special);
        let csv = written(
            "a.csv",
            &[&[Value::text(&text), Value::int(1)]],
            &OutputOptions::default(),
        );
        assert_eq!(csv, format!("k,n\n\"{text}\",1\n"));
    }
}

#[test]
fn one_field_among_many_plain_rows_gets_its_quotes() {
    for (place, special) in [(0, "a,b"), (63, "a\nb"), (64, "a\rb"), (199, "a\"b")] {
        let text = |row| if row == place { special } else { "plain" };
        let rows = Vec::from_iter((0..200).map(|row| [Value::text(text(row)), Value::int(row)]));
        let rows = Vec::from_iter(rows.iter().map(|row| &row[..]));
        let lines = (0..200).map(|row| match row == place {
            true => format!("\"{}\",{row}\n", special.replace('"', "\"\"")),
            false => format!("plain,{row}\n"),
        });
        let csv = written("a.csv", &rows, &OutputOptions::default());
        assert_eq!(csv, format!("k,n\n{}", String::from_iter(lines)));
    }
}

#[test]
fn times_keep_their_own_dates_within_a_batch() {
    let times = [0, 86_399_500_000, 86_400_000_000, -1, i64::MAX].map(Value::time);
    let (output, mut piece) = (
        start(
            "/dev/null".as_ref(),
            &[("t", Type::Time)],
            &[],
            &OutputOptions::default(),
        ),
        Vec::new(),
    );
    output
        .encoder()
        .encode(&Batch::from_rows(&Arena::new(), 5, 1, &times), &mut piece);
    let expected = "1970-01-01T00:00:00Z 1970-01-01T23:59:59.5Z 1970-01-02T00:00:00Z 1969-12-31T23:59:59.999999Z \
        +294247-01-10T04:00:54.775807Z ";
    assert_eq!(
        String::from_utf8(piece).unwrap().replace('\n', " "),
        expected
    );
}

#[test]
fn only_text_that_a_spreadsheet_would_run_is_guarded() {
    let line = |text: &str| {
        written(
            "a.tsv",
            &[&[Value::text(text), Value::int(-1)]],
            &OutputOptions::default(),
        )
    };
    for text in [
        "=",
        "=1+1",
        "@SUM(A1)",
        "-2+LOG10(3)",
        "+cmd|x",
        "-Sheet1!A1",
        "@СУММ(1)",
        "'=1",
        "''@a!",
    ] {
        assert_eq!(line(text), format!("k\tn\n'{text}\t-1\n"));
    }
    for text in ["\tf(1)", "\r|"] {
        assert_eq!(line(text), format!("k\tn\n\"'{text}\"\t-1\n"));
    }
    for text in [
        "@ana",
        "--help",
        "-1",
        "+1(555)0100",
        "- a (b)",
        "f(x)",
        "a=b!",
        "'",
        "'tis",
        "'@ana",
        " =1",
    ] {
        assert_eq!(line(text), format!("k\tn\n{text}\t-1\n"));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_replaced_file_keeps_its_acl_and_gains_none_from_its_folder() {
    use rustix::fs::{XattrFlags, getxattr, setxattr};
    const ACCESS: &str = "system.posix_acl_access";
    // The kernel's form: a version, and then entries for the owner, one user, the group, the mask and all others.
    let acl_for = |user: u32| {
        let entries = [
            (1, 6, u32::MAX),
            (2, 6, user),
            (4, 0, u32::MAX),
            (16, 6, u32::MAX),
            (32, 0, u32::MAX),
        ];
        let words = entries
            .into_iter()
            .flat_map(|(tag, rights, id)| [tag | rights << 16, id]);
        Vec::from_iter([2].into_iter().chain(words).flat_map(u32::to_le_bytes))
    };
    let access_to = |path: &Path| {
        let mut acl = [0; 256];
        let acl = getxattr(path, ACCESS, &mut acl)
            .ok()
            .map(|length| acl[..length].to_vec());
        (acl, path.metadata().unwrap().permissions().mode() & 0o777)
    };
    let folder = TempDir::new().unwrap();
    let [plain, shared] = ["plain.csv", "shared.csv"].map(|name| folder.path().join(name));
    for path in [&plain, &shared] {
        fs::write(path, "old").unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o640)).unwrap();
    }
    setxattr(&shared, ACCESS, &acl_for(1001), XattrFlags::empty()).unwrap();
    setxattr(
        folder.path(),
        "system.posix_acl_default",
        &acl_for(1002),
        XattrFlags::empty(),
    )
    .unwrap();
    for (path, expected) in [
        (&plain, (None, 0o640)),
        (&shared, (Some(acl_for(1001)), 0o660)),
    ] {
        one_row(path).finish().unwrap();
        assert_eq!(access_to(path), expected);
    }
}

#[test]
fn compressed_output_reads_back() {
    for name in ["a.jsonl.gz", "a.csv.zst", "a.tsv.bz2"] {
        let file = input(name, "");
        one_row(&file.path(name)).finish().unwrap();
        assert!(!fs::read(file.path(name)).unwrap().starts_with(b"n"));
        assert_eq!(file.rows(), ["[1]"]);
    }
}

#[test]
fn a_file_is_replaced_only_when_it_is_whole_and_keeps_its_permissions_and_links() {
    let old = input("a.csv", "old");
    let (path, link) = (old.path("a.csv"), old.path("link.csv"));
    fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
    std::os::unix::fs::symlink("a.csv", &link).unwrap();
    let failed = [one_row(&link), one_row(&old.path("new.csv"))];
    assert!(failed.iter().all(Output::can_restart));
    drop(failed);
    assert_eq!(
        (
            fs::read_to_string(&path).unwrap().as_str(),
            old.path("").read_dir().unwrap().count()
        ),
        ("old", 2)
    );
    one_row(&link).finish().unwrap();
    assert_eq!(
        (
            fs::read_to_string(&path).unwrap().as_str(),
            old.path("").read_dir().unwrap().count()
        ),
        ("n\n1\n", 2)
    );
    assert!(link.is_symlink() && path.metadata().unwrap().permissions().mode() & 0o777 == 0o640);
}

#[test]
#[cfg(target_os = "linux")]
fn an_unfinished_file_has_no_name_for_a_killed_process_to_leave_behind() {
    let folder = TempDir::new().unwrap();
    let _output = one_row(&folder.path().join("a.csv"));
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn a_pipe_can_restart_until_it_has_been_written_to() {
    let (reader, writer) = std::io::pipe().unwrap();
    let path = format!("/dev/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&writer));
    assert!(
        start(
            path.as_ref(),
            &[("n", Type::Int)],
            &[],
            &OutputOptions::default()
        )
        .can_restart()
    );
    let output = one_row(path.as_ref());
    assert!(!output.can_restart());
    output.finish().unwrap();
    drop(writer);
    assert_eq!(std::io::read_to_string(reader).unwrap(), "n\n1\n");
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error_that_names_the_file() {
    let error = start(
        "/dev/full".as_ref(),
        &[("n", Type::Int)],
        &[],
        &OutputOptions::default(),
    )
    .finish()
    .unwrap_err();
    assert!(
        error
            .to_string()
            .starts_with("cannot write /dev/full: No space left"),
        "{error}"
    );
}

#[test]
fn compressed_output_of_any_number_of_blocks_is_one_stream() {
    // Three such rows are more than a block of each format.
    let text: String = (0..118_750)
        .flat_map(|at| [char::from(b'a' + (at % 23 + at / 1000 % 3) as u8); 4])
        .collect();
    let (folder, row) = (TempDir::new().unwrap(), [Value::text(&text[3..])]);
    for rows in [0, 1, 3] {
        let file = |name: &str| {
            let path = folder.path().join(name);
            start(
                &path,
                &[("s", Type::Text)],
                &vec![&row[..]; rows],
                &OutputOptions::default(),
            )
            .finish()
            .unwrap();
            fs::File::open(path).unwrap()
        };
        let first_streams: [Box<dyn std::io::Read>; 3] = [
            Box::new(flate2::read::GzDecoder::new(file("a.csv.gz"))),
            Box::new(bzip2::read::BzDecoder::new(file("a.csv.bz2"))),
            Box::new(
                zstd::Decoder::new(file("a.csv.zst"))
                    .unwrap()
                    .single_frame(),
            ),
        ];
        for stream in first_streams {
            assert!(
                std::io::read_to_string(stream).unwrap()
                    == format!("s\n{}", format!("{}\n", &text[3..]).repeat(rows))
            );
        }
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn guarded_text_reads_back_as_it_was(
        texts in prop::collection::vec(["'{0,2}[=+@\t\r'a-][a(|!'=]{0,4}", "'?[=-][a(!,\"\n\t]{0,5}"], 1..60),
        name in "a\\.[ct]sv",
        chunk_bytes in 1..200usize,
    ) {
        let file = input(&name, "").with("skip", "0");
        let values = Vec::from_iter(texts.iter().map(|row| row.each_ref().map(|text| Value::text(text))));
        let rows = Vec::from_iter(values.iter().map(|row| &row[..]));
        let columns = [("=a", Type::Text), ("'=b", Type::Text)];
        start(&file.path(&name), &columns, &rows, &OutputOptions::default()).finish().unwrap();
        prop_assert_eq!(file.try_read().unwrap().columns(), "=a text, '=b text");
        let expected = texts.iter().map(|row| serde_json::to_string(row).unwrap()).collect();
        prop_assert_eq!(read_every_way(file, chunk_bytes), Ok(expected));
    }
}
