import hashlib
import io
import tarfile

import pytest

from localcluster.layout import ClusterError
from localcluster.programs import verified_program


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def archive_of(path: str, content: bytes) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        member = tarfile.TarInfo(path)
        member.size = len(content)
        archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def test_a_bare_program_must_match_its_digest() -> None:
    assert verified_program("kubectl", "kubectl", b"code", digest(b"code")) == b"code"
    with pytest.raises(ClusterError, match="checksum"):
        verified_program("kubectl", "kubectl", b"other", digest(b"code"))


def test_an_archive_must_match_the_line_with_its_name() -> None:
    archive = archive_of("etcd-v3/etcd", b"code")
    checksums = f"{digest(b'')}  arm.tar.gz\n{digest(archive)}  amd.tar.gz\n"
    assert verified_program("etcd", "amd.tar.gz", archive, checksums) == b"code"
    with pytest.raises(ClusterError, match="checksum"):
        verified_program("etcd", "arm.tar.gz", archive, checksums)
    with pytest.raises(ClusterError, match="holds no coredns"):
        verified_program("coredns", "amd.tar.gz", archive, checksums)
