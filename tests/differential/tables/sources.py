"""Where packages come from, and what Debian's tools are told about them."""

from pathlib import Path
from typing import Any

from ..table import BOOLS, Known, Table

KEYS = {path.stem: path.read_text() for path in sorted((Path(__file__).parents[1] / "hosts/keys").iterdir())}
OAK, ELM = ("CBD39EB6F1E99EF81738E45F9F843C180C944E2F", "065DD6BA89222032F53F3DF867DDD9C6714978CE")
ELM_SUBKEY, EXPIRED = "AD1CB6094F784980", "E3DCED46D65F3158"
SITE = "http://127.0.0.1:8000"

# The tables of keys and sources share a host.
SOURCES: dict[str, Any] = {
    "setup": "mkdir /srv/keys; cd /srv/keys\n"
    + "".join(f"echo '{key}' >{name}.asc; gpg -q --dearmor <{name}.asc >{name}.gpg\n" for name, key in KEYS.items())
    + """
        echo junk >junk; cat oak.asc elm.asc >both.asc
        setsid python3 -m http.server -b 127.0.0.1 8000 >/dev/null 2>&1 </dev/null &
        for _ in $(seq 600); do (: </dev/tcp/127.0.0.1/8000) 2>/dev/null && break; sleep 0.1; done
    """,
    "reset": "rm -rf /etc/apt/{trusted.gpg*,keyrings,sources.list.d/*} /etc/yum.repos.d /srv/linked; mkdir /etc/{apt/trusted.gpg.d,yum.repos.d}",
    "observe": """
        find /etc/apt/sources.list.d /etc/yum.repos.d /srv/linked ! -type d -printf '%p %y %m %u\\n' 2>/dev/null | sort
        cat /etc/apt/sources.list.d/* /etc/yum.repos.d/* 2>/dev/null
        stat -c '%n %a' /etc/apt/keyrings{,/*} 2>/dev/null; cksum /etc/apt/keyrings/* 2>/dev/null
        for ring in /etc/apt/trusted.gpg /etc/apt/trusted.gpg.d/*.gpg; do
          [ ! -s $ring ] || { echo $ring; gpg -q --show-keys --with-colons $ring | grep ^fpr; }
        done
    """,
}

PLAIN = r"X-Repolib-Name: wood\nTypes: deb\nURIs: http://repo.test/a\n"
DEB822 = Table(
    name="deb822_repository",
    module="deb822_repository",
    **SOURCES,
    states={
        "file": {
            "none": "",
            "same": f"printf '{PLAIN}' >/etc/apt/sources.list.d/wood.sources",
            "private": f"printf '{PLAIN}' | install -m 600 -o app /dev/stdin /etc/apt/sources.list.d/wood.sources",
            "other": "cd /etc/apt/sources.list.d; echo '# mine' | tee wood.sources >my-wood20.sources",
            "link": "echo '# mine' >/srv/linked; ln -s /srv/linked /etc/apt/sources.list.d/wood.sources",
        },
        "key": {
            "none": "",
            "same": "install -D -m 644 /srv/keys/oak.asc /etc/apt/keyrings/wood.asc",
            "others": "for end in asc gpg; do install -D -m 600 /srv/keys/elm.$end /etc/apt/keyrings/wood.$end; done",
        },
    },
    arguments={
        "name": (1, [*["wood"] * 5, "My Wood2.0", "a_b  c/é"]),
        "uris": (0.9, ["http://repo.test/a", "http://repo.test/a", ["http://repo.test/a", "file:/b"]]),
        "suites": (0.3, ["stable", "a,b", "./", ""]),
        "components": (0.25, [["main", "contrib"], []]),
        "types": (0.2, ["deb-src", ["deb", "deb-src"]]),
        "signed_by": (
            0.6,
            [
                *[f"{SITE}/{name}" for name in ("oak.asc", "oak.asc", "oak.gpg", "none")],
                *["/srv/keys/oak.gpg", "/srv/keys/none.gpg", OAK, KEYS["oak"], ""],
            ],
        ),
        "state": (0.25, ["absent", "absent", "present"]),
        "mode": (0.15, ["0640", 0o600, "g+w"]),
        "date_max_future": (0.1, [0, 30]),
        "inrelease_path": (0.1, ["a/InRelease"]),
        **{name: (0.1, [["a", "b"]]) for name in ("architectures", "languages", "targets")},
        **{
            name: (0.1, [True, False])
            for name in (
                *("allow_downgrade_to_insecure", "allow_insecure", "allow_weak", "by_hash", "check_date"),
                *("check_valid_until", "enabled", "pdiffs", "trusted"),
            )
        },
    },
)

