//! Servers that OpenSSL and urllib get on with, and that rustls may not.

use crate::files::play;
use crate::support::{Lab, LabOptions, Project, in_repository, oracle};

const SERVERS: &str = r#"
cd /opt; echo '127.0.0.1 xn--bcher-kva.test' >>/etc/hosts
key() { echo -newkey ec -pkeyopt ec_paramgen_curve:$1 -nodes; }
leaf() {
    openssl req $(key $2) -keyout $1.key -subj /CN=localhost |
        openssl x509 -req -CA ca.pem -CAkey ca.key -out $1.pem ${3:+-extfile <(printf "$3")} $4
}
name='subjectAltName=DNS:localhost\n'
{
    openssl req -x509 $(key P-256) -keyout ca.key -out ca.pem -subj /CN=ca
    leaf plain P-256 "$name"; leaf sha512 P-256 "$name" -sha512; leaf p521 P-521 "$name"; leaf v1 P-256
    leaf marked P-256 "${name}basicConstraints=CA:TRUE\n"; leaf nameless P-256 'basicConstraints=CA:FALSE\n'
} 2>/dev/null
cp ca.pem /etc/ssl/certs/
python3 server.py 8000
python3 server.py 8001 plain.pem plain.key
python3 server.py 8002 plain.pem plain.key ca.pem
python3 server.py 8003 sha512.pem sha512.key
python3 server.py 8004 marked.pem marked.key
python3 server.py 8005 nameless.pem nameless.key
openssl s_server -quiet -www -accept 127.0.0.1:8006 -cert plain.pem -key plain.key \
    -tls1_2 -cipher ECDHE-ECDSA-AES256-SHA384 </dev/null &>/dev/null &
"#;

const WITHOUT_PYTHON: &str = r#"
    - set_fact: {ansible_python_interpreter: /none}
    - name: A certificate that merely lies in the folder is not trusted
      uri: {url: "https://localhost:8001/file"}
      register: refused
      failed_when: "'UnknownIssuer' not in refused.msg or 'Python' in refused.msg"
    - shell: ln -s ca.pem /etc/ssl/certs/$(openssl x509 -hash -noout -in /opt/ca.pem).0
    - uri: {url: "https://localhost:8001/file"}
    - uri: {url: "https://localhost:8002/file", client_cert: /opt/v1.pem, client_key: /opt/v1.key}
    - {uri: {url: "http://localhost:1/file"}, environment: {http_proxy: "https://localhost:8001"}}
    - name: What is lacking is named
      uri: "{{ item.args }}"
      register: refused
      failed_when: refused.status != -1 or item.says not in refused.msg
      loop:
        - {args: {url: "https://localhost:8006/"}, says: AES-GCM or ChaCha20}
        - {args: {url: "https://localhost:8005/file"}, says: subjectAltName}
        - {args: {url: "ftp://localhost:1/"}, says: no FTP}
        - {args: {url: "https://localhost:8002/", client_cert: /opt/p521.pem, client_key: /opt/p521.key}, says: P-384}
        - {args: {url: "https://localhost:8002/", client_cert: /opt/plain.pem, client_key: /opt/v1.key}, says: cannot use}
    - name: A login from .netrc stays with its host, and a forced one does not go from https to http
      uri: "{{ item }}"
      environment: {NETRC: /opt/netrc}
      register: seen
      failed_when: seen.json[0] is not none
      loop:
        - {url: "http://localhost:8000/as-asked?Location=http://127.0.0.1:8000/who"}
        - {url: "https://localhost:8001/as-asked?Location=http://localhost:8000/who", user: a, force_basic_auth: true}
"#;

const WITH_PYTHON: &str = r#"
    - uri: {url: "{{ item }}"}
      loop: ["https://localhost:8004/file", "https://localhost:8005/file", "http://bücher.test:8000/file"]
    - uri: {url: "https://localhost:8003/echo", method: POST, src: upload}
      register: sent
      failed_when: sent.json.body != 'uploaded'
    - get_url: {url: "http://localhost:8000/as-asked?Location=https://localhost:8006/", dest: /srv/page}
    - get_url: {url: "http://localhost:8000/status/200", dest: /srv/summed, checksum: "sha3_256:SUM"}
    - name: A request that has had its effect is not made again
      uri: {url: "http://localhost:8000/as-asked?Location=https://localhost:8006/", method: POST, follow_redirects: all}
      register: refused
      failed_when: refused.status != -1 or 'AES-GCM' not in refused.msg
"#;

#[test]
fn what_rustls_cannot_reach_goes_to_python_or_is_named() {
    let (Some(_), Some(lab)) = (oracle(), Lab::start(LabOptions::hosts(1))) else { return };
    std::fs::copy(in_repository("tests/cases/network/http/server.py"), lab.path("h1", "/opt/server.py")).unwrap();
    lab.shell("h1", SERVERS);
    lab.shell("h1", "echo 'machine localhost login ann password opensesame' >/opt/netrc");
    let project = Project::new().file("upload", "uploaded");
    play(&lab, &project, WITHOUT_PYTHON).run().succeeds();
    let sum = lab.shell("h1", "echo as asked | openssl sha3-256 -r | cut -c-64");
    play(&lab, &project, &WITH_PYTHON.replace("SUM", &sum)).run().succeeds();
    assert_eq!(lab.shell("h1", "grep -q s_server /srv/page; cat /srv/summed"), "as asked");
}
