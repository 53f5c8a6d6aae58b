"""The proxies that the interceptor is compared with, each with its best settings.

Each routes by 100 hosts, writes no access log, and may keep 6,000 idle upstream connections
(HAProxy any number; the interceptor its default of 200). The interceptor also counts each
request, keeps metrics, is polled by the scaler, and adds three X-Forwarded headers and the
cold-start header, where nginx and HAProxy add only X-Forwarded-For. After a handshake HAProxy sends
two session tickets, and the interceptor and nginx one.
"""

import json
from dataclasses import dataclass

from benchmarks import files, servers
from benchmarks.cluster import Api, Pod

# Idle connections to one backend.
KEPT = 6000


@dataclass(frozen=True)
class Lane:
    """A peer has a port for each use, so that each can have its own settings."""

    port: int
    # The interceptor's route, and the backend's address with its port.
    route: str
    backend: str


Lanes = dict[str, Lane]


def nginx(api: Api, lanes: Lanes, hosts: list[str]) -> Pod:
    fields = """
        proxy_set_header Host $host;
        proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;"""
    options = {
        "download": "proxy_buffering off; proxy_buffer_size 256k; proxy_busy_buffers_size 256k;"
        "proxy_buffers 4 256k;",
        "upload": "proxy_request_buffering off; client_max_body_size 0;"
        "client_body_buffer_size 256k;",
        "websocket": f"{fields} proxy_set_header Upgrade $http_upgrade;"
        "proxy_set_header Connection upgrade;",
    }
    passes = {"grpc": "grpc_pass grpc://grpc;", "tls": "proxy_pass https://tls;"}
    protocols = {"http2": "http2", "grpc": "http2", "tls": "ssl"}

    def section(name: str, lane: Lane) -> str:
        listen = f"listen {lane.port} {protocols.get(name, '')}"
        return f"""
            upstream {name} {{
                server {lane.backend};
                keepalive {KEPT}; keepalive_requests 1000000000; keepalive_timeout 1h;
            }}
            server {{ {listen} default_server backlog=4096; return 404; }}
            server {{
                {listen};
                server_name {" ".join(hosts)};
                location / {{
                    {passes.get(name, f"proxy_pass http://{name};")} {options.get(name, "")}
                }}
            }}"""

    config = servers.nginx_config(
        f"""
        server_names_hash_bucket_size 128;
        proxy_http_version 1.1;
        proxy_set_header Connection "";
        {fields}
        grpc_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
        proxy_ssl_protocols TLSv1.3;
        proxy_ssl_verify on;
        proxy_ssl_name {files.SERVER_NAME};
        proxy_ssl_trusted_certificate /files/tls.crt;
        {"".join(section(name, lane) for name, lane in lanes.items())}
        """
    )
    return api.run_server("nginx", servers.NGINX, config, servers.PORT)


def haproxy(api: Api, lanes: Lanes, hosts: list[str]) -> Pod:
    # The patterns of one line are looked up in a tree, and a line takes at most 64 words.
    lines = [" ".join(hosts[start : start + 50]) for start in range(0, len(hosts), 50)]
    known = "\n".join(f"acl known req.hdr(host) -m str {line}" for line in lines)
    binds = {"http2": "proto h2", "grpc": "proto h2", "tls": "ssl crt /files/both.pem"}
    backends = {
        "grpc": "proto h2",
        "tls": f"ssl ca-file /files/tls.crt verifyhost {files.SERVER_NAME}",
    }
    options = {"download": "option splice-response", "upload": "option splice-request"}

    def section(name: str, lane: Lane) -> str:
        return f"""
            frontend {name}
                bind :{lane.port} {binds.get(name, "")}
                {known}
                use_backend {name}-app if known
            backend {name}-app
                {options.get(name, "")}
                server app {lane.backend} pool-purge-delay 1h {backends.get(name, "")}"""

    config = f"""
        global
            nbthread 1
            maxconn 7500
            maxpipes 64
            tune.pool-low-fd-ratio 80
            tune.pool-high-fd-ratio 90
            ssl-default-bind-ciphersuites {servers.CIPHER}
        defaults
            mode http
            http-reuse always
            option forwardfor
            option tcp-smart-accept
            option tcp-smart-connect
            timeout connect 5s
            timeout client 1h
            timeout server 1h
        {"".join(section(name, lane) for name, lane in lanes.items())}\n"""
    return api.run_server("haproxy", ["haproxy", "-db", "-f", "/config/file"], config, servers.PORT)


def traefik(api: Api, lanes: Lanes, hosts: list[str]) -> Pod:
    # It tries rules in turn, so the hosts that get the load come first.
    rule = " || ".join(f"Host(`{host}`)" for host in hosts)
    schemes = {"grpc": "h2c", "tls": "https"}
    routers: dict[str, dict[str, object]] = {
        name: {"entryPoints": [name], "rule": rule, "service": name} for name in lanes
    }
    routers["tls"]["tls"] = {}
    services = {
        name: {
            "loadBalancer": {
                "servers": [{"url": f"{schemes.get(name, 'http')}://{lane.backend}"}],
                "serversTransport": "kept",
            }
        }
        for name, lane in lanes.items()
    }
    kept = {
        "maxIdleConnsPerHost": KEPT,
        "serverName": files.SERVER_NAME,
        "rootCAs": ["/files/tls.crt"],
        "forwardingTimeouts": {"idleConnTimeout": "1h"},
    }
    certificate = {"certFile": "/files/tls.crt", "keyFile": "/files/tls.key"}
    config = {
        "http": {"routers": routers, "services": services, "serversTransports": {"kept": kept}},
        "tls": {"stores": {"default": {"defaultCertificate": certificate}}},
    }
    (files.FOLDER / "traefik.yaml").write_text(json.dumps(config))
    command = ["traefik", "--providers.file.filename=/files/traefik.yaml"]
    command += ["--global.checkNewVersion=false", "--experimental.fastProxy"]
    command += [f"--entryPoints.{name}.address=:{lane.port}" for name, lane in lanes.items()]
    return api.run_server("traefik", command, "", servers.PORT, GOMAXPROCS="1", GOGC="400")


def floor(api: Api, lanes: Lanes, name: str = "floor") -> Pod:
    def relayed(lane: Lane) -> dict[str, object]:
        address, port = lane.backend.split(":")
        return {"listen": lane.port, "address": address, "port": int(port)}

    command = ["bench-traffic", "relay", json.dumps(list(map(relayed, lanes.values())))]
    return api.run_server(name, command, "", servers.PORT)
