"""The facts about a host's distribution, by which roles choose their files."""

from ..table import Known, Table


def release(name: str, id: str, version: str, more: str = "", **files: str) -> str:
    """`files` are in /etc, and are named without their ending `-release`."""
    files["os"] = f'NAME="{name}"\\nID={id}\\n' + (f'VERSION_ID="{version}"\\n' if version else "") + more
    return "\n".join(f"printf '{text}\\n' >/etc/{file}-release" for file, text in files.items())


def banner(**files: str) -> str:
    """A system from before os-release."""
    return "\n".join(f"printf '{text}\\n' >/etc/{file}-release" for file, text in files.items())


def like_red_hat(name: str, id: str, version: str, line: str, *own_files: str) -> str:
    code_name = line[line.index(" (") :] if " (" in line else ""
    return release(name, id, version, f'VERSION="{version}{code_name}"', **dict.fromkeys(("redhat", *own_files), line))


def like_debian(name: str, id: str, version: str, code_name: str, base: str, more: str = "") -> str:
    more += f'PRETTY_NAME="{name} {version} ({code_name})"\\nVERSION_CODENAME={code_name}'
    return release(name, id, version, more) + f"\necho {base} >/etc/debian_version"


def lsb(id: str, version: str, code_name: str, description: str) -> str:
    lines = f"DISTRIB_ID={id}\\nDISTRIB_RELEASE={version}\\nDISTRIB_CODENAME={code_name}"
    return "\n" + banner(lsb=f'{lines}\\nDISTRIB_DESCRIPTION="{description}"')


