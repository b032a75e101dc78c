//! The native part of community.mysql. tests/differential holds its results to Ansible's.

use super::{host_as_for, native_results};
use crate::support::Project;

/// Each socket greets in its own way, and then says no more.
const STRANGERS: &str = r#"
import socket, time
from concurrent.futures import ThreadPoolExecutor
def serve(name, greeting):
    server = socket.socket(socket.AF_UNIX)
    server.bind("/run/" + name)
    server.listen()
    client, _ = server.accept()
    client.send(greeting)
    time.sleep(600)
list(ThreadPoolExecutor(3).map(serve, ["silent", "mysql", "short"], [b"", b"\7\0\0\0\n8.0.1\0", b"\x10\0\0\0\n11.0.1-MariaDB\0"]))
"#;

#[test]
fn mariadb_is_served_natively_and_the_rest_is_handed_over() {
    let Some(lab) = host_as_for("mariadb") else { return };
    lab.shell("h1", r"printf '[client]\nsocket=/run/db.sock\n' >/root/.my.cnf");
    lab.converges(
        &Project::new(),
        "/srv/db/shop",
        &[
            ("mysql_db: {name: shop}", "sql 'USE shop'"),
            ("mysql_user: {name: ann, password: first-word}", "mariadb -u ann -pfirst-word -e 'SELECT 1'"),
            (
                "mysql_user: {name: ann, host_all: true, password: next-word}",
                "mariadb -u ann -pnext-word -e 'SELECT 1'",
            ),
            ("mysql_db: {name: shop, state: absent}", "! sql 'USE shop'"),
        ],
    )
    .says("CREATE DATABASE `shop`")
    .never_says("first-word");

    std::fs::write(lab.path("h1", "/opt/strangers.py"), STRANGERS).unwrap();
    lab.shell(
        "h1",
        "setsid python3 /opt/strangers.py >/dev/null 2>&1 </dev/null &
        for name in silent mysql short; do until grep -q \"00010000.*/run/$name\" /proc/net/unix; do sleep 0.05; done; done
        sql 'SET GLOBAL max_allowed_packet = 64 << 20; CREATE ROLE staff'",
    );
    native_results(
        &lab,
        &[
            // More than one packet holds.
            ("mysql_query: {query: \"SELECT REPEAT('x', 17e6) AS a, 7 AS b\"}", "r.query_result[0][0].b == 7"),
            ("mysql_info: {filter: version, login_user: ann, login_password: next-word}", "r.version.major >= 10"),
            (
                "mysql_info: {filter: version, login_user: ann, login_password: last-word}",
                "r is failed and '1045' in r.msg",
            ),
            (
                "mysql_info: {filter: version, login_unix_socket: /run/silent, connect_timeout: 1}",
                "r is failed and 'connect_timeout' in r.msg",
            ),
            (
                "mysql_info: {filter: version, login_unix_socket: /run/mysql}",
                "r is failed and 'any server but MariaDB' in r.msg",
            ),
            ("mysql_info: {filter: version, login_unix_socket: /run/short}", "r is failed and 'protocol' in r.msg"),
            ("mysql_info: {filter: version, config_file: /none}", "r is failed and 'without a socket' in r.msg"),
            ("mysql_info: {filter: version, login_host: h1}", "r is failed and 'without a socket' in r.msg"),
            ("mysql_info: {filter: users}", "r is failed and 'any filter but' in r.msg"),
            ("mysql_query: {query: 'SELECT 1; SELECT 2'}", "r is failed and 'semicolon' in r.msg"),
            ("mysql_db: {name: 'a` b'}", "r is failed and 'other signs' in r.msg"),
            (r"mysql_user: {name: 'a\'}", "r is failed and 'backslash' in r.msg"),
            ("mysql_user: {name: ann, password: \"'--\", encrypted: true}", "r is failed and 'kind of hash' in r.msg"),
            ("mysql_user: {name: staff, host_all: true, state: absent}", "r is failed and 'roles' in r.msg"),
            ("mysql_user: {name: ann, priv: '*.*:ALL'}", "r is failed and 'lacks the argument `priv`' in r.msg"),
        ],
    );
}
