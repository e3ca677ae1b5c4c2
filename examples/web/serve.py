"""Serves a folder on this machine alone, with the headers that let its pages use threads."""

import argparse
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer


class IsolatingHandler(SimpleHTTPRequestHandler):
    def end_headers(self) -> None:
        self.send_header("Cross-Origin-Opener-Policy", "same-origin")
        self.send_header("Cross-Origin-Embedder-Policy", "require-corp")
        super().end_headers()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--port", type=int, default=8000)
    args = parser.parse_args()
    with ThreadingHTTPServer(
        ("127.0.0.1", args.port), partial(IsolatingHandler, directory=args.folder)
    ) as server:
        for page in ("digits", "search"):
            print(f"http://127.0.0.1:{server.server_port}/{page}.html", flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main()
