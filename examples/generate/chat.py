"""Chats with a language model that export_model.py wrote. Each line of the standard input is one message.

example: python examples/generate/chat.py smol.pt2
"""

import argparse
import sys
from collections.abc import Iterable

from tokenizers.decoders import DecodeStream
from transformers import AutoTokenizer, PreTrainedTokenizerFast

import taper

LONGEST_ANSWER = 400


def printable(text: str) -> str:
    """A model's text must not steer the terminal."""
    return "".join(letter if letter.isprintable() or letter in "\n\t" else " " for letter in text)


def print_stream(ids: Iterable[int], tokenizer: PreTrainedTokenizerFast) -> str:
    """Prints the text as it comes, and returns it. An id may be only a part of a letter."""
    stream, whole = DecodeStream(skip_special_tokens=True), ""
    for one in ids:
        text = stream.step(tokenizer.backend_tokenizer, one) or ""
        print(printable(text), end="", flush=True)
        whole += text
    print()
    return whole


def chat(model: taper.Model, lines: Iterable[str], temperature: float) -> None:
    tokenizer = AutoTokenizer.from_pretrained(model.extra_file("name").decode())
    messages = []
    for line in lines:
        messages.append({"role": "user", "content": line.strip()})
        whole = tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
        # The cache holds the conversation so far, unless the template has rewritten it.
        seen = tokenizer.decode(model.ids())
        if not whole.startswith(seen):
            model.reset()
            seen = ""
        prompt = tokenizer.encode(whole.removeprefix(seen), add_special_tokens=False)
        ids = model.generate(
            prompt,
            max_tokens=LONGEST_ANSWER,
            stop_ids=[tokenizer.eos_token_id],
            temperature=temperature,
            top_p=0.9,
        )
        messages.append({"role": "assistant", "content": print_stream(ids, tokenizer)})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("--temperature", type=float, default=0.7)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    try:
        chat(taper.load(args.model, seed=args.seed), sys.stdin, args.temperature)
    except taper.Error as error:
        sys.exit(f"\nerror: {error}")


if __name__ == "__main__":
    main()
