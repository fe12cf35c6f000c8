"""`lasa serve`."""

import argparse
import os
import re

from .commands import add_command, add_model_flags, add_terms_flag, model_options
from .messages import UsageError
from .reporting import reporting_for

_EXAMPLES = """examples:
  lasa serve out-int8
  curl http://127.0.0.1:8000/predict --json '{"inputs": ["My card has not arrived."]}'
  LASA_TOKEN=secret lasa serve out-int8 --host 0.0.0.0 --port 8080"""


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = add_command(commands, "serve", "Answer HTTP requests with a trained model or an export.", _EXAMPLES)
    parser.add_argument("model", metavar="DIR", help="a trained model or an export: a folder or a Hub name")
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: 127.0.0.1)")
    parser.add_argument("--port", metavar="N", type=int, default=8000, help="0 picks a free port (default: 8000)")
    parser.add_argument("--token", help="the bearer token for /predict (default: LASA_TOKEN, which is safer)")
    parser.add_argument(
        "--max-body", metavar="N", type=int, default=1 << 20, help="bytes per request (default: 1 MiB)"
    )
    parser.add_argument("--max-queue", metavar="N", type=int, default=2048, help="texts that may wait (default: 2048)")
    add_terms_flag(parser, "to add to the model's own")
    add_model_flags(parser)
    parser.set_defaults(handler=_serve)


def _serve(args: argparse.Namespace) -> None:
    token = os.environ.get("LASA_TOKEN") if args.token is None else args.token
    # An empty one is most likely a secret that failed to load, and must not open the server.
    if token is not None and not re.fullmatch(r"[!-~]+", token):
        raise UsageError("The token (--token or LASA_TOKEN) has to be ASCII without spaces, and not empty.")
    if not 0 <= args.port < 1 << 16:
        raise UsageError(f"--port has to be from 0 to 65535, not {args.port}.")
    if min(args.max_body, args.max_queue) < 1:
        raise UsageError("--max-body and --max-queue have to be at least 1.")
    from lasa_hf.common.extras import require

    require("serve", "Serving", "fastapi", "uvicorn")
    from lasa_hf.model import load
    from lasa_hf.serve.app import create_app
    from lasa_hf.serve.server import bind, run

    with bind(args.host, args.port) as listener, reporting_for(args):
        model = load(args.model, **model_options(args))
        app = create_app(model, token=token, max_body=args.max_body, max_queue=args.max_queue)
        run(app, listener, has_token=token is not None)
