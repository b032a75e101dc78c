//! Tests through the real binary. One test program, since each costs a link.

mod awx;
mod cli;
mod cluster;
mod connection;
mod differential;
mod facts;
mod files;
mod foreign;
mod inventory;
mod journal;
mod language;
mod network;
mod output;
mod plan;
mod recorded;
mod resume;
mod supervision;
mod support;
mod system;
mod templates;
mod vault;
mod view;
