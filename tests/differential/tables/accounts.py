"""user and group, with the shadow suite's programs and with BusyBox's."""

from dataclasses import replace

from ..table import BOOLS, Known, Table, script

OLD, NEW = "$1$old$aaaaaaaaaaaaaaaaaaaaaa", "$1$new$bbbbbbbbbbbbbbbbbbbbbb"
SETUP = """
    printf 'crew:x:3000:\\nnear:x:3001:\\n' >>/etc/group; printf 'crew:!::\\nnear:!::\\n' >>/etc/gshadow
    mkdir /srv/saved /srv/skeleton; cp -a /etc/{passwd,shadow,group,gshadow,subuid,subgid,login.defs} /srv/saved
    rm -rf /etc/skel/.bash* /home/*; echo hello >/srv/skeleton/note; ln -s note /srv/skeleton/link
"""
RESET = "cp -a /srv/saved/* /etc; rm -rf /home/* /srv/homes /var/mail/ann"
# The day of the last change of a password is masked, unless it is the one that the state set.
OBSERVE = """
    for file in passwd shadow group; do grep -vxFf /srv/saved/$file /etc/$file | sed "s/^/$file /"; done |
      sed -E 's/^(shadow [^:]*:[^:]*):[2-9][0-9]{4}:/\\1:today:/'
    grep -c . /etc/group; find /home/* /srv/homes -printf '%p %y %m %U:%G\\n' 2>/dev/null | sort
    cat /home/ann/.ssh/id_* 2>/dev/null | grep -x mine
"""


def ann(password: str = OLD, ageing: str = "0:99999:7::", home: bool = True) -> str:
    return f"""
        echo ann:x:2000:2000:Ann:/home/ann:/bin/sh >>/etc/passwd; echo 'ann:{password}:19000:{ageing}:' >>/etc/shadow
        echo ann:x:2000: >>/etc/group; echo 'ann:!::' >>/etc/gshadow
        {"install -d -o ann -g ann /home/ann; install -o ann -g ann /dev/null /home/ann/data" if home else ""}
    """


def key(name: str) -> str:
    return f"{ann()}\ninstall -d -o ann -m 700 /home/ann/.ssh; echo mine >/home/ann/.ssh/{name}"


USER = Table(
    name="user",
    module="user",
    setup=SETUP,
    reset=RESET,
    observe=OBSERVE,
    states={
        "ann": {
            "none": "",
            "stray home": "mkdir /home/ann; touch /home/ann/data",
            "stray group": "echo ann:x:2000: >>/etc/group; echo 'ann:!::' >>/etc/gshadow",
            "plain": ann(),
            "member": ann() + "sed -i '/^crew:/s/$/ann/' /etc/group /etc/gshadow",
            "own member": ann() + "sed -i '/^\\(crew\\|ann\\):/s/$/ann/' /etc/group /etc/gshadow",
            "locked": ann(f"!{OLD}"),
            "no password": ann("!"),
            "expiring": ann(ageing="1:30:5:3:20000"),
            "homeless": ann(home=False),
            "private key": key("id_ed25519"),
            "public key": key("id_ed25519.pub"),
        },
    },
    arguments={
        "name": (1, ["ann"]),
        "state": (0.2, ["present", "absent", "absent"]),
        "uid": (0.15, [2000, 2001, 1000]),
        "non_unique": (0.08, BOOLS),
        "group": (0.2, ["crew", "3001", "ann", "nowhere", ""]),
        "groups": (
            0.35,
            ["crew", "near", "crew,near", ["near", 3000], "", [], "ann", "crew, near", "nowhere", ["ann", "crew"]],
        ),
        "append": (0.2, BOOLS),
        "comment": (0.15, ["Ann", "", "Änn, Room 1", "a:b"]),
        "home": (0.25, ["/home/ann", "/home/ann/", "/srv/homes/deep/ann", "/home/other"]),
        "move_home": (0.25, BOOLS),
        "create_home": (0.2, [False, False, True]),
        "skeleton": (0.1, ["/srv/skeleton", "/nowhere", "/dev/null"]),
        "umask": (0.08, ["077", "027"]),
        "shell": (0.15, ["/bin/sh", "/bin/bash", ""]),
        "system": (0.1, BOOLS),
        "force": (0.15, BOOLS),
        "remove": (0.3, BOOLS),
        "password": (0.3, [OLD, NEW, NEW, "!", "*", "", f"!{OLD}"]),
        "update_password": (0.15, ["on_create", "on_create", "always"]),
        "password_lock": (0.25, [True, False]),
        "expires": (0.15, [-1, 0, 1728000000, 1728050000.5, 2000000000]),
        "password_expire_max": (0.08, [30, -1, 0]),
        "password_expire_min": (0.08, [1, 0]),
        "password_expire_warn": (0.08, [5, 7]),
        "password_expire_account_disable": (0.08, [3, -1, 0]),
        "generate_ssh_key": (0.2, BOOLS),
        "ssh_key_type": (1, ["ed25519"]),
        "ssh_key_file": (0.06, ["keys/one", "/home/key"]),
        "uid_min": (0.05, [5000]),
        "local": (0.08, BOOLS),
    },
    sensible=lambda args: "groups" in args or not args.get("append"),
    ignored=("stdout", "stderr", "stdout_lines", "stderr_lines"),
    masks=(r"SHA256:\S+", r"AAAA\S+"),
    known=(
        Known(
            "`user` gives a link from `skeleton` to the user",
            lambda case, *_: case.state["ann"] != "none" and case.args.get("skeleton") == "/srv/skeleton",
        ),
        Known(
            "is unchanged when `password_expire_account_disable: -1` already holds",
            lambda case, ansible, ours: (
                case.args.get("password_expire_account_disable") == -1 and ansible.host == ours.host
            ),
        ),
    ),
)

GROUP = Table(
    name="group",
    module="group",
    setup=SETUP,
    reset=RESET,
    observe=OBSERVE,
    states={
        "ann": {
            "none": "",
            "empty": "echo ann:x:2000: >>/etc/group; echo 'ann:!::' >>/etc/gshadow",
            "members": "echo ann:x:2000:app,deploy >>/etc/group; echo 'ann:!::app,deploy' >>/etc/gshadow",
            "primary": ann(),
        },
    },
    arguments={
        "name": (1, ["ann"]),
        "state": (0.4, ["present", "absent", "absent"]),
        "gid": (0.6, [2000, 2001, 3000, 0]),
        "non_unique": (0.2, BOOLS),
        "system": (0.2, BOOLS),
        "force": (0.2, BOOLS),
        "local": (0.2, BOOLS),
        "gid_min": (0.1, [5000]),
        "gid_max": (0.1, [6000]),
    },
    ignored=USER.ignored,
)


WITH_BUSYBOX = (
    Known("`password_lock` is applied", lambda case, *_: "password_lock" in case.args),
    Known(
        "`group` may be a number, and must exist", lambda case, *_: case.args.get("group") in ("3001", "nowhere", "")
    ),
    Known(
        "a missing `chage` fails the task before the home is made",
        lambda case, ansible, _: ansible.status == "failed" and any("password_expire" in name for name in case.args),
    ),
)


def with_busybox(table: Table, known: tuple[Known, ...] = ()) -> Table:
    arguments = {name: choices for name, choices in table.arguments.items() if name != "local"}
    return replace(
        table,
        name=f"busybox_{table.name}",
        setup=SETUP + script("busybox"),
        arguments=arguments,
        known=table.known + known,
    )


TABLES = [USER, GROUP, with_busybox(USER, WITH_BUSYBOX), with_busybox(GROUP)]
