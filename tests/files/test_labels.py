"""--top, and label files as people save them."""

import json

from common import TAPER, Case, forge, model

NAMES = ["café", 'the "big" one', "tench, Tinca tinca", "7", "hot dog"]
QUOTED = ['"' + name.replace('"', '""') + '"' for name in NAMES]


def lines(rows, end="\n"):
    return "".join(row + end for row in rows)


def numbered(pattern, names=NAMES, start=0):
    return [pattern.format(number, name) for number, name in enumerate(names, start)]


FILES = {
    "plain.txt": lines(NAMES),
    "no_end.txt": "\n".join(NAMES),
    "notepad.txt": "\ufeff" + lines([*NAMES, "", ""], "\r\n"),
    "old_mac.txt": lines(NAMES, "\r"),
    "utf16.txt": lines(NAMES, "\r\n").encode("utf-16"),
    "ansi.txt": lines(NAMES, "\r\n").encode("cp1252"),
    "spaced.txt": lines(["# my classes", *(f" {name}\u00a0\t" for name in NAMES)], "\n\n"),
    "background.txt": lines(["background", *NAMES]),
    "colons.txt": lines(numbered("{}: {}")),
    "commas.txt": lines(numbered("{},{}")),
    "tabs.txt": lines(["id\tname", *numbered("{}\t{}", QUOTED)], "\r\n").encode("utf-16"),
    "column.csv": lines(["Label", *QUOTED], "\r\n"),
    "spare_columns.csv": lines(QUOTED, ",,\r\n") + ",,\r\n",
    "row.csv": ",".join(QUOTED),
    "sorted.csv": lines(["index,name", *sorted(numbered("{},{}", QUOTED), reverse=True)]),
    "from_one.csv": lines(["My classes;;", "", "name;nr;note", *numbered("{1};{0};seen", QUOTED, 1), ";;"]),
    "excel.CSV": lines(["sep=;", *numbered("{}.0;{}", QUOTED)], "\r\n").encode("cp1252"),
    "three.csv": lines(["index,mid,display_name", *numbered("{0},/m/{0},{1}", QUOTED)]),
    "list.json": json.dumps(NAMES),
    "config.json": json.dumps({"size": 5, "id2label": dict(reversed(list(enumerate(NAMES))))}).encode(
        "utf-16"
    ),
    "pairs.json": json.dumps({number: [f"n{number}", name] for number, name in enumerate(NAMES)}),
    "inverse": json.dumps({name: number for number, name in enumerate(NAMES)}, indent=2),
}
REFUSED = {
    "short.txt": (lines(NAMES[:4]), "4 names, but the model has 5"),
    "long.txt": (lines([*NAMES, "more"]), "6 names"),
    "short.json": (json.dumps(NAMES[:4]), "4 names"),
    "twice.csv": (lines(["0,a", "1,b", "1,c", "3,d", "4,e"]), "class 1 twice"),
    "beyond.csv": (lines(["0,a", "9,b"]), "class 9"),
    "empty.txt": ("", "empty"),
    "sheet.xlsx": ("PK\3\4", "save it as CSV"),
    "binary": (b"\0\x81", "save it as UTF-8"),
}


class Labels(Case):
    def top(self, name, contents, status=0):
        (self.folder / name).write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return self.call(TAPER, "run", model("cnn"), "--top", "9", "--labels", name, status=status)

    def test_each_form_names_the_same_classes(self):
        for name, contents in FILES.items():
            with self.subTest(name):
                rows = [line.split(maxsplit=2) for line in self.top(name, contents).splitlines()[1:6]]
                self.assertEqual({int(number): label for _, number, label in rows}, dict(enumerate(NAMES)))

    def test_what_does_not_fit_is_refused(self):
        for name, (contents, message) in REFUSED.items():
            self.assertRegex(self.top(name, contents, status=1), f"{name}: .*{message}")

    def test_the_archives_names_serve_and_stay_text(self):
        names = {"extra/labels.txt": lines(f"\x1b[2J{at}" for at in range(5))}
        forge("cnn", self.folder / "named.pt2", lambda _, files: files.update(names))
        rows = [line.split() for line in self.call(TAPER, "run", "named.pt2", "--top", "5").splitlines()[1:6]]
        chances = [float(chance) for chance, _, _ in rows]
        self.assertEqual(chances, sorted(chances, reverse=True))
        self.assertAlmostEqual(sum(chances), 1, 3)
        self.assertEqual([name for _, _, name in rows], [f"\\u001b[2J{number}" for _, number, _ in rows])
