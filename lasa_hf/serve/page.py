"""The page on which to try a text and to read the API. It needs nothing from the internet."""

import base64
import hashlib
import re
from pathlib import Path

from fastapi import FastAPI, Response

from .service import Service

# Not by importing `templates`, since the runtime has no Jinja.
STYLE = Path(__file__).parents[1] / "templates" / "style.css"


def add_routes(app: FastAPI, service: Service) -> None:
    html = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    html = html.replace("<style>", f"<style>{STYLE.read_text(encoding='utf-8')}")
    policy = ["default-src 'none'", "connect-src 'self'", "img-src data:", "frame-ancestors 'none'"]
    for kind, code in re.findall(r"<(script|style)>(.*?)</\1>", html, re.DOTALL):
        policy.append(f"{kind}-src 'sha256-{base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()}'")
    access, texts = service.access, len(service.backend.task.texts) or 1
    facts = f'data-texts="{texts}" data-token="{int(bool(access.token))}" data-root="{access.root_path or "."}"'
    html = html.replace("<body>", f"<body {facts}>")

    @app.get("/", include_in_schema=False)
    @app.get("/docs", include_in_schema=False)
    async def try_it() -> Response:
        return Response(html, headers={"Content-Security-Policy": "; ".join(policy)}, media_type="text/html")
