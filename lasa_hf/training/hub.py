"""Uploading a finished model. The Trainer's own push would upload pickles, and a card without the scores."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from huggingface_hub import HfApi

from ..common.messages import logger
from ..core.errors_lasa import UnavailableError

HUB_ARGUMENTS = ("push_to_hub", "hub_model_id", "hub_private_repo", "hub_token", "hub_revision")


@dataclass
class Upload:
    api: HfApi
    repo: str
    revision: str | None

    def send(self, folder: Path) -> None:
        try:
            self.api.upload_folder(
                repo_id=self.repo, folder_path=folder, revision=self.revision, commit_message="Add the trained model"
            )
        except Exception as error:  # The HTTP client's errors share no base class across versions.
            raise UnavailableError(
                f"The model is saved in {folder}, but the upload failed: {error}\n"
                f"Try again with: hf upload {self.repo} {folder}"
            ) from error
        logger.info(f"Uploaded it as {self.repo}.")


def prepare_upload(folder: Path, arguments: Mapping[str, Any]) -> Upload | None:
    """Create the repository before training, so that a missing token costs no time."""
    if not arguments.get("push_to_hub"):
        return None
    api = HfApi(token=arguments.get("hub_token"))
    name, revision = arguments.get("hub_model_id") or folder.resolve().name, arguments.get("hub_revision")
    try:
        repo = api.create_repo(name, private=arguments.get("hub_private_repo"), exist_ok=True).repo_id
        if revision:
            api.create_branch(repo, branch=revision, exist_ok=True)
    except Exception as error:
        raise UnavailableError(
            f"Could not create {name} on the Hub. Are you logged in (`hf auth login`)? {error}"
        ) from error
    return Upload(api, repo, revision)
