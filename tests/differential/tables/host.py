"""cron, mount, sysctl and systemd. The lab's hosts share a kernel, so only what is a host's own may be changed."""

from ..table import BOOLS, Known, Table

TABLES_OF_JOBS = {
    "none": None,
    "job": r"#Ansible: tidy\n* * * * * {user}echo a\n",
    "among others": r"A=1\n# mine\n\n#Ansible: tidy\n5 * * * * {user}echo a\n#Ansible: other\n@daily {user}echo b\n\n",
    "by hand": r"* * * * * {user}echo a\n",
    "other name": r"#Ansible: other\n* * * * * {user}echo a\n",
    "no name": r"#Ansible: \n* * * * * {user}echo a\n",
    "twice": r"#Ansible: tidy\n* * * * * {user}echo a\n#Ansible: tidy\n@daily {user}echo b\n",
    "last marker": r"@daily {user}echo b\n#Ansible: tidy\n",
    "variables": r"A=\"x\"\nB = 2\ntidy=1\nA=3\n",
    "latin-1": r"0 1 * * * {user}ls /srv/caf\351\n",
    "returns": r"# mine\r\n0 1 * * * {user}ls\r\n",
}


def jobs(text: str | None) -> str:
    if text is None:
        return ""
    own, shared = text.format(user=""), text.format(user="app ")
    return f'printf "{own}" | crontab -; printf "{own}" | crontab -u app -; printf "{shared}" >/etc/cron.d/shop'


CRON = Table(
    name="cron",
    module="cron",
    setup="rm /etc/cron.d/*",
    reset="rm -f /etc/cron.d/* /var/spool/cron/crontabs/*",
    observe="""
        crontab -l | cksum; crontab -u app -l; stat -c '%n %a' /etc/cron.d/* && cat /etc/cron.d/*; crontab -l
    """,
    states={"tables": {name: jobs(text) for name, text in TABLES_OF_JOBS.items()}},
    arguments={
        "name": (1, ["tidy", "tidy", "tidy", "A", "A", "B", "new", "two words", ""]),
        "job": (0.9, ["echo a", "echo a", "echo b", "x", "", 'echo "é" %\n']),
        "state": (0.35, ["absent", "absent", "present"]),
        "user": (0.65, ["app", "app", "app", "app", "root", "nowhere", ""]),
        "cron_file": (0.4, ["shop", "shop", "shop", "/etc/cron.d/shop", "new", ""]),
        "minute": (0.2, [5, "*/2", "*"]),
        "weekday": (0.08, ["MON"]),
        "special_time": (0.12, ["daily", "reboot"]),
        "disabled": (0.12, BOOLS),
        "env": (0.3, BOOLS),
        "insertafter": (0.1, ["A", "nowhere"]),
        "insertbefore": (0.1, ["A", "tidy"]),
        "backup": (0.1, BOOLS),
    },
    sensible=lambda args: (
        ("user" in args or "cron_file" not in args)
        and (args.get("env") or not {"insertafter", "insertbefore"} & set(args))
    ),
    masks=(r"/tmp/crontab\w+",),
    known=(
        Known(
            "`cron` keeps the carriage returns of other lines",
            lambda case, ansible, ours: case.state["tables"] == "returns" and ansible.status == ours.status,
        ),
        Known(
            "puts a job under a last line that is its marker",
            lambda case, *_: case.state["tables"] == "last marker" and case.args.get("state") != "absent",
        ),
    ),
)

FSTABS = {
    "empty": "",
    "same": r"one /mnt/m tmpfs defaults 0 0\n",
    "spaced": r"# mine\n\none\t/mnt/m   tmpfs\tdefaults   # why\n/dev/a  /a  ext4  defaults  0  1\n",
    "options": r"one /mnt/m tmpfs size=1m 0 0\n",
    "bind": r"/srv/a /mnt/m none bind 0 0\n",
    "twice": r"one /mnt/m tmpfs size=1m 0 0\ntwo /mnt/m tmpfs defaults 0 0\n",
    "swap": r"/dev/a none swap sw 0 0\none none swap sw 0 0\n",
    "latin-1": r"# caf\351\r\n/dev/a /a ext4 defaults 0 1",
}

