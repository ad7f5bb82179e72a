"""Reads `--ca-file`."""

import re
import ssl
from pathlib import Path

from sweeper.errors import SweeperError
from sweeper.files.text import read_text

_PEM = re.compile(rf"{ssl.PEM_HEADER}[^-]+{ssl.PEM_FOOTER}")


def load_certificates(path: Path) -> list[bytes]:
    """Each certificate, as DER. A private key beside them is passed over."""
    try:
        found = [ssl.PEM_cert_to_DER_cert(block) for block in _PEM.findall(read_text(path))]
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=b"".join(found))
    except (SweeperError, ValueError, ssl.SSLError) as error:
        cause = error if isinstance(error, SweeperError) else f"{path} has no usable certificate."
        raise SweeperError(f"--ca-file: {cause} Give a file in PEM form.") from None
    return found
