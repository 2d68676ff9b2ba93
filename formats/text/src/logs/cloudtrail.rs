//! `cloudtrail`: the files of AWS CloudTrail, each a JSON object whose `Records` are events.

use super::aliases::{self, Alias};
use crate::objects::Json;
use mrql_input::options::{OptionGroups, Options};
use mrql_input::{Framing, InputFormat, Parser, Scan, Setup, TextFormat};
use mrql_schema::typing::{Keys, Known};
use mrql_schema::{Error, Format};
use mrql_storage::ArrayWrapper;
use mrql_values::Type;
use mrql_values::text::moment;

pub const CLOUDTRAIL: Format = Format("cloudtrail");

const ALIASES: [Alias; 1] = [Alias {
    column: "time",
    key: "eventTime",
    read: |text| moment::rfc3339(text.as_bytes()),
}];

pub struct CloudTrail;

impl InputFormat for CloudTrail {
    fn name(&self) -> Format {
        CLOUDTRAIL
    }

    fn options(&self) -> OptionGroups {
        Json.options()
    }

    fn keys(&self) -> Keys {
        Keys::Json
    }

    fn columns(&self, _: &mut Setup) -> Result<Vec<Known>, Error> {
        Ok(vec![Known::fixed("time", Type::Time).hide()])
    }
}

impl TextFormat for CloudTrail {
    fn parser(&self, scan: &Scan) -> Box<dyn Parser> {
        aliases::parser(&Json, &ALIASES, scan)
    }

    fn framing(&self, options: &Options) -> Framing {
        Json.framing(options)
    }

    fn has_lines(&self) -> bool {
        false
    }
}

/// Whether `wrapper`, which starts `head`, holds events or nothing.
pub fn has_events(wrapper: &ArrayWrapper, head: &str) -> bool {
    wrapper.is_of_records()
        && (head.contains("\"eventTime\"") || !head[wrapper.bracket..].contains('{'))
}
