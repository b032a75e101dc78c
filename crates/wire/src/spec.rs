//! What the controller and the agent both know of a native module.

use crate::name::last_part;
use crate::{ModuleName, Param};

#[derive(Clone, Copy, Debug)]
pub struct ModuleSpec {
    /// The full name first, such as `ansible.builtin.file`; then the other names that playbooks may use.
    pub names: &'static [&'static str],
    /// One sentence, for the reference.
    pub summary: &'static str,
    /// In groups, so that modules can share one, such as the file attributes.
    pub params: &'static [&'static [Param]],
    /// Arguments of Ansible's module that this one lacks. A task that gives one is not run natively.
    pub lacks: &'static [&'static str],
    /// Without it, check mode skips the task.
    pub check_mode: bool,
    pub traits: Traits,
}

impl ModuleSpec {
    pub fn name(&self) -> ModuleName {
        ModuleName::new(self.names[0])
    }

    pub fn short_name(&self) -> &'static str {
        last_part(self.names[0])
    }

    /// Whether this is any of its names.
    pub fn is_named(&self, name: &ModuleName) -> bool {
        self.names.iter().any(|spelling| name.is_spelled(spelling))
    }

    pub fn params(&self) -> impl Iterator<Item = &'static Param> + use<> {
        self.params.iter().copied().flatten()
    }
}

/// What the controller may take for granted about a module, whatever its arguments.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traits {
    /// It changes nothing on the host, so sending it twice does no harm.
    pub only_reads: bool,
    /// A loop's items may be sent together: it is quick, sends one job and sets no facts.
    pub can_be_batched: bool,
    /// It changes users or groups, which a login that is already open does not see.
    pub changes_accounts: bool,
    /// It runs a package transaction, which no default limit may interrupt.
    pub is_transaction: bool,
    /// It may bring files, services and accounts that later tasks need.
    pub installs_packages: bool,
    /// It runs a program of the playbook's choice, so nothing is known of its effect.
    pub runs_command: bool,
    /// Ansible runs it without Python, so it meets the locale and the folder of the login as they are.
    pub is_bare: bool,
    /// Its purpose is the `ansible_facts` of its result.
    pub gathers_facts: bool,
    /// It waits for another program, for as long as that takes.
    pub is_open_ended: bool,
    /// In a plan it sees what earlier tasks would have done, and tells what it would do itself.
    pub foresees: bool,
}

impl Traits {
    /// Right for a module of which nothing is known.
    pub const NONE: Self = Self {
        only_reads: false,
        can_be_batched: false,
        changes_accounts: false,
        is_transaction: false,
        installs_packages: false,
        runs_command: false,
        is_bare: false,
        gathers_facts: false,
        is_open_ended: false,
        foresees: false,
    };

    pub const fn only_reads(self) -> Self {
        Self { only_reads: true, ..self }
    }

    pub const fn can_be_batched(self) -> Self {
        Self { can_be_batched: true, ..self }
    }

    pub const fn changes_accounts(self) -> Self {
        Self { changes_accounts: true, ..self }
    }

    pub const fn is_transaction(self) -> Self {
        Self { is_transaction: true, ..self }
    }

    pub const fn installs_packages(self) -> Self {
        Self { installs_packages: true, ..self }
    }

    pub const fn runs_command(self) -> Self {
        Self { runs_command: true, ..self }
    }

    pub const fn is_bare(self) -> Self {
        Self { is_bare: true, ..self }
    }

    pub const fn is_open_ended(self) -> Self {
        Self { is_open_ended: true, ..self }
    }

    pub const fn foresees(self) -> Self {
        Self { foresees: true, ..self }
    }

    pub const fn gathers_facts(self) -> Self {
        Self { gathers_facts: true, ..self }
    }
}
