"""Until TERM, asks each second whether etcd has quorum and the application a ready pod. Exits with 1 if ever not.

The arguments are the control-plane nodes. Each is asked directly, so the restart of one API server costs no sample.
"""

import base64
import json
import signal
import ssl
import subprocess
import sys
import tempfile
import time
import urllib.request

NODES = sys.argv[1:]


def client(pem):
    """Only the answer matters here, so the servers are not verified."""
    context = ssl.create_default_context()
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    with tempfile.NamedTemporaryFile() as file:
        file.write(pem)
        file.flush()
        context.load_cert_chain(file.name)
    return urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context))


def ask(opener, url):
    try:
        return json.load(opener.open(url, timeout=10))
    except (OSError, ValueError):
        return None


def is_ready(pod):
    conditions = {found["type"]: found["status"] for found in pod["status"].get("conditions", [])}
    return conditions.get("Ready") == "True" and "deletionTimestamp" not in pod["metadata"]


def ready_pods():
    for node in NODES:
        if pods := ask(api, f"https://{node}:6443/api/v1/namespaces/default/pods?labelSelector=app%3Dweb"):
            return sum(map(is_ready, pods["items"]))
    return 0


user = json.loads(subprocess.check_output(["kubectl", "config", "view", "--raw", "-o", "json"]))["users"][0]["user"]
api = client(b"".join(base64.b64decode(user[f"client-{part}-data"]) for part in ("certificate", "key")))
etcd = client(subprocess.check_output(["ssh", "-n", NODES[0], "cat /etc/kubernetes/pki/apiserver-etcd-client.*"]))
ended = []
signal.signal(signal.SIGTERM, lambda *_: ended.append(True))
samples, bad, fewest_members, fewest_pods = 0, 0, len(NODES), 2
were_down = set()
while not ended:
    healthy = [node for node in NODES if (ask(etcd, f"https://{node}:2379/health") or {}).get("health") == "true"]
    were_down |= set(NODES) - set(healthy)
    pods = ready_pods()
    samples, fewest_members, fewest_pods = samples + 1, min(fewest_members, len(healthy)), min(fewest_pods, pods)
    if len(healthy) <= len(NODES) // 2 or pods == 0:
        bad += 1
        print(time.strftime("%T"), "healthy members:", *healthy, "ready pods:", pods, flush=True)
    time.sleep(1)
print(f"{samples} samples, {bad} bad; at least {fewest_members} healthy members and {fewest_pods} ready pods;", end=" ")
print("down at some time:", *sorted(were_down))
sys.exit(bad > 0 or samples == 0)
