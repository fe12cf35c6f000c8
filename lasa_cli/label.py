"""`lasa label`."""

import argparse
from pathlib import Path

from .commands import add_command, add_terms_flag
from .messages import UsageError
from .reading import DATA_HELP, add_reading_flags, reading_options
from .reporting import reporting

_EXAMPLES = """examples:
  lasa label tickets.csv --project tickets
  lasa label tickets.csv --project topics --labels billing,delivery,returns --task multi-label
  lasa label notes.txt --project notes --entities --terms drugs.tsv
  lasa label --project tickets"""

_PORT = 8001


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = add_command(commands, "label", "Label texts in the browser, with a model that helps.", _EXAMPLES)
    parser.add_argument("data", metavar="TEXTS", nargs="*", help=f"texts to add, with or without labels: {DATA_HELP}")
    parser.add_argument("--project", metavar="DIR", type=Path, required=True, help="a new folder, or one to go on in")
    parser.add_argument("--labels", metavar="A,B", default="", help="labels to start with; the page can add more")
    task = parser.add_mutually_exclusive_group()
    tasks = ("classes", "multi-label", "entities")
    task.add_argument("--task", metavar="NAME", choices=tasks, help=f"{', '.join(tasks)} (default: by the labels)")
    task.add_argument("--entities", dest="task", action="store_const", const="entities", help="as --task entities")
    add_terms_flag(parser, "whose matches are suggested as entities")
    parser.add_argument("--model", metavar="NAME", help="the encoder to suggest and to train with (default: as train)")
    parser.add_argument("--device", metavar="NAME", help="such as cpu, cuda or mps (default: a GPU, if any)")
    parser.add_argument("--port", metavar="N", type=int, help=f"(default: {_PORT}, or else a free one)")
    add_reading_flags(parser, labels=True)
    parser.set_defaults(handler=_label)


def _label(args: argparse.Namespace) -> None:
    if not 0 <= (args.port or 0) < 1 << 16:
        raise UsageError(f"--port has to be from 0 to 65535, not {args.port}.")
    from lasa_hf.common.extras import require

    require("serve", "Labelling", "fastapi", "uvicorn")
    from lasa_hf.data.options import ReadOptions
    from lasa_hf.serve.labelling.app import create_app, project_token
    from lasa_hf.serve.labelling.classifying import Classifying
    from lasa_hf.serve.labelling.marking import Marking
    from lasa_hf.serve.labelling.opening import open_project
    from lasa_hf.serve.server import bind, run
    from lasa_hf.terms import to_term_list

    try:
        listener = bind("127.0.0.1", _PORT if args.port is None else args.port)
    except ValueError:
        if args.port is not None:
            raise UsageError(f"Cannot listen on port {args.port}. Choose another --port.") from None
        listener = bind("127.0.0.1", 0)
    with listener, reporting():
        listener.listen()  # Until then, another program could bind the port too.
        labels = list(filter(None, map(str.strip, args.labels.split(","))))
        options, terms = ReadOptions(**reading_options(args)), args.terms and to_term_list(args.terms)
        project = open_project(args.project, args.data, options, labels, terms, args.model)
        session = (Marking if project.work().task.has_offsets else Classifying)(project, args.device)
        with session.running():
            token = project_token(args.project)
            run(create_app(session, token), listener, keep_alive=5, path=f"/?token={token}")
