"""The ways in which taper is held against a case's folder. Each raises Failure, or returns."""

import subprocess

import torch
from safetensors.torch import load_file

TOLERANCE = {torch.float64: 1e-7, torch.float32: 1e-4, torch.float16: 1e-2, torch.bfloat16: 4e-2}
GRADIENT_SLACK = 3  # a gradient takes the roundings of both passes
TIMEOUT_SECONDS = 120


class Failure(Exception):
    pass


class Refusal(Failure):
    pass


def call(*command):
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, errors="replace", timeout=TIMEOUT_SECONDS)
    message = " ".join(done.stderr.split())[:400]
    if done.returncode == 1 and message.startswith("error: "):
        raise Refusal(f"refused: {message.removeprefix('error: ')}")
    if done.returncode:
        raise Failure(f"crashed with status {done.returncode}: {message}")
    return done.stdout


def wrong_elements(got, want, slack):
    """Floats may differ by tolerance * (|want| + the tensor's typical size). All else is exact."""
    if want.dtype in TOLERANCE:
        tolerance = TOLERANCE[want.dtype] * slack
        got, want = got.double(), want.double()
        sizes = want[want.isfinite()].abs()
        typical = sizes.mean().clamp(1e-2, 10).item() if sizes.numel() else 1.0
        return ~torch.isclose(got, want, rtol=tolerance, atol=tolerance * typical, equal_nan=True)
    if want.is_floating_point():
        return ~torch.isclose(got.float(), want.float(), rtol=0, atol=0, equal_nan=True)
    return got != want


def require_close(name, got, want, slack):
    if got.dtype != want.dtype or got.shape != want.shape:
        raise Failure(f"{name} is {got.dtype}{list(got.shape)}, not {want.dtype}{list(want.shape)}")
    if want.is_complex():
        got, want = torch.view_as_real(got), torch.view_as_real(want)
    wrong = wrong_elements(got, want, slack)
    if wrong.any():
        at = tuple(wrong.nonzero()[0].tolist())
        raise Failure(
            f"{name} is wrong in {int(wrong.sum())} of {wrong.numel()} values; "
            f"at {list(at)} it is {got[at].item()}, not {want[at].item()}"
        )


def require_same_tensors(got_file, want_file, slack):
    got, want = load_file(got_file), load_file(want_file)
    if got.keys() != want.keys():
        raise Failure(f"{want_file.stem} has {sorted(got)}, not {sorted(want)}")
    for name in want:
        require_close(f"{want_file.stem}.{name}", got[name], want[name], slack)


def check_run(taper, folder, slack):
    command = [*taper, "run", folder / "model.pt2", "-o", folder / "got.safetensors", "-i"]
    for inputs in sorted(folder.glob("in_*")):
        call(*command, inputs)
        require_same_tensors(folder / "got.safetensors", folder / inputs.name.replace("in_", "out_"), slack)
    for inputs in sorted(folder.glob("bad_*")):
        try:
            call(*command, inputs)
        except Refusal:
            continue
        raise Failure(f"{inputs.stem} is accepted, but PyTorch refuses it")


def check_grad(taper, folder, slack):
    """taper also gives zeros for what PyTorch leaves without a gradient."""
    for cotangents in sorted(folder.glob("cot_*")):
        inputs, want = (folder / cotangents.name.replace("cot_", kind) for kind in ("in_", "grad_"))
        got = folder / "got.safetensors"
        call(*taper, "grad", folder / "model.pt2", "-i", inputs, "--cotangents", cotangents, "-o", got)
        found = load_file(got)
        expected = {name: torch.zeros_like(tensor) for name, tensor in found.items()} | load_file(want)
        for name, gradient in expected.items():
            if name not in found:
                raise Failure(f"{want.stem}.{name} is missing")
            require_close(f"{want.stem}.{name}", found[name], gradient, slack * GRADIENT_SLACK)


MODES = {"run": check_run, "grad": check_grad}
