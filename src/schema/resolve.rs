//! Dialects, identifiers and references.

use std::collections::VecDeque;

use hashbrown::HashMap;
use percent_encoding::percent_decode_str;

use super::catalog::lists_schemas;
use crate::document::Value;
use crate::error::{CompileError, ErrorKind};

/// An array or an object up to this long is searched from end to end.
const SHORT: usize = 24;
/// The most bytes of all URIs that are joined from a base and a reference, each of which repeats
/// its base.
const MAX_URI_BYTES: usize = 64 << 20;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Draft {
    Four,
    Six,
    Seven,
    Of2019,
    Of2020,
    /// No known `$schema`: 2020-12, and whatever older spellings do not clash with it.
    Mixed,
}

impl Draft {
    fn declared(uri: &str) -> Option<Self> {
        // A schema is asked for its dialect at every reference into it.
        let path = uri.get(..128).unwrap_or(uri).split_once("json-schema.org/")?.1;
        let names = [
            ("draft-04", Self::Four),
            ("draft-05", Self::Four),
            ("draft-06", Self::Six),
            ("draft-07", Self::Seven),
            ("draft/2019-09", Self::Of2019),
            ("draft/2020-12", Self::Of2020),
        ];
        names.into_iter().find(|(name, _)| path.starts_with(name)).map(|(_, draft)| draft)
    }

    fn id_keyword(self) -> &'static str {
        if self == Self::Four { "id" } else { "$id" }
    }
}

/// Where a schema stands: what `#` means in it, and by which rules it is read.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Resource<'d> {
    pub root: Value<'d>,
    pub draft: Draft,
}

impl<'d> Resource<'d> {
    fn of_document(root: Value<'d>, default: Draft) -> Self {
        Self::new(root, root.get("$schema"), default)
    }

    fn new(root: Value<'d>, dialect: Option<Value<'d>>, default: Draft) -> Self {
        let declared = dialect.and_then(Value::as_str).and_then(Draft::declared);
        Self { root, draft: declared.unwrap_or(default) }
    }

    /// The identifier of `schema`, whose members `get` finds. Up to draft 7, `$ref` hides it.
    fn id(self, mut get: impl FnMut(&str) -> Option<Value<'d>>) -> Option<&'d str> {
        let id = get(self.draft.id_keyword())?.as_str()?;
        (self.draft > Draft::Seven || get("$ref").is_none()).then_some(id)
    }

    /// The resource of a schema that stands inside this one.
    pub fn enter(self, schema: Value<'d>, mut get: impl FnMut(&str) -> Option<Value<'d>>) -> Self {
        match self.id(&mut get) {
            Some(id) if !id.is_empty() && !id.starts_with('#') => {
                Self::new(schema, get("$schema"), self.draft)
            }
            _ => self,
        }
    }
}

pub(super) type Target<'d> = (Value<'d>, Resource<'d>);

/// Every identifier of every document.
#[derive(Default)]
struct Index<'d> {
    by_uri: HashMap<String, Target<'d>>,
    uris: HashMap<Value<'d>, String>,
    anchors: HashMap<Value<'d>, HashMap<&'d str, Target<'d>>>,
    /// By resource. `$recursiveAnchor` has the empty name.
    dynamic: HashMap<Value<'d>, Vec<(&'d str, Target<'d>)>>,
    uri_bytes: usize,
}

pub(crate) struct Resolver<'d> {
    pub(super) main: Resource<'d>,
    documents: &'d [(&'d str, Value<'d>)],
    /// Built on first use: most references are plain pointers.
    index: Option<Index<'d>>,
    large_objects: HashMap<Value<'d>, HashMap<&'d str, Value<'d>>>,
    large_arrays: HashMap<Value<'d>, Vec<Value<'d>>>,
}

impl<'d> Resolver<'d> {
    pub fn new(root: Value<'d>, documents: &'d [(&'d str, Value<'d>)]) -> Self {
        let main = Resource::of_document(root, Draft::Mixed);
        Self {
            main,
            documents,
            index: None,
            large_objects: HashMap::new(),
            large_arrays: HashMap::new(),
        }
    }

