//! The commonest work of community.mysql, on a MariaDB that is reached by its socket. Python does all the rest.

pub mod db;
pub mod info;
mod login;
pub mod query;
mod session;
pub mod user;

modules! { db info query user }
