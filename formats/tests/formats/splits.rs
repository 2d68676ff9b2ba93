//! Splits, read apart, give the rows and the line numbers of one pass.

use crate::reading::{Input, gzip, input};
use mrql_formats::splits;
use mrql_formats::*;
use mrql_values::*;
use std::io;
use std::sync::Arc;

/// Serves `disk://` from the local file system.
#[derive(Debug)]
struct Disk;

impl RemoteFileSystem for Disk {}

/// It knows of no folders.
impl FileSystem for Disk {
    fn list(&self, prefixes: &[String]) -> io::Result<Vec<Listing>> {
        Ok(vec![Listing::default(); prefixes.len()])
    }

    fn are_folders(&self, names: &[String]) -> io::Result<Vec<bool>> {
        Ok(vec![false; names.len()])
    }

    fn file(&self, url: &str) -> io::Result<StoredFile> {
        Ok(StoredFile::new(self.read_all(url)?.len() as u64, 0))
    }

    fn read_all(&self, url: &str) -> io::Result<Vec<u8>> {
        std::fs::read(&url["disk://".len()..])
    }
}

impl Remote for Disk {
    fn read(&self, url: &str, offset: u64, length: usize) -> io::Result<Vec<u8>> {
        Ok(std::fs::read(&url["disk://".len()..])?
            .into_iter()
            .skip(offset as usize)
            .take(length)
            .collect())
    }
}

/// How many splits there are, the values of the int column `n`, and the lines of the bad rows.
pub fn read(input: &Input, bytes: u64, cuts: Cuts) -> Result<(usize, Vec<i64>, Vec<u64>), Error> {
    let remote: Arc<dyn Remote> = Arc::new(Disk);
    let paths = input
        .declaration
        .paths
        .iter()
        .map(|path| format!("disk://{}", path.display()).into())
        .collect();
    let settings = Settings {
        remote: Some(Arc::new(Disk)),
        reading: mrql_formats::ReadOptions {
            bad_rows: Some(BadRows::Skip),
            ..Default::default()
        },
        ..Settings::default()
    };
    let source = Source::open(
        &Declaration {
            paths,
            ..input.declaration.clone()
        },
        &settings,
    )?;
    let scan = source
        .scan(vec![Field::new("n", Type::Int)], Extent::Named)
        .with_chunk_bytes(9);
    let (whole, splits, mut values, mut lines) = (
        source.start(&scan)?,
        splits(&scan, bytes, cuts)?,
        Vec::new(),
        0,
    );
    for split in &splits {
        let (pass, arena) = (split.start(&remote), Arena::new());
        let mut reader = pass.reader();
        while reader.next_chunk()?.is_some() {
            while let Some(batch) = reader.next_batch(&arena)? {
                values.extend(batch.columns()[0].iter().map(|value| value.as_int()));
            }
        }
        let (account, before) = (
            pass.split_stats(None)?,
            if split.continues() { lines } else { 0 },
        );
        lines = before + account.lines;
        whole.absorb(split, account, before);
    }
    Ok((
        splits.len(),
        values,
        whole
            .finish(None)?
            .first_bad
            .iter()
            .map(|bad| bad.place.line)
            .collect(),
    ))
}

#[test]
fn a_file_may_be_cut_at_any_byte() {
    let table = input(
        "a.csv",
        "\u{feff}n,s\r\n1,a\r\nn,s\r\n2,\"b,c\"\r\nbad\r\n3,dddddddddddddddddddddd\r\n4,e",
    );
    let log = input(
        "a.jsonl",
        "{\"n\":1}\n{\"n\":2}\n\n{\"n\":3}\nbad\n{\"n\":4}\n",
    );
    for (input, bytes) in [table, log]
        .iter()
        .flat_map(|input| (1..30).map(move |bytes| (input, bytes)))
    {
        let (splits, values, bad) = read(input, bytes, Cuts::WithinFiles).unwrap();
        assert_eq!(
            (splits > 1, values, bad),
            (true, vec![1, 2, 3, 4], vec![5]),
            "{bytes}"
        );
    }
}

