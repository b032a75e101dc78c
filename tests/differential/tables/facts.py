"""The facts about a host's distribution, by which roles choose their files."""

from ..table import Table


def release(name: str, id: str, version: str, more: str = "", **files: str) -> str:
    """`files` are in /etc, and are named without their ending `-release`."""
    files["os"] = f'NAME="{name}"\\nID={id}\\n' + (f'VERSION_ID="{version}"\\n' if version else "") + more
    return "\n".join(f"printf '{text}\\n' >/etc/{file}-release" for file, text in files.items())


SUSE = 'ID_LIKE=suse\\nPRETTY_NAME="SUSE Linux Enterprise"\\n'
SAP = "\nmkdir /etc/products.d; cd /etc/products.d; touch SLES_SAP.prod; ln -s SLES_SAP.prod baseproduct"
ARCH = "\ntouch /etc/arch-release"
CLEAR = "\nmv /etc/os-release /usr/lib; ln -s /usr/lib/os-release /etc"

RELEASES = {
    "alma": release("AlmaLinux", "almalinux", "9.4", redhat="AlmaLinux release 9.4 (Seafoam Ocelot)"),
    "alp": release("ALP-Dolomite", "alp-dolomite", "1.0", SUSE),
    "amazon": release("Amazon Linux", "amzn", "2023", system="Amazon Linux release 2023.5 (Amazon Linux)"),
    "arch": release("Arch Linux", "arch", "", "BUILD_ID=rolling") + ARCH,
    "arch arm": release("Arch Linux ARM", "archarm", "", "ID_LIKE=arch") + ARCH,
    "clear": release("Clear Linux OS", "clear-linux-os", "", "VERSION_ID=41000") + CLEAR,
    "cumulus": release(
        "Cumulus Linux", "cumulus-linux", "", 'VERSION_ID=5.9.1\\nID_LIKE=debian\\nVERSION="Cumulus Linux 5.9.1"'
    ),
    "deepin": release("Deepin", "Deepin", "20.9", "VERSION_CODENAME=apricot"),
    "endeavour": release("EndeavourOS", "endeavouros", "", "ID_LIKE=arch") + ARCH,
    "endeavour alone": release("EndeavourOS", "endeavouros", "", "ID_LIKE=arch"),
    "from debian": release("Fir", "fir", "3", 'ID_LIKE=debian\\nPRETTY_NAME="Fir, from Debian"\\nVERSION_CODENAME=one'),
    "from ubuntu": release("Fir", "fir", "3", 'PRETTY_NAME="Fir, from Ubuntu"\\nVERSION_CODENAME=one'),
    "like debian": release("Fir", "fir", "3", "ID_LIKE=debian\\nVERSION_CODENAME=one"),
    "hpc": release("SLE_HPC", "sle_hpc", "15.5", SUSE),
    "alibaba": release("Alibaba Cloud Linux", "alinux", "3", redhat="Alibaba Cloud Linux release 3 (Soaring Falcon)"),
    "gentoo": release("Gentoo", "gentoo", "2.15", gentoo="Gentoo Base System release 2.15"),
    "kylin": release("Kylin Linux Advanced Server", "kylin", "V10", 'VERSION="V10 (Lance)"'),
    "lmde": release("LMDE", "linuxmint", "6", "VERSION_CODENAME=faye"),
    "manjaro": release("Manjaro Linux", "manjaro", "", "ID_LIKE=arch") + ARCH,
    "mint": release("Linux Mint", "linuxmint", "22", "ID_LIKE=ubuntu\\nVERSION_CODENAME=wilma"),
    "openeuler": release("openEuler", "openEuler", "22.03", 'VERSION="22.03 (LTS)"'),
    "pop": release("Pop!_OS", "pop", "22.04", 'ID_LIKE="ubuntu debian"\\nVERSION_CODENAME=jammy'),
    "sl micro": release("SL-Micro", "sl-micro", "6.1", SUSE),
    "sle micro": release("SLE Micro", "sle-micro", "5.5", SUSE),
    "sles": release("SLES", "sles", "15.6", SUSE),
    "sles for sap": release("SLES", "sles", "15.6", SUSE + "VARIANT_ID=sles-sap") + SAP,
    "steam": release("SteamOS", "steamos", "3.6", "ID_LIKE=arch\\nVERSION_CODENAME=holo"),
    "tencent": release(
        "TencentOS Server",
        "tencentos",
        "3.1",
        'VERSION="3.1 (Final)"',
        redhat="CentOS Linux release 8.4 (Core)",
        centos="TencentOS Server release 3.1 (Final)",
    ),
    "uos": release("UnionTech OS Desktop 20 Pro", "uos", "20", "VERSION_CODENAME=eagle"),
    "uos server": release("UnionTech OS Server 20", "UOS", "20", "VERSION_CODENAME=fou"),
}

DISTRIBUTION = Table(
    name="distribution",
    module="setup",
    setup="",
    reset="rm -rf /etc/*-release /etc/debian_version /usr/lib/os-release /etc/products.d",
    observe="",
    states={"release": RELEASES},
    arguments={"gather_subset": (1, ["!all,!min,distribution"])},
    keywords={},
    # These tell how the name was found.
    ignored=tuple(f"ansible_distribution_file_{word}" for word in ("path", "parsed", "variety", "search_string")),
)

TABLES = [DISTRIBUTION]
