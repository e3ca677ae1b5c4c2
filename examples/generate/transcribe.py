"""Writes down English speech with a Whisper that export_model.py wrote, 30 seconds at a time.

example: python examples/generate/transcribe.py whisper.pt2 speech.wav
"""

import argparse
import sys
import wave
from collections.abc import Iterator
from typing import Any

import numpy as np
from transformers import WhisperProcessor

import taper
from chat import print_stream

RATE = 16000


def read_sound(path: str) -> Any:
    with wave.open(path) as file:
        if (file.getframerate(), file.getnchannels(), file.getsampwidth()) != (RATE, 1, 2):
            raise wave.Error("it is not 16 kHz, mono and 16-bit")
        return np.frombuffer(file.readframes(file.getnframes()), "<i2").astype(np.float32) / 32768


def transcribe(encoder: taper.Model, processor: WhisperProcessor, sound: Any) -> Iterator[int]:
    tokenizer, decoder = processor.tokenizer, encoder.program("decoder")
    tokenizer.set_prefix_tokens(language="en", task="transcribe", predict_timestamps=False)
    window = processor.feature_extractor.n_samples
    for start in range(0, len(sound), window):
        encoder.reset()
        features = processor(sound[start : start + window], sampling_rate=RATE, return_tensors="np")
        encoder(features.input_features)  # into the buffers that the decoder reads
        yield from decoder.generate(tokenizer.prefix_tokens, stop_ids=[tokenizer.eos_token_id])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("sound", help="a .wav file")
    args = parser.parse_args()
    try:
        sound = read_sound(args.sound)
    except (OSError, EOFError, wave.Error) as error:
        sys.exit(
            f"error: cannot read {args.sound}: {error}\n  convert with: ffmpeg -i IN -ar 16000 -ac 1 OUT.wav"
        )
    try:
        encoder = taper.load(args.model, program=["encoder", "decoder"])
        processor = WhisperProcessor.from_pretrained(encoder.extra_file("name").decode())
        print_stream(transcribe(encoder, processor, sound), processor.tokenizer)
    except taper.Error as error:
        sys.exit(f"\nerror: {error}")


if __name__ == "__main__":
    main()
