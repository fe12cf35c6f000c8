"""Knowing a full disk or a file-size limit, which each library reports in its own way."""

import os
import re
import tempfile

_ADVICE = "Make room or raise the limit, for the output and for the temporary folder"
# All that `torch.save` says of a failed write, by version.
_TORCH_WRITE = re.compile("basic_ios::clear|PytorchStreamWriter failed writing|inline_container.*unexpected pos")


def full_disk(error: BaseException | None) -> str | None:
    """What to tell the user, if that is behind this error or one that it arose from."""
    from lasa_hf.core.files_lasa import NO_ROOM

    if error is None:
        return None
    advice = f"{_ADVICE} ({tempfile.tempdir or 'TMPDIR'})."
    kind, text = type(error), str(error)
    for number in NO_ROOM:
        reason = os.strerror(number)
        if isinstance(error, OSError) and error.errno == number:
            return f"Could not write {error.filename or 'a file'}: {reason}. {advice}"
        # Rust's wording, in safetensors and tokenizers, and DuckDB's.
        if text.endswith(f"(os error {number})") or (kind.__name__ == "IOException" and reason in text):
            return f"Could not write a file: {reason}. {advice}"
    if kind is RuntimeError and _TORCH_WRITE.search(text):
        return f"Could not write a checkpoint: the disk may be full, or the size of files limited. {advice}"
    return full_disk(error.__cause__ or error.__context__)
