"""Errors that a user can put right."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class LeanclipError(ValueError):
    """One or more problems with the user's input, each a sentence or two that names its cause."""

    def __str__(self) -> str:
        return "\n".join(self.args)


class Problems(list[str]):
    """Collects errors, so that one attempt reports them all."""

    @contextmanager
    def collect(self) -> Iterator[None]:
        try:
            yield
        except LeanclipError as error:
            self.extend(error.args)

    def raise_any(self) -> None:
        if self:
            raise LeanclipError(*dict.fromkeys(self))


def some(items: Iterable[object], limit: int = 6) -> str:
    """List the first few items and count the rest."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest


def suggest(name: object, choices: Iterable[str]) -> str:
    """Name the nearest choice, or list the choices when none is near."""
    folded = {choice.casefold(): choice for choice in choices}
    nearest = get_close_matches(str(name).casefold(), folded, n=1)
    if nearest:
        return f"Did you mean '{folded[nearest[0]]}'?"
    return f"Choose from: {some(folded.values(), 25)}."
