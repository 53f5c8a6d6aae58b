"""Steady load under one fault after another.

Two interceptors, a scaler and two operators run in mode builtin. The client sends GET, POST and PUT
through the interceptors' Service, with bodies of up to 128 KiB, on kept and new connections; about
2% use HTTP/2 and 7% TLS. It never retries. The apps speak HTTP/1.1, and drain by serving until they
have had no request for 2 s. Twenty more apps sleep and wake all the while; a cycle is a new pod
that answered a held request.

Six namespaces gain and lose the label http.keda.sh/sleep throughout. Each has an entry and an inner
Service, with an HTTP and a plain TCP port, which are called by their ClusterIPs. The interceptors
have ports for only four of them, with a rest of 10 s, so ports pass from one Service to another.
--short has two namespaces, and ends before a port is released.

The faults come one at a time. --seed fixes their order and the mix of requests, but not the timing.
  services    a rolling restart of each; kill -9 of the scaler and of the operator's leader
  API server  down for 60 s; the services' open connections silenced while the app is replaced;
              new tokens, with the old ones revoked and the connections cut
  pods        a rolling restart of the app; kill -9 of a pod; a scale to zero amid bursts
  the app     closes an idle connection as it is reused; stalls; resets before or during a response
  TLS         a new certificate for the interceptors
The services' faults come first, since a new process would hide a leak. The last three rows repeat
until there have been 1,000,000 requests and 200 cycles. --short has 50,000 requests and 8 cycles
under the same faults, two at a time, with an outage of 2 s and a Lease of 6 s.

Each pod writes a request's id to a file before it acts, so its ledger survives kill -9. ledger.py
allows only these failures, and counts any other as a loss:
- The app stalled the request: 504 response-timeout.
- The app reset it, or only a killed pod read it: 502 upstream-lost if it is a POST or has a body
  over 64 KiB; or a response that had begun is cut short.
- It was in flight to that app during a kill, and no pod read it: that 502. Only the time ties it
  to the kill, since it lay unread in a socket.

The services are measured at rest, once after a warm-up that counts towards no total, and once at
the end: when workers have freed their cached buffers, and no service's memory has fallen for 11 s.
Every Concurrency and Waiting must be 0, no service may have more descriptors than at the start
(within 100 s), and its largest RssAnon may be at most 2 MiB higher.
"""
