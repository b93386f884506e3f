"""Undoes ordinary encodings and compression, without being told where in the bytes they start."""

import binascii
import bz2
import lzma
import re
import string
import zlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Protocol
from urllib.parse import unquote_to_bytes

UNPACKED_BYTES = 1024 * 1024  # Of one compressed stream.
STREAMS = 64  # Compressed streams that are tried in one piece of content.
_LZMA_MEMORY_BYTES = 80 * 1024 * 1024  # What xz needs at its highest preset.
_ZIP_HEADER_BYTES, _PART_BYTES, _BLOCK_WORK_BYTES = 30, 16 * 1024, 128 * 1024

_ALPHANUMERIC = (string.ascii_letters + string.digits).encode()
_BASE32 = (string.ascii_uppercase + "234567").encode()
_BASE32_AS_DIGITS = bytes.maketrans(_BASE32, (string.digits + string.ascii_lowercase[:22]).encode())
_URL_SAFE_AS_BASE64 = bytes.maketrans(b"-_", b"+/")
_STREAM_START = re.compile(rb"\x1f\x8b\x08|\x78[\x01\x5e\x9c\xda]|BZh[1-9]|\xfd7zXZ|PK\x03\x04")
_LINE_BREAK_ESCAPE = re.compile(rb"\\[nr]")


class _Unpacker(Protocol):
    def decompress(self, data: bytes, max_length: int, /) -> bytes: ...


def _all_but(kept: bytes) -> bytes:
    return bytes(set(range(256)) - set(kept))


_NOT_ALPHANUMERIC, _NOT_BASE64 = _all_but(_ALPHANUMERIC), _all_but(_ALPHANUMERIC + b"+/-_")
_NOT_BASE32, _NOT_HEX = _all_but(_BASE32), _all_but(string.hexdigits.encode())


def letters_and_digits(content: bytes) -> bytes:
    """Drops all else: line breaks, the dots between DNS labels, a space after each character."""
    return content.translate(None, _NOT_ALPHANUMERIC)


def decodings(text: bytes) -> Iterator[bytes]:
    """Reads the text as each encoding, at each alignment. Most of what comes out is noise.

    What an alphabet lacks is dropped first, so an encoded stretch comes out whole wherever it starts.
    """
    if b"%" in text:
        yield unquote_to_bytes(text)
    text = _LINE_BREAK_ESCAPE.sub(b"", text)
    # A slash or a hyphen may belong to the alphabet, or stand between the pieces.
    for symbols in {text.translate(None, _NOT_BASE64), letters_and_digits(text)}:
        yield from (from_base64(symbols[skipped:]) for skipped in range(4))
    symbols = text.upper().translate(None, _NOT_BASE32)
    yield from (from_base32(symbols[skipped:]) for skipped in range(8))
    symbols = text.replace(b"0x", b"").translate(None, _NOT_HEX)
    yield from (binascii.a2b_hex(symbols[skipped:][: (len(symbols) - skipped) // 2 * 2]) for skipped in range(2))


def from_base64(text: bytes) -> bytes:
    """Takes either alphabet, with or without padding."""
    symbols = text.translate(_URL_SAFE_AS_BASE64, _NOT_BASE64)
    return binascii.a2b_base64((symbols[:-1] if len(symbols) % 4 == 1 else symbols) + b"==")


def from_base32(text: bytes) -> bytes:
    """Goes by way of one large number, since `base64.b32decode` is fifty times slower."""
    digits = text.upper().translate(_BASE32_AS_DIGITS, _NOT_BASE32)
    size_bytes, spare_bits = divmod(len(digits) * 5, 8)
    return (int(digits or b"0", 32) >> spare_bits).to_bytes(size_bytes)


def decompressions(content: bytes) -> Iterator[tuple[bytes, int]]:
    """Unpacks each gzip, zlib, bzip2, xz or zip stream, and bare deflate at the very start.

    With each comes the work that it took, in bytes. A bzip2 or xz stream can take much, and then give nothing.
    """
    starts = (match.start() for match in islice(_STREAM_START.finditer(content), STREAMS))
    for start in dict.fromkeys((0, *starts)):
        stream, work_bytes = content[start:], 0
        unpacker: _Unpacker = zlib.decompressobj(-zlib.MAX_WBITS)
        if stream.startswith(b"BZh"):
            unpacker, work_bytes = bz2.BZ2Decompressor(), _BLOCK_WORK_BYTES
        elif stream.startswith(b"\xfd7zXZ"):
            unpacker, work_bytes = lzma.LZMADecompressor(memlimit=_LZMA_MEMORY_BYTES), _BLOCK_WORK_BYTES
        elif stream.startswith(b"PK\x03\x04"):
            names_bytes = int.from_bytes(stream[26:28], "little") + int.from_bytes(stream[28:30], "little")
            stream = stream[_ZIP_HEADER_BYTES + names_bytes :]
        elif _STREAM_START.match(stream):
            unpacker = zlib.decompressobj(zlib.MAX_WBITS | 32)  # It tells gzip from zlib by the header.
        unpacked = _unpack(unpacker, stream)
        yield unpacked, work_bytes + len(unpacked)


def _unpack(unpacker: _Unpacker, stream: bytes) -> bytes:
    """Keeps what came out before an error, since the stream may have been cut short."""
    unpacked = bytearray()
    with suppress(zlib.error, lzma.LZMAError, OSError, EOFError):
        while len(unpacked) < UNPACKED_BYTES and (part := unpacker.decompress(stream, _PART_BYTES)):
            unpacked += part
            stream = getattr(unpacker, "unconsumed_tail", b"")  # Only zlib hands back what it has not read.
    return bytes(unpacked)
