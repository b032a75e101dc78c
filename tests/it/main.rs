//! Tests through the real binary. One test program, since each costs a link.

#![allow(unexpected_cfgs, reason = "the macro of `inventory` names systems that only later compilers know")]

// Takes the place of the standard `#[test]` in every module.
#[macro_use]
extern crate fleetplay_test_attribute;

mod awx;
mod callbacks;
mod cli;
mod cluster;
mod connection;
mod debugging;
mod differential;
mod facts;
mod files;
mod foreign;
mod inventory;
mod journal;
mod language;
mod layering;
mod network;
mod output;
mod plan;
mod recorded;
mod resume;
mod secrets;
mod steering;
mod supervision;
mod support;
mod system;
mod templates;
mod vault;
mod view;

fn main() -> std::process::ExitCode {
    support::harness::main()
}
