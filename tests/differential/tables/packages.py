"""apt, apt_repository, dnf and pip."""

import re
from dataclasses import replace
from pathlib import Path

from ..table import BOOLS, Known, Table, script

OUTPUT = ("stdout", "stderr", "stdout_lines", "stderr_lines")


def installed(*files: str) -> str:
    return "dpkg -i " + " ".join(f"/srv/stable/{file}.deb" for file in files)


def automatic(*names: str) -> str:
    return f"printf 'Package: %s\\nAuto-Installed: 1\\n\\n' {' '.join(names)} >>/var/lib/apt/extended_states"


def pin(version: str, priority: int) -> str:
    return f"printf 'Package: oak\\nPin: version {version}\\nPin-Priority: {priority}\\n' >/etc/apt/preferences"


APT = Table(
    name="apt_name",
    module="apt",
    setup=script("apt"),
    reset="""
        rm -rf /etc/wood /etc/apt/preferences /var/lib/apt/extended_states /var/lib/dpkg/info /var/cache/apt/*.bin
        mkdir /var/lib/dpkg/info; echo 1 >/var/lib/dpkg/info/format; : >/var/lib/dpkg/info/dpkg.list
        cp /srv/status /var/lib/dpkg/status; touch -d 2024-01-01 /var/lib/apt/lists
    """,
    observe="""
        dpkg-query -Wf '${Package} ${Version} ${db:Status-Abbrev}\\n' | grep -v '^dpkg \\| un $'
        echo automatic: $(apt-mark showauto); grep -r . /etc/wood 2>/dev/null | sort; ls /usr/sbin | grep policy-rc
    """,
    states={
        "oak": {
            "none": "",
            "1.0": installed("oak_1.0"),
            "2.0": installed("oak_2.0"),
            "4.0": "dpkg -i /srv/loose/oak_4.0.deb",
            "held": installed("oak_1.0") + "; echo oak hold | dpkg --set-selections",
            "automatic": installed("oak_1.0") + "; " + automatic("oak"),
            "removed": installed("oak_1.0") + "; dpkg -r oak",
            "edited": installed("oak_1.0") + "; echo mine >/etc/wood/oak",
        },
        "others": {
            "none": "",
            "orphan": installed("acorn_1.0") + "; " + automatic("acorn"),
            "squirrel": installed("acorn_1.0", "squirrel_1.0", "ash_1.0") + "; " + automatic("acorn"),
        },
        "pin": {
            "none": "",
            "other": pin("9", 900),
            "low": pin("1.0", 1001),
            "prefer": pin("1.0", 900),
            "ban": pin("2.0", -1),
        },
    },
    arguments={
        "name": (
            1,
            [
                *[
                    "oak",
                    "oak",
                    "oak",
                    "oak=1.0",
                    "oak=2.0",
                    "oak=1*",
                    "oak=*",
                    "oak=3.0",
                    "oak=9",
                    "oak>=1.0",
                    "oak>=2.0",
                ],
                *[
                    "oak>=3.0",
                    "oa*",
                    "oak:all",
                    "oak/backports",
                    "o.k",
                    "nowhere",
                    "nowhere*",
                    "seed",
                    "timber",
                    "seed=1.0",
                ],
                *["squirrel", "acorn", "blight", "ash", "owl", "*", "", [], [""], ["oak", ""], "oak,moss", " oak"],
                *[["oak", "nowhere"], ["moss", "oak=2.0"], "oak moss", "moss+", "oak-"],
            ],
        ),
        "state": (0.75, ["present", "latest", "latest", "latest", "absent", "absent", "fixed"]),
        "purge": (0.2, BOOLS),
        "autoremove": (0.15, BOOLS),
        "autoclean": (0.04, BOOLS),
        "clean": (0.04, BOOLS),
        "only_upgrade": (0.15, BOOLS),
        "allow_downgrade": (0.25, BOOLS),
        "allow_change_held_packages": (0.15, BOOLS),
        "fail_on_autoremove": (0.15, BOOLS),
        "install_recommends": (0.15, [True, False]),
        "default_release": (0.12, ["backports", "backports", "stable", "nowhere"]),
        "force": (0.08, BOOLS),
        "dpkg_options": (0.1, ["force-confnew", "force-confold,force-confmiss"]),
        "policy_rc_d": (0.08, [101]),
        "update_cache": (0.08, BOOLS),
        "cache_valid_time": (0.05, [0, 60, 2_000_000_000]),
    },
    # `*` would install or remove all that there is.
    sensible=lambda args: args.get("name") != "*" or args.get("state") == "latest",
    ignored=(*OUTPUT, "cache_update_time"),
    known=(
        Known(
            "`apt` does not check `default_release`",
            lambda case, _, ours: case.args.get("default_release") == "nowhere" and ours.status != "failed",
        ),
        Known(
            "`apt` removes a package whose installation failed half way",
            lambda case, *_: case.state.get("fault") == "unpacked" and case.args.get("state") == "absent",
        ),
        Known(
            "`apt` with `name=*` leaves any installed version alone",
            lambda case, _, ours: case.args.get("name") == "oak=*" and ours.status == "ok",
        ),
        Known(
            "`purge` of one version leaves another alone",
            lambda case, _, ours: (
                "=" in str(case.args.get("name"))
                and case.args.get("state") == "absent"
                and case.args.get("purge")
                and ours.status == "ok"
            ),
        ),
        Known(
            "`apt` refuses a `deb` that would break or remove an installed package",
            lambda case, _, ours: (
                ours.status == "failed"
                and case.state.get("others") != "none"
                and any(name in case.args.get("deb", "") for name in ("acorn", "frost", "ivy"))
            ),
        ),
    ),
)

