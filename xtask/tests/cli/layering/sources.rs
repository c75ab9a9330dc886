//! Every path that a crate's code names outside its tests, traced to the file that defines it.

use std::collections::{BTreeMap, BTreeSet};
use syn::buffer::{Cursor, TokenBuffer};
use syn::visit::{self, Visit};
use syn::{Attribute, Item, UseTree};

pub struct Mention {
    pub file: String,
    /// In full. A macro's ends with `!`.
    pub path: String,
    /// `None` for another crate's.
    pub defined_in: Option<String>,
    pub is_reexport: bool,
}

impl Mention {
    pub fn names(&self, segments: &str) -> bool {
        format!("::{}::", self.path).contains(&format!("::{segments}::"))
    }
}

type Path = Vec<String>;
type Read<'a> = &'a dyn Fn(&str) -> Option<String>;

#[derive(Default)]
struct Module {
    file: String,
    defines: BTreeSet<String>,
    imports: BTreeMap<String, Path>,
    globs: Vec<Path>,
    /// Each with whether it is a `pub use`.
    paths: Vec<(Path, bool)>,
}

pub fn mentions(read: Read) -> Vec<Mention> {
    let mut walk = Walk { read, modules: BTreeMap::new(), at: vec!["crate".into()] };
    walk.file("lib.rs");
    let mut mentions = Vec::new();
    for (at, module) in &walk.modules {
        for (path, is_reexport) in &module.paths {
            let full = walk.resolve(at, path, 0).unwrap_or_else(|| path.clone());
            let home = (1..=full.len()).rev().find_map(|end| walk.modules.get(&full[..end]));
            // A bare name that leads to a module is a variable of the same name.
            if path.len() > 1 || !walk.modules.contains_key(&full) {
                mentions.push(Mention {
                    file: module.file.clone(),
                    path: full.join("::"),
                    defined_in: home.map(|home| home.file.clone()),
                    is_reexport: *is_reexport,
                });
            }
        }
    }
    mentions
}

struct Walk<'a> {
    read: Read<'a>,
    modules: BTreeMap<Path, Module>,
    at: Path,
}

impl Walk<'_> {
    /// `None` if the module `at` has no such name. `globs` counts those followed, which may loop.
    fn resolve(&self, at: &[String], path: &[String], globs: usize) -> Option<Path> {
        let Some((name, rest)) = path.split_first() else { return Some(at.to_vec()) };
        let (module, child) = (&self.modules[at], [at, &path[..1]].concat());
        let enter = |inner: &[String]| {
            self.resolve(inner, rest, globs).or_else(|| Some([inner, rest].concat()))
        };
        // A function may share its name with the module or the crate that it comes from.
        let import = module.imports.get(name).filter(|from| from[0] != *name || rest.is_empty());
        match (name.as_str(), import) {
            ("crate", _) => enter(&at[..1]),
            ("self", _) => enter(at),
            ("super", _) => enter(&at[..at.len() - 1]),
            (_, Some(from)) if from != path && (rest.is_empty() || !self.has(&child)) => {
                let path = [from, rest].concat();
                self.resolve(at, &path, globs).or(Some(path))
            }
            _ if self.has(&child) => enter(&child),
            _ if module.defines.contains(name) => Some([at, path].concat()),
            _ if globs > 2 => None,
            _ => module.globs.iter().find_map(|glob| {
                let from = self.resolve(at, glob, 3).filter(|from| self.has(from))?;
                self.resolve(&from, path, globs + 1)
            }),
        }
    }

    fn has(&self, module: &[String]) -> bool {
        self.modules.contains_key(module)
    }

    fn module(&mut self) -> &mut Module {
        self.modules.entry(self.at.clone()).or_default()
    }

    fn file(&mut self, file: &str) {
        let text = (self.read)(file).unwrap_or_else(|| panic!("cannot read {file}"));
        self.module().file = file.into();
        self.visit_file(&syn::parse_file(&text).unwrap_or_else(|why| panic!("{file}: {why}")));
    }

    fn mention(&mut self, path: &str) {
        self.module().paths.push((path.split("::").map(String::from).collect(), false));
    }

    fn import(&mut self, mut path: Path, tree: &UseTree, is_public: bool) {
        let (name, alias) = match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.import(path, &step.tree, is_public);
            }
            UseTree::Group(group) => {
                for tree in &group.items {
                    self.import(path.clone(), tree, is_public);
                }
                return;
            }
            UseTree::Glob(_) => {
                self.module().globs.push(path.clone());
                return self.module().paths.push((path, is_public));
            }
            UseTree::Name(it) => (&it.ident, None),
            UseTree::Rename(it) => (&it.ident, Some(it.rename.to_string())),
        };
        if name != "self" {
            path.push(name.to_string());
        }
        let alias = alias.unwrap_or_else(|| path[path.len() - 1].clone());
        self.module().imports.insert(alias, path.clone());
        self.module().paths.push((path, is_public));
    }

    /// The arguments of a macro or an attribute, which have no grammar.
    fn tokens(&mut self, tokens: &TokenBuffer) {
        let text = spelled(tokens.begin()).replace(" ::", "::").replace(" !", "!");
        let path = regex_lite::Regex::new(r"/dev/tty|\w+(::\w+)+!?|\w+!|\b[A-Z]\w*").unwrap();
        for found in path.find_iter(&text) {
            self.mention(found.as_str());
        }
    }
}

