//! `country` and its kin on MaxMind DB files that the tests write.

mod mmdb;

use mmdb::{Link, map, string};
use mrql_stdlib::{Argument, Environment, EnvironmentError, EnvironmentSpec, Kernel, lookup};
use mrql_values::{Arena, Batch, Kind, Type, Value};
use std::net::Ipv4Addr;

/// Each is stored in another layout.
const COUNTRIES: [&str; 3] = ["GB", "SE", "Peru"];

/// A database of [`COUNTRIES`] whose data start with `padding` unused bytes.
fn database(nodes: &[[Link; 2]], record_bits: u8, ip_version: u8, padding: usize) -> Vec<u8> {
    let [first, second, third] = COUNTRIES.map(string);
    let data = [
        map("country", map("iso_code", first)),
        map("country_code", second),
        map("country", third),
    ];
    mmdb::database(&data, nodes, record_bits, ip_version, padding)
}

fn open(name: &str, bytes: &[u8]) -> Result<Kernel, EnvironmentError> {
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    std::fs::write(&path, bytes).unwrap();
    let environment = Environment::new(&EnvironmentSpec {
        geoip: vec![path.clone()],
        ..Default::default()
    });
    let kernel = lookup("country").unwrap().kernel(
        &[Argument::varying(Type::Text)],
        &Type::Text,
        &environment?,
    );
    // A database that is in use no longer depends on its file.
    std::fs::write(&path, "").unwrap();
    std::fs::remove_file(path).unwrap();
    Ok(kernel.unwrap())
}

#[test]
fn another_kind_of_file_is_refused() {
    assert!(matches!(
        open("other.mmdb", b"not a database"),
        Err(EnvironmentError::BadDatabase { .. })
    ));
}

#[test]
fn a_database_is_read_in_each_layout() {
    let nodes = [
        [Link::Node(1), Link::Record(2)],
        [Link::Record(0), Link::Record(1)],
    ];
    let (mut kernel, arena) = (
        open("layouts.mmdb", &database(&nodes, 24, 4, 0)).unwrap(),
        Arena::new(),
    );
    let mut country = |ip: &str| {
        kernel
            .call(&[Value::text(arena.alloc_str(ip))], &arena)
            .unwrap()
    };
    // More addresses than the cache holds, so that they replace each other there.
    for index in (0..20_000).chain(0..20_000) {
        let expected = ["GB", "SE", "Peru", "Peru"][index % 256 / 64];
        assert_eq!(
            country(&format!("{}.1.{}.1", index % 256, index / 256)),
            Value::text(expected)
        );
    }
    let others = ["::ffff:64.0.0.1", "2001:db8::1", "no address"].map(country);
    assert_eq!(others, [Value::text("SE"), Value::NULL, Value::NULL]);
}

#[test]
fn coordinates_are_read_in_each_layout() {
    let double = |degrees: f64| [&[0x68], &degrees.to_be_bytes()[..]].concat();
    let float = |degrees: f32| [&[0x04, 0x08], &degrees.to_be_bytes()[..]].concat();
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("coordinates.mmdb");
    for name in ["latitude", "longitude"] {
        for (record, expected) in [
            (
                map("location", map(name, double(-33.8688))),
                Value::float(-33.8688),
            ),
            (map(name, float(55.7)), Value::float(55.7)),
            (map(name, string("13.19")), Value::float(13.19)),
            (map(name, string("")), Value::NULL),
            (map(name, double(f64::NAN)), Value::NULL),
            (map("location", string("Lund")), Value::NULL),
        ] {
            let nodes = [[Link::Record(0), Link::Nothing]];
            std::fs::write(&path, mmdb::database(&[record], &nodes, 24, 4, 0)).unwrap();
            let spec = EnvironmentSpec {
                geoip: vec![path.clone()],
                ..Default::default()
            };
            let environment = Environment::new(&spec).unwrap();
            let mut kernel = lookup(name)
                .unwrap()
                .kernel(&[Argument::varying(Type::Text)], &Type::Float, &environment)
                .unwrap();
            let arena = Arena::new();
            let answers = ["1.0.0.1", "200.0.0.1", "::1", "-"]
                .map(|ip| kernel.call(&[Value::text(ip)], &arena).unwrap());
            assert_eq!(answers, [expected, Value::NULL, Value::NULL, Value::NULL]);
        }
    }
}

