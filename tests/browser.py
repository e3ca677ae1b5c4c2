"""A real Chromium, which can reach nothing but this machine."""

import threading
from functools import partial
from http.server import ThreadingHTTPServer

from playwright.sync_api import sync_playwright

from common import Case


class BrowserCase(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        rules = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        playwright = cls.enterClassContext(sync_playwright())
        cls.browser = playwright.chromium.launch(executable_path="/usr/bin/chromium", args=[rules])
        cls.addClassCleanup(cls.browser.close)

    def serve(self, folder, handler):
        """Gives the site's address."""
        quiet = type("Quiet", (handler,), {"log_message": lambda *_: None})
        server = self.enterContext(ThreadingHTTPServer(("127.0.0.1", 0), partial(quiet, directory=folder)))
        threading.Thread(target=server.serve_forever).start()
        self.addCleanup(server.shutdown)
        return f"http://127.0.0.1:{server.server_port}/"

    def open_page(self, address, within):
        """The test fails on an error in the console, or a request that does not start with `within`."""
        context = self.enterContext(self.browser.new_context())
        faults = []
        context.on("console", lambda message: message.type == "error" and faults.append(message.text))
        context.on("weberror", lambda error: faults.append(str(error.error)))
        context.on("request", lambda request: request.url.startswith(within) or faults.append(request.url))
        self.addCleanup(lambda: self.assertEqual(faults, []))
        page = context.new_page()
        page.goto(address)
        return page
