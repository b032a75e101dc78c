//! The commands, with the examples that `--help` shows.

use clap::{ArgAction, Parser, Subcommand};

use super::{check, exec, facts, install, inventory, modules, plan, resume, run, runs, steer, vault, why};

/// Runs Ansible playbooks over pooled SSH: fast, live, and never silently stuck
#[derive(Parser)]
#[command(name = "fleetplay", version, propagate_version = true, disable_version_flag = true)]
#[command(infer_long_args = true, args_override_self = true)]
#[command(after_help = "Examples:
  fleetplay run -i hosts.ini site.yml
  fleetplay plan -i hosts.ini site.yml --limit web
  fleetplay exec -i hosts.ini all -a uptime

Linked as ansible-playbook, ansible, ansible-inventory or ansible-vault, fleetplay is that program.")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Print the version and the configuration file in use
    #[arg(long, short = 'V', global = true, action = ArgAction::Version)]
    version: (),
}

#[derive(Subcommand)]
pub enum Command {
    /// Run playbooks, as ansible-playbook does
    #[command(after_help = "Examples:
  fleetplay run -i hosts.ini site.yml
  fleetplay run -i hosts.ini site.yml -l 'web:!web3' -t nginx -e version=1.27 -bK
  fleetplay run -i hosts.ini upgrade.yml --stall 10m --diagnose 'journalctl -n 30 -u kubelet'")]
    Run(run::Run),

    /// Show what a run would change, and change nothing
    #[command(after_help = "Examples:
  fleetplay plan -i hosts.ini site.yml --limit web
  fleetplay plan -i hosts.ini site.yml --json --detailed-exitcode")]
    Plan(plan::Plan),

    /// Go on with a run from where each host stopped
    #[command(after_help = "Examples:
  fleetplay resume
  fleetplay resume 20261225-0830 --rerun 'Drain the node'
  fleetplay resume -e db_password=... -- --budget 2h")]
    Resume(resume::Resume),

    /// Follow a run that is under way, and exit with its code; Ctrl-C leaves it running
    #[command(after_help = "Example:
  fleetplay run -i hosts.ini upgrade.yml --detach && fleetplay attach")]
    Attach(steer::Attach),
    /// Look into a run that is under way, or change its course
    #[command(after_help = "Examples:
  fleetplay steer status
  fleetplay steer skip node3
  fleetplay steer --run ec23 extend db 30m
  fleetplay steer stop --after batch")]
    Steer(steer::Steer),
    /// Say whether playbooks will run, and what in them needs Python; connects to no host
    #[command(after_help = "Examples:
  fleetplay check site.yml
  fleetplay check -i hosts.ini site.yml --json
  fleetplay check site.yml --strict --baseline check-baseline.json

Without -v, only the first few places of each name are shown. The exit code is 1 if something will not run.")]
    Check(check::Check),

    /// Run one module on some hosts, as ansible does
    #[command(after_help = "Examples:
  fleetplay exec -i hosts.ini all -m ping
  fleetplay exec -i hosts.ini web -a 'df -h /'
  fleetplay exec -i hosts.ini all -a 'uname -r' --group
  fleetplay exec -i web1,web2 all -b -m service -a 'name=nginx state=restarted'")]
    Exec(exec::Exec),

    /// List the recorded runs, latest first
    #[command(after_help = "Example:
  fleetplay runs --all --json")]
    Runs(runs::List),

    /// Print the log of a recorded run, with its output unfolded
    #[command(after_help = "Examples:
  fleetplay show --failed
  fleetplay show --follow --host web3")]
    Show(runs::Show),

    /// Write a recorded run as one HTML page
    #[command(after_help = "Example:
  fleetplay report -o upgrade.html")]
    Report(runs::Report),

    /// Ask a fleet about its facts: list, filter, group and compare them
    #[command(after_help = "Examples:
  fleetplay facts -i hosts.ini
  fleetplay facts -i hosts.ini db --fact kernel --fact default_ipv4.gateway
  fleetplay facts -i hosts.ini --where 'ansible_facts.memtotal_mb < 4096' --sort memtotal_mb
  fleetplay facts -i hosts.ini --group-by packages.openssl
  fleetplay facts -i hosts.ini --compare web1 web2
  fleetplay facts -i hosts.ini --since last.json --save last.json
  fleetplay facts -i hosts.ini --cluster --become
  fleetplay facts -i hosts.ini --json -a gather_subset=network")]
    Facts(facts::Facts),

    /// Show where a host's variable is defined, and which definition wins; connects to no host
    #[command(after_help = "Examples:
  fleetplay why -i hosts.ini web1 http_port
  fleetplay why -i hosts.ini web1 nginx.workers site.yml -e env=prod")]
    Why(why::Why),

    /// Show the inventory, as ansible-inventory does
    #[command(after_help = "Examples:
  fleetplay inventory -i hosts.ini --graph
  fleetplay inventory -i hosts.ini --host web1
  fleetplay inventory -i hosts.ini --list --export --yaml")]
    Inventory(inventory::Show),

    /// Encrypt and decrypt files and values, as ansible-vault does
    #[command(after_help = "Examples:
  fleetplay vault create group_vars/all/secrets.yml
  fleetplay vault encrypt_string --vault-id prod@password.txt --stdin-name db_password
  fleetplay vault rekey --vault-password-file old.txt --new-vault-password-file new.txt secrets.yml")]
    Vault(vault::Vault),

    /// Describe a native module, with its arguments and an example
    #[command(after_help = "Example:
  fleetplay modules copy lineinfile")]
    Modules(modules::Reference),

    /// Link ansible, ansible-playbook, ansible-inventory and ansible-vault in a folder to fleetplay
    #[command(after_help = "Example:
  fleetplay link ~/.local/share/fleetplay/bin")]
    Link(install::Link),

    /// Print a shell's completion script
    #[command(after_help = "Examples:
  fleetplay completions bash >~/.local/share/bash-completion/completions/fleetplay
  fleetplay completions fish >~/.config/fish/completions/fleetplay.fish")]
    Completions(install::Completions),

    /// Print the man page, or write one for each command
    #[command(after_help = "Examples:
  fleetplay man | man -l -
  fleetplay man --into ~/.local/share/man/man1")]
    Man(install::Manual),
}
