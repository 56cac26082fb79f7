"""Every error that turnkeeper raises."""


class TurnkeeperError(Exception):
    """Base of every error that turnkeeper raises."""


class LimitError(TurnkeeperError):
    """Input went past a stated limit, which the message names."""


class EventError(TurnkeeperError, ValueError):
    """A server event is malformed. It changed nothing."""


class OversizeEventError(EventError, LimitError):
    pass


class ConnectionLostError(TurnkeeperError, ConnectionError):
    """The socket dropped. The conversation stays open, ready to attach to a new one."""


class ArgumentTypeError(TurnkeeperError, TypeError):
    pass


class ArgumentValueError(TurnkeeperError, ValueError):
    pass


class UnknownToCallError(ArgumentValueError):
    """An argument names a tool call, a message or a frame that this conversation does not have."""


class NoLoopError(TurnkeeperError, RuntimeError):
    pass


class MissingExtraError(TurnkeeperError, ImportError):
    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(
            f"{feature} needs turnkeeper's '{extra}' extra. "
            f"Install it from your checkout with: pip install '.[{extra}]'"
        )
