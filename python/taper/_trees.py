"""Takes a call's arguments apart and puts its results together, as torch.export does."""

import contextlib
import json
from collections import OrderedDict, deque, namedtuple
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ._native import Error

if TYPE_CHECKING:
    from ._native import _Tree

Make = Callable[[list[Any]], Any]
SEQUENCES: dict[str, Make] = {"builtins.tuple": tuple, "builtins.list": list, "collections.deque": deque}
MAPPINGS = {"builtins.dict": dict, "collections.defaultdict": dict, "collections.OrderedDict": OrderedDict}


class Record(dict[Any, Any]):
    """Stands in for a class of the model's own. Its fields are read by name, by key or by position."""

    absent: Sequence[str] = ()  # the fields that were None

    def __getattr__(self, name: str) -> Any:
        if name in self or name in self.absent:
            return self.get(name)
        raise AttributeError(name)

    def __getitem__(self, key: Any) -> Any:
        return list(self.values())[key] if isinstance(key, int | slice) else super().__getitem__(key)


def record_maker(keys: list[Any], context: str) -> Make:
    absent = []
    # A dataclass writes [the fields that are set, those that are None]. Other classes write what they like.
    with contextlib.suppress(ValueError, RecursionError):
        match json.loads(context):
            case [list(), list() as unset]:
                absent = unset

    def make(items: list[Any]) -> Record:
        record = Record(zip(keys, items, strict=True))
        record.absent = absent
        return record

    return make


class Node:
    """A container or a leaf."""

    def __init__(self, tree: "_Tree") -> None:
        self.kind, self.key, self.value, children = tree
        self.is_leaf = children is None
        self.children = [Node(child) for child in children or ()]
        self.keys = [child.key for child in self.children]
        self.is_named = all(isinstance(key, str) for key in self.keys)
        self.make = tuple if self.is_leaf else self.container_maker()

    def container_maker(self) -> Make:
        """Nothing that a file names is imported or called."""
        if self.kind in MAPPINGS:
            return lambda items: MAPPINGS[self.kind](zip(self.keys, items, strict=True))
        if self.kind in SEQUENCES or not self.is_named:
            return SEQUENCES.get(self.kind, tuple)
        if self.kind == "collections.namedtuple":
            made: Any = namedtuple("Result", self.keys, rename=True)  # type: ignore[misc]
            return lambda items: made(*items)
        return record_maker(self.keys, self.value)

    def leaves(self) -> Iterator["Node"]:
        if self.is_leaf:
            yield self
        for child in self.children:
            yield from child.leaves()

    def build(self, leaves: Iterator[Any], has_fixed: bool) -> Any:
        """`has_fixed` says whether the leaves have a place for each value that the export fixed."""
        if not self.is_leaf:
            return self.make([child.build(leaves, has_fixed) for child in self.children])
        if self.kind == "fixed":
            if has_fixed:
                next(leaves)
            return self.value
        return next(leaves).item() if self.kind == "number" else next(leaves)

    def flatten(self, value: Any, path: str, leaves: list[Any]) -> None:
        if not self.is_leaf:
            for at, (child, item) in enumerate(zip(self.children, self.items(value, path), strict=True)):
                child.flatten(item, f"{path}[{at if child.key is None else child.key!r}]", leaves)
        elif self.kind != "fixed":
            leaves.append(value)
        elif not is_same_constant(value, self.value):
            raise Error(f"the export fixed input '{path}' at {self.value!r}")

    def items(self, value: Any, path: str) -> Sequence[Any]:
        if self.kind in MAPPINGS or (self.is_named and self.keys and isinstance(value, Mapping)):
            if isinstance(value, Mapping) and value.keys() == set(self.keys):
                return [value[key] for key in self.keys]
            raise TypeError(f"input '{path}' must be a dict with the keys {self.keys}")
        if isinstance(value, tuple | list | deque) and len(value) == len(self.keys):
            return value
        if self.kind in SEQUENCES or not self.is_named:
            raise TypeError(f"input '{path}' must be a tuple or list of {len(self.keys)} items")
        if any(key.startswith("__") or not hasattr(value, key) for key in self.keys):
            raise TypeError(f"input '{path}' must have the fields {self.keys}")
        return [getattr(value, key) for key in self.keys]


def is_same_constant(value: Any, fixed: Any) -> bool:
    if getattr(value, "ndim", None) == 0:
        value = value.item()
    is_plain = value is None or isinstance(value, int | float | str)
    return is_plain and (value == fixed or (value != value and fixed != fixed))


class Parameters:
    """Those of the exported call. A positional one may be given by name as well."""

    def __init__(self, tree: "_Tree") -> None:
        self.positional, self.keywords = Node(tree).children
        self.nodes = self.positional.children + self.keywords.children
        self.names = [node.key or f"arg_{at}" for at, node in enumerate(self.nodes)]
        self.are_flat = all(node.is_leaf and node.kind != "fixed" for node in self.nodes)

    def flatten(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
        given = dict(zip(self.names, args, strict=False), **kwargs)
        too_many = len(args) > len(self.positional.children)
        if too_many or len(given) != len(args) + len(kwargs) or given.keys() != set(self.names):
            got = [f"{len(args)} by position", *kwargs]
            raise TypeError(f"the model takes ({self}), but got ({', '.join(got)})")
        leaves: list[Any] = []
        for name, node in zip(self.names, self.nodes, strict=True):
            node.flatten(given[name], name, leaves)
        return tuple(leaves)

    def build(self, leaves: list[Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        rest = iter(leaves)
        args = tuple(node.build(rest, False) for node in self.positional.children)
        return args, {node.key: node.build(rest, False) for node in self.keywords.children}

    def __str__(self) -> str:
        count = len(self.positional.children)
        return ", ".join(self.names[:count] + ["*"] * bool(self.keywords.children) + self.names[count:])
