"""Keeps one value in one file."""

from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

module = AnsibleModule({"path": {"type": "path", "required": True}, "value": {"required": True}})
path, value = Path(module.params["path"]), module.params["value"]
differs = not path.exists() or path.read_text() != value
if differs:
    path.write_text(value)
module.exit_json(changed=differs)
