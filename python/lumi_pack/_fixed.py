"""Makes an assignment raise where it would have no effect."""

from typing import Any


class Fixed:
    """Only private attributes, and properties that have a setter, can be assigned.

    A user's subclass may add attributes of its own, since its own code may read them.
    """

    def __setattr__(self, name: str, value: Any) -> None:
        kind = type(self)
        member = getattr(kind, name, None)
        may_change = member.fset if isinstance(member, property) else not _is_in_package(kind)
        if name.startswith("_") or may_change:
            object.__setattr__(self, name, value)
            return
        what = next(base.__name__ for base in kind.__mro__ if Fixed in base.__bases__)
        if member is None:
            raise AttributeError(f"a {what} has no attribute {name!r}, so assigning it would change nothing")
        raise AttributeError(f"{name} cannot be changed in a {what}; make a new {what} with other arguments")


def _is_in_package(kind: type) -> bool:
    return kind.__module__.partition(".")[0] == "lumi_pack"


class Targets(list[Any]):
    """A list of labels that cannot be edited, since labels come from the pack."""

    def _refuse(self, *_: Any, **__: Any) -> Any:
        raise TypeError(
            "a Dataset's targets cannot be edited; edit list(data.targets), and give it as "
            "Dataset(..., targets=labels)"
        )

    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse
    append = clear = extend = insert = pop = remove = reverse = sort = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is a plain list."""
        return list, (list(self),)
