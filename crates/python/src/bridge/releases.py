"""What differs between ansible-core 2.19, where text must be marked as trusted, and older releases, where it is."""

from __future__ import annotations

import base64
import contextlib
import os
from typing import Any

from ansible import constants, template
from ansible.parsing import vault
from jinja2 import Undefined

MARKS_TRUST = hasattr(template, "trust_as_template")

if MARKS_TRUST:
    from ansible._internal._templating._jinja_common import (
        JinjaCallContext,
        UndefinedMarker,
    )
    from ansible._internal._templating._utils import Omit as OMIT
else:
    from ansible.parsing.yaml.objects import (
        AnsibleUnicode,
        AnsibleVaultEncryptedUnicode,
    )
    from ansible.utils.unsafe_proxy import wrap_var

    OMIT = f"__omit_place_holder__{os.urandom(20).hex()}"


def keep_types(wanted: bool) -> None:
    """Has an older release render as the run's level does. A newer one always keeps types."""
    if not MARKS_TRUST:
        constants.DEFAULT_JINJA2_NATIVE = wanted


def authored(text: str) -> Any:
    if MARKS_TRUST:
        return template.trust_as_template(text)
    marked = AnsibleUnicode(text)
    marked.is_from_controller = True
    return marked


def undefined(why: str) -> Any:
    """A value that fails when it is read."""
    return authored(f"{{{{ undef({_quoted(why)}) }}}}") if MARKS_TRUST else template.AnsibleUndefined(hint=why)


def failure(why: str) -> Any:
    """The same, and `default` does not replace it where the release can tell the two apart."""
    return authored(f"{{{{ undef() | mandatory({_quoted(why)}) }}}}") if MARKS_TRUST else undefined(why)


def _quoted(text: str) -> str:
    """An error may quote a host, whose text must not become template source."""
    return f"'{base64.b64encode(text.encode()).decode()}' | b64decode"


def reading_holes() -> Any:
    """Within it, a lazy container gives its undefined parts and does not raise."""
    return JinjaCallContext(accept_lazy_markers=True) if MARKS_TRUST else contextlib.nullcontext()


def hole(value: Any) -> dict[str, str] | None:
    if not isinstance(value, Undefined):
        return None
    if MARKS_TRUST and not isinstance(value, UndefinedMarker):
        return {"$failure": explain(value._as_exception())}  # type: ignore[attr-defined,operator]
    return {"$undefined": value._undefined_message}


def inert(text: str) -> Any:
    return text if MARKS_TRUST or "{" not in text else wrap_var(text)


def is_authored(text: str) -> bool:
    """An older release trusts all that is not marked unsafe. That is right for a plugin that reads only sources."""
    return bool(template.is_trusted_as_template(text)) if MARKS_TRUST else not hasattr(text, "__UNSAFE__")


def is_surely_authored(text: str) -> bool:
    """For a plugin that may have made the text of a host's."""
    return is_authored(text) and (MARKS_TRUST or hasattr(text, "is_from_controller"))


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
