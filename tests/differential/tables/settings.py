"""alternatives, locale_gen, timezone, pam_limits and openssl_dhparam."""

from ..table import BOOLS, Known, Table, script

BACKUP = r"\.\d+\.\d{4}-\d\d-\d\d@[\d:]+~"

INSTALL = "update-alternatives --quiet --install /usr/local/bin/saw saw"
PAGE = {"name": "saw.1", "link": "/srv/saw.1", "path": "/srv/a.1"}
BOTH = f"{INSTALL} /srv/a 10 --slave /srv/saw.1 saw.1 /srv/a.1; {INSTALL} /srv/b 60"
ALTERNATIVES = Table(
    name="alternatives",
    module="community.general.alternatives",
    setup="touch /srv/{a,b,c,a.1,b.1} '/srv/d e'",
    reset="update-alternatives --quiet --remove-all saw 2>/dev/null || true",
    observe="update-alternatives --query saw; readlink -e /usr/local/bin/saw /srv/saw /srv/saw.1",
    states={
        "group": {
            "none": "",
            "one": f"{INSTALL} /srv/a 50",
            "auto": BOTH,
            "manual": f"{BOTH}; update-alternatives --quiet --set saw /srv/a",
        }
    },
    arguments={
        "name": (1, ["saw"]),
        "path": (0.97, [*["/srv/a"] * 5, "/srv/b", "/srv/b", "/srv/c", "/srv/c", "/srv/none"]),
        "link": (0.6, [*["/usr/local/bin/saw"] * 4, "/srv/saw"]),
        "priority": (0.4, [10, 50, 70, 0]),
        "state": (0.7, ["present", "selected", "auto", "absent"]),
        "subcommands": (0.3, [[PAGE], [PAGE], [PAGE | {"path": "/srv/b.1"}], [], [{"name": "saw.1"}]]),
    },
)

# Each takes localedef a moment only, unlike any in UTF-8.
LISTS = {
    "commented": r"# mine\n# de_DE ISO-8859-1\n# de_DE@euro ISO-8859-15\n# en_US.ISO-8859-15 ISO-8859-15\n",
    "one": r"de_DE ISO-8859-1\n#de_DE@euro ISO-8859-15\n#  en_US.ISO-8859-15 ISO-8859-15\n",
    "two": r"de_DE ISO-8859-1\nen_US.ISO-8859-15 ISO-8859-15\n",
    "empty": "",
}
LOCALE_GEN = Table(
    name="locale_gen",
    module="community.general.locale_gen",
    setup="",
    reset="rm -f /usr/lib/locale/locale-archive",
    observe="cat /etc/locale.gen; locale -a",
    states={
        "list": {name: f"printf '{text}' >/etc/locale.gen" for name, text in LISTS.items()},
        "generated": {"yes": "locale-gen >/dev/null", "no": ""},
    },
    arguments={
        "name": (
            1,
            ["de_DE", "de_DE", "de_DE@euro", "en_US.ISO-8859-15", ["de_DE", "en_US.ISO-8859-15"], "C.UTF-8", "xx", []],
        ),
        "state": (0.5, ["absent", "absent", "present"]),
    },
    known=(
        Known(
            "`locale_gen` adds a line that /etc/locale.gen lacks",
            lambda case, _, ours: (
                ours.status == "changed"
                and case.args.get("state") != "absent"
                and any(f"{name} " not in LISTS[case.state["list"]] for name in ours.result["name"])
            ),
        ),
    ),
)

OSLO = "/usr/share/zoneinfo/Europe/Oslo"
TIMEZONE = Table(
    name="timezone",
    module="community.general.timezone",
    setup=script("clock"),
    reset="rm -f /etc/localtime /etc/timezone /run/timedated /run/clock.log",
    observe="cat /etc/timezone /run/clock.log; readlink /etc/localtime; cksum /etc/localtime",
    states={
        "systemd": {"yes": "touch /run/timedated", "no": ""},
        "name": {"none": "", "same": "echo Europe/Oslo >/etc/timezone", "other": "echo Etc/UTC >/etc/timezone"},
        "zone": {
            "link": f"ln -s {OSLO} /etc/localtime",
            "relative": f"ln -s ..{OSLO} /etc/localtime",
            "other": "ln -s /usr/share/zoneinfo/Etc/UTC /etc/localtime",
            "copy": f"cp {OSLO} /etc/localtime",
        },
    },
    # Never `hwclock`.
    arguments={"name": (0.97, [*["Europe/Oslo"] * 6, "Etc/UTC", "UTC", "Asia/Tokyo", "Europe", "Nowhere"])},
)

