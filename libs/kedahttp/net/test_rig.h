// For tests: a server on loopback, and ways to talk to it.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "kedahttp/net/client.h"
#include "kedahttp/net/server.h"
#include "kedahttp/net/socket.h"
#include "kedahttp/testing/catch.h"

namespace kedahttp::net {

struct TestRig {
  HostPort Listen(ServerOptions options = {}) {
    options.host = "127.0.0.1";
    REQUIRE(Message(server.Listen(options)).empty());
    return address();
  }
  [[nodiscard]] HostPort address() const { return {"127.0.0.1", server.port()}; }

  absl::StatusOr<Response> Fetch(Client& client, ClientRequest request) {
    std::optional<absl::StatusOr<Response>> result;
    const Call call = client.Fetch(std::move(request), [&](auto answer) { result = answer; });
    REQUIRE(loop.RunUntil([&] { return result.has_value(); }));
    return *result;
  }

  std::unique_ptr<Socket> Connect() {
    auto socket = std::make_unique<Socket>(loop);
    bool connected = false;
    socket->Connect(address(), {}, [&](const absl::Status& status) { connected = status.ok(); });
    REQUIRE(loop.RunUntil([&] { return connected; }));
    return socket;
  }

  void Write(Socket& socket, std::string bytes) {
    bool written = false;
    socket.Write(std::move(bytes), [&](const absl::Status&) { written = true; });
    REQUIRE(loop.RunUntil([&] { return written; }));
  }

  /// Until the text ends with `ending`, or the peer closes.
  std::string Read(Socket& socket, const std::string& ending = "") {
    std::string text;
    for (bool open = true; open && (ending.empty() || !text.ends_with(ending));) {
      bool done = false;
      socket.Read([&](const absl::StatusOr<std::string_view>& bytes) {
        done = true;
        open = bytes.ok() && !bytes->empty();
        if (open) text += *bytes;
      });
      REQUIRE(loop.RunUntil([&] { return done; }));
    }
    return text;
  }

  Loop loop;
  Server server{loop};
};

inline bool Mentions(const absl::Status& status, std::string_view text) {
  UNSCOPED_INFO(status.ToString());
  return Message(status).find(text) != std::string_view::npos;
}

}  // namespace kedahttp::net
