"""The backend, and the proxies that the interceptor is compared with."""

from collections.abc import Callable
from dataclasses import dataclass

from benchmarks import files
from benchmarks.cluster import Api, Pod

PORT = 8080
TLS_PORT = 8443
# A peer has a port for each use, so that each can have its own best settings.
HTTP2_PORT = 8081
GRPC_PORT = 8082
LARGE_PORT = 8083
SMALL = "Hello, world!"
# The interceptor's first choice. The backend takes no other.
CIPHER = "TLS_AES_128_GCM_SHA256"

NGINX = ["nginx", "-e", "stderr", "-c", "/config/file"]
NGINX_TLS = f"""
    ssl_certificate /files/tls.crt;
    ssl_certificate_key /files/tls.key;
    ssl_protocols TLSv1.3;
    ssl_conf_command Ciphersuites {CIPHER};
"""


@dataclass(frozen=True)
class Upstreams:
    hosts: list[str]
    # An address, and an address with its port.
    backend: str
    grpc: str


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
            {NGINX_TLS}
            {http}
        }}
    """


def start_backend(api: Api, listen: str = f"listen {PORT}; listen {TLS_PORT} ssl;") -> Pod:
    small = f'location = /small {{ return 200 "{SMALL}"; }}'
    large = "location = /large { root /files; sendfile on; }"
    config = nginx_config(f"server {{ {listen} {small} {large} }}")
    return api.run_server("backend", NGINX, config, PORT)


def nginx_proxy(to: Upstreams) -> str:
    def upstream(name: str, address: str) -> str:
        kept = "keepalive 200; keepalive_requests 1000000000;"
        return f"upstream {name} {{ server {address}; {kept} }}"

    def server(listen: str, location: str) -> str:
        return f"""
            server {{ listen {listen} default_server; return 404; }}
            server {{
                listen {listen};
                server_name {" ".join(to.hosts)};
                location / {{ {location} }}
            }}"""

    plain = "proxy_pass http://plain;"
    large = "proxy_buffering off; proxy_buffer_size 256k; proxy_busy_buffers_size 256k;"
    return nginx_config(
        f"""
        server_names_hash_bucket_size 128;
        proxy_http_version 1.1;
        proxy_set_header Connection "";
        proxy_set_header Host $host;
        proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
        grpc_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
        proxy_ssl_protocols TLSv1.3;
        proxy_ssl_verify on;
        proxy_ssl_name {files.SERVER_NAME};
        proxy_ssl_trusted_certificate /files/tls.crt;
        {upstream("plain", f"{to.backend}:{PORT}")}
        {upstream("secure", f"{to.backend}:{TLS_PORT}")}
        {upstream("calls", to.grpc)}
        {server(f"{PORT}", plain)}
        {server(f"{HTTP2_PORT} http2", plain)}
        {server(f"{GRPC_PORT} http2", "grpc_pass grpc://calls;")}
        {server(f"{TLS_PORT} ssl", "proxy_pass https://secure;")}
        {server(f"{LARGE_PORT}", f"{plain} {large} proxy_buffers 4 256k;")}
        """
    )


def haproxy_proxy(to: Upstreams) -> str:
    # The patterns of one line are looked up in a tree, and a line takes at most 64 words.
    lines = [" ".join(to.hosts[start : start + 50]) for start in range(0, len(to.hosts), 50)]
    known = "\n".join(f"acl known req.hdr(host) -m str {line}" for line in lines)

    def section(name: str, bind: str, server: str, option: str = "") -> str:
        return f"""
            frontend {name}
                bind :{bind}
                {known}
                use_backend {name}-app if known
            backend {name}-app
                {option}
                server app {server}"""

    plain = f"{to.backend}:{PORT}"
    secure = f"{to.backend}:{TLS_PORT} ssl ca-file /files/tls.crt verifyhost {files.SERVER_NAME}"
    return f"""
        global
            nbthread 1
            maxconn 2048
            ssl-default-bind-ciphersuites {CIPHER}
        defaults
            mode http
            http-reuse always
            option forwardfor
            timeout connect 5s
            timeout client 60s
            timeout server 60s
        {section("plain", f"{PORT}", plain)}
        {section("http2", f"{HTTP2_PORT} proto h2", plain)}
        {section("calls", f"{GRPC_PORT} proto h2", f"{to.grpc} proto h2")}
        {section("secure", f"{TLS_PORT} ssl crt /files/both.pem", secure)}
        {section("large", f"{LARGE_PORT}", plain, "option splice-response")}\n"""


@dataclass(frozen=True)
class Peer:
    name: str
    command: list[str]
    config: Callable[[Upstreams], str]


PEERS = [
    Peer("nginx", NGINX, nginx_proxy),
    Peer("haproxy", ["haproxy", "-db", "-f", "/config/file"], haproxy_proxy),
]
