"""Images, sounds and output files, beside Pillow and torchvision."""

import ctypes
import io
import re
import struct
import sys
import unittest
import wave
import zlib

import numpy as np
import timm
import torch
from PIL import Image, ImageOps
from safetensors.numpy import load_file
from torch import nn
from torchvision import datasets, transforms

from case import module
from common import ROOT, TAPER, Case

RANDOM = np.random.default_rng(0)


def picture(height=37, width=53, channels=3):
    coarse = Image.fromarray(RANDOM.integers(0, 256, (9, 11, channels), np.uint8))
    return coarse.resize((width, height), Image.Resampling.BICUBIC)


def saved(image, format, **options):
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def as_shown(file, mode="RGB"):
    image = ImageOps.exif_transpose(Image.open(io.BytesIO(file))).convert("RGBA")
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert(mode)


def wav(samples, rate=8000):
    with wave.open(file := io.BytesIO(), "wb") as writer:
        writer.setparams((samples.shape[1], 2, rate, 0, "NONE", ""))
        writer.writeframes(samples.astype("<i2").tobytes())
    return file.getvalue()


class Media(Case):
    @classmethod
    def echo(cls, *shape, dtype=torch.float32):
        """A model that gives its input. A size of None is dynamic."""
        path = cls.folder / f"{shape} {dtype}.pt2"
        if not path.exists():
            example = torch.zeros([size or 9 + at for at, size in enumerate(shape)], dtype=dtype)
            dynamic = {at: torch.export.Dim.DYNAMIC for at, size in enumerate(shape) if not size}
            torch.export.save(
                torch.export.export(module(lambda _, x: x * 1), (example,), dynamic_shapes=(dynamic,)), path
            )
        return path

    def read(self, model, file, *options, status=0):
        (self.folder / "file").write_bytes(file)
        error = self.call(TAPER, "run", model, "-i", "file", "-o", "out.npy", *options, status=status)
        return error if status else np.load(self.folder / "out.npy")