MOUNT = Table(
    name="mount",
    module="ansible.posix.mount",
    setup="mkdir /srv/a /srv/b; touch /srv/a/in-a /srv/b/in-b",
    reset="""
        for point in /mnt/m '/mnt/x y' /mnt/deep/er; do while umount "$point" 2>/dev/null; do :; done; done
        rm -rf /mnt/* /etc/fstab* /srv/fstab*
    """,
    observe="""
        grep -a '' /etc/fstab* /srv/fstab* 2>/dev/null; findmnt -rno TARGET,SOURCE,OPTIONS | grep ^/mnt | sed 's/,lowerdir.*//'
        find /mnt -mindepth 1 -printf '%p %m\\n' | sort
    """,
    states={
        "fstab": {name: f"printf '{text}' >/etc/fstab" for name, text in FSTABS.items()},
        "point": {
            "none": "",
            "folder": "mkdir /mnt/m",
            "full": "mkdir /mnt/m; touch /mnt/m/data",
            "mounted": "mkdir /mnt/m; mount -t tmpfs one /mnt/m; touch /mnt/m/data",
            "other": "mkdir /mnt/m; mount -t tmpfs two /mnt/m; touch /mnt/m/data",
            "bound": "mkdir /mnt/m; mount --bind /srv/a /mnt/m",
        },
    },
    arguments={
        "path": (1, [*["/mnt/m"] * 9, "/mnt/m/", "/mnt/x y", "/mnt/deep/er", "none"]),
        "state": (
            1,
            [
                "mounted",
                "mounted",
                "mounted",
                "present",
                "absent",
                "absent",
                "absent_from_fstab",
                "unmounted",
                "remounted",
                "ephemeral",
            ],
        ),
        "src": (0.9, ["one", "one", "one", "two", "/srv/a", "/srv/b"]),
        "fstype": (0.9, ["tmpfs", "tmpfs", "tmpfs", "none", "swap"]),
        "opts": (0.5, ["size=1m", "noexec", "bind", "bind", "defaults", "noauto", "nonsense", ""]),
        "boot": (0.15, [False]),
        "dump": (0.06, [1]),
        "passno": (0.06, [2]),
        "backup": (0.1, BOOLS),
        "fstab": (0.06, ["/srv/fstab"]),
    },
    sensible=lambda args: (
        (args["path"] == "none") == (args.get("fstype") == "swap")
        and (args.get("fstype") == "none") == (args.get("opts") == "bind") == args.get("src", "").startswith("/")
        and (args["path"] != "none" or args["state"] in ("present", "absent", "absent_from_fstab"))
    ),
    masks=(r"\.\d+\.\d{4}-\d\d-\d\d@[\d:]+~",),
    known=(
        Known("`mount` takes an empty `opts` for `defaults`", lambda case, *_: case.args.get("opts") == ""),
        Known(
            "`mount` edits an fstab that is not UTF-8",
            lambda case, ansible, _: case.state["fstab"] == "latin-1" and ansible.status == "failed",
        ),
        Known(
            "takes `/a/` for `/a` with `state: ephemeral`",
            lambda case, *_: case.args["path"].endswith("/") and case.args["state"] == "ephemeral",
        ),
        Known(
            "names its `backup_file` after a removal too",
            lambda case, ansible, ours: case.args.get("backup") and ansible.host == ours.host,
        ),
        Known(
            "`mount` unmounts a bound folder before it binds another",
            lambda case, *_: (
                case.args.get("opts") == "bind"
                and case.args["state"] == "mounted"
                and case.state["point"] in ("mounted", "other", "bound")
            ),
        ),
    ),
)

SETTINGS = {
    "empty": "",
    "same": r"kernel.shmmni=1000\n",
    "spaced": r"# mine\n\n  kernel.shmmni = 1000\n; old\nkernel.msgmni = 500 \n",
    "twice": r"kernel.shmmni=2000\nkernel.msgmni=400\nkernel.shmmni=1000\nkernel.msgmni=500\n",
    "unknown": r"no.such=1\n",
}

