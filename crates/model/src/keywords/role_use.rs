//! A role in its place among the roles that led to it, with the variables that this gives its tasks.

use std::path::PathBuf;
use std::sync::Arc;

use fleetplay_value::{Map, Merge, Text, Value, map};

/// What one mention of a role brings to its tasks, and to those of the roles below it.
#[derive(Default)]
pub struct RoleLayer {
    pub name: String,
    pub collection: Option<String>,
    pub path: PathBuf,
    pub defaults: Arc<Map>,
    /// From its `vars` folder.
    pub vars: Arc<Map>,
    /// The `vars` beside its name.
    pub stated_vars: Map,
    /// Whatever else stands there and is no keyword.
    pub params: Map,
}

impl RoleLayer {
    pub fn full_name(&self) -> String {
        self.collection.as_ref().map_or_else(|| self.name.clone(), |collection| format!("{collection}.{}", self.name))
    }
}

pub struct RoleUse {
    pub name: String,
    pub collection: Option<String>,
    pub path: PathBuf,
    pub defaults: Arc<Map>,
    pub vars: Arc<Map>,
    pub params: Arc<Map>,
    /// The same for all uses that count as one role.
    pub identity: Text,
    pub allow_duplicates: bool,
    /// The roles that depend on or include this one, outermost first, and then this one.
    chain: Vec<Arc<RoleLayer>>,
}

impl RoleUse {
    /// `dependencies` are all that the role has, deepest first.
    pub(crate) fn new(
        role: &Arc<RoleLayer>,
        dependencies: &[&RoleLayer],
        parent: Option<&RoleUse>,
        identity: Text,
        allow_duplicates: bool,
        merge: Merge,
    ) -> Self {
        let parents = parent.map_or(&[][..], |parent| &parent.chain);
        let (mut defaults, mut vars, mut params) = (Arc::default(), Arc::default(), Arc::default());

        for each in dependencies.iter().copied().chain(parents.iter().map(Arc::as_ref)).chain([role.as_ref()]) {
            merge.lay_over(&mut defaults, &each.defaults);
        }
        for parent in parents {
            merge.lay_over(&mut vars, &parent.stated_vars);
            merge.lay_over(&mut vars, &parent.vars);
            merge.lay_over(&mut params, &parent.params);
        }
        for each in dependencies.iter().copied().chain([role.as_ref()]) {
            merge.lay_over(&mut vars, &each.vars);
        }
        merge.lay_over(&mut vars, &role.stated_vars);
        merge.lay_over(&mut params, &role.params);

        Self {
            name: role.name.clone(),
            collection: role.collection.clone(),
            path: role.path.clone(),
            identity,
            allow_duplicates,
            chain: parents.iter().chain([role]).cloned().collect(),
            defaults,
            vars,
            params,
        }
    }

    pub fn full_name(&self) -> String {
        self.chain.last().map(|role| role.full_name()).unwrap_or_default()
    }

    /// Where the role's tasks look for files and templates, nearest first.
    pub fn search_path(&self) -> impl Iterator<Item = &PathBuf> {
        self.chain.iter().rev().map(|role| &role.path)
    }

    /// The variables by which a role that this one includes knows its parents.
    pub fn as_parent(&self, own_params: &Map) -> Map {
        let prepend = |first: Value, name: &str| -> Value {
            [first].into_iter().chain(own_params.get(name).map_or(&[][..], Value::as_items).iter().cloned()).collect()
        };
        map! {
            "ansible_parent_role_names" => prepend(self.full_name().into(), "ansible_parent_role_names"),
            "ansible_parent_role_paths" => prepend(self.path.as_path().into(), "ansible_parent_role_paths"),
        }
    }
}
