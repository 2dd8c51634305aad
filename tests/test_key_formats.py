"""Key files and trust roots are read through their libraries' public calls."""

import codecs
import os

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from git_receipt.signing import key_formats, roots


@pytest.mark.parametrize(("start", "ending"), [(b"", b"\n"), (codecs.BOM_UTF8, b"\r\n"), (b"\n", b"\n\n")])
def test_a_key_file_signs_however_it_was_saved(start, ending):
    clean = key_formats.new_key_file()
    public = key_formats.as_openssh(key_formats.read_key_file(clean))
    signature = key_formats.read_key_file(start + clean.replace(b"\n", ending)).sign(b"message")
    assert key_formats.is_signature(public, signature, b"message")
    assert not key_formats.is_signature(public, signature, b"another")
    assert not key_formats.is_signature(public[:-4], signature, b"message")


def test_any_other_file_is_no_key():
    other = ec.generate_private_key(ec.SECP256R1()).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    for data in (b"", b"\xff", other, key_formats.new_key_file()[:60]):
        assert key_formats.read_key_file(data) is None


def test_the_built_in_root_is_not_taken_from_the_users_cache(tmp_path, monkeypatch):
    from sigstore.models import ClientTrustConfig

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    ClientTrustConfig.production(offline=True)
    (cached,) = tmp_path.rglob("trusted_root.json")
    genuine = cached.read_bytes()
    cached.write_bytes(genuine + b"\n")
    assert roots.built_in() == genuine
    assert os.environ["XDG_CACHE_HOME"] == str(tmp_path)
