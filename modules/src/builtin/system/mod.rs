//! Modules for facts, packages, services and accounts.

pub mod alternatives;
pub mod apt;
pub mod apt_key;
pub mod apt_repository;
pub mod cron;
pub mod deb822_repository;
pub mod debconf;
pub mod dnf;
pub mod dpkg_selections;
mod edit;
pub mod getent;
pub mod group;
pub mod hostname;
pub mod locale_gen;
pub mod modprobe;
pub mod mount;
pub mod openssl_dhparam;
pub mod package_facts;
mod package_lock;
pub mod pam_limits;
pub mod pip;
mod read;
pub mod service;
pub mod service_facts;
mod services;
pub mod setup;
pub mod sysctl;
pub mod systemd;
pub mod timezone;
mod tool;
mod unit_links;
pub mod user;
pub mod yum_repository;

modules! {
    setup package_facts service_facts getent
    apt debconf dpkg_selections dnf pip
    apt_key apt_repository deb822_repository yum_repository
    service systemd cron
    user group
    hostname modprobe mount sysctl
    alternatives locale_gen openssl_dhparam pam_limits timezone
}