#[test]
fn the_last_database_that_has_a_field_answers() {
    let (city, number) = (
        map("city", map("names", map("en", string("Lund")))),
        // A number of 16 bits, where most writers take 32.
        vec![0xA2, 1, 0],
    );
    let halves = [
        [city, map("country_code", string("SE"))],
        [
            map("autonomous_system_number", number),
            map("autonomous_system_organization", string("Example")),
        ],
        [map("city", string("Bath")), map("asn", string("AS7"))],
        [
            map("country_code", string("GB")),
            map("other", string("none")),
        ],
    ];
    let write = |(number, data): (usize, &[Vec<u8>; 2])| {
        let path =
            std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("fields{number}.mmdb"));
        std::fs::write(
            &path,
            mmdb::database(data, &[[Link::Record(0), Link::Record(1)]], 24, 4, 0),
        )
        .unwrap();
        path
    };
    let (geoip, arena) = (
        Vec::from_iter(halves.iter().enumerate().map(write)),
        Arena::new(),
    );
    let answers = |count: usize, name: &str| {
        let environment = Environment::new(&EnvironmentSpec {
            geoip: geoip[..count].into(),
            ..Default::default()
        });
        let mut kernel = lookup(name)
            .unwrap()
            .kernel(
                &[Argument::varying(Type::Text)],
                &Type::Text,
                &environment.unwrap(),
            )
            .unwrap();
        ["1.0.0.1", "200.0.0.1"].map(|ip| kernel.call(&[Value::text(ip)], &arena).unwrap())
    };
    assert_eq!(answers(2, "city"), [Value::text("Lund"), Value::NULL]);
    assert_eq!(answers(4, "city"), [Value::text("Bath"), Value::NULL]);
    assert_eq!(answers(4, "asn"), [Value::int(256), Value::int(7)]);
    assert_eq!(answers(4, "network"), [Value::NULL, Value::text("Example")]);
    assert_eq!(
        answers(4, "country"),
        [Value::text("GB"), Value::text("SE")]
    );
}

/// Grows a tree of up to `levels` along the bits of `path`, with leaves beside it.
fn branch(
    nodes: &mut Vec<[Link; 2]>,
    root: usize,
    path: u32,
    levels: u32,
    random: &mut fastrand::Rng,
) {
    let mut at = root;
    for level in 0..levels - 1 {
        let side = (path >> (31 - level) & 1) as usize;
        if !matches!(nodes[at][side], Link::Node(_)) {
            nodes[at][side] = Link::Node(nodes.len());
            nodes.push([(); 2].map(|()| {
                if random.bool() {
                    Link::Record(random.usize(..3))
                } else {
                    Link::Nothing
                }
            }));
        }
        let Link::Node(next) = nodes[at][side] else {
            unreachable!()
        };
        at = next;
    }
}

fn descend(nodes: &[[Link; 2]], root: usize, address: u32) -> Value<'static> {
    let step = |link, level: u32| {
        if let Link::Node(at) = link {
            nodes[at][(address >> level & 1) as usize]
        } else {
            link
        }
    };
    match (0..32).rev().fold(Link::Node(root), step) {
        Link::Record(at) => Value::text(COUNTRIES[at]),
        _ => Value::NULL,
    }
}

#[test]
fn batches_find_what_the_tree_holds_at_every_record_size() {
    let mut random = fastrand::Rng::with_seed(1);
    // The padding makes records use their bits above the 24th.
    for (record_bits, ip_version, padding) in
        [(24, 4, 0), (24, 6, 0), (28, 6, 1 << 24), (32, 4, 1 << 24)]
    {
        let root = if ip_version == 6 { 96 } else { 0 };
        let mut nodes: Vec<_> = (1..=root)
            .map(|next| [Link::Node(next), Link::Nothing])
            .collect();
        nodes.push([Link::Nothing; 2]);
        let paths: Vec<u32> = (0..300).map(|_| random.u32(..)).collect();
        paths
            .iter()
            .for_each(|path| branch(&mut nodes, root, *path, random.u32(1..=32), &mut random));
        let mut kernel = open(
            "random.mmdb",
            &database(&nodes, record_bits, ip_version, padding),
        )
        .unwrap();
        for _ in 0..30 {
            let arena = Arena::new();
            let row = |_| {
                let address = paths[random.usize(..paths.len())] ^ (1 << random.u32(..32)) >> 1;
                let (dotted, country) = (Ipv4Addr::from(address), descend(&nodes, root, address));
                match random.u8(..20) {
                    0 => (Value::NULL, Value::NULL),
                    1 => (Value::text("example.org"), Value::NULL),
                    2 => (
                        Value::text(arena.alloc_str(&format!("::ffff:{dotted}"))),
                        country,
                    ),
                    _ => (Value::text(arena.alloc_str(&dotted.to_string())), country),
                }
            };
            let (texts, expected): (Vec<_>, Vec<_>) = (0..500).map(row).unzip();
            let found = kernel
                .call_each(
                    Batch::from_rows(&arena, texts.len(), 1, &texts),
                    Kind::Text,
                    &arena,
                )
                .unwrap();
            assert_eq!(Vec::from_iter(found.iter()), expected);
            assert_eq!(kernel.call(&texts[..1], &arena).unwrap(), expected[0]);
        }
    }
}
