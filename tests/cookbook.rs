//! Every query in `queries/` runs as it is, and keeps its plan and its result.

use std::path::Path;
use std::process::Command;

/// A longer result is held by its ends and its length.
const SHOWN_ROWS: usize = 40;

fn mrql(command: &str, query: &Path, options: &str) -> String {
    let mut mrql = Command::new(env!("CARGO_BIN_EXE_mrql"));
    mrql.arg(command)
        .arg(query)
        .arg("--no-history")
        .args(options.split_whitespace())
        .env_remove("MRQL_GEOIP");
    let output = mrql.output().unwrap();
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{query:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

/// The result of a query, or the titles and tables of its page if it has several.
fn result(query: &Path, text: &str, options: &str) -> String {
    if !text.contains("\n## ") {
        return mrql("run", query, options);
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("page.html");
    mrql("run", query, &format!("{options} -o {}", path.display()));
    let page = std::fs::read_to_string(path).unwrap();
    let section = |section: &str| {
        let (heading, rest) = section.split_once("</h2>").unwrap();
        let start = rest.find("<table").or(rest.find("<dl")).unwrap();
        let cells = rest[start..rest.find("</section>").unwrap()]
            .replace("</td>", "|")
            .replace("</th>", "|")
            .replace("</dt>", "|")
            .replace("</dd>", "\n")
            .replace("</tr>", "\n");
        let rows: String = cells
            .split('<')
            .filter_map(|tag| Some(tag.split_once('>')?.1))
            .collect();
        format!("{heading}\n{}\n", shortened(&rows))
    };
    page.split("<h2>").skip(1).map(section).collect()
}

fn shortened(result: &str) -> String {
    let lines: Vec<&str> = result.lines().collect();
    let Some(left_out) = lines.len().checked_sub(SHOWN_ROWS + 1) else {
        return result.to_owned();
    };
    let (head, tail) = (
        &lines[..SHOWN_ROWS / 2],
        &lines[SHOWN_ROWS / 2 + left_out..],
    );
    format!(
        "{}\n({left_out} more rows)\n{}",
        head.join("\n"),
        tail.join("\n")
    )
}

#[test]
fn each_query_has_its_plan_and_its_result() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("queries");
    let paths = folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let queries: Vec<_> = paths
        .filter(|path| path.extension().is_some_and(|extension| extension == "mr"))
        .collect();
    assert!(queries.len() >= 15);
    for query in queries {
        let text = std::fs::read_to_string(&query).unwrap();
        let [result, split] =
            ["", "--reducers 9 --no-combine"].map(|options| result(&query, &text, options));
        assert_eq!(result, split, "{query:?}");
        let result = if text.contains("\n## ") {
            result
        } else {
            shortened(&result)
        };
        let name = query.file_stem().unwrap().to_str().unwrap();
        insta::assert_snapshot!(
            name,
            format!("{text}\n{}\n{result}", mrql("explain", &query, ""))
        );
    }
}
