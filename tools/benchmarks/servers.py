"""The backend, and the proxies that the interceptor is compared with."""

from collections.abc import Callable
from dataclasses import dataclass

from benchmarks.cluster import Api, Pod

PORT = 8080
# By path.
BODIES = {"/small": "Hello, world!"}

NGINX = ["nginx", "-e", "stderr", "-c", "/config/file"]


def nginx_config(http: str) -> str:
    # By default nginx closes a connection after 1,000 requests.
    return f"""
        daemon off;
        pid /tmp/nginx.pid;
        error_log stderr warn;
        worker_processes 1;
        events {{ worker_connections 4096; }}
        http {{
            access_log off;
            keepalive_requests 1000000000;
            {http}
        }}
    """


def start_backend(api: Api, last_port: int = PORT) -> Pod:
    places = [f'location = {path} {{ return 200 "{body}"; }}' for path, body in BODIES.items()]
    config = nginx_config(f"server {{ listen {PORT}-{last_port}; {' '.join(places)} }}")
    return api.run_server("backend", NGINX, config, PORT)


def nginx_proxy(hosts: list[str], backend: str) -> str:
    return nginx_config(
        f"""
        server_names_hash_bucket_size 128;
        upstream backend {{
            server {backend}:{PORT};
            keepalive 200;
            keepalive_requests 1000000000;
        }}
        server {{ listen {PORT} default_server; return 404; }}
        server {{
            listen {PORT};
            server_name {" ".join(hosts)};
            location / {{
                proxy_pass http://backend;
                proxy_http_version 1.1;
                proxy_set_header Connection "";
                proxy_set_header Host $http_host;
                proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
            }}
        }}
        """
    )


def haproxy_proxy(hosts: list[str], backend: str) -> str:
    # The patterns of one line are looked up in a tree, and a line takes at most 64 words.
    lines = [" ".join(hosts[start : start + 50]) for start in range(0, len(hosts), 50)]
    known = "\n".join(f"acl known req.hdr(host) -m str {line}" for line in lines)
    return f"""
        global
            nbthread 1
            maxconn 2048
        defaults
            mode http
            timeout connect 5s
            timeout client 60s
            timeout server 60s
        frontend proxy
            bind :{PORT}
            {known}
            use_backend app if known
        backend app
            http-reuse always
            option forwardfor
            server app {backend}:{PORT}\n"""


@dataclass(frozen=True)
class Peer:
    name: str
    command: list[str]
    # From the hosts to route, and the backend's address.
    config: Callable[[list[str], str], str]


PEERS = [
    Peer("nginx", NGINX, nginx_proxy),
    Peer("haproxy", ["haproxy", "-db", "-f", "/config/file"], haproxy_proxy),
]
