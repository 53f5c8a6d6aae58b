"""Throw-away certificates, made by the openssl command."""

import base64
import secrets
import subprocess

CURVE = ("ec", "-pkeyopt", "ec_paramgen_curve:P-256")


class Certificate:
    """Without names it is an authority, and without an issuer it signs itself.

    An address is named like "IP:127.0.0.1".
    """

    def __init__(self, folder, *names, issuer=None, key=CURVE):
        self.folder, name = folder, secrets.token_hex(6)
        self.path, self.key_path = folder / f"{name}.crt", folder / f"{name}.key"
        command = ["openssl", "req", "-x509", "-config", "/dev/null", "-subj", f"/CN={name}"]
        command += ["-newkey", *key, "-noenc", "-keyout", self.key_path, "-out", self.path]
        if names:
            typed = [name if name.startswith("IP:") else f"DNS:{name}" for name in names]
            command += ["-addext", "subjectAltName=" + ",".join(typed)]
        else:
            command += ["-addext", "basicConstraints=critical,CA:TRUE"]
            command += ["-addext", "keyUsage=critical,keyCertSign"]
        command += ["-addext", "subjectKeyIdentifier=hash"]
        if issuer:
            command += ["-CA", issuer.path, "-CAkey", issuer.key_path]
            command += ["-addext", "authorityKeyIdentifier=keyid"]
        subprocess.run(command, check=True, capture_output=True)
        self.pem, self.key = self.path.read_text(), self.key_path.read_text()

    def issue(self, *names, **options):
        return Certificate(self.folder, *names, issuer=self, **options)

    def files(self, certificate="tls.crt", key="tls.key"):
        return {certificate: self.pem, key: self.key}


def secret(ns, name, files):
    """Makes or replaces a Secret, and returns it as the source of a volume."""
    data = {file: base64.b64encode(text.encode()).decode() for file, text in files.items()}
    ns.apply({"kind": "Secret", "metadata": {"name": name}, "data": data})
    return {"secret": {"secretName": name}}
