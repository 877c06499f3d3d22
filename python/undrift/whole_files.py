"""A single file appears whole or not at all."""

from __future__ import annotations

import uuid
from pathlib import Path

from .errors import os_errors


def write_whole(path: Path, content: str | bytes) -> None:
    """Write under another name first, so that a full disk leaves the earlier file, or none."""
    if isinstance(content, str):
        content = content.encode(errors="backslashreplace")
    draft = path.parent / f".undrift-{uuid.uuid4().hex}.part"
    with os_errors(f"write {path}"):
        try:
            draft.write_bytes(content)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