APT_KEY = Table(
    name="apt_key",
    module="apt_key",
    **SOURCES,
    states={
        "keys": {
            "none": "",
            "main": "cp /srv/keys/oak.gpg /etc/apt/trusted.gpg",
            "own": "cat /srv/keys/{oak,elm}.gpg >/etc/apt/trusted.gpg.d/wood.gpg",
            "expired": "cat /srv/keys/{ash,elm}.gpg >/etc/apt/trusted.gpg",
        }
    },
    # Never `keyserver`.
    arguments={
        "id": (0.6, [OAK, OAK, OAK[-16:], OAK[-8:], f"0x{OAK[-8:].lower()}", ELM, ELM_SUBKEY, EXPIRED, "junk", "ABC"]),
        "url": (0.4, [f"{SITE}/{name}" for name in ("oak.asc", "oak.asc", "oak.gpg", "both.asc", "junk", "none")]),
        "data": (0.2, [KEYS["oak"], KEYS["elm"], "junk"]),
        "file": (0.3, [f"/srv/keys/{name}" for name in ("oak.asc", "oak.gpg", "elm.gpg", "ash.asc", "none")]),
        "keyring": (0.25, ["/etc/apt/trusted.gpg.d/wood.gpg"]),
        "state": (0.35, ["absent", "absent", "present"]),
    },
    sensible=lambda args: len({"url", "data", "file"} & set(args)) == 1 or (args.get("state") and len(args) < 3),
    known=(
        Known(
            "`apt_key` does not add a key that has expired or is not the one that `id` names",
            lambda _, ansible, ours: ansible.status == ours.status == "failed" and len(ansible.host) > len(ours.host),
        ),
    ),
)

REPO = r"[wood]\nbaseurl = http://repo.test/a\nname = Wood\n\n"
REPOS = {
    "same": REPO,
    "by hand": r"# mine\n[wood]\nName=Wood\n; why\nbaseurl: http://repo.test/a\n",
    "among others": rf"[zoo]\nname=Z\ngpgkey=file:///a\n   file:///b\n\nempty=\n{REPO}[ash]\nb=%%1 # x\na=2\n",
    "other": r"[zoo]\r\nname=Z\r\ngpgkey=\r\n\ta\r\n\r\n\tb",
    "defaults": rf"[DEFAULT]\ngpgcheck=1\n{REPO}",
    "twice": REPO * 2,
    "junk": r"junk\n",
    "empty": "",
}
YUM_REPOSITORY = Table(
    name="yum_repository",
    module="yum_repository",
    **SOURCES,
    states={
        "file": {
            "none": "",
            "link": f"printf '{REPO}' >/srv/linked; ln -s /srv/linked /etc/yum.repos.d/wood.repo",
            **{name: f"printf '{text}' >/etc/yum.repos.d/wood.repo" for name, text in REPOS.items()},
        }
    },
    arguments={
        "name": (1, [*["wood"] * 6, "zoo", "new one"]),
        "description": (0.95, ["Wood", "Wood", "Wood", "100% é ", ""]),
        "baseurl": (0.9, [*["http://repo.test/a"] * 3, ["http://repo.test/$basearch", "file:///b"], "a,b"]),
        "file": (0.3, ["wood", "wood", "other"]),
        "state": (0.3, ["absent", "absent", "present"]),
        "reposdir": (0.04, ["/srv/none"]),
        "gpgkey": (0.15, ["file:///a", ["file:///a", "file:///b"], []]),
        "exclude": (0.08, [["a*", "b"]]),
        "excludepkgs": (0.04, ["a b"]),
        "includepkgs": (0.08, [["a*", "b"]]),
        "mode": (0.15, ["0600"]),
        "owner": (0.08, ["app"]),
        "ip_resolve": (0.05, [4, "IPv6"]),
        "failovermethod": (0.05, ["priority"]),
        "keepalive": (0.03, BOOLS),
        **{name: (0.05, ["http://repo.test/m"]) for name in ("metalink", "mirrorlist", "proxy", "include")},
        **{
            name: (0.04, [10, "word"])
            for name in (
                *("bandwidth", "cost", "deltarpm_percentage", "metadata_expire", "priority", "proxy_username"),
                *("retries", "ca_cert", "client_cert", "sslclientkey", "throttle", "timeout", "username"),
            )
        },
        **{name: (0.05, ["s3cret-word"]) for name in ("password", "proxy_password")},
        **{
            name: (0.06, [True, False])
            for name in (
                *("countme", "enabled", "enablegroups", "gpgcheck", "module_hotfixes", "repo_gpgcheck"),
                *("s3_enabled", "skip_if_unavailable", "validate_certs"),
            )
        },
    },
)

