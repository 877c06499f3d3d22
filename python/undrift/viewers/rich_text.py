"""A result as the HTML that Qt's labels show. Names and messages stay text."""

from __future__ import annotations

from collections.abc import Iterable
from html import escape

from ..report.sheet import VERDICT_COLOURS
from ..report.words import summary
from ..trace import Trace


def verdict(name: str, drift: Trace) -> str:
    style = f"color: white; background-color: {VERDICT_COLOURS[drift.verdict]}"
    heading = f'<p><b><span style="{style}">&nbsp;{drift.verdict}&nbsp;</span> {escape(name)}</b>'
    return f"{heading}</p>{paragraphs([' '.join([*drift.reasons, summary(drift)])])}"


def paragraphs(texts: Iterable[str]) -> str:
    return "".join(f"<p>{escape(text)}</p>" for text in texts)
