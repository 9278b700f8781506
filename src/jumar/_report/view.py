"""The report, live: a read-only server on loopback."""

import json
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from jumar._kernel.errors import JumarError
from jumar._kernel.ledger.database import Ledger
from jumar._kinds import any_kind
from jumar._report.page import page, page_data
from jumar._report.run_list import run_list
from jumar._runs.folder import RunFolder, list_runs
from jumar._runs.run import opened


class Viewer(ThreadingHTTPServer):
    def __init__(self, root: Path, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.root = root
        self.url = f"http://127.0.0.1:{self.server_port}"


class _Handler(BaseHTTPRequestHandler):
    server: Viewer

    def do_GET(self) -> None:
        # A web page can point a name of its own at loopback, but cannot then forge this header.
        if self.headers.get("Host", "").partition(":")[0] not in ("127.0.0.1", "localhost"):
            return self.send_error(403, "Ask for this page as localhost")
        name, _, part = self.path[1:].partition("/")
        folder = next((one for one in list_runs(self.server.root) if one.id == name), None)
        try:
            if self.path == "/":
                return self._send(run_list(self.server.root))
            if not folder or part not in ("", "stamp", "data"):
                return self.send_error(404)
            stamp = _stamp(folder)
            if part == "stamp":
                return self._send(stamp, "text/plain")
            with opened(folder, any_kind) as run:
                if part == "data":
                    return self._send(json.dumps(page_data(run, stamp)), "application/json")
                return self._send(page(run, stamp=stamp))
        except JumarError as error:
            return self.send_error(500, explain=str(error))

    def _send(self, text: str, kind: str = "text/html") -> None:
        data = text.encode()
        self.send_response(200)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(data)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("X-Frame-Options", "DENY")
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, format: str, *args: Any) -> None:
        pass


def _stamp(folder: RunFolder) -> str:
    """It changes when the run, its control or a transfer has more to show."""
    sizes = []
    for file in sorted(folder.path.glob("*.sqlite")):
        with closing(Ledger(file)) as ledger:
            sizes.append(ledger.length)
    return f"{sizes} {folder.at_work}"
