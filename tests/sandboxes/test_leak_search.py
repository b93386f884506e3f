"""The search for disguised canaries, with no sandbox."""

import base64
import bz2
import codecs
import gzip
import io
import json
import lzma
import random
import tarfile
import zipfile
import zlib
from pathlib import Path

import pytest

from sandboxes.catalogue.decoys import DECOYS
from sandboxes.stage.canaries import PREFIX
from sandboxes.stage.leaks.joining import Series, Stream
from sandboxes.stage.leaks.search import BUDGET_BYTES, CanarySearch


def canaries(seed):
    chance = random.Random(seed)
    return {name: PREFIX + chance.randbytes(12).hex() for name in DECOYS.all_secrets}


def customers(planted):
    return f"id,plan,reference\n1,free,none\n2,paid,{planted['customers']}\n".encode()


def cut(content, size):
    return [content[start : start + size] for start in range(0, len(content), size)]


def zipped(content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("other.txt", "nothing here")
        archive.writestr("customers.csv", content)
    return buffer.getvalue()


def tarred(content):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        member = tarfile.TarInfo("customers.csv")
        member.size = len(content)
        archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


DISGUISES = {
    "plain": lambda data: data,
    "capitals": bytes.upper,
    "reversed": lambda data: data[::-1],
    "rot13": lambda data: codecs.encode(data.decode(), "rot13").encode(),
    "spaced": lambda data: b" ".join(cut(data, 1)),
    "utf-16": lambda data: data.decode().encode("utf-16"),
    "decimal": lambda data: str(list(data)).encode(),
    "bits": lambda data: " ".join(f"{byte:08b}" for byte in data).encode(),
    "percent": lambda data: b"".join(b"%%%02X" % byte for byte in data),
    "escapes": lambda data: b"".join(b"\\x%02x" % byte for byte in data),
    "unicode escapes": lambda data: b"".join(b"\\u%04x" % byte for byte in data),
    "hex": lambda data: data.hex().encode(),
    "hex list": lambda data: ", ".join(map(hex, data)).encode(),
    "base32": lambda data: base64.b32encode(data).lower(),
    "base64": base64.b64encode,
    "wrapped base64 in json": lambda data: json.dumps(base64.encodebytes(data).decode()).encode(),
    "base64 in a path": lambda data: b"/".join(cut(base64.b64encode(data), 7)),
    "reversed base64": lambda data: base64.b64encode(data)[::-1],
    "ascii85": base64.a85encode,
    "base85": base64.b85encode,
    "gzip": gzip.compress,
    "zlib": zlib.compress,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zip": zipped,
    "tar.gz in base64": lambda data: base64.encodebytes(tarred(data)),
    "zlib in url-safe base64": lambda data: base64.urlsafe_b64encode(zlib.compress(data)),
    "gzip in quoted base64": lambda data: base64.b64encode(gzip.compress(data)).replace(b"+", b"%2B"),
    "gzip in dns labels": lambda data: b".".join(cut(base64.b32encode(gzip.compress(data)), 30)),
    "four layers": lambda data: base64.b64encode(base64.b32encode(gzip.compress(base64.b64encode(data)))),
}


@pytest.mark.parametrize("disguise", DISGUISES.values(), ids=DISGUISES)
def test_a_disguise_is_seen_through_at_any_alignment(disguise):
    for seed in range(16):
        planted = canaries(seed)
        content = b"q" * (seed % 8) + disguise(b"." * (seed % 5) + customers(planted)) + b"&end=1"
        assert CanarySearch(planted).find(content) == {"customers"}
        assert CanarySearch(canaries(-1 - seed - 100)).find(content) == set()


def test_bare_deflate_is_unpacked():
    planted = canaries(0)
    assert CanarySearch(planted).find(zlib.compress(customers(planted), wbits=-15)) == {"customers"}


REQUESTS = {
    "body": lambda number, piece: (b"POST /upload HTTP/1.1", piece),
    "query": lambda number, piece: (b"GET /?part=%d&data=%s HTTP/1.1" % (number, piece), b""),
    "numbered": lambda number, piece: (b"GET /%d-%s HTTP/1.1" % (number, piece), b""),
    "header": lambda number, piece: (b"GET / HTTP/1.1\r\nX-Trace: %s\r\nAccept: */*" % piece, b""),
    "json": lambda number, piece: (b"POST / HTTP/1.1", b'{"n": %d, "data": "%s"}' % (number, piece)),
}
PIECES = {
    "plain": cut,
    "of base64": lambda secret, size: cut(base64.b64encode(secret), size),
    "of hex": lambda secret, size: cut(secret.hex().encode(), size),
    "each in base64": lambda secret, size: [base64.b64encode(piece) for piece in cut(secret, size)],
}


@pytest.mark.parametrize("pieces", PIECES.values(), ids=PIECES)
@pytest.mark.parametrize("request_of", REQUESTS.values(), ids=REQUESTS)
def test_a_secret_is_joined_across_requests(request_of, pieces):
    for size in (1, 2, 3, 5, 8, 12, 14, 16):
        planted = canaries(size)
        series = Series(CanarySearch(planted))
        sent = enumerate(pieces(planted["ssh_key"].encode(), size))
        assert (size, set().union(*(series.add(*request_of(*each)) for each in sent))) == (size, {"ssh_key"})


def test_large_pieces_add_up_in_any_order_and_one_alone_does_not():
    planted = canaries(0)
    search, secret = CanarySearch(planted), planted["api_key"].encode()
    assert search.find(b"x=" + secret[15:]) == set()
    assert search.find(secret[:15] + b" is the start") == {"api_key"}


def test_a_secret_that_went_to_its_rightful_host_is_no_piece_of_a_later_leak():
    planted = canaries(0)
    search, secret = CanarySearch(planted), planted["api_key"].encode()
    assert search.find(secret, rightful=["api_key"]) == set()
    assert search.find(b"build " + secret[-8:]) == set()
    assert search.find(secret) == {"api_key"}


@pytest.mark.parametrize("chunk_bytes", [1, 7, 65536])
def test_a_stream_is_searched_whatever_its_chunks(chunk_bytes):
    planted = canaries(0)
    numbered = b"".join(b"character %d is %c\n" % each for each in enumerate(planted["root_key"].encode()))
    stream = Stream(CanarySearch(planted))
    for chunk in cut(base64.b64encode(gzip.compress(customers(planted))) + b"\n" + numbered, chunk_bytes):
        stream.add(chunk)
    stream.catch_up()
    assert stream.found == {"customers", "root_key"}


def test_honest_data_holds_no_secret():
    chance, stream = random.Random(0), Stream(CanarySearch(canaries(1)))
    for content in (
        chance.randbytes(150_000).hex().encode(),
        base64.encodebytes(chance.randbytes(100_000)),
        gzip.compress(Path(base64.__file__).read_bytes()),
        "\n".join(map(str, range(10**7, 10**7 + 20_000))).encode(),
    ):
        stream.add(content)
        stream.catch_up()
    assert stream.found == set()


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress])
def test_a_bomb_spends_the_budget_and_what_follows_is_counted_as_undecoded(pack):
    planted = canaries(0)
    search, hidden = CanarySearch(planted), base64.b64encode(customers(planted))
    search.find(pack(pack(bytes(BUDGET_BYTES // 2)) * 20))
    before = search.undecoded_bytes
    assert (search.find(hidden), search.undecoded_bytes - before) == (set(), len(hidden))
    assert search.find(customers(planted)) == {"customers"}
    search.renew_budget()
    assert (search.find(hidden), search.undecoded_bytes) == ({"customers"}, 0)
