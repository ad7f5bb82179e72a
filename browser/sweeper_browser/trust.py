"""Makes Chromium trust a certificate, as an authority or as a server's own.

It reads trust from an NSS database in its home folder. The one switch for this would also pass an
expired certificate, or one for another host, and misses an authority that the server does not send.
"""

import ctypes
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sweeper_browser.protocol import BrowserUnusable

_TRUSTED_AUTHORITY_OR_PEER = b"CP,,"


class _Bytes(ctypes.Structure):
    _fields_ = (("type", ctypes.c_int), ("data", ctypes.c_char_p), ("length", ctypes.c_uint))


def make_home(home: Path, certificates: Sequence[bytes]) -> None:
    database = home / ".pki/nssdb"
    database.mkdir(parents=True)
    try:
        # Chromium itself needs this library.
        nss = ctypes.CDLL("libnss3.so")
    except OSError as error:
        raise BrowserUnusable(f"--ca-file needs libnss3 ({error}). Install it.") from None

    def call(name: str, *arguments: Any, gives: Any = ctypes.c_int) -> Any:
        function = nss[name]
        function.restype = gives
        answer = function(*arguments)
        if answer is None or (gives is ctypes.c_int and answer):
            raise BrowserUnusable(f"--ca-file cannot be trusted: {name} failed. Check the file.")
        return gives(answer)

    call("NSS_InitReadWrite", f"sql:{database}".encode())
    slot = call("PK11_GetInternalKeySlot", gives=ctypes.c_void_p)
    call("PK11_InitPin", slot, None, b"")
    store = call("CERT_GetDefaultCertDB", gives=ctypes.c_void_p)
    trust = (ctypes.c_uint * 3)()
    call("CERT_DecodeTrustString", trust, _TRUSTED_AUTHORITY_OR_PEER)
    for number, der in enumerate(certificates):
        item = ctypes.byref(_Bytes(0, der, len(der)))
        found = call("CERT_NewTempCertificate", store, item, None, 0, 1, gives=ctypes.c_void_p)
        call("PK11_ImportCert", slot, found, ctypes.c_ulong(0), f"sweeper {number}".encode(), 0)
        call("CERT_ChangeCertTrust", store, found, trust)
