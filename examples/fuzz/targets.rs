//! What is done with an input, and the sound inputs to start from.

use fastrand::Rng;
use mrql_compiler::Request;
use mrql_engine::Query;
use mrql_formats::{BadRows, Declaration, Error, Extent, Field, Format, Settings, Source};
use mrql_values::{Arena, Level};
use std::path::{Path, PathBuf};

fn queries() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("queries")
}

pub fn seeds(target: &str) -> Option<Vec<Vec<u8>>> {
    let head = |file: &str| {
        let text = std::fs::read_to_string(queries().join("data").join(file)).expect("the sample data");
        text.split_inclusive('\n').take(8).collect::<String>()
    };
    let texts: Vec<String> = match target {
        "query" => queries().read_dir().ok()?.filter_map(|entry| std::fs::read_to_string(entry.ok()?.path()).ok()).collect(),
        "weblog" => vec![
            head("access.log"),
            "a.example:443 2001:db8::1 - me [02/Mar/2026:10:00:00 -0730] \"GET /a?b=\\\"c HTTP/2\" 304 - \"-\" \"x\" 0.25 \"y\"\n".repeat(3),
        ],
        "csv" => vec![
            head("orders.csv"),
            "Title\r\n\r\na;b;c;d\r\n1,5;\"x;\"\"y\"\"\r\nz\";02.03.2024;true\r\n-2;;2024-03-02 10:00:00;NA\r\n".into(),
        ],
        "jsonl" => vec![head("events.jsonl"), "{\"a\":[1,2.5e3,{\"b\":null}],\"c\":\"\\u00e9\\n\",\"d\":{\"e\":true}}\n".repeat(6)],
        "json" => vec![format!("[{}]", head("events.jsonl").trim_end().replace('\n', ",\n"))],
        "logfmt" => vec!["at=2026-03-02T10:00:00Z level=info msg=\"a \\\"b\\\"\" took=12ms n=3 cached empty=\n".repeat(5)],
        "syslog" => vec![head("auth.log"), "<34>1 2026-03-02T10:00:00.5+01:00 host app 12 ID4 [a@1 b=\"c\\]\"] text\n".repeat(3)],
        _ => return None,
    };
    Some(texts.into_iter().map(String::into_bytes).collect())
}

/// The kind of answer that `input` gets.
pub fn try_input(target: &str, input: &[u8], folder: &Path, rng: &mut Rng) -> String {
    let words = |message: String| {
        message.split(' ').filter(|word| word.bytes().all(|byte| byte.is_ascii_lowercase())).collect()
    };
    if target == "query" {
        let text = String::from_utf8_lossy(input).into_owned();
        // A damaged path must not lead out of the sample data, nor to standard input.
        let request = Request { text, folder: folder.to_owned(), files: vec![sample_of(input)], ..Request::default() };
        if request.text.matches("source").count() > 1 || request.text.matches("from").count() > 1 {
            return mrql_compiler::syntax::parse(&request.text)
                .map_or_else(|mistake| words(mistake.message), |_| String::new());
        }
        let compiled = Query::new(request).and_then(|query| query.clif().map(|_| query.plan().to_string()));
        assert!(!matches!(compiled, Err(mrql_compiler::Error::Codegen(_))), "{compiled:?}");
        return words(compiled.unwrap_or_else(|error| error.to_string()));
    }
    let path = folder.join("input");
    std::fs::write(&path, input).expect("a temporary file");
    let declaration = Declaration { paths: vec![path], format: Format::named(target), options: Vec::new() };
    let level = [Level::Best, Level::Middle, Level::Baseline, Level::Portable][rng.usize(..4)];
    let [plain, quick] = [(None, 1 << 16), (Some(level), 16 << rng.u8(..10))]
        .map(|(level, chunk_bytes)| read(&declaration, level, chunk_bytes).map_err(|error| error.to_string()));
    assert_eq!(plain, quick, "{level:?}");
    plain.map_or_else(words, |(kinds, _)| kinds)
}

fn sample_of(query: &[u8]) -> PathBuf {
    let names = ["events.jsonl", "auth.log", "notes.txt", "orders.csv"];
    let named = names.into_iter().find(|name| query.windows(name.len()).any(|window| window == name.as_bytes()));
    queries().join("data").join(named.unwrap_or("access.log"))
}

/// The types and the count of bad rows, and all rows.
fn read(declaration: &Declaration, level: Option<Level>, chunk_bytes: usize) -> Result<(String, Vec<String>), Error> {
    let mut source = Source::open(declaration, &Settings { bad_rows: Some(BadRows::Skip), ..Settings::default() })?;
    'attempt: loop {
        let columns = source.schema().columns.iter().filter(|column| column.computed.is_none());
        let fields: Vec<Field> = columns.map(|column| Field::new(&column.name, column.ty.clone())).collect();
        let types: String = fields.iter().map(|field| field.ty.to_string()).collect();
        let pass =
            source.start(&source.scan(fields, Extent::WholeRow).with_level(level).with_chunk_bytes(chunk_bytes))?;
        let (mut reader, arena, mut rows) = (pass.reader(), Arena::new(), Vec::new());
        while reader.next_chunk()?.is_some() {
            loop {
                match reader.next_batch(&arena) {
                    Ok(Some(batch)) => {
                        rows.extend((0..batch.rows()).map(|at| format!("{:?}", Vec::from_iter(batch.row(at)))))
                    }
                    Ok(None) => break,
                    Err(Error::Widen(widening)) => {
                        source.widen(&widening)?;
                        continue 'attempt;
                    }
                    Err(error) => return Err(error),
                }
            }
        }
        drop(reader);
        return Ok((format!("{types} {}", pass.finish(None)?.bad_rows), rows));
    }
}
