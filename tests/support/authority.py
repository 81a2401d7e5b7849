"""An RFC 3161 authority on loopback, with its own root. It reads this process's clock, so it follows a test's."""

import datetime as dt
import hashlib

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.replay import Replay

_SEQUENCE, _SET, _OCTETS, _EXPLICIT = 0x30, 0x31, 0x04, 0xA0
_OIDS = {
    "sha256": "608648016503040201",
    "ecdsa-with-sha256": "2a8648ce3d040302",
    "signed-data": "2a864886f70d010702",
    "tst-info": "2a864886f70d0109100104",
    "content-type": "2a864886f70d010903",
    "message-digest": "2a864886f70d010904",
    "signing-certificate-v2": "2a864886f70d010910022f",
    "policy": "2a0304",
}


class Authority:
    def __init__(self, folder, name="Loopback Root"):
        root_key, self.key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
        root = _certificate(name, root_key, name, root_key, x509.BasicConstraints(True, None))
        purpose = x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.TIME_STAMPING])
        self.certificate = _certificate("Loopback Timestamps", self.key, name, root_key, purpose)
        folder.mkdir(exist_ok=True)
        self.root = folder / "root.pem"
        self.root.write_bytes(root.public_bytes(serialization.Encoding.PEM))
        self.server = Replay()
        self.url = f"{self.server.url}/stamp"
        self.reset()

    def reset(self):
        self.ahead = dt.timedelta()
        self.server.files["/stamp"] = self._answer
        self.server.faults.clear()

    def close(self):
        self.server.close()

    def _answer(self, query):
        _, imprint, *optional = _fields(query)
        nonce = [field for field in optional if field[0] == 0x02]
        time = _der(0x18, f"{dt.datetime.now(dt.UTC) + self.ahead:%Y%m%d%H%M%SZ}".encode())
        info = _der(_SEQUENCE, _integer(1), _oid("policy"), imprint, _integer(len(self.server.seen)), time, *nonce)
        certificate = self.certificate.public_bytes(serialization.Encoding.DER)
        named = _der(_SEQUENCE, _der(_SEQUENCE, _der(_SEQUENCE, _der(_OCTETS, hashlib.sha256(certificate).digest()))))
        values = {
            "content-type": _oid("tst-info"),
            "message-digest": _der(_OCTETS, hashlib.sha256(info).digest()),
            "signing-certificate-v2": named,
        }
        attributes = sorted(_der(_SEQUENCE, _oid(name), _der(_SET, value)) for name, value in values.items())
        sha256 = _der(_SEQUENCE, _oid("sha256"))
        signer = _der(
            _SEQUENCE,
            _integer(1),
            _der(_SEQUENCE, self.certificate.issuer.public_bytes(), _integer(self.certificate.serial_number)),
            sha256,
            _der(_EXPLICIT, *attributes),
            _der(_SEQUENCE, _oid("ecdsa-with-sha256")),
            _der(_OCTETS, self.key.sign(_der(_SET, *attributes), ec.ECDSA(hashes.SHA256()))),
        )
        content = _der(_SEQUENCE, _oid("tst-info"), _der(_EXPLICIT, _der(_OCTETS, info)))
        signed = _der(
            _SEQUENCE, _integer(3), _der(_SET, sha256), content, _der(_EXPLICIT, certificate), _der(_SET, signer)
        )
        token = _der(_SEQUENCE, _oid("signed-data"), _der(_EXPLICIT, signed))
        return _der(_SEQUENCE, _der(_SEQUENCE, _integer(0)), token)


def _certificate(subject, key, issuer, issuer_key, extension):
    subject, issuer = (x509.Name.from_rfc4514_string(f"CN={name}") for name in (subject, issuer))
    valid = dt.datetime(2020, 1, 1), dt.datetime(2120, 1, 1)
    builder = x509.CertificateBuilder(issuer, subject, key.public_key(), x509.random_serial_number(), *valid)
    return builder.add_extension(extension, critical=True).sign(issuer_key, hashes.SHA256())


def _der(tag, *parts):
    body = b"".join(parts)
    size = len(body).to_bytes((len(body).bit_length() + 7) // 8 or 1)
    return bytes([tag]) + (size if len(body) < 128 else bytes([128 + len(size)]) + size) + body


def _integer(value):
    return _der(0x02, value.to_bytes(value.bit_length() // 8 + 1))


def _oid(name):
    return _der(0x06, bytes.fromhex(_OIDS[name]))


def _fields(sequence):
    """Of a request, which is too short to need a length of two bytes."""
    rest = sequence[2:]
    while rest:
        yield rest[: 2 + rest[1]]
        rest = rest[2 + rest[1] :]
