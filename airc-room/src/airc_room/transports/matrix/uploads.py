"""What an upload becomes: a text file's text, and the name of anything else."""

import re
from dataclasses import dataclass

from aiohttp import ClientError
from nio import EncryptionError
from nio.crypto.attachments import decrypt_attachment

from airc_core import AircError
from airc_room.text import excerpt, fenced
from airc_room.transports.matrix.client import Client
from airc_room.transports.matrix.incoming import Content, Info

KINDS = {"m.file": "file", "m.image": "image", "m.audio": "audio", "m.video": "video"}
_MAX_BYTES = 10 * 1024 * 1024
_KEPT_BYTES = 900_000
"""Leaves room in a message for a caption."""
_TOO_LARGE = "it is over the limit of 10 MB"
_MXC = re.compile(r"mxc://([\w\[][\w.:\[\]-]*/[\w-]+)", re.ASCII)


@dataclass(frozen=True)
class Upload:
    text: str
    warning: str = ""
    """For the sender, when agents get less than they might expect."""


async def read(client: Client, content: Content) -> Upload:
    """Names and contents are set as code, so that only a caption can address."""
    has_caption = content.filename and content.filename != content.body
    caption = f"{content.words()}\n\n" if has_caption else ""
    name = excerpt((content.filename or content.words()).replace("`", "'"), 200)
    name = f"`{name or 'unnamed'}`"
    head = f"{caption}Uploaded the {KINDS[content.msgtype]} {name}"
    if content.msgtype != "m.file":
        return Upload(f"{head}, which agents can't open.")
    info = content.info or Info()
    try:
        if (info.size or 0) > _MAX_BYTES:
            raise AircError(_TOO_LARGE)
        text = _as_text(await _download(client, content))
        if text is None and (info.mimetype or "").startswith("text/"):
            raise AircError("it is not UTF-8 text. Save it as UTF-8")
    except AircError as error:
        warning = f"{name} was not read: {error}."
        return Upload(f"{head}, which was not read: {error}.", warning)
    if text is None:
        return Upload(f"{head}, which is not UTF-8 text, so agents can't open it.")
    kept = text.encode()[:_KEPT_BYTES].decode(errors="ignore")
    whole = f"{head}:\n{fenced(kept.rstrip())}"
    if kept == text:
        return Upload(whole)
    warning = f"{name} was cut to its first 900 kB: a message holds at most 1 MB."
    return Upload(f"{whole}\n(The rest was cut.)", warning)


def _as_text(data: bytes) -> str | None:
    try:
        return None if b"\0" in data else data.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError:
        return None


async def _download(client: Client, content: Content) -> bytes:
    """Not nio's download, which reads a file whole, whatever its size."""
    file = content.file
    media = _MXC.fullmatch(str(file.get("url") if file else content.url))
    if media is None:
        raise AircError("it is not on a Matrix server")
    data = bytearray()
    try:
        async with await client.call("GET", f"v1/media/download/{media[1]}") as answer:
            if not answer.ok:
                raise AircError(f"the homeserver answered HTTP {answer.status}")
            async for chunk in answer.content.iter_any():
                data += chunk
                if len(data) > _MAX_BYTES:
                    raise AircError(_TOO_LARGE)
    except (ClientError, TimeoutError):
        raise AircError("its download broke off. Send it again") from None
    if not file:
        return bytes(data)
    try:
        keys = file["key"]["k"], file["hashes"]["sha256"], file["iv"]
        return bytes(decrypt_attachment(bytes(data), *keys))
    except (EncryptionError, KeyError, TypeError, ValueError):
        raise AircError("it can't be decrypted") from None
