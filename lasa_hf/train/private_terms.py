"""The stock Trainer's pushes. It uploads a folder without asking the model, so only a callback can step in."""

from pathlib import Path
from typing import Any

from huggingface_hub import HfApi
from transformers import TrainerCallback, TrainerState, TrainingArguments

from ..common.messages import warn
from ..core.publishing_lasa import create_repository


class PrivateTermsCallback(TrainerCallback):
    """Every Trainer gets one. It does nothing unless a model with a term list is pushed."""

    _is_checked = False

    def on_init_end(self, args: TrainingArguments, state: TrainerState, control: Any, **parts: Any) -> None:
        """The Trainer has created the repository by now, which is before any hook."""
        if not (args.push_to_hub and self._applies(args, state, parts["model"])):
            return
        api = HfApi(token=args.hub_token)
        repo = api.repo_info(api.create_repo(_name(args), exist_ok=True).repo_id)
        if not repo.private and all(file.rfilename == ".gitattributes" for file in repo.siblings or ()):
            api.update_repo_settings(repo.id, private=True)
            warn(
                f"Made the empty {repo.id} private, for the term list. To publish that, set `hub_private_repo=False`."
            )
        self.on_push_begin(args, state, control, **parts)

    def on_push_begin(self, args: TrainingArguments, state: TrainerState, control: Any, **parts: Any) -> None:
        if self._applies(args, state, parts["model"]):
            create_repository(_name(args), args.hub_private_repo, args.hub_token, True, "hub_private_repo")
            self._is_checked = True  # So that a lapse of the network does not stop the training later.

    def _applies(self, args: TrainingArguments, state: TrainerState, model: Any) -> bool:
        has_terms = bool(getattr(getattr(model, "config", None), "term_types", None))
        return (
            has_terms and state.is_world_process_zero and args.hub_private_repo is not False and not self._is_checked
        )


def _name(args: TrainingArguments) -> str:
    return args.hub_model_id or Path(args.output_dir or "").absolute().name
