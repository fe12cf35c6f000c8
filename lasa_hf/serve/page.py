"""The page on which to try a text."""

import base64
import hashlib
import re
from pathlib import Path

from ..tasks import Task


def page(task: Task, needs_token: bool) -> tuple[str, dict[str, str]]:
    """Its HTML, and headers under which it runs its own script and style alone."""
    html = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    facts = f'data-task="{task.name}" data-texts="{len(task.texts) or 1}" data-token="{int(needs_token)}"'
    policy = ["default-src 'none'", "connect-src 'self'", "img-src data:", "frame-ancestors 'none'"]
    for kind, code in re.findall(r"<(script|style)>(.*?)</\1>", html, re.DOTALL):
        policy.append(f"{kind}-src 'sha256-{base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()}'")
    return html.replace("<body>", f"<body {facts}>"), {"Content-Security-Policy": "; ".join(policy)}
