"""How long a training will take, told from its first steps."""

import time

from rtezoo.progress import log

_STEPS = 6  # Timed, after the first, which traces.
_LONG_SECONDS = 30 * 60
_SCORING_SHARE = 0.6  # Of a training step's time for the same tokens.


class Forecast:
    """Says it once. Time goes by tokens, since a step's pairs may all be short or all long.

    Args:
        faster: The model to name if the wait is long.
        dev_share: The size of the dev set, over that of the training set.
    """

    def __init__(self, faster: str, dev_share: float) -> None:
        self.faster, self.dev_share = faster, dev_share
        self._steps, self._tokens, self._began = 0, 0, 0.0

    @property
    def is_open(self) -> bool:
        return self._steps <= _STEPS

    def hear(self, tokens: int, tokens_left: int) -> None:
        """Hears of a step that has just ended."""
        self._steps += 1
        if self._steps == 1:
            self._began = time.perf_counter()
            return
        self._tokens += tokens
        if not self.is_open:
            pace = (time.perf_counter() - self._began) / self._tokens
            log.info(self.message(pace * tokens_left * (1 + _SCORING_SHARE * self.dev_share)))

    def message(self, seconds: float) -> str:
        said = f"Training will take {_roughly(seconds)}."
        if seconds <= _LONG_SECONDS:
            return said
        return f"{said} `model={self.faster!r}` is many times faster, and less accurate."


def _roughly(seconds: float) -> str:
    if seconds < 90:
        return "under a minute" if seconds < 45 else "about a minute"
    if seconds < 90 * 60:
        return f"about {seconds / 60:.0f} minutes"
    return f"about {seconds / 3600:.0f} hours"
