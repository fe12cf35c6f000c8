"""The code that travels inside every checkpoint.

Remote code has to be flat, so each module is `NAME_lasa.py` and imports only its siblings (`from .x import y`), torch,
Transformers and what Transformers requires. It calls nothing above it: what only the installed package can do, such
as reading a table of terms, is added there by subclasses.
"""
