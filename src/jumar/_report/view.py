"""The report, live: a read-only server on loopback."""

import html
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from jumar._kernel.errors import JumarError
from jumar._kinds import any_kind
from jumar._report.page import page
from jumar._runs.folder import list_runs
from jumar._runs.run import opened
from jumar._text import count, dollars

_INDEX = """<!doctype html><meta name="color-scheme" content="light dark"><title>Jumar</title>
<link rel="icon" href="data:,"><body style="font-family: system-ui"><h1>Runs</h1><ul>{}</ul>"""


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
        runs = {f"/{folder.id}": folder for folder in list_runs(self.server.root)}
        try:
            if self.path == "/":
                return self._send(self._index())
            if not (folder := runs.get(self.path.removesuffix("/stamp"))):
                return self.send_error(404)
            with opened(folder, any_kind) as run:
                stamp = self.path.endswith("/stamp")
                return self._send(
                    str(round(run.state.recorded_seconds, 3)) if stamp else page(run, live=True)
                )
        except JumarError as error:
            return self.send_error(500, explain=str(error))

    def _index(self) -> str:
        rows = []
        for folder in reversed(list_runs(self.server.root)):
            try:
                with opened(folder, any_kind) as run:
                    result = run.result()
            except JumarError as error:
                rows.append(f"<li>{html.escape(f'{folder.id}: {error}')}</li>")
                continue
            name, verdict = html.escape(folder.id), result.verdict or "no verdict yet"
            spent = f"{count(result.trials, 'trial')}, {dollars(result.cost)}"
            rows.append(f'<li><a href="/{name}">{name}</a>: {verdict}; {spent}</li>')
        return _INDEX.format("".join(rows))

    def _send(self, text: str) -> None:
        data = text.encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Content-Length", str(len(data)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("X-Frame-Options", "DENY")
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, format: str, *args: Any) -> None:
        pass
