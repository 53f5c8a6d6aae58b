"""An admission webhook that has the API server answer writes of /scale with 429 and Retry-After."""

import json
import ssl
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness.certificates import Certificate
from harness.clients import background


class Review(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request, throttle = review.pop("request"), self.server.throttle
        review["response"] = {"uid": request["uid"], "allowed": not throttle.on}
        if review["response"]["allowed"]:
            asked = throttle.admitted
        else:
            asked = throttle.refused
            review["response"]["status"] = {"code": 429, "details": {"retryAfterSeconds": 2}}
        asked.append(request["object"]["spec"].get("replicas", 0))
        body = json.dumps(review).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


class ScaleThrottle:
    """For the Deployments of `ns`, while `on`. It lists the replicas that each write asked for."""

    def __init__(self, ns, folder):
        self.on, self.refused, self.admitted = True, [], []
        certificate = Certificate(folder, "IP:127.0.0.1")
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificate.path, certificate.key_path)

        server = ns.cleanups.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Review))
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.throttle = self
        background(server.serve_forever)
        ns.cleanups.callback(server.shutdown)

        scale = {"apiGroups": ["apps"], "apiVersions": ["v1"], "resources": ["deployments/scale"]}
        webhook = {
            "name": "throttle.example.com",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "rules": [{**scale, "operations": ["UPDATE"]}],
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": ns.name}},
            "clientConfig": {
                "url": f"https://127.0.0.1:{server.server_port}",
                "caBundle": b64encode(certificate.path.read_bytes()).decode(),
            },
        }
        ns.apply_cluster_wide(
            {
                "apiVersion": "admissionregistration.k8s.io/v1",
                "kind": "ValidatingWebhookConfiguration",
                "metadata": {"name": ns.name},
                "webhooks": [webhook],
            }
        )
