// Every reason for which the interceptor answers with an error of its own.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace kedahttp::codec {

enum class Failure : uint8_t {
  kNone,
  kMalformed,
  kBadFraming,
  kBadHost,
  kBadPath,
  kAmbiguousPath,
  kNoRoute,
  kConnectMethod,
  kHeadTimeout,
  kClientStalled,
  kTargetTooLong,
  kHeadTooLarge,
  kUnknownCoding,
  kUnknownVersion,
  kUnknownPort,
  kMissingBody,
  kNoUpstream,
  kUpstreamTls,
  kUpstreamLost,
  kUpstreamMalformed,
  kWaitingRoomFull,
  kTooManyConnections,
  kOutOfMemory,
  kShuttingDown,
  kNotReady,
  kPaused,
  kClosed,
  kBadImage,
  kBadSetup,
  kCrashLoop,
  kDependencyFailed,
  kReadinessTimeout,
  kQueueTimeout,
  kConnectTimeout,
  kResponseTimeout,
  kRequestTimeout,
  kCallDeadline,
};

/// Their words are the values of a route's `status.cannotStart`.
inline constexpr std::array kStartFailures = {Failure::kBadImage, Failure::kBadSetup,
                                              Failure::kCrashLoop, Failure::kDependencyFailed};

struct FailureFacts {
  int status;
  /// For X-KEDA-HTTP-Error, the log and metrics.
  std::string_view word;
};

