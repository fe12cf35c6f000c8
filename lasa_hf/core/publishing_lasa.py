"""Keeping a term list, which may be a team's secret, out of public repositories unless that is asked for."""

from typing import Any

from .errors_lasa import LaSAError


def create_repository(name: str, private: bool | None, token: Any, has_terms: bool, setting: str) -> str:
    """A new one is private unless `private` is `False`. `setting` is what the user knows that argument as."""
    from huggingface_hub import HfApi  # An export runs without it.

    api = HfApi(token=token)
    # Of a repository that exists, this checks neither that it is private nor that it can be written.
    repo = api.create_repo(name, private=private is not False, exist_ok=True).repo_id
    if (private or (has_terms and private is None)) and not api.repo_info(repo).private:
        others = f" To publish the model's term list, set {setting} to false." if private is None else ""
        raise LaSAError(f"{repo} exists and is public. Make it private in its settings, or name another.{others}")
    return repo


class KeepsTermsPrivate:
    """For a config, a model, a tokenizer or a pipeline. Any may be pushed first, and so create the repository."""

    def push_to_hub(self, repo_id: str, **kwargs: Any) -> Any:
        """As in Transformers, but with a term list the repository has to be private, unless `private=False`."""
        self._prepare_repository(repo_id, kwargs)
        return super().push_to_hub(repo_id, **kwargs)  # type: ignore[misc]

    def _prepare_repository(self, name: str, settings: dict[str, Any]) -> None:
        if getattr(getattr(self, "tokenizer", getattr(self, "config", self)), "term_types", None):
            create_repository(name, settings.get("private"), settings.get("token"), True, "private")
