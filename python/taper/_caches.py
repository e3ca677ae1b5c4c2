"""The caches of keys and values that transformers' models take and return.

transformers registers them with PyTorch in two ways, and a file says which by what it has as a cache's
context. Nothing here imports either library, or copies a tensor.
"""

import contextlib
import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Any

from ._native import Error
from ._records import Record

CACHE_MODULE = "transformers.cache_utils"
LISTS = ["key_cache", "value_cache"]


class Members:
    """Stands in for a cache or one of its layers, with the same attributes."""

    class_name: str

    def get_seq_length(self, layer_idx: int = 0) -> Any:
        if hasattr(self, "self_attention_cache"):
            return self.self_attention_cache.get_seq_length(layer_idx)
        if hasattr(self, "layers"):
            return self.layers[layer_idx].get_seq_length() if layer_idx < len(self.layers) else 0
        if hasattr(self, "cumulative_length"):
            return self.cumulative_length
        keys = vars(self)["keys"]
        return 0 if keys is None or len(keys.shape) < 2 else keys.shape[-2]


class CacheTuple(Members, tuple[Any, ...]):
    """Its items are its tensors, flattened."""


class CacheRecord(Members, Record):
    """Its fields are the lists `key_cache` and `value_cache`."""

    class_name = "DynamicCache"

    @property
    def layers(self) -> list[Members]:
        pairs = zip(self["key_cache"], self["value_cache"], strict=True)
        return [filled(Members(), {"keys": keys, "values": values}) for keys, values in pairs]


def filled(target: Any, members: Mapping[str, Any]) -> Any:
    vars(target).update(members)
    return target


def is_real_cache(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get(CACHE_MODULE), "Cache", ()))


def are_torch_tensors(items: Sequence[Any]) -> bool:
    return all(isinstance(item, sys.modules["torch"].Tensor | int | float) for item in items)


def refuse_other_filling(path: str, is_filled: bool) -> Error:
    if is_filled:
        return Error(f"input '{path}' holds tokens, but the model was exported with an empty cache")
    return Error(
        f"input '{path}' is empty, but the model was exported with a filled cache: "
        "give it tensors, which may have no tokens if that size is dynamic"
    )


class ListedCache:
    """A DynamicCache as transformers.integrations.executorch has it: a list of keys and one of values."""

    def __init__(self, windows: list[int | None], count: int) -> None:
        self.windows, self.count = windows, count

    def takes(self, value: Any) -> bool:
        return not isinstance(value, Mapping) and hasattr(value, "layers")

    def items(self, cache: Any, path: str) -> list[Any]:
        windows = [getattr(layer, "sliding_window", None) for layer in cache.layers]
        if windows != self.windows:
            raise Error(
                f"the layers of input '{path}' have the sliding windows {windows}, "
                f"but the export's had {self.windows}: make it with DynamicCache(config=...)"
            )
        layers = [layer for layer in cache.layers if layer.keys is not None]
        if bool(layers) != bool(self.count):
            raise refuse_other_filling(path, bool(layers))
        return [[layer.keys for layer in layers], [layer.values for layer in layers]]

    def make(self, items: list[Any], real: bool) -> Any:
        keys, values = items
        if not real or not are_torch_tensors(keys):
            return CacheRecord(zip(LISTS, items, strict=True), ())
        # Given the tensors, the constructor would copy them.
        windows = [None if size is None else sys.modules["torch"].tensor([size]) for size in self.windows]
        cache = sys.modules[CACHE_MODULE].DynamicCache(zip_longest((), (), windows))
        for layer, own_keys, own_values in zip(cache.layers, keys, values, strict=False):
            layer.lazy_initialization(own_keys, own_values)
            layer.keys, layer.values = own_keys, own_values
            if layer.is_sliding:
                layer.cumulative_length = own_keys.shape[-2]
        return cache


def tag_of(part: Any) -> Any:
    return part.get("_t") if isinstance(part, dict) else None


def parts_of(part: Any) -> Any:
    """What a part of a description holds: a list, a dict, or for a plain value None."""
    match part:
        case {"_t": "obj", "p": str(), "s": dict() as inner} | {"_t": "map", "v": dict() as inner}:
            return inner
        case {"_t": "seq" | "size", "v": list() as inner}:
            return inner
        case {"_t": "tensor" | "sym", "i": int()} | {"_t": "dtype" | "layout", "n": str()}:
            return None
        case {"_t": "device"} | {"_t": "type", "p": str()}:
            return None
        case {"_t": tag}:
            raise ValueError(f"a description has the tag {tag!r}")
    return part if isinstance(part, dict | list) else None


def leaf_numbers(part: Any) -> Iterator[int]:
    inner = parts_of(part) or []
    if tag_of(part) in ("tensor", "sym"):
        yield part["i"]
    for item in inner.values() if isinstance(inner, dict) else inner:
        yield from leaf_numbers(item)