SYSCTL = Table(
    name="sysctl",
    module="ansible.posix.sysctl",
    # These belong to the host's IPC namespace. The rest of /proc/sys stays read-only.
    setup="for key in /proc/sys/kernel/{shmmni,msgmni,sem}; do mount --bind $key $key; mount -o remount,bind,rw $key; done",
    reset="rm -f /etc/sysctl.conf /etc/sysctl.d/*; sysctl -q kernel.msgmni=300 kernel.sem='250 32000 32 128'",
    observe="""
        cat /proc/sys/kernel/{shmmni,msgmni,sem}
        find /etc/sysctl.conf /etc/sysctl.d ! -type d -printf '%p %y %m\\n' -exec cat {} ';' 2>/dev/null
    """,
    states={
        "file": {
            "none": "",
            "link": "echo kernel.shmmni=1000 >/etc/sysctl.conf; ln -s ../sysctl.conf /etc/sysctl.d/a.conf",
            **{name: f"printf '{text}' >/etc/sysctl.conf" for name, text in SETTINGS.items()},
        },
        "kernel": {value: f"sysctl -q kernel.shmmni={value}" for value in ("1000", "3000")},
    },
    arguments={
        "name": (1, [*["kernel.shmmni"] * 5, "kernel/shmmni", "kernel.sem", "no.such"]),
        "value": (0.93, [1000, 1000, "1000", 2000, " 2000 ", True, "on", "250  32000 32 128", "", "word"]),
        "state": (0.25, ["absent", "absent", "present"]),
        "reload": (0.4, [False, False, True]),
        "sysctl_set": (0.35, BOOLS),
        "ignoreerrors": (0.2, BOOLS),
        "sysctl_file": (0.25, ["/etc/sysctl.d/a.conf"]),
    },
    known=(Known("`sysctl` keeps repeated lines of other parameters", lambda case, *_: case.state["file"] == "twice"),),
)

SYSTEMD = Table(
    name="systemd",
    module="systemd_service",
    lab=("--systemd",),
    setup=r"""
        body='[Unit]\nStartLimitIntervalSec=0\n[Service]\nExecStart=/bin/sleep infinity\nExecReload=/bin/true\n'
        printf "$body" >/lib/systemd/system/static.service
        for unit in /lib/systemd/system/{tick,tock@}.service /opt/shop.service; do
          printf "$body[Install]\nWantedBy=multi-user.target\n" >$unit
        done
        echo Alias=nick.service >>/lib/systemd/system/tick.service
    """,
    reset="""
        systemctl stop tick tock@a static shop 2>/dev/null || true
        find /etc/systemd/system /run/systemd/system -regex '.*/\\(tick\\|nick\\|tock@a\\|static\\|shop\\|nowhere\\).service' -delete
    """,
    observe="""
        systemctl is-active tick tock@a static shop | xargs
        find /etc/systemd/system /run/systemd/system -regex '.*/\\(tick\\|nick\\|tock@a\\|static\\|shop\\|nowhere\\).service' -printf '%p %l\\n' | sort
    """,
    states={
        "links": {
            "none": "systemctl daemon-reload",
            "enabled": "systemctl -q enable tick tock@a /opt/shop.service",
            "runtime": "systemctl -q enable --runtime tick tock@a",
            "linked": "systemctl -q link /opt/shop.service",
            "masked": "systemctl -q enable tick; systemctl -q mask tick static",
        },
        "units": {
            "stopped": "",
            "running": "for unit in tick tock@a static shop; do systemctl -q start $unit 2>/dev/null || true; done",
        },
    },
    arguments={
        "name": (
            0.97,
            ["tick", "tick", "tick.service", "nick", "tock@a", "static", "shop", "/opt/shop.service", "nowhere"],
        ),
        "state": (0.55, ["started", "stopped", "restarted", "reloaded"]),
        "enabled": (0.55, [True, False]),
        "masked": (0.25, [True, False]),
        "force": (0.1, BOOLS),
        "daemon_reload": (0.08, BOOLS),
    },
    sensible=lambda args: {"state", "enabled", "masked"} & set(args),
    ignored=("status",),
    known=(
        Known(
            "`systemd` sees whether a unit that is named by its path is enabled",
            lambda case, *_: case.args.get("name", "").startswith("/") and case.state["links"] == "enabled",
        ),
    ),
)

TABLES = [CRON, MOUNT, SYSCTL, SYSTEMD]
