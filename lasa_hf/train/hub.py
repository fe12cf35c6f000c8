"""Uploading a finished model. The Trainer's own push would upload pickles, and a card without the scores."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from huggingface_hub import HfApi
from huggingface_hub.errors import HfHubHTTPError

from ..common.messages import logger
from ..core.errors_lasa import LaSAError, UnavailableError
from ..core.publishing_lasa import create_repository

HUB_ARGUMENTS = ("push_to_hub", "hub_model_id", "hub_private_repo", "hub_token", "hub_revision")

# Left from an earlier model, these would be read with the new one, or taken for it.
_MODEL_FILES = re.compile(
    r"(adapter/)?(\w+_lasa\.py|\w+\.lasa\.gz|(tokenizer|tokenizer_config|special_tokens_map|added_tokens)\.json)"
    r"|(adapter/)?(config\.json|adapter_config\.json|adapter_model\.safetensors)"
    r"|model(-\d+-of-\d+)?\.safetensors(\.index\.json)?|model\.onnx(\.data)?|(pre)?training\.json|seen_rows\.json"
)


@dataclass
class Upload:
    api: HfApi
    repo: str
    revision: str | None

    def send(self, folder: Path) -> None:
        place = {"repo_id": self.repo, "revision": self.revision}
        stale = ["adapter/*"]
        try:
            earlier = filter(_MODEL_FILES.fullmatch, self.api.list_repo_files(**place))
            stale = [name for name in earlier if not (folder / name).exists()]
            self.api.upload_folder(
                **place, folder_path=folder, delete_patterns=stale, commit_message="Add the trained model"
            )
        except Exception as error:  # The HTTP client's errors share no base class across versions.
            options = [("revision", self.revision), *(("delete", name) for name in stale)]
            flags = (f"--{key}={value}" for key, value in options if value)
            command = ["hf", "upload", self.repo, str(folder), *flags]
            raise UnavailableError(
                f"The model is saved in {folder}, but the upload failed: {error}\n"
                f"Try again with: {shlex.join(command)}"
            ) from error
        logger.info(f"Uploaded it as {self.repo}{f', revision {self.revision}' if self.revision else ''}.")


def prepare_upload(folder: Path, arguments: Mapping[str, Any], has_terms: bool) -> Upload | None:
    """Create the repository before training, so that a refusal costs no time."""
    if not arguments.get("push_to_hub"):
        return None
    api = HfApi(token=arguments.get("hub_token"))
    name, private = arguments.get("hub_model_id") or folder.resolve().name, arguments.get("hub_private_repo")
    # The command line reads a branch such as 2 as a number.
    revision = None if arguments.get("hub_revision") in (None, "") else str(arguments["hub_revision"])
    try:
        repo = create_repository(name, private, api.token, has_terms, "hub_private_repo")
        if not (revision or "").startswith("refs/pr/"):  # A pull request exists already, and is its author's to write.
            _check_writable(api, repo)
            if revision:
                api.create_branch(repo, branch=revision, exist_ok=True)
    except LaSAError:
        raise
    except Exception as error:
        raise UnavailableError(
            f"Could not write to {name} on the Hub. Are you logged in with a token that may (`hf auth login`)? {error}"
        ) from error
    return Upload(api, repo, revision)


def _check_writable(api: HfApi, repo: str) -> None:
    try:
        api.auth_check(repo, write=True)
    except HfHubHTTPError as error:
        if error.response.status_code in (401, 403):  # A mirror may not know the question.
            raise
