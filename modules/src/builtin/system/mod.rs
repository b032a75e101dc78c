//! Modules for facts, packages, services and accounts.

pub mod apt;
pub mod apt_repository;
pub mod cron;
pub mod dnf;
mod edit;
pub mod getent;
pub mod group;
pub mod hostname;
pub mod modprobe;
pub mod mount;
pub mod package_facts;
mod package_lock;
pub mod pip;
mod read;
pub mod service;
pub mod service_facts;
mod services;
pub mod setup;
pub mod sysctl;
pub mod systemd;
mod tool;
pub mod user;

modules! {
    setup package_facts service_facts getent
    apt apt_repository dnf pip
    service systemd cron
    user group
    hostname modprobe mount sysctl
}
