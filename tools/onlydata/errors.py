"""The errors that the library raises. Each message names the cause and the next step."""


class OnlyDataError(Exception):
    """A failure whose message is fit to show to the user."""


class InputError(OnlyDataError):
    """The caller can fix it by asking differently."""


class NotFoundError(InputError):
    """A ref, dataset, run or review does not exist."""


class ServiceError(OnlyDataError):
    """The database or another service failed."""
