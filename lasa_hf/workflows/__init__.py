"""Whole jobs, as plain functions. The command line calls these."""

from .initialize import init_checkpoint

__all__ = ["init_checkpoint"]
