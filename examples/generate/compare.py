"""Exports three pretrained models in float32, and fails unless taper's greedy ids are PyTorch's.

example: python examples/generate/compare.py speech.wav
"""

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import transformers as hf

import taper
from export_model import export
from transcribe import RATE, read_sound, transcribe

NEW_IDS = 48
STORY = "The lighthouse keeper counted the ships that passed, and wrote each name in a green book. "
QUESTIONS = [
    "What is the capital of France, and what is it known for?",
    STORY * 35 + "What did the keeper do?",
]
TASKS = ["translate English to German: The house by the river is very old.", "summarize: " + STORY * 3]

# taper's ids, PyTorch's, and the text of the former.
Comparison = tuple[list[int], list[int], str]


def compare_language_model(name: str, path: Path) -> Iterator[Comparison]:
    theirs = hf.AutoModelForCausalLM.from_pretrained(name, dtype="float32")
    tokenizer, ours = hf.AutoTokenizer.from_pretrained(name), taper.load(path)
    for question in QUESTIONS:
        messages = [{"role": "user", "content": question}]
        inputs = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_tensors="pt")
        prompt = inputs.input_ids[0].tolist()
        want = theirs.generate(**inputs, max_new_tokens=NEW_IDS, do_sample=False)[0, len(prompt) :]
        ours.reset()
        got = list(ours.generate(prompt, max_tokens=NEW_IDS, stop_ids=[tokenizer.eos_token_id]))
        yield got, want.tolist(), tokenizer.decode(got)


def compare_text_to_text(name: str, path: Path) -> Iterator[Comparison]:
    theirs = hf.AutoModelForSeq2SeqLM.from_pretrained(name, dtype="float32")
    tokenizer, encoder = hf.AutoTokenizer.from_pretrained(name), taper.load(path, program="encoder")
    for task in TASKS:
        ids = tokenizer(task, return_tensors="pt").input_ids
        start, *want = theirs.generate(ids, max_new_tokens=NEW_IDS, do_sample=False)[0].tolist()
        inputs = {"encoder_hidden_states": encoder(ids)}
        decoder = encoder.session(program="decoder")
        got = list(
            decoder.generate([start], max_tokens=NEW_IDS, stop_ids=[tokenizer.eos_token_id], inputs=inputs)
        )
        yield got, want, tokenizer.decode(got)


def compare_whisper(name: str, path: Path, speech: str) -> Iterator[Comparison]:
    theirs = hf.AutoModelForSpeechSeq2Seq.from_pretrained(name, dtype="float32")
    processor, sound = hf.WhisperProcessor.from_pretrained(name), read_sound(speech)[: 30 * RATE]
    features = processor(sound, sampling_rate=RATE, return_tensors="pt").input_features
    want = theirs.generate(features, language="en", task="transcribe", return_dict_in_generate=True).sequences
    got = list(transcribe(taper.load(path, program=["encoder", "decoder"]), processor, sound))
    yield got, want[0, len(processor.tokenizer.prefix_tokens) :].tolist(), processor.decode(got)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sound", help="a .wav file of English speech")
    args = parser.parse_args()
    models: dict[str, Callable[[str, Path], Iterator[Comparison]]] = {
        "HuggingFaceTB/SmolLM2-135M-Instruct": compare_language_model,
        "google/flan-t5-small": compare_text_to_text,
        "openai/whisper-tiny": lambda name, path: compare_whisper(name, path, args.sound),
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.pt2"
        for name, compare in models.items():
            export(name, path, slots=1024, dtype="float32")
            for got, want, text in compare(name, path):
                if got != want:
                    sys.exit(f"error: taper and PyTorch disagree on {name}:\n{got}\n{want}")
                print(f"{name}: {len(got)} ids, the same as PyTorch's: {text!r}", flush=True)
            path.unlink()


if __name__ == "__main__":
    main()
