"""The modules of community.mysql, against MariaDB."""

import re
from typing import Any

from ..table import BOOLS, Choices, Known, Table, script

LOGIN: Choices = {
    "login_unix_socket": (0.95, [*["/run/db.sock"] * 20, "/run/none.sock"]),
    "login_user": (0.1, ["admin", "admin", "root", "keeper", ""]),
    "login_password": (0.1, ["pa ss#word", "pa ss#word", "wrong"]),
    "config_file": (0.06, ["/root/none.cnf", ""]),
}
OPTION_FILES = {
    "none": "",
    "root": r"# mine\n\n[client]\nuser=root\npassword='unused'\n#ssl\n",
    "admin": r"[mysql]\nuser=nobody\nno-beep\n[client]\nuser = admin\npassword = \"pa ss#word\"\n",
    "socket": r"[client]\r\nsocket=/run/db.sock\r\nUser=admin\r\npassword=pa ss#word\r\n",
}
MARIADB: dict[str, Any] = {
    "setup": script("mariadb"),
    "reset": """
        rm -f /root/.my.cnf
        sql 'SET NAMES utf8mb4; DROP DATABASE IF EXISTS `a_b`; DROP DATABASE IF EXISTS `a%b`;
          DROP DATABASE IF EXISTS `a-b`; DROP DATABASE IF EXISTS shop; CREATE DATABASE shop CHARACTER SET utf8mb4;
          DELETE FROM mysql.global_priv WHERE user IN ("", "ann") OR user LIKE "o_n"; FLUSH PRIVILEGES;
          CREATE TABLE shop.t (id INT PRIMARY KEY, name TEXT); INSERT INTO shop.t VALUES (1, "é"), (2, NULL)'
    """,
    "observe": """
        sql 'SELECT schema_name, default_collation_name FROM information_schema.schemata ORDER BY 1;
          SELECT user, host, plugin, authentication_string, ssl_type, is_role FROM mysql.user ORDER BY 1, 2;
          SHOW TABLES FROM shop; SELECT id, HEX(name) FROM shop.t'
    """,
}
OPTIONS = {name: text and f'printf "{text}" >/root/.my.cnf' for name, text in OPTION_FILES.items()}


def logs_in(args: dict[str, Any]) -> bool:
    return (args.get("login_user") == "admin") == (args.get("login_password") == "pa ss#word")


QUERY = Table(
    name="mysql_query",
    module="community.mysql.mysql_query",
    **MARIADB,
    states={"options": OPTIONS},
    arguments=LOGIN
    | {
        "query": (
            1,
            [
                "SELECT * FROM t",
                "SELECT CURRENT_USER() AS who, DATABASE(), @@autocommit, @@character_set_client, '100%';\n",
                "SELECT * FROM t a JOIN t b USING (name)",
                "SELECT 1.50 AS a, 2e0 AS b, 18446744073709551615 AS c, -1 AS d, SUM(id), COUNT(*) FROM t",
                "SELECT DATE '2024-01-02' AS a, TIMESTAMP '2024-01-02 03:04:05' AS b",
                "SELECT TIMESTAMP '2024-01-02 03:04:05.5' AS a, TIME '03:04:05' AS b, TIME '-27:00:00.25' AS c",
                "SELECT x'41c3a927' AS a, b'1' AS b, JSON_OBJECT('a', 1) AS c, REPEAT('x', 300) AS d",
                "  delete\nFROM t WHERE id = 9;\n",
                "UPDATE t SET name = 'é' WHERE id = 1",
                "/* why */ DELETE FROM t",
                ["INSERT INTO t VALUES (3, 'a;b')", "update t SET name = 'x'", "SELECT id FROM t WHERE id > 5"],
                ["INSERT INTO t VALUES (3, '')", "INSERT INTO t VALUES (1, '')"],
                ["CREATE TABLE IF NOT EXISTS t (a INT)"],
                "TRUNCATE t",
                "GRANT SELECT ON shop.* TO admin@localhost",
                ["CREATE PROCEDURE p() SELECT id FROM t", "CALL p()", "SELECT 2"],
                "SELECT 1; DELETE FROM t",
                [],
                ["DELETE FROM t", 5],
            ],
        ),
        "login_db": (0.96, [*["shop"] * 20, "nowhere"]),
        "single_transaction": (0.35, BOOLS),
    },
    keywords={"check_mode": (0.04, [True])},
    sensible=logs_in,
    ignored=("execution_time_ms",),
    known=(
        Known(
            "`mysql_query` gives a `DECIMAL` or a `TIME` as text",
            lambda case, _, ours: ours.status == "ok" and re.search("1.50|TIME '", str(case.args["query"])),
        ),
    ),
)

INFO = Table(
    name="mysql_info",
    module="community.mysql.mysql_info",
    **MARIADB,
    states={"options": OPTIONS},
    arguments=LOGIN
    | {
        "filter": (1, ["version", "version", "settings", "version,settings", ["settings", " version"], "engines"]),
        "login_db": (0.2, ["shop", "nowhere"]),
    },
    sensible=logs_in,
    ignored=("connector_name", "connector_version"),
)

DB = Table(
    name="mysql_db",
    module="community.mysql.mysql_db",
    **MARIADB,
    states={"options": OPTIONS, "databases": {"few": "", "more": "sql 'CREATE DATABASE `a-b`; CREATE DATABASE `a%b`'"}},
    arguments=LOGIN
    | {
        "name": (1, [*["shop", "a_b", "a-b", "shop, a_b", ["a-b", "a_b"]] * 2, "a%b", "SHOP", "all"]),
        "state": (0.6, ["absent", "absent", "present"]),
        "encoding": (0.3, ["latin1", "utf8mb4", "utf8mb4", "nonsense", ""]),
        "collation": (0.2, ["utf8mb4_bin"]),
    },
    sensible=lambda args: logs_in(args) and (args["name"] != "SHOP" or args.get("state") == "absent"),
)

HASH = "*14E65567ABDB5135D0CFD9A70B3032C179A49EE7"
USER = Table(
    name="mysql_user",
    module="community.mysql.mysql_user",
    **MARIADB,
    states={
        "options": OPTIONS,
        "users": {
            name: text and f'sql "{text}"'
            for name, text in {
                "none": "",
                "same": "CREATE USER ann@localhost IDENTIFIED BY 'secret', ''@localhost",
                "several": "CREATE USER ann@localhost IDENTIFIED BY 'secret', ann@far IDENTIFIED BY 'x', ann@'%'",
                "socket": "CREATE USER ann@localhost IDENTIFIED VIA unix_socket",
                "either": "CREATE USER ann@localhost IDENTIFIED VIA mysql_native_password USING 'invalid' OR unix_socket",
                "tls": "CREATE USER ann@far IDENTIFIED BY 'secret' REQUIRE SSL",
                "role": "DELETE FROM mysql.roles_mapping; CREATE ROLE ann",
            }.items()
        },
    },
    arguments=LOGIN
    | {
        "name": (1, [*["ann"] * 8, "", 'o"n']),
        "password": (0.7, ["secret", "secret", "it's \\ öther", "", HASH]),
        "encrypted": (0.1, BOOLS),
        "host": (0.3, ["%", "far", "FAR", "localhost"]),
        "host_all": (0.35, BOOLS),
        "state": (0.35, ["absent", "absent", "present"]),
        "update_password": (0.2, ["on_create", "on_create", "always", "on_new_username"]),
    },
    sensible=lambda args: logs_in(args) and bool(args.get("encrypted")) == (args.get("password") == HASH),
)

TABLES = [QUERY, INFO, DB, USER]
