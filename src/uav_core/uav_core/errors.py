"""Errors that say who is at fault. The command line prints them without a traceback."""


class InputError(ValueError):
    """The user's input is wrong (exit status 2). Each problem names the file, the place and the fix."""

    def __init__(self, *problems: str) -> None:
        super().__init__("\n".join(problems))
        self.problems = problems


class MessageError(ValueError):
    """A component cannot use a message, and has changed nothing. Its node drops it with a warning."""


class RunError(RuntimeError):
    """The input was good but the run failed (exit status 1)."""