OPTIONS = {name: choices for name, choices in APT.arguments.items() if name not in ("name", "state")}
LOOSE = ["oak_1.0", "oak_4.0", "acorn_0.5", "fern_1.0", "frost_1.0", "ivy_1.0", "orchid_1.0", "weevil_1.0"]
LOOSE += ["usurper_1.0", "alien_1.0", "junk", "nowhere", "../stable/blight_1.0", "../stable/squirrel_1.0"]
LOOSE += ["../stable/oak_2.0", "../stable/owl_1.0", "oak_4.0.deb,/srv/loose/fern_1.0"]

APT_DEB = replace(
    APT,
    name="apt_deb",
    arguments={
        "deb": (1, [f"/srv/loose/{name}.deb" for name in LOOSE]),
        "state": (0.1, ["present", "absent"]),
        **OPTIONS,
    },
)

APT_WHOLE = replace(
    APT,
    name="apt_whole",
    arguments={
        **OPTIONS,
        "upgrade": (0.6, ["dist", "full", "safe", "yes", "no"]),
        "state": (0.2, ["present", "latest", "absent", "fixed"]),
        "autoremove": (0.4, BOOLS),
        "autoclean": (0.15, BOOLS),
        "clean": (0.15, BOOLS),
        "update_cache": (0.25, BOOLS),
    },
)

APT_BROKEN = replace(
    APT,
    name="apt_broken",
    states={
        "fault": {
            "dependency": "dpkg -i --force-depends /srv/stable/squirrel_1.0.deb",
            "unpacked": "dpkg --unpack /srv/stable/oak_1.0.deb",
        },
    },
    arguments={
        "name": (0.7, ["oak", "squirrel", "moss", "*"]),
        "state": (1, ["fixed", "fixed", "present", "latest", "absent"]),
    },
)

# Few options, so that most cases get as far as a change.
APT_PINS = replace(
    APT,
    name="apt_pins",
    arguments={
        "name": (1, ["oak", "oak=1.0", "oak=2.0", "oak=3.0", "oak=1*", "oak>=2.0", "seed", "timber"]),
        "state": (1, ["present", "latest", "latest", "absent"]),
        "allow_downgrade": (0.5, [True]),
        "purge": (0.2, [True]),
    },
)

SOURCE = "deb [trusted=yes] file:/srv/stable ./"