    /// Where a reference leads if it stands in the main document's own resource.
    pub fn target(&mut self, reference: &str) -> Option<Value<'d>> {
        self.resolve(self.main, reference).map(|target| target.0)
    }

    pub(super) fn resolve(&mut self, from: Resource<'d>, reference: &str) -> Option<Target<'d>> {
        let (path, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        if path.is_empty() {
            // Generators scatter identifiers that their authors never meant as new roots.
            return self.find(from, fragment).or_else(|| self.find(self.main, fragment));
        }
        let index = self.index();
        let uri = index.uri(from, path)?;
        let (root, resource) = *index.by_uri.get(&uri)?;
        if fragment.is_empty() {
            Some((root, resource))
        } else {
            self.find(Resource { root, ..resource }, fragment)
        }
    }

    fn find(&mut self, mut resource: Resource<'d>, fragment: &str) -> Option<Target<'d>> {
        let fragment = match fragment.contains('%') {
            true => percent_decode_str(fragment).decode_utf8().ok()?,
            false => fragment.into(),
        };
        if !fragment.is_empty() && !fragment.starts_with('/') {
            return self.index().anchors.get(&resource.root)?.get(&*fragment).copied();
        }
        let mut value = resource.root;
        for step in fragment.split('/').skip(1) {
            value = match step.contains('~') {
                _ if value.is_array() => self.item(value, step.parse().ok()?)?,
                true => self.member(value, &step.replace("~1", "/").replace("~0", "~"))?,
                false => self.member(value, step)?,
            };
            resource = resource.enter(value, |key| self.member(value, key));
        }
        Some((value, resource))
    }

    /// Fails if a reference may have been left unresolved for the size of the URIs.
    pub(super) fn check_uris(&self) -> Result<(), CompileError> {
        if self.index.as_ref().is_some_and(|index| index.uri_bytes > MAX_URI_BYTES) {
            let message = format!(
                "the identifiers and references make URIs of more than {MAX_URI_BYTES} bytes in all"
            );
            return Err(CompileError::new(ErrorKind::Limit, message));
        }
        Ok(())
    }

    fn item(&mut self, array: Value<'d>, index: usize) -> Option<Value<'d>> {
        if index <= SHORT {
            return array.children().nth(index);
        }
        self.large_arrays
            .entry(array)
            .or_insert_with(|| array.children().collect())
            .get(index)
            .copied()
    }

    fn member(&mut self, object: Value<'d>, key: &str) -> Option<Value<'d>> {
        if object.len() <= SHORT || !object.is_object() {
            return object.get(key);
        }
        let members = || object.children().map(|member| (member.key(), member)).collect();
        self.large_objects.entry(object).or_insert_with(members).get(key).copied()
    }

    /// The dynamic anchors of a resource.
    pub(super) fn dynamic_anchors(&mut self, resource: Resource<'d>) -> &[(&'d str, Target<'d>)] {
        self.index().dynamic.get(&resource.root).map_or(&[], Vec::as_slice)
    }

    fn index(&mut self) -> &mut Index<'d> {
        self.index.get_or_insert_with(|| {
            let mut index = Index::default();
            index.add_document("", self.main);
            for &(uri, root) in self.documents {
                index.add_document(
                    uri.trim_end_matches('#'),
                    Resource::of_document(root, self.main.draft),
                );
            }
            index
        })
    }
}

impl<'d> Index<'d> {
    /// What `reference` means inside `resource`. `None` past [`MAX_URI_BYTES`].
    fn uri(&mut self, resource: Resource<'d>, reference: &str) -> Option<String> {
        let base = self.uris.get(&resource.root).map_or("", String::as_str);
        self.uri_bytes = self.uri_bytes.saturating_add(base.len() + reference.len());
        (self.uri_bytes <= MAX_URI_BYTES).then(|| join(base, reference))
    }

    fn add_document(&mut self, uri: &str, document: Resource<'d>) {
        self.by_uri.entry(uri.to_owned()).or_insert((document.root, document));
        self.uris.insert(document.root, uri.to_owned());
        // What stands under an unknown keyword comes last, so that it never hides a real identifier.
        let mut pending = VecDeque::from([(document.root, document)]);
        while let Some((schema, outer)) = pending.pop_front() {
            let resource = self.add_schema(schema, outer);
            for member in schema.children().filter(|_| schema.is_object()) {
                match member.key() {
                    "enum" | "const" | "default" | "examples" => {}
                    _ if lists_schemas(member) => {
                        member.children().for_each(|child| pending.push_front((child, resource)));
                    }
                    _ if member.is_array() => {
                        pending.extend(member.children().map(|child| (child, resource)))
                    }
                    _ => pending.push_back((member, resource)),
                }
            }
        }
    }

    fn add_schema(&mut self, schema: Value<'d>, outer: Resource<'d>) -> Resource<'d> {
        let resource = outer.enter(schema, |key| schema.get(key));
        let target = (schema, resource);
        let text = |key| schema.get(key).and_then(Value::as_str);
        let loose_id = || text("id").filter(|_| outer.draft == Draft::Mixed);
        if let Some(id) = outer.id(|key| schema.get(key)).or_else(loose_id) {
            let (path, anchor) = id.split_once('#').unwrap_or((id, ""));
            if !path.is_empty()
                && let Some(uri) = self.uri(outer, path)
            {
                self.by_uri.entry(uri.clone()).or_insert(target);
                self.uris.insert(schema, uri);
            }
            self.anchors.entry(resource.root).or_default().entry(anchor).or_insert(target);
        }
        for anchor in [text("$anchor"), text("$dynamicAnchor")].into_iter().flatten() {
            self.anchors.entry(resource.root).or_default().entry(anchor).or_insert(target);
        }
        let is_recursive = schema == resource.root
            && schema.get("$recursiveAnchor").and_then(Value::as_bool) == Some(true);
        for anchor in [text("$dynamicAnchor"), is_recursive.then_some("")].into_iter().flatten() {
            self.dynamic.entry(resource.root).or_default().push((anchor, target));
        }
        resource
    }
}

/// Resolves a reference without a fragment against a base, as RFC 3986 does. Unlike a URL parser
/// it takes the relative and malformed bases that schemas use.
fn join(base: &str, reference: &str) -> String {
    let scheme_end = |uri: &str| {
        uri.find([':', '/', '?']).filter(|&at| uri[at..].starts_with(':')).map_or(0, |at| at + 1)
    };
    let path_start = |uri: &str| {
        let start = scheme_end(uri);
        let authority = uri[start..].strip_prefix("//");
        authority.map_or(start, |rest| start + 2 + rest.find(['/', '?']).unwrap_or(rest.len()))
    };
    let base = base.split('?').next().unwrap_or(base);
    let (origin, base_path) = base.split_at(path_start(base));
    let whole = match reference.as_bytes() {
        _ if scheme_end(reference) > 0 => reference.to_owned(),
        [b'/', b'/', ..] => format!("{}{reference}", &base[..scheme_end(base)]),
        [b'/', ..] => format!("{origin}{reference}"),
        [b'?', ..] => format!("{base}{reference}"),
        _ if base_path.is_empty() && !origin.is_empty() => format!("{origin}/{reference}"),
        _ => format!(
            "{origin}{}{reference}",
            &base_path[..base_path.rfind('/').map_or(0, |at| at + 1)]
        ),
    };
    let (origin, path) = whole.split_at(path_start(&whole));
    let mut segments = Vec::new();
    for segment in path.split('/').filter(|&segment| segment != ".") {
        match segment {
            ".." => _ = segments.pop_if(|last: &mut &str| !last.is_empty()),
            _ => segments.push(segment),
        }
    }
    format!("{origin}{}", segments.join("/"))
}

#[cfg(test)]
mod tests {
    use super::join;

    #[test]
    fn joins_references() {
        for (base, reference, expected) in [
            ("http://a/b/c/d?q", "g", "http://a/b/c/g"),
            ("http://a/b/c/d", "./../g", "http://a/b/g"),
            ("http://a/b/c/d", "../../../g", "http://a/g"),
            ("http://a/b/c/d", "/g", "http://a/g"),
            ("http://a/b/c/d", "//h/g", "http://h/g"),
            ("http://a", "g/", "http://a/g/"),
            ("http://a/b", "urn:x:y", "urn:x:y"),
            ("", "g.json", "g.json"),
            ("dir/a.json", "b.json", "dir/b.json"),
        ] {
            assert_eq!(join(base, reference), expected);
        }
    }
}
