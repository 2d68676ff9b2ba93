//! Every query in `queries/` runs as it is, and keeps its plan and its result.

use std::path::Path;
use std::process::Command;

/// A longer result is held by its ends and its length.
const SHOWN_ROWS: usize = 40;

fn mrql(command: &str, query: &Path, options: &str) -> String {
    let mut mrql = Command::new(env!("CARGO_BIN_EXE_mrql"));
    mrql.arg(command).arg(query).arg("--no-history").args(options.split_whitespace()).env_remove("MRQL_GEOIP");
    let output = mrql.output().unwrap();
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{query:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

fn shortened(result: &str) -> String {
    let lines: Vec<&str> = result.lines().collect();
    let Some(left_out) = lines.len().checked_sub(SHOWN_ROWS + 1) else { return result.to_owned() };
    let (head, tail) = (&lines[..SHOWN_ROWS / 2], &lines[SHOWN_ROWS / 2 + left_out..]);
    format!("{}\n({left_out} more rows)\n{}", head.join("\n"), tail.join("\n"))
}

#[test]
fn each_query_has_its_plan_and_its_result() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("queries");
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let queries: Vec<_> = paths.filter(|path| path.extension().is_some_and(|extension| extension == "mr")).collect();
    assert!(queries.len() >= 15);
    for query in queries {
        let (text, result) = (std::fs::read_to_string(&query).unwrap(), mrql("run", &query, ""));
        assert_eq!(result, mrql("run", &query, "--reducers 9 --no-combine"), "{query:?}");
        let name = query.file_stem().unwrap().to_str().unwrap();
        insta::assert_snapshot!(name, format!("{text}\n{}\n{}", mrql("explain", &query, ""), shortened(&result)));
    }
}
