//! The `template` stage.

use crate::scratch::Scratch;

fn templates(messages: &[&str]) -> Vec<String> {
    let scratch = Scratch::new();
    scratch.write("a.txt", messages.join("\n"));
    let out = scratch
        .query("run a.txt -f jsonl", "template t = line select t")
        .silent();
    out.lines()
        .map(|row| {
            serde_json::from_str::<serde_json::Value>(row).unwrap()["t"]
                .as_str()
                .unwrap()
                .to_owned()
        })
        .collect()
}

#[test]
fn values_are_known_by_their_looks() {
    let pairs = [
        ("took 35 ms for /srv/a.db", "took <*> for <*>"),
        (
            "peer=[192.0.2.1:80], id=0x1f;  ok",
            "peer=[<*>], id=<*>; ok",
        ),
        ("dropping blk_1 blk_2 blk_3, sorry", "dropping <*>, sorry"),
        (
            "get https://example.org/?a=b by ann@example.org",
            "get <*> by <*>",
        ),
        (
            "link aa:0b:cc:dd:ee:ff up since Mon Mar 2 10:00:00 2026",
            "link <*> up since <*>",
        ),
        (
            "[client 192.0.2.1:80] E0128: sent \"GET /a HTTP/1.1\", done",
            "[client <*>]: sent \"GET <*>\", done",
        ),
        ("read 12 (1.5 KB) in 3 (4 tries)", "read <*> in (<*> tries)"),
        (
            "log4j threw java.io.IOException",
            "log4j threw java.io.IOException",
        ),
    ];
    assert_eq!(
        templates(&pairs.map(|(message, _)| message)),
        pairs.map(|(_, template)| template)
    );
}

#[test]
fn words_are_values_where_many_take_one_place() {
    let logins =
        ["ana", "bo", "cy", "dee"].map(|user| format!("user {user} joined the team {user}x today"));
    assert_eq!(
        templates(&logins.each_ref().map(String::as_str)),
        ["user <*> joined the team <*> today"; 4]
    );
    assert_eq!(
        templates(&["unknown user ana here", "unknown user u17 here"]),
        ["unknown user <*> here"; 2]
    );
    let events = [
        "the job started",
        "the job stopped",
        "the job paused",
        "the job resumed",
        "disk is up",
        "disk is down",
    ];
    assert_eq!(templates(&events), events);
}

#[test]
fn all_rows_pass_in_their_order_with_the_first_line_of_their_text() {
    let scratch = Scratch::new();
    scratch.write("a.csv", "n,m\n1,\"failed 7\n  at x\"\n2,\n3,failed 8\n");
    let out = scratch
        .query("run a.csv", "sort by n desc template m = m")
        .silent();
    assert_eq!(out, "n,m\n3,failed <*>\n2,\n1,failed <*>\n");
    scratch
        .query("run a.csv", "template t = n")
        .said(2, &["`template` needs text"]);
}

#[test]
fn distinct_messages_are_their_own_templates_and_need_no_large_join() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut text = String::new();
    for _ in 0..5000 {
        for end in [' ', ' ', ' ', '\n'] {
            text.extend((0..60).map(|_| random.char('g'..='z')));
            text.push(end);
        }
    }
    let scratch = Scratch::new();
    scratch.write("a.txt", text);
    let query = "template t = line where t == line count";
    let ended = scratch.query("run a.txt --memory 16M --profile p.json", query);
    assert_eq!(ended.silent(), "count\n5000\n");
    // Three jobs learn the templates, and a fourth looks them up. A join that shuffles would be a fifth.
    let profile: serde_json::Value = serde_json::from_str(&scratch.read("p.json")).unwrap();
    assert_eq!(profile["jobs"].as_array().unwrap().len(), 4);
}

#[test]
fn order_threads_and_memory_change_nothing() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut name = || {
        (0..7)
            .map(|_| {
                random
                    .choice(b"ghjklmpqrvwxz")
                    .map(|it| char::from(*it))
                    .unwrap()
            })
            .collect::<String>()
    };
    let mut lines: Vec<_> = (0..9000)
        .map(|n| {
            format!(
                "{} for user {} now\n",
                ["access denied", "new session"][n % 2],
                name()
            )
        })
        .collect();
    let scratch = Scratch::new();
    for options in ["", "--memory 1M --threads 3", "--reducers 5 --no-combine"] {
        random.shuffle(&mut lines);
        scratch.write("a.txt", lines.concat());
        let out = scratch
            .query(
                &format!("run a.txt {options}"),
                "template t = line count by t",
            )
            .silent();
        assert_eq!(
            out,
            "t,count\naccess denied for user <*> now,4500\nnew session for user <*> now,4500\n"
        );
    }
}
