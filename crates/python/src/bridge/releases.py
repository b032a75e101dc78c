"""What differs between ansible-core 2.19, where text must be marked as trusted, and older releases, where it is."""

from __future__ import annotations

import os
from typing import Any

from ansible import constants, template
from ansible.parsing import vault

MARKS_TRUST = hasattr(template, "trust_as_template")

if MARKS_TRUST:
    from ansible._internal._templating._utils import Omit as OMIT
else:
    from ansible.parsing.yaml.objects import AnsibleVaultEncryptedUnicode
    from ansible.utils.unsafe_proxy import wrap_var

    # As in 2.19 and in the controller, a variable keeps its type when it is evaluated.
    constants.DEFAULT_JINJA2_NATIVE = True
    OMIT = f"__omit_place_holder__{os.urandom(20).hex()}"


def authored(text: str) -> Any:
    return template.trust_as_template(text) if MARKS_TRUST else text


def inert(text: str) -> Any:
    return text if MARKS_TRUST or "{" not in text else wrap_var(text)


def is_authored(text: str) -> bool:
    return bool(template.is_trusted_as_template(text)) if MARKS_TRUST else not hasattr(text, "__UNSAFE__")


def is_omit(value: Any) -> bool:
    return value is OMIT or isinstance(value, str) and value == OMIT


def vaulted(ciphertext: str) -> Any:
    if MARKS_TRUST:
        return vault.EncryptedString(ciphertext=ciphertext)
    value = AnsibleVaultEncryptedUnicode(ciphertext)
    value.vault = vault.VaultLib()
    return value


def is_vaulted(value: Any) -> bool:
    return isinstance(value, vault.EncryptedString if MARKS_TRUST else AnsibleVaultEncryptedUnicode)


def explain(error: BaseException) -> str:
    """The error with its causes, on one line."""
    if MARKS_TRUST:
        from ansible._internal._errors._error_utils import format_exception_message

        return str(format_exception_message(error))
    text = str(error) or type(error).__name__
    return f"{text.rstrip('.')}: {error.__cause__}" if error.__cause__ else text
