//! Keys, agents, certificates and passwords, also with old and other servers.

use std::fs;

use serde_json::json;

use super::{Answers, asking, on_controller, serve, trust_every_address};
use crate::support::{Lab, LabOptions, Project};

const KEYS: &str = "
make() { ssh-keygen -q -a 1 -f \"$@\"; }
make locked -t ed25519 -N open-sesame; make held -t ed25519 -N ''; make rsa -t rsa -b 1024 -m PEM -N ''
make ca -t ed25519 -N ''; make signed -t ed25519 -N ''; make stranger -t ed25519 -N ''
ssh-keygen -qs ca -I test -n root signed.pub; cp signed bare; cp signed-cert.pub elsewhere.pub
cp rsa exposed; chmod 644 exposed
cat locked.pub held.pub rsa.pub; echo cert-authority $(cat ca.pub)";

/// Only the keys of `KEYS` open h1, and none is in ~/.ssh.
fn with_keys(lab: &Lab) -> Project {
    let project = Project::new();
    fs::write(lab.path("h1", "/etc/ssh/lab_keys"), on_controller(lab, &project, KEYS)).unwrap();
    fs::remove_file(lab.ssh_file("id_ed25519")).unwrap();
    project
}

#[test]
fn every_kind_of_credential_logs_in() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    let project = with_keys(&lab);
    serve(&lab, 2300, "PasswordAuthentication no\nKbdInteractiveAuthentication yes");
    serve(&lab, 2301, "AuthenticationMethods publickey,password");
    trust_every_address(&lab);
    let socket = project.path("agent").display().to_string();
    let mut agent = lab.program(&project, "ssh-agent", &["-D", "-a", &socket]).spawn();
    agent.wait_until("its socket", |_| project.path("agent").exists());
    on_controller(&lab, &project, "until SSH_AUTH_SOCK=agent ssh-add held; do sleep 0.1; done; rm held");

    let key = |file: &str| json!({"ansible_private_key_file": file, "ansible_ssh_args": "-o IdentityAgent=none"});
    let arguments = |text: &str| json!({"ansible_ssh_args": text});
    let password = |word: &str, port: u16, client: &str| {
        json!({"ansible_user": "asker", "ansible_password": word, "ansible_port": port, "fleetplay_ssh": client,
            "ansible_ssh_args": "-o PubkeyAuthentication=no -o KexAlgorithms=curve25519-sha256"})
    };
    let rows = json!({
        "agent": {},
        "forwarded": arguments("-o ForwardAgent=yes"),
        "no_agent": arguments("-o IdentityAgent=none"),
        "only_named": arguments("-i stranger -o IdentitiesOnly=yes"),
        "picked_from_agent": arguments("-i held.pub -o IdentitiesOnly=yes"),
        "rsa": key("rsa"),
        "exposed": key("exposed"),
        "missing": key("nowhere"),
        "inline": {"ansible_private_key": project.read("rsa"), "ansible_ssh_args": "-o IdentityAgent=none"},
        "passphrase": {"ansible_private_key_passphrase": "open-sesame", "ansible_ssh_args": "-i locked -o IdentitiesOnly=yes"},
        "certificate_beside": key("signed"),
        "certificate_named": arguments("-i bare -o CertificateFile=elsewhere.pub -o IdentityAgent=none"),
        "uncertified": key("bare"),
        "password": password("secret", 2222, "builtin"),
        "wrong_password": password("mistaken", 2222, "builtin"),
        "interactive": password("secret", 2300, "builtin"),
        "system_password": password("secret", 2222, "system"),
        "system_interactive": password("secret", 2300, "system"),
        "both": {"ansible_user": "asker", "ansible_password": "secret", "ansible_port": 2301},
    });
    let command = "id -un; [ -z \"$SSH_AUTH_SOCK\" ] || ssh-add -l | wc -l";
    let ran = asking(&lab, &project, &rows, command).env("SSH_AUTH_SOCK", &socket).run().never_says("mistaken");
    let answers = Answers::of(&project, &ran);
    for row in ["agent", "picked_from_agent", "rsa", "inline", "passphrase", "certificate_beside", "certificate_named"]
    {
        answers.prints(row, "root");
    }
    for row in ["password", "interactive", "system_password", "system_interactive", "both"] {
        answers.prints(row, "asker");
    }
    answers
        .prints("forwarded", "root\n1")
        .fails("no_agent", "there is no key to try")
        .fails("only_named", "tried stranger")
        .fails("exposed", "others can read it")
        .fails("missing", "nowhere cannot be read")
        .fails("uncertified", "Permission denied")
        .fails("wrong_password", "tried the password");
}