ANSWERS = (
    r"wood wood/a string one\nwood wood/b boolean true\nwood wood/m multiselect x, y\nwood wood/p password s3cret\n"
)
QUESTIONS: dict[str, tuple[str, list[str], list[Any]]] = {
    "text": ("wood/a", ["string", "string", "select", "seen"], ["one", "a: b # c", "", 5, True, ["a"]]),
    "boolean": ("wood/b", ["boolean"], [True, "True", "true", False]),
    "multiselect": ("wood/m", ["multiselect"], ["x, y", "y, x", ["y", "x"], ["z"], []]),
    "password": ("wood/p", ["password"], ["s3cret", "s3cret", "other", ""]),
}
DEBCONF = [
    Table(
        name=f"debconf_{kind}",
        module="debconf",
        setup="",
        reset="rm -f /var/cache/debconf/*",
        observe="cd /var/cache/debconf; cat {config,passwords}.dat 2>/dev/null; grep -s ^Type templates.dat",
        states={
            "answers": {
                "none": "",
                "seen": f"printf '{ANSWERS}' | debconf-set-selections",
                "unseen": f"printf '{ANSWERS}' | debconf-set-selections -u",
            }
        },
        arguments={
            "name": (1, [*["wood"] * 9, "other"]),
            "question": (0.95, [question]),
            "vtype": (0.95, types),
            "value": (0.95, values),
            "unseen": (0.2, BOOLS),
        },
        known=(
            Known(
                "`debconf` takes a number or a boolean as text",
                lambda case, *_: isinstance(case.args.get("value"), int) and case.args.get("vtype") != "boolean",
            ),
            Known(
                "`debconf` leaves a password out of its result",
                lambda case, ansible, ours: (
                    case.args.get("vtype") == "password"
                    and (ansible.status, ansible.host) == (ours.status, ours.host)
                    and "(password omitted)" in ours.result["current"].values()
                ),
            ),
        ),
    )
    for kind, (question, types, values) in QUESTIONS.items()
]

DPKG_SELECTIONS = Table(
    name="dpkg_selections",
    module="dpkg_selections",
    setup="cp /var/lib/dpkg/status /srv/status",
    reset="cp /srv/status /var/lib/dpkg/status",
    observe="dpkg --get-selections | grep -v '\\sinstall$'",
    states={
        "selection": {
            name: f"printf '%s {name}\\n' git libacl1 | dpkg --set-selections" for name in ("install", "hold", "purge")
        }
    },
    arguments={
        "name": (1, ["git", "git", "git", "libacl1", "git:all", "nowhere", "gi*", ""]),
        "selection": (1, ["install", "hold", "hold", "deinstall", "purge"]),
    },
)

TABLES = [DEB822, APT_KEY, YUM_REPOSITORY, *DEBCONF, DPKG_SELECTIONS]
