"""Turns a case into a folder of files, with PyTorch's answers.

model.pt2          written by torch.export.save
in_K.safetensors   the inputs of call K, by the graph's names
out_K.safetensors  eager PyTorch's outputs, from the state in which the model was exported
bad_K.safetensors  inputs that PyTorch refuses
cot_K.safetensors  for --mode grad: a cotangent for each output of call K that has a gradient
grad_K.safetensors the gradients that those give, by the names of inputs and parameters
"""

import copy
import inspect
import zlib

import torch
from safetensors.torch import save_file
from torch.export.graph_signature import ConstantArgument, InputKind
from torch.utils import _pytree as pytree

from case import Integer, Random

DESCRIPTIONS = (Random, Integer)
NUMBER_DTYPES = {bool: torch.bool, int: torch.int64, float: torch.float64}


def with_seeded_weights(model):
    """Fresh layers hide faults: their biases and means are zero, and their scales one."""
    model = copy.deepcopy(model).eval()
    with torch.no_grad():
        for weight in model.parameters():
            weight.normal_(std=weight[0].numel() ** -0.5 if weight.dim() > 1 else 0.5)
        for name, buffer in model.named_buffers():
            if name.endswith(("running_mean", "running_var")):
                buffer.uniform_(0.5, 1.5)
    return vars(model).pop("prepare", lambda same: same)(model)


def make(tree, call):
    return pytree.tree_map_only(DESCRIPTIONS, lambda description: description.make(call), tree)


def save(values, path):
    """Numbers become zero-dimensional tensors, and None is left out."""
    tensors = {
        name: torch.as_tensor(value, dtype=NUMBER_DTYPES.get(type(value)))
        for name, value in values.items()
        if value is not None
    }
    save_file({n: t.detach().clone(memory_format=torch.contiguous_format) for n, t in tensors.items()}, path)


def named_outputs(result):
    return {f"output_{i}": value for i, value in enumerate(pytree.tree_leaves(result))}


class Exported:
    """A case's model and inputs, seeded by its name alone, and its exported program."""

    def __init__(self, case):
        torch.manual_seed(zlib.crc32(case.name.encode()))
        self.model = with_seeded_weights(case.model)
        inputs = (case.args, case.kwargs)
        counts = [leaf.calls() for leaf in pytree.tree_leaves(inputs) if isinstance(leaf, DESCRIPTIONS)]
        self.calls = [make(inputs, call) for call in range(max(counts, default=1))]
        self.refused = [make((args, case.kwargs), 0) for args in case.refuse]

        arguments = inspect.signature(self.model.forward).bind(*case.args, **case.kwargs).arguments
        dynamic_shapes = pytree.tree_map(
            lambda leaf: leaf.dynamic_shape() if isinstance(leaf, DESCRIPTIONS) else None, dict(arguments)
        )
        with case.export_context():
            self.program = torch.export.export(
                copy.deepcopy(self.model), *copy.deepcopy(self.calls[0]), dynamic_shapes=dynamic_shapes
            )
        if case.edit:
            case.edit(self.program)
        # Tracing may have written to the examples.
        self.program.example_inputs = copy.deepcopy(self.calls[0])

    def named_inputs(self, call):
        specs = [s.arg for s in self.program.graph_signature.input_specs if s.kind == InputKind.USER_INPUT]
        pairs = zip(specs, pytree.tree_leaves(call), strict=True)
        return {spec.name: value for spec, value in pairs if not isinstance(spec, ConstantArgument)}

    def write_answers(self, folder):
        for k, call in enumerate(self.calls):
            args, kwargs = copy.deepcopy(call)
            with torch.no_grad():
                result = copy.deepcopy(self.model)(*args, **kwargs)
            save(self.named_inputs(call), folder / f"in_{k}.safetensors")
            save(named_outputs(result), folder / f"out_{k}.safetensors")
        for k, call in enumerate(self.refused):
            args, kwargs = copy.deepcopy(call)
            exported_module = self.program.module()
            try:
                exported_module(*args, **kwargs)
            except (AssertionError, IndexError, RuntimeError):
                save(self.named_inputs(call), folder / f"bad_{k}.safetensors")
            else:
                raise ValueError(f"PyTorch accepts entry {k} of `refuse`")

    def write_gradients(self, folder):
        def is_float(value):
            return isinstance(value, torch.Tensor) and (value.is_floating_point() or value.is_complex())

        for k, call in enumerate(self.calls):
            model = copy.deepcopy(self.model)
            leaves = pytree.tree_map(lambda x: x.clone().requires_grad_() if is_float(x) else x, call)
            # A model may write to its inputs, which a leaf does not allow.
            args, kwargs = pytree.tree_map_only(torch.Tensor, torch.clone, leaves)
            results = named_outputs(model(*args, **kwargs))
            outputs = {name: y for name, y in results.items() if is_float(y) and y.requires_grad}
            if not outputs:
                continue
            sources = self.named_inputs(leaves) | dict(model.named_parameters(remove_duplicate=False))
            sources = {name: x for name, x in sources.items() if is_float(x) and x.requires_grad}
            cotangents = {name: torch.randn_like(y) for name, y in outputs.items()}
            gradients = torch.autograd.grad(
                list(outputs.values()), list(sources.values()), list(cotangents.values()), allow_unused=True
            )
            save(cotangents, folder / f"cot_{k}.safetensors")
            save(dict(zip(sources, gradients, strict=True)), folder / f"grad_{k}.safetensors")
