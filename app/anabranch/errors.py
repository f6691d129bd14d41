"""The errors that a user can fix. Their messages say what is wrong, where, and what to do."""


class AnabranchError(Exception):
    """Interfaces show this as one plain message, with no traceback."""


class BadInputError(AnabranchError, ValueError):
    """A file, a row or an option that cannot be used as given."""


class NotFoundError(AnabranchError, LookupError):
    """A network, analysis, version, node, community or job that does not exist."""


class LimitError(AnabranchError):
    """Input beyond a stated limit."""


class ConflictError(BadInputError):
    """Input that contradicts stored data, or that would replace it without being asked to."""