APT_REPOSITORY = Table(
    name="apt_repository",
    module="apt_repository",
    setup=script("apt"),
    reset="rm -rf /etc/apt/sources.list /etc/apt/sources.list.d/* /srv/linked; cd /etc/apt",
    observe="cd /etc/apt; find sources.list* /srv/linked ! -type d -printf '%p %y %m\\n' -exec cat {} ';' 2>/dev/null",
    states={
        "list": {
            "none": "",
            "main": f"echo '{SOURCE}' >sources.list",
            "own": f"echo '{SOURCE}' >sources.list.d/wood.list",
            "private": f"printf '# mine\\n{SOURCE}\\ndeb-src file:/srv/a b c\\n' >sources.list.d/wood.list; chmod 600 */wood.list",
            "commented": f"printf '# {SOURCE}\\n' >sources.list.d/wood.list",
            "remark": f"printf '# mine\\n{SOURCE} # why\\n' >sources.list.d/wood.list",
            "twice": f"printf '{SOURCE}\\n# {SOURCE}\\n' >sources.list.d/wood.list",
            "link": "echo 'deb-src file:/srv/a b c' >/srv/linked; ln -s /srv/linked sources.list.d/wood.list",
            "other": "echo 'deb-src file:/srv/a b c' >sources.list.d/wood.list",
        },
    },
    arguments={
        "repo": (
            1,
            [
                *[
                    SOURCE,
                    SOURCE,
                    SOURCE,
                    SOURCE.replace(" ", "  "),
                    f"{SOURCE} # note",
                    f"# {SOURCE}",
                    "junk",
                    "",
                    "deb",
                ],
                *["deb-src file:/srv/a b c", "deb [arch=amd64 trusted=yes] https://u:p@repo.test:81/a-b/c d e"],
            ],
        ),
        "state": (0.5, ["present", "absent", "absent"]),
        "filename": (0.4, ["wood", "wood", "new", "new.list"]),
        "mode": (0.2, ["0640", 0o600]),
        "update_cache": (1, [False]),
    },
    known=(
        Known(
            "`apt_repository` leaves a source commented out",
            lambda case, _, ours: case.state["list"] == "twice" and ours.status == "ok",
        ),
    ),
)


def rpms(*files: str) -> str:
    return "rpm -i " + " ".join(f"/srv/{file}.rpm" for file in files)


DNF = Table(
    name="dnf",
    module="dnf",
    setup=script("dnf"),
    reset="""
        rm -rf /root/.rpmdb /var/lib/dnf /srv/fetched
        cp /srv/test.repo /etc/yum.repos.d; cp /srv/dnf.conf /etc/dnf
    """,
    observe="rpm -qa | sort; ls /srv/fetched 2>/dev/null",
    states={
        "oak": {"none": "", "1.0": rpms("wood/oak-1.0"), "2.0": rpms("wood/oak-2.0"), "3.0": rpms("extra/oak-3.0")},
        "others": {
            "none": "",
            "acorn": rpms("wood/acorn-1.0"),
            "squirrel": "dnf -qy install squirrel",
            "orphan": "dnf -qy install squirrel; rpm -e squirrel",
        },
        "settings": {
            "plain": "",
            "best": "sed -i s/best=False/best=True/ /etc/dnf/dnf.conf",
            "unchecked": "sed -i /gpgcheck/d /etc/yum.repos.d/test.repo /etc/dnf/dnf.conf",
            "exclude": "echo exclude=oak-2* >>/etc/dnf/dnf.conf",
        },
    },
    arguments={
        "use_backend": (1, ["dnf4"]),
        "name": (
            0.95,
            [
                *["oak", "oak", "oak-1.0", "oak-2.0", "oak-2.0-1.noarch", "oak.noarch", "oa*", "oak-1*", "oak >= 2.0"],
                *["oak < 2.0", "oak-9", "seed", "/opt/oak", "squirrel", "acorn", "blight", "orchid", "fern", "nowhere"],
                *["nowhere*", "@canopy", "@nowhere", "*", "", [], "oak,moss", "oak moss", ["oak", "nowhere"]],
                *[["moss", "orchid"], "/srv/loose/old.rpm", "/srv/loose/old.rpm", "/srv/loose/new.rpm"],
                *["/srv/loose/squirrel.rpm", "/srv/loose/nowhere.rpm"],
            ],
        ),
        "state": (0.8, ["present", "latest", "latest", "absent"]),
        "allow_downgrade": (0.2, BOOLS),
        "allowerasing": (0.15, BOOLS),
        "autoremove": (0.15, BOOLS),
        "disable_gpg_check": (0.5, [True]),
        "enablerepo": (0.2, ["extra", "ex*", "nowhere", "extra,nowhere", "*"]),
        "disablerepo": (0.1, ["wood", "*", "nowhere"]),
        "exclude": (0.08, ["oak", "oak-2*,moss"]),
        "disable_excludes": (0.08, ["all", "main"]),
        "install_weak_deps": (0.1, [False]),
        "skip_broken": (0.12, BOOLS),
        "update_only": (0.12, BOOLS),
        "update_cache": (0.06, BOOLS),
        "security": (0.04, BOOLS),
        "nobest": (0.06, BOOLS),
        "download_only": (0.05, [True]),
        "download_dir": (0.3, ["/srv/fetched"]),
    },
    sensible=lambda args: args.get("name") != "*" or args.get("state") == "latest",
    ignored=("results", "ansible_facts"),
    known=(
        Known(
            "`dnf` keeps an installed version that `exclude` hides",
            lambda case, _, ours: (
                "oak-2.0-1.noarch" in ours.host
                and case.state["oak"] == "2.0"
                and (case.state["settings"] == "exclude" or "exclude" in case.args)
            ),
        ),
        Known(
            "`dnf` succeeds for a group that is to be absent",
            lambda case, ansible, ours: (
                (ansible.status, ours.status) == ("failed", "ok")
                and ansible.host == ours.host
                and re.match(r"@|oak-\d", str(case.args.get("name")))
            ),
        ),
    ),
)

