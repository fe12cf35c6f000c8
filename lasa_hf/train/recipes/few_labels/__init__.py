"""Learning from a few labels: a head that starts from the class means, on an encoder that is then fine-tuned."""

from .recipe import propose

__all__ = ["propose"]