#[test]
fn a_cut_inside_quotes_is_found_out() {
    let table = input("a.csv", "n,s\n1,\"a\n7,b\n8,c\n\"\n2,d\n");
    for bytes in 1..30 {
        match read(&table, bytes, Cuts::WithinFiles) {
            Err(Error::Straddles) => assert!(bytes < 23),
            read => assert_eq!(read.unwrap().1, [1, 2], "{bytes}"),
        }
    }
    assert_eq!(
        read(&table, 4, Cuts::BetweenFiles).unwrap(),
        (1, vec![1, 2], vec![])
    );
}

#[test]
fn a_cut_after_what_may_be_the_end_of_a_table_is_found_out() {
    let table = input("a.csv", "s,n\na,1\n\nb,2\nTotal,3\n\nThe end\nof it\n");
    let mut whole = 0;
    for bytes in 1..40 {
        match read(&table, bytes, Cuts::WithinFiles) {
            Err(Error::Straddles) => {}
            read => {
                let (_, values, bad) = read.unwrap();
                assert_eq!((values, bad), (vec![1, 2], vec![]), "{bytes}");
                whole += 1;
            }
        }
    }
    assert!(whole > 0);
}

#[test]
fn archives_stay_whole_and_small_files_share_a_split() {
    let files = input("a.csv.gz", gzip("n\n1\n2\n")).and("b.csv.gz", gzip("n\n3\n"));
    assert_eq!(
        read(&files, 4, Cuts::WithinFiles).unwrap(),
        (2, vec![1, 2, 3], vec![])
    );
    assert_eq!(
        read(&files, 1 << 20, Cuts::WithinFiles).unwrap(),
        (1, vec![1, 2, 3], vec![])
    );
}

#[test]
fn each_row_group_is_in_one_split() {
    let file = input("a.parquet", "");
    let schema =
        ::parquet::schema::parser::parse_message_type("message m { required int64 n; }").unwrap();
    let out = std::fs::File::create(file.path("a.parquet")).unwrap();
    let mut writer =
        ::parquet::file::writer::SerializedFileWriter::new(out, schema.into(), Arc::default())
            .unwrap();
    for n in 0..7 {
        let mut group = writer.next_row_group().unwrap();
        let mut column = group.next_column().unwrap().unwrap();
        column
            .typed::<::parquet::data_type::Int64Type>()
            .write_batch(&[n], None, None)
            .unwrap();
        column.close().unwrap();
        group.close().unwrap();
    }
    writer.close().unwrap();
    for bytes in [50, 300, 700] {
        let (splits, values, _) = read(&file, bytes, Cuts::WithinFiles).unwrap();
        assert_eq!((splits > 1, values), (true, (0..7).collect()));
    }
}

#[test]
fn a_log_is_cut_unless_its_records_depend_on_earlier_lines() {
    for (start, record, is_cut) in [
        ("srcaddr n\n", "10.0.0.4 §\n", true),
        ("", "type=A msg=audit(1772445600.120:1): n=§\n", true),
        ("", "CEF:0|a|b|1|2|c|3|n=§\n", true),
        ("#fields\tn\n#types\tcount\n", "§\n", false),
        ("", "__CURSOR=s\nn=§\n\n", false),
        (
            "",
            "# User@Host: a[a] @ b []\n# Query_time: 1  n: §\nselect 1;\n",
            false,
        ),
    ] {
        let records = ["1", "2", "3"].map(|digit| record.replace('§', digit));
        let log = input("a.log", start.to_owned() + &records.concat());
        let (count, values, bad_lines) = read(&log, 7, Cuts::WithinFiles).unwrap();
        assert_eq!(
            (count > 1, values, bad_lines),
            (is_cut, vec![1, 2, 3], vec![]),
            "{record}"
        );
    }
}
