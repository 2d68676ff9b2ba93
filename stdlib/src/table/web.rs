//! Addresses, URLs and user agents.

use crate::geo::{Field, country_kernel};
use crate::memo::Memo;
use crate::network_set::NetworkSet;
use crate::signature::{Call, Resolution};
use crate::text_builder::TextBuilder;
use crate::url::{self, Decoder};
use crate::{Argument, Fault, Function, Kernel, Mismatch, address};
use ipnet::IpNet;
use mrql_values::Type::{self, Bool, Float, Int, Text};
use mrql_values::{Arena, Constant, Value};
use woothee::parser::{Parser, WootheeResult};
use woothee::woothee::VALUE_UNKNOWN;

/// How many agents or networks each thread remembers. Most logs have fewer in use at one time.
const REMEMBERED: usize = 8192;
/// What crawlers that the parser does not know call themselves, in lower case.
const BOT_MARKS: [&str; 8] = [
    "bot/", "bot;", "bot)", "crawl", "spider", "slurp", "+http", "headless",
];

pub fn functions() -> Vec<Function> {
    vec![
        Function::new("country(ip)", [Text], Text)
            .kernel_from(|_, environment| Ok(country_kernel(environment.databases.get()?)))
            .unfoldable()
            .about("The ISO code of the address's country; null if it has none or is no address. See [Countries](#countries).")
            .example(r#"country("8.8.8.8")"#, r#""US""#)
            .example(r#"country("10.0.0.1")"#, "null"),
        of_database("city(ip)", Text, Field::City)
            .about("The English name of the address's city, from a [database](#countries) such as GeoLite2 City.")
            .example(r#"city("10.0.0.1")"#, "null"),
        of_database("latitude(ip)", Float, Field::Latitude)
            .about("The latitude of the address's place in degrees north, from the same kind of database.")
            .example(r#"latitude("10.0.0.1")"#, "null"),
        of_database("longitude(ip)", Float, Field::Longitude)
            .about("The longitude of that place, in degrees east.")
            .example(r#"longitude("10.0.0.1")"#, "null"),
        of_database("asn(ip)", Int, Field::Asn)
            .about("The number of the address's autonomous system, from a [database](#countries) such as GeoLite2 ASN.")
            .example(r#"asn("10.0.0.1")"#, "null"),
        of_database("network(ip)", Text, Field::Network)
            .about("Who holds that autonomous system.")
            .example(r#"network("10.0.0.1")"#, "null"),
        Function::checked("in_cidr(ip, network)", check_in_cidr)
            .kernel_from(|arguments, _| match &arguments[1] {
                Argument { constant: Some(Constant::List(networks)), .. } => constant_networks_kernel(networks),
                Argument { ty: Type::List(_), .. } => Ok(varying_networks_kernel()),
                network => network_kernel(network),
            })
            .fails_if(|arguments| arguments[1].constant.is_none())
            .about("Whether the address is in an IPv4 or IPv6 network, or in any of a list of networks; null if it is no address. As with `in`, a null in the list turns false into null.")
            .example(r#"in_cidr("10.1.2.3", "10.0.0.0/8")"#, "true")
            .example(r#"in_cidr("::1", ["127.0.0.0/8", "::1"])"#, "true"),
        Function::checked("subnet(ip, bits)", check_subnet)
            .kernel_from(|_, _| {
                let mut written = TextBuilder::default();
                Ok(Kernel::strict(move |[ip, bits], arena| {
                    Ok(subnet(ip.as_str(), bits.as_int()).map_or(Value::NULL, |it| spell(it, &mut written, arena)))
                }))
            })
            .about("The network of the address's first `bits` bits, from 0 to 128; null if it is no address. An IPv4 address has only 32, so 64 gives each IPv4 address and each IPv6 /64 a network of its own.")
            .example(r#"subnet("10.1.2.3", 24)"#, r#""10.1.2.0/24""#)
            .example(r#"subnet("2001:db8:1:2::7", 64)"#, r#""2001:db8:1:2::/64""#)
            .example(r#"subnet("10.1.2.3", 64)"#, r#""10.1.2.3/32""#),
        Function::new("url_path(url)", [Text], Text)
            .strict(|[url], _| Ok(Value::text(url::path(url.as_str()))))
            .about("The part of a URL between its host and its query string or fragment.")
            .example(r#"url_path("https://example.org/a?b=1")"#, r#""/a""#),
        Function::new("route(path)", [Text], Text)
            .kernel_from(|_, _| {
                let mut written = TextBuilder::default();
                Ok(Kernel::strict(move |[path], arena| {
                    url::write_route(path.as_str(), &mut written);
                    Ok(Value::text(written.finish(arena)))
                }))
            })
            .about("The path with `:id` for each segment that is a number, a UUID, or 16 or more hex digits.")
            .example(r#"route("/v2/users/17/keys/9f86d081884c7d65")"#, r#""/v2/users/:id/keys/:id""#),
        Function::new("url_host(url)", [Text], Text)
            .strict(|[url], arena| Ok(url::host(url.as_str(), arena).map_or(Value::NULL, Value::text)))
            .about("The host in lower case, without user or port; null unless the URL starts with a scheme.")
            .example(r#"url_host("https://me@Example.org:8080/a")"#, r#""example.org""#)
            .example(r#"url_host("/a")"#, "null"),
        Function::new("url_param(url, name)", [Text, Text], Text)
            .kernel_from(|_, _| {
                let mut decoder = Decoder::default();
                Ok(Kernel::strict(move |[url, name], arena| {
                    Ok(decoder.parameter(url.as_str(), name.as_str(), arena).map_or(Value::NULL, Value::text))
                }))
            })
            .about("The first value of a query parameter, decoded, with `+` as a space; null if it is absent.")
            .example(r#"url_param("/s?q=a+b%21&page=2", "q")"#, r#""a b!""#),
        Function::new("url_decode(s)", [Text], Text)
            .kernel_from(|_, _| {
                let mut decoder = Decoder::default();
                Ok(Kernel::strict(move |[s], arena| Ok(Value::text(decoder.decode(s.as_str(), b'+', arena)))))
            })
            .about("`s` with its percent escapes undone. A `+` stays.")
            .example(r#"url_decode("/caf%C3%A9+1")"#, r#""/café+1""#),
        of_agent("is_bot(agent)", Bool, |agent, known| Constant::Bool(is_bot(agent, known)))
            .about("Whether the user agent says that it is a crawler, a feed reader or an HTTP library.")
            .example(r#"is_bot("Mozilla/5.0 (compatible; Googlebot/2.1)")"#, "true")
            .example(r#"is_bot("curl/8.5.0")"#, "true")
            .example(r#"is_bot("Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0")"#, "false"),
        of_agent("browser(agent)", Text, |_, known| name(known.name))
            .about("The name of the browser or crawler; null if it is unknown.")
            .example(r#"browser("Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0")"#, r#""Firefox""#),
        of_agent("os(agent)", Text, |_, known| name(known.os))
            .about("The name of the operating system; null if it is unknown.")
            .example(r#"os("Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0")"#, r#""Linux""#),
        Function::new("is_page(path)", [Text], Bool)
            .strict(|[path], _| Ok(Value::bool(url::is_page(path.as_str()))))
            .about("False if the path ends, in any letter case, in `.css .js .map .png .jpg .jpeg .gif .svg .ico .webp .woff .woff2 .ttf .eot`.")
            .example(r#"is_page("/logo.PNG")"#, "false")
            .example(r#"is_page("/about")"#, "true"),
    ]
}

fn of_database(signature: &'static str, returns: Type, field: Field) -> Function {
    Function::new(signature, [Text], returns)
        .kernel_from(move |_, environment| Ok(field.kernel(environment.databases.get()?)))
        .unfoldable()
}

fn check_in_cidr(call: &Call<'_>) -> Resolution {
    call.validate(1, address::network)?;
    if !matches!(call.ty(1), Type::List(_)) {
        return call.taking(&[Text, Text], Bool);
    }
    if let Some(Constant::List(networks)) = &call.arguments[1].constant {
        parse_networks(networks).map_err(|fault| Mismatch {
            argument: Some(1),
            message: fault.message,
        })?;
    }
    call.taking(&[Text, Type::list(Text)], Bool)
}

/// The networks that the texts among `items` spell.
fn parse_networks(items: &[Constant]) -> Result<Vec<IpNet>, Fault> {
    let mut networks = Vec::new();
    for item in items {
        if let Constant::Text(text) = item {
            networks.push(address::network(text)?);
        }
    }
    Ok(networks)
}

/// `in_cidr` of one network.
fn network_kernel(network: &Argument) -> Result<Kernel, Fault> {
    let constant = network.constant_text().map(address::network).transpose()?;
    let mut networks = Memo::new(REMEMBERED);
    Ok(Kernel::strict(move |[ip, network], _| {
        let network = match constant {
            Some(network) => network,
            None => *networks.get(network.as_str(), address::network)?,
        };
        Ok(
            address::parse(ip.as_str())
                .map_or(Value::NULL, |ip| Value::bool(network.contains(&ip))),
        )
    }))
}

/// `in_cidr` of a list that is the same in every row.
fn constant_networks_kernel(items: &[Constant]) -> Result<Kernel, Fault> {
    let networks = NetworkSet::new(&parse_networks(items)?);
    let otherwise = if items.contains(&Constant::Null) {
        Value::NULL
    } else {
        Value::bool(false)
    };
    Ok(Kernel::strict(move |[ip, _], _| {
        Ok(match address::parse(ip.as_str()) {
            Some(ip) if networks.contains(ip) => Value::bool(true),
            Some(_) => otherwise,
            None => Value::NULL,
        })
    }))
}

/// `in_cidr` of any other list. It reads on after a match, so that an invalid network fails for every address.
fn varying_networks_kernel() -> Kernel {
    let mut networks = Memo::new(REMEMBERED);
    Kernel::strict(move |[ip, list], _| {
        let ip = address::parse(ip.as_str());
        let mut answer = ip.map_or(Value::NULL, |_| Value::bool(false));
        for item in list.as_list() {
            if !item.is_null() {
                let network = networks.get(item.as_str(), address::network)?;
                if ip.is_some_and(|ip| network.contains(&ip)) {
                    answer = Value::bool(true);
                }
            } else if !answer.is_true() {
                answer = Value::NULL;
            }
        }
        Ok(answer)
    })
}

fn check_subnet(call: &Call<'_>) -> Resolution {
    let signature = call.taking(&[Text, Int], Text)?;
    match call.arguments[1].constant_number() {
        None | Some(0.0..=128.0) => Ok(signature),
        Some(_) => Err(call.wrong(1, "needs a number of bits from 0 to 128")),
    }
}

/// Bits that vary and are out of range give null, as such a width does in `bin`.
fn subnet(ip: &str, bits: i64) -> Option<IpNet> {
    let bits = u8::try_from(bits).ok().filter(|bits| *bits <= 128)?;
    let host = IpNet::from(address::parse(ip)?);
    Some(
        IpNet::new(host.addr(), bits.min(host.prefix_len()))
            .ok()?
            .trunc(),
    )
}

/// A network in CIDR notation. IPv4 is the common case, and is spared the cost of `fmt`.
fn spell<'a>(network: IpNet, written: &mut TextBuilder, arena: &'a Arena) -> Value<'a> {
    let IpNet::V4(network) = network else {
        return Value::text(bumpalo::format!(in arena, "{}", network).into_bump_str());
    };
    for (octet, after) in network
        .addr()
        .octets()
        .into_iter()
        .zip([".", ".", ".", "/"])
    {
        written.push(Value::int(octet.into()), arena);
        written.push_str(after);
    }
    written.push(Value::int(network.prefix_len().into()), arena);
    Value::text(written.finish(arena))
}

/// A function of a user agent. Parsing one takes microseconds, so each is parsed once.
fn of_agent(
    signature: &'static str,
    returns: Type,
    pick: fn(&str, &WootheeResult<'_>) -> Constant,
) -> Function {
    Function::new(signature, [Text], returns).kernel_from(move |_, _| {
        let mut answers = Memo::new(REMEMBERED);
        Ok(Kernel::strict(move |[agent], arena| {
            let parse =
                |agent: &str| Ok(pick(agent, &Parser::new().parse(agent).unwrap_or_default()));
            answers
                .get(agent.as_str(), parse)
                .map(|answer| answer.value(arena))
        }))
    })
}

fn is_bot(agent: &str, known: &WootheeResult<'_>) -> bool {
    let agent = agent.to_ascii_lowercase();
    matches!(known.category, "crawler" | "misc")
        || BOT_MARKS.iter().any(|mark| agent.contains(mark))
}

fn name(name: &str) -> Constant {
    if name.is_empty() || name == VALUE_UNKNOWN {
        Constant::Null
    } else {
        Constant::Text(name.to_owned())
    }
}
