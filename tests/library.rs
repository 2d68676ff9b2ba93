//! The `mrql` crate, as another program uses it.

use mrql::{Query, Rows, Type, Value};
use std::fs;
use std::path::PathBuf;
use tempfile::TempDir;

fn file(name: &str, content: &str) -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    fs::write(&path, content).unwrap();
    (folder, path)
}

fn all(rows: Rows) -> Vec<Vec<Value>> {
    rows.collect::<Result<_, _>>().unwrap()
}

#[test]
fn values_of_every_type_come_back() {
    let (_folder, path) = file(
        "in.jsonl",
        r#"{"at": "1970-01-02T00:00:01Z", "tags": [1.5, null], "user": {"ok": true}}"#,
    );
    let query = Query::new("select at, date(at), gap = 2s, tags, user, user.ok, hour(at)").unwrap();
    let expected = [
        Value::Time(86_401_000_000),
        Value::Date(1),
        Value::Duration(2_000_000),
        Value::List(vec![Value::Float(1.5), Value::Null]),
        Value::Json(r#"{"ok": true}"#.to_owned()),
        Value::Bool(true),
        Value::Int(2),
    ];
    assert_eq!(
        all(query.file(path).timezone("+02:00").run().unwrap()),
        [expected]
    );
}

#[test]
fn decimals_and_nanoseconds_come_back_where_the_input_has_them() {
    let (_folder, path) = file(
        "in.csv",
        "price,long,at\n0.1,0.123456789012345678,1970-01-01T00:00:00.0000015Z\n",
    );
    let query = Query::new("select price * 3, long, at, at - 500ns, at - bin(at, 1s)").unwrap();
    let expected = [
        Value::Float(0.3),
        Value::Decimal {
            units: 123_456_789_012_345_678,
            places: 18,
        },
        Value::NanoTime(1500),
        Value::Time(1),
        Value::NanoDuration(1500),
    ];
    assert_eq!(all(query.file(path).run().unwrap()), [expected]);
}

#[test]
fn a_result_larger_than_the_budget_comes_back_in_order() {
    let (_folder, path) = file(
        "in.txt",
        &(0..20_000)
            .map(|number| format!("{number}\n"))
            .collect::<String>(),
    );
    let query =
        Query::new("source s = lines('unused.txt') from s select n = int(line) sort by n desc")
            .unwrap();
    let rows = query
        .input("s", path)
        .threads(3)
        .memory(1 << 20)
        .run()
        .unwrap();
    assert!(
        all(rows)
            .into_iter()
            .eq((0..20_000).rev().map(|number| vec![Value::Int(number)]))
    );
}

#[test]
fn skipped_lines_are_counted_and_named() {
    let (_folder, path) = file("in.jsonl", "{\"a\": 1}\n{\"a\":\n{\"a\": 2}\n");
    let rows = Query::new("count").unwrap().file(path).run().unwrap();
    assert!(
        rows.bad_rows() == 1 && rows.warnings()[0].contains("in.jsonl:2"),
        "{:?}",
        rows.warnings()
    );
}

#[test]
fn a_function_that_fails_or_breaks_its_promise_fails_the_run() {
    let (_folder, path) = file("in.txt", "a\n");
    for (result, words) in [
        (Err("out of ink".to_owned()), "out of ink"),
        (Ok(Value::Bool(true)), "promised int"),
    ] {
        let query = Query::new("select f(line)").unwrap().function(
            "f",
            &[Type::Text],
            Type::Int,
            move |_| result.clone(),
        );
        let error = query.file(&path).run().unwrap_err();
        assert!(
            error.to_string().contains(words) && !error.is_in_query(),
            "{error}"
        );
    }
}

#[test]
fn into_writes_a_file_but_never_over_an_input() {
    let (folder, path) = file("in.csv", "a\n1\n1\n");
    let query = Query::new("param to = '' count by a into $to")
        .unwrap()
        .file(&path)
        .history(folder.path().join("past"));
    assert!(
        query
            .clone()
            .parameter("to", path.display())
            .run()
            .unwrap_err()
            .is_in_query()
    );
    let query = query.parameter("to", folder.path().join("out.csv").display());
    assert!(query.explain().unwrap().contains("job 1"));
    assert!(all(query.run().unwrap()).is_empty());
    assert_eq!(
        fs::read_to_string(folder.path().join("out.csv")).unwrap(),
        "a,count\n1,2\n"
    );
    assert!(
        folder
            .path()
            .join("past")
            .read_dir()
            .unwrap()
            .next()
            .is_some()
    );
}

#[test]
fn batches_are_a_result_and_an_input_that_can_be_read_twice() {
    let (_folder, path) = file(
        "in.log",
        "192.0.2.1 - - [17/May/2015:10:05:03 +0000] \"GET /a HTTP/1.1\" 200 12\nbad\n",
    );
    let batches = Query::new("from weblog() select path, bytes")
        .unwrap()
        .file(path)
        .run_to_batches()
        .unwrap();
    assert!(batches.bad_rows() == 1 && batches.warnings()[0].starts_with("skipped"));
    let twice = Query::new("from t union t group by path aggregate sum(bytes)")
        .unwrap()
        .input_batches("t", &batches);
    for _ in 0..2 {
        assert_eq!(
            all(twice.run().unwrap()),
            [[Value::Text("/a".to_owned()), Value::Int(24)]]
        );
    }
}

#[test]
fn a_name_that_says_no_format_that_the_library_writes_is_refused() {
    let (folder, path) = file("in.csv", "n\n1\n");
    for name in ["out.orc", "out.html.gz"] {
        let query = Query::new(&format!("count into {:?}", folder.path().join(name))).unwrap();
        let error = query.file(&path).run().unwrap_err();
        assert!(
            error.is_in_query() && error.to_string().contains(name),
            "{error}"
        );
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[test]
fn into_writes_a_page() {
    let (folder, path) = file("in.csv", "city\nOslo\n");
    let page = folder.path().join("out.html");
    let query = Query::new(&format!("count by city into {page:?}")).unwrap();
    assert_eq!(query.file(&path).run().unwrap().count(), 0);
    let page = std::fs::read_to_string(page).unwrap();
    assert!(page.starts_with("<!DOCTYPE html>") && page.contains("Oslo"));
}

#[test]
fn formulas_are_guarded_unless_the_query_is_verbatim() {
    let (folder, path) = file("in.txt", "=1\n");
    let out = folder.path().join("out.csv");
    let write = Query::new(&format!("select line into {out:?}"))
        .unwrap()
        .file(path);
    let read = Query::new("select line").unwrap().file(&out);
    assert!(write.run().unwrap().warnings()[0].contains("out.csv has a '"));
    assert_eq!(all(read.run().unwrap()), [[Value::Text("=1".into())]]);
    assert_eq!(
        all(read.verbatim().run().unwrap()),
        [[Value::Text("'=1".into())]]
    );
    assert!(write.verbatim().run().unwrap().warnings().is_empty());
    assert_eq!(fs::read_to_string(out).unwrap(), "line\n=1\n");
}
