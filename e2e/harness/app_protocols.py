"""The test app with a port for each further protocol. They share its gates and its /_seen."""

import signal

import app

if __name__ == "__main__":
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])  # Before any thread starts.

    import app_grpc
    import app_h2c
    import app_websocket

    servers = [app_h2c.start(8081), app_grpc.start(8082), app_websocket.start(8083)]
    app.main()
