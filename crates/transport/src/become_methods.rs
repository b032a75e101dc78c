//! The table of become methods: what differs between the programs that change the user.

use crate::shell::quote;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Asks {
    /// It takes sudo's flags, and with them a prompt of ours.
    LikeSudo,
    OnItsInput,
    OnATerminal,
}

/// The parts of a method's command line, each ready for `sh`.
pub struct Parts<'a> {
    pub program: &'a str,
    pub flags: &'a str,
    pub user: &'a str,
    /// What is to run as that user.
    pub command: &'a str,
    pub has_password: bool,
    /// `-s SHELL`, once the user has turned out to have no login shell. Else empty.
    pub own_shell: &'a str,
}

#[derive(Debug)]
pub struct BecomeMethod {
    pub name: &'static str,
    /// It runs this, and its own variables and settings have this name in them.
    pub program: &'static str,
    /// How it gets the password.
    pub asks: Asks,
    /// The command goes through the user's login shell, as under su.
    pub uses_login_shell: bool,
    /// It always reads the user's profile.
    pub logs_in: bool,
    pub line: fn(Parts) -> String,
}

pub const BECOME_METHODS: &[BecomeMethod] = &[
    BecomeMethod {
        name: "sudo",
        program: "sudo",
        asks: Asks::LikeSudo,
        uses_login_shell: false,
        logs_in: false,
        line: |Parts { program, flags, user, command, .. }| format!("{program} {flags} -u {user} {command}"),
    },
    BecomeMethod {
        name: "su",
        program: "su",
        asks: Asks::OnItsInput,
        uses_login_shell: true,
        logs_in: false,
        line: |Parts { program, flags, user, command, own_shell, .. }| {
            format!("{program} {flags} {own_shell} {user} -c {}", quote(command))
        },
    },
    BecomeMethod {
        name: "doas",
        program: "doas",
        asks: Asks::OnATerminal,
        uses_login_shell: false,
        logs_in: false,
        line: |Parts { program, flags, user, command, has_password, .. }| {
            format!("{program} {flags} {} -u {user} {command}", if has_password { "" } else { "-n" })
        },
    },
    // Sites allow exactly `su -l USER ...` in sudoers, so nothing comes between those words.
    BecomeMethod {
        name: "sudosu",
        program: "sudo",
        asks: Asks::LikeSudo,
        uses_login_shell: true,
        logs_in: true,
        line: |Parts { program, flags, user, command, own_shell, .. }| {
            format!("{program} {flags} su -l {user} {own_shell} -c {}", quote(command))
        },
    },
];

impl PartialEq for BecomeMethod {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for BecomeMethod {}

impl std::hash::Hash for BecomeMethod {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}
