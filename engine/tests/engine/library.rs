//! Every example in the table of functions, as a whole query.

use crate::harness::{Folder, run, to_json};
use mrql_stdlib::{Category, functions};

#[test]
fn each_example_gives_what_the_manual_says() {
    let folder = Folder::with(&[("one.csv", "one\n1\n")]);
    for function in functions().iter().filter(|function| !function.is_hidden()) {
        assert!(!function.examples().is_empty(), "{function:?}");
        for example in function.examples() {
            let is_stages = matches!(function.kind(), Category::Aggregate | Category::Window);
            let (stages, wanted) = match is_stages {
                true => (example.query.to_owned(), example.result.to_owned()),
                false => (
                    format!("select y = {}", example.query),
                    format!("[{}]", example.result),
                ),
            };
            let ran = run(folder.request(&format!("from 'one.csv' {stages}")));
            if ["city", "asn", "network", "latitude", "longitude"].contains(&function.name()) {
                assert!(ran.is_err_and(|error| error.to_string().contains("has no database")));
                continue;
            }
            let ran = ran.unwrap_or_else(|error| panic!("{stages}: {error}"));
            let got = to_json(
                ran.rows()
                    .iter()
                    .map(|row| row.last().unwrap().clone())
                    .collect(),
            );
            let parse = |text: &str| serde_json::from_str::<serde_json::Value>(text).unwrap();
            assert_eq!(parse(&got), parse(&wanted), "{stages}");
        }
    }
}