SUSE = 'ID_LIKE=suse\\nPRETTY_NAME="SUSE Linux Enterprise"\\n'
SAP = "\nmkdir /etc/products.d; cd /etc/products.d; touch SLES_SAP.prod; ln -s SLES_SAP.prod baseproduct"
ARCH = "\ntouch /etc/arch-release"
CLEAR = "\nmv /etc/os-release /usr/lib; ln -s /usr/lib/os-release /etc"
UBUNTU = 'ID_LIKE="ubuntu debian"\\nUBUNTU_CODENAME=jammy\\n'
RHEL = "Red Hat Enterprise Linux"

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
    "rhel 6": banner(redhat=f"{RHEL} Server release 6.10 (Santiago)"),
    "rhel 7": like_red_hat(f"{RHEL} Server", "rhel", "7.9", f"{RHEL} Server release 7.9 (Maipo)", "system"),
    "rhel 8": like_red_hat(RHEL, "rhel", "8.10", f"{RHEL} release 8.10 (Ootpa)", "system"),
    "rhel 10": like_red_hat(RHEL, "rhel", "10.0", f"{RHEL} release 10.0 (Coughlan)", "system"),
    "rhcos": like_red_hat(f"{RHEL} CoreOS", "rhcos", "4.14", f"{RHEL} CoreOS release 4.14", "system"),
    "centos 6": banner(**dict.fromkeys(("redhat", "centos", "system"), "CentOS release 6.10 (Final)")),
    "centos 7": like_red_hat("CentOS Linux", "centos", "7", "CentOS Linux release 7.9.2009 (Core)", "centos", "system"),
    "centos 8": like_red_hat("CentOS Linux", "centos", "8", "CentOS Linux release 8.5.2111", "centos", "system"),
    "centos stream": like_red_hat("CentOS Stream", "centos", "9", "CentOS Stream release 9", "centos", "system"),
    "centos stream 10": like_red_hat("CentOS Stream", "centos", "10", "CentOS Stream release 10 (Coughlan)", "centos"),
    "rocky": like_red_hat("Rocky Linux", "rocky", "9.4", "Rocky Linux release 9.4 (Blue Onyx)", "rocky", "system"),
    "rocky 8": like_red_hat("Rocky Linux", "rocky", "8.9", "Rocky Linux release 8.9 (Green Obsidian)", "centos"),
    "fedora": like_red_hat("Fedora Linux", "fedora", "41", "Fedora release 41 (Forty One)", "fedora", "system"),
    "fedora server": release(
        "Fedora Linux",
        "fedora",
        "41",
        'VERSION="41 (Server Edition)"\\nVERSION_CODENAME=""',
        redhat="Fedora release 41 (Forty One)",
    ),
    "scientific": like_red_hat("Scientific Linux", "scientific", "7.9", "Scientific Linux release 7.9 (Nitrogen)"),
    "cloudlinux": like_red_hat("CloudLinux", "cloudlinux", "8.9", "CloudLinux release 8.9 (Anatoly Levchenko)"),
    "eurolinux": like_red_hat("EuroLinux", "eurolinux", "9.3", "EuroLinux release 9.3 (Skopje)"),
    "euleros": like_red_hat("EulerOS", "euleros", "2.0", "EulerOS release 2.0 (SP5)"),
    "euleros alone": release("EulerOS", "euleros", "2.0", 'VERSION="2.0 (SP5)"'),
    "openeuler sp": release("openEuler", "openEuler", "22.03", 'VERSION="22.03 (LTS-SP3)"'),
    "amazon dated": release(
        "Amazon Linux", "amzn", "2023", 'VERSION="2023"\\nPRETTY_NAME="Amazon Linux 2023.6.20241010"'
    ),
    "miracle": like_red_hat("MIRACLE LINUX", "miraclelinux", "9.2", "MIRACLE LINUX release 9.2 (Feige)"),
    "virtuozzo": like_red_hat("Virtuozzo", "virtuozzo", "7", "Virtuozzo Linux release 7.9"),
    "anolis": like_red_hat("Anolis OS", "anolis", "8.8", "Anolis OS release 8.8"),
    "springdale": like_red_hat("Springdale Linux", "springdale", "8.8", "Springdale Linux release 8.8 (Modena)"),
    "xcp-ng": like_red_hat("XCP-ng", "xenenterprise", "8.2.1", "XCP-ng release 8.2.1 (xenenterprise)", "centos"),
    "xenserver": like_red_hat("XenServer", "xenenterprise", "8.4.0", "XenServer release 8.4.0 (xenenterprise)"),
    "nobara": like_red_hat("Nobara Linux", "nobara", "40", "Nobara release 40 (Forty)"),
    "oracle": release(
        "Oracle Linux Server",
        "ol",
        "8.10",
        'VERSION="8.10"',
        oracle="Oracle Linux Server release 8.10",
        redhat=f"{RHEL} release 8.10 (Ootpa)",
    ),
    "oracle 6": banner(oracle="Oracle Linux Server release 6.10", redhat=f"{RHEL} Server release 6.10 (Santiago)"),
    "amazon 1": release(
        "Amazon Linux AMI", "amzn", "2018.03", 'VERSION="2018.03"', system="Amazon Linux AMI release 2018.03"
    ),
    "amazon 2": release("Amazon Linux", "amzn", "2", 'VERSION="2"', system="Amazon Linux release 2 (Karoo)"),
    "amazon 2023": release("Amazon Linux", "amzn", "2023", 'VERSION="2023"', system="Amazon Linux release 2023"),
    "azure": release("Microsoft Azure Linux", "azurelinux", "3.0", azurelinux="Microsoft Azure Linux 3.0.20240824"),
    "photon": release("VMware Photon OS", "photon", "5.0", photon="VMware Photon OS 5.0"),
    "debian": like_debian("Debian GNU/Linux", "debian", "12", "bookworm", "12.7"),
    "debian testing": like_debian("Debian GNU/Linux", "debian", "", "forky", "forky/sid"),
    "debian 8": release(
        "Debian GNU/Linux", "debian", "8", 'PRETTY_NAME="Debian GNU/Linux 8 (jessie)"\\nVERSION="8 (jessie)"'
    )
    + "\necho 8.11 >/etc/debian_version",
    "raspbian": like_debian("Raspbian GNU/Linux", "raspbian", "11", "bullseye", "11.9"),
    "devuan": like_debian("Devuan GNU/Linux", "devuan", "5", "daedalus", "12.0"),
    "kali": like_debian("Kali GNU/Linux", "kali", "2024.3", "kali-rolling", "kali-rolling"),
    "parrot": like_debian("Parrot Security", "parrot", "6.2", "lorikeet", "parrot"),
    "pardus": like_debian("Pardus GNU/Linux", "pardus", "23.2", "yirmiuc", "12.5"),
    "osmc": like_debian("OSMC", "osmc", "2024.05-1", "bullseye", "11.9"),
    "astra": like_debian("Astra Linux", "astra", "1.7_x86-64", "1.7_x86-64", "10.0"),
    "univention": like_debian("Univention Corporate Server", "univention", "5.2", "bookworm", "12.9"),
    "ubuntu": like_debian("Ubuntu", "ubuntu", "24.04", "noble", "trixie/sid")
    + lsb("Ubuntu", "24.04", "noble", "Ubuntu 24.04.1 LTS"),
    "ubuntu 14": release("Ubuntu", "ubuntu", "14.04", 'VERSION="14.04.6 LTS, Trusty Tahr"')
    + lsb("Ubuntu", "14.04", "trusty", "Ubuntu 14.04.6 LTS"),
    "ubuntu core": release("Ubuntu Core", "ubuntu-core", "22", 'PRETTY_NAME="Ubuntu Core 22"'),
    "neon": like_debian("KDE neon", "neon", "22.04", "jammy", "bookworm/sid", UBUNTU)
    + lsb("neon", "22.04", "jammy", "KDE neon 6.0"),
    "zorin": like_debian("Zorin OS", "zorin", "17", "jammy", "bookworm/sid", UBUNTU)
    + lsb("Zorin", "17", "jammy", "Zorin OS 17.1"),
    "elementary": like_debian("elementary OS", "elementary", "7.1", "horus", "bookworm/sid", UBUNTU)
    + lsb("elementary", "7.1", "horus", "elementary OS 7.1 Horus"),
    "sles 11": banner(SuSE="SUSE Linux Enterprise Server 11 (x86_64)\\nVERSION = 11\\nPATCHLEVEL = 4"),
    "sled 11": banner(SuSE="SUSE Linux Enterprise Desktop 11 (x86_64)\\nVERSION = 11\\nPATCHLEVEL = 3"),
    "sles 12": release("SLES", "sles", "12.5", SUSE, SuSE="SUSE Linux Enterprise Server 12 (x86_64)\\nVERSION = 12"),
    "sles 15": release("SLES", "sles", "15", SUSE),
    "sles 12 for sap": release("SLES_SAP", "sles_sap", "12.1.0.1", SUSE),
    "sled": release("SLED", "sled", "15.5", SUSE),
    "leap": release("openSUSE Leap", "opensuse-leap", "15.6", 'ID_LIKE="suse opensuse"'),
    "leap 42": release("openSUSE Leap", "opensuse", "42.3", "ID_LIKE=suse"),
    "leap micro": release("openSUSE Leap Micro", "opensuse-leap-micro", "6.0", "ID_LIKE=suse"),
    "opensuse 13": release("openSUSE", "opensuse", "13.2", 'VERSION="13.2 (Harlequin)"'),
    "tumbleweed": release("openSUSE Tumbleweed", "opensuse-tumbleweed", "20241001", "ID_LIKE=suse"),
    "slowroll": release("openSUSE Tumbleweed-Slowroll", "opensuse-slowroll", "20241001", "ID_LIKE=suse"),
    "microos": release("openSUSE MicroOS", "opensuse-microos", "20241001", "ID_LIKE=suse"),
    "alpine": release("Alpine Linux", "alpine", "3.20.3", alpine="3.20.3"),
    "postmarket": release("postmarketOS", "postmarketos", "v24.06", "ID_LIKE=alpine", alpine="3.20.3"),
    "arch container": release("Arch Linux", "arch", "20241006.0.268140"),
    "manjaro lsb": release("Manjaro Linux", "manjaro", "", "ID_LIKE=arch", arch="Manjaro Linux")
    + lsb("ManjaroLinux", "24.1.0", "Xahea", "Manjaro Linux"),
    "antergos": release("Antergos Linux", "antergos", "", "ID_LIKE=arch"),
    "artix": release("Artix Linux", "artix", "", artix=""),
    "funtoo": release("Funtoo", "funtoo", "", gentoo="Gentoo Base System release 2.2"),
    "alt": release(
        "ALT Server",
        "altlinux",
        "10.2",
        altlinux="ALT Server 10.2 (Mendelevium)",
        redhat="ALT Server 10.2 (Mendelevium)",
    ),
    "slackware": release("Slackware", "slackware", "15.0", "VERSION_CODENAME=stable")
    + "\necho Slackware 15.0 >/etc/slackware-version",
    "slackware current": release("Slackware", "slackware", "15.0", "VERSION_CODENAME=current")
    + "\necho Slackware 15.0+ >/etc/slackware-version",
    "openwrt": release("OpenWrt", "openwrt", "23.05.5")
    + "\nprintf \"DISTRIB_ID='OpenWrt'\\nDISTRIB_RELEASE='23.05.5'\\n\" >/etc/openwrt_release",
    "mandriva": banner(mandriva="Mandriva Linux release 2011.0 (Official) for x86_64")
    + lsb("MandrivaLinux", "2011.0", "turtle", "Mandriva Linux 2011.0"),
    "openmandriva": release("OpenMandriva Lx", "openmandriva", "5.0", "VERSION_CODENAME=iodine")
    + lsb("OpenMandrivaLinux", "5.0", "Iodine", "OpenMandriva Lx 5.0"),
    "mageia": like_red_hat("Mageia", "mageia", "9", "Mageia release 9 (Official) for x86_64", "mageia"),
    "source mage": banner(sourcemage="Source Mage GNU/Linux x86_64-pc-linux-gnu"),
    "esx": banner(vmware="VMware ESX 4.1 (Kandinsky)"),
    "coreos": release("Container Linux by CoreOS", "coreos", "2512.3.0")
    + lsb('"Container Linux by CoreOS"', "2512.3.0", "Oklo", "Container Linux by CoreOS 2512.3.0 (Oklo)")
    + "\nmkdir /etc/coreos; echo GROUP=stable >/etc/coreos/update.conf",
    "flatcar": release("Flatcar Container Linux by Kinvolk", "flatcar", "3975.2.1", "ID_LIKE=coreos")
    + lsb('"Flatcar Container Linux by Kinvolk"', "3975.2.1", "Oklo", "Flatcar Container Linux by Kinvolk 3975.2.1"),
    "nixos": release("NixOS", "nixos", "24.05", 'VERSION="24.05 (Uakari)"\\nVERSION_CODENAME=uakari'),
    "void": release("Void", "void", ""),
    "nothing": "",
}

DISTRIBUTION = Table(
    name="distribution",
    module="setup",
    setup="",
    reset="rm -rf /etc/*[-_]release /etc/*[-_]version /usr/lib/os-release /etc/products.d /etc/coreos",
    observe="",
    states={"release": RELEASES},
    arguments={"gather_subset": (1, ["!all,!min,distribution"])},
    keywords={},
    # These tell how the name was found.
    ignored=tuple(f"ansible_distribution_file_{word}" for word in ("path", "parsed", "variety", "search_string")),
    known=(
        Known(
            "`distribution_major_version` is always the start of `distribution_version`",
            lambda case, *_: case.state["release"] in ("postmarket", "source mage"),
        ),
    ),
)

TABLES = [DISTRIBUTION]