constexpr FailureFacts FactsOf(Failure failure) {
  switch (failure) {
    case Failure::kNone:
      break;
    case Failure::kMalformed:
      // Cause malformed: The request has bad syntax, such as a bare LF, a folded line or a control
      // byte.
      return {400, "malformed"};
    case Failure::kBadFraming:
      // Cause bad-framing: It has a length or chunks that two servers could read differently.
      return {400, "bad-framing"};
    case Failure::kBadHost:
      // Cause bad-host: It does not have exactly one valid `Host`.
      return {400, "bad-host"};
    case Failure::kBadPath:
      // Cause bad-path: Its path has a malformed escape, `%00` or `#`.
      return {400, "bad-path"};
    case Failure::kAmbiguousPath:
      // Cause ambiguous-path: Its route depends on how a server reads `..`, `//`, `%2F`, a
      // backslash or `;` in its path. Or the path is above 4 KiB, and has over 16 such readings.
      return {400, "ambiguous-path"};
    case Failure::kNoRoute:
      // Cause no-route: No rule matches. Ask the admin port's `/explain` about the host and the
      // path.
      return {404, "no-route"};
    case Failure::kConnectMethod:
      // Cause connect-method: `CONNECT` is served only for an upgrade over HTTP/2.
      return {405, "connect-method"};
    case Failure::kHeadTimeout:
      // Cause head-timeout: The head did not arrive within `KEDA_HTTP_HEAD_TIMEOUT`.
      return {408, "head-timeout"};
    case Failure::kClientStalled:
      // Cause client-stalled: The client stopped sending its body or reading its response for
      // `KEDA_HTTP_STALL_TIMEOUT`.
      return {408, "client-stalled"};
    case Failure::kTargetTooLong:
      // Cause target-too-long: The request line is above `KEDA_HTTP_MAX_HEAD_BYTES`.
      return {414, "target-too-long"};
    case Failure::kHeadTooLarge:
      // Cause head-too-large: The head is above `KEDA_HTTP_MAX_HEAD_BYTES`, or 512 fields.
      return {431, "head-too-large"};
    case Failure::kUnknownCoding:
      // Cause unknown-coding: The request has a transfer coding other than `chunked`.
      return {501, "unknown-coding"};
    case Failure::kUnknownVersion:
      // Cause unknown-version: The request names a version of HTTP that is not served.
      return {505, "unknown-version"};
    case Failure::kUnknownPort:
      // Cause unknown-port: The Service lacks the route's `port` or `portName`, or its pods lack
      // the named `targetPort`. Name the Service's port, not the container's.
      return {500, "unknown-port"};
    case Failure::kMissingBody:
      // Cause missing-body: The ConfigMap or key that a response names is missing, or over its
      // namespace's limit. The ConfigMap needs the label `http.keda.sh/response-body=true`.
      return {500, "missing-body"};
    case Failure::kNoUpstream:
      // Cause no-upstream: The Service does not exist, has no address, or is a refused
      // ExternalName. Check `target.service`.
      return {502, "no-upstream"};
    case Failure::kUpstreamTls:
      // Cause upstream-tls: The TLS handshake with the app failed.
      return {502, "upstream-tls"};
    case Failure::kUpstreamLost:
      // Cause upstream-lost: The app dropped the request.
      return {502, "upstream-lost"};
    case Failure::kUpstreamMalformed:
      // Cause upstream-malformed: The app broke the protocol. Make the `appProtocol` of the
      // Service's port say what the app speaks.
      return {502, "upstream-malformed"};
    case Failure::kWaitingRoomFull:
      // Cause waiting-room-full: Too many requests are held. Enlarge the waiting room, or answer
      // the overflow with a placeholder.
      return {503, "waiting-room-full"};
    case Failure::kTooManyConnections:
      // Cause too-many-connections: The interceptor is at its limit of connections.
      return {503, "too-many-connections"};
    case Failure::kOutOfMemory:
      // Cause out-of-memory: The interceptor is at its limit of memory.
      return {503, "out-of-memory"};
    case Failure::kShuttingDown:
      // Cause shutting-down: The request was still held, or a gRPC stream, at the end of a drain. A
      // health check gets this during the whole drain.
      return {503, "shutting-down"};
    case Failure::kNotReady:
      // Cause not-ready: A request that may not wake the app found it down, and not asleep.
      return {503, "not-ready"};
    case Failure::kPaused:
      // Cause paused: A pause or `max: 0` keeps the app, or a dependency that it waits for, at
      // zero. Remove the annotation, or raise `replicas.max`.
      return {503, "paused"};
    case Failure::kClosed:
      // Cause closed: The app sleeps until the time in `Retry-After`, by its policy's closed hours
      // or the annotation `http.keda.sh/asleep-until`.
      return {503, "closed"};
    case Failure::kBadImage:
      // Cause bad-image: The registry does not have the app's image, or refuses it. Read the
      // route's status.
      return {503, "bad-image"};
    case Failure::kBadSetup:
      // Cause bad-setup: The app's container cannot be made, as when a Secret is missing. Read the
      // route's status.
      return {503, "bad-setup"};
    case Failure::kCrashLoop:
      // Cause crash-loop: The app keeps crashing, though no other part of its environment is still
      // starting. Read its pod's log.
      return {503, "crash-loop"};
    case Failure::kDependencyFailed:
      // Cause dependency-failed: A `startFirst` dependency cannot start, so the app stays at zero.
      // Read the route's status.
      return {503, "dependency-failed"};
    case Failure::kReadinessTimeout:
      // Cause readiness-timeout: No pod was ready within the readiness timeout. Read the route's
      // status.
      return {504, "readiness-timeout"};
    case Failure::kQueueTimeout:
      // Cause queue-timeout: No pod had room under `maxConcurrencyPerPod` within the readiness
      // timeout.
      return {504, "queue-timeout"};
    case Failure::kConnectTimeout:
      // Cause connect-timeout: No connection to the app was made in time. Check the Service's
      // `targetPort`, and give the container a readiness probe on it.
      return {504, "connect-timeout"};
    case Failure::kResponseTimeout:
      // Cause response-timeout: The head of the app's response did not come in time.
      return {504, "response-timeout"};
    case Failure::kRequestTimeout:
      // Cause request-timeout: The limit for the wait and the whole response passed. The log says
      // how far the request had come.
      return {504, "request-timeout"};
    case Failure::kCallDeadline:
      // Cause call-deadline: The `grpc-timeout` of a gRPC call passed.
      return {504, "call-deadline"};
  }
  return {200, ""};
}

}  // namespace kedahttp::codec