class Images(Media):
    def test_each_kind_of_file_gives_what_a_viewer_shows(self):
        rgb, rgba = picture(), picture(channels=4)
        files = {
            **{f"JPEG {mode}": saved(rgb.convert(mode), "JPEG") for mode in ("RGB", "L", "CMYK")},
            **{
                f"PNG {mode}": saved(rgba.convert(mode), "PNG")
                for mode in ("RGB", "RGBA", "L", "LA", "P", "1")
            },
            "progressive": saved(rgb, "JPEG", progressive=True),
            "with a film after it": saved(rgb, "JPEG") + b"\0\0\0\x18ftypmp42" * 9,
            "without its end mark": saved(rgb, "JPEG")[:-2],
            "transparent colour": saved(rgb.quantize(4), "PNG", transparency=1, bits=2),
        }
        for orientation in range(9):
            exif = Image.Exif()
            exif[0x112] = orientation
            files |= {f"{kind} turned {orientation}": saved(rgb, kind, exif=exif) for kind in ("JPEG", "PNG")}
        for name, file in files.items():
            with self.subTest(name):
                want = as_shown(saved(rgb, "JPEG") if name.startswith("without") else file)
                got = self.read(self.echo(None, None, 3, dtype=torch.uint8), file)
                np.testing.assert_allclose(
                    got.astype(int), np.asarray(want), atol=1 if re.search("A$|P$|CMYK", name) else 0
                )

    def test_sixteen_bits_keep_their_precision(self):
        deep = RANDOM.integers(0, 65536, (5, 7), np.uint16)
        got = self.read(self.echo(None, 3, None, None), saved(Image.fromarray(deep), "PNG"))
        np.testing.assert_allclose(got, np.broadcast_to(deep / 65535, (1, 3, 5, 7)), atol=1e-7)

    def test_transforms_give_torchvisions_bits(self):
        mean, std = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
        for height, width in ((301, 200), (41, 58), (7, 90)):
            file = saved(picture(height, width), "JPEG")
            for mode in ("bilinear", "bicubic", "nearest"):
                for size, crop in ((64, 57), ((33, 100), (40, 31))):
                    steps = (
                        transforms.Resize(size, transforms.InterpolationMode(mode)),
                        transforms.CenterCrop(crop),
                    )
                    want = transforms.Compose(
                        [*steps, transforms.ToTensor(), transforms.Normalize(mean, std)]
                    )(as_shown(file))
                    size, crop = ("x".join(map(str, np.atleast_1d(given))) for given in (size, crop))
                    options = (
                        "--resize",
                        size,
                        "--crop",
                        crop,
                        "--interpolation",
                        mode,
                        "--normalize",
                        "imagenet",
                    )
                    np.testing.assert_array_equal(
                        self.read(self.echo(1, 3, None, None), file, *options)[0], want
                    )

    def test_the_shape_tells_the_channels(self):
        file = saved(picture(8, 8, 4), "PNG")
        np.testing.assert_array_equal(
            self.read(self.echo(4, 8, 8), file), transforms.ToTensor()(Image.open(io.BytesIO(file)))
        )
        file = saved(picture(8, 8), "PNG")
        grey = transforms.ToTensor()(as_shown(file, "L")).numpy()
        for shape in ((None, 1, 8, 8), (None, 8, 8), (1, 8, 8, 1), (None, 64), (8, 8), (2, 1, 8, 8)):
            np.testing.assert_array_equal(self.read(self.echo(*shape), file).reshape(-1, 8, 8)[-1:], grey)

    def test_a_refusal_names_the_cause_or_the_option(self):
        fixed, jpeg, png = self.echo(1, 3, 24, 24), saved(picture(), "JPEG"), saved(picture(), "PNG")
        remedy = re.search("add (.*) to keep", self.read(fixed, jpeg, status=1))[1]
        self.assertEqual(self.read(fixed, jpeg, *remedy.split()).shape, (1, 3, 24, 24))
        header = b"IHDR" + struct.pack(">II", 20000, 20000) + png[24:29]
        huge_jpeg = re.sub(rb"(?s)(\xff\xc0...)....", lambda found: found[1] + b"\x60\0\x60\0", jpeg, count=1)
        for file, options, message in (
            (jpeg, ["--resize", "30"], "add --crop 24"),
            (jpeg, ["--resize", "99999"], "limit"),
            (jpeg, ["--crop", "24", "--mean", "1,2"], "3 channels"),
            (jpeg[:-200], [], "JPEG cannot be read"),
            (png[:-200], [], "truncated"),
            (png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:], [], "limit"),
            (huge_jpeg, [], "limit"),
            (saved(picture(), "WEBP"), [], "WebP"),
            (b"\0\0\0\x18ftypheic" + bytes(99), [], "HEIC"),
        ):
            self.assertIn(message, self.read(fixed, file, *options, status=1))

    def test_an_output_becomes_a_png(self):
        image = picture()
        image.save(self.folder / "in.png")
        for model in (self.echo(1, 3, None, None), self.echo(None, None, 3, dtype=torch.uint8)):
            self.call(TAPER, "run", model, "-i", "in.png", "-o", "output_0=out.png", "-o", "all")
            np.testing.assert_array_equal(Image.open(self.folder / "out.png"), image)
            self.assertIn("output_0", load_file(self.folder / "all"))
        self.assertIn(
            "not one image", self.call(TAPER, "run", self.echo(2, 1, 8, 8), "-o", "out.png", status=1)
        )

    def test_folders_by_class_train_and_calibrate(self):
        for name, colour in {"Red é": "red", "blue": "blue", "green/dark": "green"}.items():
            (self.folder / "photos" / name).mkdir(parents=True)
            for at in range(4):
                Image.blend(picture(20 + at, 30), Image.new("RGB", (30, 20 + at), colour), 0.7).save(
                    self.folder / "photos" / name / f"{at}.JPG"
                )
        loaded = datasets.ImageFolder(
            self.folder / "photos", transforms.Compose([transforms.Resize((8, 8)), transforms.ToTensor()])
        )
        for litter in ("blue/Thumbs.db", "blue/._0.JPG", ".DS_Store", "desktop.ini"):
            (self.folder / "photos" / litter).write_text("not an image")
        net = nn.Sequential(nn.Flatten(), nn.Linear(192, 4))
        x, y = next(iter(torch.utils.data.DataLoader(loaded, 12)))
        program = torch.export.export(net, (x,), dynamic_shapes=({0: torch.export.Dim.DYNAMIC},))
        torch.export.save(program, self.folder / "net.pt2", extra_files={"labels.txt": "a\nb\nc\nd"})
        options = (
            "--resize",
            "8x8",
            "--validation",
            "photos",
            "--epochs",
            "40",
            "--lr",
            "0.01",
            "-o",
            "tuned.pt2",
        )
        log = self.call(TAPER, "train", "net.pt2", "--data", "photos", *options)
        self.assertAlmostEqual(
            float(re.search('"loss":([^,]*)', log)[1]), nn.functional.cross_entropy(net(x), y).item(), 5
        )
        self.call(
            TAPER,
            "quantize",
            "tuned.pt2",
            "--to",
            "int8",
            "--calibrate",
            "photos",
            "--resize",
            "8x8",
            "-o",
            "small.pt2",
        )
        self.assertRegex(
            self.call(TAPER, "run", "small.pt2", "-i", "photos/Red é/0.JPG", "--resize", "8x8", "--top", "1"),
            "0  Red é$",
        )

    def test_one_export_and_one_command_give_timms_top_five(self):
        photo = self.folder / "photo.jpg"
        picture(480, 640).save(photo)
        command = self.call(sys.executable, ROOT / "examples/classify/export.py").splitlines()[-1].split()
        rows = [line.split(maxsplit=2) for line in self.call(TAPER, *command[1:]).splitlines()]
        net = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
        transform = timm.data.create_transform(**timm.data.resolve_model_data_config(net))
        want = net(transform(Image.open(photo))[None])[0].softmax(0).topk(5)
        names = timm.data.ImageNetInfo().label_descriptions()
        self.assertEqual([row[1:] for row in rows], [[str(at), names[at]] for at in want.indices.tolist()])
        np.testing.assert_allclose([float(row[0]) for row in rows], want.values.detach(), atol=1e-4)


