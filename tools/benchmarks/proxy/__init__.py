"""The interceptor beside its peers: tools/bench proxy.

The workloads, with nginx as the backend unless another is named:
  small      64 connections, responses of 13 bytes
  browser    the same, with 900 bytes of a browser's headers
  crowd      as small, on 5,000 connections; three backend workers, for the limit on files;
             a second interceptor, which is not judged, has a pool as large as the peers'
  connect    64 at a time, each with Connection: close
  download   16 connections, 1 MiB
  upload     the same, to our own backend, which reads each body whole
  tls        as small, in TLS 1.3 with AES-128-GCM, also to the backend, which is verified
  handshake  16 at a time, each a full handshake with X25519 and a P-256 certificate
  http2      h2load, 8 connections of 8 streams; HTTP/1.1 to the backend
  grpc       the same, as unary health checks of the scaler's gRPC server
  websocket  64 connections, messages of 64 bytes, to our own echo
  tcp-echo, tcp-bulk, tcp-connect
             websocket, download and connect, through an intercepted port of plain TCP
  latency    half the rate that the slower of nginx and HAProxy can serve
  memory     4,000 idle connections, then 2,000 WebSockets, in new processes
  workers    64 connections for each worker; nothing is pinned
  pods       small, to 1,200 and to 10,000 pods in turn; the scaler and the operator are stopped
  routes     small, at random over 10,000 hosts after 4 s of the same, while their routes are
             edited; the scaler and the operator are stopped

The method:
- Backends and proxies are Pods on one bridge, which tracks no connections. The floor is a
  relay that parses nothing.
- A proxy has one thread for requests, pinned to the last core; all else is pinned to the others.
  With two cores the load may limit the rate, so CPU time says more than requests a second.
- CPU time is that of all the proxy's processes and threads, from before a round's first request
  to its last answer. Connections are opened and warmed before that, except by h2load, which sends
  30 requests for each of --milliseconds.
- Rounds are interleaved, the first place rotates, and each proxy's first round is dropped. A
  target of 1x counts as met within the spread, so one round cannot be judged.
- tools/traffic compares the status and every byte of a response, and our backend every byte of an
  upload. Of h2load's responses only the statuses and the total length are checked. After a round
  the interceptor's metrics must show every request; before the first, an unknown host is refused.
- Latency counts from the moment a request was due, so a stall shows in all that it delays.
- Memory is the growth of the resident set, without the kernel's sockets. What nginx sets aside for
  a connection is measured from two of them with different worker_connections.

A new workload is a row of WORKLOADS in throughput.py, with a generator from load.py. A new peer is
a function in peers.py.
"""
