//! The standard values of JSON Schema's `format`, each built on first use.

mod hosts;
mod syntax;
mod times;
mod uris;

use std::sync::LazyLock;

use super::language::Language;
use super::pattern;
use crate::limits::Fuel;

/// A format, bounded from both sides. The two share their automaton where it is exact.
#[derive(Debug)]
pub(crate) struct Format {
    /// Only valid texts, and nearly all that occur in practice.
    pub narrow: Language,
    /// Every valid text and some more, for use under a negation.
    pub wide: Language,
}

impl Format {
    fn exact(source: &str) -> Self {
        let narrow = whole(source);
        Self { wide: narrow.clone(), narrow }
    }

    fn between(narrow: &str, wide: &str) -> Self {
        Self { narrow: whole(narrow), wide: whole(wide) }
    }
}

fn whole(source: &str) -> Language {
    pattern::compile(&format!("^(?:{source})$"), &mut Fuel::default())
        .expect("the formats are constants, and a test compiles each")
}

static FORMATS: [(&str, LazyLock<Format>); 19] = [
    ("date", LazyLock::new(times::date)),
    ("date-time", LazyLock::new(times::date_time)),
    ("duration", LazyLock::new(times::duration)),
    ("email", LazyLock::new(hosts::email)),
    ("hostname", LazyLock::new(hosts::hostname)),
    ("idn-email", LazyLock::new(hosts::idn_email)),
    ("idn-hostname", LazyLock::new(hosts::idn_hostname)),
    ("ipv4", LazyLock::new(|| Format::exact(&hosts::ipv4()))),
    ("ipv6", LazyLock::new(|| Format::exact(&hosts::ipv6()))),
    ("iri", LazyLock::new(uris::iri)),
    ("iri-reference", LazyLock::new(uris::iri_reference)),
    ("json-pointer", LazyLock::new(syntax::json_pointer)),
    ("regex", LazyLock::new(syntax::regex)),
    ("relative-json-pointer", LazyLock::new(syntax::relative_json_pointer)),
    ("time", LazyLock::new(times::time)),
    ("uri", LazyLock::new(uris::uri)),
    ("uri-reference", LazyLock::new(uris::uri_reference)),
    ("uri-template", LazyLock::new(uris::uri_template)),
    ("uuid", LazyLock::new(syntax::uuid)),
];

/// The format of that name, if drafts 4 to 2020-12 define one.
pub(crate) fn lookup(name: &str) -> Option<&'static Format> {
    FORMATS.iter().find(|format| format.0 == name).map(|format| &*format.1)
}

/// A pattern for any one of the branches.
fn one_of(branches: impl IntoIterator<Item = String>) -> String {
    format!("(?:{})", Vec::from_iter(branches).join("|"))
}

#[cfg(test)]
mod tests;
