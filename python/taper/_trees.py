"""Takes a call's arguments apart and puts its results together, as torch.export does."""

import contextlib
import functools
import json
import sys
from collections import OrderedDict, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ._caches import ListedCache, cache_form, is_real_cache
from ._native import Error
from ._records import Record, named_tuple

if TYPE_CHECKING:
    from ._native import _Tree

Make = Callable[[list[Any]], Any]
SEQUENCES: dict[str, Make] = {"builtins.tuple": tuple, "builtins.list": list, "collections.deque": deque}
MAPPINGS = {"builtins.dict": dict, "collections.defaultdict": dict, "collections.OrderedDict": OrderedDict}


def absent_fields(context: str) -> list[str]:
    """A dataclass writes [the fields that are set, those that are None]. Others write what they like."""
    with contextlib.suppress(ValueError, RecursionError):
        match json.loads(context):
            case [list(), list() as absent]:
                return [name for name in absent if isinstance(name, str)]
    return []


class Leaves(list[Any]):
    """Those of a call's arguments."""

    has_real_cache = False  # one of transformers' own, so that results may have its class too


class Node:
    """A container or a leaf."""

    def __init__(self, tree: "_Tree") -> None:
        self.kind, self.key, self.value, children = tree
        self.is_leaf = children is None
        self.children = [Node(child) for child in children or ()]
        self.keys = [child.key for child in self.children]
        self.is_named = all(isinstance(key, str) for key in self.keys)
        self.absent = [] if self.is_leaf else absent_fields(self.value)
        self.make = tuple if self.is_leaf else self.container_maker()
        sizes = [None if child.is_leaf else len(child.children) for child in self.children]
        self.cache = None if self.is_leaf else cache_form(self.kind, self.value, sizes)
        self.has_listed_cache: bool = isinstance(self.cache, ListedCache) or any(
            child.has_listed_cache for child in self.children
        )

    def container_maker(self) -> Make:
        if self.kind in MAPPINGS:
            return lambda items: MAPPINGS[self.kind](zip(self.keys, items, strict=True))
        if self.kind in SEQUENCES or not self.is_named:
            return SEQUENCES.get(self.kind, tuple)
        if self.kind == "collections.namedtuple":
            return lambda items: named_tuple(tuple(self.keys), items)
        return lambda items: Record(zip(self.keys, items, strict=True), self.absent)

    @functools.cached_property
    def leaves(self) -> list["Node"]:
        return [self] if self.is_leaf else [leaf for child in self.children for leaf in child.leaves]

    def build(self, leaves: Iterator[Any], has_fixed: bool, real_caches: bool = False) -> Any:
        """`has_fixed` says whether the leaves have a place for each value that the export fixed."""
        if not self.is_leaf:
            items = [child.build(leaves, has_fixed, real_caches) for child in self.children]
            return self.make(items) if self.cache is None else self.cache.make(items, real_caches)
        if self.kind == "fixed":
            if has_fixed:
                next(leaves)
            return self.value
        return next(leaves).item() if self.kind == "number" else next(leaves)

    def build_by(self, spec: Any, leaves: Iterator[Any]) -> Any:
        """`spec` is PyTorch's own, which knows the model's classes. But it would copy a listed cache."""
        if not self.has_listed_cache:
            return spec.unflatten([leaf.build(leaves, True) for leaf in self.leaves])
        if self.cache is not None:
            return self.build(leaves, True, real_caches=True)
        specs = spec.children() if hasattr(spec, "children") else spec.children_specs  # before PyTorch 2.10
        items = [child.build_by(own, leaves) for child, own in zip(self.children, specs, strict=True)]
        return sys.modules["torch.utils._pytree"].SUPPORTED_NODES[spec.type].unflatten_fn(items, spec.context)

    def flatten(self, value: Any, path: str, leaves: Leaves) -> None:
        if self.cache is not None and self.cache.takes(value):
            leaves.has_real_cache |= is_real_cache(value)
            value = self.cache.items(value, path)
        if not self.is_leaf:
            for at, (child, item) in enumerate(zip(self.children, self.items(value, path), strict=True)):
                child.flatten(item, f"{path}[{at if child.key is None else child.key!r}]", leaves)
        elif self.kind != "fixed":
            leaves.append(value)
        elif not is_same_constant(value, self.value):
            raise Error(f"the export fixed input '{path}' at {self.value!r}")

    def items(self, value: Any, path: str) -> Sequence[Any]:
        if self.kind in MAPPINGS or (self.is_named and self.keys and isinstance(value, Mapping)):
            if isinstance(value, Mapping) and set(value) == set(self.keys):
                return [value[key] for key in self.keys]
            raise TypeError(f"input '{path}' must be a dict with the keys {self.keys}")
        has_own_order = self.is_named and hasattr(value, "_fields")
        if isinstance(value, tuple | list | deque) and len(value) == len(self.keys) and not has_own_order:
            return value
        if self.kind in SEQUENCES or not self.is_named:
            raise TypeError(f"input '{path}' must be a tuple or list of {len(self.keys)} items")
        if any(key.startswith("__") or not hasattr(value, key) for key in self.keys):
            raise TypeError(f"input '{path}' must have the fields {self.keys}")
        for name in self.absent:
            if getattr(value, name, None) is not None:
                raise Error(f"the export fixed input '{path}.{name}' at None")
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
        # The file does not know the module's defaults, but None is the only likely one for what was None.
        pairs = zip(self.names, self.nodes, strict=True)
        self.defaults = {name: None for name, node in pairs if node.kind == "fixed" and node.value is None}
        self.are_flat = all(node.is_leaf and node.kind != "fixed" for node in self.nodes)

    def flatten(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
        return tuple(self.leaves_of(args, kwargs))

    def leaves_of(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Leaves:
        given = dict(zip(self.names, args, strict=False), **kwargs)
        too_many = len(args) > len(self.positional.children) or len(given) != len(args) + len(kwargs)
        given = self.defaults | given
        if too_many or given.keys() != set(self.names):
            got = [f"{len(args)} by position", *kwargs]
            raise TypeError(f"the model takes ({self}), but got ({', '.join(got)})")
        leaves = Leaves()
        for name, node in zip(self.names, self.nodes, strict=True):
            node.flatten(given[name], name, leaves)
        return leaves

    def build(self, leaves: list[Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        rest = iter(leaves)
        args = tuple(node.build(rest, False) for node in self.positional.children)
        return args, {node.key: node.build(rest, False) for node in self.keywords.children}

    def __str__(self) -> str:
        count = len(self.positional.children)
        return ", ".join(self.names[:count] + ["*"] * bool(self.keywords.children) + self.names[count:])
