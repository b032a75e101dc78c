//! The modules that reach other machines or wait for them. tests/cases/network holds their results to Ansible's.

mod git;
mod reach;
mod reboot;
mod web;
