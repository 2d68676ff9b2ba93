//! Addresses, URLs and user agents.

use crate::geo::{Field, country_kernel};
use crate::memo::Memo;
use crate::signature::{Call, Resolution};
use crate::url::{self, Decoder};
use crate::{Function, Kernel, address};
use mrql_values::Type::{self, Bool, Float, Int, Text};
use mrql_values::{Constant, Value};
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
            .kernel_from(|arguments, _| {
                let constant = arguments[1].constant_text().map(address::network).transpose()?;
                let mut networks = Memo::new(REMEMBERED);
                Ok(Kernel::strict(move |[ip, network], _| {
                    let network = match constant {
                        Some(network) => network,
                        None => *networks.get(network.as_str(), address::network)?,
                    };
                    Ok(address::parse(ip.as_str()).map_or(Value::NULL, |ip| Value::bool(network.contains(&ip))))
                }))
            })
            .fails_if(|arguments| arguments[1].constant.is_none())
            .about("Whether the address is in an IPv4 or IPv6 network; null if it is no address.")
            .example(r#"in_cidr("10.1.2.3", "10.0.0.0/8")"#, "true"),
        Function::new("url_path(url)", [Text], Text)
            .strict(|[url], _| Ok(Value::text(url::path(url.as_str()))))
            .about("The part of a URL between its host and its query string or fragment.")
            .example(r#"url_path("https://example.org/a?b=1")"#, r#""/a""#),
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
    call.taking(&[Text, Text], Bool)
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