const ENCRYPTED_KEYS: &str = "
exec 2>/dev/null; umask 077
ssh-keygen -qt rsa -b 1024 -m PEM -N '' -f rsa; ssh-keygen -qt ecdsa -m PEM -N '' -f ec
lock() { openssl \"${@:2}\" -passout pass:open-sesame -out $1; }
for cipher in aes128 aes256 des3; do lock rsa_$cipher rsa -in rsa -traditional -$cipher; done
lock ec_aes128 ec -in ec -aes128
lock pkcs8 pkcs8 -topk8 -in rsa; lock pkcs8_ec pkcs8 -topk8 -in ec; lock pkcs8_des3 pkcs8 -topk8 -in rsa -v2 des3
lock pkcs8_sha1 pkcs8 -topk8 -in rsa -v2 aes128 -v2prf hmacWithSHA1; lock pkcs12 pkcs8 -topk8 -in rsa -v1 PBE-SHA1-3DES
for cipher in 3des-cbc aes128-cbc aes256-gcm@openssh.com chacha20-poly1305@openssh.com; do
  cp ec ${cipher%@*}; ssh-keygen -qp -a 1 -Z $cipher -N open-sesame -f ${cipher%@*} >/dev/null
done
cat rsa.pub ec.pub";

#[test]
fn a_key_that_openssh_opens_logs_in_whatever_its_encryption() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    let project = Project::new();
    fs::write(lab.path("h1", "/etc/ssh/lab_keys"), on_controller(&lab, &project, ENCRYPTED_KEYS)).unwrap();
    let row = |key: &str, passphrase: &str, client: &str| {
        json!({"ansible_private_key_file": key, "ansible_private_key_passphrase": passphrase, "fleetplay_ssh": client,
            "ansible_ssh_args": "-o KexAlgorithms=curve25519-sha256"})
    };
    let built_in = ["rsa_aes128", "pkcs8", "pkcs8_ec", "aes128-cbc", "aes256-gcm", "chacha20-poly1305"];
    let handed_over = ["rsa_aes256", "rsa_des3", "ec_aes128", "pkcs8_des3", "pkcs8_sha1", "pkcs12", "3des-cbc"];
    let mut rows = json!({"wrong": row("rsa_des3", "mistaken", "auto")});
    built_in.iter().for_each(|key| rows[key] = row(key, "open-sesame", "builtin"));
    handed_over.iter().for_each(|key| rows[key] = row(key, "open-sesame", "auto"));
    let answers = Answers::to(&lab, &project, &rows, "id -un");
    for key in built_in.iter().chain(&handed_over) {
        answers.prints(key, "root");
    }
    answers.fails("wrong", "rsa_des3 needs its passphrase");
}

#[test]
fn passphrases_and_passwords_are_asked_for_once() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    let project = with_keys(&lab);
    let row = |address: &str| json!({"ansible_host": address, "ansible_user": "asker", "ansible_ssh_args": "-i locked -p 2222"});
    let rows = json!({"one": row("h1"), "two": row("127.1.0.2")});
    Answers::to(&lab, &project, &rows, "id -un").fails("one", "locked needs its passphrase");

    let mut running = asking(&lab, &project, &rows, "id -un").on_terminal().spawn();
    running.wait_for("Passphrase for the key locked");
    running.types("open-sesame\n");
    let ran = running.finish().succeeds();
    assert_eq!(ran.stdout.matches("Passphrase").count(), 1, "{ran}");

    let mut running = lab.command(&project, &["exec", "h1", "-u", "asker", "-k", "-m", "ping"]).on_terminal().spawn();
    running.wait_for("SSH password:");
    running.types("secret\n");
    running.finish().succeeds().says("pong");
}

#[test]
fn old_servers_and_dropbear_are_reached() {
    let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };
    let project = with_keys(&lab);
    let old = "HostKeyAlgorithms ssh-rsa\nPubkeyAcceptedAlgorithms ssh-rsa\nCiphers aes128-ctr\nMACs hmac-sha1";
    serve(&lab, 2300, &format!("{old}\nKexAlgorithms ecdh-sha2-nistp256"));
    serve(&lab, 2301, "KexAlgorithms diffie-hellman-group14-sha1");
    serve(&lab, 2302, "MACs umac-64@openssh.com\nCiphers aes128-ctr");
    let dropbear = "install -Dm600 /etc/ssh/lab_keys /root/.ssh/authorized_keys; mkdir -p /etc/dropbear
        dropbear -R -p 2303 -P /run/dropbear.pid; until [ -s /run/dropbear.pid ]; do sleep 0.01; done";
    lab.shell("h1", dropbear);
    let row = |port: u16, more: &str| json!({"who": "root", "ansible_ssh_args": format!("-i rsa -p {port} -o StrictHostKeyChecking=accept-new {more}")});
    let rows = json!({
        "only_ssh_rsa": row(2300, "-o HostKeyAlias=old"),
        "told_so": row(2300, "-o HostKeyAlias=old -o PubkeyAcceptedAlgorithms=ssh-rsa"),
        "sha1_exchange": row(2301, "-o KexAlgorithms=+diffie-hellman-group14-sha1"),
        "only_for_system": row(2302, ""),
        "dropbear": row(2303, "-o HostKeyAlias=dropbear"),
    });
    super::plays_as_usual(&lab, &project, &rows);
}
