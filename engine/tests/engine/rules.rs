//! Each rule, as the plan before and after it.

use crate::harness::Folder;
use mrql_compiler::estimate::Estimator;
use mrql_compiler::rules::{Placement, RULES, RuleContext};
use mrql_compiler::{Library, check, plan, syntax};
use mrql_engine::Query;

const SOURCES: &str = r#"source sales = csv("sales.csv") source shops = csv("shops.csv") source events = jsonl("events.jsonl")"#;

/// The plan of `query` with every rule but `rule`, and with them all.
fn before_and_after(rule: &str, query: &str) -> String {
    let folder = Folder::with(&[
        ("sales.csv", "shop,item,price,day\n1,tea,2.5,2024-03-02\n"),
        ("bills.csv", "due,fee\n$5,1\nfree,2\n$7,3\n"),
        ("shops.csv", "shop,city,size\n1,Oslo,40\n"),
        (
            "events.jsonl",
            r#"{"level": "info", "user": {"id": 1, "name": "a"}}"#,
        ),
    ]);
    let (request, library) = (
        folder.request(&format!("{SOURCES}\n{query}")),
        Library::default(),
    );
    let opened = Query::new(request.clone()).unwrap();
    let (tuning, schemas) = (&request.tuning, opened.schemas());
    let tree = syntax::parse(&request.script.text).unwrap();
    let [before, after] = [rule, ""].map(|left_out| {
        let mut program = check::check(&tree, &request.script, &library, schemas)
            .unwrap()
            .program;
        let estimator = Estimator::new(schemas, &library, Default::default(), &|_, _| {
            Default::default()
        });
        let context = RuleContext {
            library: &library,
            schemas,
            tuning,
            placement: Placement::Local,
            estimator: &estimator,
            mispredicted: &[],
        };
        RULES
            .iter()
            .filter(|(name, _)| *name != left_out)
            .for_each(|(_, rule)| rule(&mut program, &context));
        plan::cut(program, &context).to_string()
    });
    assert_ne!(before, after);
    format!("{query}\n\nwithout {rule}:\n{before}\nwith it:\n{after}")
}

macro_rules! snapshots {
    ($($test:ident: $rule:literal $query:literal)*) => {$(
        #[test]
        fn $test() {
            insta::assert_snapshot!(before_and_after($rule, $query));
        }
    )*};
}

snapshots! {
    meanings_come_from_the_reader: "read_meanings" r#"from csv("bills.csv") where fee > 1 select due, half = try(due / 2)"#
    constants_are_folded: "fold_constants"
        "from sales where price > 2 * 3 and 1 < 2 select tax = price * (if true then 0.25 else 0.1)"
    fields_are_read_directly: "read_fields"
        "from events count by user.id"
    filters_pass_joins_and_lets: "push_filters"
        "let totals = group sales by shop aggregate total = sum(price)\nfrom totals join shops on shop where shop > 3 and city == 'Oslo'"
    an_unused_secondary_order_is_dropped: "drop_secondary_order"
        "group sales by shop order by day aggregate sum(price)"
    only_used_columns_pass_joins_and_lets: "prune_columns"
        "let all = from sales derive tax = price / 4 join shops on shop\nfrom all distinct city"
    a_small_side_is_looked_up: "choose_joins"
        "from sales left join shops on shop select item, city"
    an_or_over_both_sides_filters_each: "imply_filters"
        "from sales join shops on shop where (item == 'tea' and size > 9) or (item == 'jam' and size > 5) count"
    cheap_conditions_come_first: "order_filters"
        "from sales where matches(item, 't.a') and contains(item, 'e') and price > 1 count"
    a_search_in_lower_case_copies_no_text: "fuse_calls"
        "from sales where contains(lower(item), 'tea') count"
    fields_of_one_json_text_are_found_in_one_pass: "gather_json_paths"
        "from sales derive p = parse_json(item) select a = p.size, b = p.colour, whole = p"
    a_conversion_to_the_same_type_is_dropped: "drop_idle_conversions"
        "from sales select a = int(shop), b = text(shop)"
    a_window_of_whole_groups_needs_no_order: "drop_unseen_order"
        "from sales group by shop, item window total = sum(price) count by total"
    a_limit_stops_reading: "drop_sorts"
        "from sales where price > 1 limit 10"
    a_sorted_limit_is_a_heap_in_the_map: "drop_sorts"
        "from sales sort by price desc limit 10"
    columns_are_derived_after_filters: "delay_derives"
        "from sales derive loud = upper(item), size = length(item) where size > 3 select loud"
    a_repeated_call_is_made_once: "share_subexpressions"
        "from sales where lower(item) != 'tea' select a = length(lower(item)), b = left(lower(item), 1)"
    several_results_share_a_scan: "prune_columns"
        "from sales count by shop into 'shops.out.csv'\nfrom sales aggregate max(price)"
}
