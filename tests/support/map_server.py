"""A WMS and a file server on loopback, which can be made to misbehave."""

import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import numpy as np
from affine import Affine
from rasterio.io import MemoryFile

EXCEPTION = b"""<?xml version="1.0" encoding="UTF-8"?>
<ServiceExceptionReport version="1.3.0">
<ServiceException code="LayerNotDefined">The layer is being rebuilt</ServiceException>
</ServiceExceptionReport>"""


class MapServer(ThreadingHTTPServer):
    """Serves `layers`, which are functions from x and y to bands, and `files`, bytes by path."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.layers, self.files, self.requests, self.bytes_sent = {}, {}, [], 0
        self.fault, self.sound_answers = None, 0  # the fault follows that many good answers
        self.nodata = None  # of the layers' pictures
        self.script = []  # (status, headers, body) or None, for each of the next requests
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, request, client_address):
        """Ignores clients that hang up."""


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.do_GET()

    def do_GET(self):
        server, parts = self.server, urlsplit(self.path)
        query = {key.upper(): value for key, value in parse_qsl(parts.query)}
        server.requests.append(query)
        server.sound_answers -= 1
        fault = server.fault if server.sound_answers < 0 else None
        status, headers = 200, {}
        if fault == "slow":
            time.sleep(2.5)
        if fault == "hang up":
            return
        if scripted := server.script and server.script.pop(0):
            status, headers, body = scripted
        elif fault in ("exception", "page", "empty", "status"):
            body = {"exception": EXCEPTION, "page": b"<html>Log in</html>"}.get(fault, b"")
            status = {"empty": 204, "status": 500}.get(fault, 200)
        elif query.get("LAYERS") in server.layers:
            body = _picture(server.layers[query["LAYERS"]], query, server.nodata)
        elif (body := server.files.get(parts.path)) is None:
            status, body = 404, b""
        elif wanted := self.headers.get("Range"):
            first, last = map(int, wanted.removeprefix("bytes=").split("-"))
            headers["Content-Range"] = f"bytes {first}-{min(last, len(body) - 1)}/{len(body)}"
            status, body = 206, body[first : last + 1]
        self.send_response(status)
        for key, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(key, value)
        self.end_headers()
        if self.command == "GET":
            server.bytes_sent += len(body)
            self.wfile.write(body[: len(body) // 2] if fault == "cut short" else body)

    def log_message(self, *_):
        pass


def _picture(layer, query, nodata):
    west, south, east, north = map(float, query["BBOX"].split(","))
    if query["VERSION"] == "1.3.0" and query["CRS"] == "EPSG:4326":
        west, south, east, north = south, west, north, east
    width, height = int(query["WIDTH"]), int(query["HEIGHT"])
    x = np.linspace(west, east, 2 * width + 1)[1::2]
    y = np.linspace(north, south, 2 * height + 1)[1::2]
    values = layer(*np.meshgrid(x, y))
    with MemoryFile() as file:
        with file.open(
            driver=query["FORMAT"].removeprefix("image/").replace("tiff", "GTiff"),
            width=width, height=height, count=len(values), dtype=values.dtype,
            transform=Affine(2, 0, 0, 0, -2, 0), nodata=nodata,
        ) as dataset:  # fmt: skip
            dataset.write(values)
        return file.read()
