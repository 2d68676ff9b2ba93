//! The frame of every web page that mrql writes.

use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use sha2::{Digest, Sha256};

/// What a content security policy calls just this inline `code`.
fn source(code: &str) -> String {
    format!("'sha256-{}'", BASE64_STANDARD.encode(Sha256::digest(code)))
}

/// A whole page. Its policy lets it load nothing, and use no style or script but these.
pub fn document(
    title: &str,
    style: &'static str,
    script: Option<&'static str>,
    head: Markup,
    body: Markup,
) -> String {
    // A browser hashes the code after it has made its line ends line feeds, and a checkout may have others.
    let style = style.replace('\r', "");
    let script = script.map(|script| script.replace('\r', ""));
    let policy = format!(
        "default-src 'none'; base-uri 'none'; form-action 'none'; style-src {}; script-src {}",
        source(&style),
        script.as_deref().map_or("'none'".to_owned(), source)
    );
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(policy);
                meta name="viewport" content="width=device-width, initial-scale=1";
                (head)
                title { (title) }
                style { (PreEscaped(style)) }
            }
            body {
                (body)
                @if let Some(code) = script { script { (PreEscaped(code)) } }
            }
        }
    };
    page.into_string()
}