DNF_VERSIONS = replace(
    DNF,
    name="dnf_versions",
    states={"oak": DNF.states["oak"], "settings": {name: DNF.states["settings"][name] for name in ("plain", "best")}},
    arguments={
        "use_backend": (1, ["dnf4"]),
        "disable_gpg_check": (1, [True]),
        "name": (
            1,
            [
                "oak",
                "oa*",
                "oa*",
                "oak-0.5",
                "oak-2.0",
                "oak >= 1.0",
                "oak < 3",
                "/srv/loose/old.rpm",
                "/srv/loose/new.rpm",
            ],
        ),
        "state": (1, ["present", "latest"]),
        "update_only": (0.25, [True]),
        "allow_downgrade": (0.3, [True]),
    },
)

WHEELS = Path(__file__).parents[2] / "it/system/fixtures/wheels.sh"


def wheels(*names: str) -> str:
    unpack = "".join(f"; cp -r /tmp/{name}/* /srv/env/lib/*/site-packages" for name in names)
    return "cp -al /srv/env.whole /srv/env" + unpack


PIP = Table(
    name="pip",
    module="pip",
    # Ansible's module needs `packaging`, of which pip has a copy.
    setup=WHEELS.read_text()
    + """
        python3 -m venv /srv/env; mv /srv/env /srv/env.whole
        cp -r /srv/env.whole/lib/*/site-packages/pkg_resources /usr/lib/python3/dist-packages
        printf 'oak==1.0\\npine-cone\\n' >/srv/needs.txt
    """,
    reset="rm -rf /srv/env",
    observe="cd /srv/env/lib/*/site-packages && ls -d *.dist-info | grep -v '^pip\\|^setuptools'",
    states={"env": {"empty": wheels(), "old": wheels("oak-1.0"), "new": wheels("oak-2.0", "pine_cone-1.0")}},
    arguments={
        "name": (
            0.85,
            [
                *["oak", "oak", "Oak", "oak==1.0", "oak>1", "oak>=1,<2", "oak[x]", "pine_cone", "pine.cone", "nowhere"],
                *[
                    "oak,pine-cone",
                    ["oak<2", "pine-cone"],
                    "",
                    [],
                    "/srv/wheels/oak-2.0-py3-none-any.whl",
                    "oak pine-cone",
                ],
            ],
        ),
        "requirements": (0.15, ["/srv/needs.txt", "needs.txt"]),
        "version": (0.2, ["1.0", "2", ">=2", ""]),
        "state": (0.6, ["present", "absent", "absent", "latest", "forcereinstall"]),
        "virtualenv": (0.7, ["/srv/env"]),
        "executable": (0.3, ["/srv/env/bin/pip"]),
        "chdir": (0.2, ["/srv"]),
        "extra_args": (0.12, ["--no-deps", "-q", "-U", ""]),
    },
    keywords={"check_mode": (0.3, [True])},
    sensible=lambda args: (
        ("name" in args) != ("requirements" in args) and ("virtualenv" in args) != ("executable" in args)
    ),
    ignored=(*OUTPUT, "cmd"),
)

TABLES = [APT, APT_DEB, APT_WHOLE, APT_BROKEN, APT_PINS, APT_REPOSITORY, DNF, DNF_VERSIONS, PIP]
