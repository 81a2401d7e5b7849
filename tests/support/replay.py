"""A loopback server that stands in for every service, with faults on demand."""

import gzip
import hashlib
import json
import re
import socket
import threading
import time
from collections import defaultdict
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

from finbench.data_fetch.net.services import Services
from tests.support import made_up

IDENTITY = "Ada Byron ada@example.com"
URL_SETTINGS = [name for name in Services.model_fields if name.endswith("_url")]


@dataclass(frozen=True)
class Reply:
    body: bytes = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    cut_short: bool = False


@dataclass(frozen=True)
class Seen:
    at: float
    path: str
    headers: dict


THROTTLE_PAGE = b"<html><head><title>SEC.gov | Request Rate Threshold Exceeded</title></head></html>"
NO_SUCH_FILE = Reply(b"<Error><Code>AccessDenied</Code></Error>", 403)
_YAHOO_UNKNOWN = b'{"chart":{"result":null,"error":{"code":"Not Found","description":"No data found"}}}'


def closed_port_url():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"http://127.0.0.1:{probe.getsockname()[1]}"


def services_at(url, cache, identity=IDENTITY, **settings):
    return Services(identity=identity, cache=cache, locks=cache, **dict.fromkeys(URL_SETTINGS, url), **settings)


class Replay:
    def __init__(self):
        self.files = {"/": b"cookie", "/v1/test/getcrumb": b"crumb"}
        """By path: bytes, a Reply, or a function from the request's body to either."""
        self.faults = defaultdict(list)
        """By path: replies that are sent, once each, before the file."""
        self.seen = []
        self._tickers, self._histories = {}, defaultdict(list)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.replay = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def hits(self, part):
        return sum(part in request.path for request in self.seen)

    def reply(self, path, body):
        if self.faults[path]:
            return self.faults[path].pop(0)
        absent = NO_SUCH_FILE if path.startswith("/Archives") else Reply(b"{}", 404, {"X-Error-Code": "EntryNotFound"})
        found = self.files.get(path, Reply(_YAHOO_UNKNOWN, 404) if "/chart/" in path else absent)
        found = found(body) if callable(found) else found
        return found if isinstance(found, Reply) else Reply(found)

    def add_company(self, ticker, cik, name="Widget Inc."):
        self._tickers[str(len(self._tickers))] = {"cik_str": cik, "ticker": ticker, "title": name}
        self.files["/files/company_tickers.json"] = json.dumps(self._tickers).encode()
        self._publish(cik)

    def add_filing(self, cik, raw, *, listed=True, older=False, items="2.02,9.01", period="", primary=""):
        """Serve a submission, and list it as EDGAR does for some filers: Eastern time with a Z. Returns its path."""
        head = raw[:4000].decode("latin-1")
        accession, form, filed, accepted = (
            re.search(label + r"\s*(\S+)", head)[1]
            for label in ("ACCESSION NUMBER:", "SUBMISSION TYPE:", "FILED AS OF DATE:", "<ACCEPTANCE-DATETIME>")
        )
        path = f"/Archives/edgar/data/{cik}/{accession.replace('-', '')}/{accession}.txt"
        self.files[path] = raw
        stated = re.search(r"PERIOD OF REPORT:\s*(\d{8})", head)
        row = {
            "accessionNumber": accession,
            "form": form,
            "filingDate": _dashed(filed),
            "reportDate": period or (_dashed(stated[1]) if stated else ""),
            "acceptanceDateTime": f"{_dashed(accepted)}T{accepted[8:10]}:{accepted[10:12]}:{accepted[12:]}.000Z",
            "items": items,
            "primaryDocument": primary,
        }
        if listed:
            self._histories[cik].append((older, row))
            self._publish(cik)
        return path

    def add_archive(self, path, content):
        self.files[path] = raw = content if isinstance(content, bytes) else made_up.zipped(content)
        self.files[f"{path}.CHECKSUM"] = f"{hashlib.sha256(raw).hexdigest()}  {path.rsplit('/')[-1]}".encode()

    def add_prices(self, ticker, closes):
        self.files[f"/v8/finance/chart/{ticker}"] = made_up.yahoo_chart(closes)

    def add_cusips(self, month, rows):
        """Rows are (cusip, symbol, price)."""
        lines = ["SETTLEMENT DATE|CUSIP|SYMBOL|QUANTITY (FAILS)|DESCRIPTION|PRICE"]
        lines += [f"{month}28|{cusip}|{symbol}|10|CAF\xc9|{price}" for cusip, symbol, price in rows]
        content = "\r\n".join([*lines, "Trailer record count 9"]).encode("latin-1")
        self.files[f"/files/data/fails-deliver-data/cnsfails{month}b.zip"] = made_up.zipped(content)

    def add_data_set(self, name, commit, file_name, content):
        """A repository of one file, with `commit` at the head of main."""
        entry = {"type": "file", "path": file_name, "size": len(content), "oid": hashlib.sha1(content).hexdigest()}
        about = {"id": name, "sha": commit, "siblings": [{"rfilename": file_name}]}
        api, resolve = f"/api/datasets/{name}", f"/datasets/{name}/resolve/{commit}"
        for revision in ("main", commit):
            self.files[f"{api}/revision/{revision}"] = json.dumps(about).encode()
        self.files[f"{api}/tree/{commit}"] = json.dumps([entry]).encode()
        self.files[f"{api}/paths-info/{commit}"] = lambda body: json.dumps(
            [entry] * (file_name.encode() in body)
        ).encode()
        self.files[f"{resolve}/{file_name}"] = Reply(content, headers={"ETag": entry["oid"], "X-Repo-Commit": commit})

    def add_recordings(self, real_data):
        """EDGAR's lists and filings, the Fed's pages and the vendors' replies, as they were recorded."""
        edgar, wire = real_data / "edgar_raw", real_data / "wire"
        for file in [*edgar.glob("13f/*.txt*"), *edgar.glob("8k/*")]:
            raw = read(file)
            self.add_filing(int(re.search(rb"CENTRAL INDEX KEY:\s*(\d+)", raw)[1]), raw)
        for file in sorted(edgar.glob("submissions/*")):
            self.files[f"/submissions/{file.name.split('.')[0]}.json"] = read(file)
        self.files["/files/company_tickers.json"] = read(edgar / "company_tickers.json.gz")
        folder = "/Archives/edgar/data"
        self.files[f"{folder}/1045810/000104581025000023/nvda-20250126.htm"] = read(*edgar.glob("annual/nvda*"))
        self.files[f"{folder}/1009672/000156459018004771/crr-10k_20171231.htm"] = read(*edgar.glob("annual/carbo*"))
        for file in wire.glob("fed/*"):
            section = "newsevents/pressreleases" if file.name.startswith("monetary") else "monetarypolicy"
            self.files[f"/{section}/{file.stem}"] = read(file)
        for file in wire.glob("prices/yahoo_chart_*"):
            self.files[f"/v8/finance/chart/{file.stem.removeprefix('yahoo_chart_')}"] = read(file)
        self.files["/tiingo/daily/GOOGL/prices"] = read(wire / "prices/tiingo_GOOGL.json")
        for file in [*real_data.glob("factors/F-F*.csv"), *wire.glob("prices/F-F*")]:
            name = file.name.split(".")[0]
            self.files[f"/pages/faculty/ken.french/ftp/{name}_CSV.zip"] = made_up.zipped(read(file))
        for file in real_data.glob("crypto/as_published/*/*"):
            if file.suffix != ".CHECKSUM":
                folder = f"/data/{file.parent.name.replace('_', '/')}/daily/klines/{file.name.split('-')[0]}/1m"
                self.add_archive(f"{folder}/{file.stem}.zip", read(file) if file.suffix == ".zip" else file.read_text())

    def _publish(self, cik):
        def columns(rows):
            names = rows[0] if rows else ["accessionNumber", "form", "filingDate"]
            return {name: [row[name] for row in rows] for name in names}

        old, recent = ([row for older, row in self._histories[cik] if older == age] for age in (True, False))
        name, days = f"CIK{cik:010}-submissions-001.json", [row["filingDate"] for row in old]
        files = [{"name": name, "filingFrom": min(days), "filingTo": max(days)}] if old else []
        history = {"name": "Widget Inc.", "filings": {"recent": columns(recent), "files": files}}
        self.files[f"/submissions/CIK{cik:010}.json"] = json.dumps(history).encode()
        self.files[f"/submissions/{name}"] = json.dumps(columns(old)).encode()


def read(file):
    return gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()


def _dashed(stamp):
    return f"{stamp[:4]}-{stamp[4:6]}-{stamp[6:8]}"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        replay, path = self.server.replay, unquote(urlsplit(self.path).path)
        replay.seen.append(Seen(time.monotonic(), self.path, dict(self.headers)))
        reply = replay.reply(path, self.rfile.read(int(self.headers.get("Content-Length", 0))))
        self.send_response(reply.status)
        for name, value in {"Content-Length": len(reply.body) + 100 * reply.cut_short, **reply.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(reply.body)

    do_POST = do_HEAD = do_GET

    def log_message(self, *_):
        pass
