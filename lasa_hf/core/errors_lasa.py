"""Users' mistakes. Any other exception is a bug."""


class LaSAError(ValueError):
    """Something that the caller can put right: a setting, a file or a model. The message says what, and how."""


# Each of these is also the built-in kind that a caller would expect.


class MissingFileError(LaSAError, FileNotFoundError):
    pass


class OutputExistsError(LaSAError, FileExistsError):
    pass


class UnavailableError(LaSAError, OSError):
    """The Hub, or a model that another one rests on, is out of reach."""


class MissingExtraError(LaSAError, ImportError):
    pass


class ArgumentTypeError(LaSAError, TypeError):
    pass


class DivergedError(LaSAError):
    """Training has left weights that nothing can be made of."""