class Sounds(Media):
    TONE = np.sin(2 * np.pi * 440 * np.arange(8000) / 8000)[:, None] * [0.5, 0.25]

    def encoded(self, format):
        """By libsndfile's number for it."""
        library = ctypes.CDLL("libsndfile.so.1")
        library.sf_open.restype = ctypes.c_void_p
        info = ctypes.create_string_buffer(struct.pack("q6i", 0, 8000, 2, format, 0, 0, 0))
        file = ctypes.c_void_p(library.sf_open(bytes(self.folder / "encoded"), 0x20, info))
        library.sf_writef_double(file, self.TONE.ctypes.data_as(ctypes.c_void_p), ctypes.c_int64(8000))
        library.sf_close(file)
        return (self.folder / "encoded").read_bytes()

    def test_each_format_gives_the_mean_of_its_channels(self):
        formats = {
            "WAV 8": 0x10005,
            "WAV 24": 0x130003,
            "WAV float": 0x10006,
            "AIFF": 0x20002,
            "CAF": 0x180002,
        }
        formats |= {"FLAC": 0x170002, "Vorbis": 0x200060, "Opus": 0x200064, "MP3": 0x230082}
        for name, format in formats.items():
            with self.subTest(name):
                got = self.read(self.echo(None, None), self.encoded(format))
                self.assertEqual(got.shape, (1, 8000))
                np.testing.assert_allclose(got[0, 500:-500], self.TONE.mean(1)[500:-500], atol=0.05)

    def test_channels_lengths_and_rates(self):
        codes = (self.TONE * 32768).round()
        streamed = wav(codes)[:40] + b"\xff" * 4 + wav(codes)[44:]
        for file in (wav(codes), streamed):
            np.testing.assert_array_equal(
                self.read(self.echo(1, 2, None, dtype=torch.int16), file)[0], codes.T
            )
        np.testing.assert_array_equal(
            self.read(self.echo(2, None), wav(codes[:, :1])), codes.T[[0, 0]] / 32768
        )
        self.assertIn("--length 9000", self.read(self.echo(9000), wav(codes), status=1))
        self.assertFalse(self.read(self.echo(9000), wav(codes), "--length", "9000")[8000:].any())
        for rate in (3000, 22050):
            got = self.read(self.echo(None), wav(codes), "--sample-rate", rate)
            np.testing.assert_allclose(
                got[99:-99], 0.375 * np.sin(2 * np.pi * 440 * np.arange(rate) / rate)[99:-99], atol=2e-3
            )
        self.assertIn("spectrogram", self.read(self.echo(1, 80, 30), wav(codes), status=1))
        self.assertIn(
            "limit", self.read(self.echo(None), wav(codes, 1), "--sample-rate", "1000000", status=1)
        )
        flac = bytearray(self.encoded(0x170002))
        flac[22] = 0x40  # its count of frames
        self.assertIn("limit", self.read(self.echo(None), bytes(flac), status=1))


if __name__ == "__main__":
    unittest.main()