/// Without the contents of strings, but for the terminal's device.
fn spelled(mut cursor: Cursor) -> String {
    let mut text = String::new();
    while let Some((token, rest)) = cursor.token_tree() {
        if let Some((inside, ..)) = cursor.any_group() {
            text += &format!("({})", spelled(inside));
        } else if cursor.punct().is_some() {
            text += &token.to_string();
        } else if cursor.literal().is_none() || token.to_string() == "\"/dev/tty\"" {
            text += &format!("{token} ");
        }
        cursor = rest;
    }
    text
}

fn is_for_tests(attributes: &[Attribute]) -> bool {
    attributes.iter().filter_map(|it| it.meta.require_list().ok()).any(|list| {
        let condition = list.tokens.to_string().replace(' ', "");
        list.path.is_ident("cfg") && (condition == "test" || condition.starts_with("all(test,"))
    })
}

impl Visit<'_> for Walk<'_> {
    fn visit_item(&mut self, item: &Item) {
        let (attributes, name) = match item {
            Item::Const(it) => (&it.attrs, Some(&it.ident)),
            Item::Enum(it) => (&it.attrs, Some(&it.ident)),
            Item::Fn(it) => (&it.attrs, Some(&it.sig.ident)),
            Item::Static(it) => (&it.attrs, Some(&it.ident)),
            Item::Struct(it) => (&it.attrs, Some(&it.ident)),
            Item::Trait(it) => (&it.attrs, Some(&it.ident)),
            Item::Type(it) => (&it.attrs, Some(&it.ident)),
            Item::Impl(it) => (&it.attrs, None),
            Item::Macro(it) => (&it.attrs, None),
            Item::Mod(it) => (&it.attrs, None),
            Item::Use(it) => (&it.attrs, None),
            _ => return visit::visit_item(self, item),
        };
        if !is_for_tests(attributes) {
            self.module().defines.extend(name.map(ToString::to_string));
            visit::visit_item(self, item);
        }
    }

    fn visit_impl_item_fn(&mut self, method: &syn::ImplItemFn) {
        if !is_for_tests(&method.attrs) {
            visit::visit_impl_item_fn(self, method);
        }
    }

    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        let outer = self.module().file.clone();
        self.at.push(item.ident.to_string());
        let stem = self.at[1..].join("/");
        if item.content.is_some() {
            self.module().file = outer;
            visit::visit_item_mod(self, item);
        } else if (self.read)(&format!("{stem}.rs")).is_some() {
            self.file(&format!("{stem}.rs"));
        } else {
            self.file(&format!("{stem}/mod.rs"));
        }
        self.at.pop();
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.import(Vec::new(), &item.tree, !matches!(item.vis, syn::Visibility::Inherited));
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.mention(&joined(path));
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.mention(&format!("{}!", joined(&call.path)));
        self.tokens(&TokenBuffer::new2(call.tokens.clone()));
    }

    fn visit_meta_list(&mut self, list: &syn::MetaList) {
        self.tokens(&TokenBuffer::new2(list.tokens.clone()));
    }

    fn visit_lit_str(&mut self, text: &syn::LitStr) {
        if text.value() == "/dev/tty" {
            self.mention("/dev/tty");
        }
    }

    /// `pub(super)` uses nothing.
    fn visit_vis_restricted(&mut self, _: &syn::VisRestricted) {}
}

fn joined(path: &syn::Path) -> String {
    Vec::from_iter(path.segments.iter().map(|segment| segment.ident.to_string())).join("::")
}
