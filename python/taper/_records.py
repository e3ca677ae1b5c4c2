"""What stands in for the classes of a model's results and keys. Nothing that a file names is imported."""

import enum
import functools
import sys
from collections import namedtuple
from collections.abc import Iterable, Sequence
from typing import Any


class Record(dict[Any, Any]):
    """Its fields are read by name, by key or by position. `absent` are those that were None."""

    def __init__(self, fields: Iterable[tuple[Any, Any]], absent: Sequence[str]) -> None:
        super().__init__(fields)
        self.__absent = absent

    # Not __getattr__, since a field such as `values` must win over dict's method.
    def __getattribute__(self, name: str) -> Any:
        return self[name] if name in self and not name.startswith("_") else super().__getattribute__(name)

    def __getattr__(self, name: str) -> None:
        if name not in self.__absent:
            raise AttributeError(name)

    def __getitem__(self, key: Any) -> Any:
        return list(dict.values(self))[key] if isinstance(key, int | slice) else super().__getitem__(key)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (list(dict.items(self)), self.__absent)


@functools.lru_cache(1024)
def tuple_class(fields: tuple[str, ...]) -> Any:
    members = {"__slots__": (), "__reduce__": lambda self: (named_tuple, (fields, list(self)))}
    return type("Result", (namedtuple("Result", fields, rename=True),), members)


def named_tuple(fields: tuple[str, ...], items: list[Any]) -> Any:
    return tuple_class(fields)(*items)


class EnumKey:
    """A member of an enum that the program has not imported. It is equal to the real one."""

    def __init__(self, class_name: str, name: str) -> None:
        self.class_name, self.name = class_name, name

    def __eq__(self, other: object) -> bool:
        if isinstance(other, enum.Enum):
            return (type(other).__qualname__, other.name) == (self.class_name, self.name)
        return isinstance(other, EnumKey) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(self.name)  # as Enum does

    def __repr__(self) -> str:
        return f"<{self.class_name}.{self.name}>"


def enum_key(place: str, name: str) -> enum.Enum | EnumKey:
    """`place` is "module:Class". Only dicts are consulted, since getattr may import."""
    module, _, class_name = place.partition(":")
    found: object = sys.modules.get(module)
    for part in class_name.split("."):
        found = getattr(found, "__dict__", {}).get(part)
    if isinstance(found, enum.EnumMeta) and name in found.__members__:
        member: enum.Enum = found.__members__[name]
        return member
    return EnumKey(class_name, name)
