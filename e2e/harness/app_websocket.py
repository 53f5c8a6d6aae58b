"""A WebSocket server that echoes. It speaks the subprotocol "chat", closes with 4000 at the message
"bye", and refuses the path /refused with 403."""

import asyncio
import http
import socket
import threading

import app
from websockets.exceptions import ConnectionClosed
from websockets.legacy.server import serve


async def echo(client):
    app.seen.append(facts := {"pod": app.POD, "target": client.path, "open": True})
    try:
        async for message in client:
            await (client.close(4000, "bye") if message == "bye" else client.send(message))
    except ConnectionClosed:
        pass
    facts.update(open=False, code=client.close_code)


async def check(path, _):
    return (http.HTTPStatus.FORBIDDEN, [], b"no") if path == "/refused" else None


def start(port):
    listener = socket.create_server(("", port))

    async def run():
        options = {"subprotocols": ["chat"], "max_size": None, "ping_interval": None}
        async with serve(echo, sock=listener, process_request=check, **options):
            await asyncio.Future()

    threading.Thread(target=asyncio.run, args=[run()], daemon=True).start()