LIMITS = {
    "empty": "",
    "same": r"app\tsoft\tnofile\t1000\n",
    "spaced": r"# mine\n\n  app   soft  nofile   1000  # why\n* hard core 0\n# End of file\n",
    "remarks": r"* hard core 0 # theirs\napp soft nofile 1000\nodd line\n",
    "unlimited": r"app soft nofile unlimited\r\napp soft nice -1\r\n",
    "twice": r"app soft nofile 500\napp soft nofile 3000\n",
    "unfinished": r"* hard core 0",
    "invalid": r"* hard core lots\n",
    "latin-1": r"# caf\351\napp soft nofile 1000\n",
}
PAM_LIMITS = Table(
    name="pam_limits",
    module="community.general.pam_limits",
    setup="",
    reset="rm -f /etc/security/limits.conf* /etc/security/limits.d/*",
    observe="find /etc/security/limits* ! -type d -printf '%p %y %m\\n' | sort; cat /etc/security/limits{.conf,.d/*}",
    states={
        "file": {"none": "", **{name: f"printf '{text}' >/etc/security/limits.conf" for name, text in LIMITS.items()}}
    },
    arguments={
        "domain": (1, [*["app"] * 8, "*", "@app"]),
        "limit_type": (1, [*["soft"] * 8, "hard", "-"]),
        "limit_item": (1, [*["nofile"] * 6, "core", "nice"]),
        "value": (1, [1000, 1000, "1000", 2000, 10, 0, -1, -5, "unlimited", "infinity", "lots"]),
        "use_min": (0.25, BOOLS),
        "use_max": (0.25, BOOLS),
        "comment": (0.25, ["mine", ""]),
        "backup": (0.12, BOOLS),
        "dest": (0.12, ["/etc/security/limits.d/a.conf", "/etc/security/limits.d/a.conf", "/srv/none/a.conf"]),
    },
    masks=(BACKUP,),
    known=(
        Known(
            "`pam_limits` keeps the other lines as they are",
            lambda case, _, ours: (
                case.state["file"] in ("unlimited", "latin-1", "unfinished", "remarks")
                and "dest" not in case.args
                and ours.status != "failed"
            ),
        ),
        Known(
            "makes no file or backup when it fails", lambda _, ansible, ours: ansible.status == ours.status == "failed"
        ),
    ),
)

DHPARAM = Table(
    name="openssl_dhparam",
    module="community.crypto.openssl_dhparam",
    setup="openssl dhparam -out /srv/512.pem 512 2>/dev/null",
    reset="rm -rf /srv/t; mkdir /srv/t",
    observe="""
        find /srv/t -mindepth 1 -printf '%p %y %m %u\\n' | sort; cmp -s /srv/512.pem /srv/t/dh.pem && echo kept
        openssl dhparam -in /srv/t/dh.pem -text -noout 2>/dev/null | head -1
    """,
    states={
        "file": {
            "none": "",
            "same": "cp /srv/512.pem /srv/t/dh.pem",
            "private": "install -m 600 -o app /srv/512.pem /srv/t/dh.pem",
            "junk": "echo junk >/srv/t/dh.pem",
        }
    },
    arguments={
        "path": (1, [*["/srv/t/dh.pem"] * 12, "/srv/t/none/dh.pem"]),
        "size": (1, [512, 512, 512, "512", 520, 8]),
        "state": (0.25, ["absent", "absent", "present"]),
        "force": (0.15, BOOLS),
        "backup": (0.2, BOOLS),
        "mode": (0.3, ["0640"]),
        "owner": (0.2, ["app"]),
        "return_content": (0.3, BOOLS),
        "select_crypto_backend": (0.15, ["auto", "openssl"]),
    },
    masks=(BACKUP, r"(?<=PARAMETERS-----\n)[\w+/=\n]+(?=-----END)"),
)

TABLES = [ALTERNATIVES, LOCALE_GEN, TIMEZONE, PAM_LIMITS, DHPARAM]