def cache_class(place: str) -> type:
    """`place` is "module:Class". A file may name any, so only imported caches and layers count."""
    module, _, name = place.partition(":")
    found = getattr(sys.modules.get(module), "__dict__", {}).get(name)
    if isinstance(found, type) and any(base.__module__ == CACHE_MODULE for base in found.__mro__):
        return found
    raise LookupError(place)


def torch_constant(name: str) -> Any:
    torch = sys.modules["torch"]
    if isinstance(found := vars(torch).get(name), torch.dtype | torch.layout):
        return found
    raise LookupError(name)


class DescribedCache:
    """Any cache as transformers.exporters has it: its attributes, with numbers in place of the tensors."""

    def __init__(self, description: dict[str, Any]) -> None:
        self.description = description

    def takes(self, value: Any) -> bool:
        return hasattr(value, "__dict__")

    def items(self, cache: Any, path: str) -> list[Any]:
        return list(self.leaves(self.description, cache, path))

    def leaves(self, part: Any, value: Any, path: str) -> Iterator[Any]:
        """The graph has the plain attributes built in, such as how far a sliding window has come."""
        tag, inner = tag_of(part), parts_of(part)
        if tag in ("tensor", "sym"):
            if value is None:
                raise refuse_other_filling(path, False)
            yield value
        elif tag == "obj":
            wanted, name = (
                part["p"].rpartition(":")[2],
                getattr(value, "class_name", type(value).__qualname__),
            )
            if name != wanted:
                raise TypeError(f"input '{path}' must be of class {wanted}, not {name}")
            members = {"layers": value.layers} if isinstance(value, CacheRecord) else vars(value)
            for key, item in inner.items():
                if key in members or any(True for _ in leaf_numbers(item)):
                    yield from self.leaves(item, members.get(key), f"{path}.{key}")
        elif inner is not None:
            # JSON has made strings of a dict's keys.
            given = {str(key): item for key, item in keyed(value)}
            if list(given) != [str(key) for key, _ in keyed(inner)]:
                raise Error(f"input '{path}' has {len(given)} items, which are not the export's {len(inner)}")
            for key, item in keyed(inner):
                yield from self.leaves(item, given[str(key)], f"{path}[{key}]")
        elif part is None and hasattr(value, "__dlpack__"):
            raise refuse_other_filling(path, True)
        elif tag is None and isinstance(value, int | float | str) and value != part:
            raise Error(f"the export fixed input '{path}' at {part!r}")

    def make(self, items: list[Any], real: bool) -> Any:
        if real and are_torch_tensors(items):
            with contextlib.suppress(LookupError):
                return self.rebuilt(self.description, items, True)
        return filled(CacheTuple(items), vars(self.rebuilt(self.description, items, False)))

    def rebuilt(self, part: Any, items: list[Any], real: bool) -> Any:
        tag, inner = tag_of(part), parts_of(part)
        if isinstance(inner, list):
            return (list if tag is None else tuple)(self.rebuilt(item, items, real) for item in inner)
        if isinstance(inner, dict):
            members = {key: self.rebuilt(item, items, real) for key, item in inner.items()}
            if tag != "obj":  # such as a flag for each layer's number
                return {int(key) if key.isdecimal() else key: item for key, item in members.items()}
            if real:
                return filled(object.__new__(cache_class(part["p"])), members)
            return filled(Members(), members | {"class_name": part["p"].rpartition(":")[2]})
        match tag:
            case "tensor" | "sym":
                return items[part["i"]]
            case "dtype" | "layout":
                return torch_constant(part["n"]) if real else part["n"]
            case "device":
                return sys.modules["torch"].device("cpu") if real else "cpu"
            case "type":
                return cache_class(part["p"]) if real else None
        return part


def keyed(container: Any) -> list[tuple[Any, Any]]:
    if isinstance(container, Mapping):
        return list(container.items())
    return list(enumerate(container)) if isinstance(container, list | tuple | set | frozenset) else []


def cache_form(kind: str, context: str, child_sizes: list[int | None]) -> ListedCache | DescribedCache | None:
    """For a container of this class. `child_sizes` has how many items each child has, or None for a leaf."""
    with contextlib.suppress(ValueError, RecursionError):
        match json.loads(context), child_sizes:
            case [names, list() as windows], [int() as count, other] if (
                kind == f"{CACHE_MODULE}.DynamicCache"
                and (names, other) == (LISTS, count)
                and all(isinstance(size, int | None) for size in windows)
            ):
                return ListedCache(windows, count)
            case {"_t": "obj"} as description, _ if list(leaf_numbers(description)) == list(
                range(len(child_sizes))
            ):
                return DescribedCache(description)
    return None
