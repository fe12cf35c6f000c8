"""`lasa serve`."""

import argparse
import os
import re

from .commands import add_command, add_fallback_flag, add_model_flags, add_terms_flag, add_threshold_flag
from .messages import UsageError
from .reporting import reporting_for

_EXAMPLES = """examples:
  lasa serve out-int8
  curl http://127.0.0.1:8000/predict --json '{"inputs": ["My card has not arrived."]}'
  lasa serve intents slots
  LASA_TOKEN=secret lasa serve out-int8 --host 0.0.0.0 --port 8080"""


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = add_command(commands, "serve", "Answer HTTP requests with a trained model or an export.", _EXAMPLES)
    parser.add_argument(
        "model", metavar="DIR", nargs="+", help="a trained model or an export, or a classifier and an entity model"
    )
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: 127.0.0.1)")
    parser.add_argument("--port", metavar="N", type=int, default=8000, help="0 picks a free port (default: 8000)")
    add_threshold_flag(parser)
    add_fallback_flag(parser)
    add_terms_flag(parser, "to add to the model's own")
    add_model_flags(parser)

    access = parser.add_argument_group("access")
    access.add_argument("--token", help="the bearer token for predictions (default: LASA_TOKEN, which is safer)")
    access.add_argument(
        "--allow-origin", metavar="URL", action="append", help="a site whose pages may call it; can be repeated"
    )
    access.add_argument(
        "--allow-host", metavar="NAME", action="append", help="a name to answer to, such as a proxy's; can be repeated"
    )
    access.add_argument("--root-path", metavar="PATH", default="", help="the prefix under which a proxy offers it")

    load = parser.add_argument_group("load")
    load.add_argument("--threads", metavar="N", type=int, help="per batch (default: OMP_NUM_THREADS, or all cores)")
    load.add_argument("--max-body", metavar="N", type=int, default=1 << 20, help="bytes per request (default: 1 MiB)")
    load.add_argument("--max-queue", metavar="N", type=int, default=2048, help="texts that may wait (default: 2048)")
    load.add_argument(
        "--keep-alive", metavar="N", type=int, default=5, help="seconds that an idle connection is kept (default: 5)"
    )
    parser.set_defaults(handler=_serve)


def _matching(flag: str, pattern: str, example: str, values: list[str] | None) -> tuple[str, ...]:
    """The values, without a slash at their end."""
    for value in values or ():
        if not re.fullmatch(f"({pattern})/?", value, re.ASCII | re.IGNORECASE):
            raise UsageError(f"{flag} takes a value like {example}, not {value!r}.")
    return tuple(value.removesuffix("/") for value in values or ())


def _serve(args: argparse.Namespace) -> None:
    token = os.environ.get("LASA_TOKEN") if args.token is None else args.token
    # An empty one is most likely a secret that failed to load, and must not open the server.
    if token is not None and not re.fullmatch(r"[!-~]+", token):
        raise UsageError("The token (--token or LASA_TOKEN) has to be ASCII without spaces, and not empty.")
    if not 0 <= args.port < 1 << 16:
        raise UsageError(f"--port has to be from 0 to 65535, not {args.port}.")
    if min(args.max_body, args.max_queue, args.keep_alive, 1 if args.threads is None else args.threads) < 1:
        raise UsageError("--max-body, --max-queue, --keep-alive and --threads have to be at least 1.")
    hosts = _matching("--allow-host", r"\*|[\w.-]+", "ml.example.com", args.allow_host)
    origins = _matching("--allow-origin", r"\*|[\w-]+://[\w.:\[\]-]+", "https://app.example.com", args.allow_origin)
    (root_path,) = _matching("--root-path", r"(/[\w~-][\w.~-]*)*", "/models/intents", [args.root_path])
    if args.threads:  # torch, the runtime and the tokenizers read these as they start.
        os.environ.update({f"{name}_NUM_THREADS": str(args.threads) for name in ("OMP", "MKL", "RAYON")})
    from lasa_hf.common.extras import require

    require("serve", "Serving", "fastapi", "uvicorn")
    from lasa_hf.common.messages import warn
    from lasa_hf.model import load
    from lasa_hf.serve.access import Access
    from lasa_hf.serve.app import create_app
    from lasa_hf.serve.server import bind, is_loopback, run
    from lasa_hf.serve.service import Service

    with bind(args.host, args.port) as listener, reporting_for(args):
        models = [load(name, device=args.device, revision=args.revision) for name in args.model]
        fallback = None if args.fallback is None else load(args.fallback, device=args.device)
        if not token and not is_loopback(listener):
            warn("Whoever can reach this machine can use the model. `token` prevents that.")
        # Checking its name protects a server only if nothing but its address does.
        hosts = hosts or (("*",) if token or not is_loopback(listener) else (args.host,))
        access = Access(token, tuple(map(str.lower, hosts)), tuple(map(str.lower, origins)), root_path)
        service = Service(models, access, args.max_body, args.max_queue, args.terms, args.threshold, fallback)
        run(create_app(service), listener, args.keep_alive)
